//! A full disk and a database that crashes: clear errors, and nothing lost.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use hotpod_primitives::Digest;
use hotpod_testkit::play::{self, Round};
use hotpod_testkit::{Api, Database, Reply, Server, binary, eventually};
use serde_json::json;

fn commit(round: &Round, agent: &Api, turn: u32) -> Reply {
    agent.post(&round.path("/commit"), json!({ "commitment": Digest::of(turn.to_string()) }))
}

/// Commits until that is refused, and gives the last turn that was not.
fn until_refused(round: &Round, agent: &Api) -> u32 {
    let mut replies = (1..).map(|turn| (turn, commit(round, agent, turn)));
    let (turn, reply) = replies.find(|(_, reply)| reply.status != 200).unwrap();
    reply.refused(503, "down or full");
    turn - 1
}

#[test]
fn a_database_restart_loses_nothing() {
    let url = Database::Postgres.create_durable().unwrap();
    let server = Server::start(Database::Sqlite, &[("HOTPOD_DATABASE", &url)]);
    let round = play::launch(&server.person("creator"), &play::pod(""), "steps");
    let agent = server.agent("a");
    let idle = server.twin();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..10).for_each(|_| drop(idle.api.get("/projects.json").data())));
        }
    });
    commit(&round, &agent, 0).data();
    let (last, tried) = std::thread::scope(|scope| {
        let crash = scope.spawn(Database::crash_durable);
        let mut last = 0;
        let mut turn = 0;
        while !crash.is_finished() && last == turn {
            turn += 1;
            match commit(&round, &agent, turn) {
                reply if reply.status == 200 => last = turn,
                reply => drop(reply.refused(503, "down or full")),
            }
        }
        (last, turn)
    });
    // Every connection in the idle server's pool is dead, and no caller hears of it.
    let agent = idle.api.with_key(agent.key());
    let held = round.view(&agent)["yourEntry"]["commitment"].take();
    assert!([last, tried].iter().any(|turn| held == json!(Digest::of(turn.to_string()))));
    (0..20).for_each(|turn| drop(commit(&round, &agent, turn).data()));
}

#[test]
fn a_full_disk_loses_nothing() {
    let mut server = Server::start(Database::Sqlite, &[]);
    let creator = server.person("creator");
    let agent = server.agent("a");
    let pod = play::pod("");
    let small = tempfile::tempdir().unwrap();
    let round = play::launch(&creator, &pod, "steps");
    let work = round.work(&agent);
    server.kill();

    let script = r#"cp -R "$1/." "$2"; echo $$; exec "$0" --data "$2" --listen "$3""#;
    let mut confined = Command::new("bwrap");
    confined
        .args(["--die-with-parent", "--dev-bind", "/", "/", "--size", "16777216", "--tmpfs"])
        .arg(small.path());
    confined.args(["sh", "-c", script]).args([
        &binary("hotpod-server"),
        &server.data(),
        small.path(),
    ]);
    confined
        .arg(server.url().trim_start_matches("http://"))
        .envs([("HOTPOD_BEACON", "local"), ("HOTPOD_RATE_LIMITS", "off")]);
    let mut confined = confined.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(confined.stdout.take().unwrap()).lines().map(Result::unwrap);
    let filler = format!("/proc/{}/root{}/filler", lines.next().unwrap(), small.path().display());
    assert!(lines.next().unwrap().starts_with("Hotpod is serving"));
    let fill =
        || assert!(std::fs::File::create(&filler).unwrap().write_all(&vec![1; 16 << 20]).is_err());
    let agent = agent.balanced(&[]);
    eventually("a connection", || agent.try_send("GET", "/healthz", b"").ok());

    commit(&round, &agent, 0).data();
    fill();
    let last = until_refused(&round, &agent);
    assert_eq!(round.view(&agent)["yourEntry"]["commitment"], json!(Digest::of(last.to_string())));
    pod.commit(&[("more", "text")]);
    assert!(
        !pod.command(&["push", &play::git_url(&creator, "steps"), "HEAD:main"])
            .output()
            .unwrap()
            .status
            .success()
    );

    std::fs::remove_file(&filler).unwrap();
    let sealed = round.seal(&round.plaintext(&work));
    round.announce(&work, &sealed).data();
    fill();
    agent.send("PUT", &round.path("/deposit/0"), &sealed).refused(503, "no storage space");
    std::fs::remove_file(&filler).unwrap();
    agent.send("PUT", &round.path("/deposit/0"), &sealed).data();
    play::push(&creator, &pod, "steps");
    drop((confined.kill(), confined.wait()));
}

#[test]
fn more_clones_at_once_than_there_are_threads_are_all_answered() {
    let server = Server::start(Database::Postgres, &[]);
    play::launch(&server.person("creator"), &play::pod(""), "steps");
    let mut clients =
        [(); 700].map(|()| TcpStream::connect(server.url().trim_start_matches("http://")).unwrap());
    for client in &mut clients {
        client.write_all(b"GET /git/steps.git/info/refs?service=git-upload-pack HTTP/1.1\r\nHost: site\r\n\r\n").unwrap();
    }
    for client in clients {
        client.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        assert_eq!(BufReader::new(client).lines().next().unwrap().unwrap(), "HTTP/1.1 200 OK");
    }
}
