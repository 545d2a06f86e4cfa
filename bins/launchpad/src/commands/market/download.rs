//! `launchpad market download`

use std::path::PathBuf;

use hotpod_recordings::{Download, Downloaded};
use serde_json::json;

use super::access::OrderName;
use super::input::{Units, units};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::progress::metering;

/// Fetch the files of units in custody, and check each against its manifest; it resumes
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// Such as 3, 1-4 or 1,2,7 [default: all that you may fetch]
    #[arg(value_parser = units)]
    units: Vec<Units>,
    /// Where each unit's folder goes [default: order-<id>]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
}

pub fn run(context: &Context, Arguments { order, units, to }: Arguments) -> Outcome {
    let (market, id) = order.open(context)?;
    let units = Units::joined(units);
    let to = to.unwrap_or_else(|| format!("order-{:.8}", id.to_string()).into());
    let progress = &metering(context.ui);
    let download = Download { market: &market, order: id, units: &units, to: &to, progress };
    let mut fetched = vec![];
    let mut skipped = vec![];
    for unit in download.run()? {
        match unit {
            Downloaded::Fetched { seq, dir, files } => {
                fetched.push(json!({ "seq": seq, "dir": dir.to_string_lossy(), "files": files }));
            }
            Downloaded::Skipped { seq, why } => {
                let Failure { code, message, .. } = why.into();
                context.ui.note(format_args!("Skipped unit {seq}: {message}"));
                skipped.push(json!({ "seq": seq, "code": code }));
            }
        }
    }
    context.ui.result(&json!({ "units": fetched, "skipped": skipped }), || match fetched.len() {
        0 => "The order has no files in custody that you may fetch.".into(),
        units => format!("Every file matches its manifest. Units in {}: {units}.", to.display()),
    })
}
