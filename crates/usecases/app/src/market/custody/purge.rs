//! Purging. A row stops naming its blobs first, and they go afterwards, when no backup is under way.

use hotpod_market::custody::{KEPT_AFTER_ACCEPT, Upload, UploadStatus, scope_of};
use hotpod_market::order::Status;
use hotpod_market::unit::UnitStatus;
use hotpod_market::{HOUR, Time};
use hotpod_primitives::Login;
use hotpod_store::Tx;

use crate::market::Moment;
use crate::market::save::{load, unit};
use crate::{App, Result};

const BATCH: usize = 100;
/// When an upload that a dispute, an audit or a fault kept is looked at again.
const PUT_OFF: Time = HOUR;

pub(crate) fn discard(
    tx: &mut Tx,
    provider: &Login,
    upload: Upload,
    moment: &mut Moment,
) -> Result<()> {
    let received =
        tx.stored_files(&upload.upload_id)?.iter().map(|file| file.received_bytes()).sum();
    tx.add_trash(moment.randomness.id(), &scope_of(&upload.upload_id), provider, received)?;
    tx.forget_stored_files(&upload.upload_id)?;
    let purged = Upload { status: UploadStatus::Purged, purged_at: Some(moment.now), ..upload };
    Ok(tx.save_upload(provider, &purged)?)
}

fn purge_if_due(tx: &mut Tx, id: &str, mut moment: Moment) -> Result<bool> {
    let Some(upload) = tx.upload(id)? else { return Ok(false) };
    let deal = load(tx, upload.order_id)?;
    let unit = upload.unit_seq.map(|seq| unit(tx, &deal, seq)).transpose()?;
    // A site may have no auditor, so an audit holds a reject no longer than an accept is kept.
    let is_held = match &unit {
        _ if upload.practice => false,
        _ if deal.order.status == Status::Disputed => true,
        Some(unit)
            if unit.status == UnitStatus::Rejected
                && unit.decided_at >= Some(moment.now - KEPT_AFTER_ACCEPT) =>
        {
            unit.audit.is_none() && tx.awaits_audit(upload.order_id, unit.seq)?
        }
        _ => false,
    };
    let again = match upload.kept_until(unit.as_ref()) {
        Some(_) if is_held => Some(moment.now + PUT_OFF),
        Some(last) if last < moment.now => {
            return discard(tx, &deal.provider.login, upload, &mut moment).map(|()| true);
        }
        later => later,
    };
    Ok(tx.set_purge_after(id, again).map(|()| false)?)
}

impl App {
    /// Purges a batch of the uploads whose time is up, and says how many.
    pub(crate) async fn purge_uploads(&self, now: Time) -> Result<usize> {
        let mut purged = 0;
        for id in self.store.peek(move |tx| tx.uploads_due(now, BATCH)).await? {
            let own = id.clone();
            match self.trade(move |tx, moment| purge_if_due(tx, &own, moment)).await {
                Ok(done) => purged += usize::from(done),
                Err(failure) => {
                    tracing::error!(upload = id, %failure, "an upload was not purged");
                    self.trade(move |tx, _| Ok(tx.set_purge_after(&id, Some(now + PUT_OFF))?))
                        .await?;
                }
            }
        }
        self.empty_trash().await;
        Ok(purged)
    }

    /// What stays is tried again by the next tick.
    pub(super) async fn empty_trash(&self) {
        let emptied = async {
            for (id, scope) in self.store.peek(|tx| tx.trash(BATCH)).await? {
                // A backup that starts after this look has a snapshot that no longer names them.
                if self.blobs_held().await?.is_some() {
                    break;
                }
                self.blocking(move |app| Ok(app.blobs.within(&scope).clear()?)).await?;
                self.trade(move |tx, _| Ok(tx.forget_trash(&id)?)).await?;
            }
            Result::<()>::Ok(())
        };
        if let Err(failure) = emptied.await {
            tracing::error!(%failure, "dropped files were not removed");
        }
    }
}
