//! The lines of a git patch, by file.

/// What a patch does to one file.
#[derive(Debug, Default)]
pub struct FileChange<'a> {
    pub path: &'a str,
    pub added: Vec<&'a str>,
    pub removed: Vec<&'a str>,
    /// The unchanged lines around the others.
    pub context: Vec<&'a str>,
}

pub fn changes(patch: &str) -> Vec<FileChange<'_>> {
    let mut files: Vec<FileChange> = Vec::new();
    let mut in_hunk = false;
    for line in patch.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            let halves = names.rsplit_once(" b/").or_else(|| names.rsplit_once(" \"b/"));
            let path = halves.map_or(names, |(_, path)| path);
            files.push(FileChange { path: path.trim_end_matches('"'), ..FileChange::default() });
            in_hunk = false;
        }
        let Some(file) = files.last_mut() else { continue };
        match line.split_at_checked(1) {
            Some(("@", _)) => in_hunk = true,
            Some(("+", text)) if in_hunk => file.added.push(text),
            Some(("-", text)) if in_hunk => file.removed.push(text),
            Some((" ", text)) if in_hunk => file.context.push(text),
            _ => {}
        }
    }
    files
}

/// Whether the line, in any language that is mined, is only a comment.
pub fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line == "#" || ["//", "# ", "/*", "* ", "*/"].iter().any(|mark| line.starts_with(mark))
}

#[cfg(test)]
pub fn of(path: &str, lines: &str) -> String {
    format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{lines}\n")
}
