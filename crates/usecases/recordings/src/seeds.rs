//! Finds the seed that a recording was made for.

use std::path::Path;

use hotpod_client::Market;
use hotpod_market::Id;
use hotpod_market::answers::{SeedAnswer, Seeds};
use hotpod_market::seed::Seed;

use crate::{RecordingError, Result};

const WINDOW: i64 = 50;

pub fn open_seeds(all: &Seeds) -> impl Iterator<Item = &Seed> {
    all.seeds.iter().filter(|seed| seed.open_until().is_some_and(|last| all.now <= last))
}

/// An order's seeds, which may be thousands, so that only those needed are fetched.
pub struct Drawn<'a> {
    pub market: &'a Market,
    pub order: Id,
    pub count: i64,
}

impl Drawn<'_> {
    fn window(&self, after: i64, limit: i64) -> Result<Seeds> {
        Ok(self.market.get(&format!(
            "v1/orders/{}/seeds?after={}&limit={limit}",
            self.order,
            after.max(0)
        ))?)
    }

    /// The first seed that `pick` takes from the `windows` newest windows.
    fn search(&self, windows: i64, pick: impl Fn(&Seeds) -> Option<&Seed>) -> Result<Option<Seed>> {
        for step in 1..=windows.min((self.count + WINDOW - 1) / WINDOW) {
            if let Some(seed) = pick(&self.window(self.count - step * WINDOW, WINDOW)?) {
                return Ok(Some(seed.clone()));
            }
        }
        Ok(None)
    }

    fn numbered(&self, typed: &str) -> Result<Option<Seed>> {
        match typed.parse().ok().filter(|number| (1..=self.count).contains(number)) {
            Some(number) => Ok(self.window(number - 1, 1)?.seeds.pop()),
            None => Ok(None),
        }
    }

    /// By its episode id, its nonce or its own id.
    fn find(&self, name: &str) -> Result<Option<Seed>> {
        let name = name.trim().to_ascii_lowercase();
        match (name.parse::<Id>(), name.strip_prefix(&format!("{:.8}-", self.order.to_string()))) {
            (Err(_), Some(number)) => self.numbered(number),
            (Err(_), None) => Ok(None),
            // A nonce reads as an id with no dashes.
            _ if !name.contains('-') => {
                self.search(i64::MAX, |all| all.seeds.iter().find(|seed| seed.nonce == name))
            }
            (Ok(id), _) => {
                match self.search(1, |all| all.seeds.iter().find(|seed| seed.seed_id == id))? {
                    None if self.count > WINDOW => {
                        match self.market.get(&format!("market/orders/{}/seeds/{id}", self.order)) {
                            Err(error) if error.status() == Some(404) => Ok(None),
                            found => Ok(Some(found.map(|SeedAnswer { seed }| seed)?)),
                        }
                    }
                    recent => Ok(recent),
                }
            }
        }
    }

    /// The seed of the recording in `dir`. That shows one seed's card, so this is never a guess among several.
    pub fn choose(
        &self,
        named: Option<&str>,
        episode_id: Option<&str>,
        dir: &Path,
    ) -> Result<Seed> {
        if let Some(name) = named {
            let found = self
                .numbered(name.trim())?
                .map_or_else(|| self.find(name), |seed| Ok(Some(seed)))?;
            return found.ok_or_else(|| RecordingError::NoSuchSeed(name.into()));
        }
        let folder =
            std::path::absolute(dir)?.file_name().map(|name| name.to_string_lossy().into_owned());
        for name in [episode_id, folder.as_deref()].into_iter().flatten() {
            if let Some(seed) = self.find(name)? {
                return Ok(seed);
            }
        }
        let only = match self.window(0, 0)?.open {
            0 => None,
            1 => self.search(i64::MAX, |all| open_seeds(all).next())?,
            several => return Err(RecordingError::SeveralSeeds(several)),
        };
        only.ok_or(RecordingError::NoOpenSeed)
    }
}
