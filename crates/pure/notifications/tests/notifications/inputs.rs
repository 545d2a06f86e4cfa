//! The rounds and events that these tests start from.

use hotpod_notifications::{Notice, notices};
use hotpod_primitives::{AgentId, Digest, Login, ObjectId, Salt, Timestamp};
use hotpod_rounds::{Frozen, Happening, Round, RoundTurn};
use hotpod_wire::agent::Named;
use hotpod_wire::events::{Event, EventId};
use hotpod_wire::plan::{Brief, Settings};

pub const SITE: &str = "https://pods.example";

/// When every round here opens. Its build lasts 48 hours, and its reveal 12.
pub fn start() -> Timestamp {
    "2027-03-01T09:00:00Z".parse().unwrap()
}

pub fn login(name: &str) -> Login {
    name.parse().unwrap()
}

pub fn agent(owner: &str) -> Named {
    let agent_id = AgentId::from_random([1; 16]);
    Named { agent_id, agent: "builder".parse().unwrap(), owner: login(owner) }
}

/// Round 1 of a pod of the account `creator`, not yet announced.
pub fn upcoming(pod: &str) -> Round {
    let brief = Brief {
        title: "High water".into(),
        prize: 1500,
        criteria: vec!["It is right".into()],
        weights: vec![1],
        text: "Print the tides.".into(),
    };
    let reference = format!("{pod}/1").parse().unwrap();
    Round::new(reference, login("creator"), &brief, &Settings::default(), "host")
}

pub fn opened(pod: &str, at: Timestamp) -> Round {
    let mut turn = RoundTurn::new(upcoming(pod), at);
    let frozen = Frozen {
        brief_hash: Digest::ZERO,
        base: ObjectId([0xba; 20]),
        harness_digest: Digest::ZERO,
        beacon: None,
        label_seed: Salt([9; 32]),
        draw: None,
    };
    turn.open(frozen).unwrap();
    turn.finish().round
}

/// What happened, with the round as it now stands.
pub fn happened(round: &Round, what: Happening) -> hotpod_rounds::Event {
    hotpod_rounds::Event { what, status: round.status, timeline: round.timeline }
}

/// The first event of a happening in `tides/1`, as the account `north` and its judge get it.
pub fn round_event(id: u64, what: Happening) -> Event {
    let round = opened("tides", start());
    let (notice, _) = notices(&round, "Tide tables", &happened(&round, what), start()).remove(0);
    notice.addressed(SITE, EventId(id), login("north"), Some("umpire".parse().unwrap()))
}

pub fn test_event(id: u64) -> Event {
    Notice::test(start()).addressed(SITE, EventId(id), login("north"), None)
}
