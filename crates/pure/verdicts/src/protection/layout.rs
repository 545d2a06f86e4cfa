//! Tells a project's tests from its source, and finds new files that would stand in for a runner.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{file_name, resolved};
use crate::inline_tests;

/// Files that mark the top of a package.
const MANIFESTS: [&str; 12] = [
    "package.json",
    "Cargo.toml",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "go.mod",
    "Gemfile",
    "composer.json",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "mix.exs",
];
/// Folders that hold nothing but tests and their data, wherever they are.
const ALWAYS_TESTS: [&str; 4] = ["__tests__", "__snapshots__", "__mocks__", "testdata"];
/// Folders that hold tests if they are at the top of a package, or a test is in them.
const USUALLY_TESTS: [&str; 2] = ["test", "tests"];
/// Folders that hold tests only if a test is in them.
const SOMETIMES_TESTS: [&str; 3] = ["spec", "specs", "e2e"];
const SCRIPT_ENDINGS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
/// Text by which a file with a doubtful name shows that it holds tests.
const SIGNS_OF_TESTS: [&str; 10] = [
    "\ndef test_",
    "    def test_",
    "\ndescribe(",
    "\ntest(",
    "\nit(",
    "node:test",
    "\nassert",
    "'tape'",
    "'ava'",
    "'tap'",
];
/// The modules of Python's test runners.
const RUNNER_MODULES: &str = "unittest doctest pytest _pytest py pluggy iniconfig xdist execnet \
    pytest_cov nose nose2 tox nox";
/// The modules that those runners import before any test. A module in the folder where Python
/// starts is found first.
const EARLY_MODULES: &str = "packaging pygments coverage argparse difflib fnmatch pprint signal \
    traceback warnings functools contextlib collections re json types dataclasses inspect ast dis \
    enum weakref gettext locale linecache tokenize token textwrap heapq keyword operator reprlib \
    importlib runpy pathlib shutil typing logging tempfile platform shlex copy string random bdb \
    pdb glob threading subprocess tomllib tomli exceptiongroup __future__";

/// Whether a path is, by its name alone, a test or something that only tests use.
pub fn is_test_file(path: &Path) -> bool {
    let in_tests = path.ancestors().skip(1).map(file_name).any(|folder| {
        ALWAYS_TESTS.contains(&folder) || USUALLY_TESTS.contains(&folder) || folder == "spec"
    });
    in_tests || is_named_as_test(file_name(path)) || is_just_test(file_name(path))
}

fn is_named_as_test(name: &str) -> bool {
    let Some((stem, ending)) = name.rsplit_once('.') else { return false };
    match ending {
        "py" => stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest",
        "go" | "exs" | "dart" | "c" | "cc" | "cpp" | "sh" => stem.ends_with("_test"),
        "rb" => stem.ends_with("_test") || stem.ends_with("_spec"),
        "bats" | "snap" => true,
        _ if SCRIPT_ENDINGS.contains(&ending) => {
            [".test", ".spec", "_test", ".test-d"].iter().any(|end| stem.ends_with(end))
        }
        _ => false,
    }
}

/// Whether a file is called `test` or `tests`.
fn is_just_test(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(stem, ending)| {
        USUALLY_TESTS.contains(&stem)
            && (SCRIPT_ENDINGS.contains(&ending) || ["py", "rb", "sh", "rs"].contains(&ending))
    })
}

/// Where the base keeps its packages and tests.
#[derive(Debug, Clone)]
pub(super) struct Layout {
    /// The root, the folder where the command runs, and each folder with a manifest.
    packages: BTreeSet<PathBuf>,
    /// Folders with a doubtful name that have a test in them.
    test_folders: BTreeSet<PathBuf>,
    pub has_no_tests: bool,
}

impl Layout {
    pub fn of(files: &BTreeSet<&Path>, folder: &Path) -> Self {
        let mut packages = BTreeSet::from([PathBuf::new(), resolved(folder, "")]);
        let mut test_folders = BTreeSet::new();
        let mut has_no_tests = true;
        for file in files {
            let name = file_name(file);
            if MANIFESTS.contains(&name) {
                packages.extend(file.parent().map(Path::to_owned));
            }
            let is_test = is_named_as_test(name);
            for folder in file.ancestors().skip(1) {
                let name = file_name(folder);
                if is_test && (USUALLY_TESTS.contains(&name) || SOMETIMES_TESTS.contains(&name)) {
                    test_folders.insert(folder.to_owned());
                }
            }
            // Rust keeps tests in any file.
            has_no_tests = has_no_tests
                && !(is_test_file(file) || name.starts_with("test") || name.ends_with(".rs"));
        }
        Self { packages, test_folders, has_no_tests }
    }

    /// Whether the whole file belongs to the tests. `content` is the base's, unless it is new.
    pub fn holds_tests(&self, path: &Path, content: &[u8], is_new: bool) -> bool {
        let name = file_name(path);
        if path.ancestors().skip(1).any(|up| self.is_test_folder(up)) {
            // A new Rust file below `src` is some module's, which would not build without it.
            let is_module = name.ends_with(".rs") && path.iter().any(|part| part == "src");
            return !(is_new && is_module);
        }
        let content = String::from_utf8_lossy(content);
        if is_named_as_test(name) {
            // A package's own `test_runner.py` is source.
            let may_be_source =
                name.ends_with(".py") && name != "conftest.py" && !self.is_at_top(path);
            let signs = ["def test", "assert", "import pytest", "import *"];
            return !may_be_source || signs.iter().any(|sign| content.contains(sign));
        }
        if name.ends_with(".rs") {
            let is_named = path.iter().any(|part| part.to_string_lossy().contains("test"));
            let has_bare_tests = || {
                let tests = inline_tests::split(&content).map(|split| split.tests);
                tests.iter().flatten().any(|test| !test.contains("cfg("))
            };
            return !is_new && is_named && has_bare_tests();
        }
        let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
        let is_doubtful = (stem.starts_with("test") || stem.ends_with("-test"))
            && (ending == "py" || SCRIPT_ENDINGS.contains(&ending));
        // Such as `tests.txt` or `cases.test.json`. A script of that name may be the project's own code.
        let is_data = !SCRIPT_ENDINGS.contains(&ending) && !["py", "rb", ""].contains(&ending);
        let is_named =
            USUALLY_TESTS.contains(&stem) || stem.ends_with(".test") || stem.ends_with("_test");
        if is_data && is_named && !is_new {
            return true;
        }
        let content = format!("\n{}", content.replace('"', "'"));
        (is_just_test(name) && self.is_at_top(path))
            || (is_doubtful && SIGNS_OF_TESTS.iter().any(|sign| content.contains(sign)))
    }

    fn is_test_folder(&self, folder: &Path) -> bool {
        let name = file_name(folder);
        let is_mavens = folder.ends_with("src/test")
            && folder.parent().is_some_and(|source| self.is_at_top(source));
        ALWAYS_TESTS.contains(&name)
            || self.test_folders.contains(folder)
            || (USUALLY_TESTS.contains(&name) && self.is_at_top(folder))
            || is_mavens
    }

    fn is_at_top(&self, path: &Path) -> bool {
        path.parent().is_some_and(|parent| self.packages.contains(parent))
    }

    /// Whether a new file would be loaded in place of a runner, or before it.
    pub fn shadows_runner(&self, path: &Path) -> bool {
        let name = file_name(path);
        let is_installed = path.iter().filter_map(|part| part.to_str()).any(|part| {
            ["node_modules", ".venv", "site-packages", "__pycache__"].contains(&part)
                || part.ends_with(".dist-info")
                || (part.ends_with(".egg-info") && name == "entry_points.txt")
        });
        if is_installed || (name.ends_with(".pth") && self.is_at_top(path)) {
            return true;
        }
        let Some(place) = python_module(path) else { return false };
        let module = file_name(place).split('.').next().unwrap_or_default();
        let is_among = |modules: &str| modules.split(' ').any(|other| other == module);
        let in_source = place.parent().is_some_and(|up| up.ends_with("src") && self.is_at_top(up));
        is_among("sitecustomize usercustomize")
            || (is_among(RUNNER_MODULES) && (self.is_at_top(place) || in_source))
            || (is_among(EARLY_MODULES) && self.is_at_top(place))
    }
}

/// The file or folder that Python imports as a module because of the file at `path`.
fn python_module(path: &Path) -> Option<&Path> {
    let name = file_name(path);
    if ![".py", ".pyc", ".so"].iter().any(|ending| name.ends_with(ending)) {
        return None;
    }
    let is_packages = name.starts_with("__init__.") || name.starts_with("__main__.");
    if is_packages { path.parent() } else { Some(path) }
}
