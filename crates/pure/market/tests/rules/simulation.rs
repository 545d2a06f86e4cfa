//! Seeded histories of random commands, with the invariants checked after each.

use std::collections::BTreeSet;

use hotpod_market::credits::{self, MoveKind};
use hotpod_market::order::{Role, Status};
use hotpod_market::turn::{Actor, Shortfall};
use hotpod_market::unit::UnitStatus;
use hotpod_market::{DAY, Randomness, Result, count, event};
use hotpod_primitives::{Digest, canonical};
use serde_json::json;

use crate::world::{World, body};

const GRANTED: i64 = 1_000_000;

fn below(randomness: &mut Randomness, bound: i64) -> i64 {
    i64::from(randomness.throw()[0]) % bound
}

fn tick(world: &mut World) -> Result<()> {
    for unit in world.units_that_are(UnitStatus::Delivered) {
        world.act(Actor::System, |turn, _| Ok(turn.accept_overdue(unit, false)))?;
    }
    world.act(Actor::System, |turn, _| {
        turn.wake();
        Ok(())
    })
}

fn step(world: &mut World, randomness: &mut Randomness, related: bool) -> Result<()> {
    let side = if below(randomness, 2) == 0 { Actor::Buyer } else { Actor::Provider };
    let unit = world.units.get(&(1 + below(randomness, count(world.units.len()).max(1)))).cloned();
    let seed = world.seeds.get(&(count(world.seeds.len()) - below(randomness, 3))).cloned();
    let decision = if below(randomness, 4) == 0 { "reject" } else { "accept" };
    let admin = Actor::Admin(None);
    match (below(randomness, 64), unit, seed) {
        (0, ..) => world.cancel(side),
        (1, ..) => world.respond("decline"),
        (2 | 3, ..) => world.act(side, |turn, _| turn.dispute("why", related)),
        (4..=6, ..) => world.act(admin, |turn, _| {
            turn.close_dispute((side == Actor::Buyer).then_some(Shortfall::Buyer))
        }),
        (7..=10, ..) => {
            // To a deadline's last second, or just past it, or just later.
            let units = world.units.values().filter_map(|unit| unit.due_after());
            let next = units.chain(world.deal.wake_after()).filter(|at| *at >= world.now).min();
            world.now = next
                .filter(|_| world.deal.order.responded_at.is_some() || side == Actor::Buyer)
                .unwrap_or(world.now + DAY)
                + below(randomness, 2);
            Ok(())
        }
        (11..=15, ..) => {
            tick(world)?;
            let once = (world.deal.clone(), world.moves.len());
            tick(world)?;
            assert_eq!(
                (world.deal.clone(), world.moves.len()),
                once,
                "a repeated tick changed something"
            );
            Ok(())
        }
        (16..=18, ..) => world
            .act(side, |turn, _| {
                turn.review(body(json!({ "overall": 4, "body": "\u{feff} Bien 🤖" })))
            })
            .map(drop),
        (19..=28, Some(unit), _) => world.decide(Actor::Buyer, unit, decision, related).map(drop),
        (29..=32, Some(unit), _) => world.decide(admin, unit, decision, related).map(drop),
        (33..=34, Some(unit), _) => {
            world.act(admin, |turn, _| turn.reverse(unit, "why".into())).map(drop)
        }
        (35..=36, Some(unit), _) => {
            world.act(Actor::Buyer, |turn, _| turn.extend(unit, related)).map(drop)
        }
        (37..=54, _, Some(seed)) => world.deliver(seed, None).map(drop),
        _ if world.deal.order.status == Status::Requested => world.respond("accept"),
        _ => world.issue(1 + below(randomness, 3)).map(drop),
    }
}

fn check(world: &World) {
    let deal = &world.deal;
    let order = &world.deal.order;
    let balance = world.balance();
    for moved in &world.moves {
        assert_eq!(
            moved.clone().transfer().postings.iter().map(|posting| posting.amount).sum::<i64>(),
            0
        );
    }
    let earned = world.held_by(&credits::earnings(&deal.provider.login));
    let fees = world.held_by(credits::FEES);
    let holdings = [balance.available_units, balance.reserved_units, earned, fees];
    assert!(holdings.iter().all(|held| *held >= 0));
    assert_eq!(holdings.iter().sum::<i64>(), GRANTED);
    assert_eq!(
        order.hold_units,
        order.charged_units + order.released_units + order.reversed_units + balance.reserved_units
    );
    if matches!(order.status, Status::Declined | Status::Cancelled) || order.completed_at.is_some()
    {
        assert_eq!((balance.reserved_units, deal.counts.undecided()), (0, 0));
    }
    let accepted = count(world.units_that_are(UnitStatus::Accepted).len());
    assert_eq!(
        [accepted * order.unit_price_units, earned + fees, balance.spent_units],
        [order.charged_units; 3]
    );
    assert_eq!(
        (order.provider_units, order.fee_units, deal.counts.accepted),
        (earned, fees, accepted)
    );
    assert_eq!(deal.counts.undecided(), count(world.units_that_are(UnitStatus::Delivered).len()));
    let extended = world
        .units_that_are(UnitStatus::Delivered)
        .iter()
        .filter(|unit| unit.extended_once)
        .count();
    assert_eq!(deal.counts.extended, count(extended));
    for kind in [MoveKind::Charge, MoveKind::Reversal] {
        let mut seen = BTreeSet::new();
        assert!(
            world
                .moves
                .iter()
                .filter(|moved| moved.kind == kind)
                .all(|moved| seen.insert(moved.unit_seq))
        );
    }
    assert!(deal.counts.delivered + world.open_seeds() <= order.quantity);
    assert_eq!(
        BTreeSet::from_iter(world.units.values().map(|unit| unit.seed_id)).len(),
        world.units.len()
    );
    for reader in [Role::Buyer, Role::Provider, Role::Admin] {
        assert!(
            deal.reviews_for(reader)
                .iter()
                .all(|review| review.published_at.is_some() || review.author() == reader)
        );
    }
}

fn check_record(world: &World) {
    let deal = &world.deal;
    let chain = json!(world.events).to_string();
    assert_eq!(event::verify(&world.events, &[]), Ok(deal.head));
    let cut = &world.events[..world.events.len() - 1];
    assert!(event::verify(cut, &[]).is_ok() && event::verify(cut, &[deal.head.unwrap()]).is_err());
    assert_eq!(
        json!(canonical::digest(&deal.order.terms)),
        world.events[0].payload["terms_sha256"]
    );
    for sealed in &deal.reviews {
        let mut review = sealed.review.clone();
        let published = sealed.review.published_at.is_some();
        assert_eq!(
            (chain.contains(&sealed.salt), review.matches_its_seal(&world.events)),
            (published, published)
        );
        review.opinion.overall.0 = 1;
        assert!(!review.matches_its_seal(&world.events));
    }
}

#[test]
fn no_history_breaks_an_invariant() {
    let mut kinds = BTreeSet::new();
    let mut endings = BTreeSet::new();
    for seed in 0..300_u32 {
        println!("seed {seed}");
        let mut randomness = Randomness::new(Digest::of(seed.to_be_bytes()).0);
        let price = 1 + below(&mut randomness, 250);
        let quantity = 1 + below(&mut randomness, 4);
        let related = below(&mut randomness, 4) == 0;
        let mut world =
            World::new(GRANTED, price, quantity, Randomness::new(Digest::of(randomness.throw()).0))
                .unwrap();
        for _ in 0..90 {
            if step(&mut world, &mut randomness, related).is_ok() {
                check(&world);
            }
        }
        check_record(&world);
        kinds.extend(world.events.into_iter().map(|event| event.kind));
        endings.insert(world.deal.order.status);
    }
    assert_eq!(kinds.len(), 16, "only these events happened: {kinds:?}");
    assert!(
        endings.is_superset(&[Status::Declined, Status::Completed, Status::Cancelled].into()),
        "{endings:?}"
    );
}
