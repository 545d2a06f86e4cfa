//! What a unit's page plays: keeping it beside the unit's files, and giving it to those who may read them.

use hotpod_inspection::playback::{Playback, media_type};
use hotpod_market::custody::{FileStatus, PART_BYTES, PLAYBACK_PLACE, Stored, Upload, scope_of};
use hotpod_market::manifest::File;
use hotpod_market::{Id, Refusal, count};
use hotpod_primitives::Digest;
use hotpod_store::Tx;

use super::download::{Sending, kept_upload, readable_unit};
use crate::market::Who;
use crate::market::save::{load, unit};
use crate::{App, Failure, Result};

fn readable_upload(tx: &mut Tx, who: &Who, order: Id, seq: i64) -> Result<Upload> {
    let deal = load(tx, order)?;
    let unit = readable_unit(tx, who, &deal, seq)?;
    kept_upload(tx, &unit)
}

impl App {
    /// Stores a unit's playback and its previews, in the places after its own files.
    pub(crate) async fn keep_playback(
        &self,
        order: Id,
        seq: i64,
        playback: &Playback,
        previews: Vec<Vec<u8>>,
    ) -> Result<()> {
        let find = move |tx: &mut Tx| -> Result<_> {
            let deal = load(tx, order)?;
            let unit = unit(tx, &deal, seq)?;
            Ok((kept_upload(tx, &unit)?, deal.provider.login))
        };
        let (upload, provider) = self.store.read(find).await?;
        let id = upload.upload_id.clone();
        let json = serde_json::to_vec(playback).map_err(Failure::bug)?;
        let put_all = move |app: &App| {
            let mut made = vec![app.put_made(&upload, PLAYBACK_PLACE, "playback.json", &json)?];
            for (place, preview) in (PLAYBACK_PLACE + 1..).zip(&previews) {
                made.push(app.put_made(&upload, place, "preview.mp4", preview)?);
            }
            Ok(made)
        };
        let made = self.blocking(put_all).await?;
        self.trade(move |tx, mut moment| {
            if tx.upload(&id)?.is_none_or(|upload| upload.purged_at.is_some()) {
                return Ok(tx.add_trash(moment.randomness.id(), &scope_of(&id), &provider, 0)?);
            }
            Ok(made.iter().try_for_each(|stored| tx.save_stored_file(stored))?)
        })
        .await
    }

    /// Blocks. Writes the parts of a file that the site made.
    fn put_made(&self, upload: &Upload, place: i64, name: &str, bytes: &[u8]) -> Result<Stored> {
        let file = File { path: name.into(), sha256: Digest::of(bytes), bytes: count(bytes.len()) };
        let mut stored =
            Stored { status: FileStatus::Verified, ..Stored::new(upload, place, file) };
        let blobs = self.blobs.within(&stored.scope());
        for part in bytes.chunks(PART_BYTES.try_into().map_err(Failure::bug)?) {
            stored.parts.push(blobs.put(part)?);
        }
        Ok(stored)
    }

    /// Until a unit's checks have run, or where they cannot, it has only the files that browsers may play.
    pub async fn unit_playback(&self, who: &Who, order: Id, seq: i64) -> Result<Playback> {
        let who = who.clone();
        let find = move |tx: &mut Tx| -> Result<_> {
            let id = readable_upload(tx, &who, order, seq)?.upload_id;
            Ok((tx.stored_file(&id, PLAYBACK_PLACE)?, tx.stored_files(&id)?))
        };
        let (kept, files) = self.store.scan(find).await?;
        let Some(kept) = kept else {
            return Ok(Playback::unchecked(files.iter().map(|stored| stored.file.path.as_str())));
        };
        self.blocking(move |app| {
            let mut json = vec![];
            app.copy_stored_file(&kept, &mut json)?;
            serde_json::from_slice(&json).map_err(Failure::bug)
        })
        .await
    }

    /// One of a unit's videos by its place, with its media type.
    pub async fn send_video(
        &self,
        who: &Who,
        order: Id,
        seq: i64,
        place: i64,
    ) -> Result<(Sending, &'static str)> {
        let turn = self.custody.turn_of(who.account().ok().cloned()).await?;
        let who = who.clone();
        let find = move |tx: &mut Tx| -> Result<_> {
            let id = readable_upload(tx, &who, order, seq)?.upload_id;
            Ok(tx.stored_file(&id, place)?.ok_or(Refusal::NotFound)?)
        };
        let stored = self.store.read(find).await?;
        let kind = media_type(&stored.file.path).filter(|_| stored.file.bytes > 0);
        Ok((Sending { app: self.clone(), stored, turn }, kind.ok_or(Refusal::NotFound)?))
    }
}
