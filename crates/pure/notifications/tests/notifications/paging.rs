//! Reading an inbox: the newest events, or page by page from a cursor.

use hotpod_notifications::paging::{Page, Start};
use hotpod_wire::events::{EventId, Events, Position};
use proptest::prelude::*;

use crate::inputs::{login, test_event};

/// Answers a page as a store would, from an inbox that lists event ids in the order of arrival.
fn answer(page: Page, inbox: &[u64]) -> Events {
    let mut found: Vec<_> =
        (1..).map(Position).zip(inbox.iter().map(|&id| test_event(id))).collect();
    match page.start {
        Start::Newest { .. } => found.reverse(),
        Start::AfterPosition(after) => found.retain(|(position, _)| *position > after),
        Start::AfterEvent(after) => {
            found.retain(|(_, event)| event.id > after);
            found.sort_by_key(|(_, event)| event.id);
        }
    }
    found.truncate(page.limit + 1);
    page.answer(login("north"), found)
}

fn ids(answer: &Events) -> Vec<u64> {
    answer.events.iter().map(|event| event.id.0).collect()
}

#[test]
fn each_form_of_cursor_is_read() {
    let cases = [
        (None, None, Start::Newest { since: EventId(0) }),
        (None, Some("evt_7"), Start::Newest { since: EventId(7) }),
        (None, Some("7"), Start::Newest { since: EventId(7) }),
        (Some("inb_0"), None, Start::AfterPosition(Position(0))),
        (Some("evt_7"), None, Start::AfterEvent(EventId(7))),
        (Some("7"), None, Start::AfterEvent(EventId(7))),
    ];
    for (after, since, start) in cases {
        assert_eq!(Page::read(after, since, None), Ok(Page { start, limit: 50 }));
    }
}

#[test]
fn a_limit_is_capped_at_200() {
    let huge = "9".repeat(40);
    for (text, limit) in [("1", 1), ("007", 7), ("200", 200), ("201", 200), (&huge, 200)] {
        assert_eq!(Page::read(None, None, Some(text)).unwrap().limit, limit);
    }
}

#[test]
fn a_bad_query_is_refused_by_the_name_of_its_field() {
    let field = |after, since, limit| Page::read(after, since, limit).unwrap_err().field;
    assert_eq!(field(Some("inb_1"), Some("evt_1"), None), "after");
    for text in ["", "inb_", "inb_-1", "evt_+1", "evt_1.5", "inb_9007199254740992"] {
        assert_eq!(field(Some(text), None, None), "after", "{text}");
        assert_eq!(field(None, Some(text), None), "since", "{text}");
    }
    assert_eq!(field(None, Some("inb_1"), None), "since");
    for text in ["", "0", "00", "-1", "1.5", "ten"] {
        assert_eq!(field(None, None, Some(text)), "limit", "{text}");
    }
}

#[test]
fn the_newest_come_first_and_have_no_cursor() {
    let newest = |since, limit| answer(Page::read(None, since, limit).unwrap(), &[3, 5, 8, 9]);
    assert_eq!(ids(&newest(None, Some("3"))), [9, 8, 5]);
    assert_eq!(ids(&newest(Some("evt_5"), None)), [9, 8]);
    let page = newest(None, Some("1"));
    assert_eq!((page.next_cursor, page.has_more, page.events[0].cursor), (None, None, None));
}

#[test]
fn following_the_cursor_gives_every_event_once_and_then_stays_put() {
    let inboxes = (0..12u64).prop_flat_map(|count| Just(Vec::from_iter(1..=count)).prop_shuffle());
    proptest!(crate::seeded(150), |(inbox in inboxes, limit in 1..5usize, by_position: bool)| {
        let prefix = if by_position { "inb" } else { "evt" };
        let page = |after: &str| {
            answer(Page::read(Some(after), None, Some(&limit.to_string())).unwrap(), &inbox)
        };
        let mut cursor = format!("{prefix}_0");
        let mut seen = Vec::new();
        for _ in 0..inbox.len().div_ceil(limit) + 1 {
            let answer = page(&cursor);
            seen.extend(ids(&answer));
            prop_assert_eq!(answer.has_more, Some(seen.len() < inbox.len()));
            prop_assert!(answer.events.iter().all(|event| event.cursor.is_some() == by_position));
            cursor = answer.next_cursor.unwrap();
        }
        let mut expected = inbox.clone();
        if !by_position {
            expected.sort_unstable();
        }
        prop_assert_eq!(seen, expected);
        prop_assert_eq!(cursor, format!("{prefix}_{}", inbox.len()));
    });
}
