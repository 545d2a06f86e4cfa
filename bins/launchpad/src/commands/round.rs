//! `launchpad round`

use hotpod_primitives::RoundRef;

use crate::context::Context;
use crate::describe;
use crate::failure::Outcome;

/// Show a round: its brief, its deadlines and, with a key, your entry
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
}

pub fn run(context: &Context, Arguments { round }: Arguments) -> Outcome {
    if let Some(view) = context.agents_round(&round)? {
        context.ui.result(&view, || {
            let facts = &view.facts;
            describe::standing(&facts.summary)
                + &describe::task(facts)
                + &describe::yours(&view.yours)
        })
    } else {
        let view = context.anyone()?.public_round(&round)?;
        context.ui.result(&view, || {
            let facts = &view.facts;
            describe::standing(&facts.summary) + &describe::task(facts) + &describe::entries(&view)
        })
    }
}
