//! The report as one HTML file, which needs no script and no network.

use hotpod_agents::TRANSCRIPT_STYLE;
use hotpod_layout::{ASSETS, heading, table};
use hotpod_primitives::words::counted;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::details::{attempt_anchor, task_anchor};
use super::{AGENT_COLUMNS, PAIR_COLUMNS, Report, plots};
use crate::error::Result;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

impl Report {
    pub(super) fn page(&self) -> Result<Markup> {
        let shared_styles = ASSETS.iter().filter(|(name, ..)| name.ends_with(".css"));
        let attempts = self.summary.agents.iter().map(|agent| agent.attempts).sum();
        let findings = self.findings();
        Ok(html! { (DOCTYPE) html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "Benchmark of " (self.project) }
                @for (.., text) in shared_styles { style { (PreEscaped(text)) } }
                style { (PreEscaped(TRANSCRIPT_STYLE)) (PreEscaped(hotpod_diff_view::STYLE)) (PreEscaped(include_str!("report.css"))) }
            }
            body {
                main.wide {
                    p.crumbs { (counted(self.rows.len(), "task")) " · " (counted(attempts, "attempt")) }
                    (heading(html! { "Benchmark of " (self.project) }, self.headline()))
                    @for caution in self.cautions() { p.notice.plain { (caution) } }
                    div.pair {
                        (plots::rates(&self.summary.agents))
                        (plots::rate_against_price(&self.summary.agents))
                    }
                    section.card { h2 { "Agents" } (figures("Agents", AGENT_COLUMNS, self.agent_rows())) }
                    @if !self.summary.pairs.is_empty() { section.card {
                        h2 { "Pairs" }
                        p.soft { "A win is a task that the first solved more often than the second. p is how often equal agents would differ as much." }
                        (figures("Pairs", PAIR_COLUMNS, self.pair_rows()))
                    } }
                    @if !findings.is_empty() { section.card {
                        h2 { "With a bake-off" }
                        @for finding in &findings { p { (finding) } }
                    } }
                    (self.grid())
                }
                (self.details(attempts)?)
            }
        } })
    }

    fn grid(&self) -> Markup {
        let agents = &self.summary.agents;
        let names = agents.iter().map(|agent| agent.name.as_str());
        let columns: Vec<&str> = ["Task"].into_iter().chain(names).collect();
        html! { section.card.attempts {
            h2 { "Attempts" }
            p.soft { "Open one for its changes, tests and transcript." }
            (table("Attempts", &columns, html! { @for (place, row) in self.rows.iter().enumerate() { tr {
                th scope="row" { a href={ "#" (task_anchor(place)) } { (row.task.title()) } }
                @for agent in agents { td { @for attempt in row.attempts_of(&agent.name) {
                    @let (tone, mark, word) = if attempt.grade.solved { ("good", "✓", "solved") } else { ("bad", "✗", "not solved") };
                    a class={ "mark " (tone) } href={ "#" (attempt_anchor(place, attempt)) } aria-label=(word) { (mark) }
                } } }
            } } }))
        } }
    }
}

fn figures<const N: usize>(
    name: &str,
    columns: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Markup {
    let rows = html! { @for row in rows { tr {
        @for (column, cell) in columns.iter().zip(row) { td.num[column.starts_with('#')] { (cell) } }
    } } };
    html! { div.unbroken { (table(name, &columns, rows)) } }
}
