//! The site's use cases, one to a file, as methods of [`App`]: lock, load, decide, save.
//!
//! A change is saved in one transaction with its record, its awards and its follow-up jobs. Git,
//! HTTP and decryption happen outside transactions.

mod accounts;
mod anchor;
mod backup;
mod body;
mod cache;
mod deposits;
mod disputes;
mod doctor;
mod evidence;
mod failure;
mod journal;
mod json;
mod judging;
mod ledger;
mod lists;
pub mod market;
mod notify;
mod operator;
mod play;
mod pods;
pub mod program;
mod random;
mod rounds;
mod rules;
mod runs;
mod scheduler;
mod sent_forms;
pub mod settings;
mod start;
mod upstream;
mod verify;

use std::ops::Deref;
use std::sync::Arc;
use std::time::SystemTime;

pub use accounts::{Callback, Caller, Connection, NewAccount, Provider, SESSION_LIFETIME, Session};
pub use backup::restore;
pub use body::Body;
pub use cache::Cache;
pub use failure::{Failure, Kind, Result};
pub use hotpod_forge::{CutPatch, EntryKind, Found, Repo, Service, TreeEntry};
use hotpod_outbound::{Resolve, SystemResolver};
use hotpod_primitives::{SigningKey, Timestamp};
use hotpod_rounds::view::Site;
pub use hotpod_store::{Account, Agent, LoginKey, Viewer};
pub use json::Json;
pub use ledger::LedgerQuery;
pub use operator::{OVERVIEW_PAGE, OverviewQuery};
pub use pods::{Draft, FetchTurn, Fetcher, NextRound, PodSearch, Revision};
pub use rounds::{Story, require_reader};
pub use scheduler::Pass;
pub use sent_forms::FormKey;
use settings::Settings;
pub use start::{DEFAULT_LISTEN, serving_lock};
use tokio::sync::Semaphore;
pub use verify::{Verdict, Verification};

/// What a site learns from outside itself, and a test supplies.
#[derive(Clone)]
pub struct World {
    pub clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    pub resolver: Arc<dyn Resolve>,
    /// `hotpod-server`, which opens units' files in the sandbox.
    pub inspector: std::path::PathBuf,
}

impl World {
    pub fn real() -> Self {
        let inspector = std::env::current_exe().unwrap_or_default().with_file_name("hotpod-server");
        Self {
            clock: Arc::new(|| SystemTime::now().into()),
            resolver: Arc::new(SystemResolver),
            inspector,
        }
    }
}

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub settings: Settings,
    pub site: Site,
    pub store: hotpod_store::Store,
    pub world: World,
    site_key: SigningKey,
    forge: hotpod_forge::Forge,
    fetch_turns: pods::Turns,
    github: Option<hotpod_github::GitHub>,
    oidc: Option<hotpod_oidc::Provider>,
    blobs: hotpod_blobs::Blobs,
    beacons: deposits::Beacons,
    rounds: rounds::RoundCache,
    board: notify::BoardCache,
    providers: market::DirectoryCache,
    reading_large_order: tokio::sync::Mutex<()>,
    anchoring: anchor::Anchoring,
    checking: market::Checking,
    custody: market::Custody,
    exports: verify::Exports,
    relying_party: market::RelyingParty,
    sender: notify::Sender,
    scheduler: scheduler::State,
    heavy: Arc<Semaphore>,
    publishing: tokio::sync::Mutex<()>,
    /// Making evidence holds a round's every statement in memory.
    making_evidence: tokio::sync::Mutex<()>,
}

impl Deref for App {
    type Target = Shared;
    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    pub fn now(&self) -> Timestamp {
        (self.world.clock)()
    }

    /// Runs work that blocks, off the async threads.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        tokio::task::spawn_blocking(move || work(&app)).await.map_err(Failure::bug)?
    }

    /// Like [`Self::blocking`], for work that holds megabytes: only a few run at once.
    async fn heavy<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.heavy.clone().acquire_owned().await;
        self.blocking(move |app| (work(app), drop(turn)).0).await
    }
}
