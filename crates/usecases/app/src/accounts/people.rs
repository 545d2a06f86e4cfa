//! A person's account: making it, signing up, its tokens and its standing.

use hotpod_primitives::Login;
use hotpod_store::{Account, Tx};
use hotpod_wire::Invalid;
use hotpod_wire::agent::Affiliation;
use hotpod_wire::ledger::Asset;
use hotpod_wire::person::{OwnAgent, Person, SignUpBody};
use serde::Serialize;

use super::callers::PERSON_TOKEN;
use crate::{App, Failure, Result, random};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewAccount {
    pub login: Login,
    pub token: String,
    pub sign_in_url: String,
}

pub fn lock(tx: &mut Tx, login: &Login) -> Result<Account> {
    let missing = || {
        Failure::not_found(format!(
            "there is no account {login}: `admin account add {login}` makes it"
        ))
    };
    tx.lock_account(login)?.ok_or_else(missing)
}

impl App {
    /// With no label, its owner has still to answer the sign-up question.
    pub async fn add_account(
        &self,
        login: Login,
        label: Option<Affiliation>,
    ) -> Result<NewAccount> {
        let (token, hash) = random::secret(PERSON_TOKEN)?;
        let now = self.now();
        let app = self.clone();
        let added = self.store.write(move |tx| {
            if !tx.add_account(&login, label, now)? {
                let problem = format!(
                    "the account {login} exists: `admin account token {login}` gives it a new token"
                );
                return Err(Failure::conflict(problem));
            }
            tx.add_token(&login, hash, now)?;
            Ok(NewAccount { sign_in_url: app.sign_in_link(tx, &login, None)?, login, token })
        });
        added.await
    }

    /// Retires the account's tokens and makes a new one.
    pub async fn renew_token(&self, login: Login) -> Result<NewAccount> {
        let (token, hash) = random::secret(PERSON_TOKEN)?;
        let now = self.now();
        let app = self.clone();
        let renewed = self.store.write(move |tx| {
            lock(tx, &login)?;
            tx.remove_tokens(&login)?;
            tx.add_token(&login, hash, now)?;
            Ok(NewAccount { sign_in_url: app.sign_in_link(tx, &login, None)?, login, token })
        });
        renewed.await
    }

    pub async fn sign_up(&self, login: Login, body: SignUpBody) -> Result<Person> {
        if !body.accept_rules {
            return Err(Invalid::new(
                "acceptRules",
                "must be true: taking part means accepting the rules",
            )
            .into());
        }
        let signed_up = self.store.write(move |tx| {
            let account = lock(tx, &login)?;
            if account.label.is_some_and(|label| label != body.label) {
                return Err(Failure::conflict(
                    "you have already answered the sign-up question, and the answer stands",
                ));
            }
            let account = Account { label: Some(body.label), ..account };
            tx.save_account(&account)?;
            Ok(account)
        });
        self.person(signed_up.await?).await
    }

    pub async fn account(&self, login: Login) -> Result<Account> {
        self.store.write(move |tx| lock(tx, &login)).await
    }

    pub async fn person(&self, Account { login, label, suspended, .. }: Account) -> Result<Person> {
        let person = self.store.peek(move |tx| {
            let agents = tx.agents_of(&login)?.into_iter().map(|agent| OwnAgent {
                agent_id: agent.named.agent_id,
                name: agent.named.agent,
                kind: agent.kind,
                judges: agent.judges,
                suspended: agent.suspended,
                revoked: agent.revoked,
            });
            let points = tx.balance(Asset::Points, &hotpod_ledger::holder(&login))?
                + tx.private_points(&login)?;
            Ok(Person {
                login,
                signed_up: label.is_some(),
                suspended,
                label,
                points,
                agents: agents.collect(),
            })
        });
        person.await
    }
}
