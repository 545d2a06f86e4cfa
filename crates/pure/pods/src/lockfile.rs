//! What `Cargo.lock` and `uv.lock` ask for. Only a registry's packages, fixed by hash, are taken.

use hotpod_primitives::Digest;
use toml::{Table, Value};

use crate::text::{self, quoted};

pub const CARGO: &str = "Cargo.lock";
pub const UV: &str = "uv.lock";
pub const PYPROJECT: &str = "pyproject.toml";
const CRATES_IO: [&str; 2] =
    ["registry+https://github.com/rust-lang/crates.io-index", "sparse+https://index.crates.io/"];
const MOST_PACKAGES: usize = 5000;

/// Its name and version are safe in a path and in a URL.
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

/// The crates that a `Cargo.lock` needs from crates.io, in order.
pub fn crates(lockfile: &[u8]) -> Result<Vec<Crate>, String> {
    let mut crates = Vec::new();
    for package in packages(CARGO, lockfile)? {
        let field = |key| package.get(key).and_then(Value::as_str);
        let (Some(source), name) = (field("source"), field("name").unwrap_or_default()) else {
            continue;
        };
        if !CRATES_IO.contains(&source) {
            return Err(format!("{CARGO} takes {} from elsewhere than crates.io", quoted(name)));
        }
        let is_plain = |text: &&str| {
            text.len() <= 100
                && text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
        };
        let read = || {
            let [name, version] = ["name", "version"].map(|key| field(key).filter(is_plain));
            Some(Crate {
                name: name?.into(),
                version: version?.into(),
                checksum: field("checksum")?.parse().ok()?,
            })
        };
        crates.push(read().ok_or_else(|| {
            format!("{CARGO} lacks a usable name, version or checksum for {}", quoted(name))
        })?);
    }
    crates.sort();
    crates.dedup_by(|one, other| (&one.name, &one.version) == (&other.name, &other.version));
    Ok(crates)
}

/// Refuses a `uv.lock` that takes a package from anywhere but a registry or the project itself.
pub fn check_uv(lockfile: &[u8]) -> Result<(), String> {
    for package in packages(UV, lockfile)? {
        let name = quoted(package.get("name").and_then(Value::as_str).unwrap_or_default());
        let source = package.get("source").and_then(Value::as_table);
        let is_allowed =
            |kind: &String| ["registry", "editable", "virtual"].contains(&kind.as_str());
        if !source.is_some_and(|source| source.keys().all(is_allowed)) {
            return Err(format!("{UV} takes {name} from elsewhere than a registry"));
        }
    }
    Ok(())
}

fn packages(file: &str, bytes: &[u8]) -> Result<Vec<Value>, String> {
    let text = text::decode(bytes).map_err(|why| format!("{file} {why}"))?;
    let mut table: Table = text
        .parse()
        .map_err(|why: toml::de::Error| format!("{file} is not TOML: {}", why.message()))?;
    // Its values become lines of a requirements file.
    if table.values().any(breaks_a_line) {
        return Err(format!("{file} has a value that spans lines"));
    }
    match table.remove("package") {
        Some(Value::Array(packages)) if packages.len() <= MOST_PACKAGES => Ok(packages),
        Some(_) => Err(format!("{file} must list {MOST_PACKAGES} packages at most")),
        None => Ok(Vec::new()),
    }
}

fn breaks_a_line(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(['\n', '\r']),
        Value::Array(items) => items.iter().any(breaks_a_line),
        Value::Table(table) => table.values().any(breaks_a_line),
        _ => false,
    }
}
