//! `launchpad market seeds`

use std::path::Path;

use hotpod_client::{Market, Repeat};
use hotpod_market::Id;
use hotpod_market::answers::{Issued, SeedAnswer, Seeds};
use hotpod_market::seed::Seed;
use serde_json::json;

use super::access::OrderName;
use super::show::when;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::headed;

/// As a provider, list an order's open seeds, or draw more; each recording needs one first
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// Draw this many, up to 200; each lasts 72 hours
    #[arg(long, value_name = "N")]
    count: Option<u32>,
}

pub fn open(all: &Seeds) -> impl Iterator<Item = &Seed> {
    all.seeds.iter().filter(|seed| seed.open_until().is_some_and(|last| all.now <= last))
}

fn describe<'a>(seeds: impl Iterator<Item = &'a Seed>) -> String {
    let rows = seeds.map(|seed| {
        [
            seed.episode_id.clone(),
            seed.nonce.clone(),
            when(seed.expires_at),
            seed.objects.join(", "),
        ]
    });
    headed(
        ["EPISODE", "NONCE", "EXPIRES", "OBJECTS, IN ORDER"],
        rows,
        "No seed is open. Draw some with --count.\n",
    )
}

pub fn run(context: &Context, Arguments { order, count }: Arguments) -> Outcome {
    let (market, id) = order.open(context)?;
    let (path, cards) =
        (format!("v1/orders/{id}/seeds"), format!("{}/market/orders/{id}/seeds", market.0.url()));
    let Some(count) = count else {
        let all: Seeds = market.get(&path)?;
        return context.ui.result(&all, || {
            format!("{}There is room for {} more. Cards: {cards}", describe(open(&all)), all.room)
        });
    };
    let issued: Issued = market.post(&path, &json!({ "count": count }), Repeat::Never)?;
    context.ui.result(&issued, || {
        format!(
            "{}Show each one's card as its episode starts: {cards}",
            describe(issued.seeds.iter())
        )
    })
}

const WINDOW: i64 = 50;
const LISTED: &str =
    "`launchpad market seeds ORDER` lists the open seeds, and with --count draws more.";

/// An order's seeds, which may be thousands, so that only those needed are fetched.
pub struct Drawn<'a> {
    pub market: &'a Market,
    pub order: Id,
    pub count: i64,
}

impl Drawn<'_> {
    fn window(&self, after: i64, limit: i64) -> Outcome<Seeds> {
        Ok(self.market.get(&format!(
            "v1/orders/{}/seeds?after={}&limit={limit}",
            self.order,
            after.max(0)
        ))?)
    }

    /// The first seed that `pick` takes from the `windows` newest windows.
    fn search(
        &self,
        windows: i64,
        pick: impl Fn(&Seeds) -> Option<&Seed>,
    ) -> Outcome<Option<Seed>> {
        for step in 1..=windows.min((self.count + WINDOW - 1) / WINDOW) {
            if let Some(seed) = pick(&self.window(self.count - step * WINDOW, WINDOW)?) {
                return Ok(Some(seed.clone()));
            }
        }
        Ok(None)
    }

    fn numbered(&self, typed: &str) -> Outcome<Option<Seed>> {
        match typed.parse().ok().filter(|number| (1..=self.count).contains(number)) {
            Some(number) => Ok(self.window(number - 1, 1)?.seeds.pop()),
            None => Ok(None),
        }
    }

    /// By its episode id, its nonce or its own id.
    fn find(&self, name: &str) -> Outcome<Option<Seed>> {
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
    ) -> Outcome<Seed> {
        if let Some(name) = named {
            let found = self
                .numbered(name.trim())?
                .map_or_else(|| self.find(name), |seed| Ok(Some(seed)))?;
            return found.ok_or_else(|| {
                Failure::refused("seed_not_found", format!("The order has no seed {name:?}."))
                    .hint(LISTED)
            });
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
            1 => self.search(i64::MAX, |all| open(all).next())?,
            several => {
                let hint = format!("Add --seed with the one on this recording's card. {LISTED}");
                return Err(
                    Failure::usage(format!("The order has {several} open seeds.")).hint(hint)
                );
            }
        };
        let none = "The order has no open seed, and a recording starts after its seed is drawn.";
        only.ok_or_else(|| Failure::refused("no_seed", none).hint(LISTED))
    }
}
