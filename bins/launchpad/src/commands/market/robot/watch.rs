//! The watched folder. Open seeds appear in `seeds/`. A take is a folder named for its seed's episode,
//! ready once it has a `manifest.json`. It then moves to `delivered/` or `refused/`, and is never deleted.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hotpod_client::{Market, Repeat};
use hotpod_market::answers::{Issued, Orders, Seeds};
use hotpod_market::order::{Order, Status};
use hotpod_market::robot::{CellAnswer, SEEDS_PER_CALL};
use hotpod_market::seed::Seed;
use hotpod_market::{Id, count};
use serde_json::json;

use super::Saved;
use crate::commands::market::deliver::Delivery;
use crate::commands::market::manifest::{self, Episode};
use crate::commands::market::{folder, seeds, show, upload};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::home::children;

const OWN_FOLDERS: [&str; 3] = ["seeds", "delivered", "refused"];
/// The take is not at fault, so it stays where it is.
const NO_ROOM: [&str; 2] = ["storage_quota_exceeded", "custody_off"];
/// How long a `manifest.json` must be left alone.
const SETTLED: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const ASK_EVERY: Duration = Duration::from_secs(30);

struct Watch<'a> {
    context: &'a Context,
    saved: &'a Saved,
    market: Market,
    dir: &'a Path,
    seeds: i64,
    /// Why it had no seed to show when it last looked, so that this is said once.
    idle: RefCell<Vec<String>>,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn write(path: &Path, text: &str) -> Outcome {
    let staged = path.with_file_name(".writing");
    fs::write(&staged, text)
        .and_then(|()| fs::rename(&staged, path))
        .map_err(|error| Failure::file(path, error))
}

pub fn run(context: &Context, saved: &Saved, dir: &Path, seeds: i64, once: bool) -> Outcome {
    for own in OWN_FOLDERS.map(|name| dir.join(name)) {
        fs::create_dir_all(&own).map_err(|error| Failure::file(&own, error))?;
    }
    let lock = fs::File::open(dir).map_err(|error| Failure::file(dir, error))?;
    lock.try_lock().map_err(|_| {
        Failure::refused("busy", format!("Another process watches {}.", dir.display()))
    })?;
    let watch =
        Watch { context, saved, market: saved.market()?, dir, seeds, idle: RefCell::default() };
    if once {
        return match watch.pass(watch.takes(Duration::ZERO))? {
            0 => Ok(()),
            refused => Err(Failure::refused("takes_refused", format!("Takes refused: {refused}."))
                .hint(format!("Each is in {}, beside the reason.", dir.join("refused").display()))),
        };
    }
    context.ui.note(format_args!("Watching {} as {}.", dir.display(), saved.cell.robot_id));
    loop {
        let failed = match watch.pass(watch.takes(SETTLED)) {
            Err(failure) if failure.status == Some(401) && failure.code == "unauthorized" => {
                return Err(failure);
            }
            Err(failure) => Some(failure),
            Ok(_) => None,
        };
        failed.iter().for_each(|failure| {
            context.ui.warn(format_args!("{} It will try again.", failure.message))
        });
        let asked = Instant::now();
        while asked.elapsed() < ASK_EVERY && (failed.is_some() || watch.takes(SETTLED).is_empty()) {
            std::thread::sleep(LOOK_EVERY);
        }
    }
}

impl Watch<'_> {
    fn takes(&self, settled: Duration) -> Vec<PathBuf> {
        let is_ready = |take: &PathBuf| {
            let written =
                folder::details(take).and_then(|details| details.metadata().ok()?.modified().ok());
            let name = name_of(take);
            !name.starts_with('.')
                && !OWN_FOLDERS.contains(&&*name)
                && written.is_some_and(|at| at.elapsed().ok().is_none_or(|age| age >= settled))
        };
        children(self.dir).into_iter().filter(is_ready).collect()
    }

    /// Gives how many takes were refused.
    fn pass(&self, takes: Vec<PathBuf>) -> Outcome<usize> {
        let activity = if takes.is_empty() { "Waiting for a take" } else { "Delivering" };
        let beat = json!({ "version": env!("CARGO_PKG_VERSION"), "activity": activity });
        self.market.post::<CellAnswer>("v1/cells/heartbeat", &beat, Repeat::Safe)?;
        let (orders, mut refused, mut later) = (self.orders()?, 0, Ok(()));
        for take in takes {
            let name = name_of(&take);
            match self.deliver(&take, &orders) {
                Ok((order, seq)) => {
                    self.put_away(&take, "delivered")?;
                    drop(fs::remove_file(self.dir.join(format!("refused/{name}.txt"))));
                    let line = json!({ "take": name, "status": "delivered", "order_id": order, "seq": seq });
                    self.context.ui.line(&line, || format!("Delivered {name} as unit {seq}."))?;
                }
                Err(failure) if failure.status == Some(401) => return Err(failure),
                Err(failure) if failure.is_temporary() || NO_ROOM.contains(&&*failure.code) => {
                    later = Err(failure)
                }
                Err(Failure { code, message, hint, .. }) => {
                    let moved = self.put_away(&take, "refused")?;
                    write(
                        &moved.with_added_extension("txt"),
                        &format!("{message}\n{}\n", hint.unwrap_or_default()),
                    )?;
                    let line = json!({ "take": name, "status": "refused", "code": code, "message": message });
                    self.context.ui.line(&line, || format!("Refused {name}: {message}"))?;
                    refused += 1;
                }
            }
        }
        self.show_seeds(&orders).and(later).map(|()| refused)
    }

    fn orders(&self) -> Outcome<Vec<Order>> {
        let (mut all, mut query) = (vec![], String::new());
        loop {
            let Orders { orders, has_more } = self.market.get(&format!("v1/orders{query}"))?;
            all.extend(orders);
            match all.last().filter(|_| has_more) {
                Some(last) => query = format!("?before={}", last.order_id),
                None => return Ok(all),
            }
        }
    }

    fn seeds_of(&self, order: Id) -> Outcome<Seeds> {
        Ok(self.market.get(&format!("v1/orders/{order}/seeds"))?)
    }

    /// Gives its order, and its number there.
    fn deliver(&self, take: &Path, orders: &[Order]) -> Outcome<(Id, i64)> {
        let (name, mut found) = (name_of(take).to_ascii_lowercase(), None);
        for order in orders
            .iter()
            .filter(|order| name.starts_with(&format!("{:.8}-", order.order_id.to_string())))
        {
            found = found.or(self
                .seeds_of(order.order_id)?
                .seeds
                .into_iter()
                .find(|seed| seed.episode_id == name));
        }
        let Seed { order_id, seed_id, .. } = found.ok_or_else(|| {
            Failure::refused("seed_not_found", "No order of this robot has a seed of that name.")
                .hint("Name a take's folder for its seed's episode_id, as in seeds/.")
        })?;
        let (cell, seed) = (&self.saved.cell, Some(seed_id.to_string()));
        let (robot, station) = (Some(cell.robot_id.clone()), Some(cell.station_id.clone()));
        let episode = Episode { seed, robot, station, ..Episode::default() };
        let (manifest, seed) =
            manifest::build(self.context, &self.market, order_id, take, &episode)?;
        if let Some(seq) = upload::earlier_unit(&self.market, &seed, &manifest)? {
            return Ok((order_id, seq));
        }
        let key = Some(&self.saved.key);
        let delivery = Delivery {
            ui: self.context.ui,
            market: &self.market,
            order: order_id,
            dir: Some(take),
            key,
        };
        Ok((order_id, delivery.send(delivery.prepare(json!({ "manifest": manifest }))?)?.unit.seq))
    }

    fn put_away(&self, take: &Path, folder: &str) -> Outcome<PathBuf> {
        let mut moved = self.dir.join(folder).join(name_of(take));
        for number in 2.. {
            if !moved.exists() {
                break;
            }
            moved.set_file_name(format!("{}.{number}", name_of(take)));
        }
        fs::rename(take, &moved).map_err(|error| Failure::file(take, error)).map(|()| moved)
    }

    /// Keeps `seeds/` to this robot's open seeds, each with its card.
    fn show_seeds(&self, orders: &[Order]) -> Outcome {
        let mut open = vec![];
        let mut idle = vec![];
        for order in orders
            .iter()
            .filter(|order| matches!(order.status, Status::Accepted | Status::InProgress))
        {
            let all = self.seeds_of(order.order_id)?;
            let own = Vec::from_iter(
                seeds::open(&all)
                    .filter(|seed| seed.cell_id == Some(self.saved.cell.cell_id))
                    .cloned(),
            );
            let mut wanted = (self.seeds - count(own.len())).min(all.room);
            if own.is_empty() && all.room == 0 && all.open > 0 && self.seeds > 0 {
                let expiry = seeds::open(&all).map(|seed| seed.expires_at).min().map(show::when);
                idle.push(format!(
                    "Order {:.8} has no seed for this robot: another robot, or the provider, holds those of all its \
                     remaining units. The first expires at {}, and revoking a robot frees its seeds at once.",
                    order.order_id.to_string(),
                    expiry.unwrap_or_default(),
                ));
            }
            open.extend(own);
            while wanted > 0 {
                let (path, count) =
                    (format!("v1/orders/{}/seeds", order.order_id), wanted.min(SEEDS_PER_CALL));
                match self.market.post(&path, &json!({ "count": count }), Repeat::Never) {
                    Ok(Issued { seeds, .. }) => open.extend(seeds),
                    // Another robot took the room, or the order has closed.
                    Err(error) if error.status() == Some(409) => break,
                    Err(error) => return Err(error.into()),
                }
                wanted -= count;
            }
        }
        if open.is_empty() && idle.is_empty() && self.seeds > 0 {
            idle.push("No accepted order has a recording for this robot to make.".into());
        }
        let said_before = self.idle.replace(idle.clone());
        for why in idle.iter().filter(|why| !said_before.contains(why)) {
            self.context.ui.note(why);
        }
        let dir = self.dir.join("seeds");
        for file in children(&dir)
            .into_iter()
            .filter(|file| file.extension().is_some_and(|kind| kind == "json"))
        {
            let shown =
                fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Seed>(&bytes).ok());
            if shown.is_some_and(|shown| !open.contains(&shown)) {
                drop([fs::remove_file(file.with_extension("svg")), fs::remove_file(file)]);
            }
        }
        for seed in open {
            let file = dir.join(format!("{:.8}-{}.json", seed.order_id.to_string(), seed.number()));
            if !file.exists() {
                write(&file.with_extension("svg"), &seed.card().map_err(Failure::bug)?)?;
                write(&file, &format!("{:#}\n", json!(seed)))?;
                let line = json!({ "take": seed.episode_id, "status": "wanted", "seed": seed });
                self.context.ui.line(&line, || {
                    format!(
                        "Record {}: {}",
                        seed.episode_id,
                        crate::ui::one_line(&seed.instruction)
                    )
                })?;
            }
        }
        Ok(())
    }
}
