//! Taking a file's bytes, part by part. Each part is stored and then recorded with the hasher's state.

use std::ops::Range;

use bytes::Bytes;
use hotpod_blobs::Hasher;
use hotpod_market::Refusal;
use hotpod_market::count;
use hotpod_market::custody::{FileStatus, PART_BYTES, Received, Stored, require_room};
use hotpod_primitives::{Digest, Login};
use hotpod_store::Tx;
use tokio::sync::OwnedSemaphorePermit;

use super::link::{Link, PUT};
use super::uploads::own_upload;
use crate::market::{Moment, Sent};
use crate::{App, Failure, Result};

/// A PUT that is under way.
pub struct Receiving {
    app: App,
    provider: Login,
    stored: Stored,
    /// The bytes of the file that its body carries.
    pub span: Range<i64>,
    _turn: OwnedSemaphorePermit,
}

/// Drops what has arrived of a file.
fn start_over(
    tx: &mut Tx,
    provider: &Login,
    stored: &mut Stored,
    status: FileStatus,
    moment: &mut Moment,
) -> Result<()> {
    tx.add_trash(moment.randomness.id(), &stored.scope(), provider, stored.received_bytes())?;
    stored.start_over(status);
    Ok(tx.save_stored_file(stored)?)
}

impl App {
    pub async fn receive_file(
        &self,
        token: &str,
        content_range: Option<&str>,
        length: Option<i64>,
    ) -> Result<Receiving> {
        let link = self.open_link(PUT, token)?;
        let range = content_range.map(String::from);
        let _turn = self.custody.turn_of(link.account.clone()).await?;
        let app = self.clone();
        let begin =
            move |tx: &mut Tx, moment| app.begin_file(tx, &link, range.as_deref(), length, moment);
        let (provider, stored, span) = self.trade(begin).await?;
        if stored.attempt > 0 && span.start == 0 {
            self.empty_trash().await;
        }

        Ok(Receiving { app: self.clone(), provider, stored, span, _turn })
    }

    fn begin_file(
        &self,
        tx: &mut Tx,
        link: &Link,
        content_range: Option<&str>,
        length: Option<i64>,
        mut moment: Moment,
    ) -> Result<(Login, Stored, Range<i64>)> {
        let who = self.holder(tx, link)?;
        let (upload, deal) = own_upload(tx, &who, &link.upload)?;
        let provider = deal.provider.login.clone();
        upload.require_kept()?;
        let mut stored = tx.stored_file(&link.upload, link.place)?.ok_or(Refusal::NotFound)?;
        if stored.status == FileStatus::Verified {
            let whole = 0..stored.file.bytes;
            return Ok((provider, stored, whole));
        }
        upload.require_open(moment.now)?;
        deal.may_deliver()?;
        let span = stored.span(content_range)?;
        let bytes = span.end - span.start;
        if length.is_some_and(|length| length != bytes) {
            return Err(Refusal::SizeMismatch { bytes }.into());
        }
        self.require_disk(bytes)?;
        if span.start == 0 {
            // A backup keeps what was dropped, so that counts too.
            if let trashed @ 1.. = tx.trashed_bytes(&provider)? {
                if upload.practice {
                    require_room(self.settings.market.storage().practice_bytes, trashed, 0)?;
                }
                self.settings
                    .market
                    .storage()
                    .require_room(tx.uploaded_bytes(&provider)?, trashed)?;
            }
            if !stored.parts.is_empty() {
                start_over(tx, &provider, &mut stored, FileStatus::Pending, &mut moment)?;
            }
        }
        Ok((provider, stored, span))
    }
}

impl Receiving {
    pub fn received(&self) -> Received {
        (&self.stored).into()
    }

    /// A verified file takes no more bytes.
    pub fn is_verified(&self) -> bool {
        self.stored.status == FileStatus::Verified
    }

    /// Takes the next part, which is a whole one unless it ends the file.
    pub async fn take(&mut self, part: Bytes) -> Result<()> {
        // Its own task, so that a sender who hangs up leaves no blob that is neither named nor trash.
        let keeping = keep(self.app.clone(), self.provider.clone(), self.stored.clone(), part);
        self.stored = tokio::spawn(keeping).await.map_err(Failure::bug)??;
        Ok(())
    }
}

async fn keep(app: App, provider: Login, before: Stored, part: Bytes) -> Result<Stored> {
    let mut hasher = before.hashed.as_deref().map_or(Ok(Hasher::default()), Hasher::resume)?;
    let is_last = before.received_bytes() + count(part.len()) == before.file.bytes;
    let scope = before.scope();
    let copy = part.clone();
    let (name, hasher) = tokio::join!(
        app.blocking(move |app| Ok(app.blobs.within(&scope).put(&copy)?)),
        app.blocking(move |_| {
            hasher.update(&part);
            Ok(hasher)
        }),
    );
    let name = name?;
    let hasher = hasher?;
    let recorded = app
        .trade(move |tx, mut moment| {
            record(tx, &provider, before, name, hasher, is_last, &mut moment)
        })
        .await?;
    if recorded.is_err() {
        app.empty_trash().await;
    }
    Ok(recorded?)
}

/// Of two PUTs of one file, the first to record a part goes on. The inner refusal is committed.
fn record(
    tx: &mut Tx,
    provider: &Login,
    before: Stored,
    part: Digest,
    hasher: Hasher,
    is_last: bool,
    moment: &mut Moment,
) -> Result<Sent<Stored>> {
    let mut stored = match tx.stored_file(&before.upload_id, before.place)? {
        Some(stored) if stored == before => stored,
        Some(ahead) if ahead.attempt == before.attempt => return Ok(Err(ahead.wrong_offset())),
        other => {
            tx.add_trash(moment.randomness.id(), &before.scope(), provider, PART_BYTES)?;
            let purged = Refusal::FilesPurged { purged_at: moment.now };
            return Ok(Err(other.map_or(purged, |stored| stored.wrong_offset())));
        }
    };
    stored.parts.push(part);
    stored.status = FileStatus::Pending;
    stored.hashed = (!is_last).then(|| hasher.state());
    if is_last {
        let received_sha256 = hasher.finish();
        if received_sha256 != stored.file.sha256 {
            start_over(tx, provider, &mut stored, FileStatus::Failed, moment)?;
            return Ok(Err(Refusal::HashMismatch { path: stored.file.path, received_sha256 }));
        }
        stored.status = FileStatus::Verified;
    }
    tx.save_stored_file(&stored)?;
    Ok(Ok(stored))
}
