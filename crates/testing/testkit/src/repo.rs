//! A git work tree, driven by the real `git`.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::{output_of, workspace};

/// Under none of this machine's settings.
pub fn git_in(dir: &Path, arguments: &[impl AsRef<OsStr>]) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_TERMINAL_PROMPT", "0");
    git.args(["-c", "user.name=tester", "-c", "user.email=tester@example.invalid"]).args(arguments);
    git
}

pub struct Repo(TempDir);

impl Repo {
    pub fn empty() -> Self {
        let repo = Self(tempfile::tempdir().unwrap());
        repo.git(&["init", "--initial-branch=main"]);
        repo
    }

    /// A repository whose one commit holds this folder of `fixtures/`.
    pub fn of_fixture(folder: &str) -> Self {
        let repo = Self::empty();
        repo.overlay(folder);
        repo.commit(&[]);
        repo
    }

    pub fn clone_of(url: &str) -> Self {
        let repo = Self(tempfile::tempdir().unwrap());
        repo.git(&["clone", url, "."]);
        repo
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Copies a folder of `fixtures/` over the work tree.
    pub fn overlay(&self, folder: &str) {
        output_of(
            Command::new("cp")
                .arg("-R")
                .arg(workspace().join("fixtures").join(folder).join("."))
                .arg(self.path()),
        );
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        git_in(self.path(), arguments)
    }

    /// Its trimmed stdout. It must succeed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        String::from_utf8_lossy(&output_of(&mut self.command(arguments))).trim().to_owned()
    }

    /// Writes these files, commits everything, and gives the commit's id.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (path, text) in files {
            let path = self.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=Work"]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn bundle(&self, base: &str) -> Vec<u8> {
        output_of(&mut self.command(&["bundle", "create", "-", &format!("{base}..HEAD")]))
    }
}
