//! Makes the usual runners record each test, with no change to the person's command.
//!
//! Python and Node load a small file at start, and `cargo` and `go` are reached through scripts.
//! Each takes all this out of the environment once tests begin, so that a runner which a test
//! starts is neither changed nor recorded.

use std::collections::BTreeMap;

/// Where [`FILES`] are mounted, read-only.
pub const SUPPORT: &str = "/gate/recording";
/// An empty, writable folder for the reports.
pub const REPORTS: &str = "/out/tests";

/// Paths below [`SUPPORT`], and contents. All must be executable.
pub const FILES: &[(&str, &str)] = &[
    ("bin/cargo", include_str!("../recording/bin/cargo.sh")),
    ("bin/go", include_str!("../recording/bin/go.sh")),
    ("bin/leave.sh", include_str!("../recording/bin/leave.sh")),
    ("node/preload.cjs", include_str!("../recording/node/preload.cjs")),
    ("node/record.cjs", include_str!("../recording/node/record.cjs")),
    ("node/vitest.mjs", include_str!("../recording/node/vitest.mjs")),
    ("python/sitecustomize.py", include_str!("../recording/python/sitecustomize.py")),
    ("python/hotpod_recording.py", include_str!("../recording/python/hotpod_recording.py")),
];

/// Edits a check's whole environment, keeping the person's values.
pub fn arrange(_command: &str, environment: &mut BTreeMap<String, String>) {
    arrange_at(SUPPORT, REPORTS, environment);
}

/// As [`arrange`], for a check that has [`FILES`] and its reports in other folders.
pub fn arrange_at(support: &str, reports: &str, environment: &mut BTreeMap<String, String>) {
    let additions = [
        ("PATH", format!("{support}/bin"), ':'),
        ("PYTHONPATH", format!("{support}/python"), ':'),
        ("NODE_OPTIONS", format!("--require=\"{support}/node/preload.cjs\""), ' '),
        // For a command that sets PYTHONPATH itself. Our Python file takes it away otherwise.
        ("PYTEST_ADDOPTS", format!("--junitxml=\"{reports}/pytest.xml\""), ' '),
    ];
    for (name, ours, separator) in additions {
        let theirs = environment.get(name).map(String::as_str).filter(|value| !value.is_empty());
        let value = match (name, theirs) {
            (_, Some(theirs)) => format!("{ours}{separator}{theirs}"),
            ("PATH", None) => format!("{ours}:/usr/local/bin:/usr/bin:/bin"),
            (_, None) => ours.clone(),
        };
        environment.insert(name.to_owned(), value);
        environment.insert(format!("LAUNCHPAD_ADDED_{name}"), ours);
    }
    environment.insert("LAUNCHPAD_REPORTS".to_owned(), reports.to_owned());
}
