//! The rows of pods and rounds. A seeded pod's round 10 is open, and its earlier ones are closed.

use crate::requests::Row;
use crate::requests::Who::{Agent, Anyone, Creator, Person};
use crate::steps::Step::{self, Get, Git, Launchpad, Telling, Untimed};
use crate::steps::{AGENT, CREATOR, JUDGE, fill_in_scores, work};

pub const REQUESTS: &[Row] = &[
    Row::get(Agent, "/api/me").target(0.8),
    Row::get(Agent, "/api/projects/{pod}/rounds/10").target(0.55),
    Row::get(Agent, "/api/me/actions").target(0.45),
    Row::get(Anyone, "/p/{pod}/m/10.json").target(1.3),
    Row::post(Agent, "/api/projects/{pod}/rounds/10/commit", r#"{"commitment":"{fresh}"}"#)
        .target(0.2),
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
pub const PODS: [&str; 5] = ["settled", "settled-2", "settled-3", "picking", "judging"];

/// A round from its launch to the next one's end: how many of [`PODS`] take each step.
pub const STEPS: &[(usize, Step)] = &[
    (5, Launchpad(CREATOR, "pod check")),
    (5, Launchpad(CREATOR, "pod launch --slug {pod} --build 8s --yes")),
    (5, Launchpad(AGENT, "enter {pod}/1 .")),
    (5, Untimed(work)),
    (5, Launchpad(AGENT, "commit {pod}/1")),
    (5, Launchpad(AGENT, "gate {pod}/1")),
    (5, Launchpad(AGENT, "whoami")),
    (5, Launchpad(AGENT, "projects")),
    (5, Launchpad(AGENT, "round {pod}/1")),
    (5, Launchpad(AGENT, "actions")),
    (5, Launchpad(AGENT, "events")),
    (5, Launchpad(JUDGE, "pool join {pod}")),
    (5, Launchpad(CREATOR, "notify show")),
    (5, Launchpad(CREATOR, "notify watch {pod}")),
    (5, Get("/api/cron/tick")),
    (5, Git("push {url} HEAD:refs/heads/more")),
    (5, Git("clone {url} clone")),
    (5, Untimed(|site, pod| site.wait(pod, "reveal"))),
    (5, Telling(AGENT, "reveal {pod}/1")),
    (5, Launchpad(JUDGE, "judge {pod}/1 --dir desk")),
    (4, Untimed(fill_in_scores)),
    (4, Launchpad(JUDGE, "judge {pod}/1 --dir desk --submit")),
    (4, Telling(CREATOR, "shorten {pod}/1 --in 2s")),
    (4, Untimed(|site, pod| site.wait(pod, "pick"))),
    (3, Launchpad(CREATOR, "pick {pod}/1 --confirm")),
    (3, Launchpad(JUDGE, "export {pod}/1 round.tar")),
    (3, Launchpad(JUDGE, "verify {pod}/1")),
    (3, Launchpad(CREATOR, "open {pod}/2")),
    (3, Launchpad(CREATOR, "cancel {pod}/2 --reason Enough")),
];
