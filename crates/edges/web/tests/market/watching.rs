//! Recordings from real writers, from their upload to a buyer who watches and decides them.

use hotpod_testkit::cells::{Files, listed, noise};
use hotpod_testkit::market::{Order, merged};
use hotpod_testkit::take::unit_files;
use hotpod_testkit::{Database, Person, npm, on_both_databases};
use serde_json::json;

use crate::pages::{page, path};
use crate::{DAY, Market, each};

on_both_databases!(takes_may_share_all_but_their_recording);

fn deliver(order: &Order, format: &str, files: &Files) {
    let mut manifest = merged(order.upload(&order.seed(), files), json!({ "format": format }));
    manifest["episode"]["duration_s"] = 2.into();
    order.deliver(&manifest).ok();
}

fn takes_may_share_all_but_their_recording(database: Database) {
    let market = Market::new(database);
    let terms = json!({ "instruction": "Hand over the cup.", "required_streams": ["wrist"] });
    let order = market.buyer.order(&market.cell, json!({ "quantity": 3, "terms": terms }));
    let order = order.accepted();
    let calibration = ["calibration/left.npz", "calibration/right.npz"];
    let calibration = calibration.map(|path| (path.to_owned(), b"the same".to_vec()));
    let takes = ["take-1", "take-2"].map(|take| [unit_files(take), calibration.to_vec()].concat());
    for take in &takes {
        deliver(&order, "lerobot_v3", take);
    }
    let seed = order.seed();
    let mut copy = takes[0].clone();
    copy.retain(|(path, _)| !path.starts_with("data/"));
    copy.push(("data/new.parquet".into(), noise(64)));
    let refused = order.open_upload(&seed, listed(&copy)).error(409, "upload_duplicate");
    assert!(refused["path"].as_str().unwrap().ends_with(".mp4"));
    copy.retain(|(path, _)| path.starts_with("meta/"));
    order.open_upload(&seed, listed(&copy)).error(400, "bad_field");
}

#[test]
fn a_video_is_sent_a_part_at_a_time_to_those_who_may_have_its_file() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(1).accepted();
    let video = noise(9 << 20);
    deliver(&order, "other", &[("notes.html".into(), noise(9)), ("top.mp4".into(), video.clone())]);
    let buyer = &market.buyer.session;
    let unit = format!("{}/units/1", path(&order));
    let source = format!("{unit}/videos/1");
    assert!(page(buyer, &unit).contains(&source));

    let part = |range| buyer.with_header("range", range).get(&source).response;
    let first = part("bytes=0-");
    assert_eq!(first.header("content-range"), Some("bytes 0-4194303/9437184"));
    assert_eq!(first.header("content-type"), Some("video/mp4"));
    assert!(part("bytes=9000000-").body == video[9_000_000..]);
    assert_eq!(buyer.get(&format!("{unit}/videos/0")).status, 404);

    let stranger = market.signed_in("creator");
    for address in [&unit, &source] {
        assert_eq!([&stranger, &market.api].map(|who| who.get(address).status), [403, 401]);
    }
    order.decide(1, "reject").ok();
    assert_eq!([buyer, &market.cell.session].map(|who| who.get(&source).status), [403, 200]);
    assert!(!page(buyer, &unit).contains("<video"));
}

#[test]
fn a_buyer_watches_and_decides_each_unit_by_keyboard() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(3).accepted();
    deliver(&order, "lerobot_v3", &unit_files("take-1"));
    deliver(&order, "mcap", &unit_files("bag"));
    deliver(&order, "lerobot_v3", &unit_files("take-2"));
    market.pass();
    let session = market.session("buyer");
    let given = [&*market.api.url, &session, &order.id];
    Person::start(&npm::browser().join("watching.js"), &given).finish();
    let units = order.view()["units"].take();
    assert_eq!(each(&units, "status"), json!(["accepted", "rejected", "accepted"]));
    // The bag shows the card of a seed that is not this order's.
    assert_eq!(each(&units, "auto_accept_paused"), json!([false, true, false]));

    let preview = format!("{}/units/2/videos/1001", path(&order));
    let status = || market.signed_in("cell").get(&preview).status;
    assert_eq!(status(), 200);
    market.admin.act(&format!("orders/{}/units/2/clear-pause", order.id), json!({})).ok();
    market.wait(400 * DAY);
    market.pass();
    assert_eq!(status(), 410);
}
