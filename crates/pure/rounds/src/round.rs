//! A round's state, apart from its entries.

use std::collections::{BTreeSet, HashMap};

use hotpod_commitments::Expected;
use hotpod_deposits::chain::{self, Chain};
use hotpod_judging::draw::Panel;
use hotpod_judging::{Assessor, Candidate};
use hotpod_primitives::chain::Head;
use hotpod_primitives::{AgentId, Digest, Login, ObjectId, RoundRef, Salt, Timestamp};
use hotpod_wire::engine::Authority;
use hotpod_wire::plan::{Brief, Payout, PickRule, Settings, Windows};
use hotpod_wire::round::{PickedBy, RoundStatus, Timeline, Winner};
use hotpod_wire::source::RepoName;
use hotpod_wire::transcript::Runner;
use serde::{Deserialize, Serialize};

use crate::Refusal;

/// What the creator set. It cannot change once the round opens.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub round: RoundRef,
    pub creator: Login,
    pub title: String,
    pub prize: u64,
    pub weights: Vec<u32>,
    pub payout: Payout,
    pub pick_rule: PickRule,
    pub windows: Windows,
    pub runner: Runner,
    /// Whether its settlement opens the next round.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub open_next: bool,
    /// The GitHub repository on which every entry is a pull request, if the creator chose that.
    pub entry_pulls: Option<RepoName>,
    /// A closed field: the only agents that may enter. Empty where any may.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub field: BTreeSet<AgentId>,
    /// The only accounts that may judge. Empty where any may.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub judges: BTreeSet<Login>,
}

/// What the opening fixes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Frozen {
    /// The digest of the canonical brief, criteria included.
    pub brief_hash: Digest,
    pub base: ObjectId,
    pub harness_digest: Digest,
    /// The chain that opens deposits; none where agents reveal by themselves.
    pub beacon: Option<Chain>,
    /// Shuffles the judges' labels. Secret until settlement.
    pub label_seed: Salt,
    /// None in open judging.
    pub draw: Option<Draw>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draw {
    pub beacon: Chain,
    pub seats: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub by: PickedBy,
    pub reason: Option<String>,
    pub winner: Option<Winner>,
    /// The entry first picked, which the next round builds on whatever is ruled later.
    pub base: Option<Winner>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    pub terms: Terms,
    pub status: RoundStatus,
    pub timeline: Timeline,
    pub frozen: Option<Frozen>,
    pub record: Head,
    pub entries: u32,
    /// Entries that are neither revealed nor withdrawn.
    pub(crate) unrevealed: u32,
    /// Those of a closed field that have neither sealed nor withdrawn.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) awaited: BTreeSet<AgentId>,
    /// Deposits that the site has still to open.
    pub(crate) pending_deposits: u32,
    pub statements: u32,
    /// The verifiers whose re-runs are in.
    pub verified: BTreeSet<Authority>,
    /// With the draw on, from the judging's start.
    pub panel: Option<Panel>,
    /// Whether the creator handed it back to the judges, from the pick.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) handed_back: bool,
    /// Why it could not open.
    pub blocked: Option<String>,
    pub proof: Option<Box<hotpod_wire::prepare::Proof>>,
    /// While deposits hold the reveal open: when it would have closed.
    pub(crate) held_from: Option<Timestamp>,
    /// Outages before this have been given back.
    pub made_up_until: Timestamp,
    /// When to remind the judges who have not answered.
    pub(crate) remind_at: Option<Timestamp>,
    pub outcome: Option<Outcome>,
}

impl Round {
    /// An upcoming round. `site_runner` serves a pod that names no runner.
    pub fn new(
        round: RoundRef,
        creator: Login,
        brief: &Brief,
        settings: &Settings,
        site_runner: &str,
    ) -> Self {
        let terms = Terms {
            round,
            creator,
            title: brief.title.clone(),
            prize: brief.prize,
            weights: brief.weights.clone(),
            payout: settings.payout.clone(),
            pick_rule: settings.pick_rule,
            windows: settings.windows,
            runner: settings.pinned_runner(site_runner),
            entry_pulls: None,
            open_next: settings.open_next,
            field: BTreeSet::new(),
            judges: BTreeSet::new(),
        };
        Self::with_terms(terms)
    }

    /// The upcoming round after this one: it has this one's settings and judges, a brief of its own, and no closed field.
    pub fn successor(&self, brief: &Brief) -> Self {
        Self::with_terms(Terms {
            round: self.reference().next(),
            title: brief.title.clone(),
            prize: brief.prize,
            weights: brief.weights.clone(),
            field: BTreeSet::new(),
            ..self.terms.clone()
        })
    }

    pub(crate) fn with_terms(terms: Terms) -> Self {
        Self {
            terms,
            status: RoundStatus::Upcoming,
            timeline: Timeline::default(),
            frozen: None,
            record: Head::default(),
            entries: 0,
            unrevealed: 0,
            awaited: BTreeSet::new(),
            pending_deposits: 0,
            statements: 0,
            verified: BTreeSet::new(),
            panel: None,
            handed_back: false,
            blocked: None,
            proof: None,
            held_from: None,
            made_up_until: Timestamp::default(),
            remind_at: None,
            outcome: None,
        }
    }

    pub fn reference(&self) -> &RoundRef {
        &self.terms.round
    }

    pub fn winner(&self) -> Option<&Winner> {
        self.outcome.as_ref()?.winner.as_ref()
    }

    pub fn next_base(&self) -> Option<&Winner> {
        self.outcome.as_ref()?.base.as_ref()
    }

    /// Whether it has closed with no entry that met its checks.
    pub fn is_unmet(&self) -> bool {
        self.status == RoundStatus::Closed && self.next_base().is_none()
    }

    /// Whether it is under way, and someone has entered it or been named for it.
    pub fn has_players(&self) -> bool {
        let is_under_way = !matches!(self.status, RoundStatus::Upcoming | RoundStatus::Closed);
        let names_some = !self.terms.field.is_empty() || !self.terms.judges.is_empty();
        is_under_way && (self.entries > 0 || names_some)
    }

    /// The deadline of the stage it is in.
    pub fn deadline(&self) -> Option<Timestamp> {
        match self.status {
            RoundStatus::Upcoming => self.timeline.opens_at.filter(|_| self.blocked.is_none()),
            RoundStatus::Open => self.timeline.build_deadline,
            RoundStatus::Reveal => self.timeline.reveal_closes_at,
            RoundStatus::Judging => self.timeline.judges_deadline,
            RoundStatus::Pick => self.timeline.pick_deadline,
            RoundStatus::Closed => None,
        }
    }

    /// When it next needs the scheduler.
    pub fn wake_at(&self) -> Option<Timestamp> {
        match self.status {
            RoundStatus::Reveal if self.unrevealed == 0 => self.timeline.build_deadline,
            RoundStatus::Judging => {
                let lapses =
                    self.panel.as_ref().and_then(Panel::next_to_lapse).map(|seat| seat.claim_by);
                [self.remind_at, lapses, self.deadline()].into_iter().flatten().min()
            }
            _ => self.deadline(),
        }
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        self.wake_at().is_some_and(|at| at <= now)
    }

    /// A deadline is exclusive, and holds even when the scheduler has not yet acted on it.
    pub fn is_past_deadline(&self, now: Timestamp) -> bool {
        self.deadline().is_some_and(|at| at <= now)
    }

    /// Refuses `act` unless the round is in `stage`, before that stage's deadline.
    pub fn require(
        &self,
        stage: RoundStatus,
        act: &'static str,
        now: Timestamp,
    ) -> Result<&Frozen, Refusal> {
        let round = || self.reference().clone();
        match (&self.frozen, self.deadline()) {
            (_, Some(deadline)) if self.status == stage && deadline <= now => {
                Err(Refusal::TooLate { round: round(), act, deadline })
            }
            (Some(frozen), _) if self.status == stage => Ok(frozen),
            _ => {
                Err(Refusal::WrongStage { round: round(), act, status: self.status, needs: stage })
            }
        }
    }

    pub fn has_pending_deposits(&self) -> bool {
        self.status == RoundStatus::Reveal && self.pending_deposits > 0
    }

    /// The chain and beacon round that open this round's deposits, and when that beacon is due.
    pub fn beacon(&self) -> Option<(&Chain, u64, Timestamp)> {
        let chain = self.frozen.as_ref()?.beacon.as_ref()?;
        let round = chain::round_for(chain, self.timeline.build_deadline?);
        Some((chain, round, chain::published_at(chain, round)))
    }
}

impl Terms {
    /// What the transcript of a revealed commit must name.
    pub fn expected(&self, frozen: &Frozen, commit: ObjectId, tree: ObjectId) -> Expected<'_> {
        let Frozen { base, harness_digest, .. } = *frozen;
        Expected {
            round: &self.round,
            base,
            harness_digest,
            runner: &self.runner,
            tree,
            commit: Some(commit),
        }
    }

    /// The reader of this round's statements.
    pub fn assessor(&self, frozen: &Frozen, candidates: Vec<Candidate>) -> Assessor<'_> {
        Assessor {
            round: &self.round,
            base: frozen.base,
            harness_digest: frozen.harness_digest,
            runner: &self.runner,
            weights: Some(&self.weights),
            label_seed: frozen.label_seed,
            candidates,
            seen: HashMap::new(),
        }
    }
}
