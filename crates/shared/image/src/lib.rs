//! Pulls an OCI image by its digest, checks every byte against it, and unpacks it, with no daemon.
//!
//! The image and its address are a stranger's: requests go through a guard, and sizes are capped.

mod address;
mod layer;
mod manifest;
mod registry;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub use address::Address;
use hotpod_outbound::{Guard, OutboundError};
use hotpod_sandbox::{Image, Scratch};
use manifest::{Config, Manifest};
use registry::Registry;

const MOST_LAYERS: usize = 128;
const MOST_DOWNLOADED_BYTES: u64 = 8 << 30;
const ENVIRONMENT: &str = "environment.json";

/// Why an image could not be pulled.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("its registry cannot be reached: {0}")]
    Unreachable(#[from] OutboundError),
    #[error("{0}")]
    Unusable(String),
    #[error("{0}")]
    Io(#[from] io::Error),
}

type Result<T, E = ImageError> = std::result::Result<T, E>;

fn unusable<T>(why: impl Into<String>) -> Result<T> {
    Err(ImageError::Unusable(why.into()))
}

fn folder(address: &Address, cache: &Path) -> PathBuf {
    cache.join(format!("image-{}-{}", std::env::consts::ARCH, address.digest))
}

/// The image, if `cache` holds it.
pub fn cached(address: &Address, cache: &Path) -> Option<Image> {
    let folder = folder(address, cache);
    let environment = serde_json::from_slice(&fs::read(folder.join(ENVIRONMENT)).ok()?).ok()?;
    Some(Image { root: folder.join("root"), environment })
}

/// Puts the image in `cache`, whole or not at all.
pub fn pull(address: &Address, guard: Guard, cache: &Path) -> Result<Image> {
    let mut registry = Registry::new(address, guard);
    let mut manifest: Manifest = registry.document("manifests", address.digest)?;
    if !manifest.manifests.is_empty() {
        manifest = registry.document("manifests", manifest.for_this_machine()?.digest()?)?;
    }
    let Some(config) = manifest.config else { return unusable("its manifest is not an image's") };
    let config: Config = registry.document("blobs", config.digest()?)?;
    config.platform.require_this_machine()?;
    let bytes = manifest.layers.iter().fold(0, |sum: u64, layer| sum.saturating_add(layer.size));
    if manifest.layers.len() > MOST_LAYERS || bytes > MOST_DOWNLOADED_BYTES {
        return unusable(format!(
            "it has more than {MOST_LAYERS} layers or {} GiB",
            MOST_DOWNLOADED_BYTES >> 30
        ));
    }

    let scratch = Scratch::within(cache)?;
    let mut root = layer::Root::new(&scratch.path("image/root"))?;
    for layer in &manifest.layers {
        let file = scratch.path("layer");
        registry.fetch("blobs", layer.digest()?, layer.size, || File::create(&file))?;
        root.apply(&layer.media_type, File::open(file)?)?;
    }
    let environment = config.environment();
    scratch.write(&format!("image/{ENVIRONMENT}"), serde_json::json!(environment).to_string())?;
    let folder = folder(address, cache);
    scratch.settle("image", &folder)?;
    Ok(Image { root: folder.join("root"), environment })
}
