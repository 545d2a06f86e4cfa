//! A JavaScript project's manifests, and the rule for what they and its lockfile may name.

use std::collections::BTreeMap;

use globset::GlobBuilder;
use hotpod_primitives::{Digest, canonical};
use serde_json::{Map, Value, json};

use super::{Result, Uninstallable, decode, is_plain, unreadable};

pub const MANIFEST: &str = "package.json";
pub(super) const DEPENDENCY_KEYS: [&str; 4] =
    ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
/// The most members of a workspace. Each member's packages are a mount of their own, and a sandbox
/// takes only so many.
const MOST_MEMBERS: usize = 300;
const MOST_GLOBS: usize = 1000;

pub(super) type Object = Map<String, Value>;

/// A root package and the members of its workspace, if it has any.
#[derive(Debug, Clone)]
pub struct Workspace {
    pub(super) root: Object,
    /// The members' manifests, by folder.
    pub(super) members: BTreeMap<String, Object>,
}

/// The files that a package manager gets. They name no host or script.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Install {
    /// Each file's text, by its path.
    pub files: BTreeMap<String, String>,
}

impl Install {
    /// The folders below the root that may get a `node_modules` of their own.
    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.files.keys().filter_map(|path| path.strip_suffix(MANIFEST)?.strip_suffix('/'))
    }

    /// A digest that is equal for installs that give the same packages.
    pub fn hash(&self) -> Digest {
        canonical::digest(&self.files)
    }
}

impl Workspace {
    /// Reads a root package, with no members yet.
    pub fn read(manifest: &[u8]) -> Result<Self> {
        Ok(Self { root: object(MANIFEST, manifest)?, members: BTreeMap::new() })
    }

    /// Those of `folders` that the root's `workspaces` names.
    pub fn named_members<'a>(&self, folders: &[&'a str]) -> Vec<&'a str> {
        let listed = self.root.get("workspaces");
        let globs = listed.map(|listed| listed.get("packages").unwrap_or(listed));
        let globs = globs.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let rules: Vec<_> = globs
            .take(MOST_GLOBS)
            .filter_map(|glob| {
                let pattern = glob.trim_start_matches('!').trim_start_matches("./");
                let mut builder = GlobBuilder::new(pattern.trim_end_matches('/'));
                let built = builder.literal_separator(true).build().ok()?;
                Some((globset::GlobSet::new([built]).ok()?, !glob.starts_with('!')))
            })
            .collect();
        let is_member = |folder: &&str| {
            let last = rules.iter().rfind(|(glob, _)| glob.is_match(folder));
            last.is_some_and(|(_, includes)| *includes)
        };
        folders.iter().copied().filter(is_member).collect()
    }

    pub fn add_member(&mut self, folder: &str, manifest: &[u8]) -> Result<()> {
        check_member_count(self.members.len() + 1)?;
        self.members.insert(folder.into(), object(&format!("{folder}/{MANIFEST}"), manifest)?);
        Ok(())
    }

    /// Whether there is anything to install or to link.
    pub fn needs_installing(&self) -> bool {
        declared(&self.root).next().is_some() || !self.members.is_empty()
    }

    /// The manifests by folder, with only what an install needs: the root's under the empty name.
    /// `pins` is the key with which this manager overrides versions.
    pub(super) fn cleaned(&self, pins: &str) -> Result<BTreeMap<String, Object>> {
        let mut root =
            only(&self.root, &[&DEPENDENCY_KEYS[..], &["peerDependenciesMeta", pins]].concat());
        if let Some(pinned) = root.get(pins) {
            from_registry(pins, pinned)?;
        }
        if !self.members.is_empty() {
            root.insert("private".into(), true.into());
            root.insert("workspaces".into(), json!(self.members.keys().collect::<Vec<_>>()));
        }
        let mut manifests = BTreeMap::from([(String::new(), root)]);
        let kept = [&DEPENDENCY_KEYS[..], &["peerDependenciesMeta", "name", "version"]].concat();
        for (folder, member) in &self.members {
            if !member.get("name").and_then(Value::as_str).is_none_or(is_package_name) {
                return Err(refusal(folder));
            }
            manifests.insert(folder.clone(), only(member, &kept));
        }
        // A manager would fetch whatever these name, to see whether the lockfile satisfies them.
        manifests.values().try_for_each(check_declared)?;
        Ok(manifests)
    }
}

pub(super) fn check_member_count(count: usize) -> Result<()> {
    if count > MOST_MEMBERS {
        return Err(unreadable("The workspace", format!("has over {MOST_MEMBERS} members")));
    }
    Ok(())
}

/// The manifests as files, beside a lockfile.
pub(super) fn install(
    manifests: &BTreeMap<String, Object>,
    name: &str,
    lockfile: String,
) -> Install {
    let mut files = BTreeMap::from([(name.to_owned(), lockfile)]);
    for (folder, manifest) in manifests {
        let path = format!("{folder}/{MANIFEST}");
        files.insert(path.trim_start_matches('/').into(), canonical::text(manifest));
    }
    Install { files }
}

pub(super) fn object(name: &str, bytes: &[u8]) -> Result<Object> {
    serde_json::from_str(&decode(name, bytes)?)
        .map_err(|why| unreadable(name, format!("is not a JSON object: {why}")))
}

/// A copy with these keys alone.
pub(super) fn only(object: &Object, keys: &[&str]) -> Object {
    let kept = object.iter().filter(|(key, _)| keys.contains(&key.as_str()));
    kept.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// The names and ranges of a package's dependencies.
pub(super) fn declared(package: &Object) -> impl Iterator<Item = (&String, &Value)> {
    DEPENDENCY_KEYS.iter().filter_map(|key| package.get(*key)?.as_object()).flatten()
}

pub(super) fn check_declared(package: &Object) -> Result<()> {
    declared(package).try_for_each(|(name, range)| {
        if is_package_name(name) { from_registry(name, range) } else { Err(refusal(name)) }
    })
}

pub(super) fn refusal(name: &str) -> Uninstallable {
    Uninstallable::NotInRegistry(name.rsplit("node_modules/").next().unwrap_or(name).into())
}

/// Accepts a version, range or tag, an `npm:` alias of one, or a workspace's member, at any depth
/// of `range`.
pub(super) fn from_registry(name: &str, range: &Value) -> Result<()> {
    match range {
        Value::Object(nested) => {
            nested.iter().try_for_each(|(name, range)| from_registry(name, range))
        }
        Value::String(range)
            if !name.replace("@npm:", "").contains(':') && is_registry_range(range) =>
        {
            Ok(())
        }
        _ => Err(refusal(name)),
    }
}

pub(super) fn is_registry_range(range: &str) -> bool {
    let range = match range.strip_prefix("npm:").or(range.strip_prefix('$')) {
        Some(alias) if is_package_name(alias) => "",
        Some(alias) => match split_name(alias) {
            Some((_, range)) => range,
            None => alias,
        },
        None => range.strip_prefix("workspace:").unwrap_or(range),
    };
    let is_file =
        range.starts_with('.') || [".tgz", ".tar", ".gz"].iter().any(|end| range.ends_with(end));
    !is_file && !range.contains([':', '/', '\\'])
}

/// Splits `name@rest` into its two parts, if the first is a package's name.
pub(super) fn split_name(text: &str) -> Option<(&str, &str)> {
    let at = text.get(1..)?.find('@')? + 1;
    let name = text.get(..at).filter(|name| is_package_name(name))?;
    Some((name, text.get(at + 1..)?))
}

pub(super) fn is_exact_version(version: &str) -> bool {
    version.starts_with(|c: char| c.is_ascii_digit())
        && is_plain(version)
        && is_registry_range(version)
}

/// Whether an address has the shape of a registry's, so that any registry has the same file.
pub(super) fn is_registry_tarball(address: &str) -> bool {
    address.starts_with("http") && address.contains("/-/")
}

pub(super) fn is_package_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.starts_with('.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~!*'()".contains(c))
    };
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_part(scope) && is_part(name),
        None => is_part(name),
    }
}
