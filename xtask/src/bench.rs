//! `cargo xtask bench`: builds everything optimised, and runs the benchmark.

use anyhow::Result;

use crate::tools::{BUBBLEWRAP, FFMPEG, GO, NPM, POSTGRESQL, PYTHON, RECENT_NODE, Tools, WRK};
use crate::workspace;

pub fn run(sections: &[&str]) -> Result<()> {
    let tools =
        Tools::provide(&[BUBBLEWRAP, FFMPEG, GO, RECENT_NODE, NPM, POSTGRESQL, PYTHON, WRK])?;
    workspace::run(workspace::release_build().args(["--bin", "hotpod-bench"]))?;
    workspace::run(tools.command(workspace::target("release/hotpod-bench")?).args(sections))
}
