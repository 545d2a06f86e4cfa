//! Plays the market over HTTP, on a site that was started with [`TOKENS`].

use std::sync::atomic::{AtomicU64, Ordering};

use hotpod_primitives::Digest;
use serde_json::{Value, json};

use crate::{Api, Reply};

pub const TOKENS: [(&str, &str); 2] =
    [("MARKET_ADMIN_TOKEN", "admin-secret"), ("MARKET_CRON_TOKEN", "cron-secret")];
pub const PLATFORM: &str = "Almond Axol";

/// A number that no other call gets.
pub fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// `base` with the fields of `more`.
pub fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// An account, with a session and a key of every scope.
#[derive(Clone)]
pub struct Trader {
    pub login: String,
    pub session: Api,
    pub key: Api,
}

impl Trader {
    /// From the holder of a person's token.
    pub fn new(person: &Api) -> Self {
        let site = Api::new(&person.url);
        let link = person.post("/api/person/sign-in-link", json!({})).data();
        let opened = site.send(
            "POST",
            link["url"]
                .as_str()
                .unwrap()
                .replace("localhost", "127.0.0.1")
                .strip_prefix(&site.url)
                .unwrap(),
            b"",
        );
        let cookie = opened
            .response
            .all_headers("set-cookie")
            .find(|line| line.starts_with("hotpod_session"));
        let cookie = cookie.unwrap().split(';').next().unwrap();
        let browser = site.with_header("cookie", cookie);
        let own = browser.get("/api/market/session").ok();
        let session = browser.with_header("x-csrf-token", own["csrf_token"].as_str().unwrap());
        let mut trader =
            Self { login: own["account"].as_str().unwrap().into(), session, key: site };
        trader.key = trader.new_key(json!({ "scopes": ["read", "order", "keys"] }));
        trader
    }

    pub fn new_key(&self, body: Value) -> Api {
        let made = self.session.post("/api/market/keys", body).ok();
        Api::new(&self.session.url).with_key(made["key"].as_str().unwrap())
    }

    pub fn balance(&self) -> [i64; 3] {
        let balance = self.key.get("/api/v1/credits").ok()["balance"].take();
        ["available_units", "reserved_units", "spent_units"]
            .map(|name| balance[name].as_i64().unwrap())
    }

    /// Asks for two episodes, unless `more` says otherwise.
    pub fn try_order(&self, provider: &Trader, more: Value) -> Reply {
        let usual = json!({
            "provider_slug": provider.login, "unit_type": "episode", "quantity": 2,
            "idempotency_key": format!("order-{}", unique()), "terms": { "instruction": "Stack the cups." },
        });
        self.key.post("/api/v1/orders", merged(usual, more))
    }

    #[track_caller]
    pub fn order(&self, provider: &Trader, more: Value) -> Order {
        let id = self.try_order(provider, more).ok()["order"]["order_id"].as_str().unwrap().into();
        Order { id, buyer: self.key.clone(), provider: provider.key.clone() }
    }
}

/// The holder of the admin token.
#[derive(Clone)]
pub struct Admin(pub Api);

impl Admin {
    pub fn new(site: &Api) -> Self {
        Self(Api::new(&site.url).with_header("x-admin-token", TOKENS[0].1))
    }

    /// Posts below `/api/market/admin`, with a reason.
    pub fn act(&self, path: &str, body: Value) -> Reply {
        self.0
            .post(&format!("/api/market/admin/{path}"), merged(json!({ "reason": "a test" }), body))
    }

    pub fn tick(&self) -> Value {
        self.0
            .with_header("x-cron-token", TOKENS[1].1)
            .post("/api/market/cron/tick", json!({}))
            .ok()
    }

    pub fn buyer(&self, person: &Api, credits: i64) -> Trader {
        let buyer = Trader::new(person);
        let key = format!("grant-{}", unique());
        self.act(
            "credits/grants",
            json!({ "account": buyer.login, "units": credits, "idempotency_key": key }),
        )
        .ok();
        buyer
    }

    /// Listed under its login, with each type of unit at `price`.
    pub fn provider(&self, person: &Api, price: i64) -> Trader {
        let provider = Trader::new(person);
        let login = &provider.login;
        let profile = json!({ "slug": login, "name": format!("Cell {login}"), "platforms": [PLATFORM], "latency_ms": 70 });
        provider.key.post("/api/market/provider", profile).ok();
        for unit_type in ["episode", "intervention", "correction"] {
            let offer =
                json!({ "unit_type": unit_type, "platform": PLATFORM, "price_units": price });
            provider.key.post("/api/market/provider/listings", offer).ok();
        }
        self.act(&format!("providers/{login}"), json!({ "listed": true })).ok();
        provider
    }
}

#[derive(Clone)]
pub struct Order {
    pub id: String,
    pub buyer: Api,
    pub provider: Api,
}

impl Order {
    pub fn path(&self, rest: &str) -> String {
        format!("/api/v1/orders/{}{rest}", self.id)
    }

    pub fn site_path(&self, rest: &str) -> String {
        format!("/api/market/orders/{}{rest}", self.id)
    }

    /// The buyer's.
    pub fn view(&self) -> Value {
        self.buyer.get(&self.site_path("")).ok()["view"].take()
    }

    #[track_caller]
    pub fn accepted(self) -> Self {
        self.provider.post(&self.path("/respond"), json!({ "decision": "accept" })).ok();
        self
    }

    #[track_caller]
    pub fn seed(&self) -> Value {
        self.provider.post(&self.path("/seeds"), json!({})).ok()["seeds"][0].take()
    }

    pub fn deliver(&self, manifest: &Value) -> Reply {
        self.provider.post(&self.path("/deliver"), json!({ "manifest": manifest }))
    }

    /// Delivers so many more units.
    #[track_caller]
    pub fn delivered(self, units: usize) -> Self {
        for _ in 0..units {
            self.deliver(&manifest(&self.seed())).ok();
        }
        self
    }

    pub fn decide(&self, seq: i64, decision: &str) -> Reply {
        let body = json!({ "decision": decision, "reject_code": "truncated" });
        self.buyer.post(&self.path(&format!("/units/{seq}/decide")), body)
    }
}

/// A manifest of hosted files that passes for any type of unit.
pub fn manifest(seed: &Value) -> Value {
    let file = |path: &str| json!({ "path": path, "sha256": Digest::of(format!("{path}{}", seed["nonce"])), "bytes": 4096 });
    json!({
        "schema_version": "latent-manifest/1", "seed_id": seed["seed_id"], "nonce": seed["nonce"],
        "format": "lerobot_v3", "storage_uri": "https://files.example.com/take/",
        "episode": {
            "episode_id": seed["episode_id"], "episode_index": 0, "operator_id": "op-1", "robot_id": "robot-1",
            "station_id": "station-1", "start_timestamp": seed["issued_at"], "duration_s": 42.5, "camera_count": 2,
            "is_eval_episode": true, "checkpoint_path": "policy/8800", "policy_version": "v12", "success": true,
        },
        "intervention": { "takeover_start_s": 12.0, "takeover_end_s": 36.0, "failure_class": "grasp_miss" },
        "correction": { "failed_log_ref": "log-7", "policy_version": "v11" },
        "latency": { "p50_ms": 61, "p99_ms": 140 },
        "files": [file("overview.mp4"), file("wrist.mp4")],
    })
}
