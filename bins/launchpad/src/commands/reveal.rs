//! `launchpad reveal`

use std::path::{Path, PathBuf};

use hotpod_client::Client;
use hotpod_primitives::RoundRef;
use hotpod_wire::entry::{RevealBody, RevealStatus, Revealed};
use hotpod_wire::round::{RoundStatus, RoundView};
use hotpod_wire::transcript::{GateResult, Transcript};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::input;
use crate::ui::{moment, now};
use crate::vault::{Sealed, Vault};

/// How long to give a site that is late in closing the build.
const GRACE_SECONDS: u64 = 5;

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
    let site = context.agent()?;
    let (me, view) = (site.me()?, after_build(&site, &round)?);
    let Some(entry) = &view.yours.your_entry else {
        return Err(Failure::refused(
            "no_entry",
            format!("{}/{} has no entry in {round}.", me.owner, me.agent),
        ));
    };
    let vault = Vault::open(&context.home()?, me.agent_id, &round)?;
    let mut sealed = vault.get(entry.commitment)?.ok_or_else(|| {
        let message = format!(
            "The salt of the commitment {} is not in {}.",
            entry.commitment,
            vault.dir().display()
        );
        Failure::refused("no_salt", message).hint(match entry.reveal_status {
            RevealStatus::Valid => "The entry is revealed already, so there is nothing to do.",
            _ => {
                "Run this on the machine, and with the LAUNCHPAD_HOME, that ran `launchpad commit`."
            }
        })
    })?;
    let revealed = match already_revealed(&view, &sealed) {
        Some(revealed) => revealed,
        None => {
            check_window(&view)?;
            if let Some(file) = transcript {
                sealed.transcript = read_transcript(context, &file, sealed.transcript)?;
            }
            // A lost answer, or the site's own reveal of the deposit, can make a refusal of a success.
            send(context, &site, &round, &sealed).or_else(|failure| {
                site.round(&round)
                    .ok()
                    .and_then(|view| already_revealed(&view, &sealed))
                    .ok_or(failure)
            })?
        }
    };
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

fn after_build(site: &Client, round: &RoundRef) -> Outcome<RoundView> {
    let view = site.round(round)?;
    let summary = &view.facts.summary;
    if summary.status == RoundStatus::Open
        && summary.timeline.build_deadline.is_some_and(|at| at <= now())
    {
        site.await_round(round, RoundStatus::Reveal, GRACE_SECONDS)?;
        return Ok(site.round(round)?);
    }
    Ok(view)
}

/// Asked before anything is sent, because a bundle sent early shows the entry to the site.
fn check_window(view: &RoundView) -> Outcome {
    let summary = &view.facts.summary;
    let (round, at) = (&summary.reference, |at: Option<_>| at.map(moment).unwrap_or_default());
    match summary.status {
        RoundStatus::Reveal => Ok(()),
        RoundStatus::Upcoming | RoundStatus::Open => {
            let message =
                format!("The reveal of {round} opens at {}.", at(summary.timeline.build_deadline));
            let hint = format!("`launchpad wait {round} --until reveal` returns then.");
            Err(Failure::refused("wrong_state", message).hint(hint))
        }
        _ => {
            let closed = at(summary.timeline.reveal_closed_at.or(summary.timeline.settled_at));
            Err(Failure::refused(
                "wrong_state",
                format!("The reveal of {round} closed at {closed}."),
            )
            .hint("Find an open round with `launchpad projects`."))
        }
    }
}

/// The file's transcript. One of a later commit, as when the clone has moved on, gives way to `saved`.
fn read_transcript(context: &Context, file: &Path, saved: Transcript) -> Outcome<Transcript> {
    let given: Transcript =
        input::saved(file, "transcript", "a gate transcript").map_err(|failure| {
            failure.hint("Leave out --transcript to attest the one saved with the entry.")
        })?;
    if given.commit != saved.commit {
        let (file, commit) = (file.display(), saved.commit);
        context.ui.warn(format!(
            "{file} is not of the sealed commit, {commit:.12}. Its saved transcript is used."
        ));
        return Ok(saved);
    }
    Ok(given)
}

fn send(context: &Context, site: &Client, round: &RoundRef, sealed: &Sealed) -> Outcome<Revealed> {
    let _working = context.ui.working("Sending the entry");
    let pull = site.open_pull(&round.project, &sealed.bundle()?)?;
    Ok(site.reveal(
        round,
        &RevealBody { pr: pull.pr, salt: sealed.salt, transcript: sealed.transcript.text() },
    )?)
}

fn already_revealed(view: &RoundView, sealed: &Sealed) -> Option<Revealed> {
    let entry = view
        .yours
        .your_entry
        .as_ref()
        .filter(|entry| entry.reveal_status == RevealStatus::Valid)?;
    Some(Revealed {
        status: entry.status,
        reveal_status: entry.reveal_status,
        pr: entry.pr?,
        commit: entry.commit?,
        transcript_hash: sealed.transcript.hash(),
        attested: sealed.transcript.result,
    })
}
