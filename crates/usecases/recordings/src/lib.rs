//! A market unit's files on a provider's or a buyer's computer: from a folder to a delivery, and back.

mod deliver;
pub mod document;
mod download;
mod error;
mod folder;
mod hasher;
mod key;
pub mod manifest;
mod pace;
mod progress;
pub mod robot;
mod seeds;
mod upload;

pub use deliver::Delivery;
pub use download::{Download, Downloaded};
pub use error::{FileProblem, FolderProblem, Mismatch, RecordingError, Result};
pub use folder::DETAILS;
pub use key::OwnKey;
pub use progress::{Meter, Progress, Transfer};
pub use seeds::open_seeds;
pub use upload::earlier_unit;
