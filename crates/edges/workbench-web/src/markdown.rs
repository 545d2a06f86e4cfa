//! Markdown as a tree of elements and text. The console builds it node by node, and so parses no HTML.

use hotpod_workbench::asked::TextBody;
use pulldown_cmark::{Event, Tag};
use schemars::JsonSchema;
use serde::Serialize;

/// An element, or some text.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

/// One of a few harmless HTML elements.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Element {
    tag: &'static str,
    /// Where a link leads. It is always on the web.
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    children: Vec<Node>,
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self { tag, href: None, children: Vec::new() }
    }

    fn opened_by(tag: &Tag, parent: &Self) -> Self {
        Self::new(match tag {
            Tag::Link { dest_url, .. }
                if dest_url.starts_with("https://") || dest_url.starts_with("http://") =>
            {
                return Self { href: Some(dest_url.to_string()), ..Self::new("a") };
            }
            Tag::Paragraph => "p",
            // The page has its own headings above.
            Tag::Heading { .. } => "h3",
            Tag::BlockQuote(_) => "blockquote",
            Tag::CodeBlock(_) => "pre",
            Tag::List(None) => "ul",
            Tag::List(Some(_)) => "ol",
            Tag::Item => "li",
            Tag::Table(_) => "table",
            Tag::TableHead => "thead",
            Tag::TableRow => "tr",
            Tag::TableCell if parent.tag == "thead" => "th",
            Tag::TableCell => "td",
            Tag::Emphasis => "em",
            Tag::Strong => "strong",
            Tag::Strikethrough => "s",
            _ => "span",
        })
    }

    fn add_text(&mut self, text: &str) {
        match self.children.last_mut() {
            Some(Node::Text(earlier)) => earlier.push_str(text),
            _ => self.children.push(Node::Text(text.into())),
        }
    }

    fn add(&mut self, mut child: Self) {
        if child.tag == "thead" {
            let row = Self { children: std::mem::take(&mut child.children), ..Self::new("tr") };
            child.children.push(Node::Element(row));
        }
        self.children.push(Node::Element(child));
    }
}

pub fn tree(TextBody { text }: TextBody) -> Element {
    let mut parents = Vec::new();
    let mut open = Element::new("div");
    for event in hotpod_layout::markdown::events(&text) {
        match event {
            Event::Start(tag) => {
                let child = Element::opened_by(&tag, &open);
                parents.push(std::mem::replace(&mut open, child));
            }
            Event::End(_) => {
                if let Some(parent) = parents.pop() {
                    let child = std::mem::replace(&mut open, parent);
                    open.add(child);
                }
            }
            Event::Text(text) => open.add_text(&text),
            Event::Code(text) => {
                let mut code = Element::new("code");
                code.add_text(&text);
                open.add(code);
            }
            // As in an issue, a line ends where its writer ended it.
            Event::SoftBreak | Event::HardBreak => open.add(Element::new("br")),
            Event::Rule => open.add(Element::new("hr")),
            _ => {}
        }
    }
    open
}
