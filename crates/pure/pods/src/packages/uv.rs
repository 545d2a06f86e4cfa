//! What a `uv.lock` asks for. Only a registry's packages, fixed by hash, are taken.

use toml::Value;

use super::{Result, Uninstallable, is_package_folder, locked_packages};

pub const LOCKFILE: &str = "uv.lock";
/// The kinds of source that are the project itself, or a member of its workspace.
const OWN: [&str; 2] = ["editable", "virtual"];

/// The folders of the workspace's members below its root. It refuses a lockfile that takes a
/// package from anywhere but a registry or the workspace.
pub fn members(lockfile: &[u8]) -> Result<Vec<String>> {
    let mut members = Vec::new();
    for package in locked_packages(LOCKFILE, lockfile)? {
        let is_allowed = |kind: &String| kind == "registry" || OWN.contains(&kind.as_str());
        let source = package.get("source").and_then(Value::as_table);
        let Some(source) = source.filter(|source| source.keys().all(is_allowed)) else {
            let name = package.get("name").and_then(Value::as_str).unwrap_or_default().into();
            return Err(Uninstallable::Elsewhere { file: LOCKFILE, name, registry: "a registry" });
        };
        let folders = OWN.iter().filter_map(|kind| source.get(*kind)?.as_str());
        members.extend(folders.filter(|folder| is_package_folder(folder)).map(String::from));
    }
    Ok(members)
}
