//! The forge's record: its steps are rows, and its packs and bundles are blobs.

use std::io;

use hotpod_blobs::Blobs;
use hotpod_primitives::{Digest, ObjectId, Slug};
use hotpod_store::{Store, StoreError};
use tokio::runtime::Handle;

pub struct Journal {
    pub store: Store,
    pub blobs: Blobs,
}

/// The forge is only ever called from threads that may block.
fn wait<T>(query: impl Future<Output = Result<T, StoreError>>) -> io::Result<T> {
    Handle::current().block_on(query).map_err(io::Error::other)
}

impl hotpod_forge::Journal for Journal {
    fn steps(&self, pod: &Slug, from: usize) -> io::Result<Vec<String>> {
        let pod = pod.clone();
        wait(self.store.peek(move |tx| tx.git_steps(&pod, from)))
    }

    fn last_step(&self, pod: &Slug) -> io::Result<Option<String>> {
        let pod = pod.clone();
        wait(self.store.peek(move |tx| tx.last_git_step(&pod)))
    }

    fn append(&self, pod: &Slug, place: usize, step: &str) -> io::Result<bool> {
        let pod = pod.clone();
        let step = step.to_owned();
        wait(self.store.write(move |tx| {
            // A draft can be deleted while a push to it is under way.
            let follows = place == 0 || !tx.git_steps(&pod, place - 1)?.is_empty();
            Ok(follows && tx.project(&pod)?.is_some() && tx.add_git_step(&pod, place, &step)?)
        }))
    }

    fn put(&self, piece: &[u8]) -> io::Result<Digest> {
        self.blobs.put(piece)
    }

    fn get(&self, piece: &Digest) -> io::Result<Vec<u8>> {
        self.blobs.require(piece)
    }

    fn bundle(&self, pod: &Slug, id: ObjectId) -> io::Result<Option<Vec<u8>>> {
        let pod = pod.clone();
        let found = wait(self.store.peek(move |tx| tx.bundle_with(&pod, id)))?;
        found.map(|bundle| self.get(&bundle)).transpose()
    }
}
