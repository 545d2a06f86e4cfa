//! `cargo xtask bench`: builds everything optimised, and runs the benchmark.

use anyhow::Result;

use crate::tools::{BUBBLEWRAP, FFMPEG, NPM, POSTGRESQL, RECENT_NODE, Tools, WRK};
use crate::workspace;

pub fn run(sections: &[&str]) -> Result<()> {
    let tools = Tools::provide(&[BUBBLEWRAP, FFMPEG, RECENT_NODE, NPM, POSTGRESQL, WRK])?;
    crate::dist::build()?;
    workspace::run(tools.command(workspace::target("release/hotpod-bench")?).args(sections))
}
