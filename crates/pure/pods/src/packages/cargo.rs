//! What a `Cargo.lock` asks for. Only crates.io's crates, fixed by hash, are taken.

use hotpod_primitives::Digest;
use toml::Value;

use super::{Result, Uninstallable, is_plain, locked_packages, unreadable};
use crate::text::quoted;

pub const LOCKFILE: &str = "Cargo.lock";
const CRATES_IO: [&str; 2] =
    ["registry+https://github.com/rust-lang/crates.io-index", "sparse+https://index.crates.io/"];

/// One crate of a lockfile. Its name and version are safe in a path and in a URL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Crate {
    pub name: String,
    pub version: String,
    pub checksum: Digest,
}

impl Crate {
    /// Fills in the markers of a registry's `dl` pattern.
    pub fn address(&self, pattern: &str) -> String {
        let part = |range| self.name.get(range).unwrap_or_default();
        let prefix = match self.name.len() {
            short @ ..=2 => short.to_string(),
            3 => format!("3/{}", part(0..1)),
            _ => format!("{}/{}", part(0..2), part(2..4)),
        };
        pattern
            .replace("{crate}", &self.name)
            .replace("{version}", &self.version)
            .replace("{prefix}", &prefix)
            .replace("{lowerprefix}", &prefix.to_lowercase())
            .replace("{sha256-checksum}", &self.checksum.to_string())
    }
}

/// The crates that a `Cargo.lock` needs from crates.io.
pub fn crates(lockfile: &[u8]) -> Result<Vec<Crate>> {
    let mut crates = Vec::new();
    for package in locked_packages(LOCKFILE, lockfile)? {
        let field = |key| package.get(key).and_then(Value::as_str);
        let name = field("name").unwrap_or_default();
        let Some(source) = field("source") else { continue };
        if !CRATES_IO.contains(&source) {
            let name = name.into();
            return Err(Uninstallable::Elsewhere { file: LOCKFILE, name, registry: "crates.io" });
        }
        let plain = |key| field(key).filter(|text| text.len() <= 100 && is_plain(text));
        let read = || {
            Some(Crate {
                name: plain("name")?.into(),
                version: plain("version")?.into(),
                checksum: field("checksum")?.parse().ok()?,
            })
        };
        crates.push(read().ok_or_else(|| {
            let why = format!("lacks a usable name, version or checksum for {}", quoted(name));
            unreadable(LOCKFILE, why)
        })?);
    }
    Ok(crates)
}
