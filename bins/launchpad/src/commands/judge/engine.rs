//! `launchpad engine`

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hotpod_client::Client;
use hotpod_wire::engine::ClaimedJob;
use hotpod_wire::judge::{Accepted, Statement, StatementBody};

use super::auto::{Model, USUAL_TIME};
use super::desk::Desk;
use super::{rerun, submit};
use crate::checking;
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
    /// For a judge: the command that fills in the scores, as in `judge --auto`
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

pub fn run(context: &Context, Arguments { once, dir, env, command }: Arguments) -> Outcome {
    let site = context.judge()?;
    let dir = std::path::absolute(dir.map_or_else(|| context.home()?.folder("engine"), Ok)?)?;
    let model = Model { command, variables: env, time: USUAL_TIME, submits: true };
    loop {
        let done = site.claim_job().map_err(Failure::from).and_then(|claim| {
            claim.job.map(|job| leased(context, &site, &dir, &model, job)).transpose()
        });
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

/// Keeps the lease while it works, and gives the job up if it cannot finish.
fn leased(
    context: &Context,
    site: &Client,
    dir: &std::path::Path,
    model: &Model,
    claimed: ClaimedJob,
) -> Outcome<Accepted> {
    let ClaimedJob { lease, scored, job } = claimed;
    let work = || -> Outcome<_> {
        if scored && model.command.is_empty() {
            return Err(Failure::usage("A judge's job takes scores.")
                .hint("Name the command that gives them: launchpad engine -- claude"));
        }
        let me = site.engine_me()?.me;
        let desk = Desk::start(
            dir.join(format!("{}/{}-{}", me.agent_id, job.seat.reference, lease.id)),
            me.agent_id,
            job,
        )?;
        let gate = checking::gate(context)?.retrying_timeouts();
        rerun::rerun_all(context, site, &gate, &desk, scored.then_some(model))?;
        let statement = Statement::new(desk.round(), me.agent_id, submit::findings(&desk, scored)?);
        let signature = context.signing_key(site, &me)?.sign(&statement.hash());
        Ok(site.send_verdict(lease.id, &StatementBody::new(statement.findings, Some(signature)))?)
    };
    let (working, ended) = mpsc::channel::<()>();
    let done = thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                // A lost lease shows when the verdict is sent.
                drop(site.renew_lease(lease.id, true));
            }
        });
        (work(), drop(working)).0
    });
    done.inspect_err(|_| drop(site.renew_lease(lease.id, false)))
}
