//! `cargo xtask ci`: everything that a change must pass, quickest first.

mod javascript;
mod layers;

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::demo;
use crate::tools::{
    BUBBLEWRAP, CHROMIUM, CURL, FFMPEG, GIT_CRYPT, GIT_LFS, GITEA, GO, MAKE, NEXTEST, NPM, OPENSSL,
    PNPM, POSTGRESQL, PYTHON, RECENT_NODE, REGISTRY, SEAWEEDFS, SHELLCHECK, Tools, UV, YARN,
};
use crate::workspace::{self, cargo, output, root};

pub fn run() -> Result<()> {
    let mut tools = Tools::provide(&[
        BUBBLEWRAP,
        CHROMIUM,
        CURL,
        FFMPEG,
        GIT_CRYPT,
        GIT_LFS,
        GITEA,
        MAKE,
        OPENSSL,
        RECENT_NODE,
        NPM,
        PNPM,
        YARN,
        GO,
        NEXTEST,
        POSTGRESQL,
        PYTHON,
        UV,
        REGISTRY,
        SHELLCHECK,
    ])?;
    if let Err(error) = tools.add(&SEAWEEDFS) {
        eprintln!("SKIPPED: the tests against S3. {error:#}");
    }
    provide_component("fmt", "rustfmt")?;
    provide_component("clippy", "clippy")?;
    let cargo = |arguments: &str| {
        workspace::run(cargo().args(arguments.split(' ')).env("PATH", tools.path()))
    };
    step("Formatting", || cargo("fmt --all --check"))?;
    step("Layers", layers::check)?;
    step("Purposes", every_file_states_its_purpose)?;
    step("JavaScript", || javascript::check(&tools))?;
    step("Shell", || {
        workspace::run(
            tools.command("shellcheck").args(workspace::files(&[".sh"])?).current_dir(root()),
        )
    })?;
    step("Python", || check_python(&tools))?;
    step("Clippy", || cargo("clippy --locked --workspace --all-targets -- --deny warnings"))?;
    // With the tests: alone, the programs would get their libraries built again, with other features.
    let binaries = &workspace::built()?;
    step("Binaries", || cargo("build --locked --workspace --all-targets"))?;
    step("Demo", || demo::run(binaries, demo::Story::Round, demo::Then::Stop))?;
    step("Market demo", || demo::run(binaries, demo::Story::Market, demo::Then::Stop))?;
    step("Workbench demo", || demo::workbench::run(binaries, demo::Then::Stop))?;
    step("Benchmark demo", || demo::benchmark::run(binaries, demo::Then::Stop))?;
    // Many tests wait for a child process or a disk, so more of them run than there are cores.
    let threads = std::thread::available_parallelism()?.get() * 2;
    let tests = format!("test --locked --workspace --no-fail-fast -- --test-threads={threads}");
    step("Tests", || cargo(&tests))?;
    eprintln!("All passed.");
    Ok(())
}

fn step(name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    eprintln!("== {name}");
    let started = Instant::now();
    work().context(name.to_owned())?;
    eprintln!("== {name} passed in {:.1?}", started.elapsed());
    Ok(())
}

fn check_python(tools: &Tools) -> Result<()> {
    let files = workspace::files(&[".py"])?;
    let checkers = ["ruff@0.17.8 check --no-cache", "mypy@2.5.0 --strict --cache-dir=/dev/null"];
    checkers.iter().try_for_each(|checker| {
        workspace::run(
            tools
                .command("uv")
                .args(["tool", "run"])
                .args(checker.split(' '))
                .args(&files)
                .current_dir(root()),
        )
    })
}

fn provide_component(subcommand: &str, component: &str) -> Result<()> {
    if output(cargo().args([subcommand, "--version"])).is_ok() {
        return Ok(());
    }
    workspace::run(Command::new("rustup").args(["component", "add", component]))
        .with_context(|| format!("`cargo {subcommand}` is needed"))
}

fn every_file_states_its_purpose() -> Result<()> {
    let mut files = workspace::files(&[".rs"])?;
    files.retain(|file| !fs::read(root().join(file)).is_ok_and(|text| text.starts_with(b"//! ")));
    ensure!(files.is_empty(), "open these with a `//!` sentence: {}", files.join(", "));
    Ok(())
}
