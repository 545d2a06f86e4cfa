//! Signatures against the worked cases, and security keys whose signatures OpenSSL makes.
#![cfg(test)]

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ciborium::Value as Cbor;
use hotpod_cells::webauthn::{Assertion, Invalid, Registration, Roots, Site, challenge_for};
use hotpod_cells::{Key, Signer, manifest_message, proof, registration_message};
use hotpod_primitives::{Digest, Timestamp};
use hotpod_testkit::authority::{Certificates, P256};
use serde_json::{Value, json};

#[test]
fn signatures_match_the_worked_cases() {
    let Some(file) = hotpod_testkit::shared_file("vectors/market.json") else { return };
    let cases: Value = serde_json::from_slice(&file).unwrap();
    for case in cases["signatures"].as_array().unwrap() {
        let given = |name: &str| case["input"][name].as_str();
        let wanted = |name: &str| case["expected"][name].as_str().unwrap();
        let seed: Digest = given("key_seed_hex").unwrap().parse().unwrap();
        let message = match given("challenge") {
            Some(challenge) => registration_message(given("provider_id").unwrap(), challenge),
            None => manifest_message(&wanted("manifest_sha256").parse().unwrap()),
        };
        let signer = Signer::from_seed(&seed.0).unwrap();
        let key = wanted("public_key").parse().unwrap();
        assert_eq!([&message, &signer.sign(&message)], [wanted("message"), wanted("signature")]);
        assert_eq!(signer.key(), key);
        assert!(key.signed(&message, wanted("signature")) && !key.signed("x", wanted("signature")));
    }
}

#[test]
fn a_key_that_anyone_could_sign_for_is_refused() {
    let mut identity = [0; 32];
    identity[0] = 1;
    assert!(BASE64_STANDARD.encode(identity).parse::<Key>().is_err());
}

#[test]
fn a_proof_binds_every_part_of_its_request_for_five_minutes() {
    let signer = Signer::from_seed(&[7; 32]).unwrap();
    let request = proof::Request { method: "POST", path: "/a?b", body: b"{}", credential_id: "k" };
    let key = signer.key();
    let header = request.prove(&signer, 1000, "0123456789abcdef");
    let signed = format!(
        "latent-cell-proof/1\nPOST\n/a?b\n1000\n0123456789abcdef\n{}\nk\n",
        Digest::of("{}")
    );
    assert_eq!(header, format!("1000.0123456789abcdef.{}", signer.sign(&signed)));
    let until = |now| request.verify(&header, &key, now).map(|proven| proven.remember_until);
    let stale = Err(proof::Invalid::Stale);
    assert_eq!([699, 700, 1300, 1301].map(until), [stale, Ok(1300), Ok(1300), stale]);
    for other in [
        proof::Request { method: "GET", ..request },
        proof::Request { path: "/a", ..request },
        proof::Request { body: b"", ..request },
        proof::Request { credential_id: "", ..request },
    ] {
        assert_eq!(other.verify(&header, &key, 1000), Err(proof::Invalid::Signature));
    }
    for odd in ["", "..", "1000.short.AA==", "x.0123456789abcdef.AA=="] {
        assert_eq!(request.verify(odd, &key, 1000), Err(proof::Invalid::Malformed));
    }
}

const SITE: Site = Site { id: "example.test", origin: "https://example.test" };
const MODEL: &str = "1.3.6.1.4.1.45724.1.1.4=DER:041009090909090909090909090909090909";

/// Its attestation key is `signer`, and its credential's key is `own`.
struct Device(Certificates);

impl Device {
    fn new() -> Self {
        let device = Self(Certificates::new(P256, &[MODEL]));
        device.0.openssl("ecparam -genkey -name prime256v1 -noout -out own.key");
        device
    }

    fn sign(&self, key: &str, parts: &[&[u8]]) -> Vec<u8> {
        std::fs::write(self.0.path("message"), parts.concat()).unwrap();
        self.0.openssl(&format!("dgst -sha256 -sign {key}.key message"))
    }

    fn register(&self, format: &str, key: &str, flags: u8, model: u8) -> Registration {
        let client = client("webauthn.create", b"challenge", SITE.origin);
        let public = self.0.openssl("pkey -in own.key -pubout -outform DER");
        let point = &public[public.len() - 65..];
        let numbers = [(1, 2), (3, -7), (-1, 1)].map(|(key, value)| (key.into(), value.into()));
        let place =
            [(-2, &point[1..33]), (-3, &point[33..])].map(|(key, it)| (key.into(), it.into()));
        let cose = encode(&Cbor::Map(numbers.into_iter().chain(place).collect()));
        let data = [&header(flags, 1)[..], &[model; 16], &[0, 2], b"id", &cose].concat();
        let hash = Digest::of(&client).0;
        let site = Digest::of(SITE.id).0;
        let signature = match format {
            "fido-u2f" => self.sign(key, &[&[0], &site, &hash, b"id", point]),
            _ => self.sign(key, &[&data, &hash]),
        };
        let chain = ["signer", "between"]
            .map(|name| self.0.openssl(&format!("x509 -in {name}.pem -outform DER")).into());
        let mut statement = vec![("alg".into(), (-7).into()), ("sig".into(), signature.into())];
        if key != "own" {
            statement.push(("x5c".into(), Cbor::Array(chain.into())));
        }
        let object =
            [("fmt", format.into()), ("attStmt", Cbor::Map(statement)), ("authData", data.into())];
        let object = encode(&Cbor::Map(object.map(|(key, value)| (key.into(), value)).into()));
        Registration { client_data_json: text(client), attestation_object: text(object) }
    }

    fn assert(&self, client: String, data: Vec<u8>) -> Assertion {
        let signature = text(self.sign("own", &[&data, &Digest::of(&client).0]));
        Assertion { client_data_json: text(client), authenticator_data: text(data), signature }
    }

    fn roots(&self) -> Roots {
        Roots::from_pem(&String::from_utf8(self.0.read("root.pem")).unwrap()).unwrap()
    }
}

fn text(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

fn encode(value: &Cbor) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    bytes
}

fn client(ceremony: &str, challenge: &[u8], origin: &str) -> String {
    json!({ "type": ceremony, "challenge": text(challenge), "origin": origin }).to_string()
}

fn header(flags: u8, counter: u32) -> Vec<u8> {
    [&Digest::of(SITE.id).0[..], &[flags], &counter.to_be_bytes()].concat()
}

fn later() -> Timestamp {
    "2090-01-01T00:00:00Z".parse().unwrap()
}

#[test]
fn only_a_configured_root_attests_a_key() {
    let device = Device::new();
    let other = Device::new();
    let attested = |response: Registration, roots: &Roots| {
        SITE.register(&response, b"challenge", roots, later()).map(|it| it.attested)
    };
    let roots = device.roots();
    for (format, model) in [("packed", 9), ("fido-u2f", 0)] {
        let made = || device.register(format, "signer", 0x41, model);
        assert_eq!(attested(made(), &roots), Ok(true));
        assert_eq!(attested(made(), &other.roots()), Ok(false));
        assert_eq!(attested(made(), &Roots::default()), Ok(false));
        assert_eq!(
            attested(device.register(format, "root", 0x41, model), &roots),
            Err(Invalid::Signature)
        );
        assert_eq!(SITE.register(&made(), b"other", &roots, later()), Err(Invalid::Challenge));
    }
    // Signed by itself, with no attestation, able to leave the device, and of another model.
    for (format, key, flags, model) in [
        ("packed", "own", 0x41, 9),
        ("none", "signer", 0x41, 9),
        ("packed", "signer", 0x49, 9),
        ("packed", "signer", 0x41, 8),
    ] {
        assert_eq!(attested(device.register(format, key, flags, model), &roots), Ok(false));
    }
}

#[test]
fn an_assertion_needs_the_message_the_site_a_touch_and_a_rising_counter() {
    let device = Device::new();
    let challenge = challenge_for("manifest");
    let made = device.register("none", "own", 0x41, 0);
    let credential = SITE.register(&made, b"challenge", &Roots::default(), later()).unwrap();
    let verify = |client, data| SITE.verify(&credential, &device.assert(client, data), &challenge);
    let usual = || client("webauthn.get", &challenge, SITE.origin);
    assert_eq!(verify(usual(), header(1, 2)), Ok(2));
    assert_eq!(verify(usual(), header(1, 1)), Err(Invalid::Counter));
    assert_eq!(verify(usual(), header(0, 2)), Err(Invalid::Untouched));
    assert_eq!(verify(usual(), vec![0; 37]), Err(Invalid::Site));
    assert_eq!(verify(usual(), vec![]), Err(Invalid::Malformed));
    assert_eq!(
        verify(client("webauthn.get", &challenge, "https://x.test"), header(1, 2)),
        Err(Invalid::Site)
    );
    assert_eq!(
        verify(client("webauthn.get", b"x", SITE.origin), header(1, 2)),
        Err(Invalid::Challenge)
    );
    let strangers = Device::new().assert(usual(), header(1, 2));
    assert_eq!(SITE.verify(&credential, &strangers, &challenge), Err(Invalid::Signature));
}
