//! Files sealed by other programs. They are kept beside the repository, in `../shared/vectors/tlock`.

use std::fs;
use std::io::Write;
use std::path::Path;

use hotpod_deposits::chain::quicknet;
use hotpod_tlock::{Beacon, Chain, TlockError, open};
use serde_json::Value;

fn verified(chain: &Chain, beacons: &Value, round: u64) -> Beacon {
    let published =
        beacons.as_array().unwrap().iter().find(|beacon| beacon["round"] == round).unwrap();
    let beacon = Beacon::verify(chain, round, published["signature"].as_str().unwrap()).unwrap();
    assert_eq!(serde_json::to_value(&beacon).unwrap(), *published);
    beacon
}

#[test]
fn every_file_gives_its_stated_result() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/vectors/tlock");
    if !dir.is_dir() {
        // Straight to stderr, which the test runner does not hide.
        return writeln!(std::io::stderr(), "NOT RUN: {} is absent", dir.display()).unwrap();
    }
    let read = |name: &str| fs::read(dir.join(name)).unwrap();
    let json = |name: &str| serde_json::from_slice::<Value>(&read(name)).unwrap();
    let cases = [
        ("hello.armored.age", 1000, None),
        ("hello.binary.age", 1000, None),
        ("deposit-shaped.armored.age", 123, None),
        ("two-chunks.binary.age", 3, None),
        ("full-last-line.armored.age", 2, None),
        ("go-hello.armored.age", 12_040_883, None),
        ("grease-empty.binary.age", 1000, None),
        ("local.armored.age", 1000, Some(TlockError::OtherChain)),
        ("bad-payload.armored.age", 1000, Some(TlockError::Damaged)),
        ("bad-truncated.armored.age", 1000, Some(TlockError::Damaged)),
        ("bad-relabelled.armored.age", 1000, Some(TlockError::Mislabelled)),
        ("bad-chain.armored.age", 1000, Some(TlockError::OtherChain)),
    ];
    let files = fs::read_dir(&dir).unwrap().map(|file| file.unwrap().path());
    assert_eq!(files.filter(|path| path.extension().unwrap() == "age").count(), cases.len());
    for (name, round, error) in cases {
        let beacon = verified(&quicknet(), &json("beacons.json"), round);
        let plain = || Ok(read(&format!("{}.plain", name.split('.').next().unwrap())));
        assert_eq!(
            open(&read(name), &quicknet(), &beacon),
            error.map_or_else(plain, Err),
            "{name}"
        );
    }

    let local = json("local-chain.json");
    let chain = Chain {
        chain_hash: local["info"]["hash"].as_str().unwrap().parse().unwrap(),
        public_key: local["info"]["public_key"].as_str().unwrap().into(),
        ..quicknet()
    };
    let beacon = verified(&chain, &local["beacons"], 108);
    assert_eq!(open(&read("local.armored.age"), &chain, &beacon), Ok(read("local.plain")));
}
