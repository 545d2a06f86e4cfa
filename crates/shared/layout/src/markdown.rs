//! Markdown as safe HTML. HTML in it stays text, and a picture becomes a link, so nothing is loaded.

use maud::Markup;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

/// Deeper quotes and lists are flattened: the cleaner's time grows with the square of the depth.
const DEEPEST: usize = 24;

/// A text's Markdown, with its HTML as text, its pictures as links and its depth bounded.
pub fn events(text: &str) -> impl Iterator<Item = Event<'_>> {
    let mut depth = 0;
    let shallow = move |event: &Event| match event {
        Event::Start(_) => {
            depth += 1;
            depth <= DEEPEST
        }
        Event::End(_) => {
            depth -= 1;
            depth < DEEPEST
        }
        _ => true,
    };
    let parser = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    parser.filter(shallow).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        event => event,
    })
}

fn cleaned<'a>(events: impl Iterator<Item = Event<'a>>) -> Markup {
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    let mut cleaner = ammonia::Builder::default();
    cleaner
        .url_schemes(["http", "https", "mailto"].into())
        .link_rel(Some("nofollow noopener noreferrer"));
    cleaner.add_tag_attributes("h2", ["id"]).add_tag_attributes("h3", ["id"]);
    crate::tables::label_cells(&cleaner.clean(&rendered).to_string(), 2)
}

/// A user's text, below a page's own second-level heading.
pub fn user_text(text: &str) -> Markup {
    let level = HeadingLevel::H3;
    cleaned(events(text).map(|event| match event {
        Event::Start(Tag::Heading { .. }) => {
            Event::Start(Tag::Heading { level, id: None, classes: vec![], attrs: vec![] })
        }
        Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(level)),
        event => event,
    }))
}

/// A page of the manual. Headings get the anchors that GitHub gives them, and `x.md` links to `x`.
pub fn manual(text: &str) -> Markup {
    let mut all: Vec<Event> = events(text).collect();
    let mut words = String::new();
    for event in all.iter_mut().rev() {
        match event {
            Event::End(TagEnd::Heading(_)) => words.clear(),
            Event::Text(text) | Event::Code(text) => words = format!("{text}{words}"),
            Event::Start(Tag::Heading { id, .. }) => {
                let kept = words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
                *id = Some(kept.to_lowercase().replace(' ', "-").into());
            }
            Event::Start(Tag::Link { dest_url, .. }) if !dest_url.contains(':') => {
                *dest_url = dest_url.replacen(".md", "", 1).into();
            }
            _ => {}
        }
    }
    cleaned(all.into_iter())
}
