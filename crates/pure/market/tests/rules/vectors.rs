//! The worked cases in `../shared/vectors/market.json`.

use hotpod_market::credits::fee;
use hotpod_market::document::{self, Request};
use hotpod_market::event::{self, Broken, Event};
use hotpod_market::manifest::Manifest;
use hotpod_market::reputation::{BuyerRecord, Rater, Ratings, Score, rounded};
use hotpod_market::review::{Opinion, Review};
use hotpod_market::turn::Actor;
use hotpod_market::unit::{Outcome, UnitStatus, Verdict};
use hotpod_market::{Randomness, count};
use hotpod_primitives::{Digest, canonical};
use hotpod_testkit::market::merged;
use serde_json::{Value, json};

use crate::world::World;

/// Holds what `run` gives to each case's expected fields. Numbers may differ by 1e-9.
fn cases(group: &str, run: impl Fn(&Value) -> Value) {
    fn fits(got: &Value, wanted: &Value) -> bool {
        match wanted {
            Value::Object(fields) => {
                fields.iter().all(|(name, field)| got.get(name).is_some_and(|got| fits(got, field)))
            }
            Value::Array(items) => got.as_array().is_some_and(|got| {
                got.len() == items.len() && got.iter().zip(items).all(|(a, b)| fits(a, b))
            }),
            Value::Number(number) => {
                got.as_f64().is_some_and(|got| (got - number.as_f64().unwrap()).abs() <= 1e-9)
            }
            _ => got == wanted,
        }
    }
    let Some(file) = hotpod_testkit::shared_file("vectors/market.json") else { return };
    let all: Value = serde_json::from_slice(&file).unwrap();
    assert!(!list(&all[group]).is_empty());
    for case in list(&all[group]) {
        let got = run(&case["input"]);
        assert!(
            fits(&got, &case["expected"]),
            "{}: wanted {}\ngot {got}",
            case["name"],
            case["expected"]
        );
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn int(value: &Value, name: &str) -> i64 {
    value[name].as_i64().unwrap()
}

fn rater(buyer: &Value) -> Rater {
    Rater {
        rejects_audited: int(buyer, "rejects_audited"),
        rejects_upheld: int(buyer, "rejects_upheld"),
    }
}

fn accepted(quantity: i64) -> World {
    let mut world = World::new(1 << 40, 1, quantity, Randomness::new([1; 32])).unwrap();
    world.respond("accept").unwrap();
    world
}

#[test]
fn canonical_json() {
    cases("canonical", |input| {
        let text = canonical::text(
            &document::parse(input["json"].as_str().unwrap().as_bytes(), false).unwrap(),
        );
        json!({ "sha256": Digest::of(&text), "canonical": text })
    });
}

#[test]
fn chains() {
    cases("chains", |input| {
        let mut events = input["events"].clone();
        // One case has an empty hash, which is none of ours. Any other wrong one will do.
        let empty =
            events.as_array_mut().unwrap().iter_mut().filter(|event| event["prev_hash"] == "");
        empty.for_each(|event| event["prev_hash"] = json!(Digest::ZERO));
        let events: Vec<Event> = serde_json::from_value(events).unwrap();
        match event::verify(&events, &[]) {
            Ok(head) => {
                json!({ "intact": true, "head": head, "bodies": Vec::from_iter(events.iter().map(Event::body)) })
            }
            Err(Broken::At(id)) => json!({ "intact": false, "broken_at": id }),
            Err(lost) => panic!("{lost}"),
        }
    });
}

#[test]
fn seals() {
    cases("seals", |input| {
        let sent = merged(input.clone(), json!({ "body": "BODY" })).to_string();
        let sent = sent.replace("\"BODY\"", input["body_json"].as_str().unwrap());
        let opinion = Opinion::parse(sent.as_bytes()).unwrap().cleaned().unwrap();
        let rest = json!({ "body": opinion.body, "order_cancelled": false, "created_at": 0 });
        let review: Review = serde_json::from_value(merged(input.clone(), rest)).unwrap();
        let salt = input["salt"].as_str().unwrap();
        json!({ "body": opinion.body, "canonical": review.sealed_text(salt), "commitment": review.seal(salt) })
    });
}

#[test]
fn reputation() {
    cases("rater_weight", |input| json!({ "weight": rater(input).weight() }));
    cases("score", |input| {
        let record = |buyer: &Value| {
            let mut record = BuyerRecord::new(rater(buyer), input["related"] == true);
            for one in list(&buyer["outcomes"]) {
                let (outcome, audit) = match one["kind"].as_str().unwrap() {
                    "short_close" => {
                        record.add_short_close(
                            int(one, "units_left"),
                            int(one, "delivered"),
                            int(one, "price"),
                        );
                        continue;
                    }
                    "reject_overturned" => (Outcome::RejectedByBuyer, Some(Verdict::Accept)),
                    "accept_failed_audit" => (Outcome::AcceptedByBuyer, Some(Verdict::Reject)),
                    kind => (kind.parse().unwrap(), None),
                };
                record.add(outcome, audit, int(one, "count"), int(one, "price"));
            }
            record
        };
        let (score, exact) = Score::of(&Vec::from_iter(list(&input["buyers"]).iter().map(record)));
        merged(json!(score), json!({ "score": exact }))
    });
    cases("rating", |input| {
        let ratings = |buyer: &Value| {
            let mut ratings = Ratings::by(rater(buyer));
            list(&buyer["reviews"]).iter().for_each(|one| {
                ratings.add(int(one, "overall"), int(one, "charged") - int(one, "reversed"))
            });
            ratings
        };
        let buyers = list(&input["buyers"]);
        let rating = Ratings::mean(&Vec::from_iter(buyers.iter().map(ratings)));
        let reviews: usize = buyers.iter().map(|buyer| list(&buyer["reviews"]).len()).sum();
        json!({ "rating": rating, "rating_avg": rating.map(|rating| rounded(rating, 1)), "rating_count": reviews })
    });
}

#[test]
fn money() {
    cases("fee", |input| {
        let price = int(input, "price");
        json!({ "fee_units": fee(price), "provider_units": price - fee(price) })
    });
    cases("money", |input| {
        let mut world = match World::new(
            int(input, "granted"),
            int(input, "price"),
            int(input, "quantity"),
            Randomness::new([2; 32]),
        ) {
            Ok(world) => world,
            Err(refusal) => return json!(refusal),
        };
        let state = |world: &World, step: &str| {
            merged(merged(json!(world.deal.order), json!(world.balance())), json!({ "step": step }))
        };
        let mut after = vec![state(&world, "create")];
        for step in list(&input["steps"]).iter().map(|step| step.as_str().unwrap()) {
            if after.len() == 1 {
                world.respond(if step == "decline" { step } else { "accept" }).unwrap();
            }
            match step {
                "decline" => {}
                "cancel" => world.cancel(Actor::Buyer).unwrap(),
                "reverse" => {
                    let unit = world.units_that_are(UnitStatus::Accepted).remove(0);
                    world
                        .act(Actor::Admin(None), |turn, _| turn.reverse(unit, "why".into()))
                        .unwrap();
                }
                decision => {
                    let seed = world.issue(1).unwrap().remove(0);
                    let unit = world.deliver(seed, None).unwrap();
                    world.decide(Actor::Buyer, unit, decision, false).unwrap();
                }
            }
            after.push(state(&world, step));
        }
        json!({ "after": after })
    });
}

#[test]
fn seeds_and_deadlines() {
    cases("seeds", |input| {
        let mut world = accepted(200);
        let existing = list(&input["existing"]);
        for one in existing {
            let seed = world.issue(1).unwrap().remove(0);
            let kept = world.seeds.get_mut(&seed.number()).unwrap();
            kept.expires_at = int(one, "expires_at");
            kept.used_by_unit = (one["used"] == true).then_some(seed.seed_id);
        }
        world.deal.order.order_id = input["order_id"].as_str().unwrap().parse().unwrap();
        world.deal.order.quantity = int(input, "quantity");
        world.deal.counts.delivered = int(input, "delivered");
        world.now = int(input, "now");
        assert_eq!(world.deal.counts.seeds, count(existing.len()));
        world
            .issue(int(input, "count"))
            .map_or_else(|refusal| json!(refusal), |seeds| json!({ "seeds": seeds }))
    });
    cases("deadlines", |input| {
        let mut world = accepted(1);
        world.now = int(input, "delivered_at");
        world.deal.order.decide_within_sec = int(input, "decide_within_sec");
        let seed = world.issue(1).unwrap().remove(0);
        let unit = world.deliver(seed, input["robot_age_sec"].as_i64()).unwrap();
        let extended = world.act(Actor::Buyer, |turn, _| turn.extend(unit.clone(), false)).unwrap();
        json!({ "decide_by": unit.decide_by, "decide_by_after_extend": extended.decide_by })
    });
}

#[test]
fn a_manifests_hash_covers_its_known_fields() {
    let Some(file) = hotpod_testkit::shared_file("vectors/market.json") else { return };
    let case = serde_json::from_slice::<Value>(&file).unwrap()["signatures"][0].take();
    let mut sent =
        document::parse(case["input"]["manifest_json"].as_str().unwrap().as_bytes(), false)
            .unwrap();
    sent["cell_signature"] = json!({ "kind": "ed25519" });
    sent["mood"] = json!(1);
    sent["episode"]["weather"] = json!(2);
    sent["files"][0]["mime"] = json!(3);
    let manifest = Manifest::new(sent);
    assert_eq!(json!(manifest.sha256), case["expected"]["manifest_sha256"]);
    assert_eq!(manifest.dropped_keys, ["mood", "episode.weather", "files[0].mime"]);
}
