//! The programs that a check needs from the machine, and the versions it accepts.

use std::fmt;
use std::str::FromStr;

use hotpod_primitives::Malformed;

/// A program and the versions that will do: `node`, `node 22` (any 22.x) or `node>=20.11`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tool {
    pub name: String,
    version: Vec<u64>,
    or_later: bool,
}

/// Words that `sh` runs by itself.
const SHELL_WORDS: &str = "alias break case cd command continue echo eval exec exit export false \
    for if kill printf pwd read set shift source test time trap true type ulimit umask unset until \
    wait while";

impl Tool {
    /// The program that a command starts with, unless that is a path or the shell's own word.
    pub fn first_of(command: &str) -> Option<Self> {
        // An assignment with quotes or brackets may span several words, so nothing is guessed past it.
        let assigns =
            |word: &str| word.contains('=') && !word.contains(['"', '\'', '`', '(', '\\']);
        let before = |word: &&str| {
            assigns(word) || word.contains("LAUNCHPAD_AS_ENTRY") || ["", "exec"].contains(word)
        };
        let mut words = command.split(|c: char| c.is_whitespace() || ";&|".contains(c));
        let word = words.find(|word| !before(word))?.trim_start_matches('(');
        word.parse().ok().filter(|_| !SHELL_WORDS.split(' ').any(|own| own == word))
    }

    pub fn has_version(&self) -> bool {
        !self.version.is_empty()
    }

    /// Whether a program that prints `output` for its version will do.
    pub fn accepts(&self, output: &str) -> bool {
        let runs = || output.split(|c: char| !c.is_ascii_digit() && c != '.');
        let found = runs().filter(|run| run.contains('.')).chain(runs()).find_map(numbers);
        let mut found = found.unwrap_or_default();
        found.resize(self.version.len(), 0);
        found == self.version || (self.or_later && found > self.version)
    }
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version.trim_matches('.').split('.').map(|part| part.parse().ok()).collect()
}

impl FromStr for Tool {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        let text = text.trim();
        let wanted =
            text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+-_.".contains(c));
        let name = text.strip_suffix(wanted).unwrap_or_default();
        let wanted = wanted.trim_start_matches([' ', '@']);
        let or_later = wanted.starts_with(">=") || wanted.ends_with('+');
        let digits = wanted.trim_start_matches(">=").trim_matches([' ', '=', 'v', '+', '*']);
        let version = match digits.trim_end_matches(".x") {
            "" => Some(Vec::new()),
            digits => numbers(digits),
        };
        let version = version.filter(|_| name.starts_with(|c: char| c.is_ascii_alphanumeric()));
        version.map(|version| Self { name: name.into(), version, or_later }).ok_or(Malformed(
            "must be a program's name with an optional version, such as `git`, `node 22` or `python3>=3.11`",
        ))
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        if self.has_version() {
            let parts: Vec<_> = self.version.iter().map(u64::to_string).collect();
            write!(f, " {}{}", parts.join("."), if self.or_later { " or later" } else { "" })?;
        }
        Ok(())
    }
}
