//! One run of an agent: what it is given, and what came of it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hotpod_gateway::{AllowedHost, Reach};
use hotpod_models::{Trouble, TroubleKind, Usage};
use hotpod_primitives::words::one_line;
use hotpod_sandbox::{End, Mount, View};

use crate::{Act, Agent, AgentError, Budget, Event, Role, Secrets};

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub agent: &'a Agent,
    pub role: Role,
    pub prompt: &'a str,
    pub place: Place<'a>,
    pub time: Duration,
    /// What it may reach besides its model.
    pub reach: Reach,
    pub allowed_hosts: &'a [AllowedHost],
    /// Names of the person's variables to pass on. A provider's key among them becomes a placeholder.
    pub passed: &'a [String],
    /// Further variables, with their values.
    pub variables: &'a [(&'a str, String)],
    /// Shown read-only, each by its own name in the work folder.
    pub readable: &'a [PathBuf],
    pub mounts: &'a [Mount],
    /// Files and folders to show read-only, each at its own path. One may start with `~/`.
    pub shown: &'a [String],
    /// Folders of which nothing is shown, whatever the agent's command names.
    pub hidden: &'a [PathBuf],
    /// What else must not show in its events, such as the secrets in brought files.
    pub secrets: Option<&'a Secrets>,
    pub budget: Option<&'a Budget>,
    pub stop: Option<&'a Stop>,
}

/// Where an agent works.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// In a sandbox, with this as the one folder that it may change.
    Folder(&'a Path),
    /// In a sandbox, in the person's project.
    View(&'a View),
    /// In this folder, with all of the person's files, variables and network.
    Unconfined(&'a Path),
}

/// Asks any number of runs to end. One that starts afterwards ends at once.
#[derive(Debug, Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

pub struct Ran {
    pub ending: Ending,
    /// Its last message, or all that a command printed. It is not redacted.
    pub answer: String,
    pub events: Vec<Event>,
    /// The end of its stderr, redacted.
    pub log: String,
    pub time: Duration,
    pub usage: Usage,
    /// What it counts for in a budget: its cost, or a cautious guess if its model has no price.
    pub charged_usd: f64,
    /// The program of the client that ran, if it is a known one.
    pub client: Option<&'static str>,
    /// The model that did most of the work as its provider names it, or else the one asked for.
    pub model: Option<String>,
    pub session_id: Option<String>,
    /// Each `host:port` that it tried and may not reach.
    pub refused_hosts: Vec<String>,
    /// What must not be in its work. See [`Secrets::leaked_by`].
    pub secrets: Secrets,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// It exited with code 0.
    Finished,
    /// It exited with another code, or passed a limit of the sandbox.
    Failed(End),
    TimedOut,
    Stopped,
    OverBudget,
    /// This is no failure of the agent's.
    Provider(Trouble),
}

impl<'a> Run<'a> {
    /// A builder's run that reaches nothing but its model. Set other fields with `Run { .., ..run }`.
    pub fn new(agent: &'a Agent, prompt: &'a str, place: Place<'a>, time: Duration) -> Self {
        Self {
            agent,
            role: Role::Builder,
            prompt,
            place,
            time,
            reach: Reach::Nothing,
            allowed_hosts: &[],
            passed: &[],
            variables: &[],
            readable: &[],
            mounts: &[],
            shown: &[],
            hidden: &[],
            secrets: None,
            budget: None,
            stop: None,
        }
    }

    /// Runs the agent to its end. `listen` hears each event as it happens, on this thread.
    /// An error means that the agent never started.
    pub fn start(&self, listen: &mut dyn FnMut(&Event)) -> Result<Ran, AgentError> {
        crate::follow::run(self, listen)
    }
}

/// Fails unless each is the name of a variable that an agent may be given.
pub fn check_variables(names: &[String]) -> Result<(), AgentError> {
    for name in names {
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err(AgentError::BadVariable);
        }
        if is_own_variable(name) {
            return Err(AgentError::OwnVariable(name.clone()));
        }
    }
    Ok(())
}

pub(crate) fn is_own_variable(name: &str) -> bool {
    name.starts_with("LAUNCHPAD_") || name.starts_with("HOTPOD_")
}

impl Stop {
    pub fn stop(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_stopped(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// For a flag that a signal handler, or a sandbox's job, shares.
impl From<Arc<AtomicBool>> for Stop {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

impl Ran {
    /// Two runs of one agent as one, which ends as the later did.
    pub(crate) fn followed_by(mut self, mut later: Self) -> Self {
        let earlier_ms = u64::try_from(self.time.as_millis()).unwrap_or(u64::MAX);
        for event in later.events.drain(..) {
            self.events.push(Event { at_ms: event.at_ms.saturating_add(earlier_ms), ..event });
        }
        later.refused_hosts.retain(|host| !self.refused_hosts.contains(host));
        self.refused_hosts.append(&mut later.refused_hosts);
        self.secrets.extend(&later.secrets);
        Self {
            events: self.events,
            time: self.time + later.time,
            usage: self.usage.plus(later.usage),
            charged_usd: self.charged_usd + later.charged_usd,
            refused_hosts: self.refused_hosts,
            secrets: self.secrets,
            ..later
        }
    }

    /// Unless it finished: how it ended, with its last words if it failed.
    pub fn problem(&self) -> Option<String> {
        let last = self.last_words().filter(|_| matches!(self.ending, Ending::Failed(_)));
        match (&self.ending, last) {
            (Ending::Finished, _) => None,
            (ending, Some(last)) => Some(format!("{ending}: {last}")),
            (ending, None) => Some(ending.to_string()),
        }
    }

    /// Whether it ended because its provider or its client would not take this model.
    pub fn was_refused_model(&self, model: &str) -> bool {
        match &self.ending {
            Ending::Provider(trouble) => trouble.kind == TroubleKind::Request,
            // A client that refuses before any request tells it only in words.
            Ending::Failed(_) => self.last_words().is_some_and(|words| {
                words.contains(model) || words.to_lowercase().contains("model")
            }),
            _ => false,
        }
    }

    /// The error that it ended on, or else the last line that it printed, redacted.
    pub fn last_words(&self) -> Option<String> {
        if let Some(Event { act: Act::Error { text }, .. }) = self.events.last() {
            return Some(format!("{:.300}", one_line(text)));
        }
        let answer = self.secrets.redact(&self.answer);
        let last = answer.lines().chain(self.log.lines()).rfind(|line| !line.trim().is_empty())?;
        Some(format!("{:.300}", last.trim()))
    }

    /// A note on the hosts that it was refused, with the flag or setting that would allow the first.
    pub fn refusal_note(&self, flag: &str) -> Option<String> {
        let first = self.refused_hosts.first()?;
        let hosts = self.refused_hosts.iter().take(5).cloned().collect::<Vec<_>>().join(", ");
        Some(format!("it could not reach {hosts} (allow that with {flag} {first})"))
    }
}

/// Without the answer and the secrets, which are not redacted.
impl fmt::Debug for Ran {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Ran")
            .field("ending", &self.ending)
            .field("log", &self.log)
            .finish_non_exhaustive()
    }
}

impl Ending {
    pub fn exit_code(&self) -> Option<i32> {
        match self {
            Self::Finished => Some(0),
            Self::Failed(End::Exited(code)) => Some(*code),
            _ => None,
        }
    }
}

impl From<End> for Ending {
    fn from(end: End) -> Self {
        match end {
            End::Exited(0) => Self::Finished,
            End::TimedOut => Self::TimedOut,
            End::Stopped => Self::Stopped,
            end => Self::Failed(end),
        }
    }
}

impl From<Ending> for End {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Finished => Self::Exited(0),
            Ending::Failed(end) => end,
            Ending::TimedOut => Self::TimedOut,
            Ending::Stopped => Self::Stopped,
            Ending::OverBudget => Self::Broken("it was stopped at the budget".into()),
            Ending::Provider(trouble) => Self::Broken(trouble.to_string()),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        End::from(self.clone()).fmt(f)
    }
}
