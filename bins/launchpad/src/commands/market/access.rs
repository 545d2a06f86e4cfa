//! Which market the commands speak to, with which key, and about which order.

use std::io::{self, IsTerminal, Read};

use hotpod_client::{Client, Market};
use hotpod_market::Id;
use hotpod_market::answers::{Credits, Orders};
use hotpod_market::key::PREFIX;
use serde_json::{Value, json};

use crate::context::{Context, variable};
use crate::failure::{Failure, Outcome};
use crate::home::SavedLogin;

const SAVED: &str = "market.json";

/// The market, with a key if there is one. A saved key is sent only to the site that it is for.
pub fn anyone(context: &Context) -> Outcome<Market> {
    let saved: Option<SavedLogin> = context.home().ok().and_then(|home| home.read(SAVED).ok()?);
    let site = context.site_or(saved.as_ref().map(|saved| saved.url.as_str()))?;
    let own = saved.filter(|saved| saved.url == site.url()).map(|saved| saved.key);
    Ok(Market(Client::new(site.url(), variable("LATENT_API_KEY").or(own).as_deref())?))
}

pub fn keyed(context: &Context) -> Outcome<Market> {
    let market = anyone(context)?;
    if market.0.key().is_none() {
        let hint = format!(
            "Make one at {}/market/keys. Then set LATENT_API_KEY, or run `launchpad market login`.",
            market.0.url()
        );
        return Err(Failure::usage("This command needs a market key (vc_…).").hint(hint));
    }
    Ok(market)
}

/// Save a market key for this site, from a prompt or from standard input
#[derive(clap::Args)]
pub struct Login {}

pub fn login(context: &Context, _: Login) -> Outcome {
    let url = anyone(context)?.0.url().to_owned();
    let typed = if !io::stdin().is_terminal() {
        let mut bytes = vec![];
        io::stdin().take(4096).read_to_end(&mut bytes)?;
        hotpod_pods::text::decode(&bytes)
            .map_err(|why| Failure::refused("bad_file", format!("The key {why}.")))?
    } else if context.ui.is_live() {
        context.ui.note(format_args!("Paste a key from {url}/market/keys. It is not shown."));
        console::Term::stderr().read_secure_line()?
    } else {
        String::new()
    };
    let key = typed.trim().to_owned();
    if !key.starts_with(PREFIX) {
        return Err(Failure::usage("A market key starts with vc_.")
            .hint(format!("Make one at {url}/market/keys, and send it to standard input.")));
    }
    match Market(Client::new(&url, Some(&key))?).get::<Credits>("v1/credits").map_err(Failure::from)
    {
        Err(failure) if failure.code != "forbidden_scope" => return Err(failure),
        _ => context.home()?.write(SAVED, &SavedLogin { url: url.clone(), key })?,
    }
    if variable("LATENT_API_KEY").is_some() {
        context.ui.warn("LATENT_API_KEY is set, and is used in place of the saved key.");
    }
    context.ui.result(&json!({ "url": url }), || format!("Saved the key for {url}."))
}

/// Forget the saved market key
#[derive(clap::Args)]
pub struct Logout {}

pub fn logout(context: &Context, _: Logout) -> Outcome {
    context.home()?.remove(SAVED);
    let said = "No key is saved now. It works elsewhere until you revoke it on the site.";
    context.ui.result(&Value::Object(Default::default()), || said)
}

#[derive(clap::Args)]
pub struct OrderName {
    /// The order's id, or its first 8 characters or more
    pub order: String,
}

impl OrderName {
    pub fn open(&self, context: &Context) -> Outcome<(Market, Id)> {
        let market = keyed(context)?;
        let id = self.find(&market)?;
        Ok((market, id))
    }

    fn find(&self, market: &Market) -> Outcome<Id> {
        let start = self.order.trim().to_ascii_lowercase();
        if let Ok(id) = start.parse() {
            return Ok(id);
        }
        let listed = "`launchpad market orders` lists them.";
        if start.len() < 8 || !start.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
            return Err(
                Failure::usage(format!("{:?} is not an order's id.", self.order)).hint(listed)
            );
        }
        let mut found = std::collections::BTreeSet::new();
        for role in ["buyer", "provider"] {
            let Orders { orders, .. } = market.get(&format!("v1/orders?role={role}"))?;
            let ids = orders.iter().map(|order| order.order_id);
            found.extend(ids.filter(|id| id.to_string().starts_with(&start)));
        }
        match (found.pop_first(), found.is_empty()) {
            (Some(id), true) => Ok(id),
            (Some(_), false) => Err(Failure::usage(format!("Several orders start with {start}."))
                .hint("Give the whole id.")),
            (None, _) => Err(Failure::refused(
                "order_not_found",
                format!("None of your latest orders starts with {start}."),
            )
            .hint(format!("Give an older one's whole id. {listed}"))),
        }
    }
}
