//! Proving a round's checks.

use hotpod_primitives::ObjectId;
use hotpod_testkit::{Database, on_both_databases, play};
use hotpod_testsite::{Change, Site};
use hotpod_wire::transcript::{CheckStatus, Transcript};
use serde_json::json;

on_both_databases!(a_proof_binds_one_head);

fn a_proof_binds_one_head(database: Database) {
    let site = Site::new(database);
    let pod = play::pod("opens_at: 2027-04-01T09:00:00Z");
    let own = site.agent_of(&site.creator, "own");
    let mut round = play::launch(&site.creator, &pod, "steps");
    let path = round.path("/prepare");
    site.agent("stranger").get(&path).refused(403, "creator");
    let seen = own.get(&path).data();
    assert_eq!(
        (&seen["proof"]["status"], &seen["readiness"]["checksCommitted"]),
        (&json!("none"), &json!(true))
    );
    let is_queued =
        || own.get("/api/me/actions").data()["items"].to_string().contains("prepare-round");
    assert!(is_queued());

    let head: ObjectId = seen["repo"]["head"].as_str().unwrap().parse().unwrap();
    let twin = play::launch(&site.creator, &play::pod(""), "twin");
    round.facts.base = Some(head);
    round.facts.harness_digest = twin.facts.harness_digest;
    let base = round.transcript(head, head, false);
    let reference = round.transcript(ObjectId([1; 20]), head, true);
    let changes: [Change<Transcript>; 6] = [
        ("must be for", |run| run.round = 2),
        ("as its base", |run| run.base = ObjectId([2; 20])),
        ("head itself", |run| run.commit = ObjectId([2; 20])),
        ("untouched", |run| run.harness_touched = true),
        ("pinned runner", |run| run.runner.pids = 1),
        ("`failed`", |run| run.checks[0].status = CheckStatus::Passed),
    ];
    for (words, change) in changes {
        let mut wrong = base.clone();
        change(&mut wrong);
        own.post(&path, json!({"onBase": wrong.text()})).refused(422, words);
    }
    own.post(&path, json!({"onBase": base.text(), "onReference": base.text()}))
        .refused(422, "another commit");
    assert_eq!(
        own.post(&path, json!({"onBase": base.text()})).data()["proof"]["status"],
        "attested"
    );
    own.post(&path, json!({"onBase": base.text(), "onReference": reference.text()})).data();
    assert_eq!((&round.public()["proof"]["status"], is_queued()), (&json!("proven"), false));
    let page = || hotpod_testsite::browser::text(&site.api.get("/p/steps/m/1"));
    assert!(page().contains("pass on a sample solution"));

    pod.commit(&[("later", "")]);
    play::push(&site.creator, &pod, "steps");
    assert_eq!((&round.public()["proof"]["status"], is_queued()), (&json!("stale"), true));
    assert!(page().contains("has changed since the creator last tried them"));
    own.post(&twin.path("/prepare"), json!({"onBase": base.text()})).refused(409, "upcoming");
}
