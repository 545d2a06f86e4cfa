//! A pull request: opening it, waiting on it, pushing its branch, and its merge.

use hotpod_primitives::ObjectId;

use super::{ActiveRun, By, Refusal};
use crate::review::last_block;
use crate::{
    Checks, LedgerKind, Outcome, ParkKind, Phase, Pull, PullState, Pushed, Status, Step, Verdict,
    cut,
};

const LONGEST_TITLE: usize = 200;
const LONGEST_DESCRIPTION: usize = 20_000;

/// What the writer says of a change.
#[derive(Debug, Clone, PartialEq)]
pub struct Wording {
    pub title: String,
    pub description: String,
}

impl Wording {
    /// Reads a title on the first line and a description below it, or a `json` block with both.
    pub fn read(answer: &str) -> Option<Self> {
        let block: serde_json::Value = last_block(answer).unwrap_or_default();
        let field = |name| block.get(name).and_then(serde_json::Value::as_str);
        let (title, description) = match field("title") {
            Some(title) => (title, field("description").unwrap_or_default()),
            None => {
                let answer = unfenced(answer.trim());
                answer.split_once('\n').unwrap_or((answer, ""))
            }
        };
        let title = title.trim().trim_start_matches("# ").replace(char::is_control, " ");
        if title.is_empty() || title.starts_with(['{', '`']) && !block.is_null() {
            return None;
        }
        Some(Self {
            title: cut(&title, LONGEST_TITLE),
            description: cut(description.trim(), LONGEST_DESCRIPTION),
        })
    }
}

/// The text inside a fence that wraps all of it.
fn unfenced(text: &str) -> &str {
    match text.strip_prefix("```").and_then(|rest| rest.split_once('\n')) {
        Some((_, inside)) => inside.trim_end_matches('`').trim(),
        None => text,
    }
}

impl ActiveRun<'_> {
    /// Chooses the step after the gate's checks have passed.
    pub(super) fn pass_gate(&mut self) {
        if !self.may_pass() {
            return;
        }
        let work = &self.run.work;
        let limits = self.run.limits;
        let is_approved =
            work.approval.is_some_and(|approval| Some(approval.commit) == work.candidate);
        let must_wait = (limits.needs_approval || work.needs_person) && !is_approved;
        let needs_wording = work.pull.as_ref().is_none_or(|pull| pull.is_outdated);
        if needs_wording && (must_wait || limits.publishes) {
            self.go(Step::Title);
        } else if must_wait {
            self.await_approval();
        } else if limits.publishes {
            self.go(Step::Publish);
        } else {
            self.go(Step::Commit);
        }
    }

    /// Opens the pull request, or words it afresh. With no wording, it takes the ticket's title.
    pub(super) fn word_pull(&mut self, wording: Option<Wording>) {
        let Wording { title, description } = wording
            .unwrap_or_else(|| Wording { title: self.ticket.title(), description: String::new() });
        if let Some(pull) = &mut self.run.work.pull {
            pull.title = title;
            pull.description = description;
            pull.is_outdated = false;
        } else {
            self.run.work.pull = Some(Pull {
                title,
                description,
                state: if self.run.limits.draft { PullState::Draft } else { PullState::Ready },
                checks: Checks::Success,
                verdict: Verdict::Pass,
                threads: 0,
                open_threads: 0,
                size: self.run.work.size,
                is_outdated: false,
                pushed: None,
            });
            self.event("pr_opened", format!("pull request {} opened", self.ticket.id));
        }
        self.pass_gate();
    }

    fn await_approval(&mut self) {
        if self.talk.pending_ask().is_some() {
            return self.go(Step::Answer);
        }
        let mut is_draft = false;
        if let Some(pull) = &mut self.run.work.pull {
            pull.size = self.run.work.size;
            is_draft = pull.state == PullState::Draft;
        }
        self.run.work.resume_at = Some(Step::Integrate);
        let waits = match self.run.published_at() {
            Some(remote) => {
                format!("Its branch is on {remote}, for your team to review and merge.")
            }
            None if is_draft => "It is a draft: mark it ready, or send it back.".into(),
            None if self.run.work.needs_person => {
                "Its notes say what may be half done or unwanted: merge it, or send it back.".into()
            }
            None => "It passed its checks and its review: merge it, or send it back.".into(),
        };
        let question = format!("Pull request {} is open.\n{waits}", self.ticket.id);
        self.park(ParkKind::PullRequest, Phase::AwaitingMergeApproval, question);
    }

    pub(super) fn answered(&mut self, answer: String) {
        if let Some(ask) = self.talk.asks.iter_mut().find(|ask| ask.item.answer.is_none()) {
            ask.item.answer = Some(answer);
            ask.item.answered_ms = Some(self.log.now);
            self.log.keep(ask);
        }
        self.count_threads();
        if self.may_pass() {
            self.await_approval();
        }
    }

    /// Keeps a push of the branch on record, whatever then becomes of the run.
    pub(super) fn note_push(&mut self, pushed: &Pushed) {
        let branch = self.run.branch_name();
        let Pushed { remote, commit } = pushed;
        let commit = commit.to_string();
        self.ledger(LedgerKind::Note, format!("Pushed {branch} to {remote}, at {commit:.7}."));
        if let Some(pull) = &mut self.run.work.pull {
            pull.pushed = Some(pushed.clone());
            pull.state = PullState::Ready;
        }
    }

    pub(super) fn await_team(&mut self) {
        if self.may_pass() {
            self.await_approval();
        }
    }

    /// Ends a run whose pushed branch the team has merged, as `commit` of the main branch.
    pub fn merged_by_team(&mut self, commit: ObjectId) -> Result<(), Refusal> {
        self.require_pull()?;
        self.run.work.merge_commit = Some(commit);
        self.run.park_kind = None;
        self.merged();
        Ok(())
    }

    /// The same on a person's word, where the team changed it so much that it cannot be found.
    pub fn mark_merged(&mut self, main: ObjectId, by: &By) -> Result<(i64, String), Refusal> {
        self.require_pull()?;
        if self.run.published_at().is_none() {
            return Err(Refusal(format!(
                "the branch of run {} is not with your team",
                self.run.id
            )));
        }
        let said = format!("{} was marked as merged by your team", self.ticket.key);
        let recorded = self.intervene("mark_merged", by, Some(&said));
        self.merged_by_team(main)?;
        Ok((recorded, said))
    }

    pub(super) fn merged(&mut self) {
        let commit =
            self.run.work.merge_commit.map(|commit| commit.to_string()).unwrap_or_default();
        let main = &self.run.main_branch;
        self.ledger(LedgerKind::Merge, format!("MERGED to {main} as {commit:.7}."));
        if let Some(pull) = &mut self.run.work.pull {
            pull.state = PullState::Merged;
        }
        self.ticket.status = Status::Merged;
        self.ticket.question = None;
        self.end(Phase::Done, Outcome::Merged, None);
    }
}
