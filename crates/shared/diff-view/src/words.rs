//! Finds the words that differ between a line and the one that replaces it.

use std::ops::Range;
use std::time::Instant;

use similar::{Algorithm, DiffTag};

use crate::LineKind;
use crate::parse::Row;
use crate::view::LONGEST_MARKED_LINE_BYTES;

/// How many added lines are tried as a deleted line's replacement.
const CANDIDATES: usize = 6;

/// The byte ranges of a line that changed.
pub(crate) type Changed = Vec<Range<usize>>;

/// The changed words of each of a hunk's rows.
pub(crate) fn changed_words(rows: &[Row], deadline: Instant) -> Vec<Changed> {
    let mut all = vec![Changed::new(); rows.len()];
    let numbered: Vec<_> = rows.iter().enumerate().collect();
    for block in numbered.split(|(_, row)| row.kind == LineKind::Same) {
        let of_kind = |kind| block.iter().filter(move |(_, row)| row.kind == kind);
        let added: Vec<_> = of_kind(LineKind::Added).collect();
        let mut unpaired = added.iter();
        for (old_at, old) in of_kind(LineKind::Deleted) {
            if Instant::now() > deadline {
                return all;
            }
            let mut tried = unpaired.clone();
            let found = tried.by_ref().take(CANDIDATES).find_map(|(new_at, new)| {
                Some((new_at, differences(old.text, new.text, deadline)?))
            });
            let Some((new_at, [in_old, in_new])) = found else { continue };
            unpaired = tried;
            for (at, changed) in [(old_at, in_old), (new_at, in_new)] {
                if let Some(slot) = all.get_mut(*at) {
                    *slot = changed;
                }
            }
        }
    }
    all
}

/// What differs in each of two lines, unless they have too little in common to be a pair.
fn differences(old: &str, new: &str, deadline: Instant) -> Option<[Changed; 2]> {
    if old.len().max(new.len()) > LONGEST_MARKED_LINE_BYTES {
        return None;
    }
    let old_words = words(old);
    let new_words = words(new);
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &old_words,
        &new_words,
        Some(deadline),
    );
    let mut in_old = Changed::new();
    let mut in_new = Changed::new();
    let mut shared = 0;
    for (tag, old_range, new_range) in steps.iter().map(similar::DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            shared += old_words.get(old_range)?.iter().map(|word| word.trim().len()).sum::<usize>();
        } else {
            mark(&mut in_old, old, &old_words, old_range);
            mark(&mut in_new, new, &new_words, new_range);
        }
    }
    let inked = |line: &str| line.split_whitespace().map(str::len).sum::<usize>();
    // They are a pair when two fifths of their text is shared.
    (shared * 5 >= inked(old) + inked(new)).then_some([in_old, in_new])
}

/// Adds some of a line's words to what changed, joined to the last range if only a space parts them.
fn mark(changed: &mut Changed, line: &str, words: &[&str], marked: Range<usize>) {
    let offset = |count| words.iter().take(count).map(|word| word.len()).sum::<usize>();
    let bytes = offset(marked.start)..offset(marked.end);
    match changed.last_mut() {
        _ if bytes.is_empty() => {}
        Some(last) if matches!(line.get(last.end..bytes.start), Some("" | " ")) => {
            last.end = bytes.end;
        }
        _ => changed.push(bytes),
    }
}

/// Splits a line into runs of letters and digits, and single other characters.
fn words(line: &str) -> Vec<&str> {
    // Scripts from the CJK blocks on put no spaces between words.
    let is_in_word =
        |letter: char| letter == '_' || letter.is_alphanumeric() && letter < '\u{2e80}';
    let mut words = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let run = rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len());
        let (word, after) = rest.split_at(run.max(first.len_utf8()));
        words.push(word);
        rest = after;
    }
    words
}
