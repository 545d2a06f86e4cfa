//! Makes a pod's `check.json` of one command, guarding whatever decides what that command tests.

use std::collections::BTreeSet;
use std::path::Path;

use hotpod_git::Git;
use hotpod_pods::{CHECKS_DIR, Check, Tool};
use hotpod_primitives::ObjectId;
use serde_json::{Value, json};

use super::options::Options;
use super::rust_tests::{self, quoted};
use crate::failure::Outcome;
use crate::templates::{TESTS, Template};

/// A file that the command names is the check's own if its name holds one of these.
const SIGNS: [&str; 4] = ["test", "check", "spec", "verify"];
/// Programs, and the settings through which an entry could have them run nothing.
const SETTINGS: [(&str, &str); 5] = [
    ("cargo", ".cargo"),
    ("make", "{GNUmakefile,Makefile,makefile}"),
    ("just", "{justfile,Justfile}"),
    ("npm", "{.npmrc,jest.config.*,vitest.config.*}"),
    ("npx", "{.npmrc,jest.config.*,vitest.config.*}"),
];

/// Each file from which pytest, tox or nox takes settings. One line there can deselect every test.
const PYTHON_SETTINGS: &str = "**/{pyproject.toml,setup.cfg,tox.ini,tox.toml,noxfile.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml}";

/// The paths and contents of round 1's checks.
pub fn wrapping(
    command: &str,
    options: &Options,
    git: &Git,
    start: ObjectId,
) -> Outcome<Vec<(String, String)>> {
    let (words, scripts) = (words_of(command), scripts(git, start)?);
    let named = with_scripts(&words, scripts.as_ref());
    let mut protect: BTreeSet<String> = options.protect.iter().cloned().collect();
    let (mut run, mut files) = (command.to_owned(), Vec::new());
    if !options.no_protect {
        protect.extend(TESTS.map(String::from));
        protect.extend(
            SETTINGS
                .iter()
                .filter(|(program, _)| named.contains(program))
                .map(|(_, files)| (*files).into()),
        );
        for file in git.entries(start, "")? {
            // By its tests, because a script or a Makefile may be what starts their runner.
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            if name.ends_with(".py") && (name.starts_with("test") || name.ends_with("_test.py")) {
                protect.insert(PYTHON_SETTINGS.into());
            }
            protect.extend(own_part(&file.path, &named).map(literal));
        }
        if words.contains(&"npm")
            && let Some(scripts) = &scripts
        {
            // The rest of package.json is the entry's to change.
            run = format!(
                "npm pkg set --json {} || exit; {run}",
                quoted(&format!("scripts={scripts}"))
            );
        }
        if words.contains(&"cargo") {
            let file = format!("{CHECKS_DIR}/round-1/rust-tests.sh");
            run = format!("sh {file} || exit; {run}");
            files.push((file, rust_tests::script(git, start)?));
        }
    }
    let template = if words.contains(&"cargo") { Template::Rust } else { Template::Node };
    let mut check = template.wrapping(&run);
    if let Some(keys) = check.as_object_mut() {
        let tools: Vec<_> = Tool::first_of(command).into_iter().map(|tool| tool.name).collect();
        keys.insert("name".into(), json!(format!("{command:.200}")));
        keys.insert("protect".into(), json!(protect));
        keys.insert("tools".into(), json!(tools));
    }
    files.push((Check::path(1), format!("{check:#}\n")));
    Ok(files)
}

fn words_of(command: &str) -> Vec<&str> {
    let words = command.split(|c: char| c.is_whitespace() || ";&|()<>='\"".contains(c));
    words.filter(|word| !word.is_empty()).collect()
}

/// `words`, and those of each script of `package.json` that they lead to.
fn with_scripts<'a>(words: &[&'a str], scripts: Option<&'a Value>) -> Vec<&'a str> {
    let runs_scripts = ["npm", "pnpm", "yarn", "bun"].iter().any(|runner| words.contains(runner));
    let (mut all, mut open) = (Vec::new(), words.to_vec());
    while let Some(word) = open.pop() {
        if !all.contains(&word) {
            all.push(word);
            let name = if word == "t" { "test" } else { word };
            for stage in ["pre", "", "post"].iter().filter(|_| runs_scripts) {
                let script = scripts.and_then(|all| all.get(format!("{stage}{name}"))?.as_str());
                open.extend(script.into_iter().flat_map(words_of));
            }
        }
    }
    all
}

/// The part of a file's path that is a package's folder or file of tests, or a check that `words` name.
fn own_part<'a>(path: &'a Path, words: &[&str]) -> Option<&'a Path> {
    let holds_tests = |folder: &&Path| {
        (folder.ends_with("tests") || folder.ends_with("test")) && !folder.ends_with("src/tests")
    };
    let is_named = |part: &&Path| {
        // The command may change folder first, and Python names a module without its ending.
        let names = |word: &&str| {
            let word = word.trim_start_matches(['.', '/']);
            let is_module = part.extension().is_some_and(|ending| ending == "py")
                && part.with_extension("").ends_with(word.replace('.', "/"));

            let is_suffix = part.ends_with(word) && (*part == path || word.contains('/'));
            SIGNS.iter().any(|sign| word.to_lowercase().contains(sign))
                && (is_module && words.contains(&"-m") || is_suffix || Path::new(word) == *part)
        };
        words.iter().any(names)
    };
    let is_tests = path.file_stem().is_some_and(|name| name == "test" || name == "tests");
    let folder = path.ancestors().skip(1).find(holds_tests);
    folder.or_else(|| path.ancestors().find(is_named)).or(is_tests.then_some(path))
}

/// The glob that matches only `path`.
fn literal(path: &Path) -> String {
    let escaped = |c: char| if "*?[]{}".contains(c) { format!("[{c}]") } else { c.into() };
    path.to_string_lossy().chars().map(escaped).collect()
}

fn scripts(git: &Git, start: ObjectId) -> Outcome<Option<Value>> {
    let manifest = git.file(start, "package.json", 1 << 20)?;
    Ok(manifest
        .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok()?.get("scripts").cloned()))
}
