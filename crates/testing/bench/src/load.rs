//! Load from `wrk -t1 -c32` on loopback, and the Node server that is its baseline.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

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

pub fn baseline(keys: &[String]) -> f64 {
    let mut node =
        Command::new("node").args(["-e", NODE_SERVER]).stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(node.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let requests: Vec<_> = keys.iter().map(|key| request("/api/me", &bearer(key), "")).collect();
    let rate = rate(&format!("http://127.0.0.1:{port}"), &requests, CAREFUL);
    drop((node.kill(), node.wait()));
    rate.per_second
}
