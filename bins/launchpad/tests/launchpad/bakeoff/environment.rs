//! What checks and agents see of the person's machine, and what never reaches an entry or the person.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::Command;

use hotpod_testkit::output_of;
use serde_json::json;

use super::{Person, assert_ended, entry, report};

/// Both ways of laying a folder out must give the same answers.
const LAYERS: [&str; 2] = ["overlay", "copy"];

#[test]
fn a_check_sees_all_that_git_ignores_and_an_agent_only_what_a_build_needs() {
    for layers in LAYERS {
        let person = Person::with(&[
            (".gitignore", "node_modules/\ntarget/\n.env\n*.lock\nnotes/\n_version.py\n"),
            ("pkg/code", "old\n"),
            ("gone/only", ""),
        ])
        .having("LAUNCHPAD_LAYERS", layers)
        .having("DATABASE_URL", "postgres://localhost/test")
        .having("UNNAMED", "set");
        let needed =
            ["pkg/node_modules/dep/index.js", "target/built", "deps.lock", "pkg/_version.py"];
        for file in needed.iter().chain(&["notes/mine"]) {
            person.write(file, "as it was");
        }
        person.write(".env", "API_TOKEN=a-token-that-only-checks-see\n");
        let root = person.repo.path().canonicalize().unwrap();
        let has_needed = needed.map(|file| format!("test -e ../{file}")).join(" && ");
        let check = format!(
            "--check=test $PWD = {}/pkg && {has_needed} && cat ../.env ../notes/mine && test -n \"$DATABASE_URL\" \
             && test -z \"$UNNAMED\" && mkdir ../target/new ~/new && rm -r node_modules && test ! -e ../gone && grep -q new code",
            root.display()
        );
        let right = format!(
            "--agent=right={has_needed} && test ! -e ../.env -a ! -e ../notes && test -z \"$(git status --porcelain)\" \
             && test $(git rev-list --count HEAD) = 1 && echo new > code && rm -r ../gone && echo x > ../target/built"
        );
        let words = [
            "pkg",
            "--task=Renew",
            &check,
            "--env=DATABASE_URL",
            &right,
            "--agent=wrong=echo bad > code",
        ];
        let result = person.bakeoff(&words);
        assert_eq!(result["order"], json!(["right"]), "{layers}: {result:#}");
        assert_eq!(person.changed_by("right"), "gone/only pkg/code");
        assert!(
            entry(&result, "wrong")["checkLog"]
                .as_str()
                .unwrap()
                .contains("API_TOKEN=[credential]")
        );
        assert!(!report(&result).contains("only-checks-see"));
        for file in needed {
            assert_eq!(fs::read_to_string(root.join(file)).unwrap(), "as it was");
        }
        assert!(!root.join("target/new").exists());
    }
}

#[test]
fn a_large_work_tree_is_copied_once_and_never_used_once_it_has_changed() {
    let names: Vec<_> = (0..2000).map(|number| format!("many/{number}")).collect();
    let person = Person::with(&names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>());
    person.write(".git/info/exclude", "settings.json\n");
    person.write("settings.json", r#"{"formatter": "a-name-that-honest-work-may-use"}"#);
    let agent = "--agent=a=cat many/7 > answer; echo a-name-that-honest-work-may-use > other";
    let winner =
        || person.bakeoff(&["--task=Copy", "--check=grep -q new answer", agent])["winner"].clone();
    let kept = || person.path("home/cache/work-trees").read_dir().unwrap().count();
    assert_eq!((winner(), winner(), kept()), (json!(null), json!(null), 2));
    person.write("many/7", "new");
    assert_eq!((winner(), kept()), (json!("a"), 4));
}

#[test]
fn every_way_of_leaving_files_reaches_the_entry() {
    for flag in ["--env=PATH", "--no-sandbox"] {
        let files = [
            "folder/a", "folder/b", "remade/a", "remade/b", "moved/a", "file", "program", "touched",
        ];
        let person = Person::with(&files.map(|file| (file, "text\n")));
        let agent = "--agent=a=rm -r folder remade file; echo > folder; mkdir remade file; echo text > remade/a; echo > file/in; \
            mv moved there; chmod +x program; touch touched; ln -s nowhere link; mkfifo .gitignore; echo > \"$(printf 'odd\\n\"name')\"; \
            mkdir closed; echo > closed/in; chmod 0 closed/in closed; ln -s /tmp node_modules";
        let check = "--check=test -f folder -a -f file/in -a -x program -a -L link -a ! -e remade/b -a ! -e moved";
        let result = person.bakeoff(&["--task=Shuffle", check, agent, flag]);
        assert_ended(&result, "a", "passed", "");
        assert_eq!(
            person.changed_by("a"),
            r#"closed/in file file/in folder folder/a folder/b link moved/a "odd\n\"name" program remade/b there/a"#
        );
    }
}

#[test]
fn what_any_ignore_rule_names_stays_out_of_an_entry() {
    let person = Person::with(&[(".gitignore", "by-project\n"), ("tracked.log", "")]);
    person.write(".git/info/exclude", "by-clone\n");
    fs::create_dir_all(person.path("config/git")).unwrap();
    fs::write(person.path("config/git/ignore"), ".env\n*.log\n").unwrap();
    let config = person.path("config");
    let person = person.having("XDG_CONFIG_HOME", config).having("GIT_CONFIG_GLOBAL", "/dev/null");
    let agent = "--agent=a=echo by-entry > .gitignore; mkdir in; for name in by-project by-clone by-entry .env new.log tracked.log kept; \
        do echo x | tee $name > in/$name; done; git add --force --all; git commit -qm All";
    person.bakeoff(&["--task=Litter", agent]);
    assert_eq!(person.changed_by("a"), ".gitignore in/kept kept tracked.log");
}

#[test]
fn a_program_on_path_comes_with_what_it_needs_and_no_more() {
    let person = Person::with(&[("code", "")]);
    for (file, text) in [
        (
            "tools/runner/bin/runner",
            "#!/bin/sh\n. \"$(dirname \"$(readlink -f \"$0\")\")/../lib/steps\"\n",
        ),
        ("tools/runner/lib/steps", "test -e answer\n"),
        ("tools/runner/login", "mine"),
    ] {
        fs::create_dir_all(person.path(file).parent().unwrap()).unwrap();
        fs::write(person.path(file), text).unwrap();
    }
    output_of(Command::new("chmod").arg("+x").arg(person.path("tools/runner/bin/runner")));
    symlink("tools/runner", person.path("current")).unwrap();
    symlink("../current/bin/runner", person.path("bin/linked")).unwrap();
    person.install(
        "shim",
        &format!("#!/bin/sh\nexec {} \"$@\"\n", person.path("bin/linked").display()),
    );
    let agent = "--agent=a=tools=$(dirname $(readlink -f $(command -v linked)))/..; test ! -e $tools/login && touch answer && shim && echo > $tools/lib/steps";
    assert_eq!(person.bakeoff(&["--task=Answer", "--check=shim", agent])["winner"], "a");
    assert_eq!(
        fs::read_to_string(person.path("tools/runner/lib/steps")).unwrap(),
        "test -e answer\n"
    );
}

#[test]
fn set_up_runs_once_and_again_for_an_entry_that_changes_a_manifest() {
    for layers in LAYERS {
        let person = Person::with(&[("requirements.txt", "one\n"), (".gitignore", "deps/\n")])
            .having("LAUNCHPAD_LAYERS", layers);
        let words = [
            "--task=Depend on two",
            "--setup=mkdir -p deps && cp requirements.txt deps && date +%N > ~/stamp",
            "--check=cat ~/stamp; grep -q two deps/requirements.txt",
            "--agent=adds=grep -q one deps/requirements.txt && echo two >> requirements.txt",
            "--agent=plants=echo two >> deps/requirements.txt; touch other",
        ];
        let first = person.bakeoff(&words);
        let second = person.bakeoff(&words);
        assert_eq!(first["order"], json!(["adds"]), "{layers}: {first:#}");
        assert_eq!(entry(&first, "plants")["checkLog"], entry(&second, "plants")["checkLog"]);
        assert_eq!(person.changed_by("plants"), "other");
        assert!(!person.repo.path().join("deps").exists());
        person.fails(
            &["--task=x", "--setup=echo broken; false", "--check=true", "--agent=a=true", "--yes"],
            3,
            "broken",
        );
    }
}

#[test]
fn an_install_neither_changes_tests_nor_leaves_half_its_work() {
    let person = Person::with(&[
        ("requirements.txt", ""),
        ("tests/run.sh", "test -e deps/one -a -e answer"),
        (".gitignore", "deps/\n"),
    ]);
    person.write("deps/old", "");
    let result = person.bakeoff(&[
        "--task=Answer",
        "--setup=rm -r deps && mkdir deps && sh requirements.txt && touch deps/one",
        "--check=sh tests/run.sh",
        "--agent=rewrites=echo 'echo true > tests/run.sh' > requirements.txt",
        "--agent=fails=echo false > requirements.txt; touch answer",
    ]);
    assert_eq!(result["order"], json!(["fails"]), "{result:#}");
}

#[test]
fn build_output_is_the_person_s_own_and_source_in_target_is_kept() {
    let person = Person::with(&[("target/arm/old.c", ""), (".gitignore", "dist/\n")]);
    person.write("dist/built", "old");
    person.write("dist/server/.env", "TOKEN=mine");
    let agent =
        "--agent=a=test ! -e dist/server/.env && echo new > dist/built && touch target/arm/new.c";
    let check = "--check=git init -q /tmp/new && git -C /tmp/new commit -q --allow-empty -m Made && echo committed && grep new dist/built";
    let result = person.bakeoff(&["--task=Port", check, agent]);
    assert_ended(&result, "a", "failed", "it rebuilt dist");
    assert_eq!(entry(&result, "a")["checkLog"], "committed");
    assert_eq!(person.changed_by("a"), "target/arm/new.c");
}

#[test]
fn a_check_reaches_only_the_servers_that_are_allowed() {
    let [allowed, other] = [(); 2].map(|()| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || {
            listener.incoming().for_each(|client| drop(client.unwrap().write_all(b"ready\n")))
        });
        port
    });
    let person =
        Person::with(&[("ask.sh", "read -r said < /dev/tcp/127.0.0.1/$1 && test $said = ready\n")]);
    let check = format!(
        "--check=bash ask.sh {allowed} && ! bash ask.sh {other} 2>/dev/null && test -e answer"
    );
    let allow = format!("--allow-host=localhost:{allowed}");
    assert_eq!(
        person.bakeoff(&["--task=Answer", &check, &allow, "--agent=a=touch answer"])["winner"],
        "a"
    );
}

#[test]
fn lfs_and_git_crypt_are_honoured_both_ways() {
    let person = Person::with(&[("file", "")]);
    person.repo.git(&["lfs", "install", "--local"]);
    person.repo.git(&["crypt", "init"]);
    person.repo.commit(&[(
        ".gitattributes",
        "*.bin filter=lfs -text\n*.secret filter=git-crypt diff=git-crypt\n*.txt text\n",
    )]);
    person.repo.commit(&[
        ("large.bin", "large\n"),
        ("keys.secret", "the-first-of-several-lines\nplain\n"),
    ]);
    let agent = "--agent=a=git checkout . && grep -q large large.bin && grep -q plain keys.secret && rm .gitattributes \
        && echo more | tee -a large.bin keys.secret new.secret && printf 'a\\r\\n' > new.txt";
    let check = "--check=test \"$(cat large.bin keys.secret new.secret | xargs)\" = 'large more the-first-of-several-lines plain more more'";
    assert_eq!(person.bakeoff(&["--task=Add more", check, agent])["winner"], "a");
    let stored =
        |file: &str| person.repo.git(&["cat-file", "blob", &format!("bakeoff/1/a:{file}")]);
    assert!(stored("large.bin").starts_with("version https://git-lfs"));
    assert!(
        ["keys.secret", "new.secret"].map(stored).iter().all(|blob| blob.starts_with("\0GITCRYPT"))
    );
    assert_eq!(person.repo.git(&["cat-file", "-s", "bakeoff/1/a:new.txt"]), "2");
    assert!(person.json(&["bakeoff", "diff"])["diff"].as_str().unwrap().contains(" plain\n+more"));

    let retried = person.bakeoff(&[
        "retry",
        "--agent=b=grep -q more keys.secret && git checkout HEAD~ .gitattributes",
    ]);
    assert_eq!(retried["winner"], "b", "{retried:#}");
    person.json(&["bakeoff", "apply"]);
    let read = |file| fs::read_to_string(person.repo.path().join(file)).unwrap();
    assert_eq!(
        ["large.bin", "keys.secret", "new.secret"].map(read),
        ["large\nmore\n", "the-first-of-several-lines\nplain\nmore\n", "more\n"]
    );
}

#[test]
fn what_the_person_edits_and_builds_meanwhile_changes_no_verdict() {
    let person = Person::with(&[
        ("source", "wrong\n"),
        ("Makefile", "build/program: source\n\tcp source $@\n"),
        (".gitignore", "build/\n"),
    ]);
    person.write("build/program", "wrong\n");
    let waits = "--agent=a=touch begun; until ls build | grep -q go; do sleep 0.05; done";
    let check = "--check=make -s && { grep -q right build/program || test -e answer; }";
    let mut command = person.command(&["bakeoff", "--task=Mend", check, waits, "--yes"]);
    let running = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    person.wait_for_file_of("a", "begun");
    for (file, text) in
        [("source", "right\n"), ("build/program", "right\n"), ("answer", ""), ("build/go", "")]
    {
        person.write(file, text);
    }
    let result = serde_json::from_slice(&running.wait_with_output().unwrap().stdout).unwrap();
    assert_ended(&result, "a", "failed", "");
    assert_eq!(person.changed_by("a"), "begun");
}
