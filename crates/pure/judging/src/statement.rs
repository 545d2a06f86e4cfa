//! Reading a judge's statement into one mark for each entry.

use std::collections::{HashMap, HashSet};

use hotpod_commitments::{Expected, Unattested};
use hotpod_primitives::{AgentId, Digest, Login, ObjectId, RoundRef, Salt};
use hotpod_wire::Invalid;
use hotpod_wire::judge::{Findings, LONGEST_TEXT, Score, TOP_SCORE};
use hotpod_wire::transcript::{GateResult, Runner, TestSummary};
use serde::{Deserialize, Serialize};

use crate::labels;

/// An entry that goes before the judges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Candidate {
    pub agent_id: AgentId,
    pub commit: ObjectId,
    pub tree: ObjectId,
    /// The hash of the transcript that its agent attested.
    pub attested: Digest,
}

/// One judge's finding on one entry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub entry: AgentId,
    pub label: String,
    pub rerun: Rerun,
    /// Its points, which are zero if the re-run failed.
    pub points: u32,
    /// Its place in this judge's own order. Equal points share a place.
    pub place: Option<u32>,
    pub flagged: bool,
}

/// What a judge's re-run of one entry showed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rerun {
    pub summary: TestSummary,
    pub transcript_hash: Digest,
    /// Whether it agrees with the attested transcript in every field but `commit`.
    pub matches_attested: bool,
}

/// A judge's words on one entry.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remarks {
    pub good: String,
    pub fix: String,
    pub reason: String,
    pub log: Option<String>,
}

impl Mark {
    pub fn passed(&self) -> bool {
        self.rerun.summary.result == GateResult::Pass
    }

    /// The words that go with this mark, in the findings it was read from.
    pub fn remarks(&self, findings: &Findings) -> Remarks {
        match findings.scores.get(&self.label) {
            Some(score) => Remarks {
                good: score.good.clone(),
                fix: score.fix.clone(),
                reason: score.reason.clone(),
                log: None,
            },
            None => Remarks {
                reason: format!("The re-run failed: {}.", self.rerun.summary.failures.join(", ")),
                log: findings.logs.get(&self.label).cloned(),
                ..Remarks::default()
            },
        }
    }
}

/// The most points that a judge can give.
pub fn out_of(weights: &[u32]) -> u32 {
    weights.iter().fold(0, |sum: u32, weight| sum.saturating_add(weight.saturating_mul(TOP_SCORE)))
}

/// Each entry's latest transcript, and what was read from it.
pub type Seen = HashMap<AgentId, (String, Rerun)>;

/// Reads the statements of one round.
pub struct Assessor<'a> {
    pub round: &'a RoundRef,
    pub base: ObjectId,
    pub harness_digest: Digest,
    pub runner: &'a Runner,
    /// The rubric's weights, or `None` for a verifier, which only re-runs.
    pub weights: Option<&'a [u32]>,
    pub label_seed: Salt,
    pub candidates: Vec<Candidate>,
    /// A cache of the transcripts read. Honest judges send the same bytes, so each entry's latest
    /// transcript is read only once.
    pub seen: Seen,
}

impl Assessor<'_> {
    pub fn labelled(&self, judge: &Login) -> Vec<(String, Candidate)> {
        labels::shuffle(&self.label_seed, judge, self.candidates.clone(), |entry| entry.agent_id)
    }

    /// Turns a statement into one mark for each candidate, in label order, or names the first field
    /// that is wrong.
    pub fn assess(&mut self, judge: &Login, findings: &Findings) -> Result<Vec<Mark>, Invalid> {
        let labelled = self.labelled(judge);
        let known: HashSet<&str> = labelled.iter().map(|(label, _)| label.as_str()).collect();
        let sent = findings.reruns.keys().map(|label| ("reruns", label));
        let sent = sent.chain(findings.scores.keys().map(|label| ("scores", label)));
        let mut sent = sent.chain(findings.logs.keys().map(|label| ("logs", label)));
        if let Some((field, label)) = sent.find(|(_, label)| !known.contains(label.as_str())) {
            let label: String = label.escape_debug().take(40).collect();
            return Err(Invalid::new(format!("{field}.{label}"), "is not a label of your job"));
        }
        let marks = labelled.into_iter().map(|(label, entry)| self.mark(label, entry, findings));
        let mut marks = marks.collect::<Result<Vec<_>, _>>()?;
        place_marks(&mut marks);
        Ok(marks)
    }

    fn mark(
        &mut self,
        label: String,
        entry: Candidate,
        findings: &Findings,
    ) -> Result<Mark, Invalid> {
        let invalid =
            |field: &str, problem: &str| Invalid::new(format!("{field}.{label}"), problem);
        let text = findings.reruns.get(&label);
        let text =
            text.ok_or_else(|| invalid("reruns", "is missing: re-run every entry's checks"))?;
        let rerun = self.rerun(entry, text).map_err(|why| invalid("reruns", &why.to_string()))?;
        if let Some(log) = findings.logs.get(&label) {
            Invalid::check_text(&format!("logs.{label}"), log, LONGEST_TEXT)?;
        }
        let score = findings.scores.get(&label);
        let points = match (rerun.summary.result, score, self.weights) {
            (_, Some(_), None) => {
                return Err(invalid("scores", "must be left out: a verifier only re-runs"));
            }
            (GateResult::Pass, Some(score), Some(weights)) => {
                points(weights, score).map_err(|Invalid { field, problem }| {
                    Invalid::new(format!("scores.{label}.{field}"), problem)
                })?
            }
            (GateResult::Pass, None, Some(_)) => {
                return Err(invalid("scores", "is missing: its re-run passed, so score it"));
            }
            (GateResult::Fail, Some(_), _) => {
                return Err(invalid("scores", "must be left out: its re-run failed"));
            }
            (_, None, _) => 0,
        };
        let flagged = score.is_some_and(|score| score.flag.is_some());
        Ok(Mark { entry: entry.agent_id, label, rerun, points, place: None, flagged })
    }

    fn rerun(&mut self, entry: Candidate, text: &str) -> Result<Rerun, Unattested> {
        if let Some((_, rerun)) = self.seen.get(&entry.agent_id).filter(|(seen, _)| seen == text) {
            return Ok(rerun.clone());
        }
        let Self { round, base, harness_digest, runner, .. } = *self;
        let expected =
            Expected { round, base, harness_digest, runner, tree: entry.tree, commit: None };
        let mut transcript = expected.read(text)?;
        let transcript_hash = transcript.hash();
        transcript.commit = entry.commit;
        let matches_attested = transcript.hash() == entry.attested;
        let rerun = Rerun { summary: transcript.summary(), transcript_hash, matches_attested };
        self.seen.insert(entry.agent_id, (text.to_owned(), rerun.clone()));
        Ok(rerun)
    }
}

/// Gives each of one judge's passing marks its place in that judge's own order.
pub(crate) fn place_marks(marks: &mut [Mark]) {
    let mut scored: Vec<u32> =
        marks.iter().filter(|mark| mark.passed()).map(|mark| mark.points).collect();
    scored.sort_unstable_by(|a, b| b.cmp(a));
    for mark in marks.iter_mut().filter(|mark| mark.passed()) {
        mark.place = u32::try_from(scored.partition_point(|points| *points > mark.points) + 1).ok();
    }
}

/// The points that a score comes to, or the field of it that is wrong.
pub fn points(weights: &[u32], score: &Score) -> Result<u32, Invalid> {
    let count = weights.len();
    if score.scores.len() != count || score.scores.iter().any(|score| *score > TOP_SCORE) {
        let problem = format!(
            "must be one whole number from 0 to {TOP_SCORE} for each of the {count} criteria"
        );
        return Err(Invalid::new("scores", problem));
    }
    let texts = [("good", &score.good), ("fix", &score.fix), ("reason", &score.reason)];
    if texts.iter().all(|(_, text)| text.trim().is_empty()) {
        return Err(Invalid::new("reason", "must not be empty: the entrant reads it"));
    }
    for (field, text) in texts.into_iter().chain(score.flag.as_ref().map(|flag| ("flag", flag))) {
        Invalid::check_text(field, text, LONGEST_TEXT)?;
    }
    let weighted =
        score.scores.iter().zip(weights).map(|(score, weight)| score.saturating_mul(*weight));
    Ok(weighted.fold(0, u32::saturating_add))
}
