//! `scores.json`: the sheet that a judge fills in, read as people and agents save it.

use std::collections::BTreeMap;
use std::fmt;

use hotpod_pods::text::{self, known_key, quoted, unknown_key};
use hotpod_primitives::Malformed;
use hotpod_wire::Invalid;
use hotpod_wire::judge::{Score, TOP_SCORE};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use crate::statement::points;

/// The default criteria, each with its weight.
pub const USUAL_CRITERIA: [(&str, u32); 2] = [
    ("Correctness: it does all that the task asks, also in cases that the checks miss", 2),
    ("Quality: the change is clear, fits the code around it, and is no larger than it need be", 1),
];
const KEYS: &[&str] = &["scores", "good", "fix", "reason", "flag"];
/// Flags that plainly mean that there is no flag.
const NO_FLAG: &[&str] = &["", "false", "n/a", "no", "none", "null"];

/// Why a sheet cannot be used. The message names the first thing to fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadSheet {
    #[error("the file {0}")]
    NotText(Malformed),
    #[error("the file must be JSON, but: {0}")]
    NotJson(String),
    #[error("{} is not an entry whose re-run passed; remove it", quoted(.0))]
    UnknownEntry(String),
    #[error("in entry {label}, {fault}")]
    BadRow { label: String, fault: RowFault },
    #[error("entry {0} is scored twice; keep one")]
    ScoredTwice(String),
    #[error("entry {0} is missing: its re-run passed, so score it")]
    MissingEntry(String),
}

/// What is wrong with one entry's row of a sheet.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RowFault {
    #[error("{}", unknown_key(.0, KEYS))]
    UnknownKey(String),
    #[error("`{0}` is set twice; keep one")]
    SetTwice(&'static str),
    #[error("`{0}` must be text")]
    NotText(&'static str),
    #[error("`scores` must be a list, in the order of the criteria")]
    ScoresNotAList,
    #[error(
        "`scores` has {} for criterion {criterion}, but takes a whole number from 0 to {TOP_SCORE}",
        quoted(written)
    )]
    BadScore { written: String, criterion: usize },
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

/// A sheet with an empty row for each label.
pub fn blank(labels: &[&str], criteria: usize) -> String {
    let scores = vec!["null"; criteria].join(", ");
    let row = |label: &&str| {
        format!(
            "\n  {}: {{\n    \"scores\": [{scores}],\n    \"good\": \"\",\n    \"fix\": \"\",\n    \"reason\": \"\",\n    \"flag\": null\n  }}",
            Value::from(*label)
        )
    };
    format!("{{{}\n}}\n", labels.iter().map(row).collect::<Vec<_>>().join(","))
}

/// Reads a sheet: a score for each of `labels`, the entries that passed. An error names the first
/// thing to fix.
pub fn read(
    bytes: &[u8],
    labels: &[&str],
    weights: &[u32],
) -> Result<BTreeMap<String, Score>, BadSheet> {
    let text = text::decode(bytes).map_err(BadSheet::NotText)?;
    let Pairs::<Pairs<Value>>(rows) =
        serde_json::from_str(unfenced(&text)).map_err(|why| BadSheet::NotJson(why.to_string()))?;
    let mut scores = BTreeMap::new();
    for (written, row) in rows {
        let Some(&label) = labels.iter().find(|label| label.eq_ignore_ascii_case(written.trim()))
        else {
            return Err(BadSheet::UnknownEntry(written));
        };
        let score = score(row, weights)
            .map_err(|fault| BadSheet::BadRow { label: label.to_owned(), fault })?;
        if scores.insert(label.to_owned(), score).is_some() {
            return Err(BadSheet::ScoredTwice(label.to_owned()));
        }
    }
    match labels.iter().find(|label| !scores.contains_key(**label)) {
        Some(&label) => Err(BadSheet::MissingEntry(label.to_owned())),
        None => Ok(scores),
    }
}

/// Strips the code fence that an agent may save around its answer. Line numbers stay as they are.
fn unfenced(text: &str) -> &str {
    let inside = text.trim_end().strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    inside.map_or(text, |text| text.trim_start_matches(char::is_alphabetic))
}

fn score(Pairs(row): Pairs<Value>, weights: &[u32]) -> Result<Score, RowFault> {
    let mut values = BTreeMap::new();
    for (key, value) in row {
        let name = known_key(&key, KEYS).ok_or(RowFault::UnknownKey(key))?;
        if values.insert(name, value).is_some() {
            return Err(RowFault::SetTwice(name));
        }
    }
    let value = |key| values.get(key).unwrap_or(&Value::Null);
    let prose = |key| prose(value(key)).ok_or(RowFault::NotText(key));
    let numbers = value("scores").as_array().ok_or(RowFault::ScoresNotAList)?;
    let numbers = numbers.iter().zip(1..).map(|(number, criterion)| {
        whole(number).ok_or_else(|| RowFault::BadScore { written: number.to_string(), criterion })
    });
    let flag = match value("flag") {
        Value::Bool(flagged) => flagged.then(|| "flagged".to_owned()),
        _ => Some(prose("flag")?).filter(|why| !NO_FLAG.contains(&why.to_lowercase().as_str())),
    };
    let scores = numbers.collect::<Result<_, _>>()?;
    let score =
        Score { scores, good: prose("good")?, fix: prose("fix")?, reason: prose("reason")?, flag };
    points(weights, &score)?;
    Ok(score)
}

/// Reads a whole-number score. `8`, `8.0` and `"8"` are all eight.
fn whole(value: &Value) -> Option<u32> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (0..=TOP_SCORE).find(|score| f64::from(*score) == number)
}

/// Reads text, given as a string or as a list of lines.
fn prose(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::Array(lines) => {
            Some(lines.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join("\n"))
        }
        _ => Some(value.as_str()?.trim().replace("\r\n", "\n")),
    }
}

/// A JSON object's members as written. A map would silently drop one of two with the same key.
struct Pairs<T>(Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Pairs<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Pairs<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHEET: &str = r#"{"A": {"scores": [8, 0], "good": "Clear", "fix": "One\nTwo", "reason": "", "flag": null}}"#;

    fn edited(from: &str, to: &str) -> Result<BTreeMap<String, Score>, BadSheet> {
        assert!(SHEET.contains(from), "{from}");
        read(SHEET.replacen(from, to, 1).as_bytes(), &["A"], &[3, 1])
    }

    #[test]
    fn other_spellings_read_alike() {
        let clean = edited("", "").unwrap();
        assert_eq!((&clean["A"].scores[..], &clean["A"].flag), (&[8, 0][..], &None));
        let spellings = [
            ("{", "\u{feff}{\r\n"),
            (r#""A": {"scores": [8, 0]"#, r#"" a": {"Scores": ["8", 0.0]"#),
            (r#""One\nTwo""#, r#"["One", "Two"]"#),
            (r#", "reason": "", "flag": null"#, ""),
            (SHEET, &format!("```json\n{SHEET}\n```\n")),
            ("null", "false"),
            ("null", r#""None""#),
        ];
        for (from, to) in spellings {
            assert_eq!(edited(from, to).as_ref(), Ok(&clean), "{to}");
        }
        assert_eq!(edited("null", r#""Copied""#).unwrap()["A"].flag.as_deref(), Some("Copied"));
    }

    #[test]
    fn a_refusal_names_the_entry_and_the_field() {
        let faults = [
            ("8", "7.5", "in entry A, `scores` has `7.5` for criterion 1"),
            ("0]", "11]", "`11` for criterion 2"),
            ("8, ", "", "for each of the 2 criteria"),
            ("flag", "flagg", "did you mean `flag`?"),
            ("\"fix\"", "\"good\"", "`good` is set twice"),
            ("}}", r#"}, "A": {"scores": [1, 1], "reason": "r"}}"#, "scored twice"),
            ("\"A\"", "\"B\"", "`B` is not an entry whose re-run passed"),
            ("}}", "},}", "line 1 column"),
            (SHEET, "{}", "entry A is missing"),
            (SHEET, &blank(&["A"], 2), "`null` for criterion 1"),
        ];
        for (from, to, expected) in faults {
            let message = edited(from, to).unwrap_err().to_string();
            assert!(message.contains(expected), "{to}: {message}");
        }
    }
}
