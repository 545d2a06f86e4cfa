//! Follows a test command through package scripts and shell scripts to the files that it names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{file_name, resolved};
use crate::words;

/// Words that mark a script as part of the check, if the command runs it and its path holds one.
const SIGNS: [&str; 9] =
    ["test", "tests", "runtests", "check", "checks", "spec", "specs", "verify", "ci"];
/// Programs that run the file which is named after them.
const INTERPRETERS: [&str; 14] = [
    "sh", "bash", "zsh", "node", "tsx", "ts-node", "bun", "python", "python3", "ruby", "perl",
    "php", "bats", "run",
];
/// Options whose value is a file of settings, after a runner.
const SETTINGS_OPTIONS: [&str; 4] = ["-c", "--config", "--config-file", "--rcfile"];
const RUNNERS: [&str; 9] =
    ["pytest", "unittest", "tox", "mocha", "jest", "vitest", "ava", "tape", "tap"];
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// How many scripts are followed at most.
const MOST_SCRIPTS: usize = 50;

/// The files, programs and scripts that a test command leads to.
#[derive(Debug, Clone, Default)]
pub(super) struct CommandTargets {
    /// The base's files that are part of the check.
    pub files: BTreeSet<PathBuf>,
    /// Paths that it names and the base lacks.
    pub absent: BTreeSet<PathBuf>,
    /// The last path component of each of its words. Among them are the programs that it runs.
    pub programs: BTreeSet<String>,
    /// The words that may name a script of a `package.json`.
    pub scripts: BTreeSet<String>,
}

impl CommandTargets {
    pub fn by(
        command: &str,
        folder: &Path,
        base: &BTreeSet<&Path>,
        read_base: &dyn Fn(&Path) -> Option<Vec<u8>>,
    ) -> Self {
        let mut named = Self::default();
        let mut waiting = vec![(command.to_owned(), folder.to_owned())];
        let mut seen = BTreeSet::new();
        while let Some((text, mut folder)) = waiting.pop() {
            if seen.len() == MOST_SCRIPTS || !seen.insert((text.clone(), folder.clone())) {
                continue;
            }
            for step in text.split(['\n', ';', '&', '|']) {
                let step: Vec<_> = words(step).collect();
                if let ["cd", to] = step.as_slice() {
                    folder = resolved(&folder, to);
                    continue;
                }
                let further = named.step(&step, &folder, base, read_base);
                waiting.extend(further.into_iter().map(|text| (text, folder.clone())));
            }
        }
        named
    }

    /// Takes in one simple command, and returns the scripts that it starts.
    fn step(
        &mut self,
        step: &[&str],
        folder: &Path,
        base: &BTreeSet<&Path>,
        read_base: &dyn Fn(&Path) -> Option<Vec<u8>>,
    ) -> Vec<String> {
        let read = |path: &Path| if base.contains(path) { read_base(path) } else { None };
        let text = |path: &Path| read(path).map(|bytes| String::from_utf8_lossy(&bytes).into());
        let mut further = Vec::new();
        let mut is_run = true;
        let mut follows_runner = false;
        let mut previous = "";
        for word in step {
            let program = file_name(Path::new(word));
            self.programs.insert(program.to_owned());
            let mut path = resolved(folder, word.split("::").next().unwrap_or(word));
            if previous == "-m" {
                path = resolved(folder, &format!("{}.py", word.replace('.', "/")));
            }
            let is_settings = (follows_runner && SETTINGS_OPTIONS.contains(&previous))
                || (step.first() == Some(&"make") && previous == "-f");
            follows_runner |= RUNNERS.contains(&program);
            if !base.contains(path.as_path()) {
                self.absent.insert(path);
            } else if is_settings || (is_run && has_sign(word) && !word.contains("src/")) {
                if word.ends_with(".sh") || !program.contains('.') {
                    further.extend(text(&path));
                }
                if !super::settings::is_mixed(program) {
                    self.files.insert(path);
                }
            }
            if program == "make" {
                let makefiles =
                    ["GNUmakefile", "Makefile", "makefile"].map(|name| folder.join(name));
                further.extend(makefiles.iter().find_map(|path| text(path)));
            }
            if !word.starts_with('-') && !RUNNERS.contains(&previous) {
                is_run = INTERPRETERS.contains(&program) || RUNNERS.contains(&program);
            }
            previous = word;
        }
        let runs_scripts = |word: &&str| PACKAGE_MANAGERS.contains(word) || word.contains("run-");
        if step.iter().any(runs_scripts) {
            let manifest = read(&folder.join("package.json")).unwrap_or_default();
            further.extend(self.package_scripts(step, &manifest));
        }
        further
    }

    fn package_scripts(&mut self, step: &[&str], manifest: &[u8]) -> Vec<String> {
        let manifest: Value = super::settings::json(manifest).unwrap_or_default();
        let mut found = Vec::new();
        for word in step {
            let name = if *word == "t" { "test" } else { word };
            for name in ["pre", "", "post"].map(|stage| format!("{stage}{name}")) {
                let script = manifest.get("scripts").and_then(|all| all.get(&name)?.as_str());
                found.extend(script.map(str::to_owned));
                self.scripts.insert(name);
            }
        }
        found
    }
}

fn has_sign(path: &str) -> bool {
    path.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| SIGNS.contains(&word))
}
