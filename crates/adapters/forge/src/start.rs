//! A first commit for a pod that is started on the site.

use hotpod_primitives::Timestamp;

use crate::{Repo, Result};

impl Repo {
    /// Commits `files` to a new `main`. The caller chooses the paths; git refuses if `main` exists.
    pub fn start(&self, files: &[(&str, String)], at: Timestamp) -> Result<()> {
        let mut stream = format!(
            "commit refs/heads/main\ncommitter Hotpod <hotpod@localhost> {} +0000\ndata 6\nStart\n",
            at.millis() / 1000
        );
        for (path, text) in files {
            stream += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
        }
        self.change(|| {
            Ok(self.public().call(["fast-import", "--quiet"]).stdin(stream.as_bytes()).run()?)
        })
    }
}
