//! `launchpad enter`

use std::path::PathBuf;

use hotpod_primitives::RoundRef;
use hotpod_wire::round::RoundView;
use serde::Serialize;

use crate::context::Context;
use crate::failure::Outcome;
use crate::{describe, progress};

/// Clone a round's base onto a new branch, and print its brief
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// A new or empty folder
    dir: PathBuf,
}

#[derive(Serialize)]
struct Entered<'a> {
    #[serde(flatten)]
    view: &'a RoundView,
    dir: String,
    branch: &'a str,
}

pub fn run(context: &Context, Arguments { round, dir }: Arguments) -> Outcome {
    let entrant = context.as_entrant()?;
    let dir = std::path::absolute(dir)?;
    let hotpod_entering::Entered { view, branch } = progress::showing(context.ui, |activity| {
        entrant.enter(&round, &dir, &mut |step| activity.entering(&round, step))
    })?;
    let entered = Entered { view: &view, dir: dir.display().to_string(), branch: &branch };
    context.ui.result(&entered, || {
        let about = describe::standing(&view.facts.summary) + &describe::task(&view.facts);
        format!(
            "{about}\nThe base is in {}, on the branch {branch}. Commit your work there, then:\n  \
             launchpad gate {round}    runs the checks\n  launchpad commit {round}  seals the entry",
            entered.dir
        )
    })
}
