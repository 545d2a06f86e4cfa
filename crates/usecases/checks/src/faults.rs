//! Works out why a base fails: for lack of the code that the task asks for, or of something on this
//! machine.

use std::fs;

use hotpod_environments::{dependencies, ignored};
use hotpod_verdicts::{EnvironmentFault, Observed, Results, environment_fault};
use hotpod_wire::transcript::TestStatus;

use crate::Snapshot;

/// The line that shows that failing tests need the network, even if others pass.
pub(crate) fn network_line(observed: &Observed, results: &Results) -> Option<String> {
    let failed = results.named(TestStatus::Failed).map(|name| (name.into(), TestStatus::Failed));
    let failed = Results::from_tests(failed, observed.code);
    match environment_fault(observed, &failed, &|_| true) {
        Some(EnvironmentFault::Network { line }) if !failed.tests.is_empty() => Some(line),
        _ => None,
    }
}

impl Snapshot {
    pub(crate) fn fault(&self, observed: &Observed, results: &Results) -> Option<EnvironmentFault> {
        let is_program =
            |fault: &EnvironmentFault| matches!(fault, EnvironmentFault::MissingProgram { .. });
        environment_fault(observed, results, &|name| self.may_become_program(name))
            .filter(is_program)
            .or_else(|| environment_fault(observed, results, &|name| !self.is_dependency(name)))
    }

    /// Whether a command that printed `output` could not start a program that no entry could add.
    pub fn lacks_program(&self, code: Option<i32>, output: &str) -> bool {
        let observed = Observed { command: "", root: "", code, output, reports: &[] };
        let fault = self.fault(&observed, &Results::read(&observed));
        matches!(fault, Some(EnvironmentFault::MissingProgram { .. }))
    }

    /// Whether a program that could not start is a file that an entry may add or mend.
    fn may_become_program(&self, name: &str) -> bool {
        let root = self.repo.dir();
        let whole = root.join(&self.folder).join(name);
        let Ok(path) = whole.strip_prefix(root) else { return false };
        (name.contains('/') || name.ends_with(".sh"))
            && !ignored::is_litter(path)
            && !path.ancestors().any(|up| self.ignored.contains_key(up))
    }

    /// Whether a manifest names this package, so that it is to be installed and not to be written.
    fn is_dependency(&self, name: &str) -> bool {
        let package = dependencies::package_of(name);
        let is_own =
            self.copy.paths.iter().any(|path| path.file_stem().is_some_and(|stem| stem == package));
        let manifests = self.listing.keys().filter(|path| dependencies::is_manifest(path));
        let mut texts =
            manifests.filter_map(|path| fs::read_to_string(self.files().join(path)).ok());
        !is_own && texts.any(|text| dependencies::depends_on(&text, package))
    }
}
