//! Real videos of a made-up cell: a fixed camera, a textured table, an arm that moves, and a card.

use std::process::Command;

use hotpod_primitives::Digest;

use crate::output_of;

const WIDTH: usize = 192;
const HEIGHT: usize = 128;
const FPS: usize = 10;
const ARM: usize = 40;
pub const H264: &str =
    "-c:v libx264 -preset ultrafast -pix_fmt yuv420p -movflags +faststart -f mp4";

#[derive(Clone)]
pub struct Take {
    /// Chooses the arm's path.
    pub seed: u8,
    pub seconds: usize,
    /// A QR code's text, and the second during which it shows.
    pub card: Option<(String, usize)>,
    /// How many pixels to the left the table and the arm appear, as to a second camera.
    pub disparity: [usize; 2],
}

impl Take {
    pub fn new(seed: u8) -> Self {
        Self { seed, seconds: 8, card: None, disparity: [0; 2] }
    }

    pub fn showing(self, text: &str) -> Self {
        Self { card: Some((text.into(), 0)), ..self }
    }

    /// The arm goes straight to a new place each second.
    fn arm(&self, frame: usize, axis: usize, room: usize) -> usize {
        let stop = |second: usize| {
            usize::from(Digest::of(format!("{} {second}", self.seed)).0[axis]) * room / 255
        };
        (stop(frame / FPS) * (FPS - frame % FPS) + stop(frame / FPS + 1) * (frame % FPS)) / FPS
    }

    fn frame(&self, frame: usize, grain: &[u8]) -> Vec<u8> {
        let left = self.arm(frame, 0, WIDTH - ARM);
        let top = self.arm(frame, 1, HEIGHT - ARM);
        let texture = |x: usize, y: usize| grain[y / 3 * 128 + x / 3] / 4;
        let [table, arm] = self.disparity;
        let level = |at: usize| match (at % WIDTH, at / WIDTH) {
            (x, y) if (left..left + ARM).contains(&(x + arm)) && (top..top + ARM).contains(&y) => {
                180 + texture(x + arm - left, y - top)
            }
            // The near edge of the table stands as close as the arm.
            (x, y) => 40 + texture(x + if y >= 104 { arm } else { table }, y),
        };
        let mut pixels: Vec<u8> = (0..WIDTH * HEIGHT).map(level).collect();
        if let Some((text, _)) = self.card.as_ref().filter(|(_, second)| frame / FPS == *second) {
            let card =
                qrcode::QrCode::new(text).unwrap().render::<char>().module_dimensions(3, 3).build();
            for (row, line) in pixels.chunks_mut(WIDTH).zip(card.lines()) {
                row.iter_mut()
                    .zip(line.chars())
                    .for_each(|(it, ink)| *it = if ink == ' ' { 235 } else { 20 });
            }
        }
        pixels
    }

    /// `options` are ffmpeg's for the output, with its format.
    pub fn encode(&self, options: &str) -> Vec<u8> {
        let grain: Vec<u8> = (0..=u8::MAX).flat_map(|part| Digest::of([part]).0).collect();
        let frames = (0..self.seconds * FPS).flat_map(|frame| self.frame(frame, &grain));
        let raw = format!("-f rawvideo -pixel_format gray -video_size {WIDTH}x{HEIGHT} -r {FPS}");
        transcode(&frames.collect::<Vec<_>>(), &raw, options)
    }

    pub fn mp4(&self) -> Vec<u8> {
        self.encode(H264)
    }
}

pub fn transcode(bytes: &[u8], reading: &str, writing: &str) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("in"), bytes).unwrap();
    let arguments = format!("-v error {reading} -i in {writing} out");
    output_of(Command::new("ffmpeg").args(arguments.split_whitespace()).current_dir(&dir));
    std::fs::read(dir.path().join("out")).unwrap()
}

/// Each file of a folder in `fixtures/units`, by its path there.
pub fn unit_files(folder: &str) -> Vec<(String, Vec<u8>)> {
    let root = crate::workspace().join("fixtures/units").join(folder);
    let mut waiting = vec![root.clone()];
    let mut files = vec![];
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let name = path.strip_prefix(&root).unwrap().display().to_string();
            files.push((name, std::fs::read(path).unwrap()));
        }
    }
    files.sort();
    files
}
