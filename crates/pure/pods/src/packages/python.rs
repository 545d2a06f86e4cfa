//! What a `pyproject.toml` says of the project itself.

use toml::Value;

use super::{is_plain, toml_table};

pub const PYPROJECT: &str = "pyproject.toml";
/// Where under `[tool]` a project names the file that its build writes its version to.
const VERSION_FILE_KEYS: [&str; 3] = [
    "hatch.build.hooks.vcs.version-file",
    "setuptools_scm.version_file",
    "setuptools_scm.write_to",
];

/// A Python project's name and version, both safe in a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    /// Its name in lower case, with `_` between words, as an installed package's folder has it.
    pub name: String,
    /// Its version, or `0.0.0` if only a build would tell.
    pub version: String,
    /// The module that its build generates to hold its version, such as `tool._version`.
    pub version_module: Option<String>,
}

impl Project {
    pub fn read(pyproject: &[u8]) -> Option<Self> {
        let table = toml_table(PYPROJECT, pyproject).ok()?;
        let project = table.get("project")?;
        let field = |key| project.get(key).and_then(Value::as_str).filter(|text| is_plain(text));
        Some(Self {
            name: normalised(field("name")?),
            version: field("version").unwrap_or("0.0.0").into(),
            version_module: table.get("tool").and_then(version_module),
        })
    }
}

fn version_module(tools: &Value) -> Option<String> {
    let find = |keys: &&str| keys.split('.').try_fold(tools, |table, key| table.get(key))?.as_str();
    let file = VERSION_FILE_KEYS.iter().find_map(find)?;
    let module = file.trim_start_matches("src/").strip_suffix(".py")?.replace('/', ".");
    is_plain(&module).then_some(module)
}

pub(super) fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}
