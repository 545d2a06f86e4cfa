//! Decodes one camera's frames, and measures them.

use std::panic::catch_unwind;

use hotpod_inspection::likeness::{SIDE, Sampler};
use hotpod_inspection::numbers::{real, whole};
use hotpod_inspection::physical::Series;
use hotpod_inspection::playback::{Footage, VideoFile, media_type};
use hotpod_inspection::timing::{self, Frames};
use hotpod_inspection::{Code, Decoded, Stream};

use crate::ffmpeg::{self, Pixels, Selection, Source};
use crate::files::File;
use crate::probe::{Probe, Track};
use crate::{Fault, finding};

/// The side of the small picture that movement is measured in.
const SMALL: usize = SIDE * 4;
/// Each of its pixels is the mean of so many points of the frame, each way.
const POINTS: usize = 2;
const CARD_SECONDS: f64 = 5.0;
const CARD_LOOKS: usize = 10;
const CARD_SIDE: usize = 1280;
const MOST_CODES: usize = 32;

pub struct Camera<'a> {
    pub name: String,
    pub source: Source<'a>,
    pub episode: Option<Episode>,
}

/// The part of a file that a dataset says is one episode.
#[derive(Clone, Copy)]
pub struct Episode {
    pub from_s: f64,
    pub frames: usize,
    pub fps: f64,
}

impl Episode {
    /// The numbers of its frames, among those of a file that has them at these `times`.
    pub fn among(self, times: &[f64]) -> std::ops::Range<usize> {
        let before =
            |frame| times.partition_point(|it| *it < self.from_s + (frame - 0.5) / self.fps);
        before(0.0)..before(real(self.frames))
    }
}

impl<'a> Camera<'a> {
    pub fn whole(file: &'a File, track: usize) -> Self {
        let path = &file.path;
        let name = if track == 0 { path.into() } else { format!("{path}, track {}", track + 1) };
        Self { name, source: Source::File(file, track), episode: None }
    }

    pub fn is_in(&self, file: &File) -> bool {
        matches!(self.source, Source::File(own, _) if own.number == file.number)
    }

    /// Decodes it. The video is there if it could at least be opened.
    pub fn inspect(self) -> (Stream, Option<Video<'a>>) {
        let stream = Stream::unread(&self.name, "");
        let track = match self.track() {
            Ok(track) => track,
            Err(fault) => return (Stream { decoded: finding(Err(fault)), ..stream }, None),
        };
        let codec = track.codec.clone();
        let codec_name = codec.as_deref().unwrap_or("its codec");
        let undecodable = Stream {
            codec: codec.clone(),
            ..Stream::unread(&self.name, &format!("the checker cannot decode {codec_name}"))
        };
        if !ffmpeg::is_allowed(codec_name) {
            return (undecodable, None);
        }
        let video = Video::new(self, track);
        let mut reached = 0.0;
        match video.decode(&mut reached) {
            Err(Fault::Broken(_)) if !ffmpeg::has_decoder(codec_name) => (undecodable, Some(video)),
            decoded => {
                let breaks_at = matches!(decoded, Err(Fault::Broken(_))).then_some(reached);
                (Stream { codec, decoded: finding(decoded), breaks_at, ..stream }, Some(video))
            }
        }
    }

    fn track(&self) -> Result<Track, Fault> {
        match &self.source {
            Source::File(file, number) => file.probe()?.track(*number).cloned(),
            source => Probe::of(source)?.track(0).cloned(),
        }
    }
}

pub struct Video<'a> {
    pub camera: Camera<'a>,
    track: Track,
    /// The number of the take's first frame.
    pub first: usize,
    /// Where in its file the take starts.
    zero_s: f64,
    /// Each of the take's frames' times, from its start.
    pub times: Vec<f64>,
    frames: Frames,
}

impl<'a> Video<'a> {
    fn new(camera: Camera<'a>, mut track: Track) -> Self {
        let mut times = match &camera.source {
            Source::Pictures(pictures) => pictures.times.clone(),
            _ => std::mem::take(&mut track.times),
        };
        times.sort_by(f64::total_cmp);
        let (first, zero_s, frames) = match (camera.episode, &camera.source) {
            (Some(episode), _) => {
                let own = episode.among(&times);
                times = times.get(own.clone()).unwrap_or_default().to_vec();
                let counted = Frames::at(&times, None);
                let frames = Frames { expected: episode.frames, irregular: false, ..counted };
                (own.start, episode.from_s, frames)
            }
            (None, Source::Pictures(_)) => (0, 0.0, Frames::at(&times, None)),
            (None, _) => {
                (0, times.first().copied().unwrap_or(0.0), Frames::at(&times, track.seconds))
            }
        };
        times.iter_mut().for_each(|time| *time -= zero_s);
        Self { camera, track, first, zero_s, times, frames }
    }

    pub fn name(&self) -> &str {
        &self.camera.name
    }

    /// From the take's start to the end of its last frame.
    pub fn seconds(&self) -> f64 {
        self.times.last().map_or(0.0, |last| last + timing::median_gap(&self.times).unwrap_or(0.0))
    }

    /// Its width and height, shrunk until neither is over `side`.
    pub fn size_within(&self, side: usize) -> [usize; 2] {
        let [width, height] = self.track.size;
        let shrink = (real(width.max(height)) / real(side)).max(1.0);
        self.track.size.map(|length| whole(real(length) / shrink).max(1))
    }

    /// The delivered file itself, if browsers play it.
    pub fn as_delivered(&self) -> Option<Footage> {
        let Source::File(file, 0) = self.camera.source else { return None };
        let probe = file.probe().ok()?;
        let codecs: &[_] = match (media_type(&file.path)?, probe.container.split(',').next()?) {
            ("video/mp4", "mov") => &["h264", "av1", "vp9"],
            ("video/webm", "matroska") => &["vp8", "vp9", "av1"],
            _ => return None,
        };
        // Browsers differ on where a file starts whose first frame comes late.
        let starts_at_once = probe.track(0).ok()?.times.first().is_some_and(|first| *first < 0.25);
        let plays = starts_at_once
            && codecs.contains(&self.track.codec.as_deref()?)
            && matches!(self.track.pixel_format.as_deref()?, "yuv420p" | "yuvj420p");
        let file = VideoFile::Delivered(file.number);
        plays.then(|| Footage { file, from_s: self.zero_s.max(0.0), seconds: self.seconds() })
    }

    /// One pass measures every frame, and looks for the seed's card in a few early ones.
    /// `reached` is the time of the last frame that was decoded.
    fn decode(&self, reached: &mut f64) -> Result<Decoded, Fault> {
        let starts = self.times.first().copied().unwrap_or(0.0);
        let early = self.times.partition_point(|time| time - starts < CARD_SECONDS).max(1);
        let step = early.div_ceil(CARD_LOOKS);
        let looks = Selection {
            first: self.first,
            step,
            count: early.div_ceil(step),
            size: self.size_within(CARD_SIDE),
            pixels: Pixels::Grey,
        };
        // A whole file is read to its end, where it may have been cut off.
        let beyond = if self.camera.episode.is_some() { 0 } else { 1 };
        let all = Selection {
            first: self.first,
            step: 1,
            count: (self.times.len() + beyond).max(1),
            size: [SMALL * POINTS; 2],
            pixels: Pixels::Sampled,
        };
        let mut sampler = Sampler::default();
        let mut change = Series::default();
        let mut times = self.times.iter();
        let measure = |frame: &[u8]| {
            if let Some(time) = times.next() {
                let small = shrunk(frame, SMALL * POINTS, POINTS);
                sampler.add(time - starts, &shrunk(&small, SMALL, SMALL / SIDE));
                change.add_change(*time, small);
                *reached = *time;
            }
        };
        let mut codes: Vec<Code> = vec![];
        let mut look_times = self.times.iter().step_by(step);
        let look = |frame: &[u8]| {
            let Some(&seconds) = look_times.next() else { return };
            for text in qr_codes(frame, looks.size) {
                if codes.len() < MOST_CODES && codes.iter().all(|code| code.text != text) {
                    codes.push(Code { text, seconds });
                }
            }
        };
        let present = ffmpeg::frames_twice(&self.camera.source, all, measure, looks, look)?;
        if present == 0 {
            return Err(Fault::Broken("it has no frames".into()));
        }
        Ok(Decoded {
            frames: Frames { present: present.min(self.times.len()), ..self.frames },
            holes: self.holes(),
            clock_jumps: match &self.camera.source {
                Source::Pictures(pictures) => pictures.clock_jumps.clone(),
                _ => vec![],
            },
            codes,
            fingerprint: sampler.finish(),
            change: change.finish(),
        })
    }

    /// With the one at its end, if it stops before its episode or its file says.
    fn holes(&self) -> Vec<timing::Stretch> {
        let promised = match self.camera.episode {
            Some(episode) => Some(real(episode.frames) / episode.fps),
            None => self.track.seconds.filter(|_| matches!(self.camera.source, Source::File(..))),
        };
        let ends = promised.filter(|ends| ends.is_finite() && *ends > self.seconds());
        timing::holes(&Vec::from_iter(self.times.iter().copied().chain(ends)))
    }

    pub fn middle(&self) -> f64 {
        self.times.get(self.times.len() / 2).copied().unwrap_or(0.0)
    }

    pub fn picture_at(&self, seconds: f64, size: [usize; 2]) -> Option<Vec<u8>> {
        let first = self.first + self.times.partition_point(|time| *time < seconds - 0.005);
        let mut picture = None;
        let one = Selection { first, step: 1, count: 1, size, pixels: Pixels::Grey };
        ffmpeg::frames(&self.camera.source, one, |it| picture = Some(it.to_vec())).ok()?;
        picture
    }
}

/// The short texts of the QR codes in a grey frame.
fn qr_codes(frame: &[u8], [width, height]: [usize; 2]) -> Vec<String> {
    // The reader asserts things of a grid that noise can break. Such a frame has no code.
    let read = catch_unwind(|| {
        let level = |x, y| frame.get(y * width + x).copied().unwrap_or(0);
        let mut picture = rqrr::PreparedImage::prepare_from_greyscale(width, height, level);
        let grids = picture.detect_grids();
        let texts = grids.iter().filter_map(|grid| Some(grid.decode().ok()?.1));
        texts.filter(|text| text.len() <= 64).collect()
    });
    read.unwrap_or_default()
}

/// A square picture with each block of `by` × `by` pixels as its mean.
fn shrunk<T: Copy + Into<f64>>(picture: &[T], side: usize, by: usize) -> Vec<f64> {
    let share = 1.0 / real(by * by);
    let mut means = vec![0.0; picture.len() / (by * by)];
    for (means, rows) in means.chunks_mut(side / by).zip(picture.chunks(side * by)) {
        for row in rows.chunks(side) {
            for (mean, block) in means.iter_mut().zip(row.chunks(by)) {
                block.iter().for_each(|level| *mean += (*level).into() * share);
            }
        }
    }
    means
}
