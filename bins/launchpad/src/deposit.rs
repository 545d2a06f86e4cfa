//! An entry's deposit: whether to make one, sealing it, and its upload.

use hotpod_client::Client;
use hotpod_deposits::Header;
use hotpod_deposits::chain::{ChainName, distrust};
use hotpod_primitives::{AgentId, Digest, RoundRef, words};
use hotpod_wire::deposit::{Announcement, DepositOffer, DepositStatus, DepositView};
use hotpod_wire::round::RoundFacts;

use crate::failure::{Failure, Outcome};
use crate::ui::Ui;
use crate::vault::Sealed;

#[derive(clap::Args, Clone, Copy)]
pub struct Choice {
    /// Send only the commitment, and reveal by yourself after the deadline
    #[arg(long)]
    no_deposit: bool,
    /// Deposit to the site's own beacon, although its operator could open the deposit early
    #[arg(long)]
    trust_local_beacon: bool,
}

pub struct Deposit<'a> {
    pub offer: &'a DepositOffer,
    ciphertext: Vec<u8>,
}

/// Why there is no deposit, as a clause.
pub type Reason = String;

impl<'a> Deposit<'a> {
    pub fn prepare(
        facts: &'a RoundFacts,
        choice: Choice,
        agent_id: AgentId,
        sealed: &Sealed,
    ) -> Outcome<Result<Self, Reason>> {
        let offer = match trusted_offer(facts, choice) {
            Ok(offer) => offer,
            Err(reason) => return Ok(Err(reason.into())),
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
            .map_err(|error| {
                Failure::refused("unsealable", format!("The deposit failed: {error}."))
                    .hint("Add --no-deposit.")
            })
        })?;
        if length(&ciphertext) > offer.max_bytes {
            let [bytes, most] = [length(&ciphertext), offer.max_bytes].map(words::thousands);
            return Ok(Err(format!("its deposit would be {bytes} bytes, and the limit is {most}")));
        }
        Ok(Ok(Self { offer, ciphertext }))
    }

    pub fn announcement(&self) -> Announcement {
        let (bytes, sha256) = (length(&self.ciphertext), Digest::of(&self.ciphertext));
        Announcement { bytes, sha256, drand_round: self.offer.drand.round }
    }

    /// Sends the chunks that the site says it lacks.
    pub fn upload(
        &self,
        ui: Ui,
        site: &Client,
        round: &RoundRef,
        mut view: DepositView,
    ) -> Outcome<DepositView> {
        let size = usize::try_from(self.offer.chunk_bytes).unwrap_or(usize::MAX).max(1);
        let chunks = (0..).zip(self.ciphertext.chunks(size));
        let missing: Vec<_> = chunks.filter(|(number, _)| view.missing.contains(number)).collect();
        if !missing.is_empty() {
            let total = missing.iter().map(|(_, chunk)| length(chunk)).sum();
            let what =
                if view.received == 0 { "Uploading the deposit" } else { "Resuming the deposit" };
            let progress = ui.transferring(what, total);
            for (number, chunk) in missing {
                view = site.put_chunk(round, number, chunk)?;
                progress.inc(length(chunk));
            }
        }
        if view.status == DepositStatus::Uploading || view.status == DepositStatus::Refused {
            let why = view.note.unwrap_or_else(|| view.status.to_string());
            return Err(Failure::temporary(
                "deposit_incomplete",
                format!("The site did not take it: {why}."),
            ));
        }
        Ok(view)
    }
}

fn trusted_offer(facts: &RoundFacts, choice: Choice) -> Result<&DepositOffer, &'static str> {
    let offer = facts.deposit.iter().flatten().next().ok_or("this round takes no deposits")?;
    let (chain, deadline) = (&offer.drand.chain, facts.summary.timeline.build_deadline);
    if choice.no_deposit {
        Err("you chose --no-deposit")
    } else if chain.chain == ChainName::Local && !choice.trust_local_beacon {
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
