//! Security keys, by WebAuthn: registration with `packed` or `fido-u2f` attestation, and assertions.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64_URL, Engine};
use ciborium::Value;
use hotpod_primitives::{Digest, Timestamp};
use ring::signature::{ECDSA_P256_SHA256_ASN1, ED25519, UnparsedPublicKey};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, UnixTime};
use serde::{Deserialize, Serialize};
use webpki::{EndEntityCert, ExtendedKeyUsageValidator, KeyPurposeIdIter};

use crate::Key;

/// For `pubKeyCredParams`: ES256 and EdDSA.
pub const ALGORITHMS: [i64; 2] = [ES256, EDDSA];
const ES256: i64 = -7;
const EDDSA: i64 = -8;
const RS256: i64 = -257;

const USER_PRESENT: u8 = 0x01;
const BACKUP_ELIGIBLE: u8 = 0x08;
/// The extension in which a certificate names its model, up to the model's 16 bytes.
const MODEL_EXTENSION: &[u8] =
    b"\x06\x0b\x2b\x06\x01\x04\x01\x82\xe5\x1c\x01\x01\x04\x04\x12\x04\x10";

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("it is not a WebAuthn response with an ES256 or EdDSA key")]
    Malformed,
    #[error("it answers another challenge")]
    Challenge,
    #[error("it was made for another site")]
    Site,
    #[error("the key was not touched")]
    Untouched,
    #[error("its signature is wrong")]
    Signature,
    #[error("the key's counter did not rise, so it may have been copied")]
    Counter,
}

/// The relying party.
#[derive(Debug, Clone, Copy)]
pub struct Site<'a> {
    /// Its host.
    pub id: &'a str,
    /// Its scheme, host and port.
    pub origin: &'a str,
}

/// The vendors' attestation roots.
#[derive(Debug, Clone, Default)]
pub struct Roots(Vec<CertificateDer<'static>>);

impl Roots {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// None unless the text has a certificate, and each can be read.
    pub fn from_pem(text: &str) -> Option<Self> {
        let all = CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes());
        let all: Vec<_> = all.collect::<Result<_, _>>().ok()?;
        let usable = all.iter().all(|root| webpki::anchor_from_trusted_cert(root).is_ok());
        (usable && !all.is_empty()).then_some(Self(all))
    }
}

/// `navigator.credentials.create`'s response, in base64url as its `toJSON` gives it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Registration {
    #[serde(alias = "clientDataJSON")]
    pub client_data_json: String,
    #[serde(alias = "attestationObject")]
    pub attestation_object: String,
}

/// `navigator.credentials.get`'s response, likewise.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assertion {
    #[serde(alias = "clientDataJSON")]
    pub client_data_json: String,
    #[serde(alias = "authenticatorData")]
    pub authenticator_data: String,
    pub signature: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credential {
    /// In base64url, as is the key.
    pub id: String,
    pub algorithm: i64,
    pub public_key: String,
    pub counter: u32,
    /// The model's AAGUID in hex. It is only a claim unless `attested`.
    pub model: String,
    /// Whether a configured root vouches that the key is in hardware, and cannot leave it.
    pub attested: bool,
}

/// What a security key is asked to sign in place of `message`.
pub fn challenge_for(message: &str) -> [u8; 32] {
    Digest::of(message).0
}

/// The start of `authenticatorData`, and the rest of it.
struct Header<'a> {
    flags: u8,
    counter: u32,
    rest: &'a [u8],
}

fn decode(text: &str) -> Result<Vec<u8>, Invalid> {
    let text = text.trim().trim_end_matches('=').replace('+', "-").replace('/', "_");
    BASE64_URL.decode(text).map_err(|_| Invalid::Malformed)
}

fn cbor(bytes: &[u8]) -> Option<Value> {
    ciborium::de::from_reader_with_recursion_limit(bytes, 16).ok()
}

fn entry(map: &Value, key: impl Into<Value>) -> Option<&Value> {
    let key = key.into();
    map.as_map()?.iter().find(|(own, _)| *own == key).map(|(_, value)| value)
}

fn bytes(map: &Value, key: impl Into<Value>) -> Option<&[u8]> {
    entry(map, key)?.as_bytes().map(Vec::as_slice)
}

fn number(map: &Value, key: impl Into<Value>) -> Option<i64> {
    entry(map, key)?.as_integer()?.try_into().ok()
}

fn signed(algorithm: i64, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), Invalid> {
    let checked = match algorithm {
        ES256 => UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, key).verify(message, signature),
        _ => UnparsedPublicKey::new(&ED25519, key).verify(message, signature),
    };
    checked.map_err(|_| Invalid::Signature)
}

impl Site<'_> {
    /// The hash of the client's data, if it is for this ceremony, challenge and site.
    fn client(&self, data: &str, ceremony: &str, challenge: &[u8]) -> Result<Digest, Invalid> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Client {
            r#type: String,
            challenge: String,
            origin: String,
            #[serde(default)]
            cross_origin: bool,
        }
        let data = decode(data)?;
        let client: Client = serde_json::from_slice(&data).map_err(|_| Invalid::Malformed)?;
        if client.r#type != ceremony || decode(&client.challenge)? != challenge {
            return Err(Invalid::Challenge);
        }
        let is_ours = client.origin == self.origin && !client.cross_origin;
        is_ours.then(|| Digest::of(data)).ok_or(Invalid::Site)
    }

    fn header<'a>(&self, data: &'a [u8]) -> Result<Header<'a>, Invalid> {
        let (site, rest) = data.split_first_chunk::<32>().ok_or(Invalid::Malformed)?;
        let ([flags, counter @ ..], rest) =
            rest.split_first_chunk::<5>().ok_or(Invalid::Malformed)?;
        if *site != Digest::of(self.id).0 {
            return Err(Invalid::Site);
        }
        let header = Header { flags: *flags, counter: u32::from_be_bytes(*counter), rest };
        Some(header).filter(|_| flags & USER_PRESENT != 0).ok_or(Invalid::Untouched)
    }

    /// A key whose attestation leads to none of `roots` is still registered, as not `attested`.
    pub fn register(
        &self,
        response: &Registration,
        challenge: &[u8],
        roots: &Roots,
        now: Timestamp,
    ) -> Result<Credential, Invalid> {
        let client = self.client(&response.client_data_json, "webauthn.create", challenge)?;
        let object = cbor(&decode(&response.attestation_object)?).ok_or(Invalid::Malformed)?;
        let data = bytes(&object, "authData").ok_or(Invalid::Malformed)?;
        let header = self.header(data)?;
        let new = NewKey::parse(header.rest).ok_or(Invalid::Malformed)?;
        let statement = entry(&object, "attStmt").ok_or(Invalid::Malformed)?;
        let attestation = match entry(&object, "fmt").and_then(Value::as_text) {
            Some("packed") => Some(([data, &client.0].concat(), number(statement, "alg"))),
            Some("fido-u2f") => {
                let site = Digest::of(self.id);
                Some(([&[0], site.0.as_slice(), &client.0, new.id, &new.key].concat(), Some(ES256)))
            }
            _ => None,
        };
        let attested = match attestation {
            Some((message, algorithm)) => {
                new.attested(statement, &message, algorithm, roots, now)?
            }
            None => false,
        };
        Ok(Credential {
            id: BASE64_URL.encode(new.id),
            algorithm: new.algorithm,
            public_key: BASE64_URL.encode(&new.key),
            counter: header.counter,
            model: format!("{:032x}", u128::from_be_bytes(*new.model)),
            attested: attested && header.flags & BACKUP_ELIGIBLE == 0,
        })
    }

    /// Gives the key's new counter, to keep for the next time.
    pub fn verify(
        &self,
        credential: &Credential,
        response: &Assertion,
        challenge: &[u8],
    ) -> Result<u32, Invalid> {
        let client = self.client(&response.client_data_json, "webauthn.get", challenge)?;
        let data = decode(&response.authenticator_data)?;
        let Header { counter, .. } = self.header(&data)?;
        let key = decode(&credential.public_key)?;
        let message = [&data, &client.0[..]].concat();
        signed(credential.algorithm, &key, &message, &decode(&response.signature)?)?;
        let rises = counter > credential.counter || (counter, credential.counter) == (0, 0);
        rises.then_some(counter).ok_or(Invalid::Counter)
    }
}

struct NewKey<'a> {
    model: &'a [u8; 16],
    id: &'a [u8],
    algorithm: i64,
    /// As `ring` takes it.
    key: Vec<u8>,
}

/// Attestation certificates have no usage in common.
struct AnyUsage;

impl ExtendedKeyUsageValidator for AnyUsage {
    fn validate(&self, _: KeyPurposeIdIter<'_, '_>) -> Result<(), webpki::Error> {
        Ok(())
    }
}

impl<'a> NewKey<'a> {
    fn parse(data: &'a [u8]) -> Option<Self> {
        let (model, rest) = data.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (id, rest) = rest.split_at_checked(u16::from_be_bytes(*length).into())?;
        let cose = cbor(rest).filter(|_| (1..=1023).contains(&id.len()))?;
        let algorithm = number(&cose, 3)?;
        let x = bytes(&cose, -2).filter(|x| x.len() == 32)?;
        let key = match (number(&cose, 1)?, algorithm, number(&cose, -1)?) {
            (2, ES256, 1) => [&[4], x, bytes(&cose, -3).filter(|y| y.len() == 32)?].concat(),
            (1, EDDSA, 6) => Key::from_bytes(x).map(|_| x.to_vec())?,
            _ => return None,
        };
        Some(Self { model, id, algorithm, key })
    }

    /// Fails on a wrong signature. One that no root vouches for is merely no attestation.
    fn attested(
        &self,
        statement: &Value,
        message: &[u8],
        algorithm: Option<i64>,
        roots: &Roots,
        now: Timestamp,
    ) -> Result<bool, Invalid> {
        let signature = bytes(statement, "sig").ok_or(Invalid::Malformed)?;
        let chain = entry(statement, "x5c").and_then(Value::as_array).into_iter().flatten();
        let chain: Vec<CertificateDer> =
            chain.filter_map(|it| Some(it.as_bytes()?.as_slice().into())).take(8).collect();
        let Some((own, between)) = chain.split_first() else {
            return signed(self.algorithm, &self.key, message, signature).map(|()| false);
        };
        let algorithm = match algorithm {
            Some(ES256) => webpki::ring::ECDSA_P256_SHA256,
            Some(EDDSA) => webpki::ring::ED25519,
            Some(RS256) => webpki::ring::RSA_PKCS1_2048_8192_SHA256,
            _ => return Ok(false),
        };
        let Ok(certificate) = EndEntityCert::try_from(own) else { return Ok(false) };
        certificate
            .verify_signature(algorithm, message, signature)
            .map_err(|_| Invalid::Signature)?;
        // U2F names no model, whatever the certificate says.
        let mut models = own
            .windows(MODEL_EXTENSION.len() + 16)
            .filter_map(|it| it.strip_prefix(MODEL_EXTENSION));
        if *self.model != [0; 16] && models.any(|model| model != self.model) {
            return Ok(false);
        }
        let anchors: Vec<_> = roots.0.iter().flat_map(webpki::anchor_from_trusted_cert).collect();
        let now = UnixTime::since_unix_epoch(Duration::from_millis(now.millis().unsigned_abs()));
        let all = webpki::ALL_VERIFICATION_ALGS;
        Ok(certificate.verify_for_usage(all, &anchors, between, now, AnyUsage, None, None).is_ok())
    }
}
