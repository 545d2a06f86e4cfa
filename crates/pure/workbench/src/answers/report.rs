//! The report on a window of time.

use super::history::RunFigures;
use super::status::ToilWindow;
use super::{Counts, Spent};
use crate::{Outcome, Phase, SteerKind, answers, count, minutes};

answers! {
    pub struct Report {
        project: String,
        window: Window,
        shipped: Totals,
        failures: Counts,
        gaps: Gaps,
        hands_on: HandsOn,
        runs: Vec<RunFigures>,
        notes: Vec<ReadNote>,
        steers: Vec<ReportSteer>,
    }

    pub struct Window { since: String, from_ms: Option<i64>, now_ms: i64, }
    pub struct Totals { merged: u32, abandoned: u32, failed: u32, median_min: Option<f64>, median_estimate_min: Option<f64>, }
    pub struct Gaps { open: u32, layers: Counts, found_by: Counts, }
    pub struct HandsOn { interventions: u32, by_action: Counts, send_backs: u32, }

    pub struct ReadNote { run: i64, ticket: Option<String>, round: u32, event_id: i64, author: String, note: String, consumed_ms: i64, }

    pub struct ReportSteer {
        id: i64,
        ticket: Option<String>,
        kind: SteerKind,
        author: String,
        note: String,
        steered_ms: i64,
        run: Option<i64>,
        event_id: Option<i64>,
        consumed_by: Option<i64>,
        consumed_ms: Option<i64>,
    }
}

fn median(figures: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sorted: Vec<_> = figures.collect();
    sorted.sort_by(f64::total_cmp);
    Some(sorted.get(sorted.len() / 2)?.midpoint(*sorted.get((sorted.len() - 1) / 2)?))
}

impl Totals {
    /// `shipped` is what each merged run spent, with the runs before it in its chain.
    pub fn of(runs: &[RunFigures], shipped: &[Spent]) -> Self {
        let with = |outcome| runs.iter().filter(move |run| run.outcome == Some(outcome));
        let was_given_up = |run: &&RunFigures| run.result == Phase::Killed.as_str();
        Self {
            merged: count(with(Outcome::Merged).count()),
            abandoned: count(with(Outcome::Abandoned).filter(was_given_up).count()),
            failed: count(with(Outcome::Failed).count()),
            median_min: median(shipped.iter().filter_map(|spent| spent.working_ms).map(minutes)),
            median_estimate_min: median(with(Outcome::Merged).filter_map(|run| run.estimate_min)),
        }
    }
}

impl Gaps {
    /// `gaps` counts them by their tags.
    pub fn of(gaps: &[(String, u32)]) -> Self {
        let mut layers = Counts::default();
        let mut found_by = Counts::default();
        for ((layer, finder), count) in
            gaps.iter().filter_map(|(tag, count)| Some((tag.split_once(' ')?, *count)))
        {
            layers.add(layer, count);
            found_by.add(finder, count);
        }
        Self { open: layers.get("none"), layers, found_by }
    }
}

impl HandsOn {
    /// `acts` counts interventions by their tags.
    pub fn of(acts: &[(String, u32)]) -> Self {
        let mut by_action = ToilWindow::of(acts, 0).by_action;
        let send_backs = by_action.0.remove("operator_note").unwrap_or_default();
        Self { interventions: by_action.total(), by_action, send_backs }
    }
}
