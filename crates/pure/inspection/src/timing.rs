//! Frame loss: how many frames a recording should have, from the times of those that it has.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::numbers::{mean, quantile, real, whole};

/// The share of its frames that a recording may lack: Physical Intelligence's published limit.
pub const MOST_LOSS: f64 = 0.2;
/// The periods that a camera may have, in seconds. Anything shorter is a burst.
const FASTEST: f64 = 0.004;
const SLOWEST: f64 = 10.0;
const MOST_SAMPLES: usize = 2000;
const SHORTEST_HOLE: f64 = 0.2;
const MOST_MARKS: usize = 20;
/// How far a camera's clock may stray from the recorder's before that is a jump, in seconds.
const SMALLEST_JUMP: f64 = 0.25;

/// A part of a take, in seconds from its start.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub from_s: f64,
    pub to_s: f64,
}

/// The usual time between frames. `times` are in order.
pub fn median_gap(times: &[f64]) -> Option<f64> {
    quantile(times.iter().zip(times.iter().skip(1)).map(|(a, b)| b - a).collect(), 0.5)
}

/// The longest stretches with no frame. `times` are in order.
pub fn holes(times: &[f64]) -> Vec<Stretch> {
    let shortest = (median_gap(times).unwrap_or(0.0) * 2.5).max(SHORTEST_HOLE);
    let gaps = times.iter().zip(times.iter().skip(1));
    let gaps = gaps.map(|(&from_s, &to_s)| Stretch { from_s, to_s });
    let mut holes = Vec::from_iter(gaps.filter(|gap| gap.to_s - gap.from_s > shortest));
    holes.sort_by(|a, b| (b.to_s - b.from_s).total_cmp(&(a.to_s - a.from_s)));
    holes.truncate(MOST_MARKS);
    holes
}

/// Gives a camera's frames their times in a recording.
///
/// The camera's own stamps are steadier than the recorder's clock, so they say how far apart two
/// frames are. Where they stand still, run backwards or get ahead of the recorder, its clock does.
#[derive(Debug, Default)]
pub struct CameraClock {
    pub times: Vec<f64>,
    /// When the stamps jumped.
    pub jumps: Vec<f64>,
    /// The last frame's stamp, and when it was logged.
    last: Option<(f64, f64)>,
    /// How much later than its stamp the first frame since the last jump was logged.
    lag: f64,
}

impl CameraClock {
    /// `logged` counts from the recording's start, and `stamp` from any time.
    pub fn add(&mut self, stamp: f64, logged: f64) {
        let before = self.last.replace((stamp, logged)).zip(self.times.last().copied());
        let Some(((last_stamp, last_logged), last_time)) = before else {
            self.lag = logged - stamp;
            return self.times.push(logged);
        };
        let is_ahead = logged - stamp < self.lag - SMALLEST_JUMP;
        let is_back = stamp < last_stamp - SMALLEST_JUMP;
        if !(is_ahead || is_back || stamp == last_stamp) {
            return self.times.push(last_time + stamp - last_stamp);
        }
        let time = last_time + (logged - last_logged).max(0.0);
        self.times.push(time);
        self.lag = logged - stamp;
        // Stamps that only drift ahead, or a recorder that catches up, make no jump.
        if (stamp - last_stamp).abs() > SMALLEST_JUMP && self.jumps.len() < MOST_MARKS {
            self.jumps.push(time);
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Frames {
    pub present: usize,
    pub expected: usize,
    pub seconds: f64,
    /// The times show no rate, so only long holes are counted as loss.
    pub irregular: bool,
}

impl Frames {
    /// `times` are in seconds, in order. `lasts` is the length that the file declares, if any.
    pub fn at(times: &[f64], lasts: Option<f64>) -> Self {
        let gaps = times.iter().zip(times.iter().skip(1)).map(|(a, b)| b - a);
        let gaps: Vec<f64> = gaps.filter(|gap| *gap > 0.0).collect();
        let present = times.len();
        let tick = tick(&gaps);
        let Some(period) = tick.or_else(|| usual_gap(&gaps)) else {
            return Self { present, expected: present, seconds: 0.0, irregular: true };
        };
        let seconds = gaps.iter().sum::<f64>() + period;
        let expected = whole((seconds.max(lasts.unwrap_or(0.0)) / period).round());
        Self { present, expected: expected.max(present), seconds, irregular: tick.is_none() }
    }

    /// From 0 to 1.
    pub fn loss(self) -> f64 {
        real(self.expected.saturating_sub(self.present)) / real(self.expected).max(1.0)
    }
}

/// The camera's period. Through jitter and heavy loss, the gaps still gather at its multiples.
fn tick(gaps: &[f64]) -> Option<f64> {
    let gaps: Vec<f64> = gaps.iter().copied().step_by(gaps.len() / MOST_SAMPLES + 1).collect();
    let shortest = (quantile(gaps.clone(), 0.05)? * 0.9).max(FASTEST);
    let longest = (quantile(gaps.clone(), 0.75)? * 1.5).min(SLOWEST);
    let share = |period: f64, steps: f64| {
        mean(gaps.iter().map(|gap| f64::from((gap / period).round() == steps)))
    };
    let fit = |period: f64| mean(gaps.iter().map(|gap| (TAU * gap / period).cos()));
    let (period, fit) = std::iter::successors(Some(shortest), |period| Some(period * 1.01))
        .take_while(|period| *period <= longest)
        .filter(|period| share(*period, 1.0) >= 0.1 && share(*period, 0.0) <= 0.1)
        .map(|period| (period, fit(period)))
        .max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    let by_chance = (3.0 / real(gaps.len()).sqrt()).clamp(0.25, 0.9);
    let short = || gaps.iter().filter(|gap| **gap < period * 4.5);
    let steps: f64 = short().map(|gap| (gap / period).round()).sum();
    (fit > by_chance).then(|| short().sum::<f64>() / steps)
}

/// For frames that come late or in bursts, where only a gap far longer than most is surely a hole.
fn usual_gap(gaps: &[f64]) -> Option<f64> {
    let hole = quantile(gaps.to_vec(), 0.9)? * 2.0;
    Some(mean(gaps.iter().copied().filter(|gap| *gap <= hole)))
}
