//! Turns Claude Code's and Codex's JSON streams into one form of transcript.

use hotpod_primitives::{Timestamp, keywords};
use serde_json::Value;

use crate::{cut, shapes};

const LONGEST_TEXT: usize = 20_000;

keywords! {
    pub enum Speaker {
        User = "user",
        Assistant = "assistant",
        Command = "command",
        Tool = "tool",
        Error = "error",
    }
}

shapes! {
    pub struct Said {
        speaker: Speaker,
        text: String,
        at_ms: Option<i64>,
        tool: Option<String>,
        call: Option<String>,
        summary: Option<String>,
        failed: bool,
        cut: bool,
    }

    #[derive(Default)]
    pub struct Transcript { entries: Vec<Said>, }
}

/// What a client's stream tells besides its answer.
#[derive(Debug, Default)]
pub struct Stream {
    pub session_id: Option<String>,
    pub output_tokens: Option<u64>,
    pub entries: Vec<Said>,
}

impl Said {
    pub fn new(speaker: Speaker, text: impl Into<String>) -> Self {
        let failed = speaker == Speaker::Error;
        Self {
            speaker,
            text: text.into(),
            at_ms: None,
            tool: None,
            call: None,
            summary: None,
            failed,
            cut: false,
        }
    }

    fn command(tool: &str, call: Option<&str>, text: String, summary: Option<&str>) -> Self {
        let summary = summary.or(text.lines().next()).map(String::from);
        Self {
            tool: Some(tool.into()),
            call: call.map(String::from),
            summary,
            ..Self::new(Speaker::Command, text)
        }
    }

    fn result(call: Option<&str>, text: String, failed: bool) -> Self {
        Self { call: call.map(String::from), failed, ..Self::new(Speaker::Tool, text) }
    }

    /// Redacts first, so that a secret which straddles the cut does not show.
    pub fn fit_to_show(self, redact: impl Fn(&str) -> String) -> Self {
        let whole = redact(&self.text);
        let (text, summary) =
            (cut(&whole, LONGEST_TEXT), self.summary.map(|text| cut(&redact(&text), 200)));
        Self { cut: self.cut || text.len() < whole.len(), text, summary, ..self }
    }
}

fn text<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

/// A string, or the text of a list of blocks.
fn flattened(value: Option<&Value>) -> String {
    match value {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(blocks)) => {
            blocks.iter().filter_map(|block| text(block, "/text")).collect::<Vec<_>>().join("\n")
        }
        Some(Value::Null) | None => String::new(),
        Some(other) => other.to_string(),
    }
}

fn claude_block(speaker: Speaker, block: &Value) -> Option<Said> {
    Some(match text(block, "/type")? {
        "text" => Said::new(speaker, text(block, "/text")?),
        "tool_use" => {
            let input = flattened(block.pointer("/input/command").or(block.get("input")));
            let summary = text(block, "/input/file_path").or(text(block, "/input/pattern"));
            Said::command(text(block, "/name")?, text(block, "/id"), input, summary)
        }
        "tool_result" => {
            let failed = block.get("is_error") == Some(&true.into());
            Said::result(text(block, "/tool_use_id"), flattened(block.get("content")), failed)
        }
        _ => return None,
    })
}

fn codex_item(item: &Value) -> Vec<Said> {
    let (call, failed) = (text(item, "/id"), text(item, "/status") == Some("failed"));
    let field = |pointer| flattened(item.pointer(pointer));
    match text(item, "/type").unwrap_or_default() {
        "agent_message" => vec![Said::new(Speaker::Assistant, field("/text"))],
        "error" => vec![Said::new(Speaker::Error, field("/message"))],
        "command_execution" => vec![
            Said::command("shell", call, field("/command"), None),
            Said::result(call, field("/aggregated_output"), failed),
        ],
        "file_change" => {
            let changes = item.get("changes").and_then(Value::as_array).into_iter().flatten();
            let paths: Vec<_> = changes.filter_map(|change| text(change, "/path")).collect();
            vec![Said::command("apply_patch", call, paths.join("\n"), None)]
        }
        "mcp_tool_call" => vec![
            Said::command(&field("/tool"), call, field("/arguments"), None),
            Said::result(call, field("/result/content") + &field("/error/message"), failed),
        ],
        "web_search" => vec![Said::command("web_search", call, field("/query"), None)],
        _ => vec![],
    }
}

impl Stream {
    /// Any other command's output has no entries.
    pub fn read(stdout: &str) -> Self {
        let mut stream = Self::default();
        for event in stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            let session = text(&event, "/session_id").or(text(&event, "/thread_id"));
            stream.session_id = stream.session_id.or(session.map(|id| cut(id, 200)));
            let kind = text(&event, "/type").unwrap_or_default();
            if matches!(kind, "result" | "turn.completed") {
                let written = event.pointer("/usage/output_tokens").and_then(Value::as_u64);
                stream.output_tokens =
                    written.into_iter().chain(stream.output_tokens).reduce(u64::saturating_add);
            }
            let error =
                |pointer| vec![Said::new(Speaker::Error, flattened(event.pointer(pointer)))];
            let entries = match kind {
                "assistant" | "user" => {
                    let speaker = if kind == "user" { Speaker::User } else { Speaker::Assistant };
                    let blocks = event.pointer("/message/content").and_then(Value::as_array);
                    blocks
                        .into_iter()
                        .flatten()
                        .filter_map(|block| claude_block(speaker, block))
                        .collect()
                }
                "result" if event.get("is_error") == Some(&true.into()) => error("/result"),
                "item.completed" => event.get("item").map(codex_item).unwrap_or_default(),
                "turn.failed" => error("/error/message"),
                "error" => error("/message"),
                _ => vec![],
            };
            let at_ms =
                text(&event, "/timestamp").and_then(|at| at.parse().ok()).map(Timestamp::millis);
            stream.entries.extend(entries.into_iter().map(|said| Said { at_ms, ..said }));
        }
        stream
    }
}
