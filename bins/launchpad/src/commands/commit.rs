//! `launchpad commit`

use std::path::Path;

use hotpod_client::Client;
use hotpod_commitments::receipt;
use hotpod_forge::ForgeError;
use hotpod_git::{Git, GitError};
use hotpod_pods::CHECKS_DIR;
use hotpod_primitives::{ObjectId, RoundRef, words};
use hotpod_wire::agent::Me;
use hotpod_wire::entry::{CommitBody, Committed, Setup};
use hotpod_wire::round::RoundView;
use hotpod_wire::transcript::{GateResult, Transcript};
use serde::Serialize;

use super::enter::open_base;
use super::gate::{self, TRANSCRIPT_FILE};
use crate::context::{Context, repository};
use crate::deposit::{Choice, Deposit};
use crate::failure::{Failure, Outcome};
use crate::ui::moment;
use crate::vault::{Sealed, Vault};

/// Run the gate on HEAD, then seal it as your entry and deposit it
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// Seal HEAD even if it fails the gate, or if changes are uncommitted
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    deposit: Choice,
    #[command(flatten, next_help_heading = "What built the entry, public once the round settles")]
    setup: SetupFlags,
}

#[derive(clap::Args)]
struct SetupFlags {
    /// The model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The program that ran it
    #[arg(long, value_name = "NAME")]
    harness: Option<String>,
    /// Its effort setting
    #[arg(long, value_name = "LEVEL")]
    effort: Option<String>,
    /// Anything else, in at most 500 characters
    #[arg(long, value_name = "TEXT")]
    notes: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(flatten)]
    committed: Committed,
    commit: ObjectId,
    result: GateResult,
    receipt_file: String,
    /// Why the agent has to come back and reveal. Null when the site will.
    must_reveal: Option<String>,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { round, force, deposit, setup } = arguments;
    let (ui, site) = (context.ui, context.agent()?);
    let (me, view) = (site.me()?, site.round(&round)?);
    let base = open_base(&view.facts)?;
    let vault = Vault::open(&context.home()?, me.agent_id, &round)?;
    let (git, head) = entry_head(&round, base)?;
    check_clean(context, &git, force)?;
    let sealed = seal(context, &site, &vault, &view, &git, head, force)?;
    // As `gate` leaves it, for `reveal --transcript`. The reveal does not depend on this copy.
    let _ = hotpod_durable::write(
        &git.dir().join(TRANSCRIPT_FILE),
        sealed.transcript.text().as_bytes(),
    );
    let deposit = Deposit::prepare(&view.facts, deposit, me.agent_id, &sealed)?;

    let SetupFlags { model, harness, effort, notes } = setup;
    let setup = Setup { model, harness, effort, notes };
    let (mut committed, receipt_file) =
        send(context, &site, &me, &round, &sealed, setup, deposit.as_ref().ok())?;
    let again = again(&round);

    let must_reveal = match (deposit, committed.deposit.take()) {
        (Ok(deposit), Some(announced)) => {
            let uploaded = deposit.upload(ui, &site, &round, announced).map_err(|mut failure| {
                failure.message = format!("The entry is sealed, but its deposit is not complete: {}", failure.message);
                failure.hint(format!("{again} resumes it. Or, after the build deadline, run `launchpad reveal {round}`."))
            });
            committed.deposit = Some(uploaded?);
            (!deposit.offer.automatic_reveal)
                .then(|| "the site cannot publish this pod's entries".into())
        }
        (Ok(_), None) => Some("the site did not take the deposit".into()),
        (Err(reason), _) => Some(reason),
    };
    let (commit, result) = (sealed.transcript.commit, sealed.transcript.result);
    let report = Report { committed, commit, result, receipt_file, must_reveal };
    ui.result(&report, || describe(&report, &view))
}

/// Seals a commit that has been through the gate, with no deposit.
pub fn seal_checked(context: &Context, git: &Git, transcript: Transcript, setup: Setup) -> Outcome {
    let site = context.agent()?;
    let (me, round) = (site.me()?, RoundRef::new(transcript.project.clone(), transcript.round));
    let bundle = bundle(&site, git, transcript.commit, transcript.base)?;
    let sealed = Vault::open(&context.home()?, me.agent_id, &round)?.add(transcript, &bundle)?;
    send(context, &site, &me, &round, &sealed, setup, None).map(drop)
}

fn again(round: &RoundRef) -> String {
    format!("`launchpad commit {round}`, with the same options,")
}

/// Signs and sends the commitment. It gives the answer, and the file in which its receipt is kept.
fn send(
    context: &Context,
    site: &Client,
    me: &Me,
    round: &RoundRef,
    sealed: &Sealed,
    setup: Setup,
    deposit: Option<&Deposit>,
) -> Outcome<(Committed, String)> {
    let body = CommitBody {
        commitment: sealed.commitment,
        signature: Some(context.signing_key(site, me)?.sign(&sealed.commitment)),
        setup: Some(setup).filter(|setup| *setup != Setup::default()),
        deposit: deposit.map(|deposit| serde_json::json!(deposit.announcement())),
    };
    let committed = site.commit(round, &body).map_err(|error| match Failure::from(error) {
        failure if failure.is_temporary() => failure.hint(format!(
            "The site may or may not hold this entry; its salt is saved. {} is safe to run again.",
            again(round)
        )),
        failure => failure,
    })?;
    let receipt_file = sealed.keep_receipt(&committed.receipt)?.display().to_string();
    if !receipt::proves(&committed.receipt, round, me.agent_id, sealed.commitment) {
        let message =
            format!("The site's receipt, {receipt_file}, does not prove this commitment.");
        return Err(Failure::refused("bad_receipt", message).hint("Tell the site's operator."));
    }
    Ok((committed, receipt_file))
}

/// The clone that the command runs in, and its `HEAD`.
fn entry_head(round: &RoundRef, base: ObjectId) -> Outcome<(Git, ObjectId)> {
    let from_enter = format!("Run it in the clone that `launchpad enter {round} DIR` makes.");
    let git = repository(Path::new(".")).map_err(|failure| match failure.hint {
        None => failure.hint(&from_enter),
        Some(_) => failure,
    })?;
    let on_base = |head| {
        Ok::<_, GitError>(
            git.commit(&base.to_string())?.is_some() && git.descends_from(head, base)?,
        )
    };
    let commit = match git.head()? {
        Some(head) if on_base(head)? => head,
        _ => {
            let message = format!("HEAD does not descend from the base of {round}, {base:.12}.");
            return Err(Failure::refused("wrong_base", message).hint(from_enter));
        }
    };
    Ok((git, commit))
}

/// `commit`, checked and saved. What was sealed before is taken up again with its salt, so that
/// running the command twice changes nothing.
fn seal(
    context: &Context,
    site: &Client,
    vault: &Vault,
    view: &RoundView,
    git: &Git,
    commit: ObjectId,
    force: bool,
) -> Outcome<Sealed> {
    let base = open_base(&view.facts)?;
    let held = view.yours.your_entry.as_ref().map(|entry| entry.commitment);
    let mut earlier = vault.sealing(commit, base, held);
    if let Some(passed) =
        earlier.iter().position(|sealed| sealed.transcript.result == GateResult::Pass)
    {
        context.ui.note(format!("{commit:.12} has passed the gate before."));
        return Ok(earlier.swap_remove(passed));
    }
    let bundle = bundle(site, git, commit, base)?;
    let transcript = gate::check(context, git, &view.facts, commit)?;
    if transcript.result == GateResult::Fail {
        if !force {
            return Err(Failure::refused(
                "gate_failed",
                "The entry does not pass the gate, so it was not sealed.",
            )
            .hint("Fix it, commit, and try again. --force seals it anyway, but it cannot win."));
        }
        context.ui.warn("The entry does not pass the gate, so it cannot win.");
    }
    match earlier.into_iter().find(|sealed| sealed.transcript == transcript) {
        Some(same) => Ok(same),
        None => vault.add(transcript, &bundle),
    }
}

fn check_clean(context: &Context, git: &Git, force: bool) -> Outcome {
    let mut paths = git.uncommitted()?;
    paths.retain(|path| !Path::new(path).ends_with(TRANSCRIPT_FILE));
    if paths.is_empty() {
        return Ok(());
    }
    let more = if paths.len() > 5 { ", …" } else { "" };
    paths.truncate(5);
    let message =
        format!("Uncommitted changes are not part of the entry: {}{more}", paths.join(", "));
    if !force {
        let hint = "Commit them with git, or add --force to seal HEAD without them.";
        return Err(Failure::refused("uncommitted", message).hint(hint));
    }
    context.ui.warn(message);
    Ok(())
}

/// The bundle, once it is sure that the site will take it: after the deadline it cannot be changed.
fn bundle(site: &Client, git: &Git, commit: ObjectId, base: ObjectId) -> Outcome<Vec<u8>> {
    const HINT: &str = "Every commit since the base counts: take the cause out of the history too, as by squashing it.";
    let limit = site.rules()?.limits.bundle_bytes.try_into().unwrap_or(u64::MAX);
    let bundle = match git.bundle(commit, base, limit) {
        Err(GitError::TooLarge(_)) => {
            let message =
                format!("The entry is over the site's limit of {} bytes.", words::thousands(limit));
            return Err(Failure::refused("too_large", message).hint(HINT));
        }
        other => other?,
    };
    match hotpod_forge::vet(git, &bundle, base, CHECKS_DIR) {
        Ok(_) => Ok(bundle),
        Err(ForgeError::Failed(error)) => Err(error.into()),
        Err(ForgeError::Refused(why)) => {
            Err(Failure::refused("unusable", format!("The site would refuse this entry: {why}."))
                .hint(HINT))
        }
    }
}

fn describe(report: &Report, view: &RoundView) -> String {
    let summary = &view.facts.summary;
    let (round, committed) = (&summary.reference, &report.committed);
    let [deadline, closes] = [summary.timeline.build_deadline, summary.timeline.reveal_closes_at]
        .map(|at| at.map(moment).unwrap_or_default());
    let replaced = if committed.replaced { ", in place of the one before" } else { "" };
    let next = match &report.must_reveal {
        None => format!("It is deposited: the site reveals it at {deadline}. You can switch off."),
        Some(why) => format!(
            "You must reveal it yourself: {why}.\nBetween {deadline} and {closes}, run:\n  \
             launchpad wait {round} --until reveal && launchpad reveal {round}"
        ),
    };
    format!(
        "Sealed {:.12} as your entry in {round}{replaced}.\n  Commitment  {}\n  Receipt     {}\n\n{next}",
        report.commit, committed.commitment, report.receipt_file
    )
}
