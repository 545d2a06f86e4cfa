//! Providers, their platforms, and the versions by which a server knows that a card has changed.

use diesel::dsl::{max, sql};
use diesel::sql_types::BigInt;
use hotpod_market::Id;
use hotpod_market::provider::{Platform, Provider};

use super::schema::{listings, platforms, provider_versions as versions, providers};
use crate::queries::prelude::*;

/// The ways to name a provider.
#[derive(Debug, Clone, Copy)]
pub enum Whose<'a> {
    Id(Id),
    Account(&'a Login),
    Slug(&'a Slug),
    Listing(Id),
}

impl Tx<'_> {
    pub fn platforms(&mut self) -> Result<Vec<Platform>> {
        let mut added =
            query!(self, |c| platforms::table.select(platforms::label).load::<String>(c))?;
        added.sort();
        Ok(Platform::all(&added))
    }

    pub fn add_platform(&mut self, label: &str) -> Result<()> {
        query!(self, |c| insert_into(platforms::table)
            .values(platforms::label.eq(label))
            .execute(c))
        .map(drop)
    }

    pub fn provider(&mut self, whose: Whose) -> Result<Option<Provider>> {
        let any = providers::table.select(providers::state);
        match whose {
            Whose::Id(id) => one!(self, any.filter(providers::id.eq(id.to_string()))),
            Whose::Account(login) => one!(self, any.filter(providers::account.eq(login.as_str()))),
            Whose::Slug(slug) => one!(self, any.filter(providers::slug.eq(slug.as_str()))),
            Whose::Listing(id) => {
                let owner = listings::table.find(id.to_string()).select(listings::provider);
                one!(self, any.filter(providers::id.eq_any(owner)))
            }
        }
    }

    pub fn save_provider(&mut self, provider: &Provider) -> Result<()> {
        let fixed = (
            providers::id.eq(provider.provider_id.to_string()),
            providers::account.eq(provider.owner.login.as_str()),
            providers::slug.eq(provider.profile.slug.as_str()),
        );
        upsert!(
            self,
            providers::table,
            providers::id,
            fixed,
            providers::state.eq(encode(provider)?)
        )?;
        let first =
            (versions::provider.eq(provider.provider_id.to_string()), versions::version.eq(0));
        execute!(self, insert_into(versions::table).values(first).on_conflict_do_nothing())?;
        self.touch_provider(provider.provider_id)
    }

    pub fn add_listing(&mut self, provider: Id, listing: Id) -> Result<()> {
        let row =
            (listings::id.eq(listing.to_string()), listings::provider.eq(provider.to_string()));
        query!(self, |c| insert_into(listings::table).values(row).execute(c)).map(drop)
    }

    /// It rises whenever any provider's card may have changed.
    pub fn directory_version(&mut self) -> Result<i64> {
        let latest = versions::table.select(max(versions::version));
        Ok(query!(self, |c| latest.get_result::<Option<i64>>(c))?.unwrap_or(0))
    }

    pub fn touch_provider(&mut self, id: Id) -> Result<()> {
        let next = sql::<BigInt>("COALESCE((SELECT MAX(version) FROM provider_versions), 0) + 1");
        let own = versions::table.find(id.to_string());
        execute!(self, update(own).set(versions::version.eq(next)))
    }

    /// For a change of ties or of rater weights, which any card can depend on.
    pub fn touch_all_providers(&mut self) -> Result<()> {
        self.lock_log()?;
        let next = versions::version.eq(self.directory_version()? + 1);
        query!(self, |c| update(versions::table).set(next).execute(c)).map(drop)
    }

    pub fn providers_changed_since(&mut self, version: i64) -> Result<Vec<Provider>> {
        let changed =
            versions::table.filter(versions::version.gt(version)).select(versions::provider);
        all!(self, providers::table.filter(providers::id.eq_any(changed)).select(providers::state))
    }
}
