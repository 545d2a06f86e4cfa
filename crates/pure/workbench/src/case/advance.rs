//! A run's way from one step to the next.

use hotpod_primitives::ObjectId;

use super::{ActiveRun, Wording};
use crate::AnswerError;
use crate::records::{Defect, Note};
use crate::review::{Reply, Review};
use crate::{Checks, FailureKind, Precheck, Pushed, Role, Run, Size, SteerKind, Step};

/// How a step came out.
#[derive(Debug, Clone)]
pub enum Done {
    /// The worktree is ready, on this commit.
    Prepared {
        head: ObjectId,
        size: Size,
    },
    Built(Built),
    Contested(super::Contest),
    Verified {
        failure: Option<String>,
        precheck: Option<Precheck>,
        test_notes: Vec<String>,
        /// Whether the change holds something that may be unwanted. A note says what.
        is_doubtful: bool,
    },
    Reviewed {
        review: Result<Review, AnswerError>,
        model: Option<String>,
    },
    /// The candidate is now `head`, which holds `main`.
    Integrated {
        head: ObjectId,
        main: ObjectId,
        size: Size,
    },
    Conflicted(String),
    /// Main has dropped commits that the candidate holds, so the change is no longer the one reviewed.
    MainRewritten,
    Titled(Option<Wording>),
    Answered(String),
    Committed(ObjectId),
    MainMoved,
    /// Main holds the recorded merge commit.
    Landed,
    /// The remote has the branch.
    Published(Pushed),
    /// It was stopped on purpose, and is to be done again if the run goes on.
    Interrupted,
    Failed(FailureKind, String),
}

/// What an implementer's or a trimmer's turn left.
#[derive(Debug, Clone)]
pub struct Built {
    pub head: ObjectId,
    pub size: Size,
    pub reply: Reply,
    /// How the agent failed, if it did.
    pub trouble: Option<String>,
    /// What it left half done in git, and where that is kept now that it has been undone.
    pub undone: Option<String>,
}

/// What the loop needs for a step.
#[derive(Debug, Clone)]
pub struct Orders {
    pub run: Run,
    pub amendments: Vec<String>,
    /// Hints and send-backs, which one turn reads.
    pub notes: Vec<String>,
    pub ask: Option<String>,
}

impl ActiveRun<'_> {
    /// Opens the live run's next step, unless a stop or the time box ends the run first.
    pub fn begin(&mut self) -> Option<Orders> {
        let step = self.run.step;
        let now = self.log.now;
        if step != Step::Land && self.carry_out_stop() {
            return None;
        }
        let builds_or_judges = step.role().is_some() && !matches!(step, Step::Title | Step::Answer);
        if builds_or_judges && self.run.agent_time_left(now) <= 0 {
            self.run_out_of_time();
            return None;
        }
        self.run.heartbeat_ms = now;
        self.run.busy_since = (step.role().is_some() || self.run.is_verifying()).then_some(now);
        let notes = if step.role() == Some(Role::Implement) { self.read_notes() } else { vec![] };
        let steers = self.talk.steers.iter().map(|steer| &steer.item);
        let amendments =
            steers.filter(|steer| steer.kind == SteerKind::Amendment && !steer.withdrawn);
        Some(Orders {
            run: self.run.clone(),
            amendments: amendments.map(|steer| steer.note.clone()).collect(),
            notes,
            ask: self.talk.pending_ask().map(|ask| ask.item.question.clone()),
        })
    }

    pub(super) fn run_out_of_time(&mut self) {
        let cap = self.run.limits.run_cap;
        self.fail(FailureKind::Budget, format!("the agents used up {cap} times the time box"));
    }

    fn read_notes(&mut self) -> Vec<String> {
        let mut notes = Vec::new();
        let run = self.run.id;
        let now = self.log.now;
        for steer in self.talk.steers.iter_mut().filter(|steer| steer.item.is_unread()) {
            steer.item.consumed_by = Some(run);
            steer.item.consumed_ms = Some(now);
            if steer.item.kind == SteerKind::Hint && steer.item.event_id.is_none() {
                notes.push(steer.item.note.clone());
            }
            self.log.keep(steer);
            self.run.reading.push(steer.id);
        }
        for note in self.talk.send_backs.iter_mut().filter(|note| note.item.consumed.is_none()) {
            note.item.consumed = Some((run, self.run.round_count() + 1));
            note.at = now;
            self.log.keep(note);
            self.run.reading.push(note.id);
        }
        self.count_threads();
        notes
    }

    /// Keeps for the next turn what a turn was given and did not get to act on.
    pub(super) fn unread_notes(&mut self) {
        let given = std::mem::take(&mut self.run.reading);
        for steer in self.talk.steers.iter_mut().filter(|steer| given.contains(&steer.id)) {
            steer.item.consumed_by = None;
            steer.item.consumed_ms = None;
            self.log.keep(steer);
        }
        for note in self.talk.send_backs.iter_mut().filter(|note| given.contains(&note.id)) {
            note.item.consumed = None;
            self.log.keep(note);
        }
        self.count_threads();
    }

    /// Takes the result of the step that [`Self::begin`] opened.
    pub fn finish(&mut self, done: Done) {
        let began = self.run.busy_since.unwrap_or(self.log.now);
        self.close_span();
        self.run.heartbeat_ms = self.log.now;
        if matches!(done, Done::Landed) {
            return self.merged();
        }
        if let Done::Published(pushed) = &done {
            self.note_push(pushed);
        }
        if self.carry_out_abort() {
            return;
        }
        match done {
            Done::Prepared { head, size } => self.prepared(head, size),
            Done::Built(built) => self.built(built),
            Done::Contested(contest) => self.contested(contest),
            Done::Verified { failure, precheck, mut test_notes, is_doubtful } => {
                let work = &mut self.run.work;
                work.needs_person = is_doubtful || work.cut_short.is_some();
                if let Some(how) = &work.cut_short {
                    test_notes.push(format!("The implementer's turn did not end well, so check that the change is whole: {how}"));
                }
                self.note_tests(test_notes);
                self.run.precheck = self.run.precheck.take().or(precheck);
                self.verified(failure);
            }
            Done::Reviewed { review, model } => self.reviewed(review, model, began),
            Done::Integrated { head, main, size } => {
                let work = &mut self.run.work;
                work.approval =
                    work.approval.filter(|approval| Some(approval.commit) == work.candidate);
                work.approval.iter_mut().for_each(|approval| approval.commit = head);
                work.candidate = Some(head);
                work.main = Some(main);
                work.size = size;
                self.go(Step::Reverify);
            }
            Done::Conflicted(what) => {
                let why = format!("the branch conflicts with {}:\n{what}", self.run.main_branch);
                self.reconcile(FailureKind::FixNoProgress, why);
            }
            Done::MainRewritten => {
                let main = &self.run.main_branch;
                let why = format!("{main} has dropped commits that the branch would bring back");
                self.event("main_rewritten", why);
                self.run.work.main = None;
                self.run.work.approval = None;
                self.grant_round();
                self.go(Step::Verify);
            }
            Done::Titled(wording) => self.word_pull(wording),
            Done::Published(_) => self.await_team(),
            Done::Answered(answer) => self.answered(answer),
            Done::Committed(commit) if self.run.stop.is_none() && self.may_pass() => {
                self.run.work.merge_commit = Some(commit);
                return self.go(Step::Land);
            }
            Done::MainMoved => {
                self.run.work.merge_commit = None;
                self.go_to_gate();
            }
            Done::Failed(FailureKind::Budget, _) => self.run_out_of_time(),
            Done::Failed(kind, reason) => self.fail(kind, reason),
            Done::Interrupted => self.unread_notes(),
            Done::Committed(_) | Done::Landed => {}
        }
        if self.run.is_live() && self.run.step != Step::Land {
            self.carry_out_stop();
        }
    }

    /// A different commit has neither an approval nor checks.
    fn take_candidate(&mut self, head: ObjectId, size: Size) -> bool {
        let work = &mut self.run.work;
        let changed = work.candidate.replace(head) != Some(head);
        work.size = size;
        if changed {
            work.approval = None;
            if let Some(pull) = &mut work.pull {
                pull.checks = Checks::Pending;
                pull.is_outdated = true;
            }
        }
        changed
    }

    fn prepared(&mut self, head: ObjectId, size: Size) {
        let changed = self.take_candidate(head, size);
        self.run.work.merge_commit = None;
        self.run.work.must_progress &= !changed;
        match self.run.work.resume_at.take().unwrap_or(Step::Implement) {
            Step::Implement => {
                self.run.work.terms = self.run.spec.terms();
                self.run.work.approval = None;
                self.go(self.first_step());
            }
            step @ (Step::Trim | Step::Address | Step::Reconcile) => self.go(step),
            Step::Compete => self.go(self.first_step()),
            step @ (Step::Screen | Step::Judge | Step::Crown) => self.go(step),
            _ if changed => self.go(Step::Verify),
            Step::Integrate => self.go_to_gate(),
            step => self.go(step),
        }
    }

    pub(super) fn built(&mut self, Built { head, size, reply, trouble, undone }: Built) {
        let step = self.run.step;
        let changed = self.take_candidate(head, size);
        if changed {
            self.run.work.cut_short.clone_from(&trouble);
        }
        let trouble = trouble.map(|why| format!(" ({why})")).unwrap_or_default();
        let work = &mut self.run.work;
        for suggestion in reply.follow_ups {
            if work.follow_ups.iter().all(|known| known.fingerprint() != suggestion.fingerprint()) {
                work.follow_ups.push(suggestion);
            }
        }
        if let Some(said) = reply.contradiction.filter(|_| step != Step::Trim) {
            let reason = format!(
                "implementer: {} cannot be met as written: {}",
                said.criteria.join(", "),
                said.reason
            );
            self.event("contradiction", &reason);
            self.record(Defect {
                kind: "contradiction".into(),
                criteria: said.criteria,
                reason: reason.clone(),
            });
            self.record(Note {
                kind: "validation".into(),
                note: reason.clone(),
                author: "implementer".into(),
            });
            self.fail(FailureKind::Unclassified, reason.clone());
            self.ticket.problems.push(reason);
            return self.ticket.make_idle();
        }
        if let Some(question) = reply.question.filter(|_| step != Step::Trim) {
            work.must_progress &= !changed;
            self.run.reading.clear();
            return self.park_on_question(question, step);
        }
        if let Some(undone) = undone.filter(|_| step != Step::Trim) {
            work.must_progress &= !changed;
            return self.try_again(undone);
        }
        if size.changed_files == 0 {
            return self
                .fail(FailureKind::NoCommits, format!("the implementer changed nothing{trouble}"));
        }
        let is_first = matches!(step, Step::Implement | Step::Crown);
        if !is_first && work.must_progress && !changed && reply.declines.is_empty() {
            let about =
                work.feedback.first().map(|text| format!(": {}", crate::shortened(text, 300)));
            let reason = format!(
                "the implementer neither committed a fix nor declined{trouble}{}",
                about.unwrap_or_default()
            );
            return self.fail(FailureKind::FixNoProgress, reason);
        }
        self.run.reading.clear();
        work.feedback = vec![];
        work.must_progress = false;
        if step != Step::Trim {
            work.declines = reply.declines;
        }
        self.run.max_rounds = self.run.max_rounds.max(self.run.limits.rounds_for(size));
        self.go(if is_first && self.run.limits.trims { Step::Trim } else { Step::Verify });
    }

    /// Gives the implementer the same step again, for as long as failed checks would be retried.
    fn try_again(&mut self, why: String) {
        self.unread_notes();
        if self.run.verify_failures >= self.run.limits.verify_retries {
            return self.fail(FailureKind::FixNoProgress, why);
        }
        self.run.verify_failures += 1;
        self.run.work.feedback.push(why);
    }

    pub(super) fn send_to(&mut self, step: Step, feedback: Vec<String>) {
        self.run.work.must_progress = !feedback.is_empty();
        self.run.work.feedback = feedback;
        self.go(step);
    }

    /// Keeps the notes for the reviewer, and puts the new ones in the ledger.
    fn note_tests(&mut self, notes: Vec<String>) {
        for note in &notes {
            if !self.run.work.test_notes.contains(note) {
                self.ledger(crate::LedgerKind::Note, note.clone());
            }
        }
        self.run.work.test_notes = notes;
    }

    fn verified(&mut self, failure: Option<String>) {
        let checks = if failure.is_some() { Checks::Failure } else { Checks::Success };
        self.event(
            "verify",
            failure.as_deref().and_then(|text| text.lines().next()).unwrap_or("verify passed"),
        );
        if self.run.step == Step::Reverify {
            self.run.work.pull.iter_mut().for_each(|pull| pull.checks = checks);
        }
        match (self.run.step, failure) {
            (Step::Reverify, None) => self.pass_gate(),
            (Step::Reverify, Some(failure)) => self.reconcile(FailureKind::Verify, failure),
            (_, None) if self.run.round_count() < self.run.max_rounds => self.go(Step::Review),
            (_, None) => self.go(Step::Adjudicate),
            (_, Some(failure)) if self.run.verify_failures < self.run.limits.verify_retries => {
                self.run.verify_failures += 1;
                self.send_to(Step::Address, vec![failure]);
            }
            (_, Some(failure)) => self.fail(FailureKind::Verify, failure),
        }
    }

    /// Work that a passed review sends round again earns a review of its own.
    fn grant_round(&mut self) {
        self.run.max_rounds = self.run.max_rounds.max(self.run.round_count() + 1);
    }

    fn reconcile(&mut self, kind: FailureKind, failure: String) {
        self.run.work.approval = None;
        if self.run.gate_fixes >= self.run.limits.verify_retries {
            return self.fail(kind, failure);
        }
        self.run.gate_fixes += 1;
        self.grant_round();
        self.send_to(Step::Reconcile, vec![failure]);
    }

    /// False if the ticket's terms have changed or a steer is unread. The run then turns back.
    pub(super) fn may_pass(&mut self) -> bool {
        if self.run.work.terms != self.ticket.current.spec.terms() {
            let question = "The ticket's criteria or commands changed during the work. Resume to build to the new ones.";
            self.run.work.approval = None;
            self.park_on_question(question.into(), Step::Implement);
            return false;
        }
        let is_steered = self.talk.steers.iter().any(|steer| steer.item.is_unread());
        if is_steered {
            self.grant_round();
            self.send_to(Step::Address, vec![]);
        }
        !is_steered
    }

    pub(super) fn go_to_gate(&mut self) {
        self.go(Step::Integrate);
        self.may_pass();
    }

    /// A run from the site has no review and no gate, so its pilot names each step.
    pub fn step_on_site(&mut self, step: Step, receipt: Option<ObjectId>) {
        self.close_span();
        self.run.work.merge_commit = receipt;
        self.run.busy_since =
            matches!(step, Step::Implement | Step::Verify).then_some(self.log.now);
        self.go(step);
    }
}
