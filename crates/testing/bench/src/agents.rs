//! What the gateway and the sandbox add to an agent's run. The agent is curl, and its model is on loopback.

use std::process::Command;
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{env, fs};

use hotpod_agents::{Act, Agent, Ending, Place, Run};
use hotpod_loopback::{Reply, Server};
use hotpod_testkit::output_of;
use serde_json::{Value, json};

use crate::table::{Table, median};

/// Holds an agent's line, in a process that has been started to run it. A provider is read from variables.
const LINE: &str = "BENCH_AGENT";
const STREAMS: usize = 64;
const CURL: &str = r#"curl -s -H "x-api-key: $ANTHROPIC_API_KEY" -H Expect: -o /dev/null"#;
const USAGE: &str = "data: {\"usage\": {\"input_tokens\": 10, \"output_tokens\": 5}}\n\n";

pub fn measure(table: &mut Table) {
    let all_open = Barrier::new(STREAMS);
    let model = Server::start(move |seen, _| {
        let mut events = String::new();
        if seen.body.len() > 1000 {
            all_open.wait();
            events = "data: {\"delta\": {\"text\": \"a few words\"}}\n\n".repeat(20_000);
        }
        Reply::new(200, &[("Content-Type", "text/event-stream")], events + USAGE)
    })
    .unwrap();
    let with_model = |command: &mut Command| {
        command.env("ANTHROPIC_BASE_URL", model.url()).env("ANTHROPIC_API_KEY", "a-made-up-key");
        String::from_utf8(output_of(command)).unwrap()
    };
    let run = |line: &str| -> Value {
        serde_json::from_str(&with_model(Command::new(env::current_exe().unwrap()).env(LINE, line)))
            .unwrap()
    };

    let asks = format!(
        "{CURL} -w '%{{time_starttransfer}} ' -d '{{}}' \"$ANTHROPIC_BASE_URL/v1/messages?[1-200]\""
    );
    let first_byte_ms = |said: &str| {
        median(said.split_whitespace().map(|s| s.parse::<f64>().unwrap() * 1000.0).collect())
    };
    let direct = first_byte_ms(&with_model(Command::new("sh").args(["-c", &asks])));
    let through = first_byte_ms(run(&asks)["answer"].as_str().unwrap());
    let what = "A model's first byte, through the gateway";
    table.row(
        what,
        &format!("{through:.2} ms"),
        &format!("{direct:.2} ms directly"),
        "2 ms more",
        through - direct < 2.0,
    );

    let streams = run(&format!(
        "printf '{{\"prompt\": \"%0200000d\"}}' 0 > body; {CURL} -Z --parallel-immediate --parallel-max {STREAMS} -d @body \"$ANTHROPIC_BASE_URL/v1/messages?[1-{STREAMS}]\""
    ));
    assert_eq!(streams["tokens"], STREAMS * 15);
    let more = streams["moreKib"].as_f64().unwrap() / 1024.0;
    table.row(
        "The gateway's memory for 64 streams",
        &format!("{more:.0} MiB"),
        "",
        "50 MiB",
        more < 50.0,
    );

    let starts = (0..9).map(|_| run("echo started")["startMs"].as_f64().unwrap());
    table.within("An agent's start, to its first output", median(starts.collect()), 100.0);
}

/// Runs the agent and exits, if this process was started for that.
pub fn run_if_asked() {
    let Ok(line) = env::var(LINE) else { return };
    let folder = tempfile::tempdir().unwrap();
    let passed = ["ANTHROPIC_API_KEY".to_owned()];
    let run = |line: &str| {
        let agent = Agent::of_line(line);
        let place = Place::Folder(folder.path());
        let run = Run { passed: &passed, ..Run::new(&agent, "", place, Duration::from_secs(50)) };
        let began = Instant::now();
        let mut start = None;
        let ran = run.start(&mut |event| {
            if let Act::Output { .. } = event.act {
                start.get_or_insert(began.elapsed());
            }
        });
        (ran.unwrap(), start.unwrap_or_default())
    };
    // Version managers are asked once in a process where their programs are.
    run("true");
    let before = memory_kib("VmRSS:");
    let (ran, start) = run(&line);
    assert_eq!(ran.ending, Ending::Finished, "{}", ran.log);
    let more = memory_kib("VmHWM:") - before;
    let start_ms = start.as_secs_f64() * 1000.0;
    println!(
        "{}",
        json!({ "answer": ran.answer, "tokens": ran.usage.tokens, "moreKib": more, "startMs": start_ms })
    );
    drop(folder);
    std::process::exit(0);
}

fn memory_kib(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}
