//! The commands that only read.

use hotpod_primitives::Span;
use hotpod_workbench::config::SITE_PREFIX;
use serde_json::{Value, json};

use super::{Daemon, show};
use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::now;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Live runs and the queue
    Status {
        /// Every project
        #[arg(long)]
        all: bool,
    },
    /// What needs you, in every project unless one is named
    Attention,
    /// Open tickets by state
    Board,
    /// One ticket, with its runs
    Ticket { key: String },
    /// Find the tickets that hold these words, in any order
    Search { text: String },
    /// Open pull requests
    Pulls,
    /// One pull request, with its commits, tests and comments
    Pull { number: i64 },
    /// One run
    Run {
        run: i64,
        #[arg(long, value_parser = ["files", "turns", "ledger", "merge", "asks"])]
        view: Option<String>,
    },
    /// What was said in one of a run's turns
    Transcript { run: i64, turn: i64 },
    /// Ended runs, oldest first
    Runs(Limit),
    /// Finished tickets, newest first
    Shipped {
        #[command(flatten)]
        limit: Limit,
        /// Those that ended before this run
        #[arg(long, value_name = "RUN")]
        before: Option<i64>,
        /// Also those that did not merge
        #[arg(long)]
        all: bool,
    },
    /// Runs, filtered and sorted
    History(History),
    /// The ledger across runs, newest first
    Ledger {
        #[command(flatten)]
        window: Window,
        #[arg(long)]
        kind: Option<String>,
        #[arg(long, value_name = "KEY")]
        ticket: Option<String>,
    },
    /// What reviews found
    Findings(Window),
    /// What shipped, what failed, and how much of it needed you
    Report {
        /// Nh, Nd or all
        #[arg(long, default_value = "7d")]
        since: String,
    },
    /// When the project was held, and why
    Holds(Limit),
    /// The other daemons that the console shows
    Peers,
}

#[derive(clap::Args)]
pub struct Limit {
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

#[derive(clap::Args)]
pub struct Window {
    /// How far back to look
    #[arg(long, value_name = "D", default_value = "7d")]
    since: Span,
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

#[derive(clap::Args)]
pub struct History {
    #[command(flatten)]
    window: Window,
    /// Only ended runs that started at least this long ago
    #[arg(long, value_name = "D")]
    until: Option<Span>,
    #[arg(long, value_name = "N")]
    offset: Option<u32>,
    #[arg(long, value_parser = ["started", "ended", "duration", "rounds", "state"])]
    sort: Option<String>,
    #[arg(long, value_parser = ["asc", "desc"])]
    order: Option<String>,
    /// Text in the ticket's key or title
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Any of active, merged, failed, abandoned and continued, with commas between
    #[arg(long)]
    state: Option<String>,
    #[arg(long, value_name = "KINDS")]
    failure: Option<String>,
    #[arg(long, value_name = "LABELS")]
    implementer: Option<String>,
}

fn ago(span: Span) -> i64 {
    (now() - span).millis()
}

const NEEDS: &str = "kind ticket run obstacle/question/reason/note/error/detail/phase/state";
const RUN: &str = "run.id run.ticket run.title run.result run.failure_kind run.outcome_reason run.branch run.merge_sha run.pr_url run.elapsed_ms run.cost_usd \
    | bakeoff.entries=n profile rank points verdict failure | criteria=id status text note | test_notes | rounds*findings=round severity path line message | events=at kind summary";

fn view_layout(view: &str) -> &'static str {
    match view {
        "files" => "files=status added deleted path | base head total_added total_deleted",
        "turns" => {
            "turns=id role label route seconds exit_status cost_usd | live*entries=label cost_usd speaker tool summary/text"
        }
        "ledger" => "entries=at kind text",
        "merge" => "ready reason | facts=name ok detail",
        "asks" => "asks=id author question answer",
        _ => RUN,
    }
}

/// Agents that cannot start hold up every ticket, yet only the ledger has word of it.
fn warn_of_outages(context: &Context, daemon: &Daemon) {
    let name = daemon.project().ok().flatten().unwrap_or_default();
    let ledger = daemon.get(&["ledger"], json!({ "since": now().millis(), "limit": 1 }));
    for outage in show::each(&ledger.unwrap_or_default(), "active_outages") {
        context
            .ui
            .warn(format!("{name} cannot start its agents: {}", show::field(outage, "reason")));
    }
}

/// The text leaves out a failure that has been dealt with, as the console does.
fn attention(context: &Context, daemon: &Daemon) -> Outcome {
    let (path, layout, projects): (&[_], _, Vec<_>) = match daemon.project.clone() {
        Some(name) => (&["attention"], format!("items={NEEDS}"), vec![name]),
        None => {
            let all = daemon.home.config()?.projects.into_iter().map(|project| project.name);
            (&["", "attention"], format!("items=project {NEEDS}"), all.collect())
        }
    };
    let answer = daemon.get(path, Value::Null)?;
    let is_due = |item: &&Value| {
        show::field(item, "outstanding") != "false"
            || show::field(item, "ticket").starts_with(&format!("{SITE_PREFIX}-"))
    };
    let due: Vec<_> = show::each(&answer, "items").filter(is_due).collect();
    context.ui.result(&answer, || show::text(&json!({ "items": due }), &layout))?;
    for name in projects {
        warn_of_outages(context, &Daemon { home: daemon.home.clone(), project: Some(name) });
    }
    Ok(())
}

/// The text shows a ticket whose run failed as failed, although the API has it in flight.
fn board(context: &Context, daemon: &Daemon) -> Outcome {
    let answer = daemon.get(&["board"], Value::Null)?;
    let mut shown = answer.clone();
    for column in shown.get_mut("columns").and_then(Value::as_array_mut).into_iter().flatten() {
        let cards = column.get_mut("tickets").and_then(Value::as_array_mut).into_iter().flatten();
        for card in cards.filter_map(Value::as_object_mut) {
            if card.get("failed") == Some(&Value::Bool(true)) {
                card.insert("state".into(), "failed".into());
            }
        }
    }
    let layout = "columns*tickets=state ticket priority run waits_on title | stories=ticket state merged total title";
    context.ui.result(&answer, || show::text(&shown, layout))
}

pub fn run(context: &Context, daemon: &Daemon, command: Command) -> Outcome {
    let read = |path: &[&str], query: Value, layout: &str| {
        let answer = daemon.get(path, query)?;
        context.ui.result(&answer, || show::text(&answer, layout))
    };
    let none = Value::Null;
    match command {
        Command::Status { all } if all || daemon.project()?.is_none() => read(
            &["", "status"],
            none,
            "projects=name admission path error | projects*runs=name id ticket phase",
        ),
        Command::Status { .. } => read(
            &["status"],
            none,
            "project admission hold_note workers witnesses.story witnesses.keys | runs=id ticket phase round elapsed_ms title doing | queued=ticket waiting_ms reason",
        )
        .map(|()| warn_of_outages(context, daemon)),
        Command::Attention => attention(context, daemon),
        Command::Board => board(context, daemon),
        Command::Ticket { key } => read(
            &["tickets", &key],
            none,
            "ticket status column priority revision waits_on question drafting.state drafting.error problems current.body | runs=run result rounds | steers=id kind read_by withdrawn note",
        ),
        Command::Search { text } => read(&["tickets"], json!({ "q": text }), "matches=ticket title"),
        Command::Pulls => read(&["pulls"], none, "pulls=number ticket run stage title obstacle"),
        Command::Pull { number } => read(
            &["pulls", &number.to_string()],
            none,
            "title ticket run stage obstacle pushed_to description | commits=sha subject \
             | tests.commands*rows=effect on_main with_change name | comments=id path line text",
        ),
        Command::Run { run, view } => {
            let view = view.unwrap_or_default();
            read(&["runs", &run.to_string(), &view], none, view_layout(&view))
        }
        Command::Transcript { run, turn } => {
            let answer = daemon
                .get(&["runs", &run.to_string(), "turns", &turn.to_string(), "transcript"], none)?;
            let entries = show::each(&answer, "entries");
            context.ui.result(&answer, || {
                entries.map(|said| show::text(said, "speaker tool text") + "\n").collect::<String>()
            })
        }
        Command::Runs(Limit { limit }) => read(
            &["runs"],
            json!({ "limit": limit }),
            "rows=run ticket result rounds actual_min estimate_min ended_ms",
        ),
        Command::Shipped { limit, before, all } => read(
            &["shipped"],
            json!({ "limit": limit.limit, "before": before, "outcome": all.then_some("all") }),
            "rows=id ticket outcome rounds ended_ms title | next_before",
        ),
        Command::History(History {
            window,
            until,
            offset,
            sort,
            order,
            search,
            state,
            failure,
            implementer,
        }) => read(
            &["history"],
            json!({
                "since": ago(window.since), "until": until.map(ago), "limit": window.limit, "offset": offset, "sort": sort,
                "order": order, "q": search, "state": state, "failure": failure, "implementer": implementer,
            }),
            "rows=id ticket result failure_kind started_ms elapsed_ms title | total counts.state",
        ),
        Command::Ledger { window, kind, ticket } => read(
            &["ledger"],
            json!({ "since": ago(window.since), "limit": window.limit, "kind": kind, "ticket": ticket }),
            "active_outages=at text | entries=at ticket run kind text",
        ),
        Command::Findings(Window { since, limit }) => read(
            &["findings"],
            json!({ "since": ago(since), "limit": limit }),
            "runs*rounds*findings=ticket run round severity path message | follow_ups=ticket kind state filed_as text | ticket_defects=ticket kind reason",
        ),
        Command::Report { since } => read(
            &["report"],
            json!({ "since": since }),
            "window.since shipped.merged shipped.failed shipped.abandoned shipped.median_min failures gaps.open hands_on.by_action hands_on.send_backs \
             | runs=run ticket result rounds actual_min estimate_min",
        ),
        Command::Holds(Limit { limit }) => {
            read(&["holds"], json!({ "limit": limit }), "admission | rows=at action actor note")
        }
        Command::Peers => read(&["", "peers"], none, "self peers"),
    }
}
