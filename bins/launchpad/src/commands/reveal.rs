//! `launchpad reveal`

use std::path::{Path, PathBuf};

use hotpod_primitives::RoundRef;
use hotpod_wire::transcript::{GateResult, Transcript};

use crate::context::Context;
use crate::failure::Outcome;
use crate::{input, progress};

/// Reveal the entry that you sealed, from any folder
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    pub round: RoundRef,
    /// Attest this transcript, in place of the one saved with the entry
    #[arg(long, value_name = "FILE")]
    pub transcript: Option<PathBuf>,
}

pub fn run(context: &Context, Arguments { round, transcript }: Arguments) -> Outcome {
    let entrant = context.as_entrant()?;
    let choose = |saved| match &transcript {
        Some(file) => read_transcript(context, file, saved),
        None => Ok(saved),
    };
    let revealed = progress::showing(context.ui, |activity| {
        entrant.reveal_attesting(&round, choose, &mut |step| activity.entering(&round, step))
    })?;
    context.ui.result(&revealed, || {
        let next = match revealed.attested {
            GateResult::Pass => {
                format!("`launchpad wait {round} --until closed` returns with the result.")
            }
            GateResult::Fail => "It did not pass the gate, so it will not be judged.".to_owned(),
        };
        format!(
            "Your entry in {round} is revealed: {:.12}, as pull request {}.\n{next}",
            revealed.commit, revealed.pr
        )
    })
}

/// The file's transcript. One of a later commit, as when the clone has moved on, gives way to `saved`.
fn read_transcript(context: &Context, file: &Path, saved: Transcript) -> Outcome<Transcript> {
    let given: Transcript =
        input::saved(file, "transcript", "a gate transcript").map_err(|failure| {
            failure.hint("Leave out --transcript to attest the one saved with the entry.")
        })?;
    if given.commit != saved.commit {
        let file = file.display();
        let commit = saved.commit;
        context.ui.warn(format!(
            "{file} is not of the sealed commit, {commit:.12}. Its saved transcript is used."
        ));
        return Ok(saved);
    }
    Ok(given)
}
