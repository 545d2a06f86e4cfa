//! The board, one ticket, and the search.

use hotpod_workbench::answers::Frozen;
use hotpod_workbench::answers::board::{Board, BoardStory, Found, TicketView, columns};
use hotpod_workbench::asked::Query;
use hotpod_workbench_store::Tx;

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

    fn ticket_in(&self, tx: &mut Tx, key: &str) -> Result<TicketView> {
        let ticket = named(tx, key)?;
        let (id, runs) = (ticket.id, tx.chain(ticket.id, i64::MAX)?);
        let (revisions, steers, notes) = (tx.of_ticket(id)?, tx.of_ticket(id)?, tx.of_ticket(id)?);
        Ok(TicketView::of(ticket, &runs, revisions, steers, notes, self.sight()))
    }

    pub fn ticket(&self, key: &str) -> Result<TicketView> {
        self.read(|tx| self.ticket_in(tx, key))
    }

    pub fn kept_ticket(&self, key: &str) -> Result<Frozen<TicketView>> {
        self.kept_single(format!("ticket {key}"), |tx| Ok((self.ticket_in(tx, key)?, true)))
    }

    pub fn search(&self, query: &Query) -> Result<Frozen<Found>> {
        let q = query.text("q").ok_or("q is required".to_owned())?;
        let found = self.kept(format!("search {q}"), |tx| {
            Ok(Frozen::of(&Found { q: q.into(), tickets: tx.search(q)? }))
        })?;
        Ok(Frozen::clone(&found))
    }
}
