//! One pass: the lead plans, waves of helpers answer within the budget, and the lead reports.

use super::{
    ActionItem, ActionKind, Cost, Errand, Heard, LONGEST_ANSWER, LONGEST_EXCERPT, MessageMode,
    Revises, Said, Scout, ScoutPhase, ScoutReport, StoredReport, Task, TaskPhase,
};
use crate::{Refusal, count, cut};

/// For a report or an answer, which the budget does not stop.
const CLOSING_MS: i64 = 10 * crate::MINUTE_MS;

impl Scout {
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
        if !self.is_open() || self.heartbeat_ms.is_some() {
            return Err(Refusal("it is not waiting".into()));
        }
        let base = self.base_sha.get_or_insert(main).clone();
        self.host = Some(host.into());
        self.heartbeat_ms = Some(now);
        self.fault = None;
        self.started_ms.get_or_insert(now);
        let event = if self.phase == ScoutPhase::Answering {
            self.enter(ScoutPhase::Answering, "the lead is answering".into(), now)
        } else {
            self.pass += 1;
            self.wave = 0;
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
            waiting.consumed_by = Some(event);
            waiting.consumed_ms = Some(now);
        }
        Ok(())
    }

    pub(super) fn count_lead_turn(&mut self, cost: Cost) {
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
        let asked = count(errands.len());
        let first = i64::from(count(self.tasks.len())) + 1;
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
        task.phase = TaskPhase::Running;
        task.started_ms = Some(now);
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
        task.was_cut = phase == TaskPhase::Stopped;
        task.answer = answer;
        task.cost = cost;
        task.end(phase, now);
        self.event("task", format!("task {id} is {phase}"), now);
    }

    pub(super) fn stop_tasks(&mut self, now: i64) {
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

    pub(super) fn end(&mut self, phase: ScoutPhase, reason: &str, now: i64) {
        if self.phase == ScoutPhase::Answering {
            return self.reply(
                &format!("The lead gave no answer ({reason}). Ask again."),
                vec![],
                now,
            );
        }
        self.stop_tasks(now);
        self.tasks.iter_mut().for_each(|task| task.answer = task.excerpt());
        self.reason = Some(cut(reason, 1000));
        self.ended_ms = Some(now);
        self.heartbeat_ms = None;
        self.enter(phase, reason.into(), now);
    }

    /// One that was only answering goes back to how it had ended.
    pub fn fail(&mut self, why: &str, now: i64) {
        self.end(ScoutPhase::Failed, why, now);
    }
}
