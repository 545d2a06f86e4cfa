//! An account's own provider profile and listings.

use hotpod_market::answers::{ListingAnswer, Listings, OwnProvider, Platforms};
use hotpod_market::document::Patch;
use hotpod_market::provider::{Offer, Profile, Provider};
use hotpod_market::{Id, Refusal};
use hotpod_primitives::Login;
use hotpod_store::{Tx, Whose};

use super::{Moment, Sent, Who, trader};
use crate::{App, Result};

pub(crate) fn own(tx: &mut Tx, account: &Login) -> Result<Provider> {
    Ok(tx.provider(Whose::Account(account))?.ok_or(Refusal::ProviderNotFound)?)
}

impl App {
    pub async fn platforms(&self) -> Result<Platforms> {
        Ok(Platforms { platforms: self.store.peek(|tx| tx.platforms()).await? })
    }

    pub async fn own_provider(&self, who: &Who) -> Result<OwnProvider> {
        let account = who.account()?;
        let directory = self.directory().await?;
        let entry = directory.entries().find(|entry| entry.provider.owner.login == *account);
        Ok(OwnProvider { provider: entry.ok_or(Refusal::ProviderNotFound)?.own_card() })
    }

    pub async fn own_listings(&self, who: &Who) -> Result<Listings> {
        let account = who.account()?.clone();
        Ok(Listings { listings: self.store.peek(move |tx| own(tx, &account)).await?.listings })
    }

    pub async fn own_listing(&self, who: &Who, id: Id) -> Result<ListingAnswer> {
        let found = self
            .own_listings(who)
            .await?
            .listings
            .into_iter()
            .find(|listing| listing.listing_id == id);
        Ok(ListingAnswer { listing: found.ok_or(Refusal::ListingNotFound)? })
    }

    /// It stays out of the directory until an operator lists it.
    pub async fn add_provider(&self, who: &Who, profile: Profile) -> Result<OwnProvider> {
        let account = who.account()?.clone();
        self.trade(move |tx, Moment { now, mut randomness }| {
            let owner = trader(tx, &account, &mut randomness)?.party();
            let provider = Provider::new(randomness.id(), owner, profile, &tx.platforms()?, now)?;
            if tx.provider(Whose::Account(&account))?.is_some() {
                return Err(Refusal::ProviderExists.into());
            }
            if tx.provider(Whose::Slug(&provider.profile.slug))?.is_some() {
                return Err(Refusal::SlugTaken.into());
            }
            Ok(tx.save_provider(&provider)?)
        })
        .await?;
        self.own_provider(who).await
    }

    async fn change_provider<T: Send + 'static>(
        &self,
        who: &Who,
        change: impl FnOnce(&mut Tx, &mut Provider, Moment) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let account = who.account()?.clone();
        self.trade(move |tx, moment| {
            let mut provider = own(tx, &account)?;
            let answer = change(tx, &mut provider, moment)?;
            tx.save_provider(&provider)?;
            Ok(answer)
        })
        .await
    }

    pub async fn edit_provider(&self, who: &Who, patch: Sent<Patch>) -> Result<OwnProvider> {
        self.change_provider(who, |tx, provider, _| Ok(provider.edit(patch?, &tx.platforms()?)?))
            .await?;
        self.own_provider(who).await
    }

    pub async fn add_listing(&self, who: &Who, offer: Sent<Offer>) -> Result<ListingAnswer> {
        self.change_provider(who, |tx, provider, mut moment| {
            let listing = provider.list(moment.randomness.id(), offer?)?;
            tx.add_listing(provider.provider_id, listing.listing_id)?;
            Ok(ListingAnswer { listing })
        })
        .await
    }

    pub async fn remove_listing(&self, who: &Who, id: Id) -> Result<ListingAnswer> {
        self.change_provider(who, move |_, provider, _| {
            Ok(ListingAnswer { listing: provider.remove_listing(id)? })
        })
        .await
    }

    pub async fn edit_listing(
        &self,
        who: &Who,
        id: Id,
        patch: Sent<Patch>,
    ) -> Result<ListingAnswer> {
        self.change_provider(who, move |_, provider, _| {
            Ok(ListingAnswer { listing: provider.edit_listing(id, patch)? })
        })
        .await
    }
}
