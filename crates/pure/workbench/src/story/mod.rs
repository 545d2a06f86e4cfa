//! A story: a ticket that is never claimed, whose children are to turn its witnesses green on main.

mod family;
pub(crate) mod text;

pub use family::Family;
use hotpod_primitives::keywords;
pub use text::{Part, PartRole, Witness};

use crate::asked::{Id, Words};
use crate::{Draft, Ticket, shapes};

keywords! {
    pub enum StoryState {
        Planned = "planned",
        Approved = "approved",
        Parked = "parked",
        Closed = "closed",
        Abandoned = "abandoned",
    }
}

keywords! {
    pub enum Light {
        Green = "green",
        Red = "red",
        Absent = "absent",
        Error = "error",
    }
}

keywords! {
    pub enum Doubt {
        Regressed = "regressed",
        Unmet = "unmet",
        PlanDrift = "plan_drift",
    }
}

keywords! {
    pub enum Ruling {
        Replan = "replan",
        Accept = "accept",
        Abandon = "abandon",
    }
}

shapes! {
    /// What one witness showed.
    pub struct Reading {
        key: String,
        command: String,
        verdict: Light,
        output: String,
    }

    /// One run of every witness.
    pub struct Pass {
        main_sha: Option<String>,
        at: i64,
        readings: Vec<Reading>,
    }

    /// A call for a pass, made in the transaction of its cause.
    pub struct Due {
        /// The child that merged. A baseline has none.
        child: Option<String>,
        is_done: bool,
    }

    pub struct Decision {
        id: i64,
        kind: Doubt,
        ticket: Option<String>,
        question: String,
        options: Vec<Ruling>,
        default_option: Ruling,
        answer: Option<Ruling>,
        answered_by: Option<String>,
        answered_ms: Option<i64>,
        at: i64,
    }

    pub struct Story {
        state: StoryState,
        generation: u32,
        /// By number. A child joins when it first leaves the backlog, and leaves if it is cancelled.
        children: Vec<String>,
        merged: u32,
        /// A digest of the plan that was approved.
        plan: String,
        passes_due: u32,
        has_baseline: bool,
        newest: Option<Pass>,
        decisions: Vec<Decision>,
    }

    pub struct ApproveBody { ticket: Words, }
    pub struct DecideBody { ticket: Words, decision: Id, answer: Ruling, }
}

impl Light {
    /// `None` is a command that timed out, or could not be run.
    pub fn of(exit_code: Option<i32>) -> Self {
        match exit_code {
            Some(0) => Self::Green,
            Some(127) => Self::Absent,
            Some(_) => Self::Red,
            None => Self::Error,
        }
    }
}

impl Story {
    /// The newest, unless the witness's command has changed since.
    pub fn reading(&self, witness: &Witness) -> Option<&Reading> {
        let mut readings = self.newest.as_ref()?.readings.iter();
        readings.find(|one| one.key == witness.key && one.command == witness.command)
    }

    fn is_green(&self, witness: &Witness) -> bool {
        self.reading(witness).is_some_and(|reading| reading.verdict == Light::Green)
    }

    pub fn open_decisions(&self) -> impl Iterator<Item = &Decision> {
        self.decisions.iter().filter(|decision| decision.answer.is_none())
    }

    fn is_under_way(&self) -> bool {
        matches!(self.state, StoryState::Approved | StoryState::Parked)
    }
}

impl Witness {
    /// Whether one of these tickets is to turn it green.
    pub(crate) fn is_completed_by<'a>(
        &self,
        children: impl IntoIterator<Item = &'a Ticket>,
    ) -> bool {
        let mut parts = children.into_iter().filter_map(|child| child.current.spec.part.as_ref());
        parts.any(|part| part.role == PartRole::Completes && part.witness_keys.contains(&self.key))
    }
}

impl Ticket {
    pub fn witnesses(&self) -> &[Witness] {
        self.current.spec.witnesses.as_deref().unwrap_or_default()
    }

    pub fn parent(&self) -> Option<&str> {
        self.current.spec.part.as_ref().map(|part| part.parent.as_str())
    }

    /// The story that it is, or that it belongs to.
    pub fn story_key(&self) -> Option<&str> {
        self.current.spec.witnesses.as_ref().map(|_| self.key.as_str()).or(self.parent())
    }

    pub(crate) fn story_allows_claim(&self) -> bool {
        self.current.spec.witnesses.is_none() && (self.parent().is_none() || self.is_released)
    }
}

impl Draft {
    /// `own` is the ticket that this is an edit of, and `parent` the one that its `## Story` names.
    pub fn check_story(&mut self, own: Option<&Ticket>, parent: Option<&Ticket>) {
        match (own, self.spec.witnesses.is_some()) {
            (Some(own), false) if own.story.is_some() => {
                self.blockers.push(format!("{} is a story: keep its `## Witnesses`", own.key));
            }
            (Some(own), true) if own.last_run.is_some() => {
                self.blockers.push(format!("{} has run, so it cannot become a story", own.key));
            }
            _ => {}
        }
        let Some(Part { parent: key, witness_keys, .. }) = &self.spec.part else { return };
        let is_other = |parent: &&Ticket| own.is_none_or(|own| own.id != parent.id);
        let Some(parent) = parent.filter(|parent| parent.story.is_some()).filter(is_other) else {
            return self.blockers.push(format!("Parent: {key} is not a story of this project"));
        };
        if parent.status.is_closed() {
            self.problems
                .push(format!("Parent: {key} has ended: remove `## Story`, or name another"));
        }
        let unknown = witness_keys
            .iter()
            .filter(|one| parent.witnesses().iter().all(|known| known.key != **one));
        self.problems.extend(unknown.map(|one| format!("Role: {key} has no witness {one}")));
    }
}
