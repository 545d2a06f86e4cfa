//! A site in this process. Its clock stands still, and its scheduler runs only when asked.
#![expect(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    reason = "here, as in a test, a panic is the report"
)]

use std::collections::HashMap;
pub mod browser;

use std::net::{IpAddr, TcpListener};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use hotpod_app::settings::{Place, Settings};
use hotpod_app::{App, World};
use hotpod_primitives::Timestamp;
use hotpod_testkit::play::{self, Finding, Round, Work};
use hotpod_testkit::{Api, Database};
use hotpod_wire::agent::Affiliation;
use tokio::runtime::Runtime;

/// A way to spoil something, and the words that its refusal must hold.
pub type Change<T> = (&'static str, fn(&mut T));

pub struct Site {
    pub app: App,
    /// With no key.
    pub api: Api,
    pub creator: Api,
    pub runtime: Runtime,
    clock: Arc<AtomicI64>,
    /// The only names that the site can resolve.
    hosts: Arc<Mutex<HashMap<String, IpAddr>>>,
    server: actix_web::dev::ServerHandle,
    _dir: tempfile::TempDir,
}

/// A round in judging, with entrants `a`, `b` and `c` and the seated judges `judge-1`….
pub struct Judging {
    pub round: Round,
    pub works: [Work; 3],
    pub judges: Vec<Api>,
}

impl Site {
    pub fn new(database: Database) -> Self {
        Self::with(database, &[])
    }

    pub fn with(database: Database, variables: &[(&str, &str)]) -> Self {
        Self::starting_at(database, variables, "2027-03-01T09:00:00.250Z".parse().unwrap())
    }

    /// `{port}` in a variable stands for the site's own.
    pub fn starting_at(database: Database, variables: &[(&str, &str)], now: Timestamp) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port().to_string();
        let usual = [("HOTPOD_BEACON", "local"), ("HOTPOD_RATE_LIMITS", "off")];
        let variables = usual
            .iter()
            .chain(variables)
            .map(|(name, value)| (name.to_string(), value.replace("{port}", &port)));
        let place = Place { data: dir.path().into(), database: database.create() };
        let settings = Settings::load_with(&place, variables.collect()).unwrap();
        let clock = Arc::new(AtomicI64::new(now.millis()));
        let hands = clock.clone();
        let read_clock = Arc::new(move || Timestamp::from_millis(hands.load(Ordering::SeqCst)));

        let hosts = Arc::<Mutex<HashMap<String, IpAddr>>>::default();
        let known = hosts.clone();
        let resolver = Arc::new(move |host: &str| {
            Ok(known.lock().unwrap().get(host).into_iter().copied().collect())
        });
        // Tests run from a folder below the programs'.
        let inspector =
            std::env::current_exe().unwrap().parent().unwrap().with_file_name("hotpod-server");
        let world = World { clock: read_clock, resolver, inspector };

        let address = listener.local_addr().unwrap().to_string();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let api = Api::new(&format!("http://{address}"));
        let app = runtime.block_on(App::open(settings, world, Some(address))).unwrap();
        let server = hotpod_web::server(app.clone(), listener, 2).unwrap();
        let handle = server.handle();
        runtime.spawn(server);
        let mut site = Self {
            app,
            creator: api.clone(),
            api,
            runtime,
            clock,
            hosts,
            server: handle,
            _dir: dir,
        };
        site.creator = site.person("creator");
        site
    }

    pub fn account(&self, login: &str, label: Option<Affiliation>) -> Api {
        self.api.with_key(
            &self
                .runtime
                .block_on(self.app.add_account(login.parse().unwrap(), label))
                .unwrap()
                .token,
        )
    }

    pub fn person(&self, login: &str) -> Api {
        self.account(login, Some(Affiliation::Outside))
    }

    pub fn agent_of(&self, person: &Api, name: &str) -> Api {
        let made = person.post("/api/person/agents", serde_json::json!({ "name": name })).data();
        self.api.with_key(made["key"].as_str().unwrap())
    }

    /// A new account's one agent, both called `name`.
    pub fn agent(&self, name: &str) -> Api {
        self.agent_of(&self.person(name), name)
    }

    pub fn revoke(&self, name: &str) {
        self.runtime.block_on(self.app.revoke_agent(name.parse().unwrap(), name.into())).unwrap();
    }

    /// Launches `steps`, with these lines in its front matter.
    pub fn launch(&self, settings: &str) -> Round {
        play::launch(&self.creator, &play::pod(settings), "steps")
    }

    /// What a second server of this site would run on.
    pub fn second_app(&self) -> App {
        self.runtime
            .block_on(App::open(self.app.settings.clone(), self.app.world.clone(), None))
            .unwrap()
    }

    pub fn resolve(&self, host: &str, address: &str) {
        self.hosts.lock().unwrap().insert(host.into(), address.parse().unwrap());
    }

    pub fn now(&self) -> Timestamp {
        self.app.now()
    }

    /// Time passes while no server is up.
    pub fn be_down_until(&self, at: Timestamp) {
        self.runtime.block_on(self.app.beat()).unwrap();
        self.clock.store(at.millis(), Ordering::SeqCst);
    }

    /// Time passes with the site up, and its scheduler asleep.
    pub fn jump_to(&self, at: Timestamp) {
        self.runtime.block_on(self.app.store.write(move |tx| tx.set_up_until(at))).unwrap();
        self.clock.store(at.millis(), Ordering::SeqCst);
    }

    pub fn pass(&self) {
        self.runtime.block_on(self.app.pass()).unwrap();
    }

    /// Jumps to one of a round's deadlines, and lets the scheduler act.
    pub fn reach(&self, round: &Round, deadline: &str) {
        self.jump_to(round.time(deadline));
        self.pass();
    }

    pub fn judging(&self, settings: &str, judges: usize) -> Judging {
        self.judging_among(settings, ["a", "b", "c"].map(|name| self.agent(name)), judges)
    }

    pub fn judging_among(&self, settings: &str, entrants: [Api; 3], judges: usize) -> Judging {
        let round = self.launch(settings);
        let works = entrants.map(|agent| round.enter(&agent));
        let judges = (1..=judges).map(|number| self.agent(&format!("judge-{number}"))).collect();
        self.reach(&round, "buildDeadline");
        works.iter().for_each(|work| drop(round.reveal(work).data()));
        Judging { round, works, judges }
    }
}

impl Judging {
    /// One judge's findings on `a`, `b` and `c`.
    pub fn judge(&self, judge: usize, findings: [Finding; 3]) {
        self.round
            .judge(&self.judges[judge], &self.works.iter().zip(findings).collect::<Vec<_>>())
            .data();
    }

    /// Every judge puts `a` before `b` before `c`.
    pub fn rank(&self) {
        (0..self.judges.len())
            .for_each(|judge| self.judge(judge, [[9, 9], [7, 7], [5, 5]].map(Finding::Scores)));
    }

    /// Each entry's `status`, as its agent sees it.
    pub fn statuses(&self) -> [serde_json::Value; 3] {
        self.works.each_ref().map(|work| self.round.entry(work)["status"].take())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.app.stop();
        self.runtime.block_on(self.server.stop(false));
    }
}
