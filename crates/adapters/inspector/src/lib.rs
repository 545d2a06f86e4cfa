//! Opens a unit's datasets and videos, and reports what they hold.
//!
//! It runs only inside the sandbox, which bounds its time and memory. See `hotpod-checker`.

mod ffmpeg;
mod files;
mod lerobot;
mod messages;
mod pictures;
mod preview;
mod probe;
mod recording;
mod table;
mod video;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{fs, io};

use files::Files;
use hotpod_checker::{INSPECT, MOST_CAMERAS, Report, UNIT};
use hotpod_inspection::{Brief, Finding, Format, Observed, Profile, Stream, physical};
use hotpod_sandbox::inside;
use preview::Previews;
use video::{Camera, Video};

const VIDEO_ENDINGS: [&str; 6] = [".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"];
const UNREAD_ENDINGS: [&str; 23] = [
    ".ts", ".mts", ".m2ts", ".h264", ".264", ".h265", ".265", ".hevc", ".mpg", ".mpeg", ".m2v",
    ".mjpeg", ".mjpg", ".flv", ".wmv", ".ogv", ".3gp", ".mxf", ".ivf", ".obu", ".y4m", ".svo",
    ".svo2",
];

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
    let report = inspect(&brief, &Files::new(paths));
    // A fault of ffmpeg's own must be blamed on no file. Starting it is slow, so only a fault asks.
    let is_broken = matches!(report.seen.dataset, Some(Finding::Broken(_)));
    if is_broken || report.seen.streams.iter().any(|stream| stream.sound().is_none()) {
        ffmpeg::trial()?;
    }
    report.write(fs::File::create(inside::REPORT)?)
}

/// Why something was not read.
#[derive(Clone)]
enum Fault {
    /// The fault is in the bytes.
    Broken(String),
    /// They may be sound.
    Unread(String),
}

fn ensure(sound: bool, fault: impl FnOnce() -> String) -> Result<(), Fault> {
    if sound { Ok(()) } else { Err(Fault::Broken(fault())) }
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

/// What a dataset's reader leaves for the checks on videos.
#[derive(Default)]
struct Found<'a> {
    cameras: Vec<Camera<'a>>,
    /// The numbers of the video files that hold a dataset's other episodes.
    other_episodes: BTreeSet<usize>,
}

/// None for files that are no dataset, and are not said to be one.
fn read_dataset<'a>(
    brief: &Brief,
    files: &'a Files,
    seen: &mut Observed,
    found: &mut Found<'a>,
) -> Option<Result<(), Fault>> {
    Some(match brief.format {
        Format::LeRobotV3 => lerobot::read(files, brief, seen, found),
        Format::Other if lerobot::is_among(files) => lerobot::read(files, brief, seen, found),
        Format::Mcap => recording::read(files, seen, found),
        Format::Other if recording::is_among(files) => recording::read(files, seen, found),
        Format::Rlds => Err(Fault::Unread("this format is not read here".into())),
        Format::Other => return None,
    })
}

fn inspect(brief: &Brief, files: &Files) -> Report {
    let mut previews = Previews::within(files.bytes());
    let mut seen = Observed::default();
    let mut found = Found::default();
    // Parquet's reader panics at some damage, which must not spare the videos their checks.
    let read = catch_unwind(AssertUnwindSafe(|| read_dataset(brief, files, &mut seen, &mut found)));
    let upset = |_| Some(Err(Fault::Unread("the dataset's reader gave up".into())));
    seen.dataset = read.unwrap_or_else(upset).map(finding);

    let Found { mut cameras, other_episodes } = found;
    for file in files.ending(&VIDEO_ENDINGS) {
        let is_taken =
            other_episodes.contains(&file.number) || cameras.iter().any(|it| it.is_in(file));
        // One that cannot be opened fails as a video, and one with only sound is none.
        let tracks = usize::from(is_taken)..file.probe().map_or(1, |probe| probe.tracks.len());
        cameras.extend(tracks.map(|track| Camera::whole(file, track)));
    }
    let unopened = "the checker does not open this kind of video file";
    seen.streams
        .extend(files.ending(&UNREAD_ENDINGS).map(|file| Stream::unread(&file.path, unopened)));
    if let Some(one_more) = cameras.get(MOST_CAMERAS) {
        let why = format!("only {MOST_CAMERAS} videos are decoded");
        seen.streams.push(Stream::unread(&one_more.name, &why));
        cameras.truncate(MOST_CAMERAS);
    }

    let mut videos = Vec::new();
    let count = cameras.len();
    for (number, camera) in cameras.into_iter().enumerate() {
        let (mut stream, video) = camera.inspect();
        if let Some(video) = &video {
            stream.footage = video.as_delivered().or_else(|| previews.add(video, count - number));
        }
        videos.extend(video.filter(|_| stream.sound().is_some()));
        seen.streams.push(stream);
    }
    seen.relief = brief.profile.as_ref().and_then(|profile| relief(profile, &videos));
    Report { seen, previews: previews.finish() }
}

fn relief(profile: &Profile, videos: &[Video]) -> Option<f64> {
    let [left, right] = profile.stereo.as_ref()?.each_ref();
    let [left, right] = [left, right].map(|name| Profile::pick(name, videos, Video::name));
    let left = left?;
    let right = right?;
    let at = left.middle();
    let picture = |video: &Video| video.picture_at(at, physical::STEREO_SIZE);
    physical::relief(&picture(left)?, &picture(right)?)
}
