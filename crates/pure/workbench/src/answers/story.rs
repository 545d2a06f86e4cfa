//! One story, and the stories on the board.

use super::attention::Latest;
use super::board::BoardStory;
use crate::story::{Decision, Light, PartRole, StoryState, Witness};
use crate::{Column, MINUTE_MS, Outcome, Status, Ticket, answers, count};

answers! {
    pub struct StoryView {
        ticket: String,
        title: String,
        column: Column,
        state: StoryState,
        generation: u32,
        children: Vec<StoryChild>,
        witnesses: Vec<StoryWitness>,
        decisions: Vec<Decision>,
    }

    pub struct StoryChild {
        ticket: String,
        title: String,
        status: Status,
        column: Column,
        time_box_ms: Option<i64>,
        run: Option<i64>,
        merged_ms: Option<i64>,
        role: PartRole,
        witness_keys: Vec<String>,
        depends_on: Vec<String>,
    }

    pub struct StoryWitness {
        #[serde(flatten)]
        witness: Witness,
        verdict: Option<Light>,
        main_sha: Option<String>,
        at: Option<i64>,
        /// The last of what its command printed.
        output: Option<String>,
    }
}

impl BoardStory {
    pub fn of(ticket: &Ticket) -> Option<Self> {
        let story = ticket.story.as_ref()?;
        Some(Self {
            ticket: ticket.key.clone(),
            title: ticket.title(),
            state: story.state,
            children: story.children.clone(),
            merged: story.merged,
            total: count(story.children.len()),
        })
    }
}

impl StoryView {
    pub fn of(parent: &Ticket, children: &[Latest]) -> Option<Self> {
        let story = parent.story.as_ref()?;
        let child = |(ticket, run): &Latest| {
            let spec = &ticket.current.spec;
            let run = run.as_ref();
            let part = spec.part.clone()?;
            Some(StoryChild {
                ticket: ticket.key.clone(),
                title: ticket.title(),
                status: ticket.status,
                column: ticket.current.column,
                time_box_ms: spec.estimate_min.map(|minutes| i64::from(minutes) * MINUTE_MS),
                run: run.filter(|run| run.ended_ms.is_none()).map(|run| run.id),
                merged_ms: run
                    .filter(|run| run.outcome == Some(Outcome::Merged))
                    .and_then(|run| run.ended_ms),
                role: part.role,
                witness_keys: part.witness_keys,
                depends_on: spec
                    .depends_on
                    .iter()
                    .filter(|key| story.children.contains(key))
                    .cloned()
                    .collect(),
            })
        };
        let witness = |witness: &Witness| {
            let (reading, pass) = story.reading(witness).zip(story.newest.as_ref()).unzip();
            StoryWitness {
                witness: witness.clone(),
                verdict: reading.map(|reading| reading.verdict),
                main_sha: pass.and_then(|pass| pass.main_sha.clone()),
                at: pass.map(|pass| pass.at),
                output: reading.map(|reading| reading.output.clone()),
            }
        };
        let mut witnesses: Vec<_> = parent.witnesses().iter().map(witness).collect();
        witnesses.sort_by_key(|one| (one.witness.key.len(), one.witness.key.clone()));
        Some(Self {
            ticket: parent.key.clone(),
            title: parent.title(),
            column: parent.current.column,
            state: story.state,
            generation: story.generation,
            children: children.iter().filter_map(child).collect(),
            witnesses,
            decisions: story.decisions.clone(),
        })
    }
}
