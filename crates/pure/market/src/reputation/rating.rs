//! The star rating: reviews weighted by credits, capped for each buyer, then by rater weight.

use hotpod_primitives::Login;

use crate::admin::Ties;
use crate::provider::Provider;
use crate::unit::Verdict;
use crate::{count, real};

/// How a buyer's rejects have fared in audits, across the market.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Rater {
    pub rejects_audited: i64,
    pub rejects_upheld: i64,
}

impl Rater {
    /// Whether audits of this provider's units bear on this buyer. A related provider's never do.
    pub fn is_judged_on(buyer: &Login, provider: &Provider, ties: &Ties) -> bool {
        !ties.is_related(provider) && !ties.are_linked(buyer, &provider.owner.login)
    }

    pub fn count(&mut self, verdict: Verdict, rejects: i64) {
        self.rejects_audited += rejects;
        self.rejects_upheld += if verdict == Verdict::Reject { rejects } else { 0 };
    }

    pub fn weight(self) -> f64 {
        real(self.rejects_upheld + 2) / real(self.rejects_audited + 2)
    }
}

/// One buyer's reviews of one provider.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ratings {
    rater: Rater,
    reviews: i64,
    credits: f64,
    /// The sum of each review's stars times its credits.
    stars: f64,
}

impl Ratings {
    pub fn by(rater: Rater) -> Self {
        Self { rater, ..Self::default() }
    }

    /// `charged_units` is the order's, less what was reversed.
    pub fn add(&mut self, overall: i64, charged_units: i64) {
        let credits = real(charged_units.max(1));
        self.reviews += 1;
        self.credits += credits;
        self.stars += credits * real(overall);
    }

    /// None below three reviews from two buyers.
    pub fn mean(buyers: &[Self]) -> Option<f64> {
        if buyers.len() < 2 || buyers.iter().map(|buyer| buyer.reviews).sum::<i64>() < 3 {
            return None;
        }
        let cap = cap(buyers.iter().map(|buyer| buyer.credits).collect());
        let weight = |buyer: &Self| buyer.credits.min(cap) * buyer.rater.weight();
        let stars: f64 =
            buyers.iter().map(|buyer| weight(buyer) * buyer.stars / buyer.credits).sum();
        Some(stars / buyers.iter().map(weight).sum::<f64>())
    }
}

/// The largest weight that is no more than a buyer's allowed share of the total after capping.
fn cap(mut weights: Vec<f64>) -> f64 {
    // The total is that many allowed shares.
    let shares = weights.len().min(5);
    weights.sort_by(|a, b| b.total_cmp(a));
    // With the heaviest few capped, the others fill the remaining shares. The least of these holds.
    let with_capped =
        |capped| weights.iter().skip(capped).sum::<f64>() / real(count(shares - capped));
    (0..shares).map(with_capped).fold(f64::INFINITY, f64::min)
}
