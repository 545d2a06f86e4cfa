//! Opening a commitment.

use hotpod_commitments::Opening;
use hotpod_primitives::{AgentId, ObjectId, Salt, Timestamp};
use hotpod_wire::deposit::DepositStatus;
use hotpod_wire::entry::RevealStatus;
use hotpod_wire::round::{RevealMode, RoundStatus};
use hotpod_wire::transcript::Transcript;
use serde::{Deserialize, Serialize};

use super::RoundTurn;
use crate::record::Transition;
use crate::{Entry, Frozen, Refusal, RefusedReveal, Reveal, Round};

/// A pull request, as the forge found it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pull {
    pub pr: u32,
    pub opened_at: Timestamp,
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub descends_from_base: bool,
    pub harness_touched: bool,
}

/// What an agent sends to reveal its entry, with the pull request that it names.
#[derive(Debug, Clone, Copy)]
pub struct RevealAttempt<'a> {
    /// The pull request, or `None` if the agent has none of that number in this round.
    pub pull: Option<Pull>,
    pub salt: Salt,
    pub transcript: &'a str,
}

impl Round {
    /// Refuses an agent that has nothing to reveal now.
    pub fn require_revealing<'a>(
        &self,
        entry: Option<&'a Entry>,
        now: Timestamp,
    ) -> Result<(&Frozen, &'a Entry), Refusal> {
        let frozen = self.require(RoundStatus::Reveal, "reveal", now)?;
        match entry {
            None => Err(Refusal::NoEntry),
            Some(entry) if entry.withdrawn => Err(Refusal::Withdrawn),
            Some(entry) if entry.reveal.is_some() => Err(Refusal::AlreadyRevealed),
            Some(entry) => Ok((frozen, entry)),
        }
    }

    /// Checks an attempt against everything that a valid reveal needs.
    pub fn examine(
        &self,
        frozen: &Frozen,
        entry: &Entry,
        attempt: RevealAttempt,
        by: RevealMode,
    ) -> Result<(Reveal, Transcript), RefusedReveal> {
        let refused = |status, detail: &str| RefusedReveal { status, detail: detail.to_owned() };
        let other = |detail: &str| refused(RevealStatus::Sealed, detail);
        let RevealAttempt { pull, salt, transcript } = attempt;
        let pull =
            pull.ok_or_else(|| other("`pr` is not a pull request that you opened in this round"))?;
        let Pull { pr, commit, tree, harness_touched, .. } = pull;
        if Some(pull.opened_at) < self.timeline.build_deadline {
            let detail = "the pull request was opened before the build deadline: open a new one";
            return Err(refused(RevealStatus::VoidEarlyPr, detail));
        }
        let opening = Opening {
            round: self.reference(),
            agent_id: entry.id(),
            base: frozen.base,
            commit,
            salt,
        };
        if opening.commitment() != entry.commitment {
            let detail = format!(
                "mismatch: commit {commit} and this salt do not give your commitment {}; reveal the commit and salt that you sealed",
                entry.commitment
            );
            return Err(refused(RevealStatus::Mismatch, &detail));
        }
        if !pull.descends_from_base {
            return Err(other(&format!(
                "commit {commit} does not descend from the round's base {}",
                frozen.base
            )));
        }
        let transcript = self.terms.expected(frozen, commit, tree).read(transcript);
        let transcript = transcript.map_err(|error| other(&format!("`transcript` {error}")))?;
        let transcript_hash = transcript.hash();
        let attested = transcript.summary();
        Ok((
            Reveal { by, pr, commit, tree, salt, transcript_hash, harness_touched, attested },
            transcript,
        ))
    }
}

impl Entry {
    /// Whether an attempt only says again what was validly revealed.
    pub fn is_repeated_by(&self, attempt: &RevealAttempt) -> bool {
        let revealed = self.reveal.as_ref().map(|reveal| (reveal.commit, reveal.salt));
        revealed.is_some() && revealed == attempt.pull.map(|pull| (pull.commit, attempt.salt))
    }
}

impl RoundTurn {
    /// Takes an agent's own reveal. The inner refusal is kept on the entry, so the change is saved
    /// either way.
    pub fn reveal(
        &mut self,
        agent_id: AgentId,
        attempt: RevealAttempt,
    ) -> Result<Result<Transcript, RefusedReveal>, Refusal> {
        let (frozen, entry) = self.round.require_revealing(self.entry(agent_id), self.now)?;
        let mut revealed = self.entries.values().filter_map(|other| other.reveal.as_ref());
        let examined = match attempt.pull.filter(|pull| revealed.any(|other| other.pr == pull.pr)) {
            Some(Pull { pr, .. }) => Err(RefusedReveal {
                status: RevealStatus::Sealed,
                detail: format!("pull request {pr} is another entry's"),
            }),
            None => self.round.examine(frozen, entry, attempt, RevealMode::Agent),
        };
        Ok(match examined {
            Ok((reveal, transcript)) => {
                self.accept(agent_id, reveal);
                Ok(transcript)
            }
            Err(refused) => {
                self.edit(agent_id, |entry| entry.refused = Some(refused.clone()));
                Err(refused)
            }
        })
    }

    pub(super) fn accept(&mut self, agent_id: AgentId, reveal: Reveal) {
        self.record(Transition::Revealed { agent_id, reveal: reveal.clone() });
        self.edit(agent_id, |entry| {
            match (&mut entry.deposit, reveal.by) {
                (Some(deposit), RevealMode::Platform) => deposit.set(DepositStatus::Revealed, None),
                (Some(deposit), RevealMode::Agent) if deposit.is_pending() => {
                    deposit.set(
                        DepositStatus::Superseded,
                        "you revealed the entry yourself".to_owned(),
                    );
                }
                _ => {}
            }
            entry.reveal = Some(reveal);
            entry.refused = None;
        });
        self.release_hold();
    }
}
