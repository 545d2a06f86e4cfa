//! The order of attempts, which of them a budget allows, and how long to wait for a provider.

use std::collections::BTreeMap;

use hotpod_primitives::{AgentName, Digest, Span, Timestamp};

use crate::statistics::mean;

/// How often an attempt is started before its provider counts as down.
const MOST_TRIES: u32 = 8;
const FIRST_WAIT: Span = Span::seconds(2);
const LONGEST_WAIT: Span = Span::minutes(5);
/// The longest wait for a provider's limit to reset. One that resets later is left for another run.
const LONGEST_RESET: Span = Span::hours(6);

/// One planned attempt: an agent, a task and a repeat.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub task: String,
    pub agent: AgentName,
    /// Which repeat it is, from 1.
    pub repeat: u32,
}

/// Every attempt, in an order that leaves a fair sample wherever it is cut off.
///
/// All agents get a task before any gets the next, and all tasks are tried before any is repeated.
/// Tasks go in the order of their hashes, as that of their dates would favour one era.
pub fn interleave(tasks: &[&str], agents: &[AgentName], repeats: u32) -> Vec<Slot> {
    let mut tasks = tasks.to_vec();
    tasks.sort_by_cached_key(|task| Digest::of(task));
    let mut agents = agents.to_vec();
    let mut slots = Vec::new();
    for repeat in 1..=repeats {
        for task in &tasks {
            for agent in &agents {
                slots.push(Slot { task: (*task).to_owned(), agent: agent.clone(), repeat });
            }
            if !agents.is_empty() {
                agents.rotate_left(1);
            }
        }
    }
    slots
}

/// Whether an attempt may start under a budget.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Admission {
    Start,
    /// Not yet: it depends on what the running attempts cost.
    Wait,
    Refuse,
}

/// What agents' attempts have cost, and which are running.
///
/// The budget cuts off an attempt that would pass it, and all that it spent is then lost. So none
/// is started that would probably be cut off.
#[derive(Debug, Default)]
pub struct Spending {
    costs_usd: BTreeMap<AgentName, Vec<f64>>,
    running: Vec<AgentName>,
}

impl Spending {
    /// The mean cost of the agent's attempts, if it has finished any.
    pub fn likely_usd(&self, agent: &AgentName) -> Option<f64> {
        mean(self.costs_usd.get(agent)?.iter().copied())
    }

    /// Decides whether an attempt may start. One that may counts as running, until [`Self::end`].
    pub fn admit(&mut self, agent: &AgentName, left_usd: f64) -> Admission {
        let likely_usd = self.likely_usd(agent);
        let promised_usd: f64 =
            self.running.iter().filter_map(|other| self.likely_usd(other)).sum();
        let fits = left_usd > 0.0 && promised_usd + likely_usd.unwrap_or(0.0) <= left_usd;
        if !fits && self.running.is_empty() {
            return Admission::Refuse;
        }
        if !fits || (likely_usd.is_none() && self.running.contains(agent)) {
            return Admission::Wait;
        }
        self.running.push(agent.clone());
        Admission::Start
    }

    pub fn end(&mut self, agent: &AgentName) {
        if let Some(place) = self.running.iter().position(|other| other == agent) {
            self.running.swap_remove(place);
        }
    }

    pub fn learn(&mut self, agent: &AgentName, cost_usd: f64) {
        self.costs_usd.entry(agent.clone()).or_default().push(cost_usd);
    }
}

/// How long to wait after `tries` starts that the provider turned away. `None` means give up.
pub fn retry_wait(tries: u32, resets_at: Option<Timestamp>, now: Timestamp) -> Option<Span> {
    if tries >= MOST_TRIES {
        return None;
    }
    let growing = Span::from_millis(FIRST_WAIT.millis() * 3_i64.pow(tries.saturating_sub(1)));
    let growing = growing.min(LONGEST_WAIT);
    match resets_at.map(|at| at - now) {
        Some(left) if left > LONGEST_RESET => None,
        Some(left) => Some(left.max(growing)),
        None => Some(growing),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_stop_anywhere_leaves_agents_within_one_attempt(
            tasks in 1..8_usize,
            agents in 1..5_usize,
            repeats in 1..4_u32,
            stop: prop::sample::Index,
        ) {
            let tasks: Vec<_> = (0..tasks).map(|number| format!("t{number}")).collect();
            let tasks: Vec<_> = tasks.iter().map(String::as_str).collect();
            let agents: Vec<AgentName> =
                (0..agents).map(|number| format!("a{number}").parse().unwrap()).collect();
            let slots = interleave(&tasks, &agents, repeats);
            let all = tasks.len() * agents.len() * usize::try_from(repeats).unwrap();
            prop_assert_eq!(slots.iter().collect::<BTreeSet<_>>().len(), all);

            let done = &slots[..stop.index(slots.len())];
            let counts =
                agents.iter().map(|agent| done.iter().filter(|slot| slot.agent == *agent).count());
            prop_assert!(counts.clone().max().unwrap() - counts.min().unwrap() <= 1);
            prop_assert!(done.is_sorted_by_key(|slot| slot.repeat));
        }
    }

    #[test]
    fn an_attempt_starts_only_if_it_is_likely_to_fit() {
        let agent: AgentName = "a".parse().unwrap();
        let mut spending = Spending::default();
        assert_eq!(
            [(); 2].map(|()| spending.admit(&agent, 9.0)),
            [Admission::Start, Admission::Wait]
        );
        spending.learn(&agent, 4.0);
        spending.end(&agent);
        assert_eq!(
            [(); 2].map(|()| spending.admit(&agent, 5.0)),
            [Admission::Start, Admission::Wait]
        );
        spending.end(&agent);
        assert_eq!(spending.admit(&agent, 1.0), Admission::Refuse);
    }

    #[test]
    fn waits_grow_follow_a_reset_and_end() {
        let now = Timestamp::from_millis(0);
        let waits: Vec<_> = (1..20).map_while(|tries| retry_wait(tries, None, now)).collect();
        assert_eq!(waits, [2, 6, 18, 54, 162, 300, 300].map(Span::seconds));
        assert_eq!(retry_wait(1, Some(now + Span::hours(2)), now), Some(Span::hours(2)));
        assert_eq!(retry_wait(1, Some(now - Span::hours(2)), now), Some(FIRST_WAIT));
        assert_eq!(retry_wait(1, Some(now + Span::days(3)), now), None);
    }
}
