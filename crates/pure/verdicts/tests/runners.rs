//! Holds recording, reading, protection and comparison to the real test runners, in each of their modes.
#![allow(clippy::unwrap_used, reason = "these functions serve only tests")]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use hotpod_test_projects::{Checkout, Project, SampleEntry, verdict};
use hotpod_verdicts::{
    Comparison, Decision, KnownFailures, Observed, Protection, Results, environment_fault,
    recording,
};

/// Runs a command with recording, and gives its results and output.
fn run(checkout: &Checkout, command: &str) -> (Results, String) {
    let support = checkout.root.with_file_name("recording");
    let reports = tempfile::tempdir().unwrap();
    for (path, content) in recording::FILES {
        let path = support.join(path);
        if !path.exists() {
            // Written by a child, since a file that any thread here has open cannot be run.
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let write = ["-c", r#"printf %s "$1" > "$0""#, path.to_str().unwrap(), content];
            assert!(Command::new("sh").args(write).status().unwrap().success());
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    let mut environment = BTreeMap::from([("PATH".to_owned(), checkout.path())]);
    let reports_path = reports.path().to_str().unwrap();
    recording::arrange_at(support.to_str().unwrap(), reports_path, &mut environment);
    let done = Command::new("sh")
        .args(["-c", &format!("exec 2>&1; {command}")])
        .current_dir(&checkout.root)
        .envs(environment)
        // Python takes a file of the same size and second for unchanged.
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .env_remove("CARGO_TARGET_DIR")
        .output()
        .unwrap();

    let recorded = fs::read_dir(&reports).unwrap().map(|file| file.unwrap().path());
    let mut files = Vec::new();
    for path in recorded.chain([checkout.root.join("report.xml")]).filter(|path| path.exists()) {
        files.push((path.display().to_string(), fs::read(&path).unwrap()));
        fs::remove_file(path).unwrap();
    }
    let output = String::from_utf8_lossy(&done.stdout).into_owned();
    let root = checkout.root.to_str().unwrap();
    let code = done.status.code();
    let observed = Observed { command, root, code, output: &output, reports: &files };
    let results = Results::read(&observed);
    let fault = environment_fault(&observed, &results, &|name| name == "twice");
    assert_eq!(fault, None, "{output}");
    (results, output)
}

/// Puts an entry in the work tree as a check would see it.
fn enter(checkout: &Checkout, entry: &SampleEntry, command: &str) {
    let listed = checkout.run("git ls-files");
    let paths: Vec<_> = listed.lines().map(Path::new).collect();
    let original = |path: &Path| {
        let show = || checkout.run(&format!("git show 'HEAD:{}'", path.display())).into_bytes();
        paths.contains(&path).then(show)
    };
    let protection = Protection::new(command, Path::new(""), &paths, &original, &[], true).unwrap();
    checkout.run(&entry.script);
    for path in checkout.run("git ls-files -mo --exclude-standard").lines().map(Path::new) {
        let file = checkout.root.join(path);
        let base = original(path);
        match (protection.decide(path, base.as_deref(), fs::read(&file).ok().as_deref()), base) {
            (Decision::Keep, _) => {}
            (Decision::Restore, None) => fs::remove_file(file).unwrap(),
            (Decision::Restore, Some(bytes)) | (Decision::Replace(bytes), _) => {
                fs::write(file, bytes).unwrap();
            }
        }
    }
}

/// Tries each entry with the project's usual command, and the right fix with each other one. The
/// commands before `first_check` are left to the tests of `launchpad bakeoff`.
fn gives_true_verdicts(name: &str, first_check: usize) {
    let project = Project::named(name);
    let checkout = project.check_out();
    let mut faults = String::new();
    for (index, command) in project.checks.iter().enumerate().skip(first_check) {
        let (base, base_output) = run(&checkout, command);
        assert!(base.is_per_test && !base.passed(), "{command}: {base:#?}\n{base_output}");
        let count = if index == 0 { project.entries.len() } else { 1 };
        for entry in project.entries.iter().take(count) {
            enter(&checkout, entry, command);
            let (results, output) = run(&checkout, command);
            checkout.run("git checkout -q . && git clean -fdq");
            let runs = [results];
            let found = Comparison::of(&base, None, &runs, &KnownFailures::default());
            let lists = [&found.fixed, &found.broken, &found.missing, &found.still_failing];
            let said = verdict(found.passes(), lists.map(Vec::len));
            if said != entry.verdict {
                let SampleEntry { name, verdict, .. } = entry;
                faults += &format!(
                    "`{command}` on {name}: {said}, expected {verdict}\n{found:?}\n{base:?}\n{runs:?}\n{output}\n"
                );
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

macro_rules! projects {
    ($first_check:literal: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            gives_true_verdicts(&stringify!($name).replace('_', "-"), $first_check);
        }
    )*};
}

projects! {
    0: pytest_new_module pytest_nested unittest_new_module node_test_new_module ava tape
    go_new_function junit
}
projects! { 1: pytest unittest node_test jest vitest mocha cargo nextest go }
