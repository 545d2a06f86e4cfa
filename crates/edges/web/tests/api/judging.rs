//! The blind hand-out, statements and the tally.

use base64::prelude::{BASE64_STANDARD, Engine};
use hotpod_primitives::SigningKey;
use hotpod_testkit::play::Finding::{Failed, Flagged, Scores};
use hotpod_testkit::{Database, Repo, on_both_databases};
use hotpod_wire::judge::{Statement, StatementBody};
use serde_json::{Value, json};

use hotpod_testsite::{Change, Site};

on_both_databases!(
    judges_get_entries_blind,
    a_wrong_statement_names_its_field,
    majorities_put_entries_out,
    fifty_judges_at_once_all_count,
    the_judging_ends_without_the_judge_who_never_returns,
);

fn judges_get_entries_blind(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 1);
    let round = &game.round;
    let judge = &game.judges[0];
    game.works[0].agent.get(&round.job_path()).refused(403, "has an entry");
    assert_eq!(game.works[0].agent.get("/api/verifier/judge/rounds").data()["rounds"], json!([]));
    judge.get("/api/verifier/judge/steps/2").refused(409, "`upcoming`");
    assert_eq!(judge.get("/api/verifier/judge/rounds").data()["rounds"][0]["ref"], "steps/1");

    let job = judge.get(&round.job_path()).data();
    assert_eq!([&job["rerun"]["required"], &job["outOf"]], [&json!(true), &json!(40)]);
    assert_eq!(job["windowEnds"], "2027-03-04T06:00:01.000Z");
    let entry = judge.get(&format!("{}/entries/B", round.job_path())).data();
    judge.get(&format!("{}/entries/D", round.job_path())).refused(404, "label");
    let clone = Repo::clone_of(&round.facts.repo);
    std::fs::write(
        clone.path().join("entry"),
        BASE64_STANDARD.decode(entry["bundle"].as_str().unwrap()).unwrap(),
    )
    .unwrap();
    clone.git(&["fetch", "entry", "refs/heads/entry"]);
    assert_eq!(clone.git(&["rev-parse", "FETCH_HEAD^{tree}"]), job["entries"][1]["tree"]);
    assert!(!clone.git(&["log", "-1", "--format=fuller", "FETCH_HEAD"]).contains("tester"));
    assert!(entry["diff"].as_str().unwrap().contains("answer.txt"));

    game.rank();
    let public = round.public().to_string();
    for work in &game.works {
        for secret in [work.agent_id.to_string(), work.commit.to_string()] {
            assert!(!format!("{job}{entry}").contains(&secret));
        }
        for secret in [work.commit, work.tree] {
            assert!(!public.contains(&secret.to_string()));
        }
    }
}

fn a_wrong_statement_names_its_field(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 2);
    let round = &game.round;
    let judge = &game.judges[0];
    let sound = round.statement(judge, &game.works.each_ref().map(|work| (work, Scores([5, 5]))));
    let changes: [Change<Value>; 10] = [
        ("`scores.A.scores[0]`", |body| body["scores"]["A"]["scores"][0] = json!(null)),
        ("`scores.A.scores[0]`", |body| body["scores"]["A"]["scores"][0] = json!(-1)),
        ("`scores.A.scores[1]`", |body| body["scores"]["A"]["scores"][1] = json!(7.5)),
        ("`scores.B.scores` must be", |body| body["scores"]["B"]["scores"][0] = json!(11)),
        ("`scores.B.scores` must be", |body| body["scores"]["B"]["scores"] = json!([5])),
        ("`scores.C.fix` is missing", |body| {
            drop(body["scores"]["C"].as_object_mut().unwrap().remove("fix"))
        }),
        ("`scores.C` is missing", |body| drop(body["scores"].as_object_mut().unwrap().remove("C"))),
        ("`reruns.C` is missing", |body| drop(body["reruns"].as_object_mut().unwrap().remove("C"))),
        ("`reruns.A` has another `bundleHash`", |body| {
            body["reruns"]["A"] = body["reruns"]["B"].clone()
        }),
        ("`reruns.Z` is not a label", |body| body["reruns"]["Z"] = body["reruns"]["B"].clone()),
    ];
    for (words, change) in changes {
        let mut body = sound.clone();
        change(&mut body);
        judge.post(&round.job_path(), body).refused(400, words);
    }

    let key = SigningKey::from_seed(&[1; 32]).unwrap();
    judge.post("/api/verifier/key", json!({ "publicKey": key.public_key() })).data();
    let (findings, _) =
        serde_json::from_value::<StatementBody>(sound.clone()).unwrap().into_parts();
    let agent_id = serde_json::from_value(judge.get("/api/me").data()["agentId"].take()).unwrap();
    let hash = Statement::new(&round.reference, agent_id, findings.clone()).hash();
    let signed = |digest| json!(StatementBody::new(findings.clone(), Some(key.sign(&digest))));
    judge
        .post(&round.job_path(), signed(hotpod_primitives::Digest::ZERO))
        .refused(400, "`signature`");
    let accepted = judge.post(&round.job_path(), signed(hash)).data();
    assert_eq!(accepted, json!({ "round": "steps/1", "statementHash": hash, "signed": true }));

    let mut other = sound;
    other["scores"]["A"]["scores"][0] = json!(6);
    judge.post(&round.job_path(), other).refused(409, "final");
    assert!(
        round.entry(&game.works[0])["progress"][2]["says"]
            .as_str()
            .unwrap()
            .contains("the judges re-run the checks until")
    );
    game.judge(1, [Scores([5, 5]); 3]);
    assert_eq!(round.status(), "pick");
    assert_eq!(judge.post(&round.job_path(), signed(hash)).data(), accepted);
}

fn majorities_put_entries_out(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 3);
    game.judge(0, [Failed, Flagged, Failed]);
    game.judge(1, [Failed, Flagged, Scores([2, 1])]);
    game.judge(2, [Scores([10, 10]), Scores([10, 10]), Flagged]);
    assert_eq!(game.statuses(), ["ineligible", "disqualified", "submitted"]);
    let [failed, _, split] = game.works.each_ref().map(|work| game.round.entry(work));
    assert_eq!(
        [&failed["progress"][2]["state"], &failed["feedback"]],
        [&json!("failed"), &json!(null)]
    );
    assert!(
        failed["summary"]
            .as_str()
            .unwrap()
            .contains("re-run: failed (1 of 2 tests passed; failed: writes)")
    );
    assert!(split["summary"].as_str().unwrap().starts_with("1st in the judges' order"));
    let first = site.creator.get(&game.round.person_path("/pick")).data()["entries"][0].take();
    assert_eq!(
        json!([first["agent"], first["points"], first["rerunsPassed"], first["rerunsFailed"]]),
        json!(["c", 7, 2, 1])
    );

    site.reach(&game.round, "pickDeadline");
    assert_eq!(game.statuses(), ["ineligible", "disqualified", "winner"]);
    let feedback = game.round.entry(&game.works[0])["feedback"].take();
    assert_eq!(
        [&feedback["out"], &feedback["judges"][0]["log"]],
        ["its re-run did not pass", "writes: expected 1, got 2"]
    );
}

fn fifty_judges_at_once_all_count(database: Database) {
    let site = Site::new(database);
    let game = site.judging("pick: judge", 50);
    std::thread::scope(|scope| {
        for judge in 0..50 {
            let game = &game;
            let extra = u32::try_from(judge % 2).unwrap();
            scope.spawn(move || {
                game.judge(judge, [Scores([5, extra]), Scores([6, 0]), Scores([5, 1 - extra])])
            });
        }
        (0..20).for_each(|_| drop(site.api.get("/api/cron/tick").data()));
    });
    // Equal medians and means: the earlier commitment comes first, in whatever order statements came.
    let public = game.round.public();
    let order: Vec<_> =
        public["pick"]["order"].as_array().unwrap().iter().map(|entry| &entry["agent"]).collect();
    assert_eq!(order, ["b", "a", "c"]);
    let feedback = game.round.entry(&game.works[0])["feedback"].take();
    assert_eq!(
        json!([feedback["points"], feedback["judges"].as_array().unwrap().len()]),
        json!([15.5, 50])
    );
    assert_eq!(public["pick"]["by"], "judges");
}

fn the_judging_ends_without_the_judge_who_never_returns(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 3);
    game.judge(0, [Scores([5, 5]); 3]);
    let too_late =
        game.round.statement(&game.judges[1], &game.works.each_ref().map(|work| (work, Failed)));
    site.revoke("judge-3");
    assert_eq!(game.round.status(), "judging");
    site.jump_to(game.round.time("judgesDeadline"));
    game.judges[1].post(&game.round.job_path(), too_late).refused(409, "ended at");
    site.pass();
    assert_eq!(game.round.status(), "pick");
    assert_eq!(game.round.time("pickDeadline"), game.round.time("rankDeadline"));

    let site = Site::new(database);
    let game = site.judging("", 2);
    game.judge(0, [Scores([5, 5]); 3]);
    site.revoke("judge-2");
    assert_eq!(game.round.status(), "pick");
}
