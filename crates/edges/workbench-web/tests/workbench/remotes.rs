//! Landing on a team's remote, which is a real Gitea that asks for a password.

use std::fs;

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use hotpod_testkit::{Gitea, Repo, eventually};
use serde_json::json;

use crate::{AUTO, WAITING, cli, each, has};

/// A workbench whose repository is on `gitea` as `name`, and a teammate's clone of it.
fn team(gitea: &Gitea, name: &str, script: &str, settings: &str) -> (Workbench, Repo) {
    let mut bench = Workbench::unstarted();
    let url = gitea.repository(name);
    let helper = Gitea::credential_helper();
    // The login is in the person's global settings, which no other call to git reads.
    let global = bench.path("gitconfig");
    bench.repo.git(&["config", "--file", global.to_str().unwrap(), "credential.helper", &helper]);
    bench.variables.push(("GIT_CONFIG_GLOBAL".into(), global.display().to_string()));
    bench.repo.git(&["remote", "add", "origin", &url]);
    bench.repo.git(&["-c", &format!("credential.helper={helper}"), "push", "origin", "main"]);
    let teammate = Repo::empty();
    teammate.git(&["config", "credential.helper", &helper]);
    teammate.git(&["pull", &url, "main"]);
    teammate.git(&["remote", "add", "origin", &url]);
    bench.configure(script, "pass", settings);
    bench.restart();
    (bench, teammate)
}

fn files_on(teammate: &Repo, branch: &str) -> String {
    teammate.git(&["fetch", "origin", branch]);
    teammate.git(&["ls-tree", "--name-only", "FETCH_HEAD"]).replace('\n', " ")
}

fn by_default_nothing_is_pushed(gitea: &Gitea) {
    let (bench, teammate) = team(gitea, "private", BUILDS, AUTO);
    let before = teammate.git(&["ls-remote", "origin"]);
    bench.file(&ticket("Stay", BUILT, "none"));
    bench.reaches(1, "done");
    assert_eq!(teammate.git(&["ls-remote", "origin"]), before);
}

fn an_approved_merge_is_pushed_on_top_of_the_teams_work(gitea: &Gitea) {
    let (bench, teammate) = team(gitea, "merges", BUILDS, "[merge]\npush = 'merge'");
    bench.file(&ticket("Land", BUILT, "none"));
    bench.reaches(1, WAITING);
    assert_eq!(files_on(&teammate, "main"), "README");
    teammate.commit(&[("theirs", "")]);
    teammate.git(&["push", "origin", "main"]);
    bench.act("merge", json!({ "run": 1 }));
    let merged = bench.reaches(2, "done");
    assert_eq!(files_on(&teammate, "main"), "README WB-1 theirs");
    assert_eq!(merged["run"]["merge_sha"], teammate.git(&["rev-parse", "FETCH_HEAD"]));
    assert!(bench.repo.path().join("theirs").exists());

    // A protected branch refuses, and the person's unpushed commit stays theirs.
    let unpushed = bench.repo.commit(&[("unpushed", "")]);
    let rules = "/repos/tester/merges/branch_protections";
    assert_eq!(gitea.api.post(rules, json!({ "rule_name": "main" })).status, 201);
    bench.file(&ticket("Refused", BUILT, "none"));
    bench.reaches(3, WAITING);
    bench.act("merge", json!({ "run": 3 }));
    has(
        &bench.reaches(4, "failed")["run"],
        json!({ "failure_kind": "merge_lock", "outcome_reason": "…protected" }),
    );
    assert_eq!(gitea.api.send("DELETE", &format!("{rules}/main"), b"").status, 204);
    bench.act("requeue", json!({ "ticket": "WB-2" }));
    bench.reaches(5, "done");
    assert_eq!(files_on(&teammate, "main"), "README WB-1 WB-2 theirs");
    assert_eq!(bench.repo.git(&["rev-parse", "main"]), unpushed);
    assert!(cli(&bench, "run 5 --view ledger").contains("pull when you are ready"));

    bench.repo.git(&["config", "credential.helper", ""]);
    bench.file(&ticket("Signed out", BUILT, "none"));
    has(
        &bench.reaches(6, "failed")["run"],
        json!({ "outcome_reason": "…could not be fetched from origin" }),
    );
}

fn a_pushed_branch_waits_until_the_team_has_merged_it(gitea: &Gitea) {
    let (bench, teammate) = team(gitea, "branches", BUILDS, &format!("{AUTO}push = 'branch'"));
    bench.file(&ticket("First", BUILT, "none"));
    bench.file(&ticket("Second", "test -s WB-1", "WB-1"));
    bench.reaches(1, WAITING);
    has(&bench.get("/pulls")["pulls"], json!([{ "stage": "with_team", "pushed_to": "origin" }]));
    bench.act("send-back", json!({ "run": 1, "note": "More" }));
    bench.reaches(2, WAITING);
    assert_eq!(files_on(&teammate, "main"), "README");

    for (number, run, branch, style) in
        [(1, 2, "task/wb-1-first", "squash"), (2, 3, "task/wb-2-second", "merge")]
    {
        bench.reaches(run, WAITING);
        let pulls = "/repos/tester/branches/pulls";
        eventually("Gitea to know the branch", || {
            let opened =
                gitea.api.post(pulls, json!({ "head": branch, "base": "main", "title": "Theirs" }));
            (opened.status == 201).then_some(opened)
        });
        eventually("Gitea to merge", || {
            let merged = gitea.api.post(&format!("{pulls}/{number}/merge"), json!({ "Do": style }));
            (merged.status == 200).then_some(merged)
        });
        teammate.git(&["pull", "origin", "main"]);
        let merge = teammate.git(&["rev-parse", "HEAD"]);
        teammate.commit(&[(&format!("WB-{number}"), "and since then, their own words\n")]);
        teammate.git(&["push", "origin", "main"]);
        cli(&bench, "run-sweep");
        has(&bench.reaches(run, "done")["run"], json!({ "outcome": "merged", "merge_sha": merge }));
    }
    has(&bench.get("/report")["shipped"], json!({ "merged": 2, "abandoned": 0, "failed": 0 }));
}

fn teammates_may_work_on_a_pushed_branch(gitea: &Gitea) {
    let script = format!("{BUILDS}; echo $WORKBENCH_RUN > turn-$WORKBENCH_RUN");
    let (bench, teammate) = team(gitea, "shared", &script, &format!("{AUTO}push = 'branch'"));
    let amend = |branch: &str, file: &str| {
        teammate.git(&["fetch", "origin", branch]);
        teammate.git(&["checkout", "--detach", "FETCH_HEAD"]);
        let commit = teammate.commit(&[(file, "a teammate's words\n")]);
        teammate.git(&["push", "origin", &format!("HEAD:{branch}")]);
        teammate.git(&["checkout", "main"]);
        commit
    };
    let land = |file: &str| {
        let commit = teammate.commit(&[(file, "on main\n")]);
        teammate.git(&["push", "origin", "main"]);
        cli(&bench, "run-sweep");
        commit
    };

    // New work keeps their commit. They then rewrite the agent's line, and squash it all.
    bench.file(&ticket("One", BUILT, "none"));
    bench.reaches(1, WAITING);
    amend("task/wb-1-one", "theirs");
    bench.act("send-back", json!({ "run": 1, "note": "More" }));
    bench.reaches(2, WAITING);
    assert_eq!(files_on(&teammate, "task/wb-1-one"), "README WB-1 theirs turn-1 turn-2");
    teammate.git(&["merge", "--squash", &amend("task/wb-1-one", "WB-1").to_string()]);
    let squashed = land("squashed");
    has(&bench.reaches(2, "done")["run"], json!({ "merge_sha": squashed }));

    // They fast-forward, and go on.
    bench.file(&ticket("Two", BUILT, "none"));
    bench.reaches(3, WAITING);
    teammate.git(&["pull", "--ff-only", "origin", "task/wb-2-two"]);
    let forwarded = teammate.git(&["rev-parse", "HEAD"]);
    land("later");
    has(&bench.reaches(3, "done")["run"], json!({ "merge_sha": forwarded }));
    assert_eq!(each(&bench.get("/runs/3/files")["files"], "path"), "WB-2 turn-3");

    // They write it anew, and only a person can tell.
    bench.file(&ticket("Three", BUILT, "none"));
    bench.reaches(4, WAITING);
    land("WB-3");
    cli(&bench, "mark-merged 4");
    has(&bench.reaches(4, "done")["run"], json!({ "outcome": "merged" }));
}

fn the_contents_of_lfs_files_go_with_a_push(gitea: &Gitea) {
    let script =
        format!("{BUILDS}; echo '*.bin filter=lfs -text' > .gitattributes; echo large > a.bin");
    let (bench, teammate) = team(gitea, "large", &script, &format!("{AUTO}push = 'merge'"));
    fs::create_dir_all(bench.repo.path().join(".git/lfs/objects")).unwrap();
    bench.file(&ticket("Large", BUILT, "none"));
    bench.reaches(1, "done");
    teammate.git(&["-c", "filter.lfs.process=git-lfs filter-process", "pull", "origin", "main"]);
    assert!(teammate.git(&["show", "main:a.bin"]).starts_with("version https://git-lfs"));
    assert_eq!(fs::read_to_string(teammate.path().join("a.bin")).unwrap(), "large\n");
}

/// Gitea is slow to start, so these share one.
#[test]
fn work_lands_on_gitea_as_the_project_says() {
    let gitea = Gitea::start();
    by_default_nothing_is_pushed(&gitea);
    an_approved_merge_is_pushed_on_top_of_the_teams_work(&gitea);
    a_pushed_branch_waits_until_the_team_has_merged_it(&gitea);
    teammates_may_work_on_a_pushed_branch(&gitea);
    the_contents_of_lfs_files_go_with_a_push(&gitea);
}
