//! What an agent does, in one form for every client.

use std::fmt;

use hotpod_models::Usage;
use hotpod_primitives::words::one_line;
use serde::{Deserialize, Serialize};

use crate::Secrets;

const LONGEST_TEXT: usize = 20_000;
const LONGEST_SUMMARY: usize = 200;

/// One thing that happened in a run. It holds no known secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// The milliseconds since the run started.
    pub at_ms: u64,
    #[serde(flatten)]
    pub act: Act,
    /// Whether its text was cut short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

/// What an agent did or said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Act {
    Message {
        text: String,
    },
    /// It used a tool. `summary` is one line, such as the command or the file.
    ToolUse {
        id: String,
        tool: String,
        summary: String,
        input: String,
    },
    ToolResult {
        id: String,
        output: String,
        failed: bool,
    },
    FileChanged {
        path: String,
    },
    Error {
        text: String,
    },
    /// A line from a command that is no known client. Only listeners hear it: the run keeps all of
    /// them as one message.
    Output {
        text: String,
    },
    /// The run's totals so far. Only listeners hear it.
    Usage(Usage),
}

impl Event {
    /// Makes an event. It redacts before it cuts, so that a secret which straddles the cut does not
    /// show.
    pub(crate) fn new(at_ms: u64, mut act: Act, secrets: &Secrets) -> Self {
        let (long, short) = match &mut act {
            Act::Message { text } | Act::Error { text } | Act::Output { text } => {
                (Some(text), vec![])
            }
            Act::ToolUse { id, tool, summary, input } => (Some(input), vec![id, tool, summary]),
            Act::ToolResult { id, output, .. } => (Some(output), vec![id]),
            Act::FileChanged { path } => (Some(path), vec![]),
            Act::Usage(_) => (None, vec![]),
        };
        for text in short {
            *text = one_line(&secrets.redact(text)).chars().take(LONGEST_SUMMARY).collect();
        }
        let mut is_cut = false;
        if let Some(text) = long {
            let whole = secrets.redact(text);
            *text = whole.chars().take(LONGEST_TEXT).collect();
            is_cut = text.len() < whole.len();
        }
        Self { at_ms, act, is_cut }
    }
}

/// What a run is doing and has cost, for a line in a terminal.
#[derive(Debug, Clone, Default)]
pub struct Status {
    /// One short line with no control character. Empty until the agent does something.
    pub step: String,
    pub usage: Usage,
}

impl Status {
    pub fn hear(&mut self, event: &Event) {
        let step = match &event.act {
            Act::Message { text } | Act::Error { text } | Act::Output { text } => text.clone(),
            Act::ToolUse { tool, summary, .. } => format!("{tool}: {summary}"),
            Act::FileChanged { path } => format!("changed {path}"),
            Act::ToolResult { .. } => return,
            Act::Usage(usage) => return self.usage = *usage,
        };
        let step: String = one_line(&step).chars().filter(|c| !c.is_control()).take(70).collect();
        if !step.is_empty() {
            self.step = step;
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.usage.cost_usd, self.usage.tokens) {
            (Some(cost), _) => write!(f, "${cost:.2}  ")?,
            (None, Some(tokens)) => write!(f, "{tokens} tokens  ")?,
            (None, None) => {}
        }
        f.write_str(if self.step.is_empty() { "starting" } else { &self.step })
    }
}
