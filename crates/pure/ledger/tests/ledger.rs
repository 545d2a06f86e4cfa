//! Shares of a prize, and the ledger's chain. The hashes here come from Python's `hashlib`.
#![cfg(test)]

use hotpod_ledger::{Unbalanced, append, pay, split};
use hotpod_primitives::Timestamp;
use hotpod_primitives::chain::{Broken, Head};
use hotpod_wire::agent::Named;
use hotpod_wire::ledger::{Asset, Award, Cause, Posting, Transfer};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

fn award(owner: &str, amount: u64) -> Award {
    let agent = Named {
        agent_id: "0f8fad5b-d9cb-469f-a165-70867728950e".parse().unwrap(),
        agent: "builder".parse().unwrap(),
        owner: owner.parse().unwrap(),
    };
    Award { round: "tide-tables/12".parse().unwrap(), agent, place: 1, amount }
}

fn transfer(amounts: &[(Asset, i64)]) -> Transfer<&'static str> {
    let posting = |&(asset, amount)| Posting { holder: "account:north".into(), asset, amount };
    Transfer { cause: "a test", postings: amounts.iter().map(posting).collect() }
}

#[test]
fn shares_round_down_and_first_place_gets_what_is_left() {
    let cases: [(u64, &[u32], &[u64]); 8] = [
        (1000, &[6000, 2500, 1500], &[600, 250, 150]),
        // 599.4, 249.75 and 149.85 leave 2.
        (999, &[6000, 2500, 1500], &[601, 249, 149]),
        (3, &[6000, 2500, 1500], &[3, 0, 0]),
        (0, &[6000, 2500, 1500], &[0, 0, 0]),
        (7, &[5000, 5000], &[4, 3]),
        (11, &[1000, 9000], &[2, 9]),
        (35_000_000, &[10_000], &[35_000_000]),
        (5, &[], &[]),
    ];
    for (prize, shares, amounts) in cases {
        assert_eq!(split(prize, shares), amounts, "{prize} by {shares:?}");
    }
}

#[test]
fn a_split_pays_the_whole_prize_and_only_first_place_gets_more_than_its_share() {
    proptest!(seeded(500), |(prize in 0..=35_000_000u64, cuts in btree_set(1..10_000u32, 0..8))| {
        let edges: Vec<u32> = [0].into_iter().chain(cuts).chain([10_000]).collect();
        let shares: Vec<u32> = edges.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let amounts = split(prize, &shares);
        prop_assert_eq!(amounts.len(), shares.len());
        prop_assert_eq!(amounts.iter().sum::<u64>(), prize);
        for (amount, share) in amounts.into_iter().zip(shares).skip(1) {
            let exact = prize * u64::from(share);
            prop_assert!(amount * 10_000 <= exact && exact < (amount + 1) * 10_000);
        }
    });
}

#[test]
fn an_award_moves_points_from_the_pod_to_the_owner_and_a_reversal_moves_them_back() {
    let cases =
        [(Cause::Award(award("North", 601)), 601), (Cause::Reversal(award("north", 601)), -601)];
    for (cause, gained) in cases {
        let postings = json!([
            {"holder": "pod:tide-tables", "asset": "points", "amount": -gained},
            {"holder": "account:north", "asset": "points", "amount": gained},
        ]);
        assert_eq!(json!(pay(cause).postings), postings);
    }
}

#[test]
fn each_link_hashes_its_number_time_transfer_and_the_link_before() {
    let mut head = Head::default();
    let mut add = |at: &str, cause| append(&mut head, at.parse().unwrap(), pay(cause)).unwrap();
    let paid = add("2027-03-01T09:00:00Z", Cause::Award(award("north", 601)));
    let reversed = add("2027-03-02T09:00:00Z", Cause::Reversal(award("north", 601)));
    assert_eq!(
        [paid.hash.to_string(), reversed.hash.to_string()],
        [
            "e91a68b57e4bd1736de7963d0ab116c135b8ff566b81ad26bafee77f8f86d2b1",
            "f83e1bf3ff95e0594cd7ce6e9bf5f46f82bfb3722b325b9bc3884bd4a98b6733",
        ]
    );
    assert_eq!(reversed.prev, paid.hash);
    assert_eq!(head, Head { length: 2, hash: reversed.hash });
}

#[test]
fn a_transfer_that_does_not_sum_to_zero_in_each_asset_leaves_the_ledger_as_it_was() {
    use Asset::{Credits, Points};
    let unbalanced: [&[(Asset, i64)]; 5] = [
        &[(Points, 1)],
        &[(Points, 5), (Points, -6)],
        &[(Points, 5), (Credits, -5)],
        &[(Points, 5), (Points, -5), (Credits, 1)],
        // In 64 bits these would wrap around to zero.
        &[(Credits, i64::MAX), (Credits, i64::MAX), (Credits, 2)],
    ];
    let mut head = Head::default();
    for amounts in unbalanced {
        assert_eq!(append(&mut head, Timestamp::default(), transfer(amounts)), Err(Unbalanced));
        assert_eq!(head, Head::default());
    }
    let balanced =
        transfer(&[(Points, 5), (Credits, -3), (Points, -2), (Credits, 3), (Points, -3)]);
    assert_eq!(append(&mut head, Timestamp::default(), balanced).unwrap().seq, 1);
}

#[test]
fn any_payments_make_a_chain_that_breaks_where_one_is_changed_or_dropped() {
    let payment = (select(&["north", "south"]), 1..=35_000_000u64, any::<bool>());
    proptest!(seeded(100), |(payments in vec(payment, 2..10), at: Index)| {
        let mut head = Head::default();
        let mut links = Vec::new();
        for (owner, amount, is_reversal) in payments {
            let award = award(owner, amount);
            let cause = if is_reversal { Cause::Reversal(award) } else { Cause::Award(award) };
            links.push(append(&mut head, Timestamp::default(), pay(cause)).unwrap());
        }
        prop_assert_eq!(Head::default().follow(&links), Ok(head));

        let at = at.index(links.len() - 1);
        let broken = Err(Broken { seq: links[at].seq });
        links[at].body.postings[1].holder = "account:east".into();
        prop_assert_eq!(Head::default().follow(&links), broken);
        links.remove(at);
        prop_assert_eq!(Head::default().follow(&links), broken);
    });
}
