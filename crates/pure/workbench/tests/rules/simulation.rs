//! Random results, actions, sweeps and crashes on one ticket, with the invariants checked after each.

use std::cell::RefCell;
use std::collections::BTreeSet;

use hotpod_primitives::ObjectId;
use hotpod_workbench::Contest;
use hotpod_workbench::bakeoff::{self, Sheet};
use hotpod_workbench::config::Config;
use hotpod_workbench::records::{LedgerLine, Log, Record};
use hotpod_workbench::review::{Contradiction, Finding, Judged, Reply, Review};
use hotpod_workbench::{
    Actor, Approve, Built, By, Case, Column, Done, Draft, FailureKind, MINUTE_MS, Met, Outcome,
    Phase, Push, Pushed, Severity, Size, Status, Step, Talk, Ticket, Verdict,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::BODY;

const SIZE: Size = Size { additions: 1, deletions: 0, changed_files: 1 };

/// The rules, beside what really happened to each commit.
struct World {
    case: Case,
    config: Config,
    commits: u32,
    head: ObjectId,
    is_in_step: bool,
    /// Each holds a commit, or one made from it by a clean merge of main.
    reviewed: BTreeSet<ObjectId>,
    approved: BTreeSet<ObjectId>,
    /// The commit that last passed its commands with main in it.
    verified: Option<ObjectId>,
    /// The criteria and commands by which the last passing review judged.
    reviewed_terms: String,
    merges: u32,
}

fn commit(number: u32) -> ObjectId {
    format!("{number:040x}").parse().unwrap()
}

/// Two, which fail at high rolls.
fn entries(roll: u8) -> Vec<bakeoff::ContestEntry> {
    let entry = |n: u8| bakeoff::ContestEntry {
        n: n.into(),
        profile: "implementer".into(),
        branch: String::new(),
        commit: commit(0),
        size: SIZE,
        reply: Reply::default(),
        failure: (roll > 70 + 10 * n).then(|| "failed".into()),
        verdict: None,
        rank: None,
        points: None,
    };
    [1, 2].map(entry).into()
}

fn review(passes: bool, message: u8) -> Review {
    let (verdict, status) =
        if passes { (Verdict::Pass, Met::Yes) } else { (Verdict::ChangesRequested, Met::No) };
    let finding = Finding {
        path: None,
        line: None,
        severity: Severity::P1,
        criterion: None,
        message: message.to_string(),
    };
    let criteria = vec![Judged { id: "C1".into(), n: 1, status, note: String::new() }];
    Review { verdict, criteria, findings: if passes { vec![] } else { vec![finding] } }
}

impl World {
    fn new(is_human: bool, is_draft: bool, publishes: bool) -> Self {
        let mut config = Config::default();
        config.merge.push = if publishes { Push::Branch } else { Push::Nothing };
        config.merge.approve = if is_human { Approve::Human } else { Approve::Auto };
        config.merge.draft = is_draft;
        config.agents.trimmer = is_draft.then(|| vec!["trim".into()]);
        let contest = if is_human == is_draft { "" } else { "Bake-off: implementer, implementer" };
        let ticket = Ticket::new(
            1,
            "WB-1".into(),
            Draft::read(&format!("{BODY}{contest}"), &[]),
            Column::Ready,
            "console",
            0,
        );
        let case = Case {
            ticket,
            run: None,
            replaced: None,
            talk: Talk::default(),
            log: Log { now: 0, next_id: 1, rows: vec![] },
        };
        let (reviewed, approved, reviewed_terms) = Default::default();
        Self {
            case,
            config,
            commits: 0,
            head: commit(0),
            is_in_step: false,
            reviewed,
            approved,
            verified: None,
            reviewed_terms,
            merges: 0,
        }
    }

    fn commit(&mut self) -> ObjectId {
        self.commits += 1;
        self.head = commit(self.commits);
        self.head
    }

    /// Nothing else may be merged or pushed.
    fn assert_fit(&self, commit: ObjectId) {
        assert!(
            self.reviewed.contains(&commit) && self.verified == Some(commit),
            "an unchecked commit merged"
        );
        assert!(
            self.config.merge.approve == Approve::Auto || self.approved.contains(&commit),
            "an unapproved commit merged"
        );
    }

    /// What a step may come to. Rolls below 70 are its usual result.
    fn result(&mut self, step: Step, roll: u8) -> Done {
        let before = self.head;
        let terms = self.case.run.as_ref().unwrap().spec.terms();
        let built = |head, reply| {
            Done::Built(Built { head, size: SIZE, reply, trouble: None, undone: None })
        };
        match (step, roll) {
            (Step::Land, 0..70) => {
                self.assert_fit(before);
                self.merges += 1;
                Done::Landed
            }
            (Step::Land, 70..95) => Done::MainMoved,
            (Step::Land, _) => Done::Failed(FailureKind::MergeLock, "in the way".into()),
            (_, 99) => Done::Failed(FailureKind::Infra, "broken".into()),
            (_, 97..) => Done::Interrupted,
            (Step::Prepare, _) => {
                Done::Prepared { head: if roll < 90 { before } else { self.commit() }, size: SIZE }
            }
            (Step::Compete, _) => Done::Contested(Contest::Entered(entries(roll))),
            (Step::Screen, _) => Done::Contested(Contest::Screened(entries(roll))),
            (Step::Judge, _) => {
                let answer = "```json\n{\"A\": {\"scores\": [1, 1, 1], \"reason\": \"r\"}, \"B\": {\"scores\": [2, 2, 2], \"reason\": \"r\"}}\n```";
                let read = hotpod_judging::sheet::read(answer.as_bytes(), &["A", "B"], &[1; 3]);
                let entries = entries(0);
                let dealt: Vec<_> =
                    ["A", "B"].map(String::from).into_iter().zip(&entries).collect();
                let scores = Sheet::scores(read.unwrap(), &dealt, &[1; 3]);
                Done::Contested(Contest::Judged(vec![Sheet {
                    judge: "judge".into(),
                    scores,
                    error: None,
                }]))
            }
            (Step::Crown, _) => built(self.commit(), Reply::default()),
            (Step::Implement | Step::Trim | Step::Address | Step::Reconcile, _) => match roll {
                0..77 => built(self.commit(), Reply::default()),
                77..80 => Done::Built(Built {
                    head: before,
                    size: SIZE,
                    reply: Reply::default(),
                    trouble: None,
                    undone: Some("a rebase".into()),
                }),
                80..85 => built(before, Reply::default()),
                85..89 => built(before, Reply { declines: vec!["no".into()], ..Reply::default() }),
                89..95 => built(
                    self.commit(),
                    Reply { question: Some("which?".into()), ..Reply::default() },
                ),
                _ => built(
                    before,
                    Reply {
                        contradiction: Some(Contradiction {
                            criteria: vec![],
                            reason: "no".into(),
                        }),
                        ..Reply::default()
                    },
                ),
            },
            (Step::Verify | Step::Reverify, _) => {
                self.verified = Some(before).filter(|_| roll < 70 && step == Step::Reverify);
                Done::Verified {
                    failure: (roll >= 70).then(|| "verify failed".into()),
                    precheck: None,
                    test_notes: Vec::new(),
                    is_doubtful: false,
                }
            }
            (Step::Review | Step::Adjudicate, 0..50) => {
                self.reviewed.insert(before);
                self.reviewed_terms = terms;
                Done::Reviewed { review: Ok(review(true, 0)), model: None }
            }
            (Step::Review | Step::Adjudicate, _) => Done::Reviewed {
                review: if roll < 85 {
                    Ok(review(false, roll % 3))
                } else {
                    Err(hotpod_workbench::AnswerError::NoBlock)
                },
                model: None,
            },
            (Step::Integrate, 85..) => Done::Conflicted("README".into()),
            (Step::Integrate, _) => {
                let head = if roll < 50 { before } else { self.commit() };
                for kept in [&mut self.reviewed, &mut self.approved]
                    .into_iter()
                    .filter(|kept| kept.contains(&before))
                {
                    kept.insert(head);
                }
                Done::Integrated { head, main: commit(0), size: SIZE }
            }
            (Step::Publish, _) => {
                self.assert_fit(before);
                Done::Published(Pushed { remote: "origin".into(), commit: before })
            }
            (Step::Title, _) => Done::Titled(None),
            (Step::Answer, _) => Done::Answered("because".into()),
            (Step::Commit, _) => Done::Committed(commit(u32::MAX)),
        }
    }

    /// The loop claims, opens a step, or ends one.
    fn work(&mut self, roll: u8) {
        let Some(run) = self.case.run.as_ref().filter(|run| run.is_live()) else {
            let id = self.case.run.as_ref().map_or(1, |run| run.id + 1);
            self.is_in_step = false;
            assert_eq!(
                self.case.ticket.rank().is_some(),
                self.case.claim(id, &self.config, None).is_ok()
            );
            return;
        };
        let step = run.step;
        self.is_in_step = !self.is_in_step;
        if self.is_in_step {
            return drop(self.case.active_run().unwrap().begin());
        }
        let done = self.result(step, roll);
        self.case.active_run().unwrap().finish(done);
        if self.case.run.as_ref().is_some_and(|run| run.is_live() && run.step == Step::Land) {
            assert_eq!(
                self.reviewed_terms,
                self.case.ticket.current.spec.terms(),
                "it merges by terms that have changed"
            );
            assert!(
                !self.case.talk.steers.iter().any(|steer| steer.item.is_unread()),
                "it merges over an unread steer"
            );
        }
    }

    fn act(&mut self, roll: u8) {
        let by = &By { actor: Actor::Operator, author: "someone".into() };
        let before = self.case.clone();
        let head = self.head;
        let case = &mut self.case;
        let id = before.run.as_ref().map_or(0, |run| run.id);
        let done = match roll {
            0..15 => case.requeue(Some("again"), roll < 10, by).map(drop),
            15..30 => case.resume("go on", by).map(drop),
            30..34 => case.steer("so", roll < 32, roll.is_multiple_of(2), by).map(drop),
            34..36 => case
                .withdraw_steer(before.talk.steers.last().map_or(0, |steer| steer.id), by)
                .map(drop),
            36..39 => case.edit(
                Draft::read(&BODY.replace("logged", &format!("logged {roll}")), &[]),
                None,
                None,
                by,
            ),
            39 if id > 4 => case.cancel("no", by).map(drop),
            _ => case.newest(id).and_then(|mut active_run| match roll {
                39..43 => active_run.pause("wait", by).map(drop),
                43..46 => active_run.abort("stop", roll == 45 && id > 4, by).map(drop),
                46..54 => active_run.send_back("more", by).map(drop),
                54..62 => active_run.ask("why?", by).map(drop),
                62..72 => active_run.mark_ready(by).map(drop),
                72..94 => {
                    active_run.approve(head, None, by).map(|_| _ = self.approved.insert(head))
                }
                _ if !active_run.run.is_live() => Ok(()),
                94..97 => {
                    active_run.recover(roll < 96);
                    Ok(())
                }
                _ => {
                    active_run.log.now += 8 * MINUTE_MS * i64::from(roll - 96).pow(2);
                    active_run.sweep(&self.config);
                    if active_run.run.is_live() {
                        active_run.sweep(&self.config);
                    }
                    Ok(())
                }
            }),
        };
        if done.is_err() {
            self.case = before;
        }
    }

    fn check(&self, before: &Case) {
        let (Case { ticket, run, log, .. }, Some(new)) = (&self.case, &self.case.run) else {
            return;
        };
        assert_eq!(ticket.active_run, new.is_live().then_some(new.id));
        assert_eq!(new.ended_ms.is_some(), new.outcome.is_some());
        assert_eq!(new.failure_kind.is_some(), new.outcome == Some(Outcome::Failed));
        assert!(new.is_live() || (new.busy_since.is_none() && new.stop.is_none()));
        assert!(new.is_live() || new.reading.is_empty(), "a note is left as being read");
        assert!(!new.is_live() || new.phase == new.step.phase());
        assert!(
            new.round_count() <= new.max_rounds + 1 && new.gate_fixes.max(new.verify_failures) <= 2
        );
        assert!(
            !before.ticket.status.is_closed() || ticket.status == before.ticket.status,
            "a closed ticket opened"
        );
        let allowed: &[Status] = match new.phase {
            _ if new.is_live() => &[Status::InFlight, Status::Abandoned],
            Phase::BlockedOnOperator | Phase::AwaitingMergeApproval => &[Status::BlockedOnOperator],
            _ if new.outcome == Some(Outcome::Merged) => &[Status::Merged],
            Phase::Failed => {
                &[Status::InFlight, Status::Ready, Status::NeedsSpec, Status::Abandoned]
            }
            _ => &[Status::BlockedOnOperator, Status::Ready, Status::Abandoned],
        };
        assert!(
            allowed.contains(&ticket.status),
            "{} with a run that is {}",
            ticket.status,
            new.phase
        );
        if let Some(old) =
            before.run.as_ref().filter(|old| old.ended_ms.is_some() && old.id == new.id)
        {
            assert_eq!(
                (old.phase, old.ended_ms, old.outcome, old.spent_ms),
                (new.phase, new.ended_ms, new.outcome, new.spent_ms)
            );
        }
        let ledgered = log
            .rows
            .iter()
            .filter(|row| row.shelf == LedgerLine::SHELF && row.tag == "merge")
            .count();
        assert_eq!(
            ledgered == 1,
            ticket.status == Status::Merged && before.ticket.status != Status::Merged
        );
        assert!(
            self.merges <= 1
                && run.iter().all(|run| run
                    .spent_at(log.now)
                    .is_none_or(|(agent, verify)| agent + verify <= log.now - run.started_ms))
        );
    }

    /// Whatever has happened, a person who says yes to everything gets the ticket merged.
    fn finish(&mut self) {
        for turn in 0..400 {
            if self.case.ticket.status.is_closed() && self.case.ticket.active_run.is_none() {
                return;
            }
            self.work(0);
            if let Some(mut active_run) = self.case.active_run()
                && active_run.run.published_at().is_some()
            {
                drop(active_run.merged_by_team(commit(u32::MAX)));
            }
            self.act([0, 15, 72][turn % 3]);
        }
        assert_eq!(self.case.ticket.status, Status::Merged, "it is stuck: {:#?}", self.case.run);
    }
}

#[test]
fn random_histories_keep_the_invariants() {
    let config = ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let moves = vec((proptest::bool::weighted(0.7), 0..100u8), 50..250);
    let seen = RefCell::new(BTreeSet::new());
    let played = TestRunner::new(config).run(
        &(any::<bool>(), any::<bool>(), proptest::bool::weighted(0.2), moves),
        |(is_human, is_draft, publishes, moves)| {
            let mut world = World::new(is_human, is_draft, publishes);
            for (is_loop, roll) in moves {
                world.case.log.now += 1000;
                world.case.log.rows.clear();
                let before = world.case.clone();
                if is_loop {
                    world.work(roll)
                } else {
                    world.act(roll)
                }
                world.check(&before);
                let words = world.case.run.iter().flat_map(|run| {
                    [
                        run.phase.as_str(),
                        run.step.as_str(),
                        run.failure_kind.map_or("", FailureKind::as_str),
                    ]
                });
                seen.borrow_mut().extend(words);
            }
            world.finish();
            Ok(())
        },
    );
    played.unwrap();
    let kinds = FailureKind::ALL
        .iter()
        .filter(|kind| **kind != FailureKind::NoCommits)
        .map(|kind| kind.as_str());
    let all = Phase::ALL
        .iter()
        .map(|phase| phase.as_str())
        .chain(Step::ALL.iter().map(|step| step.as_str()))
        .chain(kinds);
    assert_eq!(
        all.filter(|word| !seen.borrow().contains(word)).collect::<Vec<_>>(),
        [""; 0],
        "never reached"
    );
}
