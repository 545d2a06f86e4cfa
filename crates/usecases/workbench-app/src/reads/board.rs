//! The board, one ticket, and the search.

use hotpod_workbench::answers::Frozen;
use hotpod_workbench::answers::board::{Board, BoardStory, Found, TicketView, columns};
use hotpod_workbench::asked::Query;

use crate::desk::named;
use crate::{Desk, Result, now};

impl Desk {
    pub fn board(&self) -> Result<Board> {
        let kept = self.kept("board", |tx| {
            let open = tx.open_tickets()?;
            Ok((
                Frozen::of(&columns(&open)),
                open.iter().filter_map(BoardStory::of).collect::<Vec<_>>(),
            ))
        })?;
        let (columns, stories) = Clone::clone(&*kept);
        let editable = self.host.serve.actions && !self.project.is_site();
        Ok(Board { now: now(), editable, columns, stories })
    }

    pub fn ticket(&self, key: &str) -> Result<TicketView> {
        self.read(|tx| {
            let ticket = named(tx, key)?;
            let (id, runs) = (ticket.id, tx.chain(ticket.id, i64::MAX)?);
            Ok(TicketView::of(
                ticket,
                &runs,
                tx.of_ticket(id)?,
                tx.of_ticket(id)?,
                tx.of_ticket(id)?,
                self.sight(),
            ))
        })
    }

    pub fn search(&self, query: &Query) -> Result<Frozen<Found>> {
        let q = query.text("q").ok_or("q is required".to_owned())?;
        let found = self.kept(format!("search {q}"), |tx| {
            Ok(Frozen::of(&Found { q: q.into(), tickets: tx.search(q)? }))
        })?;
        Ok(Frozen::clone(&found))
    }
}
