//! Reveals what was sealed, from the vault alone.

use std::time::SystemTime;

use hotpod_primitives::{RoundRef, Timestamp};
use hotpod_wire::entry::{RevealBody, RevealStatus, Revealed};
use hotpod_wire::round::{RoundStatus, RoundView};
use hotpod_wire::transcript::Transcript;

use crate::vault::{Sealed, Vault};
use crate::{EnteringError, Entrant, Progress, Result};

/// How long to give a site that is late in closing the build.
const GRACE_SECONDS: u64 = 5;

impl Entrant {
    /// Reveals the entry that the site holds a commitment to. Doing so twice changes nothing.
    pub fn reveal(&self, round: &RoundRef, tell: &mut dyn FnMut(Progress)) -> Result<Revealed> {
        self.reveal_attesting(round, Ok, tell)
    }

    /// Like [`Self::reveal`], with the transcript that `choose` gives in place of the saved one.
    /// It is asked only if there is something to send.
    pub fn reveal_attesting<E: From<EnteringError>>(
        &self,
        round: &RoundRef,
        choose: impl FnOnce(Transcript) -> Result<Transcript, E>,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Revealed, E> {
        let (view, mut sealed) = self.find_sealed(round)?;
        if let Some(revealed) = already_revealed(&view, &sealed) {
            return Ok(revealed);
        }
        check_window(&view)?;
        sealed.transcript = choose(sealed.transcript)?;
        tell(Progress::Sending);
        // A lost answer, or the site's own reveal of the deposit, can make a refusal of a success.
        self.send_entry(round, &sealed).or_else(|error| {
            let view = self.site.round(round).ok();
            view.and_then(|view| already_revealed(&view, &sealed)).ok_or_else(|| error.into())
        })
    }

    fn find_sealed(&self, round: &RoundRef) -> Result<(RoundView, Sealed)> {
        let me = self.site.me()?;
        let view = self.round_after_build(round)?;
        let Some(entry) = &view.yours.your_entry else {
            let agent = format!("{}/{}", me.owner, me.agent);
            return Err(EnteringError::NoEntry { round: round.clone(), agent });
        };
        let vault = Vault::open(&self.home, me.agent_id, round)?;
        let sealed = vault.get(entry.commitment)?.ok_or_else(|| EnteringError::NoSalt {
            commitment: entry.commitment,
            dir: vault.dir().into(),
            is_revealed: entry.reveal_status == RevealStatus::Valid,
        })?;
        Ok((view, sealed))
    }

    fn round_after_build(&self, round: &RoundRef) -> Result<RoundView> {
        let view = self.site.round(round)?;
        let summary = &view.facts.summary;
        let now = Timestamp::from(SystemTime::now());
        let is_due = summary.timeline.build_deadline.is_some_and(|at| at <= now);
        if summary.status == RoundStatus::Open && is_due {
            self.site.await_round(round, RoundStatus::Reveal, GRACE_SECONDS)?;
            return Ok(self.site.round(round)?);
        }
        Ok(view)
    }

    fn send_entry(&self, round: &RoundRef, sealed: &Sealed) -> Result<Revealed> {
        let pull = self.site.open_pull(&round.project, &sealed.bundle()?)?;
        let transcript = sealed.transcript.text();
        Ok(self.site.reveal(round, &RevealBody { pr: pull.pr, salt: sealed.salt, transcript })?)
    }
}

/// Refuses outside the reveal. A bundle sent early would show the entry to the site.
fn check_window(view: &RoundView) -> Result<()> {
    let summary = &view.facts.summary;
    let round = summary.reference.clone();
    let timeline = &summary.timeline;
    match summary.status {
        RoundStatus::Reveal => Ok(()),
        RoundStatus::Upcoming | RoundStatus::Open => {
            Err(EnteringError::RevealNotOpen { round, opens_at: timeline.build_deadline })
        }
        _ => {
            let closed_at = timeline.reveal_closed_at.or(timeline.settled_at);
            Err(EnteringError::RevealClosed { round, closed_at })
        }
    }
}

fn already_revealed(view: &RoundView, sealed: &Sealed) -> Option<Revealed> {
    let entry = view.yours.your_entry.as_ref()?;
    if entry.reveal_status != RevealStatus::Valid {
        return None;
    }
    Some(Revealed {
        status: entry.status,
        reveal_status: entry.reveal_status,
        pr: entry.pr?,
        commit: entry.commit?,
        transcript_hash: sealed.transcript.hash(),
        attested: sealed.transcript.result,
    })
}
