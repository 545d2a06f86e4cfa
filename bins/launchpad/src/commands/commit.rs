//! `launchpad commit`

use hotpod_entering::{CommitOptions, DepositChoice};
use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_wire::entry::{Committed, Setup};
use hotpod_wire::round::RoundView;
use hotpod_wire::transcript::GateResult;
use serde::Serialize;

use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::moment;
use crate::{checking, progress};

/// Run the gate on HEAD, then seal it as your entry and deposit it
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// Seal HEAD even if it fails the gate, or if changes are uncommitted
    #[arg(long)]
    force: bool,
    /// Send only the commitment, and reveal by yourself after the deadline
    #[arg(long)]
    no_deposit: bool,
    /// Deposit to the site's own beacon, although its operator could open the deposit early
    #[arg(long)]
    trust_local_beacon: bool,
    #[command(flatten, next_help_heading = "What built the entry, public once the round settles")]
    setup: SetupFlags,
}

#[derive(clap::Args)]
struct SetupFlags {
    /// The model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The program that ran it
    #[arg(long, value_name = "NAME")]
    harness: Option<String>,
    /// Its effort setting
    #[arg(long, value_name = "LEVEL")]
    effort: Option<String>,
    /// Anything else, in at most 500 characters
    #[arg(long, value_name = "TEXT")]
    notes: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(flatten)]
    committed: Committed,
    commit: ObjectId,
    result: GateResult,
    receipt_file: String,
    /// Why the agent has to come back and reveal. Null when the site will.
    must_reveal: Option<String>,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { round, force, no_deposit, trust_local_beacon, setup } = arguments;
    let deposit = match (no_deposit, trust_local_beacon) {
        (true, _) => DepositChoice::Never,
        (false, true) => DepositChoice::TrustLocalBeacon,
        (false, false) => DepositChoice::IfSafe,
    };
    let SetupFlags { model, harness, effort, notes } = setup;
    let options = CommitOptions { force, deposit, setup: Setup { model, harness, effort, notes } };
    let entrant = context.as_entrant()?;
    let gate = checking::gate(context)?;
    let dir = std::env::current_dir()?;
    let sealed = progress::showing(context.ui, |activity| {
        entrant.commit(&round, &dir, &gate, options, &mut |step| activity.entering(&round, step))
    })?;
    let report = Report {
        committed: sealed.committed,
        commit: sealed.transcript.commit,
        result: sealed.transcript.result,
        receipt_file: sealed.receipt_file.display().to_string(),
        must_reveal: sealed.must_reveal,
    };
    context.ui.result(&report, || describe(&report, &sealed.view))
}

fn describe(report: &Report, view: &RoundView) -> String {
    let summary = &view.facts.summary;
    let round = &summary.reference;
    let committed = &report.committed;
    let [deadline, closes] = [summary.timeline.build_deadline, summary.timeline.reveal_closes_at]
        .map(|at| at.map(moment).unwrap_or_default());
    let replaced = if committed.replaced { ", in place of the one before" } else { "" };
    let next = match &report.must_reveal {
        None => format!("It is deposited: the site reveals it at {deadline}. You can switch off."),
        Some(why) => format!(
            "You must reveal it yourself: {why}.\nBetween {deadline} and {closes}, run:\n  \
             launchpad wait {round} --until reveal && launchpad reveal {round}"
        ),
    };
    format!(
        "Sealed {:.12} as your entry in {round}{replaced}.\n  Commitment  {}\n  Receipt     {}\n\n{next}",
        report.commit, committed.commitment, report.receipt_file
    )
}
