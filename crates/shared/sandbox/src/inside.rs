//! Where things are, as a command in the sandbox sees them.

pub const WORK: &str = "/work";
pub const TEMP: &str = "/tmp";
/// The folder of [`REPORT`]. Code run through [`AS_ENTRY`] cannot touch it.
pub const OUT: &str = "/out";
pub const REPORT: &str = "/out/report";
/// Runs its arguments as a command that can neither write the report nor signal its caller.
pub const AS_ENTRY: &str = "/gate/as-entry";
/// The part of `NODE_OPTIONS` that sends a Node check's children through [`AS_ENTRY`].
pub const NODE_PRELOAD: &str = "--require=/gate/node/preload.cjs";
/// The file whose appearance ends a job that is the person's own.
pub const STOP: &str = "/agent/stop";

pub(crate) const OWN: &str = "/gate";
pub const HELPER: &str = "/gate/helper";
pub(crate) const ORDERS: &str = "/gate/orders.json";
pub(crate) const LINKS: &str = "/gate/bin";
/// The read-only tree that [`WORK`] starts as a copy of.
pub(crate) const SEED: &str = "/gate/seed";
pub(crate) const WARM: &str = "/gate/warm";
/// The helper's libraries, where the system's folders are an image's.
pub(crate) const LIBRARIES: &str = "/gate/lib";
pub(crate) const PROXY_SOCKET: &str = "/gate/proxy";
/// The proxy's address, for a job with a [`crate::Network::Proxy`].
pub const PROXY_ADDRESS: &str = "127.0.0.1:3128";
pub(crate) const SHARED_MEMORY: &str = "/dev/shm";
