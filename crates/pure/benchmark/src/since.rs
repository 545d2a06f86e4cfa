//! How far back a person asks to look.

use hotpod_primitives::{Span, Timestamp};

/// Reads a date that starts with its year, a time, or an age such as `90d` or `2 years ago`.
///
/// A date such as `01/02/2026` is refused, as people read it in two ways.
pub fn since(text: &str, now: Timestamp) -> Option<Timestamp> {
    let text = text.trim();
    let parts: Vec<_> = text.split(['-', '/', '.']).collect();
    if let [year, month, day] = parts[..]
        && year.len() == 4
        && let Ok(start) = format!("{year}-{month:0>2}-{day:0>2}T00:00:00Z").parse()
    {
        return Some(start);
    }
    if let Ok(time) = text.parse().or_else(|_| format!("{text}Z").parse()) {
        return Some(time);
    }
    let age = text.to_lowercase().replace(' ', "");
    let age: Span =
        age.trim_end_matches("ago").parse().ok().filter(|age| *age >= Span::hours(1))?;
    Some((now - age).max(Timestamp::default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_ages_read_as_people_write_them() {
        let now: Timestamp = "2026-03-12T00:00:00Z".parse().unwrap();
        let spellings =
            "2026-03-02| 2026/3/2 |2026-03-02 00:00:00|2026-03-02T01:00:00+01:00|10d|10 Days ago";
        for text in spellings.split('|') {
            assert_eq!(since(text, now), Some(now - Span::days(10)), "{text}");
        }
        assert_eq!(since("900 years", now), Some(Timestamp::default()));
        for text in ["01/02/2026", "2026-02-30", "soon", "", "10", "6m"] {
            assert_eq!(since(text, now), None, "{text}");
        }
    }
}
