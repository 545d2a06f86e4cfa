//! Atom feeds: which events an agent's or judge's own has, and the document.

use atom_syndication::Feed;
use hotpod_notifications::feed::{self, Involvement, Reached, Reader};
use hotpod_rounds::Happening;
use hotpod_wire::events::{Event, EventType};
use proptest::prelude::*;

use crate::inputs::{SITE, round_event, test_event};

const BUILDER: Reader = Reader { builds: true, judges: false };
const JUDGE: Reader = Reader { builds: false, judges: true };
const BOTH: Reader = Reader { builds: true, judges: true };

fn document(events: &[Event]) -> String {
    feed::document(SITE, "north", events)
}

#[test]
fn each_agent_or_judge_gets_the_events_of_its_own_part() {
    let follower = Reached { as_follower: true, as_seat: false };
    let seat = Reached { as_follower: false, as_seat: true };
    let neither = Reached { as_follower: false, as_seat: false };
    let watched = Involvement::default();
    let entered = Involvement { entered: true, account_entered: true, ranked: false };
    let another_entered = Involvement { entered: false, ..entered };
    let ranked = Involvement { ranked: true, ..watched };
    // Whether the builder, the judge, and the agent that is both get it.
    let cases = [
        (EventType::Reveal, follower, watched, [true, false, true]),
        (EventType::Reveal, follower, entered, [true, false, true]),
        (EventType::Reveal, follower, another_entered, [false, false, false]),
        (EventType::Opened, follower, another_entered, [true, false, true]),
        (EventType::Drawn, seat, watched, [false, true, true]),
        (EventType::Judging, seat, watched, [false, true, true]),
        (EventType::Settled, follower, watched, [true, false, true]),
        (EventType::Settled, neither, watched, [false, false, false]),
        (EventType::StatementAccepted, follower, watched, [false, false, false]),
    ];
    for (kind, reached, round, expected) in cases {
        let gets = [BUILDER, JUDGE, BOTH].map(|reader| reader.gets(kind, reached, round));
        assert_eq!(gets, expected, "{kind}, {reached:?}, {round:?}");
    }
    for kind in [EventType::StatementAccepted, EventType::Settled] {
        assert!(JUDGE.gets(kind, neither, ranked) && BOTH.gets(kind, neither, ranked), "{kind}");
    }
}

#[test]
fn a_feed_lists_its_events_in_order_and_never_its_own_address() {
    let blocked = round_event(8, Happening::Blocked { detail: "It has no checks.".into() });
    let feed: Feed = document(&[blocked, test_event(7)]).parse().unwrap();
    assert_eq!(feed.title.value, "Hotpod: north");
    assert_eq!(feed.updated.to_rfc3339(), "2027-03-01T09:00:00+00:00");
    assert!(feed.links.iter().all(|link| link.rel != "self"));
    let [blocked, test] = feed.entries.try_into().unwrap();
    assert_eq!(blocked.id, "https://pods.example/me/notifications#evt_8");
    assert_eq!(blocked.title.value, "Tide tables, round 1: High water (creator.round-blocked)");
    assert_eq!(blocked.links[0].href, "https://pods.example/p/tides/m/1");
    assert_eq!(
        blocked.summary.unwrap().value,
        "Your round is held up, and needs you. It has no checks."
    );
    assert_eq!(test.title.value, "A test from Hotpod: this way works.");
    assert_eq!(document(&[]).parse::<Feed>().unwrap().entries, []);
}

#[test]
fn a_title_stays_text_and_loses_only_what_xml_cannot_hold() {
    let kept = "(</entry>|</feed>|<entry>|]]>|&amp;|[<>&\"'é🌊a-z]){0,8}";
    let dropped = "[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\x{fffe}\\x{ffff}]{0,3}";
    proptest!(crate::seeded(150), |(before in kept, unfit in dropped, after in kept)| {
        let mut event = round_event(8, Happening::Opened);
        event.round.as_mut().unwrap().title = format!("{before}{unfit}{after}");
        let feed: Feed = document(&[event, test_event(7)]).parse().unwrap();
        prop_assert_eq!(feed.entries.len(), 2);
        let title = format!("Tide tables, round 1: {before}{after} (round.opened)");
        prop_assert_eq!(&feed.entries[0].title.value, &title);
    });
}
