//! The first files of a pod that is started on the site.

use hotpod_primitives::Timestamp;

use crate::{Branch, Repo, Result};

impl Repo {
    /// Commits `files` on the branch `onto`, or to a new `main`. The caller chooses the paths; git
    /// refuses if the branch is not as the caller saw it.
    pub fn start(
        &self,
        files: &[(&str, String)],
        onto: Option<Branch>,
        at: Timestamp,
    ) -> Result<()> {
        let mut stream = format!(
            "commit refs/heads/{}\ncommitter Hotpod <hotpod@localhost> {} +0000\ndata 6\nStart\n",
            onto.as_ref().map_or("main", |branch| &branch.name),
            at.millis() / 1000
        );
        stream.extend(onto.map(|branch| format!("from {}\n", branch.commit)));
        for (path, text) in files {
            stream += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
        }
        self.change(|| {
            Ok(self.public().call(["fast-import", "--quiet"]).stdin(stream.as_bytes()).run()?)
        })
    }
}
