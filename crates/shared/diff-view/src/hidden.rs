//! Characters that would let code read differently from how it runs.

/// Whether `letter` is invisible, or changes the direction of the text around it.
pub(crate) fn is_hidden(letter: char, previous: Option<char>) -> bool {
    match letter {
        '\t' => false,
        // Joiners belong in emoji and in some scripts, but not after ASCII.
        '\u{200c}' | '\u{200d}' => previous.is_none_or(|previous| previous.is_ascii()),
        '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' => true,
        '\u{00ad}' | '\u{200b}' | '\u{2028}' | '\u{2029}' | '\u{2060}'..='\u{206f}' => true,
        '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{feff}' => true,
        '\u{e0000}'..='\u{e01ef}' => true,
        _ => letter.is_control(),
    }
}

pub(crate) fn name_of(letter: char) -> String {
    match letter {
        '\r' => "<CR>".into(),
        _ => format!("<U+{:04X}>", u32::from(letter)),
    }
}

/// One line of text, with each hidden character replaced by its name, such as `<U+202E>`.
pub fn spelled_out(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    let mut previous = None;
    for letter in text.chars() {
        if is_hidden(letter, previous) {
            spelled.push_str(&name_of(letter));
        } else {
            spelled.push(letter);
        }
        previous = Some(letter);
    }
    spelled
}
