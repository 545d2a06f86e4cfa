//! A file that is parsed again only once it has changed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hotpod_workbench::ConfigError;
use parking_lot::Mutex;

use crate::{Failure, Result};

/// A file's time is coarse, so a second write this soon may leave it the same.
const SETTLES: Duration = Duration::from_millis(50);

type Stamp = Option<(u64, u64, i64, i64)>;

/// Differs once the file has changed. `None` if there is no file.
fn stamp(path: &Path) -> Stamp {
    let found = fs::metadata(path).ok()?;
    let is_fresh = found.modified().ok()?.elapsed().is_ok_and(|age| age < SETTLES);
    Some((
        found.ino(),
        found.len(),
        found.mtime(),
        if is_fresh { crate::now() } else { found.mtime_nsec() },
    ))
}

pub struct Watched<T> {
    pub path: PathBuf,
    last: Mutex<Option<(Stamp, Arc<T>)>>,
}

/// An absent file reads as empty.
pub fn text_of(path: &Path) -> Result<String> {
    let text = hotpod_durable::if_present(fs::read_to_string(path));
    Ok(text
        .map_err(|error| Failure::Unavailable(format!("{}: {error}", path.display())))?
        .unwrap_or_default())
}

impl<T: PartialEq> Watched<T> {
    pub fn new(path: PathBuf) -> Self {
        Self { path, last: Mutex::default() }
    }

    /// The same `Arc` for as long as the value is the same.
    pub fn get(&self, parse: impl FnOnce(&str) -> Result<T, ConfigError>) -> Result<Arc<T>> {
        let stamp = stamp(&self.path);
        let mut last = self.last.lock();
        if let Some((_, value)) = last.as_ref().filter(|(seen, _)| *seen == stamp) {
            return Ok(value.clone());
        }
        let value = parse(&text_of(&self.path)?)
            .map_err(|why| Failure::Unavailable(format!("{}: {why}", self.path.display())))?;
        let same = last.take().map(|(_, earlier)| earlier).filter(|earlier| **earlier == value);
        Ok(last.insert((stamp, same.unwrap_or_else(|| Arc::new(value)))).1.clone())
    }
}
