//! The tables and sentences that every form of the report shares.

use hotpod_benchmark::{BuiltIn, SIGNIFICANCE};
use hotpod_primitives::Span;
use hotpod_primitives::words::counted;

use super::Report;

/// The headings of the agents' table. One that starts with `#` is a column of numbers.
pub const AGENT_COLUMNS: [&str; 7] =
    ["Agent", "#Solved", "#Rate", "#95% interval", "#Cost", "#Per solved", "#Median time"];
pub const PAIR_COLUMNS: [&str; 6] = ["Pair", "#Wins", "#Losses", "#Ties", "#p", "Verdict"];

pub fn percent(rate: f64) -> String {
    format!("{:.0}%", rate * 100.0)
}

pub fn dollars(usd: Option<f64>) -> String {
    match usd {
        Some(usd) if usd > 0.0 && usd < 0.1 => format!("${usd:.3}"),
        Some(usd) => format!("${:.2}", usd.abs()),
        None => "-".into(),
    }
}

pub fn duration(time: Span) -> String {
    match time.millis() {
        ..1000 => time.to_string(),
        millis => Span::seconds((millis + 500) / 1000).to_string(),
    }
}

impl Report {
    pub fn agent_rows(&self) -> impl Iterator<Item = [String; 7]> {
        self.summary.agents.iter().map(|agent| {
            [
                agent.name.to_string(),
                format!("{}/{}", agent.solved, agent.attempts),
                percent(agent.rate),
                agent.interval.map(percent).join(" to "),
                dollars(agent.cost_usd),
                dollars(agent.cost_per_solved_usd),
                duration(agent.median_time),
            ]
        })
    }

    pub fn pair_rows(&self) -> impl Iterator<Item = [String; 6]> {
        self.summary.pairs.iter().map(|pair| {
            [
                format!("{} against {}", pair.a, pair.b),
                pair.wins.to_string(),
                pair.losses.to_string(),
                pair.ties.to_string(),
                if pair.p < 0.001 { "<0.001".into() } else { format!("{:.3}", pair.p) },
                pair.better()
                    .map_or("no clear difference".into(), |name| format!("{name} is better")),
            ]
        })
    }

    /// The answer in a sentence or two.
    pub fn headline(&self) -> String {
        let summary = &self.summary;
        let real = summary.agents.iter().find(|agent| BuiltIn::named(&agent.name).is_none());
        let Some(first) = real.or(summary.agents.first()) else { return String::new() };
        let lead = format!(
            "{} solved {} of {}",
            first.name,
            percent(first.rate),
            counted(first.tasks, "task")
        );
        let rivals = summary.pairs.iter().filter(|pair| pair.a == first.name && pair.is_a_choice());
        let (beaten, close): (Vec<_>, Vec<_>) =
            rivals.partition(|pair| pair.better() == Some(&first.name));
        let close: Vec<_> = close.iter().map(|pair| pair.b.as_str()).collect();
        match (beaten.is_empty(), close.is_empty()) {
            (true, true) => format!("{lead}."),
            (false, true) => format!("{lead}, and is clearly the best."),
            (_, false) => format!(
                "{lead}. There is no clear difference between it and {}.",
                close.join(" or ")
            ),
        }
    }

    /// What a bake-off would have gained, and how well each judge picks.
    pub fn findings(&self) -> Vec<String> {
        let mut findings = Vec::new();
        if let Some(bakeoff) = &self.summary.bakeoff {
            let names: Vec<_> = bakeoff.agents.iter().map(|name| name.as_str()).collect();
            let cost = match bakeoff.cost_per_task_usd {
                Some(usd) => format!(", at {} a task", dollars(Some(usd))),
                None => String::new(),
            };
            findings.push(format!(
                "A bake-off among {} would have had a solving entry for {} of {}{cost}. The best agent alone, {}, solved {}.",
                names.join(", "),
                percent(bakeoff.rate),
                counted(bakeoff.tasks, "task"),
                bakeoff.best_agent,
                percent(bakeoff.best_rate),
            ));
        }
        for judge in &self.summary.judges {
            let cost = match judge.cost_usd {
                Some(usd) => format!(" It cost {}.", dollars(Some(usd))),
                None => String::new(),
            };
            findings.push(format!(
                "Where only some entries passed the hidden tests, the judge {} picked one of those {} of {} ({}). Chance would give {}.{cost}",
                judge.name,
                judge.right,
                counted(judge.picks, "time"),
                percent(judge.rate),
                percent(judge.chance),
            ));
        }
        findings
    }

    /// What a reader must know before trusting the figures.
    pub fn cautions(&self) -> Vec<String> {
        let mut cautions = Vec::new();
        let tasks = self.rows.len();
        for agent in self.summary.agents.iter().filter(|agent| agent.tasks < tasks) {
            cautions.push(format!(
                "{} has results for only {} of the {tasks} tasks.",
                agent.name, agent.tasks
            ));
        }
        if self.summary.pairs.iter().any(|pair| pair.p < SIGNIFICANCE && !pair.clear) {
            cautions.push("With this many pairs, chance alone may put one p under 0.05, so a clear difference needs a smaller one.".into());
        }
        let written = self.rows.iter().filter(|row| row.task.writer.is_some()).count();
        if written > 0 {
            cautions.push(format!("The text of {} is model-written.", counted(written, "task")));
        }
        cautions
    }
}
