//! `launchpad market deliver`, `download`, `key` and `robot`, with files in custody.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hotpod_loopback::Reply;
use hotpod_testkit::cells::noise;
use hotpod_testkit::eventually;
use hotpod_testkit::market::{Admin, Order, TOKENS, Trader};
use hotpod_testkit::take::unit_files;
use serde_json::{Value, json};

use crate::site::{Site, User, lose_answer, read_json};

const PART: usize = 4 << 20;

/// An accepted order that needs custody and a signature.
fn market(variables: &[(&str, &str)]) -> (Site, Trader, Order) {
    let site = Site::start(&[&TOKENS, variables].concat());
    let admin = Admin::new(&site.server.api);
    let cell = admin.provider(&site.server.person("cell"), 10);
    let terms =
        json!({ "instruction": "Stack.", "require_custody": true, "require_signature": true });
    let order = admin
        .buyer(&site.server.person("buyer"), 100)
        .order(&cell, json!({ "quantity": 4, "terms": terms }));
    (site, cell, order.accepted())
}

/// Writes a take for a seed, and gives its folder's name.
fn record(dir: &Path, seed: &Value, bytes: &[u8]) -> String {
    let name = seed["episode_id"].as_str().unwrap();
    fs::create_dir_all(dir.join(name).join("logs")).unwrap();
    fs::write(dir.join(name).join("logs/joints.bin"), bytes).unwrap();
    let episode = json!({
        "operator_id": "op", "robot_id": "robot", "station_id": "station",
        "start_timestamp": seed["issued_at"], "duration_s": 30.0, "camera_count": 1,
    });
    fs::write(dir.join(name).join("manifest.json"), json!({ "episode": episode }).to_string())
        .unwrap();
    name.into()
}

fn refusal() -> Reply {
    Reply::new(403, &[], r#"{"ok":false,"error":"stopped","message":"stopped"}"#)
}

#[test]
fn a_folder_is_uploaded_signed_and_fetched_through_breaks() {
    let (site, provider, order) = market(&[]);
    let requests = Arc::new([0, 0].map(AtomicUsize::new));
    let counted = requests.clone();
    let proxy = site.proxy(move |seen, site| {
        let (method, _) = seen.line.split_once(" /api/market/blobs/")?;
        match (method, counted[usize::from(method == "GET")].fetch_add(1, SeqCst)) {
            ("PUT", 0) => Some(lose_answer(seen, site)),
            ("GET", 1) => Some(Reply::HangUp),
            ("PUT", 1) | ("GET", 2) => Some(refusal()),
            _ => None,
        }
    });
    let [cell, buyer] = [&order.provider, &order.buyer].map(|api| {
        let mut user = User::new(api.clone(), "LATENT_API_KEY");
        user.url = proxy.url();
        user
    });
    let bytes = noise(2 * PART + 9);
    let deliver =
        format!("market deliver {} {}", order.id, record(&cell.cwd, &order.seed(), &bytes));
    assert!(cell.fails(&deliver, 1, "manifest_invalid").to_string().contains("needs a cell key"));
    let key = cell.json("market key register --name Bench")["key"]["key_id"].take();
    cell.fails("market key register", 1, "cell_key_exists");
    assert!(cell.fails(&deliver, 1, "manifest_invalid").to_string().contains("pending"));
    provider
        .session
        .post(&format!("/api/market/cell-keys/{}/activate", key.as_str().unwrap()), json!({}))
        .ok();
    assert_eq!(cell.json(&format!("{deliver} --dry-run"))["status"], "pass");
    assert_eq!(requests[0].load(SeqCst), 0);

    cell.fails(&deliver, 1, "stopped");
    let unit = cell.json(&deliver)["unit"].take();
    assert_eq!((&unit["check_status"], &unit["signature"]["key_id"]), (&json!("pass"), &key));
    assert!(cell.fails(&deliver, 1, "already_delivered").to_string().contains("unit 1"));
    let starts = |header: &str, start: &str| {
        proxy
            .seen()
            .iter()
            .filter(|seen| seen.header(header).is_some_and(|range| range.starts_with(start)))
            .count()
    };
    assert_eq!(starts("content-range", "bytes 0-"), 1);

    let download = format!("market download {} --to got", order.id);
    let fetched = buyer.cwd.join("got/unit-1/logs/joints.bin");
    buyer.fails(&download, 1, "stopped");
    assert!(!fetched.exists());
    assert_eq!(buyer.json(&download)["units"][0]["files"][0]["bytes"], bytes.len());
    assert!(fs::read(&fetched).unwrap() == bytes);
    assert_eq!(read_json(buyer.cwd.join("got/unit-1.json"))["storage_uri"], unit["evidence_url"]);
    buyer.json(&download);
    assert_eq!(starts("range", "bytes=0-"), 1);
    fs::write(&fetched, "my own notes").unwrap();
    buyer.fails(&download, 1, "file_exists");

    let liar = site
        .proxy(|seen, _| seen.line.contains("/blobs/").then(|| Reply::new(206, &[], noise(32))));
    let small = record(&cell.cwd, &order.seed(), &noise(32));
    cell.fails(
        &format!("market deliver {} {small} --save {small}/manifest.json", order.id),
        2,
        "usage",
    );
    cell.json(&format!("market deliver {} {small} --save unit.json", order.id));
    cell.json(&format!("market deliver {} unit.json", order.id));
    buyer.fails(
        &format!("market download {} 2 --to lies --url {}", order.id, liar.url()),
        1,
        "mismatch",
    );
    assert_eq!(fs::read_dir(buyer.cwd.join("lies/unit-2/logs")).unwrap().count(), 0);
    assert_eq!(buyer.json(&format!("market download {} 1-2", order.id))["units"][1]["seq"], 2);
    let other = format!("market deliver {} {small}", order.id);
    fs::write(cell.cwd.join(&small).join("more.bin"), noise(32)).unwrap();
    cell.fails(&other, 1, "seed_not_open");
    order.decide(1, "reject").ok();
    assert_eq!(buyer.json(&download)["skipped"], json!([{ "seq": 1, "code": "access_revoked" }]));

    assert!(cell.run("market key list").stdout.contains("Bench (this machine)"));
    assert_eq!(
        cell.json(&format!("market key revoke {}", key.as_str().unwrap()))["key"]["status"],
        "revoked"
    );
    cell.json("market key register");
}

#[test]
fn a_robot_pairs_by_the_line_and_delivers_what_appears_in_its_folder() {
    let (site, provider, order) = market(&[("HOTPOD_MARKET__PROVIDER_BYTES", "1000")]);
    let asked = AtomicUsize::new(0);
    let deliveries = AtomicUsize::new(0);
    let proxy = site.proxy(move |seen, site| {
        // The robot is left with a wrong clock, which the site's next answer must mend.
        let wrong_clock = || {
            Reply::new(
                400,
                &[("latent-server-time", "1000")],
                r#"{"error":"slow_down","message":""}"#,
            )
        };
        let is_first = |line: &str, count: &AtomicUsize| {
            seen.line.ends_with(line) && count.fetch_add(1, SeqCst) == 0
        };
        is_first("/deliver", &deliveries)
            .then(|| lose_answer(seen, site))
            .or(is_first("/poll", &asked).then(wrong_clock))
    });
    let robot = site.visitor();
    let line = provider.session.post("/api/market/cells", json!({})).ok()["line"].take();
    let line =
        line.as_str().unwrap().replace("launchpad ", "").replace(site.server.url(), &proxy.url());
    let mut pairing = robot
        .command(&format!("{line} --robot axol-3 --camera top --json"))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(pairing.stdout.take().unwrap()).lines();
    let shown: Value = serde_json::from_str(&said.next().unwrap().unwrap()).unwrap();
    let waiting = provider.session.get("/api/market/cells").ok()["waiting"][0].take();
    assert_eq!(
        (&waiting["fingerprint"], &waiting["cameras"]),
        (&shown["fingerprint"], &json!(["top"]))
    );
    let cell = format!("/api/market/cells/{}", waiting["cell_id"].as_str().unwrap());
    provider.session.post(&format!("{cell}/approve"), json!({})).ok();
    assert!(pairing.wait().unwrap().success());

    let takes = robot.cwd.join("takes");
    let watch = format!("market robot takes --url {}", proxy.url());
    let seed = |number: u32| read_json(takes.join(format!("seeds/{:.8}-{number}.json", order.id)));
    let once = || robot.run(&format!("{watch} --once"));
    assert!(once().stdout.contains("-2: Stack."));
    let first = record(&takes, &seed(1), &noise(64));
    assert_eq!(once().code, 3);
    assert!(once().stdout.contains(&format!("Delivered {first} as unit 1")));
    assert!(
        takes.join("delivered").join(&first).exists()
            && !takes.join(format!("seeds/{first}.svg")).exists()
    );

    robot.fails(&format!("{watch} --once --robot axol-4"), 2, "usage");

    let second = record(&takes, &seed(2), &noise(1000));
    robot.fails(&format!("{watch} --once"), 1, "storage_quota_exceeded");
    assert!(takes.join(&second).exists());
    record(&takes, &seed(2), b"");
    assert_eq!(once().code, 1);
    assert!(
        fs::read_to_string(takes.join(format!("refused/{second}.txt")))
            .unwrap()
            .contains("is empty")
    );

    let mut watcher =
        robot.command(&watch).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let third = record(&takes, &seed(3), &noise(64));
    let mut said = BufReader::new(watcher.stdout.take().unwrap()).lines();
    assert_eq!(said.next().unwrap().unwrap(), format!("Delivered {third} as unit 2."));
    assert!(said.next().unwrap().unwrap().starts_with("Record"));
    let view = order.view();
    assert_eq!(
        (
            &view["units"][1]["check_status"],
            &view["manifests"][1]["manifest"]["episode"]["robot_id"]
        ),
        (&json!("pass"), &json!("axol-3"))
    );
    let refused = takes.join("refused").join(&second);
    fs::write(refused.join("logs/joints.bin"), noise(64)).unwrap();
    fs::rename(&refused, takes.join(&second)).unwrap();
    assert_eq!(said.next().unwrap().unwrap(), format!("Delivered {second} as unit 3."));
    assert!(!refused.with_extension("txt").exists());
    provider.session.post(&format!("{cell}/revoke"), json!({})).ok();
    record(&takes, &seed(4), &noise(64));
    assert_eq!(watcher.wait().unwrap().code(), Some(1));
}

#[test]
fn lerobots_takes_go_through_a_watched_folder_until_their_robot_is_compromised() {
    let (site, provider, order) = market(&[]);
    let robot = site.visitor();
    let mut pairing = robot.command("market robot --json").stdout(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(pairing.stdout.take().unwrap()).lines();
    let shown: Value = serde_json::from_str(&said.next().unwrap().unwrap()).unwrap();
    let approve = format!("/api/market/cells/{}/approve", shown["user_code"].as_str().unwrap());
    provider.session.post(&approve, json!({})).ok();
    assert!(pairing.wait().unwrap().success());

    let takes = robot.cwd.join("takes");
    let once = || robot.run("market robot takes --once");
    once();
    for number in 1..=2 {
        let seed = read_json(takes.join(format!("seeds/{:.8}-{number}.json", order.id)));
        let take = takes.join(record(&takes, &seed, &noise(8)));
        for (path, bytes) in unit_files(&format!("take-{number}")) {
            fs::create_dir_all(take.join(&path).parent().unwrap()).unwrap();
            fs::write(take.join(path), bytes).unwrap();
        }
    }
    // The provider takes the seeds of both units that remain.
    order.provider.post(&order.path("/seeds"), json!({ "count": 2 })).ok();
    let ran = once();
    assert!(ran.code == 0 && ran.stdout.contains("as unit 2"), "{ran}");
    assert!(ran.stderr.contains("has no seed for this robot"), "{ran}");
    let view = eventually("the checks", || {
        Some(order.view()).filter(|view| {
            view["results"][1]["status"] != "pending" && view["results"][0]["status"] != "pending"
        })
    });
    for place in 0..2 {
        let dataset = &view["results"][place]["checks"][0];
        assert_eq!([&dataset["check_code"], &dataset["level"]], ["dataset", "pass"]);
        assert_eq!(view["units"][place]["auto_accept_paused"], false);
    }

    let cell = provider.session.get("/api/market/cells").ok()["cells"][0]["cell_id"].take();
    let revoke = format!("/api/market/cells/{}/revoke", cell.as_str().unwrap());
    provider.session.post(&revoke, json!({ "compromised": true })).ok();
    let buyer = User::new(order.buyer.clone(), "LATENT_API_KEY");
    let shown = buyer.run(&format!("market show {}", order.id));
    assert!(
        shown.stdout.contains("Unit 2: The provider has reported its robot as compromised"),
        "{shown}"
    );
}
