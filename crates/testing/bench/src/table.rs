//! The table, printed row by row as Markdown, and the timing that its rows share.

use std::time::Instant;

pub struct Table {
    only: Vec<String>,
}

impl Table {
    pub fn start(only: &[String]) -> Self {
        println!("| What | Figure | Baseline | Target | Met |\n| --- | --- | --- | --- | --- |");
        Self { only: only.into() }
    }

    /// Whether a row's name holds any of the words that were asked for, if some were.
    pub fn wants(&self, what: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|words| what.contains(words))
    }

    pub fn row(&mut self, what: &str, figure: &str, baseline: &str, target: &str, met: bool) {
        if !self.wants(what) {
            return;
        }
        println!(
            "| {what} | {figure} | {baseline} | {target} | {} |",
            if met { "yes" } else { "**no**" }
        );
    }

    /// A row whose target is a number of milliseconds at most.
    pub fn within(&mut self, what: &str, ms: f64, target_ms: f64) {
        self.row(what, &format!("{ms:.0} ms"), "", &format!("{target_ms} ms"), ms <= target_ms);
    }
}

pub fn time_ms(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

pub fn median_ms(runs: usize, mut work: impl FnMut()) -> f64 {
    median((0..runs).map(|_| time_ms(&mut work)).collect())
}
