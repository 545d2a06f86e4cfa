//! Which requests to a provider are for its models, and whether one asks the provider to go elsewhere.

use serde::Deserialize;
use serde_json::{Map, Value};

/// How the paths end that make a model answer.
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
/// How the paths end that a client needs besides, by method. They cost nothing and change nothing.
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
/// How the types start of the tools with which a provider reaches the web or an account's connectors.
const REMOTE_TOOLS: [&str; 9] = [
    "web_",
    "mcp",
    "file_search",
    "code_interpreter",
    "openrouter:",
    "googleSearch",
    "google_search",
    "urlContext",
    "url_context",
];
const REMOTE_FIELDS: [&str; 3] = ["mcp_servers", "web_search_options", "plugins"];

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
        other => other.is_some_and(|value| !value.is_null()),
    };
    if let Some(field) = REMOTE_FIELDS.into_iter().find(is_used) {
        return Err(Remote::Tool(field.into()));
    }
    if request.get("model").and_then(Value::as_str).is_some_and(|name| name.ends_with(":online")) {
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
        if key == "tools" {
            let list = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            list.iter().filter_map(Value::as_object).try_for_each(check_tool)?;
        }
        // What a model passes to the agent's own tools, or gets from them, may hold any key.
        let is_data = (key == "input" && kind == Some("tool_use"))
            || ["functionCall", "functionResponse"].contains(&key.as_str());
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

/// Anthropic and OpenAI name a tool's kind in its `type`. Google uses a key.
fn check_tool(tool: &Map<String, Value>) -> Result<(), Remote> {
    let kind = tool.get("type").and_then(Value::as_str);
    let mut names = kind.into_iter().chain(tool.keys().map(String::as_str));
    let is_remote = |name: &&str| REMOTE_TOOLS.iter().any(|start| name.starts_with(start));
    match names.find(is_remote) {
        Some(name) => Err(Remote::Tool(name.into())),
        // A hosted shell can be given a network.
        None if kind == Some("shell") && tool.contains_key("environment") => {
            Err(Remote::Tool("a hosted shell".into()))
        }
        None => Ok(()),
    }
}
