//! What npm may install for a tree: registry packages, named by its manifests and their lockfile.

use hotpod_primitives::canonical;
use serde_json::Value;

use super::workspace::{
    self, Object, check_declared, from_registry, is_package_name, is_registry_tarball, object,
    only, refusal,
};
use super::{Install, Result, Workspace};

/// The names of npm's lockfiles, in its own order of preference.
pub const LOCKFILES: [&str; 2] = ["npm-shrinkwrap.json", "package-lock.json"];

/// The files that `npm ci` gets.
pub fn plan(workspace: &Workspace, lockfile: &[u8]) -> Result<Install> {
    let lockfile = object("the npm lockfile", lockfile)?;
    let mut lockfile = only(&lockfile, &["lockfileVersion", "packages", "dependencies"]);
    let manifests = workspace.cleaned("overrides")?;
    if let Some(Value::Object(packages)) = lockfile.get_mut("packages") {
        for (path, package) in
            packages.iter_mut().filter(|(path, _)| !manifests.contains_key(*path))
        {
            clean_package(workspace, path, package)?;
        }
        packages.extend(manifests.clone().into_iter().map(|(path, own)| (path, own.into())));
        lockfile.remove("dependencies");
    }
    clean_nested(&mut lockfile)?;
    Ok(workspace::install(&manifests, "package-lock.json", canonical::text(&lockfile)))
}

fn clean_package(workspace: &Workspace, path: &str, package: &mut Value) -> Result<()> {
    let is_member = |folder: &str| workspace.members.contains_key(folder);
    let in_member = path.split_once("/node_modules/").is_some_and(|(folder, _)| is_member(folder));
    let is_installed = (path.starts_with("node_modules/") || in_member)
        && !path.split(['/', '\\']).any(|part| part == "..");
    let package = package.as_object_mut().filter(|_| is_installed).ok_or_else(|| refusal(path))?;
    let target = package.get("resolved").and_then(Value::as_str);
    if package.get("link") == Some(&Value::Bool(true)) && target.is_some_and(is_member) {
        *package = only(package, &["link", "resolved"]);
        return Ok(());
    }
    check_declared(package)?;
    drop_address(path, package)
}

/// Cleans a lockfile in npm's first format, whose packages nest under `dependencies`.
fn clean_nested(parent: &mut Object) -> Result<()> {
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

/// Removes a package's address, so that it comes from the machine's own registry, whoever wrote the
/// lockfile.
fn drop_address(name: &str, package: &mut Object) -> Result<()> {
    let address = package.remove("resolved");
    let is_link = package.get("link").is_some_and(|link| link != false);
    if is_link || !address.as_ref().and_then(Value::as_str).is_none_or(is_registry_tarball) {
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
