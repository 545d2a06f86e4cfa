//! Which earlier findings bear on a scout: those about the same paths.

use super::{Evidence, Scout};

impl Scout {
    /// Those that its tasks and its reports name.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let cited =
            self.findings().flat_map(|finding| &finding.evidence).filter_map(|item| match item {
                Evidence::File { file, .. } => Some(file),
                _ => None,
            });
        let all = self.tasks.iter().flat_map(|task| &task.errand.paths).chain(cited);
        all.map(|path| path.trim_start_matches("./"))
    }

    /// The findings of those `earlier` scouts that named a path which this one, or `subject`, names.
    pub fn prior_among(&self, earlier: &[Self], subject: &str) -> Vec<(i64, u32, String)> {
        let texts = [self.ask.as_str(), subject]
            .into_iter()
            .chain(self.thread.iter().map(|one| one.text.as_str()));
        let words = texts
            .flat_map(|text| text.split(|c: char| c.is_whitespace() || "`'\"(),;:?!".contains(c)));
        let words = words.map(|word| word.trim_start_matches("./").trim_end_matches('.'));
        let named: std::collections::BTreeSet<_> =
            words.chain(self.paths()).filter(|path| path.len() > 1).collect();
        let related = earlier
            .iter()
            .filter(|other| other.id < self.id && other.paths().any(|path| named.contains(path)));
        let each = related.flat_map(|other| {
            (1..).zip(other.findings()).map(|(n, one)| (other.id, n, one.title.clone()))
        });
        each.take(50).collect()
    }
}
