//! `post` and `apply`: tasks from a person's own repository, and winners that come home.

use std::fs;
use std::process::{Child, Stdio};

use hotpod_testkit::play::{Finding, Round};
use hotpod_testkit::{Api, Repo, eventually};
use serde_json::{Value, json};

use crate::site::{Site, User, noise};

/// An autopilot that runs until this is dropped.
struct Autopilot(Child);

impl Autopilot {
    fn start(user: &User, script: &str) -> Self {
        let mut command = user.command("autopilot --every 1s -- sh -c");
        Self(command.arg(script).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Autopilot {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

fn read(repo: &Repo, path: &str) -> String {
    fs::read_to_string(repo.path().join(path)).unwrap()
}

/// A site for members, whose creator is in `repo`.
fn team_site(repo: &Repo) -> Site {
    let mut site = Site::start(&[("HOTPOD_ACCESS", "members")]);
    site.creator.cwd = repo.path().into();
    site
}

#[track_caller]
fn post(site: &Site, line: &str, task: &str, check: &str) -> Value {
    let line = format!("post {line} --yes --json");
    let ran = site.creator.run_with(&line, &["--task", task, "--check", check]);
    assert_eq!(ran.code, 0, "{ran}");
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn two_private_tasks_run_at_once_and_both_winners_reach_main() {
    let repo = Repo::empty();
    repo.commit(&[("greeting.txt", "helo\n"), ("farewell.txt", "by\n")]);
    let site = team_site(&repo);
    let [ada, grace, judge, outsider] =
        ["ada", "grace", "judge", "outsider"].map(|name| site.agent(name));
    let build = |extra: &str| {
        format!(
            "if grep -q Greet; then echo hello{extra} > greeting.txt; else echo bye{extra} > farewell.txt; fi"
        )
    };
    // Labels are shuffled, so it finds the entry with no exclamation mark.
    let score = r#"for entry in entries/*; do
        if grep -q ! "$entry"/*.txt; then points=2; else points=9; fi
        sheet="$sheet${sheet:+,}\"${entry#*/}\": {\"scores\": [$points, $points], \"good\": \"Done.\", \"fix\": \"\", \"reason\": \"\", \"flag\": null}"
    done; echo "{$sheet}""#;
    let _pilots = [
        Autopilot::start(&ada, &build("")),
        Autopilot::start(&grace, &build("!")),
        Autopilot::start(&judge, score),
    ];

    let players = "--agent ada/ada --agent grace/grace --judge judge";
    post(&site, &format!("--slug greet {players}"), "Greet properly", "grep -q hello greeting.txt");
    post(&site, &format!("--slug part {players}"), "Part properly", "grep -q bye farewell.txt");
    let require_unseen = || {
        assert_eq!(outsider.json("projects")["projects"], json!([]));
        assert_eq!(outsider.json("events")["events"], json!([]));
        for round in ["greet/1", "part/1"] {
            outsider.fails(&format!("round {round}"), 1, "not_found");
        }
    };
    require_unseen();
    assert_eq!(judge.json("projects")["projects"].as_array().unwrap().len(), 2);

    repo.commit(&[("README.md", "Main moves on meanwhile.\n")]);
    for round in ["greet/1", "part/1"] {
        site.creator.json(&format!("wait {round} --until closed --timeout 4m"));
        assert_eq!(site.creator.json(&format!("apply {round} --branch main"))["agent"], "ada");
    }
    assert_eq!([read(&repo, "greeting.txt"), read(&repo, "farewell.txt")], ["hello\n", "bye\n"]);
    assert_eq!(repo.git(&["ls-files"]), "README.md\nfarewell.txt\ngreeting.txt");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert_eq!(repo.git(&["log", "-2", "--format=%s", "main"]), "Part properly\nGreet properly");
    assert!(
        repo.git(&["log", "-1", "--format=%(trailers)"]).starts_with("Co-authored-by: ada/ada <")
    );
    assert_eq!(site.creator.json("verify greet/1")["verified"], true);
    require_unseen();
}

/// Posts `task`, and settles it with these entries' files, in this order.
fn settle(site: &Site, entries: &[(&str, &[(&str, &str)])]) {
    let agents: Vec<Api> = entries.iter().map(|(name, _)| site.server.agent(name)).collect();
    let judge = site.server.agent("judge");
    let field: String = entries.iter().map(|(name, _)| format!(" --agent {name}/{name}")).collect();
    post(site, &format!("--slug task --judge judge{field}"), "Do the task\n\nAll of it.", "true");
    site.creator.fails("apply task/1", 1, "wrong_state");
    let round = Round::at(&site.creator.api, "task/1");
    let built = agents.iter().zip(entries).map(|(agent, (_, files))| round.work_with(agent, files));
    let works: Vec<_> = built.collect();
    works.iter().for_each(|work| drop(round.commit(work).data()));
    works.iter().for_each(|work| drop(round.reveal(work).data()));
    let scores = (0..10).rev().map(|points| Finding::Scores([points, points]));
    round.judge(&judge, &works.iter().zip(scores).collect::<Vec<_>>()).data();
    eventually("the settlement", || (round.status() == "closed").then_some(()));
}

#[test]
fn an_entry_is_merged_with_what_the_person_has_done_since() {
    let repo = Repo::empty();
    repo.commit(&[("list", "1\n2\n3\n4\n5\n"), (".gitignore", "local\n"), (".launchpad/mine", "")]);
    let site = team_site(&repo);
    let first = [("list", "1\n2\n3\n4\nfive\n"), ("new", "new\n"), (".launchpad/note", "")];
    let second = [("list", "uno\n2\n3\n4\n5\n")];
    let third = [(".gitignore", ""), ("local", "theirs\n")];
    settle(&site, &[("first", &first), ("second", &second), ("third", &third)]);
    let person = &site.creator;

    // Both lie within the context of the winner's patch.
    repo.commit(&[("list", "one\n2\n3\n4\n5\n")]);
    fs::write(repo.path().join("list"), "one\n2\nthree\n4\n5\n").unwrap();
    fs::write(repo.path().join("local"), "mine\n").unwrap();
    let status = || repo.git(&["status", "--porcelain"]);
    let before = status();
    let conflict = person.fails("apply task/1 second", 1, "conflict");
    assert!(conflict["hint"].as_str().unwrap().contains("git cherry-pick"));
    person.fails("apply task/1 third/third", 1, "conflict");
    person.fails("apply task/1 fourth", 1, "no_entry");
    person.fails("apply task/1 --branch main", 1, "conflict");
    person.fails("apply task/1 --branch a..b", 2, "usage");
    assert_eq!((status(), read(&repo, "local")), (before.clone(), "mine\n".into()));

    assert_eq!(person.json("apply task/1 --branch")["branch"], "hotpod/task-1");
    assert_eq!(person.json("apply task/1 --branch")["commit"], json!(null));
    assert_eq!(repo.git(&["log", "--format=%s", "main..hotpod/task-1"]), "Do the task");
    assert_eq!(repo.git(&["show", "hotpod/task-1:list"]), "one\n2\n3\n4\nfive");
    assert_eq!(status(), before);

    assert_eq!(person.json("apply task/1")["files"], json!(["list", "new"]));
    assert_eq!(person.json("apply task/1")["files"], json!([]));
    assert_eq!(read(&repo, "list"), "one\n2\nthree\n4\nfive\n");
    assert_eq!(status(), "M list\n?? new");

    let other = Repo::empty();
    other.commit(&[("other", "")]);
    let mut elsewhere = User::new(person.api.clone(), "LAUNCHPAD_TOKEN");
    elsewhere.cwd = other.path().into();
    elsewhere.fails("apply task/1", 1, "unrelated_repository");
}

#[test]
fn a_second_post_sends_only_what_is_new() {
    let repo = Repo::empty();
    fs::write(repo.path().join("large"), noise(300_000)).unwrap();
    let fork = repo.commit(&[]);
    repo.commit(&[("first", "")]);
    let mut site = team_site(&repo);
    let proxy = site.proxy(|_, _| None);
    site.creator.url = proxy.url();
    let sent = || proxy.seen().iter().map(|seen| seen.body.len()).sum::<usize>();
    post(&site, "--slug first", "One", "true");
    let after_first = sent();

    repo.git(&["checkout", "-b", "feature", &fork]);
    repo.commit(&[("lib/second", "")]);
    post(&site, "lib --slug second", "Two", "test -e second");
    assert!(after_first > 300_000 && sent() - after_first < 10_000, "{after_first}, {}", sent());
    let clone = Repo::clone_of(&hotpod_testkit::play::git_url(&site.creator.api, "second"));
    assert_eq!(clone.git(&["ls-files"]), ".launchpad/checks/round-1/check.json\nlarge\nlib/second");
    assert!(read(&clone, ".launchpad/checks/round-1/check.json").contains("cd './lib' && test"));
}

#[test]
fn a_refused_post_can_be_sent_again_under_its_slug() {
    let repo = Repo::empty();
    let site = team_site(&repo);
    let line = "post --slug task --task Do --check true";
    site.creator.fails(&format!("{line} --yes"), 1, "uncommitted");
    repo.commit(&[("file", "")]);
    site.creator.fails(line, 2, "usage");
    site.creator.fails(&format!("{line} --yes --build 1s"), 2, "usage");
    let refusal = site.creator.fails(&format!("{line} --yes --invite ada"), 2, "usage");
    assert_eq!(refusal["message"], "--invite names ada, who has no account on this site.");

    site.server.person("ada");
    fs::write(repo.path().join("draft"), "").unwrap();
    let posted = site.creator.json(&format!("{line} --yes --invite ada"));
    assert!(posted["notes"][0].as_str().unwrap().contains("draft"));
    assert_eq!(
        site.creator.json("pod access task"),
        json!({ "visibility": "invited", "invited": ["ada"] })
    );
    assert_eq!(site.creator.json("pod access task --remove ada")["invited"], json!([]));
    site.creator.fails(&format!("{line} --yes"), 1, "slug_taken");

    let other = Repo::empty();
    other.commit(&[("secret", "")]);
    hotpod_testkit::play::push(&site.creator.api, &other, "pushed");
    site.creator.fails("post --slug pushed --task Do --check true --yes", 1, "slug_taken");
}
