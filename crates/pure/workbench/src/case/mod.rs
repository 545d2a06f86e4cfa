//! A ticket with its newest run, and the ways in which a run stops.

mod actions;
mod advance;
mod bakeoff;
mod board;
mod claim;
mod comments;
mod pull;
mod rounds;
mod watch;

pub use advance::{Built, Done, Orders};
pub use bakeoff::Contest;
pub use pull::Wording;

use crate::records::{
    Ask, Comment, Event, Filed, Intervention, LedgerLine, Log, Note, Record, SendBack, Steer,
};
use crate::{
    Actor, FailureKind, Handover, LedgerKind, Outcome, ParkKind, Phase, PullState, Run, Source,
    Status, Step, StopAction, Ticket,
};

/// Why an act is not possible in this state. Nothing of a refused act may be saved.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl Refusal {
    pub fn no_draft(run: i64) -> Self {
        Self(format!("run {run} is not a draft held for review"))
    }
}

/// Who acts. The token decides the actor; the author is only a label.
#[derive(Debug, Clone)]
pub struct By {
    pub actor: Actor,
    pub author: String,
}

impl By {
    pub fn supervisor() -> Self {
        Self { actor: Actor::Supervisor, author: "supervisor".into() }
    }
}

/// What people have said to a ticket's agents, oldest first.
#[derive(Debug, Clone, Default)]
pub struct Talk {
    pub steers: Vec<Filed<Steer>>,
    pub send_backs: Vec<Filed<SendBack>>,
    pub asks: Vec<Filed<Ask>>,
    pub comments: Vec<Filed<Comment>>,
}

#[derive(Debug, Clone)]
pub struct Case {
    pub ticket: Ticket,
    pub run: Option<Run>,
    /// The run that a claim has just replaced.
    pub replaced: Option<Run>,
    pub talk: Talk,
    pub log: Log,
}

/// A case that has a run.
pub struct ActiveRun<'a> {
    pub ticket: &'a mut Ticket,
    pub run: &'a mut Run,
    pub talk: &'a mut Talk,
    pub log: &'a mut Log,
}

impl Case {
    pub fn active_run(&mut self) -> Option<ActiveRun<'_>> {
        let Self { ticket, run, talk, log, .. } = self;
        Some(ActiveRun { ticket, run: run.as_mut()?, talk, log })
    }

    /// The run with this id, unless a later one has replaced it.
    pub fn newest(&mut self, run: i64) -> Result<ActiveRun<'_>, Refusal> {
        let newest = self.ticket.last_run.unwrap_or_default();
        let active_run = self.active_run().filter(|active_run| active_run.run.id == run);
        active_run.ok_or_else(|| {
            Refusal(format!("run {run} is not its ticket's newest run, which is {newest}"))
        })
    }

    pub fn live(&mut self, run: i64) -> Result<ActiveRun<'_>, Refusal> {
        let active_run = self.newest(run)?;
        if !active_run.run.is_live() {
            return Err(Refusal(format!("run {run} is not live: it is {}", active_run.run.phase)));
        }
        Ok(active_run)
    }

    /// Adds a remark to the ticket, and gives its id.
    pub fn note(&mut self, kind: &str, note: &str, author: &str) -> i64 {
        let note = Note { kind: kind.into(), note: note.into(), author: author.into() };
        self.log.add(Some(self.ticket.id), None, note).id
    }
}

impl Talk {
    fn open_threads(&self) -> usize {
        let unread = self.send_backs.iter().filter(|note| note.item.consumed.is_none());
        unread.count() + usize::from(self.pending_ask().is_some())
    }

    pub fn pending_ask(&self) -> Option<&Filed<Ask>> {
        self.asks.iter().find(|ask| ask.item.answer.is_none())
    }
}

impl ActiveRun<'_> {
    pub fn record<T: Record>(&mut self, item: T) -> Filed<T> {
        self.log.add(Some(self.ticket.id), Some(self.run.id), item)
    }

    pub fn event(&mut self, kind: &str, summary: impl Into<String>) {
        self.record(Event { kind: kind.into(), summary: summary.into() });
    }

    fn ledger(&mut self, kind: LedgerKind, text: String) {
        self.record(LedgerLine::new(kind, Source::Loop, text));
    }

    /// Of the run's question and its end, the act clears the later that came strictly before it.
    fn intervene(&mut self, action: &str, by: &By, note: Option<&str>) -> i64 {
        let marks = [("question", self.run.asked_ms), ("failed", self.run.ended_ms)];
        let marks = marks
            .into_iter()
            .filter_map(|(what, at)| Some((what, at.filter(|at| *at < self.log.now)?)));
        let cleared = marks.max_by_key(|(_, at)| *at);
        let act =
            Intervention { action: action.into(), actor: by.actor, note: note.map(String::from) };
        self.log.intervene(Some(self.ticket.id), Some(self.run.id), act, cleared)
    }

    fn enter(&mut self, phase: Phase) {
        if std::mem::replace(&mut self.run.phase, phase) != phase {
            self.event("phase_change", phase.as_str());
        }
    }

    fn go(&mut self, step: Step) {
        self.run.step = step;
        self.enter(step.phase());
    }

    fn close_span(&mut self) {
        self.run.spent_ms = self.run.spent_at(self.log.now);
        self.run.busy_since = None;
    }

    fn count_threads(&mut self) {
        if let Some(pull) = &mut self.run.work.pull {
            pull.threads = crate::count(self.talk.send_backs.len() + self.talk.asks.len());
            pull.open_threads = crate::count(self.talk.open_threads());
        }
    }

    /// Keeps the step for the next run. What the gate has learnt of main does not last.
    fn save_step(&mut self) {
        self.run.work.resume_at = match self.run.step {
            Step::Prepare => self.run.work.resume_at,
            Step::Reverify | Step::Title | Step::Commit | Step::Land | Step::Publish => {
                Some(Step::Integrate)
            }
            Step::Adjudicate => Some(Step::Verify),
            step => Some(step),
        };
    }

    fn end(&mut self, phase: Phase, outcome: Outcome, reason: Option<String>) {
        self.close_span();
        self.unread_notes();
        self.run.ended_ms = Some(self.log.now);
        self.run.outcome = Some(outcome);
        self.run.outcome_reason = reason;
        self.run.stop = None;
        self.ticket.active_run = None;
        self.enter(phase);
    }

    fn block(&mut self, question: String) {
        self.ticket.status = Status::BlockedOnOperator;
        self.ticket.question = Some(question);
        self.ticket.active_run = None;
    }

    fn abandon(&mut self, why: &str) {
        self.ticket.status = Status::Abandoned;
        self.ticket.question = Some(why.into());
        self.run.work.pull.iter_mut().for_each(|pull| pull.state = PullState::Closed);
    }

    pub fn fail(&mut self, kind: FailureKind, reason: String) {
        if self.carry_out_abort() {
            return;
        }
        self.save_step();
        self.run.failure_kind = Some(kind);
        let source = if kind == FailureKind::Swept { Source::Factory } else { Source::Loop };
        self.record(LedgerLine {
            failure_kind: Some(kind),
            ..LedgerLine::new(LedgerKind::Failure, source, reason.clone())
        });
        if self.ticket.from_site {
            self.abandon(&reason);
        }
        self.end(Phase::Failed, Outcome::Failed, Some(reason));
    }

    fn park_on_question(&mut self, question: String, resume_at: Step) {
        self.intervene("redirect", &By::supervisor(), Some(&question));
        self.record(LedgerLine::new(LedgerKind::Park, Source::Factory, question.clone()));
        self.run.asked_ms = Some(self.log.now);
        self.run.work.resume_at = Some(resume_at);
        self.park(ParkKind::Question, Phase::BlockedOnOperator, question);
    }

    fn park(&mut self, kind: ParkKind, phase: Phase, question: String) {
        self.run.park_kind = Some(kind);
        self.run.stop = None;
        self.block(question);
        self.enter(phase);
    }

    /// Ends the run if it waits for a person, and readies its ticket for a run that starts at `step`.
    fn hand_over(&mut self, handover: Handover, step: Option<Step>, reason: &str) {
        self.run.work.resume_at = step.or(self.run.work.resume_at);
        if self.run.ended_ms.is_none() {
            self.run.handover = Some(handover);
            self.end(Phase::Done, Outcome::Abandoned, Some(reason.into()));
        }
        self.ready_to_resume();
    }

    /// Readies the ticket for a run that takes up this one's step.
    fn ready_to_resume(&mut self) {
        self.count_threads();
        self.ticket.resumes = true;
        self.ticket.make_idle();
    }

    fn carry_out_abort(&mut self) -> bool {
        let Some(stop) = self.run.stop.take_if(|stop| stop.action != StopAction::Pause) else {
            return false;
        };
        if self.run.is_live() {
            self.save_step();
        }
        let reason = format!("aborted: {}", stop.note);
        if stop.action == StopAction::AbortClose || self.ticket.from_site {
            self.abandon(&stop.note);
        } else {
            self.block(reason.clone());
        }
        self.end(Phase::Killed, Outcome::Abandoned, Some(reason));
        true
    }

    /// Between two steps, does what a person has asked. False if the run goes on.
    fn carry_out_stop(&mut self) -> bool {
        if let Some(stop) = self.run.stop.take_if(|stop| stop.action == StopAction::Pause) {
            self.save_step();
            self.block(stop.note.clone());
            self.end(Phase::Paused, Outcome::Paused, Some(stop.note));
            return true;
        }
        self.carry_out_abort()
    }
}
