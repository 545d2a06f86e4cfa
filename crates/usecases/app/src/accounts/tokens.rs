//! A person's tokens.

use hotpod_primitives::{Digest, Login};
use hotpod_wire::person::{NewToken, OwnToken};

use super::callers::PERSON_TOKEN;
use crate::{App, Failure, Result, random};

const MOST_TOKENS: usize = 20;

fn id_of(hash: Digest) -> String {
    hash.to_string().chars().take(12).collect()
}

impl App {
    pub async fn tokens(&self, login: Login) -> Result<Vec<OwnToken>> {
        let tokens = self.store.peek(move |tx| tx.tokens_of(&login)).await?;
        Ok(tokens
            .into_iter()
            .map(|(hash, created_at)| OwnToken { id: id_of(hash), created_at })
            .collect())
    }

    pub async fn add_token(&self, login: Login) -> Result<NewToken> {
        let (token, hash) = random::secret(PERSON_TOKEN)?;
        let now = self.now();
        let added = self.store.write(move |tx| {
            super::lock(tx, &login)?;
            if tx.tokens_of(&login)?.len() >= MOST_TOKENS {
                return Err(Failure::conflict(format!(
                    "an account has at most {MOST_TOKENS} tokens: revoke one first"
                )));
            }
            tx.add_token(&login, hash, now)?;
            Ok(NewToken { id: id_of(hash), token })
        });
        added.await
    }

    pub async fn revoke_token(&self, login: Login, id: String) -> Result<()> {
        let revoked = self.store.write(move |tx| {
            let found = tx.tokens_of(&login)?.into_iter().find(|(hash, _)| id_of(*hash) == id);
            let (hash, _) = found.ok_or_else(|| Failure::not_found("you have no such token"))?;
            Ok(tx.remove_token(hash)?)
        });
        revoked.await
    }
}
