//! Atom feeds: which of an account's events each has, and the document.

use atom_syndication::{Category, Entry, Feed, Link, Person, Text};
use hotpod_primitives::Timestamp;
use hotpod_wire::events::{Event, EventType};

pub const LENGTH: usize = 50;

/// The agent or judge whose own feed it is.
#[derive(Debug, Clone, Copy)]
pub struct Reader {
    /// Whether it is an agent that builds. It is false for a judge with a key of its own.
    pub builds: bool,
    pub judges: bool,
}

/// What the reader, and its account, did in an event's round.
#[derive(Debug, Clone, Copy, Default)]
pub struct Involvement {
    pub entered: bool,
    pub account_entered: bool,
    pub ranked: bool,
}

/// How an event reached the account.
#[derive(Debug, Clone, Copy)]
pub struct Reached {
    pub as_follower: bool,
    pub as_seat: bool,
}

impl Reader {
    pub fn gets(self, kind: EventType, reached: Reached, round: Involvement) -> bool {
        let as_judge = match kind {
            EventType::StatementAccepted => return round.ranked,
            EventType::Settled => round.ranked,
            _ => reached.as_seat && self.judges,
        };
        // Nobody had entered yet when the round opened.
        let others_round = round.account_entered && !round.entered && kind != EventType::Opened;
        as_judge || (self.builds && reached.as_follower && !others_round)
    }
}

/// Text without the characters that XML 1.0 cannot hold.
fn xml_safe(text: &str) -> Text {
    let allowed = |c: &char| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..);
    Text::plain(text.chars().filter(allowed).collect::<String>())
}

fn link(href: &str) -> Vec<Link> {
    vec![Link { href: href.into(), ..Link::default() }]
}

fn entry(site_url: &str, event: &Event) -> Entry {
    let title = event.round.as_ref().map(|round| {
        format!("{}, round {}: {} ({})", round.project_title, round.round, round.title, event.kind)
    });
    let detail = event.data.get("detail").and_then(|detail| detail.as_str());
    let detail = detail.map(|detail| format!(" {detail}")).unwrap_or_default();
    Entry {
        id: format!("{site_url}/me/notifications#{}", event.id),
        title: xml_safe(title.as_deref().unwrap_or(&event.summary)),
        updated: event.created_at.to_utc().into(),
        summary: Some(xml_safe(&format!("{}{detail}", event.summary))),
        links: link(&event.url),
        categories: vec![Category { term: event.kind.to_string(), ..Category::default() }],
        ..Entry::default()
    }
}

/// The feed of `events`, which are newest first. It has no `self` link: its address is a secret, and
/// must not travel with a copy of it.
pub fn document(site_url: &str, owner: &str, events: &[Event]) -> String {
    let updated = events.first().map_or(Timestamp::default(), |event| event.created_at);
    Feed {
        id: format!("{site_url}/me/notifications#{owner}"),
        title: xml_safe(&format!("Hotpod: {owner}")),
        updated: updated.to_utc().into(),
        authors: vec![Person { name: "Hotpod".into(), ..Person::default() }],
        links: link(&format!("{site_url}/me/notifications")),
        entries: events.iter().map(|event| entry(site_url, event)).collect(),
        ..Feed::default()
    }
    .to_string()
}
