//! The market's commands and forms, as two orders are played: one in a terminal, and one in a browser.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use hotpod_app::settings::{Place, Settings};
use hotpod_app::{App, World};
use hotpod_inspection::likeness::{SIDE, Sampler};
use hotpod_testkit::cells::noise;
use hotpod_testkit::market::{manifest, unique};
use hotpod_testkit::take::Take;
use hotpod_testkit::{Database, Server, eventually};
use serde_json::{Value, json};

use super::Market;
use crate::steps::Step::{Admin, Form, Keep, Launchpad, Then, Timed, Untimed};
use crate::steps::{self, Play, Script};
use crate::table::Table;

const BUYER: &str = "buyer";
const PROVIDER: &str = "provider";
const ROBOT: &str = "robot";
const OPERATOR: &str = "operator";
/// One for each unit of the usual market.
const FINGERPRINTS: usize = 2000;

#[rustfmt::skip]
const STEPS: &Script = &[
    // A robot asks only every five seconds, so its pairing ends much later.
    (0..3, Untimed(ask_to_pair)),
    (0..3, Form(PROVIDER, "approve a robot", "/pair", "act=answer&approve=on&about={code}")),
    (0..3, Admin("key add {provider} --scopes read,order,keys --json")),
    (0..3, Keep("provider market", "/key")),
    (0..3, Admin("credits grant {buyer} 1000")),
    (0..3, Admin("provider list-publicly {provider}")),
    (0..3, Untimed(|play| play.admin("account operator {operator}"))),
    (0..3, Launchpad(BUYER, "market providers")),
    (0..3, Launchpad(BUYER, "market providers {provider}")),
    (0..3, Launchpad(BUYER, "market credits")),
    (0..3, Launchpad(BUYER, "market tasks")),
    (0..3, Launchpad(PROVIDER, "market profile --latency-ms 60")),
    (0..3, Launchpad(PROVIDER, "market listings")),
    (0..3, Launchpad(PROVIDER, "market key register --json")),
    (0..3, Keep("key", "/key/key_id")),
    (0..3, Form(PROVIDER, "activate a cell key", "/market/provider/keys", "act=activate&about={key}")),
    (0..3, Launchpad(PROVIDER, "market key list")),
    (0..3, Launchpad(BUYER, "market order {provider} --unit intervention --quantity 5 --instruction Stack. --json")),
    (0..3, Keep("order", "/order/order_id")),
    (0..3, Launchpad(PROVIDER, "market orders --provider")),
    (0..3, Launchpad(PROVIDER, "market respond {order} accept")),
    (0..3, Launchpad(PROVIDER, "market seeds {order} --count 1")),
    (0..3, Untimed(|play| record(play, PROVIDER, "log.bin", &noise(1 << 20)))),
    (0..3, Launchpad(PROVIDER, "market manifest {order} {take}")),
    (0..3, Then(&Launchpad(PROVIDER, "market deliver {order} {take}"), await_checks)),
    (0..3, Untimed(record_video)),
    (0..3, Timed("Deliver a small video, until its files are checked", deliver_video)),
    (0..3, Launchpad(BUYER, "market show {order}")),
    (0..3, Launchpad(BUYER, "market download {order}")),
    (0..3, Launchpad(BUYER, "market extend {order} 1")),
    (0..3, Launchpad(BUYER, "market decide {order} accept 1-2")),
    (0..3, Launchpad(BUYER, "market message {order} Thanks.")),
    (0..3, Launchpad(BUYER, "market verify {order}")),
    (0..3, Launchpad(BUYER, "market receipt {order}")),
    (0..3, Launchpad(PROVIDER, "market earnings")),
    (0..3, Untimed(|play| assert!(play.running.take().unwrap().wait().unwrap().success()))),
    (0..3, Launchpad(ROBOT, "market robot . --once")),
    (0..3, Untimed(|play| record(play, ROBOT, "log.bin", &noise(1 << 20)))),
    (0..3, Then(&Timed("`launchpad market robot . --once` delivers a take", |play| play.launchpad(ROBOT, "market robot . --once")), await_checks)),
    (0..3, Launchpad(BUYER, "market decide {order} reject 3 --code truncated")),
    (0..3, Launchpad(BUYER, "market cancel {order} --yes")),
    (0..3, Launchpad(BUYER, "market review {order} --overall 4")),
    (0..3, Launchpad(PROVIDER, "market key revoke {key}")),
    (0..3, Form(PROVIDER, "review an order", "/market/orders/{order}", "act=review&overall=5")),
    (0..3, Form(BUYER, "ask for credits", "/market/billing", "units=1000")),
    (0..3, Form(OPERATOR, "grant credits", "/market/admin/credits", "act=grant&account={buyer}&units=1000&reason=Paid&idempotency_key=form-{buyer}")),
    (0..3, Form(BUYER, "make a market key", "/market/keys", "act=add&read=on")),
    (0..3, Form(BUYER, "save a task", "/market/tasks", "act=add&title=Stack&description=Stack.")),
    (0..3, Form(BUYER, "place an order", "/market/providers/{provider}", "act=order&listing={listing}+9999&quantity=3&instruction=Stack.&idempotency_key=form")),
    (0..3, Untimed(|play| play.set("order", play.fill("{page}").rsplit('/').next().unwrap()))),
    (0..3, Form(PROVIDER, "accept an order", "/market/orders/{order}", "act=respond&decision=accept")),
    (0..3, Form(PROVIDER, "draw a seed", "/market/orders/{order}/seeds", "count=1")),
    (0..3, Untimed(|play| play.set("manifest", manifest(&open_seed(play))))),
    (0..3, Form(PROVIDER, "deliver a unit", "/market/orders/{order}", "act=deliver&manifest={manifest}")),
    (0..3, Form(BUYER, "send a message", "/market/orders/{order}", "act=message&body=Thanks.")),
    (0..3, Form(BUYER, "accept a unit", "/market/orders/{order}", "act=decide&about=1&decision=accept")),
    (0..3, Launchpad(BUYER, "market dispute {order} --reason Slow")),
];

fn ask_to_pair(play: &mut Play) {
    let mut robot = play.command(ROBOT, "market robot --json");
    let mut robot = robot.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let line = BufReader::new(robot.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    play.set("code", serde_json::from_str::<Value>(&line).unwrap()["user_code"].as_str().unwrap());
    play.running = Some(robot);
}

fn open_seed(play: &Play) -> Value {
    let all = play.api("{provider market}").get(&play.fill("/api/v1/orders/{order}/seeds")).ok();
    let mut seeds = all["seeds"].as_array().unwrap().iter();
    seeds.find(|seed| seed["used_by_unit"].is_null()).unwrap().clone()
}

/// Writes `{take}`, for the order's first open seed.
fn record(play: &mut Play, who: &str, name: &str, bytes: &[u8]) {
    let whole = manifest(&open_seed(play));
    play.set("take", whole["episode"]["episode_id"].as_str().unwrap());
    let dir = play.folder(&play.fill(&format!("{who}/{{take}}")));
    let said = json!({ "episode": whole["episode"], "intervention": whole["intervention"] });
    fs::write(dir.join(name), bytes).unwrap();
    fs::write(dir.join("manifest.json"), said.to_string()).unwrap();
}

fn record_video(play: &mut Play) {
    play.launchpad(PROVIDER, "market seeds {order} --count 1");
    let take = Take::new(unique().to_le_bytes()[0]);
    let video = take.showing(open_seed(play)["nonce"].as_str().unwrap()).mp4();
    record(play, PROVIDER, "top.mp4", &video);
}

fn await_checks(play: &mut Play) {
    let buyer = play.api("{buyer market}");
    let path = play.fill("/api/v1/orders/{order}");
    let last = eventually("the checks", || {
        let results = buyer.get(&path).ok()["results"].take();
        results.as_array()?.last().filter(|last| last["status"] != "pending").cloned()
    });
    play.set("checks", last);
}

fn deliver_video(play: &mut Play) {
    play.launchpad(PROVIDER, "market deliver {order} {take}");
    await_checks(play);
    assert!(play.fill("{checks}").contains("1 video decoded"), "{}", play.fill("{checks}"));
}

/// Each new video is compared with those of the whole site.
fn add_fingerprints(server: &Server, count: usize) {
    let command = server.command("hotpod-server");
    let text = |it: &std::ffi::OsStr| it.to_str().unwrap().to_owned();
    let variables = command.get_envs().map(|(name, value)| (text(name), text(value.unwrap())));
    let place = Place { data: server.data(), database: None };
    let settings = Settings::load_with(&place, variables.collect()).unwrap();
    let prints = Vec::from_iter((0..100).map(|seed| {
        let mut sampler = Sampler::default();
        let bytes = crate::commands::noise(seed, 32 * SIDE * SIDE);
        for (moment, cells) in (0..).zip(bytes.chunks(SIDE * SIDE)) {
            let cells = Vec::from_iter(cells.iter().copied().map(f64::from));
            sampler.add(f64::from(moment) / 4.0, &cells);
        }
        sampler.finish().map(|print| (print.sketch(), print)).unwrap()
    }));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let app = App::existing(settings, World::real()).await.unwrap();
        let saved = app.store.write(move |tx| {
            (0..count).zip(prints.iter().cycle()).try_for_each(|(number, (sketch, print))| {
                tx.save_fingerprint(&format!("{number:036}/0"), sketch, print)
            })
        });
        saved.await.unwrap();
    });
}

pub(super) fn measure(table: &mut Table, database: Database, markets: &[Market; 2]) {
    if !steps::is_wanted(table, STEPS, database) {
        return;
    }
    let desks = tempfile::tempdir().unwrap();
    let mut plays = markets.each_ref().map(|Market { server, traders }| {
        add_fingerprints(server, FINGERPRINTS * traders.len() / super::PROVIDERS);
        Vec::from_iter((0..3).map(|turn| {
            let dir = desks.path().join(format!("{}-{turn}", traders.len()));
            let mut play = Play::new(server, database, dir);
            for (who, number) in [(BUYER, 500), (PROVIDER, 600), (OPERATOR, 700)] {
                play.set(who, format!("account-{}", number + turn));
                play.set(&format!("{who} market"), &traders[number + turn].key);
                play.set(&format!("{who} session"), &traders[number + turn].session);
            }
            let own = play.api("{provider market}").get("/api/market/provider").ok();
            play.set("listing", own["provider"]["listings"][0]["listing_id"].as_str().unwrap());
            play
        }))
    });
    steps::measure(table, STEPS, &mut plays);
}
