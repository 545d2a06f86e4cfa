//! What to start: a known client by its recipe, a command, or an agent that speaks ACP.

use std::path::Path;

use hotpod_pods::Tool;

use crate::access::Access;
use crate::{AgentError, Client, Role, named, variable};

/// The variables in which a command finds the model and effort that were chosen for it.
pub const MODEL: &str = "LAUNCHPAD_MODEL";
pub const EFFORT: &str = "LAUNCHPAD_EFFORT";
const ACP: &str = "acp:";
/// The characters that make a line need a shell.
const SHELL_MARKS: [char; 10] = ['|', '&', ';', '<', '>', '(', '$', '`', '~', '\n'];

/// A coding agent to start: its command, model and effort.
#[derive(Debug, Clone)]
pub struct Agent {
    pub(crate) kind: Kind,
    /// The command, or the flags to add to a client's own.
    pub(crate) words: Vec<String>,
    /// The model to use. Without it, the client's settings choose.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// A command of the person's that goes before it, inside the sandbox.
    pub wrapper: Vec<String>,
    /// Whether the sandbox shows the files that its words name. Only the person's own words may.
    pub shows_named_files: bool,
}

/// How an agent is started and spoken to.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    Client(&'static Client),
    /// A command that reads its prompt on stdin.
    Command,
    Acp,
    /// A command that is no agent. It gets no model.
    Plain,
}

impl Agent {
    /// Reads an agent from a line: a client with flags to add, `acp:CMD`, or a line for `sh -c`.
    pub fn of_line(line: &str) -> Self {
        let line = line.trim();
        if let Some(line) = line.strip_prefix(ACP) {
            return Self::new(Kind::Acp, in_shell(line));
        }
        let words = shlex::split(line).filter(|_| !line.contains(SHELL_MARKS));
        let client = words.and_then(|words| Self::of_client(&words));
        client.unwrap_or_else(|| Self::new(Kind::Command, in_shell(line)))
    }

    /// Reads an agent from a command's words. One word with spaces in it is read as a line.
    pub fn of_words(words: &[String]) -> Self {
        match words {
            [line] if line.contains(' ') && !Path::new(line).is_file() => Self::of_line(line),
            [first, rest @ ..] if first.starts_with(ACP) => {
                let program = first.trim_start_matches(ACP).to_owned();
                Self::new(Kind::Acp, [&[program], rest].concat())
            }
            _ => Self::of_client(words).unwrap_or_else(|| Self::new(Kind::Command, words.into())),
        }
    }

    /// A line for `sh -c` that is no agent, and whose text may be anyone's, such as a check.
    pub fn plain(line: &str) -> Self {
        Self { shows_named_files: false, ..Self::new(Kind::Plain, in_shell(line)) }
    }

    fn new(kind: Kind, words: Vec<String>) -> Self {
        Self {
            kind,
            words,
            model: None,
            effort: None,
            wrapper: Vec::new(),
            shows_named_files: true,
        }
    }

    /// Reads a known client and its flags. It is `None` if the words name no client, or already say
    /// how it is to run unattended.
    fn of_client(words: &[String]) -> Option<Self> {
        let (first, flags) = words.split_first()?;
        let (program, model) = first.split_once(':').unwrap_or((first, ""));
        let client = Client::called(&program.to_lowercase())?;
        if flags.iter().any(|flag| client.unattended.contains(&flag.as_str())) {
            return None;
        }
        let mut flags = flags.to_vec();
        let model = Some(model.to_owned()).filter(|model| !model.is_empty());
        let model = take_flag(&mut flags, &["--model", "-m"]).or(model);
        let effort = take_flag(&mut flags, &["--effort"]);
        Some(Self { model, effort, ..Self::new(Kind::Client(client), flags) })
    }

    /// Takes the model and effort from this process's variables, where it has none of its own.
    pub fn or_chosen_by_variables(self) -> Self {
        let model = self.model.or_else(|| variable(MODEL));
        let effort = self.effort.or_else(|| variable(EFFORT));
        Self { model, effort, ..self }
    }

    /// The client whose recipe it runs.
    pub fn client(&self) -> Option<&'static Client> {
        match self.kind {
            Kind::Client(client) => Some(client),
            _ => None,
        }
    }

    /// The clients that it may run: its own, or those that its command or its scripts may start.
    pub fn clients(&self) -> Vec<&'static Client> {
        match self.kind {
            Kind::Client(client) => vec![client],
            Kind::Command | Kind::Acp => named::clients(&self.words),
            Kind::Plain => Vec::new(),
        }
    }

    /// The program that it starts first, if that can be told.
    pub fn program(&self) -> Option<String> {
        match (self.kind, named::shell_line(&self.words)) {
            (Kind::Client(client), _) => Some(client.program.into()),
            (_, Some(line)) => {
                let name = Tool::first_of(line)?.name;
                Some(name).filter(|name| !line.contains(&format!("{name}()")))
            }
            (_, None) => self.words.first().cloned(),
        }
    }

    /// Fails, without asking any provider, if a run could not start: its program is missing or too
    /// old, or it has no login. `is_confined` is false for a run outside the sandbox.
    pub fn check_ready(&self, role: Role, is_confined: bool) -> Result<(), AgentError> {
        self.require_program()?;
        Access::find(self, &[], hotpod_gateway::Reach::Public, is_confined)?;
        self.client().map_or(Ok(()), |client| client.check_flags(role, self))
    }

    pub(crate) fn require_program(&self) -> Result<(), AgentError> {
        // A path may be one in the work folder.
        match self.program().filter(|program| !program.contains('/') || program.starts_with('/')) {
            Some(program) if which::which(&program).is_err() => Err(AgentError::NotFound(program)),
            _ => Ok(()),
        }
    }
}

fn in_shell(line: &str) -> Vec<String> {
    ["sh", "-c", line].map(String::from).into()
}

/// Removes `--flag VALUE` or `--flag=VALUE`, under any of its names, and gives the value.
pub(crate) fn take_flag(flags: &mut Vec<String>, names: &[&str]) -> Option<String> {
    let is_it = |flag: &String| names.contains(&flag.split('=').next().unwrap_or_default());
    let place = flags.iter().position(is_it)?;
    match flags.get(place)?.split_once('=').map(|(_, value)| value.to_owned()) {
        Some(value) => {
            flags.remove(place);
            Some(value)
        }
        None if place + 1 < flags.len() => flags.drain(place..=place + 1).next_back(),
        None => None,
    }
}
