//! Runs: their statistics, what a kill or a budget leaves, judges, and the report's forms.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use hotpod_loopback::{Reply, Seen, Server};
use hotpod_testkit::{eventually, npm, output_of};
use serde_json::{Value, json};

use super::{Person, SOLVER, UNITTEST, column, score, solver};

/// Prefers the entry that does not multiply by nought.
const JUDGE: &str = r#"--judge=reader=mark() { grep -q 'x [*] 0' "entries/$1/calc.py" && echo 2 || echo 9; }
    row() { echo "\"$1\": {\"scores\": [$(mark $1), 5], \"good\": \"Read.\"}"; }
    echo "{$(row A), $(row B)}""#;

#[test]
fn a_run_says_who_is_better_and_how_well_a_judge_picks() {
    let person = Person::with_calculator(&[2, 3, 4, 5, 6, 7, 8]);
    person.commit("Empty", &[]);
    let mined = person.mine(UNITTEST);
    let hostile = "<script>alert(1)</script> | *eight*\n\nMultiply by 8\n";
    person.write(person.task_folder(&mined["tasks"][0]).join("task.md"), hostile);
    let agents = [solver("strong", 9), solver("weak", 3)];
    person.fails(&["run", &agents[0]], 2, &["7 tasks", "--yes"]);

    let result = person.run(&[&agents[0], &agents[1], JUDGE]);
    assert_eq!(column(&result["agents"], "name"), ["strong", "weak"]);
    assert_eq!([score(&result, "strong"), score(&result, "weak")], [(7, 7), (1, 7)]);
    let close = |pointer: &str, expected: f64| {
        let found = result.pointer(pointer).unwrap().as_f64().unwrap();
        assert!((found - expected).abs() < 1e-4, "{pointer} is {found}");
    };
    close("/agents/0/interval/0", 0.6457);
    close("/agents/1/rate", 1.0 / 7.0);
    close("/pairs/0/p", 0.031_25);
    close("/bakeoff/rate", 1.0);
    assert_eq!(
        (&result["pairs"][0]["wins"], &result["pairs"][0]["losses"]),
        (&json!(6), &json!(0))
    );
    let judge = json!({"name": "reader", "picks": 6, "right": 6, "rate": 1.0, "chance": 0.5, "costUsd": null});
    assert_eq!(result["judges"], json!([judge]));
    assert_eq!(person.json(&["report"]), result);

    let printed =
        |words: &[&str]| String::from_utf8(output_of(&mut person.command(words))).unwrap();
    assert!(
        printed(&["report"]).contains("strong solved 100% of 7 tasks, and is clearly the best.")
    );
    let markdown = printed(&["report", "--markdown"]);
    assert!(
        markdown.contains(r"| \<script\>alert(1)\</script\> \| \*eight\* | 1/1 | 0/1 |"),
        "{markdown}"
    );
    let page = format!("file://{}", result["report"].as_str().unwrap());
    hotpod_testkit::Person::start(&npm::browser().join("benchmark.js"), &[&page]).finish();
}

#[test]
fn after_a_kill_or_a_new_agent_only_what_is_left_is_done() {
    let person = Person::with_calculator(&[2, 3]);
    person.mine(UNITTEST);
    let agent =
        format!("--agent=slow=cat /proc/sys/kernel/random/uuid; sleep 0.3; BELOW=3; {SOLVER}");
    let words = ["run", "--yes", "--jobs=1", "--repeat=2", &agent];
    let mut running = person.command(&words).stderr(Stdio::null()).spawn().unwrap();
    eventually("the first attempt", || person.attempt_files("attempt.json").pop());
    person.fails(&words, 3, &["Another command"]);
    running.kill().unwrap();
    running.wait().unwrap();
    let saved = person.attempt_files("transcript.jsonl");
    assert!(saved.len() < 4);

    assert_eq!(score(&person.json(&words), "slow"), (2, 4));
    let all = person.attempt_files("transcript.jsonl");
    assert!(all.len() == 4 && saved.iter().all(|transcript| all.contains(transcript)));

    person.write("prompt.md", "\u{feff}Multiply by 2, always.\r\n");
    let told = "--agent=told=head -1 | grep -x 'Multiply by 2, always.' && echo 'times_2 = lambda x: 2 * x' >> calc.py";
    let result = person.json(&[&words[..], &[told, "--instructions=told=prompt.md"]].concat());
    assert_eq!(score(&result, "told"), (2, 4));
    let later = person.attempt_files("transcript.jsonl");
    assert!(later.len() == 8 && all.iter().all(|transcript| later.contains(transcript)));
}

#[test]
fn a_budget_holds_over_all_runs_of_a_command() {
    let person = Person::with_calculator(&[2, 3]);
    person.mine(UNITTEST);
    let bill = r#"echo '{"type": "result", "result": "Done.", "total_cost_usd": 1.5}'"#;
    let agent = format!("{}; {bill}", solver("paid", 9));
    let run = |budget: &str| {
        let result = person.run(&[&agent, "--repeat=2", "--budget", budget]);
        (
            score(&result, "paid").1,
            result["agents"][0]["costUsd"].as_f64(),
            result["unfinished"][0]["left"].as_u64(),
        )
    };
    assert_eq!(run("4"), (2, Some(3.0), Some(2)));
    assert_eq!(run("4"), (2, Some(3.0), Some(2)));
    assert_eq!(run("$7"), (4, Some(6.0), None));
}

#[test]
fn an_outage_is_waited_out_and_a_bad_key_is_no_failure() {
    let person = Person::with_calculator(&[2, 3]);
    person.mine(UNITTEST);
    let provider = Server::start(|_: &Seen, earlier| {
        let (status, body) = match earlier {
            0 => (529, r#"{"error": {"message": "Overloaded"}}"#),
            1 => (200, r#"{"type": "message", "usage": {"input_tokens": 9, "output_tokens": 1}}"#),
            _ => (401, r#"{"error": {"message": "invalid x-api-key"}}"#),
        };
        Reply::new(status, &[("content-type", "application/json")], body)
    });
    let provider = provider.unwrap();
    let client = person.repo.path().join(".venv/bin/claude");
    let ask = r#"curl -sf -H "x-api-key: $ANTHROPIC_API_KEY" -H "authorization: Bearer $ANTHROPIC_AUTH_TOKEN" -d {} "$ANTHROPIC_BASE_URL/v1/messages""#;
    person.write(&client, &format!("#!/bin/sh\n{ask}\n"));
    person.write(".venv/pyvenv.cfg", "");
    fs::set_permissions(client, Permissions::from_mode(0o755)).unwrap();

    let agent = format!("--agent=model=claude -p < /dev/null || exit; BELOW=9; {SOLVER}");
    let mut run = person.command(&["run", "--yes", "--json", "--jobs=1", &agent]);
    run.env_remove("ANTHROPIC_AUTH_TOKEN").env_remove("CLAUDE_CODE_OAUTH_TOKEN");
    run.env("CLAUDE_CONFIG_DIR", person.dir.path())
        .env("ANTHROPIC_API_KEY", "dummy-key-for-a-mock");
    let printed = output_of(run.env("ANTHROPIC_BASE_URL", provider.url()));
    let result: Value = serde_json::from_slice(&printed).unwrap();
    assert_eq!(score(&result, "model"), (1, 1), "{result:#}");
    assert_eq!(result["unfinished"][0]["left"], 1);
    assert!(column(&result["unfinished"], "reason")[0].contains("invalid x-api-key"));
}
