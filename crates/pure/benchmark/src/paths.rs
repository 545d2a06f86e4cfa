//! What a file is for, by its name alone.

pub const SOURCE_ENDINGS: [&str; 13] =
    ["py", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "rs", "go"];
const PROSE_ENDINGS: [&str; 5] = ["md", "mdx", "rst", "adoc", "markdown"];
const PROSE_NAMES: [&str; 9] = [
    "authors",
    "changelog",
    "changes",
    "contributors",
    "history",
    "licence",
    "license",
    "news",
    "readme",
];
const PROSE_FOLDERS: [&str; 4] = ["doc", "docs", "changelog", "changelog.d"];

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn ending(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, ending)| ending)
}

/// Whether the file is Python, JavaScript, TypeScript, Rust or Go.
pub fn is_source(path: &str) -> bool {
    SOURCE_ENDINGS.contains(&ending(path))
}

/// Whether a change to the file could make a test pass. Prose and the settings of tools cannot.
pub fn is_code(path: &str) -> bool {
    let path = path.to_lowercase();
    let stem = file_name(&path).trim_end_matches(".txt");
    let top = path.split('/').next().unwrap_or_default();
    let is_prose = PROSE_ENDINGS.contains(&ending(&path))
        || PROSE_NAMES.contains(&stem)
        || PROSE_FOLDERS.contains(&top);
    !is_prose && !top.starts_with('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_and_tool_settings_are_not_code() {
        for path in ["README.md", "CHANGES.txt", "docs/conf.py", ".github/ci.yml", ".gitignore"] {
            assert!(!is_code(path), "{path}");
        }
        for path in ["src/history.py", "locale/fr.po", "words.txt", "Cargo.toml", "bin/run"] {
            assert!(is_code(path), "{path}");
        }
    }
}
