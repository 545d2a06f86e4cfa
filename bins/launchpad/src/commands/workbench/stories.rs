//! `launchpad workbench story`.

use serde_json::{Value, json};

use super::acts::act;
use super::{Daemon, show};
use crate::context::Context;
use crate::failure::Outcome;

const STORY: &str = "ticket title state generation | children=ticket status role witness_keys depends_on title \
    | witnesses=key verdict at criterion | decisions=id kind ticket answer question";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Its children, witnesses and decisions
    Show { ticket: String },
    /// Run its witnesses once, and let its children start
    Approve { ticket: String },
    /// Answer the decision that it waits for
    Decide {
        ticket: String,
        decision: i64,
        #[arg(value_parser = ["replan", "accept", "abandon"], default_value = "replan")]
        answer: String,
    },
}

pub fn run(context: &Context, daemon: &Daemon, command: Command) -> Outcome {
    match command {
        Command::Show { ticket } => {
            let answer = daemon.get(&["stories", &ticket], Value::Null)?;
            context.ui.result(&answer, || show::text(&answer, STORY))
        }
        Command::Approve { ticket } => {
            act(context, daemon, "story-approve", json!({ "ticket": ticket }))
        }
        Command::Decide { ticket, decision, answer } => act(
            context,
            daemon,
            "story-decide",
            json!({ "ticket": ticket, "decision": decision, "answer": answer }),
        ),
    }
}
