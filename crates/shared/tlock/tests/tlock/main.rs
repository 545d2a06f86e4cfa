//! Sealing and opening: on their own, against published files, and against drand's tlock-js.
#![cfg(test)]

mod interop;
mod vectors;

use std::io::{Read, Write};

use age::armor::{ArmoredReader, ArmoredWriter, Format};
use hotpod_deposits::chain::quicknet;
use hotpod_testkit::tlock_js::ROUND_1000 as SIGNATURE;
use hotpod_tlock::{Beacon, Label, Signer, TlockError, label, open, seal};

fn beacon() -> Beacon {
    Beacon::verify(&quicknet(), 1000, SIGNATURE).unwrap()
}

fn binary(armored: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    ArmoredReader::new(armored).read_to_end(&mut bytes).unwrap();
    bytes
}

fn armored(binary: &[u8]) -> Vec<u8> {
    let mut writer = ArmoredWriter::wrap_output(Vec::new(), Format::AsciiArmor).unwrap();
    writer.write_all(binary).unwrap();
    writer.finish().unwrap()
}

#[test]
fn a_beacon_is_bound_to_its_chain_and_round() {
    let forged = Signer::from_seed(&[1; 32]).unwrap().sign(1000);
    let infinity = format!("c0{}", "0".repeat(94));
    for (round, signature) in
        [(1001, SIGNATURE), (1000, &forged.signature()), (1000, &infinity), (1000, "")]
    {
        assert_eq!(Beacon::verify(&quicknet(), round, signature), Err(TlockError::BadSignature));
    }
    let sealed = seal(b"entry", &quicknet(), 1000).unwrap();
    assert_eq!(open(&sealed, &quicknet(), &forged), Err(TlockError::Mislabelled));
    let later = seal(b"entry", &quicknet(), 1001).unwrap();
    assert_eq!(
        open(&later, &quicknet(), &beacon()),
        Err(TlockError::OtherRound { sealed: 1001, expected: 1000 })
    );
}

#[test]
fn no_changed_byte_or_cut_opens() {
    let chain = quicknet();
    let beacon = beacon();
    let sealed = binary(&seal(b"entry", &chain, 1000).unwrap());
    assert_eq!(open(&sealed, &chain, &beacon).unwrap(), b"entry");
    for index in 0..sealed.len() {
        let mut changed = sealed.clone();
        changed[index] ^= 1;
        assert!(open(&changed, &chain, &beacon).is_err(), "byte {index}");
        assert!(open(&sealed[..index], &chain, &beacon).is_err(), "cut at {index}");
    }
}

#[test]
fn a_label_needs_armor_one_stanza_and_a_short_header() {
    let sealed = seal(&[7; 100_000], &quicknet(), 1000).unwrap();
    let expected = Label { round: 1000, chain_hash: quicknet().chain_hash };
    assert_eq!(label(&sealed[..2000]), Ok(expected));

    let bytes = binary(&sealed);
    let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').take(5).collect();
    let with = |stanzas: &[u8]| armored(&[lines[0], stanzas, &bytes[lines[0].len()..]].concat());
    assert_eq!(label(&with(b"-> other\n\n")), Ok(expected));
    let refused =
        [with(&lines[1..].concat()), with(&b"-> other\n\n".repeat(100_000)), bytes.clone(), vec![]];
    for file in refused {
        assert_eq!(label(&file), Err(TlockError::NotTlock));
    }
}

#[test]
fn no_sealed_header_has_a_blank_line() {
    // Left alone, about one in thirty would.
    for _ in 0..300 {
        let bytes = binary(&seal(b"entry", &quicknet(), 1000).unwrap());
        assert!(!bytes.windows(6).any(|text| text == b"\n\n--- "));
    }
}

#[test]
fn armor_with_crlf_opens_and_armor_without_its_end_does_not() {
    let sealed = seal(&[7; 100_000], &quicknet(), 1000).unwrap();
    assert!(armored(&binary(&sealed)) == sealed);
    let crlf = String::from_utf8(sealed.clone()).unwrap().replace('\n', "\r\n");
    assert!(open(crlf.as_bytes(), &quicknet(), &beacon()).unwrap() == [7; 100_000]);
    assert_eq!(open(&sealed[..sealed.len() - 9], &quicknet(), &beacon()), Err(TlockError::Damaged));
}
