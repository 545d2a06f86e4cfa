//! A bake-off's result: on the terminal, as JSON, and as one HTML file that needs nothing else.

use hotpod_layout::{ASSETS, badge, diff, heading, markdown, sentence, table, time};
use hotpod_wire::transcript::TestStatus;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::json;

use super::record::{EXPORT, Entry, REPORT, Record, Run, Shelf, Verdict};
use crate::failure::{Failure, Outcome};
use crate::ui::{self, Ui};

const COLUMNS: [&str; 7] = ["#Place", "Agent", "Checks", "#Tests", "#Points", "#Time", "#Cost"];
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const DIFF_BYTES: usize = 1 << 20;
const TESTS_LISTED: usize = 500;

pub fn ranking(record: &Record) -> String {
    let heading = COLUMNS.map(|column| column.trim_start_matches('#').to_owned());
    let notes = record.entries.iter().filter(|entry| !entry.notes.is_empty());
    let notes =
        notes.map(|entry| format!("\n{}: {}.", entry.name, ui::one_line(&entry.notes.join("; "))));
    let judges = record.judges.iter().filter_map(|judge| {
        Some(format!("\njudge {}: {}", judge.name, ui::one_line(judge.problem.as_ref()?)))
    });
    let table = ui::table([heading].into_iter().chain(record.entries.iter().map(Entry::cells)));
    [table].into_iter().chain(notes).chain(judges).collect::<String>().trim_end().into()
}

fn outcome(record: &Record) -> String {
    let points =
        |place| record.entries.get(place).and_then(|entry: &Entry| entry.feedback.as_ref()?.points);
    let is_tie = record.order.len() > 1 && points(0).is_some() && points(0) == points(1);
    match (&record.settled, record.winner()) {
        (Some(how), Some(winner)) if is_tie => format!(
            "The winner is {}. {how} The first two have the same median, so the mean decided, and then who finished first.",
            winner.name
        ),
        (Some(how), Some(winner)) => format!("The winner is {}. {how}", winner.name),
        (Some(how), None) => format!("There is no winner. {how}"),
        (None, _) => "This bake-off is not settled.".into(),
    }
}

pub fn tell(ui: Ui, shelf: &Shelf, record: &Record) -> Outcome {
    let [report, export] =
        [REPORT, EXPORT].map(|name| shelf.folder(record.number).join(name).display().to_string());
    let branch = record.winner().and_then(|winner| winner.branch.as_ref());
    let document = json!({
        "number": record.number, "winner": record.order.first(), "branch": branch, "order": record.order,
        "report": report, "export": export, "entries": record.entries, "judges": record.judges,
    });
    ui.result(&document, || {
        let agent = if branch.is_some() { "" } else { " AGENT" };
        let next = ui::table(
            [
                ("diff", "shows its changes"),
                ("apply", "puts them in your work tree"),
                ("retry", "runs again from there, with --feedback TEXT"),
            ]
            .map(|(command, does)| {
                [String::new(), format!("launchpad bakeoff {command}{agent}"), does.into()]
            }),
        );
        let next = if record.entries.iter().any(|entry| entry.commit.is_some()) {
            format!("Branches  bakeoff/{}/*\n\n{next}", record.number)
        } else {
            String::new()
        };
        format!(
            "{}\n\n{}\n\nReport    {report}\nEvidence  {export}\n{next}",
            ranking(record),
            outcome(record)
        )
    })
}

pub fn write(shelf: &Shelf, record: &Record) -> Outcome {
    let sections = record.entries.iter().map(|entry| section(shelf, record, entry));
    let sections = sections.collect::<Outcome<Vec<_>>>()?;
    let styles = ASSETS.iter().filter(|(name, ..)| name.ends_with(".css"));
    let page = html! { (DOCTYPE) html lang="en" {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            title { (record.brief.title) " · Bake-off " (record.number) }
            @for (.., text) in styles { style { (PreEscaped(text)) } }
        }
        body { main.wide {
            p.crumbs { "Bake-off " (record.number) " · " (time(record.started_at)) }
            (heading(&record.brief.title, outcome(record)))
            section.card { (table("Ranking", &COLUMNS, html! { @for entry in &record.entries { (row(entry)) } })) }
            (task(record))
            @for section in sections { (section) }
            @for judge in &record.judges { section.card {
                h2 { "Judge " (judge.name) }
                @if let Some(problem) = &judge.problem { p.notice.bad.said { (problem) } }
                @if let Some(run) = &judge.run { (log(run)) }
            } }
            @if record.settled.is_some() {
                p.soft { "Anyone can check this result with " code { "launchpad verify " (EXPORT) } ", on " a href=(EXPORT) { "the export" } " beside this file." }
            }
        } }
    } };
    let path = shelf.folder(record.number).join(REPORT);
    hotpod_durable::write(&path, page.into_string().as_bytes())
        .map_err(|error| Failure::file(&path, error))
}

fn tone(entry: &Entry) -> &'static str {
    match entry.verdict {
        Verdict::Passed => "good",
        Verdict::Failed => "bad",
        Verdict::Unchecked | Verdict::NoEntry => "plain",
    }
}

fn row(entry: &Entry) -> Markup {
    let [place, name, verdict, figures @ ..] = entry.cells();
    html! { tr {
        td.num { (place) }
        th scope="row" { a href={ "#" (name) } { (name) } }
        td { (badge(tone(entry), verdict)) }
        @for figure in figures { td.num { (figure) } }
    } }
}

fn task(record: &Record) -> Markup {
    let brief = &record.brief;
    html! { section.card {
        h2 { "The task" }
        @if record.options.task.is_some() { p.said { (brief.text) } } @else { div.prose { (markdown::user_text(&brief.text)) } }
        dl.item {
            dt { "Check" }
            dd {
                @match &record.options.check { Some(command) => code { (command) }, None => "The pod's" }
                (if record.base_passed { ", which passed" } else { ", which failed" }) " before any change"
            }
            dt { "Criteria" }
            dd { @for (text, weight) in brief.criteria.iter().zip(&brief.weights) { div { (text) span.soft { " ×" (weight) } } } }
            dt { "From" }
            dd { code { (format!("{:.12}", record.start)) } }
        }
    } }
}

fn section(shelf: &Shelf, record: &Record, entry: &Entry) -> Outcome<Markup> {
    let patch =
        entry.commit.map(|commit| shelf.repo.patch(record.start, commit, false)).transpose()?;
    let [_, name, verdict, counts, ..] = entry.cells();
    let mut tests: Vec<_> = entry.checks.iter().flat_map(|check| &check.tests).collect();
    tests.sort_by_key(|test| test.status == TestStatus::Passed);
    Ok(html! { section.card id=(name) {
        div.row.apart { div.row { h2 { (name) } (badge(tone(entry), verdict)) } @if let Some(branch) = &entry.branch { code { (branch) } } }
        @for note in &entry.notes { p.notice.plain.said { (sentence(note)) } }
        @for said in entry.feedback.iter().flat_map(|feedback| &feedback.judges) { div.item {
            h3 { (said.judge) ": " (said.points) " points" }
            dl { @for (what, text) in [("Good", &said.good), ("To fix", &said.fix), ("Why", &said.reason)] {
                @if !text.is_empty() { dt { (what) } dd.said { (text) } }
            } }
            @if let Some(log) = &said.log { pre { (log) } }
        } }
        @if !entry.checks.is_empty() { details open[entry.verdict == Verdict::Failed] {
            summary { "Tests: " (counts) " passed" }
            ul.steps { @for test in tests.iter().take(TESTS_LISTED) {
                li { (badge(if test.status == TestStatus::Failed { "bad" } else { "plain" }, test.status.as_str())) " " (test.name) }
            } }
            @if !entry.check_log.is_empty() { pre { (entry.check_log) } }
        } }
        @if let Some(run) = &entry.run { (log(run)) }
        @if let Some(patch) = patch { details open[entry.verdict == Verdict::Passed] {
            summary { "Changes" }
            (diff(&String::from_utf8_lossy(patch.get(..DIFF_BYTES).unwrap_or(&patch))))
            @if patch.len() > DIFF_BYTES { p.soft { "The rest is in " code { "launchpad bakeoff diff " (name) } "." } }
        } }
    } })
}

fn log(run: &Run) -> Markup {
    html! { details {
        summary { "Log " span.soft { (run.time()) " " (run.cost()) } }
        pre { (if run.log.is_empty() { "It printed nothing." } else { &run.log }) }
    } }
}
