//! Small pieces of a page.

use hotpod_primitives::Timestamp;
use maud::{Markup, Render, html};

/// In UTC. The script rewrites it in the reader's zone, and names that.
pub fn time(at: Timestamp) -> Markup {
    let text = format!("{:.16} UTC", at.to_string().replacen('T', " ", 1));
    html! { time datetime=(at) { (text) } }
}

/// A time, to which the script adds how long is left.
pub fn deadline(at: Timestamp) -> Markup {
    html! { (time(at)) span.left data-until=(at) {} }
}

/// Plain text whose timestamps become [`time`]s.
pub fn timed(text: &str) -> Markup {
    html! { @for word in text.split_inclusive([' ', ';']) {
        @let bare = word.trim_end_matches([' ', ';']);
        @match bare.parse() {
            Ok(at) => { (time(at)) (word.trim_start_matches(bare)) }
            Err(_) => (word),
        }
    } }
}

/// The API's wording as a sentence: a capital, a full stop, and backticks as code.
pub fn sentence(text: &str) -> Markup {
    // A round's or an agent's name, such as `draft/1`, keeps its case.
    let opens_with_name = text.split(' ').next().is_some_and(|word| word.contains('/'));
    let mut letters = text.chars();
    let text: String = if opens_with_name {
        text.into()
    } else {
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    };
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else {
                // An example stays as it must be typed.
                @let (said, example) = part.split_at(part.find("such as").unwrap_or(part.len()));
                (timed(said)) (example)
            }
        }
        @if !text.ends_with(['.', '!', '?']) { "." }
    }
}

/// `tone` is `good`, `bad`, `hot`, `cool` or `plain`.
pub fn badge(tone: &str, text: impl Render) -> Markup {
    html! { span class={ "badge " (tone) } { (text) } }
}

/// Text to paste elsewhere. The script adds a button that copies it.
pub fn copyable(text: &str) -> Markup {
    html! { div.copy { pre { code { (text) } } } }
}

pub fn heading(title: impl Render, lead: impl Render) -> Markup {
    html! { header.head { h1 { (title) } p.lead { (lead) } } }
}

pub fn empty(text: impl Render) -> Markup {
    html! { p.empty { (text) } }
}

/// A table. A heading that starts with `#` is a column of numbers. With three columns or more, a
/// phone shows each row as a block.
pub fn table(name: &str, headings: &[&str], rows: Markup) -> Markup {
    let table = html! { div.scroll role="group" aria-label=(name) tabindex="0" { table {
        thead { tr { @for heading in headings { th.num[heading.starts_with('#')] scope="col" { (heading.trim_start_matches('#')) } } } }
        tbody { (rows) }
    } } };
    crate::tables::label_cells(&table.0, 3)
}
