//! `launchpad gate`

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_entering::{TRANSCRIPT_FILE, find_base};
use hotpod_gate::{Run, Target};
use hotpod_git::Git;
use hotpod_pods::POD_FILE;
use hotpod_primitives::{Digest, RoundRef, Slug};
use hotpod_wire::transcript::{GateResult, Runner, Transcript};
use serde::Serialize;

use crate::checking;
use crate::context::{Context, repository};
use crate::failure::{Failure, Outcome};
use crate::progress::Activity;

/// Run a round's checks on HEAD, in the sandbox, and write the transcript
#[derive(clap::Args)]
#[command(after_help = "Exits 0 on a pass, 1 on a fail, and 3 when this machine is at fault.")]
pub struct Arguments {
    /// The round, as <slug>/<n> [default: the one this clone was entered in]
    #[arg(value_name = "REF", conflicts_with = "base")]
    reference: Option<RoundRef>,
    /// The base commit, to run with no site
    #[arg(long, value_name = "SHA", requires_all = ["project", "round"])]
    base: Option<String>,
    /// The pod's slug, with --base
    #[arg(long, value_name = "SLUG", requires = "base")]
    project: Option<Slug>,
    /// The round's number, with --base
    #[arg(long, value_name = "N", requires = "base", value_parser = clap::value_parser!(u32).range(1..))]
    round: Option<u32>,
    /// Where to write the transcript [default: gate-transcript.json]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Gated<'a> {
    #[serde(flatten)]
    transcript: &'a Transcript,
    transcript_hash: Digest,
    file: String,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let git = repository(Path::new("."))?;
    let file = arguments.out.clone().unwrap_or_else(|| git.dir().join(TRANSCRIPT_FILE));
    let target = target(context, &git, &arguments)?;
    // An earlier run's transcript must not pass for this one's, should this one give none.
    let is_plain = file.symlink_metadata().is_ok_and(|found| found.is_file());
    if is_plain
        && fs::read(&file).is_ok_and(|old| serde_json::from_slice::<Transcript>(&old).is_ok())
    {
        fs::remove_file(&file).map_err(|error| Failure::file(&file, error))?;
    }
    // Only a courtesy: git has no status for a checkout that another user owns.
    let uncommitted = hotpod_entering::uncommitted(&git).unwrap_or_default();
    if let Some(path) = uncommitted.first() {
        context.ui.warn(format!(
            "The gate checks HEAD: uncommitted changes, such as {path}, are left out."
        ));
    }
    let transcript = checked(context, &git, &target)?.transcript;
    let text = transcript.text();
    let written = match arguments.out {
        Some(_) => fs::write(&file, text),
        // The pod may have committed a link by this name, so it is replaced, not written through.
        None => hotpod_durable::write(&file, text.as_bytes()),
    };
    written.map_err(|error| Failure::file(&file, error))?;

    let result = transcript.result;
    let file = file.display().to_string();
    let gated = Gated { transcript: &transcript, transcript_hash: transcript.hash(), file };
    context.ui.result(&gated, || {
        format!("{}: {result}. The transcript is in {}.", target.round, gated.file)
    })?;
    match result {
        GateResult::Pass => Ok(()),
        GateResult::Fail => {
            Err(Failure::refused("gate_failed", "The entry does not pass the gate.")
                .hint("Fix it, commit, and run the gate again."))
        }
    }
}

/// Runs the gate, showing each check's verdict. A check that fails is no error here.
pub fn checked(context: &Context, git: &Git, target: &Target) -> Outcome<Run> {
    let gate = checking::gate(context)?;
    let mut activity = Activity::new(context.ui);
    let run = gate.run(git, target, &mut |step| activity.gate_with_verdicts("", step))?;
    activity.gate_ended(&run);
    Ok(run)
}

fn target(context: &Context, git: &Git, arguments: &Arguments) -> Outcome<Target> {
    let commit =
        git.head()?.ok_or(Failure::refused("uncommitted", "This repository has no commit."))?;
    if let (Some(base), Some(project), Some(number)) =
        (&arguments.base, &arguments.project, arguments.round)
    {
        let base = find_base(git, base)?;
        // With no site to ask, the caps are those that the base's pod file would pin.
        let pod = git
            .file(base, POD_FILE, hotpod_pods::POD_FILE_BYTES)?
            .and_then(|bytes| hotpod_pods::parse(&bytes).ok());
        let runner =
            pod.map(|pod| pod.plan.settings.pinned_runner(Runner::HOST)).unwrap_or_default();
        return Ok(Target { round: RoundRef::new(project.clone(), number), base, commit, runner });
    }
    let round = match &arguments.reference {
        Some(round) => round.clone(),
        None => entered_round(git)?,
    };
    Ok(hotpod_entering::target(git, &context.anyone()?.public_round(&round)?.facts, commit)?)
}

fn entered_round(git: &Git) -> Outcome<RoundRef> {
    hotpod_entering::entered_round(git)?.ok_or_else(|| {
        Failure::usage("This clone does not say which round it is for.").hint(
            "Name it: `launchpad gate <slug>/<n>`, or with no site `launchpad gate --base SHA --project SLUG --round N`.",
        )
    })
}
