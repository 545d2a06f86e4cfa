//! Deadlines in real time, across processes and across a kill.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use hotpod_primitives::Digest;
use hotpod_testkit::{Database, Server, on_both_databases, output_of, play, wait_until};
use serde_json::json;

on_both_databases!(
    a_server_wakes_for_a_deadline_that_another_one_set,
    cron_moves_a_round_and_the_server_hears_of_it,
    no_acknowledged_commitment_dies_with_the_server,
);

/// Five seconds.
const BRIEF_BUILD: &str = "build_hours: 0.00139";

fn a_server_wakes_for_a_deadline_that_another_one_set(database: Database) {
    let mut first = Server::start(database, &[]);
    let second = first.twin();
    play::launch(&first.person("creator"), &play::pod(BRIEF_BUILD), "steps");
    first.kill();
    assert_eq!(second.api.get("/p/steps/m/1.json?until=closed&wait=30").data()["status"], "closed");
}

fn cron_moves_a_round_and_the_server_hears_of_it(database: Database) {
    let server = Server::start(database, &[("HOTPOD_SCHEDULER", "external")]);
    let round = play::launch(&server.person("creator"), &play::pod(BRIEF_BUILD), "steps");
    let bot = server
        .api
        .with_key(server.admin(&["agent", "add", "creator", "bot"])["key"].as_str().unwrap());
    wait_until("the deadline", || round.public()["deposit"].is_null());
    assert_eq!(round.status(), "open");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| bot.get("/api/me/events?since=evt_1&wait=30").data());
        (0..3).for_each(|_| drop(scope.spawn(|| output_of(&mut server.command("hotpod-cron")))));
        assert_eq!(waiting.join().unwrap()["events"][0]["type"], "round.settled");
    });
    assert_eq!(round.public()["record"]["length"], 4);
}

fn no_acknowledged_commitment_dies_with_the_server(database: Database) {
    let mut server = Server::start(database, &[]);
    let round = play::launch(&server.person("creator"), &play::pod(""), "steps");
    let agents: Vec<_> = (0..8).map(|number| server.agent(&format!("agent-{number}"))).collect();
    let sent = AtomicU32::new(0);
    let commitment = |turn: u32| Digest::of(turn.to_string());
    let acknowledged: Vec<usize> = std::thread::scope(|scope| {
        let until_killed = |agent: &hotpod_testkit::Api| {
            let commit = |turn| {
                agent.try_send(
                    "POST",
                    &round.path("/commit"),
                    json!({ "commitment": commitment(turn) }).to_string().as_bytes(),
                )
            };
            (1..)
                .map_while(|turn| {
                    commit(turn)
                        .ok()
                        .map(|reply| (reply.data(), sent.fetch_add(1, Ordering::Relaxed)))
                })
                .count()
        };
        let threads: Vec<_> =
            agents.iter().map(|agent| scope.spawn(move || until_killed(agent))).collect();
        wait_until("some commitments", || sent.load(Ordering::Relaxed) > 200);
        server.kill();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    server.restart();
    for (agent, last) in agents.iter().zip(acknowledged).filter(|(_, last)| *last > 0) {
        let held = round.view(agent)["yourEntry"]["commitment"].take();
        let last = u32::try_from(last).unwrap();
        assert!(held == json!(commitment(last)) || held == json!(commitment(last + 1)));
    }
}

#[test]
fn a_stop_answers_the_long_polls_first() {
    let server = Server::start(Database::Sqlite, &[]);
    play::launch(&server.person("creator"), &play::pod(""), "steps");
    std::thread::scope(|scope| {
        let waiting =
            scope.spawn(|| server.api.get("/p/steps/m/1.json?until=closed&wait=30").data());
        std::thread::sleep(std::time::Duration::from_secs(1));
        output_of(Command::new("sh").args(["-c", "kill $0", &server.pid().to_string()]));
        assert_eq!(waiting.join().unwrap()["status"], "open");
    });
}
