//! Load from `wrk -t1 -c32` on loopback, and the Node server that is its baseline.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use hotpod_testkit::output_of;

/// Sends the requests in a file, in turn and for ever, and ends by printing its figures.
const ROTATE: &str = r#"
local requests, turn = {}, 0
function init(arguments)
  for one in io.open(arguments[1]):read("*a"):gmatch("[^\1]+") do requests[#requests + 1] = one end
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

/// One HTTP request. With a body it is a POST; with an empty key, keyless.
pub fn request(path: &str, key: &str, body: &str) -> String {
    let authorization =
        if key.is_empty() { String::new() } else { format!("Authorization: Bearer {key}\r\n") };
    let (method, length) = if body.is_empty() {
        ("GET", String::new())
    } else {
        ("POST", format!("Content-Length: {}\r\n", body.len()))
    };
    format!("{method} {path} HTTP/1.1\r\nHost: localhost\r\n{authorization}{length}\r\n{body}")
}

/// The middle of three runs of two seconds. Any error ends the benchmark.
pub fn rate(url: &str, requests: impl IntoIterator<Item = String>) -> Rate {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("rotate.lua"), ROTATE).unwrap();
    std::fs::write(
        dir.path().join("requests"),
        requests.into_iter().collect::<Vec<_>>().join("\x01"),
    )
    .unwrap();
    let mut runs = [(); 3].map(|()| {
        let arguments = ["-t1", "-c32", "-d2s", "-s", "rotate.lua", url, "--", "requests"];
        let printed =
            String::from_utf8(output_of(Command::new("wrk").args(arguments).current_dir(&dir)))
                .unwrap();
        let figures: Vec<f64> =
            printed.lines().last().unwrap().split('\t').map(|one| one.parse().unwrap()).collect();
        assert!(figures[2] == 0.0, "requests failed:\n{printed}");
        Rate { per_second: figures[0], p99_ms: figures[1] }
    });
    runs.sort_by(|a, b| a.per_second.total_cmp(&b.per_second));
    runs[1]
}

pub fn baseline(keys: &[String]) -> f64 {
    let mut node =
        Command::new("node").args(["-e", NODE_SERVER]).stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(node.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let rate = rate(
        &format!("http://127.0.0.1:{port}"),
        keys.iter().map(|key| request("/api/me", key, "")),
    );
    drop((node.kill(), node.wait()));
    rate.per_second
}
