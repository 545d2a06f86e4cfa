//! Decodes the ROS and Foxglove messages that the checks use.

use hotpod_inspection::numbers::length;

pub enum Message<'a> {
    Picture(Picture<'a>),
    /// A picture in an encoding that is not read here.
    Opaque,
    Joints {
        names: Vec<&'a str>,
        positions: Vec<f64>,
        efforts: Vec<f64>,
    },
    Turning(f64),
    Text(&'a str),
}

pub struct Picture<'a> {
    /// When it was taken, in seconds. 0 if the recorder left that out.
    pub stamp: f64,
    pub format: &'a str,
    /// None for a compressed picture.
    pub grid: Option<Grid>,
    pub data: &'a [u8],
}

/// How a raw picture's pixels are laid out.
#[derive(Clone, Copy)]
pub struct Grid {
    pub width: u32,
    pub height: u32,
    /// The bytes from one row to the next.
    pub step: u32,
    pub is_big_endian: bool,
}

/// None for a message that no check uses.
pub fn decode<'a>(schema: &str, encoding: &str, data: &'a [u8]) -> Option<Message<'a>> {
    let name = schema.rsplit(['/', '.', ':']).next()?;
    let foxglove = schema.starts_with("foxglove");
    let known = match encoding {
        "protobuf" if foxglove => protobuf_picture(name, data),
        "cdr" | "ros1" => Ros::new(encoding, data).and_then(|ros| ros.message(name, foxglove)),
        _ => None,
    };
    let pictures = ["Image", "RawImage", "CompressedImage", "CompressedVideo"];
    known.or(pictures.contains(&name).then_some(Message::Opaque))
}

/// Reads ROS 1's serialization, or ROS 2's little-endian CDR, which aligns each number.
struct Ros<'a> {
    data: &'a [u8],
    at: usize,
    cdr: bool,
}

impl<'a> Ros<'a> {
    fn new(encoding: &str, data: &'a [u8]) -> Option<Self> {
        let cdr = encoding == "cdr";
        let data = if cdr { data.strip_prefix(&[0, 1])?.get(2..)? } else { data };
        Some(Self { data, at: 0, cdr })
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let taken = self.data.get(self.at..)?.get(..count)?;
        self.at += count;
        Some(taken)
    }

    fn aligned<const SIZE: usize>(&mut self) -> Option<[u8; SIZE]> {
        self.at = self.at.next_multiple_of(if self.cdr { SIZE } else { 1 });
        self.take(SIZE)?.try_into().ok()
    }

    fn count(&mut self) -> Option<u32> {
        self.aligned().map(u32::from_le_bytes)
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let count = self.count()?;
        self.take(count.try_into().ok()?)
    }

    fn text(&mut self) -> Option<&'a str> {
        Some(str::from_utf8(self.bytes()?).ok()?.trim_end_matches('\0'))
    }

    fn numbers(&mut self, count: u32) -> Option<Vec<f64>> {
        (0..count).map(|_| self.aligned().map(f64::from_le_bytes)).collect()
    }

    fn list(&mut self) -> Option<Vec<f64>> {
        let count = self.count()?;
        self.numbers(count)
    }

    fn message(mut self, name: &str, foxglove: bool) -> Option<Message<'a>> {
        if name == "String" {
            return self.text().map(Message::Text);
        }
        if !self.cdr && !foxglove {
            let _sequence = self.count()?;
        }
        let stamp = f64::from(self.count()?) + f64::from(self.count()?) / 1e9;
        let _frame = self.text()?;
        let picture = |format, grid, data| Message::Picture(Picture { stamp, format, grid, data });
        Some(match (name, foxglove) {
            ("CompressedImage", false) => picture(self.text()?, None, self.bytes()?),
            ("CompressedImage" | "CompressedVideo", true) => {
                let data = self.bytes()?;
                picture(self.text()?, None, data)
            }
            ("Image", false) => {
                let height = self.count()?;
                let width = self.count()?;
                let format = self.text()?;
                let is_big_endian = self.take(1)? != [0];
                let grid = Grid { width, height, step: self.count()?, is_big_endian };
                picture(format, Some(grid), self.bytes()?)
            }
            ("RawImage", true) => {
                let width = self.count()?;
                let height = self.count()?;
                let format = self.text()?;
                let grid = Grid { width, height, step: self.count()?, is_big_endian: false };
                picture(format, Some(grid), self.bytes()?)
            }
            ("JointState", false) => {
                let names = (0..self.count()?).map(|_| self.text()).collect::<Option<_>>()?;
                let positions = self.list()?;
                let _velocities = self.list()?;
                let efforts = self.list()?;
                Message::Joints { names, positions, efforts }
            }
            ("Imu", false) => {
                let _orientation_and_its_covariance = self.numbers(4 + 9)?;
                Message::Turning(length(self.numbers(3)?))
            }
            _ => return None,
        })
    }
}

fn protobuf_picture<'a>(name: &str, message: &'a [u8]) -> Option<Message<'a>> {
    let fixed = |number| Some(u32::from_le_bytes(field(message, number)?.1.try_into().ok()?));
    let (data, format, grid) = match name {
        "CompressedImage" => (2, 3, None),
        "CompressedVideo" => (3, 4, None),
        "RawImage" => {
            let step = fixed(5).unwrap_or(0);
            (6, 4, Some(Grid { width: fixed(2)?, height: fixed(3)?, step, is_big_endian: false }))
        }
        _ => return None,
    };
    let time = field(message, 1).map(|(_, time)| time).unwrap_or_default();
    let part = |number| field(time, number).and_then(|(it, _)| u32::try_from(it).ok()).unwrap_or(0);
    Some(Message::Picture(Picture {
        stamp: f64::from(part(1)) + f64::from(part(2)) / 1e9,
        format: str::from_utf8(field(message, format)?.1).ok()?,
        grid,
        data: field(message, data)?.1,
    }))
}

/// A Protobuf field's number, if it is a varint, and otherwise its bytes.
fn field(mut rest: &[u8], wanted: u64) -> Option<(u64, &[u8])> {
    loop {
        let key = varint(&mut rest)?;
        let (value, length) = match key & 7 {
            0 => (varint(&mut rest)?, 0),
            1 => (0, 8),
            2 => (0, varint(&mut rest)?.try_into().ok()?),
            5 => (0, 4),
            _ => return None,
        };
        let bytes = rest.split_off(..length)?;
        if key >> 3 == wanted {
            return Some((value, bytes));
        }
    }
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let last = rest.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let bytes = rest.split_off(..=last)?;
    Some(bytes.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}
