//! Any bytes, armored or not, open or are refused. The input is also spliced into a sound file.
#![no_main]

use std::sync::LazyLock;

use hotpod_tlock::{Beacon, Chain, Signer};

static SOUND: LazyLock<(Chain, Beacon, Vec<u8>)> = LazyLock::new(|| {
let signer = Signer::from_seed(&[7; 32]).unwrap();
let mut chain = hotpod_deposits::chain::quicknet();
    chain.public_key = signer
        .public_key()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect::<String>()
        .parse()
        .unwrap();
    let sealed = hotpod_tlock::seal(b"entry", &chain, 9).unwrap();
    (chain, signer.sign(9), sealed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (chain, beacon, sealed) = &*SOUND;
    let (place, patch) = bytes.split_first().unwrap_or((&0, &[]));
    let mut spliced = sealed.clone();
    spliced.iter_mut().skip(usize::from(*place) * 2).zip(patch).for_each(|(old, new)| *old = *new);
    for file in [bytes, &spliced] {
        drop(hotpod_tlock::label(file));
        assert!(hotpod_tlock::open(file, chain, beacon).ok().is_none_or(|plain| plain == b"entry"));
    }
});
