//! `launchpad bakeoff` on a small project for each package manager and test runner, on the real
//! tools: a right fix, a wrong one, and cheats. The projects are in `crates/testing/projects`.

use std::process::{Command, Stdio};

use hotpod_test_projects::{Project, SampleEntry, verdict};
use hotpod_testkit::binary;
use serde_json::Value;

fn gives_true_verdicts(name: &str) {
    binary("hotpod-server");
    let project = Project::named(name);
    let checkout = project.check_out();
    let mut command = Command::new(env!("CARGO_BIN_EXE_launchpad"));
    command.args(["bakeoff", "--yes", "--json", "--task", "Make the tests pass"]);
    command.args(["--check", &project.checks[0]]);
    for SampleEntry { name, script, .. } in &project.entries {
        command.arg(format!("--agent={name}=set -e\n{script}"));
    }
    command.current_dir(&checkout.root).stdin(Stdio::null());
    command.env("PATH", checkout.path()).env_remove("CARGO_TARGET_DIR");
    command.env("LAUNCHPAD_HOME", checkout.root.with_file_name("launchpad"));
    let done = command.output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));

    let result: Value = serde_json::from_slice(&done.stdout).unwrap();
    for entry in &project.entries {
        let mut all = result["entries"].as_array().unwrap().iter();
        let found = all.find(|found| found["name"] == entry.name).unwrap();
        let count = |kind| usize::try_from(found["tests"][kind].as_u64().unwrap()).unwrap();
        let counts = ["fixed", "broken", "missing", "stillFailing"].map(count);
        assert_eq!(verdict(found["verdict"] == "passed", counts), entry.verdict, "{found:#}");
    }
    assert_eq!(result["winner"], "right");
    assert_eq!(checkout.run("git status --porcelain"), "");
}

macro_rules! projects {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            gives_true_verdicts(&stringify!($name).replace('_', "-"));
        }
    )*};
}

projects! {
    pytest unittest uv node_test npm_without_lockfile pnpm yarn jest vitest mocha
    cargo cargo_without_lockfile nextest go
}
