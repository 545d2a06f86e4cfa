//! Remembering the forms that browsers sent, so that every server acts on each one once.
//!
//! An answer may hold a new key or a session. So it is encrypted, under a key made from what only
//! the browser has: the database and its backups cannot read it.

use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use hotpod_primitives::{Digest, Span};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{App, Failure, Result, random};

const REMEMBERED_FOR: Span = Span::days(1);
/// How long a second copy of a form waits for the first one's answer.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LOOKS_EVERY: Duration = Duration::from_millis(50);

/// Finds and unlocks one thing that is remembered for a browser.
#[derive(Clone, Copy)]
pub struct FormKey {
    id: Digest,
    cipher_key: Digest,
}

impl FormKey {
    /// `secret` must be unguessable, and stored nowhere.
    pub fn from_secret(secret: &str) -> Self {
        Self {
            id: Digest::of_parts(["form id.", secret]),
            cipher_key: Digest::of_parts(["form key.", secret]),
        }
    }

    fn cipher(&self) -> Result<LessSafeKey> {
        let key = UnboundKey::new(&CHACHA20_POLY1305, &self.cipher_key.0);
        key.map(LessSafeKey::new).map_err(Failure::bug)
    }

    fn encrypt(&self, value: &impl Serialize) -> Result<String> {
        let nonce = random::bytes::<NONCE_LEN>()?;
        let mut bytes = serde_json::to_vec(value).map_err(Failure::bug)?;
        self.cipher()?
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .map_err(Failure::bug)?;
        Ok(BASE64_STANDARD.encode([nonce.as_slice(), &bytes].concat()))
    }

    fn decrypt<T: DeserializeOwned>(&self, text: &str) -> Option<T> {
        let mut bytes = BASE64_STANDARD.decode(text).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let json = self.cipher().ok()?.open_in_place(nonce, Aad::empty(), sealed).ok()?;
        serde_json::from_slice(json).ok()
    }
}

fn unanswered() -> Failure {
    Failure::conflict(
        "this form was already sent, and its answer has not come: look whether it took effect before you send it again",
    )
}

impl App {
    /// Gives the answer that this form got before, and waits for one that is on its way.
    ///
    /// With `None` the caller acts, and then remembers or forgets the form. If its server dies in
    /// between, nobody acts on the form again, since it may have taken effect.
    pub async fn claim_form<T: DeserializeOwned>(&self, key: FormKey) -> Result<Option<T>> {
        let started = Instant::now();
        loop {
            let now = self.now();
            let claimed = self.store.write(move |tx| {
                tx.forget_forms_expired_by(now)?;
                tx.add_sent_form(key.id, now + REMEMBERED_FOR)
            });
            if claimed.await? {
                return Ok(None);
            }
            while let Some(sealed) = self.store.peek(move |tx| tx.sent_form(key.id)).await? {
                match sealed {
                    Some(sealed) => return key.decrypt(&sealed).map(Some).ok_or_else(unanswered),
                    None if started.elapsed() > LONGEST_WAIT => return Err(unanswered()),
                    None => tokio::time::sleep(LOOKS_EVERY).await,
                }
            }
        }
    }

    pub async fn remember_form(&self, key: FormKey, value: &impl Serialize) -> Result<()> {
        let sealed = key.encrypt(value)?;
        let until = self.now() + REMEMBERED_FOR;
        Ok(self.store.write(move |tx| tx.save_sent_form(key.id, &sealed, until)).await?)
    }

    pub async fn recall_form<T: DeserializeOwned>(&self, key: FormKey) -> Result<Option<T>> {
        let sealed = self.store.peek(move |tx| tx.sent_form(key.id)).await?;
        Ok(sealed.flatten().and_then(|sealed| key.decrypt(&sealed)))
    }

    /// Lets a form that changed nothing be sent again.
    pub async fn forget_form(&self, key: FormKey) -> Result<()> {
        Ok(self.store.write(move |tx| tx.remove_sent_form(key.id)).await?)
    }
}
