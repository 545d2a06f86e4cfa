//! One git process: its environment, limits and result.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use hotpod_primitives::ObjectId;
use hotpod_process::{End, Process};

use crate::slots::{LOCAL, Slots, TRANSFERS};
use crate::{Git, GitError, Result};

/// These say where git and its trusted certificates are installed, and change no answer.
const INHERITED: [&str; 3] = ["GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"];

/// How the variables start that say how the person signs in to a remote.
const LOGIN: [&str; 5] = ["GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_PROXY_", "SSH_ASKPASS"];

const ENVIRONMENT: [(&str, &str); 9] = [
    // Git 3 would make new repositories with SHA-256 and reftables.
    ("GIT_DEFAULT_HASH", "sha1"),
    ("GIT_DEFAULT_REF_FORMAT", "files"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_ATTR_NOSYSTEM", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("LC_ALL", "C"),
];

/// These outrank the repository's own configuration.
const CONFIGURATION: [(&str, &str); 9] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("core.attributesFile", "/dev/null"),
    ("credential.helper", ""),
    ("commit.gpgSign", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    // A container's checkout often has another owner, and the setting that allows it is ignored here.
    ("safe.directory", "*"),
    // Git 3 would not see the bare repository that it is started in.
    ("safe.bareRepository", "all"),
];

const OUTPUT_LIMIT_BYTES: u64 = 64 << 20;

#[must_use]
pub struct Call<'a> {
    command: Command,
    name: String,
    configuration: Vec<(String, String)>,
    input: Option<Box<dyn Read + Send + 'a>>,
    limit_bytes: Option<u64>,
    room_bytes: Option<u64>,
    timeout: Duration,
    slots: &'static Slots,
    interruptible: bool,
}

impl<'a> Call<'a> {
    pub(crate) fn new(git: &Git, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut command = Command::new("git");
        command.args(arguments).current_dir(&git.dir);
        for (name, _) in std::env::vars_os() {
            let ours = |name: &str| name.starts_with("GIT_") && !INHERITED.contains(&name);
            if name.to_str().is_some_and(ours) {
                command.env_remove(name);
            }
        }
        command.env_remove("SSH_ASKPASS").envs(ENVIRONMENT).envs(git.env.iter().cloned());
        let settings = CONFIGURATION.iter().map(|&(key, value)| (key.into(), value.into()));
        Self {
            name: command.get_args().next().unwrap_or_default().to_string_lossy().into_owned(),
            command,
            configuration: settings.chain(git.configuration.iter().cloned()).collect(),
            input: None,
            limit_bytes: None,
            room_bytes: None,
            timeout: Duration::from_secs(300),
            slots: &LOCAL,
            interruptible: false,
        }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// A setting for this call. It travels in the environment, which other users cannot read.
    pub fn config(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.configuration.push((key.into(), value.into()));
        self
    }

    pub fn stdin(mut self, input: impl Read + Send + 'a) -> Self {
        self.input = Some(Box::new(input));
        self
    }

    /// More output than this is [`GitError::TooLarge`]. The default is 64 MiB, unless it is streamed.
    pub fn limit(mut self, bytes: u64) -> Self {
        self.limit_bytes = Some(bytes);
        self
    }

    /// A repository folder that grows past this is [`GitError::TooLarge`].
    pub(crate) fn room(mut self, bytes: u64) -> Self {
        self.room_bytes = Some(bytes);
        // Git's children do the writing, and only a process group of its own ends them too.
        self.interruptible = false;
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Marks a call that goes at a peer's pace: it gets an hour, and a queue of its own.
    pub fn transfer(mut self) -> Self {
        self.slots = &TRANSFERS;
        self.timeout(Duration::from_secs(3600))
    }

    /// Lets Ctrl-C reach git, which would otherwise finish a clone or push after we are gone.
    pub(crate) fn interruptible(mut self) -> Self {
        self.interruptible = true;
        self
    }

    /// Reads the person's configuration after all, for a question about their own working tree.
    pub(crate) fn personal(mut self) -> Self {
        for name in ["GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"] {
            match std::env::var_os(name) {
                Some(value) => self.command.env(name, value),
                None => self.command.env_remove(name),
            };
        }
        self.configuration
            .retain(|(key, _)| !key.starts_with("safe.") && key != "core.attributesFile");
        self
    }

    /// Reaches one of the person's own remotes, with their settings, credential helpers and SSH
    /// command. Hooks stay off, and nothing is asked at a terminal.
    pub fn with_their_login(mut self) -> Self {
        for (name, value) in std::env::vars_os() {
            let is_login = |name: &str| LOGIN.iter().any(|start| name.starts_with(start));
            if name.to_str().is_some_and(is_login) {
                self.command.env(name, value);
            }
        }
        self.configuration.retain(|(key, _)| key != "credential.helper");
        self.personal().transfer()
    }

    pub fn run(self) -> Result<()> {
        self.stream(&mut io::sink())
    }

    pub fn output(self) -> Result<Vec<u8>> {
        Ok(self.collect(false)?.unwrap_or_default())
    }

    /// The output, or `None` when git answers "no" with exit code 1.
    pub fn answer(self) -> Result<Option<Vec<u8>>> {
        self.collect(true)
    }

    /// The output as text, without its last newline.
    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.output()?).trim_end_matches('\n').to_owned())
    }

    /// The object id that the output starts with.
    pub fn id(self) -> Result<ObjectId> {
        parse_id(&self.output()?)
    }

    pub fn stream(self, sink: &mut dyn Write) -> Result<()> {
        self.finish(sink, false).map(drop)
    }

    fn collect(mut self, may_say_no: bool) -> Result<Option<Vec<u8>>> {
        self.limit_bytes.get_or_insert(OUTPUT_LIMIT_BYTES);
        let mut output = Vec::new();
        Ok(self.finish(&mut output, may_say_no)?.then_some(output))
    }

    fn finish(self, sink: &mut dyn Write, may_say_no: bool) -> Result<bool> {
        let Self { mut command, name, .. } = self;
        command.env("GIT_CONFIG_COUNT", self.configuration.len().to_string());
        for (index, (key, value)) in self.configuration.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        let dir = command.get_current_dir().map(ToOwned::to_owned).unwrap_or_default();
        let limit = self.limit_bytes.unwrap_or(u64::MAX);
        let mut process =
            Process::new(command, self.timeout).stdout_to(sink).keep(2048).output_limit(limit);
        if let Some(input) = self.input {
            process = process.stdin(input);
        }
        if let Some(room) = self.room_bytes {
            let dir = dir.clone();
            process = process.flooded_when(move || bytes_in(&dir) > room);
        }
        if self.interruptible {
            process = process.interruptible();
        }
        let _slot = self.slots.take();
        let finished = process.run().map_err(|error| match error.kind() {
            ErrorKind::NotFound if dir.is_dir() => GitError::NotInstalled,
            ErrorKind::NotFound => {
                io::Error::new(error.kind(), format!("{} is not a folder", dir.display())).into()
            }
            _ => error.into(),
        })?;
        match finished.end {
            End::Exited(0) => Ok(true),
            End::Exited(1) if may_say_no => Ok(false),
            End::Exited(_) => {
                let message = finished.stderr.text().replace("fatal: ", "").trim().to_owned();
                if is_out_of_room(&message, &dir) {
                    let message = format!("git {name} ran out of room on the disk: {message}");
                    return Err(io::Error::new(ErrorKind::StorageFull, message).into());
                }
                Err(GitError::Rejected { command: name, message })
            }
            End::TimedOut => Err(GitError::TimedOut(name)),
            End::Flooded => {
                let limit = self.room_bytes.unwrap_or(limit);
                Err(GitError::TooLarge(format!("git {name} wrote over {limit} bytes")))
            }
            end @ End::Signalled(_) => Err(io::Error::other(format!("git {name} {end}")).into()),
        }
    }
}

/// Whether a full disk made git fail. Its earlier lines may quote a stranger, and its last does not
/// always give the cause, so the disk is asked too.
fn is_out_of_room(message: &str, dir: &Path) -> bool {
    const CAUSES: [&str; 3] =
        ["No space left on device", "Out of diskspace", "Disk quota exceeded"];
    const WRITING: [&str; 4] = ["write", "unable to create", "cannot create", "No space"];
    let is_full = || hotpod_durable::free_bytes(dir).is_ok_and(|free| free < 1 << 20);
    CAUSES.iter().any(|cause| message.ends_with(cause))
        || (WRITING.iter().any(|sign| message.contains(sign)) && is_full())
}

/// Counted in blocks, as a peer may send many small files.
fn bytes_in(dir: &Path) -> u64 {
    let files =
        walkdir::WalkDir::new(dir).into_iter().filter_map(|found| found.ok()?.metadata().ok());
    files.map(|file| file.len().next_multiple_of(4096)).sum()
}

/// The id that `output` starts with.
pub(crate) fn parse_id(output: &[u8]) -> Result<ObjectId> {
    let word = output.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    let id = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    id.ok_or_else(|| io::Error::other("the repository does not use SHA-1 object ids").into())
}
