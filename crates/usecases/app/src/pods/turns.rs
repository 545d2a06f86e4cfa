//! Shares the site's clones and fetches among callers, so that no few can keep the rest waiting.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use hotpod_primitives::Login;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{App, Failure, Result};

const FOR_ONE_CALLER: usize = 8;
/// Together these leave some of git's 64 transfers for the site's own, with GitHub and mirrors.
const FOR_ACCOUNTS: usize = 32;
const FOR_STRANGERS: usize = 24;
/// Longer than a stalled reader keeps its turn, and shorter than proxies wait.
const LONGEST_WAIT: Duration = Duration::from_secs(50);

/// Who is fetching: an account, or without a key an address.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Fetcher {
    Account(Login),
    Stranger(IpAddr),
}

/// The right to run one fetch, until it is dropped.
pub struct FetchTurn {
    _own: OwnedSemaphorePermit,
    _shared: OwnedSemaphorePermit,
}

pub(crate) struct Turns {
    by_caller: Mutex<HashMap<Fetcher, Arc<Semaphore>>>,
    accounts: Arc<Semaphore>,
    strangers: Arc<Semaphore>,
}

impl Default for Turns {
    fn default() -> Self {
        Self {
            by_caller: Mutex::default(),
            accounts: Semaphore::new(FOR_ACCOUNTS).into(),
            strangers: Semaphore::new(FOR_STRANGERS).into(),
        }
    }
}

impl Turns {
    /// A caller's own turn comes first, so that it has only a few places in the shared queue.
    async fn take(&self, fetcher: Fetcher) -> Result<FetchTurn> {
        let shared = match fetcher {
            Fetcher::Account(_) => self.accounts.clone(),
            Fetcher::Stranger(_) => self.strangers.clone(),
        };
        let own = {
            let mut by_caller = self.by_caller.lock();
            by_caller.retain(|_, turns| Arc::strong_count(turns) > 1);
            by_caller
                .entry(fetcher)
                .or_insert_with(|| Semaphore::new(FOR_ONE_CALLER).into())
                .clone()
        };
        let _own = own.acquire_owned().await.map_err(Failure::bug)?;
        Ok(FetchTurn { _own, _shared: shared.acquire_owned().await.map_err(Failure::bug)? })
    }
}

impl App {
    /// Waits for a turn, holding no thread meanwhile.
    pub async fn turn_to_fetch(&self, fetcher: Fetcher) -> Result<FetchTurn> {
        let busy = |_| {
            let limit = format!(
                "too many clones are under way, and one caller runs {FOR_ONE_CALLER} at once"
            );
            Failure::too_fast(LONGEST_WAIT, limit)
        };
        tokio::time::timeout(LONGEST_WAIT, self.fetch_turns.take(fetcher)).await.map_err(busy)?
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn strangers_wait_for_their_own_turns_and_never_take_a_members() {
        let turns = Turns::default();
        let take = |fetcher| turns.take(fetcher).now_or_never().map(Result::unwrap);
        let stranger = |number| Fetcher::Stranger([192, 0, 2, number].into());
        let mut held = Vec::from_iter((0..64).filter_map(|_| take(stranger(0))));
        assert_eq!(held.len(), FOR_ONE_CALLER);
        held.extend((1..100).filter_map(|number| take(stranger(number))));
        assert_eq!(held.len(), FOR_STRANGERS);
        assert!(take(Fetcher::Account("ada".parse().unwrap())).is_some());
        held.clear();
        assert!(take(stranger(0)).is_some());
        assert_eq!(turns.by_caller.lock().len(), 1);
    }
}
