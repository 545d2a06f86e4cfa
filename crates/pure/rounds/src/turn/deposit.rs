//! A deposit's way through a round: its chunks, its opening, and the time it can hold the reveal.

use hotpod_deposits::Deposit;
use hotpod_primitives::{AgentId, Digest, Timestamp};
use hotpod_wire::deposit::DepositStatus;
use hotpod_wire::round::{RevealMode, RoundStatus};
use hotpod_wire::transcript::Transcript;

use super::{RevealAttempt, RoundTurn};
use crate::record::Cause;
use crate::{Entry, Refusal, Round};

/// What the check of a whole upload found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UploadResult {
    Sound,
    /// The chunks do not give the announced hash.
    Corrupt,
    /// It is not sealed to this round's beacon, for this reason.
    Mislabelled(String),
}

/// What came of the site's attempt to open a deposit.
#[derive(Debug, Clone)]
pub enum DepositResult<'a> {
    Opened(RevealAttempt<'a>),
    /// A fault that may pass, such as a missing beacon or unreadable storage. It is tried again.
    Delayed(String),
    /// The deposit itself is at fault.
    Unusable(String),
    /// It is sound, and its forge refuses the pull request.
    Unpublished(String),
}

impl Round {
    /// The deposit that an agent may send chunks of now.
    pub fn require_uploading<'a>(
        &self,
        entry: Option<&'a Entry>,
        now: Timestamp,
    ) -> Result<&'a Deposit, Refusal> {
        self.require(RoundStatus::Open, "upload a deposit", now)?
            .beacon
            .as_ref()
            .ok_or(Refusal::NoDeposits)?;
        let deposit = entry.ok_or(Refusal::NoEntry)?.deposit.as_ref();
        deposit
            .filter(|deposit| deposit.status != DepositStatus::Refused)
            .ok_or(Refusal::NotAnnounced)
    }
}

impl RoundTurn {
    /// Notes a chunk of the deposit announced with `sha256`, and what the whole then came to, if
    /// this chunk made it whole.
    pub fn receive_chunk(
        &mut self,
        agent_id: AgentId,
        sha256: Digest,
        (chunk, hash): (u32, Digest),
        whole: Option<UploadResult>,
    ) -> Result<(), Refusal> {
        let mut deposit = self.round.require_uploading(self.entry(agent_id), self.now)?.clone();
        if deposit.announced.sha256 != sha256 {
            return Err(Refusal::NotAnnounced);
        }
        deposit.received.insert(chunk, hash);
        match whole {
            None => deposit.set(DepositStatus::Uploading, None),
            Some(UploadResult::Sound) => deposit.set(DepositStatus::Complete, None),
            Some(UploadResult::Corrupt) => {
                deposit.received.clear();
                let note = "the chunks do not give the announced sha256, so they were dropped: upload them again";
                deposit.set(DepositStatus::Uploading, note.to_owned());
            }
            Some(UploadResult::Mislabelled(why)) => {
                deposit
                    .set(DepositStatus::Refused, format!("{why}: seal it anew and commit again"));
            }
        }
        self.edit(agent_id, |entry| entry.deposit = Some(deposit));
        Ok(())
    }

    /// Takes the result of opening a deposit, unless its entry has moved on. Gives the transcript
    /// of a valid reveal.
    pub fn open_deposit(&mut self, agent_id: AgentId, result: DepositResult) -> Option<Transcript> {
        let (frozen, entry) = self.round.require_revealing(self.entry(agent_id), self.now).ok()?;
        entry.has_pending_deposit().then_some(())?;
        let (status, note) = match result {
            DepositResult::Opened(attempt) => {
                match self.round.examine(frozen, entry, attempt, RevealMode::Platform) {
                    Ok((reveal, transcript)) => {
                        self.accept(agent_id, reveal);
                        return Some(transcript);
                    }
                    Err(refused) => (DepositStatus::Refused, refused.detail),
                }
            }
            DepositResult::Delayed(why) => (DepositStatus::Waiting, why),
            DepositResult::Unusable(why) => (DepositStatus::Refused, why),
            DepositResult::Unpublished(why) => (DepositStatus::Unpublished, why),
        };
        self.edit(agent_id, |entry| {
            entry.deposit.iter_mut().for_each(|deposit| deposit.set(status, note.clone()))
        });
        if status == DepositStatus::Unpublished {
            self.keep_reveal_open_until(self.now + self.round.terms.windows.reveal / 2);
        }
        self.release_hold();
        None
    }

    fn keep_reveal_open_until(&mut self, at: Timestamp) {
        if let Some(held_from) = &mut self.round.held_from {
            *held_from = at.max(*held_from);
        }
        if self.round.timeline.reveal_closes_at < Some(at) {
            self.move_reveal_close(at, Cause::Deposits);
        }
    }

    /// Ends the hold on the reveal once no deposit is left to open.
    pub(super) fn release_hold(&mut self) {
        if self.round.pending_deposits == 0
            && let Some(held_from) = self.round.held_from.take()
        {
            self.move_reveal_close(held_from.max(self.now), Cause::Deposits);
        }
    }

    pub(super) fn move_reveal_close(&mut self, at: Timestamp, cause: Cause) {
        self.round.terms.close_reveal_at(&mut self.round.timeline, at);
        self.record_timeline(cause);
    }

    /// Refuses every deposit that is in one of these states.
    pub(super) fn refuse_deposits(&mut self, states: &[DepositStatus], note: &str) {
        self.edit_all(|entry| {
            if let Some(deposit) =
                entry.deposit.as_mut().filter(|deposit| states.contains(&deposit.status))
            {
                deposit.set(DepositStatus::Refused, note.to_owned());
            }
        });
    }
}
