//! `launchpad bakeoff`, with scripts in place of models.

mod entries;
mod environment;
mod mishaps;
mod verdicts;

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hotpod_testkit::{Repo, binary, eventually, output_of};
use serde_json::Value;
use tempfile::TempDir;

/// Gives 9 to an entry with a file named `tidy`, and 4 to the rest.
const JUDGE: &str = r#"
import { existsSync, readFileSync, writeFileSync } from "node:fs";
const sheet = JSON.parse(readFileSync("scores.json", "utf8"));
for (const [label, row] of Object.entries(sheet)) {
  const score = existsSync(`entries/${label}/tidy`) ? 9 : 4;
  Object.assign(row, { scores: row.scores.map(() => score), good: "<b>Works</b>", fix: "Handle the empty case.", reason: "Read." });
}
writeFileSync("scores.json", JSON.stringify(sheet));
"#;

/// A person with a repository, and a folder for everything else.
struct Person {
    repo: Repo,
    dir: TempDir,
    variables: Vec<(&'static str, OsString)>,
}

impl Person {
    fn of(repo: Repo) -> Self {
        binary("hotpod-server");
        let person = Self { repo, dir: TempDir::new().unwrap(), variables: Vec::new() };
        ["tmp", "bin"].iter().for_each(|name| fs::create_dir(person.path(name)).unwrap());
        fs::write(person.path("judge.mjs"), JUDGE).unwrap();
        person
    }

    fn with(files: &[(&str, &str)]) -> Self {
        let repo = Repo::empty();
        repo.commit(files);
        Self::of(repo)
    }

    /// With a variable in their shell.
    fn having(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn write(&self, file: &str, text: &str) {
        let file = self.repo.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    fn install(&self, program: &str, script: &str) {
        let file = self.path("bin").join(program);
        fs::write(&file, script).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn judge(&self) -> String {
        format!("--judge=reader=node {}", self.path("judge.mjs").display())
    }

    fn command(&self, words: &[&str]) -> Command {
        self.in_words(&[words, &["--json"]].concat())
    }

    fn in_words(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_launchpad"));
        command.args(words).current_dir(self.repo.path()).stdin(Stdio::null());
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.env("LAUNCHPAD_HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command.env("PATH", path).envs(self.variables.clone());
        command
    }

    #[track_caller]
    fn json(&self, words: &[&str]) -> Value {
        serde_json::from_slice(&output_of(&mut self.command(words))).unwrap()
    }

    /// Plays a bake-off, which must leave the person's files alone, and none of its own behind.
    #[track_caller]
    fn bakeoff(&self, words: &[&str]) -> Value {
        let before = self.state();
        let result = self.json(&[&["bakeoff"], words, &["--yes"]].concat());
        assert_eq!(self.state(), before);
        for folder in ["tmp", "home/work"] {
            assert_eq!(self.path(folder).read_dir().unwrap().count(), 0, "{folder}");
        }
        result
    }

    /// Plays one, whose export must hold.
    #[track_caller]
    fn exported(&self, words: &[&str]) -> Value {
        let result = self.bakeoff(words);
        let export = result["export"].as_str().unwrap();
        assert!(!Path::new(export).exists());
        assert_eq!(
            self.json(&["verify", export])["winner"]["agent"],
            result["winner"],
            "{result:#}"
        );
        result
    }

    /// What is saved of the first bake-off.
    fn record(&self) -> Option<Value> {
        let saved = fs::read(self.repo.path().join(".git/bakeoffs/1/bakeoff.json")).ok()?;
        serde_json::from_slice(&saved).ok()
    }

    fn wait_for_file_of(&self, agent: &str, file: &str) {
        eventually("an agent to begin", || {
            let folder = Path::new(self.record()?["scratch"].as_str()?).join("agents").join(agent);
            folder.join("written").join(file).exists().then_some(())
        });
    }

    /// The paths that an entry of the first bake-off changed.
    fn changed_by(&self, agent: &str) -> String {
        let branch = format!("bakeoff/1/{agent}");
        let changed =
            self.repo.git(&["diff", "--name-only", "--no-renames", &format!("{branch}~"), &branch]);
        changed.replace('\n', " ")
    }

    #[track_caller]
    fn fails(&self, words: &[&str], exit: i32, says: &str) {
        let output = self.command(&[&["bakeoff"], words].concat()).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(exit) && error.contains(says), "{words:?}: {error}");
    }

    fn state(&self) -> [String; 3] {
        [&["status", "--porcelain", "--branch", "--ignored"][..], &["diff"], &["diff", "--cached"]]
            .map(|words| self.repo.git(words))
    }

    fn branches(&self) -> String {
        self.repo
            .git(&["branch", "--list", "--format=%(refname:short)", "bakeoff/*"])
            .replace('\n', " ")
    }
}

fn entry<'a>(result: &'a Value, name: &str) -> &'a Value {
    result["entries"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()
}

#[track_caller]
fn assert_ended(result: &Value, name: &str, verdict: &str, note: &str) {
    let entry = entry(result, name);
    assert!(entry["verdict"] == verdict && entry["notes"].to_string().contains(note), "{entry:#}");
}

fn report(result: &Value) -> String {
    fs::read_to_string(result["report"].as_str().unwrap()).unwrap()
}
