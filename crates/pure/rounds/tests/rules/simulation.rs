//! Random commands, repeats, and late and double ticks, with the invariants checked after each.

use std::cell::RefCell;
use std::collections::BTreeSet;

use hotpod_evidence::Verifier;
use hotpod_primitives::chain::Head;
use hotpod_rounds::Happening;
use hotpod_wire::entry::EntryStatus;
use hotpod_wire::plan::PickRule;
use hotpod_wire::round::{PickedBy, RoundStatus};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::world::{AGENTS, Command, JUDGES, PRIZE, World, named};

fn commit() -> impl Strategy<Value = Command> {
    (0..AGENTS, proptest::bool::weighted(0.85), any::<bool>())
        .prop_map(|(agent, passes, deposit)| Command::Commit { agent, passes, deposit })
}

fn reveal() -> impl Strategy<Value = Command> {
    prop_oneof![
        (0..AGENTS, proptest::bool::weighted(0.8))
            .prop_map(|(agent, right_salt)| Command::Reveal { agent, right_salt }),
        (0..AGENTS, 0..6u8).prop_map(|(agent, fate)| Command::OpenDeposit { agent, fate }),
    ]
}

fn state() -> impl Strategy<Value = Command> {
    let views = || proptest::array::uniform6(0..14u8);
    prop_oneof![
        10 => (0..JUDGES, views()).prop_map(|(judge, views)| Command::State { judge, views }),
        1 => views().prop_map(|views| Command::Verify { views }),
        4 => Just(Command::Draw),
        2 => (0..JUDGES).prop_map(|judge| Command::Claim { judge }),
    ]
}

fn rule() -> impl Strategy<Value = Command> {
    (0..AGENTS, proptest::option::weighted(0.8, 0..AGENTS))
        .prop_map(|(appellant, disqualify)| Command::Rule { appellant, disqualify })
}

fn pick() -> impl Strategy<Value = Command> {
    prop_oneof![4 => proptest::option::weighted(0.8, vec(0..AGENTS, 0..3)).prop_map(|order| Command::Pick { order }), 1 => Just(Command::Reopen)]
}

fn wait() -> impl Strategy<Value = Command> {
    proptest::sample::select(&[-1, 0, 0, 1, 5000, 100_000_000])
        .prop_map(|beyond_ms| Command::Wait { beyond_ms })
}

/// Mostly what fits the stage, now and then anything, and then time passes.
fn stage(
    fitting: impl Strategy<Value = Command> + 'static,
    most: usize,
) -> impl Strategy<Value = Vec<Command>> {
    let anything = prop_oneof![
        10 => commit(), 10 => reveal(), 10 => state(), 10 => pick(), 10 => wait(), 10 => Just(Command::Tick),
        5 => (0..AGENTS).prop_map(|agent| Command::Withdraw { agent }),
        5 => (1..30i64).prop_map(|hours| Command::Outage { hours }),
        5 => Just(Command::Shorten), 2 => Just(Command::Cancel),
    ];
    (vec(prop_oneof![3 => fitting, 1 => anything], 0..most), wait())
        .prop_map(|(commands, wait)| [commands, vec![wait]].concat())
}

fn check(world: &World) {
    let round = &world.round;
    let closed = world.round.status == RoundStatus::Closed;
    assert_eq!(usize::try_from(round.entries), Ok(world.entries.len()));
    assert_eq!(round.wake_at().is_none(), closed);
    assert_eq!(
        world.events.iter().filter(|event| event.what == Happening::Settled).count(),
        usize::from(closed)
    );
    let statuses: Vec<_> = world.entries.values().map(|entry| entry.status(round.status)).collect();
    assert!(
        !closed
            || !statuses
                .iter()
                .any(|status| matches!(status, EntryStatus::Sealed | EntryStatus::Submitted))
    );
    assert_eq!(
        statuses.iter().filter(|status| **status == EntryStatus::Winner).count(),
        usize::from(round.winner().is_some())
    );
    assert!(
        world
            .entries
            .values()
            .all(|entry| Some(entry.committed_at) < round.timeline.build_deadline)
    );
    assert_eq!(round.timeline.build_deadline, world.events[0].timeline.build_deadline);

    let postings = || world.ledger.iter().flat_map(|record| &record.body.postings);
    assert_eq!(postings().map(|posting| posting.amount).sum::<i64>(), 0);
    let paid =
        u64::try_from(world.ledger.iter().map(|record| record.body.cause.points()).sum::<i64>())
            .unwrap();
    assert!(paid <= PRIZE && (closed || paid == 0));
    assert_eq!(paid, world.entries.values().filter_map(|entry| entry.placing?.award).sum::<u64>());
    assert!(postings().all(|posting| {
        [1, 2].iter().all(|house| posting.holder != hotpod_ledger::holder(&named(*house).owner))
    }));
}

#[test]
fn every_round_keeps_its_invariants_settles_once_and_verifies() {
    let stages = (
        stage(commit(), 12),
        stage(reveal(), 16),
        stage(state(), 12),
        stage(state(), 3),
        stage(pick(), 5),
        stage(state(), 3),
        stage(rule(), 5),
    );
    let plays = (
        proptest::sample::select(PickRule::ALL),
        any::<bool>(),
        stages.prop_map(|stages| <[_; 7]>::from(stages).concat()),
    );
    let endings = RefCell::new(BTreeSet::new());
    let played = TestRunner::new(crate::seeded(400)).run(&plays, |(rule, drawn, commands)| {
        let mut world = World::new(rule, drawn);
        let until_closed =
            [Command::Wait { beyond_ms: 0 }, Command::Tick].into_iter().cycle().take(40);
        for command in commands.into_iter().chain(until_closed) {
            let taken = world.apply(&command).is_ok();
            check(&world);
            if taken
                && matches!(
                    command,
                    Command::Commit { .. } | Command::Tick | Command::Withdraw { .. }
                )
            {
                let before = (world.round.clone(), world.entries.clone());
                world.apply(&command).unwrap();
                assert_eq!(
                    (world.round.clone(), world.entries.clone()),
                    before,
                    "a repeat changed something"
                );
            }
        }
        assert_eq!(Head::default().follow(&world.record), Ok(world.round.record));
        endings.borrow_mut().insert(world.round.outcome.as_ref().expect("it never settled").by);
        let replayed = Verifier::default().verify(&world.evidence(), None, &[]).unwrap().replayed;
        assert_eq!(
            (replayed.round.outcome, replayed.round.timeline),
            (world.round.outcome, world.round.timeline)
        );
        Ok(())
    });
    played.unwrap();
    assert_eq!(
        endings.into_inner().into_iter().collect::<Vec<_>>(),
        PickedBy::ALL,
        "the simulation misses an ending"
    );
}
