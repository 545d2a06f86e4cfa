//! What a bake-off costs beyond its agents: from its start to a settled, exported and reported round.

use std::process::Command;

use hotpod_testkit::{Repo, binary, output_of};
use serde_json::Value;

use crate::table::{Table, median_ms};

/// Gives each entry the same scores.
const JUDGE: &str = r#"--judge=judge=row='{"scores": [5, 5], "good": "It answers."}'; echo "{\"A\": $row, \"B\": $row, \"C\": $row}""#;

pub fn measure(table: &mut Table) {
    let (repo, home) = (Repo::of_fixture("durations/pod"), tempfile::tempdir().unwrap());
    let mut bakeoff = Command::new(binary("launchpad"));
    bakeoff.args(["bakeoff", "--task=Answer", "--check=test -e answer", JUDGE, "--yes", "--json"]);
    bakeoff.args(["a", "b", "c"].map(|name| format!("--agent={name}=echo {name} > answer")));
    bakeoff.current_dir(repo.path()).env("LAUNCHPAD_HOME", home.path());
    let ms = median_ms(5, || {
        let result: Value = serde_json::from_slice(&output_of(&mut bakeoff)).unwrap();
        assert_eq!(result["order"].as_array().unwrap().len(), 3, "{result:#}");
    });
    table.within("A bake-off's own cost, with three instant agents and a judge", ms, 3000.0);
}
