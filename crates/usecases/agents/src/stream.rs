//! Turns what an agent prints into events, and keeps the rest of what it reports.

use std::collections::HashMap;

use hotpod_models::Usage;
use serde_json::Value;

use crate::{Act, Client};

/// The fields of a tool's input that say most about it, the most telling first.
const TELLING: [&str; 9] =
    ["command", "cmd", "file_path", "filePath", "pattern", "path", "dir_path", "url", "query"];
/// The tools that change the file that their input names, in lower case.
const WRITERS: [&str; 5] = ["edit", "multiedit", "replace", "write", "write_file"];

/// What has been read of an agent's output so far.
#[derive(Default)]
pub(crate) struct Stream {
    /// The actions that nobody has taken from it yet.
    pub acts: Vec<Act>,
    pub last_message: Option<String>,
    /// The lines that no client's reader knew.
    pub plain: String,
    pub session_id: Option<String>,
    pub model: Option<String>,
    /// The usage that the client itself reports.
    pub usage: Usage,
    /// Whether it was spoken to over ACP, and ended before it had answered.
    pub is_unanswered: bool,
    /// The pieces of a message that is not yet whole.
    unfinished: String,
    /// The uses of tools that have no result yet, each with the file that it is changing.
    using: HashMap<String, Option<String>>,
}

impl Stream {
    /// Reads one line of output. Any command may wrap a client, so every client's reader is tried.
    pub fn read_line(&mut self, line: &str) {
        let event = serde_json::from_str::<Value>(line).ok().filter(Value::is_object);
        if event
            .is_some_and(|event| Client::all().any(|client| (client.read)(&event, self).is_some()))
        {
            return;
        }
        self.plain += line;
        self.acts.push(Act::Output { text: line.trim_end().into() });
    }

    pub fn say(&mut self, text: &str) {
        self.end_message();
        self.say_more(text);
        self.end_message();
    }

    pub fn say_more(&mut self, piece: &str) {
        self.unfinished += piece;
    }

    pub fn end_message(&mut self) {
        let text = std::mem::take(&mut self.unfinished);
        if !text.trim().is_empty() {
            self.last_message = Some(text.clone());
            self.acts.push(Act::Message { text });
        }
    }

    pub fn use_tool(&mut self, id: &str, tool: &str, input: Option<&Value>) {
        self.end_message();
        let telling = TELLING.iter().find_map(|field| input?.get(field)?.as_str());
        let whole = flattened(input.map(|input| input.get("command").unwrap_or(input)));
        let summary = telling.unwrap_or(&whole).lines().next().unwrap_or_default().to_owned();
        let is_writer = WRITERS.contains(&tool.to_lowercase().as_str());
        self.using.insert(id.into(), telling.filter(|_| is_writer).map(String::from));
        self.acts.push(Act::ToolUse { id: id.into(), tool: tool.into(), summary, input: whole });
    }

    pub fn will_change(&mut self, id: &str, path: &str) {
        self.using.insert(id.into(), Some(path.into()));
    }

    pub fn is_using(&self, id: &str) -> bool {
        self.using.contains_key(id)
    }

    pub fn tool_result(&mut self, id: &str, output: String, failed: bool) {
        self.acts.push(Act::ToolResult { id: id.into(), output, failed });
        if let Some(path) = self.using.remove(id).flatten().filter(|_| !failed) {
            self.acts.push(Act::FileChanged { path });
        }
    }

    /// An error that ends the run, and so stands as its answer.
    pub fn fail(&mut self, text: String) {
        self.end_message();
        self.last_message = Some(text.clone());
        self.acts.push(Act::Error { text });
    }

    /// Adds the counts that are at these places in an event. The first is the output's.
    pub fn count(&mut self, event: &Value, counts: &[&str], cost: &str) {
        let count = |pointer: &&str| event.pointer(pointer)?.as_u64();
        self.usage = self.usage.plus(Usage {
            cost_usd: event.pointer(cost).and_then(Value::as_f64).filter(|cost| *cost > 0.0),
            tokens: counts.iter().filter_map(count).reduce(u64::saturating_add),
            output_tokens: counts.first().and_then(count),
        });
    }

    pub fn note_session(&mut self, id: Option<&str>) {
        if let (None, Some(id)) = (&self.session_id, id) {
            self.session_id = Some(format!("{id:.200}"));
        }
    }
}

pub(crate) fn text<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

pub(crate) fn list<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// A string, the text of a list of blocks, or else JSON.
pub(crate) fn flattened(value: Option<&Value>) -> String {
    match value {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(blocks)) => {
            let texts = blocks
                .iter()
                .filter_map(|block| text(block, "/text").or(text(block, "/content/text")));
            texts.collect::<Vec<_>>().join("\n")
        }
        Some(Value::Null) | None => String::new(),
        Some(other) => other.to_string(),
    }
}
