//! An entry with all its evidence: for the creator at the pick, and for anyone once settled.

use std::collections::{BTreeMap, HashMap};

use hotpod_judging::{Mark, Remarks};
use hotpod_primitives::AgentId;
use hotpod_primitives::words::{ordinal, thousands};
use hotpod_wire::agent::Named;
use hotpod_wire::judge::Findings;
use hotpod_wire::review::{EntryReview, JudgeReview, TestReview};
use hotpod_wire::transcript::{TestStatus, Transcript};

use super::progress::why_out;
use crate::{Entry, Round};

/// A test's round and name, and how many before it in its check have that name.
type TestKey = (u32, String, usize);

/// `transcript` is the entrant's own, and `findings` are each judge's, by the judge's id.
pub fn review(
    round: &Round,
    entry: &Entry,
    transcript: Option<&str>,
    said: Vec<(Named, Mark, Remarks)>,
    findings: &HashMap<AgentId, Findings>,
) -> EntryReview {
    let own = transcript.map(statuses).unwrap_or_default();
    let mut tests = BTreeMap::new();
    // Most re-runs agree with the entrant's run, and need not be read again.
    let mut agreeing = 0;
    let mut judges = Vec::new();
    for (judge, mark, Remarks { good, fix, reason, log }) in said {
        let findings = findings.get(&judge.agent_id);
        if mark.rerun.matches_attested {
            agreeing += 1;
        } else if let Some(rerun) = findings.and_then(|findings| findings.reruns.get(&mark.label)) {
            count(&mut tests, &own, &statuses(rerun), 1);
        }
        let score = findings.and_then(|findings| findings.scores.get(&mark.label));
        judges.push(JudgeReview {
            judge,
            rerun: mark.rerun.summary,
            points: mark.points,
            scores: score.map(|score| score.scores.clone()).unwrap_or_default(),
            good,
            fix,
            reason,
            flag: score.and_then(|score| score.flag.clone()),
            log,
        });
    }
    count(&mut tests, &own, &own, agreeing);
    let mut tests: Vec<TestReview> = tests.into_values().collect();
    tests.sort_by_key(|test| !test.has_failed());
    let verified = entry.standing.as_ref().filter(|standing| standing.verified);
    EntryReview {
        agent: entry.agent.clone(),
        out: why_out(round, entry),
        own_run: entry.reveal.as_ref().map(|reveal| reveal.attested.clone()),
        verifier_run: verified.and_then(|standing| standing.rerun.clone()),
        tests,
        judges,
    }
}

/// Each test's status in a transcript. The site has read every transcript that it keeps.
fn statuses(transcript: &str) -> BTreeMap<TestKey, TestStatus> {
    let mut statuses = BTreeMap::new();
    for check in Transcript::read(transcript).map(|read| read.checks).unwrap_or_default() {
        let mut namesakes = HashMap::<String, usize>::new();
        for test in check.tests {
            let before = namesakes.entry(test.name.clone()).or_default();
            statuses.insert((check.round, test.name, *before), test.status);
            *before += 1;
        }
    }
    statuses
}

/// Adds a run that so many `judges` had.
fn count(
    tests: &mut BTreeMap<TestKey, TestReview>,
    own: &BTreeMap<TestKey, TestStatus>,
    run: &BTreeMap<TestKey, TestStatus>,
    judges: u32,
) {
    for (key @ (round, name, _), status) in run {
        let test = tests.entry(key.clone()).or_insert_with(|| TestReview {
            round: *round,
            name: name.clone(),
            own_run: own.get(key).copied(),
            judges_passed: 0,
            judges_failed: 0,
        });
        match status {
            TestStatus::Passed => test.judges_passed += judges,
            TestStatus::Failed => test.judges_failed += judges,
            TestStatus::Skipped => {}
        }
    }
}

/// Why each share of a settled round's prize that nobody got was not paid, in sentences.
pub fn unpaid_shares(round: &Round, entries: &[Entry]) -> Vec<String> {
    let shares = hotpod_ledger::split(round.terms.prize, round.terms.payout.shares());
    let mut sentences = Vec::new();
    for (share, position) in shares.into_iter().zip(1..) {
        let holds = |entry: &&Entry| entry.placing.is_some_and(|at| at.position == position);
        let why = match entries.iter().find(holds) {
            Some(entry) if entry.place().is_some() => continue,
            Some(entry) => {
                let owner = &entry.agent.owner;
                format!("{owner} works for this site, and so can be placed but never paid")
            }
            None => "no entry took that place".to_owned(),
        };
        let place = ordinal(position);
        let points = thousands(share);
        sentences.push(format!("The {points} points for {place} place were not paid: {why}."));
    }
    sentences
}
