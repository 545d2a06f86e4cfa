//! Confines the entry's code, within the sandbox, so that it cannot tamper with its check.
//!
//! Landlock leaves it every place to write but the report's folder, and no way to trace, read or
//! signal a process that it did not start.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use crate::inside;

/// Runs `[--argv0 NAME] PROGRAM ARGUMENT…`, and returns only with the reason it could not.
pub(super) fn exec(arguments: impl Iterator<Item = OsString>) -> io::Error {
    if let Err(error) = rules().and_then(|rules| rules.restrict_self().map_err(explained)) {
        return error;
    }
    let mut arguments = arguments.peekable();
    let shown = arguments.next_if(|first| first == "--argv0").and_then(|_| arguments.next());
    let program = arguments.next().unwrap_or_default();
    let mut command = Command::new(&program);
    command.arg0(shown.as_ref().unwrap_or(&program)).args(arguments);
    // The entry's own children are confined already, and may signal one another.
    if let Ok(options) = std::env::var("NODE_OPTIONS") {
        match options.replace(inside::NODE_PRELOAD, "").trim() {
            "" => command.env_remove("NODE_OPTIONS"),
            rest => command.env("NODE_OPTIONS", rest),
        };
    }
    let error = command.exec();
    io::Error::new(error.kind(), format!("{}: {error}", program.display()))
}

/// Builds the Landlock rules. Fails on a kernel that cannot protect the report.
pub(super) fn rules() -> io::Result<RulesetCreated> {
    // Version 1 forbids every move between folders, which would fail honest entries.
    let required = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2));
    let writable =
        path_beneath_rules([inside::WORK, inside::TEMP, "/dev"], AccessFs::from_write(ABI::V3));
    let rules = || {
        let rules = required?.set_compatibility(CompatLevel::BestEffort);
        rules.handle_access(AccessFs::Truncate)?.scope(Scope::Signal)?.create()?.add_rules(writable)
    };
    rules().map_err(explained)
}

/// Blocks abstract sockets. They are part of the machine's network, and a desktop's services listen
/// on them.
pub(super) fn block_abstract_sockets() -> io::Result<()> {
    let restrict =
        || Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?.restrict_self();
    restrict().map(drop).map_err(explained)
}

fn explained(error: RulesetError) -> io::Error {
    io::Error::other(format!("this kernel's Landlock is missing or too old: {error}"))
}
