//! The files that say what a project depends on, and how to install what a change to one asks for.

use std::collections::BTreeSet;
use std::path::Path;

use crate::is_among;

/// The package ecosystem that a manifest belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ecosystem {
    Node,
    Cargo,
    Go,
    Python,
    /// One whose build tool downloads what it lacks whenever it runs.
    SelfInstalling,
}

/// How an entry's dependencies are installed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Installer {
    /// A shell command, to run at the repository's root.
    Command(String),
    /// The check's own command installs them, given the registries.
    TheCheck,
}

fn ecosystem(path: &Path) -> Option<Ecosystem> {
    let name = path.file_name()?.to_str()?;
    let is_requirements = name.ends_with(".txt") && path.to_string_lossy().contains("requirements");
    let lists = [
        (
            "package.json package-lock.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock",
            Ecosystem::Node,
        ),
        ("Cargo.toml Cargo.lock", Ecosystem::Cargo),
        ("go.mod go.sum", Ecosystem::Go),
        ("pyproject.toml setup.py setup.cfg uv.lock poetry.lock", Ecosystem::Python),
        ("pom.xml build.gradle build.gradle.kts", Ecosystem::SelfInstalling),
    ];
    let listed = lists.into_iter().find(|(names, _)| is_among(name, names));
    listed.map(|(_, ecosystem)| ecosystem).or(is_requirements.then_some(Ecosystem::Python))
}

/// Whether a file says what the project depends on.
pub fn is_manifest(path: &Path) -> bool {
    ecosystem(path).is_some()
}

/// What installs the dependencies of the `changed` files, for a project that `command` tests.
/// `exists` says whether the project has a file, tracked or ignored.
pub fn installers<'a>(
    changed: impl IntoIterator<Item = &'a Path>,
    command: &str,
    exists: &dyn Fn(&Path) -> bool,
) -> BTreeSet<Installer> {
    let names = |programs: &str| command.split_whitespace().any(|word| is_among(word, programs));
    let installer = |path: &Path| {
        let folder = path.parent()?;
        let above = |name: &str| folder.ancestors().find(|up| exists(&up.join(name)));
        let (folder, install) = match ecosystem(path)? {
            Ecosystem::Node => node_installer(folder, &above),
            Ecosystem::Cargo => (folder, "cargo fetch".into()),
            Ecosystem::Go => (folder, "go mod download".into()),
            Ecosystem::Python if names("poetry") => (folder, "poetry install".into()),
            Ecosystem::Python if !names("uv tox nox hatch") => {
                return Some(Installer::Command(python_installer(path, exists)));
            }
            Ecosystem::Python | Ecosystem::SelfInstalling => return Some(Installer::TheCheck),
        };
        Some(Installer::Command(format!("cd {} && {install}", quoted(folder))))
    };
    changed.into_iter().filter_map(installer).collect()
}

fn node_installer<'a>(
    folder: &'a Path,
    above: &dyn Fn(&str) -> Option<&'a Path>,
) -> (&'a Path, String) {
    let by_file = [
        ("pnpm-lock.yaml", "CI=true pnpm install --no-frozen-lockfile"),
        ("yarn.lock", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"),
        ("bun.lock", "bun install"),
        ("package-lock.json", NPM),
        ("node_modules", NPM),
    ];
    const NPM: &str = "npm install --no-audit --no-fund";
    let found = by_file.into_iter().find_map(|(file, install)| Some((above(file)?, install)));
    let (folder, install) = found.unwrap_or((folder, NPM));
    (folder, install.into())
}

fn python_installer(manifest: &Path, exists: &dyn Fn(&Path) -> bool) -> String {
    let folder = manifest.parent().unwrap_or(manifest);
    let mut places =
        folder.ancestors().flat_map(|up| [".venv", "venv", "env"].map(|name| up.join(name)));
    let own = quoted(&places.find(|place| exists(place)).unwrap_or(".venv".into()));
    let what = match manifest.file_name() {
        Some(name) if manifest.extension().is_some_and(|ending| ending == "txt") => {
            format!("-r {}", quoted(Path::new(name)))
        }
        _ => "-e .".into(),
    };
    // A virtual environment that uv made has no pip.
    let pip =
        format!("\"$python\" -m pip install {what} || uv pip install --python \"$python\" {what}");
    let active = r#""${VIRTUAL_ENV:-/dev/null}""#;
    let find =
        format!("ls {active}/bin/python 2>/dev/null || ls \"$PWD\"/{own}/bin/python 2>/dev/null");
    format!("python=$({find} || command -v python3) && cd {} && {{ {pip}; }}", quoted(folder))
}

/// The relative paths in a manifest that lead upwards, such as those of local dependencies.
pub fn paths_upwards(manifest: &str) -> impl Iterator<Item = &Path> {
    let words = manifest.split(|c: char| c.is_whitespace() || "\"':=,".contains(c));
    words.filter(|word| word.starts_with("../")).map(Path::new)
}

/// The package that an import such as `yaml.parser` or `@scope/name/part` comes from.
pub fn package_of(import: &str) -> &str {
    let mut ends = import.match_indices(['/', '.']).map(|(at, _)| at);
    let end = ends.nth(import.starts_with('@').into());
    end.and_then(|end| import.get(..end)).unwrap_or(import)
}

/// Whether a manifest names a package, other than as the project's own name or in a comment.
pub fn depends_on(manifest: &str, package: &str) -> bool {
    let simple = |name: &str| name.to_lowercase().replace('_', "-");
    let is_about_itself = |line: &&str| {
        let key = line.trim_start().trim_start_matches('"');
        ["name", "description", "#"].iter().any(|start| key.starts_with(start))
    };
    let is_in_name = |c: char| c.is_alphanumeric() || "-_@/".contains(c);
    let lines = manifest.lines().filter(|line| !is_about_itself(line));
    let mut words = lines.flat_map(|line| line.split(|c| !is_in_name(c))).map(simple);
    let package = simple(package);
    let spellings = [format!("py{package}"), format!("python-{package}"), package];
    words.any(|word| !word.is_empty() && spellings.contains(&word))
}

fn quoted(path: &Path) -> String {
    format!("'./{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_found_among_dependencies() {
        let manifest =
            "name = \"calc\"\ndependencies = [\"PyYAML>=6\", \"@a/b\", \"Typing_Extensions\"]";
        let found = |import| depends_on(manifest, package_of(import));
        assert!(["yaml.parser", "@a/b/c", "typing_extensions"].into_iter().all(found));
        assert!(!["calc", "@a/c", "greeter"].into_iter().any(found));
    }

    #[test]
    fn a_changed_manifest_names_its_installer() {
        let found = |changed: &[&str], command| {
            let exists = |path: &Path| path == Path::new("pnpm-lock.yaml");
            Vec::from_iter(installers(changed.iter().map(Path::new), command, &exists))
        };
        let command = |text: &str| [Installer::Command(text.into())];
        assert_eq!(found(&["src/lib.rs", "README.md"], "cargo test"), []);
        assert_eq!(
            found(&["it's/Cargo.toml", "it's/Cargo.lock"], "cargo test"),
            command(r"cd './it'\''s' && cargo fetch")
        );
        assert_eq!(
            found(&["packages/a/package.json"], "pnpm test"),
            command("cd './' && CI=true pnpm install --no-frozen-lockfile")
        );
        assert_eq!(found(&["pyproject.toml"], "uv run pytest"), [Installer::TheCheck]);
    }
}
