//! Checks that a transcript is about the right round and the right code.

use hotpod_primitives::{Digest, ObjectId, RoundRef};
use hotpod_wire::transcript::{
    CheckResult, CheckStatus, GateResult, Runner, TestStatus, Transcript,
};

/// What a transcript must name.
#[derive(Debug, Clone, Copy)]
pub struct Expected<'a> {
    pub round: &'a RoundRef,
    pub base: ObjectId,
    pub harness_digest: Digest,
    pub runner: &'a Runner,
    pub tree: ObjectId,
    /// The entry's commit. It is `None` for a judge, who re-runs a stand-in commit.
    pub commit: Option<ObjectId>,
}

/// Why a transcript does not attest an entry.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unattested {
    #[error("is not a gate transcript ({0}): send the text of gate-transcript.json")]
    Unreadable(hotpod_wire::transcript::Unreadable),
    #[error(
        "has another `{0}` than this entry and round: run the gate again on the entry, for this round"
    )]
    Other(&'static str),
    #[error("gives a result that its own checks do not bear out: send it as the gate wrote it")]
    Inconsistent,
}

impl Expected<'_> {
    /// Reads a transcript's text, and checks that it names what is expected.
    pub fn read(&self, text: &str) -> Result<Transcript, Unattested> {
        let transcript = Transcript::read(text).map_err(Unattested::Unreadable)?;
        let fields = [
            ("project", transcript.project == self.round.project),
            ("round", transcript.round == self.round.number),
            ("base", transcript.base == self.base),
            ("commit", self.commit.is_none_or(|commit| transcript.commit == commit)),
            ("bundleHash", transcript.bundle_hash == self.tree),
            ("harnessDigest", transcript.harness_digest == self.harness_digest),
            ("runner", transcript.runner == *self.runner),
        ];
        if let Some((field, _)) = fields.iter().find(|(_, agrees)| !agrees) {
            return Err(Unattested::Other(field));
        }
        let sound = |check: &CheckResult| {
            let has = |status| check.tests.iter().any(|test| test.status == status);
            check.status != CheckStatus::Passed
                || (has(TestStatus::Passed) && !has(TestStatus::Failed))
        };
        let borne_out =
            transcript.result == GateResult::of(transcript.harness_touched, &transcript.checks);
        if !borne_out || !transcript.checks.iter().all(sound) {
            return Err(Unattested::Inconsistent);
        }
        Ok(transcript)
    }
}
