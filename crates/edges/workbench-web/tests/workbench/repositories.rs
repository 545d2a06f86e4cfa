//! Repositories as people keep them, and agents that use git freely.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hotpod_loopback::{Reply, Server};
use hotpod_testkit::Repo;
use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use serde_json::json;

use crate::{AUTO, WAITING, cli, each, has};

#[test]
fn an_agent_that_leaves_its_branch_loses_no_commit() {
    let implementer = format!(
        "{BUILDS}; git add .; git commit -qm \"Own $WORKBENCH_TICKET\"; git checkout -q main
         [ $WORKBENCH_TICKET = WB-1 ] || {{ git checkout -qb aside; {BUILDS}; git add .; git commit -qm Aside; }}"
    );
    let bench = Workbench::start(&implementer, "pass", AUTO);
    for run in 1..=2 {
        bench.file(&ticket("Wander", BUILT, "none"));
        bench.reaches(run, "done");
    }
    let log = bench.repo.git(&["log", "--format=%s"]);
    assert!(["Own WB-1", "Own WB-2", "Aside"].iter().all(|one| log.contains(one)), "{log}");
    assert_eq!(bench.repo.git(&["ls-files"]), "README\nWB-1\nWB-2");
}

#[test]
fn a_stash_and_a_side_branch_outlast_the_turn() {
    let implementer = format!(
        r#"case $WORKBENCH_RUN in
        1) git checkout -qb idea; echo idea > idea; git add .; git commit -qm Idea; git checkout -q -
           echo spare >> README; git stash push -qm spare; {BUILDS}; git stash -qu;;
        2) git pack-refs --all; touch waiting; await never;;
        *) git stash pop && git stash list > listed;; esac"#
    );
    let mut bench = Workbench::start(&implementer, "pass", AUTO);
    bench.file(&ticket("Stash", BUILT, "none"));
    has(
        &bench.reaches(1, "failed")["run"],
        json!({ "failure_kind": "no_commits", "outcome_reason": "…refs/workbench/WB-1/stash/2" }),
    );
    bench.act("requeue", json!({ "ticket": "WB-1" }));
    crate::await_file(&bench, "WB-1", "waiting");
    bench.restart();
    bench.reaches(3, "done");
    assert_eq!(bench.repo.git(&["show", "main:WB-1"]), "run 1");
    assert_eq!(bench.repo.git(&["show", "main:listed"]), "stash@{0}: On task/wb-1-stash: spare");
    assert_eq!(
        bench.repo.git(&["for-each-ref", "--format=%(subject)", "refs/workbench", "refs/stash"]),
        "Idea\nOn task/wb-1-stash: spare"
    );
    assert!(cli(&bench, "run 3 --view ledger").contains("refs/workbench/WB-1/stash/1"));
    bench.repo.git(&["stash", "apply", "refs/workbench/WB-1/stash/1"]);
    assert!(fs::read_to_string(bench.repo.path().join("README")).unwrap().ends_with("spare\n"));
}

#[test]
fn lfs_files_are_whole_for_children_and_pointers_in_commits() {
    let implementer = "grep -qx old a.bin && echo spoilt > a.bin && git checkout a.bin && grep -qx old a.bin || exit
        echo draft > b.bin; git add -A; git commit -qm Draft; echo new > b.bin";
    let reads = "grep -qx old a.bin && grep -qx new b.bin";
    let reviewer = format!(
        r#"if [ $WORKBENCH_ROLE != judge ]; then {reads} && pass
        else cd entries/A && {reads} && block '{{"A": {{"scores": [8, 7], "reason": "Whole"}}, "B": {{"scores": [3, 4], "reason": "Thin"}}}}'; fi"#
    );
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let server = Server::start(move |_, _| {
        counted.fetch_add(1, Ordering::SeqCst);
        Reply::new(404, &[], "")
    })
    .unwrap();
    let remote = format!("[lfs]\nurl = {}", server.url());
    for (line, settings) in [("", "[broken"), ("Bake-off: implementer, implementer", &remote)] {
        let implementer = format!("{implementer}; echo '{settings}' > .lfsconfig");
        let bench = Workbench::start(&implementer, &reviewer, AUTO);
        let repo = &bench.repo;
        let store = bench.repo.path().join(".git/lfs/objects");
        let lfs = |words: &[&str]| {
            repo.git(&[&["-c", "filter.lfs.process=git-lfs filter-process"], words].concat())
        };
        fs::write(repo.path().join(".gitattributes"), "*.bin filter=lfs -text\n").unwrap();
        for (name, text) in [("unfetched.bin", "far\n"), ("a.bin", "old\n")] {
            drop(fs::remove_dir_all(&store));
            fs::write(repo.path().join(name), text).unwrap();
            lfs(&["add", "."]);
            fs::remove_file(repo.path().join(name)).unwrap();
            fs::write(repo.path().join(name), repo.git(&["show", &format!(":{name}")]) + "\n")
                .unwrap();
        }
        lfs(&["commit", "--all", "--message=Large files"]);
        bench.file(&(ticket("Large", reads, "none") + line));
        bench.reaches(1, "done");
        assert_eq!(each(&bench.get("/runs/1/files")["files"], "path"), ".lfsconfig b.bin");
        for (commit, content) in [("main", "new"), ("main^2^", "draft")] {
            let name = format!("{commit}:b.bin");
            assert!(repo.git(&["show", &name]).starts_with("version https://git-lfs"));
            assert_eq!(lfs(&["cat-file", "--filters", &name]), content);
        }
        assert!(
            cli(&bench, "run 1 --view ledger")
                .contains("1 of the Git LFS files, such as unfetched.bin")
        );
    }
    assert_eq!(calls.load(Ordering::SeqCst), 0);
}

#[test]
fn a_repository_that_never_ran_git_lfs_gets_no_pointers() {
    let bench = Workbench::start(&format!("{BUILDS}; echo new > b.bin"), "pass", AUTO);
    bench.repo.commit(&[(".gitattributes", "*.bin filter=lfs\n"), ("a.bin", "old\n")]);
    bench.file(&ticket("Whole", BUILT, "none"));
    bench.reaches(1, "done");
    assert_eq!(bench.repo.git(&["show", "main:a.bin", "main:b.bin"]), "old\nnew");
}

#[test]
fn an_approval_does_not_bring_back_what_main_has_dropped() {
    let bench = Workbench::start(BUILDS, "pass", "");
    bench.repo.commit(&[("regretted", "a mistake")]);
    bench.file(&ticket("Rewound", BUILT, "none"));
    bench.reaches(1, WAITING);
    bench.repo.git(&["reset", "--hard", "HEAD^"]);
    bench.act("merge", json!({ "run": 1 }));
    bench.reaches(2, WAITING);
    assert!(crate::prompt(&bench, 2, 0).contains("+a mistake"));
    assert_eq!(bench.repo.git(&["ls-files"]), "README");

    cli(&bench, "move WB-1 backlog");
    has(&bench.act("merge", json!({ "run": 2 })), json!({ "detail": "…out of the backlog" }));
    cli(&bench, "move WB-1 ready");
    has(&bench.reaches(3, "done")["run"], json!({ "outcome": "merged" }));
}

#[test]
fn a_sparse_checkout_loses_no_file_and_stays_sparse() {
    let implementer = format!("{BUILDS}; git add -A; git commit -qm All; echo more >> far/file");
    let bench = Workbench::start(&implementer, "pass", AUTO);
    bench.repo.commit(&[("near/file", "near\n"), ("far/file", "far\n")]);
    bench.repo.git(&["sparse-checkout", "set", "near"]);
    bench.file(&ticket("Sparse", &format!("{BUILT} && test -s far/file"), "none"));
    bench.reaches(1, "done");
    assert_eq!(bench.repo.git(&["show", "main:far/file"]), "far\nmore");
    assert!(!bench.repo.path().join("far").exists());
}

#[test]
fn submodules_are_there_as_committed() {
    let library = Repo::empty();
    let reads = "grep -qx pinned vendor/lib/file";
    library.commit(&[("file", "pinned\n")]);
    let implementer = format!("{reads} && {BUILDS}; echo edited > vendor/lib/file; git add -A");
    let bench = Workbench::start(&implementer, &format!("{reads} && pass"), AUTO);
    let from = library.path().to_str().unwrap();
    bench.repo.git(&["-c", "protocol.file.allow=always", "submodule", "add", from, "vendor/lib"]);
    bench.repo.git(&["commit", "--message=Add a library"]);
    let mine = bench.repo.path().join("vendor/lib/file");
    fs::write(&mine, "mine").unwrap();
    bench.file(&ticket("Modules", &format!("{BUILT} && {reads}"), "none"));
    bench.reaches(1, "done");
    assert_eq!(each(&bench.get("/runs/1/files")["files"], "path"), "WB-1");
    assert_eq!(fs::read_to_string(mine).unwrap(), "mine");
    assert_eq!(bench.repo.git(&["branch", "--list", "task/*"]), "");
}

#[test]
fn checks_see_the_candidate_and_nothing_of_the_persons_git() {
    let bench = Workbench::start(BUILDS, "pass", &format!("[loop]\nverify_retries = 0\n{AUTO}"));
    let repository = bench.repo.path().display();
    let commands = format!(
        "test ! -e {repository}/.git/config\ntest ! -e {repository}\n\
         test ! -e made && grep -q one README\necho > made; echo > README"
    );
    bench.file(&ticket("Twice", &commands, "none"));
    bench.reaches(1, "done");
}

#[test]
fn a_change_cannot_instruct_its_reviewer() {
    let writes =
        format!("{BUILDS}; mkdir -p sub/.codex; echo | tee AGENTS.md sub/.codex/a sub/.codex/b");
    let reviewer = "! ls -d AGENTS.md && ! ls -d sub/.codex && ls inert-AGENTS.md sub/inert-.codex/b CLAUDE.md && pass";
    let bench = Workbench::start(&writes, reviewer, AUTO);
    bench.repo.commit(&[("CLAUDE.md", "The person's own")]);
    bench.file(&ticket("Instruct", BUILT, "none"));
    bench.reaches(1, "done");
    assert!(bench.repo.path().join("AGENTS.md").exists());
}

#[test]
fn a_credential_is_noticed_in_a_turn_that_was_cut_short() {
    let mut bench = Workbench::unstarted();
    let trimmer =
        bench.seat("[ -e begun ] || { echo $DEPLOY_TOKEN > notes; touch begun; sleep 600; }");
    let settings = format!("trimmer = {trimmer}\npass_env = ['DEPLOY_TOKEN']\n{AUTO}");
    bench.configure(BUILDS, "pass", &settings);
    bench.variables.push(("DEPLOY_TOKEN".into(), "a-made-up-token-0123".into()));
    bench.restart();
    bench.file(&ticket("Leak", BUILT, "none"));
    crate::await_file(&bench, "WB-1", "begun");
    bench.act("abort", json!({ "run": 1, "note": "enough" }));
    bench.reaches(1, "killed");
    bench.act("resume", json!({ "ticket": "WB-1", "note": "go on" }));
    has(&bench.reaches(2, "failed")["run"], json!({ "outcome_reason": "…quotes a credential" }));
}

#[test]
fn a_merge_commit_that_git_has_pruned_is_a_refusal() {
    let bench = Workbench::start(BUILDS, "pass", AUTO);
    bench.file(&ticket("Pruned", BUILT, "none"));
    bench.reaches(1, "done");
    assert_eq!(each(&bench.get("/runs/1/files")["files"], "path"), "WB-1");
    bench.repo.git(&["reset", "--hard", "HEAD^"]);
    bench.repo.git(&["reflog", "expire", "--expire=all", "--all"]);
    bench.repo.git(&["gc", "--prune=now"]);
    assert_eq!(bench.api.get("/runs/1/files").status, 409);
}

#[test]
fn records_follow_a_moved_repository_and_no_other() {
    let bench = Workbench::start(BUILDS, "pass", "");
    bench.file(&ticket("Move", BUILT, "none"));
    bench.reaches(1, WAITING);
    cli(&bench, "project remove demo");
    let unfit = bench.launchpad(&["workbench", "project", "add", "--name=c++"]).output().unwrap();
    assert!(String::from_utf8_lossy(&unfit.stderr).contains("c++ will not do"));
    let other = Repo::empty();
    let mut add = bench.launchpad(&["workbench", "project", "add", "--name=demo"]);
    let refusal = add.current_dir(other.path()).output().unwrap();
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("choose another name"));

    fs::create_dir(bench.path("moved")).unwrap();
    fs::rename(bench.repo.path().join(".git"), bench.path("moved/.git")).unwrap();
    hotpod_testkit::output_of(add.current_dir(bench.path("moved")));
    bench.act("merge", json!({ "run": 1 }));
    has(&bench.reaches(2, "done")["run"], json!({ "outcome": "merged" }));
}

#[test]
fn what_the_person_s_git_ignores_reaches_no_commit() {
    let leaves = "touch global.env local.env";
    let implementer = format!(
        "{leaves}; {BUILDS}; [ $WORKBENCH_RUN = 1 ] || {{ git add -A; git commit -qm Own; }}"
    );
    for is_named in [false, true] {
        let mut bench = Workbench::unstarted();
        bench.configure(&implementer, "pass", AUTO);
        let settings = bench.path("settings");
        let file = settings.join(if is_named { "git/named" } else { "git/ignore" });
        fs::create_dir_all(settings.join("git")).unwrap();
        fs::write(&file, "\u{feff}global.env").unwrap();
        fs::write(bench.repo.path().join(".git/info/exclude"), "local.env").unwrap();
        bench.variables.push(("XDG_CONFIG_HOME".into(), settings.display().to_string()));
        if is_named {
            let config = settings.join("gitconfig");
            fs::write(&config, format!("[core]\nexcludesFile = {}\n", file.display())).unwrap();
            bench.variables.push(("GIT_CONFIG_GLOBAL".into(), config.display().to_string()));
        }
        bench.restart();
        for run in 1..=2 {
            bench.file(&ticket("Ignore", BUILT, "none"));
            bench.reaches(run, "done");
        }
        assert_eq!(bench.repo.git(&["log", "--format=", "--name-only", "--", "*.env"]), "");
        assert_eq!(bench.repo.git(&["ls-files"]), "README\nWB-1\nWB-2");
    }
}

#[test]
fn tests_that_a_change_drops_are_shown_to_reviewer_and_person() {
    let implementer = "echo 'del T.test_two' >> test_it.py";
    let reviewer = r#"case $prompt in *"on main: test_it.T.test_two"*) pass;; esac"#;
    let bench = Workbench::start(implementer, reviewer, "");
    let tests = "import unittest\nclass T(unittest.TestCase):\n    def test_one(self): pass\n    def test_two(self): pass\n";
    bench.repo.commit(&[("test_it.py", tests)]);
    bench.file(&ticket("Drop", "python3 -m unittest", "none"));
    assert_eq!(
        bench.reaches(1, WAITING)["test_notes"],
        json!([
            "`python3 -m unittest` skips or no longer has tests that it runs on main: test_it.T.test_two",
            "The change touches tests, or settings that steer them: test_it.py",
        ])
    );
    assert!(cli(&bench, "run 1").contains("test_it.T.test_two"));
}
