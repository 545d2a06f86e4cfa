//! Bundles that must be refused.

use std::io::Write;

use flate2::write::ZlibEncoder;
use hotpod_primitives::ObjectId;

use crate::Pod;

/// A bundle of `count` objects, of which one is given.
fn crafted(tip: ObjectId, count: u32, object_header: &[u8], content: &[u8]) -> Vec<u8> {
    let header = format!("# v2 git bundle\n{tip} HEAD\n\nPACK\0\0\0\x02");
    let start = [header.as_bytes(), &count.to_be_bytes(), object_header].concat();
    let mut encoder = ZlibEncoder::new(start, flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    [encoder.finish().unwrap(), vec![0; 20]].concat()
}

#[test]
fn every_cut_and_every_changed_byte_of_a_pack_is_refused() {
    let pod = Pod::new();
    let bundle = pod.bundle(pod.commit(pod.base, "a", "entry"), pod.base);
    for length in 0..bundle.len() {
        pod.refusal(&bundle[..length]);
    }
    for index in bundle.windows(4).position(|word| word == b"PACK").unwrap()..bundle.len() {
        let mut changed = bundle.clone();
        changed[index] ^= 0x10;
        pod.refusal(&changed);
    }
    assert!(pod.refusal(&[bundle, vec![0]].concat()).contains("damaged"));
}

#[test]
fn a_bundle_cannot_rest_on_or_claim_a_hidden_entry() {
    let pod = Pod::new();
    let hidden = pod.admit(pod.commit(pod.base, "a", "hidden")).commit;
    let on_top = pod.commit(hidden, "b", "more");
    assert!(pod.refusal(&pod.bundle(on_top, hidden)).contains(&format!("built on {hidden}")));
    assert!(pod.refusal(&pod.bundle(hidden, hidden)).contains("does not hold the commit"));
}

#[test]
fn sizes_are_refused_before_anything_is_inflated() {
    let pod = Pod::new();
    let tip = pod.base;
    assert!(pod.refusal(&crafted(tip, u32::MAX, &[0x31], b"x")).contains("objects"));
    let one_gibibyte_blob = [0xb0, 0x80, 0x80, 0x80, 0x20];
    assert!(pod.refusal(&crafted(tip, 1, &one_gibibyte_blob, b"x")).contains("over 64 MiB"));
    assert!(pod.refusal(&crafted(tip, 1, &[0x31], &[0; 100_000])).contains("damaged"));

    // Deltas of five bytes each, with results of 32 MiB.
    let delta = [&[0x75], &tip.0[..]].concat();
    let one = crafted(tip, 9, &delta, &[1, 0x80, 0x80, 0x80, 0x10]);
    let start = one.windows(4).position(|word| word == b"PACK").unwrap() + 12;
    let nine = [&one[..start], &one[start..one.len() - 20].repeat(9), &[0; 20]].concat();
    assert!(pod.refusal(&nine).contains("unpacks to over 256 MiB"));
}

#[test]
fn dangerous_and_endless_trees_are_refused() {
    let pod = Pod::new();
    let leaf = pod.tree([("100644 config".into(), pod.object("blob", b"x"))]);
    let refusal = |tree| pod.refusal(&pod.bundle(pod.commit_tree(tree), pod.base));
    assert!(refusal(pod.tree([("40000 .git".into(), leaf)])).contains("hasDotgit"));
    let endless =
        (0..9).fold(leaf, |inner, _| pod.tree((0..10).map(|n| (format!("40000 {n}"), inner))));
    assert!(refusal(endless).contains("checks out to over"));
}
