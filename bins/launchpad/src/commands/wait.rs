//! `launchpad wait`

use std::thread;
use std::time::{Duration, Instant};

use hotpod_client::Client;
use hotpod_primitives::{RoundRef, Span};
use hotpod_wire::round::{PublicRound, RoundStatus};

use crate::context::Context;
use crate::describe;
use crate::failure::{Failure, Outcome};

const LONGEST_HOLD_SECONDS: u64 = 30;
/// The least time between requests, should the site answer at once or not at all.
const PACE: Duration = Duration::from_secs(1);

/// Return once a round is at or past a status
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// open, reveal, judging, pick or closed
    #[arg(long, value_name = "STATUS")]
    until: RoundStatus,
    /// Give up after this long, such as 20s or 1h30m, with exit code 3
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,
}

pub fn run(context: &Context, Arguments { round, until, timeout }: Arguments) -> Outcome {
    let site = context.anyone()?;
    let started = Instant::now();
    // This first answer shows that the address is right. From then on, an outage is waited out.
    let mut view = site.public_round(&round)?;
    if view.facts.summary.status < until {
        let _working = context.ui.working(format!("Waiting for {round} to reach {until}"));
        let deadline = timeout.and_then(|timeout| started.checked_add(timeout.to_duration()));
        view = hold(&site, view, until, deadline)?;
    }
    let status = view.facts.summary.status;
    if status < until {
        let waited = timeout.unwrap_or_default();
        let message =
            format!("{round} has not reached {until} after {waited}: its status is {status}.");
        return Err(
            Failure::temporary("timed_out", message).hint("Run the command again to keep waiting.")
        );
    }
    if let Some(view) = context.agents_round(&round)? {
        context.ui.result(&view, || {
            describe::standing(&view.facts.summary) + &describe::yours(&view.yours)
        })
    } else {
        context
            .ui
            .result(&view, || describe::standing(&view.facts.summary) + &describe::entries(&view))
    }
}

/// The round once it reaches `until`, or as last seen at `deadline`.
fn hold(
    site: &Client,
    mut view: PublicRound,
    until: RoundStatus,
    deadline: Option<Instant>,
) -> Outcome<PublicRound> {
    let round = view.facts.summary.reference.clone();
    let left = || deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
    loop {
        let asked = Instant::now();
        let last = left().is_zero();
        let seconds = left().saturating_add(PACE / 2).as_secs().min(LONGEST_HOLD_SECONDS);
        match site.await_round(&round, until, seconds) {
            Ok(newer) => view = newer,
            Err(error) if error.is_temporary() && !last => {}
            Err(error) => return Err(error.into()),
        }
        if last || view.facts.summary.status >= until {
            return Ok(view);
        }
        thread::sleep(PACE.saturating_sub(asked.elapsed()).min(left()));
    }
}
