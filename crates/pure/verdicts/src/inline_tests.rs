//! The tests inside a Rust source file: its `#[cfg(test)]` modules and `#[test]` functions.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A Rust file, taken apart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    /// The file without its tests.
    pub code: String,
    /// The text of each module or function of tests, with its attributes.
    pub tests: Vec<String>,
}

/// One item at the top of a file that exists only for tests.
struct Item {
    name: String,
    bytes: Range<usize>,
    /// False for a module of helpers or mocks, which other code may need.
    holds_tests: bool,
}

/// Takes a file apart. `None` if it is not made of Rust's tokens.
pub fn split(source: &str) -> Option<Split> {
    let items = items(source)?;
    let tests = items.iter().filter_map(|item| source.get(item.bytes.clone()));
    let code = edited(source, items.iter().map(|item| (item, "")));
    Some(Split { code, tests: tests.map(str::to_owned).collect() })
}

/// The code of `code_from` with the tests of `tests_from` in place of its own.
///
/// `None` if either is not made of Rust's tokens.
pub fn graft(code_from: &str, tests_from: &str) -> Option<String> {
    let mut wanted = items(tests_from)?;
    let text = |item: &Item| tests_from.get(item.bytes.clone()).unwrap_or_default();
    let own = items(code_from)?;
    let mut edits = Vec::new();
    for item in &own {
        match wanted.iter().position(|other| other.name == item.name) {
            Some(index) => edits.push((item, text(&wanted.remove(index)))),
            None if item.holds_tests => edits.push((item, "")),
            None => {}
        }
    }
    let mut grafted = edited(code_from, edits);
    for item in &wanted {
        grafted = format!("{}\n\n{}\n", grafted.trim_end(), text(item));
    }
    Some(grafted)
}

/// Replaces items. One that is removed takes the space before it along, as a formatter would.
fn edited<'a>(source: &str, edits: impl IntoIterator<Item = (&'a Item, &'a str)>) -> String {
    let mut result = String::new();
    let mut done = 0;
    for (item, replacement) in edits {
        let between = source.get(done..item.bytes.start).unwrap_or_default();
        result += if replacement.is_empty() { between.trim_end() } else { between };
        result += replacement;
        done = item.bytes.end;
    }
    result + source.get(done..).unwrap_or_default()
}

fn items(source: &str) -> Option<Vec<Item>> {
    let found = source.parse().ok().map(|tokens| items_in(tokens, source));
    // The lexer keeps every file that it has read, for the sake of spans.
    proc_macro2::extra::invalidate_current_thread_spans();
    found
}

fn items_in(tokens: TokenStream, source: &str) -> Vec<Item> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let ends_item = |token: &TokenTree| match token {
        TokenTree::Punct(mark) => mark.as_char() == ';',
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => false,
    };
    tokens.split_inclusive(ends_item).filter_map(|tokens| item(tokens, source)).collect()
}

fn item(mut tokens: &[TokenTree], source: &str) -> Option<Item> {
    // Inner attributes, `#![…]`, belong to the file.
    while let [TokenTree::Punct(_), TokenTree::Punct(_), TokenTree::Group(_), rest @ ..] = tokens {
        tokens = rest;
    }
    let bytes = tokens.first()?.span().byte_range().start..tokens.last()?.span().byte_range().end;
    let mut attributes = Vec::new();
    while let [TokenTree::Punct(_), TokenTree::Group(attribute), rest @ ..] = tokens {
        let text = source.get(attribute.span().byte_range()).unwrap_or_default();
        attributes.push(text.replace(char::is_whitespace, ""));
        tokens = rest;
    }
    let is_keyword = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "mod" || word == "fn");
    let [keyword, name, .., last] = tokens.get(tokens.iter().position(is_keyword)?..)? else {
        return None;
    };
    let name = name.to_string();
    if keyword.to_string() == "fn" {
        let is_test = attributes.iter().any(|text| text == "[test]" || text.contains("::test]"));
        return is_test.then(|| Item { name: format!("fn {name}"), bytes, holds_tests: true });
    }
    let is_for_tests = attributes.iter().any(|text| {
        let all_of = text.strip_prefix("[cfg(all(").unwrap_or_default();
        text == "[cfg(test)]" || all_of.starts_with("test,") || all_of.ends_with(",test))]")
    });
    let is_named_tests = name == "test" || name.ends_with("tests") || name.ends_with("_test");
    let body = source.get(last.span().byte_range()).unwrap_or_default();
    let holds_tests = is_named_tests || body.contains("test]");
    // An entry's `mod tests` gives way to the base's, under whatever condition it was put.
    let is_tests = is_for_tests || (name == "tests" && !attributes.is_empty());
    is_tests.then_some(Item { name, bytes, holds_tests })
}
