//! `launchpad market robot`: pairs this machine, then delivers its takes.

use std::path::{Path, PathBuf};

use hotpod_market::Id;
use hotpod_market::robot::{Cell, CellAnswer};
use hotpod_market::seed::Seed;
use hotpod_recordings::robot::{Idle, Introduction, Pairing, Robot, Watch, Watcher};
use hotpod_recordings::{Meter, RecordingError, Transfer};
use serde_json::json;

use super::show::when;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::progress::metering;
use crate::ui::{Ui, one_line};

/// Pair this machine as a provider's robot, then deliver each take that appears in a folder
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to watch; without one, it only pairs
    dir: Option<PathBuf>,
    /// Deliver what is ready, and stop
    #[arg(long, requires = "dir")]
    once: bool,
    /// How many open seeds to keep ready on each order
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(i64).range(0..=8))]
    seeds: i64,
    #[command(flatten)]
    pairing: PairingFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Pairing")]
#[group(id = "pairing")]
struct PairingFlags {
    /// From Connect a robot, in the provider console; without it, you enter a code at /pair
    #[arg(long)]
    token: Option<String>,
    /// Pair anew, with a new key, though it was paired before
    #[arg(long)]
    again: bool,
    /// Its robot_id [default: the hostname]
    #[arg(long, value_name = "ID")]
    robot: Option<String>,
    /// Its station_id [default: the hostname]
    #[arg(long, value_name = "ID")]
    station: Option<String>,
    /// One of its cameras [default: those that Linux lists]
    #[arg(long, value_name = "NAME")]
    camera: Vec<String>,
}

impl PairingFlags {
    fn is_asked_for(&self) -> bool {
        self.again || self.token.is_some()
    }

    /// Whether it asks for other ids than those of the pairing.
    fn renames(&self, cell: &Cell) -> bool {
        let differs = |asked: &Option<String>, own| asked.as_ref().is_some_and(|id| id != own);
        differs(&self.robot, &cell.robot_id) || differs(&self.station, &cell.station_id)
    }
}

fn revoked(failure: Failure) -> Failure {
    match &*failure.code {
        "unauthorized" => Failure::refused("unauthorized", "This robot was revoked.")
            .hint("Pair it again, with --again or with a new line from the provider console."),
        _ => failure,
    }
}

pub fn run(context: &Context, Arguments { dir, once, seeds, pairing }: Arguments) -> Outcome {
    let saved = Robot::saved(&context.home()?)?;
    let site = context.site_or(saved.as_ref().map(|saved| saved.url.as_str())).map_err(|why| {
        why.hint("To pair this robot, run the line from Connect a robot, or add --url SITE.")
    })?;
    let saved = match saved.filter(|_| !pairing.is_asked_for()) {
        Some(Robot { url, .. }) if url != site.url() => {
            return Err(Failure::usage(format!("This robot is paired with {url}."))
                .hint("Add --again to pair it with this site in its place."));
        }
        Some(Robot { cell: own, .. }) if pairing.renames(&own) => {
            let said = format!("This robot is paired as {}, at {}.", own.robot_id, own.station_id);
            return Err(Failure::usage(said)
                .hint("Leave out --robot and --station, or add --again to pair it anew."));
        }
        Some(saved) => saved,
        None => pair(context, site.url(), pairing)?,
    };
    if let Some(dir) = dir {
        return watch(context, &saved, &dir, seeds, once).map_err(revoked);
    }
    let own: CellAnswer =
        saved.market()?.get("v1/cells/me").map_err(|error| revoked(error.into()))?;
    context.ui.result(&own, || {
        format!(
            "Paired with {} as {}.\nTo deliver takes, run `launchpad market robot DIR`.",
            saved.url, own.cell.robot_id
        )
    })
}

fn pair(context: &Context, url: &str, flags: PairingFlags) -> Outcome<Robot> {
    let PairingFlags { token, robot, station, camera: cameras, .. } = flags;
    let has_token = token.is_some();
    let pairing = Pairing::start(url, Introduction { token, robot, station, cameras })?;
    let Pairing { started, fingerprint, .. } = &pairing;
    let shown = json!({ "user_code": started.user_code, "verification_uri": started.verification_uri, "fingerprint": fingerprint });
    context.ui.line(&shown, || {
        let step = if has_token {
            format!("Approve this robot at {url}/market/provider/robots")
        } else {
            format!("Enter the code {} at {}", started.user_code, started.verification_uri)
        };
        format!("{step}\nIts fingerprint there must be {fingerprint}")
    })?;
    let _waiting = context.ui.working("Waiting for approval");
    Ok(pairing.finish(&context.home()?)?)
}

fn watch(context: &Context, robot: &Robot, dir: &Path, seeds: i64, once: bool) -> Outcome {
    let watch = Watch::open(robot, dir, seeds, &context.ui)?;
    if !once {
        context.ui.note(format_args!("Watching {} as {}.", dir.display(), robot.cell.robot_id));
        return Err(watch.until_revoked().into());
    }
    match watch.once()? {
        0 => Ok(()),
        refused => Err(Failure::refused("takes_refused", format!("Takes refused: {refused}."))
            .hint(format!("Each is in {}, beside the reason.", dir.join("refused").display()))),
    }
}

/// A robot goes on delivering when its output cannot be written.
impl Watcher for Ui {
    fn transfer(&self, transfer: Transfer, total_bytes: u64) -> Meter {
        metering(*self)(transfer, total_bytes)
    }

    fn wanted(&self, seed: &Seed) {
        let line = json!({ "take": seed.episode_id, "status": "wanted", "seed": seed });
        let said = || format!("Record {}: {}", seed.episode_id, one_line(&seed.instruction));
        drop(self.line(&line, said));
    }

    fn delivered(&self, take: &str, order: Id, unit: i64) {
        let line = json!({ "take": take, "status": "delivered", "order_id": order, "seq": unit });
        drop(self.line(&line, || format!("Delivered {take} as unit {unit}.")));
    }

    fn refused(&self, take: &str, error: RecordingError) -> String {
        let Failure { code, message, hint, .. } = error.into();
        let line = json!({ "take": take, "status": "refused", "code": code, "message": message });
        drop(self.line(&line, || format!("Refused {take}: {message}")));
        format!("{message}\n{}\n", hint.unwrap_or_default())
    }

    fn idle(&self, why: &Idle) {
        match why {
            Idle::NoOrder => self.note("No accepted order has a recording for this robot to make."),
            Idle::SeedsHeld { order, first_expiry } => self.note(format_args!(
                "Order {:.8} has no seed for this robot: another robot, or the provider, holds those of all its \
                 remaining units. The first expires at {}, and revoking a robot frees its seeds at once.",
                order.to_string(),
                first_expiry.map(when).unwrap_or_default(),
            )),
        }
    }

    fn will_try_again(&self, error: RecordingError) {
        self.warn(format_args!("{} It will try again.", Failure::from(error).message));
    }
}
