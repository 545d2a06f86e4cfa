//! The programs that a check needs of a `host` runner. Lacking one is the machine's fault.

use std::path::PathBuf;
use std::time::Duration;

use hotpod_pods::{Recipe, Tool};
use hotpod_sandbox::{End, Sandbox, SandboxedCommand, Toolchains};

use crate::error::{GateError, Result};

/// The programs that a check gets without asking, where the machine has them.
const ALWAYS: [&str; 3] = ["node", "npm", "npx"];
/// The programs that it gets wherever its command names them, first or not.
const WELL_KNOWN: [&str; 5] = ["python3", "pytest", "cargo", "go", "uv"];

/// Finds the programs that a check needs. `programs` are the folders that hold the programs of the
/// base's packages.
pub(crate) fn gather(recipe: Option<&Recipe>, programs: &[PathBuf]) -> Result<Toolchains> {
    let mut toolchains = Toolchains::default();
    let named = |name: &&str| {
        let commands =
            recipe.into_iter().flat_map(|recipe| recipe.setup.iter().chain([&recipe.run]));
        commands.flat_map(|command| command.split_whitespace()).any(|word| word == *name)
    };
    let optional = ALWAYS.into_iter().chain(WELL_KNOWN.into_iter().filter(named));
    optional.for_each(|name| _ = toolchains.add(name));
    let setup = recipe.and_then(|recipe| recipe.setup.as_deref());
    setup.and_then(Tool::first_of).iter().for_each(|tool| _ = toolchains.add(&tool.name));
    for tool in recipe.iter().flat_map(|recipe| &recipe.tools) {
        let package =
            programs.iter().find(|folder| folder.join(&tool.name).symlink_metadata().is_ok());
        let interpreter =
            package.map(|folder| if folder.ends_with(".bin") { "node" } else { "python3" });
        if !toolchains.add(interpreter.unwrap_or(&tool.name)) {
            let wanted = interpreter.map_or_else(|| tool.to_string(), String::from);
            return Err(GateError::MissingTool { wanted, found: "none on its PATH".into() });
        }
    }
    Ok(toolchains)
}

/// Asks each program that must have a version, or that may not work away from home, for its version.
///
/// A stranger names the program, so even this happens in a sandbox, one without the entry's files.
pub(crate) fn verify(sandbox: &Sandbox, check: &SandboxedCommand, tools: &[Tool]) -> Result<()> {
    for tool in
        tools.iter().filter(|tool| tool.has_version() || check.toolchains.is_mounted(&tool.name))
    {
        let flag = if tool.name == "go" { "version" } else { "--version" };
        let command = ["/bin/sh", "-c", "exec \"$0\" \"$1\"", &tool.name, flag];
        let mut job = SandboxedCommand::new(&command, check.toolchains, check.limits);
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
