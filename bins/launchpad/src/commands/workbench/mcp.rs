//! `launchpad workbench mcp`: MCP on standard input and output, one message on each line.
//!
//! Only calls go to the daemon, so a client can connect before it runs, and outlast a restart.

use std::io::{BufRead, Read, Write};

use hotpod_workbench::mcp::{Arguments, LARGEST_MESSAGE_BYTES, Name, Reply, Server, failed};
use serde_json::{Value, json};

use super::{Daemon, show};
use crate::failure::Outcome;

fn forward(daemon: &Daemon, name: Name, mut arguments: Arguments) -> Outcome<Value> {
    if arguments.get("project").is_none_or(Value::is_null) {
        arguments.insert("project".into(), daemon.project()?.into());
    }
    let params = json!({ "name": name, "arguments": arguments });
    let answer = daemon.post(
        &["", "mcp"],
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }),
    )?;
    Ok(answer
        .get("result")
        .cloned()
        .unwrap_or_else(|| failed(show::field(&answer, "error.message"))))
}

pub fn run(daemon: &Daemon) -> Outcome {
    let call = |name, arguments| {
        forward(daemon, name, arguments).unwrap_or_else(|failure| {
            failed(format!("{} {}", failure.message, failure.hint.unwrap_or_default()).trim_end())
        })
    };
    let mut input = std::io::stdin().lock();
    let most = u64::try_from(LARGEST_MESSAGE_BYTES).unwrap_or(u64::MAX);
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(most + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        } else if !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        if line.trim_ascii().is_empty() {
            continue;
        }
        // The daemon's own variables may differ from these, so it has the last word on a running host.
        let running = daemon
            .get(&["", "status"], Value::Null)
            .ok()
            .and_then(|status| status.get("actions")?.as_bool());
        let writes =
            running.unwrap_or_else(|| daemon.home.config().is_ok_and(|host| host.serve.actions));
        let server = Server { version: hotpod_workbench_app::VERSION, writes, call: &call };
        if let Reply::Answer(answer) | Reply::Malformed(answer) = server.answer(&line, None) {
            writeln!(std::io::stdout(), "{answer}")?;
        }
    }
}
