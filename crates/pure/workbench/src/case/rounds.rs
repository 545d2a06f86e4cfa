//! Review rounds, the final check, and the two signs that a review is stuck.

use super::{ActiveRun, By};
use crate::AnswerError;
use crate::records::Defect;
use crate::review::Review;
use crate::{FailureKind, LedgerKind, Met, Round, Step, Verdict};

fn feedback(review: &Review) -> Vec<String> {
    let criteria =
        review.unmet().map(|one| format!("Criterion {} is {}: {}", one.id, one.status, one.note));
    let findings = review.findings.iter().map(|finding| {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = finding.path.as_ref().map(|path| format!(" {path}{line}")).unwrap_or_default();
        format!("[{}]{place}: {}", finding.severity, finding.message)
    });
    let all: Vec<_> = criteria.chain(findings).collect();
    if all.is_empty() {
        vec!["The reviewer asked for changes, and named none.".into()]
    } else {
        all
    }
}

impl ActiveRun<'_> {
    pub(super) fn reviewed(
        &mut self,
        result: Result<Review, AnswerError>,
        model: Option<String>,
        began: i64,
    ) {
        let number = self.run.round_count() + 1;
        let is_final = self.run.step == Step::Adjudicate;
        let failed_before =
            self.run.rounds.last().is_some_and(|last| last.review.verdict == Verdict::Error);
        let error = Review { verdict: Verdict::Error, criteria: vec![], findings: vec![] };
        let mut review = result.clone().unwrap_or(error);
        let (kind, name, seat) = if is_final {
            (LedgerKind::Adjudication, "Final check".into(), "adjudicator")
        } else {
            (LedgerKind::Round, format!("Round {number}"), "reviewer")
        };
        let mut text = format!(
            "{name}: {} · {seat} {} · verify passed",
            review.verdict,
            model.as_deref().unwrap_or("unknown")
        );
        text.extend(result.as_ref().err().map(|why| format!("\n{why}")));
        if !self.run.work.declines.is_empty() {
            text += "\nImplementer response:";
            text.extend(
                self.run.work.declines.iter().map(|decline| format!("\nDECLINE: {decline}")),
            );
        }
        self.ledger(kind, text);
        self.event(
            "review",
            match review.verdict {
                Verdict::Pass => format!("round {number} passed"),
                Verdict::ChangesRequested => format!("round {number} asked for changes"),
                Verdict::Error => format!("round {number} gave no verdict"),
            },
        );
        let met = review.criteria.iter_mut().filter(|one| is_final && one.status == Met::Yes);
        met.for_each(|one| one.note.clear());
        let round = Round {
            round: number,
            started_ms: began,
            ended_ms: self.log.now,
            reviewer_model: model,
            review: review.clone(),
        };
        self.run.rounds.push(round);
        if result.is_ok() {
            self.run.work.pull.iter_mut().for_each(|pull| pull.verdict = review.verdict);
        }
        match result {
            Err(why) if failed_before => {
                self.fail(
                    FailureKind::ReviewRoute,
                    format!("the {seat} gave no verdict, twice: {why}"),
                );
            }
            Err(_) => {}
            Ok(_) if review.verdict == Verdict::Pass => self.go_to_gate(),
            Ok(_) if is_final => {
                let reason = format!(
                    "the adjudicator refused the last fix:\n{}",
                    feedback(&review).join("\n")
                );
                self.fail(FailureKind::FixNoProgress, reason);
            }
            Ok(_) => match self.stuck(&review) {
                Some(defect) => {
                    let reason = self.record(defect).item.reason;
                    self.run.work.feedback = feedback(&review);
                    self.intervene("kill", &By::supervisor(), Some(&reason));
                    self.fail(FailureKind::Swept, reason);
                }
                None => self.send_to(Step::Address, feedback(&review)),
            },
        }
    }

    /// `latest` is already among the run's rounds.
    fn stuck(&self, latest: &Review) -> Option<Defect> {
        let before = self.run.judged().nth_back(1).map(|round| round.review.blocking());
        if before.is_some_and(|before| !before.is_empty() && before == latest.blocking()) {
            let reason = "review_stuck: two rounds running had the same blocking findings".into();
            return Some(Defect { kind: "review_stuck".into(), criteria: vec![], reason });
        }
        let times_unmet = |id: &String| {
            self.run.judged().filter(|round| round.review.unmet().any(|one| one.id == *id)).count()
        };
        let criteria: Vec<_> =
            latest.unmet().map(|one| one.id.clone()).filter(|id| times_unmet(id) >= 3).collect();
        let reason = format!("criterion_stuck: {} went unmet three times", criteria.join(", "));
        (!criteria.is_empty()).then(|| Defect { kind: "criterion_stuck".into(), criteria, reason })
    }
}
