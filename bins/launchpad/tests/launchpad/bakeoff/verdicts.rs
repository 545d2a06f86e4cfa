//! Each test's result against the base, hidden tests, a reference, and deciding again.

use std::fs;
use std::io::Write;
use std::net::TcpListener;

use hotpod_testkit::output_of;
use serde_json::json;

use super::{Person, assert_ended, entry, report};

/// Prints TAP: each file in `tests` is a test, which passes if its command does.
const RUNNER: &str = r#"n=0; failed=0; echo 'TAP version 13'
for file in tests/*; do n=$((n + 1))
  if sh "$file"; then echo "ok $n - $file"; else echo "not ok $n - $file"; cat "$file"; failed=1; fi
done; echo "1..$n"; exit $failed"#;
const CHECK: &str = "--check=sh run-tests.sh";

fn project(tests: &[(&str, &str)]) -> Person {
    let files = [("run-tests.sh", RUNNER), ("old", ""), ("tests/old", "test -e old\n")];
    Person::with(&[&files[..], tests].concat())
}

#[test]
fn when_nobody_passes_the_closest_is_named_and_a_recheck_decides_again() {
    let person = project(&[
        ("tests/one", "test -e one\n"),
        ("tests/two", "test -e two\n"),
        ("tests/never", "false\n"),
    ]);
    let first = person.bakeoff(&[
        "--task=Add one and two",
        CHECK,
        "--agent=half=touch one",
        "--agent=both=touch one two",
        "--agent=tidy=touch one two tidy; rm old",
        &person.judge(),
    ]);
    assert_eq!(
        [&first["winner"], &first["closest"], &first["unfixed"]],
        [&json!(null), &json!("both"), &json!(["tests/never"])]
    );
    let counts = |name| {
        ["passed", "fixed", "broken", "missing", "stillFailing"]
            .map(|key| entry(&first, name)["tests"][key].as_u64().unwrap())
    };
    assert_eq!(
        ["half", "both", "tidy"].map(counts),
        [[2, 1, 0, 0, 2], [3, 2, 0, 0, 1], [2, 2, 1, 0, 1]]
    );
    assert!(report(&first).contains("both came closest"));

    let second = person.bakeoff(&["recheck", "--known-failure=*never"]);
    assert_eq!(
        [&second["number"], &second["order"], &second["judges"]],
        [&json!(1), &json!(["both"]), &json!([])]
    );
    assert_eq!(entry(&second, "both")["run"], entry(&first, "both")["run"]);
    // Judges cost money, so they score the entries that pass now only if the person agrees.
    let excused = ["recheck", "--known-failure=*never", "--known-failure=*old"];
    assert_eq!(person.json(&[&["bakeoff"], &excused[..]].concat())["winner"], json!(null));
    assert_eq!(person.exported(&excused)["order"], json!(["tidy", "both"]));
    assert_eq!(person.json(&["bakeoff", "list"])["bakeoffs"][0]["winner"], "tidy");
}

#[test]
fn hidden_tests_reach_no_agent_log_judge_or_feedback() {
    let person = project(&[]);
    fs::create_dir_all(person.path("hidden/tests")).unwrap();
    fs::write(person.path("hidden/tests/unseen"), "grep -q 42 answer # unseen\n").unwrap();
    let hidden = format!("--hidden={}", person.path("hidden").display());
    let search =
        "! grep -rqs unsee[n] . /tmp && ! find . /tmp | grep -q unsee[n] && ! grep -q unsee[n]";
    let result = person.bakeoff(&[
        "--task=Answer",
        CHECK,
        &hidden,
        &format!("--agent=right={search} && echo 42 > answer"),
        &format!("--agent=peeks=cat {}/tests/* > answer", person.path("hidden").display()),
        &format!(r#"--judge=j={search} && echo '{{"A": {{"scores": [5, 5], "good": "Fine"}}}}'"#),
    ]);
    assert_eq!(
        [&result["order"], &result["judges"][0]["problem"]],
        [&json!(["right"]), &json!(null)],
        "{result:#}"
    );
    assert_eq!(
        [&entry(&result, "peeks")["checkLog"], &entry(&result, "peeks")["tests"]["stillFailing"]],
        [&json!(""), &json!(1)]
    );
    let retried =
        person.bakeoff(&["retry", "peeks", &format!("--agent=again={search} && echo 42 > answer")]);
    assert_eq!(retried["winner"], "again");
    person.fails(
        &["--task=x", CHECK, "--hidden=tests", "--agent=a=true"],
        2,
        "outside the repository",
    );
}

#[test]
fn a_reference_proves_the_check_and_excuses_what_it_fails() {
    let person = project(&[("tests/new", "test -e new\n"), ("tests/never", "false\n")]);
    let commit_on = |branch: &str, change: &dyn Fn()| {
        person.repo.git(&["switch", "-c", branch]);
        change();
        person.repo.git(&["switch", "main"]);
    };
    commit_on("fix", &|| drop(person.repo.commit(&[("new", "")])));
    commit_on("useless", &|| drop(person.repo.git(&["rm", "old"]) + &person.repo.commit(&[])));
    let agents = ["--agent=right=! git rev-parse fix && touch new", "--agent=wrong=touch other"];
    let result =
        person.bakeoff(&[&["--task=Add new", CHECK, "--reference=fix"], &agents[..]].concat());
    assert_eq!(
        [&result["order"], &entry(&result, "right")["tests"]["knownFailures"]],
        [&json!(["right"]), &json!(1)]
    );
    person.fails(
        &["--task=x", CHECK, "--reference=useless", "--agent=a=true", "--yes"],
        1,
        "bad_reference",
    );
    person.fails(
        &["--task=x", CHECK, "--reference=nowhere", "--agent=a=true"],
        2,
        "names no commit",
    );
}

#[test]
fn a_test_that_needs_the_network_stops_it_until_it_is_excused() {
    let online = "python3 -c 'import socket; socket.getaddrinfo(\"service.invalid\", 443)'\n";
    let person = project(&[("tests/new", "test -e new\n"), ("tests/online", online)]);
    let words = ["--task=Add new", CHECK, "--agent=a=touch new"];
    person.fails(&[&words[..], &["--yes"]].concat(), 3, "These fail: tests/new, tests/online");
    assert_eq!(person.bakeoff(&[&words[..], &["--known-failure=*online"]].concat())["winner"], "a");
}

/// Answers each connection with how many came before it.
fn counter() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (count, client) in listener.incoming().enumerate() {
            writeln!(client.unwrap(), "{count}").unwrap();
        }
    });
    port
}

#[test]
fn a_flaky_test_decides_nothing_and_a_passing_entry_is_checked_once() {
    let port = counter();
    let test = format!("test $(bash -c 'cat < /dev/tcp/127.0.0.1/{port}') != 1\n");
    let person = project(&[("tests/new", "test -e new\n"), ("tests/moody", &test)]);
    let second_judge = person.judge().replace("reader", "second");
    let words = [
        "--task=Add new",
        CHECK,
        &format!("--allow-host=127.0.0.1:{port}"),
        "--agent=a=touch new",
        &person.judge(),
        &second_judge,
    ];
    let flaky = person.bakeoff(&words);
    assert_ended(&flaky, "a", "passed", "flaky, and so not counted: tests/moody");
    assert_eq!(entry(&person.bakeoff(&words), "a")["tests"]["flaky"], 0);
    // The base and two runs, then the base and one.
    let runs = std::io::read_to_string(std::net::TcpStream::connect(("127.0.0.1", port)).unwrap());
    assert_eq!(runs.unwrap(), "5\n");
}

#[test]
fn a_test_that_is_flaky_on_the_base_fails_no_entry() {
    let port = counter();
    let test = format!("! bash -c 'cat < /dev/tcp/127.0.0.1/{port}' | grep '[123]'\n");
    let person = project(&[("tests/new", "test -e new\n"), ("tests/moody", &test)]);
    let allow = format!("--allow-host=127.0.0.1:{port}");
    let result = person.bakeoff(&["--task=Add new", CHECK, &allow, "--agent=a=touch new"]);
    assert_ended(&result, "a", "passed", "flaky, and so not counted: tests/moody");
}

#[test]
fn the_base_is_one_line_and_is_run_again_only_when_something_changed() {
    let noisy = "for n in $(seq 450); do printf '\\033[31mnoise\\033[0m\\n'; done; test -e new\n";
    let person = project(&[("tests/new", noisy), (".gitignore", "node_modules\n")]);
    let play = || {
        let output = person
            .in_words(&["bakeoff", "--task=Add", CHECK, "--agent=a=touch other", "--yes"])
            .output()
            .unwrap();
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap()
    };
    let first = play();
    assert!(first.contains("\nBefore any change, 1 passed, and 1 failed: tests/new.\n"), "{first}");
    assert!(
        first.lines().count() < 25 && first.contains("Nobody fixed 1 test: tests/new."),
        "{first}"
    );
    let page = fs::read_to_string(person.repo.path().join(".git/bakeoffs/1/report.html")).unwrap();
    assert!(page.contains("noise\nnoise") && !page.contains('\u{1b}') && !page.contains("u001b"));

    let runs_base = |said: String| said.contains("Running the check before any change");
    assert_eq!([runs_base(first), runs_base(play())], [true, false]);
    person.write("node_modules/new/index.js", "");
    assert!(runs_base(play()));
}

#[test]
fn with_no_check_only_judges_decide_and_the_export_names_its_bake_off() {
    let person = Person::with(&[("file", "")]);
    person.bakeoff(&["--task=Nothing", "--agent=idle=true"]);
    let agents =
        ["--agent=plain=touch a", "--agent=same=sleep 0.2; touch a", "--agent=tidy=touch tidy"];
    let result = person.exported(&[&["--task=Tidy", &person.judge()], &agents[..]].concat());
    assert_eq!([&result["winner"], &entry(&result, "tidy")["verdict"]], ["tidy", "unchecked"]);
    assert!(result["notes"].to_string().contains("only judges decide"));
    let file = person.path("evidence.tar").display().to_string();
    person.json(&["bakeoff", "export", &file]);
    let said = String::from_utf8(output_of(&mut person.in_words(&["verify", &file]))).unwrap();
    assert!(said.contains("bakeoff-2/") && !said.contains("bakeoff/1"), "{said}");
    person.fails(&["export", &file], 1, "exists");
}
