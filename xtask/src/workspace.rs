//! The workspace's folders and binaries, and running a command in it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub const PROGRAMS: [&str; 3] = ["hotpod-server", "hotpod-cron", "launchpad"];

pub fn root() -> &'static Path {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    own.parent().unwrap_or(own)
}

/// The folder of this program, where Cargo puts the other unoptimised ones too.
pub fn built() -> Result<PathBuf> {
    Ok(env::current_exe()?.parent().context("xtask has no folder")?.to_owned())
}

/// A path in Cargo's target folder.
pub fn target(name: &str) -> Result<PathBuf> {
    Ok(built()?.with_file_name(name))
}

pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root());
    // `cargo run` describes xtask in these, and a build script that watches one would run again.
    let describes_xtask =
        |name: &str| ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|start| name.starts_with(start));
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_xtask)) {
        cargo.env_remove(name);
    }
    cargo
}

/// Builds the two programs that the demos use, unoptimised, and gives their folder.
pub fn build_for_demo() -> Result<PathBuf> {
    let build = "build --locked --package hotpod-server --package launchpad";
    // What speeds up a second build slows down the first.
    run(cargo().args(build.split(' ')).env("CARGO_INCREMENTAL", "0"))?;
    built()
}

/// The command that builds the programs optimised.
pub fn release_build() -> Command {
    let mut build = cargo();
    build.args("build --locked --release --workspace --exclude xtask".split(' '));
    build.args(PROGRAMS.iter().flat_map(|program| ["--bin", program]));
    build
}

/// The source files with one of these endings, from the root.
pub fn files(endings: &[&str]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let skipped = [".git", "target", "node_modules", "hotpod-data"];
    let is_source = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !skipped.iter().any(|name| entry.file_name() == *name)
    };
    for entry in
        walkdir::WalkDir::new(root()).sort_by_file_name().into_iter().filter_entry(is_source)
    {
        let path = entry?.path().strip_prefix(root())?.display().to_string();
        if endings.iter().any(|end| path.ends_with(end)) {
            found.push(path);
        }
    }
    Ok(found)
}

pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("could not start {}", shown(command)))?;
    ensure!(status.success(), "{} failed ({status})", shown(command));
    Ok(())
}

/// What the command prints. What it says on stderr is shown only if it fails.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("could not start {}", shown(command)))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} failed:\n{}", shown(command), complaint.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A command as text, without its environment, which may hold keys.
fn shown(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name();
    let words: Vec<_> =
        program.into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    format!("`{}`", words.join(" "))
}
