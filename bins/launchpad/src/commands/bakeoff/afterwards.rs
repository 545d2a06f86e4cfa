//! `bakeoff diff`, `apply`, `retry` and `clean`.

use std::fs;

use hotpod_git::{Git, GitError};
use hotpod_primitives::{AgentName, ObjectId, words};
use serde_json::json;

use super::play::Again;
use super::record::{Record, Shelf, Verdict};
use crate::context::Context;
use crate::failure::{Failure, Outcome};

pub fn diff(
    context: &Context,
    shelf: &Shelf,
    record: &Record,
    one: Option<AgentName>,
    other: Option<AgentName>,
) -> Outcome {
    let (_, commit) = shelf.entry(record, one)?;
    let (from, to) = match other {
        Some(other) => (commit, shelf.entry(record, Some(other))?.1),
        None => (record.start, commit),
    };
    let patch = shelf.repo.patch(from, to, false)?;
    let text = String::from_utf8_lossy(&patch);
    context.ui.exact(&json!({"from": from, "to": to, "diff": text}), &patch)
}

pub fn apply(
    context: &Context,
    shelf: &Shelf,
    record: &Record,
    agent: Option<AgentName>,
) -> Outcome {
    let ((entry, commit), repo) = (shelf.entry(record, agent)?, &shelf.repo);
    let files = repo.changed_paths(record.start, commit, "")?;
    let from = applied_already(repo, record)?;
    let to_change = repo.changed_paths(from, commit, "")?;
    // Lines that were only added can often be added again.
    let missing = repo.changed_paths(commit, repo.working_tree(&[])?, "")?;
    let is_there = !to_change.iter().any(|file| missing.contains(file));
    if !is_there {
        let in_the_way: Vec<_> = repo
            .in_the_way(from, commit)?
            .iter()
            .take(20)
            .map(|path| path.display().to_string())
            .collect();
        if !in_the_way.is_empty() {
            let message = format!(
                "The changes of {} need the place of these files. Your work tree is as it was.\n  {}",
                entry.name,
                in_the_way.join("\n  ")
            );
            return Err(
                Failure::refused("conflict", message).hint("Move them aside, then apply again.")
            );
        }
        repo.apply(from, commit).map_err(|error| match error {
            GitError::Rejected { message, .. } => Failure::refused(
                "conflict",
                format!(
                    "The changes of {} do not fit your work tree, which is as it was.\n{message}",
                    entry.name
                ),
            )
            .hint(format!(
                "Commit your work, then let git merge them: git cherry-pick {commit:.12}"
            )),
            error => error.into(),
        })?;
    }
    if entry.verdict != Verdict::Passed {
        context.ui.warn(format!("The entry of {} did not pass the checks.", entry.name));
    }
    entry.notes.iter().for_each(|note| context.ui.warn(format!("{}: {note}.", entry.name)));
    context.ui.result(&json!({"agent": entry.name, "commit": commit, "files": files}), || {
        match is_there {
            true => format!("Your work tree has the changes of {} already.", entry.name),
            false => format!(
                "Applied the changes of {}, uncommitted:\n  {}",
                entry.name,
                files.join("\n  ")
            ),
        }
    })
}

/// The last earlier attempt that the work tree has, else the commit that all started from.
fn applied_already(repo: &Git, record: &Record) -> Outcome<ObjectId> {
    for attempt in record.attempts.iter().rev() {
        if repo.commit(&attempt.to_string())?.is_some()
            && repo.has_applied(record.start, *attempt)?
        {
            return Ok(*attempt);
        }
    }
    Ok(record.start)
}

/// The entry to improve, with all that was said against it.
pub fn again(
    shelf: &Shelf,
    record: &Record,
    from: Option<AgentName>,
    own_words: Option<String>,
) -> Outcome<Again> {
    let (entry, commit) = shelf.entry(record, from)?;
    let judges = entry.feedback.iter().flat_map(|feedback| &feedback.judges);
    let said = own_words.iter().map(|text| ("What the task's author says", text));
    let said = said
        .chain(judges.map(|judge| ("What a judge would fix", &judge.fix)))
        .chain([("How it failed the checks", &entry.check_log)]);
    let parts = said
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(what, text)| format!("\n{what}:\n{}\n", text.trim()));
    let opening = "\n## An earlier attempt\n\nThe last commit here is an earlier attempt at this task. Improve on it.\n";
    Ok(Again {
        start: record.start,
        commit,
        attempts: [record.attempts.as_slice(), &[commit]].concat(),
        feedback: opening.to_owned() + &parts.collect::<String>(),
    })
}

pub fn clean(
    context: &Context,
    shelf: &Shelf,
    number: Option<u32>,
    all: bool,
    yes: bool,
) -> Outcome {
    let numbers = match number {
        Some(_) => vec![shelf.get(number)?.number],
        None => shelf.numbers(),
    };
    if all && !yes && !numbers.is_empty() {
        let count = words::counted(numbers.len(), "bake-off");
        context.ui.confirm(
            &format!("This deletes the entries, reports and exports of {count}."),
            "--yes",
        )?;
    }
    let (mut deleted, mut kept, mut text) = (Vec::new(), Vec::new(), String::new());
    for number in numbers {
        let Some(_hold) = shelf.hold(number)? else {
            text += &format!("Bake-off {number} is still running.\n");
            continue;
        };
        if let Some(record) = shelf.read(number)? {
            for (branch, commit) in
                record.entries.into_iter().filter_map(|entry| entry.branch.zip(entry.commit))
            {
                let Some(now) = shelf.repo.commit(&format!("refs/heads/{branch}"))? else {
                    continue;
                };
                // Git itself refuses a branch that is checked out.
                if now == commit && shelf.repo.call(["branch", "-D", "--", &branch]).run().is_ok() {
                    text += &format!("Deleted {branch} (was {commit:.12}).\n");
                    deleted.push(branch);
                } else {
                    text += &format!("Kept {branch}, which you have moved or checked out.\n");
                    kept.push(branch);
                }
            }
            if record.scratch.join("store/objects/info/alternates").exists() {
                fs::remove_dir_all(&record.scratch)
                    .map_err(|error| Failure::file(&record.scratch, error))?;
            }
        }
        if all {
            fs::remove_dir_all(shelf.folder(number))?;
            text += &format!("Deleted the report and export of bake-off {number}.\n");
        }
    }
    context.ui.result(&json!({"deleted": deleted, "kept": kept}), || {
        if text.is_empty() { "There is nothing to clean." } else { &text }
    })
}
