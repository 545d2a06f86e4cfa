//! The draw of judges: who may be seated is fixed first, and a later beacon puts them in order.

use hotpod_primitives::{Digest, Login, Span, Timestamp, keywords};
use serde::{Deserialize, Serialize};

/// How long a drawn judge has to claim its seat.
pub const CLAIM_WITHIN: Span = Span::minutes(60);
/// How many reserves are drawn for each seat, to take it if it is missed.
const RESERVES_PER_SEAT: usize = 10;

/// The accounts that can be drawn, each list sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidates {
    pub pool: Vec<Login>,
    /// The accounts that judge any pod. They fill only the seats that the pod's pool cannot.
    pub any_project: Vec<Login>,
}

keywords! {
    pub enum SeatState {
        Offered = "offered",
        Claimed = "claimed",
        Answered = "answered",
        Missed = "missed",
    }
}

/// A place on a panel, offered to one account.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Seat {
    pub account: Login,
    pub state: SeatState,
    pub claim_by: Timestamp,
}

/// The judges that are drawn for one round.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Panel {
    pub beacon_round: u64,
    /// The accounts that can be drawn. They are kept only until that beacon comes.
    pub candidates: Option<Candidates>,
    /// The accounts that wait for a seat. The next in line is last.
    reserves: Vec<Login>,
    pub seats: Vec<Seat>,
}

impl Panel {
    pub fn awaiting(beacon_round: u64, candidates: Candidates) -> Self {
        Self { beacon_round, candidates: Some(candidates), ..Self::default() }
    }

    /// Orders the candidates by the beacon's randomness, the pool first.
    pub fn draw(&mut self, randomness: Digest, seats: usize) {
        let Candidates { pool, any_project } = self.candidates.take().unwrap_or_default();
        let shuffled = |mut accounts: Vec<Login>| {
            accounts.sort_by_cached_key(|account| Digest::of(format!("{randomness}:{account}")));
            accounts
        };
        self.reserves = [shuffled(pool), shuffled(any_project)].concat();
        self.reserves.truncate(seats.saturating_mul(RESERVES_PER_SEAT + 1));
        self.reserves.reverse();
    }

    /// Offers the empty seats to those next in line, and returns their accounts.
    pub fn fill(&mut self, seats: usize, claim_by: Timestamp) -> Vec<Login> {
        let empty = seats.saturating_sub(self.accounts(|state| state != SeatState::Missed).len());
        let offered: Vec<_> = std::iter::from_fn(|| self.reserves.pop()).take(empty).collect();
        self.seats.extend(offered.iter().map(|account| Seat {
            account: account.clone(),
            state: SeatState::Offered,
            claim_by,
        }));
        offered
    }

    pub fn accounts(&self, wanted: impl Fn(SeatState) -> bool) -> Vec<Login> {
        self.seats
            .iter()
            .filter(|seat| wanted(seat.state))
            .map(|seat| seat.account.clone())
            .collect()
    }

    pub fn state_of(&self, account: &Login) -> Option<SeatState> {
        self.seats.iter().find(|seat| seat.account == *account).map(|seat| seat.state)
    }

    /// When the account's seat lapses, if it is offered and not yet claimed.
    pub fn claim_by(&self, account: &Login) -> Option<Timestamp> {
        let offered = |seat: &&Seat| seat.account == *account && seat.state == SeatState::Offered;
        self.seats.iter().find(offered).map(|seat| seat.claim_by)
    }

    pub fn set(&mut self, account: &Login, state: SeatState) {
        self.seats
            .iter_mut()
            .filter(|seat| seat.account == *account)
            .for_each(|seat| seat.state = state);
    }

    /// The unclaimed seat that lapses first.
    pub fn next_to_lapse(&self) -> Option<&Seat> {
        self.seats
            .iter()
            .filter(|seat| seat.state == SeatState::Offered)
            .min_by_key(|seat| seat.claim_by)
    }

    pub fn all_answered(&self) -> bool {
        self.candidates.is_none() && self.accounts(|state| state < SeatState::Answered).is_empty()
    }
}
