//! The two ends of a signed link: a file's bytes coming in, and going out.

use actix_web::HttpResponse;
use actix_web::body::SizedStream;
use actix_web::http::{StatusCode, header};
use actix_web::web::{Bytes, BytesMut};
use futures_util::{StreamExt, TryStreamExt, stream};
use hotpod_app::market::{Receiving, Sending};
use hotpod_app::{Failure, Result};
use hotpod_market::custody::{PART_BYTES, Received};
use hotpod_market::{Refusal, count};

use super::{Answer, Call};
use crate::answer::{typed, with_header};
use crate::request::{Incoming, Request};

/// A body, cut into parts.
struct Parts {
    body: Incoming,
    spare: Bytes,
    left: i64,
    wrong_length: Refusal,
}

impl Parts {
    /// The last is given only once the body is known to end there.
    async fn next(&mut self) -> Result<Option<Bytes>> {
        let size = usize::try_from(self.left.min(PART_BYTES)).map_err(Failure::bug)?;
        if size == 0 {
            return Ok(None);
        }
        let mut part = BytesMut::with_capacity(size);
        while part.len() < size {
            if self.spare.is_empty() {
                self.spare = self.more().await?.ok_or_else(|| self.wrong_length.clone())?;
            }
            part.extend_from_slice(&self.spare.split_to(self.spare.len().min(size - part.len())));
        }
        self.left -= count(size);
        if self.left == 0 && (!self.spare.is_empty() || self.more().await?.is_some()) {
            return Err(self.wrong_length.clone().into());
        }
        Ok(Some(part.freeze()))
    }

    async fn more(&mut self) -> Result<Option<Bytes>> {
        Ok(self.body.next().await.or(Err(Refusal::UploadInterrupted))?)
    }
}

/// Each part is stored while the next arrives.
async fn take_all(file: &mut Receiving, parts: &mut Parts) -> Result<()> {
    let mut part = parts.next().await?;
    while let Some(bytes) = part {
        let (taken, next) = tokio::join!(file.take(bytes), parts.next());
        part = taken.and(next)?;
    }
    Ok(())
}

pub async fn receive(call: &Call<'_>) -> Answer<Received> {
    let mut body = call.incoming()?;
    let length = call.header("content-length").and_then(|it| it.parse().ok());
    let received = match call
        .app
        .receive_file(call.param("token"), call.header("content-range"), length)
        .await
    {
        Ok(mut file) => {
            let bytes = file.span.end - file.span.start;
            let wrong_length = Refusal::SizeMismatch { bytes };
            let taken = if file.is_verified() {
                Ok(())
            } else {
                let mut parts = Parts { body, spare: Bytes::new(), left: bytes, wrong_length };
                let taken = take_all(&mut file, &mut parts).await;
                body = parts.body;
                taken
            };
            taken.map(|()| file.received())
        }
        Err(failure) => Err(failure),
    };
    body.drain().await;
    call.ok(received?)
}

pub async fn send(call: &Call<'_>) -> Result<HttpResponse> {
    let sending = call.app.send_file(call.param("token")).await?;
    call.other(file_response(call, sending, Purpose::Download).await?)
}

/// What a file is sent for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Download,
    /// With its media type. A player leaves a long answer unread for as long as it is paused, and
    /// would keep the other cameras from theirs. So it gets one part at a time.
    Playing(&'static str),
}

/// A file, or the range of it that was asked for.
pub async fn file_response(
    request: &Request<'_>,
    sending: Sending,
    purpose: Purpose,
) -> Result<HttpResponse> {
    let file = sending.file().clone();
    let size = file.bytes.unsigned_abs();
    let tag = format!("\"{}\"", file.sha256);
    let range =
        request.header("range").filter(|_| request.header("if-range").is_none_or(|it| it == tag));
    let asked = match range.and_then(|range| range.parse().ok()) {
        Some(header::Range::Bytes(ranges)) if ranges.len() == 1 => ranges.into_iter().next(),
        _ => None,
    };
    let (status, (first, last)) = match asked.map(|range| range.to_satisfiable_range(size)) {
        Some(Some((first, last))) if matches!(purpose, Purpose::Playing(_)) => {
            let part_ends = (first + 1).next_multiple_of(PART_BYTES.unsigned_abs()) - 1;
            (StatusCode::PARTIAL_CONTENT, (first, last.min(part_ends)))
        }
        Some(Some(range)) => (StatusCode::PARTIAL_CONTENT, range),
        Some(None) => return Err(Refusal::RangeNotSatisfiable { bytes: file.bytes }.into()),
        None => (StatusCode::OK, (0, size - 1)),
    };
    let offset = |offset: u64| i64::try_from(offset).map_err(Failure::bug);
    let mut parts = Box::pin(sending.bytes(offset(first)?..offset(last + 1)?));
    // While a failure can still be an answer.
    let opening = parts.try_next().await?;
    let body = SizedStream::new(last + 1 - first, stream::iter(opening.map(Ok)).chain(parts));
    let name = file.path.rsplit('/').next().unwrap_or_default();
    let headers = [
        Some((header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\""))),
        Some((header::ACCEPT_RANGES, "bytes".into())),
        Some((header::ETAG, tag)),
        (status != StatusCode::OK)
            .then(|| (header::CONTENT_RANGE, format!("bytes {first}-{last}/{size}"))),
    ];
    let media_type = match purpose {
        Purpose::Download => "application/octet-stream",
        Purpose::Playing(media_type) => media_type,
    };
    let response: HttpResponse = typed(status, media_type, body);
    Ok(headers
        .into_iter()
        .flatten()
        .fold(response, |so_far, (name, value)| with_header(so_far, name, value)))
}
