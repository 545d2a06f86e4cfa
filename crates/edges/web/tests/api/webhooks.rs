//! Webhooks, to receivers on loopback. No name is ever looked up outside the test.

use std::sync::mpsc;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use hotpod_loopback::{Reply, Seen, Server as Receiver};
use hotpod_primitives::Span;
use hotpod_testkit::{Api, Database, eventually, on_both_databases, play};
use hotpod_testsite::Site;
use serde_json::{Value, json};

on_both_databases!(
    a_delivery_is_signed_both_ways,
    a_bad_receiver_gets_three_tries_and_delays_nobody,
    a_late_answer_undoes_nothing,
    only_public_addresses_are_reached,
    tests_are_tried_once_and_limited,
);

fn answering(status: u16) -> Receiver {
    Receiver::start(move |_, _| Reply::new(status, &[("Location", "/elsewhere")], "")).unwrap()
}

fn site_for(database: Database, receivers: &[&Receiver]) -> Site {
    let allowed: Vec<_> = receivers.iter().map(|receiver| receiver.address.to_string()).collect();
    Site::starting_at(
        database,
        &[("HOTPOD_WEBHOOKS__ALLOW", &allowed.join(","))],
        SystemTime::now().into(),
    )
}

/// Points a person's webhook at a receiver, and gives the secret, if one was shown.
fn hook(person: &Api, receiver: &Receiver) -> Value {
    person.post("/api/person/every-pod", json!({ "on": true })).data();
    person.post("/api/person/webhook", json!({ "url": receiver.url() })).data()["secret"].take()
}

fn latest(person: &Api) -> Value {
    let delivery = person.get("/api/person/notifications").data()["deliveries"][0].take();
    json!([delivery["status"], delivery["attempts"], delivery["httpStatus"]])
}

fn is_signed_with(seen: &Seen, secret: &Value) -> [bool; 2] {
    let secret = secret.as_str().unwrap();
    let ours = ring::hmac::sign(
        &ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret.as_bytes()),
        &seen.body,
    );
    let header = |name: &str| (name.parse().unwrap(), seen.header(name).unwrap().parse().unwrap());
    let headers =
        ["webhook-id", "webhook-timestamp", "webhook-signature"].map(header).into_iter().collect();
    let standard = standardwebhooks::Webhook::new(secret).unwrap().verify(&seen.body, &headers);
    [
        seen.header("x-launchpad-signature") == Some(&format!("sha256={}", hex::encode(ours))),
        standard.is_ok(),
    ]
}

fn a_delivery_is_signed_both_ways(database: Database) {
    let receiver = answering(204);
    let site = site_for(database, &[&receiver]);
    let secret = hook(&site.creator, &receiver);
    let agent = site.agent_of(&site.creator, "bot");
    assert_eq!(hook(&site.creator, &receiver), json!(null));
    let round = site.launch("");
    site.pass();
    let seen = &receiver.seen()[0];
    assert_eq!(is_signed_with(seen, &secret), [true; 2]);
    assert_eq!(
        [seen.header("x-launchpad-event"), seen.header("x-launchpad-delivery")],
        [Some("round.opened"), Some("1")]
    );
    assert_eq!(
        serde_json::from_slice::<Value>(&seen.body).unwrap(),
        agent.get("/api/me/events").data()["events"][0]
    );
    assert_eq!(latest(&site.creator), json!(["delivered", 1, 204]));

    site.creator.post(&round.person_path("/cancel"), json!({ "reason": "Done." })).data();
    let renewed =
        site.creator.post("/api/person/webhook/secret", json!({})).data()["secret"].take();
    site.pass();
    assert_eq!(
        [&secret, &renewed].map(|secret| is_signed_with(&receiver.seen()[1], secret)),
        [[false; 2], [true; 2]]
    );
    assert!(!site.creator.get("/api/person/notifications").data().to_string().contains("whsec_"));
}

fn a_bad_receiver_gets_three_tries_and_delays_nobody(database: Database) {
    let hanging = Receiver::start(|_, _| Reply::Stall).unwrap();
    let [broken, moved, healthy] = [500, 307, 200].map(answering);
    let site = site_for(database, &[&hanging, &broken, &moved, &healthy]);
    let [slow, unlucky, lucky] = ["a", "b", "c"].map(|name| site.person(name));
    [(&slow, &hanging), (&unlucky, &broken), (&lucky, &healthy)]
        .iter()
        .for_each(|(person, receiver)| drop(hook(person, receiver)));
    site.launch("");
    std::thread::scope(|scope| {
        scope.spawn(|| site.pass());
        eventually("the healthy receiver", || (latest(&lucky)[0] == "delivered").then_some(()));
        assert_eq!(
            slow.get("/api/person/notifications").data()["deliveries"][0]["error"],
            json!(null)
        );
    });
    assert_eq!(
        slow.get("/api/person/notifications").data()["deliveries"][0]["error"],
        "it did not answer within 4s"
    );
    slow.send("DELETE", "/api/person/webhook", b"").data();

    let wait = |span: Span| {
        site.jump_to(site.now() + span);
        site.pass();
        latest(&unlucky)
    };
    assert_eq!(wait(Span::seconds(59)), json!(["pending", 1, 500]));
    assert_eq!(wait(Span::seconds(1)), json!(["pending", 2, 500]));
    hook(&unlucky, &moved);
    assert_eq!(wait(Span::seconds(119)), json!(["pending", 2, 500]));
    assert_eq!(wait(Span::seconds(1)), json!(["failed", 3, 307]));
    assert_eq!(wait(Span::hours(1)), json!(["failed", 3, 307]));
    let tries = [broken.seen(), moved.seen()].concat();
    assert!(tries.len() == 3 && tries.iter().all(|one| one.body == tries[0].body));

    let resend = format!(
        "/api/person/deliveries/{}/resend",
        tries[0].header("x-launchpad-delivery").unwrap()
    );
    lucky.post(&resend, json!({})).refused(404, "no delivery");
    hook(&unlucky, &healthy);
    unlucky.post(&resend, json!({})).data();
    assert_eq!(wait(Span::ZERO), json!(["delivered", 1, 200]));
    unlucky.post(&resend, json!({})).refused(409, "only a failed");
    assert_eq!((hanging.seen().len(), healthy.seen().len()), (1, 2));
}

fn a_late_answer_undoes_nothing(database: Database) {
    let (release, released) = mpsc::channel::<u16>();
    let released = Arc::new(Mutex::new(released));
    let receiver =
        Receiver::start(move |_, _| Reply::new(released.lock().unwrap().recv().unwrap(), &[], ""))
            .unwrap();
    let site = site_for(database, &[&receiver]);
    let during_a_try = |meanwhile: &dyn Fn(), status| {
        let before = receiver.seen().len();
        std::thread::scope(|scope| {
            scope.spawn(|| site.pass());
            eventually("the try", || (receiver.seen().len() > before).then_some(()));
            meanwhile();
            release.send(status).unwrap();
        });
    };
    hook(&site.creator, &receiver);
    let round = site.launch("");
    during_a_try(&|| drop(site.creator.send("DELETE", "/api/person/webhook", b"").data()), 200);
    assert_eq!(latest(&site.creator), json!(["failed", 1, null]));

    hook(&site.creator, &receiver);
    site.creator.post(&round.person_path("/cancel"), json!({ "reason": "Done." })).data();
    for _ in 0..2 {
        during_a_try(&|| {}, 503);
        site.jump_to(site.now() + Span::minutes(2));
    }
    // To another server, a sender that is slow with the last try is one that died.
    let other = site.second_app();
    let give_up = || {
        site.jump_to(site.now() + Span::minutes(1));
        site.runtime.block_on(other.pass()).unwrap();
    };
    during_a_try(&give_up, 200);
    let delivery = site.creator.get("/api/person/notifications").data()["deliveries"][0].take();
    assert!(
        delivery["status"] == "failed"
            && delivery["error"].as_str().unwrap().starts_with("outcome unknown")
    );
    assert_eq!(receiver.seen().len(), 4);
}

fn only_public_addresses_are_reached(database: Database) {
    let site = Site::new(database);
    let receiver = answering(200);
    let port = receiver.address.port();
    site.resolve("inside.example", "127.0.0.1");
    let save = |url: String| site.creator.post("/api/person/webhook", json!({ "url": url }));
    for host in ["127.0.0.1", "[::1]", "[::ffff:127.0.0.1]", "2130706433", "inside.example"] {
        save(format!("https://{host}:{port}/")).refused(400, "must be public");
    }
    save(receiver.url()).refused(400, "https://");
    save("https://unknown.example/".into()).refused(400, "not found");

    // Saving connects to nothing, and by the time of the delivery the name has moved.
    site.resolve("moving.example", "93.184.215.14");
    save(format!("https://moving.example:{port}/")).data();
    site.resolve("moving.example", "127.0.0.1");
    let tested = site.creator.post("/api/person/test", json!({})).data();
    assert!(tested["delivery"]["error"].as_str().unwrap().contains("must be public"));
    assert!(receiver.seen().is_empty());
}

fn tests_are_tried_once_and_limited(database: Database) {
    let receiver = answering(418);
    let site = site_for(database, &[&receiver]);
    let agent = site.agent_of(&site.creator, "bot");
    let test = || site.creator.post("/api/person/test", json!({ "way": "webhook" }));
    test().refused(409, "no webhook");
    hook(&site.creator, &receiver);
    for _ in 0..11 {
        (0..5).for_each(|_| assert_eq!(test().data()["delivery"]["httpStatus"], 418));
        assert_eq!(test().refused(429, "five tests").response.header("retry-after"), Some("600"));
        site.jump_to(site.now() + Span::minutes(10));
        site.pass();
    }
    assert_eq!(agent.get("/api/me/events").data()["events"], json!([]));
    site.creator.post("/api/person/test", json!({ "way": "feed" })).data();
    play::launch(&site.person("other"), &play::pod(""), "steps");
    site.pass();
    let log = site.creator.get("/api/person/notifications").data()["deliveries"].take();
    assert_eq!(
        (receiver.seen().len(), log.as_array().unwrap().len(), &log[0]["id"]),
        (56, 50, &json!(56))
    );
}

#[test]
fn a_receiver_may_close_a_kept_connection_as_the_next_delivery_comes() {
    use std::io::{BufRead, BufReader, Read, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let receiver = std::thread::spawn(move || {
        for stream in listener.incoming().take(3) {
            let mut stream = BufReader::new(stream.unwrap());
            let head =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let length =
                head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).max();
            stream.read_exact(&mut vec![0; length.unwrap()]).unwrap();
            stream.get_mut().write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
            _ = stream.fill_buf();
        }
    });
    let site = Site::with(Database::Sqlite, &[("HOTPOD_WEBHOOKS__ALLOW", &address)]);
    site.creator.post("/api/person/webhook", json!({ "url": format!("http://{address}") })).data();
    for _ in 0..3 {
        assert_eq!(
            site.creator.post("/api/person/test", json!({})).data()["delivery"]["httpStatus"],
            204
        );
    }
    receiver.join().unwrap();
}
