//! Checks, uploads, signs and sends one unit.

use std::path::Path;

use hotpod_client::{Market, Repeat};
use hotpod_market::Id;
use hotpod_market::answers::{Delivered, Preview};
use hotpod_market::manifest::{Level, Manifest, status_of};
use serde_json::{Value, json};

use crate::document::overlay;
use crate::upload::upload;
use crate::{OwnKey, Progress, RecordingError, Result};

/// The steps of one unit's delivery. Each `body` is the API's.
pub struct Delivery<'a> {
    pub progress: Progress<'a>,
    pub market: &'a Market,
    pub order: Id,
    /// Where its files are, if they are here.
    pub dir: Option<&'a Path>,
    pub key: Option<&'a OwnKey>,
}

fn manifest_in(body: &Value) -> Manifest {
    Manifest::new(body.get("manifest").cloned().unwrap_or_default())
}

impl Delivery<'_> {
    /// The folder to upload, unless the provider hosts the files.
    fn to_upload(&self, body: &Value) -> Option<&Path> {
        self.dir.filter(|_| manifest_in(body).storage_uri().is_none())
    }

    /// Adds a signature, unless it has one.
    fn signed(&self, body: Value) -> Result<Value> {
        let manifest = manifest_in(&body);
        let is_bare = manifest.cell_signature.is_none() && body.get("signature").is_none();
        let signature = self.key.filter(|_| is_bare).map(|key| key.sign(&manifest)).transpose()?;
        Ok(overlay(body, json!({ "signature": signature })))
    }

    /// Fails as a delivery would, once it is uploaded and the checks for `later` are met.
    pub fn preview(&self, body: &Value, later: &[&str]) -> Result<Preview> {
        let path = format!("v1/orders/{}/manifest/preview", self.order);
        let mut preview: Preview =
            self.market.post(&path, &self.signed(body.clone())?, Repeat::Safe)?;
        let storage = self.to_upload(body).map_or(&[][..], |_| &["custody", "storage_missing"]);
        preview
            .checks
            .retain(|check| !later.iter().chain(storage).any(|code| *code == check.check_code));
        preview.status = status_of(&preview.checks);
        if preview.status != Level::Fail {
            return Ok(preview);
        }
        Err(RecordingError::FailedChecks(preview.checks))
    }

    /// Uploads the files, and names them in the body. No byte is sent for a manifest that would then be refused.
    pub fn uploaded(&self, body: Value, later: &[&str]) -> Result<Value> {
        let Some(dir) = self.to_upload(&body) else { return Ok(body) };
        self.preview(&body, later)?;
        let upload = upload(self.market, self.order, dir, &manifest_in(&body), self.progress)?;
        Ok(overlay(body, json!({ "manifest": { "storage_uri": upload.storage_uri } })))
    }

    /// Uploads, signs and delivers.
    pub fn send(&self, body: Value) -> Result<Delivered> {
        let body = self.signed(self.uploaded(body, &[])?)?;
        Ok(self.market.post(&format!("v1/orders/{}/deliver", self.order), &body, Repeat::Never)?)
    }
}
