//! Whether a parked run may be merged now: eight facts, in a fixed order.

use hotpod_primitives::ObjectId;

use super::Sight;
use crate::{Checks, ParkKind, Pull, PullState, Run, Verdict, answers};

answers! {
    pub struct Readiness {
        run: i64,
        ticket: String,
        pr_url: Option<String>,
        head_sha: Option<String>,
        ready: bool,
        reason: Option<&'static str>,
        detail: Option<String>,
        facts: Vec<Fact>,
    }

    pub struct Fact {
        name: &'static str,
        ok: bool,
        detail: String,
        #[serde(skip)]
        reason: &'static str,
    }
}

/// What git says of a run's branch.
#[derive(Clone, Copy)]
pub struct Branch {
    pub head: Option<ObjectId>,
    pub merges_cleanly: bool,
}

const READ: [&str; 6] = [
    "ready_for_review",
    "review_approved",
    "checks_passed",
    "mergeable",
    "threads_resolved",
    "head_unchanged",
];

fn fact(name: &'static str, ok: bool, reason: &'static str, yes: &str, no: &str) -> Fact {
    Fact { name, ok, reason, detail: if ok { yes } else { no }.into() }
}

fn read_facts(run: &Run, pull: &Pull, branch: &Branch) -> Vec<Fact> {
    let [ready, review, checks, mergeable, threads, head] = READ;
    let failing = if pull.checks == Checks::Pending { "checks_pending" } else { "checks_failing" };
    let name = run.branch_name();
    let at = branch.head.map_or(format!("{name} is gone"), |head| format!("{name} is at {head}"));
    vec![
        fact(
            ready,
            pull.state == PullState::Ready,
            "draft",
            "the pull request is ready for review",
            "the pull request is a draft",
        ),
        fact(
            review,
            pull.verdict == Verdict::Pass,
            "review_not_approved",
            "the last review passed",
            "the last review asked for changes",
        ),
        fact(
            checks,
            pull.checks == Checks::Success,
            failing,
            "the gate's verify passed",
            "the gate's verify has not passed",
        ),
        fact(
            mergeable,
            branch.merges_cleanly,
            "conflicting",
            "the branch merges cleanly",
            "the branch conflicts with main: send it back",
        ),
        fact(
            threads,
            pull.open_threads == 0,
            "threads_unresolved",
            "no thread is open",
            "a send-back or an ask is open",
        ),
        fact(
            head,
            branch.head == run.work.candidate,
            "head_moved",
            &at,
            &format!("{at}, not at the commit that was reviewed: send it back"),
        ),
    ]
}

impl Readiness {
    /// Git is asked only about a run that is parked for a person.
    pub fn of(
        run: &Run,
        is_human: bool,
        ask_git: impl FnOnce() -> Result<Branch, String>,
        sight: Sight,
    ) -> Self {
        let pull = run.work.pull.as_ref().filter(|_| run.is_parked_on(ParkKind::PullRequest));
        let parked = format!("run {} is {}'s newest run, parked {}", run.id, run.key, run.phase);
        let mut facts = vec![
            fact(
                "parked",
                pull.is_some(),
                "not_parked",
                &parked,
                &format!("run {} is {}, not parked on a pull request", run.id, run.phase),
            ),
            fact(
                "human_approval",
                is_human,
                "not_human_approval",
                "[merge] approve is \"human\"",
                "[merge] approve is \"auto\"",
            ),
        ];
        let unread = |why: &str| READ.map(|name| fact(name, false, "github_unreadable", "", why));
        let mut head = None;
        match pull.filter(|_| is_human).map(|pull| (pull, ask_git())) {
            Some((pull, Ok(branch))) => {
                head = branch.head;
                facts.extend(read_facts(run, pull, &branch));
            }
            Some((_, Err(why))) => facts.extend(unread(&format!("git could not be read: {why}"))),
            None => {
                facts.extend(unread("not read, as the run is not parked for a person's approval"))
            }
        }
        let failing = facts.iter().find(|fact| !fact.ok);
        Self {
            run: run.id,
            ticket: run.key.clone(),
            pr_url: sight.pr_url(run),
            head_sha: head.map(|head| head.to_string()),
            ready: failing.is_none(),
            reason: failing.map(|fact| fact.reason),
            detail: failing.map(|fact| fact.detail.clone()),
            facts,
        }
    }
}
