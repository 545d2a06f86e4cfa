//! Registering, activating and revoking a provider's cell keys.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64_URL, Engine};
use hotpod_cells::registration_message;
use hotpod_cells::webauthn::{ALGORITHMS, Roots, Site};
use hotpod_market::cell_key::{
    CHALLENGE_LIFETIME, CellKey, CellKeyAnswer, CellKeyBody, CellKeys, Challenge, KeyStatus,
    MOST_KEYS, ProfileBody, SecurityChallenge, SecurityKeyBody,
};
use hotpod_market::provider::Provider;
use hotpod_market::terms::Evidence;
use hotpod_market::{Refusal, Time};
use hotpod_primitives::Login;
use hotpod_store::Tx;
use serde_json::json;

use super::keys::signed_in;
use super::{Moment, Sent, Who};
use crate::settings::Settings;
use crate::{App, Failure, Result};

/// The site as a security key knows it, and the vendors that it trusts.
pub(crate) struct RelyingParty {
    host: String,
    origin: String,
    /// Browsers refuse an IP address, and plain HTTP anywhere but on `localhost`.
    is_usable: bool,
    roots: Roots,
}

impl RelyingParty {
    pub fn new(url: &str, settings: &Settings) -> Result<Self> {
        let read = |path: &std::path::PathBuf| {
            let text = std::fs::read_to_string(settings.data.join(path)).ok();
            text.and_then(|text| Roots::from_pem(&text)).ok_or_else(|| {
                Failure::invalid(format!(
                    "`market.attestation_roots`: {} must be a PEM file of root certificates",
                    path.display()
                ))
            })
        };
        let roots = settings.market.attestation_roots.as_ref().map(read).transpose()?;
        let url = url::Url::parse(url).ok();
        let is_usable = |url: &url::Url| {
            let is_local = |name: &str| name.rsplit('.').next() == Some("localhost");
            url.domain().is_some_and(|name| url.scheme() == "https" || is_local(name))
        };
        Ok(Self {
            is_usable: url.as_ref().is_some_and(is_usable),
            host: url.as_ref().and_then(|url| url.host_str()).unwrap_or_default().into(),
            origin: url.map(|url| url.origin().ascii_serialization()).unwrap_or_default(),
            roots: roots.unwrap_or_default(),
        })
    }

    pub fn site(&self) -> Site<'_> {
        Site { id: &self.host, origin: &self.origin }
    }
}

/// A key that was ever revoked stays refused.
pub(super) fn require_new(
    tx: &mut Tx,
    account: &Login,
    fingerprint: hotpod_primitives::Digest,
) -> Result<()> {
    let keys = tx.cell_keys_of(account)?;
    if let Some(same) = keys.iter().find(|key| key.fingerprint == fingerprint) {
        return Err(Refusal::CellKeyExists { key_id: same.key_id.clone() }.into());
    }
    let live = keys.iter().filter(|key| key.status != KeyStatus::Revoked).count();
    Ok(Refusal::room_for(live, MOST_KEYS, "cell keys and robots: revoke one first")?)
}

fn spend_challenge(tx: &mut Tx, account: &Login, challenge: &str, now: Time) -> Result<()> {
    let owner = tx.spend(&format!("challenge {challenge}"), now)?;
    if owner.as_ref() != Some(account) {
        return Err(Refusal::ChallengeInvalid.into());
    }
    Ok(())
}

impl App {
    pub fn takes_security_keys(&self) -> bool {
        self.relying_party.is_usable
    }

    /// What an order's terms can ask for on this site.
    pub fn evidence_taken(&self) -> Evidence {
        let hardware_keys = self.takes_security_keys() && !self.relying_party.roots.is_empty();
        Evidence { custody: self.settings.market.custody, hardware_keys }
    }

    pub async fn cell_key_challenge(&self, who: &Who) -> Result<Challenge> {
        let account = who.account()?.clone();
        self.trade(move |tx, Moment { now, mut randomness }| {
            let provider_id = super::providers::own(tx, &account)?.provider_id;
            let challenge = randomness.nonce();
            let expires_at = now + CHALLENGE_LIFETIME;
            tx.remember(&format!("challenge {challenge}"), account.as_str(), now, expires_at)?;
            let message = registration_message(&provider_id.to_string(), &challenge);
            Ok(Challenge { challenge, provider_id, message, expires_at })
        })
        .await
    }

    pub async fn security_key_challenge(&self, who: &Who) -> Result<SecurityChallenge> {
        let account = signed_in(who)?;
        let Challenge { challenge, provider_id, expires_at, .. } =
            self.cell_key_challenge(who).await?;
        let live =
            self.cell_keys(who).await?.keys.into_iter().filter(|key| key.revoked_at.is_none());
        let known =
            live.filter_map(|key| Some(json!({ "type": "public-key", "id": key.credential?.id })));
        let options = json!({
            "challenge": BASE64_URL.encode(&challenge),
            "rp": { "id": self.relying_party.host, "name": "Hotpod" },
            "user": { "id": BASE64_URL.encode(provider_id.to_string()), "name": account, "displayName": account },
            "pubKeyCredParams": ALGORITHMS.map(|alg| json!({ "type": "public-key", "alg": alg })),
            "excludeCredentials": Vec::from_iter(known),
            "authenticatorSelection": { "residentKey": "discouraged", "userVerification": "discouraged" },
            "attestation": "direct",
            "timeout": CHALLENGE_LIFETIME * 1000,
        });
        Ok(SecurityChallenge { challenge, expires_at, options })
    }

    /// Through an API key it stays pending, so that a leaked one cannot add a trusted key.
    pub async fn add_cell_key(&self, who: &Who, body: CellKeyBody) -> Result<CellKeyAnswer> {
        let challenge = body.challenge.0.clone();
        self.register(who, challenge, |provider, nonce, now| {
            CellKey::proven(nonce, provider.provider_id, body, now)
        })
        .await
    }

    pub async fn add_security_key(
        &self,
        who: &Who,
        body: SecurityKeyBody,
    ) -> Result<CellKeyAnswer> {
        signed_in(who)?;
        let app = self.clone();
        let challenge = body.challenge.0.clone();
        self.register(who, challenge, move |_, nonce, now| {
            CellKey::attested(nonce, body, app.relying_party.site(), &app.relying_party.roots, now)
        })
        .await
    }

    async fn register(
        &self,
        who: &Who,
        challenge: String,
        make: impl FnOnce(&Provider, &str, Time) -> Sent<CellKey> + Send + 'static,
    ) -> Result<CellKeyAnswer> {
        let account = who.account()?.clone();
        let is_signed_in = who.key().is_none();
        self.trade(move |tx, Moment { now, mut randomness }| {
            let provider = super::providers::own(tx, &account)?;
            spend_challenge(tx, &account, &challenge, now)?;
            let mut key = make(&provider, &randomness.nonce(), now)?;
            require_new(tx, &account, key.fingerprint)?;
            if is_signed_in {
                key.activate(now)?;
            }
            tx.save_cell_key(&account, &key)?;
            Ok(CellKeyAnswer { key })
        })
        .await
    }

    /// The revoked last, and otherwise the newest first.
    pub async fn cell_keys(&self, who: &Who) -> Result<CellKeys> {
        let account = who.account()?.clone();
        let mut keys = self.store.peek(move |tx| tx.cell_keys_of(&account)).await?;
        keys.sort_by_key(|key| (key.revoked_at.is_some(), -key.created_at, key.fingerprint));
        keys.truncate(MOST_KEYS + super::PAGE);
        Ok(CellKeys { keys })
    }

    async fn change_cell_key(
        &self,
        account: Login,
        id: &str,
        change: impl FnOnce(&mut Tx, &Login, &mut CellKey, &mut Moment) -> Result<()> + Send + 'static,
    ) -> Result<CellKeyAnswer> {
        let id = id.to_owned();
        self.trade(move |tx, mut moment| {
            let mut key = tx.cell_key(&account, &id)?.ok_or(Refusal::CellKeyNotFound)?;
            change(tx, &account, &mut key, &mut moment)?;
            tx.save_cell_key(&account, &key)?;
            Ok(CellKeyAnswer { key })
        })
        .await
    }

    pub async fn activate_cell_key(&self, who: &Who, id: &str) -> Result<CellKeyAnswer> {
        self.change_cell_key(signed_in(who)?, id, |_, _, key, moment| Ok(key.activate(moment.now)?))
            .await
    }

    pub async fn set_cell_profile(
        &self,
        who: &Who,
        id: &str,
        body: Sent<ProfileBody>,
    ) -> Result<CellKeyAnswer> {
        self.change_cell_key(signed_in(who)?, id, |_, _, key, _| {
            key.profile = body?.profile()?;
            if key.status == KeyStatus::Revoked {
                return Err(Refusal::CellKeyRevoked.into());
            }
            Ok(())
        })
        .await
    }

    /// A robot cannot work without its key, and so is revoked with it.
    pub async fn revoke_cell_key(&self, who: &Who, id: &str) -> Result<CellKeyAnswer> {
        self.change_cell_key(who.account()?.clone(), id, |tx, account, key, moment| {
            key.revoke(moment.now);
            let robot =
                key.cell_id.map(|cell| super::robots::revoke(tx, account, cell, false, moment));
            robot.transpose().map(drop)
        })
        .await
    }
}
