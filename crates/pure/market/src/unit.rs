//! A delivered unit, and what became of it.

use hotpod_primitives::{Digest, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cell_key::Signed;
use crate::manifest::{Check, Level};
use crate::{HOUR, Id, Time};

/// How long past its deadline a unit waits for checks that are still running.
const WAIT_FOR_CHECKS: Time = 48 * HOUR;

keywords! {
    pub enum UnitStatus {
        Delivered = "delivered",
        Accepted = "accepted",
        Rejected = "rejected",
        Voided = "voided",
    }
}

keywords! {
    pub enum DecidedBy {
        Buyer = "buyer",
        Admin = "admin",
        Auto = "auto",
        ProviderCancel = "provider_cancel",
    }
}

keywords! {
    pub enum Verdict {
        Accept = "accept",
        Reject = "reject",
    }
}

keywords! {
    pub enum RejectCode {
        NotAsSpecified = "not_as_specified",
        WrongPlatform = "wrong_platform",
        MissingStreams = "missing_streams",
        Truncated = "truncated",
        Duplicate = "duplicate",
        QualityBelowBar = "quality_below_bar",
        TakeoverNotNeeded = "takeover_not_needed",
        TakeoverLate = "takeover_late",
        Other = "other",
    }
}

impl RejectCode {
    pub fn family(self) -> &'static str {
        match self {
            Self::NotAsSpecified | Self::WrongPlatform => "spec",
            Self::MissingStreams | Self::Truncated => "completeness",
            Self::Duplicate => "originality",
            Self::QualityBelowBar => "quality",
            Self::TakeoverNotNeeded | Self::TakeoverLate => "intervention_timing",
            Self::Other => "other",
        }
    }
}

keywords! {
    /// How a unit counts in its provider's record.
    pub enum Outcome {
        AcceptedByBuyer = "accepted_by_buyer",
        AcceptedAuto = "accepted_auto",
        AcceptedByAdmin = "accepted_by_admin",
        RejectedByBuyer = "rejected_by_buyer",
        RejectedByAdmin = "rejected_by_admin",
        Reversed = "reversed",
    }
}

impl Outcome {
    pub fn is_accepted(self) -> bool {
        matches!(self, Self::AcceptedByBuyer | Self::AcceptedAuto | Self::AcceptedByAdmin)
    }

    pub fn is_rejected(self) -> bool {
        matches!(self, Self::RejectedByBuyer | Self::RejectedByAdmin)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unit {
    pub unit_id: Id,
    pub seq: i64,
    pub status: UnitStatus,
    pub evidence_url: Option<String>,
    pub note: Option<String>,
    pub manifest_sha256: Digest,
    pub seed_id: Id,
    pub check_status: Level,
    /// Whether its manifest's checks warn of nothing but that it is unsigned or hosted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_lacks_evidence: bool,
    /// Whether its provider has since reported the robot that delivered it as compromised.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub robot_compromised: bool,
    pub success_claim: Option<bool>,
    pub policy_version: Option<String>,
    pub delivered_by_key: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Box<Signed>>,
    /// Null if it has no files, and once its robot is revoked as compromised.
    pub decide_by: Option<Time>,
    pub extended_once: bool,
    pub auto_accept_paused: bool,
    pub checks_running: bool,
    /// What the auditors found. One accepting verdict outweighs any number of rejecting ones.
    pub audit: Option<Verdict>,
    pub reject_code: Option<RejectCode>,
    pub reject_reason: Option<String>,
    pub decided_by: Option<DecidedBy>,
    pub delivered_at: Time,
    pub decided_at: Option<Time>,
    pub voided_at: Option<Time>,
    pub access_revoked_at: Option<Time>,
}

impl Unit {
    pub fn has_warnings(&self) -> bool {
        self.check_status == Level::Warn && !self.only_lacks_evidence
    }

    /// Whether its buyer has any way to get its files.
    pub fn has_files(&self) -> bool {
        self.evidence_url.is_some()
    }

    /// When silence accepts it. That never accepts a unit with no files.
    pub fn deadline(&self) -> Option<Time> {
        self.decide_by.filter(|_| self.has_files())
    }

    /// A unit that has files loses its deadline in no other way.
    pub fn is_compromised(&self) -> bool {
        self.robot_compromised || (self.has_files() && self.decide_by.is_none())
    }

    /// What its buyer must know before any decision.
    pub fn cautions(&self) -> Vec<&'static str> {
        let mut cautions = vec![];
        if !self.has_files() {
            cautions
                .push("It has no files: the provider neither uploaded them nor gave an address.");
        }
        if self.is_compromised() {
            cautions.push("The provider has reported its robot as compromised, so someone else may have made it.");
        }
        cautions
    }

    /// A check that was made at its delivery, as it stands now.
    pub fn current(&self, check: Check) -> Check {
        if self.is_compromised() && matches!(&*check.check_code, "cell_signature" | "cell_identity")
        {
            let message = "the robot was reported as compromised, so its key proves nothing".into();
            return Check { level: Level::Fail, message, ..check };
        }
        check
    }

    /// The last second before the tick accepts it, unless its order or its buyer is held up.
    pub fn due_after(&self) -> Option<Time> {
        let waits = self.status == UnitStatus::Delivered && !self.auto_accept_paused;
        let grace = if self.checks_running { WAIT_FOR_CHECKS } else { 0 };
        self.deadline().filter(|_| waits).map(|last| last + grace)
    }

    pub fn outcome(&self) -> Option<Outcome> {
        match (self.status, self.decided_by?) {
            (UnitStatus::Accepted, DecidedBy::Buyer) => Some(Outcome::AcceptedByBuyer),
            (UnitStatus::Accepted, DecidedBy::Auto) => Some(Outcome::AcceptedAuto),
            (UnitStatus::Accepted, _) => Some(Outcome::AcceptedByAdmin),
            (UnitStatus::Rejected, DecidedBy::Buyer) => Some(Outcome::RejectedByBuyer),
            (UnitStatus::Rejected, _) => Some(Outcome::RejectedByAdmin),
            (UnitStatus::Voided, DecidedBy::Admin) => Some(Outcome::Reversed),
            _ => None,
        }
    }
}
