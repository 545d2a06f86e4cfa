//! Editing, moving and cancelling a ticket. Each makes its next revision.

use super::{By, Case, Refusal};
use crate::{Column, Draft, Status, Ticket};

impl Ticket {
    pub(crate) fn require_open(&self) -> Result<(), Refusal> {
        if self.status.is_closed() {
            return Err(Refusal(format!("{} is closed: it is {}", self.key, self.status)));
        }
        Ok(())
    }

    pub(crate) fn require_own(&self) -> Result<(), Refusal> {
        if self.from_site {
            return Err(Refusal(format!(
                "{} is a run from the site: cancel it, and ask again there",
                self.key
            )));
        }
        Ok(())
    }
}

impl Case {
    fn revise(&mut self, author: &str) {
        let current = &mut self.ticket.current;
        current.revision += 1;
        current.author = author.into();
        current.at = self.log.now;
        self.log.add(Some(self.ticket.id), None, current.clone());
    }

    /// The caller has checked that nothing blocks the draft in the ticket's column.
    pub fn edit(
        &mut self,
        draft: Draft,
        priority: Option<u8>,
        labels: Option<Vec<String>>,
        by: &By,
    ) -> Result<(), Refusal> {
        self.ticket.require_own()?;
        self.ticket.require_open()?;
        self.ticket.rewrite(draft);
        let current = &mut self.ticket.current;
        current.priority = priority.or(current.priority);
        labels.into_iter().for_each(|labels| current.labels = labels);
        self.revise(&by.author);
        Ok(())
    }

    pub fn move_to(&mut self, column: Column, note: Option<&str>, by: &By) -> Result<(), Refusal> {
        self.ticket.require_own()?;
        self.ticket.require_open()?;
        if self.ticket.current.column == column {
            return Err(Refusal(format!("{} is already in {column}", self.ticket.key)));
        }
        self.ticket.current.column = column;
        self.ticket.drafting = None;
        if let Some(note) = note {
            self.note("move", note, &by.author);
        }
        self.revise(&by.author);
        Ok(())
    }

    /// Gives the live run that it asked to abort.
    pub fn cancel(&mut self, note: &str, by: &By) -> Result<Option<i64>, Refusal> {
        self.ticket.require_open()?;
        let live = self.ticket.active_run;
        if let Some(mut active_run) = self.active_run() {
            if active_run.run.ended_ms.is_none() {
                active_run.abort(note, true, by)?;
            }
            active_run.abandon(note);
        }
        self.ticket.status = Status::Abandoned;
        self.ticket.question = Some(note.into());
        self.ticket.current.column = Column::Canceled;
        self.ticket.drafting = None;
        self.note("cancel", note, &by.author);
        self.revise(&by.author);
        Ok(live)
    }
}
