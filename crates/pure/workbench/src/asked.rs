//! What callers send: queries and bodies. An error names the parameter at fault.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use hotpod_primitives::keywords;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Invalid;
use crate::{Column, DAY_MS, FailureKind, LedgerKind, Standing, cut, shapes};

keywords! {
    pub enum Sort {
        Started = "started",
        Ended = "ended",
        Duration = "duration",
        Rounds = "rounds",
        State = "state",
        /// These two count the ticket's earlier runs in.
        TotalRounds = "total_rounds",
        TotalDuration = "total_duration",
    }
}

keywords! {
    pub enum Order {
        Ascending = "asc",
        Descending = "desc",
    }
}

keywords! {
    pub enum Which {
        Merged = "merged",
        All = "all",
    }
}

/// A request's parameters, by name.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Query(pub BTreeMap<String, String>);

fn refuse(name: &str, value: &str, why: impl Display) -> Invalid {
    Invalid::new(name, format!("{why}, got `{}`", cut(value, 100)))
}

impl Query {
    /// Trimmed. A blank one is absent.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// One too large for 64 bits counts as the largest.
    pub fn integer(&self, name: &str) -> Result<Option<i64>, Invalid> {
        use std::num::IntErrorKind::{NegOverflow, PosOverflow};
        let read = |value: &String| match value.trim().parse::<i64>() {
            Err(error) if *error.kind() == PosOverflow => Ok(i64::MAX),
            Err(error) if *error.kind() == NegOverflow => Ok(i64::MIN),
            read => read.map_err(|_| refuse(name, value, "must be an integer")),
        };
        self.0.get(name).map(read).transpose()
    }

    pub fn since(&self) -> Result<i64, Invalid> {
        self.integer("since")?.ok_or(Invalid::new("since", "is required, in epoch milliseconds"))
    }

    pub fn any_limit(&self) -> Result<Option<u32>, Invalid> {
        match self.integer("limit")? {
            Some(limit @ ..=0) => {
                Err(refuse("limit", &limit.to_string(), "must be a positive integer"))
            }
            limit => Ok(limit.map(|limit| limit.try_into().unwrap_or(u32::MAX))),
        }
    }

    pub fn limit(&self, default: u32, most: u32) -> Result<u32, Invalid> {
        Ok(self.any_limit()?.unwrap_or(default).min(most))
    }

    pub fn word<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Invalid> {
        self.0
            .get(name)
            .map(|value| value.parse().map_err(|why| refuse(name, value, why)))
            .transpose()
    }

    fn list<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>, Invalid> {
        let values = self.text(name).into_iter().flat_map(|list| list.split(',')).map(str::trim);
        values.map(|value| value.parse().map_err(|why| refuse(name, value, why))).collect()
    }

    /// The report's window: its words, and its length unless it is `all`.
    pub fn window(&self) -> Result<(String, Option<i64>), Invalid> {
        let text = self.0.get("since").map_or("7d", |text| text.trim());
        let span = |unit, ms: i64| {
            Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok().filter(|n| *n > 0)?) * ms)
        };
        match span('h', DAY_MS / 24).or(span('d', DAY_MS)) {
            None if text != "all" => Err(refuse("since", text, "must be Nh, Nd or all")),
            span => Ok((text.into(), span)),
        }
    }

    pub fn ledger_kind(&self) -> Result<Option<LedgerKind>, Invalid> {
        let kinds = "must be round, merge, failure, adjudication, intervention or note";
        match self.word("kind") {
            Ok(Some(LedgerKind::Park)) | Err(_) => {
                Err(refuse("kind", self.text("kind").unwrap_or_default(), kinds))
            }
            kind => kind,
        }
    }
}

#[derive(Debug, Clone)]
pub struct HistoryQuery {
    pub since: i64,
    pub until: Option<i64>,
    pub limit: u32,
    pub offset: i64,
    pub sort: Sort,
    pub order: Order,
    pub q: Option<String>,
    pub states: Vec<Standing>,
    pub failures: Vec<FailureKind>,
    pub implementers: Vec<String>,
}

impl HistoryQuery {
    pub fn of(query: &Query) -> Result<Self, Invalid> {
        let since = query.since()?;
        let until = query.integer("until")?;
        let offset = query.integer("offset")?.unwrap_or(0);
        if until.is_some_and(|until| until <= since) {
            return Err(Invalid::new("until", "must be after since"));
        }
        if offset < 0 {
            return Err(refuse("offset", &offset.to_string(), "must not be negative"));
        }
        Ok(Self {
            since,
            until,
            limit: query.limit(200, 5000)?,
            offset,
            sort: query.word("sort")?.unwrap_or(Sort::Started),
            order: query.word("order")?.unwrap_or(Order::Descending),
            q: query.text("q").map(String::from),
            states: query.list("state")?,
            failures: query.list("failure")?,
            implementers: query.list("implementer")?,
        })
    }
}

/// Text that is not blank.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Words(pub String);

impl TryFrom<String> for Words {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("must not be blank") } else { Ok(Self(text)) }
    }
}

/// A run's or a note's id.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
pub struct Id(pub i64);

impl TryFrom<i64> for Id {
    type Error = &'static str;

    fn try_from(id: i64) -> Result<Self, Self::Error> {
        if id > 0 { Ok(Self(id)) } else { Err("must be a positive integer") }
    }
}

shapes! {
    pub struct FileBody {
        body: Words,
        priority: Option<u8>,
        column: Option<Column>,
        labels: Option<Vec<String>>,
        /// Takes the body for an issue, whatever its sections. A plain one with no `column` is taken so anyway.
        #[serde(default)]
        draft: bool,
    }
    pub struct EditBody { body: Words, priority: Option<u8>, labels: Option<Vec<String>>, }
    pub struct CheckBody { body: Words, ticket: Option<String>, column: Option<Column>, }
    pub struct MoveBody { column: Column, note: Option<String>, }
    pub struct NoteBody { note: Words, }

    pub struct RequeueBody { ticket: Words, note: Option<String>, #[serde(default)] force: bool, }
    pub struct ResumeBody { ticket: Words, note: Words, }
    pub struct RunNoteBody { run: Id, note: Words, }
    pub struct AbortBody { run: Id, note: Words, #[serde(default)] close: bool, }
    pub struct SteerBody {
        ticket: Words,
        #[serde(default)]
        note: String,
        #[serde(default)]
        hint: bool,
        #[serde(default)]
        now: bool,
    }
    pub struct WithdrawBody { ticket: Words, id: Id, }
    pub struct RunBody { run: Id, note: Option<String>, }
    pub struct AskBody { run: Id, question: Words, }
    pub struct CommentBody {
        run: Id,
        path: Words,
        line: u32,
        /// For a line that the change removes, numbered as it was before.
        #[serde(default)]
        removed: bool,
        text: Words,
    }
    pub struct WithdrawCommentBody { run: Id, id: Id, }
    pub struct TextBody { text: String, }
    pub struct TicketBody { ticket: Words, }
    /// Either one.
    pub struct FormBody { body: Option<String>, fields: Option<crate::spec::Fields>, }
    pub struct ProjectBody { path: Words, name: Option<String>, }
    pub struct EmptyBody { note: Option<String>, }

    /// The whole text, or values by their dotted keys. Null removes a key.
    pub struct ConfigBody { text: Option<String>, patch: Option<Map<String, Value>>, }
    pub struct LoginBody { code: Words, }
}

/// A note that says something.
pub fn said(note: &Option<String>) -> Option<&str> {
    note.as_deref().filter(|note| !note.trim().is_empty())
}
