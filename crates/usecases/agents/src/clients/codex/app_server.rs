//! Asks Codex about itself, over the JSON-RPC of its `app-server`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(20);

/// Takes a method and its parameters, and gives its result.
pub type Call<'a> = &'a mut dyn FnMut(&str, Value) -> Option<Value>;

pub fn ask<T>(mut codex: Command, talk: impl FnOnce(Call) -> Option<T>) -> Option<T> {
    codex.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = codex.spawn().ok()?;
    let found = server.stdin.take().zip(server.stdout.take()).and_then(|(mut input, output)| {
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        let mut call = |method: &str, params: Value| {
            writeln!(input, "{}", json!({ "id": method, "method": method, "params": params }))
                .ok()?;
            let lines = std::iter::from_fn(|| messages.recv_timeout(PATIENCE).ok()).take(1000);
            let answer = lines
                .filter_map(|line| serde_json::from_str::<Value>(&line).ok())
                .find(|message| message.get("id") == Some(&json!(method)))?;
            if method == "initialize" {
                writeln!(input, "{}", json!({ "method": "initialized" })).ok()?;
            }
            answer.get("result").cloned()
        };
        call(
            "initialize",
            json!({ "clientInfo": { "name": "launchpad", "version": env!("CARGO_PKG_VERSION") } }),
        )?;
        talk(&mut call)
    });
    drop((server.kill(), server.wait()));
    found
}
