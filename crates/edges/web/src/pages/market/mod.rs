//! The market's pages, and the frame and wording that they share.

pub mod admin;
pub mod billing;
pub mod cell_keys;
pub mod console;
pub mod directory;
pub mod form;
pub mod keys;
pub mod order;
pub mod orders;
pub mod place;
pub mod profile;
pub mod robots;
pub mod tasks;

use hotpod_market::order::Status;
use hotpod_market::{DAY, HOUR, Time};
use prelude::*;

/// What nearly every one of them needs.
pub mod prelude {
    pub use hotpod_app::market::Who;
    pub use hotpod_market::credits::spelled;
    pub use hotpod_market::{Id, Refusal};

    pub use super::form::{Form, Sent, no_enter, settle};
    pub use super::{Shown, asked, frame, when, who, words};
    pub use crate::pages::prelude::*;
    pub use crate::pages::unknown_act;
}

const TABS: [(&str, &str); 6] = [
    ("/market", "Directory"),
    ("/market/orders", "My orders"),
    ("/market/tasks", "Tasks"),
    ("/market/billing", "Billing"),
    ("/market/keys", "Keys"),
    ("/market/provider", "Provider console"),
];

/// A page's title and content.
pub struct Shown(pub String, pub Markup);

impl Shown {
    pub fn answer(self, visit: &Visit) -> Answer {
        visit.page(&self.0, self.1)
    }
}

/// `content` below the market's own navigation.
pub fn frame(visit: &Visit, title: &str, content: Markup) -> Shown {
    let is_operator = visit.session.as_ref().is_some_and(|session| session.operator);
    let tabs = TABS.iter().chain(is_operator.then_some(&("/market/admin", "Administration")));
    let is_here = |path: &str| {
        let below = visit.path().strip_prefix(path).filter(|_| path != "/market");
        visit.path() == path || below.is_some_and(|rest| rest.starts_with('/'))
    };
    let content = html! {
        nav.sections aria-label="Market" { @for (path, name) in tabs {
            a href=(visit.url(path)) aria-current=[is_here(path).then_some("true")] { (name) }
        } }
        (content)
    };
    Shown(title.into(), content)
}

pub fn who(visit: &Visit) -> Result<Who> {
    visit
        .session
        .as_ref()
        .map(Who::from)
        .ok_or_else(|| Failure::unauthenticated("sign in to go on"))
}

/// A value in the query, which a posted form keeps too.
pub fn asked<T: std::str::FromStr>(visit: &Visit, name: &str) -> Option<T> {
    let mut pairs = url::form_urlencoded::parse(visit.http.query_string().as_bytes());
    pairs.find(|(key, _)| key == name)?.1.trim().parse().ok()
}

pub fn when(at: Time) -> Markup {
    time(hotpod_market::timestamp(at))
}

pub fn until(at: Time) -> Markup {
    deadline(hotpod_market::timestamp(at))
}

/// `in_progress` as `In progress`.
pub fn words(code: impl std::fmt::Display) -> String {
    let code = code.to_string().replace('_', " ");
    let mut letters = code.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `1,200 episodes`.
pub fn many(count: i64, noun: impl std::fmt::Display) -> String {
    format!("{} {noun}{}", spelled(count), if count == 1 { "" } else { "s" })
}

/// A length of time, in the largest unit that it fills twice or exactly.
pub fn lasting(seconds: i64) -> String {
    let units = [(DAY, "day"), (HOUR, "hour"), (60, "minute")];
    let fitting = units.into_iter().find(|(unit, _)| seconds >= 2 * unit || seconds == *unit);
    let (unit, name) = fitting.unwrap_or((1, "second"));
    many((seconds + unit / 2) / unit, name)
}

pub fn status_badge(status: Status) -> Markup {
    let tone = match status {
        Status::Requested | Status::Delivered => "hot",
        Status::Accepted | Status::InProgress => "cool",
        Status::Completed => "good",
        Status::Disputed => "bad",
        Status::Declined | Status::Cancelled => "plain",
    };
    badge(tone, words(status))
}

pub fn order_link(visit: &Visit, id: Id) -> Markup {
    html! { a href=(visit.url(format!("/market/orders/{id}"))) { (format!("{:.8}", id.to_string())) } }
}

/// Large numbers, each over its name.
pub fn figures(all: &[(&str, String)]) -> Markup {
    html! { dl.figures { @for (name, figure) in all { div { dt { (name) } dd { (figure) } } } } }
}

/// Each of a set of keywords, as the options of a choice.
pub fn options<T: std::fmt::Display>(all: &[T]) -> Vec<(String, String)> {
    all.iter().map(|one| (one.to_string(), words(one))).collect()
}

/// `options` after one that chooses nothing.
pub fn or_none(
    none: &str,
    options: impl IntoIterator<Item = (String, String)>,
) -> Vec<(String, String)> {
    [(String::new(), none.into())].into_iter().chain(options).collect()
}
