//! What a creator should know about checks that can run, but may not do what was meant.

use std::path::{Component, Path, PathBuf};

use crate::harness::words;
use crate::text::quoted;
use crate::{CHECKS_DIR, Check, Harness, POD_DIR, Recipe, ReportKind, is_within};

/// Test runners that load the code under test into the process that reports on it.
const IN_PROCESS_RUNNERS: &[&str] =
    &["pytest", "unittest", "cargo", "go", "mocha", "jest", "vitest"];
const SCRIPT_ENDINGS: &[&str] = &[".mjs", ".cjs", ".js", ".mts", ".ts", ".py", ".sh", ".rb"];

/// Notes on one check. `exists` says whether the repository has a path.
pub fn notes(harness: &Harness, check: &Check, exists: impl Fn(&str) -> bool) -> Vec<String> {
    let mut notes = check.notes.clone();
    let Ok(recipe) = &check.recipe else { return notes };
    let path = Check::path(check.round);
    let is_file = |word: &&str| {
        let named =
            is_within(word, POD_DIR) || SCRIPT_ENDINGS.iter().any(|end| word.ends_with(end));
        named && !word.starts_with('/') && !word.contains(['$', '*', '?', '{', '['])
    };
    for missing in words(&recipe.run).filter(is_file).filter(|word| !exists(word)) {
        notes.push(format!("{path}: `run` names {}, which does not exist", quoted(missing)));
    }
    if let Some(how) = exposure(harness, check) {
        notes.push(format!(
            "{path}: {how}, so an entry could fake a pass and only the judges would see it; run the entry as a child process to rule that out"
        ));
    }
    notes
}

/// How an entry's code gets into the check's own process, if a reading of the check shows it.
pub fn exposure(harness: &Harness, check: &Check) -> Option<String> {
    let recipe = check.recipe.as_ref().ok()?;
    in_process_runner(recipe).or_else(|| {
        let folder = format!("{CHECKS_DIR}/round-{}", check.round);
        harness.contents().filter(|(path, _)| is_within(path, &folder)).find_map(|(path, bytes)| {
            let source = str::from_utf8(bytes)
                .ok()
                .filter(|_| path.ends_with("js") || path.ends_with("ts"))?;
            let loaded =
                source.lines().filter_map(imported).find(|name| leaves_pod_dir(path, name))?;
            Some(format!(
                "{} loads the entry's {} into the check's own process",
                quoted(path),
                quoted(loaded)
            ))
        })
    })
}

fn in_process_runner(recipe: &Recipe) -> Option<String> {
    if recipe.report == ReportKind::Tests {
        return Some("the project's tests load the entry into their own process".into());
    }
    if recipe.report == ReportKind::ExitCode {
        let own_script = words(&recipe.run).any(|word| is_within(word, POD_DIR));
        if !own_script {
            return Some("the entry's own process gives the exit code".into());
        }
    }
    let runner = words(&recipe.run).find(|word| IN_PROCESS_RUNNERS.contains(word))?;
    Some(format!("`{runner}` loads the entry into the tests' own process"))
}

/// The relative path that a line of JavaScript imports. An import inside a string does not count:
/// it is code for a child process.
fn imported(line: &str) -> Option<&str> {
    let (before, rest) = line.split_once(['"', '\'', '`'])?;
    let before = before.trim().trim_end_matches("new URL(");
    let imports =
        ["from", "import", "import(", "require("].iter().any(|word| before.ends_with(word));
    let name = rest.split(['"', '\'', '`']).next()?;
    (imports && !before.starts_with("//") && name.starts_with('.')).then_some(name)
}

fn leaves_pod_dir(file: &str, relative: &str) -> bool {
    let mut resolved = PathBuf::from(file);
    resolved.pop();
    for part in Path::new(relative).components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
    }
    !resolved.starts_with(POD_DIR)
}
