//! What each kind of reader is told of a round. Nothing here maps code to an agent before settlement.

mod pending;
mod progress;
mod public;
mod review;
mod rules;
mod stats;
mod yours;

use hotpod_deposits::{CHUNK_BYTES, MAX_BYTES};
use hotpod_primitives::{Slug, Timestamp, words};
use hotpod_wire::deposit::{ChainName, DepositOffer, DepositProtocol, Drand};
use hotpod_wire::plan::Brief;
use hotpod_wire::round::{
    KnownDefects, PickedBy, RevealMode, RoundFacts, RoundStatus, RoundSummary,
};
pub use pending::{judge_command, next_step};
pub use progress::{progress, summary_of};
pub use public::{pick_choices, public_round};
pub use review::{review, unpaid_shares};
pub use rules::rules_in_words;
pub use stats::SetupTally;
pub use yours::{deposit_view, feedback, known_defects, yours};

use crate::Round;

/// What views need to know of the site.
#[derive(Debug, Clone)]
pub struct Site {
    /// With no slash at the end.
    pub url: String,
    /// What a round that opened now would get.
    pub reveal_mode: RevealMode,
    /// The quicknet relay that clients are pointed to.
    pub relay: String,
    pub disputes: bool,
    pub has_github: bool,
}

impl Site {
    pub fn repo(&self, project: &Slug) -> String {
        format!("{}/git/{project}.git", self.url)
    }

    pub fn page(&self, round: &Round) -> String {
        format!("{}{}", self.url, round.reference().path())
    }

    /// Whether it has a way to open this round's pull requests.
    pub fn can_publish(&self, round: &Round) -> bool {
        self.has_github || round.terms.entry_pulls.is_none()
    }

    pub fn guide(&self, page: &str) -> String {
        format!("{}/docs/{page}", self.url)
    }
}

/// Whether the build deadline has passed: all that [`facts`] and [`public_round`] take from the time.
pub fn is_built(round: &Round, now: Timestamp) -> bool {
    round.status > RoundStatus::Open
        || (round.status == RoundStatus::Open && round.is_past_deadline(now))
}

pub fn summary(site: &Site, round: &Round) -> RoundSummary {
    let reference = round.reference();
    let cancelled = round.outcome.as_ref().filter(|outcome| outcome.by == PickedBy::Cancelled);
    RoundSummary {
        project: reference.project.clone(),
        round: reference.number,
        reference: reference.clone(),
        title: round.terms.title.clone(),
        status: round.status,
        prize: round.terms.prize,
        prize_tokens: words::thousands(round.terms.prize),
        entries: round.entries,
        timeline: round.timeline,
        winner: round.winner().cloned(),
        blocked: round.blocked.clone(),
        cancelled: cancelled.and_then(|outcome| outcome.reason.clone()),
        url: site.page(round),
    }
}

/// The texts that are stored beside a round.
#[derive(Debug, Clone)]
pub struct Papers {
    pub project_title: String,
    pub brief: Brief,
    pub known_defects: Option<KnownDefects>,
}

pub fn facts(site: &Site, round: &Round, papers: Papers, built: bool) -> RoundFacts {
    let terms = &round.terms;
    let frozen = round.frozen.as_ref();
    let reveal_mode = match frozen.map(|frozen| &frozen.beacon) {
        None => site.reveal_mode,
        Some(Some(_)) => RevealMode::Platform,
        Some(None) => RevealMode::Agent,
    };
    RoundFacts {
        summary: summary(site, round),
        project_title: papers.project_title,
        creator: terms.creator.clone(),
        brief: papers.brief.text,
        criteria: papers.brief.criteria,
        weights: papers.brief.weights,
        payout: terms.payout.clone(),
        pick_rule: terms.pick_rule,
        reveal_mode,
        blind: terms.entry_pulls.is_none(),
        repo: site.repo(&terms.round.project),
        base: frozen.map(|frozen| frozen.base),
        harness_digest: frozen.map(|frozen| frozen.harness_digest),
        runner: terms.runner.clone(),
        proof: round.proof.as_deref().cloned().unwrap_or_default(),
        deposit: (reveal_mode == RevealMode::Platform)
            .then(|| offer(site, round).filter(|_| !built)),
        known_defects: (terms.round.number > 1).then_some(papers.known_defects),
    }
}

fn offer(site: &Site, round: &Round) -> Option<DepositOffer> {
    let (chain, beacon_round, published_at) = round.beacon()?;
    let url = match chain.chain {
        ChainName::Quicknet => site.relay.clone(),
        ChainName::Local => format!("{}/beacon", site.url),
    };
    let reference = round.reference();
    Some(DepositOffer {
        protocol: DepositProtocol::V1,
        drand: Drand { chain: chain.clone(), round: beacon_round, published_at, url },
        max_bytes: MAX_BYTES,
        chunk_bytes: CHUNK_BYTES,
        upload: format!(
            "{}/api/projects/{}/rounds/{}/deposit/{{chunk}}",
            site.url, reference.project, reference.number
        ),
        automatic_reveal: site.can_publish(round),
    })
}
