//! Load from `wrk -t1 -c32` on loopback, and the Node server that is its baseline.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// Sends the requests in a file, in turn and for ever, and ends by printing its figures.
const ROTATE: &str = r#"
local requests, turn = {}, 0
function init(arguments)
  for one in io.open(arguments[1]):read("*a"):gmatch("[^\1]+") do requests[#requests + 1] = one end
  print("ready") io.stdout:flush()
end
function request() turn = turn % #requests + 1 return requests[turn] end
function done(all, latency)
  local e = all.errors
  print(all.requests / all.duration * 1e6, latency:percentile(99) / 1000, e.connect + e.read + e.write + e.status + e.timeout)
end"#;

const NODE_SERVER: &str = r#"
const body = JSON.stringify({ ok: true, data: { agent: "agent-1", owner: "account-1", roles: ["builds", "judges"] } });
const server = require("node:http").createServer((_, answer) => answer.setHeader("content-type", "application/json").end(body));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));"#;

#[derive(Clone, Copy)]
pub struct Rate {
    pub per_second: f64,
    pub p99_ms: f64,
}

// How long each of three runs lasts. Once told to stop, wrk goes on to the next tenth of a second.
pub const CAREFUL: Duration = Duration::from_millis(650);
pub const QUICK: Duration = Duration::from_millis(150);

const CONNECTIONS: usize = 32;
/// Of requests that are sent once, so many go to one server before the next has its turn.
const IN_A_TURN: usize = 1000;

/// A server's address, and the requests for it.
pub type Load<'a> = (&'a str, Vec<String>);

/// One HTTP request. With a body it is a POST. `header` is a whole line, or empty.
pub fn request(path: &str, header: &str, body: &str) -> String {
    let (method, length) = if body.is_empty() {
        ("GET", String::new())
    } else {
        ("POST", format!("Content-Length: {}\r\n", body.len()))
    };
    format!("{method} {path} HTTP/1.1\r\nHost: localhost\r\n{header}{length}\r\n{body}")
}

pub fn bearer(key: &str) -> String {
    format!("Authorization: Bearer {key}\r\n")
}

/// Any error ends the benchmark.
fn run(url: &str, requests: &[String], time: Duration) -> Rate {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("rotate.lua"), ROTATE).unwrap();
    std::fs::write(dir.path().join("requests"), requests.join("\x01")).unwrap();
    let mut wrk = Command::new("wrk");
    let connections = format!("-c{CONNECTIONS}");
    wrk.args(["-t1", &connections, "-d9s", "-s", "rotate.lua", url, "--", "requests"]);
    let mut wrk = wrk.current_dir(&dir).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(wrk.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.next();
    // Its own duration is in whole seconds.
    std::thread::sleep(time);
    kill_process(Pid::from_child(&wrk), Signal::INT).unwrap();
    let last = lines.last().unwrap();
    wrk.wait().unwrap();
    let figures: Vec<f64> = last.split('\t').map(|one| one.parse().unwrap()).collect();
    assert!(figures[2] == 0.0, "{} requests failed, like:\n{}", figures[2], requests[0]);
    Rate { per_second: figures[0], p99_ms: figures[1] }
}

/// Each server's middle rate. They take turns, so that a slow spell of the machine hits all.
pub fn rates<const N: usize>(loads: [Load; N], time: Duration) -> [Rate; N] {
    let turn = |_| loads.each_ref().map(|(url, requests)| run(url, requests, time));
    let turns: [_; 3] = std::array::from_fn(turn);
    std::array::from_fn(|server| {
        let mut runs = turns.map(|turn| turn[server]);
        runs.sort_by(|a, b| a.per_second.total_cmp(&b.per_second));
        runs[1]
    })
}

pub fn rate(url: &str, requests: Vec<String>) -> Rate {
    rates([(url, requests)], CAREFUL)[0]
}

fn read_body(connection: &mut BufReader<TcpStream>) -> Vec<u8> {
    let head = connection.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
    let mut body = vec![0; length.unwrap()];
    connection.read_exact(&mut body).unwrap();
    body
}

/// What one server has answered so far.
#[derive(Default)]
struct Answered {
    took: Duration,
    waits: Vec<Duration>,
    bodies: Vec<Vec<u8>>,
}

/// As in wrk, a connection sends its next request as soon as it has its answer.
fn send_each(url: &str, requests: &[String], answered: &mut Answered) {
    let connect = |_| TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    let sockets = Vec::from_iter((0..CONNECTIONS.min(requests.len())).map(connect));
    let mut ready = Vec::from_iter(sockets.iter().map(|socket| PollFd::new(socket, PollFlags::IN)));
    let started = Instant::now();
    let mut unsent = requests.iter().enumerate();
    let mut send = |mut socket: &TcpStream| {
        let (place, request) = unsent.next()?;
        let at = Instant::now();
        socket.write_all(request.as_bytes()).unwrap();
        Some((place, at))
    };
    let open = |socket: &TcpStream| (BufReader::new(socket.try_clone().unwrap()), send(socket));
    let mut connections = Vec::from_iter(sockets.iter().map(open));
    let mut bodies = vec![vec![]; requests.len()];
    while connections.iter().any(|(_, waiting)| waiting.is_some()) {
        poll(&mut ready, None).unwrap();
        for (socket, (reader, waiting)) in ready.iter().zip(&mut connections) {
            if let Some((place, sent_at)) = waiting.filter(|_| !socket.revents().is_empty()) {
                bodies[place] = read_body(reader);
                answered.waits.push(sent_at.elapsed());
                *waiting = send(reader.get_ref());
            }
        }
    }
    answered.took += started.elapsed();
    answered.bodies.extend(bodies);
}

/// For requests that cannot be repeated: sends each once, and gives the answers. The servers take turns.
pub fn once<const N: usize>(loads: [Load; N]) -> [(Rate, Vec<Value>); N] {
    let mut all = loads.each_ref().map(|_| Answered::default());
    for turn in 0..loads[0].1.len().div_ceil(IN_A_TURN) {
        for ((url, requests), answered) in loads.iter().zip(&mut all) {
            send_each(url, requests.chunks(IN_A_TURN).nth(turn).unwrap(), answered);
        }
    }
    all.map(|Answered { took, mut waits, bodies }| {
        let per_second = f64::from(u32::try_from(waits.len()).unwrap()) / took.as_secs_f64();
        waits.sort();
        let read = |body: &Vec<u8>| serde_json::from_slice::<Value>(body).unwrap();
        let answers = Vec::from_iter(bodies.iter().map(read));
        answers.iter().for_each(|answer| assert!(answer["ok"] == true, "{answer}"));
        (Rate { per_second, p99_ms: waits[waits.len() * 99 / 100].as_secs_f64() * 1000.0 }, answers)
    })
}

pub fn baseline(keys: &[String]) -> f64 {
    let mut node =
        Command::new("node").args(["-e", NODE_SERVER]).stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(node.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let requests: Vec<_> = keys.iter().map(|key| request("/api/me", &bearer(key), "")).collect();
    let rate = rate(&format!("http://127.0.0.1:{port}"), requests);
    drop((node.kill(), node.wait()));
    rate.per_second
}
