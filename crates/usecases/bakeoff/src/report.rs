//! A bake-off's result as one HTML file that needs nothing else.

use hotpod_agents::{Role, TRANSCRIPT_STYLE, transcript};
use hotpod_diff_view::{Patch, Place, Room};
use hotpod_durable::FileError;
use hotpod_layout::{ASSETS, badge, heading, markdown, sentence, table, time};
use hotpod_primitives::AgentName;
use hotpod_verdicts::Comparison;
use hotpod_wire::transcript::TestStatus;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{BakeoffEntry, REPORT, Record, Result, Run, Shelf, Verdict};

/// The headings of [`BakeoffEntry::cells`]. A `#` marks a column of figures.
pub const COLUMNS: [&str; 7] = ["#Place", "Agent", "Checks", "Tests", "#Points", "#Time", "#Cost"];
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// A file cannot ask for more, so it holds more of each entry than a page does.
const DIFF_ROOM: Room = Room { lines: 8000, lines_a_file: 2000 };
const TESTS_LISTED: usize = 500;

pub(crate) fn write(shelf: &Shelf, record: &Record) -> Result<()> {
    let sections = record.entries.iter().map(|entry| section(shelf, record, entry));
    let mut sections = sections.collect::<Result<Vec<_>>>()?;
    for judge in &record.judges {
        let log = log(shelf, record, Role::Judge, &judge.name, judge.run.as_ref())?;
        sections.push(html! { section.card {
            h2 { "Judge " (judge.name) }
            @if let Some(problem) = &judge.problem { p.notice.bad.said { (sentence(problem)) } }
            (log)
        } });
    }
    let styles = ASSETS.iter().filter(|(name, ..)| name.ends_with(".css"));
    let page = html! { (DOCTYPE) html lang="en" {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            title { (record.brief.title) " · Bake-off " (record.number) }
            @for (.., text) in styles { style { (PreEscaped(text)) } }
            style { (PreEscaped(TRANSCRIPT_STYLE)) (PreEscaped(hotpod_diff_view::STYLE)) }
        }
        body { main.wide {
            p.crumbs { "Bake-off " (record.number) " · " (time(record.started_at)) }
            (heading(&record.brief.title, record.outcome()))
            @for note in &record.notes { p.notice.plain { (note) } }
            section.card { (table("Ranking", &COLUMNS, html! { @for entry in &record.entries { (row(entry)) } })) }
            (task(record))
            @for section in sections { (section) }
            p.soft {
                @if record.settled.is_some() {
                    code { "launchpad bakeoff export --number " (record.number) } " saves this result as evidence that anyone can check."
                } @else {
                    code { "launchpad bakeoff resume --number " (record.number) } " finishes it."
                }
            }
        } }
    } };
    let path = shelf.folder(record.number).join(REPORT);
    Ok(hotpod_durable::write(&path, page.into_string().as_bytes()).map_err(FileError::at(&path))?)
}

fn tone(entry: &BakeoffEntry) -> &'static str {
    match entry.verdict {
        Verdict::Passed => "good",
        Verdict::Failed => "bad",
        Verdict::Unchecked | Verdict::NoEntry => "plain",
    }
}

fn row(entry: &BakeoffEntry) -> Markup {
    let [place, name, verdict, tests, figures @ ..] = entry.cells();
    html! { tr {
        td.num { (place) }
        th scope="row" { a href={ "#" (name) } { (name) } }
        td { (badge(tone(entry), verdict)) }
        td { (tests) }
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
                @if record.has_no_check { "None" } @else {
                    @match &record.options.checking.check { Some(command) => code { (command) }, None => "The pod's" }
                    (if record.base_passed { ", which passed" } else { ", which failed" }) " before any change"
                }
            }
            dt { "Criteria" }
            dd { @for (text, weight) in brief.criteria.iter().zip(&brief.weights) { div { (text) span.soft { " ×" (weight) } } } }
            dt { "From" }
            dd { code { (format!("{:.12}", record.start)) } }
        }
    } }
}

fn section(shelf: &Shelf, record: &Record, entry: &BakeoffEntry) -> Result<Markup> {
    let patch =
        entry.commit.map(|commit| shelf.repo.readable_patch(record.start, commit)).transpose()?;
    let [_, name, verdict, counts, ..] = entry.cells();
    let log = log(shelf, record, Role::Builder, &entry.name, entry.run.as_ref())?;
    Ok(html! { section.card id=(name) {
        div.row.apart { div.row { h2 { (name) } (badge(tone(entry), verdict)) } @if let Some(branch) = &entry.branch { code { (branch) } } }
        @for note in &entry.notes { p.notice.plain.said { (sentence(note)) } }
        @for said in entry.feedback.iter().flat_map(|feedback| &feedback.judges) { div.item {
            h3 { (said.judge) ": " (said.points) " points" }
            dl { @for (what, text) in [("Good", &said.good), ("To fix", &said.fix), ("Why", &said.reason)] {
                @if !text.is_empty() { dt { (what) } dd.said { (text) } }
            } }
        } }
        @if !entry.checks.is_empty() { details open[entry.verdict == Verdict::Failed] {
            summary { "Tests: " (counts) }
            ul.steps { @for (tone, what, name) in tests(entry).take(TESTS_LISTED) { li { (badge(tone, what)) " " (name) } } }
            @if !entry.check_log.is_empty() { pre { (entry.check_log) } }
        } }
        (log)
        @if let Some(patch) = patch { details open[entry.verdict != Verdict::Failed] {
            summary { "Changes" }
            @let diff = Patch::parse(&String::from_utf8_lossy(&patch)).view(DIFF_ROOM);
            (diff.html(Place { id: &format!("{name}.file"), address: None }))
            @if !diff.is_whole() { p.soft { "The rest is in " code { "launchpad bakeoff diff " (name) } "." } }
        } }
    } })
}

/// The tests worth a line: each with a tone, what became of it, and its name.
fn tests(
    entry: &BakeoffEntry,
) -> Box<dyn Iterator<Item = (&'static str, &'static str, &String)> + '_> {
    let Some(Comparison { broken, missing, still_failing, flaky, known, fixed, .. }) =
        &entry.comparison
    else {
        let failed = entry
            .checks
            .iter()
            .flat_map(|check| &check.tests)
            .filter(|test| test.status == TestStatus::Failed);
        return Box::new(failed.map(|test| ("bad", "failed", &test.name)));
    };
    let kinds = [
        ("bad", "broken", broken),
        ("bad", "missing", missing),
        ("bad", "still failing", still_failing),
        ("plain", "flaky", flaky),
        ("plain", "known to fail", known),
        ("good", "fixed", fixed),
    ];
    Box::new(
        kinds
            .into_iter()
            .flat_map(|(tone, what, names)| names.iter().map(move |name| (tone, what, name))),
    )
}

fn log(
    shelf: &Shelf,
    record: &Record,
    role: Role,
    name: &AgentName,
    run: Option<&Run>,
) -> Result<Markup> {
    let events = shelf.events(record.number, role, name)?;
    Ok(html! { @if let Some(run) = run { details {
        summary { "Transcript " span.soft { (run.time()) " " (run.cost()) " " (run.model.as_deref().unwrap_or_default()) } }
        @if run.client.is_some() && !events.is_empty() { (transcript(&events)) } @else {
            pre { (if run.log.is_empty() { "It printed nothing." } else { &run.log }) }
        }
    } } })
}
