//! One attempt at a ticket, and what it hands to the next.

use hotpod_primitives::{ObjectId, keywords};

use crate::config::Config;
use crate::records::Suggestion;
use crate::review::Review;
use crate::spec::Spec;
use crate::{
    Actor, Approve, Checks, FailureKind, Handover, Lane, Outcome, ParkKind, Phase, PullState, Push,
    Role, Standing, StopAction, Verdict, count, scaled, shapes,
};

keywords! {
    /// What the loop does next for a run.
    pub enum Step {
        Prepare = "prepare",
        Implement = "implement",
        /// A bake-off: its entrants build, the loop verifies each entry, judges score, and the winner is taken.
        Compete = "compete",
        Screen = "screen",
        Judge = "judge",
        Crown = "crown",
        Trim = "trim",
        Verify = "verify",
        Review = "review",
        Adjudicate = "adjudicate",
        Address = "address",
        /// Merges main into the candidate.
        Integrate = "integrate",
        Reverify = "reverify",
        /// Mends a conflict with main, or checks that fail with it.
        Reconcile = "reconcile",
        Title = "title",
        Answer = "answer",
        /// Makes the merge commit.
        Commit = "commit",
        /// Moves main to it.
        Land = "land",
        /// Pushes the branch for the team's review, in place of those two.
        Publish = "publish",
    }
}

impl Step {
    pub fn phase(self) -> Phase {
        match self {
            Self::Prepare => Phase::Claimed,
            Self::Implement | Self::Compete | Self::Crown | Self::Trim => Phase::Working,
            Self::Verify | Self::Screen => Phase::Verifying,
            Self::Judge | Self::Review | Self::Adjudicate => Phase::Reviewing,
            Self::Address => Phase::Addressing,
            Self::Integrate | Self::Reverify | Self::Reconcile | Self::Title | Self::Answer => {
                Phase::MergeGate
            }
            Self::Commit | Self::Land | Self::Publish => Phase::Merging,
        }
    }

    /// The lane of a run that goes on from this step.
    pub fn lane(self) -> Lane {
        match self {
            Self::Integrate | Self::Reverify | Self::Commit | Self::Land | Self::Publish => {
                Lane::Merge
            }
            Self::Answer => Lane::Answer,
            _ => Lane::Worker,
        }
    }

    /// The agent whose turn it is.
    pub fn role(self) -> Option<Role> {
        match self {
            Self::Compete | Self::Implement | Self::Address | Self::Reconcile => {
                Some(Role::Implement)
            }
            Self::Trim => Some(Role::Trim),
            Self::Judge | Self::Review => Some(Role::Review),
            Self::Adjudicate | Self::Answer => Some(Role::Adjudicate),
            Self::Title => Some(Role::Write),
            _ => None,
        }
    }
}

shapes! {
    /// The configuration, as it was at the claim.
    #[derive(Copy)]
    pub struct Limits {
        review_rounds: u32,
        lines_per_round: u32,
        most_rounds: u32,
        verify_retries: u32,
        run_cap: f64,
        needs_approval: bool,
        draft: bool,
        trims: bool,
        /// Whether an approved branch is pushed for the team's review, and not merged here.
        #[serde(default)]
        publishes: bool,
    }

    #[derive(Copy, Default)]
    pub struct Size { additions: u32, deletions: u32, changed_files: u32, }

    /// A ticket's pull request. Its number is the ticket's.
    pub struct Pull {
        title: String,
        state: PullState,
        checks: Checks,
        verdict: Verdict,
        threads: u32,
        open_threads: u32,
        size: Size,
        /// The writer's account of the change, in Markdown.
        #[serde(default)]
        description: String,
        /// Whether the change has been worked on since its title and description were written.
        #[serde(default)]
        is_outdated: bool,
        pushed: Option<Pushed>,
    }

    /// The last push of a ticket's branch.
    pub struct Pushed {
        remote: String,
        #[schemars(with = "String")]
        commit: ObjectId,
    }

    #[derive(Copy)]
    pub struct Approval {
        #[schemars(with = "String")]
        commit: ObjectId,
        at: i64,
        by: Actor,
    }

    pub struct Stop { action: StopAction, note: String, }

    pub struct Round {
        round: u32,
        started_ms: i64,
        ended_ms: i64,
        reviewer_model: Option<String>,
        #[serde(flatten)]
        review: Review,
    }

    pub struct Witnessed { id: String, n: u32, witnessed: bool, note: String, }
    pub struct Precheck { sha: String, criteria: Vec<Witnessed>, }

    /// What passes from a run to the one that takes it up.
    #[derive(Default)]
    pub struct Work {
        /// Where that run goes once its worktree is ready.
        resume_at: Option<Step>,
        #[schemars(with = "Option<String>")]
        candidate: Option<ObjectId>,
        size: Size,
        /// The criteria and commands that the candidate was built for.
        terms: String,
        /// What the candidate does to the tests, as its last passed verify found.
        #[serde(default)]
        test_notes: Vec<String>,
        /// What the implementer's next turn is to deal with.
        feedback: Vec<String>,
        /// Whether that turn must commit or decline.
        must_progress: bool,
        /// Questions and their answers, for every later prompt.
        answers: Vec<String>,
        declines: Vec<String>,
        follow_ups: Vec<Suggestion>,
        /// The commit of main that the gate merged in.
        #[schemars(with = "Option<String>")]
        main: Option<ObjectId>,
        /// Recorded before main moves to it.
        #[schemars(with = "Option<String>")]
        merge_commit: Option<ObjectId>,
        pull: Option<Pull>,
        approval: Option<Approval>,
        bakeoff: Option<crate::bakeoff::Bakeoff>,
        /// How many entrants earlier `Bake-off:` lines had. No later entrant gets their branches.
        dropped_entries: u32,
        /// What the ticket's agents have cost so far, where their clients say.
        cost_usd: Option<f64>,
        /// How the last turn that changed the candidate failed, if it did.
        cut_short: Option<String>,
        /// Whether the candidate may be half done or unwanted, and so waits for a person whatever the settings.
        #[serde(default)]
        needs_person: bool,
    }

    pub struct Run {
        id: i64,
        ticket: i64,
        key: String,
        attempt: u32,
        revision: u32,
        spec: Spec,
        limits: Limits,
        implementer: Option<String>,
        branch: Option<String>,
        phase: Phase,
        step: Step,
        work: Work,
        started_ms: i64,
        heartbeat_ms: i64,
        strikes: u32,
        time_box_ms: Option<i64>,
        /// Agent time and verify time, once either has been measured.
        spent_ms: Option<(i64, i64)>,
        /// When the step's span of work opened.
        busy_since: Option<i64>,
        max_rounds: u32,
        rounds: Vec<Round>,
        turn_count: u32,
        verify_failures: u32,
        gate_fixes: u32,
        precheck: Option<Precheck>,
        stop: Option<Stop>,
        park_kind: Option<ParkKind>,
        asked_ms: Option<i64>,
        ended_ms: Option<i64>,
        outcome: Option<Outcome>,
        outcome_reason: Option<String>,
        failure_kind: Option<FailureKind>,
        /// The ticket's next run.
        continued_by: Option<i64>,
        handover: Option<Handover>,
        /// The steers and send-backs that the open turn was given. They count as read only if it ends.
        #[serde(default)]
        reading: Vec<i64>,
        /// The name of the branch that it is to be merged into.
        #[serde(default = "usual_main")]
        main_branch: String,
    }
}

fn usual_main() -> String {
    "main".into()
}

impl Limits {
    pub fn of(config: &Config) -> Self {
        Self {
            review_rounds: config.r#loop.review_rounds,
            lines_per_round: config.r#loop.review_rounds_per_lines,
            most_rounds: config.r#loop.review_rounds_max,
            verify_retries: config.r#loop.verify_retries,
            run_cap: config.supervisor.run_cap,
            needs_approval: config.merge.approve == Approve::Human,
            draft: config.merge.draft,
            trims: config.agents.trimmer.is_some(),
            publishes: config.merge.push == Push::Branch,
        }
    }

    pub fn rounds_for(&self, size: Size) -> u32 {
        let extra = size.additions.saturating_add(size.deletions) / self.lines_per_round.max(1);
        self.review_rounds.saturating_add(extra).min(self.most_rounds.max(self.review_rounds))
    }
}

impl Run {
    /// Neither ended nor parked.
    pub fn is_live(&self) -> bool {
        self.ended_ms.is_none() && self.park_kind.is_none()
    }

    pub fn is_parked_on(&self, kind: ParkKind) -> bool {
        self.ended_ms.is_none() && self.park_kind == Some(kind)
    }

    pub fn is_verifying(&self) -> bool {
        matches!(self.step, Step::Verify | Step::Reverify | Step::Screen)
    }

    /// Agent time and verify time, with the span that is open.
    pub fn spent_at(&self, now: i64) -> Option<(i64, i64)> {
        let Some(since) = self.busy_since else { return self.spent_ms };
        let (agent, verify) = self.spent_ms.unwrap_or_default();
        let open = (now - since).max(0);
        Some(if self.is_verifying() { (agent, verify + open) } else { (agent + open, verify) })
    }

    /// What is left of time box × `run_cap`.
    pub fn agent_time_left(&self, now: i64) -> i64 {
        let cap = self.time_box_ms.map_or(i64::MAX, |ms| scaled(ms, self.limits.run_cap));
        cap - self.spent_at(now).unwrap_or_default().0
    }

    /// The rounds that reached a verdict.
    pub fn judged(&self) -> impl DoubleEndedIterator<Item = &Round> {
        self.rounds.iter().filter(|round| round.review.verdict != Verdict::Error)
    }

    pub fn round_count(&self) -> u32 {
        count(self.judged().count())
    }

    pub fn finding_count(&self) -> u32 {
        count(self.rounds.iter().map(|round| round.review.findings.len()).sum())
    }

    pub fn merge_sha(&self) -> Option<ObjectId> {
        self.work.merge_commit.filter(|_| self.outcome == Some(Outcome::Merged))
    }

    /// The base and the head of a change that the team merged. Its merge commit may hold more, or less.
    pub fn team_range(&self) -> Option<(ObjectId, ObjectId)> {
        self.merge_sha().and(self.published_at()).and(self.work.main.zip(self.work.candidate))
    }

    pub fn estimate_ms(&self) -> Option<i64> {
        self.spec.estimate_min.map(|minutes| i64::from(minutes) * crate::MINUTE_MS)
    }

    /// Its group in the history.
    pub fn standing(&self) -> Standing {
        match self.outcome {
            None => Standing::Active,
            Some(Outcome::Paused) if self.continued_by.is_none() => Standing::Active,
            Some(Outcome::Paused) => Standing::Continued,
            Some(Outcome::Abandoned) if self.was_handed_over() => Standing::Continued,
            Some(Outcome::Abandoned) => Standing::Abandoned,
            Some(Outcome::Merged) => Standing::Merged,
            Some(Outcome::Failed) => Standing::Failed,
        }
    }

    /// The contract gives such a run the outcome `abandoned`, although nothing was given up.
    fn was_handed_over(&self) -> bool {
        self.phase == Phase::Done && self.outcome == Some(Outcome::Abandoned)
    }

    /// What became of it, or where it is, in one word.
    pub fn result(&self) -> &'static str {
        match self.outcome {
            _ if self.was_handed_over() => {
                self.handover.map_or(Standing::Continued.as_str(), Handover::as_str)
            }
            Some(Outcome::Merged) => Outcome::Merged.as_str(),
            _ => self.phase.as_str(),
        }
    }

    /// The remote that has its candidate, for the team to review.
    pub fn published_at(&self) -> Option<&str> {
        let pushed = self.work.pull.as_ref()?.pushed.as_ref()?;
        (Some(pushed.commit) == self.work.candidate).then_some(&pushed.remote)
    }

    /// `task/KEY-slug`.
    pub fn branch_name(&self) -> String {
        let lower = format!("{} {}", self.key, self.spec.title).to_lowercase();
        let words: Vec<_> = lower
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let fresh = || format!("task/{}", crate::cut(&words.join("-"), 60).trim_end_matches('-'));
        self.branch.clone().unwrap_or_else(fresh)
    }
}
