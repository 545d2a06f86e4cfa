//! `launchpad engine`

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use hotpod_agents::AllowedHost;
use hotpod_judge::{Judge, Model};
use hotpod_wire::judge::Accepted;

use super::auto::{self, USUAL_TIME};
use super::rerun;
use crate::context::Context;
use crate::failure::{Failure, Outcome};

const PAUSE: Duration = Duration::from_secs(60);

/// Claim jobs as a verifier or a judge, re-run their entries, and send each verdict
#[derive(clap::Args)]
pub struct Arguments {
    /// Do one job, if there is one, and exit
    #[arg(long)]
    once: bool,
    /// Where to keep each job's folder [default: in LAUNCHPAD_HOME]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Pass this variable on to the command
    #[arg(long, value_name = "NAME", requires = "command")]
    env: Vec<String>,
    /// Let the command reach this host besides its model
    #[arg(long, value_name = "HOST[:PORT]", requires = "command")]
    allow_host: Vec<AllowedHost>,
    /// For a judge: the command that fills in the scores, as in `judge --auto`
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { once, dir, env, allow_host, command } = arguments;
    let judge = context.as_judge()?;
    let dir = match dir {
        Some(dir) => std::path::absolute(dir)?,
        None => context.home()?.folder("engine")?,
    };
    let model = match command.as_slice() {
        [] => None,
        command => Some(auto::model(command, env, allow_host, USUAL_TIME)?),
    };
    loop {
        let done = do_next_job(context, &judge, &dir, model.as_ref());
        let said = |accepted: &Accepted| format!("Sent the verdict on {}.", accepted.round);
        match done {
            done if once => {
                let done = done?;
                return context
                    .ui
                    .result(&done, || done.as_ref().map_or("There is no job.".into(), said));
            }
            Ok(Some(accepted)) => context.ui.note(said(&accepted)),
            Ok(None) => thread::sleep(PAUSE),
            Err(failure) if failure.code == "usage" || failure.status == Some(401) => {
                return Err(failure);
            }
            Err(failure) => {
                context.ui.warn(failure.message);
                thread::sleep(PAUSE);
            }
        }
    }
}

fn do_next_job(
    context: &Context,
    judge: &Judge,
    dir: &Path,
    model: Option<&Model>,
) -> Outcome<Option<Accepted>> {
    let Some(claimed) = judge.claim()? else { return Ok(None) };
    let is_scored = claimed.scored;
    let accepted = judge.do_claimed(claimed, dir, |judge_folder| {
        if is_scored && model.is_none() {
            return Err(Failure::usage("A judge's job takes scores.")
                .hint("Name the command that gives them: launchpad engine -- claude"));
        }
        let reruns = rerun::rerun_all(context, judge, judge_folder)?;
        if let (true, Some(model)) = (is_scored, model) {
            auto::score(context, model, judge_folder, &hotpod_judge::passed(&reruns))?;
        }
        Ok(())
    })?;
    Ok(Some(accepted))
}
