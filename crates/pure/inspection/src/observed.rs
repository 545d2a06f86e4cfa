//! What an inspector is told, and what it reports. It measures, and leaves the conclusions to the rules.

use hotpod_primitives::keywords;
use serde::{Deserialize, Serialize};

use crate::likeness::Fingerprint;
use crate::timing::Frames;

keywords! {
    pub enum Format {
        LeRobotV3 = "lerobot_v3",
        Rlds = "rlds",
        Mcap = "mcap",
        Other = "other",
    }
}

/// It holds no nonce, so a file that subverts the inspector cannot echo one back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {
    pub format: Format,
    pub episode_index: u64,
    pub profile: Option<Profile>,
}

/// Which of a cell's cameras is which. Each is a stream's name, or a part of only one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Profile {
    pub overview: Option<String>,
    pub wrist: Option<String>,
    /// Left, then right.
    pub stereo: Option<[String; 2]>,
}

impl Profile {
    /// The one of `items` that a profile's `name` means.
    pub fn pick<'a, T>(name: &str, items: &'a [T], named: impl Fn(&T) -> &str) -> Option<&'a T> {
        let mut partly = items.iter().filter(|item| named(item).contains(name));
        let only = partly.next().filter(|_| partly.next().is_none());
        items.iter().find(|item| named(item) == name).or(only)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observed {
    /// The dataset's structure.
    pub dataset: Finding<()>,
    pub tasks: Vec<String>,
    /// The rows of the joint log, where the format promises their rate.
    pub log: Option<Frames>,
    pub streams: Vec<Stream>,
    pub motion: Motion,
    /// See [`crate::physical::relief`].
    pub relief: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Finding<T> {
    Sound(T),
    /// The fault is in the bytes.
    Broken(String),
    /// It may be sound, but the inspector cannot tell.
    Unread(String),
}

/// One camera's pictures.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stream {
    pub name: String,
    /// As ffmpeg names it.
    pub codec: Option<String>,
    pub decoded: Finding<Decoded>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Decoded {
    pub frames: Frames,
    /// The text of each QR code in the first seconds.
    pub codes: Vec<String>,
    /// None if nothing moves.
    pub fingerprint: Option<Fingerprint>,
    /// How much the picture changes, as a [`crate::physical::Series`].
    pub change: Vec<f64>,
}

/// What the robot logged, each as a [`crate::physical::Series`]. Empty where it logged none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Motion {
    pub joint_speed: Vec<f64>,
    pub torque_change: Vec<f64>,
    pub turning_speed: Vec<f64>,
}

impl Observed {
    pub fn new(dataset: Finding<()>) -> Self {
        let (tasks, streams, motion) = Default::default();
        Self { dataset, tasks, log: None, streams, motion, relief: None }
    }

    pub fn decoded(&self) -> impl Iterator<Item = (&str, &Decoded)> {
        self.streams.iter().filter_map(|stream| Some((stream.name.as_str(), stream.sound()?)))
    }

    pub fn fingerprints(&self) -> impl Iterator<Item = &Fingerprint> {
        self.decoded().filter_map(|(_, decoded)| decoded.fingerprint.as_ref())
    }
}

impl Stream {
    pub fn sound(&self) -> Option<&Decoded> {
        match &self.decoded {
            Finding::Sound(decoded) => Some(decoded),
            _ => None,
        }
    }
}
