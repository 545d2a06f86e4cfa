//! What the gate may install for a tree, read from its manifests and lockfiles.
//!
//! Those files are a stranger's. The plans made here name only packages of the machine's own
//! registry, and no host, script or file outside the tree.

pub mod cargo;
mod command;
pub mod go;
pub mod npm;
pub mod pip;
pub mod pnpm;
mod python;
pub mod uv;
mod workspace;
mod yaml;
pub mod yarn;

pub use command::Request;
pub use python::{PYPROJECT, Project};
pub use workspace::{Install, MANIFEST, Workspace};

use crate::text::{self, quoted};

const MOST_PACKAGES: usize = 5000;

/// Why these files cannot be installed from, on any machine.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Uninstallable {
    #[error("{file} {why}")]
    Unreadable { file: String, why: String },
    #[error(
        "package.json has dependencies but there is no package-lock.json, pnpm-lock.yaml or yarn.lock; install them and commit it"
    )]
    NoLockfile,
    #[error("{} is not a registry package; git, URL, local and patched packages are not installed", quoted(.0))]
    NotInRegistry(String),
    #[error("{file} takes {} from elsewhere than {registry}", quoted(name))]
    Elsewhere { file: &'static str, name: String, registry: &'static str },
}

pub type Result<T> = std::result::Result<T, Uninstallable>;

fn unreadable(file: &str, why: impl ToString) -> Uninstallable {
    Uninstallable::Unreadable { file: file.into(), why: why.to_string() }
}

fn decode(file: &str, bytes: &[u8]) -> Result<String> {
    text::decode(bytes).map_err(|why| unreadable(file, why))
}

fn toml_table(file: &str, bytes: &[u8]) -> Result<toml::Table> {
    let table = decode(file, bytes)?.parse::<toml::Table>();
    table.map_err(|why| unreadable(file, format!("is not TOML: {}", why.message())))
}

/// The `[[package]]` tables of Cargo's or uv's lockfile.
fn locked_packages(file: &str, bytes: &[u8]) -> Result<Vec<toml::Value>> {
    let mut table = toml_table(file, bytes)?;
    // Its values become lines of a requirements file.
    if table.values().any(breaks_a_line) {
        return Err(unreadable(file, "has a value that spans lines"));
    }
    match table.remove("package") {
        Some(toml::Value::Array(packages)) if packages.len() <= MOST_PACKAGES => Ok(packages),
        Some(_) => Err(too_many_packages(file)),
        None => Ok(Vec::new()),
    }
}

fn too_many_packages(file: &str) -> Uninstallable {
    unreadable(file, format!("must list {MOST_PACKAGES} packages at most"))
}

fn breaks_a_line(value: &toml::Value) -> bool {
    match value {
        toml::Value::String(text) => text.contains(['\n', '\r']),
        toml::Value::Array(items) => items.iter().any(breaks_a_line),
        toml::Value::Table(table) => table.values().any(breaks_a_line),
        _ => false,
    }
}

/// Whether a name or a version is safe in a path, in a URL and on a command line.
fn is_plain(word: &str) -> bool {
    word.len() <= 200
        && word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
}

/// Whether a path names a folder below the root that can hold a package: not a hidden one, and not
/// an installed package's.
pub fn is_package_folder(path: &str) -> bool {
    path.split('/').all(|name| {
        !["", "node_modules"].contains(&name)
            && !name.starts_with('.')
            && name.chars().all(|c| c.is_alphanumeric() || "-_.+@ ".contains(c))
    })
}
