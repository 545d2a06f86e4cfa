//! Takes a commit apart into a task: its text, its tests and its fix.

use std::collections::{BTreeMap, BTreeSet};

use hotpod_benchmark::paths::SOURCE_ENDINGS;
use hotpod_benchmark::{NewNames, Touch, may_hold_inline_tests, task_text};
use hotpod_git::{Changes, Git, Kind, Stored};
use hotpod_primitives::ObjectId;
use hotpod_verdicts::{inline_tests, is_test_file};

use crate::error::Result;
use crate::history::{Commit, contents};
use crate::session::Session;
use crate::task::{Recipe, Task, read_files};

/// The task of a candidate. Its text is the commit's message, which may be empty.
pub fn task_of(
    session: &Session,
    commit: &Commit,
    environment: ObjectId,
    recipe: &Recipe,
) -> Result<Task> {
    let repo = &session.store.repo;
    let rust = commit.changes.iter().filter(|change| may_hold_inline_tests(&change.path));
    let sources = contents(repo, rust.flat_map(|change| change.versions()))?;
    let source = |version: Option<Stored>| str::from_utf8(sources.get(&version?.id)?).ok();
    let mut hidden = BTreeMap::new();
    let mut test_files = Vec::new();
    let mut removed_tests = Vec::new();
    let mut fix = Changes::new();
    for change in &commit.changes {
        let path = change.path.clone();
        match (change.after, source(change.before), source(change.after)) {
            (Some(file), ..) if is_test_file(&path) && file.kind != Kind::Submodule => {
                test_files.push((change.path.as_path(), file));
            }
            (None, ..) if is_test_file(&path) => removed_tests.push(path),
            (Some(file), Some(before), Some(after)) if Touch::of_rust(before, after).tests => {
                let tests = inline_tests::split(after).map(|split| split.tests).unwrap_or_default();
                hidden.insert(path.clone(), format!("{}\n", tests.join("\n\n")).into_bytes());
                let code = inline_tests::graft(after, before).unwrap_or_default();
                let id = repo.call(["hash-object", "-w", "--stdin"]).stdin(code.as_bytes()).id()?;
                fix.insert(path, Some(Stored { id, ..file }));
            }
            (after, ..) => drop(fix.insert(path, after)),
        }
    }
    // As a checkout has them: a large file and not its pointer.
    let checked_out = session.scratch()?;
    repo.check_out(test_files, &checked_out.path(""))?;
    hidden.extend(read_files(&checked_out.path(""))?);
    Ok(Task {
        id: format!("{:.10}-{:.8}", commit.at.to_string(), commit.id.to_string()),
        text: message(repo, commit)?,
        base: commit.parent,
        commit: Some(commit.id),
        environment,
        recipe: recipe.clone(),
        writer: None,
        fix: repo.patch(commit.parent, repo.tree_with(commit.parent, &fix)?, true)?,
        hidden,
        removed_tests,
    })
}

fn message(repo: &Git, commit: &Commit) -> Result<String> {
    let messages = |arguments: &[&str]| {
        let log = ["log", "-z", "--format=%B", "--no-show-signature", "--encoding=UTF-8"];
        repo.call(log.iter().chain(arguments)).line()
    };
    let own = messages(&["--max-count=1", &commit.id.to_string(), "--"])?;
    let mut merged = Vec::new();
    if commit.is_merge {
        let range = format!("{}..{}", commit.parent, commit.id);
        let all = messages(&["--no-merges", "--reverse", &range, "--"])?;
        merged = all.split_terminator('\0').map(str::to_owned).collect();
    }
    Ok(task_text(own.trim_end_matches('\0'), &merged))
}

/// The patch of the task's tests alone.
pub fn tests_patch(repo: &Git, task: &Task) -> Result<String> {
    let fixed = repo.tree_after(task.base, &task.fix)?;
    let patch = repo.patch(fixed, task.commit.unwrap_or(fixed), false)?;
    Ok(String::from_utf8_lossy(&patch).into_owned())
}

/// The paragraph on the names that the hidden tests call and that no agent could guess.
pub fn new_names(repo: &Git, task: &Task) -> Result<String> {
    let fix = String::from_utf8_lossy(&task.fix);
    let mut names = NewNames::shared_by(&fix, &tests_patch(repo, task)?);
    let wanted: String = names.names().map(|name| format!("{name}\n")).collect();
    if wanted.is_empty() {
        return Ok(String::new());
    }
    let base = task.base.to_string();
    let search =
        ["grep", "-z", "-I", "-o", "-w", "-F", "--no-color", "--no-line-number", "--no-column"];
    let mut search = repo.call(search).env("GIT_LITERAL_PATHSPECS", "0");
    let patterns = SOURCE_ENDINGS.map(|ending| format!("*.{ending}"));
    for argument in ["-f", "-", &base, "--"].into_iter().chain(patterns.iter().map(String::as_str))
    {
        search = search.arg(argument);
    }
    let found = search.stdin(wanted.as_bytes()).limit(1 << 30).answer()?.unwrap_or_default();
    let found = String::from_utf8_lossy(&found);
    let mut places: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (file, name) in found.lines().filter_map(|line| line.split_once('\0')) {
        let path = file.split_once(':').map_or(file, |(_, path)| path);
        places.entry(name).or_default().insert(path);
    }
    names.drop_known(|name, path| {
        let files = places.get(name);
        files.is_some_and(|files| path.is_none_or(|path| files.contains(path)))
    });
    Ok(names.paragraph())
}
