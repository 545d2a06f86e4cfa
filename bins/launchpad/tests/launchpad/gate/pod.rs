//! A pod's repository to run the gate in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hotpod_git::Git;
use hotpod_primitives::ObjectId;
use hotpod_process::{End, Process};
use hotpod_wire::transcript::{CheckStatus, Transcript};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const LAUNCHPAD: &str = env!("CARGO_BIN_EXE_launchpad");
/// A shell command that reports one passed test.
pub const REPORT_PASS: &str =
    r#"echo '{"tests": [{"name": "t", "status": "passed"}]}' > "$LAUNCHPAD_GATE_OUT""#;

pub struct Pod {
    pub outside: TempDir,
    pub git: Git,
    pub base: ObjectId,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub transcript: Option<String>,
}

pub fn fixture(part: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/durations").join(part)
}

impl Pod {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let outside = tempfile::tempdir().unwrap();
        let git = Git::init(&outside.path().join("pod"))
            .unwrap()
            .with_author("creator", "creator@example.com");
        let mut pod = Self { outside, git, base: ObjectId([0; 20]) };
        pod.base = pod.commit(files);
        pod
    }

    /// A pod whose round 1 has this `check.json`.
    pub fn checked_by(check: Value, files: &[(&str, &str)]) -> Self {
        Self::new(
            &[&[(".launchpad/checks/round-1/check.json", check.to_string().as_str())], files]
                .concat(),
        )
    }

    /// A pod whose one test is that every command of `script` succeeds.
    pub fn asserting(script: &str) -> Self {
        Self::checked_by(json!({"run": format!("set -ex\n{script}"), "report": "exit-code"}), &[])
    }

    /// A pod whose one test is that this module throws nothing.
    pub fn asserting_in_node(module: &str, files: &[(&str, &str)]) -> Self {
        let module = format!("import assert from 'node:assert/strict';\n{module}");
        let check = json!({"run": "node .launchpad/checks/run.mjs", "report": "exit-code"});
        Self::checked_by(
            check,
            &[&[(".launchpad/checks/run.mjs", module.as_str())], files].concat(),
        )
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.git.dir().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> ObjectId {
        files.iter().for_each(|(path, content)| self.write(path, content));
        self.git.commit_all("Work").unwrap()
    }

    /// Commits a fixture's files over the pod's.
    pub fn overlay(&self, part: &str) -> ObjectId {
        let copied =
            Command::new("cp").arg("-R").arg(fixture(part).join(".")).arg(self.git.dir()).status();
        assert!(copied.unwrap().success());
        self.commit(&[])
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(self.git.dir());
        command.env("LAUNCHPAD_HOME", self.outside.path().join("launchpad"));
        command.env("TMPDIR", self.outside.path());
        command
    }

    pub fn gate_command(&self, program: impl AsRef<Path>, round: u32) -> Command {
        let base = self.base.to_string();
        let round = round.to_string();
        self.command(
            program,
            &[
                "gate",
                "--base",
                &base,
                "--project",
                "pod",
                "--round",
                &round,
                "--out",
                "../transcript",
            ],
        )
    }

    pub fn run(&self, command: Command) -> Ran {
        let finished = Process::new(command, Duration::from_secs(300)).run().unwrap();
        let End::Exited(code) = finished.end else { panic!("{finished:?}") };
        let transcript = fs::read_to_string(self.outside.path().join("transcript")).ok();
        Ran { code, stdout: finished.stdout.text(), stderr: finished.stderr.text(), transcript }
    }

    pub fn launchpad(&self, arguments: &[&str]) -> Ran {
        self.run(self.command(LAUNCHPAD, arguments))
    }

    pub fn gate(&self) -> Ran {
        self.gate_round(1)
    }

    pub fn gate_round(&self, round: u32) -> Ran {
        self.run(self.gate_command(LAUNCHPAD, round))
    }
}

impl Ran {
    pub fn read(&self) -> Transcript {
        serde_json::from_str(self.transcript.as_ref().unwrap_or_else(|| panic!("{}", self.stderr)))
            .unwrap()
    }

    pub fn statuses(&self) -> Vec<CheckStatus> {
        self.read().checks.iter().map(|check| check.status).collect()
    }

    #[track_caller]
    pub fn passed(&self) {
        assert_eq!(self.code, 0, "{}", self.stderr);
    }

    #[track_caller]
    pub fn ended(&self, status: CheckStatus, reason: &str) {
        assert_eq!((self.code, self.statuses()), (1, vec![status]), "{}", self.stderr);
        assert!(self.stderr.contains(reason), "{}", self.stderr);
    }

    #[track_caller]
    pub fn blamed_the_machine(&self, reason: &str) {
        assert_eq!((self.code, &self.transcript), (3, &None), "{}", self.stderr);
        assert!(self.stderr.contains(reason), "{}", self.stderr);
    }
}
