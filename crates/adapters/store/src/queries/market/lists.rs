//! An order with a window of each of its lists.

use hotpod_market::Id;
use hotpod_market::event::Event;
use hotpod_market::manifest::Check;
use hotpod_market::order::{Deal, Message};
use hotpod_market::seed::Seed;
use hotpod_market::unit::Unit;

use super::schema::{manifests, order_messages as messages, seeds};
use super::{Window, key};
use crate::queries::prelude::*;

#[derive(Debug, Clone, Copy)]
pub struct Lists {
    pub units: Window,
    pub manifests: Window,
    pub seeds: Window,
    pub events: Window,
    pub messages: Window,
}

impl Lists {
    pub const NONE: Self = Self::all(Window::NONE);

    pub const fn all(window: Window) -> Self {
        Self { units: window, manifests: window, seeds: window, events: window, messages: window }
    }
}

pub struct OrderRows {
    pub deal: Deal,
    pub units: Vec<Unit>,
    /// Each one's unit, canonical text and checks.
    pub manifests: Vec<(i64, String, Vec<Check>)>,
    pub seeds: Vec<Seed>,
    pub events: Vec<Event>,
    pub messages: Vec<Message>,
}

impl Tx<'_> {
    /// Call it in a read that sees one state of the database.
    pub fn order_rows(&mut self, order: Id, lists: Lists) -> Result<Option<OrderRows>> {
        let Some(deal) = self.deal(order)? else { return Ok(None) };
        Ok(Some(OrderRows {
            deal,
            units: self.units(order, lists.units)?,
            manifests: self.numbered_manifests(order, lists.manifests)?,
            seeds: self.seeds(order, lists.seeds)?,
            events: self.order_events(order, lists.events)?,
            messages: self.messages(order, lists.messages)?,
        }))
    }

    pub(super) fn numbered_manifests(
        &mut self,
        order: Id,
        window: Window,
    ) -> Result<Vec<(i64, String, Vec<Check>)>> {
        let shown = manifests::table
            .filter(manifests::order_id.eq(key(order)))
            .filter(manifests::seq.between(window.first(), window.last()))
            .order(manifests::seq)
            .select((manifests::seq, manifests::canonical, manifests::checks));
        let rows: Vec<(i64, String, String)> = query!(self, |c| shown.load(c))?;
        rows.into_iter().map(|(seq, text, checks)| Ok((seq, text, decode(checks)?))).collect()
    }

    fn seeds(&mut self, order: Id, window: Window) -> Result<Vec<Seed>> {
        let shown = seeds::table
            .filter(seeds::order_id.eq(key(order)))
            .filter(seeds::number.between(window.first(), window.last()));
        all!(self, shown.order(seeds::number).select(seeds::state))
    }

    fn messages(&mut self, order: Id, window: Window) -> Result<Vec<Message>> {
        let shown = messages::table
            .filter(messages::order_id.eq(key(order)))
            .filter(messages::place.between(window.first(), window.last()));
        all!(self, shown.order(messages::place).select(messages::state))
    }
}
