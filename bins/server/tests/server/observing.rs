//! Logs, metrics and `admin doctor`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use hotpod_testkit::{Api, Database, Server, play};
use serde_json::Value;

#[test]
fn a_log_line_names_the_route_and_no_secret() {
    let site = Server::unstarted(
        Database::Sqlite,
        &[("HOTPOD_LOG_JSON", "on"), ("HOTPOD_LOG_REQUESTS", "on")],
    );
    let mut command = site.command("hotpod-server");
    let mut child = command
        .args(["--listen", "127.0.0.1:0"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let ready = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let reply = Api::new(ready.split(' ').nth(3).unwrap())
        .with_key("lp_hush")
        .get("/p/hush/m/1.json?token=hush");
    child.kill().unwrap();
    let log = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    let line: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    assert_eq!(Some(line["id"].to_string().as_str()), reply.response.header("x-request-id"));
    assert_eq!(
        (&line["route"], &line["status"]),
        (&"GET /p/{slug}/m/{n}.json".into(), &404.into())
    );
    assert!(!log.contains("hush"));
}

#[test]
fn metrics_need_their_token() {
    Server::start(Database::Sqlite, &[]).api.get("/metrics").refused(404, "metrics_token");
    let server = Server::start(Database::Sqlite, &[("HOTPOD_METRICS_TOKEN", "scrape")]);
    server.person("creator").get("/metrics").refused(401, "metrics_token");
    server.api.get("/healthz").data();
    let text =
        String::from_utf8(server.api.with_key("scrape").get("/metrics").response.body).unwrap();
    for line in [
        r#"hotpod_answers_total{status="401"} 1"#,
        r#"hotpod_request_seconds_count{route="GET /healthz"} 1"#,
        "hotpod_overdue_seconds 0",
    ] {
        assert!(text.lines().any(|one| one == line), "{line}");
    }
}

#[test]
fn the_doctor_names_each_fault_and_its_fix() {
    let server = Server::start(Database::Sqlite, &[]);
    play::launch(&server.person("creator"), &play::pod(""), "steps");
    let faults = |variables: &[(&str, &str)]| {
        let output = server
            .command("hotpod-server")
            .envs(variables.iter().copied())
            .args(["admin", "doctor"])
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.success(), !text.contains("FAIL"));
        Vec::from_iter(
            text.lines()
                .filter(|line| line.starts_with("FAIL") && !line.contains("disk:"))
                .map(String::from),
        )
    };
    assert_eq!(faults(&[]), [""; 0]);
    ["git", "blobs"]
        .iter()
        .for_each(|folder| std::fs::remove_dir_all(server.data().join(folder)).unwrap());
    // The server itself stands in for a relay that has no quicknet.
    let found = faults(&[
        ("HOTPOD_PUBLIC_URL", "http://pods.example"),
        ("HOTPOD_BEACON", "quicknet"),
        ("HOTPOD_BEACON_RELAYS", server.url()),
    ]);
    assert_eq!(found.len(), 3, "{found:?}");
    for (line, fix) in found.iter().zip(["a proxy with TLS", "restore a backup", "beacon_relays"]) {
        assert!(line.contains(fix), "{line}");
    }
}
