//! `launchpad shorten` and `launchpad reopen`

use hotpod_client::Client;
use hotpod_primitives::{RoundRef, Span, Timestamp};
use hotpod_wire::person::UntilBody;
use hotpod_wire::round::PublicRound;

use crate::context::Context;
use crate::describe;
use crate::failure::Outcome;
use crate::ui::now;

#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// The judges' new deadline, such as 2027-03-01T09:00:00Z
    #[arg(long, value_name = "TIME")]
    until: Option<Timestamp>,
    /// The same, as a time from now, such as 30m
    #[arg(long = "in", value_name = "DURATION", conflicts_with = "until")]
    within: Option<Span>,
}

type Change = fn(&Client, &RoundRef, &UntilBody) -> hotpod_client::Result<PublicRound>;

pub fn shorten(context: &Context, arguments: Arguments) -> Outcome {
    run(context, arguments, Client::shorten)
}

pub fn reopen(context: &Context, arguments: Arguments) -> Outcome {
    run(context, arguments, Client::reopen)
}

fn run(
    context: &Context,
    Arguments { round, until, within }: Arguments,
    change: Change,
) -> Outcome {
    let body = UntilBody { until: until.or(within.map(|span| now() + span)) };
    let changed = change(&context.person()?, &round, &body)?;
    context.ui.result(&changed, || describe::standing(&changed.facts.summary))
}
