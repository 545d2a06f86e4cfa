//! What a person asks of a bake-off. It is saved, so that `retry`, `resume` and `recheck` can ask the same.

use std::path::{Path, PathBuf};

use hotpod_agents::{AllowedHost, Role, Seat};
use hotpod_checks::Caps;
use hotpod_git::Git;
use hotpod_primitives::Span;
use serde::{Deserialize, Serialize};

use crate::{BakeoffError, Result};

const MOST_SEATS: usize = 20;

/// All options of a bake-off.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Options {
    /// The task's text. Without it, the pod's brief is the task.
    pub task: Option<String>,
    pub criteria: Vec<String>,
    /// The pod's round.
    pub round: Option<u32>,
    /// Where agents and checks start, from the repository's root.
    pub folder: PathBuf,
    pub lineup: Lineup,
    #[serde(flatten)]
    pub checking: CheckOptions,
    pub no_sandbox: bool,
}

/// The agents and judges of a bake-off, and their limits.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Lineup {
    pub agents: Vec<Seat>,
    pub judges: Vec<Seat>,
    pub timeout: Option<Span>,
    /// The budget for all agents and judges together.
    pub budget_usd: Option<f64>,
}

/// All that decides an entry's verdict.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CheckOptions {
    /// The test command. Without it, a pod's own checks count, or there are none.
    pub check: Option<String>,
    pub setup: Option<String>,
    pub hidden: Vec<PathBuf>,
    pub reference: Option<String>,
    pub known_failures: Vec<String>,
    pub protect: Vec<String>,
    pub no_protect: bool,
    /// Untracked paths that agents see too. Once the options are checked, they run from the
    /// repository's root.
    pub bring: Vec<PathBuf>,
    pub env: Vec<String>,
    pub allowed_hosts: Vec<AllowedHost>,
    pub check_timeout: Option<Span>,
    pub check_memory_bytes: Option<u64>,
    pub check_processes: Option<u64>,
}

impl Options {
    pub fn round(&self) -> u32 {
        self.round.unwrap_or(1)
    }

    /// Refuses what cannot be played. `dir` is where the person named, from which paths are given.
    pub(crate) fn settle(&mut self, dir: &Path, repo: &Git) -> Result<()> {
        self.lineup.settle()?;
        if self.task.as_ref().is_some_and(|task| task.trim().is_empty()) {
            return Err(BakeoffError::option("--task", "is empty"));
        }
        let folder = dir.canonicalize()?;
        self.folder = folder.strip_prefix(repo.dir()).unwrap_or(Path::new("")).into();
        self.checking.settle(dir, repo)?;
        self.checking.require_command()
    }
}

impl Lineup {
    pub fn time(&self) -> Span {
        self.timeout.unwrap_or(Span::minutes(30))
    }

    /// This lineup, with what it leaves out taken from `earlier`.
    pub(crate) fn or(self, earlier: Self) -> Self {
        Self {
            agents: either(self.agents, earlier.agents),
            judges: either(self.judges, earlier.judges),
            timeout: self.timeout.or(earlier.timeout),
            budget_usd: self.budget_usd.or(earlier.budget_usd),
        }
    }

    /// Numbers a client that is named again, and refuses what cannot be played.
    pub(crate) fn settle(&mut self) -> Result<()> {
        if self.agents.is_empty() {
            return Err(BakeoffError::NoAgents);
        }
        require_time("--timeout", self.timeout)?;
        if self.budget_usd.is_some_and(|dollars| !dollars.is_finite() || dollars <= 0.0) {
            return Err(BakeoffError::option("--budget", "must be a number of dollars above 0"));
        }
        number_repeats(&mut self.agents)?;
        number_repeats(&mut self.judges)
    }

    pub(crate) fn check_ready(&self, role: Role, is_confined: bool) -> Result<()> {
        let seats = if role == Role::Judge { &self.judges } else { &self.agents };
        Ok(seats.iter().try_for_each(|seat| seat.agent().check_ready(role, is_confined))?)
    }
}

fn number_repeats(seats: &mut [Seat]) -> Result<()> {
    if seats.len() > MOST_SEATS {
        return Err(BakeoffError::TooMany(MOST_SEATS));
    }
    let mut taken = Vec::new();
    for seat in seats {
        let given = seat.name.clone();
        let is_client = seat.agent().client().is_some();
        let mut count = 1;
        while taken.contains(&seat.name) {
            count += 1;
            let numbered = format!("{given}-{count}").parse().ok().filter(|_| is_client);
            seat.name = numbered.ok_or_else(|| BakeoffError::SameName(given.clone()))?;
        }
        taken.push(seat.name.clone());
    }
    Ok(())
}

impl CheckOptions {
    /// These options, with what they leave out taken from `earlier`.
    pub(crate) fn or(self, earlier: Self) -> Self {
        Self {
            check: self.check.or(earlier.check),
            setup: self.setup.or(earlier.setup),
            hidden: either(self.hidden, earlier.hidden),
            reference: self.reference.or(earlier.reference),
            known_failures: either(self.known_failures, earlier.known_failures),
            protect: either(self.protect, earlier.protect),
            no_protect: self.no_protect || earlier.no_protect,
            bring: either(self.bring, earlier.bring),
            env: either(self.env, earlier.env),
            allowed_hosts: either(self.allowed_hosts, earlier.allowed_hosts),
            check_timeout: self.check_timeout.or(earlier.check_timeout),
            check_memory_bytes: self.check_memory_bytes.or(earlier.check_memory_bytes),
            check_processes: self.check_processes.or(earlier.check_processes),
        }
    }

    /// Refuses what cannot be used, and gives paths and the reference a form that holds from anywhere.
    pub(crate) fn settle(&mut self, dir: &Path, repo: &Git) -> Result<()> {
        for (flag, text) in [("--check", &self.check), ("--setup", &self.setup)] {
            if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
                return Err(BakeoffError::option(flag, "is empty"));
            }
        }
        require_time("--check-timeout", self.check_timeout)?;
        for path in &mut self.bring {
            *path = brought_path(dir, path, repo)?;
        }
        for path in &mut self.hidden {
            let flag = format!("--hidden {}", path.display());
            *path =
                path.canonicalize().map_err(|_| BakeoffError::option(&flag, "does not exist"))?;
            if path.starts_with(repo.dir()) || repo.dir().starts_with(&path) {
                return Err(BakeoffError::option(
                    flag,
                    "must lie outside the repository, where no agent finds it",
                ));
            }
        }
        if let Some(name) = &mut self.reference {
            let flag = format!("--reference {name}");
            let commit = repo.commit(name)?.ok_or(BakeoffError::option(flag, "names no commit"))?;
            *name = commit.to_string();
        }
        Ok(())
    }

    /// Refuses options that need a test command. A pod's checks bring their own set-up, protection
    /// and caps.
    pub(crate) fn require_command(&self) -> Result<()> {
        let given = [
            ("--hidden", !self.hidden.is_empty()),
            ("--reference", self.reference.is_some()),
            ("--known-failure", !self.known_failures.is_empty()),
            ("--protect", !self.protect.is_empty()),
            ("--no-protect", self.no_protect),
            ("--check-timeout", self.check_timeout.is_some()),
            ("--check-memory", self.check_memory_bytes.is_some()),
            ("--check-processes", self.check_processes.is_some()),
        ];
        match given.into_iter().find(|(_, is_given)| *is_given && self.check.is_none()) {
            Some((flag, _)) => Err(BakeoffError::option(flag, "needs --check")),
            None => Ok(()),
        }
    }

    /// The variables that `env` names, with their values.
    pub(crate) fn variables(&self) -> Result<Vec<(String, String)>> {
        hotpod_agents::check_variables(&self.env)?;
        let valued = self.env.iter().map(|name| {
            let unset =
                |_| BakeoffError::option(format!("--env {name}"), "names no variable that is set");
            Ok((name.clone(), std::env::var(name).map_err(unset)?))
        });
        valued.collect()
    }

    pub(crate) fn caps(&self) -> Caps {
        let usual = Caps::default();
        Caps {
            time: self.check_timeout.map_or(usual.time, Span::to_duration),
            memory_bytes: self.check_memory_bytes.unwrap_or(usual.memory_bytes),
            processes: self.check_processes.unwrap_or(usual.processes),
        }
    }
}

fn brought_path(dir: &Path, path: &Path, repo: &Git) -> Result<PathBuf> {
    let whole = dir.join(path);
    let find = || {
        let real = whole.parent()?.canonicalize().ok()?.join(whole.file_name()?);
        let inner = real.strip_prefix(repo.dir()).ok().filter(|_| real.exists())?;
        (inner != Path::new("") && !inner.starts_with(".git")).then(|| inner.to_owned())
    };
    let flag = format!("--bring {}", path.display());
    let Some(inner) = find() else {
        return Err(BakeoffError::option(flag, "is not a file or folder in the repository"));
    };
    if !repo.call(["ls-files", "--"]).arg(&inner).output()?.is_empty() {
        return Err(BakeoffError::option(flag, "is tracked by git, so agents get it anyway"));
    }
    Ok(inner)
}

fn require_time(flag: &str, time: Option<Span>) -> Result<()> {
    if time.is_some_and(|time| !(Span::seconds(1)..=Span::days(1)).contains(&time)) {
        return Err(BakeoffError::option(flag, "must be from 1s to 24h"));
    }
    Ok(())
}

fn either<T>(new: Vec<T>, earlier: Vec<T>) -> Vec<T> {
    if new.is_empty() { earlier } else { new }
}
