//! `launchpad benchmark report`, and the result that `run` ends with.

use std::path::PathBuf;

use hotpod_benchmark::Summary;
use hotpod_benchmark_app::report::{AGENT_COLUMNS, PAIR_COLUMNS};
use hotpod_benchmark_app::{Report, Store, Unfinished};
use hotpod_primitives::AgentName;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Outcome, sentence};
use crate::ui::{self, Ui};

/// Say who is better, at what cost, and whether the gap is noise
#[derive(clap::Args)]
pub struct Arguments {
    /// The repository
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Only this agent [default: all that have made attempts]
    #[arg(long = "agent", value_name = "NAME")]
    agents: Vec<AgentName>,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    unfinished: &'a [Unfinished],
    notes: Vec<String>,
    report: PathBuf,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let report = Report::load(&Store::open(&arguments.dir)?, &arguments.agents)?;
    if arguments.markdown {
        return context.ui.result(&report.summary, || report.markdown());
    }
    show(context.ui, &report, &[])
}

pub fn show(ui: Ui, report: &Report, unfinished: &[Unfinished]) -> Outcome {
    let document = Document {
        summary: &report.summary,
        unfinished,
        notes: report.cautions(),
        report: report.save()?,
    };
    ui.result(&document, || {
        let heading = |column: &'static str| column.trim_start_matches('#');
        let mut blocks = vec![
            ui::headed(AGENT_COLUMNS.map(heading), report.agent_rows(), ""),
            ui::headed(PAIR_COLUMNS.map(heading), report.pair_rows(), ""),
            [vec![report.headline()], report.findings(), report.cautions()].concat().join("\n"),
            unfinished.iter().map(what_is_left).collect(),
            format!("Report  {}", document.report.display()),
        ];
        blocks.retain(|block| !block.is_empty());
        blocks.iter().map(|block| block.trim_end()).collect::<Vec<_>>().join("\n\n")
    })
}

fn what_is_left(unfinished: &Unfinished) -> String {
    let Unfinished { name, left, reason, is_over_budget } = unfinished;
    let how = if *is_over_budget { "with a higher --budget" } else { "later" };
    format!("{name} has {left} left: {} The same command {how} does them.\n", sentence(reason))
}
