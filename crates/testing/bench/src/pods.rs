//! `gate`, `commit` and `judge` at real sizes.

use std::fs;
use std::path::Path;
use std::process::Command;

use hotpod_testkit::{Api, Database, Repo, binary, output_of, play};
use hotpod_testsite::Site;
use serde_json::json;

use crate::table::{Table, median, time_ms};

const FILES: usize = 50_000;
const ENTRIES: u32 = 100;

pub fn measure(table: &mut Table) {
    if table.wants("`gate` and `commit` on 50,000 files") {
        large_tree(table);
    }
    if table.wants("`judge`, 100 entries") {
        many_entries(table);
    }
}

fn launchpad(caller: &Api, home: &Path, dir: &Path, line: &str) -> Vec<u8> {
    let mut command = Command::new(binary("launchpad"));
    command.args(line.split(' ')).current_dir(dir).env("LAUNCHPAD_HOME", home);
    output_of(command.env("LAUNCHPAD_URL", &caller.url).env("LAUNCHPAD_KEY", caller.key()))
}

/// Commits this many small files to the branch `main`, and leaves the work tree as it is.
pub fn add_files(repo: &Repo, count: usize) {
    let mut stream = format!(
        "commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\nfrom {}\n",
        repo.git(&["rev-parse", "HEAD"])
    );
    for number in 0..count {
        let text = format!("value = {number}\n").repeat(40);
        stream +=
            &format!("M 644 inline src/{}/{number}.py\ndata {}\n{text}\n", number / 50, text.len());
    }
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("stream"), stream).unwrap();
    output_of(
        repo.command(&["fast-import", "--quiet"])
            .stdin(fs::File::open(dir.path().join("stream")).unwrap()),
    );
}

fn large_tree(table: &mut Table) {
    let site = Site::new(Database::Sqlite);
    let pod = play::pod("");
    add_files(&pod, FILES);
    let dir = tempfile::tempdir().unwrap();
    play::launch(&site.creator, &pod, "large");

    let agent = site.agent("agent");
    let home = dir.path().join("home");
    let clone = dir.path().join("clone");
    launchpad(&agent, &home, dir.path(), "enter large/1 clone");
    let git = |arguments: &[&str]| drop(output_of(&mut hotpod_testkit::git_in(&clone, arguments)));
    let mut version = 0;
    let mut after_a_change = |line: &str| {
        version += 1;
        fs::write(clone.join("src/0/0.py"), version.to_string()).unwrap();
        git(&["commit", "--all", "--message", "Change a file"]);
        time_ms(|| drop(launchpad(&agent, &home, &clone, line)))
    };
    after_a_change("gate");
    let worktree_ms = time_ms(|| git(&["worktree", "add", "--detach", "../worktree"]));
    for (name, line) in [("gate", "gate"), ("commit", "commit large/1 --no-deposit")] {
        let ms = median((0..3).map(|_| after_a_change(line)).collect());
        table.row(
            &format!("`gate` and `commit` on 50,000 files, the second time: `{name}`"),
            &format!("{ms:.0} ms"),
            &format!("{:.2} × `git worktree add`'s {worktree_ms:.0} ms", ms / worktree_ms),
            "0.5 ×",
            ms <= worktree_ms / 2.0,
        );
    }
}

fn many_entries(table: &mut Table) {
    let site = Site::new(Database::Sqlite);
    let pod = play::pod("");
    let check = json!({"run": "sleep 1", "report": "exit-code"}).to_string();
    pod.commit(&[(".launchpad/checks/round-1/check.json", &check)]);
    let round = play::launch(&site.creator, &pod, "steps");
    let clone = Repo::clone_of(&round.facts.repo);
    for number in 0..ENTRIES {
        let agent = site.agent(&format!("agent-{number}"));
        round.deposit(&round.work_in(&clone, &agent, &[("answer", &number.to_string())])).data();
    }
    site.reach(&round, "buildDeadline");

    let judge = site.agent("judge");
    let dir = tempfile::tempdir().unwrap();
    let mut printed = Vec::new();
    let ms = time_ms(|| {
        printed =
            launchpad(&judge, &dir.path().join("home"), dir.path(), "judge steps/1 --dir desk")
    });
    assert_eq!(
        u32::try_from(String::from_utf8_lossy(&printed).matches(" pass ").count()),
        Ok(ENTRIES)
    );
    let cores = u32::try_from(std::thread::available_parallelism().unwrap().get()).unwrap();
    let checks_ms = f64::from(ENTRIES.div_ceil(cores)) * 1000.0;
    table.row(
        "`judge`, 100 entries with a 1 s check",
        &format!("{:.1} s", ms / 1000.0),
        &format!(
            "{:.2} × the checks' {:.0} s on {cores} cores",
            ms / checks_ms,
            checks_ms / 1000.0
        ),
        "1.2 ×",
        ms <= checks_ms * 1.2,
    );
}
