//! Small H.264 copies of the cameras that a browser cannot play as they were delivered.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hotpod_checker::preview_room;
use hotpod_inspection::numbers::{real, whole};
use hotpod_inspection::playback::{Footage, VideoFile};
use hotpod_inspection::timing::median_gap;

use crate::ffmpeg::{self, Pixels, Selection, Source};
use crate::video::Video;

const LONGEST_SIDE: usize = 640;
const FASTEST_FPS: f64 = 30.0;
const LONGEST_SECONDS: f64 = 20.0 * 60.0;
/// None is begun after this much of an inspection, so that the checks keep their time.
const LATEST_START: Duration = Duration::from_secs(10 * 60);

pub struct Previews {
    made: Vec<Vec<u8>>,
    room_bytes: usize,
    began: Instant,
}

impl Previews {
    pub fn within(unit_bytes: u64) -> Self {
        let room_bytes = preview_room(unit_bytes).try_into().unwrap_or(0);
        Self { made: vec![], room_bytes, began: Instant::now() }
    }

    /// Makes one, in its share of the room that is left for so many `cameras`.
    pub fn add(&mut self, video: &Video, cameras: usize) -> Option<Footage> {
        let seconds = video.seconds().min(LONGEST_SECONDS);
        if self.began.elapsed() > LATEST_START {
            return None;
        }
        let preview = encode(video, seconds, self.room_bytes / cameras)?;
        self.room_bytes = self.room_bytes.checked_sub(preview.len())?;
        let file = VideoFile::Preview(self.made.len());
        self.made.push(preview);
        Some(Footage { file, from_s: 0.0, seconds })
    }

    pub fn finish(self) -> Vec<Vec<u8>> {
        self.made
    }
}

/// Each frame is shown until the next is due, so the copy keeps the take's time through any hole.
fn encode(video: &Video, seconds: f64, room_bytes: usize) -> Option<Vec<u8>> {
    let gap = median_gap(&video.times).filter(|gap| *gap > 0.0).unwrap_or(1.0);
    let fps = (1.0 / gap).round().clamp(1.0, FASTEST_FPS);
    let is_depth = matches!(&video.camera.source, Source::Pictures(it) if it.encoding.is_depth);
    let size @ [width, height] =
        video.size_within(LONGEST_SIDE).map(|side| side.next_multiple_of(2));
    let selection = Selection {
        first: video.first,
        step: 1,
        count: video.times.partition_point(|time| *time <= seconds),
        size,
        pixels: if is_depth { Pixels::Stretched } else { Pixels::Colour },
    };
    let bits_a_second =
        whole(real(room_bytes) * 8.0 * 0.8 / (seconds + 1.0)).clamp(8_000, 2_000_000);
    let options = format!(
        "-v error -y -f rawvideo -pixel_format yuv420p -video_size {width}x{height} -r {fps} -i pipe:0 \
         -c:v h264 -preset veryfast -threads 2 -g {fps} -maxrate {bits_a_second} -bufsize {bits_a_second} \
         -movflags +faststart -f mp4"
    );
    let copy = tempfile::NamedTempFile::new().ok()?;
    let mut command = Command::new("ffmpeg");
    command.args(options.split_whitespace()).arg(copy.path());
    let mut encoder = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut written = 0;
    if let Some(mut input) = encoder.stdin.take() {
        let mut next_times = video.times.iter().skip(1);
        // A video that breaks off is shown as far as it goes.
        drop(ffmpeg::frames(&video.camera.source, selection, |frame| {
            let until = next_times.next().map_or(seconds, |next| next.min(seconds));
            while written < whole((until * fps).round()).max(1) && input.write_all(frame).is_ok() {
                written += 1;
            }
        }));
    }
    let is_made = encoder.wait().ok()?.success() && written > 0;
    std::fs::read(copy.path()).ok().filter(|_| is_made)
}
