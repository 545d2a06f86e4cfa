//! Opens a unit's datasets and videos, and reports what they hold.
//!
//! It runs only inside the sandbox, which bounds its time and memory. See `hotpod-checker`.

mod ffmpeg;
mod lerobot;
mod messages;
mod recording;
mod table;
mod video;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::{fs, io};

use ffmpeg::{Ffmpeg, Source};
use hotpod_checker::{INSPECT, UNIT};
use hotpod_inspection::{Brief, Finding, Format, Observed, Profile, Stream, physical};
use hotpod_sandbox::inside;
use video::{Camera, Video};

const VIDEO_ENDINGS: [&str; 6] = [".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"];
const UNREAD_ENDINGS: [&str; 23] = [
    ".ts", ".mts", ".m2ts", ".h264", ".264", ".h265", ".265", ".hevc", ".mpg", ".mpeg", ".m2v",
    ".mjpeg", ".mjpg", ".flv", ".wmv", ".ogv", ".3gp", ".mxf", ".ivf", ".obu", ".y4m", ".svo",
    ".svo2",
];
const MOST_CAMERAS: usize = 64;

/// Returns only when the program was started neither as a sandbox's helper nor to inspect.
pub fn run_if_asked() {
    hotpod_sandbox::helper::run_if_asked();
    if std::env::args_os().nth(1).is_some_and(|mode| mode == INSPECT) {
        let failure = report().err();
        failure.iter().for_each(|failure| eprintln!("{failure}"));
        std::process::exit(failure.is_some().into());
    }
}

fn report() -> io::Result<()> {
    let (brief, paths) = serde_json::from_slice(&fs::read(Path::new(UNIT).join("brief.json"))?)?;
    let seen = inspect(&Ffmpeg::find()?, &brief, &Files(paths));
    fs::write(inside::REPORT, serde_json::to_vec(&seen)?)
}

/// The unit's paths, in the order of their files' numbers.
struct Files(Vec<String>);

impl Files {
    fn all(&self) -> impl Iterator<Item = (&str, PathBuf)> {
        let place = |number: usize| Path::new(UNIT).join(number.to_string());
        self.0.iter().enumerate().map(move |(number, path)| (path.as_str(), place(number)))
    }

    fn ending(&self, endings: &[&str]) -> impl Iterator<Item = (&str, PathBuf)> {
        self.all().filter(|(path, _)| endings.iter().any(|it| path.to_lowercase().ends_with(it)))
    }

    fn require(&self, wanted: &str) -> Result<PathBuf, Fault> {
        let found = self.all().find(|(path, _)| *path == wanted);
        found.map(|(_, place)| place).ok_or_else(|| Fault::Broken(format!("{wanted} is missing")))
    }
}

enum Fault {
    Broken(String),
    Unread(String),
}

impl Fault {
    fn within(self, path: &str) -> Self {
        match self {
            Self::Broken(why) => Self::Broken(format!("{path}: {why}")),
            Self::Unread(why) => Self::Unread(format!("{path}: {why}")),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Unread(error.to_string())
    }
}

fn finding<T>(result: Result<T, Fault>) -> Finding<T> {
    match result {
        Ok(found) => Finding::Sound(found),
        Err(Fault::Broken(why)) => Finding::Broken(why),
        Err(Fault::Unread(why)) => Finding::Unread(why),
    }
}

fn inspect(ffmpeg: &Ffmpeg, brief: &Brief, files: &Files) -> Observed {
    let mut seen = Observed::new(Finding::Sound(()));
    let mut cameras = Vec::new();
    let read = || match brief.format {
        Format::LeRobotV3 => lerobot::read(files, brief.episode_index, &mut seen, &mut cameras),
        Format::Mcap => recording::read(files, &mut seen, &mut cameras),
        Format::Rlds | Format::Other => Err(Fault::Unread("this format is not read here".into())),
    };
    // Parquet's reader panics at some damage, which must not spare the videos their checks.
    let upset = |_| Err(Fault::Unread("the dataset's reader gave up".into()));
    seen.dataset = finding(catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(upset));
    for (path, place) in files.ending(&VIDEO_ENDINGS) {
        let is_here = |it: &Camera| matches!(&it.source, Source::File(own, _) if *own == place);
        // One that cannot be opened fails as a video, and one with only sound is none.
        let tracks = usize::from(cameras.iter().any(is_here))..ffmpeg.tracks(&place).unwrap_or(1);
        cameras.extend(tracks.map(|track| Camera::whole(path, place.clone(), track)));
    }
    seen.streams.extend(files.ending(&UNREAD_ENDINGS).map(|(path, _)| Stream {
        name: path.into(),
        codec: None,
        decoded: Finding::Unread("the checker does not open this kind of video file".into()),
    }));

    let mut videos = Vec::new();
    for (number, camera) in cameras.into_iter().enumerate() {
        let (name, mut codec) = (camera.name.clone(), None);
        if number == MOST_CAMERAS {
            let decoded = Finding::Unread(format!("only {MOST_CAMERAS} videos are decoded"));
            seen.streams.push(Stream { name, codec, decoded });
            break;
        }
        let decoded = Video::open(ffmpeg, camera, &mut codec).and_then(|video| {
            let decoded = video.decode()?;
            videos.push(video);
            Ok(decoded)
        });
        seen.streams.push(Stream { name, codec, decoded: finding(decoded) });
    }
    seen.relief = brief.profile.as_ref().and_then(|profile| relief(profile, &videos));
    seen
}

fn relief(profile: &Profile, videos: &[Video]) -> Option<f64> {
    let [left, right] = profile.stereo.as_ref()?.each_ref();
    let [left, right] = [left, right].map(|name| Profile::pick(name, videos, Video::name));
    let (left, right) = (left?, right?);
    let at = left.middle();
    let picture = |video: &Video| video.picture_at(at, physical::STEREO_SIZE);
    physical::relief(&picture(left)?, &picture(right)?)
}
