//! The actions, the configuration and the preferences.

use std::path::PathBuf;

use hotpod_outbound::Method;
use serde_json::{Map, Value, json};

use super::daemon::Asking;
use super::{Daemon, show, tickets};
use crate::context::Context;
use crate::failure::{Failure, Outcome, sentence};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Approve a pull request. It merges once its checks have passed again
    Merge { run: i64, note: Option<String> },
    /// Send a pull request back to its implementer
    SendBack { run: i64, note: String },
    /// Comment on a line of a pull request. The next send-back carries it
    Comment { run: i64, path: String, line: u32, text: String },
    /// Have the writer propose the sections that a ticket in the backlog lacks
    CompleteDraft { ticket: String },
    /// Ask the adjudicator about a pull request
    Ask { run: i64, question: String },
    /// Clear a pull request's draft
    MarkReady { run: i64 },
    /// Close a pushed branch's ticket, if your team has merged it in another form
    MarkMerged { run: i64 },
    /// Amend a ticket for every later prompt
    Steer {
        ticket: String,
        note: String,
        /// For one turn only
        #[arg(long)]
        hint: bool,
        /// Restart the implementer's turn with it
        #[arg(long)]
        now: bool,
    },
    /// Retract an amendment
    SteerWithdraw { ticket: String, id: i64 },
    /// End a run after its current step
    Pause { run: i64, note: String },
    /// Stop a run now
    Abort {
        run: i64,
        note: String,
        /// Also abandon its ticket
        #[arg(long)]
        close: bool,
    },
    /// Answer a question, or take up a paused or aborted run
    Resume { ticket: String, note: String },
    /// Put a failed ticket back in the queue
    Requeue {
        ticket: String,
        note: Option<String>,
        /// Although it has failed this way three times
        #[arg(long)]
        force: bool,
    },
    /// Start no more tickets. Live runs finish
    Hold { note: String },
    /// Start tickets again
    #[command(alias = "release")]
    ReleaseHold { note: String },
    /// Check the agents afresh, and look for work
    LaunchLoop,
    /// Sweep for silent runs now
    RunSweep,
    /// Let runs drain for 20 seconds, and start the daemon again
    RestartDaemon,
    /// Show the project's configuration, or change it
    Config {
        /// As in `loop.workers=2`. A value is JSON, or else text; `null` removes the key
        #[arg(value_name = "KEY=VALUE")]
        set: Vec<String>,
        /// Replace all of it with this file
        #[arg(long, conflicts_with = "set")]
        from: Option<PathBuf>,
    },
    /// Show the console's preferences, or change them
    Prefs {
        #[arg(value_name = "KEY=JSON")]
        set: Vec<String>,
    },
}

fn assignments(words: &[String]) -> Outcome<Map<String, Value>> {
    let one = |word: &String| {
        let (key, value) = word
            .split_once('=')
            .ok_or_else(|| Failure::usage(format!("`{word}` is not KEY=VALUE.")))?;
        Ok((key.trim().to_owned(), serde_json::from_str(value).unwrap_or(value.trim().into())))
    };
    words.iter().map(one).collect()
}

fn configure(context: &Context, daemon: &Daemon, set: &[String], from: Option<PathBuf>) -> Outcome {
    let mut answer = daemon.get(&["config"], Value::Null)?;
    let change = match from {
        Some(file) => Some(json!({ "text": tickets::text_of(&file)? })),
        None => Some(json!({ "patch": assignments(set)? })).filter(|_| !set.is_empty()),
    };
    if let Some(fields) = change {
        answer = daemon.ask(Asking {
            method: Method::PUT,
            path: &["config"],
            fields,
            if_match: Some(show::field(&answer, "revision")),
        })?;
    }
    context.ui.result(&answer, || {
        format!("# {}\n{}", show::field(&answer, "path"), show::field(&answer, "text"))
    })
}

pub fn run(context: &Context, daemon: &Daemon, command: Command) -> Outcome {
    let (action, fields) = match command {
        Command::Config { set, from } => return configure(context, daemon, &set, from),
        Command::Prefs { set } => {
            let method = if set.is_empty() { Method::GET } else { Method::PUT };
            let answer = daemon.ask(Asking {
                method,
                path: &["", "prefs"],
                fields: assignments(&set)?.into(),
                if_match: None,
            })?;
            return context.ui.result(&answer, || {
                show::text(
                    &answer,
                    "day_log.preset day_log.items day_log.projects updated_ms error",
                )
            });
        }
        Command::Merge { run, note } => ("merge", json!({ "run": run, "note": note })),
        Command::SendBack { run, note } => ("send-back", json!({ "run": run, "note": note })),
        Command::Comment { run, path, line, text } => {
            ("comment", json!({ "run": run, "path": path, "line": line, "text": text }))
        }
        Command::CompleteDraft { ticket } => ("complete-draft", json!({ "ticket": ticket })),
        Command::Ask { run, question } => ("ask", json!({ "run": run, "question": question })),
        Command::MarkMerged { run } => ("mark-merged", json!({ "run": run })),
        Command::MarkReady { run } => ("mark-ready", json!({ "run": run })),
        Command::Steer { ticket, note, hint, now } => {
            ("steer", json!({ "ticket": ticket, "note": note, "hint": hint, "now": now }))
        }
        Command::SteerWithdraw { ticket, id } => {
            ("steer-withdraw", json!({ "ticket": ticket, "id": id }))
        }
        Command::Pause { run, note } => ("pause", json!({ "run": run, "note": note })),
        Command::Abort { run, note, close } => {
            ("abort", json!({ "run": run, "note": note, "close": close }))
        }
        Command::Resume { ticket, note } => ("resume", json!({ "ticket": ticket, "note": note })),
        Command::Requeue { ticket, note, force } => {
            ("requeue", json!({ "ticket": ticket, "note": note, "force": force }))
        }
        Command::Hold { note } => ("hold", json!({ "note": note })),
        Command::ReleaseHold { note } => ("release-hold", json!({ "note": note })),
        Command::LaunchLoop => ("launch-loop", json!({})),
        Command::RunSweep => ("run-sweep", json!({})),
        Command::RestartDaemon => ("restart-daemon", json!({})),
    };
    act(context, daemon, action, fields)
}

pub fn act(context: &Context, daemon: &Daemon, action: &str, fields: Value) -> Outcome {
    let is_hosts = matches!(action, "run-sweep" | "restart-daemon");
    let answer = if is_hosts {
        daemon.post(&["", "actions", action], fields)
    } else {
        daemon.post(&["actions", action], fields)
    }?;
    let detail = sentence(show::field(&answer, "detail"));
    if answer.get("ok") == Some(&true.into()) {
        context.ui.result(&answer, || detail)
    } else {
        Err(Failure::refused("wrong_state", detail))
    }
}
