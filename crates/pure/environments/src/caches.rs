//! Where tools keep their downloads, their toolchains and what they have built.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What a tool's folder holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CacheKind {
    /// Programs and libraries.
    Tools,
    /// Other people's packages, as downloaded.
    Downloads,
    /// What was built on this machine. Its tool fails if it cannot write there.
    Builds,
}

/// Each place, and what it holds. Where `|` separates several paths, the first whose variable is
/// set counts.
const PLACES: [(&str, CacheKind); 31] = [
    ("$RUSTUP_HOME|~/.rustup", CacheKind::Tools),
    ("$CARGO_HOME/registry|~/.cargo/registry", CacheKind::Downloads),
    ("$CARGO_HOME/git|~/.cargo/git", CacheKind::Downloads),
    ("$CARGO_TARGET_DIR|$CARGO_BUILD_TARGET_DIR", CacheKind::Builds),
    ("$SCCACHE_DIR|$XDG_CACHE_HOME/sccache|~/.cache/sccache", CacheKind::Builds),
    ("$CCACHE_DIR|$XDG_CACHE_HOME/ccache|~/.cache/ccache", CacheKind::Builds),
    ("$GOROOT", CacheKind::Tools),
    ("$GOMODCACHE|$GOPATH/pkg/mod|~/go/pkg/mod", CacheKind::Downloads),
    ("$GOCACHE|$XDG_CACHE_HOME/go-build|~/.cache/go-build", CacheKind::Builds),
    ("$VIRTUAL_ENV", CacheKind::Tools),
    ("$UV_PROJECT_ENVIRONMENT", CacheKind::Tools),
    ("$PYTHONUSERBASE/lib|~/.local/lib", CacheKind::Tools),
    ("$UV_PYTHON_INSTALL_DIR|$XDG_DATA_HOME/uv/python|~/.local/share/uv/python", CacheKind::Tools),
    ("$UV_CACHE_DIR|$XDG_CACHE_HOME/uv|~/.cache/uv", CacheKind::Builds),
    ("$PIP_CACHE_DIR|$XDG_CACHE_HOME/pip|~/.cache/pip", CacheKind::Builds),
    ("$XDG_CACHE_HOME/pypoetry/virtualenvs|~/.cache/pypoetry/virtualenvs", CacheKind::Tools),
    ("$WORKON_HOME|$XDG_DATA_HOME/virtualenvs|~/.local/share/virtualenvs", CacheKind::Tools),
    ("$XDG_DATA_HOME/hatch/env|~/.local/share/hatch/env", CacheKind::Tools),
    ("~/.npm/_cacache", CacheKind::Builds),
    ("~/.npm/_npx", CacheKind::Tools),
    ("$PNPM_HOME|$XDG_DATA_HOME/pnpm|~/.local/share/pnpm", CacheKind::Downloads),
    ("$XDG_CACHE_HOME/pnpm|~/.cache/pnpm", CacheKind::Builds),
    ("$YARN_CACHE_FOLDER|$XDG_CACHE_HOME/yarn|~/.cache/yarn", CacheKind::Builds),
    ("$YARN_GLOBAL_FOLDER|~/.yarn/berry", CacheKind::Downloads),
    ("$COREPACK_HOME|$XDG_CACHE_HOME/node/corepack|~/.cache/node/corepack", CacheKind::Tools),
    (
        "$PLAYWRIGHT_BROWSERS_PATH|$XDG_CACHE_HOME/ms-playwright|~/.cache/ms-playwright",
        CacheKind::Tools,
    ),
    ("$JAVA_HOME", CacheKind::Tools),
    ("~/.m2/repository", CacheKind::Downloads),
    ("$GRADLE_USER_HOME/caches|~/.gradle/caches", CacheKind::Builds),
    ("$GRADLE_USER_HOME/wrapper|~/.gradle/wrapper", CacheKind::Tools),
    ("$GEM_HOME|~/.local/share/gem", CacheKind::Tools),
];

/// Variables that list folders of libraries.
const SEARCH_PATHS: [&str; 7] = [
    "PYTHONPATH",
    "NODE_PATH",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "CPATH",
    "CLASSPATH",
];

/// The places that a shell with these variables would use, whether or not they exist.
pub fn places(variables: &BTreeMap<String, String>, home: &Path) -> Vec<(PathBuf, CacheKind)> {
    let expand = |pattern: &str| {
        let (start, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        let start = match start.strip_prefix('$') {
            Some(name) => Path::new(variables.get(name)?.split(':').next()?),
            None => home,
        };
        Some(start.join(rest)).filter(|path| path.is_absolute())
    };
    let known = PLACES
        .iter()
        .filter_map(|(patterns, holds)| Some((patterns.split('|').find_map(expand)?, *holds)));
    let lists = SEARCH_PATHS.iter().filter_map(|name| variables.get(*name));
    let listed = lists.flat_map(|list| list.split(':')).filter(|path| path.starts_with('/'));
    known.chain(listed.map(|path| (path.into(), CacheKind::Tools))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_moves_a_cache() {
        let set = [("GOPATH", "/go:/other"), ("XDG_CACHE_HOME", "/fast"), ("PYTHONPATH", "src:/x")];
        let variables = set.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let found = places(&variables, Path::new("/home/a"));
        let has = |path: &str| found.iter().any(|(place, _)| place == Path::new(path));
        assert!(
            ["/go/pkg/mod", "/fast/go-build", "/home/a/.cargo/registry", "/x"].into_iter().all(has)
        );
        assert!(!["/home/a/go/pkg/mod", "/home/a/.cache/go-build", "src"].into_iter().any(has));
    }
}
