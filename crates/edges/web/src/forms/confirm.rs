//! The question before something that cannot be undone.

use std::collections::BTreeMap;

use hotpod_layout::forms::hidden;
use maud::{Markup, html};

use super::Typed;
use crate::answer::{Answer, see_other};
use crate::visit::Visit;

/// Every field of this file's starts so.
pub const PREFIX: &str = "ask.";
/// Followed by `name=value`, if it is asked only when the form sends that.
const QUESTION: &str = "ask.question.";
const ANSWER: &str = "ask.answer";
const FROM: &str = "ask.from";

/// Inside a form, has the site ask `question` before it acts. `yes` is on the button that goes on.
pub fn ask(question: &str, yes: &str) -> Markup {
    hidden(QUESTION, format!("{yes}\n{question}"))
}

/// Like [`ask`], for just the button of a form that has this name and value.
pub fn ask_if(name: &str, value: &str, question: &str, yes: &str) -> Markup {
    hidden(&format!("{QUESTION}{name}={value}"), format!("{yes}\n{question}"))
}

/// What a post gets in place of its act: the form's question, or, after a no, its page again.
pub fn interpose(visit: &Visit) -> Option<Answer> {
    if visit.text(ANSWER) == "no" {
        let mut response = see_other(visit.form_page());
        response.extensions_mut().insert(Typed::of(visit, None));
        return Some(Ok(response));
    }
    let applies = |condition: &str| {
        condition.split_once('=').is_none_or(|(name, value)| visit.text(name) == value)
    };
    // The last in order is a button's own question, if it has one.
    let questions =
        visit.fields.iter().filter(|(name, _)| name.strip_prefix(QUESTION).is_some_and(applies));
    let (yes, question) = questions.max()?.1.split_once('\n')?;
    Some(visit.confirm(question, yes))
}

impl Visit<'_> {
    /// Whether the person has said yes to [`Self::confirm`].
    pub fn is_confirmed(&self) -> bool {
        self.text(ANSWER) == "yes"
    }

    /// A page that asks `question`, and sends the posted form again with the answer. The question's
    /// first sentence, up to its question mark, is the heading.
    pub fn confirm(&self, question: &str, yes: &str) -> Answer {
        let (title, rest) =
            question.split_at(question.find("? ").map_or(question.len(), |at| at + 1));
        let fields = self.fields.iter().filter(|(name, _)| !name.starts_with(PREFIX));
        let action = self.http.uri().path_and_query().map_or("", |action| action.as_str());
        self.page(
            title,
            html! { div.narrow.card.question {
                h1 { (title) }
                @if !rest.is_empty() { p { (rest.trim()) } }
                form method="post" action=(action) {
                    @for (name, value) in BTreeMap::from_iter(fields) { (hidden(name, value)) }
                    (hidden(FROM, self.form_page()))
                    div.row {
                        button.primary name=(ANSWER) value="yes" { (yes) }
                        button name=(ANSWER) value="no" { "No, go back" }
                    }
                }
            } },
        )
    }

    /// The address, on this site, of the page that the posted form was on.
    fn form_page(&self) -> String {
        let referrer = self.header("referer").and_then(|url| url::Url::parse(url).ok());
        let referrer = referrer.map(|url| url[url::Position::BeforePath..].to_owned());
        let is_own = |path: &String| {
            path.starts_with(&self.url("/"))
                && !path.starts_with("//")
                && path.chars().all(|letter| letter.is_ascii_graphic() && letter != '\\')
        };
        let stated = self.fields.get(FROM).cloned();
        stated.or(referrer).filter(is_own).unwrap_or_else(|| self.url("/"))
    }
}
