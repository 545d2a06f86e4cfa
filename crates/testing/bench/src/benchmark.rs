//! What `launchpad benchmark` costs beyond its agents and tests.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output};

use hotpod_testkit::{Repo, binary, output_of};
use serde_json::Value;

use crate::table::{Table, median_ms, time_ms};

const CHECK: &str = "--check=cmp answer tests/expected";
const TASKS: usize = 10;

pub fn measure(table: &mut Table) {
    let home = tempfile::tempdir().unwrap();
    long_history(table, home.path());
    attempts(table, home.path());
}

fn benchmark(repo: &Repo, home: &Path, words: &[&str]) -> Output {
    let mut command = Command::new(binary("launchpad"));
    command.arg("benchmark").args(words).arg("--json");
    command.current_dir(repo.path()).env("LAUNCHPAD_HOME", home).output().unwrap()
}

/// A repository of `files` files, and after that a commit for each list of paths and contents.
fn repository(files: usize, commits: impl Iterator<Item = Vec<(String, String)>>) -> Repo {
    let first =
        (0..files).map(|number| (source_file(number), format!("value = {number}\n").repeat(40)));
    let mut stream = String::new();
    for (second, changes) in (1_700_000_000..).zip([first.collect()].into_iter().chain(commits)) {
        write!(stream, "commit refs/heads/main\ncommitter A <a@example.invalid> {second} +0000\ndata 7\nAnswer\n").unwrap();
        for (path, content) in changes {
            writeln!(stream, "M 644 inline {path}\ndata {}\n{content}", content.len()).unwrap();
        }
    }
    let repo = Repo::empty();
    let file = repo.path().join(".git/stream");
    fs::write(&file, stream).unwrap();
    output_of(repo.command(&["fast-import", "--quiet"]).stdin(File::open(file).unwrap()));
    repo.git(&["reset", "--hard"]);
    repo
}

fn source_file(number: usize) -> String {
    format!("src/part{}/file{number}.py", number / 50)
}

/// No commit changes both a test and code, so all are read and none is tried.
fn long_history(table: &mut Table, home: &Path) {
    let change = |number: usize| {
        let path = if number.is_multiple_of(5) {
            "tests/test_all.py".into()
        } else {
            source_file(number * 7 % 1000)
        };
        vec![(path, format!("value = {number}\n"))]
    };
    let repo = repository(1000, (0..50_000).map(change));
    let ms = time_ms(|| {
        let said = String::from_utf8(benchmark(&repo, home, &["mine", CHECK]).stderr).unwrap();
        assert!(said.contains("Of 50000 commits, none"), "{said}");
    });
    table.within("Reading 50,000 commits for a benchmark's candidates", ms, 10_000.0);
}

fn attempts(table: &mut Table, home: &Path) {
    let task = |number: usize| {
        ["answer", "tests/expected"].map(|path| (path.into(), number.to_string())).into()
    };
    let repo = repository(5000, (0..=TASKS).map(task));
    let run = |words: &[&str]| -> Value {
        let output = benchmark(&repo, home, words);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    };
    run(&["mine", CHECK, &format!("--max={TASKS}")]);
    let repeats = 4;
    let words = ["run", "--yes", "--jobs=1", "--agent=guess=seq 300; printf 1 > answer"];
    let ms = time_ms(|| {
        let result = run(&[&words[..], &[&format!("--repeat={repeats}")]].concat());
        assert_eq!(result["agents"][0]["solved"], repeats, "{result:#}");
    });
    table.within(
        "A benchmark attempt's own cost on 5,000 files, start-up included",
        ms / 40.0,
        200.0,
    );

    let agent =
        repo.path().join(".git/benchmark/attempts").read_dir().unwrap().next().unwrap().unwrap();
    for task in agent.path().read_dir().unwrap().map(|task| task.unwrap().path()) {
        for repeat in repeats + 1..=5000 / TASKS {
            let copy = task.join(repeat.to_string());
            fs::create_dir(&copy).unwrap();
            for file in task.join("1").read_dir().unwrap().map(Result::unwrap) {
                fs::copy(file.path(), copy.join(file.file_name())).unwrap();
            }
        }
    }
    let ms = median_ms(3, || assert_eq!(run(&["report"])["agents"][0]["attempts"], 5000));
    table.within("A benchmark's report of 5,000 attempts", ms, 1000.0);
}
