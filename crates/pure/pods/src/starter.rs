//! The files that a new pod starts with.

/// `{title}` stands for the pod's title.
pub const POD: (&str, &str) = (crate::POD_FILE, include_str!("../templates/node/project.md"));
pub const RECIPE: (&str, &str) =
    (".launchpad/checks/round-1/check.json", include_str!("../templates/node/check.json"));
pub const CHECKS: (&str, &str) =
    (".launchpad/checks/round-1/run.mjs", include_str!("../templates/node/run.mjs"));
