//! A form that sends one file and nothing else, as `multipart/form-data`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

use hotpod_app::{Failure, Result};

use crate::request::Request;

/// Room for the boundaries and the file's name.
const LONGEST_HEAD_BYTES: u16 = 8 << 10;

/// The file that was sent, in a nameless file of its own.
pub async fn only_file(request: &Request<'_>, limit_bytes: usize) -> Result<File> {
    let no_file = || Failure::invalid("no file arrived whole: choose one, and send it again");
    let boundary =
        request.header("content-type").and_then(boundary).ok_or_else(no_file)?.to_owned();
    let body = request.spool(limit_bytes + usize::from(LONGEST_HEAD_BYTES)).await?;
    let taken = request.app.blocking(move |app| {
        let mut file = tempfile::tempfile_in(&app.settings.data)?;
        if copy_part(body, &boundary, &mut file)? { Ok(file) } else { Err(no_file()) }
    });
    taken.await
}

fn boundary(content_type: &str) -> Option<&str> {
    let mut parameters = content_type.strip_prefix("multipart/form-data")?.split(';');
    Some(parameters.find_map(|one| one.trim().strip_prefix("boundary="))?.trim_matches('"'))
}

/// Copies the content of a body's only part. False if the body is not framed as one.
fn copy_part(body: impl Read, boundary: &str, file: &mut File) -> io::Result<bool> {
    let mut body = BufReader::new(body);
    let mut head = Vec::new();
    let mut start = body.by_ref().take(LONGEST_HEAD_BYTES.into());
    while !head.ends_with(b"\r\n\r\n") {
        if start.read_until(b'\n', &mut head)? == 0 {
            return Ok(false);
        }
    }
    let copied = io::copy(&mut body, file)?;
    let closing = format!("\r\n--{boundary}--\r\n");
    let Some(length) = copied.checked_sub(closing.len().try_into().unwrap_or(u64::MAX)) else {
        return Ok(false);
    };
    let mut tail = vec![0; closing.len()];
    file.read_exact_at(&mut tail, length)?;
    file.set_len(length)?;
    Ok(head.starts_with(format!("--{boundary}\r\n").as_bytes()) && tail == closing.as_bytes())
}
