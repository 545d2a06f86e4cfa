//! What npm may install for a tree: registry packages, named by a manifest and its lockfile.

use hotpod_primitives::{Digest, canonical};
use serde_json::{Map, Value};

use crate::text::{self, quoted};

pub const MANIFEST: &str = "package.json";
/// In npm's own order of preference.
pub const LOCKFILES: [&str; 2] = ["npm-shrinkwrap.json", "package-lock.json"];

const DEPENDENCY_KEYS: [&str; 4] =
    ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];

/// The two files that `npm ci` gets. They name no host, script or other file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Install {
    pub manifest: String,
    pub lockfile: String,
}

type Object = Map<String, Value>;

impl Install {
    /// Nothing for a package without dependencies; an error says why they cannot be installed.
    pub fn plan(manifest: &[u8], lockfile: Option<&[u8]>) -> Result<Option<Self>, String> {
        let mut manifest = object(MANIFEST, manifest)?;
        manifest.retain(|key, _| {
            DEPENDENCY_KEYS.contains(&key.as_str())
                || key == "overrides"
                || key == "peerDependenciesMeta"
        });
        if declared(&manifest).next().is_none() {
            return Ok(None);
        }
        let lockfile = lockfile.ok_or(
            "package.json has dependencies but there is no package-lock.json; run `npm install` and commit it",
        )?;
        let mut lockfile = object("the npm lockfile", lockfile)?;
        // npm would fetch whatever these name, to see whether the lockfile satisfies them.
        let overrides = manifest.get_key_value("overrides");
        declared(&manifest)
            .chain(overrides)
            .try_for_each(|(name, range)| from_registry(name, range))?;
        lockfile.retain(|key, _| {
            ["lockfileVersion", "packages", "dependencies"].contains(&key.as_str())
        });
        if let Some(Value::Object(packages)) = lockfile.get_mut("packages") {
            packages.insert(String::new(), manifest.clone().into());
            packages.iter_mut().try_for_each(|(path, package)| clean_package(path, package))?;
            lockfile.remove("dependencies");
        }
        clean_nested(&mut lockfile)?;
        Ok(Some(Self {
            manifest: canonical::text(&manifest),
            lockfile: canonical::text(&lockfile),
        }))
    }

    /// Equal for installs that give the same packages.
    pub fn hash(&self) -> Digest {
        Digest::of_parts([&self.manifest, "\0", &self.lockfile])
    }
}

fn object(name: &str, bytes: &[u8]) -> Result<Object, String> {
    let text = text::decode(bytes).map_err(|why| format!("{name} {why}"))?;
    serde_json::from_str(&text).map_err(|why| format!("{name} is not a JSON object: {why}"))
}

fn declared(package: &Object) -> impl Iterator<Item = (&String, &Value)> {
    DEPENDENCY_KEYS.iter().filter_map(|key| package.get(*key)?.as_object()).flatten()
}

fn refusal(name: &str) -> String {
    format!(
        "{} is not a registry package; git, URL, local and workspace packages are not installed",
        quoted(name.rsplit("node_modules/").next().unwrap_or(name))
    )
}

/// Accepts a version, range or tag, or an `npm:` alias of one, at any depth of `range`.
fn from_registry(name: &str, range: &Value) -> Result<(), String> {
    match range {
        Value::Object(nested) => {
            nested.iter().try_for_each(|(name, range)| from_registry(name, range))
        }
        Value::String(_) if name.contains(':') => Err(refusal(name)),
        Value::String(range) => {
            let named = range.strip_prefix("npm:").or(range.strip_prefix('$'));
            let range = named.map_or(range.as_str(), |alias| {
                alias.trim_start_matches('@').split_once('@').map_or("", |(_, range)| range)
            });
            let file = range.starts_with('.')
                || [".tgz", ".tar", ".gz"].iter().any(|end| range.ends_with(end));
            if file || range.contains([':', '/', '\\']) { Err(refusal(name)) } else { Ok(()) }
        }
        _ => Err(refusal(name)),
    }
}

fn clean_package(path: &str, package: &mut Value) -> Result<(), String> {
    let installed =
        path.starts_with("node_modules/") && !path.split(['/', '\\']).any(|part| part == "..");
    let package = package.as_object_mut().filter(|_| path.is_empty() || installed);
    let package = package.ok_or_else(|| refusal(path))?;
    declared(package).try_for_each(|(name, range)| from_registry(name, range))?;
    drop_address(path, package)
}

/// The first lockfile format, whose packages nest under `dependencies`.
fn clean_nested(parent: &mut Object) -> Result<(), String> {
    let Some(Value::Object(packages)) = parent.get_mut("dependencies") else { return Ok(()) };
    packages.iter_mut().try_for_each(|(name, package)| {
        let package = package.as_object_mut().ok_or_else(|| refusal(name))?;
        let ranges = package.get("requires").filter(|ranges| ranges.is_object());
        ranges.map_or(Ok(()), |ranges| from_registry(name, ranges))?;
        package.remove("from");
        drop_address(name, package)?;
        clean_nested(package)
    })
}

/// Without its address a package comes from the machine's own registry, whoever wrote the lockfile.
fn drop_address(name: &str, package: &mut Object) -> Result<(), String> {
    let is_tarball = |address: &Value| {
        address.as_str().is_some_and(|url| url.starts_with("http") && url.contains("/-/"))
    };
    let address = package.remove("resolved").filter(Value::is_string);
    if package.get("link").is_some_and(|link| link != false) || !address.iter().all(is_tarball) {
        return Err(refusal(name));
    }
    // npm would follow the addresses in a lockfile inside the package.
    package.remove("hasShrinkwrap");
    // It asks for `<name>@<version>`, so a name could spell an address too.
    let own = name.rsplit("node_modules/").next().filter(|own| !own.is_empty());
    if !own.into_iter().chain(package.get("name").and_then(Value::as_str)).all(is_package_name) {
        return Err(refusal(name));
    }
    package.get("version").map_or(Ok(()), |version| from_registry(name, version))
}

fn is_package_name(name: &str) -> bool {
    let is_plain = |part: &str| {
        !part.starts_with('.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~!*'()".contains(c))
    };
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_plain(scope) && is_plain(name),
        None => is_plain(name),
    }
}
