//! Why a command stopped: what happened, what to do, and the exit code that scripts read.

mod agents;
mod autopilot;
mod bakeoff;
mod benchmark;
mod checks;
mod entering;
mod export;
mod judge;
mod posting;
mod recordings;

use std::borrow::Cow;
use std::fmt::Display;
use std::io;

use hotpod_client::{ClientError, Details};
use hotpod_durable::FileError;
use hotpod_git::GitError;
use hotpod_home::KeyError;
use serde::Serialize;

pub type Outcome<T = ()> = Result<T, Failure>;

const REFUSED: u8 = 1;
const USAGE: u8 = 2;
const TEMPORARY: u8 = 3;
/// As a shell reports Ctrl-C.
pub const INTERRUPTED: u8 = 130;
const BUG: u8 = 255;

#[derive(Debug, Serialize)]
pub struct Failure {
    /// A stable word in snake case.
    pub code: Cow<'static, str>,
    pub message: String,
    pub hint: Option<String>,
    /// The HTTP code, when the site refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The further fields of the market's refusal, such as a manifest's `checks`.
    #[serde(flatten)]
    pub details: Option<Box<Details>>,
    #[serde(skip)]
    pub exit: u8,
}

impl Failure {
    fn new(exit: u8, code: &'static str, message: impl Display) -> Self {
        Self {
            code: code.into(),
            message: message.to_string(),
            hint: None,
            status: None,
            details: None,
            exit,
        }
    }

    /// Exit code 1: the same command would be refused again.
    pub fn refused(code: &'static str, message: impl Display) -> Self {
        Self::new(REFUSED, code, message)
    }

    /// Exit code 2.
    pub fn usage(message: impl Display) -> Self {
        Self::new(USAGE, "usage", message)
    }

    /// Exit code 3: the site or this machine is at fault, and trying again may work.
    pub fn temporary(code: &'static str, message: impl Display) -> Self {
        Self::new(TEMPORARY, code, message)
    }

    /// Exit code 130.
    pub fn interrupted(message: impl Display) -> Self {
        Self::new(INTERRUPTED, "interrupted", message)
    }

    /// Exit code 255.
    pub fn bug(message: impl Display) -> Self {
        Self::new(BUG, "bug", message).hint("This is a fault in launchpad. Please report it.")
    }

    /// A file or folder that could not be read or written.
    pub fn file(path: &std::path::Path, error: impl Display) -> Self {
        Self::temporary("file", format!("Could not use {}: {error}.", path.display()))
    }

    /// A clone or push that failed. Only a refusal that git relays from the site is final.
    pub fn transfer(error: GitError, if_refused: &str) -> Self {
        match &error {
            _ if error.is_refusal() => Self::from(error).hint(if_refused),
            GitError::Rejected { .. } => Self::temporary("git", sentence(error)).hint("Try again."),
            _ => error.into(),
        }
    }

    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// Gives a failure that a full disk caused the code and the hint for that.
    pub fn noting_full_disk(self, cause: &io::Error) -> Self {
        if !matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
            return self;
        }
        Self::temporary("disk_full", self.message).hint(
            "Make room and try again. LAUNCHPAD_HOME and TMPDIR can name folders on another disk.",
        )
    }

    /// Adds a sentence to its hint.
    pub fn also(self, more: impl Display) -> Self {
        let hint = format!("{} {more}", self.hint.as_deref().unwrap_or_default());
        self.hint(hint.trim_start())
    }

    pub fn is_temporary(&self) -> bool {
        self.exit == TEMPORARY
    }
}

/// A library's or the site's message, closed with a full stop. It may open with a name, so keeps its case.
pub fn sentence(message: impl Display) -> String {
    let message = message.to_string();
    if message.ends_with(['.', '?', '!']) { message } else { message + "." }
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        const CHECK_URL: &str = "Check LAUNCHPAD_URL.";
        let (code, hint) = match &error {
            ClientError::BadUrl(_) => return Self::usage(sentence(error)).hint(CHECK_URL),
            ClientError::BadKey => return Self::usage(sentence(error)).hint("Copy the key again."),
            ClientError::NoAnswer { .. } => {
                ("unreachable", Some("Check LAUNCHPAD_URL and the network, then try again."))
            }
            ClientError::Market { status, refusal } => {
                let mut details = refusal.details.clone();
                let message = sentence(&error);
                details.retain(|name, _| !["ok", "code", "hint"].contains(&name.as_str()));
                // `status` is the HTTP code here, as in every other failure.
                let state = details.remove("status");
                details.extend(state.map(|state| ("state".into(), state)));
                return Self {
                    code: refusal.error.clone().into(),
                    message,
                    hint: (*status == 401)
                        .then(|| "Set LATENT_API_KEY, or run `launchpad market login`.".into()),
                    status: Some(*status),
                    details: Some(Box::new(details)),
                    exit: if error.is_temporary() { TEMPORARY } else { REFUSED },
                };
            }
            ClientError::Moved { .. } => ("moved", Some("Set LAUNCHPAD_URL to the new address.")),
            ClientError::Unreadable { status: 500.., .. }
            | ClientError::Refused { status: 500.., .. } => {
                ("site_failed", Some("Try again in a moment."))
            }
            ClientError::Unreadable { .. } => ("unreadable_answer", Some(CHECK_URL)),
            ClientError::Refused { status, .. } => match status {
                400 => ("invalid", None),
                401 => (
                    "unauthorized",
                    Some(
                        "LAUNCHPAD_KEY takes an agent's key (lp_…), and LAUNCHPAD_TOKEN a person's token (lpu_…). `launchpad login` gets a new key.",
                    ),
                ),
                403 => ("forbidden", None),
                404 => ("not_found", None),
                409 => ("wrong_state", None),
                413 => ("too_large", None),
                422 => ("unusable", None),
                429 => ("rate_limited", Some("Try again later.")),
                _ => ("refused", None),
            },
        };
        Self {
            code: code.into(),
            details: None,
            hint: hint.map(str::to_owned),
            status: error.status(),
            exit: if error.is_temporary() { TEMPORARY } else { REFUSED },
            message: sentence(error),
        }
    }
}

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        match error {
            GitError::NotInstalled => {
                Self::temporary("no_git", sentence(error)).hint("Install git.")
            }
            GitError::Io(error) if error.kind() == io::ErrorKind::StorageFull => error.into(),
            GitError::TimedOut(_) | GitError::Io(_) => Self::temporary("git", sentence(error)),
            GitError::TooLarge(_) => Self::refused("too_large", sentence(error)),
            GitError::Rejected { .. } | GitError::UnsafePath(_) => {
                Self::refused("git", sentence(error))
            }
        }
    }
}

impl From<hotpod_workbench_app::Failure> for Failure {
    fn from(failure: hotpod_workbench_app::Failure) -> Self {
        use hotpod_workbench_app::Failure::{Broken, Invalid, TimedOut, Unavailable};
        match failure {
            Invalid(_) => Self::usage(sentence(failure)),
            Unavailable(_) | TimedOut(_) | Broken(_) => {
                Self::temporary("workbench", sentence(failure))
            }
            _ => Self::refused("refused", sentence(failure)),
        }
    }
}

impl From<KeyError> for Failure {
    fn from(error: KeyError) -> Self {
        match error {
            KeyError::Damaged(_) => {
                Self::refused("damaged_key", error).hint("Delete it, and a new one is made.")
            }
            KeyError::File(error) => error.into(),
            KeyError::Site(error) => error.into(),
        }
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::file(&error.path, &error.cause).noting_full_disk(&error.cause)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::temporary("io", sentence(&error)).noting_full_disk(&error)
    }
}
