//! An agent under a name, as `--agent` and `--judge` give it.

use std::str::FromStr;

use hotpod_primitives::AgentName;
use serde::{Deserialize, Serialize};

use crate::{Agent, Client};

/// A named agent, written as `claude`, `claude:MODEL`, either with flags to add, `NAME=` before any
/// of those, `NAME=CMD`, or `NAME=acp:CMD`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    pub name: AgentName,
    pub line: String,
}

/// Why a value of `--agent` or `--judge` cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadSeat {
    #[error("write {}, or NAME=CMD", Client::names())]
    Unknown,
    #[error("its name {0}")]
    Name(String),
    #[error("its name cannot be a git branch's")]
    NotABranch,
    #[error("a command must follow the =")]
    NoCommand,
}

impl Seat {
    pub fn agent(&self) -> Agent {
        Agent::of_line(&self.line)
    }
}

impl FromStr for Seat {
    type Err = BadSeat;

    fn from_str(text: &str) -> Result<Self, BadSeat> {
        let text = text.trim();
        let named = text.split_once('=').filter(|(name, _)| !name.trim().contains(" -"));
        let (name, line) = match named {
            Some((name, line)) => (name.trim().to_owned(), line.trim()),
            None if Agent::of_line(text).client().is_some() => (name_after(text), text),
            None => return Err(BadSeat::Unknown),
        };
        let name = name.trim_end_matches('-').parse::<AgentName>();
        let name = name.map_err(|why| BadSeat::Name(why.to_string()))?;
        if name.as_str().contains("..") || name.as_str().ends_with(".lock") {
            return Err(BadSeat::NotABranch);
        }
        if ["", "acp:"].contains(&line) {
            return Err(BadSeat::NoCommand);
        }
        Ok(Self { name, line: line.into() })
    }
}

/// Makes a name from an agent's line: `claude:opus --effort high` is named
/// `claude-opus-effort-high`.
fn name_after(line: &str) -> String {
    let parts = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let name = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
    format!("{name:.36}").trim_end_matches(['-', '.']).into()
}
