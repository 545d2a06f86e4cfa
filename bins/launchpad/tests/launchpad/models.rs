//! `judge --auto` and `engine`, with scripts in place of models.

use std::fs;
use std::process::Command;

use hotpod_testkit::{Database, output_of};
use hotpod_testsite::Site;

use crate::site::{User, read_json};

const TOKEN: &str = "a-token-of-twenty-or-more-characters";
const SHEET: &str = r#"row='{"scores": [5, 5], "good": "'$GOOD'"}'; echo "{\"A\": $row, \"B\": $row, \"C\": $row}" > scores.json"#;

#[test]
fn a_client_gets_a_placeholder_alone_and_only_a_good_sheet_is_kept() {
    let site = Site::new(Database::Sqlite);
    let game = site.judging("", 2);
    let judge = User::new(game.judges[0].clone(), "LAUNCHPAD_KEY");
    let programs = judge.cwd.join("bin");
    let config = judge.cwd.join("claude");
    [&programs, &config].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    fs::write(
        config.join(".credentials.json"),
        format!(r#"{{"claudeAiOauth": {{"accessToken": "{TOKEN}"}}}}"#),
    )
    .unwrap();
    fs::write(config.join("history.jsonl"), "").unwrap();
    let auto = |script: &str, options: &str| {
        let install = r#"printf '#!/bin/sh -e\n[ "$1" != --help ] || exit 0\n%s\n' "$0" > claude; chmod +x claude"#;
        output_of(Command::new("sh").args(["-c", install, script]).current_dir(&programs));
        let mut command =
            judge.command(&format!("judge steps/1 --dir d --auto {options}-- claude"));
        command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        let output = command
            .env("CLAUDE_CONFIG_DIR", &config)
            .env_remove("ANTHROPIC_API_KEY")
            .output()
            .unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    for (script, options, code, words) in [
        ("sleep 100", "--timeout 1s ", 3, "time limit"),
        ("echo 'Not logged in'; exit 1", "", 3, "Not logged in"),
        ("echo '{}'", "", 1, "is missing"),
        (&format!("GOOD={TOKEN}; {SHEET}"), "", 1, "quote its credentials"),
        (&format!("echo bad {TOKEN} >&2; exit 1"), "", 3, "bad [credential]"),
        (&format!(r#"echo '{{"{TOKEN}": {{}}}}'"#), "", 1, "quote its credentials"),
        ("true", "--env LAUNCHPAD_KEY ", 2, "no agent gets it"),
    ] {
        let ran = auto(script, options);
        assert!(ran.0 == code && ran.1.contains(words), "{ran:?}");
        assert!(read_json(judge.cwd.join("d/scores.json"))["A"]["scores"][0].is_null());
    }
    let renews = format!(
        r#"echo "$*" | grep -q -e '--safe-mode --restricted'; test ! -e ~/.claude/history.jsonl
        grep -q placeholder ~/.claude/.credentials.json; echo '{{"token": "new"}}' > ~/.claude/.credentials.json; GOOD=Fine; {SHEET}"#
    );
    let ran = auto(&renews, "--submit ");
    assert_eq!(ran.0, 0, "{ran:?}");
    assert_eq!(read_json(config.join(".credentials.json"))["claudeAiOauth"]["accessToken"], TOKEN);
}

#[test]
fn the_engine_sends_a_verifier_s_re_runs_and_a_judge_s_scores() {
    let site = Site::new(Database::Sqlite);
    site.judging("", 2);
    let made = site
        .creator
        .post("/api/person/projects/steps/verifiers", serde_json::json!({"name": "own"}))
        .data();
    let verifier =
        User::new(site.api.with_key(made["key"].as_str().unwrap()), "LAUNCHPAD_JUDGE_KEY");
    assert_eq!(verifier.json("engine --once")["round"], "steps/1");
    assert!(verifier.json("engine --once").is_null());

    let made =
        site.person("bench").post("/api/person/judges", serde_json::json!({"name": "own"})).data();
    let judge = User::new(site.api.with_key(made["key"].as_str().unwrap()), "LAUNCHPAD_JUDGE_KEY");
    judge.fails("engine --once", 2, "usage");
    fs::write(judge.cwd.join("model.sh"), format!("GOOD=Fine; {SHEET}")).unwrap();
    let ran = judge.run("engine --once -- sh model.sh");
    assert!(ran.stdout.contains("Sent the verdict on steps/1"), "{ran}");
}

#[test]
fn a_model_reads_large_entries_whole_in_batches_and_goes_on_after_a_failure() {
    let site = Site::new(Database::Sqlite);
    let round = site.launch("");
    let clone = hotpod_testkit::Repo::clone_of(&round.facts.repo);
    for name in ["a", "b", "c"] {
        let long = format!("{}the-last-line\n", format!("{}\n", name.repeat(99)).repeat(1300));
        let files = [("answer.txt", name), ("long.txt", &long)];
        round.deposit(&round.work_in(&clone, &site.agent(name), &files)).data();
    }
    let judge = User::new(site.agent("judge"), "LAUNCHPAD_KEY");
    site.reach(&round, "buildDeadline");
    // It says how many entries its prompt held to their ends, and what it was called.
    let model = r#"ends=$(grep -o the-last-line | wc -l); [ "$1$ends" != first1 ] || exit 1
        sed -i "s/\[null, null\]/[5, 5]/; s/\"good\": \"\"/\"good\": \"$1 read $ends\"/" scores.json"#;
    fs::write(judge.cwd.join("model.sh"), model).unwrap();
    let ran = judge.run("judge steps/1 --dir d --auto -- sh model.sh first");
    assert!(ran.stderr.contains("gave no scores"), "{ran}");
    let ran = judge.run("judge steps/1 --dir d --auto --submit -- sh model.sh second");
    assert!(ran.stdout.contains("Sent your signed statement"), "{ran}");
    let sheet = read_json(judge.cwd.join("d/scores.json"));
    assert_eq!(
        ["A", "B", "C"].map(|label| &sheet[label]["good"]),
        ["first read 2", "first read 2", "second read 1"]
    );
}
