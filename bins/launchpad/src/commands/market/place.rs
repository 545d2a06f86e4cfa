//! `launchpad market order`

use std::path::PathBuf;

use hotpod_client::Repeat;
use hotpod_market::Id;
use hotpod_market::answers::Placed;
use hotpod_market::credits::spelled;
use hotpod_market::provider::UnitType;
use hotpod_primitives::{Slug, Span};
use hotpod_recordings::document;
use serde_json::json;

use super::show::when;
use super::{access, input};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::home::random;

/// Order units from a provider; their whole price is held until you decide on each
#[derive(clap::Args)]
pub struct Arguments {
    /// The provider's slug
    provider: Slug,
    /// episode, intervention or correction: takes the provider's cheapest listing for it
    #[arg(long, required_unless_present = "listing")]
    unit: Option<UnitType>,
    /// One listing's id
    #[arg(long, value_name = "ID")]
    listing: Option<Id>,
    #[arg(long, value_name = "N", value_parser = input::whole)]
    quantity: i64,
    /// Refuse if a unit costs more than this
    #[arg(long, value_name = "CREDITS", value_parser = input::whole)]
    max_price: Option<i64>,
    /// For the provider alone, and on no card
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Running again with the same key places no second order [default: a new one]
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Order from your own profile, at no price and outside every statistic
    #[arg(long)]
    practice: bool,

    /// A JSON file of terms, which the flags below override
    #[arg(long, value_name = "FILE", help_heading = "Terms")]
    terms: Option<PathBuf>,
    /// One of your tasks, to fill the gaps
    #[arg(long, value_name = "ID", help_heading = "Terms")]
    task: Option<Id>,
    /// What to record
    #[arg(long, value_name = "TEXT", required_unless_present_any = ["terms", "task"], help_heading = "Terms")]
    instruction: Option<String>,
    /// A step of the rubric; repeat it for more
    #[arg(long, value_name = "TEXT", help_heading = "Terms")]
    rubric: Vec<String>,
    /// A LeRobot camera's name, or the start of a path, that each unit must have; repeat it for more
    #[arg(long, value_name = "PREFIX", help_heading = "Terms")]
    stream: Vec<String>,
    /// An object in the scene; repeat it for more
    #[arg(long, value_name = "NAME", help_heading = "Terms")]
    object: Vec<String>,
    #[arg(long, value_name = "TEXT", help_heading = "Terms")]
    formats: Option<String>,
    /// The shortest episode, such as 20s
    #[arg(long, value_name = "DURATION", help_heading = "Terms")]
    min_active: Option<Span>,
    /// Your time to decide on each unit, from 1d to 30d [default: 7d]
    #[arg(long, value_name = "DURATION", help_heading = "Terms")]
    decide_within: Option<Span>,
    /// custody, signature, hardware-key or physical-checks; repeat it for more
    #[arg(long, value_name = "WHAT", hide_possible_values = true, help_heading = "Terms",
        value_parser = ["custody", "signature", "hardware-key", "physical-checks"])]
    require: Vec<String>,
}

pub fn run(context: &Context, asked: Arguments) -> Outcome {
    let written =
        asked.terms.as_deref().map(document::read_object).transpose()?.unwrap_or_default();
    let seconds = |span: Option<Span>| span.map(|span| span.millis() / 1000);
    let rubric = Vec::from_iter(asked.rubric.iter().map(|label| json!({ "label": label })));
    let required =
        asked.require.iter().map(|what| (format!("require_{}", what.replace('-', "_")), true));
    let flags = json!({
        "instruction": asked.instruction, "rubric": rubric, "required_streams": asked.stream,
        "objects": asked.object, "formats": asked.formats, "min_active_s": seconds(asked.min_active),
        "decide_within_sec": seconds(asked.decide_within),
    });
    let is_own_key = asked.idempotency_key.is_some();
    let key = asked
        .idempotency_key
        .map_or_else(|| random().map(|salt| format!("{:.32}", salt.to_string())), Ok)?;
    let body = document::given(json!({
        "provider_slug": asked.provider, "unit_type": asked.unit, "listing_id": asked.listing,
        "quantity": asked.quantity, "max_unit_price_units": asked.max_price, "note": asked.note,
        "idempotency_key": key, "practice": asked.practice.then_some(true), "task_id": asked.task,
        "terms": document::overlay(document::overlay(written, flags), required.collect()),
    }));
    let placed =
        access::keyed(context)?.post("v1/orders", &body, Repeat::Safe).map_err(Failure::from);
    let placed: Placed = placed.map_err(|failure| if failure.is_temporary() { failure.hint(format!("It may have been placed. Run it again with --idempotency-key {key:?}, which orders only once.")) } else { failure })?;
    let order = &placed.order;
    context.ui.result(&placed, || if placed.created || !is_own_key { format!(
        "Placed order {}: {} × {} credits, so {} are held.\nThe provider has until {} to answer.",
        order.order_id,
        spelled(order.quantity),
        spelled(order.unit_price_units),
        spelled(order.hold_units),
        when(order.respond_by),
    ) } else { format!("Order {} was placed with this key before, and is {}.", order.order_id, order.status) })
}
