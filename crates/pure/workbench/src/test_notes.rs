//! What reviewer and person are told of a change's effect on the tests.

use hotpod_verdicts::Comparison;

const MOST_NAMES: usize = 20;

/// Notes on a verify command that exited with 0, against its results on the branch named `main`.
pub fn of_results(command: &str, main: &str, found: Comparison) -> Vec<String> {
    let mut notes = Vec::new();
    if !found.missing.is_empty() {
        let names = listed(&found.missing);
        notes.push(format!(
            "`{command}` skips or no longer has tests that it runs on {main}: {names}"
        ));
    }
    let failing = [found.broken, found.still_failing].concat();
    if !failing.is_empty() {
        notes.push(format!("`{command}` exits with 0 although tests fail: {}", listed(&failing)));
    }
    if let Some(problem) = found.problem {
        notes.push(format!("`{command}` exits with 0 although {problem}"));
    }
    notes
}

/// The note on the protected files that a change adds, edits or deletes.
pub fn of_files(paths: &[String]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format!("The change touches tests, or settings that steer them: {}", listed(paths)))
}

/// The note on source files that the checks could read, and that a checkout of the change lacks.
pub fn of_ignored(paths: &[String]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format!(
        "The checks ran beside files that git ignores, so the change lacks them: {}",
        listed(paths)
    ))
}

/// The note on files that a change commits although the person's git ignores them.
pub fn of_forced(paths: &[String]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format!("The change commits files that your git ignores: {}", listed(paths)))
}

pub fn of_markers(paths: &[String]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format!("The change adds conflict markers to {}", listed(paths)))
}

/// The first few names, and how many more there are.
pub fn listed(names: &[String]) -> String {
    let shown: Vec<_> = names.iter().take(MOST_NAMES).map(|name| crate::cut(name, 200)).collect();
    match names.len().saturating_sub(MOST_NAMES) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
