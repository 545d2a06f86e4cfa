//! Pods on GitHub, in both ways, and pods mirrored from any git address.

use std::os::unix::fs::PermissionsExt;

use hotpod_primitives::Span;
use hotpod_store::Identity;
use hotpod_testkit::play::{self, Finding, Round, Work};
use hotpod_testkit::{Database, Reply, Repo, on_both_databases};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{submit, text};
use serde_json::json;

use crate::evidence::verified;
use crate::github_stand_in::{GitHub, IN_TEAM, READER, WRITER};

on_both_databases!(
    only_the_winner_goes_to_github,
    every_entry_can_be_a_pull_request,
    launching_needs_the_app_and_the_right,
    outages_limits_and_expiry_lose_nothing,
    any_public_address_is_mirrored,
);

fn start(database: Database) -> (Site, GitHub) {
    let now = "2027-03-01T09:00:00Z".parse().unwrap();
    let github = GitHub::with(&play::pod(""), now);
    let variables = github.variables();
    let site = Site::starting_at(
        database,
        &variables.each_ref().map(|(name, value)| (*name, value.as_str())),
        now,
    );
    connect(&site, "creator", WRITER);
    (site, github)
}

fn connect(site: &Site, login: &str, user: i64) {
    let login = login.parse().unwrap();
    let user =
        Identity { provider: "github".into(), subject: user.to_string(), name: "user".into() };
    site.runtime.block_on(site.app.store.write(move |tx| tx.save_identity(&login, &user))).unwrap();
}

fn launch(person: &hotpod_testkit::Api, entries: &str) -> Reply {
    person.post("/api/person/projects", json!({ "slug": "steps", "source": { "type": "github", "repo": "org/steps", "entries": entries } }))
}

/// Both clocks jump to a deadline.
fn reach(site: &Site, github: &GitHub, round: &Round, deadline: &str) {
    github.state().now = round.time(deadline);
    site.reach(round, deadline);
}

fn open_next(site: &Site) -> Reply {
    site.creator.post("/api/person/projects/steps/rounds/2/open", json!({}))
}

fn only_the_winner_goes_to_github(database: Database) {
    let (site, github) = start(database);
    assert_eq!(launch(&site.creator, "hidden").data()["source"]["repo"], "org/steps");
    let round = Round::at(&site.api, "steps/1");
    assert_eq!(
        json!([round.facts.base, round.facts.blind]),
        json!([github.repo.git(&["rev-parse", "trunk"]), true])
    );
    let clone = Repo::clone_of(&round.facts.repo);
    clone.commit(&[]);
    assert!(
        !clone
            .command(&["push", &play::git_url(&site.creator, "steps")])
            .output()
            .unwrap()
            .status
            .success()
    );
    let [winner, other] = ["a", "b"].map(|name| round.work(&site.agent(name)));
    [&winner, &other].iter().for_each(|work| drop(round.deposit(work).data()));
    reach(&site, &github, &round, "buildDeadline");
    round
        .judge(
            &site.agent("judge-1"),
            &[(&winner, Finding::Scores([9, 9])), (&other, Finding::Scores([1, 1]))],
        )
        .data();
    assert_eq!(github.repo.git(&["for-each-ref"]).lines().count(), 1);

    reach(&site, &github, &round, "pickDeadline");
    assert_eq!(github.state().pulls.len(), 1);
    assert_eq!(github.repo.git(&["rev-parse", "refs/pull/1/head^"]), winner.commit.to_string());
    assert_eq!(github.repo.git(&["diff", "refs/pull/1/head^", "refs/pull/1/head"]), "");
    assert_eq!(github.workflow_runs(), Vec::<String>::new());
    open_next(&site).refused(409, "merge pull request 1 of org/steps");
    github.squash(1);
    assert_eq!(open_next(&site).data()["base"], github.repo.git(&["rev-parse", "trunk"]));
    github.check_against_the_description();
}

fn every_entry_can_be_a_pull_request(database: Database) {
    let (site, github) = start(database);
    launch(&site.creator, "pulls").data();
    let round = Round::at(&site.api, "steps/1");
    assert!(!round.facts.blind);
    let [deposited, forked, hasty, bundled] =
        ["deposited", "forked", "hasty", "bundled"].map(|name| round.enter(&site.agent(name)));
    round.deposit(&deposited).data();
    let early =
        github.open_from_fork(&hasty.bundle, round.time("buildDeadline") - Span::seconds(1));
    reach(&site, &github, &round, "buildDeadline");
    assert_eq!(round.entry(&deposited)["deposit"]["pullRequest"], 2);

    let reveal = |work: &Work, pr| {
        work.agent.post(
            &round.path("/reveal"),
            json!({ "pr": pr, "salt": work.salt, "transcript": work.transcript.text() }),
        )
    };
    reveal(&hasty, early).refused(422, "before the build deadline");
    reveal(&forked, 99).refused(422, "not a pull request");
    reveal(&forked, 2).refused(422, "another entry");
    let own = github.open_from_fork(&forked.bundle, site.now());
    github.state().trouble = vec![(503, vec![]); 3];
    reveal(&forked, own).refused(502, "GitHub did not answer");
    reveal(&forked, own).data();
    assert_eq!(round.reveal(&bundled).data()["pr"], 4);

    reach(&site, &github, &round, "revealClosesAt");
    let entry = round.entry(&hasty);
    assert_eq!([&entry["status"], &entry["revealStatus"]], ["ineligible", "void-early-pr"]);
    let findings = [
        (&forked, Finding::Scores([9, 9])),
        (&deposited, Finding::Failed),
        (&bundled, Finding::Failed),
    ];
    round.judge(&site.agent("judge-1"), &findings).data();
    reach(&site, &github, &round, "pickDeadline");
    assert_eq!(
        (verified(&site, &round).replayed.order, github.state().pulls.len()),
        (vec![forked.agent_id], 4)
    );
    assert_eq!(github.workflow_runs(), Vec::<String>::new());
    github.squash(own);
    github.state().pulls[own - 1]["head"]["sha"] = json!(hasty.commit);
    open_next(&site).refused(409, "has changed since it was judged");
    github.state().pulls[own - 1]["head"]["sha"] = json!(forked.commit);
    // An App that can no longer open pull requests leaves the next round's reveals to its agents.
    github.state().read_only = true;
    assert_eq!(open_next(&site).data()["revealMode"], "agent");
    github.check_against_the_description();
}

fn launching_needs_the_app_and_the_right(database: Database) {
    launch(&Site::new(database).creator, "hidden").refused(503, "no GitHub App");
    let (site, github) = start(database);
    let [stranger, reader] = ["stranger", "reader"].map(|name| site.person(name));
    connect(&site, "reader", READER);
    github.state().uninstalled = true;
    launch(&site.creator, "hidden").refused(422, "not installed");
    github.state().uninstalled = false;
    [stranger, reader]
        .iter()
        .for_each(|person| drop(launch(person, "hidden").refused(403, "can push")));
    github.state().private = true;
    launch(&site.creator, "hidden").refused(422, "is private");
    site.api.get("/p/steps.json").refused(404, "");
    github.check_against_the_description();
}

fn outages_limits_and_expiry_lose_nothing(database: Database) {
    let (site, github) = start(database);
    github.state().trouble = vec![(502, vec![])];
    launch(&site.creator, "pulls").data();
    let round = Round::at(&site.api, "steps/1");
    let work = round.work(&site.agent("a"));
    round.deposit(&work).data();
    let reset = round.time("buildDeadline") + Span::minutes(30);
    github.state().trouble = vec![(
        403,
        vec![
            ("x-ratelimit-remaining", "0".into()),
            ("x-ratelimit-reset", (reset.millis() / 1000).to_string()),
        ],
    )];
    reach(&site, &github, &round, "buildDeadline");
    let calls = github.state().calls;
    site.jump_to(reset - Span::minutes(2));
    site.pass();
    assert_eq!(
        (round.entry(&work)["deposit"]["status"].as_str(), github.state().calls),
        (Some("complete"), calls)
    );

    github.state().now = reset;
    github.state().trouble = vec![(503, vec![]); 3];
    site.jump_to(reset);
    site.pass();
    assert_eq!(round.entry(&work)["deposit"]["status"], "waiting");
    round.open_pull(&work).data();
    github.state().tokens.clear();
    round.reveal(&work).data();
    assert_eq!(github.state().pulls.len(), 1);
}

fn any_public_address_is_mirrored(database: Database) {
    let pod = play::pod("");
    let now = Default::default();
    let elsewhere = GitHub::with(&pod, now);
    let port = elsewhere.server.address.port();
    let site = Site::with(database, &[("HOTPOD_WEBHOOKS__ALLOW", &format!("git.example:{port}"))]);
    let mirror = |url: String| {
        site.creator.post(
            "/api/person/projects",
            json!({ "slug": "steps", "source": { "type": "mirror", "url": url } }),
        )
    };
    site.resolve("inside.example", "127.0.0.1");
    mirror(format!("https://inside.example:{port}/org/steps.git")).refused(400, "must be public");
    mirror(format!("file://{}", pod.path().display())).refused(400, "https://");
    assert!(elsewhere.server.seen().is_empty());

    // Only the site's resolver knows this name, so git reaches it by the address that was checked.
    site.resolve("git.example", "127.0.0.1");
    mirror(format!("http://git.example:{port}/org/steps.git")).data();
    site.reach(&Round::at(&site.api, "steps/1"), "buildDeadline");
    let newer = pod.commit(&[("README.md", "Newer.")]);
    elsewhere.repo.git(&["fetch", pod.path().to_str().unwrap(), "main:trunk"]);
    assert_eq!(open_next(&site).data()["base"], newer);
}

#[test]
fn a_source_over_the_limit_is_refused_and_leaves_nothing() {
    let pod = play::pod("");
    let elsewhere = GitHub::with(&pod, Default::default());
    let host = format!("git.example:{}", elsewhere.server.address.port());
    let limits = [("HOTPOD_WEBHOOKS__ALLOW", &*host), ("HOTPOD_LIMITS__FETCH_BYTES", "200000")];
    let site = Site::with(Database::Sqlite, &limits);
    site.resolve("git.example", "127.0.0.1");
    let source = json!({ "type": "mirror", "url": format!("http://{host}/org/steps.git") });
    let mirror =
        || site.creator.post("/api/person/projects", json!({ "slug": "steps", "source": source }));
    let offer = |name: &str| {
        elsewhere.repo.git(&["fetch", pod.path().to_str().unwrap(), &format!("+{name}:trunk")])
    };
    let noise =
        (0..10_000).map(|line: u32| hotpod_primitives::Digest::of(line.to_be_bytes()).to_string());
    pod.git(&["branch", "small"]);
    pod.commit(&[("noise", &noise.collect::<String>())]);

    offer("main");
    mirror().refused(422, "over 200,000 bytes");
    let left = hotpod_testkit::output_of(
        std::process::Command::new("find")
            .arg(site.app.settings.data.join("git"))
            .args(["-size", "+50k"]),
    );
    assert_eq!(String::from_utf8_lossy(&left), "");
    offer("small");
    mirror().data();
}

#[test]
fn an_import_publishes_no_earlier_draft() {
    let (site, _github) = start(Database::Sqlite);
    hotpod_testkit::play::push(&site.creator, &hotpod_testkit::play::pod(""), "steps");
    launch(&site.creator, "hidden").refused(409, "another repository's history");
}

#[test]
fn history_that_github_drops_is_no_longer_offered() {
    let (site, github) = start(Database::Sqlite);
    launch(&site.creator, "hidden").data();
    let round = Round::at(&site.api, "steps/1");
    reach(&site, &github, &round, "buildDeadline");
    let on = |parent: &str, message| {
        github.repo.git(&["commit-tree", "-p", parent, "-m", message, "trunk^{tree}"])
    };
    let base = round.facts.base.unwrap().to_string();
    for commit in [on(&base, "A secret"), on(&base, "No secret")] {
        github.repo.git(&["update-ref", "refs/heads/trunk", &commit]);
        site.agent_of(&site.creator, &commit[..8])
            .get("/api/projects/steps/rounds/2/prepare")
            .data();
    }
    open_next(&site).data();
    let mirror = Repo::empty();
    mirror.git(&["fetch", &round.facts.repo, "refs/*:refs/theirs/*"]);
    let log = mirror.git(&["log", "--all", "--format=%s"]);
    assert!(log.contains("No secret") && !log.contains("A secret"), "{log}");
}

#[test]
fn a_deposit_waits_longer_each_time_that_github_finds_it_too_quick() {
    let (site, github) = start(Database::Sqlite);
    launch(&site.creator, "pulls").data();
    let round = Round::at(&site.api, "steps/1");
    let work = round.work(&site.agent("a"));
    round.deposit(&work).data();
    let answer =
        r#"{"message":"Validation Failed","errors":[{"message":"was submitted too quickly"}]}"#;
    let opening = "POST /api/v3/repos/org/steps/pulls";
    github.state().failing = Some((opening, 422, answer));
    reach(&site, &github, &round, "buildDeadline");
    let tries_after = |seconds| {
        github.state().now = site.now() + Span::seconds(seconds);
        site.jump_to(site.now() + Span::seconds(seconds));
        site.pass();
        github.server.seen().iter().filter(|seen| seen.line == opening).count()
    };
    assert_eq!([0, 90, 90].map(tries_after), [1, 2, 2]);
    github.state().failing = None;
    assert_eq!(tries_after(300), 3);
    assert_eq!(round.entry(&work)["deposit"]["pullRequest"], 1);
}

#[test]
fn a_failed_push_is_tried_again_and_a_refused_one_says_why() {
    for refusal in [None, Some("error: 403"), Some("without `workflows` permission")] {
        let (site, github) = start(Database::Sqlite);
        launch(&site.creator, "hidden").data();
        let round = Round::at(&site.api, "steps/1");
        let work = round.work(&site.agent("a"));
        round.deposit(&work).data();
        reach(&site, &github, &round, "buildDeadline");
        round.judge(&site.agent("judge-1"), &[(&work, Finding::Scores([9, 9]))]).data();
        github.state().failing = Some(("receive-pack", 500, "Something went wrong."));
        reach(&site, &github, &round, "pickDeadline");
        let next = || site.api.get("/p/steps/m/2.json").document().to_string();
        assert!(!next().contains("could not be proposed"), "{}", next());

        github.state().failing = None;
        github.state().read_only = refusal == Some("error: 403");
        if let Some(words) = refusal {
            let hook = github.repo.path().join("pre-receive");
            std::fs::write(&hook, format!("#!/bin/sh\necho '{words}'; exit 1")).unwrap();
            std::fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
            github.repo.git(&["config", "core.hooksPath", github.repo.path().to_str().unwrap()]);
        }
        github.state().now = site.now() + Span::hours(1);
        site.jump_to(site.now() + Span::hours(1));
        site.pass();
        assert_eq!(github.state().pulls.len(), usize::from(refusal.is_none()));
        assert!(refusal.is_none_or(|words| next().contains(words)), "{}", next());
    }
}

#[test]
fn a_pasted_address_is_githubs_and_a_missing_pod_file_can_follow() {
    let (site, github) = start(Database::Sqlite);
    let creator = site.signed_in("creator");
    let pod = github.repo.git(&["rev-parse", "trunk"]);
    let bare = Repo::empty();
    bare.commit(&[("README.md", "No pod yet.")]);
    github.repo.git(&["fetch", bare.path().to_str().unwrap(), "+main:trunk"]);
    // With no resolver's answer for this host, a mirror would be refused.
    let copy = || submit(&creator, "/import", "copy=steps&from=https://github.com/org/steps.git/");
    assert_eq!(copy().status, 303);
    let page = text(&creator.get("/launch/steps"));
    assert!(page.contains("Copy it again") && page.contains(r#"value="org/steps""#), "{page}");
    github.repo.git(&["update-ref", "refs/heads/trunk", &pod]);
    assert_eq!(copy().status, 303);
    assert!(text(&creator.get("/launch/steps")).contains("Time to build"));
}

#[test]
fn a_member_of_a_team_may_launch_and_an_older_github_is_asked_for_its_list() {
    for (user, hides_users, status) in
        [(IN_TEAM, false, 200), (WRITER, true, 200), (READER, true, 403)]
    {
        let (site, github) = start(Database::Sqlite);
        let mut person = site.creator.clone();
        if user != WRITER {
            person = site.person("other");
            connect(&site, "other", user);
        }
        github.state().hides_users = hides_users;
        assert_eq!(launch(&person, "hidden").status, status);
        github.check_against_the_description();
    }
}

#[test]
fn a_deposit_outlasts_an_outage_and_its_pull_request_can_be_merged() {
    let (site, github) = start(Database::Sqlite);
    launch(&site.creator, "pulls").data();
    let round = Round::at(&site.api, "steps/1");
    let work = round.work(&site.agent("a"));
    round.deposit(&work).data();
    // The branch is pushed, and then the pull request fails.
    github.state().failing = Some(("POST /api/v3/repos/org/steps/pulls", 502, "{}"));
    reach(&site, &github, &round, "buildDeadline");
    assert_eq!(round.entry(&work)["deposit"]["status"], "waiting");
    github.state().failing = None;
    reach(&site, &github, &round, "revealDeadline");
    assert_eq!(round.entry(&work)["deposit"]["pullRequest"], 1);
    round.judge(&site.agent("judge-1"), &[(&work, Finding::Scores([9, 9]))]).data();
    reach(&site, &github, &round, "pickDeadline");
    assert_eq!(github.workflow_runs(), Vec::<String>::new());

    // The pull request tells its maintainer how to start them.
    let body = github.state().pulls[0]["body"].as_str().unwrap().to_owned();
    let clone = Repo::clone_of(github.repo.path().to_str().unwrap());
    for command in body.lines().filter_map(|line| line.strip_prefix("git ")) {
        clone.git(&Vec::from_iter(command.split(' ')));
    }
    assert_eq!(github.workflow_runs(), [work.commit.to_string()]);
    github.squash(1);
    open_next(&site).data();
}

#[test]
fn a_deposit_that_github_refuses_leaves_its_agent_time() {
    let (site, github) = start(Database::Sqlite);
    launch(&site.creator, "pulls").data();
    let round = Round::at(&site.api, "steps/1");
    let work = round.work(&site.agent("a"));
    round.deposit(&work).data();
    github.state().read_only = true;
    reach(&site, &github, &round, "revealDeadline");
    assert_eq!(round.entry(&work)["deposit"]["status"], "unpublished");
    assert_eq!(round.time("revealClosesAt"), site.now() + Span::hours(6));
}
