//! Opening an upload, reading it, and completing it.

use hotpod_market::custody::{
    FileStatus, PART_BYTES, Slot, Storage, Stored, UPLOADS_PER_SEED, Upload, UploadAnswer,
    UploadBody, UploadStatus, digest_of,
};
use hotpod_market::manifest::{File, MOST_FILES, recording};
use hotpod_market::order::Deal;
use hotpod_market::{Refusal, Time};
use hotpod_store::Tx;

use super::link::PUT;
use super::purge::discard;
use crate::market::deliver::probe;
use crate::market::read::as_provider;
use crate::market::{Moment, Sent, Who};
use crate::{App, Failure, Result};

/// What uploads leave free in the data folder, so that they cannot stop the database.
const SPARE_DISK_BYTES: u64 = 256 << 20;

/// An upload of the caller's, with its order.
pub(super) fn own_upload(tx: &mut Tx, who: &Who, id: &str) -> Result<(Upload, Deal)> {
    let upload = tx.upload(id)?.ok_or(Refusal::UploadNotFound)?;
    let deal = as_provider(tx, who, upload.order_id)?;
    if who.robot().is_some_and(|robot| upload.cell_id != Some(robot.cell_id)) {
        return Err(Refusal::Forbidden.into());
    }
    Ok((upload, deal))
}

/// The inner refusal must be committed, since it was counted.
fn refuse_duplicates(tx: &mut Tx, deal: &Deal, files: &[File], now: Time) -> Result<Sent<()>> {
    let delivered = tx.delivered_hashes(files.iter().map(|file| file.sha256))?;
    let earlier = tx.duplicate_refusals(&deal.provider.login)?.unwrap_or_default();
    let first = recording::duplicate(files, &delivered);
    probe(tx, &deal.provider.login, earlier, first.is_some(), now)?;
    Ok(first.map_or(Ok(()), |file| Err(Refusal::UploadDuplicate { path: file.path.clone() })))
}

impl App {
    pub async fn storage(&self, who: &Who) -> Result<Storage> {
        let account = who.account()?.clone();
        let settings = &self.settings.market;
        Ok(Storage {
            custody: settings.custody,
            direct_uploads: false,
            limits: settings.storage(),
            files_per_upload: MOST_FILES,
            part_bytes: PART_BYTES,
            link_sec: settings.link_sec.into(),
            used_bytes: self.store.peek(move |tx| tx.uploaded_bytes(&account)).await?,
        })
    }

    pub(super) fn require_disk(&self, bytes: i64) -> Result<()> {
        if self.settings.s3.is_some() {
            return Ok(());
        }
        if hotpod_durable::free_bytes(&self.settings.data)?
            >= bytes.unsigned_abs() + SPARE_DISK_BYTES
        {
            Ok(())
        } else {
            Err(Failure::unavailable(
                "the site's disk has no room for this file: tell its operator",
            ))
        }
    }

    fn upload_answer(&self, tx: &mut Tx, who: &Who, upload: Upload) -> Result<UploadAnswer> {
        let files = tx.stored_files(&upload.upload_id)?;
        let expires_at = self.links_expire_at();
        let is_open = upload.require_open(self.market_now()).is_ok();
        let slot = |stored: &Stored| Slot {
            path: stored.file.path.clone(),
            method: "PUT".into(),
            url: self.file_link(PUT, who, stored, expires_at),
            headers: [("content-type".into(), "application/octet-stream".into())].into(),
            expires_at,
            received_bytes: stored.received_bytes(),
        };
        let wanted = files.iter().filter(|stored| is_open && stored.status != FileStatus::Verified);
        let slots = wanted.map(slot).collect();
        let files = files.iter().map(Into::into).collect();
        Ok(UploadAnswer { created: false, status: upload.status, upload, files, slots })
    }

    pub async fn open_upload(&self, who: &Who, body: UploadBody) -> Result<UploadAnswer> {
        let app = self.clone();
        let who = who.clone();
        let opened = self.trade(move |tx, mut moment| {
            let deal = as_provider(tx, &who, body.order_id)?;
            let settings = &app.settings.market;
            if !settings.custody {
                return Err(Refusal::CustodyOff.into());
            }
            let bytes = body.check(&settings.storage())?;
            let files = &body.files.0;
            let seed = tx.seed(body.order_id, body.seed_id)?.ok_or(Refusal::SeedNotFound)?;
            let cell_id = who.robot().map(|robot| robot.cell_id);
            if cell_id.is_some() && cell_id != seed.cell_id {
                return Err(Refusal::Forbidden.into());
            }
            let mut earlier = tx.uploads_for(seed.seed_id)?;
            let digest = digest_of(files);
            earlier.retain(|upload| upload.cell_id == cell_id);
            if let Some(same) = earlier.iter().find(|upload| upload.files_sha256 == digest) {
                return app.upload_answer(tx, &who, same.clone()).map(Ok);
            }
            deal.may_deliver()?;
            if seed.open_until().is_none_or(|last| moment.now > last) {
                return Err(Refusal::SeedNotOpen.into());
            }
            if let Err(refusal) = refuse_duplicates(tx, &deal, files, moment.now)? {
                return Ok(Err(refusal));
            }
            let provider = &deal.provider.login;
            earlier
                .sort_by_key(|upload| (upload.status == UploadStatus::Pending, -upload.created_at));
            for oldest in earlier.into_iter().skip(UPLOADS_PER_SEED - 1) {
                discard(tx, provider, oldest, &mut moment)?;
            }
            settings.storage().require_room(tx.uploaded_bytes(provider)?, bytes)?;
            let upload = Upload::new(&moment.randomness.nonce(), &body, bytes, &seed, moment.now);
            let upload = Upload { cell_id, practice: deal.order.practice, ..upload };
            if upload.practice || cell_id.is_some() {
                settings
                    .storage()
                    .require_share(&upload, &tx.passing_uploads(provider, moment.now)?)?;
            }
            tx.save_upload(provider, &upload)?;
            for (place, file) in (0..).zip(body.files.0) {
                tx.save_stored_file(&Stored::new(&upload, place, file))?;
            }
            Ok(Ok(UploadAnswer { created: true, ..app.upload_answer(tx, &who, upload)? }))
        });
        Ok(opened.await??)
    }

    pub async fn upload(&self, who: &Who, id: &str) -> Result<UploadAnswer> {
        let app = self.clone();
        let who = who.clone();
        let id = id.to_owned();
        let read = move |tx: &mut Tx| {
            let (upload, _) = own_upload(tx, &who, &id)?;
            app.upload_answer(tx, &who, upload)
        };
        self.store.scan(read).await
    }

    /// Every file was hashed as it arrived, so nothing is left to wait for.
    pub async fn complete_upload(&self, who: &Who, id: &str) -> Result<UploadAnswer> {
        let app = self.clone();
        let who = who.clone();
        let id = id.to_owned();
        let completed = self.trade(move |tx, Moment { now, .. }| {
            let (mut upload, deal) = own_upload(tx, &who, &id)?;
            upload.require_kept()?;
            if upload.status == UploadStatus::Pending {
                upload.require_open(now)?;
                let stored = tx.stored_files(&id)?;
                let wanted = stored.iter().filter(|stored| stored.status != FileStatus::Verified);
                let missing = Vec::from_iter(wanted.map(|stored| stored.file.path.clone()));
                let is_whole = missing.is_empty();
                if !is_whole {
                    return Err(Refusal::UploadIncomplete { missing }.into());
                }
                let files = Vec::from_iter(stored.into_iter().map(|stored| stored.file));
                if let Err(refusal) = refuse_duplicates(tx, &deal, &files, now)? {
                    return Ok(Err(refusal));
                }
                upload.status = UploadStatus::Verified;
                tx.save_upload(&deal.provider.login, &upload)?;
            }
            app.upload_answer(tx, &who, upload).map(Ok)
        });
        Ok(completed.await??)
    }
}
