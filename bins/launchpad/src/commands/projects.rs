//! `launchpad projects`

use hotpod_wire::round::RoundSummary;

use crate::context::Context;
use crate::describe::next_deadline;
use crate::failure::Outcome;
use crate::ui::{headed, moment};

/// List the site's pods, each with its current round
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(context: &Context, _: Arguments) -> Outcome {
    let list = context.anyone()?.projects()?;
    context.ui.result(&list, || {
        let rows = list.projects.iter().map(|project| {
            let round = &project.current_round;
            [
                round.reference.to_string(),
                match round {
                    RoundSummary { blocked: Some(_), .. } => "blocked".into(),
                    RoundSummary { cancelled: Some(_), .. } => "cancelled".into(),
                    _ => round.status.to_string(),
                },
                round.prize_tokens.clone(),
                round.entries.to_string(),
                next_deadline(round).map(|(_, at)| moment(at)).unwrap_or_default(),
                format!("{}: {}", project.title, round.title),
            ]
        });
        headed(
            ["ROUND", "STATUS", "PRIZE", "ENTRIES", "UNTIL", "TITLE"],
            rows,
            "No pods yet. Start one with `launchpad pod init`.",
        )
    })
}
