//! The operators' queues, and their flags on providers and accounts. Each act is logged with its reason.

use hotpod_market::admin::{
    AccountFlags, DeclineBody, DeclinedRequest, LinkBody, PlatformBody, ProviderFlags, Trader,
};
use hotpod_market::answers::{
    CreditRequests, ManagedAccount, ManagedAccounts, ManagedProvider, ManagedProviders, Orders,
    Platforms,
};
use hotpod_market::document::reason;
use hotpod_market::provider::Platform;
use hotpod_market::turn::Actor;
use hotpod_market::{Id, OrderTurn, Refusal, Time, timestamp};
use hotpod_primitives::Login;
use hotpod_store::{Tx, Whose};

use super::directory::ListedProvider;
use super::save::{load, save};
use super::{Moment, PAGE, Sent, Who, credits, trader};
use crate::lists::has_more;
use crate::{App, Result};

pub(crate) fn log(tx: &mut Tx, who: &Who, did: &str, why: &str, now: Time) -> Result<()> {
    let with = if matches!(who, Who::AdminToken) { ", with the market's admin token" } else { "" };
    Ok(tx.audit(who.account().ok(), &format!("{did}{with}: {why}"), timestamp(now))?)
}

/// Sets each flag that was sent, and lists those for the log.
fn set<const N: usize>(flags: [(&str, &mut bool, Option<bool>); N]) -> Result<String> {
    let names = flags.each_ref().map(|(name, ..)| *name).join("`, `");
    let sent = flags.into_iter().filter_map(|(name, flag, sent)| {
        *flag = sent?;
        Some(format!("{name}={flag}"))
    });
    let said = Vec::from_iter(sent).join(", ");
    if said.is_empty() {
        return Err(Refusal::field("body", format!("must set one of `{names}`")).into());
    }
    Ok(said)
}

fn managed(entry: &ListedProvider) -> ManagedProvider {
    let provider = &entry.provider;
    ManagedProvider {
        account: provider.owner.login.clone(),
        related: provider.related,
        provider: entry.own_card(),
    }
}

fn managed_account(tx: &mut Tx, account: Trader, now: Time) -> Result<ManagedAccount> {
    let login = &account.account;
    let (earnings_units, payable_units) = credits::earnings(tx, login, now)?;
    Ok(ManagedAccount {
        links: tx.links_of(login)?,
        balance: tx.wallet(login)?,
        earnings_units,
        payable_units,
        account,
    })
}

impl App {
    /// By slug, from the one `after`.
    pub async fn managed_providers(
        &self,
        who: &Who,
        listed: Option<bool>,
        after: &str,
    ) -> Result<ManagedProviders> {
        who.require_admin()?;
        let directory = self.directory().await?;
        let fitting = directory.entries().filter(|ListedProvider { provider, .. }| {
            provider.profile.slug.as_str() > after
                && listed.is_none_or(|listed| listed == provider.listed)
        });
        let mut providers = fitting.take(PAGE + 1).map(managed).collect();
        Ok(ManagedProviders { has_more: has_more(&mut providers, PAGE), providers })
    }

    pub async fn managed_accounts(&self, who: &Who, after: String) -> Result<ManagedAccounts> {
        who.require_admin()?;
        let now = self.market_now();
        self.store
            .scan(move |tx| {
                let mut traders = tx.traders_after(&after, PAGE + 1)?;
                let has_more = has_more(&mut traders, PAGE);
                let accounts = traders.into_iter().map(|trader| managed_account(tx, trader, now));
                Ok(ManagedAccounts { accounts: accounts.collect::<Result<_>>()?, has_more })
            })
            .await
    }

    pub async fn disputed_orders(&self, who: &Who) -> Result<Orders> {
        who.require_admin()?;
        let mut deals = self.store.scan(|tx| tx.disputed_deals(PAGE + 1)).await?;
        Ok(Orders {
            has_more: has_more(&mut deals, PAGE),
            orders: deals.into_iter().map(|deal| deal.order).collect(),
        })
    }

    /// The orders that an operator may mean by an id, or by the eight digits of it that pages show.
    pub async fn find_orders(&self, who: &Who, typed: &str) -> Result<Orders> {
        who.require_admin()?;
        let typed = typed.trim().to_owned();
        let find = move |tx: &mut Tx| -> Result<_> {
            match (typed.parse(), u32::from_str_radix(&typed, 16)) {
                (Ok(id), _) => Ok(Vec::from_iter(tx.deal(id)?)),
                (_, Ok(digits)) if typed.len() == 8 => Ok(tx.deals_starting(digits, PAGE)?),
                _ => {
                    Err(Refusal::field("id", "must be an order's id, or its first 8 characters")
                        .into())
                }
            }
        };
        let orders =
            Vec::from_iter(self.store.scan(find).await?.into_iter().map(|deal| deal.order));
        if orders.is_empty() {
            return Err(Refusal::OrderNotFound.into());
        }
        Ok(Orders { orders, has_more: false })
    }

    pub async fn credit_requests(&self, who: &Who) -> Result<CreditRequests> {
        who.require_admin()?;
        Ok(CreditRequests { requests: self.store.scan(|tx| tx.credit_requests(PAGE)).await? })
    }

    /// `act` gives its answer, what it did and why.
    pub(crate) async fn manage<T: Send + 'static>(
        &self,
        who: &Who,
        act: impl FnOnce(&mut Tx, Moment) -> Result<(T, String, String)> + Send + 'static,
    ) -> Result<T> {
        who.require_admin()?;
        let who = who.clone();
        self.trade(move |tx, moment| {
            let now = moment.now;
            let (answer, did, why) = act(tx, moment)?;
            log(tx, &who, &did, &why, now).map(|()| answer)
        })
        .await
    }

    pub async fn decline_credit_request(
        &self,
        who: &Who,
        account: Login,
        body: DeclineBody,
    ) -> Result<CreditRequests> {
        self.manage(who, move |tx, Moment { now, .. }| {
            let why = reason(&body.reason)?;
            let request = tx.credit_request(&account)?.ok_or(Refusal::NotFound)?;
            if body.credit_request_id.is_some_and(|id| Some(id) != request.credit_request_id) {
                return Err(Refusal::CreditRequestReplaced.into());
            }
            tx.remove_credit_request(&account)?;
            let declined =
                DeclinedRequest { units: request.units, reason: why.clone(), declined_at: now };
            tx.set_declined_credit_request(&account, Some(&declined))?;
            Ok(((), format!("declined {account}'s request for credits"), why))
        })
        .await?;
        self.credit_requests(who).await
    }

    pub async fn add_platform(&self, who: &Who, body: PlatformBody) -> Result<Platforms> {
        self.manage(who, move |tx, _| {
            let why = reason(&body.reason)?;
            let id = Platform::labelled(&body.label).platform_id;
            let is_new =
                !id.is_empty() && tx.platforms()?.iter().all(|known| known.platform_id != id);
            if !is_new {
                return Err(Refusal::field(
                    "label",
                    "must have a letter or digit, and differ from every platform's",
                )
                .into());
            }
            tx.add_platform(&body.label)?;
            Ok((
                Platforms { platforms: tx.platforms()? },
                format!("added the platform {}", &*body.label),
                why,
            ))
        })
        .await
    }

    /// `named` is the provider's id or its slug.
    pub async fn flag_provider(
        &self,
        who: &Who,
        named: &str,
        body: Sent<ProviderFlags>,
    ) -> Result<ManagedProvider> {
        let id = named.parse::<Id>().ok();
        let slug = named.parse().or(Err(Refusal::ProviderNotFound))?;
        let flagged = self.manage(who, move |tx, _| {
            let mut provider = tx
                .provider(id.map_or(Whose::Slug(&slug), Whose::Id))?
                .ok_or(Refusal::ProviderNotFound)?;
            let body = body?;
            let why = reason(&body.reason)?;
            if body.listed == Some(true) && tx.is_suspended(&provider.owner.login)? {
                return Err(Refusal::ProviderSuspended.into());
            }
            let said = set([
                ("listed", &mut provider.listed, body.listed),
                ("verified", &mut provider.verified, body.verified),
                ("related", &mut provider.related, body.related),
            ])?;
            tx.save_provider(&provider)?;
            if body.related.is_some() {
                tx.touch_all_providers()?;
            }
            let did = format!("set {said} on the provider {}", provider.profile.slug);
            Ok((provider, did, why))
        });
        let provider = flagged.await?;
        let now = self.market_now();
        Ok(managed(&self.store.scan(move |tx| ListedProvider::alone(tx, provider, now)).await?))
    }

    pub async fn flag_account(
        &self,
        who: &Who,
        login: Login,
        body: Sent<AccountFlags>,
    ) -> Result<ManagedAccount> {
        self.manage(who, move |tx, Moment { now, mut randomness }| {
            let mut account = trader(tx, &login, &mut randomness)?;
            let body = body?;
            let why = reason(&body.reason)?;
            let was_frozen = account.frozen;
            let said = set([
                ("frozen", &mut account.frozen, body.frozen),
                ("auditor", &mut account.auditor, body.auditor),
                ("operator_owned", &mut account.operator_owned, body.operator_owned),
            ])?;
            tx.save_trader(&account)?;
            if body.operator_owned.is_some() || body.frozen.is_some() {
                tx.touch_all_providers()?;
            }
            if was_frozen && !account.frozen {
                for order in tx.orders_awaiting(&login)? {
                    let mut turn = OrderTurn::new(load(tx, order)?, Actor::System, now, randomness);
                    tx.undecided_units(order)?
                        .into_iter()
                        .for_each(|unit| drop(turn.restart_window(unit)));
                    save(tx, &mut turn, None)?;
                    randomness = turn.randomness;
                }
            }
            Ok((
                managed_account(tx, account, now)?,
                format!("set {said} on the account {login}"),
                why,
            ))
        })
        .await
    }

    /// The answer is of the first account.
    pub async fn link_accounts(&self, who: &Who, body: LinkBody) -> Result<ManagedAccount> {
        self.manage(who, move |tx, Moment { now, mut randomness }| {
            let why = reason(&body.reason)?;
            let [one, other] = &body.accounts;
            if one == other {
                return Err(Refusal::field("accounts", "must be two different accounts").into());
            }
            let account = trader(tx, one, &mut randomness)?;
            let _ = trader(tx, other, &mut randomness)?;
            let linked = body.linked != Some(false);
            tx.set_link(&body.accounts, linked)?;
            tx.touch_all_providers()?;
            let did = format!("{} {one} and {other}", if linked { "linked" } else { "unlinked" });
            Ok((managed_account(tx, account, now)?, did, why))
        })
        .await
    }
}
