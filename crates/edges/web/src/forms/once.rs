//! A form that is sent twice acts once, and gets the same answer.
//!
//! Each showing of a page gives its forms a random mark. Two posts are the same if they have the
//! same session, mark, address and fields.

use std::collections::BTreeMap;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{LOCATION, SET_COOKIE};
use hotpod_app::FormKey;
use hotpod_layout::forms::hidden;
use maud::{Markup, PreEscaped};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Typed;
use crate::answer::{Answer, see_other};
use crate::visit::{Audience, Flash, Page, Visit};

pub const MARK: &str = "once";
/// The market's own field against repeats, which each form that moves credits has.
pub const CREDITS_KEY: &str = "idempotency_key";

/// Where a form's mark goes. It is filled in last, so that a part of a page can be kept.
pub fn blank_mark() -> Markup {
    hidden(MARK, "")
}

pub fn marked(page: Markup, mark: &str) -> Markup {
    let blank = blank_mark().0;
    if page.0.contains(&blank) {
        PreEscaped(page.0.replace(&blank, &hidden(MARK, mark).0))
    } else {
        page
    }
}

/// The redirect that ends a form which took effect.
#[derive(Serialize, Deserialize)]
struct Outcome {
    location: String,
    cookies: Vec<String>,
    flash: Option<Flash>,
}

impl Outcome {
    fn of(response: &HttpResponse) -> Option<Self> {
        if response.status() != StatusCode::SEE_OTHER || response.extensions().contains::<Typed>() {
            return None;
        }
        let lines = |name| {
            response.headers().get_all(name).filter_map(|line| line.to_str().ok()).map(String::from)
        };
        Some(Self {
            location: lines(LOCATION).next()?,
            cookies: lines(SET_COOKIE).collect(),
            flash: response.extensions().get().cloned(),
        })
    }

    fn repeat(self) -> HttpResponse {
        let mut response = see_other(self.location);
        for cookie in self.cookies.into_iter().filter_map(|cookie| cookie.try_into().ok()) {
            response.headers_mut().append(SET_COOKIE, cookie);
        }
        if let Some(flash) = self.flash {
            response.extensions_mut().insert(Flash { repeated: true, ..flash });
        }
        response
    }
}

/// With no script, Back gives a form a new mark. So one that moves credits is also known by its
/// fields alone, and asks before it acts a second time.
async fn act_unless_alike(visit: &Visit<'_>, page: Page, alike: Option<FormKey>) -> Answer {
    if let Some(alike) = alike
        && !visit.is_confirmed()
        && visit.app.recall_form::<()>(alike).await?.is_some()
    {
        let question = "Do this a second time? Within the last day you sent this form with the same values, and it took effect.";
        return visit.confirm(question, "Yes, do it again");
    }
    page(visit).await
}

pub async fn act(visit: &Visit<'_>, audience: Audience, page: Page) -> Answer {
    let mark = visit.text(MARK);
    if mark.is_empty() {
        return page(visit).await;
    }
    // Signing in changes the session between one click and the next.
    let session = if audience == Audience::Door { "" } else { &visit.secret };
    let fields = BTreeMap::from_iter(visit.stated());
    let key_with =
        |mark| FormKey::from_secret(&json!([session, mark, visit.path(), fields]).to_string());
    let key = key_with(mark);
    let alike = visit.fields.contains_key(CREDITS_KEY).then(|| key_with(""));
    if let Some(earlier) = visit.app.claim_form::<Outcome>(key).await? {
        return Ok(earlier.repeat());
    }
    let answer = act_unless_alike(visit, page, alike).await;
    let saved = async {
        let Some(outcome) = answer.as_ref().ok().and_then(Outcome::of) else {
            return visit.app.forget_form(key).await;
        };
        visit.app.remember_form(key, &outcome).await?;
        match alike {
            Some(alike) => visit.app.remember_form(alike, &()).await,
            None => Ok(()),
        }
    };
    // This copy still gets its answer, which may hold a secret that is shown only once.
    if let Err(failure) = saved.await {
        tracing::warn!(%failure, "a form's answer was not saved");
    }
    answer
}
