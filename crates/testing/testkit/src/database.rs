//! Fresh databases. PostgreSQL is started once for each test process, and ends with it.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{eventually, output_of, wait_until};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Database {
    Sqlite,
    Postgres,
}

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Serves until its stdin closes, which it does however the test process ends. A line crashes it.
const WATCH: &str = r#"
again=1
while [ "$again" ]; do
"$1/postgres" -D "$2/data" -k "$2" -c listen_addresses= -c max_connections=400 -c fsync="$3" >"$2/log" 2>&1 &
read -r again; kill -QUIT $!; wait
done
rm -rf "$2"
"#;

struct Postgres {
    programs: PathBuf,
    dir: PathBuf,
    watcher: Child,
}

static QUICK: LazyLock<Postgres> = LazyLock::new(|| Postgres::start("off"));
static DURABLE: LazyLock<Postgres> = LazyLock::new(|| Postgres::start("on"));

fn programs() -> PathBuf {
    let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debian = debian
        .map(|version| version.path().join("bin/initdb"))
        .filter(|initdb| initdb.exists())
        .max();
    let initdb = debian
        .or(which::which("initdb").ok())
        .expect("PostgreSQL's server programs: `cargo xtask ci` provides them");
    initdb.canonicalize().unwrap().parent().unwrap().into()
}

fn unprivileged(program: &Path, dir: &Path) -> Command {
    let mut command = Command::new(program);
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(dir);
    command
}

impl Postgres {
    fn start(fsync: &str) -> Self {
        let programs = programs();
        let dir = tempfile::tempdir().unwrap().keep();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&dir, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let options = [
            "-D",
            "data",
            "-U",
            "hotpod",
            "--auth=trust",
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C",
        ];
        output_of(unprivileged(&programs.join("initdb"), &dir).args(options));
        let mut watcher = unprivileged(Path::new("sh"), &dir);
        watcher.args(["-c", WATCH, "sh"]).args([&programs, &dir]).arg(fsync).process_group(0);
        let watcher = watcher
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let postgres = Self { programs, dir, watcher };
        postgres.started();
        postgres
    }

    /// Waits until it answers, and gives the time at which it started.
    fn started(&self) -> Vec<u8> {
        let ask = ["-d", "postgres", "-c", "SELECT pg_postmaster_start_time()"];
        eventually("PostgreSQL to start", || {
            let answer = self.client("psql").args(ask).output().ok()?;
            answer.status.success().then_some(answer.stdout)
        })
    }

    fn client(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.args(["-U", "hotpod", "-h"]).arg(&self.dir);
        command
    }

    fn create(&self) -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("site{}", COUNT.fetch_add(1, Ordering::Relaxed));
        output_of(self.client("createdb").arg(&name));
        format!("postgres://hotpod@/{name}?host={}", self.dir.display())
    }
}

impl Database {
    /// The URL of an empty database; none for SQLite, which lives in the data folder.
    pub fn create(self) -> Option<String> {
        (self == Self::Postgres).then(|| QUICK.create())
    }

    /// Like [`Self::create`], on a server that waits for the disk, as a benchmark needs.
    pub fn create_durable(self) -> Option<String> {
        (self == Self::Postgres).then(|| DURABLE.create())
    }

    /// Stops the server of [`Self::create_durable`] with no checkpoint, and waits until it is back.
    pub fn crash_durable() {
        let before = DURABLE.started();
        std::io::Write::write_all(&mut DURABLE.watcher.stdin.as_ref().unwrap(), b"again\n")
            .unwrap();
        wait_until("PostgreSQL to restart", || DURABLE.started() != before);
    }
}
