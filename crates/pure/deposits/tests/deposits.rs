//! Which beacon round opens a deposit, what a deposit holds, and how its upload proceeds.
#![cfg(test)]

use hotpod_deposits::chain::{self, Chain, ChainName};
use hotpod_deposits::{CHUNK_BYTES, Deposit, Header, MAX_BYTES};
use hotpod_primitives::{Digest, ObjectId, Salt, Span, Timestamp};
use hotpod_wire::deposit::{Announcement, DepositProtocol, DepositStatus};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const MIB: usize = 1 << 20;
const BEACON_ROUND: u64 = 99;

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn local_chain(genesis: i64, period: u32) -> Chain {
    Chain { chain: ChainName::Local, genesis, period, ..chain::quicknet() }
}

fn header(transcript: &str) -> Header {
    Header {
        protocol: DepositProtocol::V1,
        project: "tide-tables".parse().unwrap(),
        round: 12,
        agent_id: "0f8fad5b-d9cb-469f-a165-70867728950e".parse().unwrap(),
        commit: ObjectId([0xcd; 20]),
        salt: Salt([0xef; 32]),
        transcript: transcript.into(),
    }
}

fn announcement(bytes: u64) -> Announcement {
    Announcement { bytes, sha256: Digest::ZERO, drand_round: BEACON_ROUND }
}

fn announced(bytes: u64) -> Deposit {
    Deposit::announce(announcement(bytes), BEACON_ROUND).unwrap()
}

/// Quicknet's round 1 came at 2023-08-23T15:09:27Z, and one follows every three seconds.
#[test]
fn a_deadline_is_sealed_to_the_first_round_at_or_after_it() {
    let cases = [
        ("2020-01-01T00:00:00Z", 1, "2023-08-23T15:09:27Z"),
        ("2023-08-23T15:09:27Z", 1, "2023-08-23T15:09:27Z"),
        ("2023-08-23T15:09:27.001Z", 2, "2023-08-23T15:09:30Z"),
        ("2027-03-01T09:00:00Z", 37_029_412, "2027-03-01T09:00:00Z"),
        ("2027-03-01T09:00:01Z", 37_029_413, "2027-03-01T09:00:03Z"),
        ("2027-03-01T17:00:03+08:00", 37_029_413, "2027-03-01T09:00:03Z"),
        ("2040-02-29T23:59:59Z", 173_789_812, "2040-03-01T00:00:00Z"),
    ];
    let quicknet = chain::quicknet();
    for (deadline, round, published) in cases {
        assert_eq!(chain::round_for(&quicknet, time(deadline)), round, "{deadline}");
        assert_eq!(chain::published_at(&quicknet, round), time(published), "{deadline}");
    }
}

#[test]
fn no_deposit_opens_early_or_waits_for_a_round_too_many() {
    proptest!(seeded(500), |(genesis in 0..2_000_000_000i64, period in 1..120u32, later_ms in 1..100_000_000_000i64)| {
        let chain = local_chain(genesis, period);
        let deadline = Timestamp::from_millis(genesis * 1000 + later_ms);
        let round = chain::round_for(&chain, deadline);
        prop_assert!(chain::published_at(&chain, round) >= deadline);
        prop_assert!(chain::published_at(&chain, round - 1) < deadline);
        prop_assert_eq!(chain::round_for(&chain, chain::published_at(&chain, round)), round);
    });
}

#[test]
fn absurd_numbers_from_a_site_overflow_nothing() {
    let deadline = time("2027-03-01T09:00:00Z");
    assert!(chain::published_at(&chain::quicknet(), u64::MAX) > deadline + Span::days(1_000_000));
    assert_eq!(chain::round_for(&local_chain(i64::MAX, u32::MAX), deadline), 1);
    assert!(chain::round_for(&local_chain(i64::MIN, 0), deadline) > 1);
}

#[test]
fn a_chain_called_quicknet_must_have_all_of_its_constants() {
    let changes: [fn(&mut Chain); 4] = [
        |chain| chain.chain_hash = Digest::ZERO,
        |chain| chain.public_key.replace_range(..1, "9"),
        |chain| chain.genesis += 1,
        |chain| chain.period = 30,
    ];
    let deadline = time("2027-03-01T09:00:00Z");
    assert!(!chain::is_impostor(&chain::quicknet()));
    for change in changes {
        let mut changed = chain::quicknet();
        change(&mut changed);
        let round = chain::round_for(&changed, deadline);
        assert!(chain::distrust(&changed, round, Some(deadline)).unwrap().contains("not drand's"));
        changed.chain = ChainName::Local;
        assert_eq!(chain::distrust(&changed, round, Some(deadline)), None);
    }
}

#[test]
fn an_entrant_seals_only_to_the_round_of_the_build_deadline() {
    let quicknet = chain::quicknet();
    let deadline = Some(time("2027-03-01T09:00:01Z"));
    assert_eq!(chain::distrust(&quicknet, 37_029_413, deadline), None);
    for (round, deadline) in [(37_029_412, deadline), (37_029_414, deadline), (37_029_413, None)] {
        assert!(chain::distrust(&quicknet, round, deadline).unwrap().contains("build deadline"));
    }
}

#[test]
fn a_plaintext_is_one_line_of_json_and_then_the_bundle() {
    let line = format!(
        r#"{{"agentId":"0f8fad5b-d9cb-469f-a165-70867728950e","commit":"{}","project":"tide-tables","protocol":"hotpod-deposit/1","round":12,"salt":"{}","transcript":"{{\"é\":1}}\n"}}"#,
        "cd".repeat(20),
        "ef".repeat(32),
    );
    let plaintext = header("{\"é\":1}\n").join(b"# v2 git bundle\n");
    assert_eq!(String::from_utf8(plaintext).unwrap(), format!("{line}\n# v2 git bundle\n"));
}

#[test]
fn any_transcript_and_bundle_come_back_as_they_were_joined() {
    let byte = prop_oneof![Just(b'\n'), any::<u8>()];
    proptest!(seeded(200), |(transcript in "(?s)(\r|\n|.){0,40}", bundle in vec(byte, 0..60))| {
        let header = header(&transcript);
        let plaintext = header.join(&bundle);
        prop_assert_eq!(Header::split(&plaintext), Ok((header, bundle.as_slice())));
    });
}

#[test]
fn a_plaintext_without_a_header_is_refused_in_few_words() {
    let sound = String::from_utf8(header("").join(b"")).unwrap();
    let cases = [
        String::new(),
        "# v2 git bundle\n".into(),
        format!("\n{sound}"),
        sound.replace("deposit/1", "deposit/2"),
        sound.replace("hotpod-deposit/1", &"x".repeat(10_000)),
        sound.replace("efef\"", "\""),
    ];
    for plaintext in cases {
        let why = Header::split(plaintext.as_bytes()).unwrap_err().to_string();
        assert!(why.starts_with("its first line is not a hotpod-deposit/1 header"), "{why}");
        assert!(why.len() < 300, "{why}");
    }
}

#[test]
fn an_announcement_needs_a_size_within_the_limit_and_the_right_beacon_round() {
    let sizes = [(1, 1), (4_194_304, 1), (4_194_305, 2), (8_388_608, 2), (10_485_760, 3)];
    for (bytes, chunks) in sizes {
        assert_eq!(announced(bytes).chunks(), chunks, "{bytes}");
    }
    for bytes in [0, 10_485_761, u64::MAX] {
        let refused = Deposit::announce(announcement(bytes), BEACON_ROUND).unwrap_err();
        assert_eq!(refused.field, "deposit.bytes");
    }
    let refused = Deposit::announce(announcement(1), 100).unwrap_err();
    assert!(refused.to_string().starts_with("`deposit.drandRound` must be 100,"), "{refused}");
}

#[test]
fn a_refused_chunk_is_told_its_right_number_or_length() {
    let deposit = announced(9_437_184);
    let refusal = |chunk, length| deposit.check_chunk(chunk, length).unwrap_err().to_string();
    assert_eq!(deposit.check_chunk(1, 4 * MIB), Ok(()));
    assert_eq!(deposit.check_chunk(2, MIB), Ok(()));
    assert_eq!(refusal(0, MIB), "`chunk` 0 must be 4194304 bytes long, not 1048576");
    assert_eq!(refusal(2, 4 * MIB), "`chunk` 2 must be 1048576 bytes long, not 4194304");
    assert_eq!(refusal(3, 0), "`chunk` must be from 0 to 2");
    assert_eq!(refusal(u32::MAX, MIB), "`chunk` must be from 0 to 2");
}

#[test]
fn chunks_in_any_order_make_the_whole_only_with_the_last_of_them() {
    let sizes = prop_oneof![1..=MAX_BYTES, Just(CHUNK_BYTES), Just(2 * CHUNK_BYTES)];
    let orders = Just(vec![0u32, 1, 2]).prop_shuffle();
    let file = vec![0u8; 10 * MIB];
    let hash = |chunk: u32| Digest::of(chunk.to_string());
    proptest!(seeded(200), |(bytes in sizes, mut order in orders)| {
        let parts: Vec<_> = file[..usize::try_from(bytes).unwrap()].chunks(4 * MIB).collect();
        let count = u32::try_from(parts.len()).unwrap();
        let mut deposit = announced(bytes);
        order.retain(|chunk| *chunk < count);
        while let Some(chunk) = order.pop() {
            let length = parts[usize::try_from(chunk).unwrap()].len();
            prop_assert!(deposit.check_chunk(chunk, length).is_ok());
            prop_assert!(deposit.check_chunk(chunk, length - 1).is_err());
            prop_assert!(deposit.check_chunk(chunk, length + 1).is_err());

            let whole = order.is_empty().then(|| (0..count).map(hash).collect());
            prop_assert_eq!(deposit.whole_with(chunk, hash(chunk)), whole);
            deposit.received.insert(chunk, hash(chunk));
            let mut unsent = order.clone();
            unsent.sort_unstable();
            prop_assert_eq!(deposit.missing().collect::<Vec<_>>(), unsent);
        }
    });
}

#[test]
fn a_chunk_sent_again_takes_the_place_of_the_first() {
    let mut deposit = announced(CHUNK_BYTES + 1);
    deposit.received.extend([(0, Digest::of("damaged")), (1, Digest::of("end"))]);
    let whole = deposit.whole_with(0, Digest::of("mended"));
    assert_eq!(whole, Some(vec![Digest::of("mended"), Digest::of("end")]));
}

#[test]
fn only_a_whole_unopened_deposit_is_pending_and_only_a_revealed_one_shows_a_pull_request() {
    let mut deposit = announced(MAX_BYTES);
    assert_eq!(deposit.status, DepositStatus::Uploading);
    deposit.received.insert(1, Digest::ZERO);
    for &status in DepositStatus::ALL {
        deposit.set(status, format!("it is {status}"));
        let view = deposit.view(Timestamp::default(), Some(7));
        assert_eq!(deposit.is_pending(), ["complete", "waiting"].contains(&status.as_str()));
        assert_eq!(view.pull_request.is_some(), status == DepositStatus::Revealed);
        assert_eq!(view.note, Some(format!("it is {status}")));
        assert_eq!((view.chunks, view.received, view.missing), (3, 1, vec![0, 2]));
    }
}
