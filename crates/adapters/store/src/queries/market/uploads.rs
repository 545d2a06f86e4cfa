//! Uploads, their files, and the blobs that wait to be removed.

use diesel::dsl::min;
use hotpod_market::custody::{PLAYBACK_PLACE, Stored, Upload};
use hotpod_market::{Id, Time};

use super::schema::{trash, unit_audits, upload_files, uploads};
use super::total;
use crate::queries::prelude::*;

impl Tx<'_> {
    pub fn upload(&mut self, id: &str) -> Result<Option<Upload>> {
        one!(self, uploads::table.find(id).select(uploads::state))
    }

    /// Those that are not purged.
    pub fn uploads_for(&mut self, seed: Id) -> Result<Vec<Upload>> {
        let kept = uploads::seed.eq(seed.to_string()).and(uploads::bytes.is_not_null());
        all!(self, uploads::table.filter(kept).select(uploads::state))
    }

    /// Once it is delivered, saving its unit says when it is purged.
    pub fn save_upload(&mut self, provider: &Login, upload: &Upload) -> Result<()> {
        let fixed = (
            uploads::id.eq(&upload.upload_id),
            uploads::provider.eq(provider.as_str()),
            uploads::seed.eq(upload.seed_id.to_string()),
        );
        let changing = (
            uploads::bytes.eq(upload.purged_at.is_none().then_some(upload.bytes)),
            uploads::purge_after.eq(upload.kept_until(None).filter(|_| upload.unit_seq.is_none())),
            uploads::state.eq(encode(upload)?),
        );
        upsert!(self, uploads::table, uploads::id, fixed, changing)
    }

    pub fn set_purge_after(&mut self, upload: &str, last: Option<Time>) -> Result<()> {
        let kept = uploads::table.find(upload).filter(uploads::bytes.is_not_null());
        query!(self, |c| update(kept).set(uploads::purge_after.eq(last)).execute(c)).map(drop)
    }

    pub fn uploads_due(&mut self, now: Time, limit: usize) -> Result<Vec<String>> {
        let due = uploads::table.filter(uploads::purge_after.lt(now)).order(uploads::purge_after);
        query!(self, |c| due.limit(big(limit)).select(uploads::id).load(c))
    }

    /// A provider's uploads that are soon purged, which include all that are undelivered or for practice.
    pub fn passing_uploads(&mut self, provider: &Login, now: Time) -> Result<Vec<Upload>> {
        let soon = uploads::purge_after.le(now + hotpod_market::custody::KEPT_FOR_PRACTICE);
        all!(
            self,
            uploads::table
                .filter(uploads::provider.eq(provider.as_str()).and(soon))
                .select(uploads::state)
        )
    }

    pub fn awaits_audit(&mut self, order: Id, seq: i64) -> Result<bool> {
        let row = unit_audits::table
            .find((super::key(order), seq))
            .filter(unit_audits::queued_at.is_not_null());
        Ok(query!(self, |c| row.count().get_result::<i64>(c))? > 0)
    }

    pub fn next_purge(&mut self) -> Result<Option<Time>> {
        let waiting = uploads::table.filter(uploads::purge_after.is_not_null());
        query!(self, |c| waiting.select(min(uploads::purge_after)).get_result(c))
    }

    /// The declared size of a provider's uploads that are not purged.
    pub fn uploaded_bytes(&mut self, provider: &Login) -> Result<i64> {
        let kept = uploads::provider.eq(provider.as_str()).and(uploads::bytes.is_not_null());
        query!(self, |c| uploads::table.filter(kept).select(total("bytes")).get_result(c))
    }

    pub fn stored_file(&mut self, upload: &str, place: i64) -> Result<Option<Stored>> {
        one!(self, upload_files::table.find((upload, place)).select(upload_files::state))
    }

    /// Those that the provider sent, without what the site made of them.
    pub fn stored_files(&mut self, upload: &str) -> Result<Vec<Stored>> {
        let sent = upload_files::upload.eq(upload).and(upload_files::place.lt(PLAYBACK_PLACE));
        let own = upload_files::table.filter(sent);
        all!(self, own.order(upload_files::place).select(upload_files::state))
    }

    /// The files of every upload, from `after` on, a page at a time.
    pub fn stored_files_after(&mut self, after: Option<&Stored>) -> Result<Vec<Stored>> {
        use upload_files::{place, state, table, upload};
        let (id, last) = after.map_or(("", 0), |last| (last.upload_id.as_str(), last.place));
        let later = upload.ge(id).and(upload.gt(id).or(place.gt(last)));
        all!(self, table.filter(later).order((upload, place)).limit(200).select(state))
    }

    pub fn save_stored_file(&mut self, stored: &Stored) -> Result<()> {
        use upload_files::{place, state, table, upload};
        let fixed = (upload.eq(&stored.upload_id), place.eq(stored.place));
        upsert!(self, table, (upload, place), fixed, state.eq(encode(stored)?))
    }

    pub fn forget_stored_files(&mut self, upload: &str) -> Result<()> {
        let own = upload_files::table.filter(upload_files::upload.eq(upload));
        query!(self, |c| delete(own).execute(c)).map(drop)
    }

    pub fn add_trash(&mut self, id: Id, scope: &str, provider: &Login, bytes: i64) -> Result<()> {
        let row = (
            trash::id.eq(id.to_string()),
            trash::scope.eq(scope),
            trash::provider.eq(provider.as_str()),
            trash::bytes.eq(bytes),
        );
        query!(self, |c| insert_into(trash::table).values(row).execute(c)).map(drop)
    }

    /// Each one's id and scope.
    pub fn trash(&mut self, limit: usize) -> Result<Vec<(String, String)>> {
        query!(self, |c| trash::table.select((trash::id, trash::scope)).limit(big(limit)).load(c))
    }

    pub fn trashed_bytes(&mut self, provider: &Login) -> Result<i64> {
        let own = trash::table.filter(trash::provider.eq(provider.as_str()));
        query!(self, |c| own.select(total("bytes")).get_result(c))
    }

    pub fn forget_trash(&mut self, id: &str) -> Result<()> {
        query!(self, |c| delete(trash::table.find(id)).execute(c)).map(drop)
    }
}
