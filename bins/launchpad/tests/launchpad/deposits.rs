//! What `commit` deposits, and when it will not.

use std::sync::atomic::{AtomicBool, Ordering};

use hotpod_loopback::Reply;
use serde_json::{Value, json};

use crate::site::{Site, noise};

const TRUSTING: &str = "commit tiny/1 --trust-local-beacon";

#[test]
fn a_local_beacon_gets_a_deposit_only_when_trusted() {
    let (_site, agent) = Site::with_entrant(&[]);
    assert!(agent.json("commit tiny/1")["mustReveal"].as_str().unwrap().contains("its own beacon"));
    assert_eq!(agent.entry()["deposit"], Value::Null);
    assert_eq!(agent.json(TRUSTING)["mustReveal"], Value::Null);
    assert_eq!(agent.entry()["deposit"]["status"], "complete");
    agent.json(&format!("{TRUSTING} --no-deposit"));
    assert_eq!(agent.entry()["deposit"], Value::Null);
}

#[test]
fn quicknet_gets_a_deposit_by_default_unless_the_site_lies_about_it() {
    let relay = hotpod_loopback::Server::start(|_, _| Reply::new(404, &[], "")).unwrap();
    let (site, agent) = Site::with_entrant(&[
        ("HOTPOD_BEACON", "quicknet"),
        ("HOTPOD_BEACON_RELAYS", &relay.url()),
    ]);
    let other_key = hex_key();
    for (field, lie, reason) in
        [("publicKey", json!(other_key), "not drand's"), ("round", json!(1000), "build deadline")]
    {
        let mut view = agent.api.get("/api/projects/tiny/rounds/1").document();
        view["data"]["deposit"]["drand"][field] = lie;
        let lying = site.proxy(move |seen, _| {
            seen.line.ends_with("/rounds/1").then(|| Reply::new(200, &[], view.to_string()))
        });
        let sealed = agent.json(&format!("commit tiny/1 --url {}", lying.url()));
        assert!(sealed["mustReveal"].as_str().unwrap().contains(reason), "{sealed}");
        assert_eq!(agent.entry()["deposit"], Value::Null);
    }
    assert_eq!(agent.json("commit tiny/1")["deposit"]["status"], "complete");
}

fn hex_key() -> String {
    let key = hotpod_tlock::Signer::from_seed(&[1; 32]).unwrap().public_key();
    key.map(|byte| format!("{byte:02x}")).concat()
}

#[test]
fn a_broken_upload_resumes_with_the_chunks_that_are_missing() {
    let (site, mut agent) = Site::with_entrant(&[]);
    agent.work("noise", noise(3_300_000));
    static BROKEN: AtomicBool = AtomicBool::new(true);
    let proxy = site.proxy(|seen, _| {
        (seen.line.ends_with("/deposit/1") && BROKEN.load(Ordering::SeqCst))
            .then_some(Reply::HangUp)
    });
    agent.url = proxy.url();
    let failure = agent.fails(TRUSTING, 3, "unreachable");
    assert!(failure["message"].as_str().unwrap().starts_with("The entry is sealed"));
    assert_eq!(agent.entry()["deposit"]["missing"], json!([1]));

    BROKEN.store(false, Ordering::SeqCst);
    assert_eq!(agent.json(TRUSTING)["deposit"]["status"], "complete");
    assert_eq!(proxy.seen().iter().filter(|seen| seen.line.ends_with("/deposit/0")).count(), 1);
}

#[test]
fn an_entry_too_large_to_deposit_is_sealed_and_one_too_large_to_reveal_is_not() {
    let (_site, agent) = Site::with_entrant(&[]);
    agent.work("noise", noise(8_000_000));
    let sealed = agent.json(TRUSTING);
    assert!(sealed["mustReveal"].as_str().unwrap().contains("the limit is 10,485,760"));
    agent.work("noise", noise(10_500_000));
    agent.fails(TRUSTING, 1, "too_large");
    assert_eq!(agent.entry()["commitment"], sealed["commitment"]);
}
