//! A provider's uploads, cell keys and robots, over HTTP.

use std::sync::Arc;

use hotpod_cells::{Signer, manifest_message, proof};
use hotpod_primitives::Digest;
use serde_json::{Value, json};

use crate::market::{Order, Trader, manifest, merged, unique};
use crate::{Api, Reply};

/// Each file's path and bytes.
pub type Files = [(String, Vec<u8>)];

/// Bytes that no other call gives, and in which no part repeats.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = Digest::of(unique().to_string()).0.repeat(length / 32 + 1);
    for (place, page) in (0_u32..).zip(bytes.chunks_mut(4096)) {
        page[..4].iter_mut().zip(place.to_le_bytes()).for_each(|(byte, mark)| *byte ^= mark);
    }
    bytes.truncate(length);
    bytes
}

pub fn listed(files: &Files) -> Value {
    let entry = |(path, bytes): &(String, Vec<u8>)| json!({ "path": path, "sha256": Digest::of(bytes), "bytes": bytes.len() });
    files.iter().map(entry).collect()
}

impl Api {
    /// Follows a signed link, with no key.
    #[track_caller]
    pub fn follow(
        &self,
        method: &str,
        link: &Value,
        headers: &[(&'static str, &str)],
        body: &[u8],
    ) -> Reply {
        let url = link["url"].as_str().unwrap();
        let bare = headers
            .iter()
            .fold(Api::new(&self.url), |api, (name, value)| api.with_header(name, value));
        bare.send(method, &url[url.find("/api/market/").unwrap()..], body)
    }
}

impl Order {
    pub fn open_upload(&self, seed: &Value, files: Value) -> Reply {
        let body = json!({ "order_id": self.id, "seed_id": seed["seed_id"], "episode_index": 0, "files": files });
        self.provider.post("/api/v1/uploads", body)
    }

    /// Uploads the files, and gives a manifest that would deliver them.
    #[track_caller]
    pub fn upload(&self, seed: &Value, files: &Files) -> Value {
        let opened = self.open_upload(seed, listed(files)).ok();
        for (slot, (_, bytes)) in opened["slots"].as_array().unwrap().iter().zip(files) {
            self.provider.follow("PUT", slot, &[], bytes).ok();
        }
        let id = opened["upload"]["upload_id"].as_str().unwrap();
        self.provider.post(&format!("/api/v1/uploads/{id}/complete"), json!({})).ok();
        let custody =
            json!({ "storage_uri": opened["upload"]["storage_uri"], "files": listed(files) });
        merged(manifest(seed), custody)
    }

    /// Signs the hash that the preview gives.
    #[track_caller]
    pub fn signature(&self, manifest: &Value, key: &CellKey) -> Value {
        let hash = self
            .provider
            .post(&self.path("/manifest/preview"), json!({ "manifest": manifest }))
            .ok()["manifest_sha256"]
            .take();
        let signature =
            key.signer.sign(&manifest_message(&hash.as_str().unwrap().parse().unwrap()));
        json!({ "kind": "ed25519", "key_id": key.id, "manifest_sha256": hash, "signature": signature })
    }

    #[track_caller]
    pub fn deliver_signed(&self, manifest: &Value, key: &CellKey) -> Reply {
        let body = json!({ "manifest": manifest, "signature": self.signature(manifest, key) });
        self.provider.post(&self.path("/deliver"), body)
    }
}

#[derive(Clone)]
pub struct CellKey {
    pub id: String,
    pub signer: Arc<Signer>,
}

pub fn signer() -> Arc<Signer> {
    Signer::from_seed(&Digest::of(unique().to_string()).0).unwrap().into()
}

/// Registers through `api`, with a fresh challenge and the fields of `more`.
pub fn register(api: &Api, signer: &Signer, more: Value) -> Reply {
    let asked = api.post("/api/market/cell-keys/challenge", json!({})).ok();
    let signature = signer.sign(asked["message"].as_str().unwrap());
    let body = json!({ "public_key": signer.key(), "challenge": asked["challenge"], "signature": signature });
    api.post("/api/market/cell-keys", merged(body, more))
}

/// The same caller, with a fresh proof on each request, by the site's clock.
pub fn proving(api: &Api, signer: &Arc<Signer>, credential_id: &str) -> Api {
    let site = Api::new(&api.url);
    let signer = signer.clone();
    let credential_id = credential_id.to_owned();
    api.stamping(proof::HEADER, move |method, path, body| {
        let now = site
            .get("/api/market/blobs/clock")
            .response
            .header("latent-server-time")
            .unwrap()
            .parse()
            .unwrap();
        let request = proof::Request { method, path, body, credential_id: &credential_id };
        request.prove(&signer, now, &format!("{:016}", unique()))
    })
}

pub struct Robot {
    /// With its credential, and its proofs.
    pub api: Api,
    pub key: CellKey,
    pub cell: Value,
}

impl Trader {
    /// An active Ed25519 key. `more` may give it a `profile`.
    pub fn cell_key(&self, more: Value) -> CellKey {
        let signer = signer();
        let made = register(&self.session, &signer, more).ok();
        CellKey { id: made["key"]["key_id"].as_str().unwrap().into(), signer }
    }

    /// Paired by its code, at `station-1`.
    pub fn robot(&self, robot_id: &str) -> Robot {
        let site = Api::new(&self.key.url);
        let signer = signer();
        let pairing = proving(&site, &signer, "");
        let robot =
            json!({ "public_key": signer.key(), "hostname": robot_id, "station_id": "station-1" });
        let started = pairing.post("/api/v1/cells/pair", robot).ok();
        let code = started["user_code"].as_str().unwrap();
        self.session.post(&format!("/api/market/cells/{code}/approve"), json!({})).ok();
        let mut paired = pairing
            .post("/api/v1/cells/pair/poll", json!({ "device_code": started["device_code"] }))
            .ok();
        let cell = paired["cell"].take();
        let api = site.with_key(paired["key"].as_str().unwrap());
        let api = proving(&api, &signer, cell["credential_id"].as_str().unwrap());
        Robot { api, key: CellKey { id: cell["key_id"].as_str().unwrap().into(), signer }, cell }
    }
}
