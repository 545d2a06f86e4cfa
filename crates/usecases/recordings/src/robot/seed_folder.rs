//! Keeps the watched folder's `seeds/` to this robot's open seeds, each with its card.

use std::{fs, io};

use hotpod_client::Repeat;
use hotpod_home::children;
use hotpod_market::answers::Issued;
use hotpod_market::order::{Order, Status};
use hotpod_market::robot::SEEDS_PER_CALL;
use hotpod_market::seed::Seed;
use hotpod_market::{Id, Time, count};
use serde_json::json;

use super::watch::{Watch, write};
use crate::{Result, open_seeds};

/// Why a robot has no seed to show.
#[derive(Clone, PartialEq)]
pub enum Idle {
    /// Other robots, or the provider, hold the seeds of all of an order's remaining units.
    SeedsHeld {
        order: Id,
        first_expiry: Option<Time>,
    },
    NoOrder,
}

impl Watch<'_> {
    pub(super) fn refresh_seeds(&self, orders: &[Order]) -> Result {
        let mut open = vec![];
        let mut idle = vec![];
        let is_under_way =
            |order: &&Order| matches!(order.status, Status::Accepted | Status::InProgress);
        for order in orders.iter().filter(is_under_way).map(|order| order.order_id) {
            let all = self.seeds_of(order)?;
            let is_own = |seed: &&Seed| seed.cell_id == Some(self.robot.cell.cell_id);
            let own = Vec::from_iter(open_seeds(&all).filter(is_own).cloned());
            if own.is_empty() && all.room == 0 && all.open > 0 && self.seeds_wanted > 0 {
                let first_expiry = open_seeds(&all).map(|seed| seed.expires_at).min();
                idle.push(Idle::SeedsHeld { order, first_expiry });
            }
            let wanted = (self.seeds_wanted - count(own.len())).min(all.room);
            open.extend(own);
            open.extend(self.draw(order, wanted)?);
        }
        if open.is_empty() && idle.is_empty() && self.seeds_wanted > 0 {
            idle.push(Idle::NoOrder);
        }
        let said_before = self.idle.replace(idle.clone());
        for why in idle.iter().filter(|why| !said_before.contains(why)) {
            self.watcher.idle(why);
        }
        self.show_only(&open)
    }

    fn draw(&self, order: Id, mut wanted: i64) -> Result<Vec<Seed>> {
        let path = format!("v1/orders/{order}/seeds");
        let mut drawn = vec![];
        while wanted > 0 {
            let count = wanted.min(SEEDS_PER_CALL);
            match self.market.post(&path, &json!({ "count": count }), Repeat::Never) {
                Ok(Issued { seeds, .. }) => drawn.extend(seeds),
                // Another robot took the room, or the order has closed.
                Err(error) if error.status() == Some(409) => break,
                Err(error) => return Err(error.into()),
            }
            wanted -= count;
        }
        Ok(drawn)
    }

    fn show_only(&self, open: &[Seed]) -> Result {
        let dir = self.dir.join("seeds");
        let mut files = children(&dir);
        files.retain(|file| file.extension().is_some_and(|kind| kind == "json"));
        for file in files {
            let shown =
                fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Seed>(&bytes).ok());
            if shown.is_some_and(|shown| !open.contains(&shown)) {
                drop(fs::remove_file(file.with_extension("svg")));
                drop(fs::remove_file(file));
            }
        }
        for seed in open {
            let file = dir.join(format!("{:.8}-{}.json", seed.order_id.to_string(), seed.number()));
            if !file.exists() {
                write(&file.with_extension("svg"), &seed.card().map_err(io::Error::other)?)?;
                write(&file, &format!("{:#}\n", json!(seed)))?;
                self.watcher.wanted(seed);
            }
        }
        Ok(())
    }
}
