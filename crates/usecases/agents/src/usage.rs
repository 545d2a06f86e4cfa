//! What a client says that a run used, and its last message.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Ran;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub cost_usd: Option<f64>,
    /// Read and written, cached ones too.
    pub tokens: Option<u64>,
}

const COUNTS: [&str; 4] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];

impl Ran {
    /// Reads Claude Code's result or Codex's events. `stdout` becomes their last message.
    pub fn take_usage(&mut self) -> Usage {
        let (mut usage, mut message) = (Usage::default(), None);
        let lines = self.stdout.split(|byte| *byte == b'\n');
        for event in lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok()) {
            let text = |pointer| event.pointer(pointer).and_then(Value::as_str);
            if matches!(text("/type"), Some("result" | "turn.completed")) {
                usage.cost_usd = event.get("total_cost_usd").and_then(Value::as_f64);
                let counts =
                    COUNTS.iter().filter_map(|name| event.get("usage")?.get(name)?.as_u64());
                usage.tokens = counts.chain(usage.tokens).reduce(u64::saturating_add);
            }
            let said = match (text("/type"), text("/item/type")) {
                (Some("result"), _) => text("/result"),
                (Some("item.completed"), Some("agent_message")) => text("/item/text"),
                (Some("turn.failed"), _) => text("/error/message"),
                _ => None,
            };
            message = said.map(String::from).or(message);
        }
        if let Some(message) = message {
            self.stdout = message.into_bytes();
        }
        usage
    }
}
