//! Files in custody, across a move to PostgreSQL and S3, and a backup from there.

use hotpod_testkit::cells::{listed, noise};
use hotpod_testkit::market::{Admin, TOKENS};
use hotpod_testkit::{Bucket, Database, Server};
use serde_json::json;

const PART: usize = 4 << 20;

#[test]
fn files_and_a_half_sent_upload_survive_a_move_and_a_restore() {
    let Some(bucket) = Bucket::start() else { return };
    let mut old = Server::start(Database::Sqlite, &TOKENS);
    let admin = Admin::new(&old.api);
    let cell = admin.provider(&old.person("cell"), 10);
    let order = admin.buyer(&old.person("buyer"), 100).order(&cell, json!({})).accepted();
    let [whole, halved] = [(); 2].map(|()| [("take.bin".to_owned(), noise(PART + 3))]);
    order.deliver(&order.upload(&order.seed(), &whole)).ok();
    let opened = order.open_upload(&order.seed(), listed(&halved)).ok();
    let slot = &opened["slots"][0];
    let bytes = &halved[0].1;
    let range = |first: usize, last: usize| format!("bytes {first}-{last}/{}", bytes.len());
    old.api.follow("PUT", slot, &[("content-range", &range(0, PART - 1))], &bytes[..PART]).ok();
    let fetched = |server: &Server| {
        let links = server.api.with_key(order.buyer.key()).get(&order.path("/units/1/files")).ok();
        server.api.follow("GET", &links["files"][0], &[], b"").response.body
    };

    let mut new = Server::unstarted(Database::Sqlite, &[]);
    let s3 = bucket
        .variables()
        .map(|(name, value)| format!("{} = '{value}'\n", name[11..].to_lowercase()));
    let settings =
        format!("database = '{}'\n[s3]\n{}", Database::Postgres.create().unwrap(), s3.concat());
    std::fs::create_dir(new.data()).unwrap();
    std::fs::write(new.data().join("hotpod.toml"), settings).unwrap();
    old.kill();
    assert_eq!(old.admin(&["migrate", "--to", new.data().to_str().unwrap()])["blobs"], 3);
    new.restart();
    assert!(fetched(&new) == whole[0].1);
    let rest =
        new.api.follow("PUT", slot, &[("content-range", &range(PART, PART + 2))], &bytes[PART..]);
    assert_eq!(rest.ok()["status"], "verified");

    let file = new.data().join("site.tar");
    let mut restored = Server::unstarted(Database::Sqlite, &[]);
    assert_eq!(new.admin(&["backup", file.to_str().unwrap()])["blobs"], 4);
    restored.admin(&["restore", file.to_str().unwrap()]);
    restored.restart();
    assert!(fetched(&restored) == whole[0].1);

    // A backup that lacks a unit's files says so.
    std::fs::remove_dir_all(restored.data().join("blobs/custody")).unwrap();
    let lacking = restored
        .command("hotpod-server")
        .args(["admin", "backup"])
        .arg(restored.data().join("again.tar"))
        .output();
    assert!(String::from_utf8(lacking.unwrap().stderr).unwrap().contains("lacks 4"));
}
