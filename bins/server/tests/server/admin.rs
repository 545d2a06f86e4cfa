//! `hotpod-server admin`, and how the server refuses to start.

use std::os::unix::fs::PermissionsExt;

use hotpod_testkit::{Database, Server, on_both_databases};
use serde_json::Value;

on_both_databases!(a_key_works_and_stops_while_the_server_runs);

fn a_key_works_and_stops_while_the_server_runs(database: Database) {
    let server = Server::start(database, &[("HOTPOD_MISTYPED", "1")]);
    assert_eq!(server.data().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let person = server.person("owner");
    let twin = server.twin();
    let made = server.admin(&["agent", "add", "owner", "builder"]);
    let [here, there] =
        [&server, &twin].map(|server| server.api.with_key(made["key"].as_str().unwrap()));
    assert_eq!(there.get("/api/me").data()["agentId"], made["agentId"]);
    assert_eq!(
        here.get("/rules.json").data()["siteKey"],
        there.get("/rules.json").data()["siteKey"]
    );

    server.admin(&["agent", "suspend", "owner", "builder"]);
    here.get("/api/verifier/judge/rounds").refused(403, "suspended");
    server.admin(&["agent", "revoke", "owner", "builder"]);
    [here, there].iter().for_each(|agent| drop(agent.get("/api/me").refused(401, "revoked")));
    let renewed = server.admin(&["account", "token", "owner"]);
    person.get("/api/person/me").refused(401, "unknown");
    assert_eq!(
        server.api.with_key(renewed["token"].as_str().unwrap()).get("/api/person/me").data(),
        server.admin(&["account", "show", "owner"])
    );
}

#[test]
fn a_refusal_names_its_cause_and_has_its_exit_code() {
    let server = Server::start(Database::Sqlite, &[]);
    server.person("owner");
    let taken = server.url().trim_start_matches("http://");
    let cases: [(&[&str], i32, &str); 5] = [
        (&["admin", "account", "add", "OWNER"], 1, "the account owner exists"),
        (&["admin", "agent", "add", "nobody", "a"], 1, "there is no account nobody"),
        (&["admin", "account", "add", "a b"], 2, "letters, digits"),
        (&["--database", "mysql://x", "--listen", "127.0.0.1:0"], 3, "postgres:// or sqlite://"),
        (&["--listen", taken], 3, "choose another --listen"),
    ];
    for (arguments, code, words) in cases {
        let output = server.command("hotpod-server").args(arguments).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(code) && said.contains(words) && output.stdout.is_empty(),
            "{arguments:?}: {said}"
        );
    }
    let output = server
        .command("hotpod-server")
        .args(["admin", "account", "add", "owner", "--json"])
        .output()
        .unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stderr).unwrap()["code"], "refused");
}

#[test]
fn a_mistyped_folder_does_not_become_a_site() {
    let server = Server::unstarted(Database::Sqlite, &[]);
    for (program, arguments) in [("hotpod-cron", &[][..]), ("hotpod-server", &["admin", "doctor"])]
    {
        let output = server.command(program).args(arguments).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("there is no site"), "{program}");
        assert_eq!((output.status.code(), server.data().exists()), (Some(1), false));
    }
}

#[test]
fn every_act_is_in_the_audit_log() {
    let server = Server::start(Database::Sqlite, &[]);
    let agent = server.agent("owner");
    let backup = server.data().join("site.tar").display().to_string();
    let link = server
        .admin(&["link", "list"])
        .as_array()
        .unwrap()
        .iter()
        .find(|link| link["account"] == "owner")
        .unwrap()["id"]
        .to_string();
    let acts = [
        ("agent add owner second", "added the agent owner/second"),
        ("agent rotate owner second", "replaced the key of owner/second"),
        ("agent revoke owner second", "revoked the agent owner/second"),
        ("key add owner", "made a market key for owner"),
        (
            &format!("link withdraw {}", link.trim_matches('"')),
            "withdrew the sign-in link for owner",
        ),
        ("account token owner", "replaced the tokens of owner"),
        (&format!("backup {backup}"), "wrote a backup"),
        ("account bar owner", "suspended owner"),
        ("account suspend owner --undo", "lifted the suspension of owner"),
        ("account suspend owner", "suspended owner"),
    ];
    assert!(
        server.admin(&["audit"])[1]["says"]
            .as_str()
            .unwrap()
            .starts_with("added the account owner")
    );
    for (command, says) in acts {
        server.admin(&Vec::from_iter(command.split(' ')));
        let line = server.admin(&["audit"])[0].take();
        assert!(line["by"].is_null() && line["says"].as_str().unwrap().starts_with(says), "{line}");
    }
    agent.get("/api/me").refused(401, "suspended");
    assert_eq!(server.admin(&["account", "show", "owner"])["suspended"], true);
}
