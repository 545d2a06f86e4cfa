//! Makes the usual runners record each test, with no change to the person's command.
//!
//! Python and Node load a small file at start, and `cargo` and `go` are reached through scripts.
//! Each takes all this out of the environment once tests begin, so that a runner which a test
//! starts is neither changed nor recorded.

use std::collections::BTreeMap;

use crate::{Observed, Results};

/// The folder where [`FILES`] are mounted, read-only.
pub const SUPPORT: &str = "/gate/recording";
/// An empty, writable folder for the reports.
pub const REPORTS: &str = "/out/tests";

/// The recorders' files: each path below [`SUPPORT`], and its content. All must be executable.
pub const FILES: &[(&str, &str)] = &[
    ("run", include_str!("../recording/run.sh")),
    ("bin/cargo", include_str!("../recording/bin/cargo.sh")),
    ("bin/go", include_str!("../recording/bin/go.sh")),
    ("bin/leave.sh", include_str!("../recording/bin/leave.sh")),
    ("node/preload.cjs", include_str!("../recording/node/preload.cjs")),
    ("node/record.cjs", include_str!("../recording/node/record.cjs")),
    ("node/vitest.mjs", include_str!("../recording/node/vitest.mjs")),
    ("python/sitecustomize.py", include_str!("../recording/python/sitecustomize.py")),
    ("python/hotpod_recording.py", include_str!("../recording/python/hotpod_recording.py")),
];

/// Turns recording on in a check's environment, keeping the person's values.
pub fn arrange(_command: &str, environment: &mut BTreeMap<String, String>) {
    arrange_at(SUPPORT, REPORTS, environment);
}

/// As [`arrange`], for a check that has [`FILES`] and its reports in other folders.
pub fn arrange_at(support: &str, reports: &str, environment: &mut BTreeMap<String, String>) {
    environment.entry("PATH".to_owned()).or_insert_with(|| "/usr/local/bin:/usr/bin:/bin".into());
    for (name, ours, separator) in additions(support, reports) {
        let value = match environment.get(name).filter(|value| !value.is_empty()) {
            Some(theirs) => format!("{ours}{separator}{theirs}"),
            None => ours.clone(),
        };
        environment.insert(name.to_owned(), value);
        environment.insert(format!("LAUNCHPAD_ADDED_{name}"), ours);
    }
    environment.insert("LAUNCHPAD_REPORTS".to_owned(), reports.to_owned());
}

/// A shell script that runs `command` with recording, for a caller that cannot see its environment.
///
/// It leaves all that [`results`] needs in the folder `reports`.
pub fn script(command: &str, support: &str, reports: &str) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let mut script = format!("export LAUNCHPAD_REPORTS={}\n", quoted(reports));
    for (name, ours, separator) in additions(support, reports) {
        let ours = quoted(&ours);
        script += &format!("export LAUNCHPAD_ADDED_{name}={ours}\n");
        script += &format!("export {name}={ours}\"${{{name}:+{separator}${name}}}\"\n");
    }
    script + &format!("exec {} {}\n", quoted(&format!("{support}/run")), quoted(command))
}

/// Reads the names and contents of the files that a [`script`] left.
pub fn results(command: &str, code: Option<i32>, files: &[(String, Vec<u8>)]) -> Results {
    let is_named = |path: &str, name: &str| path.rsplit('/').next() == Some(name);
    let text = |name: &str| {
        let found = files.iter().find(|(path, _)| is_named(path, name));
        found.map(|(_, bytes)| String::from_utf8_lossy(bytes)).unwrap_or_default()
    };
    let root = text("root");
    let output = text("output");
    let mut reports = files.to_vec();
    reports.retain(|(path, _)| !is_named(path, "root") && !is_named(path, "output"));
    Results::read(&Observed {
        command,
        root: root.trim_end(),
        code,
        output: &output,
        reports: &reports,
    })
}

/// Each variable, what goes in front of its value, and what separates the two.
fn additions(support: &str, reports: &str) -> [(&'static str, String, char); 4] {
    [
        ("PATH", format!("{support}/bin"), ':'),
        ("PYTHONPATH", format!("{support}/python"), ':'),
        ("NODE_OPTIONS", format!("--require=\"{support}/node/preload.cjs\""), ' '),
        // For a command that sets PYTHONPATH itself. Our Python file takes it away otherwise.
        ("PYTEST_ADDOPTS", format!("--junitxml=\"{reports}/pytest.xml\""), ' '),
    ]
}
