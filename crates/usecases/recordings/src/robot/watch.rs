//! The watched folder. Open seeds appear in `seeds/`. A take is a folder named for its seed's episode,
//! ready once it has a `manifest.json`. It then moves to `delivered/` or `refused/`, and is never deleted.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hotpod_client::{ClientError, Market, Repeat};
use hotpod_durable::FileError;
use hotpod_home::children;
use hotpod_market::Id;
use hotpod_market::answers::{Orders, Seeds};
use hotpod_market::order::Order;
use hotpod_market::robot::CellAnswer;
use hotpod_market::seed::Seed;
use serde_json::json;

use super::{Idle, Robot};
use crate::manifest::{self, Episode};
use crate::{Delivery, Meter, RecordingError, Result, Transfer, earlier_unit, folder};

const OWN_FOLDERS: [&str; 3] = ["seeds", "delivered", "refused"];
/// Refusals for which the take is not at fault, so that it stays where it is.
const NO_ROOM: [&str; 2] = ["storage_quota_exceeded", "custody_off"];
/// How long a `manifest.json` must be left alone.
const SETTLED: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const ASK_EVERY: Duration = Duration::from_secs(30);

/// Whoever is told what a robot does.
pub trait Watcher {
    fn transfer(&self, transfer: Transfer, total_bytes: u64) -> Meter;
    fn wanted(&self, seed: &Seed);
    fn delivered(&self, take: &str, order: Id, unit: i64);
    /// Gives the reason that is saved beside the take.
    fn refused(&self, take: &str, error: RecordingError) -> String;
    fn idle(&self, why: &Idle);
    fn will_try_again(&self, error: RecordingError);
}

/// A robot at work in its folder.
pub struct Watch<'a> {
    pub(super) robot: &'a Robot,
    pub(super) watcher: &'a dyn Watcher,
    pub(super) market: Market,
    pub(super) dir: &'a Path,
    /// How many open seeds to keep ready on each order.
    pub(super) seeds_wanted: i64,
    /// Why it had no seed to show when it last looked, so that this is said once.
    pub(super) idle: RefCell<Vec<Idle>>,
    _lock: fs::File,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Writes a file that a reader sees whole or not at all.
pub(super) fn write(path: &Path, text: &str) -> Result {
    let staged = path.with_file_name(".writing");
    let written = fs::write(&staged, text).and_then(|()| fs::rename(&staged, path));
    Ok(written.map_err(FileError::at(path))?)
}

impl<'a> Watch<'a> {
    pub fn open(
        robot: &'a Robot,
        dir: &'a Path,
        seeds_wanted: i64,
        watcher: &'a dyn Watcher,
    ) -> Result<Self> {
        for own in OWN_FOLDERS.map(|name| dir.join(name)) {
            fs::create_dir_all(&own).map_err(FileError::at(&own))?;
        }
        let lock = fs::File::open(dir).map_err(FileError::at(dir))?;
        lock.try_lock().map_err(|_| RecordingError::AlreadyWatched(dir.into()))?;
        let market = robot.market()?;
        Ok(Self {
            robot,
            watcher,
            market,
            dir,
            seeds_wanted,
            idle: RefCell::default(),
            _lock: lock,
        })
    }

    /// Delivers what is ready, and gives how many takes were refused.
    pub fn once(&self) -> Result<usize> {
        self.pass(self.takes(Duration::ZERO))
    }

    /// Delivers takes as they appear, and gives the site's refusal once the robot is revoked.
    pub fn until_revoked(&self) -> RecordingError {
        loop {
            let has_failed = match self.pass(self.takes(SETTLED)) {
                Err(error) if error.has_code(&["unauthorized"]) => return error,
                Err(error) => {
                    self.watcher.will_try_again(error);
                    true
                }
                Ok(_) => false,
            };
            let asked = Instant::now();
            while asked.elapsed() < ASK_EVERY && (has_failed || self.takes(SETTLED).is_empty()) {
                std::thread::sleep(LOOK_EVERY);
            }
        }
    }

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

    /// Delivers these takes, and refreshes the seeds. Gives how many takes were refused.
    fn pass(&self, takes: Vec<PathBuf>) -> Result<usize> {
        let activity = if takes.is_empty() { "Waiting for a take" } else { "Delivering" };
        let beat = json!({ "version": env!("CARGO_PKG_VERSION"), "activity": activity });
        self.market.post::<CellAnswer>("v1/cells/heartbeat", &beat, Repeat::Safe)?;
        let orders = self.orders()?;
        let mut refused = 0;
        let mut later = Ok(());
        for take in takes {
            let name = name_of(&take);
            match self.deliver(&take, &orders) {
                Ok((order, seq)) => {
                    self.put_away(&take, "delivered")?;
                    drop(fs::remove_file(self.dir.join(format!("refused/{name}.txt"))));
                    self.watcher.delivered(&name, order, seq);
                }
                Err(error) if error.from_site().and_then(ClientError::status) == Some(401) => {
                    return Err(error);
                }
                Err(error) if error.is_temporary() || error.has_code(&NO_ROOM) => {
                    later = Err(error)
                }
                Err(error) => {
                    let moved = self.put_away(&take, "refused")?;
                    write(&moved.with_added_extension("txt"), &self.watcher.refused(&name, error))?;
                    refused += 1;
                }
            }
        }
        self.refresh_seeds(&orders).and(later).map(|()| refused)
    }

    fn orders(&self) -> Result<Vec<Order>> {
        let mut all = vec![];
        let mut query = String::new();
        loop {
            let Orders { orders, has_more } = self.market.get(&format!("v1/orders{query}"))?;
            all.extend(orders);
            match all.last().filter(|_| has_more) {
                Some(last) => query = format!("?before={}", last.order_id),
                None => return Ok(all),
            }
        }
    }

    pub(super) fn seeds_of(&self, order: Id) -> Result<Seeds> {
        Ok(self.market.get(&format!("v1/orders/{order}/seeds"))?)
    }

    /// Delivers a take. Gives its order, and its number there.
    fn deliver(&self, take: &Path, orders: &[Order]) -> Result<(Id, i64)> {
        let name = name_of(take).to_ascii_lowercase();
        let mut found = None;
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
        let Seed { order_id, seed_id, .. } = found.ok_or(RecordingError::UnknownTake)?;
        let episode = Episode {
            seed: Some(seed_id.to_string()),
            robot: Some(self.robot.cell.robot_id.clone()),
            station: Some(self.robot.cell.station_id.clone()),
            ..Episode::default()
        };
        let market = &self.market;
        let progress = &|transfer: Transfer, bytes| self.watcher.transfer(transfer, bytes);
        let (manifest, seed) = manifest::build(market, order_id, take, &episode, progress)?;
        if let Some(seq) = earlier_unit(market, &seed, &manifest)? {
            return Ok((order_id, seq));
        }
        let key = Some(&self.robot.key);
        let delivery = Delivery { progress, market, order: order_id, dir: Some(take), key };
        Ok((order_id, delivery.send(json!({ "manifest": manifest }))?.unit.seq))
    }

    fn put_away(&self, take: &Path, folder: &str) -> Result<PathBuf> {
        let mut moved = self.dir.join(folder).join(name_of(take));
        for number in 2.. {
            if !moved.exists() {
                break;
            }
            moved.set_file_name(format!("{}.{number}", name_of(take)));
        }
        fs::rename(take, &moved).map_err(FileError::at(take))?;
        Ok(moved)
    }
}
