//! `launchpad market decide` and `extend`

use hotpod_client::Repeat;
use hotpod_market::answers::UnitAnswer;
use hotpod_market::unit::{RejectCode, Verdict};
use serde_json::{Value, json};

use super::access::OrderName;
use super::input::{Units, units};
use super::show::{outcome, standing};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::table;

/// As a buyer, accept units and pay for them, or reject them
#[derive(clap::Args)]
pub struct Decide {
    #[command(flatten)]
    order: OrderName,
    /// accept or reject
    decision: Verdict,
    /// Such as 3, 1-4 or 1,2,7
    #[arg(required = true, value_parser = units)]
    units: Vec<Units>,
    /// Why it is rejected: not_as_specified, wrong_platform, missing_streams, truncated, duplicate,
    /// quality_below_bar, takeover_not_needed, takeover_late or other
    #[arg(long)]
    code: Option<RejectCode>,
    /// The step of the rubric that it fails, such as s1
    #[arg(long)]
    step: Option<String>,
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn decide(
    context: &Context,
    Decide { order, decision, units, code, step, reason }: Decide,
) -> Outcome {
    if decision == Verdict::Reject && code.is_none() {
        let codes = Vec::from_iter(RejectCode::ALL.iter().map(|code| code.as_str()));
        return Err(Failure::usage("A reject needs a code.")
            .hint(format!("Add --code with one of: {}.", codes.join(", "))));
    }
    if decision == Verdict::Accept && (code.is_some() || step.is_some() || reason.is_some()) {
        return Err(Failure::usage("--code, --step and --reason are for a reject."));
    }
    let body =
        json!({ "decision": decision, "reject_code": code, "rubric_step": step, "reason": reason });
    each(context, &order, units, "decide", &body)
}

/// As a buyer, take one more decision window for units
#[derive(clap::Args)]
pub struct Extend {
    #[command(flatten)]
    order: OrderName,
    /// Such as 3, 1-4 or 1,2,7
    #[arg(required = true, value_parser = units)]
    units: Vec<Units>,
}

pub fn extend(context: &Context, Extend { order, units }: Extend) -> Outcome {
    each(context, &order, units, "extend", &json!({}))
}

/// Stops at the first refusal, and says how far it came.
fn each(
    context: &Context,
    order: &OrderName,
    units: Vec<Units>,
    act: &str,
    body: &Value,
) -> Outcome {
    let (market, id) = order.open(context)?;
    let mut done = vec![];
    let mut latest = None;
    for seq in Units::joined(units) {
        let answer = market.post(&format!("v1/orders/{id}/units/{seq}/{act}"), body, Repeat::Never);
        let UnitAnswer { order, unit } = answer.map_err(|error| {
            let mut failure = Failure::from(error);
            failure.message = format!("Unit {seq}: {}", failure.message);
            if done.is_empty() {
                failure
            } else {
                failure.hint("The units before it are done, and those after it are untouched.")
            }
        })?;
        done.push(unit);
        latest = Some(order);
    }
    let rows = done
        .iter()
        .map(|unit| [format!("Unit {}", unit.seq), unit.status.to_string(), outcome(unit)]);
    let said = || table(rows) + &latest.as_ref().map(standing).unwrap_or_default();
    context.ui.result(&json!({ "order": latest, "units": done }), said)
}
