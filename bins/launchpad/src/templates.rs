//! The files that a new pod, or a new round's checks, start from.

use std::path::Path;

use hotpod_pods::{CHECKS_DIR, POD_FILE, starter};
use serde_json::{Value, json};

/// Where projects keep their tests, and the settings that choose which run.
pub const TESTS: [&str; 11] = [
    "test",
    "tests",
    "spec",
    "**/__tests__",
    // Not every ending: a new `tests.rs` would be taken away, and its crate would not build.
    "**/{test,tests}.{js,mjs,cjs,ts,py,rb,sh}",
    "**/*.test.*",
    "**/*.spec.*",
    "**/*_test.*",
    "**/test_*.py",
    "**/conftest.py",
    "pytest.ini",
];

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

    /// The `check.json` that makes a project's own test command the check.
    pub fn wrapping(self, run: &str) -> Value {
        match self {
            Self::Rust => {
                json!({"run": run, "report": "exit-code", "protect": TESTS, "setup": "cargo test --no-run || true"})
            }
            _ => json!({"run": run, "report": "exit-code", "protect": TESTS}),
        }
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
            (Some(run), _) => self.wrapping(run),
            (None, Self::Rust) => {
                json!({"run": run, "tools": ["rustc", "cargo"], "protect": ["rust-toolchain*"], "setup": "cargo build || true"})
            }
            (None, _) => json!({"run": run, "timeoutSeconds": 120}),
        };
        let mut files = vec![(format!("{folder}/check.json"), format!("{check:#}\n"))];
        files.extend(
            kit.iter()
                .filter(|_| wrapped.is_none())
                .map(|(name, text)| (format!("{folder}/{name}"), text.to_string())),
        );
        let pod = starter::POD.1.replace("node main.mjs", program);
        files.extend(round.is_none().then(|| (POD_FILE.into(), pod)));
        files
    }
}
