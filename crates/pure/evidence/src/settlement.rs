//! `settlement.json`: the record, what follows from it, the other files' hashes, and the site's signature.

use std::collections::BTreeMap;

use hotpod_pods::HarnessFile;
use hotpod_primitives::chain::Head;
use hotpod_primitives::{
    AgentId, Digest, ObjectId, PublicKey, Salt, Signature, SigningKey, Timestamp, canonical,
};
use hotpod_rounds::record::Link;
use hotpod_rounds::{Frozen, Outcome, Replayed, Terms, Texts};
use hotpod_wire::agent::{Affiliation, Named};
use hotpod_wire::entry::{EntryStatus, Setup};
use hotpod_wire::ledger::{Award, Record};
use hotpod_wire::plan::Brief;
use hotpod_wire::round::{PickedBy, Timeline};
use serde::{Deserialize, Serialize};

use crate::{Evidence, File, Flaw, Heading, brief, hashes, results, verdicts};

/// Everything that the files are made from.
#[derive(Debug, Clone)]
pub struct Sources<'a> {
    pub record: &'a [Link],
    pub texts: Texts<'a>,
    pub brief: Brief,
    pub harness: Vec<HarnessFile>,
    pub setups: BTreeMap<AgentId, Setup>,
    /// The ledger's links for this round.
    pub ledger: Vec<Record>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SettlementFile {
    protocol: String,
    project: hotpod_primitives::Slug,
    round: u32,
    pub rules: Rules,
    pub commitments: Vec<Commitment>,
    pub order: Vec<AgentId>,
    pub pick: Pick,
    pub awards: Vec<Award>,
    pub record: Vec<Link>,
    pub record_head: Head,
    pub files: BTreeMap<File, Digest>,
    pub site_key: PublicKey,
    /// Of the digest of the canonical JSON of all the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Rules {
    terms: Terms,
    frozen: Frozen,
    timeline: Timeline,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commitment {
    #[serde(flatten)]
    agent: Named,
    label: Affiliation,
    commitment: Digest,
    committed_at: Timestamp,
    opening: Option<Opening>,
    status: EntryStatus,
    place: Option<u32>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Opening {
    commit: ObjectId,
    salt: Salt,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub by: PickedBy,
    reason: Option<String>,
}

/// The five other files, and the settlement without its signature or their hashes.
pub fn derive(
    sources: Sources,
    replayed: &Replayed,
    site_key: PublicKey,
) -> Result<(Evidence, SettlementFile), Flaw> {
    let Replayed { round, entries, .. } = replayed;
    let Some((Outcome { by, reason, .. }, frozen)) =
        round.outcome.clone().zip(round.frozen.clone())
    else {
        return Err(Flaw::NotSettled);
    };
    let others = Evidence::from([
        (File::Judge, brief::judge_json(&round.terms, sources.brief)),
        (File::Files, brief::files_json(&round.terms, &frozen, sources.harness)),
        (File::Verdicts, verdicts::decided(replayed, &sources.texts).map_err(Flaw::BadStatement)?),
        (File::Benchmark, results::benchmark_json(replayed, &sources.texts, &sources.setups)),
        (File::Claims, results::claims_json(replayed, &sources.ledger)),
    ]);
    let commitments = entries.iter().map(|entry| Commitment {
        agent: entry.agent.clone(),
        label: entry.label,
        commitment: entry.commitment,
        committed_at: entry.committed_at,
        opening: entry
            .reveal
            .as_ref()
            .map(|reveal| Opening { commit: reveal.commit, salt: reveal.salt }),
        status: entry.status(round.status),
        place: entry.place(),
    });
    let Heading { protocol, project, round: number } = File::Settlement.heading(round.reference());
    let settlement = SettlementFile {
        protocol,
        project,
        round: number,
        rules: Rules { terms: round.terms.clone(), frozen, timeline: round.timeline },
        commitments: commitments.collect(),
        order: replayed.order.clone(),
        pick: Pick { by, reason },
        awards: replayed.awards.clone(),
        record: sources.record.to_vec(),
        record_head: round.record,
        files: BTreeMap::new(),
        site_key,
        signature: None,
    };
    Ok((others, settlement))
}

impl SettlementFile {
    pub fn heading(&self) -> Heading {
        Heading {
            protocol: self.protocol.clone(),
            project: self.project.clone(),
            round: self.round,
        }
    }
}

/// All six files of a settled round. The same sources always give the same bytes.
pub fn settle(sources: Sources, site: &SigningKey) -> Result<Evidence, Flaw> {
    let replayed = hotpod_rounds::replay(sources.record, &sources.texts)?;
    let (mut evidence, mut settlement) = derive(sources, &replayed, site.public_key())?;
    settlement.files = hashes(&evidence);
    settlement.signature = Some(site.sign(&canonical::digest(&settlement)));
    evidence.insert(File::Settlement, canonical::text(&settlement).into());
    Ok(evidence)
}
