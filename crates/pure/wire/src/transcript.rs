//! The gate's transcript: what ran on which tree, and what came of it.

use hotpod_primitives::words::counted;
use hotpod_primitives::{Digest, ObjectId, Slug, canonical, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Invalid;

keywords! {
    #[derive(Default)]
    pub enum GateProtocol {
        #[default]
        V1 = "launchpad-gate/1",
    }
}

/// It holds no times or logs, so an honest re-run gives the same bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Transcript {
    pub protocol: GateProtocol,
    pub project: Slug,
    pub round: u32,
    pub base: ObjectId,
    pub commit: ObjectId,
    /// The commit's tree id.
    pub bundle_hash: ObjectId,
    pub harness_digest: Digest,
    pub runner: Runner,
    pub harness_touched: bool,
    pub checks: Vec<CheckResult>,
    pub result: GateResult,
}

/// Where checks run, and their caps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Runner {
    /// An OCI image by digest, or [`Runner::HOST`].
    pub image: String,
    pub network: String,
    pub user: String,
    pub read_only: bool,
    pub cpus: u32,
    pub memory: String,
    pub pids: u32,
    pub timeout_seconds: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub round: u32,
    pub name: String,
    pub status: CheckStatus,
    pub tests: Vec<TestResult>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestResult {
    pub name: String,
    pub status: TestStatus,
}

keywords! {
    pub enum GateResult {
        Pass = "pass",
        Fail = "fail",
    }
}

keywords! {
    pub enum CheckStatus {
        Passed = "passed",
        Failed = "failed",
        Error = "error",
        Timeout = "timeout",
    }
}

keywords! {
    pub enum TestStatus {
        Passed = "passed",
        Failed = "failed",
        Skipped = "skipped",
    }
}

/// A transcript in brief.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TestSummary {
    pub result: GateResult,
    pub tests: usize,
    pub passed: usize,
    /// The first few things that failed, in words.
    pub failures: Vec<String>,
}

impl TestSummary {
    /// `passed (3 of 3 tests)`, or the same with what failed.
    pub fn in_words(&self) -> String {
        let counts = format!("{} of {}", self.passed, counted(self.tests, "test"));
        match self.result {
            GateResult::Pass => format!("passed ({counts})"),
            GateResult::Fail => {
                format!("failed ({counts} passed; failed: {})", self.failures.join(", "))
            }
        }
    }
}

impl GateResult {
    /// A pass needs an untouched harness, and checks that all passed.
    pub fn of(harness_touched: bool, checks: &[CheckResult]) -> Self {
        let passed =
            !checks.is_empty() && checks.iter().all(|check| check.status == CheckStatus::Passed);
        if passed && !harness_touched { Self::Pass } else { Self::Fail }
    }
}

/// Why a text is no transcript. That may quote the text, so it is shown cut short.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:.200}")]
pub struct Unreadable(String);

impl Transcript {
    /// Reads a transcript's file.
    pub fn read(text: &str) -> Result<Self, Unreadable> {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|why| Unreadable(why.to_string()))
    }

    /// The transcript as its file holds it.
    pub fn text(&self) -> String {
        canonical::text(self)
    }

    /// `transcriptHash`.
    pub fn hash(&self) -> Digest {
        canonical::digest(self)
    }

    pub fn summary(&self) -> TestSummary {
        let tests = || self.checks.iter().flat_map(|check| &check.tests);
        let touched = self.harness_touched.then(|| "the checks were changed".to_owned());
        let failed = self.checks.iter().filter(|check| check.status != CheckStatus::Passed);
        let failures = failed.flat_map(|check| {
            let tests = check.tests.iter().filter(|test| test.status == TestStatus::Failed);
            let mut names: Vec<_> = tests.map(|test| test.name.clone()).take(5).collect();
            if names.is_empty() {
                names.push(format!("{} ({})", check.name, check.status));
            }
            names
        });
        let shortened = |text: String| text.chars().filter(|c| *c != '\0').take(120).collect();
        TestSummary {
            result: self.result,
            tests: tests().count(),
            passed: tests().filter(|test| test.status == TestStatus::Passed).count(),
            failures: touched.into_iter().chain(failures).take(5).map(shortened).collect(),
        }
    }
}

impl Default for Runner {
    fn default() -> Self {
        Self {
            image: Self::HOST.into(),
            network: "none".into(),
            user: "1000:1000".into(),
            read_only: true,
            cpus: 2,
            memory: "2g".into(),
            pids: 512,
            timeout_seconds: 600,
        }
    }
}

impl Runner {
    /// The machine's own tools, read-only.
    pub const HOST: &str = "host";

    /// The memory cap, from its spelling in megabytes (`512m`) or gigabytes (`2g`).
    pub fn memory_bytes(&self) -> Option<u64> {
        let (number, shift) = match self.memory.strip_suffix('g') {
            Some(number) => (number, 30),
            None => (self.memory.strip_suffix('m')?, 20),
        };
        number.parse::<u32>().ok().map(|number| u64::from(number) << shift)
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        let pinned = self.image.split_once("@sha256:").is_some_and(|(name, digest)| {
            let plain = |c: char| c.is_ascii_alphanumeric();
            let named =
                name.starts_with(plain) && name.chars().all(|c| plain(c) || "./:_-".contains(c));
            named
                && name.len() <= 255
                && digest.parse::<Digest>().is_ok_and(|read| read.to_string() == digest)
        });
        if self.image != Self::HOST && !pinned {
            return Err(Invalid::new(
                "runner",
                "must be host, or an image pinned as name@sha256:<64 hex digits>",
            ));
        }
        if !self.memory_bytes().is_some_and(|bytes| (256 << 20..=256 << 30).contains(&bytes)) {
            return Err(Invalid::new("memory", "must be from 256m to 256g, such as 4g"));
        }
        if !(1..=21_600).contains(&self.timeout_seconds) {
            return Err(Invalid::new("timeout", "must be from 1 second to 6 hours"));
        }
        Ok(())
    }
}
