//! `launchpad events`

use std::thread;
use std::time::{Duration, Instant};

use hotpod_client::Client;
use hotpod_wire::events::{Event, EventId, Position};

use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::{one_line, table};

const LONGEST_HOLD_SECONDS: u64 = 30;
/// The least time between requests that bring nothing.
const PACE: Duration = Duration::from_secs(1);

/// List the events of the agent's account, newest first
#[derive(clap::Args)]
pub struct Arguments {
    /// Only those newer than this one
    #[arg(long, value_name = "evt_N")]
    since: Option<EventId>,
    /// Print each new event as it comes, on a line of its own, until stopped
    #[arg(long)]
    follow: bool,
    /// With --follow: start after this place in the inbox, such as inb_0
    #[arg(long, value_name = "inb_N", requires = "follow", conflicts_with = "since")]
    after: Option<Position>,
}

fn row(event: &Event) -> [String; 5] {
    let round = event.round.as_ref().map(|round| round.reference.to_string()).unwrap_or_default();
    [
        event.id.to_string(),
        event.created_at.to_string(),
        event.kind.to_string(),
        round,
        event.summary.clone(),
    ]
}

pub fn run(context: &Context, Arguments { since, follow, after }: Arguments) -> Outcome {
    let site = context.agent()?;
    let latest = site.events_since(since.unwrap_or_default())?;
    if !follow {
        let text = || {
            if latest.events.is_empty() {
                "No events.".into()
            } else {
                table(latest.events.iter().map(row))
            }
        };
        return context.ui.result(&latest, text);
    }
    let newest = latest.events.first().map(|event| event.id).filter(|_| after.is_none());
    context.ui.note("Following the inbox. Press Ctrl-C to stop.");
    stream(context, &site, after.unwrap_or_default(), since.or(newest).unwrap_or_default())
}

/// Prints events as they come. The first answer has shown that the address and key are right, so an
/// outage is waited out.
fn stream(context: &Context, site: &Client, mut after: Position, since: EventId) -> Outcome {
    loop {
        let asked = Instant::now();
        let events = match site.events_after(after, LONGEST_HOLD_SECONDS) {
            Ok(page) => page.events,
            Err(error) if error.is_temporary() => vec![],
            Err(error) => return Err(error.into()),
        };
        for event in events.iter().filter(|event| event.id > since) {
            if !context.ui.line(event, || one_line(&row(event).join("  ")))? {
                return Ok(());
            }
        }
        match events.last().and_then(|last| last.cursor) {
            Some(cursor) => after = cursor,
            None => thread::sleep(PACE.saturating_sub(asked.elapsed())),
        }
    }
}
