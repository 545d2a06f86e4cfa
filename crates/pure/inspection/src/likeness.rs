//! Near-duplicates: the same take, re-encoded, resized, brightened or trimmed.
//!
//! Every take from one cell has the same background, so a fingerprint holds only what moves.

use std::collections::BinaryHeap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hotpod_primitives::{Malformed, text_form};

use crate::numbers::{alignments, centred, cosine, length, mean, quantile, real, whole};
use crate::{Check, Level, Observed, Row};

/// A picture is reduced to the brightness of this many cells each way.
pub const SIDE: usize = 8;
const CELLS: usize = SIDE * SIDE;
const MOMENTS_A_SECOND: f64 = 4.0;
const MOST_MOMENTS: usize = 240;
const LEAST_MOVING_MOMENTS: usize = 8;
/// A moment that differs from the background by less than this holds only noise.
const NOISE: f64 = 10.0;
const SHORTLISTED: usize = 32;
const LEAST_SIMILARITY: f64 = 0.85;

/// The cells' brightness at each moment of a video's first minute.
#[derive(Clone, PartialEq, Eq)]
pub struct Fingerprint(Vec<u8>);

/// Where in the picture things moved. It is small, and finds the few fingerprints worth comparing.
#[derive(Clone, PartialEq, Eq)]
pub struct Sketch(Vec<u8>);

/// Gathers a fingerprint, frame by frame.
#[derive(Default)]
pub struct Sampler(Vec<(Vec<f64>, usize)>);

impl Sampler {
    /// `cells` is a frame's [`SIDE`] rows of as many cells.
    pub fn add(&mut self, seconds: f64, cells: &[f64]) {
        let moment = whole(seconds * MOMENTS_A_SECOND + 1e-6);
        if (self.0.len()..MOST_MOMENTS).contains(&moment) {
            self.0.resize(moment + 1, (vec![0.0; CELLS], 0));
        }
        if let Some((sums, count)) = self.0.get_mut(moment) {
            sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += cell);
            *count += 1;
        }
    }

    /// None if too little moves to tell one take from another.
    pub fn finish(self) -> Option<Fingerprint> {
        let mut bytes = Vec::new();
        let mut last = vec![0; CELLS];
        for (sums, count) in self.0 {
            if count > 0 {
                last = sums.iter().map(|sum| byte(sum / real(count))).collect();
            }
            bytes.extend(&last);
        }
        let print = Fingerprint(bytes);
        let moving = print.foreground().iter().filter(|moment| moves(moment)).count();
        (moving >= LEAST_MOVING_MOMENTS).then_some(print)
    }
}

fn byte(number: f64) -> u8 {
    u8::try_from(whole(number.round())).unwrap_or(u8::MAX)
}

fn moves(moment: &[f64]) -> bool {
    length(moment.iter().copied()) > NOISE
}

impl Fingerprint {
    fn cell(&self, cell: usize) -> Vec<f64> {
        self.0.iter().skip(cell).step_by(CELLS).map(|level| f64::from(*level)).collect()
    }

    fn background(&self) -> Vec<f64> {
        (0..CELLS).map(|cell| quantile(self.cell(cell), 0.5).unwrap_or(0.0)).collect()
    }

    /// Each moment, less the background and any change of the whole picture's light.
    fn foreground(&self) -> Vec<Vec<f64>> {
        let background = self.background();
        let less = |moment: &[u8]| {
            let levels =
                moment.iter().zip(&background).map(|(level, still)| f64::from(*level) - still);
            centred(&levels.collect::<Vec<_>>())
        };
        self.0.chunks(CELLS).map(less).collect()
    }

    pub fn sketch(&self) -> Sketch {
        let spread = |(cell, still): (usize, f64)| {
            mean(self.cell(cell).into_iter().map(|level| (level - still).abs().min(NOISE * 2.0)))
        };
        let spreads: Vec<f64> = self.background().into_iter().enumerate().map(spread).collect();
        let most = spreads.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        Sketch(spreads.iter().map(|spread| byte(spread / most * 255.0)).collect())
    }
}

impl Sketch {
    pub fn distance(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(a, b)| u32::from(a.abs_diff(*b))).sum()
    }
}

/// The videos whose sketches are nearest to one, among any number offered.
pub struct Shortlist {
    own: Sketch,
    nearest: BinaryHeap<(u32, String)>,
}

impl Shortlist {
    pub fn new(own: Sketch) -> Self {
        Self { own, nearest: BinaryHeap::new() }
    }

    pub fn offer(&mut self, id: &str, sketch: &Sketch) {
        self.nearest.push((self.own.distance(sketch), id.into()));
        if self.nearest.len() > SHORTLISTED {
            self.nearest.pop();
        }
    }

    pub fn ids(self) -> impl Iterator<Item = String> {
        self.nearest.into_iter().map(|(_, id)| id)
    }
}

/// A moment's foreground, unless it is only noise.
type Movement = Option<Vec<f64>>;

/// Up to 1, for two videos in which the same things move at the same moments.
pub fn similarity(a: &Fingerprint, b: &Fingerprint) -> f64 {
    let directions = |print: &Fingerprint| -> Vec<Movement> {
        print.foreground().into_iter().map(|it| Some(it).filter(|it| moves(it))).collect()
    };
    let a = directions(a);
    let b = directions(b);
    let least_overlap = a.len().min(b.len()) * 2 / 3;
    let agreement = |(a, b): (&[Movement], &[Movement])| {
        let moments = a.iter().zip(b).filter_map(|pair| match pair {
            (Some(a), Some(b)) => Some(cosine(a, b)),
            (None, None) => None,
            _ => Some(0.0),
        });
        let moments: Vec<f64> = moments.collect();
        // The median, so that a new card at the start hides nothing.
        (moments.len() >= LEAST_MOVING_MOMENTS).then(|| quantile(moments, 0.5))?
    };
    let overlapping = alignments(&a, &b, MOST_MOMENTS).filter(|(a, _)| a.len() >= least_overlap);
    overlapping.filter_map(agreement).fold(0.0, f64::max)
}

pub(crate) fn row(seen: &Observed, nearest: Option<f64>) -> Row {
    if seen.fingerprints().next().is_none() {
        return Row::new(Check::NearDuplicate, Level::Unchecked, "no video shows enough movement");
    }
    let nearest = nearest.unwrap_or(0.0);
    Row::estimate(Check::NearDuplicate, nearest < LEAST_SIMILARITY, nearest, LEAST_SIMILARITY)
}

macro_rules! in_base64 {
    ($name:ident, $most:expr) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(&BASE64_STANDARD.encode(&self.0))
            }
        }

        impl std::str::FromStr for $name {
            type Err = Malformed;
            fn from_str(text: &str) -> Result<Self, Malformed> {
                let bytes = BASE64_STANDARD.decode(text).ok();
                let whole = bytes.filter(|it| it.len() % CELLS == 0 && it.len() <= $most * CELLS);
                whole.map(Self).ok_or(Malformed("must be whole moments in base64"))
            }
        }

        text_form!($name);
    };
}
in_base64!(Fingerprint, MOST_MOMENTS);
in_base64!(Sketch, 1);
