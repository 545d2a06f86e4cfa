//! Which user of a sign-in provider each account is connected to.

use super::prelude::*;
use crate::schema::identities;

/// A user of GitHub or of an OpenID Connect provider.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    /// `github`, or an issuer's address.
    pub provider: String,
    /// The provider's id for the user, which never changes hands.
    pub subject: String,
    /// What the provider last called the user. It is only ever shown.
    pub name: String,
}

impl Tx<'_> {
    pub fn account_of(&mut self, identity: &Identity) -> Result<Option<Login>> {
        let found = identities::table.find((&identity.provider, &identity.subject));
        let account = found.select(identities::account);
        query!(self, |c| account.get_result::<String>(c).optional())?.map(parse).transpose()
    }

    pub fn identity(&mut self, account: &Login, provider: &str) -> Result<Option<Identity>> {
        let own = identities::table
            .filter(identities::account.eq(account.as_str()).and(identities::provider.eq(provider)))
            .select((identities::subject, identities::name));
        let row = query!(self, |c| own.get_result::<(String, String)>(c).optional())?;
        Ok(row.map(|(subject, name)| Identity { provider: provider.into(), subject, name }))
    }

    /// Connects an account to a user, or notes the new name of one that is connected.
    pub fn save_identity(&mut self, account: &Login, identity: &Identity) -> Result<()> {
        let name = identities::name.eq(&identity.name);
        let row = (
            identities::provider.eq(&identity.provider),
            identities::subject.eq(&identity.subject),
            identities::account.eq(account.as_str()),
            name,
        );
        let key = (identities::provider, identities::subject);
        query!(self, |c| {
            insert_into(identities::table)
                .values(row)
                .on_conflict(key)
                .do_update()
                .set(name)
                .execute(c)
        })
        .map(drop)
    }

    pub fn remove_identity(&mut self, identity: &Identity) -> Result<()> {
        let found = identities::table.find((&identity.provider, &identity.subject));
        query!(self, |c| delete(found).execute(c)).map(drop)
    }
}
