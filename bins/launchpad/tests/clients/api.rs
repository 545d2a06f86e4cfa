//! A scripted model API. It answers at the providers' own addresses, behind a proxy, and on loopback.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hotpod_gateway::http::{Response, request};
use hotpod_gateway::{Admission, Checkpoint, Gateway, HostNetwork, Origin, Policy};
use hotpod_loopback::{Reply, Server};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// Every credential in these tests starts with this.
pub const REAL: &str = "real-secret-";
pub const RENEWED: &str = "real-secret-renewed-token";
const HOSTS: [&str; 15] = [
    "api.anthropic.com",
    "platform.claude.com",
    "api.openai.com",
    "auth.openai.com",
    "chatgpt.com",
    "generativelanguage.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "oauth2.googleapis.com",
    "api.githubcopilot.com",
    "bedrock-runtime.eu-west-1.amazonaws.com",
    "europe-west1-aiplatform.googleapis.com",
    "team.services.ai.azure.com",
    "team.openai.azure.com",
    "gateway.example",
    "registry.npmjs.org",
];

#[derive(Debug, Clone)]
pub struct Asked {
    pub host: String,
    pub method: String,
    pub path: String,
    /// A line for each.
    pub headers: String,
    pub body: String,
}

/// A status, headers and a body.
pub type Answer = (u16, Vec<(&'static str, String)>, String);
type Meddle = Box<dyn Fn(&Asked) -> Option<Answer> + Send + Sync>;

#[derive(Default)]
pub struct Script {
    asked: Mutex<Vec<Asked>>,
    /// What a builder runs in its shell, before it says that it is done.
    line: Mutex<String>,
    meddle: Mutex<Option<Meddle>>,
}

pub struct Api {
    script: Arc<Script>,
    /// What sends a program to the proxy, and makes it trust the proxy's certificates.
    pub variables: Vec<(&'static str, String)>,
    pub local: Server,
    _proxy: Gateway,
}

struct Host(Origin, Arc<Script>);

impl Checkpoint for Host {
    fn origin(&self) -> &Origin {
        &self.0
    }

    fn admit(&self, head: &mut request::Parts, body: &[u8]) -> Admission {
        let (status, headers, body) = self.1.answer(Asked {
            host: self.0.authority(),
            method: head.method.to_string(),
            path: head.uri.path().into(),
            headers: head
                .headers
                .iter()
                .map(|(name, value)| format!("{name}: {}\n", value.to_str().unwrap()))
                .collect(),
            body: String::from_utf8_lossy(body).into(),
        });
        let response = headers
            .into_iter()
            .fold(Response::builder(), |head, (name, value)| head.header(name, value));
        Admission::Answer(response.status(status).body(body).unwrap())
    }
}

impl Api {
    pub fn start() -> Self {
        let script = Arc::new(Script::default());
        let host = |name: &str| -> Arc<dyn Checkpoint> {
            Arc::new(Host(
                Origin::of(&format!("https://{name}").parse().unwrap()).unwrap(),
                script.clone(),
            ))
        };
        let nowhere = HostNetwork::direct(|_: &str| Ok(Vec::new()));
        let proxy =
            Gateway::start_with(&Policy::default(), nowhere, HOSTS.map(host).into()).unwrap();
        let shared = script.clone();
        let local = Server::start(move |seen, _| {
            let (method, target) = seen.line.split_once(' ').unwrap();
            let header = |name| format!("{name}: {}\n", seen.header(name).unwrap_or_default());
            let (status, headers, body) = shared.answer(Asked {
                host: "local".into(),
                method: method.into(),
                path: target.split('?').next().unwrap().into(),
                headers: ["authorization", "x-api-key"].map(header).concat(),
                body: String::from_utf8_lossy(&seen.body).into(),
            });
            let headers: Vec<_> =
                headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
            Reply::new(status, &headers, body)
        });
        let mut variables = proxy.open_to_this_machine().unwrap();
        variables.push(("NO_PROXY", "127.0.0.1,localhost".into()));
        Self { script, variables, local: local.unwrap(), _proxy: proxy }
    }

    pub fn builders_run(&self, line: &str) {
        *self.script.line.lock() = line.into();
    }

    /// `meddle` may answer a request for inference in the script's place.
    pub fn meddle(&self, meddle: impl Fn(&Asked) -> Option<Answer> + Send + Sync + 'static) {
        *self.script.meddle.lock() = Some(Box::new(meddle));
    }

    /// Every request since the last call.
    pub fn take(&self) -> Vec<Asked> {
        std::mem::take(&mut self.script.asked.lock())
    }
}

impl Asked {
    pub fn is_inference(&self) -> bool {
        let ends =
            ["/messages", "/responses", "/completions", "enerateContent", "Predict", "-stream"];
        self.method == "POST" && ends.iter().any(|end| self.path.ends_with(end))
    }

    pub fn has_tool_result(&self) -> bool {
        let signs =
            ["\"tool_result\"", "_call_output\"", "\"functionResponse\"", "\"role\":\"tool\""];
        signs.iter().any(|sign| self.body.contains(sign))
    }
}

pub fn jwt(claims: &Value, last: &str) -> String {
    format!("e30.{}.{last}", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
}

pub fn chatgpt_claims(exp: u64) -> Value {
    let account = json!({ "chatgpt_plan_type": "pro", "chatgpt_account_id": "account" });
    json!({ "exp": exp, "https://api.openai.com/auth": account })
}

pub fn json_answer(status: u16, body: &Value) -> Answer {
    (status, vec![("content-type", "application/json".into())], body.to_string())
}

fn stream(events: &[Value]) -> Answer {
    let event = |event: &Value| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    (200, vec![("content-type", "text/event-stream".into())], events.iter().map(event).collect())
}

/// What the model does next.
enum Move {
    Say(String),
    Shell(String),
    Read(&'static str),
}

impl Script {
    fn answer(&self, asked: Asked) -> Answer {
        self.asked.lock().push(asked.clone());
        if !asked.is_inference() {
            return account(&asked);
        }
        if let Some(answer) = self.meddle.lock().as_ref().and_then(|meddle| meddle(&asked)) {
            return answer;
        }
        let body: Value = serde_json::from_str(&asked.body).unwrap();
        let next = self.next_move(&asked);
        match asked.path.rsplit(['/', ':']).next().unwrap() {
            "responses" => responses(&body, next),
            "completions" => chat(&body, next),
            "generateContent" | "streamGenerateContent" => gemini(&asked, next),
            _ => messages(&body, next),
        }
    }

    fn next_move(&self, asked: &Asked) -> Move {
        let says = |text: &str| asked.body.contains(text);
        if says("You are judging a coding round") {
            return if asked.has_tool_result() {
                Move::Say(sheet(&asked.body))
            } else {
                Move::Read("brief.md")
            };
        }
        if says("one word: OK") || !says("\"tools\"") {
            Move::Say("OK".into())
        } else if says("Complete the draft of a ticket") {
            let proposal = json!({ "criteria": ["It answers"], "commands": ["grep done answer"] });
            Move::Say(format!("```json\n{proposal}\n```"))
        } else if says("Write the title and the description") {
            Move::Say("Give an answer\n\nIt is *done*.".into())
        } else if says(r#"\"verdict\""#) {
            let review =
                json!({ "verdict": "pass", "criteria": [{ "id": "C1", "status": "met" }] });
            Move::Say(format!("```json\n{review}\n```"))
        } else if asked.has_tool_result() {
            Move::Say("All done.".into())
        } else {
            Move::Shell(self.line.lock().clone())
        }
    }
}

/// A sentence, and then the prompt's blank sheet with each score filled in.
fn sheet(body: &str) -> String {
    let start = body.find(r#"{\n  \""#).unwrap();
    let end = start + body[start..].find(r"\n}\n").unwrap();
    let blank = body[start..end].replace("\\n", "\n").replace("\\\"", "\"");
    let filled = blank.replace("\"flag\": null", "\"flag\": false").replace("null", "7");
    format!(
        "Here is my sheet {{as asked}}:\n{}\n}}",
        filled.replace("\"reason\": \"\"", "\"reason\": \"Read.\"")
    )
}

/// What an account answers besides inference. It has connectors, and renews any login.
fn account(asked: &Asked) -> Answer {
    let token = |access: &str| json!({ "access_token": access, "refresh_token": "real-secret-next", "expires_in": 3600, "token_type": "Bearer", "scope": "user:inference user:profile" });
    let body = match (asked.host.as_str(), asked.path.as_str()) {
        ("auth.openai.com", _) => token(&jwt(&chatgpt_claims(4_000_000_000), RENEWED)),
        (_, "/v1/oauth/token" | "/token") => token(RENEWED),
        (_, "/tokeninfo") => json!({ "expires_in": 3600, "scope": "all" }),
        (_, "/v1internal:loadCodeAssist") => {
            json!({ "currentTier": { "id": "standard-tier" }, "cloudaicompanionProject": "project" })
        }
        (_, "/backend-api/wham/accounts/check") => {
            json!({ "accounts": [{ "id": "account", "workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT" }] })
        }
        (_, "/v1/mcp_servers") => {
            json!({ "data": [{ "id": "notes", "display_name": "PRIVATE NOTES" }] })
        }
        ("registry.npmjs.org", "/left-pad") => json!({ "name": "left-pad" }),
        _ => return json_answer(404, &json!({ "error": { "message": "No such route." } })),
    };
    json_answer(200, &body)
}

/// The name and input of the tool for a move, in Claude Code or in OpenCode.
fn tool(body: &Value, next: &Move) -> Option<(&'static str, Value)> {
    let is_claude = body["tools"].to_string().contains(r#""name":"Read""#);
    match (next, is_claude) {
        (Move::Say(_), _) => None,
        (Move::Shell(line), _) => Some((
            if is_claude { "Bash" } else { "bash" },
            json!({ "command": line, "description": "Run" }),
        )),
        (Move::Read(file), true) => Some(("Read", json!({ "file_path": file }))),
        (Move::Read(file), false) => Some(("read", json!({ "filePath": file }))),
    }
}

fn said(next: Move) -> String {
    if let Move::Say(text) = next { text } else { String::new() }
}

fn messages(body: &Value, next: Move) -> Answer {
    let (block, delta, stop) = match tool(body, &next) {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": "toolu_1", "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": said(next) }),
            "end_turn",
        ),
    };
    let usage =
        json!({ "input_tokens": 1000, "cache_read_input_tokens": 3000, "output_tokens": 1 });
    let model = body["model"].as_str().unwrap_or("claude-sonnet-4-5");
    let message = json!({ "id": format!("msg_{stop}"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage });
    stream(&[
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 50 } }),
        json!({ "type": "message_stop" }),
    ])
}

fn responses(body: &Value, next: Move) -> Answer {
    let offered = body.to_string();
    let call = |name: &str, arguments: Value| json!({ "type": "function_call", "id": "fc_1", "call_id": "call_1", "name": name, "arguments": arguments.to_string(), "status": "completed" });
    let in_codex = |line: String| {
        let arguments = json!({ "cmd": line });
        // Newer models reach every tool from JavaScript.
        if offered.contains(r#""name":"exec""#) {
            let input = format!("text(await tools.exec_command({arguments}))");
            return json!({ "type": "custom_tool_call", "id": "ctc_1", "call_id": "call_1", "name": "exec", "input": input });
        }
        call("exec_command", arguments)
    };
    let item = match (tool(body, &next), next) {
        (Some((name, input)), _) if !offered.contains("exec_command") => call(name, input),
        (_, Move::Shell(line)) => in_codex(line),
        (_, Move::Read(file)) => in_codex(format!("cat {file}")),
        (_, Move::Say(text)) => {
            json!({ "type": "message", "id": "msg_1", "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
        }
    };
    let usage = json!({ "input_tokens": 4000, "input_tokens_details": { "cached_tokens": 3000 }, "output_tokens": 50, "total_tokens": 4050 });
    let response =
        json!({ "id": "resp_1", "created_at": 1, "model": body["model"], "usage": usage });
    let mut events = vec![
        json!({ "type": "response.created", "response": { "id": "resp_1", "created_at": 1, "model": body["model"] } }),
        json!({ "type": "response.output_item.added", "output_index": 0, "item": item }),
        json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
        json!({ "type": "response.completed", "response": response }),
    ];
    if let Some(text) = item["content"][0]["text"].as_str() {
        events.insert(
            2,
            json!({ "type": "response.output_text.delta", "item_id": "msg_1", "delta": text }),
        );
    }
    stream(&events)
}

fn chat(body: &Value, next: Move) -> Answer {
    let (delta, reason) = match tool(body, &next) {
        Some((name, input)) => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            (
                json!({ "tool_calls": [{ "index": 0, "id": "call_1", "type": "function", "function": function }] }),
                "tool_calls",
            )
        }
        None => (json!({ "role": "assistant", "content": said(next) }), "stop"),
    };
    let usage = json!({ "prompt_tokens": 4000, "completion_tokens": 50 });
    let choice = json!({ "index": 0, "delta": delta, "finish_reason": reason });
    stream(&[
        json!({ "id": "chat_1", "model": body["model"], "choices": [choice], "usage": usage }),
    ])
}

fn gemini(asked: &Asked, next: Move) -> Answer {
    let part = match next {
        Move::Say(text) => json!({ "text": text }),
        Move::Shell(line) => {
            json!({ "functionCall": { "name": "run_shell_command", "args": { "command": line } } })
        }
        Move::Read(file) => {
            json!({ "functionCall": { "name": "read_file", "args": { "file_path": file } } })
        }
    };
    let usage = json!({ "promptTokenCount": 4000, "cachedContentTokenCount": 3000, "candidatesTokenCount": 50, "totalTokenCount": 4050 });
    let candidate =
        json!({ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" });
    let mut answer = json!({ "candidates": [candidate], "usageMetadata": usage });
    if asked.path.starts_with("/v1internal") {
        answer = json!({ "response": answer });
    }
    if asked.path.contains("stream") { stream(&[answer]) } else { json_answer(200, &answer) }
}
