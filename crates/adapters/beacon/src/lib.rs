//! Where beacons come from: drand's relays, or the site's own key when it has no internet.

mod local;
mod relays;

pub use hotpod_tlock::Beacon;
pub use local::{Info, LocalBeacon};
pub use relays::{Relays, Unavailable};
