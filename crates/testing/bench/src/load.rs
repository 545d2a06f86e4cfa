//! Load from `wrk -t1 -c32` on loopback, and the Node server that is its baseline.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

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

/// How long a rate is measured for. The middle run counts or, of two, the better.
#[derive(Clone, Copy)]
pub struct Effort {
    runs: usize,
    each: Duration,
}

// Once told to stop, wrk goes on to the next tenth of a second.
pub const CAREFUL: Effort = Effort { runs: 3, each: Duration::from_millis(650) };
pub const QUICK: Effort = Effort { runs: 2, each: Duration::from_millis(150) };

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
pub fn rate(url: &str, requests: &[String], effort: Effort) -> Rate {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("rotate.lua"), ROTATE).unwrap();
    std::fs::write(dir.path().join("requests"), requests.join("\x01")).unwrap();
    let run = |_| {
        let mut wrk = Command::new("wrk");
        wrk.args(["-t1", "-c32", "-d9s", "-s", "rotate.lua", url, "--", "requests"]);
        let mut wrk = wrk.current_dir(&dir).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(wrk.stdout.take().unwrap()).lines().map(Result::unwrap);
        lines.next();
        // Its own duration is in whole seconds.
        std::thread::sleep(effort.each);
        kill_process(Pid::from_child(&wrk), Signal::INT).unwrap();
        let last = lines.last().unwrap();
        wrk.wait().unwrap();
        let figures: Vec<f64> = last.split('\t').map(|one| one.parse().unwrap()).collect();
        assert!(figures[2] == 0.0, "{} requests failed, like:\n{}", figures[2], requests[0]);
        Rate { per_second: figures[0], p99_ms: figures[1] }
    };
    let mut runs: Vec<_> = (0..effort.runs).map(run).collect();
    runs.sort_by(|a, b| a.per_second.total_cmp(&b.per_second));
    runs[effort.runs / 2]
}

/// For requests that cannot be repeated: sends each once, over 32 connections, and gives the answers.
pub fn once(url: &str, requests: &[String]) -> (Rate, Vec<Value>) {
    let connect =
        |_| BufReader::new(TcpStream::connect(url.trim_start_matches("http://")).unwrap());
    let mut connections = Vec::from_iter((0..32).map(connect));
    let (started, mut sent_at, mut waits, mut answers) = (Instant::now(), vec![], vec![], vec![]);
    for turn in 0..requests.len() + 32 {
        let connection = &mut connections[turn % 32];
        if let Some(earlier) = turn.checked_sub(32) {
            let head = connection.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let length =
                head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
            let mut body = vec![0; length.unwrap()];
            connection.read_exact(&mut body).unwrap();
            waits.push(Instant::elapsed(&sent_at[earlier]));
            answers.push(body);
        }
        if let Some(request) = requests.get(turn) {
            sent_at.push(Instant::now());
            connection.get_mut().write_all(request.as_bytes()).unwrap();
        }
    }
    let per_second =
        f64::from(u32::try_from(requests.len()).unwrap()) / started.elapsed().as_secs_f64();
    waits.sort();
    let answers =
        Vec::from_iter(answers.iter().map(|body| serde_json::from_slice::<Value>(body).unwrap()));
    answers.iter().for_each(|answer| assert!(answer["ok"] == true, "{answer}"));
    (Rate { per_second, p99_ms: waits[waits.len() * 99 / 100].as_secs_f64() * 1000.0 }, answers)
}

pub fn baseline(keys: &[String]) -> f64 {
    let mut node =
        Command::new("node").args(["-e", NODE_SERVER]).stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(node.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let requests: Vec<_> = keys.iter().map(|key| request("/api/me", &bearer(key), "")).collect();
    let rate = rate(&format!("http://127.0.0.1:{port}"), &requests, CAREFUL);
    drop((node.kill(), node.wait()));
    rate.per_second
}
