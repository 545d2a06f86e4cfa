//! What a `go.sum` asks for, as files of a module proxy. Go checks their hashes when it reads them.

use std::collections::BTreeSet;

use super::{MOST_PACKAGES, Result, decode, is_plain, too_many_packages, unreadable};
use crate::text::quoted;

pub const LOCKFILES: [&str; 2] = ["go.sum", "go.work.sum"];
pub const WORKSPACE: &str = "go.work";

/// One file of a module proxy.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModuleFile {
    module: String,
    pub version: String,
    /// Whether it is the module's code. Otherwise it is its `go.mod` alone.
    pub is_code: bool,
    pub hash: String,
}

impl ModuleFile {
    /// Its path at a proxy.
    pub fn path(&self) -> String {
        self.path_with(if self.is_code { "zip" } else { "mod" })
    }

    /// The path of the file that describes its version.
    pub fn info_path(&self) -> String {
        self.path_with("info")
    }

    /// Its path at a proxy, with this ending. A proxy spells a capital letter as `!` and the small
    /// one.
    fn path_with(&self, extension: &str) -> String {
        let mut path = String::new();
        for letter in format!("{}/@v/{}.{extension}", self.module, self.version).chars() {
            if letter.is_ascii_uppercase() {
                path.push('!');
            }
            path.push(letter.to_ascii_lowercase());
        }
        path
    }
}

pub fn files(lockfile: &[u8]) -> Result<BTreeSet<ModuleFile>> {
    let [name, _] = LOCKFILES;
    let mut files = BTreeSet::new();
    for line in decode(name, lockfile)?.lines().filter(|line| !line.trim().is_empty()) {
        let odd = || unreadable(name, format!("has a line that names no module: {}", quoted(line)));
        files.insert(read_line(line).ok_or_else(odd)?);
    }
    // A module has two lines.
    if files.len() > 2 * MOST_PACKAGES {
        return Err(too_many_packages(name));
    }
    Ok(files)
}

fn read_line(line: &str) -> Option<ModuleFile> {
    let [module, version, hash] = line.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
    let is_code = !version.ends_with("/go.mod");
    let version = version.trim_end_matches("/go.mod");
    let is_safe = module.len() <= 500
        && module.split('/').all(|part| is_plain(part.trim_start_matches(['~', '_'])))
        && is_plain(version);
    is_safe.then(|| ModuleFile {
        module: module.into(),
        version: version.into(),
        is_code,
        hash: hash.into(),
    })
}
