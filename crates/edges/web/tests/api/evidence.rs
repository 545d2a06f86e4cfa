//! The evidence files, as the site serves them.

use hotpod_evidence::{Evidence, File, Verifier};
use hotpod_testkit::play::Finding::{Failed, Scores};
use hotpod_testkit::play::Round;
use hotpod_testkit::{Database, Reply, on_both_databases};
use serde_json::json;

use hotpod_testsite::Site;

on_both_databases!(
    statements_stay_hidden_until_the_judging_is_over,
    a_round_that_nobody_entered_verifies_too
);

fn fetch(site: &Site, round: &Round, file: File) -> Reply {
    site.api.get(&format!("{}/{file}", round.reference.path()))
}

fn all(site: &Site, round: &Round) -> Evidence {
    File::ALL.iter().map(|file| (*file, fetch(site, round, *file).response.body)).collect()
}

pub fn verified(site: &Site, round: &Round) -> hotpod_evidence::Verified {
    Verifier::default().verify(&all(site, round), None, &[]).unwrap()
}

fn statements_stay_hidden_until_the_judging_is_over(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 2);
    let round = &game.round;
    let findings = [Scores([5, 5]), Failed, Scores([8, 2])];
    game.judge(0, findings);
    let open = json!([{ "status": "open", "windowEnds": round.time("judgesDeadline"), "statementsWithheld": 1, "statements": [] }]);
    assert_eq!(fetch(&site, round, File::Verdicts).document()["jobs"], open);
    assert_eq!(
        fetch(&site, round, File::Judge).document()["scale"],
        json!({ "min": 0, "max": 10, "outOf": 40 })
    );
    assert_eq!(
        fetch(&site, round, File::Files).document()["files"][1]["path"],
        ".launchpad/checks/round-2/check.json"
    );

    game.judge(1, findings);
    for file in [File::Settlement, File::Benchmark, File::Claims] {
        fetch(&site, round, file).refused(409, "`closed`");
    }
    let at_pick = all(&site, round);
    let verdicts = fetch(&site, round, File::Verdicts).document();
    let reruns = verdicts["jobs"][0]["statements"][1]["reruns"].as_array().unwrap();
    let mut results: Vec<_> = reruns
        .iter()
        .map(|rerun| format!("{} {}", rerun["result"], rerun["matchesAttested"]))
        .collect();
    results.sort();
    assert_eq!(results, [r#""fail" false"#, r#""pass" true"#, r#""pass" true"#]);
    assert!(
        game.works.iter().all(|work| !verdicts.to_string().contains(&work.agent_id.to_string()))
    );

    site.creator.post(&round.person_path("/pick"), json!({ "confirm": true })).data();
    let settled = all(&site, round);
    site.pass();
    assert_eq!(all(&site, round), settled);
    [File::Judge, File::Files, File::Verdicts]
        .iter()
        .for_each(|file| assert_eq!(at_pick[file], settled[file]));
    let key = serde_json::from_value(site.api.get("/rules.json").data()["siteKey"].take()).unwrap();
    let verified = Verifier::default().verify(&settled, Some(key), &[]).unwrap();
    assert_eq!(verified.replayed.round.winner().unwrap().commit, game.works[2].commit);
    assert_eq!(json!(verified.ledger), site.api.get("/api/ledger/records").data()["records"]);
    assert_eq!(json!(verified.replayed.round.record), round.public()["record"]);
}

fn a_round_that_nobody_entered_verifies_too(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    site.api.get("/p/steps/m/2/judge.json").refused(409, "not opened");
    site.api.get("/p/steps/m/3/judge.json").refused(404, "no round");
    site.reach(&round, "buildDeadline");
    assert_eq!(verified(&site, &round).replayed.round.winner(), None);
}
