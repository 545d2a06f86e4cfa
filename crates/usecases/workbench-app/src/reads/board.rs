//! The board, one ticket, and the search.

use hotpod_workbench::answers::board::{Board, BoardStory, Found, TicketView, columns};
use hotpod_workbench::asked::Query;

use crate::workspace::named;
use crate::{Failure, Result, Workspace, now};

impl Workspace {
    pub fn board(&self) -> Result<Board> {
        let open = self.read(|tx| Ok(tx.open_tickets()?))?;
        Ok(Board {
            now: now(),
            editable: self.host.serve.actions && !self.project.is_site(),
            columns: columns(&open),
            stories: open.iter().filter_map(BoardStory::of).collect(),
        })
    }

    pub fn ticket(&self, key: &str) -> Result<TicketView> {
        self.read(|tx| {
            let ticket = named(tx, key)?;
            let runs = tx.chain(ticket.id, i64::MAX)?;
            let revisions = tx.of_ticket(ticket.id)?;
            let steers = tx.of_ticket(ticket.id)?;
            let notes = tx.of_ticket(ticket.id)?;
            Ok(TicketView::of(ticket, &runs, revisions, steers, notes, self.viewpoint()))
        })
    }

    pub fn search(&self, query: &Query) -> Result<Found> {
        let q = query.text("q").ok_or(Failure::Invalid("q is required".into()))?;
        let matches = self.read(|tx| Ok(tx.search(q)?))?;
        let tickets = matches.iter().map(|found| found.ticket.clone()).collect();
        Ok(Found { q: q.into(), tickets, matches })
    }
}
