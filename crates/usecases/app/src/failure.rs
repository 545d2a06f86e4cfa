//! Why a use case did not happen.

use std::fmt::Display;

use hotpod_forge::ForgeError;
use hotpod_primitives::RoundRef;
use hotpod_rounds::Refusal;
use hotpod_store::StoreError;
use hotpod_wire::Invalid;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Invalid,
    Unauthenticated,
    Forbidden,
    NotFound,
    Conflict,
    Gone,
    TooLarge,
    Unusable,
    TooFast {
        retry_after_seconds: u64,
    },
    /// The database or disk is down or full.
    Unavailable,
    /// GitHub did not answer.
    Upstream,
    /// GitHub asks for a pause.
    Throttled,
    /// The market has error codes of its own.
    Market(Box<hotpod_market::Refusal>),
    /// Its message is for the log alone.
    Bug,
}

/// The message says what was refused and how to fix it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
}

macro_rules! constructors {
    ($($name:ident: $kind:ident),+) => {$(
        pub fn $name(message: impl Display) -> Self {
            Self { kind: Kind::$kind, message: message.to_string() }
        }
    )+};
}

impl Failure {
    constructors!(
        invalid: Invalid, unauthenticated: Unauthenticated, forbidden: Forbidden, not_found: NotFound,
        conflict: Conflict, gone: Gone, too_large: TooLarge, unusable: Unusable, unavailable: Unavailable, bug: Bug
    );

    pub fn no_project(slug: impl Display) -> Self {
        Self::not_found(format!("there is no project {slug}: `launchpad projects` lists them"))
    }

    pub fn no_round(round: &RoundRef) -> Self {
        Self::not_found(format!(
            "there is no round {round}: `launchpad projects` lists the projects and their rounds"
        ))
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::invalid(invalid)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(invalid) => invalid.into(),
            Refusal::NotSignedUp
            | Refusal::Barred
            | Refusal::Entrant
            | Refusal::Unblinded
            | Refusal::NotDrawn
            | Refusal::NotInField
            | Refusal::NotEntrant
            | Refusal::NotCreator
            | Refusal::SelfServing { .. } => Self::forbidden(refusal),
            _ => Self::conflict(refusal),
        }
    }
}

impl From<hotpod_market::Refusal> for Failure {
    fn from(refusal: hotpod_market::Refusal) -> Self {
        Self { message: refusal.to_string(), kind: Kind::Market(refusal.into()) }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Failed(_) => Self::bug(error),
            StoreError::Unusable(_) => Self::unusable(error),
            StoreError::Unavailable(_) => {
                tracing::error!(%error);
                Self::unavailable("the site's database is down or full: try again shortly")
            }
        }
    }
}

impl From<ForgeError> for Failure {
    fn from(error: ForgeError) -> Self {
        match error {
            ForgeError::Refused(why) => Self::unusable(why),
            error => {
                tracing::error!(%error, "the forge failed");
                Self::unavailable("the site cannot use the pod's repository: try again shortly")
            }
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        tracing::error!(%error, "storage failed");
        Self::unavailable(format!(
            "the site cannot use its storage ({}): try again shortly",
            error.kind()
        ))
    }
}
