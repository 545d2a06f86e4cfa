//! A subscription's login, which is renewed outside the sandbox whenever a request finds it about
//! to expire.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hotpod_primitives::{Span, Timestamp};
use hotpod_process::Process;
use serde_json::Value;

use super::settings::{read_json, string};
use crate::access::{Source, Unfetched};
use crate::{Client, now};

/// How close to its end a token is renewed. Each client renews one that has less than five minutes
/// left.
const MARGIN: Span = Span::minutes(4);
const PATIENCE: Duration = Duration::from_secs(60);
/// The expiry that a placeholder claims: the year 2100, so that no client tries to renew it.
pub(super) const NEVER_SECONDS: u64 = 4_102_444_800;

/// Where a client keeps its login, and how to renew it.
pub(super) struct Login {
    pub client: &'static str,
    pub file: PathBuf,
    /// Where in the file the token is, and its end in milliseconds. With no end, it is a JWT.
    pub token: &'static str,
    pub end: Option<&'static str>,
    /// Puts a new token in the file, if it can.
    pub renew: fn(&Path),
}

impl Login {
    pub fn source(self) -> Source {
        Source::Fetched(Box::new(move || self.fresh_token()))
    }

    fn fresh_token(&self) -> Result<String, Unfetched> {
        let lasting =
            |margin| self.read().filter(|(_, end)| end.is_none_or(|end| end > now() + margin));
        if let Some((token, _)) = lasting(MARGIN) {
            return Ok(token);
        }
        // A renewal spends its refresh token, so two at once would log the person out.
        let turn = self.file.parent().and_then(|folder| File::open(folder).ok());
        if turn.as_ref().is_some_and(|turn| turn.lock().is_ok()) && lasting(MARGIN).is_none() {
            (self.renew)(&self.file);
        }
        lasting(Span::ZERO).map(|(token, _)| token).ok_or_else(|| {
            Unfetched(format!(
                "It has expired, and was not renewed. Run `{}` and log in.",
                self.client
            ))
        })
    }

    fn read(&self) -> Option<(String, Option<Timestamp>)> {
        let login = read_json(&self.file).ok()?;
        let token = string(&login, self.token)?;
        let end = match self.end {
            Some(pointer) => login.pointer(pointer).and_then(Value::as_i64),
            None => {
                claims(&token).get("exp").and_then(Value::as_i64).map(|at| at.saturating_mul(1000))
            }
        };
        Some((token, end.map(Timestamp::from_millis)))
    }
}

/// What a JWT says. Null for any other text.
pub(super) fn claims(token: &str) -> Value {
    let bytes = token.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// A JWT that nobody signed, with `last` in its signature's place.
pub(super) fn unsigned_jwt(claims: &Value, last: &str) -> String {
    let encoded = |text: &str| BASE64_URL_SAFE_NO_PAD.encode(text);
    format!("{}.{}.{last}", encoded(r#"{"alg":"none"}"#), encoded(&claims.to_string()))
}

/// The client's program, outside any project, with no key that would keep it from using its login.
pub(super) fn login_command(client: &Client) -> Command {
    let mut command = Command::new(client.program);
    for name in Client::key_variables() {
        command.env_remove(name);
    }
    if let Some((name, _)) = client.folder_variable
        && let Some(folder) = crate::variable(name).and_then(|path| std::path::absolute(path).ok())
    {
        command.env(name, folder);
    }
    command.current_dir("/");
    command
}

/// Runs a command during which a client renews its login.
pub(super) fn run_renewal(command: Command) {
    drop(Process::new(command, PATIENCE).run());
}
