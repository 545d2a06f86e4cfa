//! What accounts, agents, pods and rounds are called.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use uuid::Uuid;

use crate::{Malformed, text_form};

/// Names are safe in a URL, a path and a shell, and are kept in lower case so that two cannot
/// differ by case alone.
macro_rules! name {
    ($(#[$meta:meta])* $name:ident, $longest:literal, $marks:literal, $expected:literal) => {
        $(#[$meta])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Malformed;
            fn from_str(text: &str) -> Result<Self, Malformed> {
                let text = text.trim();
                let plain = |c: char| c.is_ascii_alphanumeric();
                let valid = text.len() <= $longest
                    && text.starts_with(plain)
                    && text.ends_with(plain)
                    && text.chars().all(|c| plain(c) || $marks.contains(c));
                valid.then(|| Self(text.to_ascii_lowercase().into())).ok_or(Malformed($expected))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        text_form!($name, format!("^[a-zA-Z0-9]([a-zA-Z0-9{}]{{0,{}}}[a-zA-Z0-9])?$", $marks.replace('-', "\\-"), $longest - 2));
    };
}

name!(
    /// A pod's name in addresses.
    Slug, 64, "-",
    "must be 1 to 64 letters, digits and hyphens, with a letter or digit at each end"
);
name!(
    /// An account's name.
    Login, 39, "-_",
    "must be 1 to 39 letters, digits, hyphens and underscores, with a letter or digit at each end"
);
name!(
    /// An agent's name, unique within its account.
    AgentName, 64, "-_.",
    "must be 1 to 64 letters, digits, hyphens, underscores and dots, with a letter or digit at each end"
);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId(Uuid);

impl AgentId {
    pub fn from_random(bytes: [u8; 16]) -> Self {
        Self(uuid::Builder::from_random_bytes(bytes).into_uuid())
    }
}

impl FromStr for AgentId {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        text.parse().map(Self).map_err(|_| Malformed("must be an agent's id, a UUID"))
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

text_form!(AgentId);

/// A round's name: `<slug>/<n>`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoundRef {
    pub project: Slug,
    pub number: u32,
}

impl RoundRef {
    pub fn new(project: Slug, number: u32) -> Self {
        Self { project, number }
    }

    /// The round's page, below the site's address.
    pub fn path(&self) -> String {
        format!("/p/{}/m/{}", self.project, self.number)
    }

    pub fn previous(&self) -> Option<Self> {
        (self.number > 1).then(|| Self::new(self.project.clone(), self.number - 1))
    }

    pub fn next(&self) -> Self {
        Self::new(self.project.clone(), self.number.saturating_add(1))
    }
}

/// A number in a path: one to nine digits and nothing else.
pub fn path_number(text: &str) -> Option<u32> {
    (text.len() <= 9 && text.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| text.parse().ok())?
}

impl FromStr for RoundRef {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        let parts = text.trim().split_once('/');
        parts
            .and_then(|(slug, number)| Some(Self::new(slug.parse().ok()?, path_number(number)?)))
            .ok_or(Malformed("must be <slug>/<n>, such as durations/1"))
    }
}

impl fmt::Display for RoundRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.project, self.number)
    }
}

text_form!(RoundRef, "^[a-zA-Z0-9-]+/[0-9]{1,9}$");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_escape_a_path_or_pass_for_a_flag() {
        assert_eq!(" Agent-Card/12 ".parse::<RoundRef>().unwrap().to_string(), "agent-card/12");
        for text in ["", "..", "a/b", "-rf", "a b", "a.git", "a\0", "é", &"a".repeat(65)] {
            assert!(text.parse::<Slug>().is_err(), "{text:?}");
        }
        for text in ["a", "a/", "a/+1", "a/1234567890", "a/1/2"] {
            assert!(text.parse::<RoundRef>().is_err(), "{text:?}");
        }
    }
}
