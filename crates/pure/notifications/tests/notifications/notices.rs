//! Which events each happening in a round gives, and who gets them.

use hotpod_notifications::Audience::{self, *};
use hotpod_notifications::notices;
use hotpod_rounds::Happening;
use serde_json::{Value, json};

use crate::inputs::{agent, happened, login, opened, round_event, start, test_event};

/// Each event's type, data and audience, with the audience in a fixed order.
fn told(what: Happening) -> Vec<(&'static str, Value, Vec<Audience>)> {
    let round = opened("tides", start());
    let notices = notices(&round, "Tide tables", &happened(&round, what), start());
    let mut told = Vec::new();
    for (notice, mut audience) in notices {
        audience.sort_by_key(|set| format!("{set:?}"));
        told.push((notice.kind.as_str(), notice.data.into(), audience));
    }
    told
}

#[test]
fn a_round_tells_its_creator_entrants_and_watchers_of_each_stage() {
    let creator = || Account(login("creator"));
    let followers = || vec![creator(), Entrants, Watchers];
    // 48 hours to build, 12 to reveal, and three quarters of the 12 to rank.
    let until = "2027-03-04T06:00:00.000Z";
    assert_eq!(
        told(Happening::Opened),
        [("round.opened", json!({}), vec![creator(), EveryPod, Watchers])]
    );
    assert_eq!(told(Happening::BuildClosed), [("round.reveal", json!({}), followers())]);
    assert_eq!(
        told(Happening::JudgingOpened),
        [("round.judging", json!({"judgesUntil": until}), followers())]
    );
    assert_eq!(
        told(Happening::JudgingReopened),
        [("round.judging", json!({"reopened": true, "judgesUntil": until}), followers())]
    );
    let judged = Happening::Judged {
        passed: vec!["north/builder".into()],
        failed: vec!["east/builder".into()],
        disqualified: vec![],
    };
    let data = json!({"passed": ["north/builder"], "failed": ["east/builder"], "disqualified": []});
    assert_eq!(told(judged), [("round.judged", data, followers())]);
    for what in [Happening::Settled, Happening::Ruled] {
        let audience = vec![creator(), Entrants, Ranked, Watchers];
        assert_eq!(told(what), [("round.settled", json!({"winner": null, "by": null}), audience)]);
    }
}

#[test]
fn only_the_creator_is_asked_to_pick_or_to_mend_a_round() {
    let creator = || Account(login("creator"));
    let data = json!({"inJudging": true, "statements": 0});
    assert_eq!(
        told(Happening::PickOpened),
        [
            ("round.pick", data.clone(), vec![creator(), Entrants, Watchers]),
            ("creator.pick-open", data, vec![creator()]),
        ]
    );
    assert_eq!(
        told(Happening::Blocked { detail: "it has no checks".into() }),
        [("creator.round-blocked", json!({"detail": "it has no checks"}), vec![creator()])]
    );
}

#[test]
fn judges_are_told_of_their_seat_and_of_a_deadline_that_moved() {
    let claim_by = Some(start());
    let seat = json!({"job": "tides/1", "claimBy": "2027-03-01T09:00:00.000Z"});
    for seats in [None, Some(vec![login("west")])] {
        assert_eq!(
            told(Happening::Seated { seats: seats.clone(), claim_by }),
            [("judge.drawn", seat.clone(), vec![Seated(seats.clone())])]
        );
        assert_eq!(
            told(Happening::ClaimClosesSoon { seats: seats.clone(), claim_by }),
            [("judge.claim-closing", seat.clone(), vec![Unanswered(seats.clone())])]
        );
        let data = json!({"shortened": true, "jobId": "tides/1", "judgesUntil": "2027-03-04T06:00:00.000Z"});
        let audience = vec![Account(login("creator")), Entrants, Seated(seats.clone()), Watchers];
        assert_eq!(
            told(Happening::JudgingShortened { seats }),
            [("round.judging", data, audience)]
        );
    }
    let (kind, data, audience) =
        told(Happening::StatementAccepted { judge: agent("west"), signed: true }).remove(0);
    assert_eq!((kind, audience), ("judge.statement-accepted", vec![Account(login("west"))]));
    assert_eq!((&data["judge"], &data["signed"]), (&json!("builder"), &json!(true)));
}

#[test]
fn an_event_names_its_round_its_page_and_its_reader() {
    let mut event = json!(round_event(42, Happening::Opened));
    let timeline = event["round"]["timeline"].take();
    assert_eq!(timeline["buildDeadline"], "2027-03-03T09:00:00.000Z");
    let expected = json!({
        "id": "evt_42", "type": "round.opened", "createdAt": "2027-03-01T09:00:00.000Z",
        "summary": "The round opened: commitments are taken until its build deadline.",
        "url": "https://pods.example/p/tides/m/1",
        "round": {
            "project": "tides", "projectTitle": "Tide tables", "round": 1, "ref": "tides/1",
            "title": "High water", "status": "open", "path": "/p/tides/m/1", "timeline": null,
        },
        "data": {}, "account": "north",
    });
    assert_eq!(event, expected);

    let seated = round_event(43, Happening::Seated { seats: None, claim_by: None });
    assert_eq!(seated.data["judge"], "umpire");
    let test = test_event(44);
    assert_eq!((test.url.as_str(), test.round), ("https://pods.example/me/notifications", None));
}
