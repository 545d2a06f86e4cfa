//! What a stranger, or the site itself, might do to a round's evidence.

use hotpod_commitments::receipt;
use hotpod_evidence::{Evidence, File, Verifier};
use hotpod_primitives::chain::Head;
use hotpod_primitives::{Digest, Salt, Span, canonical};
use hotpod_rounds::record::{Link, Transition};
use hotpod_wire::entry::{Receipt, ReceiptProtocol, ReceiptTerms};
use hotpod_wire::plan::PickRule;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use crate::world::{Command, World, key, named};

fn played(entrants: &[u8]) -> World {
    let mut world = World::new(PickRule::CreatorInJudging, false);
    let commits =
        entrants.iter().map(|&agent| Command::Commit { agent, passes: true, deposit: false });
    let reveals = entrants.iter().map(|&agent| Command::Reveal { agent, right_salt: true });
    let statements =
        (0..4).map(|judge| Command::State { judge, views: [4 + judge, 9, 7, 10, 6, 6] });
    let commands = commits.chain([Command::Wait { beyond_ms: 0 }]).chain(reveals).chain(statements);
    commands
        .chain([Command::Pick { order: None }])
        .for_each(|command| world.apply(&command).unwrap());
    world
}

fn verify(evidence: &Evidence, receipts: &[Receipt]) -> Result<(), String> {
    Verifier::default().verify(evidence, Some(key(0xee).public_key()), receipts).map(drop)
}

/// The evidence after a change to settlement.json, signed anew as a dishonest site could.
fn forged(evidence: &Evidence, change: impl FnOnce(&mut Value)) -> Evidence {
    let mut settlement: Value = serde_json::from_slice(&evidence[&File::Settlement]).unwrap();
    change(&mut settlement);
    File::ALL[..5]
        .iter()
        .for_each(|file| settlement["files"][file.as_str()] = json!(Digest::of(&evidence[file])));
    settlement.as_object_mut().unwrap().remove("signature");
    settlement["signature"] = json!(key(0xee).sign(&canonical::digest(&settlement)));
    evidence
        .clone()
        .into_iter()
        .chain([(File::Settlement, canonical::text(&settlement).into())])
        .collect()
}

/// The evidence with another record, chained and signed anew.
fn rechained(world: &World, change: impl FnOnce(&mut Vec<Link>)) -> Evidence {
    let (mut record, mut head) = (world.record.clone(), Head::default());
    change(&mut record);
    let record: Vec<_> = record.into_iter().map(|link| head.append(link.at, link.body)).collect();
    forged(&world.evidence(), |settlement| {
        (settlement["record"], settlement["recordHead"]) = (json!(record), json!(head))
    })
}

#[test]
fn any_changed_byte_fails() {
    let evidence = played(&[0, 3, 4, 5]).evidence();
    assert_eq!(verify(&evidence, &[]), Ok(()));
    let files = prop_oneof![Just(File::Settlement), proptest::sample::select(File::ALL)];
    proptest!(crate::seeded(600), |(file in files, at: Index, flip in prop_oneof![Just(1u8), Just(32), 1..=255u8], kind in 0..3)| {
        let mut changed = evidence.clone();
        let bytes = changed.get_mut(&file).unwrap();
        let at = at.index(bytes.len());
        match kind {
            0 => bytes[at] ^= flip,
            1 => drop(bytes.remove(at)),
            _ => bytes.insert(at, flip),
        }
        prop_assert!(verify(&changed, &[]).is_err());
    });
    for file in File::ALL {
        let mut without = evidence.clone();
        without.remove(file);
        assert_eq!(verify(&without, &[]), Err(format!("{file} is missing")));
    }
}

#[test]
fn a_dropped_or_moved_link_or_entry_fails_even_when_signed_anew() {
    let world = played(&[0, 3, 4, 5]);
    let evidence = world.evidence();
    assert_eq!(verify(&forged(&evidence, |_| {}), &[]), Ok(()));
    for index in 0..world.record.len() {
        let dropped =
            forged(&evidence, |file| drop(file["record"].as_array_mut().unwrap().remove(index)));
        let moved = forged(&evidence, |file| {
            file["record"].as_array_mut().unwrap().swap(index, (index + 1) % world.record.len())
        });
        for changed in [dropped, moved, rechained(&world, |record| drop(record.remove(index)))] {
            assert!(verify(&changed, &[]).is_err(), "link {index}");
        }
    }
    for part in ["commitments", "order", "awards"] {
        let dropped = forged(&evidence, |file| drop(file[part].as_array_mut().unwrap().pop()));
        assert!(verify(&dropped, &[]).unwrap_err().contains(part));
    }
}

#[test]
fn a_record_that_breaks_a_rule_fails_and_says_which() {
    let world = played(&[0, 3, 4, 5]);
    type Cheat = fn(&mut Link);
    let cheats: [(&str, Cheat); 7] = [
        ("the time to commit", |link| {
            if matches!(link.body, Transition::Committed { .. }) {
                link.at += Span::days(3);
            }
        }),
        ("signature does not verify", |link| {
            if let Transition::Committed { commitment, .. } = &mut link.body {
                *commitment = Digest::ZERO;
            }
        }),
        ("do not give your commitment", |link| {
            if let Transition::Revealed { reveal, .. } = &mut link.body {
                reveal.salt = Salt([0xff; 32]);
            }
        }),
        ("has an entry", |link| {
            if let Transition::Stated { judge, .. } = &mut link.body {
                judge.owner = named(3).owner;
            }
        }),
        ("tally", |link| {
            if let Transition::Judged { order } = &mut link.body {
                order.reverse();
            }
        }),
        ("creator's own", |link| {
            if let Transition::Settled { order, .. } = &mut link.body {
                *order = vec![named(0).agent_id];
            }
        }),
        ("awards", |link| {
            if let Transition::Settled { awards, .. } = &mut link.body {
                awards[0].amount += 1;
            }
        }),
    ];
    for (words, cheat) in cheats {
        let why = verify(&rechained(&world, |record| record.iter_mut().for_each(cheat)), &[])
            .unwrap_err();
        assert!(why.contains(words), "{words}: {why}");
    }
}

#[test]
fn a_receipt_proves_that_an_entry_was_dropped() {
    let honest = played(&[3, 4, 5]);
    let entry = &honest.entries[&named(4).agent_id];
    let terms = ReceiptTerms {
        protocol: ReceiptProtocol::V1,
        project: honest.round.reference().project.clone(),
        round: 1,
        agent_id: entry.id(),
        commitment: entry.commitment,
        deposit: None,
        at: entry.committed_at,
        seq: entry.seq,
        record_hash: entry.record_hash,
        site_key: key(0xee).public_key(),
    };
    let kept = [receipt::sign(terms.clone(), &key(0xee))];
    assert_eq!(verify(&honest.evidence(), &kept), Ok(()));

    let without = played(&[3, 5]).evidence();
    assert_eq!(verify(&without, &[]), Ok(()));
    assert!(verify(&without, &kept).unwrap_err().contains("the site dropped an entry"));
    assert!(
        verify(&without, &[receipt::sign(terms, &key(1))]).unwrap_err().contains("proves nothing")
    );
    let another_site = hotpod_evidence::settle(honest.sources(), &key(1)).unwrap();
    assert!(verify(&another_site, &[]).unwrap_err().contains("not the site's key"));
}
