//! Pull requests: the open ones, one in full, whether it can merge, and a person's comments on its lines.

use std::path::PathBuf;

use hotpod_primitives::ObjectId;
use hotpod_workbench::answers::Acted;
use hotpod_workbench::answers::merge::{Branch, Readiness};
use hotpod_workbench::answers::pull::{PullRow, PullView, Pulls};
use hotpod_workbench::asked::{CommentBody, WithdrawCommentBody};
use hotpod_workbench::records::Comment;
use hotpod_workbench::{By, Refusal, Run, Ticket, cut};
use quick_cache::sync::Cache;
use serde_json::json;

use crate::repository::{Merged, Worktree};
use crate::{Failure, Result, Workspace};

const LONGEST_COMMENT: usize = 20_000;
const LARGEST_COMMENTED_FILE_BYTES: u64 = 64 << 20;

/// The tree that merging two commits gives, unless they conflict. Two commits always give the same.
pub(crate) struct Trials(Cache<[ObjectId; 2], Option<ObjectId>>);

impl Default for Trials {
    fn default() -> Self {
        Self(Cache::new(4096))
    }
}

impl Trials {
    pub fn merged_tree(
        &self,
        worktree: &Worktree,
        head: ObjectId,
        main: ObjectId,
    ) -> Result<Option<ObjectId>> {
        self.0.get_or_insert_with(&[head, main], || match worktree.try_merge(head, main)? {
            Merged::Clean(tree) => Ok(Some(tree)),
            Merged::Conflict { .. } => Ok(None),
        })
    }
}

impl Workspace {
    /// The file with each test's result in a ticket's last checks.
    pub(crate) fn tests_file(&self, ticket: i64) -> PathBuf {
        self.project.dir.join(format!("pulls/{ticket}-tests.json"))
    }

    /// Whether a run of this ticket may be approved now.
    pub(crate) fn readiness_of(&self, ticket: &Ticket, run: &Run) -> Readiness {
        let ask_git = || -> Result<Branch> {
            let worktree = Worktree::of(self, run);
            let (head, main) = worktree.tips()?;
            let merges_cleanly = match head.or(run.work.candidate) {
                Some(head) => self.project.trials.merged_tree(&worktree, head, main)?.is_some(),
                None => false,
            };
            Ok(Branch { head, merges_cleanly })
        };
        Readiness::of(run, &ticket.current.spec, &self.config.merge, ask_git, self.viewpoint())
    }

    fn pull_row(&self, ticket: &Ticket, run: &Run) -> Option<PullRow> {
        PullRow::of(ticket, run, &self.readiness_of(ticket, run))
    }

    /// Every pull request whose ticket is open, whatever its run is doing.
    pub fn pulls(&self) -> Result<Pulls> {
        let mut pulls = Vec::new();
        for ticket in self.read(|tx| Ok(tx.open_tickets()?))? {
            if let Some(run) = self.read(|tx| Ok(tx.last_run(&ticket)?))? {
                pulls.extend(self.pull_row(&ticket, &run));
            }
        }
        Ok(Pulls { pulls })
    }

    /// One pull request, which has its ticket's number.
    pub fn pull(&self, number: &str) -> Result<PullView> {
        let missing = || {
            let error = format!("there is no pull request {}", cut(number, 100));
            Failure::Missing(json!({ "error": error }))
        };
        let (ticket, run, talk) = self.read(|tx| {
            let ticket = tx.ticket(number.parse().map_err(|_| missing())?)?.ok_or_else(missing)?;
            let run = tx.last_run(&ticket)?.ok_or_else(missing)?;
            let talk = tx.talk(ticket.id)?;
            Ok((ticket, run, talk))
        })?;
        let row = self.pull_row(&ticket, &run).ok_or_else(missing)?;
        // The rest of the page is of use even once git has lost the commits.
        let mut commits = Worktree::of(self, &run).commits(&run).unwrap_or_default();
        let secrets = self.secrets();
        for commit in &mut commits {
            commit.subject = secrets.redact(&commit.subject);
        }
        let tests = std::fs::read(self.tests_file(ticket.id)).unwrap_or_default();
        Ok(PullView::of(row, &run, talk, commits, serde_json::from_slice(&tests).ok()))
    }

    /// The text of the line that a comment is on.
    fn commented_line(&self, body: &CommentBody) -> Result<Option<String>> {
        let Some(run) = self.read(|tx| Ok(tx.run(body.run.0)?))? else { return Ok(None) };
        let Some(head) = run.work.candidate else { return Ok(None) };
        let worktree = Worktree::of(self, &run);
        let (commit, path) = if body.removed {
            (worktree.fork_point(head)?, worktree.earlier_name(head, &body.path.0)?)
        } else {
            (head, body.path.0.clone())
        };
        let content = self.repository.file(commit, &path, LARGEST_COMMENTED_FILE_BYTES);
        let content = content.ok().flatten().unwrap_or_default();
        let text = String::from_utf8_lossy(&content);
        let line = (1..).zip(text.lines()).find(|(number, _)| *number == body.line);
        Ok(line.map(|(_, line)| cut(&self.secrets().redact(line), 500)))
    }

    pub fn comment(&self, body: CommentBody, by: By) -> Result<Acted> {
        if body.text.0.chars().count() > LONGEST_COMMENT {
            let limit = format!("text takes at most {LONGEST_COMMENT} characters");
            return Err(Failure::Invalid(limit));
        }
        let code = self.commented_line(&body)?;
        let CommentBody { run, path, line, removed, text } = body;
        self.act_on_run("comment", run, move |active_run| {
            let no_line = || Refusal(format!("{} has no line {line}", cut(&path.0, 300)));
            active_run.comment(Comment {
                code: code.ok_or_else(no_line)?,
                path: path.0,
                line,
                removed,
                text: text.0,
                author: by.author,
                sent_with: None,
                withdrawn: false,
            })
        })
    }

    pub fn withdraw_comment(&self, body: WithdrawCommentBody, _: By) -> Result<Acted> {
        self.act_on_run("comment-withdraw", body.run, move |active_run| {
            active_run.withdraw_comment(body.id.0)
        })
    }
}
