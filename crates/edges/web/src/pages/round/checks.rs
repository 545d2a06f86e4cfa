//! The checks that a round's entries must pass: what each runs, and their files.

use hotpod_diff_view::{File, Place, spelled_out};
use hotpod_pods::{CHECKS_DIR, Check, Harness, ReportKind};
use hotpod_primitives::path_number;

use crate::pages::files::{Folder, text_of};
use crate::pages::prelude::*;
use crate::pages::{code, round};

/// How much of the checks' files is shown on this page. The rest are links.
const SHOWN_BYTES: usize = 96 << 10;
const FILES_LISTED: usize = 200;

fn check(check: &Check, round: u32) -> Markup {
    html! { section.card {
        div.row.apart {
            h2 { "Round " (check.round) "'s check" }
            @if check.round < round { (badge("plain", "Must still pass")) }
        }
        @match &check.recipe {
            Err(problem) => p.notice.bad { "No entry can pass it. " (sentence(&problem.to_string())) },
            Ok(recipe) => {
                dl {
                    @if let Some(setup) = &recipe.setup { dt { "Prepares with" } dd { code { (setup) } } }
                    dt { "Runs" } dd { code { (recipe.run) } }
                    dt { "Passes if" } dd { (match recipe.report {
                        ReportKind::File => "The command succeeds, and reports no failed test and at least one that passed.",
                        ReportKind::ExitCode => "The command succeeds.",
                        ReportKind::Tests => "The project's own tests pass, apart from those that the check lists as known to fail.",
                    }) }
                    @if let Some(seconds) = recipe.timeout_seconds { dt { "Time limit" } dd { (seconds) " seconds" } }
                }
                @if let Some(tests) = &recipe.tests { details {
                    summary { "The " (counted(tests.len(), "test")) " that it must report" }
                    ul { @for test in tests { li { (spelled_out(test)) } } }
                } }
            }
        }
    } }
}

/// The round whose folder holds this file of the checks, if one does.
fn round_of(path: &str) -> Option<u32> {
    path_number(path.strip_prefix(CHECKS_DIR)?.strip_prefix("/round-")?.split('/').next()?)
}

fn draw(harness: &Harness, round: u32, top: &Folder) -> Markup {
    let checks = harness.checks(round);
    let mut files: Vec<_> = harness.contents().collect();
    files.retain(|(path, _)| round_of(path).is_none_or(|number| number <= round));
    files.sort_by_key(|(path, _)| std::cmp::Reverse(round_of(path)));
    let mut room = SHOWN_BYTES;
    let mut shown = |bytes| {
        let text = text_of(bytes).filter(|text| text.len() <= room)?;
        room -= text.len();
        Some(text)
    };
    html! {
        @if !checks.iter().any(|check| check.round == round) { (empty("This round has no check of its own yet, and cannot open without one.")) }
        @for one in checks.iter().rev() { (check(one, round)) }
        @if !files.is_empty() { h2 { "Their files" } }
        @for (index, (path, bytes)) in files.iter().take(FILES_LISTED).enumerate() {
            @let address = top.url(path);
            p.path { a href=(address) { (spelled_out(path)) } }
            @if let Some(text) = shown(bytes) {
                (File::source(path, &text, 0).source_html(Place { id: &format!("f{index}"), address: Some(&address) }))
            }
        }
        @if files.len() > FILES_LISTED { p { a href=(top.url(&format!("{CHECKS_DIR}/"))) { "All of the checks' files" } } }
    }
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let reference = visit.round()?;
    let number = reference.number;
    let revision = visit.app.revision(reference.project.clone(), Some(number)).await?;
    let top = Folder::top(visit, &reference.project, Some(number));
    let name = format!("checks {reference} {}", revision.commit());
    let make =
        async || visit.app.read_checks(revision, move |found| draw(&found, number, &top)).await;
    let checks = visit.cache.html(name, 0, make).await?;
    let lead = "An entry must pass this round's check and every earlier one, without changing any. They are fixed when the round opens.";
    visit.page("Checks", html! {
        (round::crumbs(visit, &reference)) (heading("Checks", lead)) (code::stylesheet(visit)) (checks)
    })
}
