//! What tests and benchmarks share: both databases, the real server, an API caller and git.
#![expect(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "here, as in a test, a panic is the report"
)]

mod api;
pub mod authority;
mod bucket;
pub mod cells;
mod database;
mod gitea;
pub mod market;
pub mod npm;
mod person;
pub mod play;
mod repo;
mod server;
pub mod take;
pub mod tlock_js;
pub mod workbench;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use api::{Api, Reply};
pub use bucket::Bucket;
pub use database::Database;
pub use gitea::Gitea;
pub use person::Person;
pub use repo::{Repo, git_in};
pub use server::{Server, binary};

/// Makes two tests, `sqlite` and `postgres`, of each function that takes a [`Database`].
#[macro_export]
macro_rules! on_both_databases {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn sqlite() {
                super::$test($crate::Database::Sqlite);
            }

            #[test]
            fn postgres() {
                super::$test($crate::Database::Postgres);
            }
        }
    )+};
}

pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).unwrap().into()
}

/// A file of the worked cases kept beside the project. Without it, says so past the test
/// runner's capture.
pub fn shared_file(path: &str) -> Option<Vec<u8>> {
    let path = workspace().join("../shared").join(path);
    let bytes = std::fs::read(&path).ok();
    if bytes.is_none() {
        skipped(&format!("{} is absent", path.display()));
    }
    bytes
}

fn skipped(why: &str) {
    drop(std::io::Write::write_all(&mut std::io::stderr(), format!("SKIPPED: {why}\n").as_bytes()));
}

/// Asks until there is an answer, for a minute at most.
#[track_caller]
pub fn eventually<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "waited a minute for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Waits until a condition holds, for a minute at most.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || if holds() { Some(()) } else { None });
}

/// Runs a command that must succeed, and gives its stdout.
#[track_caller]
pub fn output_of(command: &mut std::process::Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}
