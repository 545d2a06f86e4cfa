//! How much of a model a run has used.

use serde::{Deserialize, Serialize};

/// The tokens of one answer, by the rate at which they are charged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Those of `cache_write` that are kept for an hour, which costs more.
    pub cache_write_hour: u64,
    /// The tokens written, including the model's thinking.
    pub output: u64,
}

impl Tokens {
    pub fn total(&self) -> u64 {
        let parts = [self.input, self.cache_read, self.cache_write, self.output];
        parts.into_iter().fold(0, u64::saturating_add)
    }
}

/// A run's totals. A figure that nobody reported is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// The cost at the provider's list prices, even under a subscription.
    pub cost_usd: Option<f64>,
    /// The tokens read and written, including cached ones.
    pub tokens: Option<u64>,
    /// Those of `tokens` that the model wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
}

impl Usage {
    pub fn of(tokens: &Tokens, cost_usd: Option<f64>) -> Self {
        Self { cost_usd, tokens: Some(tokens.total()), output_tokens: Some(tokens.output) }
    }

    pub fn plus(self, other: Self) -> Self {
        let sum =
            |one: Option<u64>, other| one.into_iter().chain(other).reduce(u64::saturating_add);
        Self {
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b),
            tokens: sum(self.tokens, other.tokens),
            output_tokens: sum(self.output_tokens, other.output_tokens),
        }
    }
}
