//! Reads a bundle's header and measures its pack, in constant memory, before git unpacks any of it.
//!
//! The formats are those of `gitformat-bundle` and `gitformat-pack`.

use std::io::{self, BufRead, Read};

use flate2::bufread::ZlibDecoder;
use hotpod_primitives::ObjectId;

use crate::{ForgeError, Result};

const MOST_OBJECTS: u32 = 100_000;
const LARGEST_OBJECT_BYTES: u64 = 64 << 20;
const MOST_UNPACKED_BYTES: u64 = 256 << 20;
const HEADER_LIMIT_BYTES: u64 = 64 << 10;
const CHECKSUM_BYTES: usize = 20;

const OFFSET_DELTA: u8 = 6;
const REFERENCE_DELTA: u8 = 7;

/// A git bundle, split into its header and its pack.
pub struct Bundle<'a> {
    pub tip: ObjectId,
    /// The commits it is built on.
    pub prerequisites: Vec<ObjectId>,
    pub pack: &'a [u8],
}

fn refused(problem: impl std::fmt::Display) -> ForgeError {
    ForgeError::Refused(format!("the bundle {problem}"))
}

impl<'a> Bundle<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let foreign = || {
            refused(
                "is not a whole git bundle: make it with `git bundle create entry.bundle <base>..HEAD`",
            )
        };
        let id = |line: &[u8]| str::from_utf8(line.get(..40)?).ok()?.parse::<ObjectId>().ok();
        let mut header = bytes.take(HEADER_LIMIT_BYTES);
        let mut lines = (&mut header).split(b'\n').map_while(io::Result::ok);
        if !matches!(lines.next().as_deref(), Some(b"# v2 git bundle" | b"# v3 git bundle")) {
            return Err(foreign());
        }
        let mut tips = Vec::new();
        let mut prerequisites = Vec::new();
        loop {
            match lines.next().ok_or_else(foreign)?.as_slice() {
                [] => break,
                b"@object-format=sha1" => {}
                [b'-', rest @ ..] => prerequisites.push(id(rest).ok_or_else(foreign)?),
                line => tips.push(id(line).ok_or_else(foreign)?),
            }
        }
        tips.dedup();
        let [tip] = tips[..] else { return Err(refused("must name exactly one commit")) };
        let pack = header.into_inner();
        measure(pack)?;
        Ok(Self { tip, prerequisites, pack })
    }
}

/// Refuses a pack that is cut off or over a limit. Each size is checked before it is inflated.
fn measure(mut pack: &[u8]) -> Result<()> {
    let damaged = |_| refused("is cut off or damaged");
    let count = object_count(&mut pack).map_err(damaged)?;
    if count > MOST_OBJECTS {
        return Err(refused(format!("holds {count} objects, and the limit is {MOST_OBJECTS}")));
    }
    let mut total = 0_u64;
    let mut spend = |bytes: u64| {
        total = total.saturating_add(bytes);
        if bytes > LARGEST_OBJECT_BYTES {
            Err(refused(format!("holds a file over {} MiB", LARGEST_OBJECT_BYTES >> 20)))
        } else if total > MOST_UNPACKED_BYTES {
            Err(refused(format!("unpacks to over {} MiB", MOST_UNPACKED_BYTES >> 20)))
        } else {
            Ok(())
        }
    };
    let mut inflater = ZlibDecoder::new(pack);
    for _ in 0..count {
        let (is_delta, size) = object_header(&mut pack).map_err(damaged)?;
        spend(size)?;
        inflater.reset(pack);
        let mut content = (&mut inflater).take(size + 1);
        if is_delta {
            // A delta opens with the size of its source, then that of its result.
            let result = number(&mut content).and_then(|_| number(&mut content));
            spend(result.map_err(damaged)?)?;
        }
        io::copy(&mut content, &mut io::sink()).map_err(damaged)?;
        if content.limit() != 1 {
            return Err(damaged(io::ErrorKind::InvalidData.into()));
        }
        pack = inflater.get_ref();
    }
    if pack.len() != CHECKSUM_BYTES {
        return Err(damaged(io::ErrorKind::InvalidData.into()));
    }
    Ok(())
}

fn object_count(pack: &mut &[u8]) -> io::Result<u32> {
    match bytes(pack)? {
        [b'P', b'A', b'C', b'K', 0, 0, 0, 2 | 3] => Ok(u32::from_be_bytes(bytes(pack)?)),
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}

/// Whether the object is a delta, and its inflated size.
fn object_header(pack: &mut &[u8]) -> io::Result<(bool, u64)> {
    let [first] = bytes(pack)?;
    let high = if first & 0x80 == 0 { 0 } else { number(pack)? };
    let size = high.saturating_mul(16) | u64::from(first & 0x0f);
    match first >> 4 & 7 {
        OFFSET_DELTA => number(pack).map(|_| (true, size)),
        REFERENCE_DELTA => bytes::<20>(pack).map(|_| (true, size)),
        _ => Ok((false, size)),
    }
}

/// Reads a number in git's variable-length form: seven bits a byte, lowest first, for as long as
/// the top bit is set.
fn number(input: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    for shift in (0..63).step_by(7) {
        let [byte] = bytes(input)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(value);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

fn bytes<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}
