//! Copies a job's files into the sandbox, and those that it made out of it.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use crate::inside;

/// Copies a job's starting files into the sandbox. Their times are kept, as build tools use them to
/// tell whether a cache still holds.
pub(super) fn fill() -> io::Result<()> {
    for (from, to) in [(inside::WARM, "/"), (inside::SEED, inside::WORK)] {
        walk(Path::new(from), &mut |path, found| {
            let copy = Path::new(to).join(path.strip_prefix(from).map_err(io::Error::other)?);
            if found.is_dir() {
                fs::create_dir_all(copy)
            } else if found.is_symlink() {
                symlink(path.read_link()?, copy)
            } else {
                fs::copy(path, &copy)?;
                File::open(copy)?.set_modified(found.modified()?)
            }
        })?;
    }
    Ok(())
}

pub(super) fn archive(to: impl Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(BufWriter::new(to));
    archive.follow_symlinks(false);
    archive.sparse(false);
    for folder in [inside::WORK, inside::TEMP] {
        walk(Path::new(folder), &mut |path, _| {
            archive.append_path_with_name(path, path.strip_prefix("/").unwrap_or(path))
        })?;
    }
    archive.into_inner()?.flush()
}

/// Visits the folders, links and plain files below `top`, but not what is mounted there.
fn walk(top: &Path, visit: &mut dyn FnMut(&Path, &Metadata) -> io::Result<()>) -> io::Result<()> {
    let mut waiting = vec![top.to_owned()];
    let in_memory = !top.starts_with(inside::OWN);
    let device = top.metadata()?.dev();
    while let Some(folder) = waiting.pop() {
        for child in folder.read_dir()? {
            let path = child?.path();
            let found = path.symlink_metadata()?;
            let is_mounted = in_memory && found.dev() != device;
            if !is_mounted && (found.is_dir() || found.is_file() || found.is_symlink()) {
                visit(&path, &found)?;
                if found.is_dir() {
                    waiting.push(path);
                }
            }
        }
    }
    Ok(())
}
