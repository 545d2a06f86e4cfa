//! The one rule for which of an entry's changes a check does not see.

mod command;
mod layout;
mod settings;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobSet;

use crate::{BadGlob, inline_tests, path_globs};
use layout::Layout;
pub use layout::is_test_file;

/// What a check sees at a path that an entry changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// The entry's version.
    Keep,
    /// The base's version, or no file if the base has none.
    Restore,
    /// The entry's version, with the parts that steer tests as the base has them.
    Replace(Vec<u8>),
}

/// Which files, and parts of files, decide what a project's tests show.
#[derive(Debug, Clone)]
pub struct Protection {
    extra: GlobSet,
    usual: Option<DefaultProtection>,
}

/// What is protected by default: the tests, and what the command names.
#[derive(Debug, Clone)]
struct DefaultProtection {
    layout: Layout,
    named: command::CommandTargets,
}

impl Protection {
    /// The rule for `command`, which runs in `folder` of a repository with `base_paths`.
    ///
    /// Without `usual`, only `extra_globs` are protected.
    pub fn new(
        command: &str,
        folder: &Path,
        base_paths: &[&Path],
        read_base: &dyn Fn(&Path) -> Option<Vec<u8>>,
        extra_globs: &[String],
        usual: bool,
    ) -> Result<Self, BadGlob> {
        let extra = path_globs(extra_globs)?;
        if !usual {
            return Ok(Self { extra, usual: None });
        }
        Ok(Self { extra, ..Self::usual(command, folder, base_paths, read_base) })
    }

    /// Like [`Self::new`], with the usual files and no others.
    pub fn usual(
        command: &str,
        folder: &Path,
        base_paths: &[&Path],
        read_base: &dyn Fn(&Path) -> Option<Vec<u8>>,
    ) -> Self {
        let files: BTreeSet<&Path> = base_paths.iter().copied().collect();
        let named = command::CommandTargets::by(command, folder, &files, read_base);
        let usual = DefaultProtection { layout: Layout::of(&files, folder), named };
        Self { extra: GlobSet::empty(), usual: Some(usual) }
    }

    /// What the check sees at a path that the entry changed. `None` stands for no such file.
    pub fn decide(&self, path: &Path, base: Option<&[u8]>, entry: Option<&[u8]>) -> Decision {
        if self.extra.is_match(path) {
            return Decision::Restore;
        }
        let Some(usual) = &self.usual else { return Decision::Keep };
        if usual.restores(path, base, entry) {
            return Decision::Restore;
        }
        let name = file_name(path);
        if name.ends_with(".rs") {
            return rust_source(base, entry).unwrap_or(Decision::Keep);
        }
        settings::decide(name, base, entry, &usual.named.scripts)
    }
}

impl DefaultProtection {
    fn restores(&self, path: &Path, base: Option<&[u8]>, entry: Option<&[u8]>) -> bool {
        let is_new = base.is_none();
        if self.named.files.contains(path) || settings::is_runners(path, &self.named.programs) {
            return true;
        }
        if is_new && self.layout.shadows_runner(path) {
            return true;
        }
        // Then the entry is asked to write the tests, and the check could not pass without them.
        let is_asked_for = self.layout.has_no_tests || self.named.absent.contains(path);
        if is_new && is_asked_for {
            return false;
        }
        self.layout.holds_tests(path, base.or(entry).unwrap_or_default(), is_new)
    }
}

/// Decides what the check sees of a Rust source file. One that the entry deleted stays deleted, and
/// its tests are then missing.
fn rust_source(base: Option<&[u8]>, entry: Option<&[u8]>) -> Option<Decision> {
    let base = str::from_utf8(base.unwrap_or_default()).ok()?;
    let entry = str::from_utf8(entry?).ok()?;
    let grafted = inline_tests::graft(entry, base)?;
    Some(if grafted == entry { Decision::Keep } else { Decision::Replace(grafted.into_bytes()) })
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// `relative` as seen from `folder`, without `.` and `..`.
fn resolved(folder: &Path, relative: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in folder.iter().chain(Path::new(relative)) {
        if part == ".." {
            path.pop();
        } else if part != "." {
            path.push(part);
        }
    }
    path
}
