//! The market's use cases. Its pages and its two APIs call the same ones.

mod admin;
mod anchor;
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
mod tasks;
mod tick;

pub(crate) use anchor::Anchoring;
pub(crate) use cell_keys::RelyingParty;
pub(crate) use checks::Checking;
pub(crate) use custody::Custody;
pub use custody::{Receiving, Sending};
pub(crate) use directory::Kept;
pub use directory::{Directory, Entry};
use hotpod_market::admin::Trader;
use hotpod_market::custody::Limits;
use hotpod_market::document::LARGEST;
use hotpod_market::key::Key;
use hotpod_market::order::Deal;
use hotpod_market::robot::Bound;
use hotpod_market::{Dice, Refusal, Time};
use hotpod_primitives::Login;
use hotpod_store::Tx;
pub use hotpod_store::{Lists, Window};
pub use read::Sight;
pub use receipts::Chain;
pub use robots::Proof;
use serde::Deserialize;
pub(crate) use tick::next_tick;

use crate::{App, Result, Session, random};

/// How many rows a list gives at once.
const PAGE: usize = 100;

/// A request's body. Its fault is held back, since a missing order or the wrong party outranks it.
pub type Sent<T> = Result<T, Refusal>;

/// Who calls the market.
#[derive(Debug, Clone)]
pub enum Who {
    Key(Login, Box<Key>),
    Session {
        account: Login,
        operator: bool,
    },
    AdminToken,
    /// `hotpod-server admin`.
    CommandLine,
}

impl From<&Session> for Who {
    fn from(session: &Session) -> Self {
        Self::Session { account: session.account.login.clone(), operator: session.operator }
    }
}

impl Who {
    pub fn account(&self) -> Result<&Login> {
        match self {
            Self::Key(account, _) | Self::Session { account, .. } => Ok(account),
            Self::AdminToken | Self::CommandLine => Err(Refusal::ApiKeyRequired.into()),
        }
    }

    pub fn key(&self) -> Option<&Key> {
        if let Self::Key(_, key) = self { Some(key) } else { None }
    }

    /// The cell that a robot's credential is bound to.
    pub fn robot(&self) -> Option<&Bound> {
        self.key()?.cell.as_ref()
    }

    /// A robot sees only the orders of its provider whose list names it.
    fn may_see(&self, deal: &Deal) -> bool {
        let provides = self.account().is_ok_and(|account| *account == deal.provider.login);
        self.robot().is_none_or(|robot| provides && robot.works_on(&deal.order))
    }

    /// A key is never an admin, whoever made it.
    pub fn is_admin(&self) -> bool {
        matches!(self, Self::AdminToken | Self::CommandLine | Self::Session { operator: true, .. })
    }

    fn require_admin(&self) -> Result<()> {
        Ok(Refusal::AdminRequired.unless(self.is_admin())?)
    }
}

/// The `[market]` table of the settings.
#[derive(Debug, Clone, Deserialize)]
#[serde(default)]
pub struct MarketSettings {
    /// Opens the admin routes to `X-Admin-Token`. Without it, only operators' sessions do.
    pub admin_token: Option<String>,
    pub cron_token: Option<String>,
    pub respond_sec: u32,
    pub json_bytes: usize,
    pub keys_per_account: usize,
    /// For each address, and for each account.
    pub reads_per_minute: u32,
    pub writes_per_minute: u32,
    /// The RFC 3161 services that timestamp each anchor.
    #[serde(deserialize_with = "crate::settings::list")]
    pub timestamp_authorities: Vec<anchor::Authority>,
    /// How many in a hundred units in custody are audited.
    pub audit_percent: u8,
    /// Whether providers may upload their files, and how much.
    pub custody: bool,
    pub file_bytes: u64,
    pub upload_bytes: u64,
    pub provider_bytes: u64,
    pub practice_bytes: u64,
    /// How long a link to a file works.
    pub link_sec: u32,
    /// A PEM file, from the data folder, of the security key vendors to trust.
    pub attestation_roots: Option<std::path::PathBuf>,
}

impl Default for MarketSettings {
    fn default() -> Self {
        Self {
            admin_token: None,
            cron_token: None,
            respond_sec: 3 * 86_400,
            json_bytes: 1 << 20,
            keys_per_account: 20,
            reads_per_minute: 240,
            writes_per_minute: 60,
            timestamp_authorities: Vec::new(),
            audit_percent: 5,
            custody: true,
            file_bytes: 2 << 30,
            upload_bytes: 10 << 30,
            provider_bytes: 100 << 30,
            practice_bytes: 1 << 30,
            link_sec: 900,
            attestation_roots: None,
        }
    }
}

impl MarketSettings {
    fn storage(&self) -> Limits {
        let [file_bytes, upload_bytes, provider_bytes, practice_bytes] =
            [self.file_bytes, self.upload_bytes, self.provider_bytes, self.practice_bytes]
                .map(|bytes| bytes.try_into().unwrap_or(LARGEST).min(LARGEST));
        Limits { file_bytes, upload_bytes, provider_bytes, practice_bytes }
    }
}

/// The time and the chance of one write.
pub(crate) struct Moment {
    pub now: Time,
    pub dice: Dice,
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
        let (app, dice) = (self.clone(), Dice::new(random::bytes()?));
        let timed = move |tx: &mut Tx| {
            let now = app.now();
            act(tx, Moment { now: hotpod_market::seconds(now), dice: dice.at(now) })
        };
        self.store.write_alone(timed).await
    }
}

/// An account's standing, which its first dealing makes.
pub(crate) fn trader(tx: &mut Tx, account: &Login, dice: &mut Dice) -> Result<Trader> {
    if let Some(trader) = tx.trader(account)? {
        return Ok(trader);
    }
    Refusal::AccountNotFound.unless(tx.has_account(account)?)?;
    let account = account.clone();
    let trader = Trader {
        account,
        account_id: dice.id(),
        frozen: false,
        auditor: false,
        operator_owned: false,
    };
    tx.save_trader(&trader)?;
    Ok(trader)
}

/// Cuts a list that was asked for with one row too many, and says whether that row came.
fn has_more<T>(rows: &mut Vec<T>) -> bool {
    rows.drain(PAGE.min(rows.len())..).count() > 0
}
