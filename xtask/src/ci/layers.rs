//! Holds the crates to the architecture: a crate's folder names its layer, and arrows point down.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace::{cargo, output, root};

/// The layers, from the top. A crate may use its own layer and any below it.
const LAYERS: [&str; 8] = [
    "xtask",
    "crates/testing",
    "bins",
    "crates/edges",
    "crates/usecases",
    "crates/adapters",
    "crates/shared",
    "crates/pure",
];
/// The libraries that a pure crate may use. Add only one that does no I/O and reads no clock.
const PURE_LIBRARIES: &str = "anstream atom_syndication base64 chrono ciborium const-hex der encoding_rs globset humantime \
    p256 p384 proc-macro2 qrcode quick-xml ring rustls-pki-types rustls-webpki saphyr-parser schemars serde \
    serde_json serde_json_canonicalizer serde_path_to_error strsim thiserror toml toml_edit url uuid";
/// The crates that the command line must not link: PostgreSQL and the site.
const NOT_IN_THE_CLI: [&str; 4] = ["pq-sys", "hotpod-store", "hotpod-app", "hotpod-web"];

pub fn check() -> Result<()> {
    let metadata = output(cargo().args(["metadata", "--no-deps", "--format-version", "1"]))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let mut faults = Vec::new();
    for package in list(&metadata, "packages") {
        let layer = layer(text(package, "manifest_path").unwrap_or_default())?;
        for used in dependencies(package) {
            let name = text(used, "name").unwrap_or_default();
            let fault = fault(layer, name, text(used, "path").map(self::layer).transpose()?);
            faults.extend(fault.map(|why| {
                format!("{} uses {name}: {why}", text(package, "name").unwrap_or_default())
            }));
        }
    }
    let linked = linked_by("launchpad", &metadata);
    let unwanted = NOT_IN_THE_CLI.into_iter().filter(|name| linked.contains(name));
    faults.extend(unwanted.map(|name| format!("launchpad links {name}")));
    ensure!(faults.is_empty(), "\n{}", faults.join("\n"));
    Ok(())
}

fn dependencies(package: &Value) -> impl Iterator<Item = &Value> {
    list(package, "dependencies").filter(|used| text(used, "kind") != Some("dev"))
}

/// The crates that `name` uses, directly or through others of ours.
fn linked_by<'a>(name: &'a str, metadata: &'a Value) -> BTreeSet<&'a str> {
    let mut linked = BTreeSet::new();
    let mut waiting = vec![name];
    while let Some(name) = waiting.pop() {
        let package =
            list(metadata, "packages").filter(|package| text(package, "name") == Some(name));
        let used = package.flat_map(dependencies).filter_map(|used| text(used, "name"));
        waiting.extend(used.filter(|used| linked.insert(*used)));
    }
    linked
}

/// Why a crate of `layer` may not use the crate `name`, which is in `its_layer` if it is ours.
fn fault(layer: &str, name: &str, its_layer: Option<&str>) -> Option<&'static str> {
    let depth = |layer| LAYERS.iter().position(|known| *known == layer);
    match its_layer {
        Some("crates/testing") if depth(layer) > depth("crates/testing") => {
            Some("that belongs under [dev-dependencies]")
        }
        Some(its_layer) => (depth(its_layer) < depth(layer)).then_some("arrows point down only"),
        None if layer == "crates/pure" && !PURE_LIBRARIES.split(' ').any(|pure| pure == name) => {
            Some("a pure crate takes only the libraries listed in xtask/src/ci/layers.rs")
        }
        None => None,
    }
}

fn layer(path: &str) -> Result<&'static str> {
    let found = LAYERS.into_iter().find(|layer| Path::new(path).starts_with(root().join(layer)));
    found.with_context(|| format!("{path} is in none of the layers: {}", LAYERS.join(", ")))
}

fn text<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str()
}

fn list<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    object.get(key).and_then(Value::as_array).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{fault, linked_by};

    #[test]
    fn linking_follows_our_crates_but_not_their_tests() {
        let metadata = json!({"packages": [
            {"name": "cli", "dependencies": [{"name": "store"}, {"name": "kit", "kind": "dev"}]},
            {"name": "store", "dependencies": [{"name": "pq-sys"}]},
        ]});
        assert_eq!(linked_by("cli", &metadata), ["pq-sys", "store"].into());
    }

    #[test]
    fn only_downward_arrows_and_pure_libraries_pass() {
        let cases = [
            ("bins", "a", Some("crates/pure"), true),
            ("crates/shared", "a", Some("crates/shared"), true),
            ("crates/shared", "a", Some("crates/adapters"), false),
            ("bins", "a", Some("crates/testing"), false),
            ("xtask", "a", Some("crates/testing"), true),
            ("crates/pure", "serde", None, true),
            ("crates/pure", "tokio", None, false),
            ("crates/shared", "tokio", None, true),
        ];
        for (layer, name, its_layer, allowed) in cases {
            assert_eq!(
                fault(layer, name, its_layer).is_none(),
                allowed,
                "{layer} {name} {its_layer:?}"
            );
        }
    }
}
