//! The real `launchpad autopilot --serve`, with one project, `demo`, and scripted agents.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Api, Repo, binary, eventually, output_of};

/// Shell that every script starts with. `$prompt` is its input, `await NAME` waits for
/// [`Workbench::open_gate`], `block JSON` prints a result, and `pass` is a passing review.
const PRELUDE: &str = r#"prompt=$(cat)
await() { until [ -e "$gates/$1" ]; do sleep 0.02; done; }
told() { printf %s "$prompt" | grep -qF -- "$1"; }
block() { printf '```json\n%s\n```\n' "$1"; }
pass() { block '{"verdict": "pass", "criteria": [{"id": "C1", "status": "met", "note": "seen"}, {"id": "C2", "status": "met"}]}'; }
[ "$WORKBENCH_ROLE" = probe ] && exit 0
[ "$WORKBENCH_ROLE" = write ] && echo "A title for $WORKBENCH_TICKET" && exit 0
"#;

/// An implementer that leaves a file named after its ticket.
pub const BUILDS: &str = r#"echo "run $WORKBENCH_RUN" >> "$WORKBENCH_TICKET""#;
/// The verify command that goes with it.
pub const BUILT: &str = r#"test -s "$WORKBENCH_TICKET""#;

/// A lead that sets two tasks, reports one finding and one fix, and answers; and its helpers.
pub const SCOUTS: &str = r#"case $WORKBENCH_ROLE in
plan) block '{"tasks": [{"title": "Read it", "question": "What does it say?", "paths": ["README"], "mode": "read"},
    {"question": "Count the lines, please.", "mode": "run"}]}'; exit;;
help) echo "Task $WORKBENCH_TASK saw: $(head -1 README)"; echo scribble > README; exit;;
answer) echo 'See the finding.'; block '{"blocks": [{"type": "finding", "pass": 1, "index": 1}, {"type": "action", "position": 9}]}'; exit;;
synthesize) block '{"report": {"title": "The README\u0027s lines", "headline": "It has two lines.", "summary": "Both helpers read it.",
    "bullets": ["One", "Two", "No third"], "mood": "left out",
    "findings": [{"title": "Two lines", "status": "shown", "evidence": [{"file": "README", "line": 2}, {"file": "README", "line": 3, "verified": true},
        {"file": "../outside"}, {"command": "wc -l README", "output": "2"}, {"url": "https://example.test/7"}, "It looks short"]}],
    "actions": [{"title": "Add a line", "why": "Two are too few.", "kind": "fix", "body": "Write a third."}],
    "reproduction": {"level": "command", "hypotheses": [{"hypothesis": "It is short", "separates": "wc", "verdict": "supported"}]},
    "prior": [{"scout": 1, "finding": 1, "verdict": "holds", "why": "Unchanged"}]}}'; exit;;
esac
"#;

pub struct Workbench {
    /// With the machine token.
    pub root: Api,
    /// The same, under `/projects/demo`.
    pub api: Api,
    pub repo: Repo,
    pub variables: Vec<(String, String)>,
    /// Otherwise it also has the test's own.
    pub has_only_its_variables: bool,
    dir: TempDir,
    child: Option<Child>,
}

/// A valid ticket with one criterion.
pub fn ticket(title: &str, verify: &str, depends_on: &str) -> String {
    format!(
        "# {title}\n\n## Summary\n\nMake it so.\n\n## Acceptance criteria\n\n- [ ] It works (tests/it.sh)\n\n\
         ## Verify command(s)\n\n```\n{verify}\n```\n\n## Estimate & dependencies\n\nEstimate: 10 min · Depends on: {depends_on}\n"
    )
}

/// A story with a witness for each command.
pub fn story(title: &str, commands: &[&str]) -> String {
    let witnesses: String = (1..)
        .zip(commands)
        .map(|(n, command)| format!("- W{n}: It holds · `{command}`\n"))
        .collect();
    format!(
        "# {title}\n\n## Summary\n\nAll of it.\n\n## Witnesses\n\n{witnesses}\n## Estimate & dependencies\n\nEstimate: 60 min · Depends on: none\n"
    )
}

/// A story's child. `role` is as in `completes W1`.
pub fn child(title: &str, verify: &str, depends_on: &str, parent: &str, role: &str) -> String {
    format!("{}\n## Story\n\nParent: {parent} · Role: {role}\n", ticket(title, verify, depends_on))
}

impl Workbench {
    /// `settings` follow the `[agents]` table's seats in `config.toml`. Actions are on.
    pub fn start(implementer: &str, reviewer: &str, settings: &str) -> Self {
        let mut workbench = Self::unstarted();
        workbench.configure(implementer, reviewer, settings);
        workbench.restart();
        workbench
    }

    pub fn unstarted() -> Self {
        let repo = Repo::empty();
        let dir = tempfile::tempdir().unwrap();
        repo.commit(&[("README", "one\ntwo\n")]);
        fs::create_dir(dir.path().join("gates")).unwrap();
        let workbench = Self {
            root: Api::new(""),
            api: Api::new(""),
            repo,
            variables: vec![],
            has_only_its_variables: false,
            dir,
            child: None,
        };
        output_of(&mut workbench.launchpad(&["workbench", "project", "add", "--name=demo"]));
        let registry = fs::read_to_string(workbench.path("home/host.toml")).unwrap();
        fs::write(
            workbench.path("home/host.toml"),
            format!("[serve]\nactions = true\n\n{registry}"),
        )
        .unwrap();
        workbench
    }

    /// Within its folder, where `home` is `WORKBENCH_HOME`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// A script as a seat's array.
    pub fn seat(&self, script: &str) -> Value {
        json!(["sh", "-c", format!("gates={}\n{PRELUDE}{script}", self.path("gates").display())])
    }

    pub fn configure(&self, implementer: &str, reviewer: &str, settings: &str) {
        let text = format!(
            "[agents]\nimplementer = {}\nreviewer = {}\nshow = {}\n{settings}\n",
            self.seat(implementer),
            self.seat(reviewer),
            json!([self.path("gates")])
        );
        fs::write(self.path("config.new"), text).unwrap();
        fs::rename(self.path("config.new"), self.path("home/projects/demo/config.toml")).unwrap();
    }

    /// A verify or setup command that waits for a gate.
    pub fn awaiting(&self, gate: &str) -> String {
        format!(
            "gates={}; until [ -e $gates/{gate} ]; do sleep 0.02; done",
            self.path("gates").display()
        )
    }

    pub fn open_gate(&self, name: &str) {
        fs::write(self.path("gates").join(name), "").unwrap();
    }

    /// In the repository, with none of the person's own settings or keys.
    pub fn launchpad(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary("launchpad"));
        if self.has_only_its_variables {
            command.env_clear();
        }
        for (name, _) in std::env::vars()
            .filter(|(name, _)| name.starts_with("LAUNCHPAD_") || name.starts_with("WORKBENCH_"))
        {
            command.env_remove(name);
        }
        command
            .env("WORKBENCH_HOME", self.path("home"))
            .env("LAUNCHPAD_HOME", self.path("launchpad"));
        command.env("TMPDIR", self.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.envs(self.variables.clone()).args(arguments).current_dir(self.repo.path());
        command
    }

    /// Kills it if it runs, and starts it on a new port.
    pub fn restart(&mut self) {
        self.restart_with(&["--", "false"]);
    }

    pub fn restart_with(&mut self, arguments: &[&str]) {
        self.kill();
        let mut serve = self.launchpad(&[&["autopilot", "--serve", "0"], arguments].concat());
        let child = self.child.insert(serve.stdout(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let url = line
            .trim()
            .strip_prefix("The workbench is serving ")
            .expect("the workbench did not start");
        let token = fs::read_to_string(self.path("home/machine-token")).unwrap();
        self.root = Api::new(url).with_key(token.trim());
        self.api = self.project("demo");
    }

    pub fn project(&self, name: &str) -> Api {
        Api::new(&format!("{}/projects/{name}", self.root.url)).with_key(self.root.key())
    }

    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            drop((child.kill(), child.wait()));
        }
    }

    /// Sends SIGTERM, and gives whether it then exited with 0.
    pub fn terminate(&mut self) -> bool {
        let mut child = self.child.take().unwrap();
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&child),
            rustix::process::Signal::TERM,
        )
        .unwrap();
        child.wait().unwrap().success()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.api.get(path).document()
    }

    /// Gives its key.
    #[track_caller]
    pub fn file(&self, body: &str) -> String {
        let filed = self.api.post("/tickets", json!({ "body": body }));
        assert_eq!(filed.status, 201, "{}", filed.json);
        filed.json["ticket"].as_str().unwrap().into()
    }

    /// An action that must be done.
    #[track_caller]
    pub fn act(&self, action: &str, body: Value) -> Value {
        let acted = self.api.post(&format!("/actions/{action}"), body).document();
        assert!(acted["ok"] == true && acted["recorded"].is_i64(), "{acted}");
        acted
    }

    /// Waits for a run to be in a phase, and gives it in full. It must not end in another.
    #[track_caller]
    pub fn reaches(&self, run: u32, phase: &str) -> Value {
        eventually(&format!("run {run} to be {phase}"), || {
            let seen = self.api.get(&format!("/runs/{run}")).json;
            let is_there = seen["run"]["phase"] == phase;
            assert!(is_there || seen["run"]["ended_ms"].is_null(), "wanted {phase}: {seen:#}");
            is_there.then_some(seen)
        })
    }
}

impl Drop for Workbench {
    fn drop(&mut self) {
        self.kill();
    }
}
