//! The board, one ticket, and the answers to the board's writes.

use super::Viewpoint;
use crate::records::{Filed, Note, Steer};
use crate::spec::Criterion;
use crate::{Column, MINUTE_MS, Outcome, Phase, Revision, Run, Status, SteerKind, Ticket, answers};

answers! {
    pub struct Board { now: i64, editable: bool, columns: Vec<BoardColumn>, stories: Vec<BoardStory>, }
    pub struct BoardColumn { state: &'static str, tickets: Vec<Card>, }
    pub struct BoardStory { ticket: String, title: String, state: crate::story::StoryState, children: Vec<String>, merged: u32, total: u32, }

    pub struct Card {
        ticket: String,
        ticket_url: Option<String>,
        title: String,
        time_box_ms: Option<i64>,
        run: Option<i64>,
        question: Option<String>,
        waits_on: Vec<String>,
        mirrored_ms: i64,
        column: Column,
        priority: Option<u8>,
        labels: Vec<String>,
        revision: u32,
        /// The story that it is, or that it belongs to.
        story: Option<String>,
        /// Whether its last run failed, so that it waits for a requeue although it is `in_flight`.
        failed: bool,
        drafting: Option<crate::drafting::Drafting>,
    }

    pub struct TicketView {
        #[serde(flatten)]
        card: Card,
        status: Status,
        /// As the newest run claimed it, or else as it is now.
        body: String,
        acceptance_criteria: Vec<String>,
        criteria: Vec<Criterion>,
        verification_commands: Vec<String>,
        problems: Vec<String>,
        runs: Vec<TicketRun>,
        steers: Vec<TicketSteer>,
        current: RevisionView,
        claimed: Option<RevisionView>,
        revisions: Vec<RevisionView>,
        notes: Vec<NoteView>,
    }

    pub struct RevisionView { #[serde(flatten)] revision: Revision, acceptance_criteria: Vec<String>, }
    pub struct NoteView { id: i64, at: i64, #[serde(flatten)] note: Note, }

    pub struct TicketRun {
        run: i64,
        attempt: u32,
        phase: Phase,
        outcome: Option<Outcome>,
        result: &'static str,
        rounds: u32,
        pr_url: Option<String>,
        started_ms: i64,
        ended_ms: Option<i64>,
    }

    pub struct TicketSteer {
        id: i64,
        kind: SteerKind,
        note: String,
        author: String,
        at: i64,
        run: Option<i64>,
        read_by: Option<i64>,
        read_ms: Option<i64>,
        withdrawn: bool,
    }

    pub struct Found { q: String, tickets: Vec<String>, matches: Vec<Match>, }
    pub struct Match { ticket: String, title: String, open: bool, }
    /// A ticket's text, and the same as a form's fields unless those would lose some of it.
    pub struct Form { body: String, fields: Option<crate::spec::Fields>, }
    pub struct Revised {
        ticket: String,
        revision: u32,
        /// Whether it is a draft that the writer is completing.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        drafting: bool,
    }
    pub struct Cancelled { #[serde(flatten)] revised: Revised, run: Option<i64>, }
    pub struct Checked { problems: Vec<String>, advisories: Vec<String>, blocks: bool, }
}

impl Revised {
    pub fn of(ticket: &Ticket) -> Self {
        Self {
            ticket: ticket.key.clone(),
            revision: ticket.current.revision,
            drafting: ticket.awaits_writer(),
        }
    }
}

impl Card {
    fn of(ticket: &Ticket, is_open: impl Fn(&str) -> bool) -> Self {
        let current = &ticket.current;
        Self {
            ticket: ticket.key.clone(),
            ticket_url: None,
            title: ticket.title(),
            time_box_ms: current.spec.estimate_min.map(|minutes| i64::from(minutes) * MINUTE_MS),
            run: ticket.active_run,
            question: ticket
                .question
                .clone()
                .filter(|_| ticket.status == Status::BlockedOnOperator),
            waits_on: ticket.waits_on.iter().filter(|key| is_open(key)).cloned().collect(),
            mirrored_ms: ticket.written_ms,
            column: current.column,
            priority: current.priority,
            labels: current.labels.clone(),
            revision: current.revision,
            story: ticket.story_key().map(String::from),
            failed: ticket.is_stranded(),
            drafting: ticket.drafting.clone(),
        }
    }
}

pub fn columns(open: &[Ticket]) -> Vec<BoardColumn> {
    let keys: std::collections::BTreeSet<_> =
        open.iter().map(|ticket| ticket.key.as_str()).collect();
    let place = |ticket: &Ticket| {
        if ticket.status.is_idle() && ticket.current.column == Column::Backlog {
            Column::Backlog.as_str()
        } else {
            ticket.status.as_str()
        }
    };
    let states =
        Status::ALL.iter().filter(|status| !status.is_closed()).map(|status| status.as_str());
    let column = |state| {
        let own = open.iter().filter(|ticket| place(ticket) == state);
        BoardColumn {
            state,
            tickets: own.map(|ticket| Card::of(ticket, |key| keys.contains(key))).collect(),
        }
    };
    [Column::Backlog.as_str()].into_iter().chain(states).map(column).collect()
}

impl From<Revision> for RevisionView {
    fn from(revision: Revision) -> Self {
        let acceptance_criteria =
            revision.spec.criteria.iter().map(|one| one.text.clone()).collect();
        Self { revision, acceptance_criteria }
    }
}

impl TicketView {
    /// Each list is oldest first.
    pub fn of(
        ticket: Ticket,
        runs: &[Run],
        revisions: Vec<Filed<Revision>>,
        steers: Vec<Filed<Steer>>,
        notes: Vec<Filed<Note>>,
        viewpoint: Viewpoint,
    ) -> Self {
        let revisions: Vec<_> =
            revisions.into_iter().rev().map(|filed| RevisionView::from(filed.item)).collect();
        let claimed = runs
            .last()
            .and_then(|run| revisions.iter().find(|one| one.revision.revision == run.revision));
        let current = RevisionView::from(ticket.current.clone());
        // An idle ticket's next run works from its current text.
        let worked_from = claimed.filter(|_| !ticket.status.is_idle()).unwrap_or(&current);
        let run = |run: &Run| TicketRun {
            run: run.id,
            attempt: run.attempt,
            phase: run.phase,
            outcome: run.outcome,
            result: run.result(),
            rounds: run.round_count(),
            pr_url: viewpoint.pr_url(run),
            started_ms: run.started_ms,
            ended_ms: run.ended_ms,
        };
        let steer = |Filed { id, at, run, item, .. }: Filed<Steer>| TicketSteer {
            id,
            kind: item.kind,
            note: item.note,
            author: item.author,
            at,
            run,
            read_by: item.consumed_by,
            read_ms: item.consumed_ms,
            withdrawn: item.withdrawn,
        };
        Self {
            card: Card::of(&ticket, |_| true),
            status: ticket.status,
            body: worked_from.revision.body.clone(),
            acceptance_criteria: current.acceptance_criteria.clone(),
            criteria: ticket.current.spec.criteria,
            verification_commands: ticket.current.spec.commands,
            problems: ticket.problems,
            runs: runs.iter().rev().map(run).collect(),
            steers: steers.into_iter().rev().map(steer).collect(),
            claimed: claimed.cloned(),
            current,
            revisions,
            notes: notes
                .into_iter()
                .map(|Filed { id, at, item, .. }| NoteView { id, at, note: item })
                .collect(),
        }
    }
}
