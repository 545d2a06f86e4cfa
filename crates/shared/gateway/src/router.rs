//! Decides what becomes of a connection to each address, and remembers the refusals.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use hotpod_sandbox::Forward;
use parking_lot::Mutex;
use tokio_rustls::TlsAcceptor;

use crate::authority::Authority;
use crate::checkpoint::ReadOnly;
use crate::policy::Address;
use crate::{Checkpoint, HostNetwork, Origin, Policy, Reach, mirrors};

const MOST_REFUSALS_KEPT: usize = 100;

/// How a connection to some address is handled.
pub(crate) enum Route {
    /// Connects to whatever addresses the host has.
    Open,
    /// Connects only if all of the host's addresses are public.
    IfPublic,
    Checked(Arc<dyn Checkpoint>),
    Refused,
}

/// Applies the policy and the checkpoints to each address.
pub(crate) struct Router {
    policy: Policy,
    pub host_network: HostNetwork,
    checkpoints: Vec<Arc<dyn Checkpoint>>,
    registries: Vec<Origin>,
    authority: Option<Authority>,
    refused: Mutex<BTreeSet<String>>,
}

impl Router {
    pub fn new(
        policy: Policy,
        host_network: HostNetwork,
        checkpoints: Vec<Arc<dyn Checkpoint>>,
    ) -> io::Result<Self> {
        let mut registries = Vec::new();
        if policy.reach != Reach::Nothing {
            registries.extend(mirrors::well_known().chain(host_network.mirrors.origins.clone()));
        }
        let reads_tls = policy.reach == Reach::Registries
            || checkpoints.iter().any(|checkpoint| checkpoint.origin().is_tls);
        let authority = reads_tls.then(Authority::new).transpose()?;
        Ok(Self {
            policy,
            host_network,
            checkpoints,
            registries,
            authority,
            refused: Mutex::default(),
        })
    }

    pub fn route(&self, address: &Address) -> Route {
        let mut checkpoints = self.checkpoints.iter();
        if let Some(checkpoint) = checkpoints.find(|found| found.origin().address.is(address)) {
            return Route::Checked(checkpoint.clone());
        }
        if self.policy.allowed.iter().any(|allowed| allowed.covers(address)) {
            return Route::Open;
        }
        let registry = self.registries.iter().find(|registry| registry.address.is(address));
        match (self.policy.reach, registry) {
            (Reach::Everything, _) | (Reach::Public, Some(_)) => Route::Open,
            (Reach::Public, None) => Route::IfPublic,
            (Reach::Registries, Some(found)) => {
                let is_gitlab = self.host_network.mirrors.gitlabs.contains(found);
                Route::Checked(Arc::new(ReadOnly { origin: found.clone(), is_gitlab }))
            }
            (Reach::Registries, None) | (Reach::Nothing, _) => Route::Refused,
        }
    }

    /// The addresses that the sandbox must listen on itself, because clients reach them without a
    /// proxy.
    pub fn forwards(&self) -> Vec<Forward> {
        let allowed = self.policy.allowed.iter().filter_map(|allowed| {
            Some(Address { host: allowed.host.clone(), port: allowed.port? })
        });
        let origins = self.checkpoints.iter().map(|checkpoint| checkpoint.origin());
        let local = origins.chain(&self.registries).map(|origin| origin.address.clone());
        let mut addresses: Vec<Address> = Vec::new();
        for address in allowed.chain(local.filter(Address::is_loopback)) {
            if !addresses.iter().any(|earlier| earlier.is(&address)) {
                addresses.push(address);
            }
        }
        addresses
            .iter()
            .map(|address| Forward { host: address.name(), port: address.port })
            .collect()
    }

    pub fn mirror_variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.host_network.mirrors.variables.iter().filter(|_| self.policy.reach != Reach::Nothing)
    }

    /// The certificate that a sandbox must trust, if any checkpoint answers TLS.
    pub fn certificate(&self) -> Option<String> {
        self.authority.as_ref().map(Authority::certificate)
    }

    pub fn acceptor(&self, address: &Address) -> io::Result<TlsAcceptor> {
        self.authority.as_ref().ok_or(io::ErrorKind::Unsupported)?.acceptor(address.name())
    }

    pub fn note_refusal(&self, address: &Address) {
        let mut refused = self.refused.lock();
        if refused.len() < MOST_REFUSALS_KEPT {
            refused.insert(address.to_string());
        }
    }

    pub fn refused(&self) -> Vec<String> {
        self.refused.lock().iter().cloned().collect()
    }
}
