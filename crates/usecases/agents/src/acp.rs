//! The client's side of the Agent Client Protocol, version 1: one session with one prompt.
//!
//! The protocol's own crate would turn on `serde_json`'s `preserve_order` for the whole workspace,
//! and so reorder the keys in everything that is stored or hashed.

use std::io::Write;

use hotpod_sandbox::End;
use serde_json::{Value, json};

use crate::Role;
use crate::pipes::Pipe;
use crate::stream::{Stream, flattened, list, text};

const NO_SUCH_METHOD: i32 = -32601;
/// The kinds of tool that a judge is not allowed.
const NOT_FOR_JUDGES: [&str; 2] = ["execute", "fetch"];

/// One ACP session with an agent.
pub(crate) struct Conversation<'a> {
    pub input: Pipe,
    pub role: Role,
    pub prompt: &'a str,
    /// The work folder, as the agent sees it.
    pub folder: String,
}

impl Conversation<'_> {
    pub fn open(&mut self) {
        let info = json!({ "name": "launchpad", "version": env!("CARGO_PKG_VERSION") });
        let params = json!({ "protocolVersion": 1, "clientCapabilities": {}, "clientInfo": info });
        self.ask("initialize", params);
    }

    /// Handles one line from the agent. Returns how the conversation ended, once it has.
    pub fn hear(&mut self, line: &str, stream: &mut Stream) -> Option<End> {
        let message: Value = serde_json::from_str(line).ok()?;
        match (text(&message, "/method"), message.get("id")) {
            (Some("session/update"), _) => drop(update(message.pointer("/params/update")?, stream)),
            (Some("session/request_permission"), Some(id)) => self.permit(id, &message),
            (Some(_), Some(id)) => {
                let error = json!({ "code": NO_SUCH_METHOD, "message": "Method not found" });
                self.send(json!({ "jsonrpc": "2.0", "id": id, "error": error }));
            }
            (None, Some(id)) => return self.take_answer(id.as_str()?, &message, stream),
            (_, None) => {}
        }
        None
    }

    fn take_answer(&mut self, method: &str, message: &Value, stream: &mut Stream) -> Option<End> {
        if let Some(error) = message.get("error") {
            let words = [text(error, "/message"), text(error, "/data/details")];
            stream.fail(words.into_iter().flatten().collect::<Vec<_>>().join(": "));
            return Some(End::Broken(format!("it refused {method}")));
        }
        match method {
            "initialize" => {
                self.ask("session/new", json!({ "cwd": self.folder, "mcpServers": [] }))
            }
            "session/new" => {
                let session = text(message, "/result/sessionId");
                stream.note_session(session);
                let prompt = json!([{ "type": "text", "text": self.prompt }]);
                self.ask("session/prompt", json!({ "sessionId": session, "prompt": prompt }));
            }
            _ => {
                return Some(match text(message, "/result/stopReason") {
                    Some("end_turn") | None => End::Exited(0),
                    Some(reason) => End::Broken(format!("it stopped for {reason:.40}")),
                });
            }
        }
        None
    }

    /// Answers a request for permission. A builder may do anything, since the sandbox confines it.
    fn permit(&mut self, id: &Value, request: &Value) {
        let kind = text(request, "/params/toolCall/kind").unwrap_or_default();
        let is_refused = self.role == Role::Judge && NOT_FOR_JUDGES.contains(&kind);
        let wanted = if is_refused { "reject" } else { "allow" };
        let options = list(request, "/params/options");
        let option = ["once", "always"].into_iter().find_map(|time| {
            let kind = format!("{wanted}_{time}");
            options.iter().find(|option| text(option, "/kind") == Some(&kind))?.get("optionId")
        });
        let outcome = match option {
            Some(option) => json!({ "outcome": "selected", "optionId": option }),
            None => json!({ "outcome": "cancelled" }),
        };
        self.send(json!({ "jsonrpc": "2.0", "id": id, "result": { "outcome": outcome } }));
    }

    /// Sends a request. Each method is called once, so its name is the request's id.
    fn ask(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }));
    }

    /// Sends a message. Writing fails only once the agent has ended, which its exit code then
    /// explains.
    fn send(&mut self, message: Value) {
        drop(self.input.write_all(format!("{message}\n").as_bytes()));
    }
}

fn update(update: &Value, stream: &mut Stream) -> Option<()> {
    match text(update, "/sessionUpdate")? {
        "agent_message_chunk" => stream.say_more(text(update, "/content/text")?),
        "usage_update" if text(update, "/cost/currency") == Some("USD") => {
            stream.usage.cost_usd =
                update.pointer("/cost/amount")?.as_f64().filter(|cost| *cost > 0.0);
        }
        kind @ ("tool_call" | "tool_call_update") => {
            let id = text(update, "/toolCallId")?;
            if kind == "tool_call" {
                let input = update.get("rawInput").filter(|input| **input != json!({}));
                let tool = text(update, "/kind").unwrap_or("other");
                stream.use_tool(id, tool, input.or(update.get("title")));
            }
            let diff = list(update, "/content").iter().find_map(|part| text(part, "/path"));
            if let Some(path) = diff {
                stream.will_change(id, path);
            }
            if let Some(status @ ("completed" | "failed")) = text(update, "/status") {
                stream.tool_result(id, flattened(update.get("content")), status == "failed");
            }
        }
        _ => {}
    }
    Some(())
}
