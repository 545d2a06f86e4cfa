//! The rules for a unit's paths, which make them safe to unpack on any system.

use std::collections::BTreeSet;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the path {path:?} breaks a rule: {words}")]
pub struct BadPath {
    pub path: String,
    pub rule: &'static str,
    pub words: &'static str,
}

fn fault(path: &str) -> Option<(&'static str, &'static str)> {
    let mut names = path.split('/');
    if !path.chars().all(|c| c.is_ascii_alphanumeric() || "._-=/".contains(c)) {
        Some(("characters", "only letters, digits and . _ - = / are allowed"))
    } else if path.len() > 300 {
        Some(("length", "a path has at most 300 characters"))
    } else if names.clone().count() > 16 {
        Some(("depth", "a path has at most 16 levels"))
    } else if names.clone().any(|name| matches!(name, "" | "." | "..")) {
        Some(("segment", "no part may be empty, . or .."))
    } else {
        names
            .any(|name| name.starts_with('-'))
            .then_some(("leading_dash", "no name may start with a dash"))
    }
}

/// The rule that every path would break that starts with `prefix`.
pub fn fault_of_prefix(prefix: &str) -> Option<&'static str> {
    fault(&format!("{prefix}x")).map(|(_, words)| words)
}

/// Whether a file belongs to a stream: its path starts so, or LeRobot keeps it for a camera of that name.
pub fn is_of_stream(path: &str, stream: &str) -> bool {
    let is_camera = |folder: &str| {
        folder
            .strip_prefix("observation.images.")
            .is_some_and(|name| name == stream || folder == stream)
    };
    path.starts_with(stream) || path.split('/').any(is_camera)
}

pub fn check<'a>(paths: impl IntoIterator<Item = &'a str> + Clone) -> Result<(), BadPath> {
    let bad =
        |path: &str, (rule, words)| BadPath { path: path.chars().take(320).collect(), rule, words };
    let mut seen = BTreeSet::new();
    for path in paths.clone() {
        let repeated = !seen.insert(path.to_ascii_lowercase());
        let repeat =
            repeated.then_some(("duplicate", "no two paths may be alike, or differ only in case"));
        fault(path).or(repeat).map_or(Ok(()), |fault| Err(bad(path, fault)))?;
    }
    for path in paths {
        let lower = path.to_ascii_lowercase();
        if lower
            .match_indices('/')
            .any(|(end, _)| lower.get(..end).is_some_and(|folder| seen.contains(folder)))
        {
            return Err(bad(path, ("file_as_folder", "one of its folders has the name of a file")));
        }
    }
    Ok(())
}
