//! age's ASCII armor: base64 in lines of 64 columns, between two markers.
//!
//! The age library's own works a line at a time, which takes longer than all the cryptography.

use std::borrow::Cow;

use base64::Engine;

const BEGIN: &[u8] = b"-----BEGIN AGE ENCRYPTED FILE-----";
const END: &[u8] = b"-----END AGE ENCRYPTED FILE-----";
const COLUMNS: usize = 64;
/// How much is converted at a time: a thousand lines, which stay in the processor's cache.
const BATCH_COLUMNS: usize = 1000 * COLUMNS;

fn engine() -> impl Engine {
    cfg_select! {
        any(target_arch = "x86_64", target_arch = "aarch64") => {
            base64::engine::Simd::standard(base64::engine::general_purpose::PAD)
        }
        _ => base64::engine::general_purpose::STANDARD,
    }
}

pub fn is_armored(file: &[u8]) -> bool {
    file.starts_with(BEGIN)
}

pub fn encode(binary: &[u8]) -> Vec<u8> {
    let engine = engine();
    let mut batch = String::new();
    let mut text = Vec::with_capacity(binary.len() / 48 * (COLUMNS + 1) + 256);
    let mut push_line = |line: &[u8]| {
        text.extend_from_slice(line);
        text.push(b'\n');
    };
    push_line(BEGIN);
    for bytes in binary.chunks(BATCH_COLUMNS / 4 * 3) {
        batch.clear();
        engine.encode_string(bytes, &mut batch);
        batch.as_bytes().chunks(COLUMNS).for_each(&mut push_line);
    }
    push_line(END);
    text
}

/// Decodes a whole file. One that is not armored is returned as it is.
pub fn decode(file: &[u8]) -> Option<Cow<'_, [u8]>> {
    match file.strip_prefix(BEGIN) {
        Some(rest) => decode_lines(rest.trim_ascii_end().strip_suffix(END)?).map(Cow::Owned),
        None => Some(file.into()),
    }
}

/// Decodes the complete lines in the first part of a file.
pub fn decode_start(part: &[u8]) -> Option<Cow<'_, [u8]>> {
    let Some(rest) = part.strip_prefix(BEGIN) else { return Some(part.into()) };
    let body = rest.split(|byte| *byte == b'-').next()?;
    decode_lines(body.get(..body.iter().rposition(|byte| *byte == b'\n')?)?).map(Cow::Owned)
}

fn decode_lines(body: &[u8]) -> Option<Vec<u8>> {
    let engine = engine();
    let mut batch = Vec::new();
    let mut binary = Vec::with_capacity(body.len() / 4 * 3);
    let mut rest = body.trim_ascii();
    while let Some((line, after)) =
        rest.split_at_checked(COLUMNS).filter(|(_, after)| !after.is_empty())
    {
        batch.extend_from_slice(line);
        rest = after.strip_prefix(b"\n").or_else(|| after.strip_prefix(b"\r\n"))?;
        if batch.len() == BATCH_COLUMNS {
            engine.decode_vec(&batch, &mut binary).ok()?;
            batch.clear();
        }
    }
    batch.extend_from_slice(rest);
    engine.decode_vec(&batch, &mut binary).ok()?;
    Some(binary)
}
