//! `launchpad market credits` and `earnings`

use hotpod_client::Repeat;
use hotpod_market::answers::{self, CreditLedger, CreditRequestAnswer};
use hotpod_market::credits::{Line, spelled};
use serde_json::json;

use super::show::when;
use super::{access, input};
use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::{headed, one_line};

/// Show your balance and its movements, or ask for a grant
#[derive(clap::Args)]
pub struct Credits {
    /// Ask the site's operator for this many credits
    #[arg(long, value_name = "CREDITS", value_parser = input::whole, conflicts_with = "before")]
    request: Option<i64>,
    /// What the request is for, such as an invoice's number
    #[arg(long, value_name = "TEXT", requires = "request")]
    note: Option<String>,
    #[command(flatten)]
    page: Earnings,
}

/// Show what your provider profile has earned
#[derive(clap::Args)]
pub struct Earnings {
    /// Start below this entry
    #[arg(long, value_name = "ENTRY")]
    before: Option<u64>,
}

impl Earnings {
    fn query(&self) -> String {
        self.before.map(|entry| format!("?before={entry}")).unwrap_or_default()
    }
}

/// A buyer's movements have a column for each balance, so that a hold and its charges add up to one payment.
fn lines(entries: &[Line], has_more: bool, as_buyer: bool) -> String {
    let about = |line: &Line| {
        let about =
            line.order_id.map(|id| format!("{:.8}", id.to_string())).or(line.reason.clone());
        format!("{}: {}", line.words(), about.unwrap_or_default())
    };
    let table = if as_buyer {
        let rows = entries.iter().map(|line| {
            let [available, held, spent] = line.changes();
            [line.entry.to_string(), when(line.created_at), available, held, spent, about(line)]
        });
        headed(["ENTRY", "WHEN", "AVAILABLE", "HELD", "SPENT", "WHAT"], rows, "")
    } else {
        let row = |line: &Line| {
            [line.entry.to_string(), when(line.created_at), spelled(line.units), about(line)]
        };
        headed(["ENTRY", "WHEN", "CREDITS", "WHAT"], entries.iter().map(row), "")
    };
    match entries.last().filter(|_| has_more) {
        Some(last) => format!("{table}Older ones: --before {}", last.entry),
        None => table,
    }
}

pub fn credits(context: &Context, Credits { request, note, page }: Credits) -> Outcome {
    let market = access::keyed(context)?;
    if let Some(units) = request {
        let body = json!({ "units": units, "note": note });
        let asked: CreditRequestAnswer =
            market.post("market/credits/requests", &body, Repeat::Safe)?;
        return context
            .ui
            .result(&asked, || format!("You asked the operator for {} credits.", spelled(units)));
    }
    let ledger: CreditLedger = market.get(&format!("market/credits/ledger{}", page.query()))?;
    context.ui.result(&ledger, || {
        let balance = ledger.balance;
        let [available, held, spent] =
            [balance.available_units, balance.reserved_units, balance.spent_units].map(spelled);
        let asked = ledger
            .request
            .as_ref()
            .map(|request| format!(" You have asked for {}.", spelled(request.units)));
        let declined = ledger.declined_request.as_ref().map(|declined| {
            format!(
                "\nYour request for {} was declined: {}",
                spelled(declined.units),
                one_line(&declined.reason)
            )
        });
        let lines = lines(&ledger.entries, ledger.has_more, true);
        format!(
            "{available} credits available, {held} held, {spent} spent.{}\n\n{lines}",
            asked.or(declined).unwrap_or_default()
        )
    })
}

pub fn earnings(context: &Context, page: Earnings) -> Outcome {
    let earned: answers::Earnings =
        access::keyed(context)?.get(&format!("market/provider/earnings{}", page.query()))?;
    context.ui.result(&earned, || {
        let [all, payable] = [earned.earnings_units, earned.payable_units].map(spelled);
        format!(
            "{all} credits earned and not paid out, {payable} of them payable.\n\n{}",
            lines(&earned.entries, earned.has_more, false)
        )
    })
}
