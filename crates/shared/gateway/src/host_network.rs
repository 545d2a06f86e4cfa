//! How the machine itself gets out: its resolver, its proxy and its registry mirrors.

use std::env;
use std::sync::Arc;

use hotpod_outbound::{Resolve, SystemResolver};
use hyper_util::client::proxy::matcher::Matcher;

use crate::mirrors::Mirrors;

/// The machine's resolver, proxy and registry mirrors.
pub struct HostNetwork {
    pub(crate) resolver: Arc<dyn Resolve>,
    pub(crate) proxies: Matcher,
    pub(crate) mirrors: Mirrors,
}

impl HostNetwork {
    pub fn of_this_process() -> Self {
        Self::described_by(SystemResolver, &|name| env::var(name).ok())
    }

    /// Uses `resolver` with no proxy and no mirrors. A proxy would look up a stranger's host where
    /// we cannot check the answer.
    pub fn direct(resolver: impl Resolve) -> Self {
        Self::described_by(resolver, &|_| None)
    }

    /// Reads the proxy and mirrors from the person's environment. `variable` gives each variable's
    /// value.
    pub fn described_by(resolver: impl Resolve, variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let either_case = |name: &str| {
            variable(&name.to_lowercase()).or_else(|| variable(name)).unwrap_or_default()
        };
        let proxies = Matcher::builder()
            .all(either_case("ALL_PROXY"))
            .http(either_case("HTTP_PROXY"))
            .https(either_case("HTTPS_PROXY"))
            .no(either_case("NO_PROXY"))
            .build_lossy();
        Self { resolver: Arc::new(resolver), proxies, mirrors: Mirrors::find(variable) }
    }
}
