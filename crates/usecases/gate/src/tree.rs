//! Which files a check sees. These are lists of a commit's entries; nothing here touches a disk.

use std::collections::BTreeSet;
use std::path::Path;

use hotpod_git::TreeEntry;

/// The entries at or below `folder`.
pub(crate) fn under(entries: &[TreeEntry], folder: &str) -> Vec<TreeEntry> {
    entries.iter().filter(|entry| entry.path.starts_with(folder)).cloned().collect()
}

pub(crate) fn find(entries: &[TreeEntry], path: impl AsRef<Path>) -> Option<&TreeEntry> {
    entries.iter().find(|entry| entry.path == path.as_ref())
}

/// The entry's files, with every protected path as the base has it: changed back, put back or gone.
pub(crate) fn restored(
    entry: &[TreeEntry],
    base: &[TreeEntry],
    protects: impl Fn(&Path) -> bool,
) -> Vec<TreeEntry> {
    let back: Vec<_> = base.iter().filter(|file| protects(&file.path)).collect();
    let files: BTreeSet<_> = back.iter().map(|file| file.path.as_path()).collect();
    let folders: BTreeSet<_> = files.iter().flat_map(|path| path.ancestors()).collect();
    // The entry may have put a link where the base has a folder, or a folder where it has a file.
    let in_the_way =
        |path: &Path| folders.contains(path) || path.ancestors().any(|up| files.contains(up));
    let kept = entry.iter().filter(|file| !protects(&file.path) && !in_the_way(&file.path));
    kept.chain(back).cloned().collect()
}
