//! The names under which coding agents find instructions, settings and hooks.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Prefixes of such names, in lower case. The last keeps two names from becoming one.
const LOADED: &str = "claude.md claude.local.md agents.md agents.override.md agent.md gemini.md qwen.md \
    warp.md crush.md copilot-instructions.md opencode.json .claude .codex .agent .cursor .mcp.json \
    .gemini .qwen .windsurf .cline .roo .aider .continue .opencode .goose .junie .kiro .rules inert-";

/// A path under which a stranger's file is only text to an agent, and is not loaded as
/// instructions.
pub fn inert(path: &Path) -> PathBuf {
    let renamed = path.iter().map(|name| {
        let lower = name.to_string_lossy().to_lowercase();
        let is_loaded = LOADED.split(' ').any(|start| lower.starts_with(start));
        let mut new = OsString::from(if is_loaded { "inert-" } else { "" });
        new.push(name);
        new
    });
    renamed.collect()
}
