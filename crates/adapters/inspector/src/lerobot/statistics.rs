//! A feature's least, greatest and mean values: those that the metadata claims, and those of the rows.

use hotpod_inspection::numbers::real;
use serde::Deserialize;
use serde_json::Value;

use crate::table::Row;

/// Each is a list with a number for each of the feature's, or anything else that claims nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Claimed {
    min: Value,
    max: Value,
    mean: Value,
}

impl Claimed {
    /// From a v3 dataset's list of episodes.
    pub fn in_row(row: &Row, key: &str) -> Self {
        let claim = |name| row.numbers(&format!("stats/{key}/{name}")).unwrap_or_default().into();
        Self { min: claim("min"), max: claim("max"), mean: claim("mean") }
    }
}

#[derive(Default)]
pub struct Measured {
    rows: usize,
    /// The least, the greatest and the sum of each of the feature's numbers.
    numbers: Vec<[f64; 3]>,
}

impl Measured {
    pub fn add(&mut self, values: &[f64]) {
        self.rows += 1;
        self.numbers.resize(values.len(), [f64::MAX, f64::MIN, 0.0]);
        for ([least, greatest, sum], value) in self.numbers.iter_mut().zip(values) {
            *least = least.min(*value);
            *greatest = greatest.max(*value);
            *sum += value;
        }
    }

    /// Whether a claim is further off than adding in single precision explains.
    pub fn contradicts(&self, Claimed { min, max, mean }: &Claimed) -> bool {
        self.numbers.iter().enumerate().any(|(at, &[least, greatest, sum])| {
            let slack = 1e-3 * least.abs().max(greatest.abs()) + 1e-6;
            let is_off = |(claims, found): (&Value, f64)| {
                let claims = claims.as_array().filter(|claims| claims.len() == self.numbers.len());
                let claim = claims.and_then(|claims| claims.get(at)?.as_f64());
                claim.is_some_and(|claim| (claim - found).abs() > slack)
            };
            [(min, least), (max, greatest), (mean, sum / real(self.rows))].into_iter().any(is_off)
        })
    }
}
