//! A check's result, the status that a unit's results add up to, and who sees which.

use hotpod_primitives::keywords;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const VERSION: &str = "files/1.1";
const MESSAGE_CHARACTERS: usize = 400;

keywords! {
    pub enum Check {
        Dataset = "dataset",
        Decode = "decode",
        Codec = "codec",
        FrameLoss = "frame_loss",
        RecordedLength = "recorded_length",
        TaskCode = "task_code",
        SeedCard = "seed_card",
        NearDuplicate = "near_duplicate",
        StereoDepth = "stereo_depth",
        JointsVideo = "joints_video",
        Imu = "imu",
        Torque = "torque",
    }
}

keywords! {
    /// From the mildest.
    pub enum Level {
        Pass = "pass",
        Unchecked = "unchecked",
        Warn = "warn",
        Error = "error",
        Fail = "fail",
    }
}

keywords! {
    pub enum Status {
        Pending = "pending",
        Pass = "pass",
        Unchecked = "unchecked",
        Warn = "warn",
        Error = "error",
        Fail = "fail",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FileCheck")]
pub struct Row {
    pub check_code: Check,
    pub level: Level,
    pub message: String,
    pub value: Option<f64>,
    pub threshold: Option<f64>,
    /// False where the threshold is borrowed or proposed.
    pub calibrated: bool,
    /// Whether this row paused auto-accept.
    pub pauses: bool,
    pub checker_version: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// The operator's admins and auditors.
    Staff,
    Buyer,
    /// The provider, and a buyer who is linked to it.
    Provider,
}

impl Check {
    /// What a page calls it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Dataset => "Dataset",
            Self::Decode => "Videos open",
            Self::Codec => "Codecs",
            Self::FrameLoss => "Lost frames",
            Self::RecordedLength => "Length",
            Self::TaskCode => "Task code",
            Self::SeedCard => "Seed card",
            Self::NearDuplicate => "Copies",
            Self::StereoDepth => "Stereo depth",
            Self::JointsVideo => "Joints and video",
            Self::Imu => "Gyroscope",
            Self::Torque => "Torque",
        }
    }

    /// What a buyer reads in place of a heuristic's warning. A fact about the bytes has none.
    fn fixed_warning(self) -> Option<&'static str> {
        match self {
            Self::NearDuplicate => Some("the video resembles another unit in custody"),
            Self::StereoDepth => Some("the stereo pair shows little depth"),
            Self::JointsVideo => Some("the joint log does not follow the video"),
            Self::Imu => Some("the IMU log does not follow the wrist camera"),
            Self::Torque => Some("the torque log does not follow the joints"),
            _ => None,
        }
    }

    fn is_heuristic(self) -> bool {
        self.fixed_warning().is_some()
    }

    /// A unit cannot pass unless this ran. The others need data that a sound unit may lack.
    fn is_essential(self) -> bool {
        !self.is_heuristic() && self != Self::TaskCode
    }
}

impl Row {
    /// The message may quote a stranger's file, so it is cut short and kept to one line.
    pub(crate) fn new(check: Check, level: Level, message: impl AsRef<str>) -> Self {
        let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
        Self {
            check_code: check,
            level,
            message: message.as_ref().chars().map(printable).take(MESSAGE_CHARACTERS).collect(),
            value: None,
            threshold: None,
            calibrated: !check.is_heuristic()
                && !matches!(check, Check::FrameLoss | Check::RecordedLength),
            pauses: level == Level::Fail && !check.is_heuristic(),
            checker_version: VERSION.into(),
        }
    }

    pub(crate) fn measuring(self, value: f64, threshold: f64) -> Self {
        let rounded = |number: f64| Some((number * 1e3).round() / 1e3).filter(|it| it.is_finite());
        Self { value: rounded(value), threshold: rounded(threshold), ..self }
    }

    /// A heuristic's row, which warns unless `sound`.
    pub(crate) fn estimate(check: Check, sound: bool, value: f64, threshold: f64) -> Self {
        let (level, message) = match check.fixed_warning() {
            Some(warning) if !sound => (Level::Warn, warning),
            _ => (Level::Pass, "nothing unusual was found"),
        };
        Self::new(check, level, message).measuring(value, threshold)
    }
}

/// Heuristics reach the buyer as fixed sentences without values, and the provider not at all.
pub fn shown(rows: &[Row], audience: Audience) -> Vec<Row> {
    let show = |row: &Row| match (row.check_code.is_heuristic(), audience) {
        (false, _) | (_, Audience::Staff) => Some(row.clone()),
        (true, Audience::Buyer) => Some(Row { value: None, threshold: None, ..row.clone() }),
        (true, Audience::Provider) => None,
    };
    rows.iter().filter_map(show).collect()
}

/// The worst of the rows. Give it only those shown, or it would tell of the hidden ones.
pub fn status(rows: &[Row]) -> Status {
    let counts = |row: &&Row| row.level != Level::Unchecked || row.check_code.is_essential();
    match rows.iter().filter(counts).map(|row| row.level).max() {
        Some(Level::Pass) => Status::Pass,
        Some(Level::Unchecked) | None => Status::Unchecked,
        Some(Level::Warn) => Status::Warn,
        Some(Level::Error) => Status::Error,
        Some(Level::Fail) => Status::Fail,
    }
}
