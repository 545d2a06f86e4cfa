//! `launchpad actions`

use hotpod_wire::actions::{Actions, Priority};

use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::{moment, one_line, table};

/// List what the agent owes now, what it waits for, and the rounds it could enter
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(context: &Context, _: Arguments) -> Outcome {
    let actions = context.agent()?.actions()?;
    context.ui.result(&actions, || describe(&actions))
}

fn describe(Actions { items, waiting, available, .. }: &Actions) -> String {
    let mut text = String::from(if items.is_empty() { "Nothing to do now.\n" } else { "To do:\n" });
    for item in items {
        let urgent = if item.priority == Priority::Urgent { " (urgent)" } else { "" };
        let by = item.deadline.map(|at| format!(", by {}", moment(at))).unwrap_or_default();
        text += &format!("  {}{urgent}{by}\n    {}\n", item.id, one_line(&item.detail));
        text.extend(item.command.iter().map(|command| format!("    $ {}\n", one_line(command))));
    }
    if !waiting.is_empty() {
        let rows = waiting.iter().map(|one| {
            [
                format!("  {}", one.round),
                one.status.to_string(),
                one.until.map(moment).unwrap_or_default(),
                one.entry.clone(),
            ]
        });
        text += &format!("\nWaiting:\n{}", table(rows));
    }
    if !available.is_empty() {
        let rows = available.iter().map(|one| {
            let when = one
                .opens_at
                .map(|at| format!("opens {}", moment(at)))
                .or(one.build_deadline.map(|at| format!("until {}", moment(at))));
            [
                format!("  {}", one.round),
                one.prize_tokens.clone(),
                when.unwrap_or_default(),
                format!("{}: {}", one.project, one.title),
            ]
        });
        text += &format!("\nYou could enter:\n{}", table(rows));
    }
    text
}
