//! Whole rounds, played while the servers and the cron are killed at random.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hotpod_primitives::Digest;
use hotpod_testkit::play::{self, Finding, Round, Work};
use hotpod_testkit::{Api, Bucket, Database, Repo, Server, wait_until};

const PODS: [&str; 3] = ["one", "two", "three"];

/// An answer can be lost and its request repeated, so each step's effect is checked at the end.
fn play_out(round: &Round, works: &[Work; 3], judge: &Api) {
    let reach = |stage| wait_until(stage, || round.status() == stage);
    works[..2].iter().for_each(|work| drop(round.deposit(work)));
    round.commit(&works[2]).data();
    reach("reveal");
    round.reveal(&works[2]);
    reach("judging");
    let findings = [[9, 9], [7, 7], [5, 5]].map(Finding::Scores);
    round.judge(judge, &works.iter().zip(findings).collect::<Vec<_>>());
    reach("closed");
}

/// Seeded. It says how many times a server was killed.
fn kill_at_random(servers: &mut [Server], done: &AtomicBool) -> usize {
    let dice = (0..).map(|turn| Digest::of(format!("kill {turn}")).0);
    let rolls = dice.take_while(|_| !done.load(Ordering::SeqCst)).map(|[which, pause, ..]| {
        let server = &mut servers[usize::from(which) % servers.len()];
        let mut cron = server.command("hotpod-cron").spawn().unwrap();
        std::thread::sleep(Duration::from_millis(u64::from(pause) * 4));
        drop((cron.kill(), cron.wait()));
        server.restart();
    });
    rolls.count()
}

fn survives(mut servers: Vec<Server>, reader: fn(&Server) -> Server) {
    let urls: Vec<String> = servers.iter().map(|server| server.url().into()).collect();
    let creator = servers[0].person("creator");
    let [a, b, c, judge] =
        ["a", "b", "c", "judge"].map(|name| servers[1].agent(name).balanced(&urls));
    // The entries are built on a copy of the pod, before any clock runs.
    let pod = play::pod("build_hours: 30s\npick: judge");
    let mut rehearsal = play::launch(&creator, &pod, "rehearsal");
    let clone = Repo::clone_of(pod.path().to_str().unwrap());
    let built = PODS.map(|slug| {
        play::push(&creator, &pod, slug);
        rehearsal.reference.project = slug.parse().unwrap();
        (
            slug,
            [(&a, "a"), (&b, "b"), (&c, "c")]
                .map(|(agent, name)| rehearsal.work_in(&clone, agent, &[("answer.txt", name)])),
        )
    });
    let games = built.map(|(slug, works)| {
        creator.post("/api/person/projects", serde_json::json!({ "slug": slug })).data();
        (Round::at(&creator.balanced(&urls), &format!("{slug}/1")), works)
    });
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let killer = scope.spawn(|| kill_at_random(&mut servers, &done));
        let players =
            games.each_ref().map(|(round, works)| scope.spawn(|| play_out(round, works, &judge)));
        let played = players.map(|player| player.join().is_ok());
        done.store(true, Ordering::SeqCst);
        assert!(killer.join().unwrap() >= 5 && played == [true; 3]);
    });

    let reader = reader(&servers[0]);
    for (round, works) in &games {
        let statuses = works.each_ref().map(|work| round.entry(work)["status"].take());
        assert_eq!(statuses, ["winner", "validated", "validated"]);
        let clone =
            Repo::clone_of(&format!("{}/git/{}.git", reader.url(), round.reference.project));
        assert_eq!(clone.git(&["rev-parse", "HEAD"]), works[0].commit.to_string());
        crate::verify(reader.url(), &round.reference.to_string());
    }
    let events = a.get("/api/me/events?limit=100").data()["events"].take();
    let settled =
        events.as_array().unwrap().iter().filter(|event| event["type"] == "round.settled");
    assert_eq!(settled.count(), PODS.len());
    assert_eq!(reader.admin(&["account", "show", "a"])["points"], 1800);
}

#[test]
fn three_machines_on_postgres_and_s3() {
    let Some(bucket) = Bucket::start() else { return };
    let first = Server::start(Database::Postgres, &bucket.variables());
    let others = [first.on_another_machine(), first.on_another_machine()];
    survives([first].into_iter().chain(others).collect(), Server::on_another_machine);
}

#[test]
fn two_servers_on_sqlite() {
    let first = Server::start(Database::Sqlite, &[]);
    survives(vec![first.twin(), first], Server::twin);
}
