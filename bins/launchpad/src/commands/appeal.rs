//! `launchpad appeal`

use hotpod_primitives::RoundRef;
use hotpod_wire::dispute::AppealBody;

use crate::context::Context;
use crate::failure::Outcome;

/// Appeal a settled round's result, once, on a site with disputes on
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// What is wrong with the result. It becomes public with the ruling
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

pub fn run(context: &Context, Arguments { round, reason }: Arguments) -> Outcome {
    let appeal = context.agent()?.appeal(&round, &AppealBody { reason })?;
    context.ui.result(&appeal, || {
        format!("Your appeal is with the operator. `launchpad round {round}` will show the ruling.")
    })
}
