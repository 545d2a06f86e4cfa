//! Decodes one camera's frames, and measures them.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use hotpod_inspection::Decoded;
use hotpod_inspection::likeness::{SIDE, Sampler};
use hotpod_inspection::numbers::{real, whole};
use hotpod_inspection::physical::Series;
use hotpod_inspection::timing::Frames;

use crate::Fault;
use crate::ffmpeg::{Ffmpeg, Selection, Source};

/// The side of the small picture that movement is measured in.
const SMALL: usize = SIDE * 4;
const CARD_SECONDS: f64 = 5.0;
const CARD_LOOKS: usize = 20;
const CARD_SIDE: usize = 1280;
const MOST_CODES: usize = 32;

pub struct Camera {
    pub name: String,
    pub source: Source,
    pub episode: Option<Episode>,
}

/// The part of a file that a dataset says is one episode.
pub struct Episode {
    pub from_s: f64,
    pub frames: usize,
    pub fps: f64,
}

impl Camera {
    pub fn whole(path: &str, place: PathBuf, track: usize) -> Self {
        let name = if track == 0 { path.into() } else { format!("{path}, track {}", track + 1) };
        Self { name, source: Source::File(place, track), episode: None }
    }
}

pub struct Video<'a> {
    ffmpeg: &'a Ffmpeg,
    camera: Camera,
    size: [usize; 2],
    /// The number of the episode's first frame.
    first: usize,
    /// Each of its frames' times, from the take's start.
    times: Vec<f64>,
    frames: Frames,
}

impl<'a> Video<'a> {
    /// Sets `codec` as soon as it is known, which may be before a fault.
    pub fn open(
        ffmpeg: &'a Ffmpeg,
        camera: Camera,
        codec: &mut Option<String>,
    ) -> Result<Self, Fault> {
        if let Source::Channel(channel) = &camera.source {
            codec.clone_from(&channel.codec);
            if channel.demuxer.is_empty() {
                return Err(Fault::Unread("the checker cannot decode these messages".into()));
            }
        }
        let probe = ffmpeg.probe(&camera.source)?;
        let track = probe.streams.first().ok_or(Fault::Broken("it has no video track".into()))?;
        codec.clone_from(&track.codec_name);
        if !codec.as_ref().is_some_and(|codec| ffmpeg.decodes(codec)) {
            let codec = codec.as_deref().unwrap_or("its codec");
            return Err(Fault::Unread(format!("the checker cannot decode {codec}")));
        }
        let mut times = match &camera.source {
            Source::Channel(channel) => channel.times.clone(),
            _ => probe.packets.iter().filter_map(|packet| packet.shown_at()).collect(),
        };
        times.sort_by(f64::total_cmp);
        let starts = times.first().copied().unwrap_or(0.0);
        let (first, zero, frames) = match (&camera.episode, &camera.source) {
            (Some(Episode { from_s, frames, fps }), _) => {
                let before = |frame| times.partition_point(|it| *it < from_s + (frame - 0.5) / fps);
                let (first, end) = (before(0.0), before(real(*frames)));
                times = times.get(first..end).unwrap_or_default().to_vec();
                let counted = Frames::at(&times, None);
                (first, *from_s, Frames { expected: *frames, irregular: false, ..counted })
            }
            (None, Source::Channel(_)) => (0, 0.0, Frames::at(&times, None)),
            (None, _) => (0, starts, Frames::at(&times, track.seconds(starts))),
        };
        times.iter_mut().for_each(|time| *time -= zero);
        let size = [track.width, track.height].map(|side| side.unwrap_or(0).max(1));
        Ok(Self { ffmpeg, camera, size, first, times, frames })
    }

    pub fn name(&self) -> &str {
        &self.camera.name
    }

    pub fn decode(&self) -> Result<Decoded, Fault> {
        let (mut sampler, mut change) = (Sampler::default(), Series::default());
        let (mut times, starts) = (self.times.iter(), self.times.first().copied().unwrap_or(0.0));
        // A whole file is read to its end, where it may have been cut off.
        let beyond = if self.camera.episode.is_some() { 0 } else { 1 };
        let count = (self.times.len() + beyond).max(1);
        let all = Selection { first: self.first, step: 1, count, size: [SMALL; 2] };
        let present = self.ffmpeg.frames(&self.camera.source, &all, |frame| {
            if let Some(time) = times.next() {
                sampler.add(time - starts, &cells(frame));
                change.add_change(*time, frame.iter().map(|level| f64::from(*level)).collect());
            }
        })?;
        if present == 0 {
            return Err(Fault::Broken("it has no frames".into()));
        }
        Ok(Decoded {
            frames: Frames { present: present.min(self.times.len()), ..self.frames },
            codes: self.codes(starts)?,
            fingerprint: sampler.finish(),
            change: change.finish(),
        })
    }

    fn codes(&self, starts: f64) -> Result<Vec<String>, Fault> {
        let early = self.times.partition_point(|time| time - starts < CARD_SECONDS).max(1);
        let step = early.div_ceil(CARD_LOOKS);
        let shrink = (real(self.size[0].max(self.size[1])) / real(CARD_SIDE)).max(1.0);
        let size @ [width, height] = self.size.map(|side| whole(real(side) / shrink).max(1));
        let looks = Selection { first: self.first, step, count: early.div_ceil(step), size };
        let mut codes = BTreeSet::new();
        self.ffmpeg.frames(&self.camera.source, &looks, |frame| {
            // The reader asserts things of a grid that noise can break. Such a frame has no code.
            let read = catch_unwind(AssertUnwindSafe(|| {
                let level = |x, y| frame.get(y * width + x).copied().unwrap_or(0);
                let mut picture = rqrr::PreparedImage::prepare_from_greyscale(width, height, level);
                let grids = picture.detect_grids();
                grids.iter().filter_map(|grid| Some(grid.decode().ok()?.1)).collect::<Vec<_>>()
            }));
            codes.extend(read.into_iter().flatten().filter(|code| code.len() <= 64));
        })?;
        Ok(codes.into_iter().take(MOST_CODES).collect())
    }

    pub fn middle(&self) -> f64 {
        self.times.get(self.times.len() / 2).copied().unwrap_or(0.0)
    }

    pub fn picture_at(&self, seconds: f64, size: [usize; 2]) -> Option<Vec<u8>> {
        let first = self.first + self.times.partition_point(|time| *time < seconds - 0.005);
        let mut picture = None;
        let one = Selection { first, step: 1, count: 1, size };
        self.ffmpeg.frames(&self.camera.source, &one, |it| picture = Some(it.to_vec())).ok()?;
        picture
    }
}

/// The mean of each cell of a small picture.
fn cells(frame: &[u8]) -> Vec<f64> {
    let each = SMALL / SIDE;
    let mut cells = vec![0.0; SIDE * SIDE];
    for (at, level) in frame.iter().enumerate() {
        if let Some(cell) = cells.get_mut(at / SMALL / each * SIDE + at % SMALL / each) {
            *cell += f64::from(*level) / real(each * each);
        }
    }
    cells
}
