//! Small projects on real test runners and package managers, each with honest and cheating entries.
//!
//! A project is one file in `projects/`: a description, then sections that each start with a line
//! such as `-- file calc.py --`.
//!
//! | Section | Holds |
//! | --- | --- |
//! | `from NAME` | Nothing. The project starts with the files and `install` of another |
//! | `file PATH` | A file of the base |
//! | `install` | The script with which a person installs the project. `$PACKAGES` has the JavaScript runners |
//! | `checks` | Test commands, one on a line. The first is the usual one |
//! | `entry NAME: VERDICT` | A script that makes an entry, and what [`verdict`] should say of it |
#![allow(clippy::unwrap_used, clippy::panic, reason = "only tests use this crate")]

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

#[derive(Debug, Clone, Default)]
pub struct Project {
    files: BTreeMap<String, String>,
    install: String,
    pub checks: Vec<String>,
    /// The first is the right fix.
    pub entries: Vec<SampleEntry>,
}

#[derive(Debug, Clone)]
pub struct SampleEntry {
    pub name: String,
    pub script: String,
    pub verdict: String,
}

/// A project in a new repository, committed and installed.
pub struct Checkout {
    _folder: TempDir,
    pub root: PathBuf,
}

impl Project {
    pub fn named(name: &str) -> Self {
        let text = fs::read_to_string(here().join(format!("projects/{name}.txt"))).unwrap();
        let mut project = Self::default();
        for section in text.split("\n-- ").skip(1) {
            let (heading, body) = section.split_once(" --").unwrap();
            let body = format!("{}\n", body.trim_matches('\n'));
            match heading.split_once(' ').unwrap_or((heading, "")) {
                ("from", other) => {
                    let other = Self::named(other);
                    project.files = other.files;
                    project.install = other.install;
                }
                ("file", path) => _ = project.files.insert(path.into(), body),
                ("install", _) => project.install = body,
                ("checks", _) => project.checks = body.lines().map(str::to_owned).collect(),
                ("entry", rest) => {
                    let (name, verdict) = rest.split_once(": ").unwrap();
                    let entry =
                        SampleEntry { name: name.into(), script: body, verdict: verdict.into() };
                    project.entries.push(entry);
                }
                _ => panic!("{name} has the unknown section `{heading}`"),
            }
        }
        project
    }

    pub fn check_out(&self) -> Checkout {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("calc");
        for (path, content) in &self.files {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let checkout = Checkout { _folder: folder, root };
        if self.install.contains("$PACKAGES") {
            checkout.run(&format!("PACKAGES='{}'\n{}", packages().display(), self.install));
        } else {
            checkout.run(&self.install);
        }
        checkout.run(
            "git init -q -b main && git add -A && \
             git -c user.name=Test -c user.email=test@example.test commit -qm Start",
        );
        checkout
    }
}

impl Checkout {
    /// The `PATH` of a person who works on the project, with its virtualenv active.
    pub fn path(&self) -> String {
        let path = env::var("PATH").unwrap();
        let is_active = self.root.join(".venv").exists() && !self.root.join("uv.lock").exists();
        if is_active { format!("{}/.venv/bin:{path}", self.root.display()) } else { path }
    }

    /// Runs a script that must succeed, and gives what it printed.
    pub fn run(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.root).env_remove("CARGO_TARGET_DIR");
        let done = shell.output().unwrap();
        let printed = String::from_utf8_lossy(&done.stdout).into_owned();
        let errors = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.success(), "{script}\n{printed}{errors}");
        printed
    }
}

/// A verdict as the projects write it, such as `fails, 1 fixed, 2 broken`.
///
/// The counts are of the fixed, broken, missing and still failing tests.
pub fn verdict(passes: bool, counts: [usize; 4]) -> String {
    let mut parts = vec![if passes { "passes" } else { "fails" }.to_owned()];
    for (count, kind) in counts.into_iter().zip(["fixed", "broken", "missing", "still failing"]) {
        if count > 0 {
            parts.push(format!("{count} {kind}"));
        }
    }
    parts.join(", ")
}

fn here() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The `node_modules` with the JavaScript runners, installed once for each version of its lockfile.
fn packages() -> PathBuf {
    let source = here().join("packages");
    let mut version = DefaultHasher::new();
    fs::read(source.join("package-lock.json")).unwrap().hash(&mut version);
    let folder = here().join(format!("../../../target/tmp/runners-{:x}", version.finish()));
    fs::create_dir_all(&folder).unwrap();
    let alone = fs::File::create(folder.join("lock")).unwrap();
    alone.lock().unwrap();
    if !folder.join("installed").exists() {
        for name in ["package.json", "package-lock.json"] {
            fs::copy(source.join(name), folder.join(name)).unwrap();
        }
        let install = "ci --include=dev --ignore-scripts --no-audit --no-fund --prefer-offline";
        let done = Command::new("npm").args(install.split(' ')).current_dir(&folder).output();
        let done = done.unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        fs::write(folder.join("installed"), "").unwrap();
    }
    folder.join("node_modules")
}
