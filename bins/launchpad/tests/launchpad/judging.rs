//! `launchpad judge`, through interruptions, a broken machine and a carelessly saved sheet.

use std::fs;
use std::os::unix::fs::symlink;

use hotpod_loopback::Reply;
use hotpod_testkit::Repo;
use serde_json::{Value, json};

use crate::site::{ROUND, Site, User, lose_answer, read_json, tiny_pod};

const JUDGE: &str = "judge tiny/1 --dir desk";

fn pod() -> Repo {
    let pod = tiny_pod();
    let check = json!({"run": "sh answer", "report": "exit-code", "timeoutSeconds": 3});
    pod.commit(&[(".launchpad/checks/round-1/check.json", &check.to_string())]);
    pod
}

/// With a `bwrap` that never starts anything.
fn on_a_broken_machine(judge: &User) {
    let programs = judge.dir.path().join("programs");
    fs::create_dir(&programs).unwrap();
    symlink(which::which("git").unwrap(), programs.join("git")).unwrap();
    symlink("/bin/false", programs.join("bwrap")).unwrap();
    let output = judge.command(JUDGE).env("PATH", programs).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(3) && said.contains("Nothing was sent"), "{said}");
    judge.fails(&format!("{JUDGE} --submit"), 1, "unfinished");
}

#[test]
fn a_judge_gets_through_whatever_happens_on_the_way() {
    let site = Site::start(&[]);
    let [mut judge, other] = ["judge", "other"].map(|name| site.agent(name));
    let mut entrants = ["sound", "looping", "failing"].map(|name| site.agent(name));
    let private = judge.dir.path().join("private");
    fs::write(&private, "the judge's own").unwrap();
    site.launch(&pod(), "tiny", "15s");
    let answers = ["true", "sleep 100", "echo the entry spoke; exit 1"];
    std::thread::scope(|scope| {
        for (entrant, answer) in entrants.iter_mut().zip(answers) {
            let private = &private;
            scope.spawn(move || {
                entrant.enter(ROUND);
                symlink(private, entrant.cwd.join("notes")).unwrap();
                entrant.work("answer", answer);
                entrant.json("commit tiny/1 --force --no-deposit");
                // Each attests a pass, so that all three come before the judges.
                let mut claim = read_json(entrant.cwd.join("gate-transcript.json"));
                claim["result"] = json!("pass");
                claim["checks"][0]["status"] = json!("passed");
                claim["checks"][0]["tests"] = json!([{"name": "round-1", "status": "passed"}]);
                fs::write(entrant.cwd.join("claim"), claim.to_string()).unwrap();
                entrant.json("wait tiny/1 --until reveal");
                entrant.json("reveal tiny/1 --transcript claim");
            });
        }
    });
    judge.json("wait tiny/1 --until judging");
    entrants[0].fails(JUDGE, 1, "forbidden");
    on_a_broken_machine(&judge);
    // Entries are fetched side by side, so that run may have got them all.
    fs::remove_dir_all(judge.cwd.join("desk")).unwrap();

    // The run stops at the last entry, and the next one does only that entry.
    let cut =
        site.proxy(|seen, _| seen.line.ends_with("/entries/C").then(|| Reply::new(404, &[], "{}")));
    judge.url = cut.url();
    let first = judge.run(JUDGE);
    judge.url = site.server.url().into();
    let second = judge.run(JUDGE);
    assert_eq!((first.code, second.code), (1, 0), "{first}{second}");
    assert!(second.stderr.lines().all(|line| line.starts_with("Entry C")), "{second}");
    let runs = (first.stderr + &second.stderr).matches("Running round 1's checks").count();
    assert_eq!(runs, 4, "only the time-out is tried once more");

    let desk = judge.cwd.join("desk");
    let sheet = read_json(desk.join("scores.json"));
    let label = sheet.as_object().unwrap().keys().next().unwrap();
    assert_eq!(
        sheet,
        json!({label: {"scores": [null], "good": "", "fix": "", "reason": "", "flag": null}})
    );
    let entry = desk.join("entries").join(label);
    assert_eq!(fs::read_to_string(entry.join("answer")).unwrap(), "true");
    assert_eq!(fs::read_to_string(entry.join("notes")).unwrap(), private.to_str().unwrap());
    let tried = judge.run(&format!("{JUDGE} --run {} -- cat answer notes", label.to_lowercase()));
    assert_eq!((tried.code, tried.stdout.as_str()), (1, "true"), "{tried}");

    let submit = format!("{JUDGE} --submit");
    judge.fails(&submit, 1, "invalid_scores");
    let saved =
        format!("\u{feff}{{\"{label}\": {{\r\n\"Scores\": [\"7\"], \"reason\": \"Short.\"}}}}\r\n");
    fs::write(desk.join("scores.json"), &saved).unwrap();
    judge.json(JUDGE);
    assert_eq!(fs::read_to_string(desk.join("scores.json")).unwrap(), saved);
    for line in [JUDGE, &submit] {
        other.fails(&line.replace("desk", desk.to_str().unwrap()), 1, "folder_in_use");
    }

    // This statement ends the judging, and its answer is lost.
    site.server.admin(&["agent", "suspend", "other", "other"]);
    let lossy = site.proxy(|seen, site| {
        seen.line.starts_with("POST /api/verifier/judge").then(|| lose_answer(seen, site))
    });
    judge.url = lossy.url();
    judge.fails(&submit, 3, "unreachable");
    judge.url = site.server.url().into();
    site.creator.json("wait tiny/1 --until pick");
    assert_eq!(judge.json(&submit)["signed"], true);

    let evidence = site.creator.run("pick tiny/1").stdout;
    for part in
        ["gave 7 of 10", "- 7/10", "- Why: Short.", "It cannot be placed", "the entry spoke"]
    {
        assert!(evidence.contains(part), "{part}: {evidence}");
    }
    site.creator.json("pick tiny/1 --confirm");
    let [sound, looping, failing]: [Value; 3] = entrants.map(|entrant| entrant.entry());
    assert_eq!((&sound["status"], &sound["feedback"]["points"]), (&json!("winner"), &json!(7)));
    assert!(looping.to_string().contains("time limit"), "{looping}");
    assert!(failing.to_string().contains("the entry spoke"), "{failing}");
}
