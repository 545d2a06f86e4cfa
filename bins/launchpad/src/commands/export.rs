//! `launchpad export`

use std::path::PathBuf;

use hotpod_export::Existing;
use hotpod_primitives::{RoundRef, words};
use serde::Serialize;

use crate::context::Context;
use crate::failure::Outcome;
use crate::progress;

/// Save a settled round's whole evidence, code included, as a .tar
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    pub round: RoundRef,
    /// The file to write
    pub file: PathBuf,
    /// Replace a file that holds something else
    #[arg(long)]
    pub force: bool,
}

#[derive(Serialize)]
struct Exported<'a> {
    round: &'a RoundRef,
    file: String,
    bytes: u64,
}

pub fn run(context: &Context, Arguments { round, file, force }: Arguments) -> Outcome {
    let site = context.anyone()?;
    let path = std::path::absolute(&file)?;
    let existing = if force { Existing::Replace } else { Existing::Keep };
    let bytes = progress::showing(context.ui, |activity| {
        hotpod_export::save(&site, &round, &path, existing, &mut |step| {
            activity.export(&round, step)
        })
    })?;
    context.ui.result(&Exported { round: &round, file: path.display().to_string(), bytes }, || {
        let file = file.display();
        let bytes = words::thousands(bytes);
        format!("Saved {round} in {file} ({bytes} bytes). Anyone can check it, offline:\n  launchpad verify {file}")
    })
}
