//! The settings that steer tests: whole files, and parts of files that also list dependencies.
//!
//! A file that we cannot read is restored whole, since a runner might read it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use toml_edit::{DocumentMut, InlineTable, Item};

use super::{Decision, file_name};

/// Files that only a runner reads.
const RUNNER_FILES: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml \
    noxfile.py .coveragerc unittest.cfg nose2.cfg .taprc .rspec phpunit.xml phpunit.xml.dist \
    mocha.opts nextest.toml";
/// Prefixes of the names of other such files.
const RUNNER_FILE_STARTS: &str = "jest.config. jest.setup. vitest.config. vitest.workspace. \
    vitest.projects. vitest.setup. setupTests. .mocharc ava.config. .nycrc nyc.config. .c8rc \
    karma.conf. playwright.config. node.config.json";
/// Programs, and the files through which an entry could have them run something else.
const PROGRAM_FILES: [(&str, &[&str]); 7] = [
    ("make", &["GNUmakefile", "Makefile", "makefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
    ("npm", &[".npmrc"]),
    ("npx", &[".npmrc"]),
    ("pnpm", &[".npmrc", ".pnpmfile.cjs"]),
    ("yarn", &[".npmrc", ".yarnrc", ".yarnrc.yml"]),
];
const PACKAGE_KEYS: [&str; 8] = ["jest", "mocha", "ava", "tap", "vitest", "nyc", "c8", "wireit"];
const PYPROJECT_KEYS: [&str; 10] = [
    "tool/pytest",
    "tool/tox",
    "tool/coverage",
    "tool/poe",
    "tool/pdm/scripts",
    "tool/hatch/envs",
    "project/entry-points/pytest11",
    "project/scripts/pytest",
    "tool/poetry/plugins/pytest11",
    "tool/poetry/scripts/pytest",
];
const CARGO_KEYS: [&str; 9] = [
    "test",
    "package/autotests",
    "lib/test",
    "lib/doctest",
    "lib/harness",
    "workspace/default-members",
    "profile/test",
    "profile/dev/debug-assertions",
    "profile/dev/overflow-checks",
];

/// Whether the whole file is settings of a runner, or of one of `programs`.
pub(super) fn is_runners(path: &Path, programs: &BTreeSet<String>) -> bool {
    let name = file_name(path);
    let is_programs = PROGRAM_FILES
        .iter()
        .any(|(program, files)| files.contains(&name) && programs.contains(*program));
    is_programs
        || RUNNER_FILES.split(' ').any(|file| file == name)
        || RUNNER_FILE_STARTS.split(' ').any(|start| name.starts_with(start))
        || path.ends_with(".cargo/config.toml")
        || path.ends_with(".cargo/config")
}

/// Whether only parts of a file of this name are protected.
pub(super) fn is_mixed(name: &str) -> bool {
    ["package.json", "pyproject.toml", "Cargo.toml", "setup.cfg"].contains(&name)
}

/// What a check sees of a mixed file: the entry's version, with the base's settings for tests.
pub(super) fn decide(
    name: &str,
    base: Option<&[u8]>,
    entry: Option<&[u8]>,
    scripts: &BTreeSet<String>,
) -> Decision {
    let is_vite = name.starts_with("vite.config.");
    if !is_mixed(name) && !is_vite {
        return Decision::Keep;
    }
    let base_text = String::from_utf8_lossy(base.unwrap_or_default());
    let entry_text = String::from_utf8_lossy(entry.unwrap_or_default());
    // Git stores a link as its target's path, and we would not see what that file says.
    let is_link = !entry_text.is_empty() && !entry_text.contains(['\n', '=', '{', '[']);
    let decision = match name {
        _ if is_link => Decision::Restore,
        "package.json" => package(base, entry.unwrap_or(b"{}"), scripts),
        "pyproject.toml" => toml(&base_text, &entry_text, &PYPROJECT_KEYS),
        "Cargo.toml" if entry.is_none() => Decision::Keep,
        "Cargo.toml" => toml(&base_text, &entry_text, &CARGO_KEYS),
        "setup.cfg" => setup_cfg(&base_text, &entry_text),
        _ if vite_tests(&base_text) == vite_tests(&entry_text) => Decision::Keep,
        _ => Decision::Restore,
    };
    match decision {
        Decision::Replace(_) if entry.is_none() => Decision::Restore,
        decision => decision,
    }
}

pub(super) fn json<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    serde_json::from_str(str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}')).ok()
}

/// Decides what a check sees of a `package.json`. Scripts that the command does not lead to are the
/// entry's to change, except those for tests, which a workspace runs in each of its packages.
fn package(base: Option<&[u8]>, entry: &[u8], scripts: &BTreeSet<String>) -> Decision {
    let Some(base) = base else { return Decision::Keep };
    // Values stay as they were written, since the order inside `exports` has a meaning.
    let written = json::<BTreeMap<String, Box<RawValue>>>(entry);
    let mut originals = json::<BTreeMap<String, Box<RawValue>>>(base).unwrap_or_default();
    let (Some(base), Some(entry), Some(mut written)) =
        (json::<Value>(base), json::<Value>(entry), written)
    else {
        return Decision::Restore;
    };
    let all_of = |manifest: &Value| {
        manifest.get("scripts").and_then(Value::as_object).cloned().unwrap_or_default()
    };
    let is_protected = |name: &str| name.contains("test") || scripts.contains(name);
    let mut kept = all_of(&entry);
    kept.retain(|name, _| !is_protected(name));
    kept.extend(all_of(&base).into_iter().filter(|(name, _)| is_protected(name)));

    let mut changes = Vec::new();
    if kept != all_of(&entry) {
        changes.push(("scripts", to_raw_value(&kept).ok()));
    }
    for key in PACKAGE_KEYS.into_iter().filter(|key| base.get(key) != entry.get(key)) {
        changes.push((key, originals.remove(key)));
    }
    if changes.is_empty() {
        return Decision::Keep;
    }
    for (key, value) in changes {
        match value {
            Some(value) => written.insert(key.to_owned(), value),
            None => written.remove(key),
        };
    }
    // A manifest that only looks new would have its dependencies installed again.
    match serde_json::to_vec_pretty(&written) {
        Ok(merged) if json::<Value>(&merged).as_ref() != Some(&base) => Decision::Replace(merged),
        _ => Decision::Restore,
    }
}

fn toml(base: &str, entry: &str, keys: &[&str]) -> Decision {
    let (Ok(base), Ok(mut entry)) = (base.parse::<DocumentMut>(), entry.parse::<DocumentMut>())
    else {
        return Decision::Restore;
    };
    let mut is_changed = false;
    for key in keys {
        let path: Vec<_> = key.split('/').collect();
        let original = find(base.as_item(), &path);
        if original.map(flattened) != find(entry.as_item(), &path).map(flattened) {
            is_changed = true;
            if put(entry.as_item_mut(), &path, original).is_none() {
                return Decision::Restore;
            }
        }
    }
    if is_changed { Decision::Replace(entry.to_string().into_bytes()) } else { Decision::Keep }
}

fn find<'a>(item: &'a Item, path: &[&str]) -> Option<&'a Item> {
    path.iter().try_fold(item, |item, key| item.get(key))
}

/// An item as one inline value, which can be compared and put anywhere.
fn inline(item: &Item) -> Item {
    let mut item = item.clone();
    item.make_value();
    if let Some(value) = item.as_value_mut() {
        value.decor_mut().clear();
    }
    item
}

fn flattened(item: &Item) -> String {
    inline(item).to_string().trim().to_owned()
}

fn put(item: &mut Item, path: &[&str], value: Option<&Item>) -> Option<()> {
    let (key, rest) = path.split_first()?;
    let table = item.as_table_like_mut()?;
    match (rest, value) {
        ([], Some(value)) => _ = table.insert(key, inline(value)),
        ([], None) => _ = table.remove(key),
        _ => {
            if !table.contains_key(key) {
                table.insert(key, toml_edit::value(InlineTable::new()));
            }
            put(table.get_mut(key)?, rest, value)?;
        }
    }
    Some(())
}

fn setup_cfg(base: &str, entry: &str) -> Decision {
    let (originals, _) = test_sections(base);
    let (theirs, rest) = test_sections(entry);
    if entry.contains("pytest11") && !base.contains("pytest11") {
        Decision::Restore
    } else if originals.trim() == theirs.trim() {
        Decision::Keep
    } else {
        Decision::Replace(format!("{rest}\n{originals}").into_bytes())
    }
}

/// The sections of an INI file that steer tests, and the others.
fn test_sections(text: &str) -> (String, String) {
    let mut tests = String::new();
    let mut others = String::new();
    let mut is_for_tests = false;
    for line in text.trim_start_matches('\u{feff}').lines() {
        if let Some(section) = line.strip_prefix('[') {
            let starts = ["tool:pytest", "pytest", "tox:", "testenv", "coverage:", "nosetests"];
            is_for_tests = starts.iter().any(|start| section.trim_start().starts_with(start));
        }
        let part = if is_for_tests { &mut tests } else { &mut others };
        part.push_str(line);
        part.push('\n');
    }
    (tests, others)
}

/// The text of the `test: {…}` block in Vite's settings, which are code and cannot be merged.
fn vite_tests(source: &str) -> Option<&str> {
    let (_, block) = source.split_once("test:")?;
    let mut depth = 0_usize;
    let end = block.find(|c| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == '}' && depth == 0
    });
    block.get(..end.unwrap_or(block.len()))
}
