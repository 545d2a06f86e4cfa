//! Reading files that people write by hand.

use hotpod_primitives::{Malformed, Timestamp};

/// A file's text, with any byte order mark read and every line ending a line feed.
pub fn decode(bytes: &[u8]) -> Result<String, Malformed> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => {
            Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
        }
        _ => Err(Malformed("is not UTF-8 text; save it as UTF-8")),
    }
}

/// A time with its zone, as people type one: `2027-03-01 17:00 +08:00`, `2027-03-01 09:00 UTC`.
pub fn instant(text: &str) -> Result<Timestamp, Malformed> {
    let text = text.trim().to_ascii_uppercase().replace("UTC", "Z").replace("GMT", "Z");
    let Some((to_minutes, rest)) = text.split_at_checked(16) else { return text.parse() };
    let rest = rest.replace(' ', "");
    let (seconds, zone) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
    let seconds = if seconds.is_empty() { ":00" } else { seconds };
    let zone = match zone.trim_start_matches('Z').split_at_checked(1) {
        Some((sign, offset)) => {
            let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "00"));
            format!("{sign}{hours:0>2}:{minutes}")
        }
        None => zone.into(),
    };
    format!("{to_minutes}{seconds}{zone}").parse()
}

/// The one of `known` that `key` spells, whatever its case and the marks between its words.
pub fn known_key<'a>(key: &str, known: &[&'a str]) -> Option<&'a str> {
    let key = letters(key);
    known.iter().copied().find(|name| letters(name) == key)
}

const SUGGESTS: &str = "did you mean";

/// Whether a note of [`unknown_key`] found a key that was probably meant.
pub fn is_near_miss(note: &str) -> bool {
    note.contains(SUGGESTS)
}

/// Says that `key` is not one of `known`, and which one was probably meant.
pub fn unknown_key(key: &str, known: &[&str]) -> String {
    let typed: String = letters(key).chars().take(40).collect();
    let likeness = |name: &str| {
        let name = letters(name);
        let starts = typed.len() > 3 && (name.starts_with(&typed) || typed.starts_with(&name));
        strsim::normalized_damerau_levenshtein(&typed, &name).max(if starts { 0.7 } else { 0.0 })
    };
    let near = known.iter().map(|name| (likeness(name), name)).filter(|(alike, _)| *alike >= 0.7);
    match near.max_by(|one, other| one.0.total_cmp(&other.0)) {
        Some((_, meant)) => format!("{} is not a known key; {SUGGESTS} `{meant}`?", quoted(key)),
        None => format!("{} is not a known key", quoted(key)),
    }
}

/// Quotes someone's text for a message, cut short and without control characters.
pub fn quoted(text: &str) -> String {
    let shown: String = text.chars().filter(|c| !c.is_control()).take(80).collect();
    format!("`{shown}{}`", if text.chars().nth(80).is_some() { "…" } else { "" })
}

fn letters(key: &str) -> String {
    key.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
