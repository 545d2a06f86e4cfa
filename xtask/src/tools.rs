//! Provides the programs that a task needs: those already here, else Debian's, else conda-forge's.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};

use crate::workspace::{self, output, run};

/// A program that a task needs, and where to get it.
#[derive(Clone, Copy)]
pub struct Need {
    program: &'static str,
    /// The oldest major and minor version that will do.
    oldest: [u32; 2],
    debian: &'static str,
    conda: &'static str,
    /// Whether Debian's package works from any folder, so that it needs no root.
    relocates: bool,
}

pub const BUBBLEWRAP: Need = Need {
    program: "bwrap",
    oldest: [0, 8],
    debian: "bubblewrap",
    conda: "bubblewrap",
    relocates: true,
};
pub const NODE: Need =
    Need { program: "node", oldest: [18, 19], debian: "nodejs", conda: "nodejs", relocates: false };
/// A Node for the JavaScript linter, which needs a newer one than the gate does.
pub const RECENT_NODE: Need = Need { oldest: [20, 19], ..NODE };
pub const NPM: Need = Need { program: "npm", oldest: [9, 0], debian: "npm", ..NODE };
pub const POSTGRESQL: Need = Need {
    program: "initdb",
    oldest: [13, 0],
    debian: "postgresql",
    conda: "postgresql",
    relocates: false,
};

pub const CHROMIUM: Need = Need {
    program: "chromium",
    oldest: [110, 0],
    debian: "chromium",
    conda: "chromium",
    relocates: false,
};
pub const SHELLCHECK: Need = Need {
    program: "shellcheck",
    oldest: [0, 8],
    debian: "shellcheck",
    conda: "shellcheck",
    relocates: true,
};
pub const REGISTRY: Need = Need {
    program: "docker-registry",
    oldest: [2, 7],
    debian: "docker-registry",
    conda: "docker-registry",
    relocates: true,
};
pub const PYTHON: Need = Need {
    program: "python3",
    oldest: [3, 9],
    debian: "python3",
    conda: "python",
    relocates: false,
};
pub const UV: Need =
    Need { program: "uv", oldest: [0, 8], debian: "uv", conda: "uv", relocates: true };

/// FFmpeg. It has no `--version`, and any that is still shipped will do.
pub const FFMPEG: Need =
    Need { program: "ffmpeg", oldest: [0, 0], debian: "ffmpeg", conda: "ffmpeg", relocates: false };
pub const CURL: Need = Need { program: "curl", debian: "curl", conda: "curl", ..FFMPEG };
pub const GIT_LFS: Need =
    Need { program: "git-lfs", debian: "git-lfs", conda: "git-lfs", relocates: true, ..FFMPEG };
pub const GIT_CRYPT: Need =
    Need { program: "git-crypt", debian: "git-crypt", conda: "git-crypt", ..GIT_LFS };
pub const OPENSSL: Need =
    Need { program: "openssl", debian: "openssl", conda: "openssl", ..FFMPEG };

/// SeaweedFS, of which Debian has no package.
pub const SEAWEEDFS: Need = Need {
    program: "weed",
    oldest: [0, 0],
    debian: "seaweedfs",
    conda: "seaweedfs",
    relocates: false,
};

/// Debian has no package of it.
pub const GITEA: Need = Need { program: "gitea", debian: "gitea", conda: "gitea", ..SEAWEEDFS };

pub const DPKG: Need = Need { program: "dpkg-deb", debian: "dpkg", conda: "dpkg", ..FFMPEG };
pub const MAKE: Need = Need { program: "make", debian: "make", conda: "make", ..FFMPEG };
/// Perl's `prove`. Debian's `perl` command lacks the modules that this one comes with.
pub const PERL: Need = Need { program: "prove", debian: "perl", conda: "perl", ..FFMPEG };

/// Go, from 1.20 on. Before that, `go test` does not mark its own lines, so code under test can
/// forge them.
pub const GO: Need =
    Need { program: "go", oldest: [1, 20], debian: "golang-go", conda: "go-nocgo", ..FFMPEG };
/// Nextest, of which Debian has no package.
pub const NEXTEST: Need =
    Need { program: "cargo-nextest", debian: "cargo-nextest", conda: "cargo-nextest", ..FFMPEG };
pub const PNPM: Need =
    Need { program: "pnpm", oldest: [9, 0], debian: "pnpm", conda: "pnpm", ..NODE };
pub const YARN: Need =
    Need { program: "yarn", oldest: [1, 22], debian: "yarnpkg", conda: "yarn", ..NODE };
/// The tools that come from npm, where their makers publish them. Conda's packages would bring
/// another Node along.
const FROM_NPM: [&str; 2] = ["pnpm@10.34.11", "yarn@1.22.22"];

pub const WRK: Need =
    Need { program: "wrk", oldest: [4, 0], debian: "wrk", conda: "wrk", relocates: false };

/// A `PATH` that has what was asked for.
pub struct Tools {
    folders: Vec<PathBuf>,
    /// Those of them that the person's own `PATH` lacks.
    pub added: Vec<PathBuf>,
}

impl Tools {
    pub fn provide(needs: &[Need]) -> Result<Self> {
        let folders = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let mut tools = Self { folders, added: Vec::new() };
        needs.iter().try_for_each(|need| tools.add(need))?;
        Ok(tools)
    }

    pub fn path(&self) -> OsString {
        // Gitea's package brings a git of its own, which must not take the place of the machine's.
        let (last, first): (Vec<_>, Vec<_>) =
            self.added.iter().partition(|bin| bin.join("git").exists());
        env::join_paths(first.into_iter().chain(&self.folders).chain(last)).unwrap_or_default()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("PATH", self.path());
        command
    }

    pub fn add(&mut self, need: &Need) -> Result<()> {
        let own = folder()?.join(need.conda);
        if self.finds(need, &own) {
            return Ok(());
        }
        eprintln!("Installing {}…", need.debian);
        let mut failures = String::new();
        if let Some(package) =
            FROM_NPM.iter().find(|name| name.split('@').next() == Some(need.program))
        {
            let install = ["install", "--global", "--ignore-scripts", package, "--prefix"];
            output(self.command("npm").args(install).arg(&own))?;
            if self.finds(need, &own) {
                return Ok(());
            }
        }
        for install in [with_apt, with_conda, unpacked_from_apt, with_pip] {
            if let Err(error) = install(need, &own) {
                failures += &format!("\n  {error:#}");
            }
            if self.finds(need, &own) {
                return Ok(());
            }
        }
        let [major, minor] = need.oldest;
        bail!(
            "`{}` {major}.{minor} or later is needed and could not be installed:{failures}\n\
             Install the package `{}`, or put micromamba on PATH.",
            need.program,
            need.debian
        )
    }

    /// Looks on `PATH`, in our own folder and where Debian keeps PostgreSQL, and adds the folder.
    fn finds(&mut self, need: &Need, own: &Path) -> bool {
        if self.is_recent(need, Path::new(need.program)) {
            return true;
        }
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let prefixes = [own.to_owned(), own.join("usr")]
            .into_iter()
            .chain(versions.map(|version| version.path()));
        let found = prefixes
            .map(|prefix| prefix.join("bin"))
            .find(|bin| self.is_recent(need, &bin.join(need.program)));
        found.map(|bin| self.added.push(bin)).is_some()
    }

    fn is_recent(&self, need: &Need, program: &Path) -> bool {
        // wrk prints its version and then fails, so the exit code says nothing.
        let flag = if need.program == GO.program { "version" } else { "--version" };
        let said = self.command(program).arg(flag).output();
        said.is_ok_and(|said| {
            need.oldest == [0, 0]
                || version(&String::from_utf8_lossy(&said.stdout)) >= need.oldest.into()
        })
    }
}

fn version(said: &str) -> Vec<u32> {
    said.split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok())
        .take(2)
        .collect()
}

fn is_root() -> bool {
    fs::metadata("/proc/self").is_ok_and(|own| own.uid() == 0)
}

/// `target/tools`, unless only root can reach that: PostgreSQL must run as someone else.
fn folder() -> Result<PathBuf> {
    let usual = workspace::target("tools")?;
    let closed = usual.ancestors().any(|up| up.metadata().is_ok_and(|up| up.mode() & 0o001 == 0));
    Ok(if is_root() && closed { "/var/cache/hotpod-tools".into() } else { usual })
}

fn apt() -> Result<Command> {
    let mut apt = Command::new(which::which("apt-get").context("apt-get")?);
    apt.env("DEBIAN_FRONTEND", "noninteractive").args(["-qq", "-o", "DPkg::Lock::Timeout=300"]);
    Ok(apt)
}

fn with_apt(need: &Need, _: &Path) -> Result<()> {
    if !is_root() {
        bail!("apt-get install needs root");
    }
    // One broken source fails the update, and the package may well come from another.
    let _ = output(apt()?.arg("update"));
    output(apt()?.args(["install", "--yes", "--no-install-recommends", need.debian])).map(drop)
}

fn with_conda(need: &Need, own: &Path) -> Result<()> {
    let conda =
        ["micromamba", "mamba", "conda"].into_iter().find_map(|name| which::which(name).ok());
    let mut conda = Command::new(conda.context("there is no micromamba, mamba or conda")?);
    // What an interrupted install left is of no use.
    if own.exists() {
        fs::remove_dir_all(own)?;
    }
    conda.env("MAMBA_ROOT_PREFIX", own.with_file_name("conda"));
    conda.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
    output(conda.arg("--prefix").arg(own).arg(need.conda)).map(drop)
}

fn unpacked_from_apt(need: &Need, own: &Path) -> Result<()> {
    if !need.relocates {
        return Ok(());
    }
    let dir = tempfile::tempdir()?;
    fs::create_dir_all(dir.path().join("lists/partial"))?;
    let private = |task: &[&str]| {
        let lists = format!("Dir::State::Lists={}/lists", dir.path().display());
        let cache = format!("Dir::Cache={}", dir.path().display());
        output(apt()?.args(["-o", &lists, "-o", &cache]).args(task).current_dir(&dir))
    };
    let _ = private(&["update"]);
    private(&["download", need.debian])?;
    let mut downloads = fs::read_dir(&dir)?.flatten().map(|file| file.path());
    let package = downloads.find(|path| path.extension().is_some_and(|end| end == "deb"));
    fs::create_dir_all(own)?;
    run(Command::new("dpkg-deb")
        .arg("--extract")
        .arg(package.context("apt-get fetched nothing")?)
        .arg(own))
}

/// Installs uv from PyPI, where its makers publish it. Debian has no package of it.
fn with_pip(need: &Need, own: &Path) -> Result<()> {
    if need.program != UV.program {
        return Ok(());
    }
    // Debian keeps this part of Python apart. Elsewhere it is there already.
    let _ = with_apt(&Need { debian: "python3-venv", ..PYTHON }, own);
    output(Command::new("python3").args(["-m", "venv", "--clear"]).arg(own))?;
    output(Command::new(own.join("bin/pip")).args(["install", "--only-binary=:all:", "uv"]))
        .map(drop)
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_read_as_each_program_prints_them() {
        let said = ["bubblewrap 0.12.0", "v20.20.2", "initdb (PostgreSQL) 15.18 (Debian 15.18-0)"];
        assert_eq!(said.map(super::version), [[0, 12], [20, 20], [15, 18]]);
    }
}
