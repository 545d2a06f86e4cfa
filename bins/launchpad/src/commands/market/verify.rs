//! `launchpad market verify`

use hotpod_market::answers::{View, ViewAnswer};
use hotpod_market::{Id, record};
use hotpod_primitives::Digest;
use hotpod_primitives::words::counted;
use serde::Serialize;

use super::access::OrderName;
use crate::context::Context;
use crate::failure::{Failure, Outcome};

/// Check an order's chain, terms, manifests and review seals, and that nothing seen before is gone
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// An event's hash that you kept, which the chain must still hold
    #[arg(long, value_name = "HASH")]
    head: Option<Digest>,
}

#[derive(Serialize)]
pub struct Verified {
    order_id: Id,
    events: usize,
    head: Option<Digest>,
    terms_sha256: Digest,
    manifests: usize,
    reviews: usize,
    /// Where the chain ended when this computer last checked it.
    earlier_head: Option<Digest>,
}

/// Remembers the head of a record that passes. That one covers every earlier head.
pub fn check(context: &Context, id: Id, view: &View, kept: Option<Digest>) -> Outcome<Verified> {
    let home = context.home()?;
    let name = format!("market-heads/{id}.json");
    let earlier_head: Option<Digest> = home.read(&name)?;
    let seen = Vec::from_iter([earlier_head, kept].into_iter().flatten());
    let reviews = record::check(id, view, &seen).map_err(|mismatch| {
        Failure::refused(
            "mismatch",
            format!("The record of order {id} fails its check: {mismatch}."),
        )
        .hint("Keep `launchpad market show ORDER --json` as evidence, and tell the other side.")
    })?;
    if view.head != earlier_head {
        home.folder("market-heads")?;
        home.write(&name, &view.head)?;
    }
    Ok(Verified {
        order_id: id,
        events: view.events.len(),
        head: view.head,
        terms_sha256: view.order.terms_sha256,
        manifests: view.manifests.len(),
        reviews,
        earlier_head,
    })
}

pub fn run(context: &Context, Arguments { order, head }: Arguments) -> Outcome {
    let (market, id) = order.open(context)?;
    let ViewAnswer { view } = market.get(&format!("market/orders/{id}"))?;
    let verified = check(context, id, &view, head)?;
    context.ui.result(&verified, || {
        let history = match verified.earlier_head.or(head) {
            Some(_) => "It still holds all that was seen before.",
            None => {
                "This is its first check here. Later ones also fail if it is cut off or rewritten."
            }
        };
        format!(
            "The chain of {} is intact. The terms, {} and {} match it.\n{history}\nHead: {}",
            counted(verified.events, "event"),
            counted(verified.manifests, "manifest"),
            counted(verified.reviews, "published review"),
            verified.head.map(|head| head.to_string()).unwrap_or_default(),
        )
    })
}
