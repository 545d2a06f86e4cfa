//! `hotpod-server admin key`, `credits` and `provider`: enough to open a market without a browser.

use clap::Subcommand;
use hotpod_app::market::Who;
use hotpod_app::{App, Result};
use hotpod_market::credits::MoveKind;
use hotpod_market::document::Request;
use hotpod_primitives::{Login, Slug};
use serde_json::{Value, json};

const USUAL_REASON: &str = "no reason was given";

#[derive(Subcommand)]
pub enum Key {
    /// Makes a market key, and shows it once
    Add {
        login: Login,
        /// Of read, order and keys
        #[arg(long, value_name = "SCOPE,…", value_delimiter = ',', default_value = "read")]
        scopes: Vec<String>,
        #[arg(long, value_name = "TEXT")]
        name: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Credits {
    /// Adds to an account's available credits
    Grant {
        login: Login,
        credits: i64,
        /// For the audit log, and the account's billing page
        #[arg(long, value_name = "TEXT", default_value = "granted by the operator")]
        reason: String,
        /// Running again with the same key grants nothing more
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Provider {
    /// Puts a provider in the directory, so that it can be ordered from
    ListPublicly {
        slug: Slug,
        #[arg(long)]
        undo: bool,
        /// For the audit log
        #[arg(long, value_name = "TEXT", default_value = USUAL_REASON)]
        reason: String,
    },
}

impl Key {
    pub async fn run(self, app: &App) -> Result<Value> {
        let Self::Add { login, scopes, name } = self;
        let scopes = Vec::from_iter(scopes.iter().map(|scope| scope.trim()));
        let body = Request::read(&json!({ "scopes": scopes, "name": name }))?;
        let says = format!("made a market key for {login}, with the scopes {}", scopes.join(", "));
        let made =
            app.add_market_key(&Who::Session { account: login, operator: false }, body).await?;
        let answer = json!({ "key": made.key, "key_id": made.api_key.key_id, "scopes": made.api_key.scopes });
        crate::admin::audited(app, answer, says).await
    }
}

impl Credits {
    pub async fn run(self, app: &App) -> Result<Value> {
        let Self::Grant { login, credits, reason, idempotency_key } = self;
        let once = idempotency_key
            .unwrap_or_else(|| format!("command {} {}", app.now(), std::process::id()));
        let body = json!({ "account": login, "units": credits, "reason": reason, "idempotency_key": once });
        let moved =
            app.move_credits(&Who::CommandLine, MoveKind::Grant, Request::read(&body)?).await?;
        Ok(
            json!({ "login": login, "created": moved.created, "available_units": moved.balance.available_units }),
        )
    }
}

impl Provider {
    pub async fn run(self, app: &App) -> Result<Value> {
        let Self::ListPublicly { slug, undo, reason } = self;
        let body = Request::read(&json!({ "listed": !undo, "reason": reason }));
        app.flag_provider(&Who::CommandLine, slug.as_str(), body).await?;
        Ok(json!({ "slug": slug, "listed": !undo }))
    }
}
