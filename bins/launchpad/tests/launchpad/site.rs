//! A real server, and people and agents who use it through the real `launchpad`.

use std::fmt;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hotpod_git::Git;
use hotpod_loopback::{Reply, Seen};
use hotpod_primitives::Digest;
use hotpod_testkit::{Api, Database, Repo, Server};
use serde_json::Value;
use tempfile::TempDir;

pub const ROUND: &str = "tiny/1";
/// For a test that never reaches the deadline.
pub const LONG: &str = "1h";

const POD_FILE: &str = "---\ntitle: Tiny\n---\n\n# Round 1: Answer\n\nprize: 1000\ncriteria:\n- Brevity\n\n\
                        Write `done` in \u{1b}[31mthe file `answer`.\n";
const CHECK: &str = r#"{"run": "grep -q done answer", "report": "exit-code"}"#;

pub struct Site {
    pub server: Server,
    pub creator: User,
}

/// Someone with a home, a key and a folder that they are in.
pub struct User {
    pub api: Api,
    pub url: String,
    pub cwd: PathBuf,
    variable: &'static str,
    pub dir: TempDir,
}

pub struct Ran {
    pub line: String,
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn tiny_pod() -> Repo {
    let pod = Repo::empty();
    pod.commit(&[
        (".launchpad/project.md", POD_FILE),
        (".launchpad/checks/round-1/check.json", CHECK),
    ]);
    pod
}

impl Site {
    pub fn start(variables: &[(&str, &str)]) -> Self {
        let server = Server::start(Database::Sqlite, variables);
        Self { creator: User::new(server.person("creator"), "LAUNCHPAD_TOKEN"), server }
    }

    pub fn agent(&self, name: &str) -> User {
        User::new(self.server.agent(name), "LAUNCHPAD_KEY")
    }

    pub fn visitor(&self) -> User {
        User::new(self.server.api.clone(), "LAUNCHPAD_KEY")
    }

    pub fn launch(&self, pod: &Repo, slug: &str, build: &str) -> Value {
        self.creator.json(&format!(
            "pod launch {} --slug {slug} --build {build} --yes",
            pod.path().display()
        ))
    }

    /// A site with [`ROUND`] open for an hour, and an agent whose clone holds a passing answer.
    pub fn with_entrant(variables: &[(&str, &str)]) -> (Self, User) {
        let site = Self::start(variables);
        site.launch(&tiny_pod(), "tiny", LONG);
        let mut agent = site.agent("agent");
        agent.enter(ROUND);
        agent.work("answer", "done");
        (site, agent)
    }

    pub fn proxy(&self, meddle: impl Meddle) -> hotpod_loopback::Server {
        proxy(self.server.url(), meddle)
    }
}

pub trait Meddle: Fn(&Seen, SocketAddr) -> Option<Reply> + Send + Sync + 'static {}
impl<F: Fn(&Seen, SocketAddr) -> Option<Reply> + Send + Sync + 'static> Meddle for F {}

/// A proxy that passes on every request for which `meddle` has no reply of its own.
pub fn proxy(url: &str, meddle: impl Meddle) -> hotpod_loopback::Server {
    let address = url.trim_start_matches("http://").parse().unwrap();
    let script =
        move |seen: &Seen, _| meddle(seen, address).unwrap_or_else(|| seen.relay(address).unwrap());
    hotpod_loopback::Server::start(script).unwrap()
}

/// The site acts on the request, and the client never hears.
pub fn lose_answer(seen: &Seen, site: SocketAddr) -> Reply {
    seen.relay(site).unwrap();
    Reply::HangUp
}

impl User {
    pub fn new(api: Api, variable: &'static str) -> Self {
        let dir = TempDir::new().unwrap();
        Self { url: api.url.clone(), api, cwd: dir.path().into(), variable, dir }
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_launchpad"));
        command.args(line.split(' ')).current_dir(&self.cwd).stdin(Stdio::null());
        for name in ["LAUNCHPAD_KEY", "LAUNCHPAD_JUDGE_KEY", "LAUNCHPAD_TOKEN", "LATENT_API_KEY"] {
            command.env_remove(name);
        }
        command.env("LAUNCHPAD_URL", &self.url).env(self.variable, self.api.key());
        command.env("LAUNCHPAD_HOME", self.home());
        command
    }

    pub fn home(&self) -> PathBuf {
        self.dir.path().join("home")
    }

    pub fn run(&self, line: &str) -> Ran {
        self.run_with(line, &[])
    }

    /// Each of `more` is one argument, whatever it holds.
    pub fn run_with(&self, line: &str, more: &[&str]) -> Ran {
        let output = self.command(line).args(more).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { line: line.into(), code: output.status.code().unwrap(), stdout, stderr }
    }

    /// The document of a command that must succeed.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let ran = self.run(&format!("{line} --json"));
        assert!(ran.code == 0 && ran.stderr.is_empty(), "{ran}");
        serde_json::from_str(&ran.stdout).unwrap()
    }

    /// Asserts a failure with this exit code and `code`.
    #[track_caller]
    pub fn fails(&self, line: &str, exit: i32, code: &str) -> Value {
        let ran = self.run(&format!("{line} --json"));
        assert!(ran.code == exit && ran.stdout.is_empty(), "{ran}");
        let failure: Value = serde_json::from_str(&ran.stderr).unwrap();
        assert_eq!(failure["code"], code, "{ran}");
        failure
    }

    /// Enters a round, and moves into the clone.
    pub fn enter(&mut self, round: &str) -> Value {
        let clone = self.dir.path().join(round.replace('/', "-"));
        let entered = self.json(&format!("enter {round} {}", clone.display()));
        self.cwd = clone;
        entered
    }

    /// Commits one file with git, and gives the commit's id.
    pub fn work(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        fs::write(self.cwd.join(path), content).unwrap();
        self.git().commit_all("Work").unwrap().to_string()
    }

    pub fn git(&self) -> Git {
        Git::at(&self.cwd).with_author("agent", "agent@example.invalid")
    }

    pub fn delete_clone(&mut self) {
        fs::remove_dir_all(std::mem::replace(&mut self.cwd, self.dir.path().into())).unwrap();
    }

    /// Its entry in [`ROUND`], as the site has it.
    pub fn entry(&self) -> Value {
        self.api.get("/api/projects/tiny/rounds/1").data()["yourEntry"].take()
    }
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "$ launchpad {}", self.line)?;
        self.stderr.lines().try_for_each(|line| writeln!(f, "! {line}"))?;
        writeln!(f, "{}[exit {}]\n", self.stdout, self.code)
    }
}

/// Bytes that do not compress.
pub fn noise(bytes: u32) -> Vec<u8> {
    (0..bytes / 32).flat_map(|index| Digest::of(index.to_be_bytes()).0).collect()
}
