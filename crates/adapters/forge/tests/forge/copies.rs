//! Several servers' copies of one journal.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use hotpod_forge::{Forge, Journal, Merge, Repo};
use hotpod_primitives::{Digest, ObjectId, Slug};

use crate::Pod;

#[derive(Default)]
pub struct Memory {
    steps: Mutex<Vec<String>>,
    pieces: Mutex<HashMap<Digest, Vec<u8>>>,
    bundles: Mutex<HashMap<ObjectId, Vec<u8>>>,
    down: AtomicBool,
    most_read: AtomicUsize,
}

impl Journal for Memory {
    fn steps(&self, _: &Slug, from: usize) -> io::Result<Vec<String>> {
        let steps = self.steps.lock().unwrap().get(from..).unwrap_or_default().to_vec();
        self.most_read.fetch_max(steps.len(), Ordering::SeqCst);
        Ok(steps)
    }

    fn last_step(&self, _: &Slug) -> io::Result<Option<String>> {
        Ok(self.steps.lock().unwrap().last().cloned())
    }

    fn append(&self, _: &Slug, place: usize, step: &str) -> io::Result<bool> {
        if self.down.load(Ordering::SeqCst) {
            return Err(io::Error::other("down"));
        }
        let mut steps = self.steps.lock().unwrap();
        Ok((steps.len() == place).then(|| steps.push(step.into())).is_some())
    }

    fn put(&self, piece: &[u8]) -> io::Result<Digest> {
        self.pieces.lock().unwrap().insert(Digest::of(piece), piece.into());
        Ok(Digest::of(piece))
    }

    fn get(&self, piece: &Digest) -> io::Result<Vec<u8>> {
        Ok(self.pieces.lock().unwrap()[piece].clone())
    }

    fn bundle(&self, _: &Slug, id: ObjectId) -> io::Result<Option<Vec<u8>>> {
        Ok(self.bundles.lock().unwrap().get(&id).cloned())
    }
}

pub fn copy(dir: &Path, journal: &Arc<Memory>) -> Repo {
    Forge::open(dir, journal.clone()).unwrap().repo(&"pod".parse().unwrap())
}

#[test]
fn servers_that_merge_at_once_all_get_in() {
    let pod = Pod::new();
    let entries = ["w", "x", "y", "z"].map(|path| (path, pod.commit(pod.base, path, path)));
    for (_, commit) in entries {
        pod.journal.bundles.lock().unwrap().insert(commit, pod.bundle(commit, pod.base));
    }
    std::thread::scope(|scope| {
        for (name, commit) in entries {
            let repo = copy(&pod.dir.path().join(name), &pod.journal);
            scope.spawn(move || assert_ne!(repo.merge(commit, "Merge").unwrap(), Merge::Conflict));
        }
    });
    let clone = pod.stranger();
    let head = clone.head().unwrap().unwrap();
    assert!(entries.iter().all(|(path, _)| clone.file(head, path, 9).unwrap().is_some()));
}

#[test]
fn a_push_that_is_not_recorded_fails_and_leaves_nothing() {
    let pod = Pod::new();
    let next = pod.commit(pod.base, "a", "1");
    pod.journal.down.store(true, Ordering::SeqCst);
    for name in ["trunk", "other"] {
        assert!(pod.push(&format!("{next}:refs/heads/{name}")).is_err());
    }
    assert_eq!(pod.stranger().call(["rev-list", "--all"]).id().unwrap(), pod.base);
    pod.journal.down.store(false, Ordering::SeqCst);
    pod.push(&format!("{next}:refs/heads/trunk")).unwrap();
    assert_eq!(pod.stranger().head().unwrap(), Some(next));
}

#[test]
fn a_copy_that_is_ahead_of_a_restored_journal_goes_back() {
    let pod = Pod::new();
    pod.push(&format!("{}:refs/heads/trunk", pod.commit(pod.base, "a", "1"))).unwrap();
    pod.journal.steps.lock().unwrap().pop();
    assert_eq!(pod.stranger().head().unwrap(), Some(pod.base));
}

#[test]
fn a_push_reads_only_the_steps_that_are_new_to_its_copy() {
    let pod = Pod::new();
    let tag = |number| pod.push(&format!("{}:refs/tags/v{number}", pod.base)).unwrap();
    (0..5).for_each(tag);
    assert_eq!(pod.journal.most_read.load(Ordering::SeqCst), 2);

    // A restored journal ends before the step that the copy's sum does.
    pod.journal.steps.lock().unwrap().truncate(2);
    tag(9);
    let listed = pod.work.call(["ls-remote", "--tags", &pod.url]).line().unwrap();
    assert_eq!(listed, format!("{0}\trefs/tags/v0\n{0}\trefs/tags/v9", pod.base));
}

#[test]
fn a_deleted_tag_stays_deleted_in_a_new_copy() {
    let pod = Pod::new();
    for refspec in [
        &format!("{}:refs/tags/v1", pod.base),
        ":refs/tags/v1",
        &format!("{}:refs/tags/v1/final", pod.base),
    ] {
        pod.push(refspec).unwrap();
    }
    std::fs::remove_dir_all(pod.dir.path().join("for:ge \"1\"")).unwrap();
    let listed = pod.work.call(["ls-remote", "--tags", &pod.url]).line().unwrap();
    assert_eq!(listed, format!("{}\trefs/tags/v1/final", pod.base));
}
