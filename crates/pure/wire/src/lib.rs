//! Every request and answer of the API, once, for server and client.
//!
//! A type's comment names its route. `ROUND` there stands for `/api/projects/:slug/rounds/:n`.

pub mod access;
pub mod actions;
pub mod agent;
pub mod deposit;
pub mod dispute;
pub mod engine;
pub mod entry;
pub mod envelope;
pub mod events;
pub mod judge;
pub mod ledger;
pub mod login;
pub mod notify;
pub mod operator;
pub mod person;
pub mod plan;
pub mod prepare;
pub mod project;
pub mod review;
pub mod round;
pub mod rules;
pub mod runs;
pub mod skill;
pub mod source;
pub mod stats;
pub mod transcript;

use serde::{Deserialize, Deserializer};

/// A field that breaks a rule. The message names the field and says what it takes.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` {problem}")]
pub struct Invalid {
    pub field: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }

    /// Refuses text longer than `longest` characters, or with a NUL, which PostgreSQL cannot store.
    pub fn check_text(field: &str, text: &str, longest: usize) -> Result<(), Self> {
        if text.contains('\0') {
            return Err(Self::new(field, "must not hold a NUL character"));
        }
        if text.len() > longest && text.chars().count() > longest {
            return Err(Self::new(field, format!("must be at most {longest} characters")));
        }
        Ok(())
    }

    /// Like [`Self::check_text`], and refuses blank text too.
    pub fn check_filled(field: &str, text: &str, longest: usize) -> Result<(), Self> {
        if text.trim().is_empty() {
            return Err(Self::new(field, "must not be empty"));
        }
        Self::check_text(field, text, longest)
    }
}

impl From<serde_path_to_error::Error<serde_json::Error>> for Invalid {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let shortened = |text: &str| text.chars().take(200).collect::<String>();
        let path = shortened(&error.path().to_string());
        let problem = error.inner().to_string();
        let problem =
            problem.rsplit_once(" at line ").map_or(problem.as_str(), |(problem, _)| problem);
        match (
            path.as_str(),
            problem.strip_prefix("missing field `").map(|name| name.trim_end_matches('`')),
        ) {
            (".", Some(name)) => Self::new(name, "is missing"),
            (_, Some(name)) => Self::new(format!("{path}.{name}"), "is missing"),
            (".", None) => Self::new("body", format!("is not valid: {}", shortened(problem))),
            _ if problem.starts_with("must ") => Self::new(path, problem),
            _ => Self::new(path, format!("is not valid: {}", shortened(problem))),
        }
    }
}

/// Tells a field that is `null` (`Some(None)`) from one that is absent (`None`).
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}
