//! A scout: a lead that plans an investigation, helpers that answer its questions, and its reports.

mod actions;
pub mod asked;
pub mod prompt;
mod report;
mod words;

pub use asked::{Post, Subject};
pub use report::*;
use serde::{Deserialize, Serialize};
pub use words::*;

use crate::{Refusal, count, cut, shapes};

/// The tag of a scout that waits for a turn, or has one.
pub const OPEN: &str = "open";
const LONGEST_ANSWER: usize = 20_000;
const LONGEST_EXCERPT: usize = 2000;
/// For a report or an answer, which the budget does not stop.
const CLOSING_MS: i64 = 10 * crate::MINUTE_MS;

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
        (self.phase, self.ended_ms) = (phase, Some(now));
    }
}

impl Scout {
    pub fn is_open(&self) -> bool {
        !matches!(self.phase, ScoutPhase::Done | ScoutPhase::Failed | ScoutPhase::Stopped)
    }

    pub fn require_running(&self) -> Result<(), Refusal> {
        Refusal::unless(self.heartbeat_ms.is_some(), || {
            format!("scout {} is {}", self.id, self.phase)
        })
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

    /// Those that its tasks and its reports name.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let cited =
            self.findings().flat_map(|finding| &finding.evidence).filter_map(|item| match item {
                Evidence::File { file, .. } => Some(file),
                _ => None,
            });
        let all = self.tasks.iter().flat_map(|task| &task.errand.paths).chain(cited);
        all.map(|path| path.trim_start_matches("./"))
    }

    /// The findings of those `earlier` scouts that named a path which this one, or `subject`, names.
    pub fn prior_among(&self, earlier: &[Self], subject: &str) -> Vec<(i64, u32, String)> {
        let texts = [self.ask.as_str(), subject]
            .into_iter()
            .chain(self.thread.iter().map(|one| one.text.as_str()));
        let words = texts
            .flat_map(|text| text.split(|c: char| c.is_whitespace() || "`'\"(),;:?!".contains(c)));
        let words = words.map(|word| word.trim_start_matches("./").trim_end_matches('.'));
        let named: std::collections::BTreeSet<_> =
            words.chain(self.paths()).filter(|path| path.len() > 1).collect();
        let related = earlier
            .iter()
            .filter(|other| other.id < self.id && other.paths().any(|path| named.contains(path)));
        let each = related.flat_map(|other| {
            (1..).zip(other.findings()).map(|(n, one)| (other.id, n, one.title.clone()))
        });
        each.take(50).collect()
    }

    /// How many more tasks the lead may set. With none, it must report.
    pub fn room(&self, now: i64) -> u32 {
        let left = self.budget.helper_turns.saturating_sub(count(self.tasks_of_pass().count()));
        if self.wave < self.budget.waves && now < self.deadline_ms { left } else { 0 }
    }

    pub fn lead_time_ms(&self, now: i64) -> i64 {
        match self.phase {
            ScoutPhase::Planning => self.deadline_ms - now,
            _ => CLOSING_MS,
        }
    }

    /// A thread takes it up. It keeps its first base, which its evidence was checked against.
    pub fn start(&mut self, main: String, host: &str, scale: f64, now: i64) -> Result<(), Refusal> {
        Refusal::unless(self.is_open() && self.heartbeat_ms.is_none(), || {
            "it is not waiting".into()
        })?;
        let base = self.base_sha.get_or_insert(main).clone();
        (self.host, self.heartbeat_ms, self.fault) = (Some(host.into()), Some(now), None);
        self.started_ms.get_or_insert(now);
        let event = if self.phase == ScoutPhase::Answering {
            self.enter(ScoutPhase::Answering, "the lead is answering".into(), now)
        } else {
            (self.pass, self.wave) = (self.pass + 1, 0);
            self.deadline_ms =
                now + crate::scaled(i64::from(self.budget.minutes) * crate::MINUTE_MS, scale);
            self.enter(
                ScoutPhase::Planning,
                format!("pass {} is planned at {base:.7}", self.pass),
                now,
            )
        };
        if let Some(waiting) =
            self.thread.last_mut().filter(|last| last.mode != MessageMode::Answer)
        {
            (waiting.consumed_by, waiting.consumed_ms) = (Some(event), Some(now));
        }
        Ok(())
    }

    fn count_lead_turn(&mut self, cost: Cost) {
        self.totals.lead_turns += 1;
        self.totals.cost.add(cost);
    }

    /// Takes a turn of the lead's. `room` is what it was told; `revises` is the offered ticket as it is now.
    pub fn led(
        &mut self,
        heard: Heard<Said>,
        cost: Cost,
        room: u32,
        revises: Option<Revises>,
        now: i64,
    ) {
        self.count_lead_turn(cost);
        let is_last_try = self.fault.take().is_some();
        let fault = match heard {
            Heard::OutOfTime if self.phase == ScoutPhase::Planning => {
                self.enter(
                    ScoutPhase::Synthesizing,
                    "the time budget ran out during planning".into(),
                    now,
                );
                return;
            }
            Heard::OutOfTime => return self.fail("the lead ran out of time for its report", now),
            Heard::Said(Said::Tasks(_)) if room == 0 => {
                "the budget is spent, so the result must be a report".into()
            }
            Heard::Said(Said::Tasks(errands)) => return self.set_tasks(errands, room, now),
            Heard::Said(Said::Report { faults, .. }) if !faults.is_empty() && !is_last_try => {
                faults.join("; ")
            }
            Heard::Said(Said::Report { title, report, .. }) => {
                return self.store(title, *report, revises, now);
            }
            Heard::Failed(why) => why,
        };
        if is_last_try {
            return self.fail(&format!("the lead gave no result, twice: {fault}"), now);
        }
        self.event("retry", format!("the lead is asked again: {fault}"), now);
        self.fault = Some(fault);
    }

    fn set_tasks(&mut self, errands: Vec<Errand>, room: u32, now: i64) {
        let (asked, first) = (count(errands.len()), i64::from(count(self.tasks.len())) + 1);
        self.wave += 1;
        self.tasks.extend((first..first + i64::from(room)).zip(errands).map(|(id, errand)| Task {
            id,
            pass: self.pass,
            wave: self.wave,
            errand,
            phase: TaskPhase::Queued,
            started_ms: None,
            ended_ms: None,
            cost: Cost::default(),
            answer: None,
            was_cut: false,
        }));
        self.enter(
            ScoutPhase::Swarming,
            format!("wave {} runs {} of {asked} tasks", self.wave, asked.min(room)),
            now,
        );
    }

    /// `None` if the task was stopped first, or time is up.
    pub fn begin_task(&mut self, id: i64, now: i64) -> Option<Task> {
        let task =
            self.tasks.iter_mut().find(|task| task.id == id && task.phase == TaskPhase::Queued)?;
        if now >= self.deadline_ms {
            task.was_cut = true;
            task.end(TaskPhase::Stopped, now);
            return None;
        }
        (task.phase, task.started_ms) = (TaskPhase::Running, Some(now));
        self.totals.helper_turns += 1;
        Some(task.clone())
    }

    pub fn end_task(&mut self, id: i64, heard: Heard<String>, cost: Cost, now: i64) {
        self.totals.cost.add(cost);
        let running =
            self.tasks.iter_mut().find(|task| task.id == id && task.phase == TaskPhase::Running);
        let Some(task) = running else { return };
        let (phase, answer) = match heard {
            Heard::Said(answer) => (TaskPhase::Done, Some(cut(answer.trim(), LONGEST_ANSWER))),
            Heard::Failed(words) => (TaskPhase::Failed, Some(crate::tail(&words, LONGEST_EXCERPT))),
            Heard::OutOfTime => (TaskPhase::Stopped, None),
        };
        (task.was_cut, task.answer, task.cost) = (phase == TaskPhase::Stopped, answer, cost);
        task.end(phase, now);
        self.event("task", format!("task {id} is {phase}"), now);
    }

    fn stop_tasks(&mut self, now: i64) {
        let open = self.tasks.iter_mut().filter(|task| task.ended_ms.is_none());
        open.for_each(|task| task.end(TaskPhase::Stopped, now));
    }

    pub fn end_wave(&mut self, now: i64) {
        self.stop_tasks(now);
        let spent = if self.room(now) == 0 { ", and the budget is spent" } else { "" };
        self.enter(ScoutPhase::Synthesizing, format!("wave {} has ended{spent}", self.wave), now);
    }

    fn store(
        &mut self,
        title: Option<String>,
        mut report: ScoutReport,
        revises: Option<Revises>,
        now: i64,
    ) {
        let cut_short = self.tasks_of_pass().filter(|task| task.was_cut);
        report.cut = Some(cut_short.map(|task| task.errand.question.clone()).collect());
        title.filter(|_| self.pass == 1).into_iter().for_each(|title| self.title = title);
        for (position, proposal) in (count(self.actions.len()) + 1..).zip(report.actions.clone()) {
            let revises = revises.clone().filter(|_| proposal.kind == ActionKind::Revise);
            self.actions.push(ActionItem {
                position,
                pass: self.pass,
                proposal,
                revises,
                ticket: None,
                filed_ms: None,
            });
        }
        self.reports.push(StoredReport { pass: self.pass, at: now, report });
        self.end(ScoutPhase::Done, &format!("pass {} reported", self.pass), now);
    }

    fn end(&mut self, phase: ScoutPhase, reason: &str, now: i64) {
        if self.phase == ScoutPhase::Answering {
            return self.reply(
                &format!("The lead gave no answer ({reason}). Ask again."),
                vec![],
                now,
            );
        }
        self.stop_tasks(now);
        self.tasks.iter_mut().for_each(|task| task.answer = task.excerpt());
        (self.reason, self.ended_ms, self.heartbeat_ms) =
            (Some(cut(reason, 1000)), Some(now), None);
        self.enter(phase, reason.into(), now);
    }

    /// One that was only answering goes back to how it had ended.
    pub fn fail(&mut self, why: &str, now: i64) {
        self.end(ScoutPhase::Failed, why, now);
    }

    /// The answer is prose. A closing block may point at findings and action items.
    pub fn answered(&mut self, heard: Heard<String>, cost: Cost, now: i64) {
        self.count_lead_turn(cost);
        let answer = match heard {
            Heard::Said(answer) if !answer.trim().is_empty() => answer,
            Heard::Said(_) => return self.fail("no output", now),
            Heard::Failed(why) => return self.fail(&reason_in(&why), now),
            Heard::OutOfTime => return self.fail("it ran out of time", now),
        };
        let block: serde_json::Value = crate::review::last_block(&answer).unwrap_or_default();
        let pointed = block.get("blocks").and_then(|blocks| blocks.as_array());
        let prose = answer
            .rsplit_once("```json")
            .filter(|_| pointed.is_some())
            .map_or(answer.as_str(), |(prose, _)| prose);
        let exists = |block: &Block| match *block {
            Block::Action { position } => self.actions.iter().any(|item| item.position == position),
            Block::Finding { pass, index } => self.reports.iter().any(|one| {
                one.pass == pass && (1..=count(one.report.findings.len())).contains(&index)
            }),
        };
        let blocks = pointed.into_iter().flatten().filter_map(|one| Block::deserialize(one).ok());
        self.reply(prose, blocks.filter(exists).take(50).collect(), now);
    }

    fn post(
        &mut self,
        author: &str,
        mode: MessageMode,
        text: &str,
        blocks: Vec<Block>,
        answers: Option<i64>,
        at: i64,
    ) -> i64 {
        let (id, author, text) = (
            i64::from(count(self.thread.len())) + 1,
            author.into(),
            cut(text.trim(), LONGEST_ANSWER),
        );
        self.thread.push(Message {
            id,
            author,
            mode,
            text,
            blocks,
            answers,
            at,
            consumed_by: None,
            consumed_ms: None,
        });
        id
    }

    fn reply(&mut self, text: &str, blocks: Vec<Block>, now: i64) {
        let asked = self.thread.last().map(|message| message.id);
        let id = self.post("scout", MessageMode::Answer, text, blocks, asked, now);
        (self.phase, self.heartbeat_ms) = (self.ended_as.take().unwrap_or(ScoutPhase::Done), None);
        self.event("answered", format!("message {id} is the answer"), now);
    }
}
