//! The market's use cases. Its pages and its two APIs call the same ones.

mod admin;
mod audits;
mod cell_keys;
mod checks;
mod credits;
mod custody;
mod deliver;
mod directory;
mod keys;
mod orders;
mod pairing;
mod place;
mod providers;
mod read;
mod receipts;
mod robots;
mod save;
mod settings;
mod tasks;
mod tick;
mod waiting;
mod who;

pub(crate) use cell_keys::RelyingParty;
pub(crate) use checks::Checking;
pub(crate) use custody::Custody;
pub use custody::{Receiving, Sending};
pub(crate) use directory::DirectoryCache;
pub use directory::{Directory, ListedProvider};
use hotpod_market::admin::Trader;
use hotpod_market::{Randomness, Refusal, Time};
use hotpod_primitives::Login;
use hotpod_store::Tx;
pub use hotpod_store::{Lists, Window};
pub use read::OrderAccess;
pub use receipts::Chain;
pub use robots::Proof;
pub use settings::MarketSettings;
pub(crate) use tick::next_tick;
pub use waiting::{WaitingOrder, WaitingOrders};
pub use who::Who;

use crate::{App, Result, random};

/// How many rows a list gives at once.
const PAGE: usize = 100;

/// A request's body. Its fault is held back, since a missing order or the wrong party outranks it.
pub type Sent<T> = Result<T, Refusal>;

/// The time and the chance of one write.
pub(crate) struct Moment {
    pub now: Time,
    pub randomness: Randomness,
}

impl App {
    pub fn market_now(&self) -> Time {
        hotpod_market::seconds(self.now())
    }

    /// One transaction, alone in the market. The clock is read after the wait for that.
    pub(crate) async fn trade<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut Tx, Moment) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        let randomness = Randomness::new(random::bytes()?);
        let timed = move |tx: &mut Tx| {
            let now = app.now();
            act(tx, Moment { now: hotpod_market::seconds(now), randomness: randomness.at(now) })
        };
        self.store.write_alone(timed).await
    }
}

pub(crate) fn is_frozen(tx: &mut Tx, account: &Login) -> Result<bool> {
    Ok(tx.trader(account)?.is_some_and(|trader| trader.frozen))
}

/// An account's standing, which its first dealing makes.
pub(crate) fn trader(tx: &mut Tx, account: &Login, randomness: &mut Randomness) -> Result<Trader> {
    if let Some(trader) = tx.trader(account)? {
        return Ok(trader);
    }
    if !tx.has_account(account)? {
        return Err(Refusal::AccountNotFound.into());
    }
    let account = account.clone();
    let trader = Trader {
        account,
        account_id: randomness.id(),
        frozen: false,
        auditor: false,
        operator_owned: false,
    };
    tx.save_trader(&trader)?;
    Ok(trader)
}
