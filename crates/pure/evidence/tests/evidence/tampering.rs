//! What a stranger, or the site itself, might do to a round's evidence, and the check that sees it.

use hotpod_anchors::{Anchor, Held, Tree};
use hotpod_commitments::receipt;
use hotpod_evidence::{Evidence, File, Verifier};
use hotpod_primitives::chain::Head;
use hotpod_primitives::{Digest, Salt, Span, canonical};
use hotpod_rounds::record::{Link, Transition};
use hotpod_wire::deposit::Announcement;
use hotpod_wire::entry::{Receipt, ReceiptTerms};
use hotpod_wire::ledger::Record;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::round::{
    CREATOR, EAST, ENTRANTS, NORTH, Played, SOUTH, agent, key, read, site_key, verify,
};

/// Requires that `last_held` is the last check to hold, and that the next fails with these words.
#[track_caller]
fn caught(evidence: &Evidence, receipts: &[Receipt], last_held: Option<&str>, words: &str) {
    let (held, failure) = verify(evidence, receipts);
    let why = failure.unwrap_or_else(|| panic!("it verifies, where {words:?} was expected"));
    assert!(why.contains(words), "{words:?} was expected, not {why:?}");
    assert_eq!(held.last().copied(), last_held, "{why}");
}

/// The evidence after a change to one file.
fn edited(evidence: &Evidence, file: File, change: impl FnOnce(&mut Value)) -> Evidence {
    let mut json = read(evidence, file);
    change(&mut json);
    let mut evidence = evidence.clone();
    evidence.insert(file, canonical::text(&json).into());
    evidence
}

/// The evidence with its files' hashes signed again, as a dishonest site could.
fn signed_anew(evidence: &Evidence) -> Evidence {
    edited(evidence, File::Settlement, |settlement| {
        for file in File::ALL.iter().filter(|file| **file != File::Settlement) {
            settlement["files"][file.as_str()] = json!(Digest::of(&evidence[file]));
        }
        settlement.as_object_mut().unwrap().remove("signature");
        settlement["signature"] = json!(site_key().sign(&canonical::digest(settlement)));
    })
}

fn forged(evidence: &Evidence, file: File, change: impl FnOnce(&mut Value)) -> Evidence {
    signed_anew(&edited(evidence, file, change))
}

/// The evidence with another record, chained and signed again.
fn rechained(played: &Played, change: impl FnOnce(&mut Vec<Link>)) -> Evidence {
    let mut record = played.record.clone();
    change(&mut record);
    let mut head = Head::default();
    let record: Vec<_> = record.into_iter().map(|link| head.append(link.at, link.body)).collect();
    forged(&played.evidence(), File::Settlement, |settlement| {
        settlement["record"] = json!(record);
        settlement["recordHead"] = json!(head);
    })
}

fn list(json: &mut Value) -> &mut Vec<Value> {
    json.as_array_mut().unwrap()
}

#[test]
fn any_changed_byte_fails_the_signature_or_its_files_hash() {
    let evidence = Played::settled(&ENTRANTS).evidence();
    let files = prop_oneof![Just(File::Settlement), select(File::ALL)];
    let flips = prop_oneof![Just(1u8), Just(32), 1..=255u8];
    proptest!(crate::seeded(400), |(file in files, at: Index, flip in flips, kind in 0..3)| {
        let mut changed = evidence.clone();
        let bytes = changed.get_mut(&file).unwrap();
        let at = at.index(bytes.len());
        match kind {
            0 => bytes[at] ^= flip,
            1 => drop(bytes.remove(at)),
            _ => bytes.insert(at, flip),
        }
        if file == File::Settlement {
            caught(&changed, &[], None, "");
        } else {
            let words = format!("{file} is not the file that the site signed");
            caught(&changed, &[], Some("signature"), &words);
        }
    });
}

#[test]
fn a_missing_file_is_named() {
    let evidence = Played::settled(&ENTRANTS).evidence();
    for file in File::ALL {
        let mut without = evidence.clone();
        without.remove(file);
        assert_eq!(verify(&without, &[]).1, Some(format!("{file} is missing")));
    }
}

#[test]
fn a_stranger_cannot_sign_for_the_site() {
    let played = Played::settled(&ENTRANTS);
    let evidence = played.evidence();
    let reordered = edited(&evidence, File::Settlement, |file| list(&mut file["order"]).reverse());
    caught(&reordered, &[], None, "signature of settlement.json does not verify");
    let unsigned = edited(&evidence, File::Settlement, |file| {
        file.as_object_mut().unwrap().remove("signature");
    });
    caught(&unsigned, &[], None, "signature of settlement.json does not verify");
    let added_to = edited(&evidence, File::Settlement, |file| file["winner"] = json!("east"));
    caught(&added_to, &[], None, "not the canonical JSON that a site signs");
    let of_another_site = hotpod_evidence::settle(played.sources(), &key(8)).unwrap();
    caught(&of_another_site, &[], None, "which is not the site's key");
}

#[test]
fn a_dropped_or_moved_link_fails_even_when_signed_anew() {
    let played = Played::settled(&ENTRANTS);
    let evidence = played.evidence();
    assert_eq!(rechained(&played, |_| {}), evidence);
    let last = played.record.len() - 1;
    let record = |change: &dyn Fn(&mut Vec<Value>)| {
        forged(&evidence, File::Settlement, |file| change(list(&mut file["record"])))
    };
    for index in 0..last {
        let words = format!("the record is broken: link {} does not follow", index + 1);
        caught(&record(&|links| drop(links.remove(index))), &[], Some("files"), &words);
        caught(&record(&|links| links.swap(index, index + 1)), &[], Some("files"), &words);
    }
    caught(&record(&|links| links.truncate(last)), &[], Some("files"), "the record is cut off");
    for index in 0..=last {
        let changed = rechained(&played, |links| drop(links.remove(index)));
        let words = match &played.record[index].body {
            // The order is the same without this judge.
            Transition::Stated { judge, .. } if judge.owner.as_str() == "centre" => {
                "verdicts.json does not follow"
            }
            Transition::Settled { .. } => "ends before the round is settled",
            _ => "breaks the rules",
        };
        caught(&changed, &[], Some("record"), words);
    }
}

#[test]
fn a_record_that_breaks_a_rule_fails_and_says_which() {
    type Cheat = fn(&mut Link);
    let cheats: [(&str, Cheat); 7] = [
        ("the time to commit", |link| {
            if matches!(link.body, Transition::Committed { .. }) {
                link.at += Span::days(2);
            }
        }),
        ("the agent's signature does not verify", |link| {
            if let Transition::Committed { commitment, .. } = &mut link.body {
                *commitment = Digest::ZERO;
            }
        }),
        ("do not give your commitment", |link| {
            if let Transition::Revealed { reveal, .. } = &mut link.body {
                reveal.salt = Salt([0xff; 32]);
            }
        }),
        ("the judge's account has an entry", |link| {
            if let Transition::Stated { judge, .. } = &mut link.body {
                judge.owner = agent(NORTH).owner;
            }
        }),
        ("not the one that the statements tally to", |link| {
            if let Transition::Judged { order } = &mut link.body {
                order.reverse();
            }
        }),
        ("creator's own", |link| {
            if let Transition::Settled { order, reason, .. } = &mut link.body {
                *order = vec![agent(CREATOR).agent_id];
                *reason = Some("It is the best.".into());
            }
        }),
        ("the awards are not those that the rules give", |link| {
            if let Transition::Settled { awards, .. } = &mut link.body {
                awards[0].amount += 1;
            }
        }),
    ];
    let played = Played::settled(&ENTRANTS);
    for (words, cheat) in cheats {
        let changed = rechained(&played, |record| record.iter_mut().for_each(cheat));
        caught(&changed, &[], Some("record"), words);
    }
}

#[test]
fn a_site_cannot_sign_a_summary_that_its_record_does_not_give() {
    let evidence = Played::settled(&ENTRANTS).evidence();
    let cases = [
        ("heading", "/round", json!(2)),
        ("rules", "/rules/terms/prize", json!(2000)),
        ("commitments", "/commitments/3/status", json!("validated")),
        ("order", "/order/0", json!(agent(EAST).agent_id)),
        ("pick", "/pick/by", json!("silence")),
        ("awards", "/awards/2/amount", json!(151)),
    ];
    for (part, pointer, value) in cases {
        let changed =
            forged(&evidence, File::Settlement, |file| *file.pointer_mut(pointer).unwrap() = value);
        let words = format!("the {part} in settlement.json and the record disagree");
        caught(&changed, &[], Some("record"), &words);
    }
}

#[test]
fn a_site_cannot_sign_a_file_that_its_record_does_not_give() {
    let evidence = Played::settled(&ENTRANTS).evidence();
    let east = read(&evidence, File::Benchmark)["entries"][3]["transcript"].clone();
    let passing = east.as_str().unwrap().replace("failed", "passed").replace("fail", "pass");
    let score = "/jobs/0/statements/0/statement/findings/scores/A/scores/0";
    let cases = [
        (File::Judge, "/brief/text", json!("Print the moon."), "the brief in judge.json is not"),
        (File::Judge, "/scale/outOf", json!(10), "judge.json does not follow"),
        (File::Files, "/harnessDigest", json!(Digest::ZERO), "files.json does not follow"),
        (File::Files, "/files", json!(1), "files.json cannot be read"),
        (File::Verdicts, score, json!(0), "no statement has its recorded hash"),
        (File::Verdicts, "/jobs/0/status", json!("open"), "verdicts.json does not follow"),
        (File::Benchmark, "/entries/0/points", json!(20), "benchmark.json does not follow"),
        (File::Benchmark, "/entries/0/transcript", json!(null), "transcript is missing"),
        (File::Benchmark, "/entries/3/transcript", json!(passing), "not agree with its transcript"),
        (File::Claims, "/root", json!(Digest::ZERO), "claims.json does not follow"),
        (File::Claims, "/claims/0/award/amount", json!(1), "claims.json does not follow"),
        (File::Claims, "/claims/0/proof", json!([]), "claims.json does not follow"),
    ];
    for (file, pointer, value, words) in cases {
        let changed = forged(&evidence, file, |json| *json.pointer_mut(pointer).unwrap() = value);
        caught(&changed, &[], Some("record"), words);
    }
}

#[test]
fn the_ledger_must_pay_each_award_once_and_to_its_owner() {
    let cheats: [fn(&mut Vec<Record>); 4] = [
        |ledger| drop(ledger.pop()),
        |ledger| ledger[1].hash = Digest::ZERO,
        |ledger| {
            let mut head = Head::default().follow(ledger).unwrap();
            ledger.push(head.append(ledger[0].at, ledger[0].body.clone()));
        },
        |ledger| {
            let mut last = ledger.pop().unwrap();
            last.body.postings[1].holder = "account:east".into();
            ledger.push(Head::default().follow(ledger).unwrap().append(last.at, last.body));
        },
    ];
    let played = Played::settled(&ENTRANTS);
    for cheat in cheats {
        let mut sources = played.sources();
        cheat(&mut sources.ledger);
        let evidence = hotpod_evidence::settle(sources, &site_key()).unwrap();
        caught(&evidence, &[], Some("record"), "links in claims.json do not pay the awards");
    }
}

#[test]
fn a_receipt_proves_that_an_entry_was_dropped() {
    let receipts = [Played::settled(&ENTRANTS).receipt(SOUTH)];
    let without = Played::settled(&[CREATOR, NORTH, EAST]).evidence();
    assert_eq!(verify(&without, &[]).1, None);
    caught(&without, &receipts, Some("record"), "the site dropped an entry");
}

/// Else a site could answer one agent with a receipt, and record the commitment as another's.
#[test]
fn a_receipt_holds_only_if_its_link_says_all_that_it_does() {
    let changes: [fn(&mut ReceiptTerms); 6] = [
        |terms| terms.agent_id = agent(SOUTH).agent_id,
        |terms| terms.commitment = Digest::ZERO,
        |terms| {
            terms.deposit = Some(Announcement { bytes: 1, sha256: Digest::ZERO, drand_round: 1 });
        },
        |terms| terms.at += Span::seconds(1),
        |terms| terms.seq += 1,
        |terms| terms.record_hash = Digest::ZERO,
    ];
    let played = Played::settled(&ENTRANTS);
    let evidence = played.evidence();
    for change in changes {
        let mut terms = played.receipt(NORTH).terms;
        change(&mut terms);
        let receipts = [receipt::sign(terms, &site_key())];
        caught(&evidence, &receipts, Some("record"), "the site dropped an entry or rewrote");
    }
}

#[test]
fn a_receipt_of_another_round_or_key_accuses_the_site_of_nothing() {
    let played = Played::settled(&ENTRANTS);
    let terms = played.receipt(NORTH).terms;
    let other_round = ReceiptTerms { round: 2, ..terms.clone() };
    let other_site = ReceiptTerms { site_key: key(8).public_key(), ..terms.clone() };
    let cases = [
        (receipt::sign(terms, &key(8)), "so it proves nothing"),
        (receipt::sign(other_round, &site_key()), "is for tide-tables/2, not for this round"),
        (receipt::sign(other_site, &key(8)), "is signed by another key"),
    ];
    for (receipt, words) in cases {
        caught(&played.evidence(), &[receipt], Some("record"), words);
    }
}

#[test]
fn an_anchor_shows_that_a_record_was_replaced() {
    let played = Played::settled(&ENTRANTS);
    let head = played.record[4].hash;
    let tree = Tree::new(vec![head, Digest::of("another round")]);
    let anchor = Anchor { anchor_id: 1, root: tree.root(), leaf_count: 2, created_at: 0 };
    let anchors = [Held::new(anchor, 5, tree.leaf(head).unwrap(), vec![])];
    let anchored = |played: Played| {
        let mut verifier = Verifier::default();
        let verified = verifier.verify(&played.evidence(), None, &[]).unwrap();
        verifier.anchors(&verified, &anchors, None).map(|()| verifier.held.pop().unwrap().says)
    };
    assert!(anchored(played).unwrap().starts_with("Anchors hold 5 of the record's 15 links."));
    assert_eq!(
        anchored(Played::settled(&[CREATOR, NORTH, EAST])).unwrap_err().to_string(),
        "anchor 1 fails: the record does not have the head that was anchored at link 5"
    );
}
