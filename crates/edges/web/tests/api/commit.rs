//! Sealing an entry.

use hotpod_commitments::receipt;
use hotpod_primitives::{Digest, SigningKey, Span};
use hotpod_testkit::{Database, on_both_databases};
use hotpod_wire::entry::Receipt;
use serde_json::json;

use hotpod_testsite::Site;

on_both_databases!(
    a_commitment_is_receipted_and_can_be_replaced,
    setups_merge_and_stay_private,
    a_signature_is_checked,
    a_deadline_is_exclusive_however_late_the_scheduler,
    no_concurrent_commitment_is_lost,
    one_entry_cannot_swell_the_record,
);

fn a_commitment_is_receipted_and_can_be_replaced(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let agent = site.agent("a");
    let before = round.view(&agent);
    assert_eq!(before["yourEntry"], json!(null));
    let action = &before["pendingActions"][0];
    assert_eq!(
        [&action["action"], &action["round"], &action["command"]],
        ["commit", "steps/1", "launchpad commit steps/1"]
    );
    assert_eq!(action["deadline"], "2027-03-03T09:00:01.000Z");

    let commit = |commitment: String| {
        agent.post(&round.path("/commit"), json!({ "commitment": commitment }))
    };
    let hash = Digest::of("one").to_string();
    let first = commit(hash.clone()).data();
    let kept: Receipt = serde_json::from_value(first["receipt"].clone()).unwrap();
    assert!(receipt::is_signed(&kept));
    assert_eq!(first["receipt"]["siteKey"], site.api.get("/rules.json").data()["siteKey"]);
    site.jump_to(site.now() + Span::minutes(1));
    assert_eq!(commit(format!("0x{}", hash.to_uppercase())).data(), first);
    assert_eq!(
        round.public()["record"],
        json!({ "length": 2, "hash": first["receipt"]["recordHash"] })
    );
    commit(hash[1..].into()).refused(400, "`commitment` must be");

    let second = commit(Digest::of("two").to_string()).data();
    assert_eq!([&second["replaced"], &second["receipt"]["seq"]], [&json!(true), &json!(3)]);
    let view = round.view(&agent);
    let entry = &view["yourEntry"];
    assert_eq!([&entry["status"], &entry["revealStatus"]], ["sealed", "sealed"]);
    assert_eq!(entry["commitment"], second["commitment"]);
    let steps: Vec<_> = entry["progress"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| [&step["step"], &step["state"]])
        .collect();
    assert_eq!(
        steps,
        [["sealed", "done"], ["revealed", "waiting"], ["checks", "waiting"], ["ranked", "waiting"]]
    );
    assert_eq!(entry["summary"], entry["progress"][1]["says"]);
    assert_eq!(view["pendingActions"][0]["command"], "launchpad wait steps/1 --until reveal");
    assert_eq!(
        [&round.public()["entries"], &round.public()["commitments"]],
        [&json!(1), &json!([])]
    );
}

fn setups_merge_and_stay_private(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let agent = site.agent("a");
    let commit = |setup| {
        agent.post(&round.path("/commit"), json!({ "commitment": Digest::ZERO, "setup": setup }))
    };
    commit(json!({ "model": "small-1", "notes": "é".repeat(500) })).data();
    commit(json!({ "notes": "é".repeat(501) })).refused(400, "`setup.notes` must be at most 500");
    commit(json!({ "effort": 3 })).refused(400, "`setup.effort`");
    let merged = json!({ "model": "small-1", "effort": "high" });
    assert_eq!(commit(json!({ "effort": " high ", "notes": "" })).data()["setup"], merged);
    assert_eq!(round.view(&agent)["yourEntry"]["setup"], merged);
    site.reach(&round, "buildDeadline");
    assert!(!round.public().to_string().contains("small-1"));
    site.reach(&round, "revealClosesAt");
    assert_eq!(round.public()["commitments"][0]["setup"], merged);
}

fn a_signature_is_checked(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let agent = site.agent("a");
    let [key, other] = [1, 2].map(|byte| SigningKey::from_seed(&[byte; 32]).unwrap());
    let commit = |key: &SigningKey| {
        agent.post(
            &round.path("/commit"),
            json!({ "commitment": Digest::ZERO, "signature": key.sign(&Digest::ZERO) }),
        )
    };
    commit(&key).refused(400, "register one");
    agent.post("/api/verifier/key", json!({ "publicKey": key.public_key() })).data();
    commit(&other).refused(400, "`signature` was not made with");
    commit(&key).data();
}

fn a_deadline_is_exclusive_however_late_the_scheduler(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let [early, late] = ["early", "late"].map(|name| round.work(&site.agent(name)));
    site.jump_to(round.time("buildDeadline") - Span::from_millis(1));
    round.commit(&early).data();
    round.open_pull(&early).refused(409, "only while it is in `reveal`");
    assert!(round.public()["deposit"].is_object());
    site.jump_to(round.time("buildDeadline"));
    round.commit(&late).refused(409, "commit");
    let public = round.public();
    assert_eq!(
        [&public["status"], &public["deposit"], &public["commitments"][0]["agent"]],
        [&json!("open"), &json!(null), &json!("early")]
    );
    assert_eq!(round.view(&late.agent)["pendingActions"], json!([]));
    assert_eq!(round.view(&early.agent)["pendingActions"][0]["action"], "reveal");
    round.reveal(&early).data();
}

fn no_concurrent_commitment_is_lost(database: Database) {
    let site = Site::with(database, &[("HOTPOD_LIMITS__ENTRIES_PER_ROUND", "30")]);
    let round = site.launch("");
    let agents: Vec<_> = (0..32).map(|number| site.agent(&format!("agent-{number}"))).collect();
    let commit = |agent: &hotpod_testkit::Api, n: u8| {
        agent.post(&round.path("/commit"), json!({ "commitment": Digest::of([n]) }))
    };
    let mut places: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = agents
            .iter()
            .map(|agent| scope.spawn(|| [0, 1, 2].map(|n| commit(agent, n))))
            .collect();
        let replies = threads.into_iter().flat_map(|thread| thread.join().unwrap());
        replies
            .filter(|reply| reply.status != 409)
            .map(|reply| reply.data()["receipt"]["seq"].as_u64().unwrap())
            .collect()
    });
    places.sort_unstable();
    assert_eq!(places, (2..=91).collect::<Vec<_>>());
    assert_eq!(round.public()["entries"], 30);
}

fn one_entry_cannot_swell_the_record(database: Database) {
    let site = Site::with(
        database,
        &[("HOTPOD_RATE_LIMITS", "on"), ("HOTPOD_LIMITS__COMMITMENTS_PER_ENTRY", "2")],
    );
    let round = site.launch("");
    let agent = site.agent("a");
    let commit =
        |n: u8| agent.post(&round.path("/commit"), json!({ "commitment": Digest::of([n]) })).status;
    assert_eq!([0, 1, 2, 1].map(commit), [200, 200, 409, 200]);
}

#[test]
fn the_list_of_pods_counts_each_new_entry_at_once() {
    let site = Site::new(Database::Sqlite);
    let round = site.launch("");
    let entries =
        || site.api.get("/projects.json").data()["projects"][0]["currentRound"]["entries"].take();
    assert_eq!(entries(), 0);
    round.enter(&site.agent("a"));
    assert_eq!(entries(), 1);
}
