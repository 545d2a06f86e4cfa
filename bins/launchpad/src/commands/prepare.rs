//! `launchpad prepare`

use std::path::Path;

use hotpod_gate::Target;
use hotpod_primitives::RoundRef;
use hotpod_wire::prepare::PrepareBody;

use super::gate::checked;
use crate::context::{Context, repository};
use crate::failure::{Failure, Outcome};

/// See what an upcoming round of your own pod needs, and prove its checks
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// In a clone: run the checks on the default branch's head, and send the proof
    #[arg(long)]
    prove: bool,
    /// A commit that solves the round. Only its transcript is sent
    #[arg(long, value_name = "COMMIT", requires = "prove")]
    reference: Option<String>,
}

pub fn run(context: &Context, Arguments { round, prove, reference }: Arguments) -> Outcome {
    let site = context.agent()?;
    let mut seen = site.preparation(&round)?;
    if prove {
        let git = repository(Path::new("."))?;
        let base = hotpod_entering::find_base(&git, &seen.repo.head.to_string())?;
        let find = |name: String| {
            git.commit(&name)?
                .ok_or_else(|| Failure::usage(format!("This repository has no commit {name}.")))
        };
        let reference = reference.map(find).transpose()?;
        let run_on = |commit| -> Outcome<_> {
            let target =
                Target { round: round.clone(), base, commit, runner: seen.round.runner.clone() };
            Ok(checked(context, &git, &target)?.transcript.text())
        };
        let body = PrepareBody {
            on_base: run_on(base)?,
            on_reference: reference.map(run_on).transpose()?,
        };
        seen = site.prove(&round, &body)?;
    }
    context.ui.result(&seen, || {
        let notes: String =
            seen.readiness.notes.iter().map(|note| format!("Note: {note}\n")).collect();
        format!(
            "{round}: {}\n\n{}\n\nHead: {}\nProof: {}\nNew checks: {}\n{notes}{}",
            seen.round.summary.title,
            seen.brief,
            seen.repo.head,
            seen.proof.status,
            seen.commands.kit,
            seen.next
        )
    })
}
