//! Reads TAP, as ava, tape, node-tap, bats and others print it.
//!
//! tape and node-tap print a line for each assertion, whose words change with its result. There the
//! test is the group around them, and passing assertions are only counted.

use hotpod_wire::transcript::TestStatus;

use super::{Case, Findings};
use crate::results::Remark;

/// The indent of one level of subtests.
const INDENT: usize = 4;

/// A line that starts with `ok` or `not ok`.
struct Point<'a> {
    name: &'a str,
    status: TestStatus,
}

impl<'a> Point<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let (rest, is_ok) = match line.strip_prefix("not ok") {
            Some(rest) => (rest, false),
            None => (line.strip_prefix("ok")?, true),
        };
        if !rest.is_empty() && !rest.starts_with(' ') {
            return None;
        }
        let (text, directive) = rest.split_once(" # ").unwrap_or((rest, ""));
        let directive = directive.to_ascii_lowercase();
        let is_skipped = directive.starts_with("todo") || (is_ok && directive.starts_with("skip"));
        let status = match (is_skipped, is_ok) {
            (true, _) => TestStatus::Skipped,
            (false, true) => TestStatus::Passed,
            (false, false) => TestStatus::Failed,
        };
        let text = text.trim().trim_end_matches(" {");
        let title = text.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
        let title = title.strip_prefix("- ").unwrap_or(title);
        Some(Self { name: if title.is_empty() { text } else { title }, status })
    }
}

/// A subtest that has begun.
struct Subtest<'a> {
    name: &'a str,
    has_failed_subtest: bool,
}

/// One stream of TAP.
#[derive(Default)]
struct Stream<'a> {
    cases: Vec<Case>,
    open: Vec<Subtest<'a>>,
    /// Whether comments name the tests, as in tape.
    has_headings: bool,
    heading: Option<&'a str>,
    /// Whether the last case is the one that `heading` names.
    is_heading_listed: bool,
    plan: Option<usize>,
    points: usize,
    assertions: usize,
    has_bailed: bool,
}

impl<'a> Stream<'a> {
    fn line(&mut self, depth: usize, line: &'a str) {
        if let Some(name) = line.strip_prefix("# Subtest") {
            self.open.truncate(depth);
            let name = name.trim_start_matches(':').trim();
            self.open.push(Subtest { name, has_failed_subtest: false });
        } else if let Some(point) = Point::read(line) {
            self.points += usize::from(depth == 0);
            self.point(depth, &point);
        } else if line.starts_with("Bail out!") {
            self.has_bailed = true;
        } else if let (0, Some(count)) = (depth, plan(line)) {
            self.plan = Some(count);
        } else if let (true, Some(heading)) = (self.has_headings, line.strip_prefix("# ")) {
            self.heading = Some(heading);
            self.is_heading_listed = false;
        }
    }

    fn point(&mut self, depth: usize, point: &Point) {
        self.open.truncate(depth + 1);
        let closed = if self.open.len() > depth { self.open.pop() } else { None };
        if let Some(subtest) = closed {
            return self.close(&subtest, point.status);
        }
        if depth == 0 && self.heading.is_none() {
            return self.cases.push(Case::new(point.name, point.status));
        }
        self.assertions += usize::from(point.status == TestStatus::Passed);
        if let Some(heading) = self.heading {
            match self.cases.last_mut().filter(|_| self.is_heading_listed) {
                Some(case) if case.status == TestStatus::Failed => {}
                Some(_) if point.status == TestStatus::Skipped => {}
                Some(case) => case.status = point.status,
                None => self.cases.push(Case::new(heading, point.status)),
            }
            self.is_heading_listed = true;
        }
    }

    fn close(&mut self, subtest: &Subtest, status: TestStatus) {
        let names: Vec<_> = self.open.iter().chain([subtest]).map(|test| test.name).collect();
        if let Some(parent) = self.open.last_mut() {
            parent.has_failed_subtest |= status == TestStatus::Failed;
        }
        // A group that fails only through its subtests would need its own --known-failure.
        if !subtest.has_failed_subtest {
            self.cases.push(Case::new(names.join(" > "), status));
        }
    }

    fn end(self, findings: &mut Findings) {
        if self.has_bailed || self.plan != Some(self.points) {
            findings.cut_short("the TAP output");
        }
        if self.assertions > 0 {
            findings.count_unnamed(self.assertions);
        }
        findings.cases.extend(self.cases);
    }
}

/// The number in `1..3`.
fn plan(line: &str) -> Option<usize> {
    line.strip_prefix("1..")?.split(' ').next()?.parse().ok()
}

/// Reads what a runner printed that is known to print TAP.
pub(super) fn read_recording(text: &str, findings: &mut Findings) {
    if !read(text, findings) {
        findings.cut_short("the TAP output");
    }
}

/// Reads what ava printed. It lists errors in hooks and files among its tests, beyond its plan.
pub(super) fn read_ava(text: &str, findings: &mut Findings) {
    let lines: Vec<_> = text.lines().collect();
    for (index, line) in lines.iter().enumerate() {
        let Some(Point { name, status }) = Point::read(line) else { continue };
        let is_assertion = lines.get(index + 2) == Some(&"    name: AssertionError");
        let is_hook = name.ends_with(" hook") || name.contains(" hook for ");
        if status == TestStatus::Failed && (is_hook || !is_assertion) {
            findings.cases.push(Case::error(name, Remark::NotATest));
        } else {
            findings.cases.push(Case::new(name, status));
        }
    }
    if !lines.iter().any(|line| plan(line).is_some()) {
        findings.cut_short("ava");
    }
}

/// Adds the tests of each stream in `text`, and says whether there was one.
pub(super) fn read(text: &str, findings: &mut Findings) -> bool {
    let is_version = |line: &str| line.starts_with("TAP version ");
    let has_plan = text.lines().any(|line| plan(line).is_some());
    let has_points = || text.lines().any(|line| Point::read(line).is_some());
    let is_tap = text.lines().any(is_version) || (has_plan && has_points());
    if !is_tap {
        return false;
    }
    let mut stream: Option<Stream> = None;
    let mut yaml_indent = None;
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        if yaml_indent.is_some_and(|open| indent >= open || content.is_empty()) {
            yaml_indent = yaml_indent.filter(|open| content != "..." || indent != *open);
            continue;
        }
        yaml_indent = Some(indent).filter(|_| content == "---" && indent > 0);
        let is_whole = |stream: &Stream| stream.plan == Some(stream.points);
        let is_next = plan(line).is_some() || Point::read(line).is_some();
        if let Some(ended) = stream.take_if(|open| is_version(line) || (is_next && is_whole(open)))
        {
            ended.end(findings);
        }
        if is_version(line) {
            let is_heading = |next: &&str| next.starts_with("# ") && !next.starts_with("# Subtest");
            let has_headings = lines.peek().is_some_and(is_heading);
            stream = Some(Stream { has_headings, ..Stream::default() });
        } else if (is_next || stream.is_some() || line.starts_with("# Subtest"))
            && indent % INDENT == 0
        {
            stream.get_or_insert_default().line(indent / INDENT, content);
        }
    }
    if let Some(stream) = stream {
        stream.end(findings);
    }
    true
}
