//! An order with a window of each of its lists, from one statement and so from one state.

use diesel::dsl::sql;
use diesel::sql_types::{Integer, Text};
use hotpod_market::Id;
use hotpod_market::event::Event;
use hotpod_market::manifest::Check;
use hotpod_market::order::{Deal, Message};
use hotpod_market::seed::Seed;
use hotpod_market::unit::Unit;
use serde::de::DeserializeOwned;

use super::schema::{
    manifests, order_events as events, order_messages as messages, orders, seeds, units,
};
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

pub struct OrderRows<E = Event> {
    pub deal: Deal,
    pub units: Vec<Unit>,
    /// Each one's unit, canonical text and checks.
    pub manifests: Vec<(i64, String, Vec<Check>)>,
    pub seeds: Vec<Seed>,
    pub events: Vec<E>,
    pub messages: Vec<Message>,
}

impl Tx<'_> {
    /// Each row's list, its place in that, and one or two texts.
    fn order_texts(&mut self, order: Id, lists: Lists) -> Result<Vec<(i32, i64, String, String)>> {
        let (order, list, blank) = (key(order), sql::<Integer>, || sql::<Text>("''"));
        macro_rules! rows {
            ($list:literal, $table:ident, $place:ident, $text:ident, $more:expr) => {{
                let shown = $table::$place.between(lists.$table.first(), lists.$table.last());
                let own = $table::table.filter($table::order_id.eq(&order).and(shown));
                own.select((list($list), $table::$place, $table::$text, $more))
            }};
        }
        let all = (orders::table.find(&order))
            .select((list("0"), orders::number, orders::state, blank()))
            .union_all(rows!("1", units, seq, state, blank()))
            .union_all(rows!("2", manifests, seq, canonical, manifests::checks))
            .union_all(rows!("3", seeds, number, state, blank()))
            .union_all(rows!("4", events, place, state, blank()))
            .union_all(rows!("5", messages, place, state, blank()));
        struct OrderLists;
        let all = all.prepared_as::<OrderLists>();
        query!(self, |c| all.load(c))
    }

    pub fn order_rows<E: DeserializeOwned>(
        &mut self,
        order: Id,
        lists: Lists,
    ) -> Result<Option<OrderRows<E>>> {
        let mut rows = self.order_texts(order, lists)?;
        rows.sort_by_key(|(list, place, ..)| (*list, *place));
        let mut rows = rows.into_iter();
        let Some((0, _, deal, _)) = rows.next() else { return Ok(None) };
        let mut found = OrderRows {
            deal: decode(deal)?,
            units: vec![],
            manifests: vec![],
            seeds: vec![],
            events: vec![],
            messages: vec![],
        };
        for (list, place, text, more) in rows {
            match list {
                1 => found.units.push(decode(text)?),
                2 => found.manifests.push((place, text, decode(more)?)),
                3 => found.seeds.push(decode(text)?),
                4 => found.events.push(decode(text)?),
                _ => found.messages.push(decode(text)?),
            }
        }
        Ok(Some(found))
    }
}
