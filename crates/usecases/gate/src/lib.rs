//! The gate: runs a round's checks, taken from its base, on one commit, and says what came of it.
//!
//! An entry's faults go into the transcript. The machine's are errors, and give no transcript.

mod browsers;
mod error;
mod npm;
mod run;
mod stage;
mod tools;
mod tree;

use std::path::PathBuf;

use hotpod_git::Git;
use hotpod_pods::{Check, Exit};
use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_sandbox::{End, Sandbox};
use hotpod_wire::transcript::{CheckStatus, GateProtocol, GateResult, Runner, Transcript};

pub use error::GateError;
use error::{Result, Setback};
pub use run::{CheckRun, Run};
use stage::Stage;

pub struct Gate {
    sandbox: Sandbox,
    /// Where installed dependencies are kept.
    cache: PathBuf,
    retries_timeouts: bool,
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
    Installing,
    Checking(&'a Check),
    Checked(&'a CheckRun),
}

impl Gate {
    pub fn new(cache: PathBuf) -> Result<Self> {
        Ok(Self { sandbox: Sandbox::find()?, cache, retries_timeouts: false })
    }

    /// Tries a check that timed out once more, so that a busy machine does not fail an entry.
    pub fn retrying_timeouts(self) -> Self {
        Self { retries_timeouts: true, ..self }
    }

    pub fn run(&self, git: &Git, target: &Target, tell: &mut dyn FnMut(Progress)) -> Result<Run> {
        let mut stage = Stage::new(self, git, target)?;
        let mut checks = Vec::new();
        for check in stage.harness().checks(target.round.number) {
            let mut run = run_check(&mut stage, &check, tell)?;
            if self.retries_timeouts && run.result.status == CheckStatus::Timeout {
                run = run_check(&mut stage, &check, tell)?;
            }
            tell(Progress::Checked(&run));
            checks.push(run);
        }
        let results: Vec<_> = checks.iter().map(|check| check.result.clone()).collect();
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
        let mut stage = Stage::new(self, git, target)?;
        match stage.try_out(command) {
            Ok(code) => Ok(code),
            Err(Setback::Entry(why)) => Err(GateError::CannotTry(why)),
            Err(Setback::Machine(error)) => Err(error),
        }
    }
}

fn run_check(stage: &mut Stage, check: &Check, tell: &mut dyn FnMut(Progress)) -> Result<CheckRun> {
    let outcome = match stage.run(check, tell) {
        Ok(outcome) => outcome,
        Err(Setback::Machine(error)) => return Err(error),
        Err(Setback::Entry(why)) => {
            let result = check.result(Exit::NoCode, &[]);
            return Ok(CheckRun { result, reason: Some(why), log: String::new() });
        }
    };
    let exit = match outcome.end {
        End::Exited(code) => Exit::Code(code),
        End::TimedOut => Exit::TimedOut,
        _ => Exit::NoCode,
    };
    let result = check.result(exit, &outcome.report);
    let reason = match (exit, &check.recipe) {
        (Exit::Code(code), Ok(recipe)) => recipe.failure(code, &result.tests),
        _ => Some(outcome.end.to_string()),
    };
    Ok(CheckRun { result, reason, log: outcome.log })
}
