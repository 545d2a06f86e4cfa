//! What pnpm may install for a tree: the registry packages of its lockfile.
//!
//! The manifests are made from the lockfile. So catalogs, overrides and hooks, which have had their
//! say in it, need not be read, and pnpm has nothing left to resolve.

use std::collections::BTreeMap;

use hotpod_primitives::canonical;
use serde_json::{Value, json};

use super::workspace::{
    self, DEPENDENCY_KEYS, Object, check_member_count, declared, is_exact_version, is_package_name,
    is_registry_tarball, only, refusal, split_name,
};
use super::{Install, Result, unreadable, yaml};

pub const LOCKFILE: &str = "pnpm-lock.yaml";
/// The files in which a project may ask for its packages' packages to be importable.
pub const SETTINGS: [&str; 2] = [".npmrc", "pnpm-workspace.yaml"];
const HOISTING: [&str; 4] =
    ["shamefully-hoist=true", "node-linker=hoisted", "shamefullyHoist:true", "nodeLinker:hoisted"];
const PACKAGE_KEYS: [&str; 7] = [
    "cpu",
    "os",
    "libc",
    "hasBin",
    "peerDependencies",
    "peerDependenciesMeta",
    "bundledDependencies",
];
const SNAPSHOT_KEYS: [&str; 4] =
    ["dependencies", "optionalDependencies", "optional", "transitivePeerDependencies"];
/// The version range that stands in for every other. It is a tag, which any locked version
/// satisfies.
const ANY: &str = "locked";

/// The files that `pnpm install --frozen-lockfile` gets. `folders` are those that have a manifest,
/// and `settings` is the text of the [`SETTINGS`].
pub fn plan(lockfile: &[u8], folders: &[&str], settings: &str) -> Result<Install> {
    let lockfile = yaml::read(LOCKFILE, lockfile)?;
    if lockfile.get("lockfileVersion").and_then(Value::as_str) != Some("9.0") {
        return Err(unreadable(LOCKFILE, "is not in version 9.0; write it with pnpm 9 or later"));
    }
    if let Some((name, _)) = section(&lockfile, "patchedDependencies").first() {
        return Err(refusal(name));
    }
    let mut manifests = BTreeMap::from([(String::new(), Object::new())]);
    let mut importers = Object::new();
    for (folder, importer) in section(&lockfile, "importers") {
        if folder == "." || folders.contains(&folder) {
            let (manifest, importer) = clean_importer(&importer)?;
            manifests.insert(if folder == "." { "" } else { folder }.into(), manifest);
            importers.insert(folder.into(), importer.into());
        }
    }
    check_member_count(manifests.len() - 1)?;

    let mut packages = Object::new();
    for (key, package) in section(&lockfile, "packages") {
        packages.insert(key.into(), clean_package(key, &package)?.into());
    }
    let mut snapshots = Object::new();
    for (key, snapshot) in section(&lockfile, "snapshots") {
        let package = key.split('(').next().unwrap_or_default();
        let snapshot = only(&snapshot, &SNAPSHOT_KEYS);
        if !packages.contains_key(package)
            || !declared(&snapshot).all(|(name, _)| is_package_name(name))
        {
            return Err(refusal(key));
        }
        snapshots.insert(key.into(), snapshot.into());
    }

    let lockfile = json!({
        "lockfileVersion": "9.0",
        "importers": importers,
        "packages": packages,
        "snapshots": snapshots,
    });
    let mut install = workspace::install(&manifests, LOCKFILE, canonical::text(&lockfile));
    let hoists = settings.lines().any(|line| HOISTING.contains(&line.replace(' ', "").as_str()));
    let members: Vec<_> = install.members().collect();
    let workspace = json!({"packages": members, "shamefullyHoist": hoists});
    install.files.insert("pnpm-workspace.yaml".into(), canonical::text(&workspace));
    Ok(install)
}

/// A mapping of mappings. A value of another kind counts as empty.
fn section<'a>(object: &'a Object, key: &str) -> Vec<(&'a str, Object)> {
    let items = object.get(key).and_then(Value::as_object).into_iter().flatten();
    items.map(|(key, item)| (key.as_str(), item.as_object().cloned().unwrap_or_default())).collect()
}

/// A package's manifest, and its part of the lockfile.
fn clean_importer(importer: &Object) -> Result<(Object, Object)> {
    let mut manifest = Object::new();
    let mut cleaned = Object::new();
    for kind in DEPENDENCY_KEYS.into_iter().filter(|kind| importer.contains_key(*kind)) {
        let mut wanted = Object::new();
        let mut locked = Object::new();
        for (name, dependency) in section(importer, kind) {
            let version = dependency.get("version").and_then(Value::as_str);
            let version = version.filter(|_| is_package_name(name)).ok_or_else(|| refusal(name))?;
            wanted.insert(name.into(), ANY.into());
            locked.insert(name.into(), json!({"specifier": ANY, "version": version}));
        }
        manifest.insert(kind.into(), wanted.into());
        cleaned.insert(kind.into(), locked.into());
    }
    Ok((manifest, cleaned))
}

/// Reduces a package's resolution to its hash, so that it comes from the machine's own registry.
fn clean_package(key: &str, package: &Object) -> Result<Object> {
    let is_release = split_name(key).is_some_and(|(_, version)| is_exact_version(version));
    let field = |name| package.get("resolution")?.get(name)?.as_str();
    let integrity = field("integrity")
        .filter(|_| is_release && field("tarball").is_none_or(is_registry_tarball))
        .ok_or_else(|| refusal(key))?;
    let mut cleaned = only(package, &PACKAGE_KEYS);
    cleaned.insert("resolution".into(), json!({"integrity": integrity}));
    Ok(cleaned)
}
