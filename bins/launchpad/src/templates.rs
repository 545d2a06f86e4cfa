//! The files that a new pod, or a new round's checks, start from.

use std::path::Path;

use hotpod_pods::{CHECKS_DIR, POD_FILE, starter};
use serde_json::json;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Template {
    Node,
    Python,
    Rust,
}

impl Template {
    pub fn of(dir: &Path) -> Self {
        let signs = [
            ("Cargo.toml", Self::Rust),
            ("pyproject.toml", Self::Python),
            ("main.py", Self::Python),
        ];
        signs
            .into_iter()
            .find(|(file, _)| dir.join(file).exists())
            .map_or(Self::Node, |(_, template)| template)
    }

    /// Paths and contents. With `wrapped`, that command is the check, and the kit is left out.
    pub fn files(self, round: Option<u32>, wrapped: Option<&str>) -> Vec<(String, String)> {
        let folder = format!("{CHECKS_DIR}/round-{}", round.unwrap_or(1));
        let (kit, run, program) = match self {
            Self::Node => (starter::NODE, format!("node {folder}/run.mjs"), "node main.mjs"),
            Self::Python => {
                (starter::PYTHON, format!("python3 {folder}/run.py"), "python3 main.py")
            }
            Self::Rust => (
                starter::RUST,
                format!("rustc --edition 2021 -o /tmp/check {folder}/run.rs && /tmp/check"),
                "cargo run --",
            ),
        };
        let check = match (wrapped, self) {
            (Some(run), Self::Rust) => {
                json!({"run": run, "report": "tests", "setup": "cargo test --no-run || true"})
            }
            (Some(run), _) => json!({"run": run, "report": "tests"}),
            (None, Self::Rust) => {
                json!({"run": run, "tools": ["rustc", "cargo"], "protect": ["rust-toolchain*"], "setup": "cargo build || true"})
            }
            (None, _) => json!({"run": run, "timeoutSeconds": 120}),
        };
        let mut files = vec![(format!("{folder}/check.json"), format!("{check:#}\n"))];
        if wrapped.is_none() {
            files.extend(kit.map(|(name, text)| (format!("{folder}/{name}"), text.to_owned())));
        }
        if round.is_none() {
            let pod = match wrapped {
                // Each line is indented, so that none reads as a heading.
                Some(run) => {
                    starter::WRAPPED_POD.replace("{command}", &run.replace('\n', "\n    "))
                }
                None => starter::POD.1.replace("node main.mjs", program),
            };
            files.push((POD_FILE.into(), pod));
        }
        files
    }
}
