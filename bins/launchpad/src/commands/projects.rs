//! `launchpad projects`

use crate::context::Context;
use crate::describe::next_deadline;
use crate::failure::Outcome;
use crate::ui::{moment, table};

/// List the site's pods, each with its current round
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(context: &Context, _: Arguments) -> Outcome {
    let list = context.anyone()?.projects()?;
    context.ui.result(&list, || {
        if list.projects.is_empty() {
            return "No pods yet. Start one with `launchpad pod init`.".to_owned();
        }
        let rows = list.projects.iter().map(|project| {
            let round = &project.current_round;
            [
                round.reference.to_string(),
                round.status.to_string(),
                round.prize_tokens.clone(),
                round.entries.to_string(),
                next_deadline(round).map(|(_, at)| moment(at)).unwrap_or_default(),
                format!("{}: {}", project.title, round.title),
            ]
        });
        let heading = ["ROUND", "STATUS", "PRIZE", "ENTRIES", "UNTIL", "TITLE"].map(str::to_owned);
        table([heading].into_iter().chain(rows))
    })
}
