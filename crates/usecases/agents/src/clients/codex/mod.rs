//! Codex: its flags, its output, and the models that it offers.

mod app_server;
mod set_up;

use hotpod_wire::runs::Model;
use serde_json::{Value, json};

use super::login::login_command;
use super::settings::string;
use super::{Client, PlanAndModels};
use crate::Act;
use crate::stream::{Stream, flattened, list, text};

pub(super) const CLIENT: Client = Client {
    program: "codex",
    adapters: &["codex-acp"],
    unattended: &["exec", "e", "review", "app-server"],
    subcommand: &["exec"],
    always: &["--json", "--ephemeral", "--skip-git-repo-check"],
    builds: &["--dangerously-bypass-approvals-and-sandbox"],
    judges: &["--ignore-rules", "--sandbox=workspace-write"],
    effort: Some("--config=model_reasoning_effort="),
    folder_variable: Some((set_up::FOLDER, ".codex")),
    own_hosts: &["chatgpt.com", "openai.com", "oaiusercontent.com"],
    private_files: set_up::private_files,
    reads_variable: set_up::reads_variable,
    set_up: set_up::set_up,
    read,
    offer,
};

fn read(event: &Value, stream: &mut Stream) -> Option<()> {
    match text(event, "/type")? {
        "thread.started" => stream.note_session(text(event, "/thread_id")),
        "turn.started" | "item.updated" => {}
        "turn.completed" => {
            stream.count(event, &["/usage/output_tokens", "/usage/input_tokens"], "/cost")
        }
        "turn.failed" => stream.fail(flattened(event.pointer("/error/message"))),
        "error" if event.get("severity").is_none() => {
            stream.acts.push(Act::Error { text: text(event, "/message")?.into() });
        }
        kind @ ("item.started" | "item.completed") => {
            read_item(event.get("item")?, kind == "item.completed", stream);
        }
        _ => return None,
    }
    Some(())
}

fn read_item(item: &Value, is_complete: bool, stream: &mut Stream) {
    let id = text(item, "/id").unwrap_or_default();
    let field = |pointer| flattened(item.pointer(pointer));
    let failed = text(item, "/status") == Some("failed");
    let (tool, input, output) = match (text(item, "/type").unwrap_or_default(), is_complete) {
        ("agent_message", true) => return stream.say(&field("/text")),
        ("error", true) => return stream.acts.push(Act::Error { text: field("/message") }),
        ("file_change", true) if !failed => {
            let paths = list(item, "/changes").iter().filter_map(|change| string(change, "/path"));
            return stream.acts.extend(paths.map(|path| Act::FileChanged { path }));
        }
        ("command_execution", _) => {
            ("shell".into(), item.get("command"), field("/aggregated_output"))
        }
        ("mcp_tool_call", _) => (
            field("/tool"),
            item.get("arguments"),
            field("/result/content") + &field("/error/message"),
        ),
        ("web_search", _) => ("web_search".into(), item.get("query"), String::new()),
        _ => return,
    };
    if !stream.is_using(id) {
        stream.use_tool(id, &tool, input);
    }
    if is_complete {
        stream.tool_result(id, output, failed);
    }
}

fn offer() -> Option<PlanAndModels> {
    app_server::ask(login_command(&CLIENT), |call| {
        let account = call("account/read", json!({}));
        let plan = account.and_then(|account| string(&account, "/account/planType"));
        let listed = call("model/list", json!({ "limit": 50 }))?;
        let is = |model: &Value, flag| model.get(flag) == Some(&Value::Bool(true));
        let model = |model: &Value| {
            let efforts = list(model, "/supportedReasoningEfforts").iter();
            Some(Model {
                id: string(model, "/model")?,
                name: string(model, "/displayName"),
                default: is(model, "isDefault"),
                efforts: efforts.filter_map(|effort| string(effort, "/reasoningEffort")).collect(),
                default_effort: string(model, "/defaultReasoningEffort"),
            })
        };
        let shown = list(&listed, "/data").iter().filter(|model| !is(model, "hidden"));
        Some((plan, shown.filter_map(model).collect()))
    })
}
