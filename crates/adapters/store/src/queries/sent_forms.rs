//! What is remembered of the forms that browsers sent.

use super::prelude::*;
use crate::schema::sent_forms::dsl::{expires_at, id, sealed, sent_forms};

impl Tx<'_> {
    pub fn forget_forms_expired_by(&mut self, now: Timestamp) -> Result<()> {
        query!(self, |c| delete(sent_forms.filter(expires_at.le(now.millis()))).execute(c))
            .map(drop)
    }

    /// Adds a form that has no answer yet. False if it is there already.
    pub fn add_sent_form(&mut self, form: Digest, until: Timestamp) -> Result<bool> {
        let row = (id.eq(form.to_string()), expires_at.eq(until.millis()));
        let added = query!(self, |c| insert_into(sent_forms)
            .values(row)
            .on_conflict_do_nothing()
            .execute(c))?;
        Ok(added == 1)
    }

    pub fn save_sent_form(&mut self, form: Digest, text: &str, until: Timestamp) -> Result<()> {
        let changing = (sealed.eq(text), expires_at.eq(until.millis()));
        query!(self, |c| insert_into(sent_forms)
            .values((id.eq(form.to_string()), changing))
            .on_conflict(id)
            .do_update()
            .set(changing)
            .execute(c))
        .map(drop)
    }

    /// The text that was saved for a form. `Some(None)` is a form that has none yet.
    pub fn sent_form(&mut self, form: Digest) -> Result<Option<Option<String>>> {
        let text = sent_forms.find(form.to_string()).select(sealed);
        query!(self, |c| text.get_result(c).optional())
    }

    pub fn remove_sent_form(&mut self, form: Digest) -> Result<()> {
        query!(self, |c| delete(sent_forms.find(form.to_string())).execute(c)).map(drop)
    }
}
