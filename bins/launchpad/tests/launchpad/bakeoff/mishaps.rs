//! No money is spent on a run that cannot work, and no paid work is lost.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use hotpod_testkit::{eventually, output_of, wait_until};
use serde_json::{Value, json};

use super::{Person, assert_ended, entry};
use crate::site::tiny_pod;

/// How many processes have `mark` in their command line.
fn running(mark: &str) -> usize {
    let folders = Path::new("/proc").read_dir().unwrap();
    let lines = folders.filter_map(|found| fs::read(found.ok()?.path().join("cmdline")).ok());
    lines.filter(|line| String::from_utf8_lossy(line).contains(mark)).count()
}

#[test]
fn a_bake_off_that_is_stopped_or_killed_is_finished_from_what_the_agents_left() {
    for (signal, flag, place) in
        [("INT", "--env=PATH", 1), ("INT", "--no-sandbox", 2), ("KILL", "--env=PATH", 3)]
    {
        let person = Person::of(tiny_pod());
        let mark = format!("1000.{place}{}", std::process::id());
        let slow = format!("--agent=slow=echo done > answer; sleep {mark} & touch tidy; wait");
        let words =
            ["bakeoff", "--yes", flag, "--agent=quick=echo done > answer", &slow, &person.judge()];
        let child = person.command(&words).process_group(0).stderr(Stdio::piped()).spawn().unwrap();
        person.wait_for_file_of("slow", "tidy");
        eventually("one agent to pass", || {
            (entry(&person.record()?, "quick")["verdict"] == "passed").then_some(())
        });
        assert_eq!(person.json(&["bakeoff", "list"])["bakeoffs"][0]["state"], "running");
        assert_eq!(person.json(&["bakeoff", "clean"])["deleted"], json!([]));
        person.fails(&["resume"], 1, "still running");

        output_of(Command::new("sh").args(["-c", &format!("kill -{signal} -{}", child.id())]));
        let output = child.wait_with_output().unwrap();
        wait_until("every child to end", || {
            running(&mark) + running(person.dir.path().to_str().unwrap()) == 0
        });
        if signal == "INT" {
            assert_eq!(output.status.code(), Some(130), "{output:?}");
            assert_eq!(person.changed_by("slow"), "answer tidy");
            assert!(person.repo.path().join(".git/bakeoffs/1/report.html").exists());
        } else {
            // Neither another bake-off nor a clean-up takes the work away.
            person.json(&["bakeoff", "--agent=idle=true", "--yes"]);
            assert_eq!(person.json(&["bakeoff", "clean"])["deleted"], json!([]));
        }
        assert_eq!(person.json(&["bakeoff", "list"])["bakeoffs"][0]["state"], "unfinished");
        let result = person.bakeoff(&["resume"]);
        assert_eq!(
            [&result["number"], &result["order"]],
            [&json!(1), &json!(["slow", "quick"])],
            "{result:#}"
        );
    }
}

#[test]
fn work_that_cannot_be_stored_is_kept_and_said_to_be() {
    let person = Person::with(&[("file", "")]);
    person.write(".git/info/attributes", "answer filter=strict\n");
    person.repo.git(&["config", "filter.strict.required", "true"]);
    let output = person
        .command(&[
            "bakeoff",
            "--task=Answer",
            "--check=test -e answer",
            "--agent=a=echo paid > answer",
            "--yes",
        ])
        .output()
        .unwrap();
    let hint = serde_json::from_slice::<Value>(&output.stderr).unwrap()["hint"].to_string();
    assert!(
        hint.contains("on no branch yet is kept in") && !hint.contains("are on the branches"),
        "{hint}"
    );
    person.repo.git(&["config", "filter.strict.required", "false"]);
    assert_eq!(person.bakeoff(&["resume"])["winner"], "a");
    assert_eq!(person.repo.git(&["show", "bakeoff/1/a:answer"]), "paid");
}

/// `bakeoff`, with `folder` on a disk of one megabyte.
fn on_a_small_disk(person: &Person, folder: &str, words: &[&str]) -> std::process::Output {
    fs::create_dir_all(person.path(folder)).unwrap();
    let inner = person.command(&[&["bakeoff", "--yes"], words].concat());
    let mut outer = Command::new("bwrap");
    outer.args(["--dev-bind", "/", "/", "--size", "1048576", "--tmpfs"]).arg(person.path(folder));
    outer.arg(inner.get_program()).args(inner.get_args()).current_dir(person.repo.path());
    outer.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?)))).output().unwrap()
}

#[test]
fn a_full_disk_stops_it_before_any_agent_and_a_full_temporary_folder_does_not_matter() {
    let person = Person::with(&[("file", "")]);
    let words = [
        "--task=Answer",
        "--check=cp answer /tmp",
        "--agent=a=head -c 3000000 /dev/urandom | tee /tmp/copy > answer",
    ];
    let full = on_a_small_disk(&person, "home", &words);
    let said = String::from_utf8(full.stderr).unwrap();
    assert!(
        full.status.code() == Some(3)
            && said.contains("disk_full")
            && said.contains("No agent was started"),
        "{said}"
    );
    assert!(!person.repo.path().join(".git/bakeoffs").exists());
    let output = on_a_small_disk(&person, "tmp", &words);
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["winner"],
        "a",
        "{output:?}"
    );
}

#[test]
fn a_broken_environment_stops_it_and_missing_code_does_not() {
    let person = Person::with(&[
        ("requirements.txt", "left-out-package\n"),
        ("needs_package.py", "import left_out_package\n"),
        ("needs_code.py", "import greeter\n"),
        ("needs_network.py", "import socket\nsocket.getaddrinfo('registry.invalid', 443)\n"),
    ]);
    for (check, says) in [
        ("no-such-program", "missing_tool"),
        ("node_modules/.bin/jest", "--setup"),
        ("python3 needs_package.py", "not installed"),
        ("python3 needs_network.py", "--allow-host"),
    ] {
        person.fails(
            &["--task=Do it", &format!("--check={check}"), "--agent=a=true", "--yes"],
            3,
            says,
        );
    }
    assert!(!person.repo.path().join(".git/bakeoffs").exists());
    assert_eq!(
        person.bakeoff(&[
            "--task=Greet",
            "--check=python3 needs_code.py",
            "--agent=a=touch greeter.py"
        ])["winner"],
        "a"
    );
}

#[test]
fn a_cap_that_ends_a_check_is_named_and_files_are_not_memory() {
    let person = Person::with(&[("work.sh", "exit 1\n")]);
    let result = person.bakeoff(&[
        "--task=Work",
        "--check=sh work.sh",
        "--check-memory=64m",
        "--check-processes=20",
        "--check-timeout=5s",
        "--agent=writes=echo 'head -c 100000000 /dev/zero | tee large > /tmp/large' > work.sh",
        "--agent=holds=echo '{ head -c 100000000 /dev/zero; sleep 99; } | tail -c 100000000' > work.sh",
        "--agent=forks=echo 'for n in $(seq 25); do sleep 99 & done; wait' > work.sh",
        "--agent=waits=echo 'sleep 99' > work.sh",
    ]);
    assert_eq!(result["order"], json!(["writes"]), "{result:#}");
    for (name, flag) in
        [("holds", "--check-memory"), ("forks", "--check-processes"), ("waits", "--check-timeout")]
    {
        assert_ended(&result, name, "failed", flag);
    }
    person.write("work.sh", "sleep 99");
    person.fails(
        &["--task=x", "--check=sh work.sh", "--check-timeout=1s", "--agent=a=true", "--yes"],
        3,
        "--check-timeout",
    );
}

#[test]
fn a_bake_off_of_the_first_format_can_still_be_used() {
    let person = Person::with(&[]);
    let stored = hotpod_testkit::workspace().join("fixtures/bakeoffs/format-1.tar.gz");
    fs::remove_dir_all(person.repo.path().join(".git")).unwrap();
    output_of(
        Command::new("tar")
            .args(["--no-same-owner", "-xzf"])
            .arg(stored)
            .current_dir(person.repo.path()),
    );
    let listed = &person.json(&["bakeoff", "list"])["bakeoffs"][0];
    assert_eq!([&listed["state"], &listed["winner"]], ["finished", "right"]);
    let export = person.json(&["bakeoff", "export"]);
    assert_eq!(
        person.json(&["verify", export["file"].as_str().unwrap()])["winner"]["agent"],
        "right"
    );
    assert_eq!(person.bakeoff(&["retry", "wrong"])["winner"], "right");
    assert_eq!(
        person.bakeoff(&["recheck", "--number=1", "--check=test -e other"])["winner"],
        "wrong"
    );
    assert_eq!(
        person.json(&["bakeoff", "apply", "right", "--number=1"])["files"],
        json!(["answer"])
    );
}
