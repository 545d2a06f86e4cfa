//! `launchpad verify`

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use hotpod_client::Client;
use hotpod_commitments::receipt;
use hotpod_evidence::{Evidence, File, Finding, Verified, Verifier};
use hotpod_export::{Code, ExportError, check_files, check_site};
use hotpod_gate::Target;
use hotpod_primitives::words::counted;
use hotpod_primitives::{PublicKey, RoundRef, Slug};
use hotpod_wire::entry::Receipt;
use hotpod_wire::round::Winner;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::table;
use crate::{checking, input, progress};

const LONGEST_UNPACKING: Duration = Duration::from_secs(3600);

/// Check a settled round from its evidence, trusting nothing in it
#[derive(clap::Args)]
#[command(after_help = "Exits 0 when everything holds, and 1 when anything does not.")]
pub struct Arguments {
    /// An export, checked offline, or a round of the site, as <slug>/<n>
    #[arg(value_name = "FILE|REF")]
    subject: PathBuf,
    /// A receipt that the record must hold, besides those under LAUNCHPAD_HOME
    #[arg(long, value_name = "FILE")]
    receipt: Vec<PathBuf>,
    /// The key that the site is known to have [default for REF: the one in its /rules.json]
    #[arg(long, value_name = "HEX")]
    site_key: Option<PublicKey>,
    /// A saved anchors.json of the round, whose heads the record must still hold
    #[arg(long, value_name = "FILE")]
    anchors: Vec<PathBuf>,
    /// The certificate of a timestamp authority, which must have seen the whole record
    #[arg(long, value_name = "FILE")]
    authority: Option<PathBuf>,
    /// Run every judged entry's checks again, in the sandbox
    #[arg(long)]
    rerun: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    round: &'a RoundRef,
    verified: bool,
    site_key: PublicKey,
    /// Whether the key came from anywhere but the evidence itself.
    site_key_known: bool,
    winner: Option<&'a Winner>,
    held: &'a [Finding],
}

pub fn run(
    context: &Context,
    Arguments { subject, receipt, site_key, anchors: saved, authority, rerun }: Arguments,
) -> Outcome {
    let mut receipts =
        receipt.iter().map(|file| read_receipt(file)).collect::<Outcome<Vec<_>>>()?;
    let trust = authority.as_deref().map(input::trust).transpose()?;
    let mut anchors = Vec::new();
    for file in &saved {
        anchors.extend(input::saved::<Vec<_>>(file, "anchors", "a round's anchors.json")?);
    }
    super::bakeoff::export_if_asked_for(context, &subject)?;
    let (files, source, site_key) = match subject
        .to_str()
        .and_then(|text| text.parse::<RoundRef>().ok())
    {
        _ if subject.is_file() => {
            let export = hotpod_export::read(&subject)?;
            (export.evidence, Source::Export(export.bundle), site_key)
        }
        Some(round) => {
            let site = context.anyone()?;
            let site_key = site_key.map_or_else(|| site.rules().map(|rules| rules.site_key), Ok)?;
            let files = progress::showing(context.ui, |activity| {
                hotpod_export::download(&site, &round, &mut |step| activity.export(&round, step))
            })?;
            (files, Source::Site(site, round), Some(site_key))
        }
        None => {
            let message = format!(
                "{} is neither a file nor a round, such as durations/1.",
                subject.display()
            );
            return Err(Failure::usage(message));
        }
    };
    let kept: Vec<_> = kept_receipts(context, &files)
        .into_iter()
        .filter(|kept| !receipts.contains(kept))
        .collect();
    receipts.extend(kept);

    let mut verifier = Verifier::default();
    let verified = check_files(&files, site_key, &receipts, &mut verifier)?;
    drop(files);
    if let Source::Site(site, round) = &source {
        check_site(round, &site.ledger_records(round)?.records, &verified, &mut verifier)?;
        anchors.extend(site.anchors(round)?);
    }
    if matches!(source, Source::Site(..)) || !saved.is_empty() {
        verifier.anchors(&verified, &anchors, trust.as_ref()).map_err(ExportError::from)?;
    } else if trust.is_some() {
        return Err(Failure::usage("An export holds no timestamps.")
            .hint("Add --anchors with the round's anchors.json."));
    }
    let code = match source {
        Source::Export(bundle) => {
            Code::unbundle(bundle, &verified, &env::temp_dir(), LONGEST_UNPACKING)?
        }
        Source::Site(site, _) => {
            let _working = context.ui.working("Fetching the entries");
            Code::fetch(&site, &verified)?
        }
    };
    code.check(&mut verifier)?;
    if rerun {
        run_again(context, &code, &verified, &mut verifier)?;
    }

    let round = &verified.replayed.round;
    let report = Report {
        round: round.reference(),
        verified: true,
        site_key: verified.site_key,
        site_key_known: site_key.is_some() || !receipts.is_empty(),
        winner: round.winner(),
        held: &verifier.held,
    };
    context.ui.result(&report, || describe(&report))
}

enum Source {
    Export(Option<std::io::Take<fs::File>>),
    Site(Client, RoundRef),
}

fn read_receipt(file: &Path) -> Outcome<Receipt> {
    input::saved(file, "receipt", "a receipt")
        .map_err(|failure| failure.hint("`launchpad commit` prints where it keeps each one."))
}

/// This home's receipts for the round that the files claim to be of.
fn kept_receipts(context: &Context, files: &Evidence) -> Vec<Receipt> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Claimed {
        project: Slug,
        round: u32,
        site_key: PublicKey,
    }
    let claimed = files
        .get(&File::Settlement)
        .and_then(|bytes| serde_json::from_slice::<Claimed>(bytes).ok());
    let (Some(claimed), Ok(home)) = (claimed, context.home()) else { return Vec::new() };
    let round = RoundRef::new(claimed.project, claimed.round);
    let signed = hotpod_entering::receipts(&home, &round).into_iter().filter(receipt::is_signed);
    let (ours, others): (Vec<_>, Vec<_>) =
        signed.partition(|kept| kept.terms.site_key == claimed.site_key);
    if !others.is_empty() {
        let count = counted(others.len(), "receipt");
        context.ui.warn(format!(
            "Not used: {count} for {round}, signed by another site's key than this evidence."
        ));
    }
    ours
}

fn run_again(
    context: &Context,
    code: &Code,
    verified: &Verified,
    verifier: &mut Verifier,
) -> Outcome {
    let gate = checking::gate(context)?.retrying_timeouts();
    let terms = &verified.replayed.round.terms;
    let judged: Vec<_> = code.revealed.iter().filter(|(entry, _)| entry.judged).collect();
    let mut differences = Vec::new();
    for ((entry, reveal), place) in judged.iter().zip(1..) {
        let target = Target {
            round: terms.round.clone(),
            base: code.frozen.base,
            commit: reveal.commit,
            runner: terms.runner.clone(),
        };
        let prefix = format!("{} ({place} of {}): ", entry.agent, judged.len());
        let here =
            checking::run(context.ui, &gate, &code.git, &target, &prefix, false)?.transcript.result;
        // Where no judge ran it, the entrant's own word stood.
        let rerun = entry.standing.as_ref().and_then(|standing| standing.rerun.as_ref());
        let counted_as = rerun.unwrap_or(&reveal.attested).result;
        if here != counted_as {
            differences.push(format!(
                "{} is a {here} here, and was counted as a {counted_as}",
                entry.agent
            ));
        }
    }
    if !differences.is_empty() {
        let hint = "Everything else held. With the host runner, other versions of the tools can cause this too.";
        return Err(Failure::from(hotpod_export::unverified(differences.join("; "))).hint(hint));
    }
    let count = counted(judged.len(), "judged entry");
    verifier.note(
        "rerun",
        format!("Run again here, the checks give the result that was counted for {count}."),
    );
    Ok(())
}

fn describe(report: &Report) -> String {
    let held =
        table(report.held.iter().map(|finding| [finding.check.to_owned(), finding.says.clone()]));
    let caveat = if report.site_key_known {
        ""
    } else {
        "\nThe key is the export's own word. To be sure of the site, give --site-key the siteKey of its /rules.json."
    };
    format!("{held}\n{} is verified.{caveat}", report.round)
}
