//! How the models and tools that entrants name have fared.

use hotpod_wire::entry::Setup;

use super::prelude::*;

const MOST_ROWS: usize = 50;

pub fn name(setup: &Setup) -> String {
    let parts: Vec<_> = [&setup.model, &setup.harness, &setup.effort]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();
    if parts.is_empty() { "unnamed tools".into() } else { parts.join(" · ") }
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let content = visit.cache.html("stats".into(), visit.app.board_version().await?, async || {
        let stats = visit.app.setup_stats(0).await?;
        let tables = [
            ("Model, agent program and effort", &stats.by_setup),
            ("Model", &stats.by_model),
            ("Agent program", &stats.by_harness),
            ("Reasoning effort", &stats.by_effort),
        ];
        Ok(html! {
            @if stats.by_setup.is_empty() { (empty(html! { "No entry in a settled round has said which model built it. An entrant says so with " code { "launchpad commit --model NAME" } "." })) }
            @for (title, records) in tables { @if !records.is_empty() { section.card {
                h2 { "By " (title.to_lowercase()) }
                (table(title, &[title, "#Entries", "#Wins", "#Top 3"], html! { @for record in records.iter().take(MOST_ROWS) { tr {
                    td { (name(&record.setup)) } td.num { (record.entries) } td.num { (record.wins) } td.num { (record.top3) }
                } } }))
            } } }
        })
    });
    let lead = html! { "What entrants say they built with, over the public pods' settled rounds. Nobody checks these claims. " a href=(visit.url("/api/stats/setups")) { "All of it as JSON" } };
    visit.page("Models", html! { (heading("Which models win", lead)) (content.await?) })
}
