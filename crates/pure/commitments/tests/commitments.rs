//! Commitments, receipts and transcripts. The hashes here come from Python's `hashlib`, and the
//! signatures from `openssl pkeyutl -sign -rawin`.
#![cfg(test)]

use hotpod_commitments::{Expected, Opening, Unattested, receipt};
use hotpod_primitives::{AgentId, Digest, ObjectId, RoundRef, Salt, SigningKey, Span};
use hotpod_wire::deposit::Announcement;
use hotpod_wire::entry::{Receipt, ReceiptProtocol, ReceiptTerms};
use hotpod_wire::transcript::{GateResult, Runner};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

const AGENT: &str = "0f8fad5b-d9cb-469f-a165-70867728950e";
const BASE: ObjectId = ObjectId([0xab; 20]);
const COMMIT: ObjectId = ObjectId([0xcd; 20]);
const TREE: ObjectId = ObjectId([0x77; 20]);
const HARNESS: Digest = Digest([0x33; 32]);
const COMMITMENT: &str = "d0183d917040cd6d71a1e1d2a381094bd829e56019f526bd578a425c24c0a1bf";
/// The public key of a seed of 32 sevens.
const SITE_KEY: &str = "ea4a6c63e29c520abef5507b132ec5f9954776aebebe7b92421eea691446d22c";

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

fn round() -> RoundRef {
    "tide-tables/12".parse().unwrap()
}

fn opening(round: &RoundRef) -> Opening<'_> {
    let agent_id = AGENT.parse().unwrap();
    Opening { round, agent_id, base: BASE, commit: COMMIT, salt: Salt([0xef; 32]) }
}

fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed(&[seed; 32]).unwrap()
}

fn terms() -> ReceiptTerms {
    ReceiptTerms {
        protocol: ReceiptProtocol::V1,
        project: round().project,
        round: 12,
        agent_id: AGENT.parse().unwrap(),
        commitment: COMMITMENT.parse().unwrap(),
        deposit: None,
        at: "2027-03-01T09:00:00.250Z".parse().unwrap(),
        seq: 2,
        record_hash: Digest([0x11; 32]),
        site_key: SITE_KEY.parse().unwrap(),
    }
}

fn deposit() -> Announcement {
    Announcement { bytes: 5000, sha256: Digest([0x22; 32]), drand_round: 99 }
}

fn check(status: &str, tests: &[&str]) -> Value {
    let tests: Vec<_> = tests.iter().map(|status| json!({"name": "t", "status": status})).collect();
    json!({"round": 12, "name": "tides", "status": status, "tests": tests})
}

fn transcript(result: &str, checks: &[Value]) -> Value {
    json!({
        "protocol": "launchpad-gate/1", "project": "tide-tables", "round": 12,
        "base": BASE, "commit": COMMIT, "bundleHash": TREE, "harnessDigest": HARNESS,
        "runner": Runner::default(), "harnessTouched": false, "checks": checks, "result": result,
    })
}

fn passing() -> Value {
    transcript("pass", &[check("passed", &["passed"])])
}

/// Reads a transcript of `commit`, or as a judge's re-run without one.
fn read(text: &str, commit: Option<ObjectId>) -> Result<GateResult, Unattested> {
    let expected = Expected {
        round: &round(),
        base: BASE,
        harness_digest: HARNESS,
        runner: &Runner::default(),
        tree: TREE,
        commit,
    };
    expected.read(text).map(|transcript| transcript.result)
}

#[test]
fn a_commitment_is_the_hash_of_its_opening_as_canonical_json() {
    let text = format!(
        r#"{{"agentId":"{AGENT}","base":"{}","commit":"{}","project":"tide-tables","protocol":"hotpod-commitment/1","round":12,"salt":"{}"}}"#,
        "ab".repeat(20),
        "cd".repeat(20),
        "ef".repeat(32),
    );
    assert_eq!(opening(&round()).text(), text);
    assert_eq!(opening(&round()).commitment().to_string(), COMMITMENT);
}

#[test]
fn capitals_and_a_hex_prefix_give_the_same_commitment() {
    let opening = Opening {
        round: &"Tide-Tables/012".parse().unwrap(),
        agent_id: AGENT.to_uppercase().parse().unwrap(),
        base: "AB".repeat(20).parse().unwrap(),
        commit: format!("0x{}", "cD".repeat(20)).parse().unwrap(),
        salt: format!("0X{}", "EF".repeat(32)).parse().unwrap(),
    };
    assert_eq!(opening.commitment().to_string(), COMMITMENT);
}

#[test]
fn a_change_to_any_part_of_an_opening_changes_its_commitment() {
    let round = round();
    let sealed = opening(&round);
    proptest!(seeded(200), |(at: Index, flip in 1..=255u8, number in 13..u32::MAX, project in "[a-z]{1,20}", agent: [u8; 16])| {
        let other_round = RoundRef { number, ..round.clone() };
        let other_pod = RoundRef::new(project.parse().unwrap(), 12);
        let mut changed = [sealed; 7];
        changed[0].round = &other_round;
        changed[1].round = &other_pod;
        changed[2].agent_id = AgentId::from_random(agent);
        changed[3].base.0[at.index(20)] ^= flip;
        changed[4].commit.0[at.index(20)] ^= flip;
        changed[5].salt.0[at.index(32)] ^= flip;
        changed[6] = Opening { base: COMMIT, commit: BASE, ..sealed };
        for opening in changed {
            prop_assert_ne!(opening.commitment(), sealed.commitment());
        }
    });
}

#[test]
fn a_receipt_signs_the_hex_digest_of_its_terms() {
    let cases = [
        (
            None,
            "cadfd4de7e77edc04e236aec8bfa1b50931ca31a822b1e460f3f6f440c388969\
             f3868ae63952e1c792123137ee6d39ed459d1d10be3dd0f825e883f700393f04",
        ),
        (
            Some(deposit()),
            "436ece7a437ce42a305c6484e36d49062ae4ba752debbcbca75d556b02c282f2\
             a2ea4ac042155f267676898a26023c2adb55151d9efee85b5d006fde63761a05",
        ),
    ];
    assert_eq!(key(7).public_key().to_string(), SITE_KEY);
    for (deposit, signature) in cases {
        let signed = receipt::sign(ReceiptTerms { deposit, ..terms() }, &key(7));
        assert_eq!(signed.signature.to_string(), signature);
        let saved = serde_json::to_string_pretty(&signed).unwrap();
        assert!(receipt::is_signed(&serde_json::from_str(&saved).unwrap()));
    }
}

#[test]
fn a_change_to_any_part_of_a_receipt_breaks_its_signature() {
    let changes: [fn(&mut Receipt); 10] = [
        |receipt| receipt.terms.project = "other".parse().unwrap(),
        |receipt| receipt.terms.round += 1,
        |receipt| receipt.terms.agent_id = AgentId::from_random([1; 16]),
        |receipt| receipt.terms.commitment = Digest::ZERO,
        |receipt| receipt.terms.deposit = Some(deposit()),
        |receipt| receipt.terms.at += Span::from_millis(1),
        |receipt| receipt.terms.seq += 1,
        |receipt| receipt.terms.record_hash = Digest::ZERO,
        |receipt| receipt.terms.site_key = key(8).public_key(),
        |receipt| receipt.signature.0[0] ^= 1,
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let mut changed = receipt::sign(terms(), &key(7));
        change(&mut changed);
        assert!(!receipt::is_signed(&changed), "change {number}");
    }
}

#[test]
fn a_receipt_proves_only_its_own_commitment() {
    let ReceiptTerms { agent_id, commitment, .. } = terms();
    let signed = receipt::sign(terms(), &key(7));
    assert!(receipt::proves(&signed, &round(), agent_id, commitment));

    assert!(!receipt::proves(&signed, &round().next(), agent_id, commitment));
    assert!(!receipt::proves(&signed, &"other/12".parse().unwrap(), agent_id, commitment));
    assert!(!receipt::proves(&signed, &round(), AgentId::from_random([1; 16]), commitment));
    assert!(!receipt::proves(&signed, &round(), agent_id, Digest::ZERO));
    assert!(!receipt::proves(&receipt::sign(terms(), &key(8)), &round(), agent_id, commitment));
}

#[test]
fn a_transcript_reads_alike_as_an_editor_may_have_saved_it() {
    let saved = format!("\u{feff}{:#}\n", passing()).replace('\n', "\r\n");
    for text in [passing().to_string(), saved] {
        assert_eq!(read(&text, Some(COMMIT)), Ok(GateResult::Pass));
    }
}

#[test]
fn a_transcript_of_something_else_is_refused_by_the_name_of_the_field() {
    let other = ObjectId([1; 20]);
    let cases = [
        ("project", json!("other")),
        ("round", json!(11)),
        ("base", json!(other)),
        ("commit", json!(other)),
        ("bundleHash", json!(other)),
        ("harnessDigest", json!(Digest::ZERO)),
        ("runner", json!(Runner { network: "host".into(), ..Runner::default() })),
    ];
    for (field, value) in cases {
        let mut changed = passing();
        changed[field] = value;
        assert_eq!(read(&changed.to_string(), Some(COMMIT)), Err(Unattested::Other(field)));
        // A judge re-runs a stand-in commit.
        assert_eq!(read(&changed.to_string(), None).is_ok(), field == "commit", "{field}");
    }
}

#[test]
fn text_that_is_no_transcript_is_refused_in_few_words() {
    let long = passing().to_string().replace("launchpad-gate/1", &"é".repeat(10_000));
    for text in ["", "{}", "[]", "All tests passed.", &long] {
        let why = read(text, Some(COMMIT)).unwrap_err();
        assert!(matches!(why, Unattested::Unreadable(_)), "{why}");
        assert!(why.to_string().chars().count() < 300, "{why}");
    }
}

#[test]
fn a_result_must_follow_from_the_checks() {
    let passed = check("passed", &["passed", "skipped"]);
    let cases = [
        ("pass", vec![passed.clone()], Ok(GateResult::Pass)),
        ("fail", vec![passed.clone(), check("timeout", &[])], Ok(GateResult::Fail)),
        ("fail", vec![], Ok(GateResult::Fail)),
        ("fail", vec![passed.clone()], Err(Unattested::Inconsistent)),
        ("pass", vec![], Err(Unattested::Inconsistent)),
        ("pass", vec![passed, check("error", &[])], Err(Unattested::Inconsistent)),
        ("pass", vec![check("passed", &[])], Err(Unattested::Inconsistent)),
        ("pass", vec![check("passed", &["skipped"])], Err(Unattested::Inconsistent)),
        ("pass", vec![check("passed", &["passed", "failed"])], Err(Unattested::Inconsistent)),
    ];
    for (result, checks, expected) in cases {
        let text = transcript(result, &checks).to_string();
        assert_eq!(read(&text, Some(COMMIT)), expected, "{text}");
    }
}

#[test]
fn a_pass_is_believed_exactly_when_tests_ran_and_nothing_failed_or_was_touched() {
    let status = prop_oneof![4 => Just("passed"), 1 => select(&["failed", "error", "timeout"])];
    let test = prop_oneof![4 => Just("passed"), 1 => select(&["failed", "skipped"])];
    let checks = vec((status, vec(test, 0..4)), 0..3);
    proptest!(seeded(400), |(checks in checks, touched in proptest::bool::weighted(0.2))| {
        let written: Vec<_> = checks.iter().map(|(status, tests)| check(status, tests)).collect();
        let mut claimed = transcript("pass", &written);
        claimed["harnessTouched"] = touched.into();
        let all_passed = checks.iter().all(|(status, tests)| {
            *status == "passed" && tests.contains(&"passed") && !tests.contains(&"failed")
        });
        let believed = read(&claimed.to_string(), Some(COMMIT)).is_ok();
        prop_assert_eq!(believed, all_passed && !checks.is_empty() && !touched);
    });
}
