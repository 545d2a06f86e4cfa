//! Reads what `go test` prints with `-v` or `-json`.

use std::collections::{BTreeMap, BTreeSet};

use hotpod_wire::transcript::TestStatus;
use serde::Deserialize;

use super::{Case, Findings};
use crate::results::Remark;

/// What `-v=test2json` puts before each of the runner's own lines.
const MARK: char = '\u{16}';

/// Whether the runner's lines can be told from what tests print.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lines {
    Marked,
    Plain,
}

/// The tests of one package.
#[derive(Default)]
struct Package {
    started: BTreeSet<String>,
    ended: Vec<(String, TestStatus)>,
    /// Whether its test program printed its closing line.
    is_finished: bool,
    /// Whether go said `ok`, which it does only of a package that has a test program.
    is_ok: bool,
}

impl Package {
    fn line(&mut self, line: &str) {
        let line = line.trim();
        let endings = [
            ("--- PASS: ", TestStatus::Passed),
            ("--- FAIL: ", TestStatus::Failed),
            ("--- SKIP: ", TestStatus::Skipped),
        ];
        if let Some(name) = line.strip_prefix("=== RUN ") {
            self.started.insert(name.trim().to_owned());
        }
        for (start, status) in endings {
            if let Some(name) = line.strip_prefix(start).and_then(|rest| rest.split(' ').next()) {
                self.started.remove(name);
                self.ended.push((name.to_owned(), status));
            }
        }
        self.is_finished |= line == "PASS" || line == "FAIL";
        self.is_ok |= line.starts_with("ok  \t");
    }

    fn end(mut self, package: &str, is_ok: bool, findings: &mut Findings) {
        // A test that began and never ended took the program down.
        self.ended.extend(self.started.into_iter().map(|name| (name, TestStatus::Failed)));
        let failed = self.ended.iter().filter(|(_, status)| *status == TestStatus::Failed);
        let failed: Vec<_> = failed.map(|(name, _)| name).collect();
        // A test that fails through a subtest would need its own --known-failure.
        let parents: BTreeSet<_> = failed
            .iter()
            .flat_map(|name| name.match_indices('/').filter_map(|(at, _)| name.get(..at)))
            .collect();
        if !is_ok && failed.is_empty() {
            let remark = if self.is_finished { Remark::NotATest } else { Remark::NotLoaded };
            findings.cases.push(Case::error(package, remark));
        }
        if !self.is_finished && (is_ok || !self.ended.is_empty()) {
            findings.cut_short(&format!("go test in {package}"));
        }
        for (name, status) in self.ended.iter().filter(|(name, _)| !parents.contains(&**name)) {
            findings.cases.push(Case::new(format!("{package}.{name}"), *status));
        }
    }
}

pub(super) fn read(text: &str, lines: Lines, findings: &mut Findings) {
    let mut package = Package::default();
    for line in text.lines() {
        let mut fields = line.trim_start_matches(MARK).split('\t');
        match (fields.next(), fields.next()) {
            (Some(result @ ("ok  " | "FAIL")), Some(name)) => {
                let name = name.split(' ').next().unwrap_or(name);
                std::mem::take(&mut package).end(name, result != "FAIL", findings);
            }
            _ if lines == Lines::Plain => package.line(line),
            _ => line.split(MARK).skip(1).for_each(|own| package.line(own)),
        }
    }
    if !package.started.is_empty() || !package.ended.is_empty() {
        findings.cut_short("go test");
    }
}

/// One line of `go test -json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: Option<String>,
    output: Option<String>,
}

pub(super) fn read_json(text: &str, findings: &mut Findings) {
    let mut packages: BTreeMap<String, Package> = BTreeMap::new();
    for event in text.lines().filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        match (event.action.as_str(), event.test, event.output) {
            ("output", _, Some(line)) => packages.entry(event.package).or_default().line(&line),
            (action @ ("pass" | "fail"), None, _) => {
                let package = packages.remove(&event.package).unwrap_or_default();
                // With `-cover`, a package without tests passes too.
                if action == "fail" || package.is_ok {
                    package.end(&event.package, action == "pass", findings);
                }
            }
            ("skip", None, _) => _ = packages.remove(&event.package),
            _ => {}
        }
    }
    if !packages.is_empty() {
        findings.cut_short("go test");
    }
}
