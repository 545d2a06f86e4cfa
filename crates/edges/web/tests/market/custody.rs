//! Uploads, downloads, and how long files are kept.

use std::io::Write;
use std::net::TcpStream;
use std::path::Path;

use hotpod_primitives::Digest;
use hotpod_testkit::cells::{listed, noise};
use hotpod_testkit::market::{Order, Trader, manifest, merged};
use hotpod_testkit::{Database, Reply, eventually};
use serde_json::{Value, json};

use crate::{DAY, Market, each, has};

const PART: usize = 4 << 20;

fn take(sizes: &[usize]) -> Vec<(String, Vec<u8>)> {
    (0..).zip(sizes).map(|(place, size)| (format!("videos/{place}.bin"), noise(*size))).collect()
}

fn path_of(opened: &Value) -> String {
    format!("/api/v1/uploads/{}", opened["upload"]["upload_id"].as_str().unwrap())
}

/// Delivers one more unit from custody, and lets its checks end.
fn deliver(market: &Market, order: &Order) {
    order.deliver(&order.upload(&order.seed(), &take(&[100]))).ok();
    market.pass();
}

fn blobs_in(dir: &Path) -> Vec<std::path::PathBuf> {
    let found = dir.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    found.flat_map(|path| if path.is_dir() { blobs_in(&path) } else { vec![path] }).collect()
}

impl Market {
    fn stored(&self) -> Vec<std::path::PathBuf> {
        blobs_in(&self.app.settings.data.join("blobs/custody"))
    }
}

/// How many takes of 100 bytes are stored. What their checks found is stored beside them.
fn takes_stored(market: &Market) -> usize {
    market.stored().iter().filter(|blob| blob.metadata().unwrap().len() == 100).count()
}

#[track_caller]
pub fn fails(reply: Reply, code: &str, words: &str) {
    let checks = reply.error(400, "manifest_invalid")["checks"].take();
    assert_eq!(each(&checks, "check_code"), json!([code]), "{checks}");
    assert!(checks[0]["message"].as_str().unwrap().contains(words), "{checks}");
}

fn files_go_from_provider_to_buyer(database: Database) {
    let market = Market::new(database);
    let order = market.order(2).accepted();
    let cell = &market.cell.key;
    let seed = order.seed();
    let files = take(&[PART + 5, 1]);
    let opened = order.open_upload(&seed, listed(&files));
    assert_eq!(opened.status, 201);
    let opened = opened.ok();
    let reversed = Vec::from_iter(files.iter().rev().cloned());
    let upload = path_of(&opened);
    let id = opened["upload"]["upload_id"].as_str().unwrap();
    assert!(id.starts_with("upl_") && opened["upload"]["storage_uri"] == format!("latent://{id}"));
    has(
        &opened["slots"][0],
        json!({ "path": "videos/0.bin", "method": "PUT", "headers": { "content-type": "application/octet-stream" } }),
    );
    has(
        &order.open_upload(&seed, listed(&reversed)).document(),
        json!({ "upload": { "upload_id": id } }),
    );
    market.buyer.key.get(&upload).error(403, "forbidden");

    let sent = merged(
        manifest(&seed),
        json!({ "storage_uri": format!("latent://{id}"), "files": listed(&files) }),
    );
    let complete = || cell.post(&format!("{upload}/complete"), json!({}));
    cell.follow("PUT", &opened["slots"][0], &[], &files[0].1).ok();
    has(&complete().error(409, "upload_incomplete"), json!({ "missing": ["videos/1.bin"] }));
    let slots = cell.get(&upload).ok()["slots"].take();
    assert_eq!(each(&slots, "path"), json!(["videos/1.bin"]));
    cell.follow("PUT", &slots[0], &[], &files[1].1).ok();
    fails(order.deliver(&sent), "custody", "pending");
    has(&complete().ok(), json!({ "status": "verified", "slots": [] }));
    has(&complete().ok(), json!({ "status": "verified" }));
    // Verified bytes never change.
    has(
        &cell.follow("PUT", &slots[0], &[], &[!files[1].1[0]]).ok(),
        json!({ "status": "verified" }),
    );

    fails(
        order.deliver(&merged(sent.clone(), json!({ "files": listed(&files[..1]) }))),
        "custody",
        "same paths",
    );
    let other = merged(
        manifest(&order.seed()),
        json!({ "storage_uri": sent["storage_uri"], "files": sent["files"] }),
    );
    fails(order.deliver(&other), "custody", "another seed");
    let delivered = order.deliver(&sent).ok();
    let row =
        delivered["checks"].as_array().unwrap().iter().find(|row| row["check_code"] == "custody");
    assert_eq!(row.unwrap()["level"], "pass");
    has(
        &cell.get("/api/v1/storage").ok(),
        json!({ "custody": true, "direct_uploads": false, "used_bytes": PART + 6, "file_bytes": 2_u64 << 30 }),
    );

    let links = order.buyer.get(&order.path("/units/1/files")).ok()["files"].take();
    has(&links, listed(&files));
    let whole = cell.follow("GET", &links[0], &[], b"").response;
    assert!(whole.body == files[0].1);
    assert_eq!(whole.header("content-disposition"), Some("attachment; filename=\"0.bin\""));
    assert_eq!(whole.header("x-content-type-options"), Some("nosniff"));
    for (range, span) in
        [("2-3", 2..4), ("4194303-", PART - 1..PART + 5), ("-2", PART + 3..PART + 5)]
    {
        let some = cell.follow("GET", &links[0], &[("range", &format!("bytes={range}"))], b"");
        assert_eq!((some.status, some.response.body.as_slice()), (206, &files[0].1[span]));
    }
    cell.follow("GET", &links[1], &[("range", "bytes=1-")], b"")
        .error(416, "range_not_satisfiable");
    cell.follow("PUT", &links[1], &[], b"x").error(403, "link_invalid");
    cell.follow("GET", &slots[0], &[], b"").error(403, "link_invalid");

    order.deliver(&manifest(&json!({ "seed_id": other["seed_id"], "nonce": other["nonce"], "episode_id": "2", "issued_at": seed["issued_at"] }))).ok();
    order.buyer.get(&order.path("/units/2/files")).error(409, "not_in_custody");
}

#[test]
fn files_go_from_provider_to_buyer_on_sqlite() {
    files_go_from_provider_to_buyer(Database::Sqlite);
}

#[test]
fn files_go_from_provider_to_buyer_on_postgres() {
    files_go_from_provider_to_buyer(Database::Postgres);
}

#[test]
fn a_cut_off_upload_resumes_from_its_last_part() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(1).accepted();
    let cell = &market.cell.key;
    let files = take(&[2 * PART + 7]);
    let opened = order.open_upload(&order.seed(), listed(&files)).ok();
    let bytes = &files[0].1;
    let link = opened["slots"][0]["url"].as_str().unwrap().strip_prefix(&cell.url).unwrap();
    let mut socket = TcpStream::connect(cell.url.strip_prefix("http://").unwrap()).unwrap();
    write!(socket, "PUT {link} HTTP/1.1\r\nhost: site\r\ncontent-length: {}\r\n\r\n", bytes.len())
        .unwrap();
    socket.write_all(&bytes[..PART + 1000]).unwrap();
    let slot = eventually("the first part", || {
        Some(cell.get(&path_of(&opened)).ok()["slots"][0].take())
            .filter(|slot| slot["received_bytes"] == PART)
    });
    drop(socket);

    let put = |first: usize, end: usize| {
        let range = format!("bytes {first}-{}/{}", end - 1, bytes.len());
        cell.follow("PUT", &slot, &[("content-range", &range)], &bytes[first..end])
    };
    has(&put(2 * PART, bytes.len()).error(409, "wrong_offset"), json!({ "received_bytes": PART }));
    put(PART, PART + 10).error(400, "bad_range");
    // A refused PUT loses nothing.
    cell.follow("PUT", &slot, &[], &bytes[PART..]).error(400, "size_mismatch");
    has(&put(PART, 2 * PART).ok(), json!({ "status": "pending", "received_bytes": 2 * PART }));
    has(
        &put(2 * PART, bytes.len()).ok(),
        json!({ "status": "verified", "received_bytes": bytes.len() }),
    );
    assert_eq!(market.stored().len(), 3);
}

#[test]
fn wrong_bytes_are_dropped_and_their_slot_is_offered_again() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(1).accepted();
    let cell = &market.cell.key;
    let files = take(&[64]);
    let opened = order.open_upload(&order.seed(), listed(&files)).ok();
    let slot = &opened["slots"][0];
    let wrong = noise(64);
    for size in [0, 63, 65] {
        cell.follow("PUT", slot, &[], &noise(size)).error(400, "size_mismatch");
        cell.follow("PUT", slot, &[("transfer-encoding", "chunked")], &noise(size))
            .error(400, "size_mismatch");
    }
    has(
        &cell.follow("PUT", slot, &[], &wrong).error(400, "hash_mismatch"),
        json!({ "received_sha256": Digest::of(&wrong) }),
    );
    assert!(market.stored().is_empty());

    market.wait(901);
    cell.follow("PUT", slot, &[], &files[0].1).error(403, "link_expired");
    let again = cell.get(&path_of(&opened)).ok();
    has(&again, json!({ "files": [{ "status": "failed", "received_bytes": 0 }] }));
    let racers = std::thread::scope(|scope| {
        [(); 6]
            .map(|()| {
                scope.spawn(|| cell.follow("PUT", &again["slots"][0], &[], &files[0].1).status)
            })
            .map(|racer| racer.join().unwrap())
    });
    assert!(
        racers.contains(&200) && racers.iter().all(|status| [200, 409].contains(status)),
        "{racers:?}"
    );
    has(
        &cell.get(&path_of(&opened)).ok(),
        json!({ "files": [{ "status": "verified" }], "slots": [] }),
    );
}

#[test]
fn paths_sizes_seeds_and_duplicates_are_refused_before_any_byte() {
    let limits = [
        ("HOTPOD_MARKET__FILE_BYTES", "100"),
        ("HOTPOD_MARKET__UPLOAD_BYTES", "150"),
        ("HOTPOD_MARKET__PROVIDER_BYTES", "250"),
    ];
    let market = Market::with(Database::Sqlite, &limits);
    let order = market.order(3).accepted();
    let seed = order.seed();
    let used = order.seed();
    let files = take(&[100]);
    let long = "a".repeat(301);
    let deep = ["a"; 17].join("/");
    for (paths, rule) in [
        (vec!["a b"], "characters"),
        (vec![&long], "length"),
        (vec![&deep], "depth"),
        (vec!["a/../b"], "segment"),
        (vec!["/a"], "segment"),
        (vec!["a/-b"], "leading_dash"),
        (vec!["a", "A"], "duplicate"),
        (vec!["a", "A/b"], "file_as_folder"),
    ] {
        let files = Vec::from_iter(paths.into_iter().map(|path| (path.to_owned(), noise(8))));
        has(
            &order.open_upload(&seed, listed(&files)).error(400, "bad_path"),
            json!({ "rule": rule }),
        );
    }
    for sizes in [&[][..], &[0]] {
        order.open_upload(&seed, listed(&take(sizes))).error(400, "bad_field");
    }
    order.open_upload(&seed, listed(&take(&[101]))).error(413, "file_too_large");
    order.open_upload(&seed, listed(&take(&[100, 51]))).error(413, "upload_too_large");
    order
        .open_upload(&market.order(1).accepted().seed(), listed(&files))
        .error(404, "seed_not_found");

    order.deliver(&order.upload(&used, &files)).ok();
    order.open_upload(&used, listed(&take(&[8]))).error(409, "seed_not_open");
    // A seed keeps its four newest uploads.
    let tries = [10, 20, 30, 40, 60]
        .map(|size| (market.wait(1), order.open_upload(&seed, listed(&take(&[size]))).ok()).1);
    has(&order.provider.get(&path_of(&tries[0])).ok(), json!({ "status": "purged", "slots": [] }));
    has(
        &order.open_upload(&order.seed(), listed(&take(&[1]))).error(409, "storage_quota_exceeded"),
        json!({ "used_bytes": 250 }),
    );
    for _ in 0..20 {
        has(
            &order.open_upload(&seed, listed(&files)).error(409, "upload_duplicate"),
            json!({ "path": "videos/0.bin" }),
        );
    }
    order.open_upload(&seed, listed(&files)).error(429, "duplicate_probe_limit");

    let off = Market::with(Database::Sqlite, &[("HOTPOD_MARKET__CUSTODY", "false")]);
    let order = off.order(1).accepted();
    has(&order.provider.get("/api/v1/storage").ok(), json!({ "custody": false }));
    order.open_upload(&order.seed(), listed(&files)).error(409, "custody_off");
}

#[test]
fn a_link_works_only_while_its_holder_may_read() {
    let market = Market::with(Database::Sqlite, &[("HOTPOD_MARKET__AUDIT_PERCENT", "100")]);
    let order = market.order(2).accepted();
    deliver(&market, &order);
    let files = order.site_path("/units/1/files");
    let link = |api: &hotpod_testkit::Api| api.get(&files).ok()["files"][0].take();
    let fetch = |link: &Value| market.api.follow("GET", link, &[], b"");
    let auditor = Trader::new(&market.person("auditor"));
    auditor.key.get(&files).error(403, "forbidden");
    market.admin.act("accounts/auditor", json!({ "auditor": true })).ok();
    let spare = market.cell.session.post("/api/market/keys", json!({})).ok();
    let [buyers, providers, admins, auditors, spares] = [
        &order.buyer,
        &order.provider,
        &market.admin.0,
        &auditor.session,
        &market.api.with_key(spare["key"].as_str().unwrap()),
    ]
    .map(link);

    let url = buyers["url"].as_str().unwrap();
    let said = url.rsplit_once('.').unwrap().0;
    let seal = admins["url"].as_str().unwrap().rsplit_once('.').unwrap().1;
    fetch(&json!({ "url": format!("{said}.{seal}") })).error(403, "link_invalid");
    market
        .cell
        .session
        .post(
            &format!("/api/market/keys/{}/revoke", spare["api_key"]["key_id"].as_str().unwrap()),
            json!({}),
        )
        .ok();
    fetch(&spares).error(401, "unauthorized");
    assert_eq!(fetch(&buyers).status, 200);
    order.decide(1, "reject").ok();
    fetch(&buyers).error(403, "access_revoked");
    order.buyer.get(&files).error(403, "access_revoked");
    market.wait(900);
    assert_eq!([&providers, &admins, &auditors].map(|link| fetch(link).status), [200; 3]);
    market.admin.act("accounts/auditor", json!({ "auditor": false })).ok();
    fetch(&auditors).error(403, "forbidden");
    market.wait(1);
    fetch(&providers).error(403, "link_expired");

    std::fs::write(&market.stored()[0], noise(100)).unwrap();
    fetch(&link(&order.provider)).error(503, "unavailable");
}

#[test]
fn transfers_are_exempt_from_rates() {
    let market = Market::with(Database::Sqlite, &[("HOTPOD_RATE_LIMITS", "on")]);
    let order = market.order(1).accepted();
    order.deliver(&order.upload(&order.seed(), &take(&[32; 70]))).ok();
}

#[test]
fn files_are_purged_after_their_time_unless_something_holds_them() {
    let market = Market::with(Database::Postgres, &[("HOTPOD_MARKET__AUDIT_PERCENT", "0")]);
    let order = market.order(4).accepted();
    let disputed = market.order(2).accepted();
    for order in [&order, &order, &disputed] {
        deliver(&market, order);
    }
    let unused = order.open_upload(&order.seed(), listed(&take(&[8]))).ok();
    order.decide(1, "accept").ok();
    order.decide(2, "reject").ok();
    disputed.decide(1, "reject").ok();
    // Where the checker runs, these bytes are a broken dataset.
    for (order, seq) in [(&order, 1), (&order, 2), (&disputed, 1)] {
        market.admin.act(&format!("orders/{}/units/{seq}/clear-pause", order.id), json!({}));
    }
    disputed
        .provider
        .post(&disputed.site_path("/dispute"), json!({ "reason": "It is whole." }))
        .ok();
    let start = market.seconds();
    let purged_at = |after: i64| {
        market.wait(start + after - market.seconds());
        market.admin.tick()["uploads_purged"].as_u64().unwrap()
    };
    assert_eq!([4 * DAY, 4 * DAY + 1].map(purged_at), [0, 1]);
    order
        .provider
        .post(&format!("{}/complete", path_of(&unused)), json!({}))
        .error(410, "files_purged");

    // A backup keeps the blobs for some minutes, though no row names them.
    assert_eq!(purged_at(30 * DAY), 0);
    let dir = tempfile::tempdir().unwrap();
    market.runtime.block_on(market.app.back_up(dir.path().join("site.tar"))).unwrap();
    assert_eq!((purged_at(30 * DAY + 1), takes_stored(&market)), (1, 3));
    order.provider.get(&order.path("/units/2/files")).error(410, "files_purged");
    assert_eq!((purged_at(30 * DAY + 400), takes_stored(&market)), (0, 2));

    assert_eq!(purged_at(100 * DAY), 0);
    market.admin.act(&format!("orders/{}/close-dispute", disputed.id), json!({})).ok();
    assert_eq!([101 * DAY, 365 * DAY, 365 * DAY + 1].map(purged_at), [1, 0, 1]);
    assert!(market.stored().is_empty());
    has(&order.provider.get("/api/v1/storage").ok(), json!({ "used_bytes": 0 }));
}

#[test]
fn a_pause_keeps_a_rejected_units_files_until_it_is_cleared() {
    let market = Market::with(Database::Sqlite, &[("HOTPOD_MARKET__AUDIT_PERCENT", "100")]);
    let order = market.order(2).accepted();
    let auditor = Trader::new(&market.person("auditor"));
    deliver(&market, &order);
    market.admin.act("accounts/auditor", json!({ "auditor": true })).ok();
    let verdict = json!({ "verdict": "reject", "reason": "It shows no robot." });
    auditor.session.post(&format!("/api/market/audits/{}/1", order.id), verdict).ok();
    order.decide(1, "reject").ok();
    market.wait(40 * DAY);
    has(&market.admin.tick(), json!({ "uploads_purged": 0 }));
    market.admin.act(&format!("orders/{}/units/1/clear-pause", order.id), json!({})).ok();
    has(&market.admin.tick(), json!({ "uploads_purged": 1 }));
}

#[test]
fn a_queued_audit_keeps_a_reject_and_its_auditor_is_not_told_of_the_decision() {
    let market = Market::with(Database::Sqlite, &[("HOTPOD_MARKET__AUDIT_PERCENT", "100")]);
    let order = market.order(2).accepted();
    let auditor = Trader::new(&market.person("auditor"));
    deliver(&market, &order);
    market.admin.act("accounts/auditor", json!({ "auditor": true })).ok();
    order.decide(1, "reject").ok();
    market.admin.act(&format!("orders/{}/units/1/clear-pause", order.id), json!({}));
    let kept_until = |api: &hotpod_testkit::Api| {
        api.get(&order.path("/units/1/files")).ok()["kept_until"].as_i64()
    };
    assert_eq!(
        [&order.provider, &auditor.key].map(kept_until),
        [Some(market.seconds() + 30 * DAY), None]
    );
    for (days, purged) in [(31, 0), (335, 1)] {
        market.wait(days * DAY);
        has(&market.admin.tick(), json!({ "uploads_purged": purged }));
    }
}

#[test]
fn practice_gets_little_room_for_a_week() {
    let market = Market::with(Database::Sqlite, &[("HOTPOD_MARKET__PRACTICE_BYTES", "150")]);
    let practice = market.cell.order(&market.cell, json!({ "practice": true })).accepted();
    deliver(&market, &practice);
    let more = |order: &Order| order.open_upload(&order.seed(), listed(&take(&[51])));
    has(
        &more(&practice).error(409, "storage_quota_exceeded"),
        json!({ "max_bytes": 150, "used_bytes": 100 }),
    );
    more(&market.order(1).accepted()).ok();
    for (wait, kept) in [(7 * DAY, 1), (1, 0)] {
        market.wait(wait);
        market.admin.tick();
        assert_eq!(takes_stored(&market), kept);
    }
    assert!(market.stored().is_empty());
    more(&practice).ok();
}
