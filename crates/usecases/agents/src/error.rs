//! Why an agent could not be started.

use std::io;
use std::path::PathBuf;

use hotpod_sandbox::Unavailable;

/// Why an agent could not be started.
#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("The agent's program, {0}, is not on PATH.")]
    NotFound(String),
    #[error("{0} is Hotpod's own, and no agent gets it.")]
    OwnVariable(String),
    #[error("--env takes a variable's name, without its value.")]
    BadVariable,
    #[error("{client} has no saved login or API key.")]
    NoLogin { client: &'static str, hint: String },
    #[error("{client} is too old: it does not know {flag}.")]
    TooOld { client: &'static str, flag: String },
    #[error("{client} cannot run: {why}.")]
    Unsupported { client: &'static str, why: String, hint: &'static str },
    #[error("{} cannot be read: {why}.", file.display())]
    BadSettings { file: PathBuf, why: String },
    #[error("The model's address, {0}, must start with http:// or https://.")]
    BadAddress(String),
    #[error(
        "The address of the model at {0} holds a user name or password, which an agent could read."
    )]
    LoginInAddress(String),
    #[error("In LAUNCHPAD_PRICES, {0}.")]
    BadPrices(#[from] hotpod_models::BadPrices),
    #[error(transparent)]
    Sandbox(#[from] Unavailable),
    #[error("The agent's files could not be prepared: {0}.")]
    Io(#[from] io::Error),
}

impl AgentError {
    /// A stable name for scripts.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotFound(_) => "missing_tool",
            Self::OwnVariable(_) | Self::BadVariable | Self::BadPrices(_) => "usage",
            Self::NoLogin { .. } => "not_logged_in",
            Self::TooOld { .. } => "client_too_old",
            Self::Unsupported { .. }
            | Self::BadSettings { .. }
            | Self::BadAddress(_)
            | Self::LoginInAddress(_) => "client_settings",
            Self::Sandbox(_) => "no_sandbox",
            Self::Io(_) => "io",
        }
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::NotFound(_) => Some("Install it, or leave it out.".into()),
            Self::NoLogin { hint, .. } => Some(hint.clone()),
            Self::TooOld { client, .. } => Some(format!("Update {client}.")),
            Self::Unsupported { hint, .. } => Some((*hint).into()),
            Self::LoginInAddress(_) => {
                Some("Take it out, and give it to the client as a key or a custom header.".into())
            }
            Self::Sandbox(why) => Some(why.hint().into()),
            _ => None,
        }
    }

    /// Whether the machine is at fault, and not what the person asked for.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Sandbox(_) | Self::Io(_))
    }
}
