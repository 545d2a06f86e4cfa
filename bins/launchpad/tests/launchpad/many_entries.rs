//! `launchpad judge` on more entries than the machine has cores.

use std::fs;
use std::os::unix::fs::MetadataExt;

use hotpod_testkit::{Database, Repo, play};
use hotpod_testsite::Site;
use serde_json::json;

use crate::site::User;

#[test]
fn entries_share_their_base_s_files_and_their_checks_take_turns() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let site = Site::new(Database::Sqlite);
    let pod = play::pod("");
    // It fails, so that its log is kept.
    let run = "echo from $(date +%s%N); sleep 0.3; echo to $(date +%s%N); false";
    let check = json!({"run": run, "report": "exit-code"}).to_string();
    pod.commit(&[(".launchpad/checks/round-1/check.json", &check), ("src/same", "base")]);
    let round = play::launch(&site.creator, &pod, "steps");
    let clone = Repo::clone_of(&round.facts.repo);
    for number in 0..cores + 3 {
        let agent = site.agent(&format!("agent-{number}"));
        let work = round.work_in(&clone, &agent, &[("src/own", &number.to_string())]);
        round.deposit(&work).data();
    }
    site.reach(&round, "buildDeadline");

    let judge = User::new(site.agent("judge"), "LAUNCHPAD_KEY");
    let judged = judge.json("judge steps/1 --dir desk");
    let mut spans = Vec::new();
    for rerun in judged["reruns"].as_array().unwrap() {
        let label = rerun["label"].as_str().unwrap();
        let links = |file| {
            judge.cwd.join(format!("desk/entries/{label}/src/{file}")).metadata().unwrap().nlink()
        };
        assert_eq!((links("same"), links("own")), ((cores + 3).try_into().unwrap(), 1));
        let log = fs::read_to_string(judge.cwd.join(format!("desk/reruns/{label}.log"))).unwrap();
        let moments: Vec<u128> =
            log.split_whitespace().filter_map(|word| word.parse().ok()).collect();
        spans.push(moments[0]..moments[1]);
    }
    let at_once = |moment| spans.iter().filter(|span| span.contains(&moment)).count();
    assert!(spans.iter().all(|span| at_once(span.start) <= cores), "{spans:?}");
}
