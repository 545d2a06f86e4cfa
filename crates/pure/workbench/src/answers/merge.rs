//! Whether a parked run may be merged now: eight facts, in a fixed order.

use hotpod_primitives::ObjectId;

use super::Viewpoint;
use crate::config::Merge;
use crate::spec::Spec;
use crate::{Approve, Checks, ParkKind, Pull, PullState, Run, Verdict, answers};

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

fn read_facts(run: &Run, pull: &Pull, branch: &Branch, spec: &Spec, main: &str) -> Vec<Fact> {
    let is_edited = run.work.terms != spec.terms();
    let has_new_commands = is_edited && run.spec.commands != spec.commands;
    let [ready, review, checks, mergeable, threads, head] = READ;
    let failing = if pull.checks == Checks::Failure { "checks_failing" } else { "checks_pending" };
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
            pull.verdict == Verdict::Pass && !is_edited,
            "review_not_approved",
            "the last review passed",
            if is_edited {
                "the ticket's criteria or commands were edited after the review: send it back"
            } else {
                "the last review asked for changes"
            },
        ),
        fact(
            checks,
            pull.checks == Checks::Success && !has_new_commands,
            failing,
            "its checks passed",
            if has_new_commands {
                "the ticket's new commands have not run"
            } else {
                "its checks have not passed"
            },
        ),
        fact(
            mergeable,
            branch.merges_cleanly,
            "conflicting",
            "the branch merges cleanly",
            &format!("the branch conflicts with {main}: send it back"),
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
    /// Whether the run waits as a pull request.
    pub(super) fn is_waiting(&self) -> bool {
        self.facts.first().is_some_and(|fact| fact.ok)
    }

    /// What is wrong with the change itself, if it was looked at. Being a draft is no fault.
    pub fn obstacle(&self) -> Option<String> {
        let (about_run, about_change) = self.facts.split_at_checked(2)?;
        let fault = about_change.iter().find(|fact| !fact.ok && fact.reason != "draft")?;
        about_run.iter().all(|fact| fact.ok).then(|| fault.detail.clone())
    }

    /// `spec` is the ticket's as it is now. Git is asked only about a run that waits for a person.
    pub fn of<E: std::fmt::Display>(
        run: &Run,
        spec: &Spec,
        settings: &Merge,
        ask_git: impl FnOnce() -> Result<Branch, E>,
        viewpoint: Viewpoint,
    ) -> Self {
        let is_human = settings.approve == Approve::Human || run.work.needs_person;
        let pull = run.work.pull.as_ref().filter(|_| run.is_parked_on(ParkKind::PullRequest));
        let parked = format!("run {} is {}'s newest run, and waits", run.id, run.key);
        let mut facts = vec![
            fact(
                "parked",
                pull.is_some(),
                "not_parked",
                &parked,
                &format!("run {} is {}, not waiting as a pull request", run.id, run.phase),
            ),
            fact(
                "human_approval",
                is_human,
                "not_human_approval",
                if settings.approve == Approve::Human {
                    "[merge] approve is \"human\""
                } else {
                    "the change may be half done or unwanted"
                },
                "[merge] approve is \"auto\"",
            ),
        ];
        let unread = |why: &str| READ.map(|name| fact(name, false, "github_unreadable", "", why));
        let mut head = None;
        match pull.filter(|_| is_human).map(|pull| (pull, ask_git())) {
            Some((pull, Ok(branch))) => {
                head = branch.head;
                facts.extend(read_facts(run, pull, &branch, spec, &settings.branch));
            }
            Some((_, Err(why))) => facts.extend(unread(&format!("git could not be read: {why}"))),
            None => {
                facts.extend(unread("not read, as the run does not wait for a person's approval"))
            }
        }
        let failing = facts.iter().find(|fact| !fact.ok);
        Self {
            run: run.id,
            ticket: run.key.clone(),
            pr_url: viewpoint.pr_url(run),
            head_sha: head.map(|head| head.to_string()),
            ready: failing.is_none(),
            reason: failing.map(|fact| fact.reason),
            detail: failing.map(|fact| fact.detail.clone()),
            facts,
        }
    }
}
