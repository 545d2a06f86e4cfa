//! The open pull requests, and one in full.

use super::PullFacts;
use super::merge::Readiness;
use crate::records::{Comment, Filed, SendBack};
use crate::test_table::TestTables;
use crate::{Run, Status, Talk, Ticket, answers};

answers! {
    pub struct Pulls { pulls: Vec<PullRow>, }

    pub struct PullRow {
        #[serde(flatten)]
        facts: PullFacts,
        ticket: String,
        /// Its ticket's newest run.
        run: i64,
        /// `queued` between two runs, `with_team` once its branch is pushed, or else that run's result.
        stage: &'static str,
        /// Why it cannot be merged as it is, although it waits for approval.
        obstacle: Option<String>,
    }

    pub struct PullView {
        #[serde(flatten)]
        row: PullRow,
        /// In Markdown. Empty if the writer gave none.
        description: String,
        /// The commit that was last built, reviewed or verified.
        head: Option<String>,
        /// Oldest first.
        commits: Vec<Commit>,
        tests: Option<TestTables>,
        comments: Vec<CommentView>,
        send_backs: Vec<SendBackView>,
    }

    pub struct Commit { sha: String, subject: String, author: String, at: i64, }
    pub struct CommentView { id: i64, at: i64, #[serde(flatten)] comment: Comment, }

    pub struct SendBackView {
        id: i64,
        at: i64,
        note: String,
        author: String,
        /// The run whose implementer has been given it.
        read_by: Option<i64>,
    }
}

impl PullRow {
    /// `None` unless the run, which is the ticket's newest, has a pull request.
    pub fn of(ticket: &Ticket, run: &Run, readiness: &Readiness) -> Option<Self> {
        let facts = PullFacts::of(run)?;
        let stage = match ticket.status {
            Status::Abandoned => ticket.status.as_str(),
            status if status.is_idle() => "queued",
            _ if readiness.is_waiting() && facts.pushed_to.is_some() => "with_team",
            _ => run.result(),
        };
        let obstacle = readiness.obstacle();
        Some(Self { facts, ticket: ticket.key.clone(), run: run.id, stage, obstacle })
    }
}

impl PullView {
    pub fn of(
        row: PullRow,
        run: &Run,
        talk: Talk,
        commits: Vec<Commit>,
        tests: Option<TestTables>,
    ) -> Self {
        let comments = talk.comments.into_iter().filter(|comment| !comment.item.withdrawn);
        let send_back = |Filed { id, at, item, .. }: Filed<SendBack>| SendBackView {
            id,
            at: item.sent_ms.unwrap_or(at),
            note: item.note,
            author: item.author,
            read_by: item.consumed.map(|(run, _)| run),
        };
        Self {
            row,
            description: run.work.pull.iter().map(|pull| pull.description.as_str()).collect(),
            head: run.work.candidate.map(|commit| commit.to_string()),
            commits,
            tests,
            comments: comments
                .map(|Filed { id, at, item, .. }| CommentView { id, at, comment: item })
                .collect(),
            send_backs: talk.send_backs.into_iter().map(send_back).collect(),
        }
    }
}
