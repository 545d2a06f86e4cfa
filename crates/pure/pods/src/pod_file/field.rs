//! One `key: value` line, and the values it can hold.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use hotpod_primitives::{Span, Timestamp};

use super::{Line, PodError};
use crate::text::{instant, quoted};

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub line: Line<'a>,
    pub key: &'a str,
    pub value: &'a str,
}

/// The fields of one block, by their proper names.
#[derive(Default)]
pub(super) struct Fields<'a>(BTreeMap<&'static str, Field<'a>>);

impl<'a> Fields<'a> {
    pub fn add(&mut self, name: &'static str, field: Field<'a>) -> Result<(), PodError> {
        match self.0.insert(name, field) {
            Some(first) if first.value != field.value => Err(field.line.error(format!(
                "`{name}` is already set on line {}; keep one of the two",
                first.line.number
            ))),
            _ => Ok(()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Reads a block's fields. A key with no value counts as absent.
    pub fn read<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Field<'a>) -> Result<T, PodError>,
    ) -> Result<Option<T>, PodError> {
        self.0.get(name).filter(|field| !field.value.is_empty()).map(read).transpose()
    }
}

/// The text without the quotes around it. Quotes around only a part of it stay.
pub(super) fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside = |(open, close): (char, char)| {
        let inner = text.strip_prefix(open)?.strip_suffix(close)?;
        let two_quotations =
            inner.contains(&format!("{close} ")) && inner.contains(&format!(" {open}"));
        (!two_quotations).then_some(inner.trim())
    };
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')].into_iter().find_map(inside).unwrap_or(text)
}

impl<'a> Field<'a> {
    pub fn of(line: Line<'a>) -> Option<Self> {
        let (key, value) = line.text.split_once(':')?;
        Some(Self { line, key: key.trim(), value: unquoted(value) })
    }

    /// The value of a field that is not free text, which may end in a comment.
    pub fn word(&self) -> &'a str {
        unquoted(self.value.split_once(" #").map_or(self.value, |(value, _)| value))
    }

    pub fn error(&self, expected: impl Display) -> PodError {
        self.line.error(format!("{} is {}, but {expected}", quoted(self.key), quoted(self.value)))
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self) -> Result<T, PodError> {
        self.word().parse().map_err(|expected| self.error(expected))
    }

    pub fn switch(&self) -> Result<bool, PodError> {
        match self.word().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(self.error("must be true or false")),
        }
    }

    pub fn hours(&self) -> Result<Span, PodError> {
        let span = match self.word().parse() {
            Ok(hours) => Span::from_hours(hours),
            Err(_) => self.word().parse().ok(),
        };
        span.ok_or_else(|| self.error("must be a number of hours, such as 48 or 0.5"))
    }

    pub fn seconds(&self) -> Result<u32, PodError> {
        let with_unit = || (self.word().parse::<Span>().ok()?.millis() / 1000).try_into().ok();
        let seconds = self.word().parse().ok().or_else(with_unit);
        seconds.ok_or_else(|| self.error("must be whole seconds or a duration, such as 900 or 15m"))
    }

    /// Reads a size of memory as a transcript spells it: `4 GB` and `4Gi` become `4g`.
    pub fn memory(&self) -> String {
        let size = self.word().to_ascii_lowercase().replace(' ', "");
        size.trim_end_matches('b').trim_end_matches('i').to_owned()
    }

    pub fn instant(&self) -> Result<Timestamp, PodError> {
        instant(self.word()).map_err(|expected| self.error(expected))
    }

    /// Reads a whole number whose digits may be grouped in threes.
    pub fn points(&self) -> Result<u64, PodError> {
        let text = self.word().to_ascii_lowercase();
        let text = text.trim_end_matches("points").trim_end();
        let groups: Vec<_> = text.split(|c: char| ",_'".contains(c) || c.is_whitespace()).collect();
        let grouped = match groups.as_slice() {
            [first, rest @ ..] if !rest.is_empty() => {
                (1..=3).contains(&first.len()) && rest.iter().all(|group| group.len() == 3)
            }
            _ => true,
        };
        let points = groups.concat().parse().ok().filter(|_| grouped);
        points.ok_or_else(|| self.error("must be whole points, such as 1000000 or 1,000,000"))
    }

    pub fn numbers(&self) -> Result<Vec<u32>, PodError> {
        let list = self.word().trim_matches(['[', ']']);
        let numbers = list.split(|c: char| ",;".contains(c) || c.is_whitespace());
        let numbers: Result<_, _> =
            numbers.filter(|part| !part.is_empty()).map(str::parse).collect();
        numbers.map_err(|_| self.error("must be whole numbers, such as 3, 1"))
    }
}
