//! Tells a base that fails for lack of the asked-for code from one that cannot be tested here.

use hotpod_wire::transcript::TestStatus;

use crate::results::Remark;
use crate::{Observed, Results, plain_text};

const FULL_DISK: [&str; 3] = ["No space left on device", "no space left on device", "ENOSPC"];
const NO_NETWORK: [&str; 15] = [
    "Could not resolve host",
    "Couldn't resolve host",
    "Temporary failure in name resolution",
    "Name or service not known",
    "failed to lookup address",
    "Network is unreachable",
    "network is unreachable",
    "getaddrinfo EAI_AGAIN",
    "getaddrinfo ENOTFOUND",
    "ENETUNREACH",
    "dial tcp: lookup",
    "module lookup disabled",
    "but --offline was specified",
    "you're using offline mode",
    "Network connectivity is disabled",
];
const NO_SERVER: [&str; 3] = ["Connection refused", "connection refused", "ECONNREFUSED"];
/// What comes before and after the name of a program that cannot start.
const NO_PROGRAM: [(&str, &str); 8] = [
    (": ", ": not found"),
    (": ", ": command not found"),
    (": ", ": No such file or directory"),
    (": ", ": Permission denied"),
    (": ", ": cannot execute: required file not found"),
    ("Failed to spawn: `", "`"),
    ("no such command: `", "`"),
    ("Command \"", "\" not found"),
];
/// What comes before and after the name of a package that cannot be imported.
const NO_PACKAGE: [(&str, &str); 6] = [
    ("No module named '", "'"),
    (": No module named ", ""),
    ("Cannot find module '", "'"),
    ("Cannot find package '", "'"),
    ("missing go.sum entry for module providing package ", " "),
    ("no required module provides package ", ";"),
];
/// The names of test runners, which no entry is asked to write.
const RUNNERS: [&str; 9] =
    ["pytest", "tox", "nox", "coverage", "jest", "vitest", "mocha", "ava", "tape"];

/// Why the machine, not the code, made a run fail. Each variant holds the line that shows it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EnvironmentFault {
    #[error("`{name}` cannot be started: {line}")]
    MissingProgram { name: String, line: String },
    #[error("the package `{name}` is not installed: {line}")]
    MissingPackage { name: String, line: String },
    #[error("it needs the network: {line}")]
    Network { line: String },
    #[error("the disk is full: {line}")]
    FullDisk { line: String },
}

impl EnvironmentFault {
    /// What the person can do about it.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::MissingProgram { .. } | Self::MissingPackage { .. } => {
                "Install it so that the command works in your shell, or give the command that installs it with --setup."
            }
            Self::Network { .. } => {
                "Checks have no network. Download dependencies with --setup CMD, or name a server that the tests need with --allow-host HOST:PORT."
            }
            Self::FullDisk { .. } => "Free some disk space and run it again.",
        }
    }
}

/// Why the environment made this run on the base fail, if it did.
///
/// `may_be_provided` says whether an entry could add a program, file or module of that name.
pub fn environment_fault(
    observed: &Observed,
    results: &Results,
    may_be_provided: &dyn Fn(&str) -> bool,
) -> Option<EnvironmentFault> {
    if results.passed() {
        return None;
    }
    let output = plain_text(observed.output);
    let lines = || output.lines().map(str::trim);
    let line_with = |signs: &[&str]| {
        lines().find(|line| signs.iter().any(|sign| line.contains(sign))).map(shortened)
    };
    // Once tests pass, such words are more likely a test's own subject than a fault.
    let some_passed = results.count(TestStatus::Passed) > 0 || results.unnamed_passes > Some(0);
    if some_passed {
        let has_unloaded = results.remarks.values().any(|remark| *remark == Remark::NotLoaded);
        let missing = |line| missing_package(line, observed, may_be_provided);
        return lines().filter(|_| has_unloaded).find_map(missing);
    }
    if let Some(line) = line_with(&FULL_DISK) {
        return Some(EnvironmentFault::FullDisk { line });
    }
    if let Some(line) = line_with(&NO_NETWORK) {
        return Some(EnvironmentFault::Network { line });
    }
    let shell_gave_up = matches!(observed.code, Some(126 | 127)) || output.contains("] Error 127");
    for line in lines() {
        let is_shells = |before: &str| before == ": ";
        let program = NO_PROGRAM
            .iter()
            .filter(|(before, _)| shell_gave_up || !is_shells(before))
            .find_map(|(before, after)| last_between(line, before, after));
        if let Some(name) = program.filter(|name| !may_be_provided(name)) {
            let name = name.to_owned();
            return Some(EnvironmentFault::MissingProgram { name, line: shortened(line) });
        }
        if let Some(fault) = missing_package(line, observed, may_be_provided) {
            return Some(fault);
        }
    }
    // A test that cannot reach a server may be waiting for the entry to write that server.
    let no_test_ran = results.tests.keys().all(|name| results.remark(name).is_some());
    let line = line_with(&NO_SERVER).filter(|_| results.is_per_test && no_test_ran)?;
    Some(EnvironmentFault::Network { line })
}

fn missing_package(
    line: &str,
    observed: &Observed,
    may_be_provided: &dyn Fn(&str) -> bool,
) -> Option<EnvironmentFault> {
    let name = NO_PACKAGE.iter().find_map(|(before, after)| between(line, before, after))?;
    // pytest gives this reason for a file that it skips.
    if line.contains("could not import") || !is_dependency(name, observed, may_be_provided) {
        return None;
    }
    Some(EnvironmentFault::MissingPackage { name: name.to_owned(), line: shortened(line) })
}

fn is_dependency(name: &str, observed: &Observed, may_be_provided: &dyn Fn(&str) -> bool) -> bool {
    if RUNNERS.contains(&name) || name.contains("node_modules/") {
        return true;
    }
    let is_path = name.starts_with(['.', '/', '#', '~']) || name.starts_with("@/");
    // Python names `a.b` only once it has found `a`, so it is the project's to add.
    let is_submodule = name.contains('.') && !name.contains('/');
    !is_path && !is_submodule && !name.starts_with(observed.root) && !may_be_provided(name)
}

fn between<'a>(line: &'a str, before: &str, after: &str) -> Option<&'a str> {
    let (_, rest) = line.split_once(before)?;
    if after.is_empty() { Some(rest) } else { Some(rest.split_once(after)?.0) }
}

fn last_between<'a>(line: &'a str, before: &str, after: &str) -> Option<&'a str> {
    let (start, _) = line.rsplit_once(after)?;
    Some(start.rsplit_once(before)?.1.trim_matches(['\'', '‘', '’']))
}

fn shortened(line: &str) -> String {
    line.chars().take(300).collect()
}
