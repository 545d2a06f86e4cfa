//! Making an agent's or a person's text fit.

pub use hotpod_primitives::words::one_line;

/// On one line of at most `most` characters, cut back to a whole word.
pub fn shortened(text: &str, most: usize) -> String {
    let line = one_line(text);
    if line.chars().count() <= most {
        return line;
    }
    let head = cut(&line, most);
    format!("{}…", head.rsplit_once(' ').map_or(cut(&head, most - 1), |(words, _)| words.into()))
}

/// The last `most` characters, trimmed.
pub fn tail(text: &str, most: usize) -> String {
    text.trim().chars().skip(text.trim().chars().count().saturating_sub(most)).collect()
}

/// The first `most` characters.
pub fn cut(text: &str, most: usize) -> String {
    text.chars().take(most).collect()
}
