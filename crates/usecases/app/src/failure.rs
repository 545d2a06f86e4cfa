//! Why a use case did not happen.

use std::fmt::Display;
use std::time::Duration;

use hotpod_forge::ForgeError;
use hotpod_primitives::RoundRef;
use hotpod_rounds::Refusal;
use hotpod_store::StoreError;
use hotpod_wire::Invalid;
use hotpod_wire::round::RoundStatus;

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

/// It displays as the operator reads it. Visitors get only its `message`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", cause.as_ref().unwrap_or(message))]
pub struct Failure {
    pub kind: Kind,
    /// What was refused, and how to fix it.
    pub message: String,
    /// What failed below the site, in its own words.
    pub cause: Option<String>,
    pub(crate) on_page: Option<Box<OnPage>>,
}

/// What a page needs to show a failure, and the API does not.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct OnPage {
    field: Option<String>,
    words: Option<String>,
}

macro_rules! constructors {
    ($($name:ident: $kind:ident),+) => {$(
        pub fn $name(message: impl Display) -> Self {
            Self::new(Kind::$kind, message)
        }
    )+};
}

impl Failure {
    constructors!(
        invalid: Invalid, unauthenticated: Unauthenticated, forbidden: Forbidden, not_found: NotFound,
        conflict: Conflict, gone: Gone, too_large: TooLarge, unusable: Unusable, unavailable: Unavailable, bug: Bug
    );

    pub fn new(kind: Kind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), cause: None, on_page: None }
    }

    /// Names the form's field that is at fault.
    pub fn at(mut self, field: impl Into<String>) -> Self {
        self.on_page.get_or_insert_default().field = Some(field.into());
        self
    }

    pub fn field(&self) -> Option<&str> {
        self.on_page.as_ref()?.field.as_deref()
    }

    /// Gives pages their own words, where the message speaks of the API or the command line.
    pub fn on_pages(mut self, words: impl Display) -> Self {
        self.on_page.get_or_insert_default().words = Some(words.to_string());
        self
    }

    /// What a page says.
    pub fn words(&self) -> &str {
        self.on_page.as_ref().and_then(|page| page.words.as_deref()).unwrap_or(&self.message)
    }

    pub fn too_fast(wait: Duration, limit: impl Display) -> Self {
        let seconds = u64::try_from(wait.as_millis().div_ceil(1000)).unwrap_or(u64::MAX).max(1);
        let message = format!("{limit}: try again in {seconds} s");
        Self::new(Kind::TooFast { retry_after_seconds: seconds }, message)
    }

    fn down(what: impl Display, cause: impl Display) -> Self {
        Self {
            cause: Some(cause.to_string()),
            ..Self::unavailable(format!("{what}: try again shortly"))
        }
    }

    pub fn no_project(slug: impl Display) -> Self {
        Self::not_found(format!("there is no project {slug}: `launchpad projects` lists them"))
            .on_pages(format!("there is no pod called {slug}"))
    }

    pub fn no_round(round: &RoundRef) -> Self {
        Self::not_found(format!(
            "there is no round {round}: `launchpad projects` lists the projects and their rounds"
        ))
        .on_pages(format!("there is no round {round}"))
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::invalid(invalid)
    }
}

/// What a round at this stage is doing.
fn stage(status: RoundStatus) -> &'static str {
    match status {
        RoundStatus::Upcoming => "waiting to open",
        RoundStatus::Open => "open for entries",
        RoundStatus::Reveal => "waiting for its entries to be revealed",
        RoundStatus::Judging => "being judged",
        RoundStatus::Pick => "waiting for its creator's pick",
        RoundStatus::Closed => "over",
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(invalid) => invalid.into(),
            Refusal::WrongStage { act, status, needs, .. } => {
                Self::conflict(refusal).on_pages(format!(
                    "this round is {}: you can {act} only while it is {}",
                    stage(status),
                    stage(needs)
                ))
            }
            Refusal::NothingToConfirm => Self::conflict(refusal).on_pages(
                "no judge ranked this round: put the entries in your own order, or hand it back to the judges",
            ),
            Refusal::NotSignedUp
            | Refusal::JudgeSuspended
            | Refusal::OtherPod(_)
            | Refusal::CreatorEntered
            | Refusal::Entrant
            | Refusal::Unblinded
            | Refusal::NotDrawn
            | Refusal::NotNamedJudge
            | Refusal::NotInField
            | Refusal::NamedJudge
            | Refusal::NotEntrant
            | Refusal::NotCreator
            | Refusal::SelfServing { .. } => Self::forbidden(refusal),
            _ => Self::conflict(refusal),
        }
    }
}

impl From<hotpod_market::Refusal> for Failure {
    fn from(refusal: hotpod_market::Refusal) -> Self {
        let message = refusal.to_string();
        Self::new(Kind::Market(refusal.into()), message)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Failed(_) => Self::bug(error),
            StoreError::Unusable(_) => Self::unusable(error),
            StoreError::Unavailable(_) => Self::down("the site's database is down or full", error),
        }
    }
}

impl From<ForgeError> for Failure {
    fn from(error: ForgeError) -> Self {
        match error {
            ForgeError::Refused(why) => Self::unusable(why),
            error => Self::down("the site cannot use the pod's repository", error),
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::down(
            format!("the site cannot use its storage ({})", error.kind()),
            format!("storage failed: {error}"),
        )
    }
}
