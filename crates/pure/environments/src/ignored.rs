//! Classifies the files and folders that git ignores. Agents get only those that a build needs.

use std::path::Path;

use crate::is_among;

const DEPENDENCY_FOLDERS: &str = "node_modules .venv venv .virtualenv vendor bower_components .yarn \
    .pnpm-store .tox .nox .eggs __pypackages__ .pixi deps Pods";
const DEPENDENCY_FILES: &str = ".pnp.cjs .pnp.js .pnp.loader.mjs .pnp.data.json .python-version \
    .node-version .nvmrc .tool-versions go.work";
const LOCKFILES: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum go.work.sum \
    bun.lockb Package.resolved";
const BUILD_FOLDERS: &str = "target build _build .build dist out lib libs esm cjs bin obj types .next \
    .nuxt .svelte-kit .astro .output .gradle .dart_tool .zig-cache zig-out dist-newstyle";
const BUILD_ENDINGS: &str = "so o a rlib node wasm class jar dylib tsbuildinfo egg-info";
/// Folders that tools fill again by themselves, with whatever they last saw.
const TOOL_CACHES: &str = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tap \
    .nyc_output coverage htmlcov .coverage .eslintcache .DS_Store";
const SOURCE_ENDINGS: &str = "py pyi pyx js mjs cjs jsx ts mts cts tsx rs go c h cc cpp hpp java kt \
    scala rb php cs swift ex erl hs ml zig css";
/// Parts of the names of files that hold one machine's settings.
const PRIVATE_NAMES: &str = "secret credential password passwd token key private local env settings \
    config auth";
/// Parts of the names of variables that hold credentials.
const CREDENTIAL_NAMES: [&str; 5] = ["secret", "passw", "token", "api_key", "apikey"];

/// What an ignored file or folder is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Installed packages, and what pins them.
    Dependencies,
    BuildOutput,
    GeneratedSource,
    ToolCache,
    /// Anything else, such as `.env`.
    Private,
}

/// What is found at an ignored path.
#[derive(Debug, Clone, Copy)]
pub enum Found<'a> {
    Folder {
        is_virtual_environment: bool,
    },
    /// A file, with the start of its content. That is read only if [`is_source`] holds.
    File(&'a str),
}

pub fn kind(path: &Path, found: Found) -> Kind {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let ending = path.extension().unwrap_or_default().to_string_lossy();
    if is_among(&name, TOOL_CACHES) || ending == "pyc" {
        return Kind::ToolCache;
    }
    if is_among(&ending, BUILD_ENDINGS) {
        return Kind::BuildOutput;
    }
    match found {
        Found::Folder { is_virtual_environment: true } => Kind::Dependencies,
        Found::Folder { .. } if is_among(&name, DEPENDENCY_FOLDERS) => Kind::Dependencies,
        Found::Folder { .. } if is_among(&name, BUILD_FOLDERS) => Kind::BuildOutput,
        Found::Folder { .. } if name.starts_with("cmake-build") => Kind::BuildOutput,
        Found::Folder { .. } if is_named_generated(&name) => Kind::GeneratedSource,
        Found::File(_) if ending == "lock" || is_among(&name, LOCKFILES) => Kind::Dependencies,
        Found::File(_) if is_among(&name, DEPENDENCY_FILES) => Kind::Dependencies,
        Found::File(start) if is_source(path) && is_generated(&name, start) => {
            Kind::GeneratedSource
        }
        _ => Kind::Private,
    }
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|ending| is_among(&ending.to_string_lossy(), SOURCE_ENDINGS))
}

/// Whether a new file at `path` is what tools leave behind, even where no ignore file says so.
pub fn is_litter(path: &Path) -> bool {
    let is_tools = |name: &str| is_among(name, "node_modules __pycache__ .pytest_cache .venv");
    path.starts_with("target") || path.iter().any(|name| is_tools(&name.to_string_lossy()))
}

/// Whether the file's name says that it holds credentials.
pub fn may_hold_credentials(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    PRIVATE_NAMES.split_whitespace().any(|sign| name.contains(sign))
        || name.ends_with("rc")
        || name.ends_with(".pem")
}

fn is_named_generated(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
    words.any(|word| is_among(word, "gen generated autogen codegen pb pb2 proto protos"))
}

/// Whether an ignored source file counts as generated. It does unless it looks like one person's
/// settings.
fn is_generated(name: &str, start: &str) -> bool {
    let start = start.to_lowercase();
    let sets_credential = |line: &str| {
        line.split_once(['=', ':']).is_some_and(|(name, value)| {
            let is_text = value.trim_start().starts_with(['"', '\'', '`']);
            is_text && CREDENTIAL_NAMES.iter().any(|sign| name.contains(sign))
        })
    };
    // A framework's settings file says that it was generated too, but not to leave it alone.
    let says_so = ["do not edit", "@generated"].iter().any(|sign| start.contains(sign));
    is_named_generated(name)
        || (!start.lines().any(sets_credential)
            && (says_so || !may_hold_credentials(Path::new(name))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_build_needs_is_told_from_what_is_private() {
        let folder = Found::Folder { is_virtual_environment: false };
        for (path, found, expected) in [
            ("web/node_modules", folder, Kind::Dependencies),
            ("env", Found::Folder { is_virtual_environment: true }, Kind::Dependencies),
            ("env", folder, Kind::Private),
            ("Cargo.lock", Found::File(""), Kind::Dependencies),
            ("target", folder, Kind::BuildOutput),
            ("src/app.egg-info", folder, Kind::BuildOutput),
            ("src/__generated__", folder, Kind::GeneratedSource),
            ("src/app/_version.py", Found::File("version = '1'"), Kind::GeneratedSource),
            ("api/token.pb.go", Found::File(""), Kind::GeneratedSource),
            ("app/__pycache__", folder, Kind::ToolCache),
            (".env", Found::File(""), Kind::Private),
            ("notes.txt", Found::File(""), Kind::Private),
            ("local_settings.py", Found::File(""), Kind::Private),
            ("mine.js", Found::File("const API_KEY = 'abc'"), Kind::Private),
            (
                "settings.py",
                Found::File("# Generated by django-admin\nSECRET_KEY = 'a'"),
                Kind::Private,
            ),
            (".aws", folder, Kind::Private),
        ] {
            assert_eq!(kind(Path::new(path), found), expected, "{path}");
        }
    }
}
