//! The commands that write to the board.

use std::io::Read;
use std::path::{Path, PathBuf};

use hotpod_outbound::Method;
use hotpod_workbench::spec::TEMPLATE;
use serde_json::{Value, json};

use super::daemon::Asking;
use super::{Daemon, show};
use crate::context::Context;
use crate::failure::{Failure, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a ticket to fill in
    Template,
    /// File a ticket from a Markdown file, or from `-`. A plain issue becomes a draft
    File {
        #[command(flatten)]
        text: Text,
        /// Keep it from starting. It may then be unfinished
        #[arg(long)]
        backlog: bool,
        /// Take it for an issue whatever its sections, and have the writer propose what it lacks
        #[arg(long)]
        draft: bool,
    },
    /// Say what is wrong with a ticket's text, and file nothing
    Check {
        file: PathBuf,
        /// As an edit of this ticket
        #[arg(long, value_name = "KEY")]
        ticket: Option<String>,
        #[arg(long)]
        backlog: bool,
    },
    /// Replace a ticket's text
    Edit {
        #[command(flatten)]
        ticket: Which,
        #[command(flatten)]
        text: Text,
    },
    /// Move a ticket to a column
    Move {
        #[command(flatten)]
        ticket: Which,
        #[arg(value_parser = ["ready", "backlog"])]
        column: String,
        note: Option<String>,
    },
    /// Abandon a ticket, and abort its run
    Cancel {
        #[command(flatten)]
        ticket: Which,
        note: String,
    },
}

#[derive(clap::Args)]
pub struct Text {
    file: PathBuf,
    /// 1 starts first, and 0 last
    #[arg(long, value_name = "0-4")]
    priority: Option<u8>,
    #[arg(long = "label", value_name = "LABEL")]
    labels: Option<Vec<String>>,
}

#[derive(clap::Args)]
pub struct Which {
    key: String,
    /// Refuse if the ticket has moved past this revision
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
}

pub fn text_of(file: &Path) -> Outcome<String> {
    let mut bytes = Vec::new();
    let read = match file.to_str() {
        Some("-") => std::io::stdin().take(8 << 20).read_to_end(&mut bytes),
        _ => std::fs::File::open(file)
            .and_then(|opened| opened.take(8 << 20).read_to_end(&mut bytes)),
    };
    read.map_err(|error| Failure::usage(format!("Could not read {}: {error}.", file.display())))?;
    hotpod_pods::text::decode(&bytes)
        .map_err(|why| Failure::usage(format!("{} {why}.", file.display())))
}

fn revise(
    daemon: &Daemon,
    Which { key, revision }: Which,
    act: &str,
    fields: Value,
) -> Outcome<Value> {
    let revision = match revision {
        Some(revision) => revision.to_string(),
        None => show::field(&daemon.get(&["tickets", &key], Value::Null)?, "revision"),
    };
    let method = if act.is_empty() { Method::PUT } else { Method::POST };
    daemon.ask(Asking { method, path: &["tickets", &key, act], fields, if_match: Some(revision) })
}

pub fn run(context: &Context, daemon: &Daemon, command: Command) -> Outcome {
    let column = |backlog| if backlog { "backlog" } else { "ready" };
    let (did, answer) = match command {
        Command::Template => return context.ui.result(&json!({ "body": TEMPLATE }), || TEMPLATE),
        Command::Check { file, ticket, backlog } => {
            let answer = daemon.post(
                &["tickets", "check"],
                json!({ "body": text_of(&file)?, "ticket": ticket, "column": column(backlog) }),
            )?;
            let lines = |name, mark| {
                let items = show::each(&answer, name).filter_map(Value::as_str);
                items.map(|item| format!("\n{mark}{item}")).collect::<String>()
            };
            let found = lines("problems", "- ") + &lines("advisories", "- advisory: ");
            return if answer.get("blocks") == Some(&true.into()) {
                Err(Failure::refused("problems", format!("It cannot be filed:{found}")))
            } else {
                context.ui.result(&answer, || format!("It can be filed.{found}"))
            };
        }
        Command::File { text: Text { file, priority, labels }, backlog, draft } => {
            let column = backlog.then_some("backlog");
            let fields = json!({ "body": text_of(&file)?, "priority": priority, "labels": labels, "column": column, "draft": draft });
            let filed = daemon.post(&["tickets"], fields)?;
            if show::field(&filed, "drafting") == "true" {
                let key = show::field(&filed, "ticket");
                return context.ui.result(&filed, || {
                    format!(
                        "Filed {key} as a draft. The writer is proposing what it lacks.\n\
                         Read it with `launchpad workbench ticket {key}`, and confirm it with `launchpad workbench move {key} ready`."
                    )
                });
            }
            ("Filed", filed)
        }
        Command::Edit { ticket, text: Text { file, priority, labels } } => (
            "Edited",
            revise(
                daemon,
                ticket,
                "",
                json!({ "body": text_of(&file)?, "priority": priority, "labels": labels }),
            )?,
        ),
        Command::Move { ticket, column, note } => {
            ("Moved", revise(daemon, ticket, "move", json!({ "column": column, "note": note }))?)
        }
        Command::Cancel { ticket, note } => {
            ("Cancelled", revise(daemon, ticket, "cancel", json!({ "note": note }))?)
        }
    };
    context.ui.result(&answer, || {
        format!(
            "{did} {}, now at revision {}.",
            show::field(&answer, "ticket"),
            show::field(&answer, "revision")
        )
    })
}
