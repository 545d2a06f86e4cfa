//! `launchpad market orders`, `respond`, `cancel` and `dispute`

use hotpod_client::Repeat;
use hotpod_market::Id;
use hotpod_market::answers::{OrderAnswer, Orders, ViewAnswer};
use hotpod_market::credits::spelled;
use hotpod_market::turn::Response;
use serde_json::{Value, json};

use super::access::{self, OrderName};
use super::show::{standing, when};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::headed;

/// List the orders that you placed, newest first
#[derive(clap::Args)]
pub struct List {
    /// List those that your provider profile received
    #[arg(long)]
    provider: bool,
    /// Start after this order
    #[arg(long, value_name = "ID")]
    before: Option<Id>,
}

pub fn list(context: &Context, List { provider, before }: List) -> Outcome {
    let role = if provider { "provider" } else { "buyer" };
    let before = before.map(|id| format!("&before={id}")).unwrap_or_default();
    let list: Orders = access::keyed(context)?.get(&format!("v1/orders?role={role}{before}"))?;
    let rows = list.orders.iter().map(|order| {
        [
            order.order_id.to_string(),
            order.status.to_string(),
            format!("{} × {}", spelled(order.quantity), order.unit_type),
            spelled(order.charged_units),
            when(order.requested_at),
            format!("{:.40}", order.terms.instruction),
        ]
    });
    let more = list
        .orders
        .last()
        .filter(|_| list.has_more)
        .map(|last| format!("Older ones: --before {}", last.order_id));
    let none = if provider {
        "Your profile has received no orders."
    } else {
        "You have placed no orders. --provider lists those that you received."
    };
    context.ui.result(&list, || {
        headed(["ORDER", "STATUS", "UNITS", "CHARGED", "PLACED", "INSTRUCTION"], rows, none)
            + &more.unwrap_or_default()
    })
}

fn change(context: &Context, order: &OrderName, act: &str, body: &Value) -> Outcome {
    let (market, id) = order.open(context)?;
    let answer: OrderAnswer =
        market.post(&format!("market/orders/{id}/{act}"), body, Repeat::Never)?;
    context.ui.result(&answer, || standing(&answer.order))
}

/// As a provider, accept or decline an order
#[derive(clap::Args)]
pub struct Respond {
    #[command(flatten)]
    order: OrderName,
    /// accept or decline
    decision: Response,
    /// A robot that may deliver; repeat it for more [default: all of yours]
    #[arg(long, value_name = "ID")]
    robot: Vec<String>,
}

pub fn respond(context: &Context, Respond { order, decision, robot }: Respond) -> Outcome {
    change(context, &order, "respond", &json!({ "decision": decision, "robots": robot }))
}

/// End an order early, and release what is still held
#[derive(clap::Args)]
pub struct Cancel {
    #[command(flatten)]
    order: OrderName,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn cancel(context: &Context, Cancel { order, yes }: Cancel) -> Outcome {
    if !yes {
        let warning =
            "A cancel is final. A provider's voids the undecided units, and counts on its record.";
        context.ui.confirm(warning, "--yes")?;
    }
    change(context, &order, "cancel", &json!({}))
}

/// End an order's deliveries, and have the site's operator decide its undecided units; no reject is undone
#[derive(clap::Args)]
pub struct Dispute {
    #[command(flatten)]
    order: OrderName,
    /// What went wrong; the other side reads it too
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn dispute(context: &Context, Dispute { order, reason, yes }: Dispute) -> Outcome {
    let (market, id) = order.open(context)?;
    let ViewAnswer { view } = market.get(&format!("market/orders/{id}?limit=0"))?;
    // One that cannot be opened is refused below, in the site's words.
    if view.can.dispute {
        context.ui.note(hotpod_market::dispute::effects(&view).join("\n"));
        if !yes
            && context.ui.ask("Open the dispute? [y/N]")?.is_some_and(|it| it != "y" && it != "yes")
        {
            return Err(Failure::refused("declined", "Stopped. Nothing was changed."));
        }
    }
    change(context, &order, "dispute", &json!({ "reason": reason }))
}
