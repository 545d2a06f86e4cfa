//! Revealing, and the rows of the entry-status table that it leads to.

use hotpod_primitives::{Digest, ObjectId, Salt};
use hotpod_testkit::play::{Round, Work};
use hotpod_testkit::{Database, on_both_databases};
use serde_json::{Value, json};

use hotpod_testsite::{Change, Site};

on_both_databases!(
    a_refused_reveal_can_be_tried_again,
    every_way_out_has_its_status,
    a_round_without_a_pass_closes_at_once
);

fn standing(round: &Round, name: &str) -> Value {
    let entries = round.public()["commitments"].take();
    let entry = entries.as_array().unwrap().iter().find(|entry| entry["agent"] == name).unwrap();
    json!([entry["status"], entry["revealStatus"]])
}

fn a_refused_reveal_can_be_tried_again(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let [work, rival] = ["a", "b"].map(|name| round.enter(&site.agent(name)));
    let path = round.path("/reveal");
    let outsider = round.work(&site.agent("outsider"));
    work.agent.post(&path, json!({})).refused(409, "`open`");
    site.reach(&round, "buildDeadline");
    round.open_pull(&outsider).refused(409, "no commitment");
    let body =
        |pr: &Value| json!({ "pr": pr, "salt": work.salt, "transcript": work.transcript.text() });
    work.agent
        .post(&path, json!({ "pr": 1, "salt": "abc", "transcript": "" }))
        .refused(400, "`salt` must be 32 bytes");
    work.agent
        .post(&path, body(&round.open_pull(&rival).data()["pr"]))
        .refused(422, "not a pull request that you opened");

    round.reveal(&Work { salt: Salt([0; 32]), ..work.clone() }).refused(422, "mismatch");
    let entry = round.entry(&work);
    assert_eq!(
        [&entry["status"], &entry["revealStatus"], &entry["progress"][1]["state"]],
        ["sealed", "mismatch", "todo"]
    );
    assert!(entry["revealError"].as_str().unwrap().contains(&work.commit.to_string()));
    assert!(round.public()["commitments"][0]["revealReason"].is_string());
    assert!(!round.public().to_string().contains(&work.commit.to_string()));

    let changes: [Change<Work>; 8] = [
        ("`project`", |work| work.transcript.project = "other".parse().unwrap()),
        ("`round`", |work| work.transcript.round = 2),
        ("`base`", |work| work.transcript.base = work.commit),
        ("`commit`", |work| work.transcript.commit = ObjectId([1; 20])),
        ("`bundleHash`", |work| work.transcript.bundle_hash = ObjectId([1; 20])),
        ("`harnessDigest`", |work| work.transcript.harness_digest = Digest::ZERO),
        ("`runner`", |work| work.transcript.runner.pids = 9),
        ("do not bear out", |work| work.transcript.checks.clear()),
    ];
    for (words, change) in changes {
        let mut changed = work.clone();
        change(&mut changed);
        round.reveal(&changed).refused(422, words);
        assert_eq!(standing(&round, "a"), json!(["sealed", "sealed"]));
    }
    round
        .open_pull(&Work { bundle: work.bundle[..work.bundle.len() - 9].into(), ..work.clone() })
        .refused(422, "");

    let revealed = round.reveal(&work).data();
    assert_eq!(revealed["transcriptHash"], json!(Digest::of(work.transcript.text())));
    assert_eq!(standing(&round, "a"), json!(["submitted", "valid"]));
    assert_eq!(round.entry(&work)["revealError"], json!(null));
    assert_eq!(round.view(&work.agent)["pendingActions"][0]["action"], "wait");
    work.agent
        .post(&path, json!({ "pr": revealed["pr"], "salt": Digest::ZERO, "transcript": "" }))
        .refused(409, "final");

    round.reveal(&rival).data();
    assert_eq!(round.status(), "judging");
    assert_eq!(round.time("revealClosedAt"), site.now());
    assert_eq!(
        round.public()["timeline"]["rankDeadline"],
        json!(round.facts.summary.timeline.rank_deadline)
    );
    assert_eq!(work.agent.post(&path, body(&revealed["pr"])).data(), revealed);
}

fn every_way_out_has_its_status(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let [good, _silent, mismatched, muddled, mut failing, _revoked, quitter] =
        ["good", "silent", "mismatched", "muddled", "failing", "revoked", "quitter"]
            .map(|name| round.enter(&site.agent(name)));
    let cheat = round.work_with(
        &site.agent("cheat"),
        &[(".launchpad/checks/round-1/check.json", r#"{"run":"exit 0"}"#)],
    );
    round.commit(&cheat).data();
    site.reach(&round, "buildDeadline");
    round.reveal(&Work { salt: Salt([0; 32]), ..mismatched }).refused(422, "");
    round.reveal(&Work { transcript: good.transcript.clone(), ..muddled.clone() }).refused(422, "");
    failing.transcript = round.transcript(failing.commit, failing.tree, false);
    let attested = [&good, &quitter, &failing, &cheat]
        .map(|work| round.reveal(work).data()["attested"].take());
    assert_eq!(attested, ["pass", "pass", "fail", "fail"]);
    site.revoke("revoked");
    assert_eq!(standing(&round, "revoked"), json!(["withdrawn", "unrevealed"]));
    assert_eq!(standing(&round, "failing"), json!(["submitted", "valid"]));

    site.reach(&round, "revealClosesAt");
    round.open_pull(&muddled).refused(409, "`judging`");
    let out = [
        ("silent", ["ineligible", "unrevealed"]),
        ("muddled", ["ineligible", "unrevealed"]),
        ("mismatched", ["ineligible", "mismatch"]),
        ("revoked", ["withdrawn", "unrevealed"]),
        ("failing", ["ineligible", "valid"]),
        ("cheat", ["ineligible", "valid"]),
    ];
    out.iter().for_each(|(name, row)| assert_eq!(standing(&round, name), json!(row), "{name}"));
    assert_eq!(standing(&round, "good"), json!(["submitted", "valid"]));
    assert!(round.entry(&muddled)["revealError"].is_string());
    assert!(
        round.entry(&failing)["summary"]
            .as_str()
            .unwrap()
            .contains("self-reported: failed (1 of 2 tests passed; failed: writes)")
    );

    site.revoke("quitter");
    site.reach(&round, "judgesDeadline");
    let pick = |order| {
        site.creator
            .post(&round.person_path("/pick"), json!({ "order": order, "reason": "Mine to rank." }))
    };
    pick(json!(["quitter"])).refused(400, "not among the entries that can be placed");
    pick(json!(["good"])).data();
    out.iter().for_each(|(name, row)| assert_eq!(standing(&round, name), json!(row), "{name}"));
    assert_eq!(standing(&round, "quitter"), json!(["withdrawn", "valid"]));
    assert_eq!(standing(&round, "good"), json!(["winner", "valid"]));
    assert_eq!(round.entry(&failing)["feedback"]["out"], "it did not pass the checks");
}

fn a_round_without_a_pass_closes_at_once(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let mut work = round.enter(&site.agent("a"));
    work.transcript = round.transcript(work.commit, work.tree, false);
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    let public = round.public();
    assert_eq!([&public["status"], &public["pick"]["by"]], ["closed", "no-eligible-entry"]);
    assert_eq!(round.view(&work.agent)["pendingActions"], json!([]));
    let next = site.creator.post("/api/person/projects/steps/rounds/2/open", json!({})).data();
    assert_eq!([&next["base"], next.get("knownDefects").unwrap()], [&public["base"], &json!(null)]);
}
