//! The providers' list prices, as models.dev gives them.

use std::str::FromStr;

use crate::Tokens;

/// A model's price, in dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
}

/// The list prices. Each row is a prefix of models' names, then the prices for input, output and
/// cached input. The longest prefix that fits wins, so a family's row covers its models that are
/// newer than this list.
const LISTED: &[(&str, f64, f64, f64)] = &[
    ("claude-fable", 10.0, 50.0, 1.0),
    ("claude-fable-5-1", 10.0, 50.0, 0.25),
    ("claude-haiku", 1.0, 5.0, 0.1),
    ("claude-haiku-5-5", 0.1, 0.5, 0.01),
    ("claude-opus", 5.0, 25.0, 0.5),
    ("claude-opus-5-5", 4.0, 20.0, 0.2),
    ("claude-sonnet", 3.0, 15.0, 0.3),
    ("claude-sonnet-5", 2.0, 10.0, 0.2),
    ("claude-sonnet-5-5", 2.0, 10.0, 0.1),
    ("gemini-2-5-flash", 0.3, 2.5, 0.03),
    ("gemini-2-5-flash-lite", 0.1, 0.4, 0.01),
    ("gemini-2-5-pro", 1.25, 10.0, 0.125),
    ("gemini-3-1-flash-lite", 0.25, 1.5, 0.025),
    ("gemini-3-1-pro", 2.0, 12.0, 0.2),
    ("gemini-3-5-flash", 1.5, 9.0, 0.15),
    ("gemini-3-5-flash-lite", 0.3, 2.5, 0.03),
    ("gemini-3-6-flash", 0.75, 3.75, 0.075),
    ("gemini-3-7-flash", 0.75, 3.75, 0.075),
    ("gemini-3-8-flash", 0.75, 3.75, 0.075),
    ("gemini-3-flash", 0.5, 3.0, 0.05),
    ("gemini-4-argon", 2.0, 10.0, 0.1),
    ("gemini-flash", 0.75, 3.75, 0.075),
    ("gemini-flash-lite", 0.3, 2.5, 0.03),
    ("gemini-pro", 2.0, 12.0, 0.2),
    ("gpt-4-1", 2.0, 8.0, 0.5),
    ("gpt-4-1-mini", 0.4, 1.6, 0.1),
    ("gpt-4-1-nano", 0.1, 0.4, 0.025),
    ("gpt-4o", 2.5, 10.0, 1.25),
    ("gpt-4o-mini", 0.15, 0.6, 0.075),
    ("gpt-5", 1.25, 10.0, 0.125),
    ("gpt-5-2", 1.75, 14.0, 0.175),
    ("gpt-5-2-pro", 21.0, 168.0, 21.0),
    ("gpt-5-3", 1.75, 14.0, 0.175),
    ("gpt-5-4", 2.5, 15.0, 0.25),
    ("gpt-5-4-mini", 0.75, 4.5, 0.075),
    ("gpt-5-4-nano", 0.2, 1.25, 0.02),
    ("gpt-5-4-pro", 30.0, 180.0, 30.0),
    ("gpt-5-5", 5.0, 30.0, 0.5),
    ("gpt-5-5-pro", 30.0, 180.0, 30.0),
    ("gpt-5-6", 4.0, 20.0, 0.4),
    ("gpt-5-6-luna", 0.2, 1.2, 0.02),
    ("gpt-5-6-terra", 2.0, 12.0, 0.2),
    ("gpt-5-mini", 0.25, 2.0, 0.025),
    ("gpt-5-nano", 0.05, 0.4, 0.005),
    ("gpt-5-pro", 15.0, 120.0, 15.0),
    ("gpt-6-sol", 2.0, 10.0, 0.2),
    ("astra", 10.0, 50.0, 1.0),
    ("luna", 0.1, 0.5, 0.01),
    ("sol", 2.0, 10.0, 0.1),
    ("terra", 1.0, 5.0, 0.05),
    ("o3", 2.0, 8.0, 0.5),
    ("o3-mini", 1.1, 4.4, 0.55),
    ("o3-pro", 20.0, 80.0, 20.0),
    ("o4-mini", 1.1, 4.4, 0.275),
];
/// What writing to the cache costs, as a multiple of the price of input.
const CACHE_WRITE: f64 = 1.25;
const CACHE_WRITE_HOUR: f64 = 2.0;

impl Price {
    /// What a budget is charged for a model with no known price: that of the dearest usual ones.
    pub const CAUTIOUS: Self = Self { input: 10.0, output: 50.0, cache_read: 1.0 };

    pub fn of(&self, tokens: &Tokens) -> f64 {
        let for_minutes = tokens.cache_write.saturating_sub(tokens.cache_write_hour);
        let charges = [
            (tokens.input, self.input),
            (tokens.cache_read, self.cache_read),
            (for_minutes, self.input * CACHE_WRITE),
            (tokens.cache_write_hour, self.input * CACHE_WRITE_HOUR),
            (tokens.output, self.output),
        ];
        let count = |tokens| f64::from(u32::try_from(tokens).unwrap_or(u32::MAX));
        charges.into_iter().map(|(tokens, rate)| count(tokens) * rate).sum::<f64>() / 1e6
    }
}

/// The list prices, overridden by a person's own, which are written
/// `MODEL=INPUT/OUTPUT[/CACHED],…`.
#[derive(Debug, Clone, Default)]
pub struct Prices(Vec<(String, Price)>);

/// Text that is not a valid list of prices.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} must be MODEL=INPUT/OUTPUT, in dollars for a million tokens, such as glm-5=1/3.2")]
pub struct BadPrices(String);

impl Prices {
    /// The price of a model. A provider's prefix, as in `us.anthropic.claude-…` or `openai/gpt-…`,
    /// makes no difference.
    pub fn of(&self, model: &str) -> Option<Price> {
        let name = format!("-{}-", plain(model));
        let fits = |start: &str| name.contains(&format!("-{start}-"));
        let own = self.0.iter().filter(|(start, _)| fits(start));
        let listed = LISTED.iter().filter(|row| fits(row.0)).max_by_key(|row| row.0.len());
        let listed =
            listed.map(|&(_, input, output, cache_read)| Price { input, output, cache_read });
        own.max_by_key(|(start, _)| start.len()).map(|(_, price)| *price).or(listed)
    }
}

impl FromStr for Prices {
    type Err = BadPrices;

    fn from_str(text: &str) -> Result<Self, BadPrices> {
        let row = |row: &str| {
            let (model, rates) = row.split_once('=')?;
            let rate = |rate: &str| rate.trim().trim_start_matches('$').parse::<f64>().ok();
            let rates: Vec<f64> = rates.split('/').map(rate).collect::<Option<_>>()?;
            let price = match rates[..] {
                _ if rates.iter().any(|rate| !rate.is_finite() || *rate < 0.0) => return None,
                [input, output] => Price { input, output, cache_read: input },
                [input, output, cache_read] => Price { input, output, cache_read },
                _ => return None,
            };
            Some((plain(model.trim()), price))
        };
        let rows = text.split(',').filter(|text| !text.trim().is_empty());
        let rows = rows.map(|text| row(text).ok_or_else(|| BadPrices(text.into())));
        rows.collect::<Result<_, _>>().map(Self)
    }
}

fn plain(model: &str) -> String {
    model.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
