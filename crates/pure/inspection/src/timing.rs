//! Frame loss: how many frames a recording should have, from the times of those that it has.

use serde::{Deserialize, Serialize};

use crate::numbers::{mean, quantile, real, whole};

/// Frames that follow each other sooner than this, in seconds, arrived in a burst.
const FASTEST: f64 = 0.004;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Frames {
    pub present: usize,
    pub expected: usize,
    pub seconds: f64,
}

impl Frames {
    /// `times` are in seconds, in order. `lasts` is the length that the file declares, if any.
    pub fn at(times: &[f64], lasts: Option<f64>) -> Self {
        let gaps = times.iter().zip(times.iter().skip(1)).map(|(a, b)| b - a);
        let gaps: Vec<f64> = gaps.filter(|gap| *gap > 0.0).collect();
        let Some(period) = period(&gaps) else {
            return Self { present: times.len(), expected: times.len(), seconds: 0.0 };
        };
        let seconds = gaps.iter().sum::<f64>() + period;
        let expected = whole((seconds.max(lasts.unwrap_or(0.0)) / period).round());
        Self { present: times.len(), expected: expected.max(times.len()), seconds }
    }

    /// From 0 to 1.
    pub fn loss(self) -> f64 {
        real(self.expected.saturating_sub(self.present)) / real(self.expected).max(1.0)
    }
}

/// The time between frames when none is lost.
fn period(gaps: &[f64]) -> Option<f64> {
    // A steady clock shows it even through heavy loss, since every gap is a multiple of it.
    let shortest = quantile(gaps.to_vec(), 0.1)?;
    let tick = mean(gaps.iter().copied().filter(|gap| (gap / shortest - 1.0).abs() <= 0.15));
    let is_multiple =
        |gap: &f64| gap / tick > 0.5 && (gap / tick - (gap / tick).round()).abs() < 0.1;
    if tick > FASTEST && mean(gaps.iter().map(|gap| f64::from(is_multiple(gap)))) >= 0.95 {
        return Some(tick);
    }
    // Otherwise frames come late or in bursts, and only a gap far longer than most is a hole.
    let hole = quantile(gaps.to_vec(), 0.9)? * 2.0;
    Some(mean(gaps.iter().copied().filter(|gap| *gap <= hole)))
}
