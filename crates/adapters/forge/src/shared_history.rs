//! Starts a repository from the history that another pod has, so that a push sends only the rest.

use hotpod_primitives::ObjectId;

use crate::{Repo, Result};

impl Repo {
    /// The place among `commits` of the first one that the default branch contains.
    pub fn first_held(&self, commits: &[ObjectId]) -> Result<Option<usize>> {
        let Some(head) = self.head()? else { return Ok(None) };
        self.sync()?;
        let git = self.public();
        let names: Vec<_> = commits.iter().map(|commit| format!("{commit}^{{commit}}")).collect();
        for (place, (found, commit)) in git.resolve(&names)?.into_iter().zip(commits).enumerate() {
            if found == Some(*commit) && git.descends_from(head.commit, *commit)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// Starts `main` at one of `donor`'s commits, unless there is a branch already. Nothing that
    /// the commit does not reach is copied.
    pub fn start_at(&self, donor: &Repo, commit: ObjectId) -> Result<()> {
        donor.sync()?;
        self.change(|| {
            if self.default_branch()?.is_none() {
                self.copy_in(&self.public().borrowing([donor.objects()]), &format!("{commit}\n"))?;
                self.public().call(["update-ref", "refs/heads/main", &commit.to_string()]).run()?;
            }
            Ok(())
        })
    }
}
