//! A recording's folder: the files that a unit is made of, and their hashes.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hotpod_market::manifest::{File, MOST_FILES, paths};
use hotpod_primitives::Digest;
use walkdir::WalkDir;

use crate::failure::{Failure, Outcome};
use crate::ui::Ui;

/// What the provider says of the recording. It is none of the unit's files.
pub const DETAILS: &str = "manifest.json";

fn unfit(why: impl std::fmt::Display) -> Failure {
    Failure::refused("bad_folder", why)
}

/// The folder's [`DETAILS`], in any letter case.
pub fn details(dir: &Path) -> Option<PathBuf> {
    let is_it =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(DETAILS));
    crate::home::children(dir).into_iter().find(is_it)
}

/// Each file's path in the folder, and its size. What is hidden, or a file manager's, is left out.
fn list(dir: &Path) -> Outcome<Vec<(String, u64)>> {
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
        let entry = entry.map_err(|error| unfit(format!("{error}.")))?;
        let (kind, shown) = (entry.file_type(), entry.path().display());
        if kind.is_dir() {
            continue;
        }
        let bytes = entry.metadata().map_err(|error| Failure::file(entry.path(), error))?.len();
        if !kind.is_file() {
            return Err(
                unfit(format!("{shown} is a link or a device.")).hint("Put the file itself there.")
            );
        } else if bytes == 0 {
            return Err(
                unfit(format!("{shown} is empty.")).hint("Remove it, or let the recording finish.")
            );
        } else if found.len() == MOST_FILES {
            return Err(unfit(format!("{} has more than {MOST_FILES} files.", dir.display()))
                .hint("Name one episode's folder."));
        }
        found.push((
            entry.path().strip_prefix(dir).unwrap_or(entry.path()).to_string_lossy().into_owned(),
            bytes,
        ));
    }
    if found.is_empty() {
        return Err(unfit(format!("{} has no files to deliver.", dir.display())));
    }
    paths::check(found.iter().map(|(path, _)| path.as_str()))
        .map_err(|bad| unfit(format!("In {}, {bad}.", dir.display())).hint("Rename it."))?;
    Ok(found)
}

pub struct Hasher {
    context: ring::digest::Context,
    /// How many it has taken.
    pub bytes: i64,
}

impl Default for Hasher {
    fn default() -> Self {
        Self { context: ring::digest::Context::new(&ring::digest::SHA256), bytes: 0 }
    }
}

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.context.update(bytes);
        self.bytes += hotpod_market::count(bytes.len());
    }

    /// Takes all that `source` gives.
    pub fn read(&mut self, mut source: impl Read) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = source.read(&mut buffer)? {
            self.update(buffer.get(..length).unwrap_or_default());
        }
        Ok(())
    }

    pub fn finish(self) -> Digest {
        Digest(self.context.finish().as_ref().try_into().unwrap_or_default())
    }
}

pub fn files(ui: Ui, dir: &Path) -> Outcome<Vec<File>> {
    let listed = list(dir)?;
    let bar = ui.transferring(
        format_args!("Hashing {}", dir.display()),
        listed.iter().map(|(_, bytes)| bytes).sum(),
    );
    let hashed = listed.into_iter().map(|(path, _)| {
        let whole = dir.join(&path);
        let mut hasher = Hasher::default();
        let read = fs::File::open(&whole).and_then(|file| hasher.read(bar.wrap_read(file)));
        read.map(|()| File { path, bytes: hasher.bytes, sha256: hasher.finish() })
            .map_err(|error| Failure::file(&whole, error))
    });
    hashed.collect()
}
