//! OpenCode: its flags, its output, and the provider and login that it would use.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_outbound::{Http, Method, Request};
use hotpod_primitives::Span;
use serde_json::{Value, json};

use super::Client;
use super::login::{Login, NEVER_SECONDS};
use super::settings::{folder, merge, only, parse_json, read_json, read_text, string};
use crate::access::providers::{self, PROVIDERS};
use crate::access::{Access, Account, EndpointId, require_no_login};
use crate::stream::{Stream, flattened, list, text};
use crate::{Agent, AgentError, now, variable};

pub(super) const CLIENT: Client = Client {
    program: "opencode",
    adapters: &[],
    unattended: &["run", "acp"],
    subcommand: &["run"],
    // With no title, it would pay a model to write one.
    always: &["--format=json", "--pure", "--title=Hotpod"],
    builds: &["--auto"],
    judges: &["--agent=hotpod-judge"],
    effort: Some("--variant="),
    folder_variable: None,
    own_hosts: &["models.dev", "opencode.ai", "registry.npmjs.org"],
    private_files: || [settings_files(), vec![login_file()]].concat(),
    reads_variable: |name| {
        ["OPENCODE_CONFIG", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].contains(&name)
            || Client::key_variables().any(|key| key == name)
    },
    set_up,
    read,
    offer: || None,
};

/// The settings that a run keeps, besides its provider's. Plugins and MCP servers are not among them.
const KEPT: [&str; 3] = ["/model", "/small_model", "/compaction"];
/// It and Codex log in to ChatGPT as the same application.
const CHATGPT_CLIENT_ID: &str = "app_EMoamEEZ73f0CkXaXp7hrann";

fn settings_files() -> Vec<PathBuf> {
    let folder = folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let usual = ["config.json", "opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    usual.into_iter().chain(variable("OPENCODE_CONFIG").map(PathBuf::from)).collect()
}

fn login_file() -> PathBuf {
    folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json")
}

fn read_settings() -> Result<Value, AgentError> {
    let mut settings = Value::Null;
    for file in settings_files() {
        merge(&mut settings, read_json(&file)?);
    }
    const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";
    merge(&mut settings, parse_json(&variable(CONTENT).unwrap_or_default(), Path::new(CONTENT))?);
    Ok(settings)
}

/// A setting's text, with what each `{env:NAME}` and `{file:PATH}` in it stands for.
fn filled(settings: &Value, pointer: &str) -> Option<String> {
    let text = string(settings, pointer)?;
    let mut parts = text.split('{');
    let mut whole = parts.next()?.to_owned();
    for part in parts {
        let (reference, rest) = part.split_once('}')?;
        let value = match reference.split_once(':')? {
            ("env", name) => variable(name)?,
            (_, path) => {
                let file = match path.strip_prefix("~/") {
                    Some(path) => std::env::home_dir()?.join(path),
                    None => settings_files().first()?.with_file_name("").join(path),
                };
                read_text(&file).ok()?
            }
        };
        whole += &format!("{}{rest}", value.trim());
    }
    Some(whole)
}

/// The model, as `provider/model`, that the command, the settings or its last use chose.
fn chosen_model(agent: &Agent, settings: &Value) -> Option<String> {
    let in_command = || {
        let words: Vec<_> = agent.words.iter().flat_map(|word| word.split([' ', '='])).collect();
        let place = words.iter().position(|word| ["-m", "--model"].contains(word))?;
        let model = words.get(place + 1)?.trim_matches(['"', '\'']);
        Some(model.to_owned()).filter(|model| model.contains('/'))
    };
    let last_used = || {
        let state =
            read_json(&folder("XDG_STATE_HOME", ".local/state").join("opencode/model.json"))
                .ok()?;
        Some(format!(
            "{}/{}",
            text(&state, "/recent/0/providerID")?,
            text(&state, "/recent/0/modelID")?
        ))
    };
    agent
        .model
        .clone()
        .or_else(in_command)
        .or_else(|| filled(settings, "/model"))
        .or_else(last_used)
}

fn set_up(access: &mut Access, agent: &Agent) -> Result<Account, AgentError> {
    let settings = read_settings()?;
    let logins = read_json(&login_file())?;
    let model = chosen_model(agent, &settings);
    let first_key = |table: Option<&Value>| table?.as_object()?.keys().next().cloned();
    let with_a_key = || {
        let has_key = |provider: &&providers::Provider| {
            provider.keys.first().is_some_and(|name| variable(name).is_some())
        };
        PROVIDERS.iter().find(has_key).map(|provider| provider.id.to_owned())
    };
    let id = model.as_ref().and_then(|model| Some(model.split_once('/')?.0.to_owned()));
    let id =
        id.or_else(|| first_key(settings.get("provider"))).or_else(|| first_key(Some(&logins)));
    let id = id.or_else(with_a_key).ok_or_else(no_login)?;

    let mut provider = Provider {
        access,
        id: &id,
        settings: settings.pointer(&format!("/provider/{id}")).cloned().unwrap_or(json!({})),
    };
    let (endpoint, login, lent) = provider.hide(logins.get(&id).unwrap_or(&Value::Null))?;
    let mut kept = only(&settings, &KEPT);
    let judge = json!({ "mode": "primary", "permission": { "bash": "deny", "webfetch": "deny", "task": "deny" } });
    merge(
        &mut kept,
        json!({
            "model": model,
            "provider": { &id: provider.settings },
            "enabled_providers": [id],
            "agent": { "hotpod-judge": judge },
            "autoupdate": false,
            "share": "disabled",
        }),
    );
    if let Some(fields) = kept.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    // Outside the sandbox it reads the person's own files too.
    for name in
        settings.get("mcp").and_then(Value::as_object).into_iter().flat_map(|all| all.keys())
    {
        merge(&mut kept, json!({ "mcp": { name: { "enabled": false } } }));
    }
    access.set("OPENCODE_CONFIG_CONTENT", kept.to_string());
    access.set("OPENCODE_AUTH_CONTENT", lent.to_string());
    if !access.is_open {
        for name in ["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_LSP_DOWNLOAD"] {
            access.set(name, "true");
        }
    }
    Ok(Account { provider: access.host(endpoint), login, model })
}

fn no_login() -> AgentError {
    let hint = "Run `opencode auth login`, or set its provider's API key.".into();
    AgentError::NoLogin { client: CLIENT.program, hint }
}

/// The one provider that a run may use.
struct Provider<'a> {
    access: &'a mut Access,
    id: &'a str,
    settings: Value,
}

impl Provider<'_> {
    /// Puts placeholders in its settings. Gives its server, its login in words, and the logins to lend.
    fn hide(&mut self, saved: &Value) -> Result<(EndpointId, String, Value), AgentError> {
        let known = providers::called(self.id);
        let own_address =
            filled(&self.settings, "/options/baseURL").or(filled(&self.settings, "/api"));
        if let Some(address) = &own_address {
            require_no_login(address)?;
            merge(&mut self.settings, json!({ "options": { "baseURL": address } }));
        }
        let own_key = filled(&self.settings, "/options/apiKey");
        if own_key.is_none() && text(saved, "/type") == Some("oauth") {
            return self.subscription(saved);
        }
        // Its copy of models.dev knows every provider, and is large.
        let listed = || {
            let all = read_json(&folder("XDG_CACHE_HOME", ".cache").join("opencode/models.json"));
            all.ok()?.get(self.id).cloned()
        };
        let listed = if known.is_none() { listed().unwrap_or_default() } else { Value::Null };
        let moved = known.and_then(|known| variable(known.addresses.first()?));
        let is_custom = own_address.is_some();
        if let (None, Some(address)) = (&own_address, &moved) {
            merge(&mut self.settings, json!({ "options": { "baseURL": address } }));
        }
        // The list gives some of a provider's models a path of their own.
        let listed_server = text(&listed, "/api").map(|address| match url::Url::parse(address) {
            Ok(url) => url.origin().ascii_serialization(),
            Err(_) => address.to_owned(),
        });
        let usual = known.map(|known| known.usual_address.to_owned()).or(listed_server);
        let address = own_address.or(moved).or(usual).ok_or_else(|| AgentError::Unsupported {
            client: CLIENT.program,
            why: format!("the address of its provider, {}, is not known", self.id),
            hint: "Set that provider's options.baseURL in opencode.json.",
        })?;
        let endpoint = self.access.endpoint(&address)?;

        let mut names: Vec<String> =
            known.iter().flat_map(|known| known.keys).map(|name| (*name).into()).collect();
        let named = list(&self.settings, "/env").iter().chain(list(&listed, "/env"));
        names.extend(named.filter_map(|name| string(name, "")));
        let key = own_key
            .map(|key| ("a key from opencode.json".to_owned(), key))
            .or_else(|| Some(("a saved key".into(), string(saved, "/key")?)))
            .or_else(|| {
                names.iter().find_map(|name| Some((format!("the key in {name}"), variable(name)?)))
            });
        let login = match key {
            Some((login, key)) => {
                let placeholder = self.access.hide(endpoint, "its API key", &key);
                merge(&mut self.settings, json!({ "options": { "apiKey": placeholder } }));
                login
            }
            // OpenCode's own free models take no key.
            None if is_custom || names.is_empty() || self.id == CLIENT.program => "none".into(),
            None => return Err(no_login()),
        };
        self.hide_headers(endpoint);
        Ok((endpoint, login, json!({})))
    }

    fn hide_headers(&mut self, endpoint: EndpointId) {
        let headers = self.settings.pointer("/options/headers").cloned().unwrap_or_default();
        for name in headers.as_object().into_iter().flat_map(|headers| headers.keys()) {
            let value = filled(&headers, &format!("/{name}")).unwrap_or_default();
            let placeholder = self.access.hide_header(endpoint, name, &value);
            merge(&mut self.settings, json!({ "options": { "headers": { name: placeholder } } }));
        }
    }

    fn subscription(&mut self, saved: &Value) -> Result<(EndpointId, String, Value), AgentError> {
        let (endpoint, login, placeholder) = match self.id {
            "openai" => {
                let endpoint = self.access.endpoint("https://chatgpt.com")?;
                self.access
                    .secrets
                    .add_credential("its login", text(saved, "/access").unwrap_or_default());
                let login = Login {
                    client: CLIENT.program,
                    file: login_file(),
                    token: "/openai/access",
                    end: Some("/openai/expires"),
                    renew: |file| _ = renew_chatgpt(file),
                };
                (
                    endpoint,
                    "a ChatGPT subscription",
                    self.access.hide_source(endpoint, login.source()),
                )
            }
            "github-copilot" => {
                let endpoint = self.access.endpoint("https://api.githubcopilot.com")?;
                let token = text(saved, "/refresh").ok_or_else(no_login)?;
                (endpoint, "a Copilot subscription", self.access.hide(endpoint, "its login", token))
            }
            other => {
                return Err(AgentError::Unsupported {
                    client: CLIENT.program,
                    why: format!("the gateway cannot renew a login to {other}"),
                    hint: "Use an API key. On a task of your own, --no-sandbox also works.",
                });
            }
        };
        self.hide_headers(endpoint);
        let mut lent = only(saved, &["/type", "/accountId"]);
        let expires = NEVER_SECONDS * 1000;
        merge(
            &mut lent,
            json!({ "access": placeholder, "refresh": placeholder, "expires": expires }),
        );
        Ok((endpoint, login.into(), json!({ self.id: lent })))
    }
}

/// Renews a ChatGPT login directly. OpenCode renews a login only on its way to a paid request, so
/// it cannot be asked to.
fn renew_chatgpt(file: &Path) -> Option<()> {
    let mut logins = read_json(file).ok()?;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("grant_type", "refresh_token")
        .append_pair("refresh_token", text(&logins, "/openai/refresh")?)
        .append_pair("client_id", CHATGPT_CLIENT_ID)
        .finish();
    let request = Request {
        headers: vec![("content-type", "application/x-www-form-urlencoded".into())],
        body: form.as_bytes(),
        ..Request::new(Method::POST, "https://auth.openai.com/oauth/token")
    };
    let answer: Value = serde_json::from_slice(&Http::trusting().send(&request).ok()?.body).ok()?;
    let lasts = answer.get("expires_in").and_then(Value::as_i64).unwrap_or(3600);
    let renewed = json!({
        "access": text(&answer, "/access_token")?,
        "refresh": answer.get("refresh_token"),
        "expires": (now() + Span::seconds(lasts.clamp(0, 1 << 30))).millis(),
    });
    merge(&mut logins, json!({ "openai": renewed }));
    hotpod_durable::write(&fs::canonicalize(file).ok()?, logins.to_string().as_bytes()).ok()
}

fn read(event: &Value, stream: &mut Stream) -> Option<()> {
    stream.note_session(Some(text(event, "/sessionID")?));
    match text(event, "/type")? {
        "text" => stream.say(text(event, "/part/text")?),
        "tool_use" => {
            let id = text(event, "/part/callID")?;
            let state = event.pointer("/part/state")?;
            stream.use_tool(id, text(event, "/part/tool")?, state.get("input"));
            let output = flattened(state.get("output").or(state.get("error")));
            stream.tool_result(id, output, text(state, "/status") == Some("error"));
        }
        "step_finish" => {
            let counts = [
                "/part/tokens/output",
                "/part/tokens/input",
                "/part/tokens/reasoning",
                "/part/tokens/cache/read",
                "/part/tokens/cache/write",
            ];
            stream.count(event, &counts, "/part/cost");
        }
        "error" => {
            stream.fail(flattened(event.pointer("/error/data/message").or(event.get("error"))))
        }
        _ => {}
    }
    Some(())
}
