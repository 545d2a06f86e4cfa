//! What an honest round's files say. The hashes here come from Python's `hashlib`.

use hotpod_evidence::{File, Verifier, verdicts};
use hotpod_primitives::{Digest, canonical};
use hotpod_wire::transcript::Runner;
use proptest::prelude::*;
use proptest::sample::subsequence;
use serde_json::{Value, json};

use crate::round::{CREATOR, ENTRANTS, NORTH, Played, SOUTH, agent, read, site_key, verify};

/// One field of each item in a list.
fn column(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn an_honest_round_verifies_and_each_check_says_what_held() {
    let played = Played::settled(&ENTRANTS);
    let mut verifier = Verifier::default();
    let verified = verifier.verify(&played.evidence(), None, &[played.receipt(NORTH)]).unwrap();
    assert_eq!(verified.site_key, site_key().public_key());
    let said: Vec<_> =
        verifier.held.iter().map(|held| format!("{}: {}", held.check, held.says)).collect();
    // The opening, 4 commitments, the build's close, 4 reveals, the reveal's close, 2 statements,
    // the tally and the settlement make 15 links.
    assert_eq!(
        said,
        [
            "signature: The settlement is signed by the site's key \
             ea4a6c63e29c520abef5507b132ec5f9954776aebebe7b92421eea691446d22c.",
            "files: The five other files have the hashes that it signed.",
            "record: The record's 15 links form one unbroken chain.",
            "receipt: The receipt for commitment \
             8c2b14a9e4f837e550eaa425744f8b57433c791eaffb092e1b48daa33c4390e5 is link 3 of the record.",
            "commitments: 4 entries sealed in time; each of the 4 revealed gives its commitment.",
            "tally: The judges' order follows from 2 statements (2 signed), none from an entrant's account.",
            "pick: The creator confirmed that order. The winner is south/builder.",
            "awards: The payout gives 3 awards, 1,001 points in all, and the ledger's links pay exactly those.",
        ]
    );
}

#[test]
fn the_opening_fixes_the_brief_and_the_checks() {
    let evidence = Played::settled(&ENTRANTS).evidence();
    let judge = json!({
        "protocol": "hotpod-judge/1", "project": "tide-tables", "round": 1,
        "brief": {
            "title": "High water", "prize": 1001, "criteria": ["It is right"], "weights": [2],
            "text": "Print the tides.",
        },
        "scale": {"min": 0, "max": 10, "outOf": 20}, "runner": Runner::default(),
    });
    let files = json!({
        "protocol": "hotpod-files/1", "project": "tide-tables", "round": 1,
        "base": "ba".repeat(20), "harnessDigest": "33".repeat(32),
        "files": [{"path": "checks/tides.sh", "sha256": "44".repeat(32), "size": 12}],
    });
    assert_eq!(read(&evidence, File::Judge), judge);
    assert_eq!(read(&evidence, File::Files), files);
}

#[test]
fn each_entry_has_its_status_reruns_and_median_points() {
    let entries = &read(&Played::settled(&ENTRANTS).evidence(), File::Benchmark)["entries"];
    assert_eq!(column(entries, "/owner"), json!(["creator", "north", "south", "east"]));
    assert_eq!(
        column(entries, "/status"),
        json!(["validated", "validated", "winner", "ineligible"])
    );
    // With a weight of 2, the median of two judges' points is the sum of their scores.
    assert_eq!(column(entries, "/points"), json!([9, 15, 17, null]));
    assert_eq!(column(entries, "/rerunsPassed"), json!([2, 2, 2, 0]));
    assert_eq!(column(entries, "/setup"), json!([null, {"model": "a model"}, null, null]));
    assert_eq!(entries[3]["attested"]["failures"], json!(["spring tide"]));
}

#[test]
fn each_award_has_its_merkle_proof_and_its_link_in_the_ledger() {
    let file = read(&Played::settled(&ENTRANTS).evidence(), File::Claims);
    let claims = &file["claims"];
    let leaves = [
        "d61c7ce965a00722a2485928b9b6182f971e83b8a38f425d093a7941b7aea1a7",
        "60126b772532d45d3f618324d5c5fb86367ca69ddd34500e8054f864ed3056b0",
        "8c9269686f84e886c8a9b4740f588e1c2131e9abb9e399890752ab3ebe2016a8",
    ];
    let proofs = json!([
        [{"right": leaves[1]}, {"right": leaves[2]}],
        [{"left": leaves[0]}, {"right": leaves[2]}],
        [{"left": "11516b7fac37a02932ea7516ea32c662b136b4e1d912c3ccc0501c87b45455fa"}],
    ]);
    let links = json!([
        "040b512800eb063425d92a6d0b4f0451b2999a4a9b443f07dd7b093e9a09d5fe",
        "c778313b7998803ae555f8c5434b6c3eb271431b6de34d0c6742ab53b904538a",
        "8787aec9ee2f87523ec5a2768c6313bea25773b6f306b7a79b98671068f80056",
    ]);
    assert_eq!(column(claims, "/award/owner"), json!(["south", "north", "creator"]));
    assert_eq!(column(claims, "/award/amount"), json!([601, 250, 150]));
    assert_eq!(column(claims, "/leaf"), json!(leaves));
    assert_eq!(column(claims, "/proof"), proofs);
    assert_eq!(column(claims, "/ledger/hash"), links);
    assert_eq!(file["root"], "5e7cd1ffaf3c6c2e669c569b1d3d9cc1adaf0167937df7cded377c38320961dc");
}

#[test]
fn the_verdicts_name_no_entrant_and_hold_the_bytes_that_each_judge_signed() {
    let evidence = Played::settled(&ENTRANTS).evidence();
    let text = str::from_utf8(&evidence[&File::Verdicts]).unwrap();
    for entrant in ENTRANTS.map(agent) {
        assert!(!text.contains(entrant.owner.as_str()), "{entrant}");
        assert!(!text.contains(&entrant.agent_id.to_string()), "{entrant}");
    }
    let statements = &read(&evidence, File::Verdicts)["jobs"][0]["statements"];
    assert_eq!(column(statements, "/judge/owner"), json!(["west", "centre"]));
    for listed in statements.as_array().unwrap() {
        let signed = canonical::text(&listed["statement"]);
        assert!(text.contains(&signed));
        assert_eq!(listed["statementHash"], json!(Digest::of(signed)));
    }
}

#[test]
fn a_round_in_judging_shows_only_a_count_of_statements_and_cannot_be_settled() {
    let played = Played::revealed(&ENTRANTS);
    let file: Value = serde_json::from_slice(&verdicts::undecided(&played.round).unwrap()).unwrap();
    let job = json!({
        "status": "open", "windowEnds": played.round.timeline.judges_deadline.unwrap(),
        "statementsWithheld": 0, "statements": [],
    });
    assert_eq!(file["jobs"], json!([job]));
    let why = hotpod_evidence::settle(played.sources(), &site_key()).unwrap_err();
    assert_eq!(why.to_string(), "the record ends before the round is settled");
}

#[test]
fn a_round_with_no_entry_has_evidence_too() {
    let evidence = Played::revealed(&[]).evidence();
    assert_eq!(verify(&evidence, &[]).1, None);
    assert_eq!(read(&evidence, File::Verdicts)["jobs"], json!([]));
    // RFC 6962 gives an empty tree the hash of no bytes.
    let root = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    assert_eq!(read(&evidence, File::Claims)["root"], root);
}

#[test]
fn a_ruling_pays_anew_and_keeps_the_links_that_it_took_back() {
    let mut played = Played::settled(&ENTRANTS);
    played.overturn();
    let evidence = played.evidence();
    let (held, failure) = verify(&evidence, &[]);
    assert_eq!(failure, None);
    assert!(held.contains(&"rulings"));
    let file = read(&evidence, File::Claims);
    assert_eq!(column(&file["claims"], "/award/owner"), json!(["north", "creator"]));
    assert_eq!(column(&file["claims"], "/award/amount"), json!([601, 250]));
    assert_eq!(column(&file["claims"], "/ledger/seq"), json!([7, 8]));
    let gained = column(&file["superseded"], "/body/postings/1/amount");
    assert_eq!(gained, json!([601, 250, 150, -601, -250, -150]));
}

#[test]
fn whoever_enters_in_whatever_order_the_files_verify_and_are_the_same_each_time() {
    let fields = subsequence(&ENTRANTS, 2..=4).prop_shuffle();
    proptest!(crate::seeded(12), |(entrants in fields)| {
        let played = Played::settled(&entrants);
        let evidence = played.evidence();
        let receipts: Vec<_> = entrants.iter().map(|&number| played.receipt(number)).collect();
        prop_assert_eq!(verify(&evidence, &receipts).1, None);
        prop_assert_eq!(&evidence, &Played::settled(&entrants).evidence());

        let ranked = [SOUTH, NORTH, CREATOR].into_iter().filter(|number| entrants.contains(number));
        let order: Vec<_> = ranked.map(|number| agent(number).agent_id).collect();
        prop_assert_eq!(&read(&evidence, File::Settlement)["order"], &json!(order));
    });
}
