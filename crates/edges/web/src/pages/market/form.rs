//! Forms that post to their own page, which shows one again as it was typed when it fails.

use actix_web::http::Method;
use hotpod_layout::forms::Field;
use hotpod_market::credits::read_spelled;
use hotpod_market::document::{Patch, Request};
use serde_json::{Map, Value};

use super::prelude::*;
use crate::visit::is_mendable;

/// One of a page's forms. It posts `act`, and `about` to tell it from others of its kind.
pub struct Form<'a> {
    visit: &'a Visit<'a>,
    act: &'a str,
    about: String,
    /// It was just posted, and is shown again.
    pub is_back: bool,
}

/// The page's path and query.
pub fn here(visit: &Visit) -> String {
    match visit.http.query_string() {
        "" => visit.path().into(),
        query => format!("{}?{query}", visit.path()),
    }
}

impl<'a> Form<'a> {
    pub fn new(visit: &'a Visit<'a>, act: &'a str, about: impl ToString) -> Self {
        let about = about.to_string();
        let is_back = visit.http.method() == Method::POST
            && visit.text("act") == act
            && visit.text("about") == about;
        Self { visit, act, about, is_back }
    }

    pub fn value<'b>(&'b self, name: &str, usual: &'b str) -> &'b str {
        if self.is_back { self.visit.text(name) } else { usual }
    }

    pub fn text(&self, field: Field, usual: &str) -> Markup {
        field.text(self.value(field.name(), usual))
    }

    pub fn area(&self, field: Field, rows: u32, usual: &str) -> Markup {
        field.area(rows, self.value(field.name(), usual))
    }

    pub fn choice(&self, field: Field, options: Vec<(String, String)>, usual: &str) -> Markup {
        field.choice(options, self.value(field.name(), usual))
    }

    pub fn check(&self, name: &str, label: &str, usual: bool) -> Markup {
        let is_on = !self.value(name, if usual { "on" } else { "" }).is_empty();
        html! { label.check { input type="checkbox" name=(name) checked[is_on]; (label) } }
    }

    /// An idempotency key, which is another each time that the form is shown.
    pub fn once(&self) -> Markup {
        let showing =
            format!("{} {} {} {}", self.act, self.about, self.visit.id, self.visit.app.now());
        hidden("idempotency_key", self.visit.seal(&showing))
    }

    /// `fields` include its buttons.
    pub fn around(&self, fields: Markup) -> Markup {
        self.visit.form(
            here(self.visit),
            html! { (hidden("act", self.act)) (hidden("about", &self.about)) (fields) },
        )
    }

    /// Behind a line that opens it.
    pub fn folded(&self, summary: &str, fields: Markup) -> Markup {
        html! { details open[self.is_back] { summary { (summary) } (self.around(fields)) } }
    }
}

/// A posted form, on its way to being the body of its API twin. A blank field is null.
pub struct Sent<'a> {
    visit: &'a Visit<'a>,
    fields: Map<String, Value>,
}

impl<'a> Sent<'a> {
    pub fn new(visit: &'a Visit<'a>) -> Self {
        Self { visit, fields: Map::new() }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.into(), value.into());
        self
    }

    fn each(self, names: &[&str], read: impl Fn(&str) -> Value) -> Self {
        names.iter().fold(self, |sent, name| {
            let typed = sent.visit.text(name).trim();
            sent.with(name, if typed.is_empty() { Value::Null } else { read(typed) })
        })
    }

    pub fn texts(self, names: &[&str]) -> Self {
        self.each(names, |typed| typed.into())
    }

    /// What is no number stays text, for the body's own refusal.
    pub fn numbers(self, names: &[&str]) -> Self {
        self.each(names, |typed| read_spelled(typed).map_or(typed.into(), Value::from))
    }

    /// Lists, with an item on each line.
    pub fn lines(self, names: &[&str]) -> Self {
        self.each(names, |typed| lines(typed).collect())
    }

    pub fn checks(self, names: &[&str]) -> Self {
        names.iter().fold(self, |sent, name| {
            let is_on = !sent.visit.text(name).is_empty();
            sent.with(name, is_on)
        })
    }

    pub fn json(mut self) -> Value {
        self.fields.retain(|_, value| !value.is_null());
        self.fields.into()
    }

    pub fn read<T: Request>(self) -> Result<T, Refusal> {
        T::parse(self.json().to_string().as_bytes())
    }

    /// A blank field unsets what was there.
    pub fn patch(self) -> Result<Patch, Refusal> {
        Patch::parse(Value::from(self.fields).to_string().as_bytes())
    }
}

/// For a form whose buttons do opposite things: Enter in a field would press the first.
pub fn no_enter() -> Markup {
    html! { button disabled hidden {} }
}

pub fn lines(typed: &str) -> impl Iterator<Item = &str> {
    typed.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// The id that a posted form is about.
pub fn about(visit: &Visit, otherwise: Refusal) -> Result<Id> {
    Ok(visit.text("about").parse().or(Err(otherwise))?)
}

/// Ends a post. One that was `done` goes back to its page, so that a refresh repeats nothing; one
/// that the person can mend shows `page` with what they typed.
pub async fn settle(
    visit: &Visit<'_>,
    done: Result<Flash>,
    page: impl Future<Output = Result<Shown>>,
) -> Answer {
    match done {
        Err(failure) if is_mendable(&failure) => {
            let Shown(title, content) = page.await?;
            visit.again(&title, failure, content)
        }
        done => visit.back(here(visit), done),
    }
}
