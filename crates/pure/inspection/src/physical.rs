//! Heuristics of whether a take was physically recorded. No threshold here is calibrated.

use crate::numbers::{alignments, centred, cosine, length, mean, quantile, real, whole};
use crate::{Check, Level, Observed, Profile, Row};

const SAMPLES_A_SECOND: f64 = 5.0;
const MOST_SAMPLES: usize = 3000;
const LEAST_SAMPLES: usize = 15;
/// How far two clocks may differ, in samples.
const MOST_LAG: usize = 2;
const LEAST_CORRELATION: f64 = 0.4;
const LEAST_RELIEF: f64 = 0.1;

/// A quantity's mean over each fifth of a second of a take's first ten minutes.
#[derive(Default)]
pub struct Series {
    sums: Vec<(f64, usize)>,
    last: Option<(f64, Vec<f64>)>,
}

impl Series {
    pub fn add(&mut self, seconds: f64, value: f64) {
        let sample = whole(seconds * SAMPLES_A_SECOND + 1e-4);
        if (self.sums.len()..MOST_SAMPLES).contains(&sample) {
            self.sums.resize(sample + 1, (0.0, 0));
        }
        if let Some((sum, count)) = self.sums.get_mut(sample).filter(|_| value.abs() < 1e100) {
            *sum += value;
            *count += 1;
        }
    }

    /// Adds how fast `vector` changed since the last one.
    pub fn add_change(&mut self, seconds: f64, vector: Vec<f64>) {
        if vector.is_empty() {
            return;
        }
        if let Some((then, before)) = self.last.take() {
            let change = length(vector.iter().zip(before).map(|(now, before)| now - before));
            self.add(seconds, change / (seconds - then));
        }
        self.last = Some((seconds, vector));
    }

    /// A fifth of a second with no value repeats the one before.
    pub fn finish(self) -> Vec<f64> {
        let carry = |last: &mut f64, (sum, count): (f64, usize)| {
            *last = if count > 0 { sum / real(count) } else { *last };
            Some(*last)
        };
        self.sums.into_iter().scan(0.0, carry).collect()
    }
}

/// None if they overlap too briefly, or if neither ever varies.
fn correlation(a: &[f64], b: &[f64]) -> Option<f64> {
    let varies = |series: &[f64]| length(centred(series)) > 1e-9;
    let long = alignments(a, b, MOST_LAG).filter(|(a, _)| a.len() >= LEAST_SAMPLES);
    let best = long.map(|(a, b)| cosine(&centred(a), &centred(b))).reduce(f64::max);
    best.filter(|_| varies(a) || varies(b))
}

pub(crate) fn rows(profile: Option<&Profile>, seen: &Observed) -> [Row; 4] {
    let change = |name: Option<&String>| {
        let stream = Profile::pick(name?, &seen.streams, |stream| &stream.name)?;
        Some(stream.sound()?.change.as_slice())
    };
    let overview = change(profile.and_then(|profile| profile.overview.as_ref()));
    let wrist = change(profile.and_then(|profile| profile.wrist.as_ref()));
    let logged = &seen.motion;
    let joints = [overview, wrist].map(|video| correlation(&logged.joint_speed, video?));
    let joints = joints.into_iter().flatten().reduce(f64::max);
    let imu = wrist.and_then(|video| correlation(&logged.turning_speed, video));
    let torque = correlation(&logged.torque_change, &logged.joint_speed);
    [
        (Check::StereoDepth, seen.relief, LEAST_RELIEF, "a stereo pair with texture"),
        (Check::JointsVideo, joints, LEAST_CORRELATION, "a joint log and the profile's camera"),
        (Check::Imu, imu, LEAST_CORRELATION, "a gyroscope log and the wrist camera"),
        (Check::Torque, torque, LEAST_CORRELATION / 2.0, "a torque log and a joint log"),
    ]
    .map(|(check, value, least, needs)| match (profile, value) {
        (None, _) => Row::new(check, Level::Unchecked, "the delivery has no cell profile"),
        (_, None) => Row::new(check, Level::Unchecked, format!("it needs {needs}")),
        (_, Some(value)) => Row::estimate(check, value >= least, value, least),
    })
}

/// The size of the grey pictures that [`relief`] compares.
pub const STEREO_SIZE: [usize; 2] = [192, 128];
const BLOCK: usize = 8;
const MOST_DISPARITY: usize = 24;
const LEAST_BLOCKS: usize = 24;

/// The share of a stereo pair that lies off its main plane. A filmed screen has next to none.
pub fn relief(left: &[u8], right: &[u8]) -> Option<f64> {
    let [width, height] = STEREO_SIZE;
    let columns = (MOST_DISPARITY..=width - MOST_DISPARITY - BLOCK).step_by(BLOCK);
    let corners = (0..height).step_by(BLOCK).flat_map(|y| columns.clone().map(move |x| (x, y)));
    let points: Vec<[f64; 3]> = corners
        .filter_map(|(x, y)| Some([real(x), real(y), disparity(left, right, x, y)?]))
        .collect();
    if points.len() < LEAST_BLOCKS {
        return None;
    }
    // On a plane, disparity is linear in both directions. Medians find it past what stands out.
    let slope = |along: fn(&[f64; 3]) -> [f64; 3]| {
        let pairs = points.iter().flat_map(|a| points.iter().map(move |b| (along(a), along(b))));
        let slopes = pairs.filter(|([a, line, _], [b, same, _])| line == same && b - a > 24.0);
        quantile(slopes.map(|([a, _, from], [b, _, to])| (to - from) / (b - a)).collect(), 0.5)
    };
    let across = slope(|point| *point).unwrap_or(0.0);
    let down = slope(|[x, y, disparity]| [*y, *x, *disparity]).unwrap_or(0.0);
    let rest: Vec<f64> = points.iter().map(|[x, y, it]| it - across * x - down * y).collect();
    let plane = quantile(rest.clone(), 0.5)?;
    Some(mean(rest.iter().map(|it| f64::from((it - plane).abs() > 1.5))))
}

/// How far along its row a block of `left` lies in `right`, if one place fits clearly best.
fn disparity(left: &[u8], right: &[u8], x: usize, y: usize) -> Option<f64> {
    let block = |picture: &[u8], x: usize| {
        let rows = picture.chunks(STEREO_SIZE[0]).skip(y).take(BLOCK);
        let levels = rows.flat_map(|row| row.iter().skip(x).take(BLOCK));
        centred(&levels.map(|level| f64::from(*level)).collect::<Vec<_>>())
    };
    let wanted = block(left, x);
    let fits: Vec<(usize, f64)> = (x - MOST_DISPARITY..=x + MOST_DISPARITY)
        .map(|at| (at, cosine(&wanted, &block(right, at))))
        .collect();
    let (at, best) = *fits.iter().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    let rivalled = fits.iter().any(|(other, fit)| other.abs_diff(at) > 2 && *fit > best - 0.05);
    (length(wanted) > 24.0 && best > 0.8 && !rivalled).then(|| real(x) - real(at))
}
