//! Every file under the checks folder at one commit.

use std::collections::BTreeMap;

use hotpod_primitives::{Digest, path_number};
use serde::{Deserialize, Serialize};

use crate::report::by_utf16;
use crate::text::quoted;
use crate::{CHECKS_DIR, Check, Recipe, is_within};

#[derive(Debug, Clone, Default)]
pub struct Harness {
    /// In the digest's order.
    files: Vec<(String, Vec<u8>)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HarnessFile {
    pub path: String,
    pub sha256: Digest,
    pub size: usize,
}

impl Harness {
    /// Paths run from the repository's root. Files outside the checks folder are dropped.
    pub fn from_files(mut files: Vec<(String, Vec<u8>)>) -> Self {
        files.retain(|(path, _)| is_within(path, CHECKS_DIR));
        files.sort_by(|(one, _), (other, _)| by_utf16(one, other));
        Self { files }
    }

    /// `harnessDigest`.
    pub fn digest(&self) -> Digest {
        Digest::of_parts(
            self.contents().flat_map(|(path, bytes)| [path.as_bytes(), b"\0", bytes, b"\0"]),
        )
    }

    pub fn files(&self) -> Vec<HarnessFile> {
        let file = |(path, bytes): (&str, &[u8])| HarnessFile {
            path: path.into(),
            sha256: Digest::of(bytes),
            size: bytes.len(),
        };
        self.contents().map(file).collect()
    }

    pub fn contents(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    /// Whether any file holds this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.contents().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
    }

    /// False only if every import in every script plainly names a path or one of Node's own modules.
    pub fn may_import_packages(&self) -> bool {
        let mut scripts = self.contents().filter(|(path, _)| !path.ends_with(".md"));
        scripts.any(|(_, bytes)| {
            let source = String::from_utf8_lossy(bytes);
            let pieces = || source.split(['"', '\'']);
            let names_package = |(before, name): (&str, &str)| {
                ["from", "import"].iter().any(|word| before.trim_end().ends_with(word))
                    && !name.starts_with('.')
                    && !name.starts_with("node:")
            };
            source.contains("import(") || pieces().zip(pieces().skip(1)).any(names_package)
        })
    }

    /// The checks of rounds 1 to `up_to_round`, in order. A round without one is left out.
    pub fn checks(&self, up_to_round: u32) -> Vec<Check> {
        let found = self.contents().filter_map(|(path, bytes)| {
            let folder = path.strip_suffix("/check.json")?.rsplit_once("/round-")?.1;
            let round = path_number(folder).filter(|round| (1..=up_to_round).contains(round))?;
            (path == Check::path(round)).then(|| Check::read(round, bytes))
        });
        let mut checks: Vec<_> = found.collect();
        checks.sort_by_key(|check| check.round);
        checks
    }

    /// The path and text of the script that a round's check runs, if its command is `node <script>`.
    pub fn node_script(&self, round: u32) -> Option<(&str, &[u8])> {
        let recipe = self.checks(round).pop().filter(|check| check.round == round)?.recipe.ok()?;
        let script = recipe.run.trim().strip_prefix("node ")?.trim().trim_start_matches("./");
        let is_javascript = [".mjs", ".cjs", ".js"].iter().any(|end| script.ends_with(end));
        self.contents().find(|(path, _)| is_javascript && *path == script)
    }

    /// Why `round` cannot open with these checks: no entry could pass them.
    pub fn problems(&self, round: u32) -> Vec<String> {
        let checks = self.checks(round);
        let mut problems = Vec::new();
        if !checks.iter().any(|check| check.round == round) {
            let path = Check::path(round);
            problems.push(match self.spelt_otherwise(&path) {
                Some(found) => {
                    format!("{} must be named {path}, in that letter case", quoted(found))
                }
                None => format!("round {round} has no checks; commit {path}"),
            });
        }
        for check in checks {
            let about = |problem| format!("{}: {problem}", Check::path(check.round));
            match &check.recipe {
                Ok(recipe) => problems.extend(self.obstacles(recipe).into_iter().map(about)),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        problems
    }

    fn obstacles(&self, recipe: &Recipe) -> Vec<String> {
        let misspelt = words(&recipe.run).filter_map(|word| {
            let found =
                self.spelt_otherwise(&word.replace('\\', "/")).filter(|found| *found != word)?;
            Some(format!(
                "`run` names {}, which on Linux must be spelt {}",
                quoted(word),
                quoted(found)
            ))
        });
        let mut obstacles: Vec<_> = misspelt.take(10).collect();
        if recipe.tests.as_ref().is_some_and(|tests| tests.is_empty()) {
            obstacles
                .push("`tests` is empty, so nothing can pass; list the tests or remove it".into());
        }
        obstacles
    }

    /// The file at `path`, else one that differs from it in letter case alone.
    fn spelt_otherwise(&self, path: &str) -> Option<&str> {
        let path = path.trim_start_matches("./");
        let paths = || self.contents().map(|(found, _)| found);
        paths()
            .find(|found| *found == path)
            .or_else(|| paths().find(|found| found.eq_ignore_ascii_case(path)))
    }

    /// Scripts that were saved on Windows, as Linux can run them.
    ///
    /// Only those that a `run` reaches by name are here: any other file may be a test's input,
    /// whose bytes matter.
    pub fn repaired_scripts(&self, up_to_round: u32) -> BTreeMap<&str, Vec<u8>> {
        let recipes = self.checks(up_to_round).into_iter().filter_map(|check| check.recipe.ok());
        let mut callers: Vec<String> =
            recipes.flat_map(|recipe| recipe.setup.into_iter().chain([recipe.run])).collect();
        let mut unreached = BTreeMap::<_, Vec<_>>::new();
        self.contents().for_each(|file| unreached.entry(file_name(file.0)).or_default().push(file));
        let mut repaired = BTreeMap::new();
        while let Some(caller) = callers.pop() {
            for (path, bytes) in
                words(&caller).filter_map(|word| unreached.remove(file_name(word))).flatten()
            {
                let (text, _, false) = encoding_rs::UTF_8.decode(bytes) else { continue };
                let opening = text.lines().next().filter(|line| line.starts_with("#!"));
                let is_shell = path.ends_with(".sh")
                    || opening.is_some_and(|line| words(line).any(|word| word.ends_with("sh")));
                let text = if is_shell {
                    callers.push(text.to_string());
                    text.replace("\r\n", "\n")
                } else if opening.is_some() {
                    text.replacen("\r\n", "\n", 1)
                } else {
                    continue;
                };
                if text.as_bytes() != bytes {
                    repaired.insert(path, text.into_bytes());
                }
            }
        }
        repaired
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A shell command's words, without their quotes or a leading `./`.
pub(crate) fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|c: char| c.is_whitespace() || "\"'`;&|<>()=".contains(c));
    words.map(|word| word.trim_start_matches("./")).filter(|word| !word.is_empty())
}
