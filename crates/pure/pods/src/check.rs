//! One round's `check.json`, and the rule that gives a run of it a status.

use std::collections::{BTreeMap, BTreeSet};

use globset::GlobSet;
use hotpod_verdicts::{Comparison, KnownFailures, Results, path_globs};
use hotpod_wire::transcript::{CheckResult, CheckStatus, TestResult, TestStatus};
use serde_json::{Map, Value};

use crate::text::{self, known_key, quoted, unknown_key};
use crate::{CHECKS_DIR, CheckProblem, Tool, UnusableCheck, report};

const KEYS: &[&str] = &[
    "run",
    "name",
    "timeoutSeconds",
    "tests",
    "report",
    "protect",
    "setup",
    "tools",
    "knownFailures",
];
/// The longest command. It is one argument to `sh`, and Linux takes 128 KiB at most.
const LONGEST_COMMAND: usize = 32 << 10;

/// One round's check, as read from its `check.json`.
#[derive(Debug, Clone)]
pub struct Check {
    pub round: u32,
    pub name: String,
    /// How to run it, or why its file cannot be used.
    pub recipe: Result<Recipe, UnusableCheck>,
    /// Remarks on its file, such as keys that mean nothing here.
    pub notes: Vec<String>,
}

/// How to run a check, and how to read its result.
#[derive(Debug, Clone)]
pub struct Recipe {
    pub run: String,
    pub timeout_seconds: Option<f64>,
    /// The exact names that the report must hold.
    pub tests: Option<BTreeSet<String>>,
    pub report: ReportKind,
    /// Paths that are restored from the base before the check runs.
    pub protect: GlobSet,
    /// The tests that need not pass, under [`ReportKind::Tests`].
    pub known_failures: KnownFailures,
    pub setup: Option<String>,
    pub tools: Vec<Tool>,
}

/// Where a check's test results come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReportKind {
    /// The check writes a report file.
    File,
    /// The command itself is the one test.
    ExitCode,
    /// The command runs the project's own tests, and each is compared with the base's.
    Tests,
}

/// How a check's command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    TimedOut,
    /// It has no exit code: it never ran, or something other than its time limit stopped it.
    NoCode,
}

impl Check {
    pub fn path(round: u32) -> String {
        format!("{CHECKS_DIR}/round-{round}/check.json")
    }

    pub fn read(round: u32, bytes: &[u8]) -> Self {
        let mut notes = Vec::new();
        let about = |what: String| format!("{}: {what}", Self::path(round));
        let keys = Keys::read(bytes, &mut notes);
        notes.extend(keys.iter().flat_map(Keys::notes));
        let name = keys.as_ref().ok().and_then(|keys| keys.0.get("name")).map(report::name_text);
        Self {
            round,
            name: name.unwrap_or_else(|| format!("round-{round}")),
            recipe: keys
                .and_then(|keys| keys.recipe())
                .map_err(|problem| UnusableCheck { round, problem }),
            notes: notes.into_iter().map(about).collect(),
        }
    }

    /// What a transcript says of a run that ended so and left this report.
    pub fn result(&self, exit: Exit, report: &[u8]) -> CheckResult {
        let recipe = self.recipe.as_ref().ok();
        let tests = match (recipe.map(|recipe| recipe.report), exit) {
            (Some(ReportKind::File), _) => match recipe.and_then(|recipe| recipe.tests.as_ref()) {
                Some(listed) => report::tests_as_listed(report, listed),
                None => report::tests(report),
            },
            (Some(ReportKind::ExitCode), Exit::Code(code)) => {
                let status = if code == 0 { TestStatus::Passed } else { TestStatus::Failed };
                vec![TestResult { name: self.name.clone(), status }]
            }
            _ => Vec::new(),
        };
        let status = match (exit, recipe) {
            (Exit::TimedOut, _) => CheckStatus::Timeout,
            (Exit::NoCode, _) | (_, None) => CheckStatus::Error,
            (Exit::Code(code), Some(recipe)) => match recipe.failure(code, &tests) {
                Some(_) => CheckStatus::Failed,
                None => CheckStatus::Passed,
            },
        };
        CheckResult { round: self.round, name: self.name.clone(), status, tests }
    }

    /// What a transcript says of a run of the project's own tests, and why it failed if it did.
    ///
    /// A name may hold a time or an address, and a transcript must not change between runs. So a
    /// test that passed is named only if the base has it too, and the others are counted.
    pub fn compared(&self, base: &Results, entry: Results) -> (CheckResult, Option<String>) {
        let recipe = self.recipe.as_ref();
        let known = recipe.map(|recipe| recipe.known_failures.clone()).unwrap_or_default();
        let passes = entry.named(TestStatus::Passed).filter(|name| base.tests.contains_key(*name));
        let row = |name: &str, status| TestResult { name: name.to_owned(), status };
        let mut tests: Vec<_> = passes.map(|name| row(name, TestStatus::Passed)).collect();
        let found = Comparison::of(base, None, &[entry], &known);
        let unnamed = found.passed.saturating_sub(tests.len());
        if unnamed > 0 {
            let name = format!("({unnamed} passed that the base does not list)");
            tests.push(row(&name, TestStatus::Passed));
        }
        let failed = found.broken.iter().chain(&found.still_failing);
        tests.extend(failed.map(|name| row(name, TestStatus::Failed)));
        let skipped = found.missing.iter().chain(&found.known);
        tests.extend(skipped.map(|name| row(name, TestStatus::Skipped)));
        let status = if found.passes() { CheckStatus::Passed } else { CheckStatus::Failed };
        let tests = report::sorted(tests);
        (CheckResult { round: self.round, name: self.name.clone(), status, tests }, found.failure())
    }
}

impl Recipe {
    /// Why a run with this exit code and these tests has failed, if it has.
    pub fn failure(&self, code: i32, tests: &[TestResult]) -> Option<String> {
        let count = |status| tests.iter().filter(|test| test.status == status).count();
        match (code, count(TestStatus::Passed), count(TestStatus::Failed)) {
            (_, _, failed @ 1..) => Some(format!("{failed} of {} failed", tests.len())),
            (0, 0, _) if tests.is_empty() => {
                Some("it reported no test in the file that $LAUNCHPAD_GATE_OUT names".into())
            }
            (0, 0, _) => Some("every test was skipped".into()),
            (0, _, _) => self.tests.as_ref().and_then(|expected| mismatch(expected, tests)),
            _ => Some(format!("it exited with code {code}")),
        }
    }
}

fn mismatch(expected: &BTreeSet<String>, tests: &[TestResult]) -> Option<String> {
    let mut seen = BTreeSet::new();
    let odd = tests.iter().find_map(|test| {
        let problem = match test.status {
            _ if !seen.insert(&test.name) => {
                "was reported twice; in JUnit XML, list each as CLASS.NAME"
            }
            _ if !expected.contains(&test.name) => "is not listed under `tests`",
            TestStatus::Passed => return None,
            _ => "was skipped",
        };
        Some((&test.name, problem))
    });
    let missing = || Some((expected.iter().find(|name| !seen.contains(name))?, "was not reported"));
    odd.or_else(missing).map(|(name, problem)| format!("the test {} {problem}", quoted(name)))
}

/// A `check.json`'s values by their proper names. A null counts as absent.
struct Keys(BTreeMap<&'static str, Value>);

impl Keys {
    fn read(bytes: &[u8], notes: &mut Vec<String>) -> Result<Self, CheckProblem> {
        let text = text::decode(bytes).map_err(CheckProblem::NotText)?;
        let object: Map<String, Value> = serde_json::from_str(&text)
            .map_err(|why| CheckProblem::NotAnObject(why.to_string()))?;
        let mut keys = BTreeMap::new();
        for (key, value) in object.into_iter().filter(|(_, value)| !value.is_null()) {
            match known_key(&key, KEYS) {
                Some(name) if keys.insert(name, value).is_some() => {
                    return Err(CheckProblem::SetTwice(name));
                }
                None if notes.len() < 20 => notes.push(unknown_key(&key, KEYS)),
                _ => {}
            }
        }
        Ok(Self(keys))
    }

    fn recipe(&self) -> Result<Recipe, CheckProblem> {
        let run = self.command("run")?;
        let run = run.ok_or(CheckProblem::NoCommand)?;
        let kinds = ["exit-code", "tests"];
        let report = match self.0.get("report").map(|kind| known_key(kind.as_str()?, &kinds)) {
            None => ReportKind::File,
            Some(Some("tests")) => ReportKind::Tests,
            Some(Some(_)) => ReportKind::ExitCode,
            Some(None) => {
                return Err(CheckProblem::UnknownReport);
            }
        };
        if report == ReportKind::Tests && self.0.contains_key("tests") {
            return Err(CheckProblem::TestsListed);
        }
        let protect = self.list("protect")?.unwrap_or_default();
        let known_failures = self.list("knownFailures")?.unwrap_or_default();
        Ok(Recipe {
            timeout_seconds: self.timeout_seconds()?,
            tests: self.list("tests")?.map(BTreeSet::from_iter),
            report,
            protect: path_globs(&protect)
                .map_err(|why| CheckProblem::BadPattern { key: "protect", why: why.to_string() })?,
            known_failures: KnownFailures::new(&known_failures).map_err(|why| {
                CheckProblem::BadPattern { key: "knownFailures", why: why.to_string() }
            })?,
            setup: self.command("setup")?,
            tools: self.tools()?.unwrap_or_else(|| Tool::first_of(&run).into_iter().collect()),
            run,
        })
    }

    fn command(&self, key: &'static str) -> Result<Option<String>, CheckProblem> {
        match self.0.get(key) {
            None => Ok(None),
            Some(Value::String(text)) if text.len() <= LONGEST_COMMAND && !text.contains('\0') => {
                Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
            }
            Some(_) => Err(CheckProblem::NotACommand(key)),
        }
    }

    fn timeout_seconds(&self) -> Result<Option<f64>, CheckProblem> {
        let seconds = |value: &Value| {
            let seconds = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            let seconds = seconds.filter(|seconds| seconds.is_finite() && *seconds > 0.0);
            seconds.ok_or(CheckProblem::BadTimeout)
        };
        self.0.get("timeoutSeconds").map(seconds).transpose()
    }

    fn list(&self, key: &'static str) -> Result<Option<Vec<String>>, CheckProblem> {
        let single = |item: &Value| item.is_string() || item.is_number();
        match self.0.get(key) {
            None => Ok(None),
            Some(Value::String(one)) => Ok(Some(vec![one.clone()])),
            Some(Value::Array(items)) if items.iter().all(single) => {
                Ok(Some(items.iter().map(report::name_text).collect()))
            }
            Some(_) => Err(CheckProblem::NotAList(key)),
        }
    }

    /// Notes on values that can be read, but cannot do what was meant.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let listed = self.list("tests").ok().flatten().unwrap_or_default();
        let mut seen = BTreeSet::new();
        if let Some(name) = listed.iter().find(|name| !seen.insert(*name)) {
            notes.push(format!(
                "`tests` lists {} twice, but two tests of one name never match; in JUnit XML, list each as CLASS.NAME",
                quoted(name)
            ));
        }
        let report = self.0.get("report").and_then(Value::as_str).unwrap_or_default();
        if self.0.contains_key("knownFailures") && known_key(report, &["tests"]).is_none() {
            notes.push("`knownFailures` counts only when `report` is \"tests\"".into());
        }
        notes
    }

    /// Reads the list of tools, which is either `["node 22", "git"]` or
    /// `{"node": "22", "git": "*"}`.
    fn tools(&self) -> Result<Option<Vec<Tool>>, CheckProblem> {
        let listed = match self.0.get("tools") {
            Some(Value::Object(versions)) => {
                let named = versions.iter().map(|(name, version)| match version {
                    Value::Null | Value::Bool(true) => name.clone(),
                    _ => format!("{name} {}", report::name_text(version)),
                });
                Some(named.collect())
            }
            _ => self.list("tools")?,
        };
        let read = |tool: &String| {
            tool.parse().map_err(|why| CheckProblem::BadTool { tool: tool.clone(), why })
        };
        listed.map(|tools| tools.iter().map(read).collect()).transpose()
    }
}
