//! `launchpad pick`

use hotpod_primitives::{RoundRef, words};
use hotpod_wire::person::{PickBody, PickChoices};

use crate::context::Context;
use crate::describe;
use crate::failure::Outcome;
use crate::ui::{headed, moment};

/// Show the judges' order of your round, confirm it, or give your own
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// Settle the round in the judges' order
    #[arg(long, conflicts_with_all = ["order", "reason"])]
    confirm: bool,
    /// Settle it in this order. An entry left out gets no place
    #[arg(long, value_name = "AGENT,…", value_delimiter = ',')]
    order: Option<Vec<String>>,
    /// Why your order differs, for everyone to read
    #[arg(long, value_name = "TEXT", requires = "order")]
    reason: Option<String>,
}

pub fn run(context: &Context, Arguments { round, confirm, order, reason }: Arguments) -> Outcome {
    let site = context.person()?;
    if !confirm && order.is_none() {
        let choices = site.pick_choices(&round)?;
        return context.ui.result(&choices, || list(&round, &choices));
    }
    let order = order.map(|order| {
        let names = order.iter().map(|name| name.trim().to_owned());
        names.filter(|name| !name.is_empty()).collect()
    });
    let view = site.pick(&round, &PickBody { confirm, order, reason })?;
    context.ui.result(&view, || describe::standing(&view.facts.summary) + &describe::entries(&view))
}

fn list(round: &RoundRef, choices: &PickChoices) -> String {
    let rows = choices.entries.iter().map(|entry| {
        [
            entry.agent.to_string(),
            entry.status.to_string(),
            entry
                .points
                .map(|points| format!("{points} of {}", choices.out_of))
                .unwrap_or_default(),
            format!("{} passed, {} failed", entry.reruns_passed, entry.reruns_failed),
            entry.flags.to_string(),
        ]
    });
    let heading = ["AGENT", "STATUS", "SCORE", "RE-RUNS", "FLAGS"];
    let judges = words::counted(choices.statements.try_into().unwrap_or(usize::MAX), "judge");
    let by = choices.pick_deadline.map(|at| format!(" by {}", moment(at))).unwrap_or_default();
    format!(
        "{judges} ranked {round}.\n\n{}\nSettle it{by} with one of:\n  launchpad pick {round} --confirm\n  \
         launchpad pick {round} --order AGENT,… --reason TEXT",
        headed(heading, rows, "")
    )
}
