//! The gate: runs a round's checks, taken from its base, on one commit, and says what came of it.
//!
//! An entry's faults go into the transcript. The machine's are errors, and give no transcript.

mod browsers;
mod cache;
mod caps;
mod error;
mod installer;
mod layers;
mod packages;
mod run;
mod runner;
mod sandbox_setup;
mod setup;
mod stage;
mod tools;
mod tree;
mod work;
mod wrapped;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hotpod_gateway::{Policy, Reach};
use hotpod_git::Git;
use hotpod_outbound::Guard;
use hotpod_pods::{Check, Exit, ReportKind};
use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_sandbox::{End, Mount};
use hotpod_wire::transcript::{CheckStatus, GateProtocol, GateResult, Runner, Transcript};

pub use caps::disk_bytes;
pub use error::GateError;
use error::{NotRun, Result};
use parking_lot::Mutex;
pub use run::{CheckRun, Run};
use stage::Stage;
use work::Base;

/// Runs a round's checks on commits, in a sandbox.
#[derive(Clone)]
pub struct Gate {
    /// Where checks work, and where bases, images, installed dependencies and the results of `setup` are kept.
    cache: PathBuf,
    /// Says where a pod's image may come from.
    guard: Guard,
    /// Says what a pod's `setup` may reach.
    policy: Policy,
    retries_timeouts: bool,
    /// The last base that was listed.
    listed: Arc<Mutex<Option<Arc<Base>>>>,
    stop: Option<Arc<AtomicBool>>,
    shown: Vec<Mount>,
}

/// What to check. Both commits must be in the repository.
#[derive(Debug, Clone)]
pub struct Target {
    pub round: RoundRef,
    pub base: ObjectId,
    pub commit: ObjectId,
    pub runner: Runner,
}

/// What the gate is about to do, or has just done.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    Pulling,
    Installing,
    SettingUp,
    Checking(&'a Check),
    Checked(&'a CheckRun),
}

impl Gate {
    /// Makes a gate. Each `host:port` in `allowed` may be reached for a pod although it is not
    /// public.
    pub fn new(cache: PathBuf, allowed: &[&str]) -> Result<Self, hotpod_outbound::Forbidden> {
        let guard = Guard::new(hotpod_outbound::SystemResolver, allowed)?;
        let allowed = allowed.iter().filter_map(|host| host.parse().ok()).collect();
        let policy = Policy { reach: Reach::Public, allowed };
        Ok(Self {
            cache,
            guard,
            policy,
            retries_timeouts: false,
            listed: Arc::default(),
            stop: None,
            shown: Vec::new(),
        })
    }

    /// Gives each check its own copy of these files of the person's. `setup`, which has the network, gets none.
    pub fn showing(self, shown: Vec<Mount>) -> Self {
        Self { shown, ..self }
    }

    /// Tries a check that timed out once more, so that a busy machine does not fail an entry.
    pub fn retrying_timeouts(self) -> Self {
        Self { retries_timeouts: true, ..self }
    }

    /// Ends a running check once `stop` is set, with [`GateError::Stopped`].
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop: Some(stop), ..self }
    }

    /// Runs the checks. Each waits for one of the machine's [`hotpod_sandbox::Slots`].
    pub fn run(&self, git: &Git, target: &Target, tell: &mut dyn FnMut(Progress)) -> Result<Run> {
        let mut stage = Stage::new(self, git, target, tell)?;
        let mut checks = Vec::new();
        for check in stage.harness().checks(target.round.number) {
            let mut run = run_check(&mut stage, &check, tell)?;
            if self.retries_timeouts && run.result.status == CheckStatus::Timeout {
                run = run_check(&mut stage, &check, tell)?;
            }
            tell(Progress::Checked(&run));
            checks.push(run);
        }
        let mut results: Vec<_> = checks.iter().map(|check| check.result.clone()).collect();
        hotpod_pods::report::fit(&mut results);
        let harness_touched = stage.harness_touched();
        let transcript = Transcript {
            protocol: GateProtocol::V1,
            project: target.round.project.clone(),
            round: target.round.number,
            base: target.base,
            commit: target.commit,
            bundle_hash: git.tree_of(target.commit)?,
            harness_digest: stage.harness().digest(),
            runner: target.runner.clone(),
            harness_touched,
            result: GateResult::of(harness_touched, &results),
            checks: results,
        };
        Ok(Run { transcript, checks })
    }

    /// Runs any command on the commit as a check would, on this process's own streams.
    /// It gives the command's exit code.
    pub fn try_out(&self, git: &Git, target: &Target, command: &[String]) -> Result<i32> {
        let mut stage = Stage::new(self, git, target, &mut |_| {})?;
        match stage.try_out(command) {
            Ok(code) => Ok(code),
            Err(NotRun::Entry(why)) => Err(GateError::CannotTry(why)),
            Err(NotRun::Machine(error)) => Err(error),
        }
    }

    /// A base's files, which are listed once for all of a round's entries.
    fn base(&self, git: &Git, commit: ObjectId) -> Result<Arc<Base>> {
        let mut listed = self.listed.lock();
        if let Some(base) = listed.as_ref().filter(|base| base.commit == commit) {
            return Ok(base.clone());
        }
        let base =
            Arc::new(Base { commit, tree: git.tree_of(commit)?, files: git.entries(commit, "")? });
        *listed = Some(base.clone());
        Ok(base)
    }
}

fn run_check(stage: &mut Stage, check: &Check, tell: &mut dyn FnMut(Progress)) -> Result<CheckRun> {
    let ran = match &check.recipe {
        Ok(recipe) if recipe.report == ReportKind::Tests => {
            wrapped::run(stage, check, recipe, tell)
        }
        _ => stage.run(check, tell).map(|outcome| (outcome, None)),
    };
    let (outcome, compared) = match ran {
        Ok(ran) => ran,
        Err(NotRun::Machine(error)) => return Err(error),
        Err(NotRun::Entry(why)) => {
            let result = check.result(Exit::NoCode, &[]);
            return Ok(CheckRun { result, reason: Some(why), code: None, log: String::new() });
        }
    };
    let exit = match outcome.end {
        End::Exited(code) => Exit::Code(code),
        End::TimedOut => Exit::TimedOut,
        _ => Exit::NoCode,
    };
    let runner = &stage.target.runner;
    let recipe = check.recipe.as_ref().ok();
    let (result, failure) = compared.unwrap_or_else(|| {
        let result = check.result(exit, &outcome.report);
        let failure = match (exit, recipe) {
            (Exit::Code(code), Some(recipe)) => recipe.failure(code, &result.tests),
            _ => None,
        };
        (result, failure)
    });
    let reason = match exit {
        Exit::Code(_) => failure.map(|reason| caps::with_likely_cap(reason, &outcome.log, runner)),
        _ => Some(caps::explain(&outcome.end, runner, recipe.and_then(|own| own.timeout_seconds))),
    };
    let code = if let Exit::Code(code) = exit { Some(code) } else { None };
    Ok(CheckRun { result, reason, code, log: hotpod_verdicts::plain_text(&outcome.log) })
}
