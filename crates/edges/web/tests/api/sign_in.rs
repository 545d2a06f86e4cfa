//! Signing in with a real OpenID Connect provider, in Chromium. The test kit's `browser/sign-in.ts`
//! runs the provider and is the person.

use std::time::SystemTime;

use hotpod_loopback::{Reply, Server};
use hotpod_testkit::{Database, Person, npm};
use hotpod_testsite::Site;
use hotpod_testsite::browser::text;
use serde_json::json;

#[test]
fn people_join_and_sign_in_through_a_provider() {
    let mut person = Person::start(&npm::browser().join("sign-in.js"), &[]);
    let issuer = format!("{}/", person.asks());
    let variables = [
        ("HOTPOD_ACCESS", "members"),
        ("HOTPOD_OIDC__ISSUER", &issuer),
        ("HOTPOD_OIDC__CLIENT_ID", "hotpod"),
        ("HOTPOD_OIDC__CLIENT_SECRET", "not a secret+/"),
        ("HOTPOD_OIDC__NAME", "Example"),
        ("HOTPOD_OIDC__ALLOW_EMAILS", "@example.org"),
    ];
    let site = Site::starting_at(Database::Sqlite, &variables, SystemTime::now().into());
    let operator = site.operator();
    let link =
        |act| operator.post("/api/person/operator", act).data()["url"].as_str().unwrap().to_owned();
    person.tell(&site.api.url);
    person.asks_for("invitation");
    person.tell(&link(json!({ "act": "invite" })));
    person.asks_for("operator's link");
    person.tell(&link(json!({ "act": "sign-in-link", "login": "operator" })));
    person.finish();

    let log = operator.get("/api/person/operator").data()["audit"].to_string();
    for line in [
        "joined through Example, as Team.Member",
        "joined with an invitation",
        "suspended team-member",
    ] {
        assert!(log.contains(line), "{line}: {log}");
    }
}

#[test]
fn a_provider_that_is_down_or_misnamed_is_reported() {
    let provider = Server::start(|_, _| Reply::new(404, &[], "")).unwrap();
    let url = provider.url();
    let site = Site::with(
        Database::Sqlite,
        &[("HOTPOD_OIDC__ISSUER", &url), ("HOTPOD_OIDC__CLIENT_ID", "id")],
    );
    let reply = site.api.get("/login/oidc");
    assert!(reply.status == 502 && text(&reply).contains("did not work"));
    let findings = site.runtime.block_on(site.app.doctor()).unwrap();
    let finding = findings.iter().find(|finding| finding.check == "sign-in").unwrap();
    assert!(
        !finding.ok && finding.says.contains("404") && finding.says.contains("oidc.issuer"),
        "{finding:?}"
    );
}
