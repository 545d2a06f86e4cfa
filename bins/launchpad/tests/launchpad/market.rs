//! `launchpad market`, for both sides of an order.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hotpod_loopback::Reply;
use hotpod_primitives::Digest;
use hotpod_testkit::market::{Order, PLATFORM, manifest};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::site::{Site, User, lose_answer};

const ORDER: &str = "market order cell --unit episode --instruction Stack --quantity";

/// A buyer with 20,000 credits, and a listed provider `cell` whose episodes cost 2,500.
fn market() -> (Site, User, User) {
    let site = Site::start(&[]);
    let [buyer, cell] = ["buyer", "cell"].map(|login| {
        site.server.person(login);
        let made = site.server.admin(&["key", "add", login, "--scopes", "read,order"]);
        User::new(site.server.api.with_key(made["key"].as_str().unwrap()), "LATENT_API_KEY")
    });
    for line in [
        "market profile --slug cell --name Cell --platform",
        "market listings --unit episode --price 2,500 --platform",
    ] {
        let ran = cell.run_with(line, &[PLATFORM]);
        assert_eq!(ran.code, 0, "{ran}");
    }
    site.server.admin(&["provider", "list-publicly", "cell"]);
    site.server.admin(&["credits", "grant", "buyer", "20000"]);
    (site, buyer, cell)
}

fn order(buyer: &User, cell: &User, quantity: u32) -> Order {
    let id =
        buyer.json(&format!("{ORDER} {quantity}"))["order"]["order_id"].as_str().unwrap().into();
    Order { id, buyer: buyer.api.clone(), provider: cell.api.clone() }
}

#[track_caller]
fn says(user: &User, line: &str, words: &[&str]) -> String {
    let ran = user.run(line);
    assert!(ran.code == 0 && words.iter().all(|words| ran.stdout.contains(words)), "{ran}");
    ran.stdout
}

fn write(user: &User, path: &str, content: impl AsRef<[u8]>) {
    let path = user.cwd.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn details(seed: &Value) -> Value {
    json!({ "storage_uri": "https://files.example.com/take/", "episode": {
        "operator_id": "op", "robot_id": "robot", "station_id": "station",
        "start_timestamp": seed["issued_at"], "duration_s": 30, "camera_count": 1,
    } })
}

#[test]
fn both_sides_play_an_order() {
    let (_site, buyer, cell) = market();
    says(&buyer, "market providers --unit episode --sort price", &["cell", "2,500"]);
    says(&buyer, "market providers --country de", &["No provider fits"]);
    let task =
        buyer.json("market tasks --description Stack --formats MCAP")["task"]["task_id"].take();
    write(
        &buyer,
        "terms.json",
        "\u{feff}{\r\n  \"min_active_s\": 5,\r\n  \"objects\": [\"cup\"]\r\n}\r\n",
    );
    let line = format!(
        "market order cell --unit episode --quantity 3 --terms terms.json --min-active 20s --stream overview --task {}",
        task.as_str().unwrap()
    );
    buyer.fails(&format!("{line} --max-price 2499"), 1, "price_above_max");
    assert_eq!(
        buyer.fails(&format!("{ORDER} 9"), 1, "insufficient_credits")["missing_units"],
        2500
    );
    let placed = buyer.json(&line)["order"].take();
    let terms = json!({ "instruction": "Stack", "formats": "MCAP", "min_active_s": 20, "objects": ["cup"], "required_streams": ["overview"] });
    assert_eq!(placed["terms"], terms);

    let id = &placed["order_id"].as_str().unwrap()[..8];
    says(&cell, "market orders --provider", &[id, "requested"]);
    buyer.fails(&format!("market respond {id} accept"), 1, "forbidden");
    says(&cell, &format!("market respond {id} accept"), &["is accepted: 7,500 credits held"]);
    assert_eq!(
        cell.fails(&format!("market respond {id} decline"), 1, "bad_state")["state"],
        "accepted"
    );
    for seed in cell.json(&format!("market seeds {id} --count 3"))["seeds"].as_array().unwrap() {
        let dir = seed["episode_id"].as_str().unwrap();
        write(&cell, &format!("{dir}/manifest.json"), details(seed).to_string());
        write(&cell, &format!("{dir}/wrist.mcap"), format!("wrist of {dir}"));
        let refused = cell.run(&format!("market deliver {id} {dir}"));
        assert!(
            refused.code == 1
                && refused.stderr.contains("streams: no file's path starts with: overview"),
            "{refused}"
        );
        write(&cell, &format!("{dir}/overview/0.mp4"), dir);
        says(&cell, &format!("market deliver {id} {dir} --dry-run"), &["Nothing was delivered"]);
        says(&cell, &format!("market deliver {id} {dir}"), &["Delivered unit"]);
    }
    says(
        &buyer,
        &format!("market show {id} --unit 2"),
        &[&Digest::of(format!("{id}-2")).to_string(), "overview/0.mp4"],
    );

    buyer.fails(&format!("market decide {id} reject 3"), 2, "usage");
    buyer.fails(&format!("market cancel {id}"), 2, "usage");
    buyer.fails(&format!("market cancel {id} --yes"), 1, "decide_units_first");
    assert_eq!(buyer.json(&format!("market extend {id} 3"))["units"][0]["extended_once"], true);
    says(&buyer, &format!("market decide {id} accept 1-2"), &["5,000 charged"]);
    says(&buyer, &format!("market decide {id} reject 3 --code truncated"), &["is completed"]);
    let hostile = "Thanks\u{1b}[2J\nOrder x is cancelled";
    assert_eq!(cell.run_with(&format!("market message {id}"), &[hostile]).code, 0);
    assert_eq!(
        cell.run_with(&format!("market review {id} --overall 5 --text"), &[hostile]).code,
        0
    );
    says(
        &buyer,
        &format!("market review {id} --overall 4 --text Good"),
        &["both reviews are published"],
    );
    let shown = says(&buyer, &format!("market show {id}"), &["by buyer: truncated"]);
    assert_eq!(
        shown.matches("  | Thanks\\u001b[2J\n  | Order x is cancelled").count(),
        2,
        "{shown}"
    );
    says(&buyer, &format!("market verify {id}"), &["3 manifests and 2 published reviews"]);
    says(&buyer, "market credits", &["15,000 credits available, 0 held, 5,000 spent"]);
    says(&cell, "market earnings", &["4,250 credits earned"]);
    says(&buyer, "market providers cell", &["4 of 5", "Good"]);
    says(&cell, &format!("market dispute {id} --reason Whole"), &["is disputed"]);

    let listing = cell.json("market listings")["listings"][0]["listing_id"].take();
    let change = |flags| {
        cell.json(&format!("market listings {} {flags}", listing.as_str().unwrap()))["listing"]
            .take()
    };
    assert_eq!(change("--weekly 5")["max_qty_per_week"], 5);
    assert_eq!(change("--weekly 0 --active false")["max_qty_per_week"], Value::Null);
    buyer.fails(&format!("{ORDER} 1"), 1, "no_listing_for_unit");
    says(&cell, &format!("market listings {} --remove", listing.as_str().unwrap()), &["Removed"]);
    says(&buyer, &format!("market tasks {} --remove", task.as_str().unwrap()), &["Removed"]);
    assert_eq!(cell.json("market listings")["listings"], json!([]));
    assert_eq!(cell.json("market profile --country de")["provider"]["country"], "DE");
}

#[test]
fn a_manifest_comes_from_a_folder_and_guesses_nothing() {
    let (_site, buyer, cell) = market();
    let order = order(&buyer, &cell, 2).accepted();
    let [_, seed] = [order.seed(), order.seed()];
    let line = format!("market manifest {} take", order.id);
    write(&cell, "take/meta/info.json", "{}");
    write(&cell, "take/.DS_Store", "x");
    assert!(cell.fails(&line, 2, "usage")["hint"].as_str().unwrap().contains("--start"));
    let mut written = details(&seed);
    written["episode"]["start_timestamp"] = "2027-03-01T10:00:00+0100".into();
    let wide = format!("\u{feff}{written:#}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    write(&cell, "take/Manifest.JSON", wide);
    assert!(cell.fails(&line, 2, "usage")["message"].as_str().unwrap().contains("2 open seeds"));

    let line = format!("{line} --seed 2 --cameras 3");
    let made = cell.json(&line);
    assert_eq!(
        made["files"],
        json!([{ "path": "meta/info.json", "sha256": Digest::of("{}"), "bytes": 2 }])
    );
    assert_eq!([&made["nonce"], &made["format"]], [&seed["nonce"], &json!("lerobot_v3")]);
    assert_eq!(made["episode"]["start_timestamp"].as_f64(), Some(1_803_891_600.0));
    assert_eq!(made["episode"]["camera_count"], 3);

    cell.fails(&format!("{line} --duration 0"), 1, "manifest_invalid");

    for (name, content, cause) in [("a b.mp4", "x", "only letters"), ("empty.mp4", "", "is empty")]
    {
        write(&cell, &format!("take/{name}"), content);
        assert!(cell.fails(&line, 1, "bad_folder")["message"].as_str().unwrap().contains(cause));
        fs::remove_file(cell.cwd.join("take").join(name)).unwrap();
    }
    write(&cell, "private", "not for the buyer");
    std::os::unix::fs::symlink("../private", cell.cwd.join("take/link")).unwrap();
    cell.fails(&line, 1, "bad_folder");
    for (content, cause) in [
        (r#"{"episode":{"sucess":true}}"#, "episode.sucess"),
        ("{\n\"a\": 1,\n}", "line 3"),
        ("[]", "one JSON object"),
    ] {
        write(&cell, "take/Manifest.JSON", content);
        assert!(cell.fails(&line, 1, "bad_file")["message"].as_str().unwrap().contains(cause));
    }

    write(
        &cell,
        "unit.json",
        json!({ "manifest": manifest(&seed), "note": "From a file" }).to_string(),
    );
    assert_eq!(
        cell.json(&format!("market deliver {} unit.json", order.id))["unit"]["note"],
        "From a file"
    );
}

#[test]
fn verify_fails_on_any_changed_or_shortened_record() {
    let (site, mut buyer, cell) = market();
    let order = order(&buyer, &cell, 1).accepted().delivered(1);
    let earlier = order.view();
    order.decide(1, "accept").ok();
    for side in [&order.buyer, &order.provider] {
        side.post(&order.site_path("/reviews"), json!({ "overall": 2, "body": "Slow" })).ok();
    }
    let honest = order.view();
    let line = format!("market verify {}", order.id);
    let served = Arc::new(Mutex::new(honest.clone()));
    let shown = served.clone();
    let proxy = site.proxy(move |_, _| {
        Some(Reply::new(200, &[], json!({ "ok": true, "view": *shown.lock() }).to_string()))
    });
    buyer.url = proxy.url();
    let fails = |view: Value, line: &str, cause: &str| {
        *served.lock() = view;
        let failure = buyer.fails(line, 1, "mismatch");
        assert!(failure["message"].as_str().unwrap().contains(cause), "{failure}");
    };

    let events = honest["events"].as_array().unwrap();
    for (pointer, value, cause) in [
        ("/events/1/actor_role", json!("buyer"), "does not follow"),
        ("/events", json!(events[..events.len() - 1]), "cut off"),
        ("/order/terms/instruction", json!("Less"), "terms"),
        ("/order/unit_price_units", json!(2600), "price"),
        ("/manifests/0/manifest/format", json!("mcap"), "manifest of unit 1"),
        ("/manifests/0/files/0/bytes", json!(1), "manifest of unit 1"),
        ("/reviews/0/overall", json!(5), "seal"),
        ("/reviews", json!([honest["reviews"][0]]), "does not show"),
    ] {
        let mut changed = honest.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        fails(changed, &line, cause);
    }
    // A record that is rolled back as a whole agrees with itself.
    fails(
        earlier.clone(),
        &format!("{line} --head {}", honest["head"].as_str().unwrap()),
        "no longer holds",
    );
    buyer.json(&line);
    *served.lock() = honest.clone();
    assert_eq!(buyer.json(&line)["earlier_head"], earlier["head"]);
    fails(earlier.clone(), &line, "no longer holds");
    assert!(buyer.run(&format!("market show {}", order.id)).stderr.contains("fails its check"));
    fails(earlier, &line, "no longer holds");
}

#[test]
fn a_saved_key_is_private_and_goes_only_to_its_site() {
    let (site, buyer, _) = market();
    let visitor = site.visitor();
    let login = |key: &str| {
        write(&visitor, "key", format!("\u{feff}{key}\r\n"));
        let mut command = visitor.command("market login");
        command
            .stdin(fs::File::open(visitor.cwd.join("key")).unwrap())
            .output()
            .unwrap()
            .status
            .code()
            .unwrap()
    };
    assert_eq!([login("lp_agent"), login("vc_unknown")], [2, 1]);
    visitor.fails("market credits", 2, "usage");
    assert_eq!(login(buyer.api.key()), 0);
    assert_eq!(
        visitor.home().join("market.json").metadata().unwrap().permissions().mode() & 0o077,
        0
    );
    assert!(
        visitor
            .command("market credits")
            .env_remove("LAUNCHPAD_URL")
            .output()
            .unwrap()
            .status
            .success()
    );

    let other = site.proxy(|_, _| None);
    visitor.json(&format!("market providers --url {}", other.url()));
    visitor.fails(&format!("market credits --url {}", other.url()), 2, "usage");
    assert!(other.seen().iter().all(|seen| seen.header("authorization").is_none()));
    visitor.json("market logout");
    visitor.fails("market credits", 2, "usage");
}

#[test]
fn an_order_outlasts_a_rate_limit_and_a_lost_answer_and_is_placed_once() {
    let (site, mut buyer, _) = market();
    let calls = AtomicUsize::new(0);
    let limited =
        json!({ "ok": false, "error": "rate_limited", "message": "wait", "request_id": "1" })
            .to_string();
    let proxy = site.proxy(move |seen, site| match calls.fetch_add(1, Ordering::Relaxed) {
        0 => Some(Reply::new(429, &[("Retry-After", "1")], &limited)),
        1 => Some(lose_answer(seen, site)),
        _ => None,
    });
    buyer.url = proxy.url();
    says(&buyer, &format!("{ORDER} 2"), &["Placed order"]);
    assert_eq!(proxy.seen().len(), 3);
    let again = format!("{ORDER} 1 --idempotency-key mine");
    assert_eq!(
        [buyer.json(&again), buyer.json(&again)].map(|placed| placed["created"] == true),
        [true, false]
    );
    assert_eq!(buyer.json("market credits")["balance"]["reserved_units"], 7500);
}

#[test]
fn a_seed_is_found_without_fetching_them_all() {
    let (site, buyer, mut cell) = market();
    site.server.admin(&["credits", "grant", "buyer", "500000"]);
    let order = order(&buyer, &cell, 120).accepted();
    let seed =
        order.provider.post(&order.path("/seeds"), json!({ "count": 120 })).ok()["seeds"][2].take();
    write(&cell, "take/manifest.json", details(&seed).to_string());
    write(&cell, "take/a.mp4", "a");
    let proxy = site.proxy(|_, _| None);
    cell.url = proxy.url();
    for name in ["episode_id", "seed_id", "nonce"] {
        let made = cell.json(&format!(
            "market manifest {} take --seed {}",
            order.id,
            seed[name].as_str().unwrap()
        ));
        assert_eq!(made["seed_id"], seed["seed_id"]);
    }
    assert!(proxy.seen().iter().all(|seen| !seen.line.contains("/seeds ")));
}

#[test]
fn prices_follow_the_search_and_a_dispute_shows_its_reason() {
    let (_site, buyer, cell) = market();
    assert_eq!(
        cell.run_with("market listings --unit intervention --price 7000 --platform", &[PLATFORM])
            .code,
        0
    );
    says(&buyer, "market providers --unit intervention", &["7,000"]);
    let id = order(&buyer, &cell, 3).accepted().delivered(1).id;
    let disputed = buyer.run(&format!("market dispute {id} --reason Dark"));
    assert!(disputed.code == 0 && disputed.stderr.contains("2 units still to come"), "{disputed}");
    assert!(
        !says(&cell, &format!("market show {id}"), &["By the buyer: Dark"]).contains("decide by")
    );
}
