//! The checks on files, from a real video's upload to the pause that it causes.

use hotpod_testkit::market::{Order, merged};
use hotpod_testkit::take::{H264, Take, transcode};
use hotpod_testkit::{Api, Database, eventually, on_both_databases, workspace};
use hotpod_testsite::browser::{submit, text};
use serde_json::{Value, json};

use crate::audits::{give, queue};
use crate::{DAY, Market, each, has};

on_both_databases!(
    another_seeds_card_pauses_until_an_operator_clears_it,
    only_an_unlinked_buyer_hears_of_a_near_duplicate,
    with_no_checker_a_unit_is_unchecked_and_is_not_held_up,
    an_auditors_reject_pauses_and_then_counts_against_the_provider,
    the_terms_and_the_signing_keys_profile_reach_the_checker,
    files_that_cannot_be_fetched_are_tried_again_and_then_are_an_error,
    a_sandbox_that_does_not_start_is_tried_again,
    paid_units_go_first_and_providers_take_turns,
);

/// Uploads what `record` makes of a new seed's nonce, and delivers it.
fn deliver(order: &Order, record: impl FnOnce(&str) -> Vec<u8>) -> Value {
    let seed = order.seed();
    let video = record(seed["nonce"].as_str().unwrap());
    let uploaded = order.upload(&seed, &[("top.mp4".into(), video)]);
    let mut manifest = merged(uploaded, json!({ "format": "other" }));
    manifest["episode"]["duration_s"] = 8.into();
    order.deliver(&manifest).ok()["unit"].take()
}

fn results(reader: &Api, order: &Order) -> Value {
    reader.get(&order.path("")).ok()["results"].take()
}

fn row(result: &Value, code: &str) -> Value {
    let mut rows = result["checks"].as_array().unwrap().iter();
    rows.find(|row| row["check_code"] == code).cloned().unwrap_or_default()
}

fn statuses(order: &Order) -> Value {
    each(&order.view()["units"], "status")
}

fn another_seeds_card_pauses_until_an_operator_clears_it(database: Database) {
    let market = Market::new(database);
    let order = market.order(4).accepted();
    let mut first = String::new();
    deliver(&order, |nonce| {
        first = nonce.into();
        Take::new(1).showing(nonce).mp4()
    });
    for seed in [2, 3] {
        deliver(&order, |_| Take::new(seed).showing(&first).mp4());
    }
    let order = order.delivered(1);
    let balance = market.buyer.balance();
    assert_eq!(
        each(&results(&order.buyer, &order), "status"),
        json!(["pending", "pending", "pending"])
    );
    market.pass();
    let found = results(&order.buyer, &order);
    assert_eq!(each(&found, "status"), json!(["pass", "fail", "fail"]), "{found:#}");
    has(
        &row(&found[1], "seed_card"),
        json!({ "level": "fail", "pauses": true, "calibrated": true }),
    );
    assert_eq!((market.buyer.balance(), &order.view()["results"]), (balance, &found));

    let export = order.buyer.get(&order.path("/units/1/c2pa")).ok();
    let assertions = each(&export["manifest"]["assertions"], "data");
    has(&export, json!({ "signed": false }));
    has(
        &assertions,
        json!([
            { "source": "operator-checked", "facts": { "files": [{ "path": "top.mp4" }] } },
            { "source": "operator-checked", "facts": { "order_id": order.id } },
            { "source": "operator-checked" },
            { "source": "provider-declared", "facts": { "episode": { "robot_id": "robot-1" } } },
        ]),
    );
    assert!(
        each(&assertions[2]["facts"], "level").as_array().unwrap().iter().all(|it| it == "pass")
    );

    market.wait(30 * DAY);
    market.pass();
    assert_eq!(statuses(&order), json!(["accepted", "delivered", "delivered", "accepted"]));
    order.decide(3, "reject").ok();
    let pauses = || market.admin.0.get("/api/market/admin/pauses").ok()["pauses"].take();
    let reasons = ["seed_card: the video shows another seed's card"];
    has(&pauses(), json!([{ "seq": 2, "reasons": reasons }, { "seq": 3, "status": "rejected" }]));

    let clear = |seq: i64| {
        market.admin.act(&format!("orders/{}/units/{seq}/clear-pause", order.id), json!({}))
    };
    clear(1).error(409, "unit_not_paused");
    has(
        &clear(2).ok()["unit"],
        json!({ "auto_accept_paused": false, "decide_by": market.seconds() + 7 * DAY }),
    );
    market.operator();
    let operator = market.signed_in("operator");
    assert!(text(&operator.get("/market/audits")).contains("another seed"));
    submit(
        &operator,
        "/market/audits",
        &format!("order={}&seq=3&act=clear-pause&reason=Seen", order.id),
    );
    assert_eq!(pauses(), json!([]));
    for (seconds, status) in [(7 * DAY, "delivered"), (1, "accepted")] {
        market.wait(seconds);
        market.pass();
        assert_eq!(statuses(&order)[1], status);
    }
    let kinds = each(&order.view()["events"], "kind").to_string();
    assert_eq!(
        ["auto_accept_paused", "pause_cleared"].map(|kind| kinds.matches(kind).count()),
        [2, 2]
    );
}

fn only_an_unlinked_buyer_hears_of_a_near_duplicate(database: Database) {
    let market = Market::new(database);
    let [source, copy] = [(); 2].map(|()| market.order(1).accepted());
    deliver(&source, |nonce| Take::new(1).showing(nonce).mp4());
    market.pass();
    deliver(&copy, |nonce| {
        transcode(&Take::new(1).showing(nonce).mp4(), "", &format!("-crf 30 {H264}"))
    });
    eventually("the market's tick to check it", || {
        market.admin.tick();
        (results(&copy.buyer, &copy)[0]["status"] != "pending").then_some(())
    });
    let seen = |reader: &Api, order: &Order| {
        let result = reader.get(&order.site_path("")).ok()["view"]["results"][0].take();
        json!([result["status"], row(&result, "near_duplicate")])
    };
    has(&seen(&source.buyer, &source), json!(["pass", { "level": "pass" }]));
    let warning = json!({ "level": "warn", "value": null, "threshold": null, "calibrated": false, "pauses": false });
    has(&seen(&copy.buyer, &copy), json!(["warn", warning]));
    assert_eq!(seen(&copy.provider, &copy), json!(["pass", null]));
    assert!(
        !copy.provider.get(&copy.path("/units/1/c2pa")).ok().to_string().contains("near_duplicate")
    );
    assert!(seen(&market.admin.0, &copy)[1]["value"].as_f64() > Some(0.9));
    market.admin.act("account-links", json!({ "accounts": ["buyer", "cell"] })).ok();
    assert_eq!(seen(&copy.buyer, &copy), json!(["pass", null]));
}

fn with_no_checker_a_unit_is_unchecked_and_is_not_held_up(database: Database) {
    let market = Market::new(database);
    let order = market.order(2).accepted();
    let world = hotpod_app::World { inspector: "/nowhere".into(), ..market.app.world.clone() };
    let bare = market
        .runtime
        .block_on(hotpod_app::App::open(market.app.settings.clone(), world, None))
        .unwrap();
    let accepted = || market.runtime.block_on(bare.market_tick()).unwrap().auto_accepted;
    has(&deliver(&order, |_| b"one".into()), json!({ "checks_running": true }));
    // Checks that never finish hold a unit for two days.
    for (seconds, wanted) in [(9 * DAY, 0), (1, 1)] {
        market.wait(seconds);
        assert_eq!(accepted(), wanted);
    }
    deliver(&order, |_| b"two".into());
    market.runtime.block_on(bare.pass()).unwrap();
    let found = results(&order.buyer, &order);
    assert_eq!(each(&found, "status"), json!(["unchecked", "unchecked"]));
    assert!(found[1]["checks"].as_array().unwrap().iter().all(|row| row["level"] == "unchecked"));
    market.wait(7 * DAY + 1);
    assert_eq!(accepted(), 1);
}

fn an_auditors_reject_pauses_and_then_counts_against_the_provider(database: Database) {
    let market = Market::with(database, &[("HOTPOD_MARKET__AUDIT_PERCENT", "100")]);
    let order = market.order(2).accepted();
    let auditor = market.auditor("auditor");
    deliver(&order, |nonce| Take::new(1).showing(nonce).mp4());
    let order = order.delivered(1);
    market.pass();
    has(&queue(&auditor), json!([{ "seq": 1, "result": { "status": "pass" } }]));
    let files = || auditor.session.get(&order.site_path("/units/1/files"));
    files().ok();
    assert!(text(&auditor.session.get("/market/audits")).contains(">top.mp4</a>"));
    give(&auditor, &order, 1, "reject").ok();
    files().error(403, "forbidden");
    let pauses = market.admin.0.get("/api/market/admin/pauses").ok();
    has(&pauses, json!({ "pauses": [{ "seq": 1, "reasons": ["audit: I watched <it>."] }] }));
    order.decide(1, "accept").ok();
    // One bad unit, against a prior of thirty at 0.6.
    assert_eq!(market.score(), 77.42);
}

fn the_terms_and_the_signing_keys_profile_reach_the_checker(database: Database) {
    let market = Market::new(database);
    let terms = json!({ "instruction": "Stack.", "require_physical_checks": true, "excluded_codecs": ["JPEG"] });
    let order = market.buyer.order(&market.cell, json!({ "terms": terms })).accepted();
    let key =
        market.cell.cell_key(json!({ "profile": { "overview": "overview", "wrist": "wrist" } }));
    let recording = std::fs::read(workspace().join("fixtures/units/ros2.mcap")).unwrap();
    let uploaded = order.upload(&order.seed(), &[("take.mcap".into(), recording)]);
    order.deliver_signed(&merged(uploaded, json!({ "format": "mcap" })), &key).ok();
    market.pass();
    let result = results(&order.buyer, &order)[0].take();
    let codes =
        ["dataset", "codec", "recorded_length", "task_code", "joints_video", "imu", "stereo_depth"];
    assert_eq!(
        codes.map(|code| row(&result, code)["level"].take()),
        ["pass", "fail", "warn", "fail", "pass", "pass", "unchecked"]
    );
    let page = |side: &Api| text(&side.get(&format!("/market/orders/{}", order.id)));
    let pages = [&market.buyer.session, &market.cell.session].map(page);
    assert!(pages.iter().all(|page| page.contains("which the order excludes")));
    assert_eq!(pages.map(|page| page.contains("joints_video")), [true, false]);
}

fn files_that_cannot_be_fetched_are_tried_again_and_then_are_an_error(database: Database) {
    let market = Market::new(database);
    let order = market.order(2).accepted();
    let blobs = market.app.settings.data.join("blobs");
    let away = blobs.with_file_name("away");
    let status = |unit: usize, tries| {
        for _ in 0..tries {
            market.wait(300);
            market.pass();
        }
        results(&order.buyer, &order)[unit]["status"].take()
    };
    deliver(&order, |_| b"one".into());
    std::fs::rename(&blobs, &away).unwrap();
    assert_eq!(status(0, 1), "pending");
    std::fs::rename(&away, &blobs).unwrap();
    assert_eq!(status(0, 1), "fail");

    deliver(&order, |_| b"two".into());
    std::fs::rename(&blobs, &away).unwrap();
    assert_eq!([status(1, 12), status(1, 1)], ["pending", "error"]);
    assert_eq!(each(&order.view()["units"], "auto_accept_paused"), json!([true, false]));
    assert_eq!(blobs.with_file_name("checking").read_dir().unwrap().count(), 0);
}

fn a_sandbox_that_does_not_start_is_tried_again(database: Database) {
    let market = Market::new(database);
    let order = market.order(1).accepted();
    let world = hotpod_app::World { inspector: "/bin/false".into(), ..market.app.world.clone() };
    let faulty = hotpod_app::App::open(market.app.settings.clone(), world, None);
    deliver(&order, |_| b"one".into());
    market.runtime.block_on(async { faulty.await.unwrap().pass().await }).unwrap();
    assert_eq!(results(&order.buyer, &order)[0]["status"], "pending");
    market.wait(300);
    market.pass();
    assert_eq!(results(&order.buyer, &order)[0]["status"], "fail");
}

fn paid_units_go_first_and_providers_take_turns(database: Database) {
    let market = Market::new(database);
    let other = market.admin.provider(&market.person("other"), 10);
    let practice = other.order(&other, json!({ "practice": true })).accepted();
    let busy = market.order(4).accepted();
    let late = market.buyer.order(&other, json!({})).accepted();
    for order in [&practice, &busy, &busy, &busy, &busy, &late] {
        deliver(order, |nonce| nonce.into());
    }
    let now = market.seconds();
    let take = || {
        let taken = market.app.store.write(move |tx| -> hotpod_app::Result<_> {
            let due = tx.checks_due(now)?.unwrap();
            tx.set_results(due.order, due.seq, &[])?;
            Ok(due.order.to_string())
        });
        market.runtime.block_on(taken).unwrap()
    };
    let taken = [(); 6].map(|()| take());
    assert!(taken[..3].contains(&late.id) && taken[5] == practice.id, "{taken:?}");
}
