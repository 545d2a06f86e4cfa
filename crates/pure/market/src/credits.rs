//! Credits: who can hold them, and each way in which they move.

use hotpod_primitives::{Login, chain, keywords};
use hotpod_wire::ledger::{Asset, Posting, Transfer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::LARGEST;
use crate::{Id, Refusal, Time};

/// The only holder that goes below zero.
pub const ISSUANCE: &str = "issuance";
pub const FEES: &str = "fees";
pub const PAID_OUT: &str = "paid-out";

pub fn available(account: &Login) -> String {
    format!("available:{account}")
}

pub fn reserved(order: Id) -> String {
    format!("reserved:{order}")
}

pub fn earnings(account: &Login) -> String {
    format!("earnings:{account}")
}

/// `12,500` or `-300`.
pub fn spelled(units: i64) -> String {
    let sign = if units < 0 { "-" } else { "" };
    format!("{sign}{}", hotpod_primitives::words::thousands(units.unsigned_abs()))
}

/// A whole number as people type it. A comma counts only between thousands: `2,5` is no number.
pub fn read_spelled(typed: &str) -> Option<i64> {
    let (typed, number) = (typed.trim(), typed.trim().replace(',', "").parse().ok()?);
    (!typed.contains(',') || typed == spelled(number)).then_some(number)
}

/// How many more can be granted, given the balance of [`ISSUANCE`]. Within that bound no balance
/// overflows, here or in JavaScript.
pub fn issuable(issuance: i64) -> i64 {
    LARGEST + issuance
}

pub const FEE_PERCENT: i64 = 15;

/// The operator's part of one unit's price.
pub fn fee(price_units: i64) -> i64 {
    price_units * FEE_PERCENT / 100
}

keywords! {
    pub enum MoveKind {
        Grant = "grant",
        Revocation = "revocation",
        Hold = "hold",
        Charge = "unit_charge",
        Release = "release",
        Reversal = "unit_reversal",
        Payout = "payout",
    }
}

impl MoveKind {
    /// What moving so many credits in this way adds to a buyer's balance.
    fn change(self, units: i64) -> Balance {
        let [available, reserved, spent] = match self {
            Self::Grant => [1, 0, 0],
            Self::Revocation => [-1, 0, 0],
            Self::Hold => [-1, 1, 0],
            Self::Charge => [0, -1, 1],
            Self::Release => [1, -1, 0],
            Self::Reversal => [1, 0, -1],
            Self::Payout => [0, 0, 0],
        }
        .map(|sign| sign * units);
        Balance { available_units: available, reserved_units: reserved, spent_units: spent }
    }
}

/// One movement of `units` credits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub kind: MoveKind,
    pub units: i64,
    /// Whose balance it changes. None for a payout.
    pub buyer: Option<Login>,
    /// Whose earnings it changes.
    pub earner: Option<Login>,
    pub order_id: Option<Id>,
    pub unit_seq: Option<i64>,
    pub fee_units: i64,
    pub reason: Option<String>,
}

pub type Record = chain::Link<Transfer<Move>>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Balance {
    pub available_units: i64,
    pub reserved_units: i64,
    /// Charges less reversals.
    pub spent_units: i64,
}

impl Move {
    /// A grant, revocation or payout.
    pub fn by_operator(kind: MoveKind, account: Login, units: i64, reason: String) -> Self {
        let (buyer, earner) =
            if kind == MoveKind::Payout { (None, Some(account)) } else { (Some(account), None) };
        Self {
            kind,
            units,
            buyer,
            earner,
            order_id: None,
            unit_seq: None,
            fee_units: 0,
            reason: Some(reason),
        }
    }

    /// Refuses an operator's move of more than is issuable, payable or available.
    pub fn require_cover(&self, cover: i64) -> Result<(), Refusal> {
        let refusal = match self.kind {
            MoveKind::Grant => Refusal::field("units", "would bring all credits past 2^53"),
            MoveKind::Payout => Refusal::InsufficientEarnings { payable_units: cover },
            _ => Refusal::InsufficientCredits { missing_units: self.units - cover },
        };
        if self.units > cover {
            return Err(refusal);
        }
        Ok(())
    }

    /// What it adds to its buyer's balance.
    pub fn change(&self) -> Balance {
        self.kind.change(self.units)
    }

    /// What it adds to its earner's earnings.
    pub fn earned(&self) -> i64 {
        match self.kind {
            MoveKind::Charge => self.units - self.fee_units,
            MoveKind::Reversal => self.fee_units - self.units,
            MoveKind::Payout => -self.units,
            _ => 0,
        }
    }

    pub fn transfer(self) -> Transfer<Self> {
        let change = self.change();
        let (site, amount) = match self.kind {
            MoveKind::Grant => (ISSUANCE, -self.units),
            MoveKind::Revocation => (ISSUANCE, self.units),
            MoveKind::Payout => (PAID_OUT, self.units),
            MoveKind::Reversal => (FEES, -self.fee_units),
            MoveKind::Charge | MoveKind::Hold | MoveKind::Release => (FEES, self.fee_units),
        };
        let parts = [
            (self.buyer.as_ref().map(available), change.available_units),
            (self.order_id.map(reserved), change.reserved_units),
            (self.earner.as_ref().map(earnings), self.earned()),
            (Some(site.into()), amount),
        ];
        let postings =
            parts.into_iter().filter(|(_, amount)| *amount != 0).filter_map(|(holder, amount)| {
                Some(Posting { holder: holder?, asset: Asset::Credits, amount })
            });
        Transfer { postings: postings.collect(), cause: self }
    }
}

/// A movement as its buyer or its earner sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CreditLine")]
pub struct Line {
    /// For `?before=`.
    pub entry: u64,
    /// A buyer's are those of `MoveKind`. An earner's are `earning`, `adjust` and `payout`.
    pub kind: String,
    /// Below zero when it left the account.
    pub units: i64,
    pub order_id: Option<Id>,
    pub unit_seq: Option<i64>,
    pub reason: Option<String>,
    pub created_at: Time,
}

impl Line {
    /// What happened, for people.
    pub fn words(&self) -> &str {
        match self.kind.as_str() {
            "grant" => "Granted",
            "revocation" => "Taken back",
            "hold" => "Held for an order",
            "unit_charge" => "Paid from the hold",
            "release" => "Returned from the hold",
            "unit_reversal" => "Refunded",
            "earning" => "Earned",
            "adjust" => "Refunded to the buyer",
            "payout" => "Paid out",
            other => other,
        }
    }

    /// What a buyer's line adds to what is available, held and spent: each with its sign, or blank.
    pub fn changes(&self) -> [String; 3] {
        let change = self.kind.parse().map(|kind: MoveKind| kind.change(self.units.abs()));
        let Balance { available_units, reserved_units, spent_units } = change.unwrap_or_default();
        [available_units, reserved_units, spent_units].map(|units| match units {
            0 => String::new(),
            1.. => format!("+{}", spelled(units)),
            _ => spelled(units),
        })
    }

    pub fn new(record: Record, as_earner: bool) -> Self {
        let moved = record.body.cause;
        let (kind, units) = match (as_earner, moved.kind) {
            (true, MoveKind::Charge) => ("earning", moved.earned()),
            (true, MoveKind::Reversal) => ("adjust", moved.earned()),
            (_, MoveKind::Charge | MoveKind::Payout) => (moved.kind.as_str(), -moved.units),
            (_, kind) => (kind.as_str(), moved.change().available_units),
        };
        let Move { order_id, unit_seq, reason, .. } = moved;
        let created_at = crate::seconds(record.at);
        Self { entry: record.seq, kind: kind.into(), units, order_id, unit_seq, reason, created_at }
    }
}
