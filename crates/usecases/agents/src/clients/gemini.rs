//! Gemini CLI: its flags, its output, and the provider and login that it would use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Client;
use super::login::{self, Login};
use super::settings::{self, merge, only, read_json, read_text, starts_with_any, string};
use crate::access::{Access, Account, EndpointId, holds_a_login};
use crate::stream::{Stream, flattened, text};
use crate::{Act, Agent, AgentError, variable};

pub(super) const CLIENT: Client = Client {
    program: "gemini",
    adapters: &[],
    unattended: &["-p", "--prompt", "-y", "--yolo", "--acp", "--experimental-acp"],
    subcommand: &[],
    always: &["--output-format=stream-json", "--skip-trust"],
    builds: &["--approval-mode=yolo"],
    judges: &["--approval-mode=auto_edit"],
    effort: None,
    folder_variable: Some((FOLDER, "")),
    own_hosts: &["play.googleapis.com", "www.googleapis.com"],
    private_files: || ["oauth_creds.json", ".env", "settings.json"].map(file).into(),
    reads_variable,
    set_up,
    read,
    offer: || None,
};

/// The variable that keeps it from starting itself a second time, which takes a second.
pub(super) const ONE_PROCESS: (&str, &str) = ("GEMINI_CLI_NO_RELAUNCH", "true");
const FOLDER: &str = "GEMINI_CLI_HOME";
/// The settings that a run keeps. Hooks, extensions and MCP servers are not among them.
const KEPT: [&str; 5] =
    ["/model", "/modelConfigs", "/privacy", "/context/fileName", "/general/previewFeatures"];
const SETTINGS: [&str; 8] = [
    "CODE_ASSIST_ENDPOINT",
    "GEMINI_API_KEY_AUTH_MECHANISM",
    "GEMINI_MODEL",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_GENAI_",
    "GOOGLE_VERTEX_BASE_URL",
];
const SUBSCRIPTION: &str = "oauth-personal";
const VERTEX: &str = "vertex-ai";
const API_KEY: &str = "gemini-api-key";

fn file(name: &str) -> PathBuf {
    settings::folder(FOLDER, "").join(".gemini").join(name)
}

fn reads_variable(name: &str) -> bool {
    starts_with_any(name, &SETTINGS) || [FOLDER, "GEMINI_API_KEY", "GOOGLE_API_KEY"].contains(&name)
}

/// The client's variables: those of its `.env` file, overridden by the shell's.
fn variables() -> BTreeMap<String, String> {
    let files = [file(".env"), settings::folder(FOLDER, "").join(".env")];
    let text = files.iter().find(|file| file.is_file()).and_then(|file| read_text(file).ok());
    let text = text.unwrap_or_default();
    let mut variables = BTreeMap::new();
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
        let value = value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
        variables.insert(name.trim().trim_start_matches("export ").to_owned(), value.to_owned());
    }
    variables.extend(
        CLIENT.variables().into_iter().filter_map(|name| Some((name.clone(), variable(&name)?))),
    );
    variables.retain(|name, value| reads_variable(name) && !value.is_empty());
    variables
}

fn set_up(access: &mut Access, _: &Agent) -> Result<Account, AgentError> {
    let settings = read_json(&file("settings.json"))?;
    let variables = variables();
    let get = |name: &str| variables.get(name).map(String::as_str);
    for (name, value) in variables.iter().filter(|(name, _)| starts_with_any(name, &SETTINGS)) {
        if !holds_a_login(value) {
            access.set(name, value);
        }
    }
    let by_variables = if get("GOOGLE_GENAI_USE_GCA") == Some("true") {
        SUBSCRIPTION
    } else if get("GOOGLE_GENAI_USE_VERTEXAI") == Some("true") {
        VERTEX
    } else {
        API_KEY
    };
    let method = string(&settings, "/security/auth/selectedType").unwrap_or(by_variables.into());
    let (address, key) = match method.as_str() {
        SUBSCRIPTION => {
            (get("CODE_ASSIST_ENDPOINT").unwrap_or("https://cloudcode-pa.googleapis.com"), None)
        }
        VERTEX => (
            get("GOOGLE_VERTEX_BASE_URL").unwrap_or("https://aiplatform.googleapis.com"),
            Some("GOOGLE_API_KEY"),
        ),
        _ => (
            get("GOOGLE_GEMINI_BASE_URL").unwrap_or("https://generativelanguage.googleapis.com"),
            Some("GEMINI_API_KEY"),
        ),
    };
    let endpoint = access.endpoint(address)?;
    let login = match key {
        Some(name) => {
            let placeholder = access.hide(endpoint, name, get(name).ok_or_else(|| no_login(name))?);
            access.set(name, placeholder);
            format!("the key in {name}")
        }
        None => subscription(access, endpoint)?,
    };
    let mut kept = only(&settings, &KEPT);
    merge(&mut kept, json!({ "security": { "auth": { "selectedType": method } } }));
    merge(&mut kept, json!({ "general": { "enableAutoUpdate": false } }));
    if !access.is_open {
        merge(&mut kept, json!({ "tools": { "exclude": ["google_web_search", "web_fetch"] } }));
    }
    access.files.insert(".gemini/settings.json".into(), kept.to_string());
    access.set(ONE_PROCESS.0, ONE_PROCESS.1);
    access.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    let model = get("GEMINI_MODEL").map(String::from).or(string(&settings, "/model/name"));
    Ok(Account { provider: access.host(endpoint), login, model })
}

fn no_login(key: &str) -> AgentError {
    let hint = format!("Run `gemini` once and log in with Google, or set {key}.");
    AgentError::NoLogin { client: CLIENT.program, hint }
}

fn subscription(access: &mut Access, endpoint: EndpointId) -> Result<String, AgentError> {
    let file = file("oauth_creds.json");
    let token =
        string(&read_json(&file)?, "/access_token").ok_or_else(|| no_login("GEMINI_API_KEY"))?;
    access.secrets.add_credential("its login", &token);
    let login = Login {
        client: CLIENT.program,
        file,
        token: "/access_token",
        end: Some("/expiry_date"),
        renew,
    };
    let placeholder = access.hide_source(endpoint, login.source());
    // A token from these is used as it is. One from the file would first be shown to Google.
    access.set("GOOGLE_GENAI_USE_GCA", "true");
    access.set("GOOGLE_CLOUD_ACCESS_TOKEN", placeholder);
    Ok("a Google account".into())
}

fn renew(_: &Path) {
    let mut command = login::login_command(&CLIENT);
    command.arg("--list-models").envs([ONE_PROCESS, ("NO_BROWSER", "true")]);
    login::run_renewal(command);
}

fn read(event: &Value, stream: &mut Stream) -> Option<()> {
    event.get("timestamp")?;
    match text(event, "/type")? {
        "init" => {
            stream.note_session(text(event, "/session_id"));
            stream.model = string(event, "/model");
        }
        "message" if text(event, "/role")? == "assistant" => {
            stream.say_more(text(event, "/content")?)
        }
        "message" => {}
        "tool_use" => {
            stream.use_tool(
                text(event, "/tool_id")?,
                text(event, "/tool_name")?,
                event.get("parameters"),
            );
        }
        "tool_result" => {
            let output = flattened(event.get("output").or(event.pointer("/error/message")));
            stream.tool_result(
                text(event, "/tool_id")?,
                output,
                text(event, "/status") == Some("error"),
            );
        }
        "error" => stream.acts.push(Act::Error { text: text(event, "/message")?.into() }),
        "result" => {
            stream.count(event, &["/stats/output_tokens", "/stats/input_tokens"], "/cost");
            if let Some(error) = string(event, "/error/message") {
                stream.fail(error);
            }
        }
        _ => return None,
    }
    Some(())
}
