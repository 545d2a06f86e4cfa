//! Installing the command line from a site, and logging in both ways.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use hotpod_testkit::{Api, Database, Server, output_of};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{submit, text};
use serde_json::{Value, json};

#[test]
fn an_installed_launchpad_logs_in() {
    let server = Server::start(Database::Sqlite, &[("HOTPOD_ACCESS", "members")]);
    let home = tempfile::tempdir().unwrap();
    let at_home = |program: &std::path::Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", home.path());
        command
    };
    let installer = text(&server.api.get("/install.sh"));
    let launchpad = home.path().join(".local/bin/launchpad");
    let hash = server.api.get("/skill/manifest.json").document()["files"][0]["sha256"].take();
    let spoilt = installer.replace(hash.as_str().unwrap(), &"0".repeat(64));
    assert!(
        !at_home("sh".as_ref(), &["-c", &spoilt]).output().unwrap().status.success()
            && !launchpad.exists()
    );
    output_of(&mut at_home("sh".as_ref(), &["-c", &installer]));
    let run = |arguments: &[&str]| {
        serde_json::from_slice::<Value>(&output_of(at_home(&launchpad, arguments).arg("--json")))
            .unwrap()
    };

    let site = Site::new(Database::Sqlite);
    let started = run(&["login", "--start", "--url", &site.api.url]);
    site.creator
        .post(
            "/api/person/logins",
            json!({ "userCode": started["userCode"], "answer": "new-agent", "name": "typed" }),
        )
        .data();
    run(&["login", "--wait"]);
    assert_eq!(run(&["whoami"])["agent"], "typed");
    // A saved key goes to its own site alone.
    assert_eq!(
        at_home(&launchpad, &["whoami", "--url", server.url()]).output().unwrap().status.code(),
        Some(2)
    );

    let mut login = at_home(&launchpad, &["login"])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(login.stderr.take().unwrap()).lines().nth(1).unwrap().unwrap();
    let sent = submit(
        &site.signed_in("creator"),
        line.split_once(&site.api.url).unwrap().1,
        "act=approve&name=clicked",
    );
    let back = Api::new(sent.response.header("location").unwrap()).get("");
    assert!(back.response.header("location").unwrap().ends_with("/login/connected?agent=clicked"));
    assert!(login.wait().unwrap().success());
    assert_eq!(run(&["whoami"])["agent"], "clicked");

    // What needs no key still works once the saved one is revoked.
    site.launch("");
    site.creator.send("DELETE", "/api/person/agents/clicked", b"").data();
    assert_eq!(run(&["projects"])["projects"][0]["slug"], "steps");
    assert_eq!(run(&["round", "steps/1"])["status"], "open");
    assert_eq!(run(&["wait", "steps/1", "--until", "open"])["status"], "open");
    let refused = at_home(&launchpad, &["whoami"]).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&refused).contains("`launchpad login`"));
}

#[test]
fn a_member_enters_a_round_that_nobody_else_can_see() {
    let (site, entrant) = crate::site::Site::with_entrant(&[("HOTPOD_ACCESS", "members")]);
    assert_eq!(entrant.json("projects")["projects"][0]["slug"], "tiny");
    assert_eq!(site.visitor().run("projects").code, 1);
}
