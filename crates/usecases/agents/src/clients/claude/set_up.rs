//! Finds the provider and login that Claude Code would use in the person's shell.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::CLIENT;
use crate::access::{Access, Account, EndpointId, Source, holds_a_login};
use crate::clients::login::{self, Login, NEVER_SECONDS};
use crate::clients::settings::{folder, merge, only, read_json, starts_with_any, string};
use crate::secrets::is_credential;
use crate::stream::{flattened, list};
use crate::{Agent, AgentError, variable};

pub(super) const FOLDER: &str = "CLAUDE_CONFIG_DIR";
const MANAGED: &str = "/etc/claude-code/managed-settings.json";
/// The settings that a run keeps. Hooks, plugins and MCP servers are not among them.
const KEPT: [&str; 11] = [
    "/model",
    "/modelOverrides",
    "/availableModels",
    "/effortLevel",
    "/alwaysThinkingEnabled",
    "/fastMode",
    "/language",
    "/attribution",
    "/includeCoAuthoredBy",
    "/permissions/deny",
    "/forceLoginMethod",
];
/// Prefixes of the variables that a run keeps, unless they hold a credential.
const SETTINGS: [&str; 14] = [
    "ANTHROPIC_",
    "API_TIMEOUT_MS",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "BASH_MAX_",
    "BASH_DEFAULT_",
    "CLAUDE_CODE_DISABLE_",
    "CLAUDE_CODE_EFFORT_",
    "CLAUDE_CODE_MAX_",
    "CLAUDE_CODE_SUBAGENT_",
    "CLAUDE_CODE_USE_",
    "CLOUD_ML_REGION",
    "DISABLE_",
    "MAX_THINKING_TOKENS",
];
/// Prefixes of the other variables that the gateway reads.
const CREDENTIALS: [&str; 4] = ["AWS_", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_SKIP_", FOLDER];
const KEYS: [&str; 3] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];
const UNSUPPORTED: [&str; 3] = ["MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"];
const CUSTOM_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";

pub(super) fn reads_variable(name: &str) -> bool {
    starts_with_any(name, &SETTINGS) || starts_with_any(name, &CREDENTIALS)
}

fn login_file() -> PathBuf {
    folder(FOLDER, ".claude").join(".credentials.json")
}

/// The client's state file, which holds the key from a login to the Console.
fn state_file() -> PathBuf {
    folder(FOLDER, "").join(".claude.json")
}

fn settings_file() -> PathBuf {
    folder(FOLDER, ".claude").join("settings.json")
}

pub(super) fn private_files() -> Vec<PathBuf> {
    vec![login_file(), state_file(), settings_file()]
}

pub(super) fn plan() -> Option<String> {
    string(&read_json(&login_file()).ok()?, "/claudeAiOauth/subscriptionType")
}

pub(super) fn set_up(access: &mut Access, _: &Agent) -> Result<Account, AgentError> {
    let mut settings = read_json(&settings_file())?;
    merge(&mut settings, read_json(Path::new(MANAGED))?);
    // The settings' variables win over the shell's.
    let mut variables: BTreeMap<String, String> = CLIENT
        .variables()
        .into_iter()
        .filter_map(|name| Some((name.clone(), variable(&name)?)))
        .collect();
    for (name, value) in settings.get("env").and_then(Value::as_object).into_iter().flatten() {
        variables.insert(name.clone(), flattened(Some(value)));
    }
    variables.retain(|_, value| !value.trim().is_empty());
    for (name, value) in &variables {
        let is_secret =
            (is_credential(name) && value.parse::<u32>().is_err()) || holds_a_login(value);
        if starts_with_any(name, &SETTINGS) && !is_secret && name != CUSTOM_HEADERS {
            access.set(name, value);
        }
    }

    let mut found =
        ClaudeSetUp { kept: only(&settings, &KEPT), access, settings: &settings, variables };
    let (endpoint, login) = found.provider()?;
    found.custom_headers(endpoint);
    let model = found.get("ANTHROPIC_MODEL").or(string(&settings, "/model"));
    let mut kept = found.kept;
    if !access.is_open {
        let web = [json!("WebSearch"), json!("WebFetch")];
        let denied = [list(&kept, "/permissions/deny"), &web].concat();
        merge(&mut kept, json!({ "permissions": { "deny": denied } }));
    }
    access.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    access.set("ENABLE_CLAUDEAI_MCP_SERVERS", "false");
    // Without it, root may not run unattended.
    access.set("IS_SANDBOX", "1");
    // A judge ignores the file, and a command of the person's does not get the flag.
    access.flags.push(format!("--settings={kept}"));
    access.files.insert(".claude/settings.json".into(), kept.to_string());
    Ok(Account { provider: access.host(endpoint), login, model })
}

/// The person's Claude Code set-up, while it is being turned into a run's.
struct ClaudeSetUp<'a> {
    access: &'a mut Access,
    settings: &'a Value,
    variables: BTreeMap<String, String>,
    kept: Value,
}

impl ClaudeSetUp<'_> {
    fn get(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }

    fn is_on(&self, name: &str) -> bool {
        let value = self.get(name).unwrap_or_default().trim().to_lowercase();
        ["1", "true", "yes", "on"].contains(&value.as_str())
    }

    /// The server, and the login in words.
    fn provider(&mut self) -> Result<(EndpointId, String), AgentError> {
        let uses = |cloud: &str| self.is_on(&format!("CLAUDE_CODE_USE_{cloud}"));
        if let Some(cloud) = UNSUPPORTED.into_iter().find(|cloud| uses(cloud)) {
            return Err(AgentError::Unsupported {
                client: CLIENT.program,
                why: format!("the gateway cannot sign for CLAUDE_CODE_USE_{cloud}"),
                hint: "On a task of your own, add --no-sandbox.",
            });
        }
        if uses("BEDROCK") {
            self.bedrock()
        } else if uses("FOUNDRY") {
            self.foundry()
        } else if uses("VERTEX") {
            self.vertex()
        } else {
            let address = self.get("ANTHROPIC_BASE_URL");
            let endpoint =
                self.access.endpoint(address.as_deref().unwrap_or("https://api.anthropic.com"))?;
            Ok((endpoint, self.anthropic_login(endpoint)?))
        }
    }

    /// Hides each of these variables that is set, and names the first.
    fn keys(&mut self, endpoint: EndpointId, names: &[&str]) -> Option<String> {
        let mut first = None;
        for name in names {
            if let Some(key) = self.get(name) {
                let placeholder = self.access.hide(endpoint, name, &key);
                self.access.set(name, placeholder);
                first.get_or_insert(format!("the key in {name}"));
            }
        }
        first
    }

    /// Sets up Anthropic's own login. The client gets a placeholder for each key that it would see,
    /// and chooses as it always does.
    fn anthropic_login(&mut self, endpoint: EndpointId) -> Result<String, AgentError> {
        let mut login = self.keys(endpoint, &KEYS);
        if let Some(line) = string(self.settings, "/apiKeyHelper") {
            let helper = Source::printed_by("apiKeyHelper", vec!["sh".into(), "-c".into(), line]);
            let placeholder = self.access.hide_source(endpoint, Source::Fetched(helper));
            merge(&mut self.kept, json!({ "apiKeyHelper": format!("echo {placeholder}") }));
            login.get_or_insert("the key from apiKeyHelper".into());
        }
        if let Some(login) = login {
            return Ok(login);
        }
        let saved = read_json(&login_file())?;
        if let Some(token) = string(&saved, "/claudeAiOauth/accessToken") {
            return Ok(self.subscription(endpoint, &saved, &token));
        }
        if let Some(key) = string(&read_json(&state_file())?, "/primaryApiKey") {
            let placeholder = self.access.hide(endpoint, "its Console key", &key);
            self.access.set("ANTHROPIC_API_KEY", placeholder);
            return Ok("a Console key".into());
        }
        Err(AgentError::NoLogin {
            client: CLIENT.program,
            hint: "Run `claude` once and log in, or set ANTHROPIC_API_KEY.".into(),
        })
    }

    fn subscription(&mut self, endpoint: EndpointId, saved: &Value, token: &str) -> String {
        self.access.secrets.add_credential("its login", token);
        let login = Login {
            client: CLIENT.program,
            file: login_file(),
            token: "/claudeAiOauth/accessToken",
            end: Some("/claudeAiOauth/expiresAt"),
            renew,
        };
        let placeholder = self.access.hide_source(endpoint, login.source());
        let facts = [
            "/claudeAiOauth/scopes",
            "/claudeAiOauth/subscriptionType",
            "/claudeAiOauth/rateLimitTier",
        ];
        let mut lent = only(saved, &facts);
        let token = json!({ "accessToken": placeholder, "expiresAt": NEVER_SECONDS * 1000 });
        merge(&mut lent, json!({ "claudeAiOauth": token }));
        self.access.files.insert(".claude/.credentials.json".into(), lent.to_string());
        match string(saved, "/claudeAiOauth/subscriptionType") {
            Some(plan) => format!("a subscription ({plan})"),
            None => "a subscription".into(),
        }
    }

    fn bedrock(&mut self) -> Result<(EndpointId, String), AgentError> {
        const BEARER: &str = "AWS_BEARER_TOKEN_BEDROCK";
        let region = self.get("AWS_REGION").or(self.get("AWS_DEFAULT_REGION"));
        let region = region.unwrap_or("us-east-1".into());
        let address = self.get("ANTHROPIC_BEDROCK_BASE_URL");
        let usual = format!("https://bedrock-runtime.{region}.amazonaws.com");
        let endpoint = self.access.endpoint(address.as_ref().unwrap_or(&usual))?;
        // With this one it lists the models that the account may use.
        if address.is_none() {
            self.access.endpoint(&format!("https://bedrock.{region}.amazonaws.com"))?;
        }
        if let Some(login) = self.signed_by_a_gateway(endpoint, "CLAUDE_CODE_SKIP_BEDROCK_AUTH") {
            return Ok((endpoint, login));
        }
        if let Some(login) = self.keys(endpoint, &[BEARER]) {
            return Ok((endpoint, login));
        }
        let (keys, login) = match self
            .get("AWS_ACCESS_KEY_ID")
            .zip(self.get("AWS_SECRET_ACCESS_KEY"))
        {
            Some((id, secret)) => {
                self.access.secrets.add_credential("AWS_SECRET_ACCESS_KEY", &secret);
                let session = self.get("AWS_SESSION_TOKEN");
                let keys = json!({ "AccessKeyId": id, "SecretAccessKey": secret, "SessionToken": session });
                let fetch: crate::access::Fetch = Box::new(move || Ok(keys.to_string()));
                (fetch, "the keys in AWS_ACCESS_KEY_ID".to_owned())
            }
            None => {
                const EXPORT: &str = "aws configure export-credentials";
                require_tool("aws", "Set AWS_BEARER_TOKEN_BEDROCK, or install the AWS CLI.")?;
                let profile = self.get("AWS_PROFILE").map(|name| format!("--profile={name}"));
                let words = EXPORT.split(' ').map(String::from).chain(profile).collect();
                (Source::printed_by(EXPORT, words), "the AWS CLI's keys".to_owned())
            }
        };
        let placeholder = self.access.hide_source(endpoint, Source::Aws { region, keys });
        self.access.set(BEARER, placeholder);
        Ok((endpoint, login))
    }

    fn foundry(&mut self) -> Result<(EndpointId, String), AgentError> {
        const TOKEN: &str = "ANTHROPIC_FOUNDRY_AUTH_TOKEN";
        let resource = self.get("ANTHROPIC_FOUNDRY_RESOURCE");
        let usual = resource.map(|name| format!("https://{name}.services.ai.azure.com"));
        let address =
            self.get("ANTHROPIC_FOUNDRY_BASE_URL").or(usual).ok_or(AgentError::Unsupported {
                client: CLIENT.program,
                why: "it is to use Foundry, but not told where".into(),
                hint: "Set ANTHROPIC_FOUNDRY_RESOURCE.",
            })?;
        let endpoint = self.access.endpoint(&address)?;
        let login = self.signed_by_a_gateway(endpoint, "CLAUDE_CODE_SKIP_FOUNDRY_AUTH");
        if let Some(login) = self.keys(endpoint, &[TOKEN, "ANTHROPIC_FOUNDRY_API_KEY"]).or(login) {
            return Ok((endpoint, login));
        }
        require_tool("az", "Set ANTHROPIC_FOUNDRY_API_KEY, or install the Azure CLI.")?;
        let token = Source::printed_by_tool(
            "az account get-access-token --resource https://cognitiveservices.azure.com --query accessToken --output tsv",
        );
        let placeholder = self.access.hide_source(endpoint, Source::Fetched(token));
        self.access.set(TOKEN, placeholder);
        Ok((endpoint, "the Azure CLI's login".into()))
    }

    fn vertex(&mut self) -> Result<(EndpointId, String), AgentError> {
        const SKIP: &str = "CLAUDE_CODE_SKIP_VERTEX_AUTH";
        let usual = match self.get("CLOUD_ML_REGION").as_deref().unwrap_or("us-east5") {
            "global" => "https://aiplatform.googleapis.com".into(),
            area @ ("us" | "eu") => format!("https://aiplatform.{area}.rep.googleapis.com"),
            region => format!("https://{region}-aiplatform.googleapis.com"),
        };
        let endpoint =
            self.access.endpoint(&self.get("ANTHROPIC_VERTEX_BASE_URL").unwrap_or(usual))?;
        if let Some(login) = self.signed_by_a_gateway(endpoint, SKIP) {
            return Ok((endpoint, login));
        }
        require_tool(
            "gcloud",
            "Install the Google Cloud CLI, and run `gcloud auth application-default login`.",
        )?;
        let token = Source::printed_by_tool("gcloud auth application-default print-access-token");
        let placeholder = self.access.hide_source(endpoint, Source::Fetched(token));
        self.access.set(SKIP, "1");
        self.access.set(CUSTOM_HEADERS, format!("Authorization: Bearer {placeholder}"));
        Ok((endpoint, "the Google Cloud CLI's login".into()))
    }

    /// The login, if the person's own gateway signs for the cloud.
    fn signed_by_a_gateway(&mut self, endpoint: EndpointId, switch: &str) -> Option<String> {
        if !self.is_on(switch) {
            return None;
        }
        self.access.set(switch, "1");
        Some(self.keys(endpoint, &KEYS).unwrap_or("none".into()))
    }

    fn custom_headers(&mut self, endpoint: EndpointId) {
        let Some(persons) = self.get(CUSTOM_HEADERS) else { return };
        let mut lines: Vec<_> = self.access.variables.remove(CUSTOM_HEADERS).into_iter().collect();
        for (name, value) in persons.lines().filter_map(|line| line.split_once(':')) {
            lines.push(format!("{name}: {}", self.access.hide_header(endpoint, name, value)));
        }
        self.access.set(CUSTOM_HEADERS, lines.join("\n"));
    }
}

fn require_tool(program: &str, hint: &str) -> Result<(), AgentError> {
    match which::which(program) {
        Ok(_) => Ok(()),
        Err(_) => Err(AgentError::NoLogin { client: CLIENT.program, hint: hint.into() }),
    }
}

fn renew(_: &Path) {
    let mut command = login::login_command(&CLIENT);
    command.args(["auth", "status"]);
    login::run_renewal(command);
}
