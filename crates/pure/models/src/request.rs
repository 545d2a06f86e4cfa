//! Which requests to a provider are for its models, and whether one asks the provider to go elsewhere.

use serde::Deserialize;
use serde_json::{Map, Value};

/// The endings of the paths that make a model answer.
const INFERENCE: [&str; 14] = [
    "/messages",
    "/responses",
    "/responses/compact",
    "/completions",
    "/embeddings",
    "/api/chat",
    "/api/generate",
    ":generateContent",
    ":streamGenerateContent",
    "Predict",
    "/invoke",
    "/invoke-with-response-stream",
    "/converse",
    "/converse-stream",
];
/// The method and path ending of the other requests that a client needs. They cost nothing and
/// change nothing.
const LOOKUPS: [(&str, &str); 12] = [
    ("POST", "/count_tokens"),
    ("POST", "/count-tokens"),
    ("POST", ":countTokens"),
    ("POST", ":loadCodeAssist"),
    ("POST", ":listExperiments"),
    ("POST", ":retrieveUserQuota"),
    ("POST", ":fetchAdminControls"),
    ("POST", "/api/show"),
    ("GET", "/models"),
    ("GET", "/api/tags"),
    ("GET", "/inference-profiles"),
    ("GET", "/wham/accounts/check"),
];
/// The types of the tools that the agent runs itself, or with which a provider reaches nothing.
const LOCAL_TYPES: [&str; 7] =
    ["function", "custom", "namespace", "local_shell", "shell", "apply_patch", "image_generation"];
/// Prefixes of more such tools' types, which end in a version.
const LOCAL_TYPE_STARTS: [&str; 6] =
    ["tool_search", "bash_", "text_editor_", "computer", "memory_", "advisor_"];
/// The keys under which such tools come when they have neither a type nor a name.
const LOCAL_KEYS: [&str; 5] =
    ["functionDeclarations", "function_declarations", "function", "toolSpec", "cachePoint"];
/// Prefixes of the keys of Google's remote tools, in lower case and without `_`. A gateway may heed
/// one beside a local type.
const REMOTE_KEYS: [&str; 6] =
    ["google", "urlcontext", "enterprisewebsearch", "retrieval", "filesearch", "mcp"];
const REMOTE_FIELDS: [&str; 4] =
    ["mcp_servers", "web_search_options", "search_parameters", "plugins"];
/// Words in the names of models that search the web without being asked.
const SEARCHING_MODELS: [&str; 5] = ["online", "search", "deepsearch", "sonar", "compound"];

/// What a request to a provider is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Inference,
    Lookup,
    /// Files, connectors, billing, keys and all else that an account can do.
    Other,
}

pub fn route(method: &str, path: &str) -> Route {
    // A server might read such a path as another.
    let lower = path.to_lowercase();
    if ["..", "%2e", ";", "\\", "//", "%3f", "%23"].iter().any(|odd| lower.contains(odd)) {
        return Route::Other;
    }
    // These end alike, but add to a stored conversation.
    let is_stored = ["/threads/", "/conversations/", "/sessions/"].iter().any(|p| path.contains(p));
    if method == "POST" && !is_stored && INFERENCE.iter().any(|end| path.ends_with(end)) {
        Route::Inference
    } else if LOOKUPS.iter().any(|(known, end)| method == *known && path.ends_with(end)) {
        Route::Lookup
    } else {
        Route::Other
    }
}

/// Whether a path is under that of a configured address. On a shared gateway, the paths beside it
/// are other people's.
pub fn is_under(base: &str, path: &str) -> bool {
    // From a variable on, such as `${ACCOUNT}`, only the client knows the path.
    let is_fixed = |part: &&str| !part.contains('$') && !part.contains("%7B");
    let mut base: Vec<_> =
        base.split('/').filter(|part| !part.is_empty()).take_while(is_fixed).collect();
    // Clients drop and add a version, and Codex looks its account up beside its own routes.
    if matches!(base.as_slice(), [.., "v1" | "v1beta"] | [.., "backend-api", "codex"]) {
        base.pop();
    }
    let mut parts = path.split('/').skip(1);
    base.into_iter().all(|part| parts.next() == Some(part))
}

/// The model that a request names, in its body or else in its path.
pub fn model(path: &str, body: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        model: String,
    }
    let in_path = || {
        let (_, rest) = path.rsplit_once("/models/").or(path.split_once("/model/"))?;
        Some(rest.split([':', '/']).next()?.to_owned())
    };
    serde_json::from_slice(body).map(|Named { model }| model).ok().or_else(in_path)
}

/// Why a request must be refused to a run that may not reach the web.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Remote {
    #[error("the request is not plain JSON")]
    Unreadable,
    #[error("the request asks the provider to use {0}")]
    Tool(String),
    #[error("the request asks the provider to fetch an address")]
    Address,
}

/// Fails if the request would have the provider search, fetch or call a connector.
pub fn stays_with_the_model(body: &[u8]) -> Result<(), Remote> {
    let request: Map<String, Value> =
        serde_json::from_slice(body).map_err(|_| Remote::Unreadable)?;
    let is_used = |field: &&str| match request.get(*field) {
        Some(Value::Array(list)) => !list.is_empty(),
        Some(value) if value.get("mode").and_then(Value::as_str) == Some("off") => {
            *field != "search_parameters"
        }
        other => other.is_some_and(|value| !value.is_null()),
    };
    if let Some(field) = REMOTE_FIELDS.into_iter().find(is_used) {
        return Err(Remote::Tool(field.into()));
    }
    let fallbacks = request.get("models").and_then(Value::as_array).into_iter().flatten();
    if fallbacks.chain(request.get("model")).filter_map(Value::as_str).any(searches) {
        return Err(Remote::Tool("web search".into()));
    }
    check_object(&request)
}

fn check_object(object: &Map<String, Value>) -> Result<(), Remote> {
    let kind = object.get("type").and_then(Value::as_str);
    for (key, value) in object {
        let is_address = ["image_url", "file_url", "fileUri", "file_uri"].contains(&key.as_str())
            || (key == "url" && kind == Some("url"));
        let address = value.get("url").unwrap_or(value).as_str();
        if is_address && address.is_some_and(|address| !address.starts_with("data:")) {
            return Err(Remote::Address);
        }
        // A file's own bytes are in base64, which has no colon.
        let is_file = ["file_data", "fileData"].contains(&key.as_str());
        if is_file && address.is_some_and(|file| !file.starts_with("data:") && file.contains(':')) {
            return Err(Remote::Address);
        }
        if key == "tools" {
            let list = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            list.iter().filter_map(Value::as_object).try_for_each(check_tool)?;
        }
        // What a model passes to the agent's own tools, or gets from them, may hold any key.
        // So may a schema's properties.
        let is_data = (key == "input" && kind == Some("tool_use"))
            || ["functionCall", "functionResponse", "toolUse", "properties"]
                .contains(&key.as_str());
        if !is_data {
            check_value(value)?;
        }
    }
    Ok(())
}

fn check_value(value: &Value) -> Result<(), Remote> {
    match value {
        Value::Object(object) => check_object(object),
        Value::Array(list) => list.iter().try_for_each(check_value),
        _ => Ok(()),
    }
}

/// Whether a model searches the web by itself. Only whole words count, and not its maker's name:
/// `nousresearch/hermes` does not search.
fn searches(model: &str) -> bool {
    let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    name.split(|c: char| !c.is_alphanumeric()).any(|word| SEARCHING_MODELS.contains(&word))
}

/// Fails if the provider would run this tool against the outside. Anthropic and OpenAI name a
/// tool's kind in its `type`. Google and Bedrock use a key.
fn check_tool(tool: &Map<String, Value>) -> Result<(), Remote> {
    let is_remote = |key: &&str| {
        let key = key.replace('_', "").to_lowercase();
        REMOTE_KEYS.iter().any(|start| key.starts_with(start))
    };
    let is_local = |kind: &str| {
        LOCAL_TYPES.contains(&kind) || LOCAL_TYPE_STARTS.iter().any(|start| kind.starts_with(start))
    };
    let mut keys = tool.keys().map(String::as_str);
    let refused = match tool.get("type").and_then(Value::as_str) {
        // A hosted shell can be given a network.
        Some("shell") if tool.contains_key("environment") => Some("a hosted shell"),
        Some(kind) if !is_local(kind) => Some(kind),
        None if !tool.contains_key("name") => keys.find(|key| !LOCAL_KEYS.contains(key)),
        _ => keys.find(is_remote),
    };
    match refused {
        Some(name) => Err(Remote::Tool(name.into())),
        None => Ok(()),
    }
}
