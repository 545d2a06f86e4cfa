//! A scout: a lead that plans an investigation, helpers that answer its questions, and its reports.

mod actions;
pub mod asked;
mod pass;
mod prior;
pub mod prompt;
mod report;
mod thread;
mod words;

pub use asked::{Post, Subject};
pub use report::*;
use serde::{Deserialize, Serialize};
pub use words::*;

use crate::{Refusal, count, cut, shapes, shortened};

/// The tag of a scout that waits for a turn, or has one.
pub const OPEN: &str = "open";
const LONGEST_ANSWER: usize = 20_000;
const LONGEST_EXCERPT: usize = 2000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Finding { pass: u32, index: u32 },
    Action { position: u32 },
}

shapes! {
    /// For each pass.
    #[derive(Copy)]
    pub struct Budget { minutes: u32, helper_turns: u32, waves: u32, }

    /// Null where no agent said.
    #[derive(Copy, Default)]
    pub struct Cost { tokens: Option<u64>, cost_usd: Option<f64>, }

    #[derive(Copy, Default)]
    pub struct ScoutTotals {
        lead_turns: u32,
        helper_turns: u32,
        #[serde(flatten)]
        cost: Cost,
    }

    pub struct Task {
        id: i64,
        pass: u32,
        wave: u32,
        errand: Errand,
        phase: TaskPhase,
        started_ms: Option<i64>,
        ended_ms: Option<i64>,
        cost: Cost,
        /// Whole until the pass ends, and then only its excerpt.
        answer: Option<String>,
        /// By the time budget.
        was_cut: bool,
    }

    pub struct StoredReport { pass: u32, at: i64, report: ScoutReport, }
    pub struct Revises { ticket: String, revision: u32, }

    pub struct ActionItem {
        position: u32,
        pass: u32,
        #[serde(flatten)]
        proposal: Proposal,
        revises: Option<Revises>,
        ticket: Option<String>,
        filed_ms: Option<i64>,
    }

    pub struct ScoutEvent { id: i64, at: i64, kind: String, summary: String, }

    pub struct Message {
        id: i64,
        author: String,
        mode: MessageMode,
        text: String,
        blocks: Vec<Block>,
        answers: Option<i64>,
        at: i64,
        consumed_by: Option<i64>,
        consumed_ms: Option<i64>,
    }

    /// A row of the digest that a filed guardrail answers.
    pub struct Covered { row: String, }

    pub struct Scout {
        id: i64,
        title: String,
        ask: String,
        kind: ScoutKind,
        subject: Option<Subject>,
        lead: String,
        helper: String,
        swarm: u32,
        budget: Budget,
        phase: ScoutPhase,
        /// The phase that it goes back to after an answer.
        ended_as: Option<ScoutPhase>,
        reason: Option<String>,
        base_sha: Option<String>,
        host: Option<String>,
        created_ms: i64,
        started_ms: Option<i64>,
        ended_ms: Option<i64>,
        /// Set for as long as a thread works on it.
        heartbeat_ms: Option<i64>,
        pass: u32,
        wave: u32,
        deadline_ms: i64,
        /// What was wrong with the lead's last result. It gets one more try.
        fault: Option<String>,
        totals: ScoutTotals,
        tasks: Vec<Task>,
        reports: Vec<StoredReport>,
        actions: Vec<ActionItem>,
        events: Vec<ScoutEvent>,
        thread: Vec<Message>,
    }
}

/// How an agent's turn came out.
#[derive(Debug, Clone)]
pub enum Heard<T> {
    Said(T),
    /// With the agent's last words, or why it could not start.
    Failed(String),
    OutOfTime,
}

impl Cost {
    fn add(&mut self, other: Self) {
        self.tokens = self.tokens.into_iter().chain(other.tokens).reduce(u64::saturating_add);
        self.cost_usd =
            self.cost_usd.into_iter().chain(other.cost_usd).reduce(|sum, one| sum + one);
    }
}

impl Task {
    pub fn excerpt(&self) -> Option<String> {
        self.answer.as_deref().map(|answer| cut(answer, LONGEST_EXCERPT))
    }

    fn end(&mut self, phase: TaskPhase, now: i64) {
        self.phase = phase;
        self.ended_ms = Some(now);
    }
}

impl Scout {
    pub fn is_open(&self) -> bool {
        !matches!(self.phase, ScoutPhase::Done | ScoutPhase::Failed | ScoutPhase::Stopped)
    }

    pub fn require_running(&self) -> Result<(), Refusal> {
        if self.heartbeat_ms.is_none() {
            return Err(Refusal(format!("scout {} is {}", self.id, self.phase)));
        }
        Ok(())
    }

    fn event(&mut self, kind: &str, summary: String, at: i64) -> i64 {
        let id = i64::from(count(self.events.len())) + 1;
        self.events.push(ScoutEvent {
            id,
            at,
            kind: format!("scout_{kind}"),
            summary: shortened(&summary, 400),
        });
        id
    }

    fn enter(&mut self, phase: ScoutPhase, summary: String, now: i64) -> i64 {
        self.phase = phase;
        self.event(phase.as_str(), summary, now)
    }

    pub fn tasks_of_pass(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.pass == self.pass)
    }

    pub fn findings(&self) -> impl Iterator<Item = &ScoutFinding> {
        self.reports.iter().flat_map(|stored| &stored.report.findings)
    }
}
