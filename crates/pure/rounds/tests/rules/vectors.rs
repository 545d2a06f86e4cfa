//! The worked cases kept beside the project.

use hotpod_commitments::Opening;
use hotpod_deposits::chain;
use hotpod_judging::{Mark, Rerun, tally};
use hotpod_primitives::{AgentId, Digest, RoundRef};
use hotpod_wire::transcript::{GateResult, TestSummary};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn cases(kind: &str) -> Vec<Value> {
    let Some(bytes) = hotpod_testkit::shared_file("vectors/rounds.json") else { return vec![] };
    let cases: Vec<Value> = read(&serde_json::from_slice::<Value>(&bytes).unwrap()[kind]);
    assert!(!cases.is_empty());
    cases
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

#[test]
fn commitments() {
    for case in cases("commitments") {
        let input = &case["input"];
        let opening = Opening {
            round: &RoundRef::new(read(&input["project"]), read(&input["round"])),
            agent_id: read(&input["agentId"]),
            base: read(&input["base"]),
            commit: read(&input["commit"]),
            salt: read(&input["salt"]),
        };
        assert_eq!(opening.text(), case["canonical"]);
        assert_eq!(json!(opening.commitment()), case["commitment"]);
    }
}

#[test]
fn awards() {
    for case in cases("awards") {
        assert_eq!(
            json!(hotpod_ledger::split(read(&case["prize"]), &read::<Vec<_>>(&case["shares"]))),
            case["amounts"]
        );
    }
}

#[test]
fn beacon_rounds() {
    for case in cases("beaconRounds") {
        assert_eq!(chain::round_for(&chain::quicknet(), read(&case["deadline"])), case["round"]);
    }
}

#[test]
fn orders() {
    for case in cases("orders") {
        let names: Vec<&String> = case["points"].as_object().unwrap().keys().collect();
        let ids: Vec<_> =
            (0..).map(|byte| AgentId::from_random([byte; 16])).take(names.len()).collect();
        let summary =
            TestSummary { result: GateResult::Pass, tests: 1, passed: 1, failures: vec![] };
        let rerun = Rerun { summary, transcript_hash: Digest::ZERO, matches_attested: true };
        let mark = |entry, points| Mark {
            entry,
            label: "A".into(),
            rerun: rerun.clone(),
            points,
            place: None,
            flagged: false,
        };
        let of_entry = |(name, id): (&&String, &AgentId)| {
            read::<Vec<u32>>(&case["points"][name])
                .into_iter()
                .map(|points| mark(*id, points))
                .collect::<Vec<_>>()
        };
        let marks: Vec<_> = names.iter().zip(&ids).flat_map(of_entry).collect();
        let standings = tally(&ids, &marks, &[]);
        assert_eq!(tally(&ids, marks.iter().rev(), &[]), standings);
        let name = |id| names[ids.iter().position(|one| *one == id).unwrap()];
        assert_eq!(
            standings.iter().map(|standing| name(standing.entry).as_str()).collect::<Value>(),
            case["order"]
        );
        standings.iter().for_each(|standing| {
            assert_eq!(json!(standing.points), case["medians"][name(standing.entry)])
        });
    }
}
