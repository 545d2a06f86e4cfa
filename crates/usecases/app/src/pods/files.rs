//! Reading a pod's files and checks without a clone.

use hotpod_forge::Found;
use hotpod_pods::{CHECKS_DIR, Harness};
use hotpod_primitives::{ObjectId, RoundRef, Slug};

use crate::{App, Failure, Result, rounds};

/// A larger file is only named.
const LARGEST_SHOWN_FILE_BYTES: u64 = 4 << 20;

/// A commit of a pod that anyone who can see the pod may read: never an entry's.
#[derive(Clone)]
pub struct Revision {
    slug: Slug,
    commit: ObjectId,
}

impl Revision {
    pub fn commit(&self) -> ObjectId {
        self.commit
    }
}

impl App {
    /// The base of the round with this number, if that has opened, or else the default branch's head.
    pub async fn revision(&self, slug: Slug, round: Option<u32>) -> Result<Revision> {
        let wanted = slug.clone();
        let frozen = self.store.peek(move |tx| -> Result<_> {
            super::launched(tx, &wanted)?;
            let Some(number) = round else { return Ok(None) };
            Ok(rounds::load(tx, &RoundRef::new(wanted, number))?.frozen)
        });
        if let Some(frozen) = frozen.await? {
            return Ok(Revision { slug, commit: frozen.base });
        }
        self.finish_merges(&slug).await?;
        self.blocking(move |app| {
            let head = app.forge.repo(&slug).head()?;
            let head = head.ok_or_else(|| Failure::not_found(format!("{slug} has no commit")))?;
            Ok(Revision { slug, commit: head.commit })
        })
        .await
    }

    /// Gives `read` what is at `path`, off the async threads. The empty path is the top folder.
    pub async fn read_path<T: Send + 'static>(
        &self,
        Revision { slug, commit }: Revision,
        path: String,
        read: impl FnOnce(Found) -> T + Send + 'static,
    ) -> Result<T> {
        self.heavy(move |app| {
            let found = app.forge.repo(&slug).find(commit, &path, LARGEST_SHOWN_FILE_BYTES)?;
            found.map(read).ok_or_else(|| Failure::not_found(format!("{slug} has no such file")))
        })
        .await
    }

    /// Gives `read` the pod's checks, off the async threads.
    pub async fn read_checks<T: Send + 'static>(
        &self,
        Revision { slug, commit }: Revision,
        read: impl FnOnce(Harness) -> T + Send + 'static,
    ) -> Result<T> {
        self.heavy(move |app| {
            Ok(read(Harness::from_files(app.forge.repo(&slug).files_under(commit, CHECKS_DIR)?)))
        })
        .await
    }
}
