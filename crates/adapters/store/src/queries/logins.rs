//! Terminals' requests to log in.

use super::prelude::*;
use crate::schema::logins;

/// What is granted is an agent of an account.
pub type LoginRequest = hotpod_logins::Request<(Login, AgentId)>;

/// The three names of a request.
#[derive(Debug, Clone)]
pub enum LoginKey {
    Device(Digest),
    UserCode(String),
    Browser(Digest),
}

impl Tx<'_> {
    /// When this address started each request since then, oldest first. Its other starts wait.
    pub fn lock_logins_from(&mut self, address: &str, since: Timestamp) -> Result<Vec<Timestamp>> {
        self.lock(&format!("logins {address}"))?;
        let own = logins::table
            .filter(logins::address.eq(address).and(logins::started_at.gt(since.millis())));
        let own = own.order(logins::started_at).select(logins::started_at);
        Ok(query!(self, |c| own.load(c))?.into_iter().map(Timestamp::from_millis).collect())
    }

    /// False if the user code is taken.
    pub fn add_login(
        &mut self,
        (device, user_code, browser): (Digest, &str, Option<Digest>),
        address: &str,
        request: &LoginRequest,
    ) -> Result<bool> {
        let row = (
            logins::hash.eq(device.to_string()),
            logins::user_code.eq(user_code),
            logins::browser.eq(browser.map(|hash| hash.to_string())),
            logins::address.eq(address),
            logins::started_at.eq(request.started_at.millis()),
            logins::state.eq(encode(request)?),
        );
        Ok(query!(self, |c| insert_into(logins::table)
            .values(row)
            .on_conflict_do_nothing()
            .execute(c))?
            == 1)
    }

    pub fn forget_logins_before(&mut self, time: Timestamp) -> Result<()> {
        query!(self, |c| delete(logins::table.filter(logins::started_at.lt(time.millis())))
            .execute(c))
        .map(drop)
    }

    /// The request, and the hash to save it under.
    pub fn lock_login(&mut self, key: &LoginKey) -> Result<Option<(Digest, LoginRequest)>> {
        let all = logins::table.select((logins::hash, logins::state));
        let row: QueryResult<(String, String)> = match key {
            LoginKey::Device(hash) => {
                locking!(self, all.filter(logins::hash.eq(hash.to_string())) => get_result)
            }
            LoginKey::UserCode(code) => {
                locking!(self, all.filter(logins::user_code.eq(code)) => get_result)
            }
            LoginKey::Browser(hash) => {
                locking!(self, all.filter(logins::browser.eq(hash.to_string())) => get_result)
            }
        };
        row.optional()?.map(|(hash, state)| Ok((parse(hash)?, decode(state)?))).transpose()
    }

    pub fn save_login(&mut self, hash: Digest, request: &LoginRequest) -> Result<()> {
        let change = logins::state.eq(encode(request)?);
        query!(self, |c| update(logins::table.find(hash.to_string())).set(change).execute(c))
            .map(drop)
    }
}
