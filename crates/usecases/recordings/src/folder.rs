//! A recording's folder: the files that a unit is made of, and their hashes.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_durable::FileError;
use hotpod_market::manifest::{File, MOST_FILES, paths};
use walkdir::WalkDir;

use crate::hasher::Hasher;
use crate::{FolderProblem, Progress, Result, Transfer};

/// What the provider says of the recording. It is none of the unit's files.
pub const DETAILS: &str = "manifest.json";

/// The folder's [`DETAILS`], in any letter case.
pub fn details(dir: &Path) -> Option<PathBuf> {
    let is_it =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(DETAILS));
    hotpod_home::children(dir).into_iter().find(is_it)
}

/// Each file's path in the folder, and its size. What is hidden, or a file manager's, is left out.
fn list(dir: &Path) -> Result<Vec<(String, u64)>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_details = entry.depth() == 1 && name == DETAILS;
        !name.starts_with('.')
            && !is_details
            && !["thumbs.db", "desktop.ini", "__macosx"].contains(&&*name)
    };
    let mut found = vec![];
    for entry in
        WalkDir::new(dir).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        let entry = entry.map_err(FolderProblem::Unreadable)?;
        let path = entry.path();
        if entry.file_type().is_dir() {
            continue;
        }
        let bytes = entry.metadata().map_err(|error| FileError::at(path)(error.into()))?.len();
        if !entry.file_type().is_file() {
            return Err(FolderProblem::NotAFile(path.into()).into());
        } else if bytes == 0 {
            return Err(FolderProblem::EmptyFile(path.into()).into());
        } else if found.len() == MOST_FILES {
            return Err(FolderProblem::TooManyFiles(dir.into()).into());
        }
        found.push((path.strip_prefix(dir).unwrap_or(path).to_string_lossy().into_owned(), bytes));
    }
    if found.is_empty() {
        return Err(FolderProblem::NoFiles(dir.into()).into());
    }
    paths::check(found.iter().map(|(path, _)| path.as_str()))
        .map_err(|path| FolderProblem::BadPath { dir: dir.into(), path })?;
    Ok(found)
}

/// The folder's files, hashed.
pub fn files(dir: &Path, progress: Progress) -> Result<Vec<File>> {
    let listed = list(dir)?;
    let meter = progress(Transfer::Hashing(dir), listed.iter().map(|(_, bytes)| bytes).sum());
    let hashed = listed.into_iter().map(|(path, _)| {
        let whole = dir.join(&path);
        let mut hasher = Hasher::default();
        let read = fs::File::open(&whole).and_then(|file| hasher.read(file, &meter));
        read.map_err(FileError::at(&whole))?;
        Ok(File { path, bytes: hasher.bytes, sha256: hasher.finish() })
    });
    hashed.collect()
}
