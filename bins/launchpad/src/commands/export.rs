//! `launchpad export`

use std::fs;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use hotpod_evidence::Verifier;
use hotpod_primitives::{RoundRef, words};
use hotpod_sandbox::Scratch;
use serde::Serialize;

use crate::context::Context;
use crate::evidence::code::Code;
use crate::evidence::{self, archive};
use crate::failure::{Failure, Outcome};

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
    let (ui, site) = (context.ui, context.anyone()?);
    let path = std::path::absolute(&file)?;
    let dir = path.parent().filter(|dir| dir.is_dir() && (path.is_file() || !path.exists()));
    let dir = dir.ok_or_else(|| {
        Failure::usage(format!("{} must name a file in a folder that exists.", file.display()))
    })?;
    let scratch = Scratch::within(dir).map_err(|error| Failure::file(dir, error))?;
    let (bundle, staged) = (scratch.path(archive::BUNDLE), scratch.path("export.tar"));

    // Files that do not hold are still saved: signed by the site, they are the proof against it.
    let files = evidence::download(ui, &site, &round)?;
    let verified = Verifier::default().verify(&files, None, &[]);
    if let Ok(verified) = &verified {
        let code = Code::fetch(ui, &site, verified)?;
        let _working = ui.working("Packing the entries");
        code.write_bundle(&bundle)?;
    }
    let written = archive::write(&staged, &files, verified.is_ok().then_some(&bundle));
    written.map_err(|error| Failure::file(&path, error))?;
    if !force && would_lose(&path, &staged).map_err(|error| Failure::file(&path, error))? {
        let message = format!("{} exists, and differs from this export.", file.display());
        return Err(
            Failure::refused("file_exists", message).hint("Name another file, or add --force.")
        );
    }
    let moved = fs::rename(&staged, &path).and_then(|()| hotpod_durable::sync_dir(dir));
    moved.map_err(|error| Failure::file(&path, error))?;
    if let Err(why) = verified {
        return Err(evidence::unverified(why)
            .hint(format!("Its files are saved in {}, without the code.", file.display())));
    }

    let exported =
        Exported { round: &round, file: path.display().to_string(), bytes: path.metadata()?.len() };
    ui.result(&exported, || {
        let (file, bytes) = (file.display(), words::thousands(exported.bytes));
        format!("Saved {round} in {file} ({bytes} bytes). Anyone can check it, offline:\n  launchpad verify {file}")
    })
}

fn would_lose(old: &Path, new: &Path) -> io::Result<bool> {
    if !old.exists() || old.metadata()?.len() == 0 {
        return Ok(false);
    }
    let bytes =
        |path| fs::File::open(path).map(|file| BufReader::new(file).bytes().map_while(Result::ok));
    Ok(!bytes(old)?.eq(bytes(new)?))
}
