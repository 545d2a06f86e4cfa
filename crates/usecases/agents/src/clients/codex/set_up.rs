//! Finds the provider and login that Codex would use in the person's shell.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{CLIENT, app_server};
use crate::access::{Access, Account, EndpointId, Source, holds_a_login, providers};
use crate::agent::take_flag;
use crate::clients::login::{self, Login, NEVER_SECONDS, claims, unsigned_jwt};
use crate::clients::settings::{self, merge, only, read_json, read_text, string, unreadable};
use crate::stream::list;
use crate::{Agent, AgentError, named, now, variable};

pub(super) const FOLDER: &str = "CODEX_HOME";
const SYSTEM_SETTINGS: &str = "/etc/codex/config.toml";
/// The settings that a run keeps. Hooks, plugins and MCP servers are not among them.
const KEPT: [&str; 16] = [
    "/model",
    "/model_provider",
    "/model_reasoning_effort",
    "/model_reasoning_summary",
    "/model_verbosity",
    "/model_context_window",
    "/model_auto_compact_token_limit",
    "/openai_base_url",
    "/chatgpt_base_url",
    "/oss_provider",
    "/service_tier",
    "/personality",
    "/web_search",
    "/analytics",
    "/feedback",
    "/forced_chatgpt_workspace_id",
];
/// The claims of a ChatGPT login that the client reads. None is a secret.
const ACCOUNT_CLAIMS: &str = "/https:~1~1api.openai.com~1auth";

fn file(name: &str) -> PathBuf {
    settings::folder(FOLDER, ".codex").join(name)
}

pub(super) fn private_files() -> Vec<PathBuf> {
    vec![file("auth.json"), file("config.toml")]
}

pub(super) fn reads_variable(name: &str) -> bool {
    let is_a_providers =
        || read_text(&file("config.toml")).is_ok_and(|text| text.contains(&format!("\"{name}\"")));
    [FOLDER, "CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"].contains(&name)
        || is_a_providers()
}

fn read_toml(file: &Path) -> Result<Value, AgentError> {
    // The parser's whole message would quote the line, which may hold a key.
    toml::from_str(&read_text(file)?).map_err(|error| unreadable(file, error.message()))
}

pub(super) fn set_up(access: &mut Access, agent: &Agent) -> Result<Account, AgentError> {
    let mut words = agent.words.clone();
    let mut settings = read_toml(Path::new(SYSTEM_SETTINGS))?;
    merge(&mut settings, read_toml(&file("config.toml"))?);
    let profile = take_flag(&mut words, &["--profile", "-p"]).filter(|_| agent.client().is_some());
    if let Some(name) = &profile {
        merge(&mut settings, read_toml(&file(&format!("{name}.config.toml")))?);
        // The flag stays, and must find a file.
        access.files.insert(format!(".codex/{}.config.toml", name.replace('/', "")), String::new());
    }
    if let Some(name) = profile.or(string(&settings, "/profile")) {
        let older_profile = settings.pointer(&format!("/profiles/{name}")).cloned();
        merge(&mut settings, older_profile.unwrap_or_default());
    }
    let mut kept = only(&settings, &KEPT);
    let features = json!({ "apps": false, "plugins": false, "enable_request_compression": false });
    merge(&mut kept, json!({ "features": features, "check_for_update_on_startup": false }));
    if !access.is_open {
        merge(&mut kept, json!({ "web_search": "disabled" }));
    }

    // The command itself may choose another provider than the settings do.
    let command = named::with_scripts(&agent.words).join(" ").replace(['"', '\''], "");
    let after =
        |flag: &str| Some(command.split_once(flag)?.1.split_whitespace().next()?.to_owned());
    let mut id =
        after("model_provider=").or(after("--local-provider ")).or(after("--local-provider="));
    if id.is_none() && command.contains("--oss") {
        id = string(&settings, "/oss_provider").or(Some("ollama".into()));
    }
    let id = id.or(string(&settings, "/model_provider")).unwrap_or("openai".into());
    let (endpoint, login) = match settings.pointer(&format!("/model_providers/{id}")) {
        Some(provider) => own_provider(access, &id, provider.clone(), &mut kept)?,
        None if id == "openai" => openai(access, None, &mut kept)?,
        None => {
            let local = providers::called(&id).filter(|provider| provider.keys.is_empty());
            let provider = local.ok_or_else(|| AgentError::Unsupported {
                client: CLIENT.program,
                why: format!("its provider, {id}, is not in its config.toml"),
                hint: "Describe it under [model_providers]. On a task of your own, --no-sandbox also works.",
            })?;
            (access.endpoint(provider.usual_address)?, "none".into())
        }
    };
    if let Some(fields) = kept.as_object_mut() {
        fields.retain(|_, value| !value.as_str().is_some_and(holds_a_login));
    }
    access.files.insert(".codex/config.toml".into(), as_toml(&kept));
    Ok(Account { provider: access.host(endpoint), login, model: string(&settings, "/model") })
}

/// A provider from `[model_providers]`, such as Azure, a gateway or a server on this machine.
fn own_provider(
    access: &mut Access,
    id: &str,
    mut provider: Value,
    kept: &mut Value,
) -> Result<(EndpointId, String), AgentError> {
    let address = string(&provider, "/base_url");
    let (endpoint, mut login) = if provider.get("requires_openai_auth") == Some(&Value::Bool(true))
    {
        openai(access, address, kept)?
    } else {
        (access.endpoint(address.as_deref().unwrap_or("https://api.openai.com"))?, "none".into())
    };
    if let Some(name) = string(&provider, "/env_key") {
        let hint = format!("Set {name}, which its config.toml names.");
        let key = variable(&name).ok_or(AgentError::NoLogin { client: CLIENT.program, hint })?;
        let placeholder = access.hide(endpoint, &name, &key);
        access.set(&name, placeholder);
        login = format!("the key in {name}");
    }
    let mut token = string(&provider, "/experimental_bearer_token")
        .map(|token| access.hide(endpoint, "its key in config.toml", &token));
    if let Some(program) = string(&provider, "/auth/command") {
        let arguments = list(&provider, "/auth/args").iter().filter_map(|word| string(word, ""));
        let command =
            Source::printed_by("auth.command", [program].into_iter().chain(arguments).collect());
        token = Some(access.hide_source(endpoint, Source::Fetched(command)));
    }
    if let Some(token) = token {
        merge(&mut provider, json!({ "experimental_bearer_token": token }));
        login = "a key from config.toml".into();
    }
    let mut headers = Value::Null;
    for (table, is_variable) in [("http_headers", false), ("env_http_headers", true)] {
        for (name, value) in provider.get(table).and_then(Value::as_object).into_iter().flatten() {
            let value = string(value, "");
            if let Some(value) =
                if is_variable { value.and_then(|name| variable(&name)) } else { value }
            {
                merge(&mut headers, json!({ name: access.hide_header(endpoint, name, &value) }));
            }
        }
    }
    if let Some(fields) = provider.as_object_mut() {
        fields.retain(|name, _| !["auth", "env_http_headers"].contains(&name.as_str()));
    }
    if !headers.is_null() {
        merge(&mut provider, json!({ "http_headers": headers }));
    }
    merge(kept, json!({ "model_providers": { id: provider } }));
    Ok((endpoint, login))
}

/// OpenAI's own login: a key, or ChatGPT's. `address` is that of a provider which takes it.
fn openai(
    access: &mut Access,
    address: Option<String>,
    kept: &mut Value,
) -> Result<(EndpointId, String), AgentError> {
    let saved = read_json(&file("auth.json"))?;
    let token = string(&saved, "/tokens/access_token")
        .filter(|_| string(&saved, "/auth_mode").is_none_or(|mode| mode != "apikey"));
    let from_variable = |name: &'static str| Some((format!("the key in {name}"), variable(name)?));
    let saved_key = string(&saved, "/OPENAI_API_KEY").map(|key| ("a saved key".into(), key));
    // Codex itself reads neither OPENAI_API_KEY nor OPENAI_BASE_URL, but people expect it to.
    let key = match (from_variable("CODEX_API_KEY"), &token) {
        (None, None) => saved_key.or_else(|| from_variable("OPENAI_API_KEY")),
        (key, _) => key,
    };
    let mut address = address.or(string(kept, "/openai_base_url"));
    if let Some((login, key)) = key {
        // The shell's address may be another provider's, so only the shell's key goes there.
        let is_the_shells = variable("OPENAI_API_KEY").is_some_and(|own| own.trim() == key.trim());
        if let (None, true, Some(url)) = (&address, is_the_shells, variable("OPENAI_BASE_URL")) {
            merge(kept, json!({ "openai_base_url": url }));
            address = Some(url);
        }
        let endpoint = access.endpoint(address.as_deref().unwrap_or("https://api.openai.com"))?;
        let placeholder = access.hide(endpoint, "its API key", &key);
        let lent = json!({ "auth_mode": "apikey", "OPENAI_API_KEY": placeholder });
        access.files.insert(".codex/auth.json".into(), lent.to_string());
        access.set("CODEX_API_KEY", placeholder);
        return Ok((endpoint, login));
    }
    let token = token.ok_or_else(|| AgentError::NoLogin {
        client: CLIENT.program,
        hint: "Run `codex login`, or set OPENAI_API_KEY. A login in a keyring must be saved again, with cli_auth_credentials_store = \"file\" in config.toml.".into(),
    })?;
    let backend = string(kept, "/chatgpt_base_url").unwrap_or("https://chatgpt.com".into());
    let endpoint = access.endpoint(address.as_ref().unwrap_or(&backend))?;
    Ok((endpoint, subscription(access, endpoint, &saved, &token)))
}

fn subscription(access: &mut Access, endpoint: EndpointId, saved: &Value, token: &str) -> String {
    access.secrets.add_credential("its login", token);
    let account = claims(&string(saved, "/tokens/id_token").unwrap_or_default());
    let account = account.pointer(ACCOUNT_CLAIMS).cloned().unwrap_or(json!({}));
    let claims = json!({ "exp": NEVER_SECONDS, "https://api.openai.com/auth": account });
    let login = Login {
        client: CLIENT.program,
        file: file("auth.json"),
        token: "/tokens/access_token",
        end: None,
        renew,
    };
    let placeholder = access.stand_in(endpoint, login.source(), None, |placeholder| {
        unsigned_jwt(&claims, &placeholder)
    });
    let tokens = json!({
        "id_token": unsigned_jwt(&claims, "unsigned"),
        "access_token": placeholder,
        "refresh_token": "",
        "account_id": saved.pointer("/tokens/account_id"),
    });
    let lent = json!({ "auth_mode": "chatgpt", "tokens": tokens, "last_refresh": now() });
    access.files.insert(".codex/auth.json".into(), lent.to_string());
    match string(&account, "/chatgpt_plan_type") {
        Some(plan) => format!("a ChatGPT subscription ({plan})"),
        None => "a ChatGPT subscription".into(),
    }
}

fn renew(_: &Path) {
    app_server::ask(login::login_command(&CLIENT), |call| {
        call("account/read", json!({ "refreshToken": true }))
    });
}

/// Writes settings as TOML, one line for each key. JSON's strings, numbers and lists are TOML's
/// too.
fn as_toml(settings: &Value) -> String {
    fn inline(value: &Value) -> String {
        match value {
            Value::Object(_) => format!("{{ {} }}", pairs(value).join(", ")),
            other => other.to_string(),
        }
    }
    fn pairs(table: &Value) -> Vec<String> {
        let fields = table.as_object().into_iter().flatten();
        fields.map(|(key, value)| format!("{} = {}", json!(key), inline(value))).collect()
    }
    pairs(settings).join("\n") + "\n"
}
