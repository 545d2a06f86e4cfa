//! The local beacon's lock, and the client against relays on loopback.
#![cfg(test)]

use std::time::Duration;

use hotpod_beacon::{LocalBeacon, Relays};
use hotpod_loopback::{Reply, Server};
use hotpod_primitives::Timestamp;
use serde_json::json;

const LATE: Timestamp = Timestamp::from_millis(9_000_000);

fn local(seed: u8) -> LocalBeacon {
    LocalBeacon::new(&[seed; 32], 1000, 3).unwrap()
}

fn relay(round: u64, signer: u8, signed_round: u64) -> Server {
    let signature = local(signer).sign(signed_round, LATE).unwrap().signature();
    let body = json!({ "round": round, "signature": signature }).to_string();
    Server::start(move |_, _| Reply::new(200, &[], &body)).unwrap()
}

/// Relays that fail to give round 5 of `local(1)`, each with the reason.
fn faulty() -> Vec<(Server, &'static str)> {
    let scripted = |reply: fn() -> Reply| Server::start(move |_, _| reply()).unwrap();
    vec![
        (scripted(|| Reply::HangUp), ""),
        (scripted(|| Reply::new(425, &[], "")), "HTTP 425"),
        (scripted(|| Reply::new(200, &[], "<html>")), "not a beacon"),
        (scripted(|| Reply::new(200, &[], [b' '; 5000])), "larger than"),
        (relay(5, 2, 5), "signature"),
        (relay(5, 1, 4), "signature"),
        (relay(4, 1, 4), "with round 4"),
    ]
}

#[test]
fn the_local_beacon_signs_only_what_is_due() {
    let beacon = local(1);
    let [before, due] = [1_011_999, 1_012_000].map(Timestamp::from_millis);
    assert_eq!(
        [beacon.sign(5, before), beacon.sign(0, due), beacon.sign(u64::MAX, due)],
        [None, None, None]
    );
    assert_eq!([before, due].map(|now| beacon.latest(now).unwrap().round()), [4, 5]);
    assert_eq!(beacon.latest(Timestamp::from_millis(999_999)), None);

    let sealed = hotpod_tlock::seal(b"entry", beacon.chain(), 5).unwrap();
    let open = |signer: &LocalBeacon| {
        hotpod_tlock::open(&sealed, beacon.chain(), &signer.sign(5, due).unwrap())
    };
    assert_eq!(open(&local(1)).unwrap(), b"entry");
    assert!(open(&LocalBeacon::new(&[1; 32], 0, 3).unwrap()).is_err());
    assert_eq!(json!(beacon.info())["hash"], json!(beacon.chain().chain_hash));
}

#[test]
fn each_kind_of_faulty_relay_gives_a_reason_and_no_beacon() {
    let relays = |server: &Server| Relays::new(local(1).chain().clone(), [server.url()]);
    for (server, reason) in faulty() {
        let error = relays(&server).fetch(5).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
    let slow = Server::start(|_, _| Reply::Stall).unwrap();
    let error = relays(&slow).with_timeout(Duration::from_millis(50)).fetch(5).unwrap_err();
    assert!(error.to_string().contains("in time"), "{error}");
}

#[test]
fn one_honest_relay_is_enough_and_a_stalled_one_is_not_waited_for() {
    let stalled = Server::start(|_, _| Reply::Stall).unwrap();
    let honest = relay(5, 1, 5);
    let faulty = faulty();
    let servers = faulty.iter().map(|(server, _)| server).chain([&stalled, &honest]);
    let relays = Relays::new(local(1).chain().clone(), servers.map(Server::url));
    let fetched = relays.with_timeout(Duration::from_secs(86_400)).fetch(5).unwrap();
    assert_eq!(Some(fetched), local(1).sign(5, LATE));
    assert_eq!(honest.seen()[0].line, format!("GET /{}/public/5", local(1).chain().chain_hash));
}
