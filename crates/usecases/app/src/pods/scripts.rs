//! Refuses checks whose script Node could not read, as every entry would fail them.

use hotpod_javascript::syntax_error;
use hotpod_pods::{Harness, starter};
use hotpod_wire::Invalid;
use hotpod_wire::person::NewChecks;

use crate::{Failure, Result};

/// Refuses a script that a person typed, unless it can run.
pub(super) fn require_runnable(script: &str) -> Result<()> {
    let refuse = |invalid: Invalid| Failure::from(invalid).at("script");
    Invalid::check_filled("checks", script, starter::LONGEST_SCRIPT).map_err(refuse)?;
    match syntax_error(script.as_bytes()) {
        Some(error) => {
            Err(refuse(Invalid::new("checks", format!("is not valid JavaScript: {error}"))))
        }
        None => Ok(()),
    }
}

/// The path and text of each file that gives a round these checks.
pub(super) fn files_of(checks: &NewChecks, round: u32) -> Result<Vec<(String, String)>> {
    if let NewChecks::Script { text } = checks {
        require_runnable(text)?;
    }
    Ok(starter::files_of(checks, round)?)
}

/// Why a round's own script in a repository cannot run, if it has one that cannot.
pub(crate) fn script_problem(harness: &Harness, round: u32) -> Option<String> {
    let (path, script) = harness.node_script(round)?;
    Some(format!("{path} is not valid JavaScript: {}", syntax_error(script)?))
}
