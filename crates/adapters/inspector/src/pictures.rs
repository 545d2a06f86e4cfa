//! A camera whose pictures lie one by one in a recording or a table, and how ffmpeg reads them.

use std::io::{self, Write};

use hotpod_inspection::numbers::whole;

use crate::Fault;
use crate::messages::{Grid, Picture};

const PNG_SIGNATURE: &[u8] = b"\x89PNG";

/// Writes a camera's pictures one after another, until the output closes.
pub type Pour<'a> = Box<dyn Fn(&mut dyn Write) -> Result<(), Fault> + Sync + 'a>;

pub struct Pictures<'a> {
    pub encoding: Encoding,
    /// From the take's start.
    pub times: Vec<f64>,
    pub clock_jumps: Vec<f64>,
    pub pour: Pour<'a>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Encoding {
    /// As ffmpeg names it.
    pub codec: &'static str,
    /// ffmpeg's options for reading the pictures. Empty if it cannot.
    pub demuxer: String,
    pub is_depth: bool,
    packing: Packing,
}

/// What is done to a picture's bytes on their way to ffmpeg.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    AsTheyAre,
    /// ROS puts a header of its own before a depth camera's PNG.
    AfterHeader,
    /// So many rows, each `step` bytes long, of which the first `used` are pixels.
    Rows {
        count: usize,
        step: usize,
        used: usize,
    },
    /// The same, of distances in metres as floats. ffmpeg would clip them at 1, so they become millimetres.
    Metres {
        count: usize,
        step: usize,
        used: usize,
    },
}

impl Encoding {
    /// None for a format that is not known here.
    pub fn of(picture: &Picture) -> Option<Self> {
        match picture.grid {
            Some(grid) => Self::raw(picture, grid),
            None => Self::compressed(picture.format, picture.data),
        }
    }

    /// Drivers spell `format` in many ways, so a JPEG or a PNG is known by its first bytes.
    pub fn compressed(format: &str, data: &[u8]) -> Option<Self> {
        let format = format.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| format.contains(word));
        let is_depth = says(&["compresseddepth"]);
        let (codec, demuxer) = match data {
            _ if is_depth => png_within(data).map(|_| ("png", "-f png_pipe"))?,
            [0xff, 0xd8, ..] => ("mjpeg", "-f jpeg_pipe"),
            _ if data.starts_with(PNG_SIGNATURE) => ("png", "-f png_pipe"),
            _ if says(&["jpeg", "jpg"]) => ("mjpeg", "-f jpeg_pipe"),
            _ if says(&["png"]) => ("png", "-f png_pipe"),
            _ if says(&["h264"]) => ("h264", "-f h264"),
            _ if says(&["h265", "hevc"]) => ("hevc", "-f hevc"),
            _ if says(&["av1"]) => ("av1", ""),
            _ if says(&["vp9"]) => ("vp9", ""),
            _ => return None,
        };
        let packing = if is_depth { Packing::AfterHeader } else { Packing::AsTheyAre };
        Some(Self { codec, demuxer: demuxer.into(), is_depth, packing })
    }

    fn raw(picture: &Picture, grid: Grid) -> Option<Self> {
        let format = picture.format.to_lowercase();
        let [width, height, step] = [grid.width, grid.height, grid.step].map(usize::try_from);
        let width = width.ok()?;
        let height = height.ok()?;
        let order = if grid.is_big_endian { "be" } else { "le" };
        let (pixels, bytes_each) = match format.as_str() {
            "rgb8" => ("rgb24".into(), 3),
            "bgr8" | "8uc3" => ("bgr24".into(), 3),
            "rgba8" => ("rgba".into(), 4),
            "bgra8" | "8uc4" => ("bgra".into(), 4),
            "mono8" | "8uc1" => ("gray".into(), 1),
            "mono16" | "16uc1" => (format!("gray16{order}"), 2),
            "32fc1" if !grid.is_big_endian => ("gray16le".into(), 4),
            "rgb16" => (format!("rgb48{order}"), 6),
            "bgr16" => (format!("bgr48{order}"), 6),
            "rgba16" => (format!("rgba64{order}"), 8),
            "bgra16" => (format!("bgra64{order}"), 8),
            "yuv422_yuy2" | "yuyv" | "yuy2" if width % 2 == 0 => ("yuyv422".into(), 2),
            "yuv422" | "uyvy" if width % 2 == 0 => ("uyvy422".into(), 2),
            "nv12" | "nv21" if width % 2 == 0 && height % 2 == 0 => (format.clone(), 1),
            other => match other.strip_prefix("bayer_")?.split_at_checked(4)? {
                _ if width % 2 == 1 || height % 2 == 1 => return None,
                ("rggb" | "bggr" | "gbrg" | "grbg", "8") => (format.clone(), 1),
                ("rggb" | "bggr" | "gbrg" | "grbg", "16") => (format!("{format}{order}"), 2),
                _ => return None,
            },
        };
        // Half as many rows of colour follow those of brightness.
        let count = if format.starts_with("nv") { height + height / 2 } else { height };
        let used = width.checked_mul(bytes_each).filter(|used| *used > 0 && count > 0)?;
        // Some drivers leave the step out, or give it in pixels.
        let fits =
            |step: &usize| *step >= used && step.checked_mul(count) <= Some(picture.data.len());
        let step = [step.ok()?, used].into_iter().find(fits)?;
        Some(Self {
            codec: "rawvideo",
            demuxer: format!("-f rawvideo -pixel_format {pixels} -video_size {width}x{height}"),
            is_depth: matches!(format.as_str(), "mono16" | "16uc1" | "32fc1"),
            packing: match format.as_str() {
                "32fc1" => Packing::Metres { count, step, used },
                _ => Packing::Rows { count, step, used },
            },
        })
    }

    /// A recorder may join a stream between key frames, which carry its parameter sets.
    pub fn stands_alone(&self, data: &[u8]) -> bool {
        let mut units = data.windows(4).filter_map(|it| it.strip_prefix(&[0, 0, 1])?.first());
        match self.codec {
            "h264" => units.any(|header| header & 0x1f == 7),
            "hevc" => units.any(|header| header >> 1 == 33),
            _ => true,
        }
    }

    /// Writes one picture as the demuxer takes it.
    pub fn write(&self, data: &[u8], output: &mut dyn Write) -> io::Result<()> {
        let pixels = |count, step, used| {
            let rows = data.chunks(step).take(count).filter_map(|row: &[u8]| row.get(..used));
            Vec::from_iter(rows).concat()
        };
        match self.packing {
            Packing::AsTheyAre => output.write_all(data),
            Packing::AfterHeader => output.write_all(png_within(data).unwrap_or(data)),
            Packing::Rows { count, step, used } => output.write_all(&pixels(count, step, used)),
            Packing::Metres { count, step, used } => {
                let millimetres = |metres: &[u8; 4]| {
                    let distance = whole(f64::from(f32::from_le_bytes(*metres)) * 1e3);
                    u16::try_from(distance).unwrap_or(0).to_le_bytes()
                };
                let floats = pixels(count, step, used);
                output.write_all(&Vec::from_iter(floats.as_chunks().0.iter().flat_map(millimetres)))
            }
        }
    }
}

fn png_within(data: &[u8]) -> Option<&[u8]> {
    data.get(data.windows(4).take(16).position(|start| start == PNG_SIGNATURE)?..)
}
