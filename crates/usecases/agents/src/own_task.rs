//! Runs on the person's own task, where the prompt is theirs and a command may be a shell's line.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use hotpod_process::Process;
use hotpod_sandbox::{End, Mount, inside};

use crate::{Agent, AgentError, Ran, Task};

/// Runs `"$@"`, and ends its process group once the file `$0` appears or this program is gone.
const WATCHED: &str = r#"(while [ ! -e "$0" ] && kill -0 $PPID; do sleep 0.1; done; kill -KILL 0) >/dev/null 2>&1 & exec "$@""#;
/// The sandbox has these already, or must not have the machine's.
const SYSTEM: [&str; 8] = ["/bin", "/dev", "/etc", "/lib", "/proc", "/sbin", "/sys", "/usr"];

impl Agent {
    /// Like [`Self::run`]. What the line of an `sh -c` names is shown too, read-only: programs on
    /// `PATH`, and files and folders by their absolute paths.
    pub fn run_line(&self, task: &Task) -> Result<Ran, AgentError> {
        let [shell, flag, line] = task.command else { return self.run(task) };
        let home = env::home_dir().unwrap_or_default();
        let (mut rewritten, mut mounts, mut programs) = (String::new(), Vec::new(), Vec::new());
        for (word, mark) in words(line) {
            let path = match word.strip_prefix("~/").or(word.strip_prefix("$HOME/")) {
                Some(rest) => home.join(rest),
                None => PathBuf::from(word),
            };
            if !word.contains('/') && which::which(word).is_ok() {
                programs.push(word);
            }
            if is_showable(&path, &home)
                && !self.2.hidden.iter().any(|hidden| overlap(&path, hidden))
            {
                let inside = place_of(&path);
                rewritten += &inside.to_string_lossy();
                mounts.push(Mount::read_only(path, inside.components().collect::<PathBuf>()));
            } else {
                rewritten += word;
            }
            rewritten += mark;
        }
        mounts.sort_by(|one, other| one.inside.cmp(&other.inside));
        mounts.dedup_by(|later, earlier| later.inside.starts_with(&earlier.inside));
        let command = [shell.clone(), flag.clone(), rewritten];
        self.run_showing(&Task { command: &command, ..*task }, &programs, mounts)
    }

    /// With all of the person's files, and their environment apart from Hotpod's own keys.
    pub fn run_unconfined(&self, task: &Task) -> Result<Ran, AgentError> {
        for path in task.readable {
            let link = task.folder.join(path.file_name().unwrap_or_default());
            std::os::unix::fs::symlink(path, link)?;
        }
        let stop = self.0.path(inside::STOP.trim_start_matches('/'));
        let mut command = Command::new("sh");
        command.args(["-c", WATCHED]).arg(&stop).args(task.command).current_dir(task.folder);
        let ours = |name: &str| {
            ["LAUNCHPAD_", "HOTPOD_", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(ours)) {
            command.env_remove(name);
        }
        let finished =
            Process::new(command, task.time).stdin(task.prompt.as_bytes()).keep(8 << 20).run()?;
        let end = match finished.end {
            hotpod_process::End::Exited(code) => End::Exited(code),
            _ if fs::exists(&stop)? => End::Stopped,
            hotpod_process::End::Signalled(signal) => End::Exited(128 + signal),
            hotpod_process::End::TimedOut => End::TimedOut,
            hotpod_process::End::Flooded => End::Flooded,
        };
        let mut secrets = crate::Secrets::default();
        for name in task.variables {
            secrets.add(name, &env::var(name).unwrap_or_default());
        }
        Ok(Ran { end, log: finished.stderr.text(), stdout: finished.stdout.bytes, secrets })
    }
}

/// A line's words, each with the mark that ends it. A quoted path that exists is one, spaces and all.
fn words(line: &str) -> Vec<(&str, &str)> {
    let (mut found, mut rest) = (Vec::<(&str, &str)>::new(), line);
    while !rest.is_empty() {
        let quote = found.last().map(|(_, mark)| *mark).filter(|mark| ["'", "\""].contains(mark));
        let quoted = quote.and_then(|quote| Some(rest.split_once(quote)?.0));
        let is_mark = |c: char| c.is_ascii_whitespace() || "'\"`;&|<>()=".contains(c);
        let end =
            match quoted.filter(|path| Path::new(path).is_absolute() && Path::new(path).exists()) {
                Some(path) => path.len(),
                None => rest.find(is_mark).unwrap_or(rest.len()),
            };
        let (word, after) = rest.split_at(end);
        let (mark, after) = after.split_at(after.len().min(1));
        found.push((word, mark));
        rest = after;
    }
    found
}

fn overlap(one: &Path, other: &Path) -> bool {
    let real = one.canonicalize().ok().zip(other.canonicalize().ok());
    real.is_some_and(|(one, other)| one.starts_with(&other) || other.starts_with(&one))
}

fn is_showable(path: &Path, home: &Path) -> bool {
    let is_whole = |path: &Path| home.starts_with(path) || path.components().count() < 3;
    path.is_absolute()
        && !SYSTEM.iter().any(|folder| path.starts_with(folder))
        && path
            .canonicalize()
            .is_ok_and(|real| real.is_file() || (real.is_dir() && !is_whole(&real)))
}

/// Its own path, unless the sandbox has another use for that.
fn place_of(path: &Path) -> PathBuf {
    let taken = [inside::WORK, "/agent", "/out"].iter().any(|folder| path.starts_with(folder));
    if taken { format!("/host{}", path.display()).into() } else { path.into() }
}
