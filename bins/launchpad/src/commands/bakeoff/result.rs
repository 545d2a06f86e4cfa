//! A bake-off's result, on the terminal and as JSON.

use hotpod_bakeoff::report::COLUMNS;
use hotpod_bakeoff::{BakeoffEntry, EXPORT, REPORT, Record, Shelf, Verdict};
use serde_json::json;

use crate::failure::Outcome;
use crate::ui::{Ui, one_line, table};

pub fn ranking(record: &Record) -> String {
    let heading = COLUMNS.map(|column| column.trim_start_matches('#').to_owned());
    let mut text =
        table([heading].into_iter().chain(record.entries.iter().map(BakeoffEntry::cells)));
    for entry in &record.entries {
        let notes: Vec<_> = entry.failures().into_iter().chain(entry.notes.clone()).collect();
        if !notes.is_empty() {
            text += &format!(
                "\n{}: {}.",
                entry.name,
                one_line(&notes.join("; ")).trim_end_matches('.')
            );
        }
    }
    for judge in &record.judges {
        text.extend(
            judge.problem.iter().map(|why| format!("\njudge {}: {}", judge.name, one_line(why))),
        );
    }
    text.trim_end().into()
}

pub fn tell(ui: Ui, shelf: &Shelf, record: &Record) -> Outcome {
    let [report, export] =
        [REPORT, EXPORT].map(|name| shelf.folder(record.number).join(name).display().to_string());
    let branch = record.winner().and_then(|winner| winner.branch.as_ref());
    let document = json!({
        "number": record.number, "winner": record.order.first(), "branch": branch, "order": record.order,
        "outcome": record.outcome(), "notes": record.notes,
        "closest": record.closest().map(|entry| &entry.name), "unfixed": record.unfixed(),
        "report": report, "export": export, "entries": record.entries, "judges": record.judges,
    });
    ui.result(&document, || {
        let notes: String = record.notes.iter().map(|note| format!("\n{note}")).collect();
        format!(
            "{}\n\n{}{notes}\n\nReport    {report}\n{}",
            ranking(record),
            record.outcome(),
            next_steps(record)
        )
    })
}

fn next_steps(record: &Record) -> String {
    if record.entries.iter().all(|entry| entry.commit.is_none()) {
        return String::new();
    }
    let agent = if record.winner().is_some() { "" } else { " AGENT" };
    let mut steps = vec![
        (format!("diff{agent}"), "shows its changes"),
        (format!("apply{agent}"), "puts them in your work tree"),
        (format!("retry{agent}"), "runs again from there, with --feedback TEXT"),
    ];
    if !record.has_no_check && record.entries.iter().all(|entry| entry.verdict != Verdict::Passed) {
        steps.push(("recheck".into(), "decides again, as with --known-failure GLOB"));
    }
    let rows = steps.into_iter().map(|(command, does)| {
        [String::new(), format!("launchpad bakeoff {command}"), does.into()]
    });
    format!("Branches  bakeoff/{}/*\n\n{}", record.number, table(rows))
}
