//! Reads and changes HTML that maud or ammonia wrote. Both put every attribute's value in double
//! quotes, and escape each `<` in text, so no general parser is needed.

use std::borrow::Cow;

use maud::{Markup, PreEscaped, Render};

/// A tag, and the text up to the next one. All of it is still escaped.
pub struct Tag<'a> {
    /// Between the angle brackets. It is empty for the text that comes before any tag.
    inside: Cow<'a, str>,
    pub text: Cow<'a, str>,
}

pub fn escaped(text: &str) -> String {
    text.render().0
}

pub fn unescaped(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

pub fn read(html: &str) -> Vec<Tag<'_>> {
    let (text, mut rest) = html.split_once('<').unwrap_or((html, ""));
    let mut tags = vec![Tag { inside: "".into(), text: text.into() }];
    while !rest.is_empty() {
        let mut quoted = false;
        let is_end = |letter| {
            quoted ^= letter == '"';
            letter == '>' && !quoted
        };
        let (inside, after) = rest.split_once(is_end).unwrap_or((rest, ""));
        let (text, next) = after.split_once('<').unwrap_or((after, ""));
        tags.push(Tag { inside: inside.into(), text: text.into() });
        rest = next;
    }
    tags
}

pub fn write(tags: &[Tag]) -> Markup {
    let mut html = String::new();
    for Tag { inside, text } in tags {
        if !inside.is_empty() {
            html.extend(["<", inside, ">"]);
        }
        html.push_str(text);
    }
    PreEscaped(html)
}

impl Tag<'_> {
    /// `td`, or `/td` for its end.
    pub fn name(&self) -> &str {
        self.inside.split(' ').next().unwrap_or_default()
    }

    /// Each name and value. One that is only present, such as `checked`, has an empty value.
    fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut rest = self.inside.split_once(' ').map_or("", |(_, rest)| rest);
        std::iter::from_fn(move || {
            let (name, after) = rest.split_at(rest.find([' ', '=']).unwrap_or(rest.len()));
            let quoted = after.strip_prefix("=\"").and_then(|after| after.split_once('"'));
            let (value, after) = quoted.unwrap_or(("", after));
            rest = after.trim_start();
            (!name.is_empty()).then_some((name, value))
        })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    fn remove(&mut self, name: &str) {
        let mut inside = self.name().to_owned();
        for (own, value) in self.attributes().filter(|(own, _)| *own != name) {
            inside.extend([" ", own, "=\"", value, "\""]);
        }
        self.inside = inside.into();
    }

    /// `value` is escaped already, though its quotes need not be.
    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.inside.to_mut().extend([" ", name, "=\"", &value.replace('"', "&quot;"), "\""]);
    }

    /// Adds or removes an attribute that has no value.
    pub fn switch(&mut self, name: &str, on: bool) {
        self.remove(name);
        if on {
            self.inside.to_mut().extend([" ", name]);
        }
    }
}
