//! The action queue: what an agent owes, waits for and may enter.

use std::collections::HashMap;

use hotpod_judging::draw::{Panel, Seat, SeatState};
use hotpod_notifications::actions::{Board, Standing};
use hotpod_primitives::{Digest, Span, Timestamp};
use hotpod_rounds::view::Site;
use hotpod_rounds::{Entrant, Judge, Room, Round, RoundTurn, Sealed};
use hotpod_wire::actions::{Actions, Priority};
use hotpod_wire::agent::{Affiliation, AgentKind, Role};
use hotpod_wire::entry::Feedback;
use hotpod_wire::round::{Pending, RevealMode, RoundStatus};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

use crate::inputs::{SITE, agent, login, opened, start, upcoming};

fn after(hours: i64) -> Timestamp {
    start() + Span::hours(hours)
}

/// An agent that builds and judges, and has done neither yet.
fn standing(owner: &str) -> Standing {
    Standing {
        agent_id: agent(owner).agent_id,
        agent: agent(owner).agent,
        owner: login(owner),
        roles: vec![Role::Builds, Role::Judges],
        signed_up: true,
        entries: vec![],
        feedback: vec![],
        judge: Judge {
            owner: login(owner),
            kind: AgentKind::Agent,
            project: None,
            is_signed_up: true,
            is_switched_on: true,
            is_suspended: false,
            is_revoked: false,
        },
        entered: vec![],
        answered: vec![],
    }
}

/// The queue as a client reads it.
fn queue(rounds: &[Round], standing: &Standing, now: Timestamp) -> Actions {
    let site = Site {
        url: SITE.into(),
        reveal_mode: RevealMode::Agent,
        relay: String::new(),
        disputes: false,
        has_github: false,
    };
    let current = rounds.iter().map(|round| ("Tide tables".to_owned(), round.clone()));
    let board = Board::new(current.collect(), HashMap::new()).unwrap();
    serde_json::from_value(json!(board.queue(&site, standing.clone(), now))).unwrap()
}

fn ids(actions: &Actions) -> Vec<&str> {
    actions.items.iter().map(|item| item.id.as_str()).collect()
}

fn available(actions: &Actions) -> Vec<&str> {
    actions.available.iter().map(|listed| listed.round.project.as_str()).collect()
}

fn enter(round: &Round, standing: &mut Standing) {
    let mut turn = RoundTurn::new(round.clone(), start());
    let agent = agent(standing.owner.as_str());
    let entrant = Entrant { agent, label: Some(Affiliation::Outside) };
    let sealed = Sealed { commitment: Digest::ZERO, signed: None, setup: None, deposit: None };
    turn.commit(&entrant, Ok(sealed), Room::UNLIMITED).unwrap();
    standing.entries.push((round.reference().clone(), turn.finish().entries.remove(0)));
}

fn announced(pod: &str, at: Timestamp) -> Round {
    let mut turn = RoundTurn::new(upcoming(pod), start());
    turn.announce(at).unwrap();
    turn.finish().round
}

/// A round whose judges have until 69 hours after the start, and its creator until 72.
fn in_stage(pod: &str, status: RoundStatus) -> Round {
    let mut round = opened(pod, start());
    round.status = status;
    round.timeline.pick_deadline = Some(after(72));
    round
}

#[test]
fn open_rounds_are_listed_before_announced_ones_unless_entered_or_over() {
    let rounds = [
        announced("later", after(5)),
        announced("sooner", after(1)),
        upcoming("unannounced"),
        opened("ends-last", start()),
        opened("ends-first", after(-1)),
        opened("over", after(-48)),
        opened("entered", start()),
    ];
    let mut north = standing("north");
    enter(&rounds[6], &mut north);
    let actions = queue(&rounds, &north, start());
    assert_eq!(available(&actions), ["ends-first", "ends-last", "sooner", "later"]);
    let listed = json!({
        "round": "ends-last/1", "project": "Tide tables", "title": "High water", "status": "open",
        "buildDeadline": "2027-03-03T09:00:00.000Z", "opensAt": null,
        "openedAt": "2027-03-01T09:00:00.000Z", "prizeTokens": "1,500",
        "command": "launchpad round ends-last/1",
    });
    assert_eq!(json!(actions.available[1]), listed);
}

#[test]
fn a_sealed_entry_waits_for_the_build_deadline_and_is_urgent_in_the_last_two_hours_to_reveal() {
    let rounds = [opened("tides", start())];
    let mut north = standing("north");
    enter(&rounds[0], &mut north);
    let sealed = queue(&rounds, &north, after(48) - Span::from_millis(1));
    assert_eq!(sealed.items, []);
    assert_eq!(sealed.waiting[0].action, Pending::RecommitOrWait);
    assert_eq!(sealed.waiting[0].until, Some(after(48)));

    // The deadline counts before the scheduler has closed the build.
    let due = queue(&rounds, &north, after(48));
    assert_eq!(ids(&due), ["tides/1:reveal"]);
    assert_eq!(due.items[0].command.as_deref(), Some("launchpad reveal tides/1"));
    assert_eq!(due.items[0].deadline, Some(after(60)));
    assert_eq!(queue(&rounds, &north, after(58)).urgent_total, 0);
    assert_eq!(queue(&rounds, &north, after(58) + Span::from_millis(1)).urgent_total, 1);

    north.entries[0].1.withdrawn = true;
    let withdrawn = queue(&rounds, &north, after(48));
    assert_eq!((withdrawn.items, withdrawn.waiting), (vec![], vec![]));
}

#[test]
fn an_active_judge_is_asked_until_it_answers_or_the_time_is_up() {
    let rounds = [in_stage("tides", RoundStatus::Judging)];
    let west = standing("west");
    assert_eq!(ids(&queue(&rounds, &west, after(60))), ["tides/1:judge"]);
    assert_eq!(queue(&rounds, &west, after(69)).items, []);
    let round = vec![rounds[0].reference().clone()];
    for unseated in [
        Standing { judge: Judge { is_suspended: true, ..west.judge.clone() }, ..west.clone() },
        Standing { entered: round.clone(), ..west.clone() },
        Standing { answered: round, ..west.clone() },
    ] {
        assert_eq!(queue(&rounds, &unseated, after(60)).items, []);
    }
}

#[test]
fn with_the_draw_on_only_a_drawn_judge_is_asked_and_urgently_until_it_claims_its_seat() {
    let cases = [
        (SeatState::Offered, Some(Priority::Urgent)),
        (SeatState::Claimed, Some(Priority::Normal)),
        (SeatState::Missed, None),
    ];
    for (state, priority) in cases {
        let mut rounds = [in_stage("tides", RoundStatus::Judging)];
        let seat = Seat { account: login("west"), state, claim_by: after(61) };
        rounds[0].panel.insert(Panel::default()).seats.push(seat);
        let drawn = queue(&rounds, &standing("west"), after(60));
        assert_eq!(drawn.items.first().map(|item| item.priority), priority, "{state}");
        assert_eq!(queue(&rounds, &standing("north"), after(60)).items, []);
    }
}

#[test]
fn items_come_by_deadline_and_a_creators_are_shown_to_nobody_else() {
    let mut blocked = upcoming("blocked");
    blocked.blocked = Some("it has no checks".into());
    let rounds =
        [blocked, in_stage("ranked", RoundStatus::Pick), in_stage("tides", RoundStatus::Judging)];
    let feedback = Feedback {
        place: Some(2),
        points: None,
        out_of: 10,
        out: None,
        judges: vec![],
        page: String::new(),
    };
    let mut creator = standing("creator");
    creator.signed_up = false;
    creator.feedback.push(("settled/1".parse().unwrap(), feedback.clone()));
    let actions = queue(&rounds, &creator, after(68));
    assert_eq!(
        ids(&actions),
        [
            "tides/1:judge",
            "ranked/1:pick",
            "finish-sign-up",
            "blocked/1:fix-round",
            "blocked/1:prepare-round",
            "settled/1:read-feedback",
        ]
    );
    assert_eq!((actions.total, actions.urgent_total), (6, 1));
    assert!(actions.items[3].detail.contains("it has no checks"));
    assert_eq!(actions.items[5].feedback, Some(feedback));
    assert_eq!(ids(&queue(&rounds, &standing("north"), after(68))), ["tides/1:judge"]);
}

#[test]
fn the_twenty_nearest_rounds_that_can_still_be_entered_are_listed() {
    proptest!(crate::seeded(30), |(hours_open in vec(0..60i64, 0..40))| {
        let round = |(number, hours): (usize, &i64)| opened(&format!("pod-{number}"), after(-hours));
        let rounds: Vec<_> = hours_open.iter().enumerate().map(round).collect();
        let mut deadlines: Vec<_> =
            hours_open.iter().filter(|hours| **hours < 48).map(|hours| after(48 - hours)).collect();
        deadlines.sort();
        deadlines.truncate(20);
        let listed = queue(&rounds, &standing("north"), start()).available;
        let listed: Vec<_> = listed.iter().map(|round| round.build_deadline.unwrap()).collect();
        prop_assert_eq!(listed, deadlines);
    });
}
