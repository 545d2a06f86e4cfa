//! A cap in dollars that any number of runs share.

use std::sync::Arc;

use parking_lot::Mutex;

/// A cap on what runs may spend together.
///
/// A run is ended instead of making a request that would probably pass the cap. The guess is the
/// run's dearest answer so far, so only an answer that costs more than that can pass it.
#[derive(Debug, Clone)]
pub struct Budget(Arc<Mutex<Account>>);

/// A budget's figures.
#[derive(Debug)]
struct Account {
    cap_usd: f64,
    spent_usd: f64,
    /// What the requests that are under way are expected to cost.
    reserved_usd: f64,
    has_refused: bool,
}

impl Budget {
    pub fn new(cap_usd: f64) -> Self {
        let account = Account { cap_usd, spent_usd: 0.0, reserved_usd: 0.0, has_refused: false };
        Self(Arc::new(Mutex::new(account)))
    }

    pub fn spent_usd(&self) -> f64 {
        self.0.lock().spent_usd
    }

    /// Whether it has ended a run, or has nothing left.
    pub fn is_spent(&self) -> bool {
        let account = self.0.lock();
        account.has_refused || account.spent_usd >= account.cap_usd
    }

    /// Counts what was spent elsewhere, such as before a restart.
    pub fn charge(&self, cost_usd: f64) {
        self.settle(0.0, cost_usd);
    }

    pub(crate) fn has_room(&self) -> bool {
        let account = self.0.lock();
        account.spent_usd < account.cap_usd
    }

    /// Reserves a request's likely cost. Returns false if the request must not be made.
    pub(crate) fn reserve(&self, likely_usd: f64) -> bool {
        let mut account = self.0.lock();
        let fits = account.spent_usd + account.reserved_usd + likely_usd < account.cap_usd;
        if fits {
            account.reserved_usd += likely_usd;
        } else {
            account.has_refused = true;
        }
        fits
    }

    pub(crate) fn settle(&self, reserved_usd: f64, cost_usd: f64) {
        let mut account = self.0.lock();
        account.reserved_usd -= reserved_usd;
        account.spent_usd += cost_usd.max(0.0);
    }
}
