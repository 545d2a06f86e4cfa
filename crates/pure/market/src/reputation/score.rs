//! The verified score: good outcomes less bad, with no buyer counting for more than seven units.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MIN_BUYERS, MIN_UNITS, Rater, rounded};
use crate::unit::{Outcome, Verdict};
use crate::{count, real};

const UNITS_PER_BUYER: f64 = 7.0;
/// The rate of a provider who has 80 percent of its units accepted.
const PRIOR_RATE: f64 = 0.6;

/// Its `*_units` are counts, and null below three buyers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "VerifiedScore")]
pub struct Score {
    pub value: Option<i64>,
    pub sort_value: f64,
    pub units: i64,
    pub n: f64,
    pub buyers: i64,
    pub good_units: Option<i64>,
    pub bad_units: Option<i64>,
    pub neutral_units: Option<i64>,
}

/// One buyer's outcomes with one provider.
#[derive(Debug, Clone, Copy, Default)]
pub struct BuyerRecord {
    rater: Rater,
    related: bool,
    /// Credits that count for the provider, less those that count against it.
    net: f64,
    credits: f64,
    /// With each deadline accept as a half.
    units: f64,
    good: i64,
    bad: i64,
    neutral: i64,
}

impl BuyerRecord {
    pub fn new(rater: Rater, related: bool) -> Self {
        Self { rater, related, ..Self::default() }
    }

    pub fn add(&mut self, outcome: Outcome, audit: Option<Verdict>, units: i64, price: i64) {
        let (worth, size) = match (outcome, audit) {
            (_, Some(Verdict::Reject)) if outcome.is_accepted() => (-1.0, 1.0),
            (_, Some(Verdict::Accept)) if outcome.is_rejected() && !self.related => (0.0, 1.0),
            (Outcome::AcceptedAuto, _) => (0.5, 0.5),
            (Outcome::AcceptedByBuyer | Outcome::AcceptedByAdmin, _) => (1.0, 1.0),
            (Outcome::RejectedByBuyer, _) if !self.related => (-self.rater.weight(), 1.0),
            _ => (-1.0, 1.0),
        };
        let credits = real(units) * real(price);
        self.net += credits * worth;
        self.credits += credits;
        self.units += real(units) * size;
        *match worth {
            ..0.0 => &mut self.bad,
            0.0 => &mut self.neutral,
            _ => &mut self.good,
        } += units;
    }

    pub fn add_short_close(&mut self, units_left: i64, delivered: i64, price: i64) {
        self.add(Outcome::Reversed, None, units_left.min(delivered.max(1)), price);
    }
}

impl Score {
    /// The score, and its value before rounding.
    pub fn of(records: &[BuyerRecord]) -> (Self, f64) {
        let buyers = count(records.len());
        let counted = |record: &BuyerRecord| record.units.min(UNITS_PER_BUYER);
        let n = records.iter().map(counted).fold(0.0, |sum, units| sum + units);
        let net: f64 = records.iter().map(|one| counted(one) * one.net / one.credits).sum();
        let prior = real(10 + 10 * (MIN_BUYERS - buyers).max(0));
        let exact = 50.0 * (1.0 + (net + prior * PRIOR_RATE) / (n + prior));
        let shown = |part: fn(&BuyerRecord) -> i64| {
            (buyers >= MIN_BUYERS).then(|| records.iter().map(part).sum())
        };
        let value = (0..=100).find(|whole| real(*whole) == rounded(exact, 0));
        let score = Self {
            value: value.filter(|_| n >= real(MIN_UNITS) && buyers >= MIN_BUYERS),
            sort_value: rounded(exact, 2),
            units: records.iter().map(|one| one.good + one.bad + one.neutral).sum(),
            n,
            buyers,
            good_units: shown(|record| record.good),
            bad_units: shown(|record| record.bad),
            neutral_units: shown(|record| record.neutral),
        };
        (score, exact)
    }
}
