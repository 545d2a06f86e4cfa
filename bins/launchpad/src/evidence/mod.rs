//! A settled round's evidence, for `export` and `verify`: its six files and its code.

pub mod archive;
pub mod code;

use hotpod_client::Client;
use hotpod_evidence::{Evidence, File};
use hotpod_primitives::RoundRef;
use hotpod_wire::round::RoundStatus;

use crate::failure::{Failure, Outcome};
use crate::ui::Ui;

/// Evidence that does not hold. `why` is a clause.
pub fn unverified(why: impl std::fmt::Display) -> Failure {
    Failure::refused("not_verified", format!("The evidence does not hold: {why}."))
}

pub fn download(ui: Ui, site: &Client, round: &RoundRef) -> Outcome<Evidence> {
    let status = site.public_round(round)?.facts.summary.status;
    if status != RoundStatus::Closed {
        return Err(Failure::refused(
            "wrong_state",
            format!("{round} is not settled: its status is {status}."),
        )
        .hint(format!("`launchpad wait {round} --until closed` returns when it is.")));
    }
    let _working = ui.working(format!("Fetching the evidence of {round}"));
    File::ALL.iter().map(|file| Ok((*file, site.evidence(round, file.as_str())?))).collect()
}
