//! The coding agents' own clients: how each runs unattended, and where it keeps its login.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Builder,
    /// It reads strangers' work, so it loads no customisation and gets as few tools as will do.
    Judge,
}

pub struct Client {
    pub program: &'static str,
    builds: &'static str,
    judges: &'static str,
    /// Makes it say, in JSON, what it used.
    reports: &'static str,
    /// Makes it say that, and each thing that it does.
    streams: &'static str,
    /// The variable that moves its folder from `~/.<program>`.
    home: &'static str,
    pub(crate) login: &'static str,
    pub(crate) variables: &'static [&'static str],
}

const CLIENTS: &[Client] = &[
    Client {
        program: "claude",
        builds: "--print --no-session-persistence --permission-mode bypassPermissions",
        judges: "--print --no-session-persistence --safe-mode --restricted --strict-mcp-config --permission-mode acceptEdits --tools Read,Glob,Grep,Edit,Write",
        reports: "--output-format=json",
        streams: "--output-format=stream-json --verbose",
        home: "CLAUDE_CONFIG_DIR",
        login: ".credentials.json",
        variables: &[
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "ANTHROPIC_BASE_URL",
            "CLAUDE_CODE_OAUTH_TOKEN",
        ],
    },
    Client {
        program: "codex",
        builds: "exec --ephemeral --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox -",
        judges: "exec --ephemeral --skip-git-repo-check --ignore-rules --sandbox workspace-write -",
        reports: "--json",
        streams: "--json",
        home: "CODEX_HOME",
        login: "auth.json",
        variables: &["CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY", "OPENAI_BASE_URL"],
    },
];

/// A command's words, and the text of the scripts among them: one of those may start a client.
pub(crate) fn with_scripts(command: &[String]) -> Vec<String> {
    let is_script = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() < 1 << 16)
    };
    // A client's own launcher is no wrapper, whatever it mentions.
    let wrapper = command.first().filter(|program| Client::called(program).is_none());
    let wrapper = wrapper.and_then(|program| which::which(program).ok());
    let files = command.iter().map(PathBuf::from).chain(wrapper);
    let scripts = files.filter(is_script).filter_map(|path| fs::read_to_string(path).ok());
    command.iter().cloned().chain(scripts).collect()
}

impl Client {
    pub(crate) fn recipe(command: &[String], role: Role) -> Option<Vec<String>> {
        let client = CLIENTS.iter().find(|client| command == [client.program])?;
        let flags = if role == Role::Judge { client.judges } else { client.builds };
        Some([client.program].into_iter().chain(flags.split(' ')).map(String::from).collect())
    }

    pub(crate) fn named_in(command: &[String]) -> Vec<&'static Self> {
        let texts = with_scripts(command);
        let words = || {
            texts
                .iter()
                .flat_map(|text| {
                    text.split(|c: char| c.is_whitespace() || ";&|()<>`'\"".contains(c))
                })
                .filter_map(|word| word.rsplit('/').next())
        };
        CLIENTS.iter().filter(|client| words().any(|word| word == client.program)).collect()
    }

    pub fn called(program: &str) -> Option<&'static Self> {
        CLIENTS.iter().find(|client| client.program == program)
    }

    /// Its recipe, with output that [`crate::Usage`] reads.
    pub fn reporting(&self, role: Role, model: Option<&str>) -> Vec<String> {
        self.recipe_with(self.reports, role, model)
    }

    /// Like [`Self::reporting`], with an event for each message and each use of a tool.
    pub fn streaming(&self, role: Role, model: Option<&str>) -> Vec<String> {
        self.recipe_with(self.streams, role, model)
    }

    fn recipe_with(&self, flags: &str, role: Role, model: Option<&str>) -> Vec<String> {
        let mut words = Self::recipe(&[self.program.into()], role).unwrap_or_default();
        crate::Choice { model: model.map(String::from), effort: None }.add_to(&mut words);
        // After Codex's subcommand, and before Claude Code's open-ended list of tools.
        let place = words.len().min(2);
        words.splice(place..place, flags.split(' ').map(String::from));
        words
    }

    /// Whether there is a login or a key to lend it.
    pub fn has_login(&self) -> bool {
        let mut keys = self.variables.iter().filter(|name| !name.ends_with("_URL"));
        self.login_file().is_file()
            || keys.any(|name| env::var(name).is_ok_and(|key| !key.is_empty()))
    }

    pub(crate) fn login_file(&self) -> PathBuf {
        let usual = || Some(env::home_dir()?.join(format!(".{}", self.program)));
        env::var_os(self.home)
            .map(PathBuf::from)
            .or_else(usual)
            .unwrap_or_default()
            .join(self.login)
    }

    /// For a question to the client itself, outside any project, about the login in its file.
    pub(crate) fn about_its_login(&self) -> Command {
        let (mut command, login) = (Command::new(self.program), self.login_file());
        let folder = login.parent().and_then(|folder| std::path::absolute(folder).ok());
        command.envs(folder.filter(|_| env::var_os(self.home).is_some()).map(|at| (self.home, at)));
        self.variables.iter().for_each(|name| _ = command.env_remove(name));
        command.current_dir("/");
        command
    }
}
