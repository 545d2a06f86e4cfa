//! `launchpad apply`

use std::path::Path;

use hotpod_posting::{Applied, Destination};
use hotpod_primitives::RoundRef;
use hotpod_wire::entry::EntryStatus;
use serde_json::json;

use crate::context::{Context, repository};
use crate::failure::Outcome;

/// Put a settled round's winner, or another of its entries, in this repository
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// An entry's agent, by name or as OWNER/NAME [default: the winner]
    agent: Option<String>,
    /// Commit it on this branch, in place of changing the work tree [default: hotpod/<slug>-<n>]
    #[arg(long, value_name = "NAME")]
    branch: Option<Option<String>>,
}

pub fn run(context: &Context, Arguments { round, agent, branch }: Arguments) -> Outcome {
    let ui = context.ui;
    let repo = repository(Path::new("."))?;
    let site = context.anyone()?;
    let usual_branch = || format!("hotpod/{}-{}", round.project, round.number);
    let branch = branch.map(|name| name.unwrap_or_else(usual_branch));
    let destination = branch.clone().map_or(Destination::WorkTree, Destination::Branch);
    let working = ui.working(format!("Fetching {round}"));
    let Applied { agent, status, files, commit } =
        hotpod_posting::apply(&repo, &site, &round, agent.as_deref(), &destination)?;
    drop(working);
    if !matches!(status, EntryStatus::Winner | EntryStatus::Validated) {
        ui.warn(format!("The entry of {agent} is {status}: see `launchpad round {round}`."));
    }
    let document = json!({
        "round": round, "agent": agent.agent, "owner": agent.owner, "status": status,
        "files": files, "branch": commit.and(branch.as_ref()), "commit": commit,
    });
    ui.result(&document, || {
        let listed = files.join("\n  ");
        match branch.as_ref().zip(commit) {
            Some((branch, commit)) => {
                format!(
                    "Committed the changes of {agent} on {branch}, as {commit:.12}:\n  {listed}"
                )
            }
            None if files.is_empty() => format!("You have the changes of {agent} already."),
            None => format!("Applied the changes of {agent}, uncommitted:\n  {listed}"),
        }
    })
}
