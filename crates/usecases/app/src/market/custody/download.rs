//! Who may read a custody unit's files, and reading them.

use std::io::Write;
use std::ops::Range;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use hotpod_market::custody::{Download, PART_BYTES, Stored, UnitFiles, Upload};
use hotpod_market::manifest::File;
use hotpod_market::order::{Deal, Role};
use hotpod_market::unit::Unit;
use hotpod_market::{Id, Refusal};
use hotpod_store::Tx;
use tokio::sync::OwnedSemaphorePermit;

use super::link::GET;
use crate::market::Who;
use crate::market::read::role_of;
use crate::market::save::{load, unit};
use crate::{App, Failure, Result};

/// How many parts are fetched and checked while one is sent.
const PARTS_AHEAD: usize = 2;

/// The one rule for a unit's files, when links are made and again when each is used.
pub(super) fn readable_unit(tx: &mut Tx, who: &Who, deal: &Deal, seq: i64) -> Result<Unit> {
    let role = match (role_of(who, deal), who.account()) {
        (Err(_), Ok(account)) if tx.is_auditing(account, deal.order.order_id, seq)? => Role::Admin,
        (role, _) => role?,
    };
    let unit = unit(tx, deal, seq)?;
    let only_buys = role == Role::Buyer && !deal.order.practice;
    if only_buys && unit.access_revoked_at.is_some() {
        return Err(Refusal::AccessRevoked.into());
    }
    Ok(unit)
}

/// The upload that holds a unit's files. It refuses a unit that is hosted or purged.
pub(super) fn kept_upload(tx: &mut Tx, unit: &Unit) -> Result<Upload> {
    let id = unit.upload_id().ok_or(Refusal::NotInCustody)?;
    let upload = tx.upload(id)?.ok_or(Refusal::NotInCustody)?;
    upload.require_kept()?;
    Ok(upload)
}

pub(crate) fn files_in_custody(tx: &mut Tx, unit: &Unit) -> Result<Vec<Stored>> {
    let upload = kept_upload(tx, unit)?;
    Ok(tx.stored_files(&upload.upload_id)?)
}

/// A file that its asker may read.
pub struct Sending {
    pub(super) app: App,
    pub(super) stored: Stored,
    pub(super) turn: OwnedSemaphorePermit,
}

impl App {
    pub async fn unit_files(&self, who: &Who, order: Id, seq: i64) -> Result<UnitFiles> {
        let app = self.clone();
        let who = who.clone();
        let expires_at = self.links_expire_at();
        let read = move |tx: &mut Tx| {
            let deal = load(tx, order)?;
            let unit = readable_unit(tx, &who, &deal, seq)?;
            let link = |stored: Stored| Download {
                url: app.file_link(GET, &who, &stored, expires_at),
                file: stored.file,
            };
            let files = files_in_custody(tx, &unit)?.into_iter().map(link).collect();
            // It would show an auditor what the buyer decided.
            let kept_until =
                role_of(&who, &deal).ok().and(unit.files_kept_until(deal.order.practice));
            Ok(UnitFiles { files, expires_at, kept_until })
        };
        self.store.scan(read).await
    }

    pub async fn send_file(&self, token: &str) -> Result<Sending> {
        let link = self.open_link(GET, token)?;
        let app = self.clone();
        let turn = self.custody.turn_of(link.account.clone()).await?;
        let read = move |tx: &mut Tx| -> Result<_> {
            let who = app.holder(tx, &link)?;
            let upload = tx.upload(&link.upload)?.ok_or(Refusal::UploadNotFound)?;
            let deal = load(tx, upload.order_id)?;
            readable_unit(tx, &who, &deal, upload.unit_seq.ok_or(Refusal::UnitNotFound)?)?;
            upload.require_kept()?;
            Ok(tx.stored_file(&link.upload, link.place)?.ok_or(Refusal::NotFound)?)
        };
        Ok(Sending { stored: self.store.read(read).await?, app: self.clone(), turn })
    }

    /// Blocks. Each part is checked against its hash as it is read.
    pub fn copy_stored_file(&self, stored: &Stored, to: &mut impl Write) -> Result<()> {
        let blobs = self.blobs.within(&stored.scope());
        Ok(stored.parts.iter().try_for_each(|part| to.write_all(&blobs.require(part)?))?)
    }
}

impl Sending {
    pub fn file(&self) -> &File {
        &self.stored.file
    }

    /// A damaged part ends it with a failure, so wrong bytes are never sent.
    pub fn bytes(self, span: Range<i64>) -> impl Stream<Item = Result<Bytes>> + use<> {
        let Self { app, stored, turn } = self;
        let blobs = app.blobs.within(&stored.scope());
        let parts = (0..).map(|place| place * PART_BYTES).zip(stored.parts);
        let wanted = parts.filter(move |(at, _)| *at < span.end && span.start < at + PART_BYTES);
        let fetch = move |(at, part)| {
            let app = app.clone();
            let blobs = blobs.clone();
            let _held = &turn;
            async move {
                let bytes = Bytes::from(app.blocking(move |_| Ok(blobs.require(&part)?)).await?);
                let within =
                    |offset: i64| usize::try_from(offset - at).unwrap_or(0).min(bytes.len());
                Ok::<_, Failure>(bytes.slice(within(span.start)..within(span.end)))
            }
        };
        stream::iter(wanted).map(fetch).buffered(PARTS_AHEAD)
    }
}
