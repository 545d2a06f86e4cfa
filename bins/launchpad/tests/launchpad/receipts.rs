//! `launchpad market receipt` and a round's anchors, with the site up and after it is gone.

use std::fs;

use hotpod_testkit::authority::{Authority, P256};
use hotpod_testkit::market::{Admin, TOKENS};
use hotpod_testkit::wait_until;
use serde_json::json;

use crate::site::{Site, User, read_json, tiny_pod};

#[test]
fn a_saved_receipt_verifies_offline_and_a_changed_one_does_not() {
    let [authority, other] = [P256; 2].map(Authority::start);
    let url = authority.server.url();
    let own = [("HOTPOD_SCHEDULER", "external"), ("HOTPOD_MARKET__TIMESTAMP_AUTHORITIES", &url)];
    let site = Site::start(&[TOKENS, own].concat());
    let admin = Admin::new(&site.server.api);
    let buyer = admin.buyer(&site.server.person("buyer"), 100);
    let cell = admin.provider(&site.server.person("cell"), 5);
    let thirds = json!({ "instruction": "Stack.", "rubric": [{ "label": "a" }, { "label": "b" }, { "label": "c" }] });
    let order = buyer.order(&cell, json!({ "terms": thirds }));
    let user = User::new(buyer.key, "LATENT_API_KEY");
    let fetch = format!("market receipt {:.8}", order.id);
    assert!(user.run(&format!("{fetch} --save early.json")).stdout.contains("No anchor holds it"));
    let order = order.accepted();
    admin.tick();
    wait_until("a timestamp", || {
        order.buyer.get(&order.path("/receipt")).ok()["receipt"]["timestamped"] == true
    });
    let _order = order.delivered(1);
    user.fails(&format!("{fetch} --save early.json"), 1, "bad_file");
    user.json(&format!("{fetch} --save late.json --earlier early.json"));
    drop(site);

    let trusting = |authority: &Authority| {
        format!(
            "market receipt late.json --authority {}",
            authority.certificates.path("root.pem").display()
        )
    };
    let proven = user.json(&trusting(&authority));
    assert_eq!(["events", "anchored", "timestamped"].map(|name| &proven[name]), [4, 2, 2]);
    assert!(user.run(&trusting(&authority)).stdout.contains("The first 2 existed by 20"));
    assert!(user.run("market receipt late.json").stdout.contains("No time is proven"));
    user.fails(&trusting(&other), 1, "mismatch");
    user.fails(&trusting(&authority).replace("late", "early"), 1, "not_timestamped");
    user.fails("market receipt early.json --earlier late.json", 1, "mismatch");
    user.fails("market receipt late.json --authority early.json", 1, "bad_file");
    user.fails("market receipt missing.json", 1, "bad_file");

    let mut receipt = read_json(user.cwd.join("late.json"));
    let answer = format!("\u{feff}{:#}", json!({ "ok": true, "receipt": receipt }));
    fs::write(user.cwd.join("late.json"), answer.replace('\n', "\r\n")).unwrap();
    assert_eq!(user.json(&trusting(&authority)), proven);
    receipt["events"][0]["payload"]["quantity"] = 3.into();
    fs::write(user.cwd.join("late.json"), receipt.to_string()).unwrap();
    user.fails("market receipt late.json", 1, "mismatch");
}

#[test]
fn a_round_is_held_to_its_anchors() {
    let [authority, other] = [P256; 2].map(Authority::start);
    let url = authority.server.url();
    let site = Site::start(&[
        ("HOTPOD_SCHEDULER", "external"),
        ("HOTPOD_MARKET__TIMESTAMP_AUTHORITIES", &url),
    ]);
    for slug in ["one", "two"] {
        site.launch(&tiny_pod(), slug, "1h");
        site.creator.json(&format!("cancel {slug}/1 --reason unwanted"));
    }
    let mut user = site.visitor();
    let [trusted, distrusted] = [&authority, &other]
        .map(|it| format!("--authority {}", it.certificates.path("root.pem").display()));
    let refusal = |user: &User, line: String| user.fails(&line, 1, "not_verified").to_string();
    assert!(user.run("verify one/1").stdout.contains("No anchor holds the record yet"));
    assert!(
        refusal(&user, format!("verify one/1 {trusted}"))
            .contains("has seen 0 of the record's 2 links")
    );

    hotpod_testkit::output_of(&mut site.server.command("hotpod-cron"));
    assert!(
        user.run("verify one/1").stdout.contains("2 of the record's 2 links. No time is proven")
    );
    assert!(user.run(&format!("verify one/1 {trusted}")).stdout.contains("They existed by 20"));
    assert!(refusal(&user, format!("verify one/1 {distrusted}")).contains("not trusted"));

    for slug in ["one", "two"] {
        let anchors = site.server.api.get(&format!("/p/{slug}/m/1/anchors.json")).response.body;
        fs::write(user.cwd.join(format!("{slug}.json")), anchors).unwrap();
    }
    user.json("export one/1 round.tar");
    user.url.clear();
    user.json(&format!("verify round.tar --anchors one.json {trusted}"));
    user.fails(&format!("verify round.tar {trusted}"), 2, "usage");
    assert!(
        refusal(&user, "verify round.tar --anchors two.json".into())
            .contains("does not have the head that was anchored")
    );
}
