//! One order, with its units, seeds, chain and ledger kept as the site would keep them.

use std::collections::{BTreeMap, BTreeSet};

use hotpod_market::admin::Trader;
use hotpod_market::credits::{self, Balance, Move, MoveKind};
use hotpod_market::document::Request;
use hotpod_market::event::Event;
use hotpod_market::manifest::{self, Facts};
use hotpod_market::order::Deal;
use hotpod_market::provider::{Platform, Provider};
use hotpod_market::seed::Seed;
use hotpod_market::turn::{Actor, Delivery, Placing};
use hotpod_market::unit::{Unit, UnitStatus};
use hotpod_market::{DAY, OrderTurn, Randomness, Result, Time, count};
use hotpod_primitives::Digest;
use serde_json::{Value, json};

pub fn body<T: Request>(fields: Value) -> T {
    T::read(&fields).unwrap()
}

#[derive(Clone)]
pub struct World {
    pub deal: Deal,
    pub now: Time,
    pub randomness: Randomness,
    pub units: BTreeMap<i64, Unit>,
    pub seeds: BTreeMap<i64, Seed>,
    pub hashes: BTreeSet<Digest>,
    pub events: Vec<Event>,
    pub moves: Vec<Move>,
}

impl World {
    pub fn new(
        granted: i64,
        price: i64,
        quantity: i64,
        mut randomness: Randomness,
    ) -> Result<Self> {
        let [buyer, owner] = ["buyer", "cell"].map(|login| Trader {
            account: login.parse().unwrap(),
            account_id: randomness.id(),
            frozen: false,
            auditor: false,
            operator_owned: false,
        });
        let now = 1_761_052_800;
        let platform = "Almond Axol";
        let profile = body(json!({ "slug": "cell", "name": "Cell", "platforms": [platform] }));
        let mut provider =
            Provider::new(randomness.id(), owner.party(), profile, &Platform::all(&[]), now)?;
        provider.list(
            randomness.id(),
            body(json!({ "unit_type": "episode", "platform": platform, "price_units": price })),
        )?;
        provider.listed = true;
        let around = Placing {
            provider_is_frozen: false,
            evidence: hotpod_market::terms::Evidence { custody: true, hardware_keys: true },
            buyer: &buyer,
            provider: &provider,
            task: None,
            available_units: granted,
            booked: 0,
            key_cap: None,
            respond_sec: 3 * DAY,
        };
        let asked = json!({
            "provider_slug": "cell", "unit_type": "episode", "quantity": quantity,
            "terms": { "instruction": "Empile « 🤖 »\u{2028}", "rubric": [{ "label": "a" }, { "label": "b" }, { "label": "c" }] },
        });
        let turn = OrderTurn::place(body(asked), &around, now, randomness.clone())?;
        let grant = Move::by_operator(MoveKind::Grant, buyer.account, granted, String::new());
        let (units, seeds, hashes) = Default::default();
        let mut world = Self {
            deal: turn.deal.clone(),
            now,
            randomness,
            units,
            seeds,
            hashes,
            events: vec![],
            moves: vec![grant],
        };
        world.save(turn);
        Ok(world)
    }

    fn save(&mut self, OrderTurn { deal, changes, randomness, .. }: OrderTurn) {
        self.deal = deal;
        self.randomness = randomness;
        self.units.extend(changes.units.into_iter().map(|unit| (unit.seq, unit)));
        self.seeds.extend(changes.seeds.into_iter().map(|seed| (seed.number(), seed)));
        self.events.extend(changes.events);
        self.moves.extend(changes.moves);
    }

    /// Also asserts that a refusal changed nothing.
    pub fn act<T>(
        &mut self,
        actor: Actor,
        rule: impl FnOnce(&mut OrderTurn, &Self) -> Result<T>,
    ) -> Result<T> {
        let mut turn = OrderTurn::new(self.deal.clone(), actor, self.now, self.randomness.clone());
        let answer = rule(&mut turn, self);
        if answer.is_err() {
            let changes = &turn.changes;
            assert_eq!(turn.deal, self.deal);
            assert_eq!(
                changes.events.len()
                    + changes.moves.len()
                    + changes.units.len()
                    + changes.seeds.len(),
                0
            );
        }
        self.save(turn);
        answer
    }

    pub fn respond(&mut self, decision: &str) -> Result<()> {
        self.act(Actor::Provider, |turn, _| turn.respond(body(json!({ "decision": decision }))))
    }

    pub fn open_seeds(&self) -> i64 {
        count(self.seeds.values().filter(|seed| seed.open_until() >= Some(self.now)).count())
    }

    pub fn issue(&mut self, wanted: i64) -> Result<Vec<Seed>> {
        self.act(Actor::Provider, |turn, world| {
            turn.issue_seeds(&body(json!({ "count": wanted })), world.open_seeds())
        })
    }

    pub fn deliver(&mut self, seed: Seed, robot_age_sec: Option<Time>) -> Result<Unit> {
        let sent = json!({ "manifest": hotpod_testkit::market::manifest(&json!(seed)) });
        let sent = Delivery { robot_age_sec, ..Delivery::new(body(sent), None)? };
        let unit = self.act(Actor::Provider, |turn, world| {
            let facts = Facts {
                cell: Default::default(),
                order: &world.deal.order,
                seed: Some(&seed),
                delivered: &world.hashes,
                latency_ms: None,
                now: world.now,
            };
            turn.deliver(
                &sent,
                Some(seed.clone()),
                &manifest::check(&sent.manifest, &sent.form, &facts),
            )
        })?;
        assert!(sent.manifest.files().iter().all(|file| self.hashes.insert(file.sha256)));
        Ok(unit)
    }

    pub fn decide(
        &mut self,
        actor: Actor,
        unit: Unit,
        decision: &str,
        related: bool,
    ) -> Result<Unit> {
        let asked = body(
            json!({ "decision": decision, "reject_code": "other", "reason": "\"trop tard\"\n\t\\ 遅い" }),
        );
        self.act(actor, |turn, _| turn.decide(unit, &asked, related))
    }

    pub fn cancel(&mut self, actor: Actor) -> Result<()> {
        self.act(actor, |turn, world| turn.cancel(world.units_that_are(UnitStatus::Delivered)))
    }

    pub fn units_that_are(&self, status: UnitStatus) -> Vec<Unit> {
        self.units.values().filter(|unit| unit.status == status).cloned().collect()
    }

    /// What the ledger's postings give a holder.
    pub fn held_by(&self, holder: &str) -> i64 {
        let postings = self.moves.iter().flat_map(|moved| moved.clone().transfer().postings);
        postings.filter(|posting| posting.holder == holder).map(|posting| posting.amount).sum()
    }

    pub fn balance(&self) -> Balance {
        Balance {
            available_units: self.held_by(&credits::available(&self.deal.buyer.login)),
            reserved_units: self.held_by(&credits::reserved(self.deal.order.order_id)),
            spent_units: self.moves.iter().map(|moved| moved.change().spent_units).sum(),
        }
    }
}
