//! Each state in which an agent can leave a worktree. Nothing half done or unwanted reaches main.

use std::fs;

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use serde_json::json;

use crate::{AUTO, WAITING, each, has, prompt};

/// Leaves the ticket's branch with one commit, and `side` with another that conflicts with it.
const FORKS: &str = "own=$(git branch --show-current); git checkout -qb side; echo side > README; git commit -qam Side
    git checkout -q $own; echo own > README; git commit -qam Own; echo half > half";

#[test]
fn a_git_command_that_stopped_halfway_is_undone_and_the_agent_is_told() {
    let states = [
        ("git rebase side", "a rebase"),
        ("git format-patch -1 --stdout side | git am", "`git am`"),
        ("git cherry-pick side", "a cherry-pick"),
        ("git revert --no-commit HEAD", "a revert"),
        ("git merge side", "a merge"),
        ("git bisect start HEAD main", "a bisection"),
        ("git sparse-checkout set --no-cone /nothing", "a sparse checkout"),
        ("git checkout -q side", "off its branch"),
    ];
    let bench = Workbench::start("true", "pass", AUTO);
    for (run, (command, words)) in (1..).zip(states) {
        bench.repo.commit(&[("README", "one\n")]);
        let script =
            format!("if told 'the turn ended'; then {BUILDS}; else {FORKS}; {command}; true; fi");
        bench.configure(&script, "pass", AUTO);
        let key = bench.file(&ticket("Halfway", BUILT, "none"));
        bench.reaches(run, "done");
        assert!(prompt(&bench, run, 1).contains(words), "{command}");
        assert_eq!(bench.repo.git(&["show", "main:README"]), "own", "{command}");
        assert_eq!(bench.repo.git(&["ls-files", "half"]), "", "{command}");
        let kept = format!("refs/workbench/{key}/unfinished");
        let kept = bench.repo.git(&["for-each-ref", "--format=%(refname)", &kept]);
        assert_eq!(bench.repo.git(&["show", &format!("{kept}:half")]), "half", "{command}");
    }
}

#[test]
fn what_a_failed_merge_or_patch_left_is_sent_back_and_never_merged() {
    let states = [
        (format!("{FORKS}; git merge side; git commit -qam Merged"), "conflict markers are left in README"),
        (
            "echo stashed > README; git stash -q; echo own > README; git commit -qam Own; git stash pop".into(),
            "conflict markers are left in README",
        ),
        (format!("{FORKS}; git diff main side | git apply --reject"), "README.rej"),
        (
            "git init -q inner; git -C inner -c user.name=a -c user.email=a@b commit -q --allow-empty -m In; git add inner; git commit -qm Link".into(),
            "inner is committed as a link",
        ),
    ];
    let bench = Workbench::start("true", "pass", "");
    let main = bench.repo.git(&["rev-parse", "main"]);
    for (run, (script, words)) in (1..).zip(states) {
        let settings = format!("[loop]\nverify_retries = 0\n{AUTO}");
        bench.configure(&format!("{script}; {BUILDS}"), "pass", &settings);
        bench.file(&ticket("Marked", BUILT, "none"));
        has(&bench.reaches(run, "failed")["run"], json!({ "outcome_reason": format!("…{words}") }));
    }
    assert_eq!(bench.repo.git(&["rev-parse", "main"]), main);
}

#[test]
fn whole_work_is_merged_wherever_the_agent_left_it() {
    let states = [
        "git checkout -q --detach",
        "git checkout -q main",
        "git checkout -q --orphan fresh; git commit -qm Fresh",
        "own=$(git branch --show-current); git checkout -q --detach; git branch -qD $own",
        "git update-index --assume-unchanged README; touch /git/index.lock; mkfifo pipe",
    ];
    let bench = Workbench::start("true", "pass", AUTO);
    for (run, command) in (1..).zip(states) {
        let first = "echo first > first-$WORKBENCH_RUN; git add .; git commit -qm First";
        let script = format!("{first}; {command}; {BUILDS}; echo {run} >> README");
        bench.configure(&script, "pass", AUTO);
        bench.file(&ticket("Whole", BUILT, "none"));
        bench.reaches(run, "done");
        let files = bench.get(&format!("/runs/{run}/files"));
        assert_eq!(
            each(&files["files"], "path"),
            format!("README WB-{run} first-{run}"),
            "{command}"
        );
    }
}

#[test]
fn what_setup_writes_is_there_for_checks_and_in_no_commit() {
    let setup = "[worktree]\nsetup = ['echo secret > .env; mkdir -p deps; touch \"deps/a b\"; echo noise >> README']";
    let commits = "[ $WORKBENCH_RUN = 1 ] || { git add -A; git commit -qm All; }";
    let bench =
        Workbench::start(&format!("{BUILDS}; {commits}"), "pass", &format!("{setup}\n{AUTO}"));
    for run in 1..=2 {
        bench.file(&ticket("Set up", &format!("{BUILT} && test -s .env && test -d deps"), "none"));
        bench.reaches(run, "done");
    }
    assert_eq!(bench.repo.git(&["log", "--format=", "--name-only", "--", ".env", "deps"]), "");
    assert_eq!(bench.repo.git(&["show", "main:README"]), "one\ntwo");
}

#[test]
fn an_agents_own_file_in_a_folder_of_setup_is_merged_but_installed_packages_are_not() {
    let setup = "[worktree]\nsetup = ['mkdir config deps; touch config/local.ini; cd deps; touch $(seq 101)']";
    let script = format!("{BUILDS}; echo own > config/defaults.py; echo > deps/cache");
    let bench = Workbench::start(&script, "pass", &format!("{setup}\n{AUTO}"));
    bench.file(&ticket("Set up", BUILT, "none"));
    bench.reaches(1, "done");
    assert_eq!(bench.repo.git(&["ls-files", "config", "deps"]), "config/defaults.py");
}

#[test]
fn doubtful_work_waits_for_a_person_although_approvals_are_automatic() {
    let states = [
        ("kill -9 $$", "did not end well"),
        ("echo > .env; git add -f .env; git commit -qm Env", "your git ignores: .env"),
        (
            "printf '<<<<<<< HEAD\\na\\n=======\\nb\\n>>>>>>> side\\n' > a.md",
            "conflict markers to a.md",
        ),
    ];
    let bench = Workbench::start("true", "pass", AUTO);
    let main = bench.repo.commit(&[(".gitignore", ".env\n")]);
    for (run, (script, words)) in (1..).zip(states) {
        bench.configure(&format!("{BUILDS}; {script}"), "pass", AUTO);
        bench.file(&ticket("Doubtful", BUILT, "none"));
        let notes = bench.reaches(run, WAITING)["test_notes"].to_string();
        assert!(notes.contains(words), "{notes}");
    }
    assert_eq!(bench.repo.git(&["rev-parse", "main"]), main);
    bench.act("merge", json!({ "run": 3 }));
    has(&bench.reaches(4, "done")["run"], json!({ "outcome": "merged" }));
}

#[test]
fn the_reviewer_is_told_of_ignored_files_and_of_a_turn_that_died() {
    let script = format!(
        "{BUILDS}; echo > main.py; echo > local.py; echo > .env; git add -f .env; git commit -qm Env; exit 3"
    );
    let bench = Workbench::start(&script, "pass", "");
    bench.repo.commit(&[(".gitignore", ".env\nlocal.py\n")]);
    bench.file(&ticket("Ignored", BUILT, "none"));
    bench.reaches(1, WAITING);
    let told = prompt(&bench, 1, 1);
    for words in ["your git ignores: .env", "lacks them: local.py", "did not end well", "exit 3"] {
        assert!(told.contains(words), "{words}: {told}");
    }
}

#[test]
fn git_crypt_files_are_text_for_children_and_encrypted_in_every_commit() {
    let reads = "grep -qx old a.secret && grep -qx new b.secret";
    let script = format!(
        "case $WORKBENCH_RUN in
        1) {BUILDS}; git add -A; git commit -qm Own; echo more >> a.secret; echo new > b.secret; git add -A; git commit -qm All; true;;
        2) {BUILDS}; echo plain > c.secret; rm .gitattributes;; esac"
    );
    let bench = Workbench::start(&script, &format!("{reads} && pass"), AUTO);
    let repo = &bench.repo;
    repo.git(&["crypt", "init"]);
    repo.commit(&[
        (".gitattributes", "*.secret filter=git-crypt diff=git-crypt\n"),
        ("a.secret", "old\n"),
        ("same.secret", "same\n"),
    ]);
    bench.file(&ticket("Crypt", reads, "none"));
    bench.reaches(1, "done");
    assert_eq!(each(&bench.get("/runs/1/files")["files"], "path"), "WB-1 a.secret b.secret");
    for name in ["main:a.secret", "main:b.secret"] {
        assert!(repo.git(&["cat-file", "blob", name]).contains("GITCRYPT"));
    }
    assert_eq!(fs::read_to_string(repo.path().join("a.secret")).unwrap(), "old\nmore\n");

    bench.file(&ticket("Bare", BUILT, "none"));
    has(&bench.reaches(2, "failed")["run"], json!({ "outcome_reason": "….secret unencrypted" }));
}

#[test]
fn a_folder_that_the_agents_command_names_is_shown_and_its_stderr_is_kept() {
    let mut bench = Workbench::unstarted();
    for name in ["one", "two"] {
        fs::create_dir(bench.path(name)).unwrap();
        fs::write(bench.path(name).join("note"), name).unwrap();
    }
    let mut implementer =
        bench.seat(r#"cat "$1/note" "${2#--dir=}/note" > WB-1; echo grumble >&2"#);
    let named = [
        json!("agent"),
        json!(bench.path("one")),
        json!(format!("--dir={}", bench.path("two").display())),
    ];
    implementer.as_array_mut().unwrap().extend(named);
    let settings =
        format!("[agents]\nimplementer = {implementer}\nreviewer = {}\n{AUTO}", bench.seat("pass"));
    fs::write(bench.path("home/projects/demo/config.toml"), settings).unwrap();
    bench.restart();
    bench.file(&ticket("Named", BUILT, "none"));
    bench.reaches(1, "done");
    assert_eq!(bench.repo.git(&["show", "main:WB-1"]), "onetwo");
    let turn = &bench.get("/runs/1/turns")["turns"][0]["id"];
    let transcript = bench.get(&format!("/runs/1/turns/{turn}/transcript"));
    has(&transcript["entries"][1], json!({ "tool": "stderr", "text": "…grumble" }));
}
