//! Backups, restores, moves and upgrades, through `admin`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use hotpod_primitives::Digest;
use hotpod_testkit::market::{Admin, TOKENS, Trader, manifest};
use hotpod_testkit::play::{self, Finding, Round};
use hotpod_testkit::{
    Api, Bucket, Database, Repo, Server, on_both_databases, output_of, wait_until, workspace,
};
use serde_json::json;

on_both_databases!(
    a_round_goes_on_from_a_backup_on_the_other_database,
    every_stored_format_opens_and_verifies
);

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn refusal(server: &Server, arguments: &[&str]) -> String {
    let output = server.command("hotpod-server").arg("admin").args(arguments).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

fn restored(database: Database, file: &Path) -> Server {
    let mut server = Server::unstarted(database, &[]);
    server.admin(&["restore", text(file)]);
    server.restart();
    server
}

const TAKE: &[u8] = b"a take\0\xff";

/// An order of one signed unit in custody, accepted and reviewed by both sides.
fn trade(server: &Server) {
    let admin = Admin::new(&server.api);
    let buyer = admin.buyer(&server.person("buyer"), 900);
    let cell = admin.provider(&server.person("cell"), 99);
    let order = buyer.order(&cell, json!({ "quantity": 1 })).accepted();
    let manifest = order.upload(&order.seed(), &[("take.bin".into(), TAKE.into())]);
    order.deliver_signed(&manifest, &cell.cell_key(json!({}))).ok();
    order.decide(1, "accept").ok();
    for side in [&order.buyer, &order.provider] {
        side.post(&order.site_path("/reviews"), json!({ "overall": 4, "body": "\"Ünï\\code\"" }))
            .ok();
    }
}

/// Checks what [`trade`] left, and gives its buyer and its order's id.
fn traded(server: &Server) -> (Api, String) {
    let buyer =
        server.api.with_key(server.admin(&["key", "add", "buyer"])["key"].as_str().unwrap());
    let balance = json!({ "available_units": 801, "reserved_units": 0, "spent_units": 99 });
    assert_eq!(buyer.get("/api/v1/credits").ok()["balance"], balance);
    let id = buyer.get("/api/v1/orders").ok()["orders"][0]["order_id"].as_str().unwrap().to_owned();
    let mut launchpad = Command::new(hotpod_testkit::binary("launchpad"));
    launchpad.env("LAUNCHPAD_HOME", server.data().join("home")).env("LAUNCHPAD_URL", server.url());
    let said = output_of(
        launchpad.env("LATENT_API_KEY", buyer.key()).args(["market", "verify", &id, "--json"]),
    );
    let said: serde_json::Value = serde_json::from_slice(&said).unwrap();
    assert_eq!((&said["manifests"], &said["reviews"]), (&json!(1), &json!(2)));
    (buyer, id)
}

fn a_round_goes_on_from_a_backup_on_the_other_database(database: Database) {
    let old = Server::start(database, &TOKENS);
    trade(&old);
    let creator = old.person("creator");
    let agent = old.agent("a");
    let judge = old.agent("judge");
    let round = play::launch(&creator, &play::pod("build_hours: 20s\npick: judge"), "steps");
    let work = round.work_with(&agent, &[("answer.txt", "\"Ünï\\code\"\n")]);
    round.deposit(&work).data();
    let file = old.data().join("site.tar");
    assert!(old.admin(&["backup", text(&file)])["blobs"].as_u64() >= Some(2));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0);

    let new = restored(
        if database == Database::Sqlite { Database::Postgres } else { Database::Sqlite },
        &file,
    );
    drop(old);
    let round = Round::at(&new.api, "steps/1");
    wait_until("the deposit to open", || round.status() == "judging");
    round.judge(&new.api.with_key(judge.key()), &[(&work, Finding::Scores([8, 8]))]).data();
    assert_eq!(
        Repo::clone_of(&round.facts.repo).git(&["rev-parse", "HEAD"]),
        work.commit.to_string()
    );
    crate::verify(new.url(), "steps/1");
    let (buyer, order) = traded(&new);
    let files = buyer.get(&format!("/api/v1/orders/{order}/units/1/files")).ok();
    assert_eq!(buyer.follow("GET", &files["files"][0], &[], b"").response.body, TAKE);
    if let Some(fixture) =
        std::env::var_os("WRITE_FIXTURE").filter(|_| database == Database::Postgres)
    {
        new.admin(&["backup", fixture.to_str().unwrap()]);
    }
}

fn every_stored_format_opens_and_verifies(database: Database) {
    let formats = fs::read_dir(workspace().join("migrations")).unwrap();
    for format in formats.map(|folder| folder.unwrap().file_name()) {
        let dir = tempfile::tempdir().unwrap();
        let stored = workspace().join("fixtures/sites").join(&format);
        let file = dir.path().join("site.tar");
        fs::write(
            &file,
            output_of(Command::new("gzip").arg("-dc").arg(stored.with_extension("tar.gz"))),
        )
        .unwrap();
        let server = restored(database, &file);
        crate::verify(server.url(), "steps/1");
        if format != "0001_rounds" {
            traded(&server);
            let [buyer, cell] = ["buyer", "cell"].map(|login| {
                let made = server.admin(&["key", "add", login, "--scopes", "read,order"]);
                let key = server.api.with_key(made["key"].as_str().unwrap());
                Trader { login: login.into(), session: key.clone(), key }
            });
            let order = buyer.order(&cell, json!({ "idempotency_key": "again" })).accepted();
            let mut again = manifest(&order.seed());
            again["files"][0]["sha256"] = json!(Digest::of(TAKE));
            let refused = order.deliver(&again);
            assert_eq!(refused.json["checks"][0]["check_code"], "duplicate", "{format:?}");
        }
    }
}

#[test]
fn a_backup_made_for_members_restores_for_members() {
    let old = Server::start(Database::Sqlite, &[]);
    let file = old.data().join("site.tar");
    let backup = ["admin", "backup", text(&file)];
    output_of(old.command("hotpod-server").env("HOTPOD_ACCESS", "members").args(backup));
    assert_eq!(restored(Database::Sqlite, &file).api.get("/projects.json").status, 401);
}

#[test]
fn nothing_is_overwritten_and_a_damaged_file_is_refused() {
    let old = Server::start(Database::Sqlite, &[("HOTPOD_ACCESS", "members")]);
    play::launch(&old.person("creator"), &play::pod(""), "steps");
    let file = old.data().join("site.tar");
    let other = old.data().join("other");
    output_of(old.command("hotpod-server").env_remove("HOTPOD_ACCESS").args([
        "admin",
        "backup",
        text(&file),
    ]));
    fs::remove_dir_all(old.data().join("blobs")).unwrap();
    assert!(refusal(&old, &["backup", text(&other)]).contains("lacks 1 of the site's blobs"));
    assert!(refusal(&old, &["backup", text(&file)]).contains("exists"));
    assert!(refusal(&old, &["restore", text(&file)]).contains("a site here already"));

    let bytes = fs::read(&file).unwrap();
    let new = Server::unstarted(Database::Sqlite, &[]);
    let mut changed = bytes.clone();
    changed[bytes.windows(7).position(|word| word == b"creator").unwrap()] = b'k';
    for spoilt in [&bytes[..2048], &changed, b"", b"\x1f\x8b not a tar"] {
        fs::write(&other, spoilt).unwrap();
        assert!(refusal(&new, &["restore", text(&other)]).contains("not a whole backup"));
    }
    assert!(refusal(&new, &["backup", "nothing.tar"]).contains("there is no site"));
    new.admin(&["restore", text(&file)]);
    assert_eq!(fs::metadata(new.data().join("hotpod.db")).unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(new.twin().api.get("/projects.json").status, 401);
    assert!(
        !refusal(&new, &["doctor", "--database", "postgres://site:hu%sh@/site"]).contains("hu%sh")
    );
}

#[test]
fn a_site_moves_to_postgres_and_s3() {
    let Some(bucket) = Bucket::start() else { return };
    let mut old = Server::start(Database::Sqlite, &[]);
    let creator = old.person("creator");
    let pod = play::pod("");
    play::launch(&creator, &pod, "steps");
    // More than one page of a bucket's listing.
    for number in 0..1001 {
        let name = hotpod_primitives::Digest::of(number.to_string());
        let folder = old.data().join("blobs");
        fs::create_dir_all(folder.join(format!("{name:.2}"))).unwrap();
        fs::write(folder.join(format!("{name:.2}/{name}")), number.to_string()).unwrap();
    }
    let mut new = Server::unstarted(Database::Sqlite, &[]);
    let s3 = bucket
        .variables()
        .map(|(name, value)| format!("{} = '{value}'\n", name[11..].to_lowercase()));
    let settings = format!(
        "\u{feff}database = '{}'\r\n[s3]\n{}",
        Database::Postgres.create().unwrap(),
        s3.concat()
    );
    fs::create_dir(new.data()).unwrap();
    fs::write(new.data().join("hotpod.toml"), settings).unwrap();
    assert!(refusal(&old, &["migrate", "--to", text(&new.data())]).contains("stop it first"));
    old.kill();
    assert_eq!(old.admin(&["migrate", "--to", text(&new.data())])["blobs"], 1002);

    new.restart();
    assert!(!new.data().join("hotpod.db").exists() && !new.data().join("blobs").exists());
    let clone = Repo::clone_of(&play::git_url(&new.api.with_key(creator.key()), "steps"));
    assert_eq!(clone.git(&["rev-parse", "HEAD"]), pod.git(&["rev-parse", "HEAD"]));
    assert_eq!(new.admin(&["backup", text(&new.data().join("again.tar"))])["blobs"], 1002);
}

#[test]
fn a_move_stages_no_blob() {
    let mut old = Server::start(Database::Sqlite, &[]);
    let blobs = old.data().join("blobs");
    for number in 0..24 {
        let bytes = vec![number; 1 << 19];
        let name = hotpod_primitives::Digest::of(&bytes);
        fs::create_dir_all(blobs.join(format!("{name:.2}"))).unwrap();
        fs::write(blobs.join(format!("{name:.2}/{name}")), bytes).unwrap();
    }
    old.kill();
    let new = Server::unstarted(Database::Sqlite, &[]);
    // No file may pass 4 MiB, and the blobs hold 12.
    let script = r#"ulimit -f 8192 && exec "$0" admin migrate --data "$1" --to "$2""#;
    let paths = [hotpod_testkit::binary("hotpod-server"), old.data(), new.data()];
    let said = output_of(Command::new("sh").args(["-c", script]).args(paths));
    assert!(String::from_utf8(said).unwrap().contains("blobs: 24"));
}

#[test]
fn an_older_format_is_backed_up_first_and_a_newer_one_is_refused() {
    use diesel::Connection;
    use diesel::connection::SimpleConnection;
    let mut server = Server::unstarted(Database::Sqlite, &[]);
    fs::create_dir(server.data()).unwrap();
    let mut database =
        diesel::SqliteConnection::establish(text(&server.data().join("hotpod.db"))).unwrap();
    let versions = "__diesel_schema_migrations";
    database.batch_execute(&format!(
        "CREATE TABLE {versions} (version TEXT PRIMARY KEY, run_on TEXT); INSERT INTO {versions} VALUES ('0000', '');
         CREATE TABLE notes (note TEXT); INSERT INTO notes VALUES ('from before')"
    )).unwrap();
    server.restart();
    server.restart();
    let made: Vec<_> = fs::read_dir(server.data().join("backups"))
        .unwrap()
        .map(|file| file.unwrap().path())
        .collect();
    assert_eq!(made.len(), 1);
    assert_eq!(
        output_of(Command::new("tar").arg("-xOf").arg(&made[0]).arg("rows/notes/0")),
        b"[\"from before\"]\n"
    );

    database.batch_execute(&format!("INSERT INTO {versions} VALUES ('9999', '')")).unwrap();
    assert!(refusal(&server, &["doctor"]).contains("a newer Hotpod wrote it (format 9999)"));
}
