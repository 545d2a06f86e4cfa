//! `launchpad market message` and `review`

use hotpod_client::Repeat;
use hotpod_market::answers::{MessageAnswer, ReviewAnswer};
use serde_json::json;

use super::access::OrderName;
use crate::context::Context;
use crate::failure::Outcome;

/// Write to the other side of an order; `show` prints the messages
#[derive(clap::Args)]
pub struct Say {
    #[command(flatten)]
    order: OrderName,
    text: String,
}

pub fn message(context: &Context, Say { order, text }: Say) -> Outcome {
    let (market, id) = order.open(context)?;
    let sent: MessageAnswer = market.post(
        &format!("market/orders/{id}/messages"),
        &json!({ "body": text }),
        Repeat::Never,
    )?;
    context.ui.result(&sent, || "Sent.")
}

/// Review the other side of an order that has ended; it stays sealed until both have
#[derive(clap::Args)]
pub struct Review {
    #[command(flatten)]
    order: OrderName,
    #[arg(long, value_name = "1-5")]
    overall: u8,
    #[arg(long, value_name = "1-5")]
    quality: Option<u8>,
    #[arg(long, value_name = "1-5")]
    communication: Option<u8>,
    #[arg(long, value_name = "1-5")]
    timeliness: Option<u8>,
    #[arg(long, default_value = "", hide_default_value = true)]
    text: String,
}

pub fn review(
    context: &Context,
    Review { order, overall, quality, communication, timeliness, text }: Review,
) -> Outcome {
    let (market, id) = order.open(context)?;
    let body = json!({
        "overall": overall, "quality": quality, "communication": communication, "timeliness": timeliness, "body": text,
    });
    let posted: ReviewAnswer =
        market.post(&format!("market/orders/{id}/reviews"), &body, Repeat::Never)?;
    context.ui.result(&posted, || match posted.review.published_at {
        Some(_) => "Both sides have written, so both reviews are published.",
        None => "Your review is sealed. It is published when the other side writes one, or after 14 days.",
    })
}
