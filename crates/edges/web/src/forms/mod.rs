//! What happens around every posted form: it asks first if it must, acts once, and comes back as it
//! was typed if it is refused.

mod confirm;
mod once;
mod typed;
mod words;

use actix_web::HttpRequest;
use actix_web::http::{Method, header};
pub use confirm::{ask, ask_if};
pub use once::{blank_mark, marked};
pub use typed::{Refusal, Typed};
pub use words::words;

use crate::answer::Answer;
use crate::visit::{Audience, Flash, Page, Visit};

pub fn is_form(http: &HttpRequest) -> bool {
    let kind = http.headers().get(header::CONTENT_TYPE).map_or(&[][..], |kind| kind.as_bytes());
    http.method() == Method::POST && kind.starts_with(b"application/x-www-form-urlencoded")
}

impl Visit<'_> {
    /// The words of a posted form, for a page that cannot show that form again.
    pub fn salvaged(&self) -> maud::Markup {
        let is_posted = self.http.method() == Method::POST && self.is_from_this_site();
        hotpod_layout::refill::salvaged(self.stated().filter(|_| is_posted))
    }

    /// The fields that say what the form is to do. The others differ between two copies of it.
    fn stated(&self) -> impl Iterator<Item = (&String, &String)> {
        self.fields.iter().filter(|(name, _)| {
            !["csrf", once::MARK, once::CREDITS_KEY].contains(&name.as_str())
                && !name.starts_with(confirm::PREFIX)
        })
    }
}

pub async fn post(visit: &Visit<'_>, audience: Audience, page: Page) -> Answer {
    match confirm::interpose(visit) {
        Some(answer) => answer,
        None => once::act(visit, audience, page).await,
    }
}

/// Hands to the next page what [`Visit::back`] left in a redirect.
pub async fn carry_over(visit: &Visit<'_>, answer: Answer) -> Answer {
    let mut response = answer?;
    let typed = response.extensions_mut().remove::<Typed>();
    let flash = match typed {
        Some(typed) => Some(typed.remember(visit).await?),
        None => response.extensions_mut().remove::<Flash>(),
    };
    match flash {
        Some(flash) => visit.with_flash(response, &flash),
        None => Ok(response),
    }
}
