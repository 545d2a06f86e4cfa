//! Paging through an inbox.

use hotpod_primitives::{Login, Malformed};
use hotpod_wire::Invalid;
use hotpod_wire::events::{Event, EventId, Events, Position};

const USUAL_LIMIT: usize = 50;
const LARGEST_LIMIT: usize = 200;

/// Where a page of events starts, and which way it runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// The newest first, down to this event.
    Newest {
        since: EventId,
    },
    AfterPosition(Position),
    AfterEvent(EventId),
}

/// A request for one page of events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Page {
    pub start: Start,
    pub limit: usize,
}

/// Parses an event's id, or its bare number.
fn event_id(text: &str) -> Result<EventId, Malformed> {
    text.parse().or_else(|_| format!("evt_{text}").parse())
}

impl Page {
    pub fn read(
        after: Option<&str>,
        since: Option<&str>,
        limit: Option<&str>,
    ) -> Result<Self, Invalid> {
        let start = match (after, since) {
            (Some(_), Some(_)) => {
                return Err(Invalid::new("after", "and `since` cannot be combined: send one"));
            }
            (Some(after), None) => (after.parse().map(Start::AfterPosition)).or_else(|why| {
                event_id(after).map(Start::AfterEvent).map_err(|_| Invalid::new("after", why.0))
            })?,
            (None, since) => {
                let since =
                    since.map(event_id).transpose().map_err(|why| Invalid::new("since", why.0))?;
                Start::Newest { since: since.unwrap_or_default() }
            }
        };
        let limit = match limit {
            None => USUAL_LIMIT,
            Some(text)
                if text.bytes().all(|byte| byte.is_ascii_digit())
                    && text.bytes().any(|byte| byte != b'0') =>
            {
                text.parse().map_or(LARGEST_LIMIT, |limit: usize| limit.min(LARGEST_LIMIT))
            }
            Some(_) => return Err(Invalid::new("limit", "must be a whole number above 0")),
        };
        Ok(Self { start, limit })
    }

    /// The answer, from up to `limit + 1` events in the page's order.
    pub fn answer(self, account: Login, mut found: Vec<(Position, Event)>) -> Events {
        let has_more = found.len() > self.limit;
        found.truncate(self.limit);
        let last = found.last().map(|(position, event)| (*position, event.id));
        let next_cursor = match self.start {
            Start::Newest { since } => {
                found.retain(|(_, event)| event.id > since);
                None
            }
            Start::AfterPosition(after) => {
                found.iter_mut().for_each(|(position, event)| event.cursor = Some(*position));
                Some(last.map_or(after, |(position, _)| position).to_string())
            }
            Start::AfterEvent(after) => Some(last.map_or(after, |(_, id)| id).to_string()),
        };
        let events = found.into_iter().map(|(_, event)| event).collect();
        Events { account, events, has_more: next_cursor.as_ref().map(|_| has_more), next_cursor }
    }
}
