//! A patch as plain data, ready to draw.

use serde::Serialize;

/// A whole patch: every file, with the lines that there was room for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diff {
    pub files: Vec<File>,
    pub added: usize,
    pub deleted: usize,
}

/// One file of a patch, with some or all of its lines.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct File {
    /// Its position in the patch, from 0.
    pub index: usize,
    /// Its path after the change, or before it if the file is deleted.
    pub path: String,
    /// What to show for the path: both names of a renamed file, with hidden characters spelled out.
    pub name: String,
    pub change: Change,
    /// Sentences on what its lines do not show, such as a new mode.
    pub notes: Vec<String>,
    pub added: usize,
    pub deleted: usize,
    /// The size of its part of the patch.
    pub bytes: usize,
    /// How many lines it has, given here or not.
    pub length: usize,
    pub hunks: Vec<Hunk>,
    /// The position of the first line after those given here, if there is one.
    pub next: Option<usize>,
}

/// What became of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Deleted,
    Modified,
    Renamed,
    Copied,
}

/// Lines that follow each other in a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Hunk {
    /// Git's `@@` line. A file that is only being read has none.
    pub header: String,
    pub lines: Vec<Line>,
}

/// A line, with its numbers before and after the change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Line {
    pub kind: LineKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<usize>,
    pub spans: Vec<Span>,
}

/// What became of a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LineKind {
    Same,
    Added,
    Deleted,
    /// Git's remark on the line above, such as "No newline at end of file".
    Note,
}

/// A piece of a line that is drawn in one way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Span {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tone: Option<Tone>,
    /// Whether it is one of the words that differ between this line and the one that it replaces.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub changed: bool,
}

/// A colour of code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Comment,
    String,
    Constant,
    Keyword,
    Function,
    Type,
    /// The name of a character that would be invisible, or would reorder its neighbours.
    Hidden,
}
