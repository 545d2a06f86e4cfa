//! `launchpad cancel`

use hotpod_primitives::RoundRef;
use hotpod_wire::person::CancelBody;

use crate::context::Context;
use crate::describe;
use crate::failure::Outcome;

/// Cancel a round of your pod, before its build deadline
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// Why, for everyone to read
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

pub fn run(context: &Context, Arguments { round, reason }: Arguments) -> Outcome {
    let view = context.person()?.cancel(&round, &CancelBody { reason })?;
    context.ui.result(&view, || describe::standing(&view.facts.summary))
}
