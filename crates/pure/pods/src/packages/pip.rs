//! What pip may install for a project with no `uv.lock`: its requirements, and those of its tests.

use std::collections::{BTreeMap, BTreeSet};

use toml::Value;

use super::python::normalised;
use super::{
    MOST_PACKAGES, PYPROJECT, Project, Result, Uninstallable, decode, is_plain, toml_table,
    too_many_packages, unreadable,
};

/// The files that are installed without being asked for.
pub const USUAL_FILES: [&str; 12] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "requirements_test.txt",
    "requirements-tests.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
    "requirements/base.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "tests/requirements.txt",
];
/// The extras and groups that hold what tests need. Failing those, `dev` does.
const TEST_GROUPS: [&str; 3] = ["test", "tests", "testing"];
/// Options that say where packages come from, or how they are built. The machine decides that.
const IGNORED_OPTIONS: &str = "-i --index-url --extra-index-url -f --find-links --trusted-host \
    --no-index --pre --prefer-binary --only-binary --no-binary --require-hashes --use-feature";
/// The endings that make pip take a name for a file.
const ARCHIVES: &str = ".whl .zip .tar .gz .tgz .bz2 .tbz .xz .txz .tlz .lz .lzma";

/// Lines for pip. Each names a package of the index, and nothing else.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Requirements {
    /// Those that are fixed by hash, which pip must get apart from the rest.
    pub hashed: BTreeSet<String>,
    pub unhashed: BTreeSet<String>,
    pub constraints: BTreeSet<String>,
}

/// Whether a file may be, or be included by, a requirements file.
pub fn may_list_requirements(path: &str) -> bool {
    (path.ends_with(".txt") || path.ends_with(".in"))
        && (path.contains("requirements") || path.contains("constraints"))
}

impl Requirements {
    /// Reads a project's requirements. `files` are its files, by their paths from its folder.
    pub fn read(files: &BTreeMap<String, Vec<u8>>) -> Result<Self> {
        let pyproject = files.get(PYPROJECT).map(Vec::as_slice).unwrap_or_default();
        let mut reader = Reader {
            files,
            own_name: Project::read(pyproject).map(|project| project.name),
            pyproject: toml_table(PYPROJECT, pyproject)?.into(),
            waiting: Vec::new(),
            found: Self::default(),
        };
        reader.start();
        let mut seen = BTreeSet::new();
        while let Some(source) = reader.waiting.pop() {
            if seen.insert(source.clone()) {
                reader.read(&source)?;
            }
        }
        if reader.found.hashed.len() + reader.found.unhashed.len() > MOST_PACKAGES {
            return Err(too_many_packages("A requirements file"));
        }
        Ok(reader.found)
    }

    pub fn is_empty(&self) -> bool {
        self.hashed.is_empty() && self.unhashed.is_empty()
    }
}

/// A list of requirements. One may name another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    File {
        path: String,
        constrains: bool,
    },
    Dependencies,
    /// An extra or a dependency group.
    Group(String),
}

/// Follows a project's lists of requirements, and those that they include.
struct Reader<'a> {
    files: &'a BTreeMap<String, Vec<u8>>,
    pyproject: Value,
    own_name: Option<String>,
    waiting: Vec<Source>,
    found: Requirements,
}

impl Reader<'_> {
    fn start(&mut self) {
        for path in USUAL_FILES.into_iter().filter(|path| self.files.contains_key(*path)) {
            self.waiting.push(Source::File { path: path.into(), constrains: false });
        }
        self.waiting.push(Source::Dependencies);
        let has_tests = TEST_GROUPS.iter().any(|name| !self.group(name).is_empty());
        let groups: &[&str] = if has_tests { &TEST_GROUPS } else { &["dev"] };
        self.waiting.extend(groups.iter().map(|name| Source::Group((*name).into())));
    }

    fn list(&self, keys: &[&str]) -> Vec<Value> {
        let found = keys.iter().try_fold(&self.pyproject, |table, key| table.get(key));
        found.and_then(Value::as_array).cloned().unwrap_or_default()
    }

    fn group(&self, name: &str) -> Vec<Value> {
        let extra = self.list(&["project", "optional-dependencies", name]);
        [extra, self.list(&["dependency-groups", name])].concat()
    }

    fn read(&mut self, source: &Source) -> Result<()> {
        let items = match source {
            Source::File { path, constrains } => return self.read_file(path, *constrains),
            Source::Dependencies => self.list(&["project", "dependencies"]),
            Source::Group(name) => self.group(name),
        };
        for item in items {
            match item.get("include-group").and_then(Value::as_str) {
                Some(name) => self.waiting.push(Source::Group(name.into())),
                None => self.add(item.as_str().unwrap_or_default(), false)?,
            }
        }
        Ok(())
    }

    fn read_file(&mut self, path: &str, constrains: bool) -> Result<()> {
        let missing = || unreadable(path, "is included, but is not a requirements file here");
        let text = decode(path, self.files.get(path).ok_or_else(missing)?)?;
        let lines: Vec<_> = text.lines().map(without_comment).collect();
        for line in lines.join("\n").replace("\\\n", " ").lines().map(str::trim) {
            let (option, value) = line.split_once([' ', '\t', '=']).unwrap_or((line, ""));
            let value = value.trim();
            match option {
                "" => {}
                "-r" | "--requirement" => {
                    self.waiting.push(Source::File { path: beside(path, value), constrains });
                }
                "-c" | "--constraint" => {
                    self.waiting.push(Source::File { path: beside(path, value), constrains: true });
                }
                "-e" | "--editable" => self.add(value, constrains)?,
                _ if IGNORED_OPTIONS.split_whitespace().any(|ignored| ignored == option) => {}
                _ => self.add(line, constrains)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, line: &str, constrains: bool) -> Result<()> {
        let mut parts = line.split("--hash").map(str::trim);
        let requirement = parts.next().unwrap_or_default();
        let hashes: Vec<_> = parts.map(|hash| hash.trim_start_matches(['=', ' '])).collect();
        let name = requirement.split(|c| "[(<>=!~; \t".contains(c)).next().unwrap_or_default();
        if [".", "./"].contains(&name) || self.own_name == Some(normalised(name)) {
            let extras = requirement.split(['[', ']']).nth(1).unwrap_or_default().split(',');
            self.waiting.extend(extras.map(|extra| Source::Group(extra.trim().into())));
            return Ok(());
        }
        let is_hash = |hash: &&str| is_plain(&hash.replacen(':', "", 1));
        if !is_plain(name) || !names_no_place(requirement) || !hashes.iter().all(is_hash) {
            return Err(Uninstallable::NotInRegistry(requirement.into()));
        }
        if constrains {
            self.found.constraints.insert(requirement.into());
        } else if hashes.is_empty() {
            self.found.unhashed.insert(requirement.into());
        } else {
            self.found.hashed.insert(format!("{requirement} --hash={}", hashes.join(" --hash=")));
        }
        Ok(())
    }
}

/// Whether a requirement holds only a name, extras, versions and markers: no address, file or option.
fn names_no_place(requirement: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.+*,;[]()<>=!~'\" ".contains(c);
    let lower = requirement.to_lowercase();
    let mut ends = lower.split([';', '[']).map(str::trim);
    requirement.chars().all(is_allowed)
        && !requirement.contains(" -")
        && !ends.any(|part| ARCHIVES.split(' ').any(|archive| part.ends_with(archive)))
}

fn without_comment(line: &str) -> String {
    let line = format!(" {}", line.replace('\t', " "));
    line.split(" #").next().unwrap_or_default().trim().to_owned()
}

/// The path that `relative` names in the file at `path`.
fn beside(path: &str, relative: &str) -> String {
    let mut parts: Vec<_> = path.split('/').collect();
    parts.pop();
    for part in relative.split('/').filter(|part| *part != ".") {
        if part != ".." || parts.pop().is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}
