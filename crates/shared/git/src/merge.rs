//! Carries a change from one base to another, and commits it as the person, with no checkout.

use hotpod_primitives::ObjectId;

use crate::call::parse_id;
use crate::history::records;
use crate::{Git, GitError, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Merged {
    Tree(ObjectId),
    /// The paths that both sides changed in ways that do not fit.
    Conflicts(Vec<String>),
}

impl Git {
    /// The tree `onto`, with what `change` did to its one parent, as a cherry-pick would give it.
    /// Needs [`Git::with_author`].
    pub fn replay(&self, change: ObjectId, onto: ObjectId) -> Result<Merged> {
        // Before 2.40, git takes no merge base but the one that two commits have.
        let base = self.call(["rev-parse", "--verify", &format!("{change}^")]).id()?;
        let ours = self.commit_tree(onto, Some(base), "Ours")?;
        let call = self.call(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
        let mut output = Vec::new();
        let merged = call.arg(ours.to_string()).arg(change.to_string()).stream(&mut output);
        let mut listed = records(&output);
        match (merged, listed.next()) {
            (Ok(()), tree) => Ok(Merged::Tree(parse_id(tree.unwrap_or_default())?)),
            // Git gives a tree when the sides conflict, and none when it fails.
            (Err(GitError::Rejected { .. }), Some(_)) => {
                let paths = listed.map(|path| String::from_utf8_lossy(path).into_owned());
                Ok(Merged::Conflicts(paths.collect()))
            }
            (Err(error), _) => Err(error),
        }
    }

    /// Whether two commits have an ancestor in common.
    pub fn are_related(&self, one: ObjectId, other: ObjectId) -> Result<bool> {
        Ok(self.call(["merge-base", &one.to_string(), &other.to_string()]).answer()?.is_some())
    }

    /// The name and address under which the person commits, if they have set both.
    pub fn persons_identity(&self) -> Result<Option<(String, String)>> {
        let setting = |key| self.call(["config", "--default", "", "--get", key]).personal().line();
        let identity = (setting("user.name")?, setting("user.email")?);
        Ok(Some(identity).filter(|(name, address)| !name.is_empty() && !address.is_empty()))
    }
}
