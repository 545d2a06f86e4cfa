//! The files that a new pod starts with.

/// `{title}` stands for the pod's title.
pub const POD: (&str, &str) = (crate::POD_FILE, include_str!("../templates/node/project.md"));
/// The pod file of a project that brings its own tests. `{command}` stands for their command.
pub const WRAPPED_POD: &str = include_str!("../templates/wrapped/project.md");
pub const RECIPE: (&str, &str) =
    (".launchpad/checks/round-1/check.json", include_str!("../templates/node/check.json"));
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
