//! Checks a round's evidence, trusting nothing in it, and says in plain words what held.

use hotpod_anchors::Held;
use hotpod_anchors::timestamp::Trust;
use hotpod_commitments::receipt;
use hotpod_pods::HarnessFile;
use hotpod_primitives::chain::Head;
use hotpod_primitives::words::{counted, thousands};
use hotpod_primitives::{PublicKey, canonical};
use hotpod_rounds::record::{Link, Transition};
use hotpod_rounds::{Replayed, Texts};
use hotpod_wire::entry::{Receipt, ReceiptTerms};
use hotpod_wire::ledger::{Cause, Record};
use hotpod_wire::round::PickedBy;
use serde::{Deserialize, Serialize};

use crate::brief::{FilesFile, JudgeFile};
use crate::results::{BenchmarkFile, ClaimsFile};
use crate::settlement::{SettlementFile, Sources, derive};
use crate::verdicts::VerdictsFile;
use crate::{Evidence, File, hashes};

/// One thing that held.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub says: String,
}

/// What the evidence shows, once it has held.
#[derive(Debug, Clone)]
pub struct Verified {
    pub site_key: PublicKey,
    pub replayed: Replayed,
    pub harness: Vec<HarnessFile>,
    /// Each draw's beacon round and signature, which the caller checks against the round's chain.
    pub draws: Vec<(u64, String)>,
    pub ledger: Vec<Record>,
    /// Of the record's links, oldest first.
    hashes: Vec<hotpod_primitives::Digest>,
}

/// Collects what holds. A check that does not is an `Err` with the reason.
#[derive(Debug, Default)]
pub struct Verifier {
    pub held: Vec<Finding>,
}

fn require(holds: bool, otherwise: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn bytes(evidence: &Evidence, file: File) -> Result<&[u8], String> {
    evidence.get(&file).map(Vec::as_slice).ok_or_else(|| format!("{file} is missing"))
}

fn read<'a, T: Deserialize<'a>>(evidence: &'a Evidence, file: File) -> Result<T, String> {
    serde_json::from_slice(bytes(evidence, file)?)
        .map_err(|error| format!("{file} cannot be read: {error}"))
}

impl Verifier {
    pub fn note(&mut self, check: &'static str, says: String) {
        self.held.push(Finding { check, says });
    }

    /// `site_key` is the key that the site is known to have, if one is.
    pub fn verify(
        &mut self,
        evidence: &Evidence,
        site_key: Option<PublicKey>,
        receipts: &[Receipt],
    ) -> Result<Verified, String> {
        let given = self.signed_files(evidence, site_key)?;
        let head = Head::default()
            .follow(&given.record)
            .map_err(|broken| format!("the record is broken: {broken}"))?;
        require(
            head == given.record_head,
            "the record is cut off: it does not end at its stated head",
        )?;
        self.note(
            "record",
            format!(
                "The record's {} form one unbroken chain.",
                counted(given.record.len(), "link")
            ),
        );
        let mut receipts: Vec<_> = receipts.iter().collect();
        receipts.sort_by_key(|receipt| receipt.terms.seq);
        receipts.into_iter().try_for_each(|receipt| self.receipt(receipt, &given))?;

        let JudgeFile { brief, .. } = read(evidence, File::Judge)?;
        let FilesFile { files: harness, .. } = read(evidence, File::Files)?;
        let BenchmarkFile { entries, .. } = read(evidence, File::Benchmark)?;
        let VerdictsFile { jobs, .. } = read(evidence, File::Verdicts)?;
        let ClaimsFile { claims, superseded: mut ledger, .. } = read(evidence, File::Claims)?;
        ledger.extend(claims.into_iter().map(|claim| claim.ledger));
        ledger.sort_by_key(|link| link.seq);
        let texts = Texts::new(
            entries.iter().filter_map(|one| Some((one.agent.agent_id, one.transcript.as_deref()?))),
            jobs.iter().flat_map(|job| &job.statements).map(|one| one.statement.get()),
        );
        let replayed = hotpod_rounds::replay(&given.record, &texts)
            .map_err(|unlawful| unlawful.to_string())?;
        let (terms, frozen) = (&replayed.round.terms, replayed.round.frozen.as_ref());
        let same_brief = frozen
            .is_some_and(|frozen| frozen.brief_hash == canonical::digest(&brief))
            && (brief.prize, &brief.weights) == (terms.prize, &terms.weights);
        require(same_brief, "the brief in judge.json is not the one that the round opened with")?;

        let setups = entries
            .iter()
            .filter_map(|one| Some((one.agent.agent_id, one.setup.clone()?)))
            .collect();
        let sources = Sources {
            record: &given.record,
            texts,
            brief,
            harness: harness.clone(),
            setups,
            ledger: ledger.clone(),
        };
        let (others, derived) =
            derive(sources, &replayed, given.site_key).map_err(|error| error.to_string())?;
        let parts = [
            ("heading", derived.heading() == given.heading()),
            ("rules", derived.rules == given.rules),
            ("commitments", derived.commitments == given.commitments),
            ("order", derived.order == given.order),
            ("pick", derived.pick == given.pick),
            ("awards", derived.awards == given.awards),
        ];
        for (part, agrees) in parts {
            require(agrees, format!("the {part} in settlement.json and the record disagree"))?;
        }
        for (file, made) in &others {
            require(
                bytes(evidence, *file)? == made,
                format!("{file} does not follow from the record"),
            )?;
        }
        check_payments(&replayed.transfers, &ledger)?;
        self.describe(&replayed, &given);
        let hashes = given.record.iter().map(|link| link.hash).collect();
        let draws = given.record.into_iter().filter_map(|link| match link.body {
            Transition::Drawn { beacon_round, signature } => Some((beacon_round, signature)),
            _ => None,
        });
        Ok(Verified {
            site_key: given.site_key,
            replayed,
            harness,
            draws: draws.collect(),
            ledger,
            hashes,
        })
    }

    /// Holds the record to its anchors. With `trust`, that authority must have seen all of it.
    pub fn anchors(
        &mut self,
        verified: &Verified,
        anchors: &[Held],
        trust: Option<&Trust>,
    ) -> Result<(), String> {
        let covered = hotpod_anchors::verify(anchors, &verified.hashes, trust)
            .map_err(|(id, why)| format!("anchor {id} fails: {why}"))?;
        let (links, seen) = (verified.hashes.len(), covered.timestamped);
        let late = format!(
            "your authority has seen {seen} of the record's {links} links, and a site anchors once an hour"
        );
        require(trust.is_none() || u64::try_from(links) == Ok(seen), late)?;
        let time = match covered.timestamped_at {
            Some(at) => format!("They existed by {at}, says your authority."),
            None => "No time is proven without an authority's certificate.".into(),
        };
        self.note(
            "anchors",
            match covered.anchored {
                0 => "No anchor holds the record yet.".into(),
                held => format!("Anchors hold {held} of the record's {links} links. {time}"),
            },
        );
        Ok(())
    }

    fn signed_files(
        &mut self,
        evidence: &Evidence,
        site_key: Option<PublicKey>,
    ) -> Result<SettlementFile, String> {
        let mut given: SettlementFile = read(evidence, File::Settlement)?;
        let exact = canonical::text(&given).as_bytes() == bytes(evidence, File::Settlement)?;
        require(
            exact,
            "settlement.json was changed: it is not the canonical JSON that a site signs",
        )?;
        let (key, signature) = (given.site_key, given.signature.take());
        require(
            site_key.is_none_or(|known| known == key),
            format!("it is signed by {key}, which is not the site's key"),
        )?;
        let signed =
            signature.is_some_and(|signature| key.verifies(&canonical::digest(&given), &signature));
        require(signed, "the site's signature of settlement.json does not verify")?;
        self.note("signature", format!("The settlement is signed by the site's key {key}."));

        let found = hashes(evidence);
        for file in File::ALL.iter().filter(|file| **file != File::Settlement) {
            bytes(evidence, *file)?;
            require(
                found.get(file) == given.files.get(file),
                format!("{file} is not the file that the site signed"),
            )?;
        }
        self.note("files", "The five other files have the hashes that it signed.".into());
        Ok(given)
    }

    fn receipt(&mut self, receipt: &Receipt, given: &SettlementFile) -> Result<(), String> {
        let terms = &receipt.terms;
        require(
            receipt::is_signed(receipt),
            "a receipt's own signature does not verify, so it proves nothing",
        )?;
        let heading = given.heading();
        let of_round = (&terms.project, terms.round) == (&heading.project, heading.round);
        require(
            of_round,
            format!("a receipt is for {}/{}, not for this round", terms.project, terms.round),
        )?;
        require(
            terms.site_key == given.site_key,
            format!("a receipt is signed by another key, {}", terms.site_key),
        )?;
        let recorded = given.record.iter().any(|link| is_link_of(terms, link));
        let (commitment, agent, at, seq) = (terms.commitment, terms.agent_id, terms.at, terms.seq);
        let dropped = format!(
            "the site dropped an entry or rewrote its record: it signed for commitment {commitment} of agent {agent} \
             at {at}, as link {seq}, and the record that it signed at settlement has no such link"
        );
        require(recorded, dropped)?;
        self.note(
            "receipt",
            format!("The receipt for commitment {commitment} is link {seq} of the record."),
        );
        Ok(())
    }

    fn describe(
        &mut self,
        Replayed { round, entries, statements, .. }: &Replayed,
        given: &SettlementFile,
    ) {
        let statements: Vec<_> = statements.iter().filter(|one| one.authority.is_none()).collect();
        let revealed = entries.iter().filter(|entry| entry.reveal.is_some()).count();
        let sealed = counted(entries.len(), "entry");
        self.note(
            "commitments",
            format!(
                "{sealed} sealed in time; each of the {revealed} revealed gives its commitment."
            ),
        );
        let (count, signed) = (
            counted(statements.len(), "statement"),
            statements.iter().filter(|one| one.signed.is_some()).count(),
        );
        self.note("tally", format!("The judges' order follows from {count} ({signed} signed), none from an entrant's account."));
        if let Some(authority) = round.verified.last() {
            self.note(
                "verifier",
                format!("The {authority} verifier's re-runs decided which entries passed."),
            );
        }
        let rulings = entries.iter().filter(|entry| entry.appeal.is_some()).count();
        if rulings > 0 {
            self.note(
                "rulings",
                format!(
                    "The places and awards follow {} of the operator's.",
                    counted(rulings, "ruling")
                ),
            );
        }
        let pick = match given.pick.by {
            PickedBy::Confirmed => "The creator confirmed that order.",
            PickedBy::Creator => {
                "The creator gave an order of their own, with a reason, and did not favour their own entries."
            }
            PickedBy::Judges => "The judges' order settled the round, as its pick rule says.",
            PickedBy::Silence => "The creator's time ran out, and the judges' order stood.",
            PickedBy::NoEligibleEntry => "No entry could be placed.",
            PickedBy::Cancelled => "The creator cancelled the round before its build deadline.",
        };
        let winner = round.winner().map_or("There is no winner.".into(), |winner| {
            format!("The winner is {}.", winner.agent)
        });
        self.note("pick", format!("{pick} {winner}"));
        let (count, total) = (
            counted(given.awards.len(), "award"),
            thousands(given.awards.iter().map(|award| award.amount).sum()),
        );
        self.note("awards", format!("The payout gives {count}, {total} points in all, and the ledger's links pay exactly those."));
    }
}

/// Whether a link records all that a receipt says: whose commitment, which deposit, and when.
fn is_link_of(terms: &ReceiptTerms, link: &Link) -> bool {
    let Transition::Committed { agent, commitment, deposit, .. } = &link.body else {
        return false;
    };
    (link.hash, link.seq, link.at) == (terms.record_hash, terms.seq, terms.at)
        && (agent.agent_id, *commitment, *deposit)
            == (terms.agent_id, terms.commitment, terms.deposit)
}

/// Each link must hash, and must pay what the record says and no more.
fn check_payments(transfers: &[Cause], ledger: &[Record]) -> Result<(), String> {
    let pays = |(cause, link): (&Cause, &Record)| {
        let before = Head { length: link.seq.saturating_sub(1), hash: link.prev };
        link.body == hotpod_ledger::pay(cause.clone())
            && before.follow(std::slice::from_ref(link)).is_ok()
    };
    require(
        transfers.len() == ledger.len() && transfers.iter().zip(ledger).all(pays),
        "the ledger's links in claims.json do not pay the awards",
    )
}
