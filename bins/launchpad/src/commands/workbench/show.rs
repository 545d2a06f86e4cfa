//! An answer as text. A layout's parts are separated by `|`: each is a list of names for
//! `name: value` lines, or `list=column column` for a table. Dots lead into objects.

use hotpod_primitives::{Span, Timestamp};
use hotpod_workbench::plain_words::{plain, plain_ledger_line};
use hotpod_workbench::shortened;
use serde_json::Value;

use crate::ui::{moment, table};

/// Objects whose names a heading can do without.
const UNSAID: [&str; 7] = ["run", "current", "window", "shipped", "counts", "scout", "report"];
const MOST_COLUMNS: usize = 7;
const WIDEST_CELL: usize = 100;
/// The last column pushes no other aside, and holds reasons, whose fix comes last.
const WIDEST_LAST_CELL: usize = 500;
/// A number of milliseconds above this is a moment, and not a length.
const MOMENTS_FROM_MS: i64 = 1_000_000_000_000;

/// `a/b` is the first of those that is there.
fn find<'a>(value: &'a Value, names: &str) -> &'a Value {
    let mut found =
        names.split('/').filter_map(|name| value.pointer(&format!("/{}", name.replace('.', "/"))));
    found.find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

fn heading(name: &str) -> String {
    let first = name.split('/').next().unwrap_or(name);
    let own = first
        .split_once('.')
        .filter(|(object, _)| UNSAID.contains(object))
        .map_or(first, |(_, own)| own);
    own.trim_end_matches("_ms").replace(['_', '.'], " ")
}

fn is_fixed_word(name: &str) -> bool {
    let fields = ["kind", "phase", "result", "stage", "state", "status", "action", "summary"];
    fields.iter().any(|field| name.ends_with(field))
}

fn cell(name: &str, value: &Value) -> String {
    match (value, value.as_i64().filter(|_| name.ends_with("_ms") || name == "at")) {
        (_, Some(ms @ MOMENTS_FROM_MS..)) => moment(Timestamp::from_millis(ms)),
        (_, Some(ms)) => Span::seconds(ms / 1000).to_string(),
        (Value::Null, _) => String::new(),
        (Value::String(word), _) if is_fixed_word(name) => plain(word).into(),
        (Value::String(line), _) if name == "text" => plain_ledger_line(line),
        (Value::String(text), _) => text.clone(),
        (Value::Number(number), _) if number.is_f64() => {
            format!("{:.2}", number.as_f64().unwrap_or_default())
        }
        (Value::Array(items), _) => {
            let cells: Vec<_> = items.iter().map(|item| cell("", item)).collect();
            cells.join(if cells.iter().any(|text| text.contains(' ')) { "\n" } else { ", " })
        }
        (Value::Object(fields), _) => fields
            .iter()
            .map(|(name, value)| format!("{} {}", plain(name), cell(name, value)))
            .collect::<Vec<_>>()
            .join(", "),
        (other, _) => other.to_string(),
    }
}

/// `a*b` is each `b` of each `a`, with its `a`'s fields behind its own.
fn rows(value: &Value, list: &str) -> Vec<Value> {
    let (outer, inner) = list.split_once('*').unwrap_or((list, ""));
    let items = find(value, outer).as_array().into_iter().flatten();
    if inner.is_empty() {
        return items.cloned().collect();
    }
    let joined = |item: &Value, row: Value| {
        let plain = item.as_object().into_iter().flatten().filter(|(_, value)| !value.is_array());
        plain
            .chain(row.as_object().into_iter().flatten())
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    };
    items.flat_map(|item| rows(item, inner).into_iter().map(move |row| joined(item, row))).collect()
}

fn part(answer: &Value, layout: &str) -> String {
    let Some((list, columns)) = layout.split_once('=') else {
        let cells =
            layout.split_whitespace().map(|name| (heading(name), cell(name, find(answer, name))));
        let filled = cells.filter(|(_, text)| !text.is_empty());
        return filled
            .map(|(name, text)| format!("{name}: {}\n", text.trim_end().replace('\n', "\n    ")))
            .collect();
    };
    let line = |text: &dyn Fn(&str) -> String| {
        let last = columns.split_whitespace().next_back();
        let mut cells = columns.split_whitespace().map(|name| {
            shortened(&text(name), if Some(name) == last { WIDEST_LAST_CELL } else { WIDEST_CELL })
        });
        [(); MOST_COLUMNS].map(|()| cells.next().unwrap_or_default())
    };
    let lines: Vec<_> = rows(answer, list.trim())
        .iter()
        .map(|row| line(&|name| cell(name, find(row, name))))
        .collect();
    if lines.is_empty() {
        String::new()
    } else {
        table([line(&|name| heading(name).to_uppercase())].into_iter().chain(lines))
    }
}

pub fn text(answer: &Value, layout: &str) -> String {
    let parts: Vec<_> = layout
        .split('|')
        .map(|layout| part(answer, layout))
        .filter(|text| !text.is_empty())
        .collect();
    if parts.is_empty() { "Nothing.".into() } else { parts.join("\n") }
}

/// The text of a field, whole.
pub fn field(answer: &Value, name: &str) -> String {
    cell(name, find(answer, name))
}

pub fn each<'a>(answer: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    answer.get(name).and_then(Value::as_array).into_iter().flatten()
}
