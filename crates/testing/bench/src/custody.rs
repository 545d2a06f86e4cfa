//! A 2 GiB file through `launchpad market deliver` and `download`, each killed halfway and run again.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use hotpod_market::real;
use hotpod_testkit::market::{Admin, TOKENS};
use hotpod_testkit::{Api, Database, Server, binary, eventually, output_of};
use serde_json::json;

use crate::site::memory;
use crate::table::{Table, time_ms};

const BYTES: u64 = 2 << 30;

fn bytes_in(path: &Path) -> u64 {
    match path.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| bytes_in(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

/// Kills the command once `growing` holds half of the file, and runs it again. Gives the time of
/// both runs, and the first one's peak memory in MiB.
fn interrupted(command: &mut Command, growing: &Path) -> (f64, f64) {
    let mut status = String::new();
    let ms = time_ms(|| {
        let mut first = command.stdout(Stdio::null()).spawn().unwrap();
        while bytes_in(growing) < BYTES / 2 {
            assert!(first.try_wait().unwrap().is_none(), "it ended before it was halfway");
            std::thread::sleep(Duration::from_millis(50));
        }
        status = fs::read_to_string(format!("/proc/{}/status", first.id())).unwrap();
        first.kill().and_then(|()| first.wait()).unwrap();
        output_of(command);
    });
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    (ms, peak.unwrap().parse::<f64>().unwrap() / 1024.0)
}

pub fn measure(table: &mut Table) {
    let server = Server::start(Database::Sqlite, &TOKENS);
    let dir = tempfile::tempdir().unwrap();
    let admin = Admin::new(&server.api);
    let cell = admin.provider(&server.person("cell"), 10);
    let order = admin.buyer(&server.person("buyer"), 100).order(&cell, json!({})).accepted();
    let start = order.seed()["issued_at"].take();
    let path = dir.path().join("take/log.bin");
    fs::create_dir(dir.path().join("take")).unwrap();
    let mut file = File::create(&path).unwrap();
    io::copy(&mut File::open("/dev/urandom").unwrap().take(BYTES), &mut file).unwrap();
    file.sync_all().unwrap();
    let baseline_ms = time_ms(|| drop(output_of(Command::new("sha256sum").arg(&path))));

    let speed =
        |ms: f64| format!("{:.0} MiB/s", real((BYTES >> 20).try_into().unwrap()) * 1000.0 / ms);
    let mut run = |what: &str, api: &Api, line: String, growing: &Path| {
        let mut command = Command::new(binary("launchpad"));
        command
            .args(line.split(' '))
            .arg("--json")
            .current_dir(&dir)
            .env("LAUNCHPAD_HOME", dir.path());
        command.env("LAUNCHPAD_URL", server.url()).env("LATENT_API_KEY", api.key());
        let (ms, mib) = interrupted(&mut command, growing);
        let baseline = format!("`sha256sum`: {}", speed(baseline_ms));
        table.row(
            &format!("{what} 2 GiB, killed halfway and resumed"),
            &speed(ms),
            &baseline,
            "Half of that",
            ms <= 2.0 * baseline_ms,
        );
        table.row(
            &format!("{what} 2 GiB: `launchpad`'s peak memory"),
            &format!("{mib:.0} MiB"),
            "",
            "200 MiB",
            mib <= 200.0,
        );
    };
    let episode =
        format!("--operator op --robot r --station s --start {start} --duration 9 --cameras 1");
    run(
        "Hash and upload",
        &order.provider,
        format!("market deliver {} take {episode}", order.id),
        &server.data().join("blobs"),
    );
    eventually("the unit's checks", || {
        (order.view()["units"][0]["checks_running"] == false).then_some(())
    });
    run(
        "Download and check",
        &order.buyer,
        format!("market download {} --to got", order.id),
        &dir.path().join("got"),
    );
    assert_eq!(bytes_in(&dir.path().join("got/unit-1")), BYTES);
    memory(table, &server, "The server's peak memory over both transfers", "VmHWM:", 200.0);
}
