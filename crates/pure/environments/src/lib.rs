//! What of a person's machine makes up a project's environment: which ignored files, variables,
//! caches and settings. `docs/environment.md` gives the rules in words.

pub mod caches;
pub mod dependencies;
pub mod ignored;
pub mod shell;

/// Whether `word` is in a list with spaces between its words.
fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
