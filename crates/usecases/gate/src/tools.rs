//! The programs that a check needs of a `host` runner. Lacking one is the machine's fault.

use std::path::Path;
use std::time::Duration;

use hotpod_git::{Entry, Git};
use hotpod_pods::{Recipe, Tool};
use hotpod_sandbox::{End, Job, Sandbox, Toolchains};

use crate::error::{GateError, Result, Setback};
use crate::tree;

/// A check gets these without asking, where the machine has them.
const ALWAYS: [&str; 3] = ["node", "npm", "npx"];
/// And it gets these wherever its command names them, first or not.
const WELL_KNOWN: [&str; 5] = ["python3", "pytest", "cargo", "go", "uv"];
/// Lockfiles that are not installed from: the program, its file, and the mark of a fetched package.
const OTHER_LOCKFILES: [(&str, &str, &str); 2] =
    [("cargo", "Cargo.lock", "\nsource = "), ("uv", "uv.lock", "source = { registry")];

pub(crate) fn gather(recipe: Option<&Recipe>, base_packages: Option<&Path>) -> Result<Toolchains> {
    let mut toolchains = Toolchains::default();
    let named = |name: &&str| {
        recipe.is_some_and(|recipe| recipe.run.split_whitespace().any(|word| word == *name))
    };
    let optional = ALWAYS.into_iter().chain(WELL_KNOWN.into_iter().filter(named));
    optional.for_each(|name| _ = toolchains.add(name));
    for tool in recipe.iter().flat_map(|recipe| &recipe.tools) {
        let packaged = base_packages.is_some_and(|dir| dir.join(".bin").join(&tool.name).exists());
        if !toolchains.add(if packaged { "node" } else { &tool.name }) {
            let wanted = if packaged { "node".into() } else { tool.to_string() };
            return Err(GateError::MissingTool { wanted, found: "none on its PATH".into() });
        }
    }
    Ok(toolchains)
}

/// Asks each program that must have a version, or that may not work away from home, for its version.
///
/// A stranger names the program, so even this happens in a sandbox, one without the entry's files.
pub(crate) fn verify(sandbox: &Sandbox, check: &Job, tools: &[Tool]) -> Result<()> {
    for tool in
        tools.iter().filter(|tool| tool.has_version() || check.toolchains.is_mounted(&tool.name))
    {
        let flag = if tool.name == "go" { "version" } else { "--version" };
        let command = ["/bin/sh", "-c", "exec \"$0\" \"$1\"", &tool.name, flag];
        let mut job = Job::new(&command, check.toolchains, check.limits);
        job.limits.time = Duration::from_secs(60);
        job.mounts = check
            .mounts
            .iter()
            .filter(|mount| !mount.inside.starts_with("/work"))
            .cloned()
            .collect();
        job.environment.extend(
            check
                .environment
                .get_key_value("PATH")
                .map(|(name, path)| (name.clone(), path.clone())),
        );
        let outcome = sandbox.run(&job)?;
        let said = outcome.log.trim().lines().next().unwrap_or_default();
        let found = match outcome.end {
            End::Exited(126 | 127) => format!("one that cannot start in the sandbox ({said})"),
            _ if tool.accepts(&outcome.log) => continue,
            _ => format!("`{said}`"),
        };
        return Err(GateError::MissingTool { wanted: tool.to_string(), found });
    }
    Ok(())
}

/// Without their packages such checks would fail every entry, and for no fault of its own.
pub(crate) fn refuse_other_lockfiles(
    git: &Git,
    tools: &[Tool],
    base: &[Entry],
    entry: &[Entry],
) -> Result<(), Setback> {
    for (program, lockfile, mark) in OTHER_LOCKFILES {
        if !tools.iter().any(|tool| tool.name == program) {
            continue;
        }
        let fetches = |files| -> Result<bool> {
            let found = tree::find(files, lockfile).map(std::slice::from_ref).unwrap_or_default();
            let contents = git.contents(found, crate::npm::LOCKFILE_LIMIT_BYTES)?;
            Ok(contents.iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(mark)))
        };
        let problem = format!("{lockfile} names packages, and this version installs only npm's");
        if fetches(base)? {
            return Err(GateError::Unsupported(problem).into());
        }
        if fetches(entry)? {
            return Err(Setback::Entry(problem));
        }
    }
    Ok(())
}
