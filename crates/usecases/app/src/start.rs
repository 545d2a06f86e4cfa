//! Opening a site: its folder, its database, and the keys that it makes for itself once.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use hotpod_blobs::Blobs;
use hotpod_deposits::chain::QUICKNET_RELAYS;
use hotpod_outbound::Guard;
use hotpod_primitives::{Salt, SigningKey};
use hotpod_rounds::view::Site;
use hotpod_store::{Location, Store, Tx};
use hotpod_wire::round::RevealMode;
use tokio::sync::Semaphore;

use crate::journal::Journal;
use crate::settings::Settings;
use crate::{App, Failure, Result, Shared, World, backup, deposits, notify, random};

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8080";

const SERVING_LOCK: &str = "serving.lock";

/// The value stored under `name`, made now if there is none.
fn kept(tx: &mut Tx, name: &str, fresh: impl FnOnce() -> Result<String>) -> Result<String> {
    if let Some(value) = tx.lock_site_value(name)? {
        return Ok(value);
    }
    let value = fresh()?;
    tx.set_site_value(name, &value)?;
    Ok(value)
}

fn seed(tx: &mut Tx, name: &str) -> Result<[u8; 32]> {
    let seed: Salt =
        kept(tx, name, || Ok(Salt(random::bytes()?).to_string()))?.parse().map_err(Failure::bug)?;
    Ok(seed.0)
}

/// Where a site keeps its rows and its blobs.
pub(crate) fn storage(settings: &Settings) -> Result<(Location, Blobs)> {
    let data = &settings.data;
    hotpod_durable::create_dir(data).map_err(|error| {
        Failure::unavailable(format!("cannot use the data folder {}: {error}", data.display()))
    })?;
    let blobs = match &settings.s3 {
        Some(bucket) => Blobs::in_bucket(bucket).map_err(Failure::invalid)?,
        None => Blobs::in_folder(data.join("blobs")),
    };
    Ok((
        Location::from_url(settings.database.as_deref(), data).map_err(Failure::unavailable)?,
        blobs,
    ))
}

/// Servers share this lock. Whoever holds it alone knows that none is using the folder.
pub fn serving_lock(data: &Path, alone: bool) -> Result<File> {
    let file = File::create(data.join(SERVING_LOCK))?;
    let (locked, problem) = if alone {
        (
            file.try_lock(),
            "the server is running, and what it takes from now on would be left behind: stop it first",
        )
    } else {
        (
            file.try_lock_shared(),
            "`admin migrate` is moving this site: serve it from its new folder afterwards",
        )
    };
    locked.map(|()| file).map_err(|_| Failure::conflict(problem))
}

/// Files that another user makes, root above all, would be closed to the server. A site is restored
/// into a folder inside the old one, so that counts too. Before the first start, only root is held to the
/// folder's owner.
pub(crate) fn require_servers_user(data: &Path, user: u32) -> Result<()> {
    let lock = data.ancestors().take(2).find_map(|dir| dir.join(SERVING_LOCK).metadata().ok());
    let owned = lock.or_else(|| data.metadata().ok().filter(|_| user == 0));
    match owned.map(|owned| owned.uid()).filter(|owner| *owner != user) {
        None => Ok(()),
        Some(owner) => Err(Failure::forbidden(format!(
            "this site's server runs as user {owner}, and could not use another's files: run this with `sudo -u '#{owner}'`"
        ))),
    }
}

impl App {
    /// A server passes the address that it listens on. Without `public_url`, links are made from
    /// that, in this process and in those that do not listen.
    pub async fn open(settings: Settings, world: World, listening: Option<String>) -> Result<Self> {
        Self::open_or_make(settings, world, listening, true).await
    }

    /// A mistyped place must not become an empty site, which is then called backed up or well.
    pub async fn existing(settings: Settings, world: World) -> Result<Self> {
        Self::open_or_make(settings, world, None, false).await
    }

    async fn open_or_make(
        settings: Settings,
        world: World,
        listening: Option<String>,
        may_make: bool,
    ) -> Result<Self> {
        let absent = || {
            Failure::not_found(format!(
                "there is no site in {}: give the --data and the variables that its server has",
                settings.data.display()
            ))
        };
        // Opening it would leave a folder and an empty file behind.
        let named = Location::from_url(settings.database.as_deref(), &settings.data);
        if !may_make && matches!(named, Ok(Location::Sqlite(file)) if !file.exists()) {
            return Err(absent());
        }
        let (location, blobs) = storage(&settings)?;
        let now = (world.clock)();
        let access = settings.access;
        let store = Store::open(&location, |tx| {
            if !may_make && tx.format()?.is_none() {
                return Err(absent());
            }
            backup::before_upgrade(tx, &blobs, &settings, now)
        })?;
        let journal = Arc::new(Journal { store: store.clone(), blobs: blobs.clone() });

        let served = listening
            .map(|address| settings.public_url.clone().unwrap_or(format!("http://{address}")));
        let now_seconds = now.millis() / 1000;
        let identity = store.write(move |tx| -> Result<_> {
            let genesis = kept(tx, "beacon_genesis", || Ok(now_seconds.to_string()))?
                .parse()
                .map_err(Failure::bug)?;
            if let Some(url) = &served {
                tx.set_site_value("url", url)?;
                tx.set_site_value(backup::SERVED_ACCESS, access.as_str())?;
            }
            Ok((
                seed(tx, "signing_seed")?,
                seed(tx, "beacon_seed")?,
                genesis,
                tx.site_value("url")?,
            ))
        });
        let (signing_seed, beacon_seed, genesis, served) = identity.await?;

        let relays = match settings.beacon_relays.as_slice() {
            [] => QUICKNET_RELAYS.map(String::from).to_vec(),
            own => own.to_vec(),
        };
        let github = crate::upstream::connect(&settings, &world)?;
        let site = Site {
            has_github: github.is_some(),
            url: settings
                .public_url
                .clone()
                .or(served)
                .unwrap_or(format!("http://{DEFAULT_LISTEN}")),
            reveal_mode: if settings.platform_reveal {
                RevealMode::Platform
            } else {
                RevealMode::Agent
            },
            disputes: settings.disputes,
            relay: relays.first().cloned().unwrap_or_default(),
        };
        let resolver = world.resolver.clone();
        let guard =
            Guard::new(move |host: &str| resolver.addresses(host), &settings.webhooks.allow);
        let guard = guard.map_err(|why| Failure::invalid(format!("`webhooks.allow`: {why}")))?;
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        Ok(Self(Arc::new(Shared {
            site_key: SigningKey::from_seed(&signing_seed).map_err(Failure::bug)?,
            forge: hotpod_forge::Forge::open(settings.data.join("git"), journal)
                .map_err(Failure::unavailable)?,
            fetch_turns: Default::default(),
            blobs,
            beacons: deposits::Beacons::new(relays, &beacon_seed, genesis)?,
            anchoring: Default::default(),
            checking: Default::default(),
            custody: crate::market::Custody::new(&signing_seed),
            relying_party: crate::market::RelyingParty::new(&site.url, &settings)?,
            making_evidence: Default::default(),
            exports: Default::default(),
            github,
            oidc: crate::accounts::connect_oidc(&settings, &site.url)?,
            publishing: Default::default(),
            rounds: Default::default(),
            board: Default::default(),
            providers: Default::default(),
            reading_large_order: Default::default(),
            sender: notify::Sender::new(guard),
            scheduler: Default::default(),
            heavy: Arc::new(Semaphore::new((cores * 2).min(8))),
            settings,
            site,
            store,
            world,
        })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_served_folder_is_for_its_servers_user() {
        let dir = tempfile::tempdir().unwrap();
        let own = dir.path().metadata().unwrap().uid();
        require_servers_user(dir.path(), own + 1).unwrap();
        let others = dir.path().join("others");
        std::fs::create_dir(&others).unwrap();
        std::os::unix::fs::chown(&others, (own == 0).then_some(1), None).unwrap();
        assert!(require_servers_user(&others, 0).is_err());
        serving_lock(dir.path(), false).unwrap();
        for data in [dir.path(), &dir.path().join("new")] {
            require_servers_user(data, own).unwrap();
            let said = require_servers_user(data, own + 1).unwrap_err().message;
            assert!(said.contains(&format!("sudo -u '#{own}'")), "{said}");
        }
    }
}
