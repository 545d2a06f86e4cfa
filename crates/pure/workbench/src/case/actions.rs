//! What a person can do to a ticket or a run. Each gives its intervention's id, and what happened.

use hotpod_primitives::ObjectId;

use super::{ActiveRun, By, Case, Refusal};
use crate::records::{Ask, Intervention, SendBack, Steer};
use crate::{
    Approval, Column, FailureKind, Handover, Outcome, ParkKind, PullState, Status, SteerKind, Step,
    Stop, StopAction,
};

type Acted = Result<(i64, String), Refusal>;

impl Case {
    fn intervene(&mut self, action: &str, by: &By, note: &str) -> i64 {
        if let Some(mut active_run) = self.active_run() {
            return active_run.intervene(action, by, Some(note));
        }
        let act = Intervention { action: action.into(), actor: by.actor, note: Some(note.into()) };
        self.log.intervene(Some(self.ticket.id), None, act, None)
    }

    pub fn requeue(&mut self, note: Option<&str>, force: bool, by: &By) -> Acted {
        self.ticket.require_own()?;
        self.ticket.require_open()?;
        let refusal = Refusal(format!(
            "{} has no failed run to requeue: it is {}",
            self.ticket.key, self.ticket.status
        ));
        let mut active_run = self.active_run().ok_or(refusal.clone())?;
        let kind = active_run.run.failure_kind.ok_or(refusal.clone())?;
        let contradiction = active_run
            .run
            .outcome_reason
            .clone()
            .filter(|reason| active_run.ticket.problems.contains(reason));
        if !active_run.ticket.is_stranded() && contradiction.is_none() {
            return Err(refusal);
        }
        let times = active_run.ticket.requeues.entry(kind).or_default();
        *times += 1;
        if *times >= 3 && (!force || note.is_none()) {
            return Err(Refusal(format!(
                "{} was requeued twice after `{kind}` failures: another time needs force and a note",
                active_run.run.key
            )));
        }
        let recorded = active_run.intervene("requeue", by, note);
        active_run.ticket.recovered = false;
        // The work is not at fault in these, so it goes on from where it stopped.
        let is_sound = match kind {
            FailureKind::MergeLock => true,
            FailureKind::Infra | FailureKind::ReviewRoute => note.is_none(),
            _ => false,
        };
        if is_sound {
            active_run.ready_to_resume();
            let key = &active_run.ticket.key;
            let unread =
                if note.is_some() { ". No agent reads your note: steer it for that" } else { "" };
            return Ok((
                recorded,
                format!("{key} requeued: it goes on from where it stopped{unread}"),
            ));
        }
        let work = &mut active_run.run.work;
        work.feedback.extend(
            active_run
                .run
                .outcome_reason
                .iter()
                .map(|reason| format!("The last attempt failed: {reason}")),
        );
        work.feedback.extend(note.map(|note| format!("From the maintainer: {note}")));
        work.approval = None;
        active_run.ticket.problems.retain(|problem| Some(problem) != contradiction.as_ref());
        active_run.ticket.make_idle();
        Ok((
            recorded,
            format!("{} requeued: it is {}", active_run.ticket.key, active_run.ticket.status),
        ))
    }

    /// Releases a pause, an abort or a question. The note is the answer.
    pub fn resume(&mut self, note: &str, by: &By) -> Acted {
        let refusal =
            Refusal(format!("{} is not paused, aborted or waiting for an answer", self.ticket.key));
        let active_run = self.active_run().filter(|active_run| {
            active_run.ticket.status == Status::BlockedOnOperator
                && !active_run.run.is_parked_on(ParkKind::PullRequest)
        });
        let mut active_run = active_run.ok_or(refusal)?;
        let question =
            active_run.ticket.question.clone().filter(|_| active_run.run.outcome.is_none());
        let said = if question.is_some() { format!("answered: {note}") } else { note.into() };
        let recorded = active_run.intervene("resume", by, Some(&said));
        active_run.run.work.answers.push(match question {
            Some(question) => format!("Question: {question}\nAnswer: {note}"),
            None => format!("On resuming the work: {note}"),
        });
        active_run.hand_over(Handover::Answered, None, &said);
        Ok((
            recorded,
            format!(
                "{} resumed: its next run goes on from run {}",
                active_run.ticket.key, active_run.run.id
            ),
        ))
    }

    pub fn steer(&mut self, note: &str, hint: bool, now: bool, by: &By) -> Acted {
        self.ticket.require_own()?;
        self.ticket.require_open()?;
        if self.ticket.story.is_some() {
            return Err(Refusal("a story never runs: steer one of its children".into()));
        }
        if note.trim().is_empty() {
            return Err(Refusal("a steer needs a note".into()));
        }
        self.active_run().map_or(Ok(()), |active_run| active_run.require_unmerged())?;
        let parked = self
            .active_run()
            .filter(|active_run| active_run.run.is_parked_on(ParkKind::PullRequest));
        let sent_back =
            parked.map(|mut active_run| (active_run.run.id, active_run.note_and_release(note, by)));
        let run = sent_back.map(|(run, _)| run).or(self.ticket.active_run);
        let recorded = sent_back
            .map_or_else(|| self.intervene("steer", by, note), |(_, (recorded, _))| recorded);
        let steer = Steer {
            kind: if hint { SteerKind::Hint } else { SteerKind::Amendment },
            note: note.into(),
            author: by.author.clone(),
            event_id: sent_back.map(|(_, (_, event))| event),
            consumed_by: None,
            consumed_ms: None,
            interrupt: now,
            withdrawn: false,
        };
        let steer = self.log.add(Some(self.ticket.id), run, steer);
        let fate = match (run, sent_back) {
            (Some(run), Some(_)) => format!("run {run} sent back with it"),
            (Some(run), None) => format!("run {run} reads it in the implementer's next turn"),
            (None, _) => "its next run reads it".into(),
        };
        let detail = format!("{} steered: {fate} (steer note {})", self.ticket.key, steer.id);
        self.talk.steers.push(steer);
        Ok((recorded, detail))
    }

    pub fn withdraw_steer(&mut self, id: i64, by: &By) -> Acted {
        self.ticket.require_open()?;
        let mut steers = self.talk.steers.iter_mut();
        let steer = steers.find(|steer| {
            steer.id == id && steer.item.kind == SteerKind::Amendment && !steer.item.withdrawn
        });
        let steer = steer.ok_or_else(|| {
            Refusal(format!("{} has no standing amendment {id}", self.ticket.key))
        })?;
        steer.item.withdrawn = true;
        self.log.keep(steer);
        let detail = format!("amendment {id} withdrawn");
        Ok((self.intervene("steer_withdraw", by, &detail), detail))
    }
}

impl ActiveRun<'_> {
    /// Main may have moved already.
    fn require_unmerged(&self) -> Result<(), Refusal> {
        let is_landing = self.run.is_live() && self.run.step == Step::Land;
        if is_landing {
            return Err(Refusal(format!("run {} is merging now", self.run.id)));
        }
        Ok(())
    }

    pub(super) fn require_pull(&self) -> Result<(), Refusal> {
        if !self.run.is_parked_on(ParkKind::PullRequest) {
            return Err(Refusal(format!(
                "run {} is not waiting as a pull request: it is {}",
                self.run.id, self.run.phase
            )));
        }
        Ok(())
    }

    pub fn pause(&mut self, note: &str, by: &By) -> Acted {
        self.ticket.require_own()?;
        self.require_unmerged()?;
        let id = self.run.id;
        if !self.run.is_live() {
            return Err(Refusal(format!("run {id} is not live: it is {}", self.run.phase)));
        }
        if self.run.stop.is_some() {
            return Err(Refusal(format!("run {id} is already stopping")));
        }
        self.run.stop = Some(Stop { action: StopAction::Pause, note: note.into() });
        Ok((
            self.intervene("pause", by, Some(note)),
            format!("run {id} pauses after its current step"),
        ))
    }

    pub fn abort(&mut self, note: &str, close: bool, by: &By) -> Acted {
        self.require_unmerged()?;
        let id = self.run.id;
        if self.run.ended_ms.is_some() {
            return Err(Refusal(format!("run {id} has ended: it is {}", self.run.phase)));
        }
        let closes = close
            || self.run.stop.as_ref().is_some_and(|stop| stop.action == StopAction::AbortClose);
        let action = if closes { StopAction::AbortClose } else { StopAction::Abort };
        let recorded = self.intervene(action.as_str(), by, Some(note));
        self.run.stop = Some(Stop { action, note: note.into() });
        if !self.run.is_live() {
            self.carry_out_abort();
        }
        let state = if self.run.outcome == Some(Outcome::Abandoned) { "is" } else { "is being" };
        Ok((recorded, format!("run {id} {state} aborted")))
    }

    /// Gives the intervention's id and the note's.
    fn note_and_release(&mut self, note: &str, by: &By) -> (i64, i64) {
        let recorded = self.intervene("operator_note", by, Some(note));
        let filed = self.record(SendBack {
            note: note.into(),
            author: by.author.clone(),
            consumed: None,
            sent_ms: Some(self.log.now),
        });
        let id = filed.id;
        self.talk.send_backs.push(filed);
        self.event("operator_note", format!("sent back by {}", by.author));
        let mut feedback = vec![format!("The maintainer sent it back: {note}")];
        feedback.extend(self.send_comments(id));
        self.run.work.feedback = feedback;
        self.run.work.must_progress = true;
        self.hand_over(Handover::SentBack, Some(Step::Address), &format!("sent back: {note}"));
        (recorded, id)
    }

    pub fn send_back(&mut self, note: &str, by: &By) -> Acted {
        self.require_pull()?;
        Ok((
            self.note_and_release(note, by).0,
            format!("run {} sent back to the implementer", self.run.id),
        ))
    }

    /// `head` is the commit that the caller found ready.
    pub fn approve(&mut self, head: ObjectId, note: Option<&str>, by: &By) -> Acted {
        self.require_pull()?;
        if self.run.work.candidate != Some(head) {
            return Err(Refusal("the branch has moved".into()));
        }
        let recorded = self.intervene("approve", by, note);
        self.run.work.approval = Some(Approval { commit: head, at: self.log.now, by: by.actor });
        let reason = "approved for merge; its checks run once more first";
        self.hand_over(Handover::Approved, Some(Step::Integrate), reason);
        let wait = match self.ticket.current.column {
            Column::Backlog => ", once the ticket is moved out of the backlog",
            _ => "",
        };
        Ok((recorded, format!("run {} {reason}{wait}", self.run.id)))
    }

    /// Sends a waiting pull request on, now that the project needs no approvals.
    pub fn approve_by_setting(&mut self) -> Result<(), Refusal> {
        self.require_pull()?;
        let reason = "approvals are automatic now";
        self.intervene("approve", &By::supervisor(), Some(reason));
        self.hand_over(Handover::Approved, Some(Step::Integrate), reason);
        Ok(())
    }

    pub fn mark_ready(&mut self, by: &By) -> Acted {
        let id = self.run.id;
        let is_parked = self.run.is_parked_on(ParkKind::PullRequest);
        let draft =
            self.run.work.pull.as_mut().filter(|pull| is_parked && pull.state == PullState::Draft);
        draft.ok_or_else(|| Refusal::no_draft(id))?.state = PullState::Ready;
        let said = format!("pull request {} was marked ready for review", self.ticket.id);
        self.event("pr_ready", format!("{said} by {}", by.author));
        self.event("ci_wake", &said);
        let recorded = self.intervene("babysit", by, Some(&said));
        self.hand_over(Handover::MarkedReady, Some(Step::Integrate), &said);
        Ok((recorded, format!("{said}; its checks run again")))
    }

    pub fn ask(&mut self, question: &str, by: &By) -> Acted {
        if self.talk.pending_ask().is_some() {
            return Err(Refusal("an earlier question is still unanswered".into()));
        }
        self.require_pull()?;
        let recorded = self.intervene("ask", by, Some(question));
        let ask = Ask {
            question: question.into(),
            author: by.author.clone(),
            answered_ms: None,
            answer: None,
        };
        let ask = self.record(ask);
        self.talk.asks.push(ask);
        self.hand_over(Handover::Asked, Some(Step::Answer), &format!("asked: {question}"));
        Ok((recorded, format!("the adjudicator will answer about run {}", self.run.id)))
    }
}
