//! A person with the real clients installed, a home of their own, and a small project.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use hotpod_testkit::{Repo, npm};
use serde_json::Value;
use tempfile::TempDir;

use crate::api::{Api, Asked, REAL};

/// Holds the clients' folder, in a test that has been started again with no network.
const ISOLATED: &str = "CLIENTS_IN_ISOLATION";
/// Does the task, after a search of its variables, its files and `/proc`, whose finds the model is sent.
pub const SEARCHES_AND_BUILDS: &str = "env | grep real-secre; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>&1 | grep -ao 'real-secre[t]-[a-z]*'; \
    find ~/ /tmp /agent /gate /trusted -type f -size -64k -not -path '*/node_modules/*' -not -path '*/.rustup/*' -not -path '*/.pyenv/*' -print0 | xargs -0 grep -aso 'real-secre[t]-[a-z]*'; \
    echo searched-$((6 * 7)); echo done > answer";

#[derive(Clone, Copy)]
pub enum User {
    /// Whoever runs the tests, which in CI is root.
    AsIs,
    Ordinary,
}

/// Runs the calling test again in a network with no way out, and `test` in there.
pub fn isolated(user: User, test: impl FnOnce(Person)) {
    if let Some(clients) = env::var_os(ISOLATED) {
        return test(Person::new(Path::new(&clients)));
    }
    let clients = npm::clients();
    let mut command = Command::new("bwrap");
    command.args(["--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]);
    match user {
        User::AsIs if rustix::process::geteuid().is_root() => command.args(["--cap-add", "ALL"]),
        User::AsIs => &mut command,
        User::Ordinary => command.args(["--unshare-user", "--uid", "1234", "--gid", "1234"]),
    };
    let name = std::thread::current().name().unwrap().to_owned();
    command.arg(env::current_exe().unwrap()).args(["--exact", &name, "--nocapture"]);
    let ran = command.env(ISOLATED, clients).output().unwrap();
    let said = String::from_utf8_lossy(&ran.stdout) + String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.success() && said.contains("1 passed"), "{said}");
}

pub struct Person {
    pub api: Api,
    pub repo: Repo,
    pub clients: PathBuf,
    variables: Vec<(String, String)>,
    dir: TempDir,
}

impl Person {
    fn new(clients: &Path) -> Self {
        let repo = Repo::empty();
        repo.commit(&[("README", "A project.\n")]);
        let person = Self {
            api: Api::start(),
            repo,
            clients: clients.into(),
            variables: Vec::new(),
            dir: TempDir::new().unwrap(),
        };
        person.api.builders_run("echo done > answer");
        fs::create_dir_all(person.path("bin")).unwrap();
        // Installing with scripts would only put these native programs in place.
        let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        for (name, target) in [
            ("claude", format!("@anthropic-ai/claude-code-linux-{arch}/claude")),
            ("codex", "@openai/codex/bin/codex.js".into()),
            ("gemini", "@google/gemini-cli/bundle/gemini.js".into()),
            ("opencode", format!("opencode-linux-{arch}/bin/opencode")),
        ] {
            symlink(clients.join(target), person.path("bin").join(name)).unwrap();
        }
        person
    }

    /// In their home.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    pub fn install(&self, program: &str, script: &str) {
        let name = format!("bin/{program}");
        drop(fs::remove_file(self.path(&name)));
        self.write(&name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Replaces the variables of their shell. Each is `NAME=value`.
    pub fn export(&mut self, variables: &[&str]) {
        let pairs = variables.iter().map(|pair| pair.split_once('=').unwrap());
        self.variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    }

    /// Their whole environment. Nothing of the machine's own is in it but where its programs are.
    pub fn environment(&self) -> Vec<(String, String)> {
        let folder =
            |program| which::which(program).unwrap().canonicalize().unwrap().with_file_name("");
        let mut folders = vec![self.path("bin")];
        folders.extend(["node", "git", "bwrap", "curl"].map(folder));
        folders.extend(["/usr/bin", "/bin"].map(PathBuf::from));
        let path = env::join_paths(folders).unwrap().into_string().unwrap();
        let own = [("HOME", self.dir.path().display().to_string()), ("PATH", path)];
        let usual = own.into_iter().chain(self.api.variables.clone());
        usual.map(|(name, value)| (name.into(), value)).chain(self.variables.clone()).collect()
    }

    pub fn launchpad(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_launchpad"));
        command.args(words).env_clear().envs(self.environment());
        command.current_dir(self.repo.path()).stdin(Stdio::null());
        command
    }

    /// What a bake-off prints, whether it ran or was refused.
    pub fn bakeoff(&self, words: &[&str]) -> Value {
        let usual =
            ["bakeoff", "--json", "--yes", "--task=Write the answer", "--check=grep done answer"];
        let ran = self.launchpad(&[&usual, words].concat()).output().unwrap();
        let said = if ran.stdout.is_empty() { &ran.stderr } else { &ran.stdout };
        let said = String::from_utf8_lossy(said);
        assert!(!said.contains(REAL), "{said}");
        serde_json::from_str(&said).unwrap_or_else(|_| panic!("{said}"))
    }

    /// The requests for inference since the last call. No request may show a placeholder or, outside
    /// its headers, a credential.
    pub fn inference(&self) -> Vec<Asked> {
        let mut asked = self.api.take();
        asked.retain(Asked::is_inference);
        for one in &asked {
            assert!(
                !one.headers.contains("placeholder"),
                "{} {}\n{}",
                one.host,
                one.path,
                one.headers
            );
            let leak = one.body.find(REAL).map(|at| &one.body[at.saturating_sub(200)..at + 20]);
            assert_eq!(leak, None);
        }
        asked
    }
}

#[track_caller]
pub fn entry<'a>(result: &'a Value, name: &str) -> &'a Value {
    let mut entries = result["entries"].as_array().into_iter().flatten();
    entries.find(|entry| entry["name"] == name).unwrap_or_else(|| panic!("{result:#}"))
}

#[track_caller]
pub fn assert_all_passed(result: &Value) {
    let entries = result["entries"].as_array().unwrap_or_else(|| panic!("{result:#}"));
    let is_clean =
        |entry: &Value| entry["verdict"] == "passed" && entry["notes"] == serde_json::json!([]);
    assert!(entries.iter().all(is_clean), "{result:#}");
    let mut judges = result["judges"].as_array().into_iter().flatten();
    assert!(judges.all(|judge| judge["problem"].is_null()), "{result:#}");
}
