//! `cargo xtask demo benchmark`: tasks from a small history, and three scripted agents compared on them.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::site::{commit, isolated};
use super::{Folder, Then};
use crate::tools::{BUBBLEWRAP, Tools};
use crate::workspace::{output, root};

/// Each unit that the history adds, what it is converted to, and by which factor.
const UNITS: [(&str, &str, f64); 12] = [
    ("inches", "centimetres", 2.54),
    ("feet", "metres", 0.3048),
    ("miles", "kilometres", 1.609_34),
    ("knots", "kilometres an hour", 1.852),
    ("pounds", "kilograms", 0.453_59),
    ("ounces", "grams", 28.3495),
    ("stones", "kilograms", 6.35),
    ("gallons", "litres", 3.785_41),
    ("pints", "litres", 0.473_18),
    ("acres", "hectares", 0.404_69),
    ("calories", "joules", 4.184),
    ("carats", "grams", 0.2),
];
/// Each agent, and the settings that give the one script its weakness.
const AGENTS: [(&str, &str); 3] =
    [("careful", "SHUNNED=[gk]"), ("steady", "SHUNNED=[pi] DIGITS=5"), ("hasty", "DIGITS=2")];

pub fn run(binaries: &Path, then: Then) -> Result<()> {
    let tools = Tools::provide(&[BUBBLEWRAP])?;
    let launchpad = binaries.join("launchpad");
    let folder = Folder::take("demo-benchmark", then)?;
    let fixture = root().join("fixtures/benchmark");
    let project = folder.path.join("units");
    write_history(&fixture, &project, &folder.path.join("next"))?;
    let benchmark = |step: &str| {
        let mut command = isolated(tools.command(&launchpad));
        command.env("LAUNCHPAD_HOME", folder.path.join("launchpad"));
        command.args(["benchmark", step]).current_dir(&project);
        command
    };

    println!("$ launchpad benchmark mine --check \"sh tests/run.sh\"");
    println!("{}", output(benchmark("mine").args(["--check", "sh tests/run.sh"]))?);

    println!(
        "$ launchpad benchmark run --agent careful=… --agent steady=… --agent hasty=… --judge reader=…"
    );
    println!("The agents here are one shell script, so nothing is spent.\n");
    let script = fs::read_to_string(fixture.join("agent.sh"))?;
    let mut attempts = benchmark("run");
    for (name, settings) in AGENTS {
        attempts.arg(format!("--agent={name}=export {settings}\n{script}"));
    }
    attempts.arg(format!("--judge=reader={}", fs::read_to_string(fixture.join("judge.sh"))?));
    println!("{}", output(attempts.arg("--yes"))?);

    let report: Value = serde_json::from_str(&output(benchmark("report").arg("--json"))?)?;
    let solved = |place| report.pointer(&format!("/agents/{place}/solved")).and_then(Value::as_u64);
    ensure!([0, 1, 2].map(solved) == [10, 6, 1].map(Some), "the results are wrong: {report:#}");
    Ok(())
}

/// One commit for each unit, with its converter and its test.
fn write_history(fixture: &Path, project: &Path, next: &Path) -> Result<()> {
    commit(&fixture.join("project"), project, "maintainer", "Convert dozens")?;
    fs::create_dir_all(next.join("units"))?;
    fs::create_dir_all(next.join("tests/expected"))?;
    for (unit, to, factor) in UNITS {
        let converter = format!("awk \"BEGIN {{ printf \\\"%.2f\\\", $1 * {factor} }}\"\n");
        fs::write(next.join(format!("units/{unit}.sh")), converter)?;
        fs::write(next.join("tests/expected").join(unit), format!("{:.2}\n", factor * 1000.0))?;
        let message =
            format!("Convert {unit} to {to}\n\nAdd units/{unit}.sh, which multiplies by {factor}.");
        commit(next, project, "maintainer", &message)?;
    }
    Ok(())
}
