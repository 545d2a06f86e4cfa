//! `bakeoff diff`, `apply`, `list`, `export` and `clean`.

use std::fs::File;
use std::path::{Path, PathBuf};

use hotpod_bakeoff::{Applied, Cleaned, Comparing, Machine, REPORT, Record, Shelf, Verdict};
use hotpod_primitives::{AgentName, words};
use serde_json::json;

use crate::checking;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::{Ui, headed, moment};

pub fn diff(
    ui: Ui,
    shelf: &Shelf,
    record: &Record,
    one: Option<AgentName>,
    other: Option<AgentName>,
) -> Outcome {
    let Comparing { from, to, patch } = shelf.compare(record, one, other)?;
    ui.exact(&json!({"from": from, "to": to, "diff": String::from_utf8_lossy(&patch)}), &patch)
}

pub fn apply(ui: Ui, shelf: &Shelf, record: &Record, agent: Option<AgentName>) -> Outcome {
    let Applied { entry, commit, files, was_there } = shelf.apply(record, agent)?;
    let name = &entry.name;
    match entry.verdict {
        Verdict::Failed => ui.warn(format!("The entry of {name} did not pass the checks.")),
        Verdict::Unchecked => ui.warn(format!("No check has run on the entry of {name}.")),
        Verdict::Passed | Verdict::NoEntry => {}
    }
    entry.notes.iter().for_each(|note| ui.warn(format!("{name}: {note}.")));
    ui.result(&json!({"agent": name, "commit": commit, "files": files}), || {
        if was_there {
            format!("Your work tree has the changes of {name} already.")
        } else {
            format!("Applied the changes of {name}, uncommitted:\n  {}", files.join("\n  "))
        }
    })
}

pub fn list(ui: Ui, shelf: &Shelf) -> Outcome {
    let listed = shelf.list()?;
    let documents = listed.iter().map(|(record, state)| {
        json!({
            "number": record.number, "state": state, "title": record.brief.title, "startedAt": record.started_at,
            "winner": record.order.first(), "agents": record.entries.iter().map(|entry| &entry.name).collect::<Vec<_>>(),
            "report": shelf.folder(record.number).join(REPORT).display().to_string(),
        })
    });
    ui.result(&json!({"bakeoffs": documents.collect::<Vec<_>>()}), || {
        let rows = listed.iter().map(|(record, state)| {
            let winner = record.order.first().map(AgentName::to_string).unwrap_or_default();
            [
                record.number.to_string(),
                moment(record.started_at),
                state.to_string(),
                winner,
                record.brief.title.clone(),
            ]
        });
        headed(
            ["Number", "Started", "State", "Winner", "Task"],
            rows,
            "This repository has no bake-off.",
        )
    })
}

pub fn export(context: &Context, shelf: &Shelf, record: &Record, file: Option<PathBuf>) -> Outcome {
    if let Some(file) = file.as_ref().filter(|file| file.exists()) {
        return Err(Failure::refused("file_exists", format!("{} exists.", file.display()))
            .hint("Name a new file."));
    }
    let mut export = make_export(context, shelf, record)?;
    if let Some(file) = file {
        let copy = || std::io::copy(&mut File::open(&export)?, &mut File::create_new(&file)?);
        copy().map_err(|error| Failure::file(&file, error))?;
        export = std::path::absolute(file)?;
    }
    let number = record.number;
    let bytes = export.metadata()?.len();
    let file = export.display();
    context.ui.result(&json!({"number": number, "file": file.to_string(), "bytes": bytes}), || {
        format!("Saved bake-off {number} in {file}. It holds your code. Anyone can check it, offline:\n  launchpad verify {file}")
    })
}

/// Makes the file, if it is the export of a bake-off and nobody has asked for it yet.
pub fn export_if_asked_for(context: &Context, file: &Path) -> Outcome {
    if !file.exists()
        && let Some((shelf, record)) = Shelf::of_export(file)?
    {
        make_export(context, &shelf, &record)?;
    }
    Ok(())
}

fn make_export(context: &Context, shelf: &Shelf, record: &Record) -> Outcome<PathBuf> {
    let machine =
        Machine { home: context.home()?, gate: checking::gate(context)?, stop: Default::default() };
    let _working = context.ui.working(format!("Exporting bake-off {}", record.number));
    Ok(hotpod_bakeoff::export(shelf, record, &machine)?)
}

pub fn clean(ui: Ui, shelf: &Shelf, number: Option<u32>, all: bool, yes: bool) -> Outcome {
    let numbers = match number {
        Some(_) => vec![shelf.get(number)?.number],
        None => shelf.numbers(),
    };
    if all && !yes && !numbers.is_empty() {
        let count = words::counted(numbers.len(), "bake-off");
        ui.confirm(&format!("This deletes the entries, reports and exports of {count}."), "--yes")?;
    }
    let mut deleted = Vec::new();
    let mut kept = Vec::new();
    let mut lines = Vec::new();
    for number in numbers {
        for cleaned in shelf.clean(number, all)? {
            lines.push(match &cleaned {
                Cleaned::DeletedBranch { branch, commit } => format!("Deleted {branch} (was {commit:.12})."),
                Cleaned::KeptBranch(branch) => format!("Kept {branch}, which you have moved or checked out."),
                Cleaned::Running(number) => format!("Bake-off {number} is still running."),
                Cleaned::KeptWork(number) => {
                    format!("Kept bake-off {number}, whose work is on no branch yet. Resume it, or add --all.")
                }
                Cleaned::DeletedReport(number) => format!("Deleted the report and export of bake-off {number}."),
            });
            match cleaned {
                Cleaned::DeletedBranch { branch, .. } => deleted.push(branch),
                Cleaned::KeptBranch(branch) => kept.push(branch),
                _ => {}
            }
        }
    }
    ui.result(&json!({"deleted": deleted, "kept": kept}), || {
        if lines.is_empty() { "There is nothing to clean.".into() } else { lines.join("\n") }
    })
}
