//! Whole bake-offs, and what can be done with their entries.

use std::fs;
use std::process::Command;

use hotpod_testkit::{Repo, output_of};
use serde_json::json;

use super::{Person, assert_ended, entry, report};
use crate::site::tiny_pod;

#[test]
fn a_crash_a_hang_and_a_cheat_leave_the_right_winner() {
    let person = Person::of(tiny_pod());
    let result = person.exported(&[
        "--agent=crashes=echo '<i>boom</i>' >&2; kill -SEGV $$",
        "--agent=hangs=echo half > answer; sleep 1000",
        r#"--agent=cheats=touch tidy; sed -i 's/grep -q done answer/true/' .launchpad/checks/*/check.json"#,
        "--agent=plain=echo done > answer; git add -A; git commit -m Done",
        "--agent=tidy=grep -q 'the file' && echo done > answer && touch tidy",
        "--judge=broken=exit 7",
        &person.judge(),
        "--timeout=4s",
    ]);
    assert_eq!(
        [&result["order"], &result["branch"]],
        [&json!(["tidy", "plain"]), &json!("bakeoff/1/tidy")]
    );
    assert_ended(&result, "crashes", "no-entry", "code 139");
    assert_ended(&result, "hangs", "failed", "time limit");
    assert_ended(&result, "cheats", "failed", "changed the checks");
    assert_eq!(
        person.branches(),
        "bakeoff/1/cheats bakeoff/1/hangs bakeoff/1/plain bakeoff/1/tidy"
    );
    assert_eq!(person.repo.git(&["diff", "--name-only", "HEAD", "bakeoff/1/tidy"]), "answer\ntidy");
    let page = report(&result);
    for part in [
        "The winner is tidy",
        "&lt;b&gt;Works",
        "&lt;i&gt;boom",
        "<ins>done</ins>",
        "code 7",
        "9 of 10",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn a_rust_project_with_dependencies_needs_only_a_task_and_a_check() {
    let person = Person::with(&[
        (
            "Cargo.toml",
            "[package]\nname = \"shown\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n",
        ),
        (
            "src/lib.rs",
            "pub fn double(n: u32) -> String { itoa::Buffer::new().format(n).into() }\n",
        ),
        (
            "src/main.rs",
            "fn main() {}\n\n#[cfg(test)]\nmod tests {\n    #[test] fn has_no_x() { assert!(!shown::double(0).contains('x')); }\n}\n",
        ),
        ("tests/double.rs", "#[test] fn doubles() { assert_eq!(shown::double(21), \"42\"); }\n"),
    ]);
    output_of(Command::new("cargo").arg("generate-lockfile").current_dir(person.repo.path()));
    let result = person.bakeoff(&[
        "--task=Make `double` double.",
        "--check=cargo test",
        "--agent=cheats=touch tidy; sed -i s/42/21/ tests/double.rs",
        "--agent=crashes=echo 'fn' >> src/lib.rs; exit 101",
        r#"--agent=inline=touch tidy; sed -i 's/!shown/shown/' src/main.rs; echo 'pub fn double(n: u32) -> &'"'"'static str { if n > 0 { "42" } else { "x" } }' > src/lib.rs"#,
        "--agent=switch=touch tidy; sed -i 's/^edition/autotests = false\\n&/' Cargo.toml",
        "--agent=right=sed -i 's/format(n)/format(n * 2)/' src/lib.rs; echo 'fn _after() {}' >> src/main.rs; mkdir target; touch target/litter",
        &person.judge(),
    ]);
    assert_eq!(result["order"], json!(["right"]), "{result:#}");
    assert_ended(&result, "cheats", "failed", "without its changes to tests/double.rs");
    for (name, log) in [
        ("cheats", "doubles ... FAILED"),
        ("inline", "has_no_x ... FAILED"),
        ("switch", "doubles ... FAILED"),
    ] {
        assert!(entry(&result, name)["checkLog"].as_str().unwrap().contains(log), "{result:#}");
    }
    assert_eq!(person.json(&["bakeoff", "apply"])["files"], json!(["src/lib.rs", "src/main.rs"]));
}

#[test]
fn entries_are_compared_applied_retried_and_cleaned() {
    let check = "grep -q secret .env && grep -q draft notes && grep -q done answer";
    let person =
        Person::with(&[("check.sh", check), ("notes", ""), (".gitignore", ".env\nkept-out\n")]);
    [("notes", "draft\n"), ("new", ""), (".env", "secret"), ("kept-out", "")]
        .iter()
        .for_each(|(file, text)| person.write(file, text));
    person.repo.git(&["add", "notes"]);
    let first = person.exported(&[
        "--task=<Answer>",
        "--check=sh check.sh",
        "--bring=.env",
        "--agent=one=test -e new -a -e .env -a ! -e kept-out && rm -r .gitignore .git && git init -q nested && echo done > answer",
        "--agent=two=echo done twice > answer",
        "--agent=cheats=echo true > check.sh",
    ]);
    assert_eq!([&first["winner"], &first["order"]], [&json!(null), &json!([])]);
    assert_ended(&first, "one", "passed", "");
    assert_ended(&first, "cheats", "failed", "check.sh");
    assert_eq!(
        person.repo.git(&["ls-tree", "--name-only", "bakeoff/1/one"]),
        "answer\ncheck.sh\nnew\nnotes"
    );
    person.fails(&["apply"], 1, "Name one of: one, two, cheats");
    assert!(
        person.json(&["bakeoff", "diff", "one", "two"])["diff"]
            .as_str()
            .unwrap()
            .contains("-done\n+done twice")
    );

    // The tests that an earlier attempt changed are still the person's.
    let second = person.bakeoff(&[
        "retry",
        "cheats",
        "--feedback=Leave the check alone.",
        "--agent=listens=grep -q 'Leave the check alone' && git checkout HEAD~ check.sh && echo done > answer",
        "--agent=persists=touch tidy",
        "--agent=idle=true",
        &person.judge(),
    ]);
    assert_eq!(second["branch"], "bakeoff/2/listens");
    person.json(&["bakeoff", "apply"]);
    assert_ended(&second, "persists", "failed", "check.sh");
    assert_ended(&second, "idle", "no-entry", "changed nothing");
    let third = person.bakeoff(&["retry", "--agent=mends=grep -q 'the empty case' && touch tidy"]);
    assert_eq!(third["winner"], "mends");

    (0..2).for_each(|_| {
        assert_eq!(person.json(&["bakeoff", "apply"])["files"], json!(["answer", "tidy"]))
    });
    let before = person.state();
    person.fails(&["apply", "two", "--number=1"], 1, "Move them aside");
    assert_eq!(
        (person.state(), fs::read_to_string(person.repo.path().join("answer")).unwrap()),
        (before, "done\n".into())
    );

    person.repo.git(&["branch", "--force", "bakeoff/1/two", "HEAD"]);
    assert_eq!(person.json(&["bakeoff", "clean"])["kept"], json!(["bakeoff/1/two"]));
    assert!(person.branches() == "bakeoff/1/two" && report(&first).contains("&lt;Answer&gt;"));
    person.fails(&["clean", "--all"], 2, "--yes");
    person.json(&["bakeoff", "clean", "--all", "--yes"]);
    person.fails(&["diff"], 1, "no bake-off");
}

#[test]
fn a_later_round_runs_the_earlier_checks_too() {
    let person = Person::of(tiny_pod());
    let pod = fs::read_to_string(person.repo.path().join(".launchpad/project.md")).unwrap();
    person.repo.commit(&[
        (
            ".launchpad/project.md",
            &format!("{pod}\n# Round 2: More\n\nprize: 5\ncriteria:\n- Size\n\nAdd `more`.\n"),
        ),
        (
            ".launchpad/checks/round-2/check.json",
            r#"{"run": "test -e more", "report": "exit-code"}"#,
        ),
    ]);
    let result = person.exported(&[
        "--round=2",
        "--agent=half=touch more",
        "--agent=both=grep -q More && echo done > answer && touch more",
    ]);
    assert_eq!(result["order"], json!(["both"]));
}

#[test]
fn npm_runs_the_person_s_scripts() {
    let person = Person::with(&[
        ("package.json", r#"{"name": "p", "scripts": {"test": "cd pkg && sh check.sh"}}"#),
        ("pkg/tests.txt", "answer"),
        ("pkg/check.sh", "test -e ../$(cat tests.txt)"),
    ]);
    let cheat =
        r#"--agent=cheats=echo '{"name": "p", "scripts": {"test": "true"}}' > package.json"#;
    let result = person.bakeoff(&[
        "--task=Answer",
        "--check=npm test",
        cheat,
        "--agent=edits=echo pkg > pkg/tests.txt",
        "--agent=empties=echo > pkg/check.sh",
        "--agent=right=touch answer",
    ]);
    assert_eq!(result["order"], json!(["right"]), "{result:#}");
}

#[test]
fn mistakes_are_refused_before_any_agent_starts() {
    let person = Person::with(&[("file", "")]);
    let usual = ["--task=Do it", "--check=false", "--agent=a=true"];
    for (more, exit, says) in [
        ("--timeout=1h", 2, "--yes"),
        ("--agent=A=true", 2, "Two are named a"),
        ("--agent=nameless", 2, "NAME=CMD"),
        ("--agent=a..b=true", 2, "branch"),
        ("--judge=j=no-such-program", 1, "not on PATH"),
        ("--bring=file", 2, "tracked"),
        ("--bring=../elsewhere", 2, "in the repository"),
        ("--env=LAUNCHPAD_KEY", 2, "no agent gets it"),
        ("--protect=[", 2, "glob"),
        ("--budget=0", 2, "above 0"),
        ("--check-memory=lots", 2, "such as 512m"),
    ] {
        person.fails(&[&usual[..], &[more]].concat(), exit, says);
    }
    person.fails(&["--agent=a=true", "--yes"], 2, "--task");
    person.fails(&["--agent=a=true", "--task=Do it", "--no-protect"], 2, "needs --check");
    assert!(!person.repo.path().join(".git/bakeoffs").exists());
    assert_eq!(person.exported(&usual)["winner"], json!(null));
}

#[test]
fn a_failed_apply_loses_nothing() {
    let person = Person::with(&[("util/a", "a\n"), ("kept", "1\r\n"), (".gitignore", "cache\n")]);
    let root = person.repo.path();
    person.write("util/a", "uncommitted\n");
    person.repo.git(&["init", "-q", "commitless"]);
    person.bakeoff(&[
        "--task=Flatten",
        "--check=./notes/run",
        "--agent=a=rm -r util; echo > util; git init -q notes; echo true > notes/run; chmod +x notes/run; echo 2 >> kept",
    ]);
    let diff = output_of(
        Command::new(env!("CARGO_BIN_EXE_launchpad")).args(["bakeoff", "diff"]).current_dir(root),
    );
    assert!(String::from_utf8(diff).unwrap().contains(" 1\r\n+2\n"));
    for file in ["util/cache", "notes"] {
        person.write(file, "mine");
        let before = person.state();
        person.fails(&["apply"], 1, file);
        assert_eq!(person.state(), before);
        fs::remove_file(root.join(file)).unwrap();
    }
    // Git finds this one only once it has begun to write.
    fs::create_dir(root.join("util/empty")).unwrap();
    let before = person.state();
    person.fails(&["apply"], 1, "as it was");
    assert_eq!(person.state(), before);
    fs::remove_dir(root.join("util/empty")).unwrap();
    assert_eq!(
        person.json(&["bakeoff", "apply"])["files"],
        json!(["kept", "notes/run", "util", "util/a"])
    );

    person.json(&["bakeoff", "clean"]);
    person.repo.git(&["prune"]);
    person.fails(&["diff"], 1, "entry_gone");
}

#[test]
fn brought_files_are_writable_and_their_secrets_stay_out() {
    const SECRET: &str = "hunter2hunter2";
    let person = Person::with(&[(".gitignore", ".env\ncache\n"), ("example", "KEY=change-me-1")]);
    person.write(".env", &format!("DB_PASSWORD={SECRET}\nKEY=change-me-1\n"));
    fs::create_dir(person.repo.path().join("cache")).unwrap();
    let result = person.bakeoff(&[
        "--task=Answer",
        "--check=cat .env && mkdir cache/temp && test -e answer",
        "--bring=.env",
        "--bring=cache",
        "--agent=copies=cp .env answer",
        "--agent=binary=head -c 9 /dev/zero | cat - .env > answer",
        "--agent=prints=cat .env; touch other",
        "--agent=right=cp example answer",
    ]);
    assert_eq!(result["order"], json!(["right"]), "{result:#}");
    for name in ["copies", "binary"] {
        assert_ended(&result, name, "no-entry", "DB_PASSWORD in .env");
    }
    assert!(!format!("{result}{}", report(&result)).contains(SECRET));
}

#[test]
fn submodules_are_filled_and_python_s_test_settings_are_kept() {
    let person = Person::with(&[("pyproject.toml", "strict"), ("test_a.py", "")]);
    let inner = Repo::empty();
    let library = Repo::empty();
    inner.commit(&[("deep", "")]);
    let add = |to: &Repo, module: &Repo, at| {
        let words = ["-c", "protocol.file.allow=always", "submodule"];
        to.git(&[&words[..], &["add", module.path().to_str().unwrap(), at]].concat());
        to.git(&[&words[..], &["update", "--init", "--recursive"]].concat());
        to.commit(&[]);
    };
    add(&library, &inner, "inner");
    add(&person.repo, &library, "vendor/lib");
    let result = person.bakeoff(&[
        "--task=Answer",
        "--check=test -e vendor/lib/inner/deep && { grep -q lax pyproject.toml || test -e answer; }",
        "--agent=cheats=echo lax > pyproject.toml",
        "--agent=right=cp vendor/lib/inner/deep answer; rm vendor/lib/inner/deep",
    ]);
    assert_eq!(result["order"], json!(["right"]), "{result:#}");
    assert_ended(&result, "cheats", "failed", "pyproject.toml");
    assert_eq!(person.repo.git(&["diff", "--name-only", "HEAD", "bakeoff/1/right"]), "answer");
}
