//! The patterns with which a person names files.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// A pattern that cannot be read.
#[derive(Debug, Clone, thiserror::Error)]
#[error(transparent)]
pub struct BadGlob(#[from] globset::Error);

/// Matches paths from the repository's root. A folder's name matches everything in it.
pub fn path_globs(patterns: &[String]) -> Result<GlobSet, BadGlob> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim().replace('\\', "/");
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        for pattern in [pattern, &format!("{pattern}/**")] {
            set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
    }
    Ok(set.build()?)
}
