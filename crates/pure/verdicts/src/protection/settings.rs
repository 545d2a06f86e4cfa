//! The settings that steer tests: whole files, and parts of files that also list dependencies.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

use super::file_name;

/// Files that only a runner reads.
const RUNNER_FILES: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml \
    noxfile.py .coveragerc unittest.cfg nose2.cfg .taprc .rspec phpunit.xml phpunit.xml.dist \
    mocha.opts nextest.toml";
/// How the names of other such files start.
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

/// The entry's version of a mixed file, with the base's settings for tests. `None` keeps the entry's.
pub(super) fn merged(
    name: &str,
    base: Option<&[u8]>,
    entry: Option<&[u8]>,
    scripts: &BTreeSet<String>,
) -> Option<Vec<u8>> {
    let is_vite = name.starts_with("vite.config.");
    if !is_mixed(name) && !is_vite {
        return None;
    }
    let base_text = String::from_utf8_lossy(base.unwrap_or_default());
    let entry_text = String::from_utf8_lossy(entry.unwrap_or_default());
    let merged = match name {
        "package.json" => package(base, entry.unwrap_or(b"{}"), scripts),
        "pyproject.toml" => toml(&base_text, &entry_text, &PYPROJECT_KEYS),
        "Cargo.toml" if entry.is_none() => Merge::Same,
        "Cargo.toml" => toml(&base_text, &entry_text, &CARGO_KEYS),
        "setup.cfg" => setup_cfg(&base_text, &entry_text),
        _ if vite_tests(&base_text) == vite_tests(&entry_text) => Merge::Same,
        _ => Merge::Unreadable,
    };
    match merged {
        Merge::Same => None,
        Merge::Changed(text) if entry.is_some() => Some(text.into_bytes()),
        // What we cannot read, the runner might.
        Merge::Changed(_) | Merge::Unreadable => match base {
            None if is_vite => Some(b"export default {};\n".to_vec()),
            _ => base.map(<[u8]>::to_vec),
        },
    }
}

enum Merge {
    /// The entry left the settings for tests alone.
    Same,
    Changed(String),
    Unreadable,
}

pub(super) fn json(bytes: &[u8]) -> Option<Value> {
    serde_json::from_str(str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}')).ok()
}

/// Scripts that the command does not lead to are the entry's to change, except those for tests,
/// which a workspace runs in each of its packages.
fn package(base: Option<&[u8]>, entry: &[u8], scripts: &BTreeSet<String>) -> Merge {
    let Some(base) = base else { return Merge::Same };
    let (Some(base), Some(Value::Object(mut entry))) = (json(base), json(entry)) else {
        return Merge::Unreadable;
    };
    let before = entry.clone();
    for key in PACKAGE_KEYS {
        match base.get(key) {
            Some(value) => entry.insert(key.to_owned(), value.clone()),
            None => entry.remove(key),
        };
    }
    let all_of = |scripts: Option<&Value>| scripts.and_then(Value::as_object).cloned();
    let is_protected = |name: &str| name.contains("test") || scripts.contains(name);
    let mut kept = all_of(entry.get("scripts")).unwrap_or_default();
    kept.retain(|name, _| !is_protected(name));
    let originals = all_of(base.get("scripts")).unwrap_or_default();
    kept.extend(originals.into_iter().filter(|(name, _)| is_protected(name)));
    if !kept.is_empty() || entry.contains_key("scripts") {
        entry.insert("scripts".to_owned(), kept.into());
    }
    if entry == before {
        Merge::Same
    } else {
        Merge::Changed(format!("{:#}\n", Value::from(entry)))
    }
}

fn toml(base: &str, entry: &str, keys: &[&str]) -> Merge {
    let (Ok(base), Ok(mut entry)) = (base.parse::<DocumentMut>(), entry.parse::<DocumentMut>())
    else {
        return Merge::Unreadable;
    };
    let mut is_changed = false;
    for key in keys {
        let path: Vec<_> = key.split('/').collect();
        let original = find(base.as_item(), &path);
        if original.map(flattened) != find(entry.as_item(), &path).map(flattened) {
            is_changed = true;
            if put(entry.as_item_mut(), &path, original).is_none() {
                return Merge::Unreadable;
            }
        }
    }
    if is_changed { Merge::Changed(entry.to_string()) } else { Merge::Same }
}

fn find<'a>(item: &'a Item, path: &[&str]) -> Option<&'a Item> {
    path.iter().try_fold(item, |item, key| item.get(key))
}

/// An item as one inline value, which can be compared and put anywhere.
fn inline(item: &Item) -> Item {
    let mut item = item.clone();
    item.make_value();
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
                table.insert(key, Item::Table(Table::new()));
            }
            put(table.get_mut(key)?, rest, value)?;
        }
    }
    Some(())
}

fn setup_cfg(base: &str, entry: &str) -> Merge {
    let (originals, _) = test_sections(base);
    let (theirs, rest) = test_sections(entry);
    if entry.contains("pytest11") && !base.contains("pytest11") {
        Merge::Unreadable
    } else if originals.trim() == theirs.trim() {
        Merge::Same
    } else {
        Merge::Changed(format!("{rest}\n{originals}"))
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
