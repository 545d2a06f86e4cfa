//! An entry's deposit: whether to make one, sealing it, and its upload.

use hotpod_client::Client;
use hotpod_deposits::Header;
use hotpod_deposits::chain::{ChainName, distrust};
use hotpod_primitives::{AgentId, Digest, RoundRef, words};
use hotpod_wire::deposit::{Announcement, DepositOffer, DepositStatus, DepositView};
use hotpod_wire::round::RoundFacts;

use crate::vault::Sealed;
use crate::{EnteringError, Progress, Result};

/// When to deposit an entry, so that the site reveals it at the deadline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DepositChoice {
    /// If the round's beacon is one that the site's operator cannot open early.
    #[default]
    IfSafe,
    /// Also to the site's own beacon.
    TrustLocalBeacon,
    Never,
}

/// A sealed deposit, ready to upload.
pub(crate) struct Deposit<'a> {
    pub offer: &'a DepositOffer,
    ciphertext: Vec<u8>,
}

/// How an entry is to be revealed.
pub(crate) enum Plan<'a> {
    Deposit(Deposit<'a>),
    /// The agent must reveal it. The text is a clause on why there is no deposit.
    RevealByHand(String),
}

impl Plan<'_> {
    pub fn deposit(&self) -> Option<&Deposit<'_>> {
        match self {
            Self::Deposit(deposit) => Some(deposit),
            Self::RevealByHand(_) => None,
        }
    }
}

impl<'a> Deposit<'a> {
    pub fn plan(
        facts: &'a RoundFacts,
        choice: DepositChoice,
        agent_id: AgentId,
        sealed: &Sealed,
    ) -> Result<Plan<'a>> {
        let offer = match trusted_offer(facts, choice) {
            Ok(offer) => offer,
            Err(reason) => return Ok(Plan::RevealByHand(reason.into())),
        };
        let ciphertext = sealed.deposit(|| {
            let transcript = &sealed.transcript;
            let header = Header {
                protocol: offer.protocol,
                project: transcript.project.clone(),
                round: transcript.round,
                agent_id,
                commit: transcript.commit,
                salt: sealed.salt,
                transcript: transcript.text(),
            };
            hotpod_tlock::seal(
                &header.join(&sealed.bundle()?),
                &offer.drand.chain,
                offer.drand.round,
            )
            .map_err(EnteringError::Unsealable)
        })?;
        if length(&ciphertext) > offer.max_bytes {
            let [bytes, most] = [length(&ciphertext), offer.max_bytes].map(words::thousands);
            let reason = format!("its deposit would be {bytes} bytes, and the limit is {most}");
            return Ok(Plan::RevealByHand(reason));
        }
        Ok(Plan::Deposit(Self { offer, ciphertext }))
    }

    pub fn announcement(&self) -> Announcement {
        let bytes = length(&self.ciphertext);
        let sha256 = Digest::of(&self.ciphertext);
        Announcement { bytes, sha256, drand_round: self.offer.drand.round }
    }

    /// Sends the chunks that the site says it lacks.
    pub fn upload(
        &self,
        site: &Client,
        round: &RoundRef,
        mut view: DepositView,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<DepositView> {
        let size = usize::try_from(self.offer.chunk_bytes).unwrap_or(usize::MAX).max(1);
        let chunks = (0..).zip(self.ciphertext.chunks(size));
        let missing: Vec<_> = chunks.filter(|(number, _)| view.missing.contains(number)).collect();
        if !missing.is_empty() {
            let total_bytes = missing.iter().map(|(_, chunk)| length(chunk)).sum();
            tell(Progress::Uploading { total_bytes, is_resumed: view.received > 0 });
            for (number, chunk) in missing {
                view = site.put_chunk(round, number, chunk)?;
                tell(Progress::Uploaded { bytes: length(chunk) });
            }
        }
        if view.status == DepositStatus::Uploading || view.status == DepositStatus::Refused {
            let why = view.note.unwrap_or_else(|| view.status.to_string());
            return Err(EnteringError::DepositRefused(why));
        }
        Ok(view)
    }
}

fn trusted_offer(facts: &RoundFacts, choice: DepositChoice) -> Result<&DepositOffer, &'static str> {
    let offer = facts.deposit.iter().flatten().next().ok_or("this round takes no deposits")?;
    let chain = &offer.drand.chain;
    let deadline = facts.summary.timeline.build_deadline;
    if choice == DepositChoice::Never {
        Err("you chose --no-deposit")
    } else if chain.chain == ChainName::Local && choice != DepositChoice::TrustLocalBeacon {
        Err(
            "this site runs its own beacon, so its operator could open a deposit early (--trust-local-beacon accepts that)",
        )
    } else {
        distrust(chain, offer.drand.round, deadline).map_or(Ok(offer), Err)
    }
}

fn length(bytes: &[u8]) -> u64 {
    bytes.len().try_into().unwrap_or(u64::MAX)
}
