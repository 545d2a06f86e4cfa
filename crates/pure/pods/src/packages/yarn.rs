//! What Yarn may install for a tree: registry packages, by a lockfile of Yarn 1 or of a later one.

use std::collections::BTreeSet;

use hotpod_primitives::canonical;
use serde_json::{Value, json};

use super::workspace::{
    self, Object, check_declared, is_exact_version, is_registry_range, is_registry_tarball, only,
    refusal, split_name,
};
use super::{
    Install, MOST_PACKAGES, Result, Workspace, decode, too_many_packages, unreadable, yaml,
};
use crate::text::quoted;

pub const LOCKFILE: &str = "yarn.lock";
/// The file, among those for Yarn 1, that lists each `name@version` to put in its offline mirror.
pub const RELEASES: &str = "releases.txt";
const METADATA: &str = "__metadata";
const BERRY_KEYS: [&str; 11] = [
    "version",
    "resolution",
    "dependencies",
    "peerDependencies",
    "dependenciesMeta",
    "peerDependenciesMeta",
    "bin",
    "conditions",
    "checksum",
    "languageName",
    "linkType",
];

/// Whether a lockfile is of Yarn 2 or later, which is called Berry.
pub fn is_berry(lockfile: &[u8]) -> bool {
    String::from_utf8_lossy(lockfile).lines().any(|line| line.starts_with(METADATA))
}

/// The files that Berry gets.
pub fn plan_berry(workspace: &Workspace, lockfile: &[u8]) -> Result<Install> {
    let mut manifests = workspace.cleaned("resolutions")?;
    // A member may depend on the root, by its name.
    manifests.entry(String::new()).or_default().extend(only(&workspace.root, &["name"]));
    let mut cleaned = Object::new();
    for (key, entry) in yaml::read(LOCKFILE, lockfile)? {
        let entry = entry.as_object().ok_or_else(|| refusal(&key))?;
        if key == METADATA {
            cleaned.insert(key, only(entry, &["version", "cacheKey"]).into());
            continue;
        }
        let resolution = entry.get("resolution").and_then(Value::as_str).unwrap_or_default();
        let (name, reference) = split_name(resolution).ok_or_else(|| refusal(&key))?;
        // Berry writes these again, from the manifests.
        if reference.starts_with("workspace:") || is_builtin_patch(reference) {
            continue;
        }
        // After `::` come bindings, such as the address at another registry.
        let release = reference.split("::").next().and_then(|own| own.strip_prefix("npm:"));
        let version = release.filter(|version| is_exact_version(version));
        let version = version.ok_or_else(|| refusal(name))?;
        let mut entry = only(entry, &BERRY_KEYS);
        check_declared(&entry)?;
        entry.insert("resolution".into(), format!("{name}@npm:{version}").into());
        cleaned.insert(key, entry.into());
    }
    Ok(workspace::install(&manifests, LOCKFILE, canonical::text(&cleaned)))
}

/// Whether a reference is one of Berry's own patches. It patches a few packages by itself, such as
/// TypeScript, and will do so again.
fn is_builtin_patch(reference: &str) -> bool {
    reference.starts_with("patch:") && reference.contains("builtin<compat/")
}

/// The files that Yarn 1 gets. It runs offline, on the [`RELEASES`] as `npm pack` names them.
pub fn plan_classic(workspace: &Workspace, lockfile: &[u8]) -> Result<Install> {
    let mut manifests = workspace.cleaned("resolutions")?;
    // Yarn 1 would pass over a member with no version.
    for (_, member) in manifests.iter_mut().filter(|(folder, _)| !folder.is_empty()) {
        member.entry("version").or_insert("0.0.0".into());
    }
    let entries = read_classic(&decode(LOCKFILE, lockfile)?)?;
    if entries.len() > MOST_PACKAGES {
        return Err(too_many_packages(LOCKFILE));
    }
    let mut text = String::from("# yarn lockfile v1\n");
    let mut releases = BTreeSet::new();
    for entry in &entries {
        let (name, version) = entry.release()?;
        releases.insert(format!("{name}@{version}\n"));
        text += &entry.text(name, version);
    }
    let mut install = workspace::install(&manifests, LOCKFILE, text);
    install.files.insert(RELEASES.into(), releases.into_iter().collect());
    Ok(install)
}

/// One package of a Yarn 1 lockfile.
#[derive(Default)]
struct Locked {
    /// Each `name@range` that it answers.
    patterns: Vec<String>,
    /// Its fields, each of which is text or a mapping of dependencies.
    fields: Object,
}

impl Locked {
    fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name)?.as_str()
    }

    /// Its name and version in the registry.
    fn release(&self) -> Result<(&str, &str)> {
        let first = self.patterns.first().map(String::as_str).unwrap_or_default();
        let is_usual = |pattern: &String| {
            split_name(pattern).is_some_and(|(_, range)| is_registry_range(range))
        };
        let is_in_registry = self.patterns.iter().all(is_usual)
            && self.field("resolved").is_some_and(is_registry_tarball);
        let (name, range) =
            split_name(first).filter(|_| is_in_registry).ok_or_else(|| refusal(first))?;
        let name = match range.strip_prefix("npm:") {
            Some(alias) => split_name(alias).map_or(alias, |(name, _)| name),
            None => name,
        };
        check_declared(&self.fields)?;
        let version = self.field("version").filter(|version| is_exact_version(version));
        Ok((name, version.ok_or_else(|| refusal(name))?))
    }

    /// Its lines, with an address that only names its file in the mirror.
    fn text(&self, name: &str, version: &str) -> String {
        let patterns: Vec<_> = self.patterns.iter().map(|one| json!(one).to_string()).collect();
        let file = format!("{}-{version}.tgz", name.trim_start_matches('@').replace('/', "-"));
        let hash = self.field("resolved").and_then(|address| address.split_once('#'));
        let hash = hash.map(|(_, hash)| format!("#{hash}")).unwrap_or_default();
        let address = json!(format!("https://mirror.invalid/{file}{hash}"));
        let mut text =
            format!("\n{}:\n  version \"{version}\"\n  resolved {address}\n", patterns.join(", "));
        if let Some(integrity) = self.field("integrity") {
            text += &format!("  integrity {}\n", json!(integrity));
        }
        for kind in ["dependencies", "optionalDependencies"] {
            let Some(Value::Object(wanted)) = self.fields.get(kind) else { continue };
            text += &format!("  {kind}:\n");
            text.extend(
                wanted.iter().map(|(name, range)| format!("    {} {range}\n", json!(name))),
            );
        }
        text
    }
}

fn read_classic(text: &str) -> Result<Vec<Locked>> {
    let unquoted = |word: &str| word.trim().trim_matches('"').to_owned();
    let mut entries: Vec<Locked> = Vec::new();
    let mut section = "";
    for line in text.lines().map(str::trim_end) {
        let content = line.trim_start();
        let odd = || {
            unreadable(LOCKFILE, format!("has a line that Yarn does not write: {}", quoted(line)))
        };
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        if content.contains('\\') || content.contains(char::is_control) {
            return Err(odd());
        }
        let indent = line.len() - content.len();
        match (indent, content.strip_suffix(':'), content.split_once(' '), entries.last_mut()) {
            (0, Some(patterns), ..) => {
                let patterns = patterns.split(", ").map(unquoted).collect();
                entries.push(Locked { patterns, ..Locked::default() });
            }
            (2, Some(name), ..) => section = name,
            (2, None, Some((name, value)), Some(entry)) => {
                entry.fields.insert(name.into(), unquoted(value).into());
            }
            (4, None, Some((name, range)), Some(entry)) => {
                let wanted = entry.fields.entry(section).or_insert(json!({})).as_object_mut();
                wanted.ok_or_else(odd)?.insert(unquoted(name), unquoted(range).into());
            }
            _ => return Err(odd()),
        }
    }
    Ok(entries)
}
