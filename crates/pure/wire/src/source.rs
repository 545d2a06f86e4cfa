//! Where a pod's repository lives, when that is not the built-in forge.

use std::fmt;
use std::str::FromStr;

use hotpod_primitives::{Malformed, keywords, text_form};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Source {
    /// GitHub keeps the default branch, and winners go there as pull requests.
    GitHub {
        repo: RepoName,
        #[serde(default)]
        entries: EntryPlace,
    },
    /// A public git address, copied into the built-in forge.
    Mirror { url: String },
}

keywords! {
    #[derive(Default)]
    pub enum EntryPlace {
        /// In the built-in forge, where judging is blind.
        #[default]
        Hidden = "hidden",
        /// Each is a pull request on GitHub, so judging is blind only by convention.
        Pulls = "pulls",
    }
}

/// A GitHub repository's `owner/name`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RepoName(String, String);

impl RepoName {
    pub fn owner(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> &str {
        &self.1
    }
}

impl FromStr for RepoName {
    type Err = Malformed;
    /// It also takes the repository's address, as people copy it.
    fn from_str(text: &str) -> Result<Self, Malformed> {
        let text = text.trim().trim_end_matches('/').trim_end_matches(".git");
        let path = text
            .split_once("://")
            .and_then(|(_, rest)| rest.split_once('/'))
            .or(text.split_once(':'))
            .map_or(text, |(_, path)| path);
        let sound = |part: &str| {
            part.len() <= 100
                && part.contains(|c| c != '.')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let parts = path.split_once('/').filter(|(owner, name)| sound(owner) && sound(name));
        parts
            .map(|(owner, name)| Self(owner.into(), name.into()))
            .ok_or(Malformed("must be a GitHub repository, as owner/name"))
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.0, self.1)
    }
}

text_form!(RepoName);

impl Source {
    pub fn is_same_repository(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::GitHub { repo, .. }, Self::GitHub { repo: other, .. }) => repo == other,
            _ => self == other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_reads_as_people_copy_it_and_cannot_leave_its_path() {
        for text in
            ["org/pod.js", " https://github.com/org/pod.js/ ", "git@github.com:org/pod.js.git"]
        {
            assert_eq!(text.parse::<RepoName>().unwrap().to_string(), "org/pod.js");
        }
        for text in ["org", "org/", "../app", "org/..", "org/pod/pulls", "org/pod?x"] {
            assert!(text.parse::<RepoName>().is_err(), "{text}");
        }
    }
}
