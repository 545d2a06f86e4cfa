//! The files that a new pod, or a new round, starts with.

use hotpod_wire::Invalid;
use hotpod_wire::person::{NewChecks, TestCommand};
use serde::Serialize;
use serde_json::json;

use crate::{CHECKS_DIR, Check, Harness};

/// The most characters in a script or command that the site commits.
pub const LONGEST_SCRIPT: usize = 200_000;

/// `{title}` stands for the pod's title.
pub const POD: (&str, &str) = (crate::POD_FILE, include_str!("../templates/node/project.md"));
/// The pod file of a project that brings its own tests. `{command}` stands for their command.
pub const WRAPPED_POD: &str = include_str!("../templates/wrapped/project.md");
pub const CHECKS: (&str, &str) =
    (".launchpad/checks/round-1/run.mjs", include_str!("../templates/node/run.mjs"));
pub const KIT: (&str, &str) =
    (".launchpad/checks/round-1/kit.mjs", include_str!("../templates/node/kit.mjs"));

/// A language's check kit, and checks that use it, by their names in a round's folder.
pub type Kit = [(&'static str, &'static str); 2];

pub const NODE: Kit = [("kit.mjs", KIT.1), ("run.mjs", CHECKS.1)];
pub const PYTHON: Kit = [
    ("kit.py", include_str!("../templates/python/kit.py")),
    ("run.py", include_str!("../templates/python/run.py")),
];
pub const RUST: Kit = [
    ("kit.rs", include_str!("../templates/rust/kit.rs")),
    ("run.rs", include_str!("../templates/rust/run.rs")),
];

/// The folder of a round's checks.
pub fn checks_folder(round: u32) -> String {
    format!("{CHECKS_DIR}/round-{round}")
}

/// The path and text of each file that gives a round these checks. Checks that no entry could pass
/// are refused.
pub fn files_of(checks: &NewChecks, round: u32) -> Result<Vec<(String, String)>, Invalid> {
    #[derive(Serialize)]
    struct OwnTests<'a> {
        #[serde(flatten)]
        command: &'a TestCommand,
        report: &'static str,
    }
    let folder = checks_folder(round);
    let mut files = Vec::new();
    let recipe = match checks {
        NewChecks::Command(command) => {
            Invalid::check_filled("run", &command.run, LONGEST_SCRIPT)?;
            json!(OwnTests { command, report: "tests" })
        }
        NewChecks::Script { text } => {
            Invalid::check_filled("checks", text, LONGEST_SCRIPT)?;
            files.push((format!("{folder}/run.mjs"), text.clone()));
            files.push((format!("{folder}/kit.mjs"), KIT.1.to_owned()));
            json!({ "run": format!("node {folder}/run.mjs"), "timeoutSeconds": 120 })
        }
    };
    files.push((Check::path(round), format!("{recipe:#}\n")));
    let as_bytes = files.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes()));
    match Harness::from_files(as_bytes.collect()).problems(round).as_slice() {
        [] => Ok(files),
        problems => Err(Invalid::new("checks", format!("cannot run: {}", problems.join("; ")))),
    }
}
