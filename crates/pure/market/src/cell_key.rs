//! Cell keys: how one is registered, and what its signature on a manifest proves.

use hotpod_cells::webauthn::{self, Assertion, Credential, Registration, Site};
use hotpod_cells::{Key, manifest_message, registration_message};
pub use hotpod_inspection::Profile;
use hotpod_primitives::{Digest, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::document::{Request, Text, filled};
use crate::manifest::Manifest;
use crate::terms::Terms;
use crate::{Id, Refusal, Result, Time};

pub const CHALLENGE_LIFETIME: Time = 300;
/// Of one provider, apart from the revoked.
pub const MOST_KEYS: usize = 200;

keywords! {
    pub enum KeyKind {
        Ed25519 = "ed25519",
        /// A security key.
        Webauthn = "webauthn",
    }
}

keywords! {
    pub enum KeyStatus {
        Pending = "pending",
        Active = "active",
        Revoked = "revoked",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CellKey {
    pub key_id: String,
    pub kind: KeyKind,
    pub name: String,
    pub status: KeyStatus,
    pub public_key: String,
    pub fingerprint: Digest,
    /// A security key's id, model and counter.
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub credential: Option<Credential>,
    /// Whether a vendor's root that the operator trusts vouches for its hardware.
    pub attested: bool,
    pub profile: Option<Profile>,
    /// The robot that it belongs to.
    pub cell_id: Option<Id>,
    pub created_at: Time,
    pub activated_at: Option<Time>,
    pub revoked_at: Option<Time>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CellKeyBody {
    pub public_key: Key,
    pub challenge: Text<1, 120>,
    /// Of the challenge's `message`, in base64.
    pub signature: Text<1, 200>,
    #[serde(alias = "label")]
    pub name: Option<Text<0, 80>>,
    pub profile: Option<ProfileBody>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct SecurityKeyBody {
    pub challenge: Text<1, 120>,
    /// The `response` of what `navigator.credentials.create` gave.
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub response: Registration,
    pub name: Option<Text<0, 80>>,
}

/// Each is a video stream's name, or a part of only one. With none, the key has no profile.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CellProfileBody")]
pub struct ProfileBody {
    pub overview: Option<Text<0, 120>>,
    pub wrist: Option<Text<0, 120>>,
    /// Left, then right.
    pub stereo: Option<[Text<1, 120>; 2]>,
}

impl Request for CellKeyBody {}
impl Request for SecurityKeyBody {}
impl Request for ProfileBody {}

impl ProfileBody {
    pub fn profile(self) -> Result<Option<Profile>> {
        let stereo = self.stereo.map(|pair| pair.map(|name| name.0));
        if stereo.as_ref().is_some_and(|[left, right]| left == right) {
            return Err(Refusal::field("stereo", "must name two different streams"));
        }
        let profile =
            Profile { overview: filled(self.overview), wrist: filled(self.wrist), stereo };
        Ok((profile != Profile::default()).then_some(profile))
    }
}

impl CellKey {
    pub fn new(nonce: &str, key: &Key, name: String, now: Time) -> Self {
        Self::pending(nonce, key.to_string(), key.fingerprint(), name, now)
    }

    fn pending(
        nonce: &str,
        public_key: String,
        fingerprint: Digest,
        name: String,
        now: Time,
    ) -> Self {
        Self {
            key_id: format!("ck_{nonce}"),
            kind: KeyKind::Ed25519,
            name,
            status: KeyStatus::Pending,
            public_key,
            fingerprint,
            credential: None,
            attested: false,
            profile: None,
            cell_id: None,
            created_at: now,
            activated_at: None,
            revoked_at: None,
        }
    }

    /// An Ed25519 key whose holder signed the challenge.
    pub fn proven(nonce: &str, provider: Id, body: CellKeyBody, now: Time) -> Result<Self> {
        let message = registration_message(&provider.to_string(), &body.challenge);
        let why = "it is not this key's over the challenge's `message`".into();
        if !body.public_key.signed(&message, &body.signature) {
            return Err(Refusal::BadSignature { why });
        }
        let name = filled(body.name).unwrap_or_else(|| "Cell key".into());
        let profile = body.profile.unwrap_or_default().profile()?;
        Ok(Self { profile, ..Self::new(nonce, &body.public_key, name, now) })
    }

    /// A security key, which was given the challenge's text as its bytes.
    pub fn attested(
        nonce: &str,
        body: SecurityKeyBody,
        site: Site,
        roots: &webauthn::Roots,
        now: Time,
    ) -> Result<Self> {
        let made =
            site.register(&body.response, body.challenge.as_bytes(), roots, crate::timestamp(now));
        let made = made.map_err(|why| Refusal::BadSignature { why: why.to_string() })?;
        let name = filled(body.name).unwrap_or_else(|| "Security key".into());
        let key =
            Self::pending(nonce, made.public_key.clone(), Digest::of(&made.public_key), name, now);
        Ok(Self { kind: KeyKind::Webauthn, attested: made.attested, credential: Some(made), ..key })
    }

    pub fn activate(&mut self, now: Time) -> Result<()> {
        if self.status == KeyStatus::Revoked {
            return Err(Refusal::CellKeyRevoked);
        }
        self.status = KeyStatus::Active;
        self.activated_at.get_or_insert(now);
        Ok(())
    }

    pub fn revoke(&mut self, now: Time) {
        self.status = KeyStatus::Revoked;
        self.revoked_at.get_or_insert(now);
    }

    /// What a valid signature by it shows.
    pub fn proves(&self) -> &'static str {
        match self.kind {
            KeyKind::Ed25519 => "whoever holds the key's file approved this manifest",
            KeyKind::Webauthn if self.attested => {
                "a person touched a security key of a trusted model to approve this manifest"
            }
            KeyKind::Webauthn => {
                "a security key's credential signed this manifest, on an unverified device"
            }
        }
    }

    /// Whether it is the kind of key that the terms ask for.
    pub fn suits(&self, terms: &Terms) -> Result<(), &'static str> {
        if terms.require_hardware_key && !self.attested {
            Err("this order needs a security key whose attestation the site has verified")
        } else if terms.require_physical_checks && self.profile.is_none() {
            Err(
                "this order needs physical checks: give the key a cell profile in the provider console",
            )
        } else {
            Ok(())
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CellSignature")]
pub struct Signature {
    pub kind: KeyKind,
    pub key_id: String,
    pub manifest_sha256: Digest,
    /// In base64.
    pub signature: String,
    /// These two are a security key's.
    #[serde(default, alias = "authenticatorData", skip_serializing_if = "Option::is_none")]
    pub authenticator_data: Option<String>,
    #[serde(default, alias = "clientDataJSON", skip_serializing_if = "Option::is_none")]
    pub client_data_json: Option<String>,
}

/// A signature that held at delivery, with the key to check it by.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "UnitSignature")]
pub struct Signed {
    #[serde(flatten)]
    pub signature: Signature,
    pub public_key: String,
    pub attested: bool,
}

/// A signature that holds, and its key with the counter that it showed.
#[derive(Debug, Clone)]
pub struct Verified {
    pub signed: Signed,
    pub key: CellKey,
}

/// Far more than any authenticator sends. A unit keeps its signature.
const LONGEST_SIGNATURE: usize = 4096;

/// Why a delivery's signature does not count.
#[derive(Debug, Clone, thiserror::Error)]
pub enum BadSignature {
    #[error("signature and the manifest's cell_signature must be identical")]
    TwoDiffer,
    #[error(
        "a signature needs kind (ed25519 or webauthn), key_id, manifest_sha256 and signature, in 4,096 characters"
    )]
    Unreadable,
    #[error("the provider has no such cell key")]
    NoSuchKey,
    #[error("the cell key is pending: activate it in the provider console")]
    KeyPending,
    #[error("the cell key is revoked")]
    KeyRevoked,
    #[error("the signature's kind is not its key's")]
    WrongKind,
    #[error("the signature is for another manifest: sign the hash that the preview gives")]
    OtherManifest,
    #[error("the security key's answer is refused: {0}")]
    AnswerRefused(webauthn::Invalid),
    #[error("the signature is not this key's over this manifest")]
    DoesNotVerify,
}

impl Signature {
    /// The one that a delivery carries, beside its manifest or inside it.
    pub fn sent(beside: Option<&Value>, manifest: &Manifest) -> Result<Option<Self>, BadSignature> {
        let inside = manifest.cell_signature.as_ref();
        if beside.zip(inside).is_some_and(|(beside, inside)| beside != inside) {
            return Err(BadSignature::TwoDiffer);
        }
        let read = |sent: &Value| {
            Self::deserialize(sent)
                .ok()
                .filter(|_| sent.to_string().len() <= LONGEST_SIGNATURE)
                .ok_or(BadSignature::Unreadable)
        };
        beside.or(inside).map(read).transpose()
    }

    /// Checks it against a manifest. `key` is the provider's key of its id.
    pub fn verify(
        self,
        manifest: &Manifest,
        key: Option<CellKey>,
        site: Site,
    ) -> Result<Verified, BadSignature> {
        let mut key = key.ok_or(BadSignature::NoSuchKey)?;
        match key.status {
            KeyStatus::Pending => Err(BadSignature::KeyPending),
            KeyStatus::Revoked => Err(BadSignature::KeyRevoked),
            _ if key.kind != self.kind => Err(BadSignature::WrongKind),
            _ if self.manifest_sha256 != manifest.sha256 => Err(BadSignature::OtherManifest),
            KeyStatus::Active => Ok(()),
        }?;
        let message = manifest_message(&manifest.sha256);
        if let Some(credential) = &mut key.credential {
            let assertion = Assertion {
                client_data_json: self.client_data_json.clone().unwrap_or_default(),
                authenticator_data: self.authenticator_data.clone().unwrap_or_default(),
                signature: self.signature.clone(),
            };
            let counter = site.verify(credential, &assertion, &webauthn::challenge_for(&message));
            credential.counter = counter.map_err(BadSignature::AnswerRefused)?;
        } else if !key
            .public_key
            .parse()
            .is_ok_and(|key: Key| key.signed(&message, &self.signature))
        {
            return Err(BadSignature::DoesNotVerify);
        }
        let public_key = key.public_key.clone();
        let attested = key.attested;
        Ok(Verified { signed: Signed { signature: self, public_key, attested }, key })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Challenge {
    pub challenge: String,
    pub provider_id: Id,
    /// What an Ed25519 key signs.
    pub message: String,
    pub expires_at: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SecurityChallenge {
    pub challenge: String,
    pub expires_at: Time,
    /// For `PublicKeyCredential.parseCreationOptionsFromJSON`.
    pub options: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CellKeys {
    pub keys: Vec<CellKey>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CellKeyAnswer {
    pub key: CellKey,
}
