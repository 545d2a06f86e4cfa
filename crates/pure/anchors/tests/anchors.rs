//! Trees against the worked cases, and tokens against OpenSSL in both directions.
#![cfg(test)]

use hotpod_anchors::timestamp::{self, BadToken, Request, Trust};
use hotpod_anchors::{Anchor, Held, Mismatch, Token, Tree, leaf_hash};
use hotpod_primitives::Digest;
use hotpod_primitives::merkle::Step;
use hotpod_testkit::authority::{Authority, Certificates, P256, RSA};
use serde_json::{Value, json};

fn tree(heads: Vec<Digest>) -> (Digest, Vec<hotpod_anchors::Leaf>) {
    let tree = Tree::new(heads);
    (tree.root(), tree.heads.iter().map(|head| tree.leaf(*head).unwrap()).collect())
}

#[test]
fn trees_match_the_worked_cases() {
    let Some(file) = hotpod_testkit::shared_file("vectors/market.json") else { return };
    let cases: Value = serde_json::from_slice(&file).unwrap();
    for case in cases["merkle"].as_array().unwrap() {
        let mut heads: Vec<Digest> =
            serde_json::from_value(case["input"]["heads"].clone()).unwrap();
        heads.reverse();
        let (root, leaves) = tree(heads);
        let sibling = |(Step::Left(hash) | Step::Right(hash)): &Step| *hash;
        let proofs: Vec<Vec<_>> =
            leaves.iter().map(|it| it.proof.iter().map(sibling).collect()).collect();
        let leaves: Vec<_> = leaves.iter().map(|leaf| leaf_hash(&leaf.head)).collect();
        assert_eq!(json!({ "leaves": leaves, "root": root, "proofs": proofs }), case["expected"]);
    }
}

fn trust(certificates: &Certificates, name: &str) -> Trust {
    Trust::read(&certificates.read(name)).unwrap()
}

/// A chain of three links, and an anchor of five heads that holds its second.
fn held(authorities: &[&Authority]) -> (Vec<Digest>, Held) {
    let chain = ["a", "b", "c"].map(Digest::of).to_vec();
    let (root, leaves) = tree(["b", "w", "x", "y", "z"].map(Digest::of).to_vec());
    let request = Request::new(root, [0xff; 16]);
    let tokens = authorities.iter().zip(0..).map(|(authority, n)| {
        let answer = Authority::answer(&authority.certificates, &request.bytes());
        let (token, time) = request.token(&answer).unwrap();
        Token::new(n, "tsa".into(), time, token)
    });
    let leaf = leaves.into_iter().find(|leaf| leaf.head == chain[1]).unwrap();
    let anchor = Anchor { anchor_id: 1, root, leaf_count: 5, created_at: 0 };
    (chain, Held::new(anchor, 2, leaf, tokens.collect()))
}

#[test]
fn we_and_openssl_accept_a_token_only_from_the_trusted_authority() {
    let [rsa, curve] = [RSA, P256].map(Authority::start);
    for (own, other) in [(&rsa, &curve), (&curve, &rsa)] {
        let (chain, held) = held(&[own]);
        for name in ["root.pem", "between.pem", "signer.pem"] {
            let time = held.verify(&chain, Some(&trust(&own.certificates, name))).unwrap().unwrap();
            assert_eq!(time.millis() / 1000, held.tokens[0].time);
        }
        assert_eq!(held.verify(&chain, None), Ok(None));
        let refused = held.verify(&chain, Some(&trust(&other.certificates, "root.pem")));
        assert!(matches!(refused, Err(Mismatch::Token(0, BadToken::Untrusted(_)))), "{refused:?}");
        assert!(Authority::steps_pass(&held.openssl, &own.certificates.path("root.pem")));
        assert!(!Authority::steps_pass(&held.openssl, &other.certificates.path("root.pem")));
    }
    let (chain, both) = held(&[&rsa, &curve]);
    assert!(both.verify(&chain, Some(&trust(&curve.certificates, "root.pem"))).unwrap().is_some());
}

#[test]
fn a_token_is_kept_only_if_its_signature_can_be_checked() {
    let root = Digest::of("root");
    let request = Request::new(root, [0; 16]);
    let answer = |curve: &str, digest: &str| {
        let authority =
            Authority::start(&format!("ec -pkeyopt ec_paramgen_curve:{curve} -{digest}"));
        let certificates = authority.certificates.clone();
        let settings = String::from_utf8(certificates.read("tsa.cnf")).unwrap();
        let settings =
            settings.replace("signer_digest = sha256", &format!("signer_digest = {digest}"));
        std::fs::write(certificates.path("tsa.cnf"), settings).unwrap();
        (Authority::answer(&certificates, &request.bytes()), trust(&certificates, "root.pem"))
    };
    for (curve, digest) in [("P-256", "sha512"), ("P-384", "sha512"), ("P-384", "sha384")] {
        let (answer, trusted) = answer(curve, digest);
        let (token, time) = request.token(&answer).unwrap();
        assert_eq!(timestamp::verify(token, &root, &trusted), Ok(time), "{curve} {digest}");
        let mut forged = token.to_vec();
        *forged.last_mut().unwrap() ^= 1;
        assert_eq!(timestamp::verify(&forged, &root, &trusted), Err(BadToken::Unsigned));
    }
    assert_eq!(request.token(&answer("P-521", "sha512").0), Err(BadToken::Unsigned));
}

#[test]
fn a_rewritten_or_cut_off_record_and_a_changed_proof_fail() {
    let authority = Authority::start(P256);
    let (chain, held) = held(&[&authority]);
    assert_eq!(held.verify(&chain[..1], None), Err(Mismatch::Head(2)));
    assert_eq!(held.verify(&["a", "B"].map(Digest::of), None), Err(Mismatch::Head(2)));
    let changed = |change: fn(&mut Held)| {
        let mut held = held.clone();
        change(&mut held);
        held.verify(&chain, None).unwrap_err()
    };
    assert_eq!(changed(|held| held.proof.reverse()), Mismatch::Proof);
    assert_eq!(changed(|held| held.length = 0), Mismatch::Head(0));
    assert_eq!(changed(|held| held.tokens.clear()), Mismatch::NoToken);
    assert_eq!(changed(|held| held.tokens[0].time -= 1), Mismatch::Token(0, BadToken::Altered));
    let alone = |held: &mut Held| (held.proof, held.anchor.root) = (vec![], held.leaf);
    assert_eq!(changed(alone), Mismatch::Token(0, BadToken::OtherHash));

    let mut lines = held.openssl.clone();
    lines.remove(2);
    assert!(!Authority::steps_pass(&lines, &authority.certificates.path("root.pem")));
}

#[test]
fn an_answer_must_be_for_this_request_and_no_changed_byte_moves_its_time() {
    let authority = Authority::start(P256);
    let root = Digest::of("root");
    let trust = trust(&authority.certificates, "root.pem");
    let request = Request::new(root, [0; 16]);
    let answer = Authority::answer(&authority.certificates, &request.bytes());
    assert_eq!(Request::new(root, [1; 16]).token(&answer), Err(BadToken::OtherNonce));
    assert_eq!(Request::new(Digest::ZERO, [0; 16]).token(&answer), Err(BadToken::OtherHash));
    assert_eq!(request.token(b"<html>"), Err(BadToken::Malformed));
    assert_eq!(
        request.token(&Authority::answer(&authority.certificates, b"?")),
        Err(BadToken::Refused)
    );

    let (token, time) = request.token(&answer).unwrap();
    let mut refused = 0;
    for at in 0..token.len() {
        let mut changed = token.to_vec();
        changed[at] ^= 1;
        assert!(timestamp::verify(&token[..at], &root, &trust).is_err());
        match timestamp::verify(&changed, &root, &trust) {
            Ok(same) => assert_eq!(same, time),
            Err(_) => refused += 1,
        }
    }
    // The rest is framing, which no signature covers.
    assert!(refused * 10 > token.len() * 8, "{refused} of {}", token.len());
}
