//! Gives checks that drive a browser through Playwright this machine's Chromium.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use hotpod_pods::Harness;
use hotpod_sandbox::{Mount, Scratch};
use serde_json::Value;

use crate::error::{GateError, Result};

/// The folder in which the sandbox has the browsers.
pub(crate) const FOLDER: &str = "/tools/browsers";

const SYSTEM_BROWSERS: [&str; 2] = ["/usr/bin/chromium", "/usr/bin/chromium-browser"];
/// Where the versions of Playwright look, below a download's folder.
const PROGRAMS: [&str; 6] = [
    "chrome-linux/chrome",
    "chrome-linux/headless_shell",
    "chrome-linux64/chrome",
    "chrome-linux-arm64/chrome",
    "chrome-headless-shell-linux64/chrome-headless-shell",
    "chrome-headless-shell-linux-arm64/chrome-headless-shell",
];

/// The download that the base's Playwright asks for, else the system's Chromium in its place.
pub(crate) fn for_playwright(
    packages: &Path,
    harness: &Harness,
    scratch: &Scratch,
) -> Result<Option<Mount>> {
    let Some(revision) = revision(packages).filter(|_| harness.mentions("playwright")) else {
        return Ok(None);
    };
    let downloads = [format!("chromium_headless_shell-{revision}"), format!("chromium-{revision}")];
    if let Some(folder) =
        downloads_folder().filter(|folder| downloads.iter().any(|name| folder.join(name).is_dir()))
    {
        return Ok(Some(Mount::read_only(folder, FOLDER)));
    }
    // Ubuntu's package only starts a snap, which cannot run in a sandbox.
    let is_snap = |program: &str| {
        fs::read(program).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("/snap/"))
    };
    let Some(system) = SYSTEM_BROWSERS
        .into_iter()
        .find(|program| Path::new(program).exists() && !is_snap(program))
    else {
        let wanted = format!("Chromium (the `chromium` package, or Playwright's build {revision})");
        return Err(GateError::MissingTool { wanted, found: "neither".into() });
    };
    let folder = scratch.path("browsers");
    if !folder.exists() {
        for link in downloads
            .iter()
            .flat_map(|name| PROGRAMS.map(|program| folder.join(name).join(program)))
        {
            link.parent().map_or(Ok(()), fs::create_dir_all)?;
            symlink(system, link)?;
        }
    }
    Ok(Some(Mount::read_only(scratch.share("browsers")?, FOLDER)))
}

fn revision(packages: &Path) -> Option<u32> {
    let list: Value =
        serde_json::from_slice(&fs::read(packages.join("playwright-core/browsers.json")).ok()?)
            .ok()?;
    let is_chromium = |browser: &&Value| browser.get("name").is_some_and(|name| name == "chromium");
    list.get("browsers")?
        .as_array()?
        .iter()
        .find(is_chromium)?
        .get("revision")?
        .as_str()?
        .parse()
        .ok()
}

fn downloads_folder() -> Option<PathBuf> {
    let cache = || {
        env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".cache")))
    };
    env::var_os("PLAYWRIGHT_BROWSERS_PATH")
        .map(PathBuf::from)
        .or_else(|| Some(cache()?.join("ms-playwright")))
}
