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

/// The paths and contents of round 1's checks.
pub fn wrapping(
    command: &str,
    options: &Options,
    git: &Git,
    start: ObjectId,
) -> Outcome<Vec<(String, String)>> {
    let words: Vec<_> =
        command.split(|c: char| c.is_whitespace() || ";&|()'\"".contains(c)).collect();
    let mut protect: BTreeSet<String> = options.protect.iter().cloned().collect();
    let (mut run, mut files) = (command.to_owned(), Vec::new());
    if !options.no_protect {
        protect.extend(TESTS.map(String::from));
        protect.extend(
            SETTINGS
                .iter()
                .filter(|(program, _)| words.contains(program))
                .map(|(_, files)| (*files).into()),
        );
        for file in git.entries(start, "")? {
            protect.extend(own_part(&file.path, &words).map(literal));
        }
        if words.contains(&"npm")
            && let Some(scripts) = scripts(git, start)?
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

/// The part of a file's path that is a package's folder of tests, or a check that `words` name.
fn own_part<'a>(path: &'a Path, words: &[&str]) -> Option<&'a Path> {
    let holds_tests = |folder: &&Path| {
        (folder.ends_with("tests") || folder.ends_with("test")) && !folder.ends_with("src/tests")
    };
    let is_named = |part: &&Path| {
        let lower = part.to_string_lossy().to_lowercase();
        words.iter().any(|word| Path::new(word.trim_start_matches("./")) == *part)
            && SIGNS.iter().any(|sign| lower.contains(sign))
    };
    path.ancestors().skip(1).find(holds_tests).or_else(|| path.ancestors().find(is_named))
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
