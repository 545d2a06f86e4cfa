//! The check kit: builds and runs the entry as a child, and writes the report.

use std::process::{Command, Output, Stdio};
use std::{env, fs};

/// Runs the entry where it cannot touch the report.
pub fn entry(arguments: &[&str]) -> Output {
    let mut command = Command::new(env::var("LAUNCHPAD_AS_ENTRY").unwrap_or("env".into()));
    command.args(["cargo", "run", "--quiet", "--"]).args(arguments).stderr(Stdio::inherit());
    command.output().expect("cargo starts")
}

/// Each check is a name in plain text, and whether it passed.
pub fn report(checks: &[(&str, bool)]) {
    let row = |&(name, passed): &(&str, bool)| {
        format!(r#"{{"name": {name:?}, "status": "{}"}}"#, if passed { "passed" } else { "failed" })
    };
    let tests = checks.iter().map(row).collect::<Vec<_>>().join(", ");
    let file = env::var("LAUNCHPAD_GATE_OUT").unwrap_or("/dev/stdout".into());
    fs::write(file, format!(r#"{{"tests": [{tests}]}}"#)).expect("the report is writable");
}
