//! `launchpad market receipt`

use std::path::{Path, PathBuf};

use hotpod_market::Id;
use hotpod_market::receipt::{Proven, Receipt, ReceiptAnswer};
use hotpod_primitives::Digest;
use hotpod_primitives::words::counted;
use serde::Serialize;

use super::access::OrderName;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::input::{self, bad_file, trust};
use crate::ui::moment;

/// Fetch an order's receipt or read a saved one, and check its chain, anchors and timestamps
#[derive(clap::Args)]
#[command(after_help = "Exits 0 when everything holds, and 1 when anything does not.")]
pub struct Arguments {
    /// A saved receipt, checked offline, or an order's id
    #[arg(value_name = "FILE|ORDER")]
    subject: PathBuf,
    /// The certificate of a timestamp authority that you trust, or of its issuer
    #[arg(long, value_name = "FILE")]
    authority: Option<PathBuf>,
    /// An earlier receipt, whose events this one must still hold
    #[arg(long, value_name = "FILE")]
    earlier: Vec<PathBuf>,
    /// Keep the receipt in this new file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    order_id: Id,
    head: Option<Digest>,
    #[serde(flatten)]
    proven: Proven,
}

fn read(path: &Path) -> Outcome<Receipt> {
    input::saved(path, "receipt", "an order's receipt")
}

fn fetch(context: &Context, order: String) -> Outcome<Receipt> {
    let (market, id) = OrderName { order }.open(context)?;
    let ReceiptAnswer { receipt } = market.get(&format!("v1/orders/{id}/receipt"))?;
    let wrong = || Failure::refused("mismatch", "The site sent another order's receipt.");
    Some(receipt).filter(|receipt| receipt.order_id == id).ok_or_else(wrong)
}

pub fn run(
    context: &Context,
    Arguments { subject, authority, earlier, save }: Arguments,
) -> Outcome {
    let trust = authority.as_deref().map(trust).transpose()?;
    let mut seen = Vec::new();
    for path in &earlier {
        seen.extend(read(path)?.head);
    }
    if let Some(path) = save.as_ref().filter(|path| path.exists()) {
        return Err(bad_file(path, "exists already")
            .hint("An earlier receipt is evidence: choose a new name."));
    }
    let is_id = |text: &&str| text.trim().chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let receipt = match subject.to_str().filter(is_id).filter(|_| !subject.exists()) {
        Some(order) => fetch(context, order.into())?,
        None => read(&subject)?,
    };
    // One that fails its check is worth keeping too.
    if let Some(path) = &save {
        let json = serde_json::to_vec_pretty(&receipt).map_err(Failure::bug)?;
        hotpod_durable::write_once(&std::path::absolute(path)?, &json)
            .map_err(|error| bad_file(path, format!("cannot be written: {error}")))?;
    }
    let proven = receipt.verify(trust.as_ref(), &seen).map_err(|why| {
        Failure::refused(
            "mismatch",
            format!("The receipt of order {} fails: {why}.", receipt.order_id),
        )
    })?;
    if trust.is_some() && proven.timestamped_at.is_none() {
        return Err(Failure::refused("not_timestamped", "The receipt has no timestamp, so your authority vouches for none of it.")
            .hint("Fetch it again after the site's next anchor. Without --authority, the rest is checked."));
    }
    let report = Report { order_id: receipt.order_id, head: receipt.head, proven };
    context.ui.result(&report, || describe(&receipt, proven))
}

fn describe(
    receipt: &Receipt,
    Proven { events, anchored, timestamped, timestamped_at }: Proven,
) -> String {
    let has_tokens = receipt.anchors.iter().any(|held| !held.tokens.is_empty());
    let time = match timestamped_at {
        Some(at) => {
            format!("The first {timestamped} existed by {}, says your authority.", moment(at))
        }
        None if has_tokens => "No time is proven: check its timestamps with --authority.".into(),
        None => "No time is proven: it has no timestamp.".into(),
    };
    let anchors = match anchored {
        0 => "No anchor holds it yet. The site makes one each hour.".into(),
        _ => format!("Anchors hold the first {anchored}."),
    };
    format!(
        "The chain of {} is intact, and the terms match it.\n{anchors}\n{time}",
        counted(events, "event")
    )
}
