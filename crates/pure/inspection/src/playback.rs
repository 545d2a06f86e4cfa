//! What a unit's page plays and draws: its cameras, its joints, and where a check found something.

use serde::{Deserialize, Serialize};

use crate::facts::own_and_other;
use crate::numbers::real;
use crate::plot::Plot;
use crate::timing::Stretch;
use crate::{Level, Observed, Stream};

const MOST_MARKS: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Playback {
    /// The take's length. 0 if it is not known.
    pub seconds: f64,
    pub cameras: Vec<Camera>,
    pub plots: Vec<Plot>,
    /// In the order of their times.
    pub marks: Vec<Mark>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    pub name: String,
    /// None if a browser can play nothing of it.
    pub footage: Option<Footage>,
}

/// A video that browsers play, and the take's place in it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Footage {
    pub file: VideoFile,
    /// How many seconds into the file the take starts.
    pub from_s: f64,
    pub seconds: f64,
}

/// Each is numbered from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum VideoFile {
    /// One of the unit's own files.
    Delivered(usize),
    /// A smaller copy that the inspector made.
    Preview(usize),
}

/// Something that a check found, and when.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub during: Stretch,
    pub level: Level,
    pub words: String,
}

impl Mark {
    fn at(seconds: f64, level: Level, words: String) -> Self {
        Self { during: Stretch { from_s: seconds, to_s: seconds }, level, words }
    }

    fn hole(during: Stretch, name: &str, things: &str) -> Self {
        let words = format!("{name} has no {things} for {:.1} s", during.to_s - during.from_s);
        Self { during, level: Level::Warn, words }
    }
}

impl Playback {
    /// `nonce` is that of the unit's seed. No heuristic leaves a mark, so anyone may see these.
    pub fn of(seen: &Observed, nonce: &str) -> Self {
        let mut marks = Vec::from_iter(seen.streams.iter().flat_map(|stream| marks(stream, nonce)));
        marks.extend(seen.log_holes.iter().map(|hole| Mark::hole(*hole, "the joint log", "rows")));
        marks.sort_by_key(|mark| std::cmp::Reverse(mark.level));
        marks.truncate(MOST_MARKS);
        marks.sort_by(|a, b| a.during.from_s.total_cmp(&b.during.from_s));

        let filmed = seen.streams.iter().filter_map(|stream| Some(stream.footage?.seconds));
        let lines = seen.plots.iter().flat_map(|plot| &plot.lines);
        let logged = lines.filter_map(|line| line.points.last()).map(|[ms, _]| real(*ms) / 1e3);
        let marked = marks.iter().map(|mark| mark.during.to_s);
        let camera =
            |stream: &Stream| Camera { name: stream.name.clone(), footage: stream.footage };
        Self {
            seconds: filmed.chain(logged).chain(marked).fold(0.0, f64::max),
            cameras: seen.streams.iter().map(camera).collect(),
            plots: seen.plots.clone(),
            marks,
        }
    }

    /// For files that were not inspected: those that a browser may be able to play, as they are.
    pub fn unchecked<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let videos = paths.enumerate().filter(|(_, path)| media_type(path).is_some());
        let camera = |(number, path): (usize, &str)| {
            let footage = Footage { file: VideoFile::Delivered(number), from_s: 0.0, seconds: 0.0 };
            Camera { name: path.into(), footage: Some(footage) }
        };
        Self { cameras: videos.map(camera).collect(), ..Self::default() }
    }
}

/// The type of a file whose container browsers read.
pub fn media_type(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "mp4" | "m4v" => Some("video/mp4"),
        "webm" => Some("video/webm"),
        _ => None,
    }
}

fn marks(stream: &Stream, nonce: &str) -> Vec<Mark> {
    let name = &stream.name;
    let Some(decoded) = stream.sound() else {
        let broken = |at| Mark::at(at, Level::Fail, format!("{name} cannot be decoded from here"));
        return Vec::from_iter(stream.breaks_at.map(broken));
    };
    let holes = decoded.holes.iter().map(|hole| Mark::hole(*hole, name, "frames"));
    let jumps = decoded.clock_jumps.iter().map(|at| {
        Mark::at(*at, Level::Warn, format!("the clock of {name} jumps, while its frames go on"))
    });
    let cards = decoded.codes.iter().filter_map(|code| {
        let (level, whose) = match own_and_other(nonce, [code.text.as_str()].into_iter()) {
            (true, _) => (Level::Pass, "this unit's"),
            (_, true) => (Level::Fail, "another"),
            _ => return None,
        };
        Some(Mark::at(code.seconds, level, format!("{name} shows {whose} seed card")))
    });
    holes.chain(jumps).chain(cards).collect()
}
