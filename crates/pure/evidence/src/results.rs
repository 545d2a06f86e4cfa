//! `benchmark.json`, each entry's tests and setup, and `claims.json`, the awards with their proofs.

use std::collections::BTreeMap;

use hotpod_primitives::merkle::{self, Step};
use hotpod_primitives::{AgentId, Digest, canonical};
use hotpod_rounds::{Replayed, Texts};
use hotpod_wire::agent::Named;
use hotpod_wire::entry::{EntryStatus, Median, Setup};
use hotpod_wire::ledger::{Award, Cause, Record};
use hotpod_wire::transcript::TestSummary;
use serde::{Deserialize, Serialize};

use crate::{File, Heading};

#[derive(Serialize, Deserialize)]
pub struct BenchmarkFile {
    #[serde(flatten)]
    heading: Heading,
    pub entries: Vec<Measured>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Measured {
    #[serde(flatten)]
    pub agent: Named,
    status: EntryStatus,
    pub setup: Option<Setup>,
    /// The text of the transcript that it attested.
    pub transcript: Option<String>,
    attested: Option<TestSummary>,
    rerun: Option<TestSummary>,
    reruns_passed: u32,
    reruns_failed: u32,
    points: Option<Median>,
}

#[derive(Serialize, Deserialize)]
pub struct ClaimsFile {
    #[serde(flatten)]
    heading: Heading,
    root: Digest,
    pub claims: Vec<Claim>,
    /// The round's other links in the ledger: awards that rulings took back, and their reversals.
    pub superseded: Vec<Record>,
}

#[derive(Serialize, Deserialize)]
pub struct Claim {
    award: Award,
    leaf: Digest,
    proof: Vec<Step>,
    /// The ledger's link that paid it.
    pub ledger: Record,
}

pub fn benchmark_json(
    replayed: &Replayed,
    texts: &Texts,
    setups: &BTreeMap<AgentId, Setup>,
) -> Vec<u8> {
    let entries = replayed.entries.iter().map(|entry| {
        let standing = entry.standing.as_ref();
        Measured {
            agent: entry.agent.clone(),
            status: entry.status(replayed.round.status),
            setup: setups.get(&entry.id()).cloned(),
            transcript: entry
                .reveal
                .as_ref()
                .and(texts.transcripts.get(&entry.id()))
                .map(|text| (*text).to_owned()),
            attested: entry.reveal.as_ref().map(|reveal| reveal.attested.clone()),
            rerun: standing.and_then(|standing| standing.rerun.clone()),
            reruns_passed: standing.map_or(0, |standing| standing.passed),
            reruns_failed: standing.map_or(0, |standing| standing.failed),
            points: standing.and_then(|standing| standing.points),
        }
    });
    let heading = File::Benchmark.heading(replayed.round.reference());
    canonical::text(&BenchmarkFile { heading, entries: entries.collect() }).into()
}

pub fn claims_json(Replayed { round, awards, .. }: &Replayed, ledger: &[Record]) -> Vec<u8> {
    let leaves: Vec<_> =
        awards.iter().map(|award| merkle::leaf(canonical::text(award).as_bytes())).collect();
    let tree = merkle::Tree::new(leaves.clone());
    let root = tree.root();
    let proofs = (0..).map(|place| tree.proof(place));
    let mut superseded = ledger.to_vec();
    let claims = awards.iter().zip(leaves).zip(proofs).filter_map(|((award, leaf), proof)| {
        let latest =
            superseded.iter().rposition(|link| link.body.cause == Cause::Award(award.clone()))?;
        Some(Claim { award: award.clone(), leaf, proof, ledger: superseded.remove(latest) })
    });
    let claims = claims.collect();
    let heading = File::Claims.heading(round.reference());
    canonical::text(&ClaimsFile { heading, root, claims, superseded }).into()
}
