//! What many attempts say: who is better, at what cost, and whether the gap is noise.

use std::collections::BTreeMap;

use hotpod_primitives::{AgentName, Span};
use serde::Serialize;

use crate::statistics::{SIGNIFICANCE, holm, mean, real, sign_test, wilson_interval};
use crate::{BuiltIn, Slot};

/// One finished attempt.
#[derive(Debug, Clone)]
pub struct Score {
    pub slot: Slot,
    pub solved: bool,
    /// What it cost, or `None` if the agent does not say.
    pub cost_usd: Option<f64>,
    pub time: Span,
}

/// A judge's blind choice among attempts at one task, of which some solved it and some did not.
#[derive(Debug, Clone)]
pub struct Pick {
    pub judge: AgentName,
    pub solved: bool,
    /// The share of the attempts on offer that solved the task.
    pub chance: f64,
    pub cost_usd: Option<f64>,
}

/// A benchmark's results.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The agents, highest rate first.
    pub agents: Vec<Standing>,
    pub pairs: Vec<Pair>,
    pub bakeoff: Option<Bakeoff>,
    pub judges: Vec<JudgeRecord>,
}

/// One agent's results over all of its attempts.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub name: AgentName,
    pub tasks: usize,
    pub attempts: usize,
    /// Attempts that solved their task.
    pub solved: usize,
    /// The mean, over tasks, of the share of attempts that solved each.
    pub rate: f64,
    pub interval: [f64; 2],
    pub cost_usd: Option<f64>,
    pub cost_per_solved_usd: Option<f64>,
    #[serde(rename = "medianMs")]
    pub median_time: Span,
}

/// A comparison of two agents, on the tasks that both attempted.
#[derive(Debug, Serialize)]
pub struct Pair {
    pub a: AgentName,
    pub b: AgentName,
    /// Tasks that `a` solved more often than `b`.
    pub wins: usize,
    pub losses: usize,
    pub ties: usize,
    pub p: f64,
    /// Whether `p` is small, also given how many pairs were tested.
    pub clear: bool,
}

/// The results of running every agent on each task, and taking any attempt that solves it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bakeoff {
    pub agents: Vec<AgentName>,
    pub tasks: usize,
    pub rate: f64,
    pub interval: [f64; 2],
    pub cost_per_task_usd: Option<f64>,
    /// The agent that does best alone on the same attempts.
    pub best_agent: AgentName,
    pub best_rate: f64,
}

/// How often one judge picked an attempt that solves its task.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JudgeRecord {
    pub name: AgentName,
    pub picks: usize,
    /// Picks that pass the hidden tests.
    pub right: usize,
    pub rate: f64,
    /// The rate of picking at random.
    pub chance: f64,
    pub cost_usd: Option<f64>,
}

/// One agent's attempts, by task.
type ByTask<'a> = BTreeMap<&'a str, Vec<&'a Score>>;

impl Summary {
    pub fn of(scores: &[Score], picks: &[Pick]) -> Self {
        let mut by_agent: BTreeMap<&AgentName, ByTask> = BTreeMap::new();
        for score in scores {
            let tasks = by_agent.entry(&score.slot.agent).or_default();
            tasks.entry(&score.slot.task).or_default().push(score);
        }
        let mut ranked: Vec<_> =
            by_agent.iter().map(|(name, tasks)| (standing(name, tasks), tasks)).collect();
        ranked.sort_by(|left, right| right.0.rate.total_cmp(&left.0.rate));
        let pairs = pairs(&ranked);
        let agents: Vec<_> = ranked.into_iter().map(|(standing, _)| standing).collect();
        Self { bakeoff: bakeoff(&agents, scores), judges: judges(picks), agents, pairs }
    }
}

fn share<'a>(scores: impl IntoIterator<Item = &'a &'a Score>) -> f64 {
    mean(scores.into_iter().map(|score| f64::from(score.solved))).unwrap_or(0.0)
}

/// Adds up costs. The total is unknown if any part is, as a partial sum would make an agent look
/// cheap.
fn total_usd(mut costs: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    costs.try_fold(0.0, |total, cost| Some(total + cost?))
}

fn standing(name: &AgentName, tasks: &ByTask) -> Standing {
    let scores = || tasks.values().flatten();
    let solved = scores().filter(|score| score.solved).count();
    let rate = mean(tasks.values().map(share)).unwrap_or(0.0);
    let cost_usd = total_usd(scores().map(|score| score.cost_usd));
    let mut times: Vec<i64> = scores().map(|score| score.time.millis()).collect();
    times.sort_unstable();
    let middle = |place: usize| times.get(place).copied().unwrap_or(0);
    let median_ms = middle(times.len() / 2).midpoint(middle(times.len().saturating_sub(1) / 2));
    Standing {
        name: name.clone(),
        tasks: tasks.len(),
        attempts: times.len(),
        solved,
        rate,
        interval: wilson_interval(rate, tasks.len()),
        cost_usd,
        cost_per_solved_usd: cost_usd.filter(|_| solved > 0).map(|cost| cost / real(solved)),
        median_time: Span::from_millis(median_ms),
    }
}

fn pairs(ranked: &[(Standing, &ByTask)]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for (place, (a, a_tasks)) in ranked.iter().enumerate() {
        for (b, b_tasks) in ranked.iter().skip(place + 1) {
            let gaps: Vec<f64> = a_tasks
                .iter()
                .filter_map(|(task, scores)| Some(share(scores) - share(b_tasks.get(task)?)))
                .collect();
            let wins = gaps.iter().filter(|gap| **gap > 0.0).count();
            let losses = gaps.iter().filter(|gap| **gap < 0.0).count();
            let p = sign_test(wins, losses);
            pairs.push(Pair {
                a: a.name.clone(),
                b: b.name.clone(),
                wins,
                losses,
                ties: gaps.len() - wins - losses,
                p,
                clear: p < SIGNIFICANCE,
            });
        }
    }
    // A built-in agent is a yardstick and no choice, so its pairs do not weaken the others.
    let mut choices: Vec<_> = pairs.iter_mut().filter(|pair| pair.is_a_choice()).collect();
    let corrected = holm(&choices.iter().map(|pair| pair.p).collect::<Vec<_>>());
    for (pair, p) in choices.iter_mut().zip(corrected) {
        pair.clear = p < SIGNIFICANCE;
    }
    pairs
}

impl Pair {
    /// Whether both are real agents, which one could choose between.
    pub fn is_a_choice(&self) -> bool {
        BuiltIn::named(&self.a).is_none() && BuiltIn::named(&self.b).is_none()
    }

    /// The better of the two, if the difference is clear.
    pub fn better(&self) -> Option<&AgentName> {
        match self.clear {
            true if self.wins > self.losses => Some(&self.a),
            true => Some(&self.b),
            false => None,
        }
    }
}

/// Works out what bake-offs would have given. Each task and repeat that all agents have attempted
/// counts as one.
fn bakeoff(standings: &[Standing], scores: &[Score]) -> Option<Bakeoff> {
    let mut agents: Vec<_> = standings.iter().map(|standing| standing.name.clone()).collect();
    agents.retain(|name| BuiltIn::named(name).is_none());
    let mut contests: BTreeMap<(&str, u32), Vec<&Score>> = BTreeMap::new();
    for score in scores.iter().filter(|score| agents.contains(&score.slot.agent)) {
        contests.entry((&score.slot.task, score.slot.repeat)).or_default().push(score);
    }
    contests.retain(|_, entries| entries.len() == agents.len());
    if agents.len() < 2 || contests.is_empty() {
        return None;
    }
    let mut by_task: BTreeMap<&str, Vec<&[&Score]>> = BTreeMap::new();
    for ((task, _), entries) in &contests {
        by_task.entry(task).or_default().push(entries);
    }
    let rate_of = |counts: &dyn Fn(&Score) -> bool| {
        let won = |entries: &&[&Score]| entries.iter().any(|score| score.solved && counts(score));
        let shares = by_task.values().map(|all| mean(all.iter().map(won).map(f64::from)));
        mean(shares.flatten()).unwrap_or(0.0)
    };
    let alone = agents.iter().map(|name| (name, rate_of(&|score| score.slot.agent == *name)));
    // Of equals `max_by` takes the last, and the first is the one that leads the table.
    let (best_agent, best_rate) = alone.rev().max_by(|left, right| left.1.total_cmp(&right.1))?;
    let cost_usd = total_usd(contests.values().flatten().map(|score| score.cost_usd));
    let rate = rate_of(&|_| true);
    Some(Bakeoff {
        tasks: by_task.len(),
        rate,
        interval: wilson_interval(rate, by_task.len()),
        cost_per_task_usd: cost_usd.map(|cost| cost / real(contests.len())),
        best_agent: best_agent.clone(),
        best_rate,
        agents,
    })
}

fn judges(picks: &[Pick]) -> Vec<JudgeRecord> {
    let mut by_judge: BTreeMap<&AgentName, Vec<&Pick>> = BTreeMap::new();
    for pick in picks {
        by_judge.entry(&pick.judge).or_default().push(pick);
    }
    let record = |(name, picks): (&AgentName, Vec<&Pick>)| {
        let right = picks.iter().filter(|pick| pick.solved).count();
        JudgeRecord {
            name: name.clone(),
            picks: picks.len(),
            right,
            rate: real(right) / real(picks.len()),
            chance: mean(picks.iter().map(|pick| pick.chance)).unwrap_or(0.0),
            cost_usd: total_usd(picks.iter().map(|pick| pick.cost_usd)),
        }
    };
    by_judge.into_iter().map(record).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word of `results` is a task, and each digit one attempt: 1 if it solved it.
    fn scores(agent: &str, results: &str, cost_usd: Option<f64>) -> Vec<Score> {
        let mut scores = Vec::new();
        for (task, attempts) in (0..).zip(results.split(' ')) {
            for (repeat, result) in (1..).zip(attempts.chars()) {
                let slot = Slot { task: format!("t{task}"), agent: agent.parse().unwrap(), repeat };
                let time = Span::seconds(task);
                scores.push(Score { slot, solved: result == '1', cost_usd, time });
            }
        }
        scores
    }

    #[test]
    fn repeats_do_not_narrow_the_interval_or_sharpen_the_test() {
        let once = [scores("a", "1 1 1 0", None), scores("b", "0 0 0 0", None)].concat();
        let often = [scores("a", "111 111 111 000", None), scores("b", "000 000 000 000", None)];
        let once = Summary::of(&once, &[]);
        let often = Summary::of(&often.concat(), &[]);
        assert_eq!(once.agents[0].interval, often.agents[0].interval);
        assert_eq!((often.agents[0].attempts, often.agents[0].solved), (12, 9));
        assert_eq!((often.pairs[0].wins, often.pairs[0].ties), (3, 1));
        assert_eq!(once.pairs[0].p, often.pairs[0].p);
        assert_eq!(often.pairs[0].better(), None);
    }

    #[test]
    fn a_task_with_more_attempts_weighs_no_more() {
        let summary = Summary::of(&scores("a", "1111 0", Some(0.5)), &[]);
        let standing = &summary.agents[0];
        assert_eq!((standing.rate, standing.cost_usd), (0.5, Some(2.5)));
        assert_eq!(standing.cost_per_solved_usd, Some(0.625));
    }

    #[test]
    fn pairs_use_shared_tasks_and_allow_for_how_many_there_are() {
        let mut all =
            [scores("a", "1 1 1 1 1 1 1", None), scores("b", "0 0 0 0 0 0", None)].concat();
        all.extend(scores("nothing", "0 0 0 0 0 0 0", None));
        let summary = Summary::of(&all, &[]);
        assert_eq!((summary.pairs[0].wins, summary.pairs[0].ties), (6, 0));
        assert_eq!(summary.pairs[0].better().unwrap().as_str(), "a");
        assert_eq!(summary.agents[1].median_time, Span::from_millis(2500));

        all.extend(scores("c", "0 0 0 0 0 0", None));
        assert_eq!(Summary::of(&all, &[]).pairs[0].better(), None);
    }

    #[test]
    fn a_bakeoff_solves_what_any_real_agent_does_and_costs_them_all() {
        let all = [
            scores("a", "11 10 00 00 1", Some(1.0)),
            scores("b", "00 01 10 00", Some(0.25)),
            scores("reference", "11 11 11 11", Some(0.0)),
        ];
        let bakeoff = Summary::of(&all.concat(), &[]).bakeoff.unwrap();
        assert_eq!((bakeoff.tasks, bakeoff.rate), (4, 0.625));
        assert_eq!((bakeoff.best_agent.as_str(), bakeoff.best_rate), ("a", 0.375));
        assert_eq!(bakeoff.cost_per_task_usd, Some(1.25));
    }
}
