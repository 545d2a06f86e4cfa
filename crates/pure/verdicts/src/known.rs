//! The tests that an entry need not pass.

use std::collections::BTreeSet;

use globset::{Glob, GlobSet, GlobSetBuilder};
use hotpod_wire::transcript::TestStatus;

use crate::{BadGlob, Results};

/// Tests that may fail or be missing without failing an entry.
#[derive(Debug, Clone, Default)]
pub struct KnownFailures {
    names: BTreeSet<String>,
    /// The person's patterns as they were typed.
    patterns: BTreeSet<String>,
    globs: GlobSet,
}

impl KnownFailures {
    /// Reads the person's patterns. Each is a glob, or a name as printed, which may hold brackets.
    pub fn new(globs: &[String]) -> Result<Self, BadGlob> {
        let mut set = GlobSetBuilder::new();
        for pattern in globs {
            match Glob::new(pattern) {
                Ok(glob) => _ = set.add(glob),
                Err(error) if pattern.contains('*') => return Err(error.into()),
                Err(_) => {}
            }
        }
        let patterns = globs.iter().cloned().collect();
        Ok(Self { names: BTreeSet::new(), patterns, globs: set.build()? })
    }

    /// Adds tests by their exact names.
    pub fn with_names(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.names.extend(names);
        self
    }

    /// Adds the reference's failures. One that passed no test proves nothing, and adds none.
    pub fn with_reference(mut self, reference: &Results) -> Self {
        if reference.is_per_test && reference.count(TestStatus::Passed) > 0 {
            self.names.extend(reference.named(TestStatus::Failed).map(str::to_owned));
        }
        self
    }

    /// Whether a pattern matches the whole name, or its end from a separator on.
    pub fn contains(&self, name: &str) -> bool {
        let ends = ["::", " > ", "."].into_iter().flat_map(|separator| {
            name.match_indices(separator).filter_map(|(at, found)| name.get(at + found.len()..))
        });
        self.names.contains(name)
            || ends.chain([name]).any(|end| self.patterns.contains(end) || self.globs.is_match(end))
    }
}
