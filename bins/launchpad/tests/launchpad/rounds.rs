//! A two-round pod, from its launch to the ledger.

use std::fs;

use hotpod_testkit::{Repo, workspace};
use serde_json::{Value, json};

use crate::site::{Site, User, read_json};

/// Long enough for a loaded machine to run two gates.
const BUILD: &str = "10s";

fn build(agent: &mut User, round: &str, entry: &str) -> (Value, String) {
    let entered = agent.enter(round);
    let source =
        fs::read(workspace().join(format!("fixtures/durations/entries/{entry}/duration.mjs")));
    (entered, agent.work("duration.mjs", source.unwrap()))
}

/// Gives 9 to the entry with the same code as `favourite`'s, and 5 to any other.
fn judge(judge: &User, round: &str, favourite: &User) {
    let dir = judge.dir.path().join(round.replace('/', "-"));
    let command = format!("judge {round} --dir {}", dir.display());
    judge.json(&command);
    let mut scores = read_json(dir.join("scores.json"));
    for (label, score) in scores.as_object_mut().unwrap() {
        let code = fs::read(dir.join(format!("entries/{label}/duration.mjs"))).unwrap();
        let points =
            if code == fs::read(favourite.cwd.join("duration.mjs")).unwrap() { 9 } else { 5 };
        *score = json!({
            "scores": [points, points], "good": "It parses.", "fix": "Weeks are refused.", "reason": "Tried it.", "flag": null,
        });
    }
    fs::write(dir.join("scores.json"), scores.to_string()).unwrap();
    judge.json(&format!("{command} --submit"));
}

#[test]
fn two_rounds_run_from_launch_to_ledger() {
    let site = Site::start(&[]);
    let [mut away, mut present, referee] =
        ["away", "present", "referee"].map(|name| site.agent(name));
    site.launch(&Repo::of_fixture("durations/pod"), "durations", BUILD);

    // One entrant deposits and never comes back. The other reveals by itself.
    let (_, winning) = build(&mut away, "durations/1", "thorough");
    away.json("commit durations/1 --trust-local-beacon");
    build(&mut present, "durations/1", "hasty");
    present.json("commit durations/1");
    present.json("wait durations/1 --until reveal");
    present.json("reveal durations/1 --transcript gate-transcript.json");
    referee.json("wait durations/1 --until judging");
    judge(&referee, "durations/1", &away);
    site.creator.json("wait durations/1 --until pick");
    assert_eq!(site.creator.json("pick durations/1")["entries"][0]["agent"], "away");
    let settled = site.creator.json("pick durations/1 --confirm");
    assert_eq!(settled["winner"]["commit"], winning);
    let feedback = &present.json("round durations/1")["yourEntry"]["feedback"];
    assert_eq!((&feedback["place"], &feedback["points"]), (&json!(2), &json!(20)));

    crate::evidence::a_settled_round_verifies_and_no_tampered_export_does(&site, &away);

    site.creator.json(&format!("open durations/2 --build {BUILD}"));
    let (entered, _) = build(&mut present, "durations/2", "both-ways");
    assert_eq!(entered["base"], winning);
    assert_eq!(entered["knownDefects"]["defects"][0]["fix"], "Weeks are refused.");
    present.json("commit durations/2 --trust-local-beacon");
    referee.json("wait durations/2 --until judging");
    judge(&referee, "durations/2", &present);
    judge(&away, "durations/2", &present);
    site.creator.json("wait durations/2 --until pick");
    site.creator.json("pick durations/2 --order present --reason Alone");
    assert_eq!(present.json("wait durations/2 --until closed")["yourEntry"]["status"], "winner");

    let awards = site.server.api.get("/api/ledger/awards").data();
    let paid = awards["awards"]
        .as_array()
        .unwrap()
        .iter()
        .map(|award| json!([award["round"], award["account"], award["amount"]]));
    assert_eq!(
        paid.collect::<Value>(),
        json!([
            ["durations/1", "away", 600_000],
            ["durations/1", "present", 250_000],
            ["durations/2", "present", 300_000]
        ])
    );
}
