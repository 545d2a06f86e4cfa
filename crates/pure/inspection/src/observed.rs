//! What an inspector is told, and what it reports. It measures, and leaves the conclusions to the rules.

use hotpod_primitives::keywords;
use serde::{Deserialize, Serialize};

use crate::likeness::Fingerprint;
use crate::playback::Footage;
use crate::plot::Plot;
use crate::timing::{Frames, Stretch};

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

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Observed {
    /// The dataset's structure. None for files that are no dataset, and are not said to be one.
    pub dataset: Option<Finding<()>>,
    /// Where the dataset's metadata is a little wrong, but leaves it usable.
    pub doubts: Vec<String>,
    pub tasks: Vec<String>,
    /// The rows of the joint log, where the format promises their rate.
    pub log: Option<Frames>,
    pub log_holes: Vec<Stretch>,
    pub streams: Vec<Stream>,
    pub motion: Motion,
    pub plots: Vec<Plot>,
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
    /// How many seconds into the take a broken video stops decoding.
    pub breaks_at: Option<f64>,
    /// What a browser can play of it.
    pub footage: Option<Footage>,
}

/// A QR code that a camera saw.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Code {
    pub text: String,
    /// When it was first read, from the take's start.
    pub seconds: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Decoded {
    pub frames: Frames,
    /// Where frames are missing.
    pub holes: Vec<Stretch>,
    /// When the camera's own clock jumped.
    pub clock_jumps: Vec<f64>,
    /// Each QR code in the first seconds.
    pub codes: Vec<Code>,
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
    /// Notes a doubt. Only the first few are kept.
    pub fn doubt(&mut self, why: String) {
        if self.doubts.len() < 8 && !self.doubts.contains(&why) {
            self.doubts.push(why);
        }
    }

    pub fn decoded(&self) -> impl Iterator<Item = (&str, &Decoded)> {
        self.streams.iter().filter_map(|stream| Some((stream.name.as_str(), stream.sound()?)))
    }

    pub fn fingerprints(&self) -> impl Iterator<Item = &Fingerprint> {
        self.decoded().filter_map(|(_, decoded)| decoded.fingerprint.as_ref())
    }
}

impl Stream {
    /// A camera whose pictures the inspector did not open.
    pub fn unread(name: &str, why: &str) -> Self {
        let decoded = Finding::Unread(why.into());
        Self { name: name.into(), codec: None, decoded, breaks_at: None, footage: None }
    }

    pub fn sound(&self) -> Option<&Decoded> {
        match &self.decoded {
            Finding::Sound(decoded) => Some(decoded),
            _ => None,
        }
    }
}
