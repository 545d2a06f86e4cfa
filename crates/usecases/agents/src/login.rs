//! Lends a client's login to a confined run. The copy cannot be renewed, and nothing comes back.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, io};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hotpod_durable::if_present;
use hotpod_process::Process;
use hotpod_sandbox::{Job, Mount, Scratch};
use serde_json::{Value, json};
use toml_edit::DocumentMut;

use crate::{Client, Secrets, app_server};

/// Half the life of a Claude Code token, so that runs side by side do not each renew it.
const LONGEST_NEED: Duration = Duration::from_secs(4 * 3600);
/// Each client renews a token this long before its end.
const MARGIN: Duration = Duration::from_secs(300);
const CLAUDE_EXPIRY: &str = "/claudeAiOauth/expiresAt";
/// Claude Code keeps other services' credentials in its login file.
const OTHERS: [&str; 4] = ["mcp", "plugin", "design", "trustedDevice"];
/// The settings that tell Codex whose key it has. Without them it would send the key to OpenAI.
const PROVIDER: [&str; 4] = [BASE_URL, "chatgpt_base_url", "model_provider", "model_providers"];
const BASE_URL: &str = "openai_base_url";

impl Client {
    /// The client's folder also holds past conversations, so only the login is copied.
    pub(crate) fn lend(&self, scratch: &Scratch, job: &mut Job) -> io::Result<Secrets> {
        let (name, mut secrets) = (format!(".{}", self.program), Secrets::default());
        fs::create_dir_all(scratch.path(&name))?;
        let login = self.fresh_login(job.limits.time)?;
        if let Some(mut login) = login.clone() {
            for part in login.to_string().split('"').filter(|part| !part.contains(['{', '}'])) {
                secrets.add("its login", part);
            }
            withhold(&mut login);
            scratch.write(&format!("{name}/{}", self.login), login.to_string())?;
        }
        if self.program == "codex" {
            let settings = codex_provider(&self.login_file(), login.is_some(), job)?;
            let keys =
                settings.lines().filter(|line| line.contains("token") || line.contains("headers"));
            keys.for_each(|line| secrets.add_file("config.toml", line));
            scratch.write(&format!("{name}/config.toml"), settings)?;
        }
        job.mounts.push(Mount::writable(scratch.path(&name), format!("/tmp/{name}")));
        Ok(secrets)
    }

    /// The login, which the client renews first, where no agent runs, if it would not last for `time`.
    fn fresh_login(&self, time: Duration) -> io::Result<Option<Value>> {
        let file = self.login_file();
        let Some(folder) = file.parent().filter(|_| file.is_file()) else { return Ok(None) };
        // A renewal spends its token, so two at once would log the person out.
        let turn = File::open(folder)?;
        turn.lock()?;
        let read = || fs::read(&file).map(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let Some(login) = read()? else { return Ok(None) };
        let needed = SystemTime::now() + time.min(LONGEST_NEED) + MARGIN;
        if expiry(&login).is_none_or(|end| end > needed) {
            return Ok(Some(login));
        }
        let mut command = self.about_its_login();
        let mut spent = login.clone();
        if let Some(end) = spent.pointer_mut(CLAUDE_EXPIRY) {
            // Claude Code renews only a token that it takes to be at its end.
            *end = json!(1);
            let real = file.canonicalize()?;
            hotpod_durable::write(&real, spent.to_string().as_bytes())?;
            command.args(["auth", "status"]);
            drop(Process::new(command, Duration::from_secs(60)).run());
            if read()? == Some(spent) {
                hotpod_durable::write(&real, login.to_string().as_bytes())?;
            }
        } else {
            app_server::ask(command, |call| call("account/read", json!({ "refreshToken": true })));
        }
        read()
    }
}

/// Claude Code notes when its token ends. Codex's is a JWT, which says so itself.
fn expiry(login: &Value) -> Option<SystemTime> {
    let claimed = || {
        let claims = login.pointer("/tokens/access_token")?.as_str()?.split('.').nth(1)?;
        let claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?).ok()?;
        claims.get("exp")?.as_u64().map(Duration::from_secs)
    };
    let noted = login.pointer(CLAUDE_EXPIRY).and_then(Value::as_u64).map(Duration::from_millis);
    UNIX_EPOCH.checked_add(noted.or_else(claimed)?)
}

fn withhold(login: &mut Value) {
    for pointer in ["/claudeAiOauth/refreshToken", "/tokens/refresh_token"] {
        login.pointer_mut(pointer).into_iter().for_each(|token| *token = json!(""));
    }
    if let Some(parts) = login.as_object_mut() {
        parts.retain(|name, _| !OTHERS.iter().any(|start| name.starts_with(start)));
    }
}

/// Codex's `config.toml` for a run. It reads neither `OPENAI_API_KEY` nor `OPENAI_BASE_URL` itself.
fn codex_provider(login: &Path, has_login: bool, job: &mut Job) -> io::Result<String> {
    let file = login.with_file_name("config.toml");
    let mut settings: DocumentMut = if_present(fs::read_to_string(&file))?
        .unwrap_or_default()
        .parse()
        .map_err(|_| io::Error::other(format!("{} is not TOML", file.display())))?;
    let needs_model = settings.contains_key("model_provider");
    settings.retain(|name, _| PROVIDER.contains(&name) || needs_model && name == "model");
    // A comment may hold an old key.
    settings.fmt();
    settings.set_trailing("");
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let key = variable("CODEX_API_KEY").or(variable("OPENAI_API_KEY").filter(|_| !has_login));
    if let Some(key) = key {
        job.set("CODEX_API_KEY", key);
        if let Some(url) = variable("OPENAI_BASE_URL") {
            settings.entry(BASE_URL).or_insert(toml_edit::value(url));
        }
    }
    Ok(settings.to_string())
}
