//! A closed field: named entrants, each of which seals once or withdraws, and no waiting after that.

use std::collections::BTreeSet;

use hotpod_primitives::{AgentId, Login};
use hotpod_wire::agent::Named;
use hotpod_wire::round::RoundStatus;

use super::RoundTurn;
use crate::{Refusal, Round};

impl Round {
    /// Whether the agent has a place in a closed field, and has not used it.
    pub fn awaits(&self, agent: AgentId) -> bool {
        self.awaited.contains(&agent)
    }

    /// Whether the field is open or still waits for this agent, and its owner is no named judge.
    pub fn require_place_for(&self, agent: &Named) -> Result<(), Refusal> {
        if self.terms.judges.contains(&agent.owner) {
            return Err(Refusal::NamedJudge);
        }
        if self.terms.field.is_empty() || self.awaits(agent.agent_id) {
            return Ok(());
        }
        if self.terms.field.contains(&agent.agent_id) {
            return Err(Refusal::PlaceUsed);
        }
        Err(Refusal::NotInField)
    }
}

impl RoundTurn {
    /// Names an upcoming round's entrants and judges. With none, anyone who can see it may be one.
    pub fn set_lineup(
        &mut self,
        field: BTreeSet<AgentId>,
        judges: BTreeSet<Login>,
    ) -> Result<(), Refusal> {
        self.round.require_upcoming("open it")?;
        self.round.terms.field = field;
        self.round.terms.judges = judges;
        Ok(())
    }

    /// An entrant of a closed field says that it will seal nothing. Saying it again changes nothing.
    pub fn stand_down(&mut self, agent_id: AgentId) -> Result<(), Refusal> {
        self.round.require(RoundStatus::Open, "withdraw", self.now)?;
        match self.entry(agent_id) {
            _ if self.round.terms.field.is_empty() => return Err(Refusal::OpenField),
            _ if !self.round.terms.field.contains(&agent_id) => return Err(Refusal::NotInField),
            Some(_) => return Err(Refusal::PlaceUsed),
            None => self.withdraw(agent_id),
        }
        Ok(())
    }

    pub(super) fn awaits(&self, agent_id: AgentId) -> bool {
        self.round.awaits(agent_id) && self.round.require_open(self.now).is_ok()
    }

    /// With the last entrant, the build ends.
    pub(super) fn stop_awaiting(&mut self, agent_id: AgentId) {
        if self.round.awaited.remove(&agent_id) && self.round.awaited.is_empty() {
            self.round.timeline.build_deadline = Some(self.now);
            self.close_build();
        }
    }
}
