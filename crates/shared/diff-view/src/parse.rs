//! Reads git's patch format. Any text can be read: what is not a patch has no files.

use crate::{Change, LineKind};

const FILE_START: &str = "diff --git ";
const LINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";
const EXECUTABLE_MODE: &str = "100755";

/// A patch, split into its files.
pub struct Patch<'a> {
    pub(crate) files: Vec<FilePatch<'a>>,
}

/// One file's part of a patch.
pub(crate) struct FilePatch<'a> {
    pub path: String,
    /// The path that it was renamed or copied from.
    pub source: Option<String>,
    pub change: Change,
    pub notes: Vec<&'static str>,
    /// All of its text.
    pub text: &'a str,
    /// Its text from the first `@@` on.
    hunks: &'a str,
}

/// A line of a patch, without its sign.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    /// The `@@` line of its hunk.
    pub header: &'a str,
    pub kind: LineKind,
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: &'a str,
}

impl<'a> Patch<'a> {
    pub fn parse(text: &'a str) -> Self {
        let starts = text.match_indices(FILE_START).map(|(at, _)| at);
        let starts: Vec<usize> =
            starts.filter(|at| *at == 0 || text.split_at(*at).0.ends_with('\n')).collect();
        let ends = starts.iter().copied().skip(1).chain([text.len()]);
        let parts = starts.iter().zip(ends).filter_map(|(start, end)| text.get(*start..end));
        Self { files: parts.map(FilePatch::parse).collect() }
    }
}

impl<'a> FilePatch<'a> {
    fn parse(text: &'a str) -> Self {
        let (head, hunks) = text.split_at(text.find("\n@@ ").map_or(text.len(), |at| at + 1));
        let field = |name: &str| head.lines().find_map(|line| line.strip_prefix(name));
        let moved = |verb: &str| {
            let source = unquoted(field(&format!("{verb} from "))?);
            Some((source, unquoted(field(&format!("{verb} to "))?)))
        };
        let (change, paths) = match (moved("rename"), moved("copy")) {
            (Some(paths), _) => (Change::Renamed, Some(paths)),
            (_, Some(paths)) => (Change::Copied, Some(paths)),
            _ if field("new file mode ").is_some() => (Change::Added, None),
            _ if field("deleted file mode ").is_some() => (Change::Deleted, None),
            _ => (Change::Modified, None),
        };
        let (source, path) = paths.unzip();
        let path = path.unwrap_or_else(|| only_path(field(FILE_START).unwrap_or_default()));

        let new_mode = field("new mode ").or(field("new file mode "));
        let kept_mode = field("index ").and_then(|index| index.split(' ').nth(1));
        let mut notes = Vec::new();
        match new_mode.or(field("deleted file mode ")).or(kept_mode) {
            Some(LINK_MODE) => notes.push("A symbolic link."),
            Some(SUBMODULE_MODE) => notes.push("A submodule."),
            _ if new_mode == Some(EXECUTABLE_MODE) => notes.push("Made executable."),
            _ if field("old mode ") == Some(EXECUTABLE_MODE) => notes.push("No longer executable."),
            _ => {}
        }
        if field("Binary files ").or(field("GIT binary patch")).is_some() {
            notes.push("A binary file, which is not shown.");
        } else if hunks.is_empty() {
            notes.push(match change {
                Change::Added | Change::Deleted => "An empty file.",
                _ => "Its contents are the same.",
            });
        }
        Self { path, source, change, notes, text, hunks }
    }

    /// Its lines. A hunk ends where its header says, so that text after a patch is not taken for one.
    pub fn rows(&self) -> impl Iterator<Item = Row<'a>> + Clone + use<'a> {
        let mut header = "";
        let mut old = 0..0;
        let mut new = 0..0;
        self.hunks.split_terminator('\n').filter_map(move |line| {
            if let Some(numbers) = hunk_numbers(line) {
                header = line;
                [old, new] = numbers;
                return None;
            }
            let (sign, text) = line.split_at_checked(line.len().min(1))?;
            let (kind, old, new) = match sign {
                "+" => (LineKind::Added, None, Some(new.next()?)),
                "-" => (LineKind::Deleted, Some(old.next()?), None),
                " " | "" => (LineKind::Same, Some(old.next()?), Some(new.next()?)),
                "\\" => (LineKind::Note, None, None),
                _ => return None,
            };
            Some(Row { header, kind, old, new, text })
        })
    }
}

/// The old and new line numbers that `@@ -3,7 +3,8 @@` covers.
fn hunk_numbers(line: &str) -> Option<[std::ops::Range<usize>; 2]> {
    let (old, rest) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let numbers = |text: &str| {
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        let start: usize = start.parse().ok()?;
        Some(start..start.checked_add(count.parse().ok()?)?)
    };
    Some([numbers(old)?, numbers(rest.split_once(" @@")?.0)?])
}

/// The path in `a/PATH b/PATH`. It may hold " b/" itself, but the two halves are equally long.
fn only_path(both: &str) -> String {
    let second = unquoted(both.get(both.len() / 2 + 1..).unwrap_or(both));
    second.strip_prefix("b/").unwrap_or(&second).to_owned()
}

/// A path as it is on disk. Git writes an unusual one as a C string, with its bytes in octal.
fn unquoted(path: &str) -> String {
    let Some(quoted) = path.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return path.to_owned();
    };
    let mut bytes = Vec::new();
    let mut rest = quoted.bytes();
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        bytes.push(match rest.next().unwrap_or(byte) {
            first @ b'0'..=b'3' => {
                rest.by_ref().take(2).fold(first & 7, |value, digit| (value << 3) | (digit & 7))
            }
            b'a' => 0x07,
            b'b' => 0x08,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 0x0b,
            b'f' => 0x0c,
            b'r' => b'\r',
            other => other,
        });
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
