//! A form that was not acted on, on its way back to the person as they typed it.

use std::collections::HashMap;

use actix_web::http::StatusCode;
use hotpod_app::{Failure, FormKey, Result};
use hotpod_layout::refill::{Fault, Sent, refill};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::words;
use crate::answer::status_of;
use crate::visit::{Flash, Visit};

/// Why a form was refused.
#[derive(Serialize, Deserialize)]
pub struct Refusal {
    message: String,
    field: Option<String>,
    is_mistyped: bool,
}

impl Refusal {
    pub fn of(failure: &Failure) -> Self {
        Self {
            message: words::words(failure),
            field: words::field(failure).map(String::from),
            is_mistyped: status_of(failure) == StatusCode::BAD_REQUEST,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Typed {
    action: String,
    fields: HashMap<String, String>,
    /// None if the person was asked to confirm, and said no.
    refusal: Option<Refusal>,
}

/// A session has one such form at a time: it may be too large for a cookie.
fn key(visit: &Visit) -> FormKey {
    FormKey::from_secret(&visit.seal("typed"))
}

impl Typed {
    pub fn of(visit: &Visit, refusal: Option<Refusal>) -> Self {
        let fields = visit.stated().map(|(name, text)| (name.clone(), text.clone())).collect();
        Self { action: visit.http.path().into(), fields, refusal }
    }

    /// Keeps it across a redirect. The flash tells the next page to fetch it.
    pub(super) async fn remember(self, visit: &Visit<'_>) -> Result<Flash> {
        if visit.session.is_some() {
            visit.app.remember_form(key(visit), &self).await?;
        }
        Ok(Flash { refills: true, ..Flash::default() })
    }

    pub async fn recall(visit: &Visit<'_>) -> Result<Option<Self>> {
        match visit.flash() {
            Some(Flash { refills: true, .. }) => visit.app.recall_form(key(visit)).await,
            _ => Ok(None),
        }
    }

    /// A page's content, with this form filled in and its error shown.
    pub fn shown_in(&self, content: &Markup) -> Markup {
        let fault = self.refusal.as_ref().map(|refusal| Fault {
            message: &refusal.message,
            field: refusal.field.as_deref(),
            is_mistyped: refusal.is_mistyped,
        });
        let sent = Sent { action: &self.action, fields: &self.fields };
        let (content, says) = refill(content, &sent, &fault.unwrap_or_default());
        html! { @if self.refusal.is_some() { div.notice.bad role="alert" { (says) } } (content) }
    }
}
