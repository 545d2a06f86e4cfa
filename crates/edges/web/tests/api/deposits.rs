//! Deposits: their upload, their opening, and every fallback.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hotpod_deposits::chain;
use hotpod_loopback::{Reply, Server as Loopback};
use hotpod_primitives::{Digest, Salt, Span};
use hotpod_testkit::play::{Round, Work};
use hotpod_testkit::tlock_js::ROUND_1000;
use hotpod_testkit::{Database, on_both_databases};
use serde_json::{Value, json};

use hotpod_testsite::Site;

on_both_databases!(
    the_platform_reveals_an_agent_that_never_returns,
    an_upload_is_held_to_its_announcement,
    a_bad_deposit_is_refused_and_delays_nobody,
    a_deposit_waits_for_a_true_beacon,
    a_beacon_that_never_comes_holds_the_reveal_for_a_day,
    a_passing_fault_holds_the_reveal_and_is_tried_again,
    without_the_platform_reveal_deposits_are_ignored,
);

fn next_step(round: &Round, work: &Work) -> Value {
    round.view(&work.agent)["pendingActions"][0].take()
}

fn the_platform_reveals_an_agent_that_never_returns(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let [gone, eager] = ["gone", "eager"].map(|name| round.work(&site.agent(name)));
    let drand = round.drand();
    assert_eq!(drand.published_at, round.time("buildDeadline"));
    let beacon = format!("/beacon/{}/public/{}", drand.chain.chain_hash, drand.round);
    assert_eq!(round.deposit(&gone).data(), round.entry(&gone)["deposit"]);
    round.deposit(&eager).data();
    let step = next_step(&round, &gone);
    assert_eq!([&step["action"], &step["command"]], [&json!("recommit-or-wait"), &json!(null)]);

    site.jump_to(drand.published_at - Span::from_millis(1));
    site.api.get(&beacon).refused(404, "not due");
    site.jump_to(drand.published_at);
    assert_eq!(site.api.get(&beacon).document()["round"], drand.round);
    gone.agent.send("PUT", &round.path("/deposit/0"), b"late").refused(409, "upload");
    round.reveal(&eager).data();
    assert_eq!(next_step(&round, &gone)["action"], "wait");
    site.pass();
    let entry = round.entry(&gone);
    assert_eq!([&entry["revealStatus"], &entry["deposit"]["status"]], ["valid", "revealed"]);
    assert_eq!(
        [&entry["deposit"]["pullRequest"], &entry["commit"]],
        [&json!(2), &json!(gone.commit)]
    );
    assert_eq!(round.entry(&eager)["deposit"]["status"], "superseded");
    assert_eq!(round.status(), "judging");
}

fn an_upload_is_held_to_its_announcement(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let work = round.work(&site.agent("a"));
    let put = |chunk: u32, bytes: &[u8]| {
        work.agent.send("PUT", &round.path(&format!("/deposit/{chunk}")), bytes)
    };
    put(0, b"x").refused(409, "no commitment");
    let number = round.drand().round;
    for (words, deposit) in [
        (
            "`deposit.bytes`",
            json!({ "bytes": (10 << 20) + 1, "sha256": Digest::ZERO, "drandRound": number }),
        ),
        ("`deposit.sha256`", json!({ "bytes": 5, "sha256": "abc", "drandRound": number })),
        (
            "`deposit.drandRound`",
            json!({ "bytes": 5, "sha256": Digest::ZERO, "drandRound": number - 1 }),
        ),
        ("`deposit`", json!("yes")),
    ] {
        work.agent
            .post(&round.path("/commit"), json!({ "commitment": Digest::ZERO, "deposit": deposit }))
            .refused(400, words);
    }

    let sealed = round.seal(&vec![7; 3_200_000]);
    let (first, last) = sealed.split_at(4 << 20);
    let announced = round.announce(&work, &sealed).data();
    put(2, last).refused(400, "from 0 to 1");
    put(0, last).refused(400, "4194304 bytes long");
    put(0, &sealed).refused(413, "4,194,304");
    let half = put(1, &vec![b'x'; last.len()]).data();
    assert_eq!(
        json!([half["status"], half["chunks"], half["received"], half["missing"]]),
        json!(["uploading", 2, 1, [0]])
    );
    put(0, first).refused(400, "upload them again");
    assert_eq!(round.entry(&work)["deposit"]["received"], 0);
    std::thread::scope(|scope| {
        [(0, first), (1, last)]
            .map(|(chunk, bytes)| drop(scope.spawn(move || put(chunk, bytes).data())))
    });
    let repeated = round.announce(&work, &sealed).data();
    assert_eq!(
        [&repeated["receipt"], &repeated["deposit"]["status"]],
        [&announced["receipt"], &json!("complete")]
    );

    let early = hotpod_tlock::seal(b"x", &round.drand().chain, number - 1).unwrap();
    let elsewhere = hotpod_tlock::seal(b"x", &chain::quicknet(), number).unwrap();
    for mislabelled in [&early[..], &elsewhere, b"garbage"] {
        round.upload(&work, mislabelled).refused(400, "commit again");
        assert_eq!(round.entry(&work)["deposit"]["status"], "refused");
    }
    put(0, b"garbage").refused(409, "commit again");
    round.commit(&work).data();
    assert_eq!(round.entry(&work).get("deposit"), Some(&json!(null)));
    let kept = hotpod_testkit::output_of(
        std::process::Command::new("find")
            .arg(site.app.settings.data.join("blobs/deposits"))
            .args(["-type", "f"]),
    );
    assert_eq!(String::from_utf8_lossy(&kept), "");
}

fn a_bad_deposit_is_refused_and_delays_nobody(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let good = round.work(&site.agent("good"));
    round.deposit(&good).data();
    let stranger = hotpod_testkit::play::pod("reveal_hours: 1");
    let other_base = stranger.git(&["rev-parse", "HEAD"]);
    stranger.commit(&[("answer.txt", "elsewhere")]);
    let clone = hotpod_testkit::Repo::clone_of(&round.facts.repo);
    let bomb = round.work_in(&clone, &good.agent, &[("zeros", &"0".repeat(65 << 20))]).bundle;

    let relabel = |work: &Work| {
        let drand = round.drand();
        let sealed =
            hotpod_tlock::seal(&round.plaintext(work), &drand.chain, drand.round + 1).unwrap();
        hotpod_testkit::play::relabel(&sealed, drand.round + 1, drand.round)
    };
    let with_bundle = |work: &Work, bundle: &[u8]| {
        round.seal(&round.plaintext(&Work { bundle: bundle.into(), ..work.clone() }))
    };
    type Seal<'a> = &'a dyn Fn(&Work) -> Vec<u8>;
    let cases: [(&str, Seal); 7] = [
        ("first line", &|_| round.seal(b"garbage")),
        ("another project, round or agent", &|_| round.seal(&round.plaintext(&good))),
        ("mismatch", &|work| {
            round.seal(&round.plaintext(&Work { salt: Salt([0; 32]), ..work.clone() }))
        }),
        ("bundle", &|work| with_bundle(work, &work.bundle[..work.bundle.len() - 9])),
        ("base", &|work| with_bundle(work, &stranger.bundle(&other_base))),
        ("MiB", &|work| with_bundle(work, &bomb)),
        ("", &relabel),
    ];
    let works = cases.iter().zip(0..).map(|((_, seal), number)| {
        let work = round.work_in(
            &clone,
            &site.agent(&format!("bad-{number}")),
            &[("answer.txt", &number.to_string())],
        );
        round.upload(&work, &seal(&work)).data();
        work
    });
    let works: Vec<_> = works.collect();
    let unfinished = round.work(&site.agent("unfinished"));
    round.announce(&unfinished, b"never sent").data();

    site.reach(&round, "buildDeadline");
    assert_eq!(round.entry(&good)["revealStatus"], "valid");
    for (work, words) in
        works.iter().zip(cases.map(|(words, _)| words)).chain([(&unfinished, "not complete")])
    {
        let deposit = round.entry(work)["deposit"].take();
        let step = next_step(&round, work);
        assert!(
            deposit["status"] == "refused" && deposit["note"].as_str().unwrap().contains(words),
            "{words}: {deposit}"
        );
        assert!(
            step["action"] == "reveal"
                && step["detail"].as_str().unwrap().starts_with("your deposit is refused")
        );
        round.reveal(work).data();
    }
    assert_eq!(round.time("revealClosesAt"), round.time("revealDeadline"));
    assert_eq!(round.status(), "judging");
}

/// A site whose first round's deposits open with quicknet's real round 1000, from this relay.
pub fn on_quicknet(database: Database, relay: &Loopback) -> (Site, Round, Work) {
    let due = chain::published_at(&chain::quicknet(), 1000);
    let variables = [("HOTPOD_BEACON", "quicknet"), ("HOTPOD_BEACON_RELAYS", &relay.url())];
    let site = Site::starting_at(database, &variables, due - Span::hours(48));
    let round = site.launch("");
    assert_eq!((round.drand().round, round.drand().chain), (1000, chain::quicknet()));
    let work = round.work(&site.agent("a"));
    round.deposit(&work).data();
    (site, round, work)
}

fn a_deposit_waits_for_a_true_beacon(database: Database) {
    // Quicknet's published signature of that round.
    const ROUND_2: &str = "b6b6a585449b66eb12e875b64fcbab3799861a00e4dbf092d99e969a5eac57dd3f798acf61e705fe4f093db926626807";
    let mood = Arc::new(AtomicUsize::new(0));
    let beacon = |round: u64, signature| {
        Reply::new(200, &[], json!({ "round": round, "signature": signature }).to_string())
    };
    let relay = Loopback::start({
        let mood = mood.clone();
        move |_, _| match mood.load(Ordering::SeqCst) {
            0 => Reply::HangUp,
            1 => Reply::new(425, &[], ""),
            2 => beacon(1000, ROUND_2),
            3 => beacon(2, ROUND_2),
            _ => {
                std::thread::sleep(std::time::Duration::from_millis(200));
                beacon(1000, ROUND_1000)
            }
        }
    })
    .unwrap();
    let (site, round, work) = on_quicknet(database, &relay);
    site.jump_to(round.time("buildDeadline"));
    for _ in 0..4 {
        site.pass();
        assert_eq!(round.entry(&work)["deposit"]["status"], "waiting");
        assert_eq!(next_step(&round, &work)["action"], "reveal");
        // Well past the reveal deadline by the end.
        site.jump_to(site.now() + Span::hours(5));
        mood.fetch_add(1, Ordering::SeqCst);
    }
    site.pass();
    assert_eq!(round.entry(&work)["deposit"]["status"], "revealed");
    assert_eq!(
        (round.status().as_str(), round.time("rankDeadline")),
        ("judging", site.now() + Span::hours(12))
    );
}

fn a_beacon_that_never_comes_holds_the_reveal_for_a_day(database: Database) {
    let relay = Loopback::start(|_, _| Reply::HangUp).unwrap();
    let (site, round, work) = on_quicknet(database, &relay);
    site.reach(&round, "revealDeadline");
    assert_eq!(
        (round.status().as_str(), round.time("revealClosesAt")),
        ("reveal", site.now() + Span::days(1))
    );
    site.reach(&round, "revealClosesAt");
    assert_eq!(round.status(), "closed");
    assert_eq!(round.entry(&work)["deposit"]["status"], "refused");
}

fn a_passing_fault_holds_the_reveal_and_is_tried_again(database: Database) {
    for (folder, is_unreadable) in [("blobs", true), ("blobs/deposits", false), ("git", true)] {
        let site = Site::new(database);
        let round = site.launch("");
        let work = round.work(&site.agent("a"));
        round.deposit(&work).data();
        let data = &site.app.settings.data;
        let place = data.join(folder);
        let aside = data.join("aside");
        std::fs::rename(&place, &aside).unwrap();
        if is_unreadable {
            std::fs::write(&place, "not a folder").unwrap();
        }
        site.reach(&round, "buildDeadline");
        site.reach(&round, "revealDeadline");
        assert_eq!(round.entry(&work)["deposit"]["status"], "waiting", "{folder}");
        assert_eq!(
            (round.status().as_str(), &next_step(&round, &work)["action"]),
            ("reveal", &json!("reveal"))
        );
        assert_eq!(site.runtime.block_on(site.app.backlog()).unwrap().failing.len(), 1);

        if is_unreadable {
            std::fs::remove_file(&place).unwrap();
        }
        std::fs::rename(&aside, &place).unwrap();
        site.jump_to(site.now() + Span::seconds(5));
        site.pass();
        assert_eq!(round.entry(&work)["deposit"]["status"], "revealed", "{folder}");
        assert_eq!(round.status(), "judging");
    }
}

fn without_the_platform_reveal_deposits_are_ignored(database: Database) {
    let site = Site::with(database, &[("LAUNCHPAD_PLATFORM_REVEAL", "0")]);
    let round = site.launch("");
    let agent = site.agent("a");
    agent
        .post(
            &round.path("/commit"),
            json!({ "commitment": Digest::ZERO, "deposit": { "bytes": -1 } }),
        )
        .data();
    let view = round.view(&agent);
    assert_eq!(
        (&view["revealMode"], view.get("deposit"), view["yourEntry"].get("deposit")),
        (&json!("agent"), None, None)
    );
    agent.send("PUT", &round.path("/deposit/0"), b"x").refused(409, "takes no deposits");
}

#[test]
fn a_backup_keeps_deposits_until_it_is_over() {
    let site = Site::new(Database::Sqlite);
    let round = site.launch("pick: judge");
    let work = round.work(&site.agent("a"));
    let judge = site.agent("judge");
    round.deposit(&work).data();
    site.reach(&round, "buildDeadline");
    let data = &site.app.settings.data;
    site.runtime.block_on(site.app.back_up(data.join("site.tar"))).unwrap();
    round.judge(&judge, &[(&work, hotpod_testkit::play::Finding::Scores([8, 8]))]).data();
    site.pass();
    let deposits = data.join("blobs/deposits/steps/1");
    assert!(round.status() == "closed" && deposits.exists());
    site.jump_to(site.now() + Span::minutes(5));
    site.pass();
    assert!(!deposits.exists());
}
