//! The Ed25519 key that signs this computer's deliveries.

use std::io;

use hotpod_cells::{Signer, manifest_message, registration_message};
use hotpod_client::{Market, Repeat};
use hotpod_home::Home;
use hotpod_market::cell_key::{CellKeyAnswer, Challenge, KeyKind, Signature};
use hotpod_market::manifest::Manifest;
use hotpod_primitives::{Digest, Salt};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Result;

/// A registered key, as it is saved.
#[derive(Serialize, Deserialize)]
pub struct OwnKey {
    pub key_id: String,
    pub(crate) seed: Salt,
}

pub(crate) fn signer(seed: &Salt) -> Result<Signer> {
    Ok(Signer::from_seed(&seed.0).map_err(io::Error::other)?)
}

/// The name of the key's file. Each site has a key of its own.
fn file_of(market: &Market) -> String {
    format!("cell-key-{:.12}.json", Digest::of(market.0.url()))
}

impl OwnKey {
    pub fn saved(home: &Home, market: &Market) -> Result<Option<Self>> {
        Ok(home.read(&file_of(market))?)
    }

    pub fn forget(home: &Home, market: &Market) {
        home.remove(&file_of(market));
    }

    /// Makes a key, registers it and saves it.
    pub fn register(
        home: &Home,
        market: &Market,
        name: Option<String>,
    ) -> Result<(Self, CellKeyAnswer)> {
        let seed = Salt(hotpod_random::bytes()?);
        let signer = signer(&seed)?;
        let Challenge { challenge, provider_id, .. } =
            market.post("v1/cell-keys/challenge", &json!({}), Repeat::Safe)?;
        let signature = signer.sign(&registration_message(&provider_id.to_string(), &challenge));
        let body = json!({ "public_key": signer.key(), "challenge": challenge, "signature": signature, "name": name });
        let made: CellKeyAnswer = market.post("v1/cell-keys", &body, Repeat::Never)?;
        let own = Self { key_id: made.key.key_id.clone(), seed };
        home.write(&file_of(market), &own)?;
        Ok((own, made))
    }

    /// The fingerprint as this computer works it out, for a person to compare with the site's.
    pub fn fingerprint(&self) -> Result<String> {
        Ok(signer(&self.seed)?.key().fingerprint().to_string())
    }

    /// Signs a manifest. Its hash is computed here, so the site cannot have anything else signed.
    pub fn sign(&self, manifest: &Manifest) -> Result<Signature> {
        Ok(Signature {
            kind: KeyKind::Ed25519,
            key_id: self.key_id.clone(),
            manifest_sha256: manifest.sha256,
            signature: signer(&self.seed)?.sign(&manifest_message(&manifest.sha256)),
            authenticator_data: None,
            client_data_json: None,
        })
    }
}
