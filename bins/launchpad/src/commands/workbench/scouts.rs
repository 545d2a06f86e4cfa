//! `launchpad workbench scout`, and `scouts`.

use hotpod_outbound::Method;
use serde_json::{Value, json};

use super::Daemon;
use super::acts::act;
use super::daemon::Asking;
use super::show::{self, each, field};
use crate::context::Context;
use crate::failure::{Failure, Outcome};

const SCOUT: &str = "scout.id scout.title scout.kind scout.phase scout.reason scout.subject scout.elapsed_ms \
    | tasks=id pass wave phase title reason";
const REPORT: &str = "pass report.headline report.summary report.bullets report.cut | report.findings=status title \
    | report.findings*evidence=title file line verified command url";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Queue an investigation, in throwaway checkouts of main
    Start {
        #[arg(value_parser = ["bug", "research", "recon", "guardrails"])]
        kind: String,
        ask: String,
        /// A name in [scout.leads]
        #[arg(long, value_name = "NAME")]
        lead: Option<String>,
        /// A name in [scout.helpers]
        #[arg(long, value_name = "NAME")]
        helper: Option<String>,
        /// Helpers at once
        #[arg(long, value_name = "N")]
        swarm: Option<u32>,
        #[arg(long, value_name = "N")]
        minutes: Option<u32>,
        /// run:ID, defect:RUN, ticket:KEY or pr:URL
        #[arg(long, value_name = "KIND:REF")]
        subject: Option<String>,
    },
    /// Its tasks, reports, action items and thread
    Show { scout: i64 },
    /// The leads and helpers that can be named
    Routes,
    /// File an action item to the backlog
    File { scout: i64, item: i64, note: Option<String> },
    /// Give a ticket the text of a `revise` item, unless the ticket has changed since
    Revise { scout: i64, item: i64 },
    /// Stop it, or one of its tasks
    Stop {
        scout: i64,
        note: Option<String>,
        #[arg(long, value_name = "ID")]
        task: Option<i64>,
    },
    /// Ask the lead of a scout that has ended with a report
    Ask(Message),
    /// Have a scout that has ended with a report make another pass
    Steer(Message),
}

#[derive(clap::Args)]
pub struct Message {
    scout: i64,
    text: String,
    /// The scout's message that this replies to
    #[arg(long, value_name = "ID")]
    answers: Option<i64>,
}

fn item_line(item: &Value) -> String {
    let [position, kind, title, layer, filed, ticket, revision] =
        ["position", "kind", "title", "layer", "ticket", "revises.ticket", "revises.revision"]
            .map(|name| field(item, name));
    let title = crate::ui::one_line(&title);
    let filed = if filed.is_empty() { filed } else { format!(" [{filed}]") };
    match kind.as_str() {
        "revise" => format!("A{position} revise {ticket} r{revision}: {title}\n"),
        "guardrail" => format!(
            "A{position} guardrail {layer}: {title} (covers {}){filed}\n",
            each(item, "covers").count()
        ),
        _ => format!("A{position} {kind}: {title}{filed}\n"),
    }
}

fn whole(answer: &Value) -> String {
    let mut parts = vec![show::text(answer, SCOUT)];
    parts.extend(each(answer, "reports").map(|report| show::text(report, REPORT)));
    parts.push(each(answer, "actions").map(item_line).collect());
    parts.extend(each(answer, "thread").map(|message| show::text(message, "id author mode text")));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn revise(context: &Context, daemon: &Daemon, scout: i64, position: i64) -> Outcome {
    let found = daemon.get(&["scouts", &scout.to_string()], Value::Null)?;
    let item = each(&found, "actions").find(|item| {
        field(item, "position") == position.to_string() && field(item, "kind") == "revise"
    });
    let item = item.ok_or_else(|| {
        Failure::refused("not_found", format!("Scout {scout} has no revise item {position}."))
    })?;
    let answer = daemon.ask(Asking {
        method: Method::PUT,
        path: &["tickets", &field(item, "revises.ticket")],
        fields: json!({ "body": field(item, "body") }),
        if_match: Some(field(item, "revises.revision")),
    })?;
    context.ui.result(&answer, || {
        format!("{} is at revision {}.", field(&answer, "ticket"), field(&answer, "revision"))
    })
}

pub fn list(context: &Context, daemon: &Daemon, limit: Option<u32>) -> Outcome {
    let answer = daemon.get(&["scouts"], json!({ "limit": limit }))?;
    context.ui.result(&answer, || {
        show::text(&answer, "scouts=id kind phase findings to_file elapsed_ms title")
    })
}

pub fn run(context: &Context, daemon: &Daemon, command: Command) -> Outcome {
    let message = |mode: &str, Message { scout, text, answers }| {
        ("scout-message", json!({ "scout": scout, "mode": mode, "text": text, "answers": answers }))
    };
    let (action, fields) = match command {
        Command::Show { scout } => {
            let answer = daemon.get(&["scouts", &scout.to_string()], Value::Null)?;
            return context.ui.result(&answer, || whole(&answer));
        }
        Command::Routes => {
            let answer = daemon.get(&["scouts", "routes"], Value::Null)?;
            let layout = "leads=lead/name harness model default | helpers=helper/name harness model default | defaults";
            return context.ui.result(&answer, || show::text(&answer, layout));
        }
        Command::Revise { scout, item } => return revise(context, daemon, scout, item),
        Command::Start { kind, ask, lead, helper, swarm, minutes, subject } => (
            "scout",
            json!({ "ask": ask, "kind": kind, "lead": lead, "helper": helper, "swarm": swarm, "minutes": minutes, "subject": subject }),
        ),
        Command::File { scout, item, note } => {
            ("scout-file", json!({ "scout": scout, "item": item, "note": note }))
        }
        Command::Stop { scout, note, task } => {
            ("scout-stop", json!({ "scout": scout, "note": note, "task": task }))
        }
        Command::Ask(said) => message("ask", said),
        Command::Steer(said) => message("steer", said),
    };
    act(context, daemon, action, fields)
}
