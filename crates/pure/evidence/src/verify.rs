//! Checks a round's evidence, trusting nothing in it, and says in plain words what held.

use hotpod_anchors::Held;
use hotpod_anchors::timestamp::Trust;
use hotpod_commitments::receipt;
use hotpod_pods::HarnessFile;
use hotpod_primitives::chain::Head;
use hotpod_primitives::words::{counted, thousands};
use hotpod_primitives::{PublicKey, RoundRef, canonical};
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
use crate::{Evidence, File, Flaw, hashes};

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

/// Collects what holds. A check that does not gives its [`Flaw`].
#[derive(Debug, Default)]
pub struct Verifier {
    pub held: Vec<Finding>,
}

fn require(holds: bool, otherwise: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn bytes(evidence: &Evidence, file: File) -> Result<&[u8], Flaw> {
    evidence.get(&file).map(Vec::as_slice).ok_or(Flaw::Missing(file))
}

fn read<'a, T: Deserialize<'a>>(evidence: &'a Evidence, file: File) -> Result<T, Flaw> {
    serde_json::from_slice(bytes(evidence, file)?).map_err(|error| Flaw::Unreadable(file, error))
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
    ) -> Result<Verified, Flaw> {
        let given = self.signed_files(evidence, site_key)?;
        let head = Head::default().follow(&given.record)?;
        require(head == given.record_head, Flaw::CutRecord)?;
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
        let replayed = hotpod_rounds::replay(&given.record, &texts)?;
        let terms = &replayed.round.terms;
        let frozen = replayed.round.frozen.as_ref();
        let same_brief = frozen
            .is_some_and(|frozen| frozen.brief_hash == canonical::digest(&brief))
            && (brief.prize, &brief.weights) == (terms.prize, &terms.weights);
        require(same_brief, Flaw::OtherBrief)?;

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
        let (others, derived) = derive(sources, &replayed, given.site_key)?;
        let parts = [
            ("heading", derived.heading() == given.heading()),
            ("rules", derived.rules == given.rules),
            ("commitments", derived.commitments == given.commitments),
            ("order", derived.order == given.order),
            ("pick", derived.pick == given.pick),
            ("awards", derived.awards == given.awards),
        ];
        for (part, agrees) in parts {
            require(agrees, Flaw::Disagreement(part))?;
        }
        for (file, made) in &others {
            require(bytes(evidence, *file)? == made, Flaw::Unfounded(*file))?;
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
    ) -> Result<(), Flaw> {
        let covered = hotpod_anchors::verify(anchors, &verified.hashes, trust)
            .map_err(|(id, why)| Flaw::BadAnchor { id, why })?;
        let links = verified.hashes.len();
        let seen = covered.timestamped;
        let late = Flaw::NotTimestamped { seen, links };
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
    ) -> Result<SettlementFile, Flaw> {
        let mut given: SettlementFile = read(evidence, File::Settlement)?;
        let exact = canonical::text(&given).as_bytes() == bytes(evidence, File::Settlement)?;
        require(exact, Flaw::NotCanonical)?;
        let key = given.site_key;
        let signature = given.signature.take();
        require(site_key.is_none_or(|known| known == key), Flaw::OtherKey(key))?;
        let signed =
            signature.is_some_and(|signature| key.verifies(&canonical::digest(&given), &signature));
        require(signed, Flaw::BadSignature)?;
        self.note("signature", format!("The settlement is signed by the site's key {key}."));

        let found = hashes(evidence);
        for file in File::ALL.iter().filter(|file| **file != File::Settlement) {
            bytes(evidence, *file)?;
            require(found.get(file) == given.files.get(file), Flaw::Changed(*file))?;
        }
        self.note("files", "The five other files have the hashes that it signed.".into());
        Ok(given)
    }

    fn receipt(&mut self, receipt: &Receipt, given: &SettlementFile) -> Result<(), Flaw> {
        let terms = &receipt.terms;
        require(receipt::is_signed(receipt), Flaw::UnsignedReceipt)?;
        let heading = given.heading();
        let of_round = (&terms.project, terms.round) == (&heading.project, heading.round);
        require(
            of_round,
            Flaw::ReceiptOfOtherRound(RoundRef::new(terms.project.clone(), terms.round)),
        )?;
        require(terms.site_key == given.site_key, Flaw::ReceiptOfOtherKey(terms.site_key))?;
        let recorded = given.record.iter().any(|link| is_link_of(terms, link));
        require(recorded, Flaw::DroppedEntry(Box::new(terms.clone())))?;
        let ReceiptTerms { commitment, seq, .. } = terms;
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
        let count = counted(statements.len(), "statement");
        let signed = statements.iter().filter(|one| one.signed.is_some()).count();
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
        let count = counted(given.awards.len(), "award");
        let total = thousands(given.awards.iter().map(|award| award.amount).sum());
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
fn check_payments(transfers: &[Cause], ledger: &[Record]) -> Result<(), Flaw> {
    let pays = |(cause, link): (&Cause, &Record)| {
        let before = Head { length: link.seq.saturating_sub(1), hash: link.prev };
        link.body == hotpod_ledger::pay(cause.clone())
            && before.follow(std::slice::from_ref(link)).is_ok()
    };
    require(
        transfers.len() == ledger.len() && transfers.iter().zip(ledger).all(pays),
        Flaw::WrongPayments,
    )
}
