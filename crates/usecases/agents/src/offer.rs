//! What a command's client says that it can run. Of its account, only the plan is read.

use std::process::Command;
use std::time::Duration;

use hotpod_process::Process;
use hotpod_wire::runs::Model;
use serde_json::{Value, json};

use crate::app_server;
use crate::choice::MODEL;
use crate::client::{Client, with_scripts};

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Default)]
pub struct Offer {
    /// The client's program, if the command runs one that is known.
    pub client: Option<&'static str>,
    pub plan: Option<String>,
    /// None when the command would ignore a choice.
    pub models: Option<Vec<Model>>,
}

impl Offer {
    /// A client that does not answer offers nothing.
    pub fn of(command: &[String]) -> Self {
        let Some(client) = Client::named_in(command).first().map(|client| client.program) else {
            return Self::default();
        };
        let (plan, models) = if client == "codex" { codex() } else { claude() }.unwrap_or_default();
        let obeys =
            command == [client] || with_scripts(command).iter().any(|text| text.contains(MODEL));
        Self {
            client: Some(client),
            plan,
            models: Some(models).filter(|models| obeys && !models.is_empty()),
        }
    }
}

fn text(value: &Value, pointer: &str) -> Option<String> {
    Some(value.pointer(pointer)?.as_str()?.to_owned())
}

fn claude() -> Option<(Option<String>, Vec<Model>)> {
    let said = |arguments: &[&str]| {
        let mut command = Command::new("claude");
        command.args(arguments);
        Some(Process::new(command, PATIENCE).run().ok()?.stdout.text())
    };
    let help = said(&["--help"])?;
    // An option's description runs until the next option.
    let about = |option: &str| {
        help.split("\n  -").find(|part| part.starts_with(option)).unwrap_or_default()
    };
    let listed = about("-effort ").split(['(', ')']).nth(1).unwrap_or_default();
    let efforts: Vec<_> = listed
        .split(',')
        .map(str::trim)
        .filter(|effort| !effort.is_empty())
        .map(String::from)
        .collect();
    let quoted = about("-model ")
        .split([' ', '\n', ',', '(', ')'])
        .filter_map(|word| word.strip_prefix('\'')?.strip_suffix('\''));
    let aliases = quoted.filter(|alias| alias.chars().all(|c| c.is_ascii_lowercase()));
    let models = aliases
        .map(|id| Model { id: id.into(), efforts: efforts.clone(), ..Model::default() })
        .collect();
    let status =
        said(&["auth", "status", "--json"]).and_then(|json| serde_json::from_str(&json).ok());
    Some((status.and_then(|status| text(&status, "/subscriptionType")), models))
}

fn codex() -> Option<(Option<String>, Vec<Model>)> {
    app_server::ask(Command::new("codex"), |call| {
        let plan =
            call("account/read", json!({})).and_then(|read| text(&read, "/account/planType"));
        let list = call("model/list", json!({ "limit": 50 }))?;
        let is = |model: &Value, flag| model.get(flag) == Some(&Value::Bool(true));
        let models =
            list.get("data")?.as_array()?.iter().filter(|model| !is(model, "hidden")).filter_map(
                |model| {
                    let efforts = model.get("supportedReasoningEfforts")?.as_array()?;
                    Some(Model {
                        id: text(model, "/model")?,
                        name: text(model, "/displayName"),
                        default: is(model, "isDefault"),
                        efforts: efforts
                            .iter()
                            .filter_map(|effort| text(effort, "/reasoningEffort"))
                            .collect(),
                        default_effort: text(model, "/defaultReasoningEffort"),
                    })
                },
            );
        Some((plan, models.collect()))
    })
}
