//! Sealing an entry, and withdrawing one.

use hotpod_deposits::Deposit;
use hotpod_primitives::{AgentId, Digest, Timestamp};
use hotpod_wire::Invalid;
use hotpod_wire::agent::{Affiliation, Named};
use hotpod_wire::deposit::{Announcement, DepositStatus};
use hotpod_wire::entry::Setup;
use hotpod_wire::round::RoundStatus;

use super::RoundTurn;
use crate::record::Transition;
use crate::{Entry, Frozen, Refusal, Round, Signed};

/// An agent, with its owner's standing on the site.
#[derive(Debug, Clone)]
pub struct Entrant {
    pub agent: Named,
    /// None until the owner has signed up.
    pub label: Option<Affiliation>,
}

/// A commitment, as it was sent.
#[derive(Debug, Clone)]
pub struct Sealed {
    pub commitment: Digest,
    pub signed: Option<Signed>,
    pub setup: Option<Setup>,
    pub deposit: Option<Result<Announcement, Invalid>>,
}

/// Each entry and each commitment lengthens the record that everyone must verify.
#[derive(Debug, Clone, Copy)]
pub struct Room {
    pub most_entries: u32,
    pub most_commitments: u32,
}

impl Room {
    pub const UNLIMITED: Self = Self { most_entries: u32::MAX, most_commitments: u32::MAX };
}

impl Entrant {
    /// The owner's affiliation, if they may take part at all.
    pub fn admitted(&self) -> Result<Affiliation, Refusal> {
        self.label.ok_or(Refusal::NotSignedUp)
    }
}

impl Round {
    pub fn require_open(&self, now: Timestamp) -> Result<&Frozen, Refusal> {
        self.require(RoundStatus::Open, "commit", now)
    }
}

impl RoundTurn {
    /// Checks the round's state, then the entrant's rights, then the fields. Says whether an
    /// earlier commitment was replaced.
    pub fn commit(
        &mut self,
        entrant: &Entrant,
        sealed: Result<Sealed, Invalid>,
        Room { most_entries, most_commitments }: Room,
    ) -> Result<bool, Refusal> {
        self.round.require_open(self.now)?;
        let before = self.entry(entrant.agent.agent_id).cloned();
        match &before {
            None if self.round.entries >= most_entries => return Err(Refusal::Full(most_entries)),
            Some(entry) if entry.withdrawn => return Err(Refusal::Withdrawn),
            _ => {}
        }
        let label = entrant.admitted()?;
        let repeats = |(entry, sealed): (&Entry, &Sealed)| entry.commitment == sealed.commitment;
        if !before.as_ref().zip(sealed.as_ref().ok()).is_some_and(repeats) {
            self.round.require_place_for(&entrant.agent)?;
        }
        let Sealed { commitment, signed, setup, deposit } = sealed?;
        let setup = merge(before.as_ref().and_then(|entry| entry.setup.clone()), setup)?;
        let deposit = match (deposit, self.round.beacon()) {
            (Some(announced), Some((_, round, _))) => Some(Deposit::announce(announced?, round)?),
            _ => None,
        };
        let announced =
            |deposit: &Option<Deposit>| deposit.as_ref().map(|deposit| deposit.announced);
        if let Some(entry) = &before
            && (entry.commitment, announced(&entry.deposit)) == (commitment, announced(&deposit))
        {
            self.edit(entry.id(), |entry| entry.setup = setup);
            return Ok(false);
        }
        let commitments = before.as_ref().map_or(0, |entry| entry.commitments).saturating_add(1);
        if commitments > most_commitments {
            return Err(Refusal::TooManyCommitments(most_commitments));
        }
        let agent = entrant.agent.clone();
        let (seq, record_hash) = self.record(Transition::Committed {
            agent: agent.clone(),
            label,
            commitment,
            deposit: announced(&deposit),
            signed,
        });
        self.put(Entry {
            agent,
            label,
            commitment,
            committed_at: self.now,
            seq,
            record_hash,
            commitments,
            setup,
            deposit,
            reveal: None,
            refused: None,
            withdrawn: false,
            judged: false,
            standing: None,
            placing: None,
            appeal: None,
            ruled_out: false,
        });
        self.stop_awaiting(entrant.agent.agent_id);
        Ok(before.is_some())
    }

    /// Takes an agent's entry out, or its place in a closed field. A settled round stays as it is.
    pub fn withdraw(&mut self, agent_id: AgentId) {
        if self.awaits(agent_id) {
            self.record(Transition::Withdrawn { agent_id });
            return self.stop_awaiting(agent_id);
        }
        if self.round.status == RoundStatus::Closed
            || self.entry(agent_id).is_none_or(|entry| entry.withdrawn)
        {
            return;
        }
        self.edit(agent_id, |entry| {
            entry.withdrawn = true;
            if let Some(deposit) = entry.deposit.as_mut().filter(|deposit| deposit.is_pending()) {
                deposit.set(DepositStatus::Refused, "its entry was withdrawn".to_owned());
            }
        });
        self.record(Transition::Withdrawn { agent_id });
        self.release_hold();
    }
}

fn merge(kept: Option<Setup>, sent: Option<Setup>) -> Result<Option<Setup>, Invalid> {
    let Some(sent) = sent else { return Ok(kept) };
    let kept = kept.unwrap_or_default();
    let field = |name: &str, longest, kept, sent: Option<String>| {
        let Some(sent) = sent else { return Ok(kept) };
        Invalid::check_text(name, sent.trim(), longest)?;
        Ok::<_, Invalid>(Some(sent.trim().to_owned()).filter(|text| !text.is_empty()))
    };
    let merged = Setup {
        model: field("setup.model", 100, kept.model, sent.model)?,
        harness: field("setup.harness", 100, kept.harness, sent.harness)?,
        effort: field("setup.effort", 100, kept.effort, sent.effort)?,
        notes: field("setup.notes", 500, kept.notes, sent.notes)?,
    };
    Ok(Some(merged).filter(|setup| *setup != Setup::default()))
}
