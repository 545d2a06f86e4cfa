//! `cargo xtask install`: builds the three programs once, and puts them side by side.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::tools::{BUBBLEWRAP, Tools};
use crate::workspace::{self, PROGRAMS};

pub fn run(folder: Option<&Path>) -> Result<()> {
    let folder = folder.map_or_else(cargo_bin, |folder| Ok(folder.to_owned()))?;
    let unwritable = || format!("cannot write to {}: name another folder", folder.display());
    fs::create_dir_all(&folder).with_context(unwritable)?;
    let staging = tempfile::tempdir_in(&folder).with_context(unwritable)?;
    let tools = Tools::provide(&[BUBBLEWRAP])?;
    workspace::run(&mut workspace::release_build())?;
    for program in PROGRAMS {
        // A running program cannot be written over, but it can be replaced.
        let staged = staging.path().join(program);
        fs::copy(workspace::target("release")?.join(program), &staged)?;
        fs::rename(staged, folder.join(program))?;
        println!("Installed {}", folder.join(program).display());
    }
    let path = env::var_os("PATH").unwrap_or_default();
    for needed in tools.added.iter().chain([&folder]) {
        if !env::split_paths(&path).any(|listed| listed == *needed) {
            println!("Add {} to PATH.", needed.display());
        }
    }
    Ok(())
}

/// The folder that `cargo install` uses.
fn cargo_bin() -> Result<PathBuf> {
    let root = env::var_os("CARGO_INSTALL_ROOT").or_else(|| env::var_os("CARGO_HOME"));
    let root = root.context("Cargo's folder is not known: run `cargo xtask install FOLDER`")?;
    Ok(Path::new(&root).join("bin"))
}
