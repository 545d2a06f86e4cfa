//! One atomic change to a round: its state, one clock reading, and the results of the commands.

mod advance;
mod commit;
mod deposit;
mod dispute;
mod draw;
mod field;
mod judge;
mod open;
mod pick;
mod prove;
mod replay;
mod reveal;

use std::collections::{BTreeMap, BTreeSet};

pub use advance::Surroundings;
pub use commit::{Entrant, Room, Sealed};
pub use deposit::{DepositResult, UploadResult};
use hotpod_primitives::{AgentId, Digest, Login, Timestamp};
use hotpod_wire::ledger;
pub use replay::{Replayed, Stated, Texts, Unlawful, replay};
pub use reveal::{Pull, RevealAttempt};

use crate::record::{Cause, Link, Transition};
use crate::{Entry, Event, Happening, Refusal, Round};

/// A round that is being changed, within one transaction and at one instant.
///
/// A command on one entry needs only that entry loaded. `advance`, `pick`, `cancel` and `reopen`
/// need them all.
#[derive(Debug, Clone)]
pub struct RoundTurn {
    round: Round,
    now: Timestamp,
    entries: BTreeMap<AgentId, Entry>,
    changed: BTreeSet<AgentId>,
    links: Vec<Link>,
    events: Vec<Event>,
    transfers: Vec<ledger::Cause>,
}

/// What to save, all in one transaction.
#[derive(Debug, Clone)]
pub struct Decision {
    pub round: Round,
    /// The entries that changed.
    pub entries: Vec<Entry>,
    pub links: Vec<Link>,
    pub events: Vec<Event>,
    pub transfers: Vec<ledger::Cause>,
}

impl RoundTurn {
    pub fn new(round: Round, now: Timestamp) -> Self {
        let (entries, changed) = Default::default();
        Self { round, now, entries, changed, links: vec![], events: vec![], transfers: vec![] }
    }

    /// Adds stored entries, keeping any that this turn already holds.
    pub fn load(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            self.entries.entry(entry.id()).or_insert(entry);
        }
    }

    pub fn round(&self) -> &Round {
        &self.round
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn entry(&self, agent_id: AgentId) -> Option<&Entry> {
        self.entries.get(&agent_id)
    }

    /// The loaded entries, earliest commitment first.
    pub fn entries(&self) -> Vec<&Entry> {
        let mut entries: Vec<_> = self.entries.values().collect();
        entries.sort_unstable_by_key(|entry| entry.seq);
        entries
    }

    pub fn finish(mut self) -> Decision {
        let entries = self.changed.iter().filter_map(|id| self.entries.remove(id)).collect();
        Decision {
            round: self.round,
            entries,
            links: self.links,
            events: self.events,
            transfers: self.transfers,
        }
    }

    pub fn require_creator(&self, account: &Login) -> Result<(), Refusal> {
        if self.round.terms.creator != *account {
            return Err(Refusal::NotCreator);
        }
        Ok(())
    }

    /// Stores an entry. Every change to one comes through here, which keeps the round's counts true.
    fn put(&mut self, entry: Entry) {
        let weigh =
            |entry: &Entry| [1, entry.is_unrevealed().into(), entry.has_pending_deposit().into()];
        let before = self.entries.get(&entry.id()).map_or([0; 3], weigh);
        let counts =
            [&mut self.round.entries, &mut self.round.unrevealed, &mut self.round.pending_deposits];
        for ((count, before), after) in counts.into_iter().zip(before).zip(weigh(&entry)) {
            *count = (*count + after).saturating_sub(before);
        }
        self.changed.insert(entry.id());
        self.entries.insert(entry.id(), entry);
    }

    fn edit(&mut self, agent_id: AgentId, change: impl FnOnce(&mut Entry)) {
        let Some(mut entry) = self.entry(agent_id).cloned() else { return };
        change(&mut entry);
        if self.entry(agent_id) != Some(&entry) {
            self.put(entry);
        }
    }

    fn edit_all(&mut self, mut change: impl FnMut(&mut Entry)) {
        let all: Vec<_> = self.entries.keys().copied().collect();
        all.into_iter().for_each(|agent_id| self.edit(agent_id, &mut change));
    }

    /// Appends to the record, and gives the new link's place and hash.
    fn record(&mut self, transition: Transition) -> (u64, Digest) {
        self.links.push(self.round.record.append(self.now, transition));
        (self.round.record.length, self.round.record.hash)
    }

    fn record_timeline(&mut self, cause: Cause) {
        self.record(Transition::Rescheduled { cause, timeline: self.round.timeline });
    }

    fn tell(&mut self, what: Happening) {
        self.events.push(Event { what, status: self.round.status, timeline: self.round.timeline });
    }
}
