//! What a project's manifests say: what it depends on, and what it calls itself.

use std::collections::BTreeSet;

use hotpod_primitives::Digest;
use serde_json::Value;

use crate::paths::{ending, file_name};

/// Parts of the names of the manifest keys that decide what is installed.
const INSTALL_KEYS: [&str; 8] = [
    "dependenc",
    "requires",
    "features",
    "overrides",
    "resolutions",
    "members",
    "workspaces",
    "packagemanager",
];

/// A digest that is equal for two commits whose `manifests` and lockfiles install the same. A
/// release or a linter's setting does not change it, nor does a list of requirements that `setup`
/// does not name.
pub fn dependency_digest(manifests: &[(String, Vec<u8>)], setup: &str) -> Digest {
    let is_used = |path: &str| ending(path) != "txt" || setup.contains(file_name(path));
    Digest::of_parts(manifests.iter().filter(|(path, _)| is_used(path)).map(|(path, bytes)| {
        let what_counts = match parsed(path, bytes) {
            Some(lockfile) if is_lockfile(path) => {
                without_own_versions(lockfile).to_string().into_bytes()
            }
            Some(manifest) => install_keys(&manifest).to_string().into_bytes(),
            None => bytes.clone(),
        };
        format!("{path} {}\n", Digest::of(what_counts))
    }))
}

fn is_lockfile(path: &str) -> bool {
    file_name(path).contains("lock")
}

fn parsed(path: &str, bytes: &[u8]) -> Option<Value> {
    let text = str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}');
    match ending(path) {
        "json" => serde_json::from_str(text).ok(),
        "toml" | "lock" => toml::from_str(text).ok(),
        _ => None,
    }
}

fn install_keys(document: &Value) -> Value {
    let mut kept = serde_json::Map::new();
    for (key, value) in document.as_object().into_iter().flatten() {
        let lower = key.to_lowercase();
        let inner = if INSTALL_KEYS.iter().any(|part| lower.contains(part)) {
            value.clone()
        } else {
            install_keys(value)
        };
        if !inner.is_null() {
            kept.insert(key.clone(), inner);
        }
    }
    if kept.is_empty() { Value::Null } else { kept.into() }
}

fn without_own_versions(mut lockfile: Value) -> Value {
    for pointer in ["/version", "/packages//version"] {
        if let Some(version) = lockfile.pointer_mut(pointer) {
            version.take();
        }
    }
    let packages = lockfile.get_mut("package").and_then(Value::as_array_mut);
    for package in packages.into_iter().flatten() {
        // Cargo gives its own packages no source, and uv calls them editable.
        let is_own = package.get("files").is_none()
            && package.get("source").is_none_or(|source| source.get("editable").is_some());
        if let Some(version) = package.get_mut("version").filter(|_| is_own) {
            version.take();
        }
    }
    lockfile
}

/// The names under which the packages of these manifests are published.
pub fn package_names(manifests: &[(String, Vec<u8>)]) -> BTreeSet<String> {
    let name_in = |(path, bytes): &(String, Vec<u8>)| {
        if let Some(document) = parsed(path, bytes) {
            let pointers = ["/name", "/package/name", "/project/name", "/tool/poetry/name"];
            let name = pointers.iter().find_map(|pointer| document.pointer(pointer)?.as_str());
            return name.map(str::to_owned);
        }
        let key = if path.ends_with("go.mod") { "module " } else { "name" };
        let text = String::from_utf8_lossy(bytes);
        let rest = text.lines().find_map(|line| line.trim().strip_prefix(key))?;
        Some(rest.trim_matches(|letter| " =\"',".contains(letter)).to_owned())
    };
    let naming = manifests.iter().filter(|(path, _)| !is_lockfile(path) && ending(path) != "txt");
    naming.filter_map(name_in).filter(|name| !name.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(path: &str, text: &str) -> (String, Vec<u8>) {
        (path.into(), text.into())
    }

    #[test]
    fn only_a_change_of_dependencies_changes_the_digest() {
        let cases = [
            (
                "pyproject.toml",
                "[project]\nversion = 'OWN'\ndependencies = ['six==DEP']\n[tool.ruff]\nx = 'OWN'",
            ),
            (
                "Cargo.toml",
                "[package]\nversion = 'OWN'\n[target.'cfg(unix)'.dev-dependencies]\nlibc = 'DEP'",
            ),
            (
                "Cargo.lock",
                "[[package]]\nversion = 'OWN'\n[[package]]\nversion = 'DEP'\nsource = 'registry'",
            ),
            ("package.json", r#"{"version": "OWN", "devDependencies": {"ms": "DEP"}}"#),
            (
                "package-lock.json",
                r#"{"packages": {"": {"version": "OWN"}, "ms": {"version": "DEP"}}}"#,
            ),
            ("go.mod", "require a DEP"),
        ];
        for (path, text) in cases {
            let digest = |own, used| {
                dependency_digest(&[file(path, &text.replace("OWN", own).replace("DEP", used))], "")
            };
            assert_eq!(digest("1", "1"), digest("2", "1"), "{path}");
            assert_ne!(digest("1", "1"), digest("1", "2"), "{path}");
        }
    }

    #[test]
    fn each_kind_of_manifest_gives_its_name() {
        let names = package_names(&[
            file("package.json", "\u{feff}{\"name\": \"@scope/a\"}"),
            file("b/Cargo.toml", "[package]\r\nname = 'b'"),
            file("Cargo.toml", "[workspace]"),
            file("setup.py", "setup(\n    name=\"c\",\n)"),
            file("go.mod", "module example.com/d\n\ngo 1.21"),
        ]);
        assert_eq!(Vec::from_iter(names), ["@scope/a", "b", "c", "example.com/d"]);
    }
}
