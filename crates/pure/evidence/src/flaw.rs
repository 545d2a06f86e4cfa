//! The ways in which a round's evidence can fail to hold.

use hotpod_anchors::Mismatch;
use hotpod_primitives::chain::Broken;
use hotpod_primitives::{PublicKey, RoundRef};
use hotpod_rounds::Unlawful;
use hotpod_wire::entry::ReceiptTerms;

use crate::File;

/// The first thing that is wrong with a round's evidence. Its text is a clause.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    /// This alone shows nothing against the site.
    #[error("{0} is missing")]
    Missing(File),
    #[error("{0} cannot be read: {1}")]
    Unreadable(File, serde_json::Error),
    #[error("settlement.json was changed: it is not the canonical JSON that a site signs")]
    NotCanonical,
    #[error("it is signed by {0}, which is not the site's key")]
    OtherKey(PublicKey),
    #[error("the site's signature of settlement.json does not verify")]
    BadSignature,
    #[error("{0} is not the file that the site signed")]
    Changed(File),
    #[error("the record is broken: {0}")]
    BrokenRecord(#[from] Broken),
    #[error("the record is cut off: it does not end at its stated head")]
    CutRecord,
    #[error(transparent)]
    Unlawful(#[from] Unlawful),
    #[error("the brief in judge.json is not the one that the round opened with")]
    OtherBrief,
    #[error("the record ends before the round is settled")]
    NotSettled,
    #[error("a judge's statement is not JSON: {0}")]
    BadStatement(serde_json::Error),
    /// With the name of the part of `settlement.json`.
    #[error("the {0} in settlement.json and the record disagree")]
    Disagreement(&'static str),
    #[error("{0} does not follow from the record")]
    Unfounded(File),
    #[error("the ledger's links in claims.json do not pay the awards")]
    WrongPayments,
    #[error("a receipt's own signature does not verify, so it proves nothing")]
    UnsignedReceipt,
    #[error("a receipt is for {0}, not for this round")]
    ReceiptOfOtherRound(RoundRef),
    #[error("a receipt is signed by another key, {0}")]
    ReceiptOfOtherKey(PublicKey),
    #[error(
        "the site dropped an entry or rewrote its record: it signed for commitment {} of agent {} \
         at {}, as link {}, and the record that it signed at settlement has no such link",
        .0.commitment, .0.agent_id, .0.at, .0.seq
    )]
    DroppedEntry(Box<ReceiptTerms>),
    #[error("anchor {id} fails: {why}")]
    BadAnchor { id: u64, why: Mismatch },
    #[error(
        "your authority has seen {seen} of the record's {links} links, and a site anchors once an hour"
    )]
    NotTimestamped { seen: u64, links: usize },
}
