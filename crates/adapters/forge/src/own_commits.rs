//! The commits that the site makes for a creator: a pod's first files, and a round's checks.

use hotpod_primitives::Timestamp;

use crate::{Repo, Result};

/// What one commit changes. The site chooses every path, so none needs quoting.
#[derive(Debug, Clone, Default)]
pub struct Edit {
    pub message: String,
    /// Files or whole folders, which go before anything is written.
    pub deleted: Vec<String>,
    /// Paths and texts.
    pub written: Vec<(String, String)>,
}

impl Repo {
    /// Commits on the default branch, or starts `main` if there is none.
    pub fn commit(&self, Edit { message, deleted, written }: &Edit, at: Timestamp) -> Result<()> {
        self.change(|| {
            let onto = self.default_branch()?;
            let mut stream = format!(
                "commit refs/heads/{}\ncommitter Hotpod <hotpod@localhost> {} +0000\ndata {}\n{message}\n",
                onto.as_ref().map_or("main", |branch| &branch.name),
                at.millis() / 1000,
                message.len() + 1,
            );
            if let Some(branch) = onto {
                stream += &format!("from {}\n", branch.commit);
            }
            for path in deleted {
                stream += &format!("D {path}\n");
            }
            for (path, text) in written {
                stream += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
            }
            Ok(self.public().call(["fast-import", "--quiet"]).stdin(stream.as_bytes()).run()?)
        })
    }
}
