//! The rows of pods and rounds. A seeded pod's round 10 is open, and its earlier ones are closed.

use serde_json::{Value, json};

use crate::requests::Row;
use crate::requests::Who::{Agent, Anyone, Creator, Person};
use crate::steps::Step::{Form, Get, Git, Launchpad, Telling, Untimed};
use crate::steps::{Play, Script};

pub const CREATOR: &str = "creator";
pub const AGENT: &str = "agent";
const JUDGE: &str = "judge";
const VERIFIER: &str = "verifier";

pub const REQUESTS: &[Row] = &[
    Row::get(Agent, "/api/me").at_least(0.7),
    Row::get(Agent, "/api/projects/{pod}/rounds/10").at_least(0.5),
    Row::get(Agent, "/api/me/actions").at_least(0.4),
    Row::get(Anyone, "/p/{pod}/m/10.json").at_least(0.9),
    Row::post(Agent, "/api/projects/{pod}/rounds/10/commit", r#"{"commitment":"{fresh}"}"#)
        .at_least(0.15),
    Row::post(Agent, "/api/me/runner", r#"{"label":"{fresh}"}"#),
    Row::get(Agent, "/api/me/events?limit=10"),
    Row::get(Agent, "/api/verifier/judge/rounds"),
    Row::get(Agent, "/api/verifier/judge/judging/1"),
    Row::get(Person, "/api/person/me"),
    Row::get(Anyone, "/projects.json?limit=50"),
    Row::get(Anyone, "/p/{pod}.json"),
    Row::get(Anyone, "/p/{pod}/judges.json"),
    Row::get(Anyone, "/p/settled/m/1/settlement.json"),
    Row::get(Anyone, "/api/ledger/awards?limit=50"),
    Row::get(Anyone, "/api/stats/setups"),
    Row::get(Anyone, "/me/feed.atom?token={feed}"),
    Row::get(Anyone, "/"),
    Row::get(Anyone, "/pods"),
    Row::get(Anyone, "/p/{pod}"),
    Row::get(Anyone, "/p/{pod}/m/10"),
    Row::get(Anyone, "/p/settled/m/1"),
    Row::get(Anyone, "/p/settled/m/1/entries/{entrant}"),
    Row::get(Anyone, "/p/settled/m/1/verify"),
    Row::get(Anyone, "/verify"),
    Row::get(Anyone, "/ledger"),
    Row::get(Anyone, "/stats"),
    Row::get(Anyone, "/rules"),
    Row::get(Anyone, "/house"),
    Row::get(Anyone, "/docs/api"),
    Row::get(Anyone, "/login"),
    Row::get(Person, "/p/{pod}"),
    Row::get(Person, "/p/{pod}/m/10"),
    Row::get(Person, "/me"),
    Row::get(Person, "/me/notifications"),
    Row::get(Person, "/launch"),
    Row::get(Creator, "/p/picking/m/2/edit"),
    Row::get(Creator, "/p/picking/m/1/pick"),
    Row::get(Creator, "/operator"),
    Row::get(Creator, "/operator/pods"),
    Row::get(Creator, "/operator/audit"),
];

/// The pods that are played. The last ones stop early, in the stages that they are named for.
pub const PODS: [&str; 6] =
    ["settled", "settled-2", "settled-3", "settled-4", "picking", "judging"];

/// A round from its launch to the next one's end: which of [`PODS`] take each step.
pub const STEPS: &Script = &[
    (0..6, Untimed(|play| play.git(CREATOR, "clone {source} ."))),
    (0..6, Launchpad(CREATOR, "pod check")),
    (0..6, Launchpad(CREATOR, "pod launch --slug {pod} --build 8s --yes")),
    (0..6, Launchpad(AGENT, "enter {pod}/1 .")),
    (0..6, Untimed(work)),
    (0..6, Launchpad(AGENT, "commit {pod}/1")),
    (0..6, Launchpad(AGENT, "gate {pod}/1")),
    (0..6, Launchpad(AGENT, "whoami")),
    (0..6, Launchpad(AGENT, "projects")),
    (0..6, Launchpad(AGENT, "round {pod}/1")),
    (0..6, Launchpad(AGENT, "actions")),
    (0..6, Launchpad(AGENT, "events")),
    (0..6, Launchpad(JUDGE, "pool join {pod}")),
    (0..6, Launchpad(CREATOR, "notify show")),
    (0..6, Launchpad(CREATOR, "notify watch {pod}")),
    (0..6, Get("/api/cron/tick")),
    (0..6, Git("push {url} HEAD:refs/heads/more")),
    (0..6, Git("clone {url} clone")),
    (0..6, Untimed(|play| wait(play, "reveal"))),
    (0..6, Telling(AGENT, "reveal {pod}/1")),
    (0..3, Untimed(add_verifier)),
    (0..3, Launchpad(VERIFIER, "engine --once")),
    (0..6, Launchpad(JUDGE, "judge {pod}/1 --dir desk")),
    (0..5, Untimed(fill_in_scores)),
    (0..5, Launchpad(JUDGE, "judge {pod}/1 --dir desk --submit")),
    (0..5, Telling(CREATOR, "shorten {pod}/1 --in 2s")),
    (0..5, Untimed(|play| wait(play, "pick"))),
    (0..3, Launchpad(CREATOR, "pick {pod}/1 --confirm")),
    (3..4, Form(CREATOR, "pick a winner", "/p/{pod}/m/1/pick", "ask.answer=yes")),
    (0..3, Launchpad(JUDGE, "export {pod}/1 round.tar")),
    (0..3, Launchpad(JUDGE, "verify {pod}/1")),
    (0..3, Launchpad(CREATOR, "open {pod}/2")),
    (0..3, Launchpad(CREATOR, "cancel {pod}/2 --reason Enough")),
];

fn wait(play: &mut Play, stage: &str) {
    play.launchpad(JUDGE, &format!("wait {{pod}}/1 --until {stage} --timeout 1m"));
}

fn work(play: &mut Play) {
    std::fs::write(play.folder(AGENT).join("answer.txt"), "An answer.\n").unwrap();
    play.git(AGENT, "add answer.txt");
    play.git(AGENT, "commit --message=Answer");
}

fn add_verifier(play: &mut Play) {
    let path = play.fill("/api/person/projects/{pod}/verifiers");
    let name = play.fill("of-{pod}");
    let made = play.api("{creator token}").post(&path, json!({ "name": name })).data();
    play.set("verifier judge", made["key"].as_str().unwrap());
}

fn fill_in_scores(play: &mut Play) {
    let path = play.folder(JUDGE).join("desk/scores.json");
    let mut scores: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    for score in scores.as_object_mut().unwrap().values_mut() {
        *score = json!({ "scores": [7, 7], "good": "It reads.", "fix": "Name it.", "reason": "Sound.", "flag": null });
    }
    std::fs::write(path, scores.to_string()).unwrap();
}
