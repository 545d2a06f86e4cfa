//! What is kept beside tickets and runs. A new kind needs only a type and a line in `shelves!`.

use hotpod_primitives::Digest;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::scout::{Covered, OPEN, Scout};
use crate::story::Due;
use crate::{
    Actor, FailureKind, FollowUpKind, LedgerKind, Revision, Role, Route, Source, SteerKind, shapes,
};

pub trait Record: Serialize + DeserializeOwned {
    const SHELF: &'static str;

    /// A word by which to find and count it.
    fn tag(&self) -> String;
}

/// A record with its place. Ids are unique across every kind.
#[derive(Debug, Clone, PartialEq)]
pub struct Filed<T> {
    pub id: i64,
    pub at: i64,
    pub ticket: Option<i64>,
    pub run: Option<i64>,
    pub item: T,
}

/// A record as it is stored.
#[derive(Debug, Clone)]
pub struct Row {
    pub shelf: &'static str,
    pub tag: String,
    pub filed: Filed<String>,
}

/// The records that one transaction writes.
#[derive(Debug, Clone)]
pub struct Log {
    pub now: i64,
    pub next_id: i64,
    pub rows: Vec<Row>,
}

impl Log {
    pub fn add<T: Record>(&mut self, ticket: Option<i64>, run: Option<i64>, item: T) -> Filed<T> {
        let filed = Filed { id: self.next_id, at: self.now, ticket, run, item };
        self.next_id += 1;
        self.keep(&filed);
        filed
    }

    /// Saves a change to a record.
    pub fn keep<T: Record>(&mut self, Filed { id, at, ticket, run, item }: &Filed<T>) {
        let state = serde_json::to_string(item).unwrap_or_default();
        let filed = Filed { id: *id, at: *at, ticket: *ticket, run: *run, item: state };
        self.rows.push(Row { shelf: T::SHELF, tag: item.tag(), filed });
    }

    /// Records an act and its line in the ledger, and gives the act's id.
    pub fn intervene(
        &mut self,
        ticket: Option<i64>,
        run: Option<i64>,
        act: Intervention,
        cleared: Option<(&str, i64)>,
    ) -> i64 {
        let (who, source) = match act.actor {
            Actor::Supervisor => ("supervisor", Source::Loop),
            _ => ("human", Source::Operator),
        };
        let note = act.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        let entry = LedgerLine {
            action: Some(act.action.clone()),
            cleared: cleared.map(|(what, since)| (what.into(), self.now - since)),
            ..LedgerLine::new(
                LedgerKind::Intervention,
                source,
                format!("{who} {}{note}", act.action),
            )
        };
        let id = self.add(ticket, run, act).id;
        self.add(ticket, run, entry);
        id
    }
}

shapes! {
    /// A line of a run's narrative.
    pub struct Event { kind: String, summary: String, }

    /// A line of the ledger.
    pub struct LedgerLine {
        kind: LedgerKind,
        source: Source,
        text: String,
        action: Option<String>,
        /// What an intervention cleared, and how long that had waited.
        cleared: Option<(String, i64)>,
        failure_kind: Option<FailureKind>,
    }

    pub struct Intervention { action: String, actor: Actor, note: Option<String>, }

    /// A hold, a release or a disabling of the project.
    pub struct Hold { action: String, note: Option<String>, actor: Actor, }

    /// A remark on the board.
    pub struct Note { kind: String, note: String, author: String, }

    pub struct Turn {
        role: Role,
        route: Route,
        label: Option<String>,
        seconds: f64,
        session_id: Option<String>,
        exit_status: Option<i32>,
        timed_out: bool,
        input_tokens: Option<u64>,
        output_tokens: Option<u64>,
        cost_usd: Option<f64>,
    }

    pub struct Steer {
        kind: SteerKind,
        note: String,
        author: String,
        /// The send-back that carried it to a parked run.
        event_id: Option<i64>,
        consumed_by: Option<i64>,
        consumed_ms: Option<i64>,
        interrupt: bool,
        withdrawn: bool,
    }

    /// Once it is read, its time is when that happened.
    pub struct SendBack {
        note: String,
        author: String,
        /// The run and the round that read it.
        consumed: Option<(i64, u32)>,
        sent_ms: Option<i64>,
    }

    /// A person's remark on one line of a pull request. The next send-back carries it.
    pub struct Comment {
        path: String,
        line: u32,
        /// Whether the line is one that the change removes, numbered as it was before.
        removed: bool,
        /// The line's text.
        code: String,
        text: String,
        author: String,
        /// The send-back that carried it.
        sent_with: Option<i64>,
        withdrawn: bool,
    }

    pub struct Ask { question: String, author: String, answered_ms: Option<i64>, answer: Option<String>, }

    pub struct Suggestion {
        kind: FollowUpKind,
        text: String,
        #[serde(default)]
        path: Option<String>,
        #[serde(default)]
        line: Option<u32>,
    }

    pub struct FollowUp {
        #[serde(flatten)]
        suggestion: Suggestion,
        state: String,
        filed_as: Option<String>,
        duplicate_of: Option<i64>,
        error: Option<String>,
    }

    /// A kind of mistake that nothing catches yet, until it has a layer.
    pub struct Gap { text: String, layer: Option<String>, found_by: String, }

    /// A stop that suggests that the ticket itself is wrong.
    pub struct Defect { kind: String, criteria: Vec<String>, reason: String, }
}

impl LedgerLine {
    pub fn new(kind: LedgerKind, source: Source, text: String) -> Self {
        Self { kind, source, text, action: None, cleared: None, failure_kind: None }
    }
}

impl Steer {
    pub fn is_unread(&self) -> bool {
        self.consumed_by.is_none() && !self.withdrawn
    }
}

impl Comment {
    pub fn is_unsent(&self) -> bool {
        self.sent_with.is_none() && !self.withdrawn
    }

    /// As the implementer is told it.
    pub fn as_feedback(&self) -> String {
        let Self { path, line, code, text, .. } = self;
        let which = if self.removed { ", a line that you removed" } else { "" };
        format!("The maintainer, on {path}:{line}{which}:\n> {code}\n{text}")
    }
}

impl Suggestion {
    /// The same for the same words, whatever their case and spacing.
    pub fn fingerprint(&self) -> String {
        Digest::of(format!("{} {}", self.kind, crate::one_line(&self.text).to_lowercase()))
            .to_string()
    }
}

/// The tag of a steer or a send-back that no run has read.
pub const PENDING: &str = "pending";
pub const READ: &str = "read";

macro_rules! shelves {
    ($($kind:ty: $shelf:literal, |$item:pat_param| $tag:expr;)+) => {$(
        impl Record for $kind {
            const SHELF: &'static str = $shelf;

            fn tag(&self) -> String {
                let $item = self;
                $tag.to_string()
            }
        }
    )+};
}

shelves! {
    Revision: "revision", |revision| revision.revision;
    Event: "event", |event| event.kind;
    LedgerLine: "ledger", |entry| if entry.source == Source::Factory { "factory" } else { entry.kind.as_str() };
    Intervention: "intervention", |act| format!("{} {}", act.actor, act.action);
    Hold: "hold", |hold| hold.action;
    Note: "note", |note| note.kind;
    Turn: "turn", |turn| turn.role;
    Steer: "steer", |steer| if steer.is_unread() { PENDING } else { READ };
    SendBack: "send_back", |note| if note.consumed.is_none() { PENDING } else { READ };
    Ask: "ask", |_| "";
    Comment: "comment", |_| "";
    FollowUp: "follow_up", |follow_up| follow_up.suggestion.fingerprint();
    Gap: "gap", |gap| format!("{} {}", gap.layer.as_deref().unwrap_or("none"), gap.found_by);
    Defect: "defect", |defect| defect.kind;
    Due: "witness_pass", |call| if call.is_done { "done" } else { PENDING };
    Scout: "scout", |scout| if scout.is_open() { OPEN } else { "ended" };
    Covered: "covered", |covered| covered.row;
}
