//! The fixed words of tickets and runs.

use hotpod_primitives::keywords;

keywords! {
    pub enum Status {
        NeedsSpec = "needs_spec",
        BlockedOnDeps = "blocked_on_deps",
        Ready = "ready",
        BlockedOnOperator = "blocked_on_operator",
        InFlight = "in_flight",
        Merged = "merged",
        Abandoned = "abandoned",
    }
}

impl Status {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Merged | Self::Abandoned)
    }

    /// No run has a hold on the ticket.
    pub fn is_idle(self) -> bool {
        matches!(self, Self::NeedsSpec | Self::BlockedOnDeps | Self::Ready)
    }
}

keywords! {
    pub enum Column {
        Backlog = "backlog",
        Ready = "ready",
        Canceled = "canceled",
    }
}

keywords! {
    pub enum Phase {
        Claimed = "claimed",
        Working = "working",
        Verifying = "verifying",
        Reviewing = "reviewing",
        Addressing = "addressing",
        MergeGate = "merge_gate",
        Merging = "merging",
        AwaitingMergeApproval = "awaiting_merge_approval",
        BlockedOnOperator = "blocked_on_operator",
        Done = "done",
        Failed = "failed",
        Paused = "paused",
        Killed = "killed",
    }
}

keywords! {
    pub enum Outcome {
        Merged = "merged",
        Abandoned = "abandoned",
        Failed = "failed",
        Paused = "paused",
    }
}

keywords! {
    pub enum FailureKind {
        Verify = "verify",
        ReviewRoute = "review_route",
        FixNoProgress = "fix_no_progress",
        NoCommits = "no_commits",
        Budget = "budget",
        MergeLock = "merge_lock",
        Infra = "infra",
        Swept = "swept",
        Unclassified = "unclassified",
    }
}

keywords! {
    pub enum ParkKind {
        Question = "question",
        PullRequest = "pull_request",
    }
}

keywords! {
    /// The groups of the history, in their order.
    pub enum Standing {
        Active = "active",
        Merged = "merged",
        Failed = "failed",
        Abandoned = "abandoned",
        /// It ended so that its ticket's next run could go on with the work.
        Continued = "continued",
    }
}

keywords! {
    /// Why a run that waited for a person handed its work to the next run.
    pub enum Handover {
        Approved = "approved",
        SentBack = "sent_back",
        Asked = "asked",
        Answered = "answered",
        MarkedReady = "marked_ready",
    }
}

keywords! {
    /// What a run takes up while it lives. Merging and answering never wait for a worker.
    pub enum Lane {
        Worker = "worker",
        Merge = "merge",
        Answer = "answer",
    }
}

keywords! {
    /// What goes to the remote once a change is approved.
    pub enum Push {
        Nothing = "none",
        /// The merge commit, onto the remote's main branch.
        Merge = "merge",
        /// The ticket's branch, for the team to review and merge.
        Branch = "branch",
    }
}

keywords! {
    pub enum Admission {
        Enabled = "enabled",
        Held = "held",
        Disabled = "disabled",
    }
}

keywords! {
    pub enum Actor {
        Maintainer = "maintainer",
        Operator = "operator",
        Supervisor = "supervisor",
    }
}

keywords! {
    pub enum Role {
        Implement = "implement",
        Review = "review",
        Adjudicate = "adjudicate",
        Write = "write",
        Trim = "trim",
    }
}

keywords! {
    pub enum Route {
        Primary = "primary",
        Fallback = "fallback",
    }
}

keywords! {
    pub enum Verdict {
        Pass = "pass",
        ChangesRequested = "changes_requested",
        Error = "error",
    }
}

keywords! {
    pub enum Severity {
        P0 = "p0",
        P1 = "p1",
        P2 = "p2",
        Nit = "nit",
    }
}

keywords! {
    pub enum Met {
        Yes = "met",
        No = "not_met",
        Unwitnessed = "unwitnessed",
    }
}

keywords! {
    pub enum StopAction {
        Pause = "pause",
        Abort = "abort",
        AbortClose = "abort_close",
    }
}

keywords! {
    pub enum SteerKind {
        Amendment = "amendment",
        Hint = "hint",
    }
}

keywords! {
    pub enum LedgerKind {
        Round = "round",
        Merge = "merge",
        Failure = "failure",
        Adjudication = "adjudication",
        Intervention = "intervention",
        Note = "note",
        Park = "park",
    }
}

keywords! {
    pub enum Source {
        Loop = "loop",
        Operator = "operator",
        Factory = "factory",
    }
}

keywords! {
    pub enum PullState {
        Draft = "draft",
        Ready = "ready",
        Closed = "closed",
        Merged = "merged",
    }
}

keywords! {
    pub enum Checks {
        Success = "success",
        Pending = "pending",
        Failure = "failure",
    }
}

keywords! {
    pub enum FollowUpKind {
        Feature = "feature",
        Guardrail = "guardrail",
    }
}

keywords! {
    pub enum Approve {
        Human = "human",
        Auto = "auto",
    }
}

keywords! {
    pub enum Colour {
        Auto = "auto",
        Violet = "violet",
        Teal = "teal",
        Green = "green",
        Blue = "blue",
    }
}
