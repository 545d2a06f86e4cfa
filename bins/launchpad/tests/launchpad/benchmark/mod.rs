//! `launchpad benchmark`, on small histories, with scripts in place of models.

mod answers;
mod export;
mod mining;
mod running;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hotpod_testkit::{Repo, output_of};
use serde_json::Value;
use tempfile::TempDir;

const UNITTEST: &str = "python3 -m unittest";
/// Writes the function that its task names, if that multiplies by less than `$BELOW`.
const SOLVER: &str = r#"n=$(sed -n 's/^Multiply by \([0-9]*\).*/\1/p'); echo "Working on $n"
    if [ "$n" -lt "$BELOW" ]; then r=$n; else r=0; fi
    printf '\ndef times_%s(x):\n    return x * %s\n' "$n" "$r" >> calc.py"#;

/// A person with a repository, and a folder for everything else.
struct Person {
    repo: Repo,
    dir: TempDir,
}

impl Person {
    fn new() -> Self {
        Self { repo: Repo::empty(), dir: TempDir::new().unwrap() }
    }

    /// With a Python project whose history has a task for each of `factors`.
    fn with_calculator(factors: &[u32]) -> Self {
        let person = Self::new();
        let files = [
            (".gitignore", "__pycache__/\ndist/\n.env\n"),
            ("pyproject.toml", "[project]\nname = 'calc'\n"),
            ("calc.py", "def same(x):\n    return x\n"),
            ("tests/__init__.py", ""),
            ("tests/test_same.py", &unittest("calc.same(1) == 1")),
        ];
        person.commit("Start", &files);
        for factor in factors {
            person.add_factor(*factor);
        }
        person
    }

    fn add_factor(&self, factor: u32) -> String {
        let function = format!(
            "\ndef times_{factor}(value_to_scale):\n    return value_to_scale * {factor}  # the fix\n"
        );
        let test = unittest(&format!("calc.times_{factor}(10) == {factor}0  # the hidden test"));
        let files = [
            ("calc.py", self.read("calc.py") + &function),
            (&*format!("tests/test_{factor}.py"), test),
        ];
        let files = files.each_ref().map(|(path, text)| (*path, text.as_str()));
        self.commit(&format!("Multiply by {factor} (#{factor})\n\nSigned-off-by: tester"), &files)
    }

    fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        self.repo.commit(files);
        self.repo.git(&["commit", "--amend", "--allow-empty", "--message", message]);
        self.repo.git(&["rev-parse", "HEAD"])
    }

    fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.repo.path().join(path)).unwrap()
    }

    fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.repo.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn task_folder(&self, task: &Value) -> PathBuf {
        self.repo.path().join(".git/benchmark/tasks").join(task["id"].as_str().unwrap())
    }

    /// The text of each file called `name` in any attempt's folder.
    fn attempt_files(&self, name: &str) -> Vec<String> {
        let all = walkdir::WalkDir::new(self.repo.path().join(".git/benchmark/attempts"));
        let named = all.into_iter().flatten().filter(|file| file.file_name() == name);
        named.map(|file| self.read(file.path())).collect()
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_launchpad"));
        command.arg("benchmark").args(words).current_dir(self.repo.path()).stdin(Stdio::null());
        let own_bin = self.repo.path().join(".venv/bin");
        command.env("PATH", format!("{}:{}", own_bin.display(), std::env::var("PATH").unwrap()));
        command.env("LAUNCHPAD_HOME", self.dir.path().join("home"));
        command
    }

    #[track_caller]
    fn json(&self, words: &[&str]) -> Value {
        serde_json::from_slice(&output_of(self.command(words).arg("--json"))).unwrap()
    }

    #[track_caller]
    fn mine(&self, check: &str) -> Value {
        self.json(&["mine", "--check", check])
    }

    #[track_caller]
    fn run(&self, words: &[&str]) -> Value {
        self.json(&[&["run", "--yes"], words].concat())
    }

    /// Runs the built-in agents, which must solve all `tasks` and none.
    #[track_caller]
    fn holds_yardsticks(&self, tasks: u64) {
        let result = self.run(&["--agent=reference", "--agent=nothing"]);
        assert_eq!(score(&result, "reference"), (tasks, tasks), "{result:#}");
        assert_eq!(score(&result, "nothing"), (0, tasks), "{result:#}");
    }

    #[track_caller]
    fn fails(&self, words: &[&str], exit: i32, says: &[&str]) {
        let output = self.command(words).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(exit), "{error}");
        assert!(says.iter().all(|part| error.contains(part)), "{error}");
    }
}

fn unittest(claim: &str) -> String {
    format!(
        "import os, unittest\nimport calc\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n        assert {claim}\n"
    )
}

fn solver(name: &str, below: u32) -> String {
    format!("--agent={name}=BELOW={below}; {SOLVER}")
}

/// How many attempts of an agent solved their task, and how many there are.
#[track_caller]
fn score(result: &Value, name: &str) -> (u64, u64) {
    let agents = result["agents"].as_array().unwrap();
    let agent = agents.iter().find(|agent| agent["name"] == name).unwrap();
    (agent["solved"].as_u64().unwrap(), agent["attempts"].as_u64().unwrap())
}

fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}
