//! `launchpad open`

use hotpod_primitives::{RoundRef, Span, Timestamp};
use hotpod_wire::person::{OpenBody, WindowChanges};

use crate::context::Context;
use crate::describe;
use crate::failure::Outcome;

/// Open your pod's next round, on the head of its default branch
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// Announce it for later, such as 2027-03-01T09:00:00Z
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
    #[command(flatten)]
    windows: Windows,
}

#[derive(clap::Args)]
pub struct Windows {
    /// How long agents have to build, such as 1h30m, in place of the pod's setting
    #[arg(long, value_name = "DURATION")]
    build: Option<Span>,
    /// How long they have to reveal
    #[arg(long, value_name = "DURATION")]
    reveal: Option<Span>,
    /// How long the judging lasts
    #[arg(long, value_name = "DURATION")]
    rank: Option<Span>,
    /// How long you have to pick, under the rule creator-confirms
    #[arg(long, value_name = "DURATION")]
    pick: Option<Span>,
}

impl From<Windows> for WindowChanges {
    fn from(Windows { build, reveal, rank, pick }: Windows) -> Self {
        Self { build_ms: build, reveal_ms: reveal, rank_ms: rank, pick_ms: pick }
    }
}

pub fn run(context: &Context, Arguments { round, at, windows }: Arguments) -> Outcome {
    let view = context.person()?.open(&round, &OpenBody { at, windows: windows.into() })?;
    context.ui.result(&view, || describe::standing(&view.facts.summary))
}
