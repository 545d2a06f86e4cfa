//! A pod before its launch: its form, its checks, what its clones get, and deleting it.

use hotpod_testkit::{Api, Database, Reply, Repo, on_both_databases, play};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{follow, submit, text};
use serde_json::json;

on_both_databases!(a_deleted_draft_leaves_nothing_under_its_name);

const SCRIPT: &str = "import { run } from './kit.mjs';\nawait run({ ticks() {} });\n";

/// Posts the draft's whole form, with these fields over the usual ones.
fn send_form(browser: &Api, changes: &[(&str, &str)]) -> Reply {
    let usual = "title=Clock&public=on&payout=70%25,+30%25&rule=judge&build=1h&reveal=1h&rank=1h&pick=1h\
        &title.1=Tick&prize.1=1000&criteria.1=Right&text.1=Print+the+time.&act=launch";
    let changes =
        serde_urlencoded::to_string([[("script", SCRIPT)].as_slice(), changes].concat()).unwrap();
    submit(browser, "/launch/clock", &format!("{usual}&{changes}"))
}

/// The name of the field that a page marks as wrong.
fn field_at_fault(page: &str) -> &str {
    let (before, _) = page.split_once("aria-invalid").unwrap();
    before.rsplit_once(" name=\"").unwrap().1.split('"').next().unwrap()
}

#[test]
fn a_clone_has_the_task_and_checks_of_the_form() {
    let site = Site::new(Database::Sqlite);
    let browser = site.signed_in("creator");
    let example = follow_redirect(&browser, &submit(&browser, "/launch", "slug=clock"));
    assert!(example.find("name=\"text.1\"").unwrap() < example.find("name=\"script\"").unwrap());

    for (field, typed, says) in [
        ("script", "await run({ a() {} ;", "“Checks” is not valid JavaScript"),
        ("title.1", " ", "“Round title” must not be empty"),
        ("title", " ", "“Pod title” must not be empty"),
        ("payout", "60, 30", "come to 100"),
        ("rank", "1s", "“Time to judge” is 1s"),
    ] {
        let page = text(&send_form(&browser, &[(field, typed), ("ask.answer", "yes")]));
        assert!(page.contains(says) && page.contains("Print the time."), "{page}");
        assert_eq!(field_at_fault(&page), field);
    }

    let unchanged = text(&send_form(&browser, &[("script", hotpod_pods::starter::CHECKS.1)]));
    assert!(unchanged.contains("its checks are still the example"), "{unchanged}");
    assert!(text(&send_form(&browser, &[("act", "save")])).contains("The draft is saved"));
    let saved = text(&browser.get("/launch/clock"));
    assert!(saved.contains("ticks()") && saved.contains("value=\"70, 30\""), "{saved}");
    let asked = text(&send_form(&browser, &[]));
    assert!(asked.contains("<h1>Launch clock?</h1>") && !asked.contains("still the example"));
    assert_eq!(site.api.get("/p/clock").status, 404);

    let launched = send_form(&browser, &[("text.1", "Print the date."), ("ask.answer", "yes")]);
    assert!(follow(&browser, &launched).contains("Your pod is launched"));
    assert_eq!(browser.get("/launch/clock").response.header("location"), Some("/p/clock"));
    let round = play::Round::at(&site.api, "clock/1");
    let clone = Repo::clone_of(&round.facts.repo);
    let file = |path| clone.git(&["show", &format!("HEAD:.launchpad/{path}")]);
    assert_eq!(clone.git(&["rev-parse", "HEAD"]), round.public()["base"].as_str().unwrap());
    assert_eq!(file("checks/round-1/run.mjs"), SCRIPT.trim());
    assert!(file("project.md").ends_with("Print the date.") && !file("project.md").contains("Ada"));

    let brief = "title.2=Tock&prize.2=5&criteria.2=Right&text.2=";
    submit(&browser, "/p/clock/rounds/new", &format!("round=2&checks=pushed&{brief}Added."));
    clone.git(&["pull", "--ff-only"]);
    assert!(file("project.md").ends_with("Added."));
    submit(&browser, "/p/clock/m/2/edit", &format!("{brief}Edited."));
    clone.git(&["pull", "--ff-only"]);
    assert!(file("project.md").ends_with("Edited.") && !file("project.md").contains("Added."));
}

fn follow_redirect(browser: &Api, sent: &Reply) -> String {
    text(&browser.get(sent.response.header("location").unwrap()))
}

#[test]
fn checks_that_are_not_javascript_open_no_round() {
    let site = Site::new(Database::Sqlite);
    let draft = json!({ "slug": "clock", "checks": "this is not JavaScript" });
    site.creator.post("/api/person/drafts", draft).refused(400, "not valid JavaScript");

    let pod = play::pod("");
    let script = ".launchpad/checks/round-1/test.js";
    let recipe = json!({ "run": format!("node {script}") }).to_string();
    pod.commit(&[(".launchpad/checks/round-1/check.json", &recipe), (script, "\n\nrun(1;")]);
    play::push(&site.creator, &pod, "steps");
    let launch = || site.creator.post("/api/person/projects", json!({ "slug": "steps" }));
    launch().refused(422, "test.js is not valid JavaScript: line 3");
    pod.commit(&[(script, "run(1);")]);
    play::push(&site.creator, &pod, "steps");
    launch().data();
}

fn a_deleted_draft_leaves_nothing_under_its_name(database: Database) {
    let site = Site::new(database);
    let secret = Repo::empty();
    let commit = secret.commit(&[("secret.txt", "Pushed by mistake.")]);
    play::push(&site.creator, &secret, "steps");
    let other = site.person("other");
    let [own, others] = ["creator", "other"].map(|login| site.signed_in(login));
    assert!(text(&own.get("/launch/steps")).contains("Delete the draft"));
    assert_eq!(submit(&others, "/launch/steps", "act=delete").status, 403);

    let page = follow(&own, &submit(&own, "/launch/steps", "act=delete"));
    assert!(page.contains("The draft is deleted") && !page.contains("Your drafts"));
    assert_eq!(own.get("/launch/steps").status, 404);

    let round = play::launch(&other, &play::pod(""), "steps");
    let clone = Repo::clone_of(&round.facts.repo);
    assert!(!clone.command(&["fetch", "origin", &commit]).output().unwrap().status.success());
    assert_eq!(submit(&others, "/launch/steps", "act=delete").status, 409);
}
