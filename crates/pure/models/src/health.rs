//! Decides from a run's answers when its provider, and not its agent, is at fault.

use hotpod_primitives::{Span, Timestamp};

use crate::{Trouble, TroubleKind};

/// How long a client may try in vain before any answer, and after one, when there is work to lose.
const PATIENCE_AT_FIRST: Span = Span::seconds(20);
const PATIENCE: Span = Span::minutes(5);

/// How a run's provider has been answering.
#[derive(Debug, Default)]
pub struct Health {
    has_answered: bool,
    /// The latest trouble since the last good answer, and when the first came.
    failing: Option<(Trouble, Timestamp)>,
    hopeless: Option<Trouble>,
}

impl Health {
    pub fn answered(&mut self) {
        self.has_answered = true;
        self.failing = None;
    }

    pub fn failed(&mut self, trouble: Trouble, now: Timestamp) {
        let since = self.failing.as_ref().map_or(now, |(_, since)| *since);
        let patience = if self.has_answered { PATIENCE } else { PATIENCE_AT_FIRST };
        let is_hopeless = match trouble.kind {
            TroubleKind::Login | TroubleKind::Credit | TroubleKind::Limit => true,
            TroubleKind::Outage => now >= since + patience,
            // Clients try features and models, and do without those that are refused.
            TroubleKind::Request => false,
        };
        if is_hopeless {
            self.hopeless.get_or_insert(trouble.clone());
        }
        self.failing = Some((trouble, since));
    }

    /// Notes a failed lookup. A client often does without one, so it explains only a run that got
    /// no answer.
    pub fn lookup_failed(&mut self, trouble: Trouble, now: Timestamp) {
        if !self.has_answered && self.failing.is_none() {
            self.failing = Some((trouble, now));
        }
    }

    /// The trouble for which the run should be ended now.
    pub fn hopeless(&self) -> Option<&Trouble> {
        self.hopeless.as_ref()
    }

    /// The trouble that explains how a run ended, if any does.
    pub fn blame(&self, has_succeeded: bool) -> Option<&Trouble> {
        if has_succeeded && self.has_answered && self.hopeless.is_none() {
            return None;
        }
        // A request that is refused in the middle of a run, such as too long a one, is the agent's.
        let last = self.failing.as_ref().map(|(trouble, _)| trouble);
        let last = last.filter(|last| last.kind != TroubleKind::Request || !self.has_answered);
        self.hopeless.as_ref().or(last)
    }
}
