//! Making, using and revoking `vc_` keys.

use hotpod_market::answers::{KeyAnswer, Keys, NewKey};
use hotpod_market::key::{Key, KeyBody, PREFIX};
use hotpod_market::{Id, Refusal};
use hotpod_primitives::{Digest, Login};

use super::{Moment, Who, trader};
use crate::{App, Result, random};

/// So that a key which leaks cannot make another.
pub(crate) fn signed_in(who: &Who) -> Result<Login> {
    if who.key().is_some() {
        return Err(Refusal::SessionRequired.into());
    }
    who.account().cloned()
}

impl App {
    /// Every request asks the database, so a revoked key fails on its next use.
    pub async fn identify_trader(&self, secret: &str) -> Result<Who> {
        if !secret.starts_with(PREFIX) {
            return Err(Refusal::ApiKeyRequired.into());
        }
        let hash = Digest::of(secret);
        let now = self.market_now();
        let found = self.store.peek(move |tx| tx.market_key(hash)).await?;
        let (account, key) =
            found.filter(|(_, key)| key.is_active(now)).ok_or(Refusal::Unauthorized)?;
        Ok(Who::Key(account, key.into()))
    }

    /// Newest first.
    pub async fn market_keys(&self, who: &Who) -> Result<Keys> {
        let account = signed_in(who)?;
        let now = self.market_now();
        let mut keys = self.store.peek(move |tx| tx.market_keys_of(&account)).await?;
        keys.sort_by_key(|key| (!key.is_active(now), -key.created_at, key.key_id));
        keys.truncate(self.settings.market.keys_per_account + super::PAGE);
        Ok(Keys { keys })
    }

    pub async fn add_market_key(&self, who: &Who, body: KeyBody) -> Result<NewKey> {
        let account = signed_in(who)?;
        let most = self.settings.market.keys_per_account;
        let (secret, hash) = random::secret(PREFIX)?;
        self.trade(move |tx, Moment { now, mut randomness }| {
            let key = Key::new(randomness.id(), &secret, body, now)?;
            let active =
                tx.market_keys_of(&account)?.iter().filter(|key| key.is_active(now)).count();
            Refusal::room_for(active, most, "active keys: revoke one first")?;
            trader(tx, &account, &mut randomness)?;
            tx.add_market_key(&account, hash, &key)?;
            Ok(NewKey { key: secret, api_key: key })
        })
        .await
    }

    pub async fn revoke_market_key(&self, who: &Who, id: Id) -> Result<KeyAnswer> {
        let account = signed_in(who)?;
        self.trade(move |tx, moment| {
            let own = tx.market_keys_of(&account)?.into_iter().find(|key| key.key_id == id);
            let mut key = own.ok_or(Refusal::KeyNotFound)?;
            key.revoked_at.get_or_insert(moment.now);
            tx.save_market_key(&key)?;
            Ok(KeyAnswer { api_key: key })
        })
        .await
    }
}
