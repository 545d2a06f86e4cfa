//! Plots of a robot's joints and actions, thinned to what a page can draw.

use serde::{Deserialize, Serialize};

use crate::numbers::whole;

/// A point's height runs from 0, at its plot's lowest value, to this.
pub const HEIGHT: usize = 1000;
const MOST_PLOTS: usize = 64;
const MOST_LINES: usize = 3;
const MOST_POINTS: usize = 600;
const LONGEST_NAME: usize = 120;

/// One joint over time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    pub joint: String,
    pub lowest: f64,
    pub highest: f64,
    pub lines: Vec<Line>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// The column or topic that it comes from, such as `action`.
    pub source: String,
    /// Milliseconds from the take's start, and a height.
    pub points: Vec<[usize; 2]>,
}

/// Gathers plots, value by value, in bounded memory.
#[derive(Default)]
pub struct Plotter(Vec<(String, Vec<Trace>)>);

struct Trace {
    source: String,
    points: Vec<(f64, f64)>,
    offered: usize,
    /// One in so many values is kept.
    stride: usize,
}

impl Plotter {
    pub fn add(&mut self, joint: &str, source: &str, seconds: f64, value: f64) {
        let is_drawable = value.abs() < 1e100 && joint.len().max(source.len()) <= LONGEST_NAME;
        if is_drawable && let Some(trace) = self.trace(joint, source) {
            trace.add(seconds, value);
        }
    }

    /// None for one more than is drawn.
    fn trace(&mut self, joint: &str, source: &str) -> Option<&mut Trace> {
        if self.0.len() < MOST_PLOTS && self.0.iter().all(|(known, _)| known != joint) {
            self.0.push((joint.into(), vec![]));
        }
        let (_, traces) = self.0.iter_mut().find(|(known, _)| known == joint)?;
        if traces.len() < MOST_LINES && traces.iter().all(|trace| trace.source != source) {
            traces.push(Trace { source: source.into(), points: vec![], offered: 0, stride: 1 });
        }
        traces.iter_mut().find(|trace| trace.source == source)
    }

    pub fn finish(self) -> Vec<Plot> {
        self.0.into_iter().map(|(joint, traces)| plot(joint, traces)).collect()
    }
}

impl Trace {
    fn add(&mut self, seconds: f64, value: f64) {
        if self.offered.is_multiple_of(self.stride) {
            if self.points.len() == MOST_POINTS {
                self.points = self.points.iter().copied().step_by(2).collect();
                self.stride *= 2;
            }
            self.points.push((seconds, value));
        }
        self.offered += 1;
    }
}

fn plot(joint: String, traces: Vec<Trace>) -> Plot {
    let values = || traces.iter().flat_map(|trace| &trace.points).map(|(_, value)| *value);
    let lowest = values().fold(f64::MAX, f64::min);
    let highest = values().fold(f64::MIN, f64::max);
    let point = |(seconds, value): (f64, f64)| {
        let share = if highest > lowest { (value - lowest) / (highest - lowest) } else { 0.5 };
        [whole((seconds * 1e3).round()), whole(share * crate::numbers::real(HEIGHT))]
    };
    let line = |Trace { source, points, .. }| Line {
        source,
        points: points.into_iter().map(point).collect(),
    };
    Plot { joint, lowest, highest, lines: traces.into_iter().map(line).collect() }
}
