//! How an agent reaches its model: the placeholders that it holds, and the credentials behind them.
//!
//! A client keeps its provider's real address, and the gateway answers there. So if a set-up is
//! misread, the client is refused. Its code and its key never go to another provider.

mod checkpoint;
pub(crate) mod providers;
mod source;
mod tally;

use std::collections::BTreeMap;
use std::sync::Arc;

use hotpod_gateway::{Checkpoint, Origin, Reach};
use url::Url;

use crate::{Agent, AgentError, Client, Secrets, variable};
use checkpoint::ModelCheckpoint;
pub(crate) use source::{Fetch, Source, Unfetched};
pub(crate) use tally::Tally;

/// What a run is given in place of the person's set-up.
#[derive(Default)]
pub(crate) struct Access {
    pub variables: BTreeMap<String, String>,
    /// The files to put in its home, by their paths there.
    pub files: BTreeMap<String, String>,
    /// Flags to add to a client's recipe.
    pub flags: Vec<String>,
    pub secrets: Secrets,
    /// The clients that were set up, each with what it will use.
    pub accounts: Vec<(&'static Client, Account)>,
    /// Whether the run may reach the web, and so have its provider do that too.
    pub is_open: bool,
    is_confined: bool,
    endpoints: Vec<Endpoint>,
    /// A random token that makes this run's placeholders unique.
    token: String,
}

/// What a client will use, in words.
#[derive(Clone)]
pub(crate) struct Account {
    pub provider: String,
    pub login: String,
    pub model: Option<String>,
}

/// A server of models.
#[derive(Clone)]
struct Endpoint {
    url: Url,
    origin: Origin,
    /// The path of each address on it that the set-up names.
    bases: Vec<String>,
    credentials: Vec<Credential>,
}

/// A real credential, and the placeholder that the agent holds for it.
#[derive(Clone)]
struct Credential {
    placeholder: String,
    source: Arc<Source>,
    /// A header that it travels in, besides the usual ones.
    header: Option<String>,
}

/// Names one of a run's endpoints.
#[derive(Clone, Copy)]
pub(crate) struct EndpointId(usize);

impl Access {
    /// Reads the person's set-up for each client that the agent may start.
    pub fn find(
        agent: &Agent,
        passed: &[String],
        reach: Reach,
        is_confined: bool,
    ) -> Result<Self, AgentError> {
        let mut access = Self {
            is_open: !is_confined || matches!(reach, Reach::Public | Reach::Everything),
            is_confined,
            token: hotpod_random::secret("hotpod-placeholder-")?,
            ..Self::default()
        };
        for client in agent.clients() {
            // Outside the sandbox a client finds its login itself, as in a keyring. And a command
            // may only mention a client.
            let may_do_without = !is_confined || agent.client().is_none();
            let before = (access.variables.clone(), access.flags.clone());
            let endpoints = access.endpoints.clone();
            match (client.set_up)(&mut access, agent) {
                Ok(account) => access.accounts.push((client, account)),
                Err(AgentError::NoLogin { .. } | AgentError::Unsupported { .. })
                    if may_do_without =>
                {
                    (access.variables, access.flags) = before;
                    // An open run reaches that server anyway, and its cost is still counted there.
                    if !access.is_open {
                        access.endpoints = endpoints;
                    }
                }
                Err(error) => return Err(error),
            }
        }
        providers::pass(&mut access, passed)?;
        for name in passed {
            if let Some(value) = variable(name) {
                access.secrets.add(name, &value);
                access.variables.entry(name.clone()).or_insert(value);
            }
        }
        Ok(access)
    }

    /// Lets the run reach the models at this address.
    pub fn endpoint(&mut self, address: &str) -> Result<EndpointId, AgentError> {
        require_no_login(address)?;
        let url = Url::parse(address.trim()).ok();
        let origin = url.as_ref().and_then(Origin::of);
        let (url, origin) =
            url.zip(origin).ok_or_else(|| AgentError::BadAddress(address.into()))?;
        let known = self.endpoints.iter().position(|endpoint| endpoint.origin == origin);
        let base = url.path().to_owned();
        if let Some(endpoint) = known.and_then(|place| self.endpoints.get_mut(place)) {
            endpoint.bases.push(base);
        } else {
            self.endpoints.push(Endpoint {
                url,
                origin,
                bases: vec![base],
                credentials: Vec::new(),
            });
        }
        Ok(EndpointId(known.unwrap_or(self.endpoints.len() - 1)))
    }

    /// The endpoint's host and port, for a person to read.
    pub fn host(&self, id: EndpointId) -> String {
        self.endpoints.get(id.0).map(|endpoint| endpoint.origin.authority()).unwrap_or_default()
    }

    /// A placeholder for a key, which is known by `name`.
    pub fn hide(&mut self, id: EndpointId, name: &str, key: &str) -> String {
        self.secrets.add_credential(name, key);
        self.stand_in(id, Source::Fixed(key.trim().into()), None, |placeholder| placeholder)
    }

    /// A placeholder for the value of a header of the person's choosing.
    pub fn hide_header(&mut self, id: EndpointId, header: &str, value: &str) -> String {
        self.secrets.add(header, value.trim().trim_start_matches("Bearer "));
        let source = Source::Fixed(value.trim().into());
        self.stand_in(id, source, Some(header), |placeholder| placeholder)
    }

    /// A placeholder for a credential that is fetched when a request needs it.
    pub fn hide_source(&mut self, id: EndpointId, source: Source) -> String {
        self.stand_in(id, source, None, |placeholder| placeholder)
    }

    /// Registers a credential, and returns its placeholder. `dress` gives the placeholder a form
    /// that the client accepts.
    pub fn stand_in(
        &mut self,
        id: EndpointId,
        source: Source,
        header: Option<&str>,
        dress: impl FnOnce(String) -> String,
    ) -> String {
        let Some(endpoint) = self.endpoints.get_mut(id.0) else { return String::new() };
        // Outside the sandbox, nothing makes a client use a proxy to reach this machine.
        if let (Source::Fixed(key), false, true) =
            (&source, self.is_confined, endpoint.origin.is_loopback())
        {
            return key.clone();
        }
        let placeholder = dress(format!("{}-{}-{}", self.token, id.0, endpoint.credentials.len()));
        endpoint.credentials.push(Credential {
            placeholder: placeholder.clone(),
            source: Arc::new(source),
            header: header.map(|name| name.trim().to_lowercase()),
        });
        placeholder
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn has_endpoints(&self) -> bool {
        !self.endpoints.is_empty()
    }

    pub fn has_local_endpoint(&self) -> bool {
        self.endpoints.iter().any(|endpoint| endpoint.origin.is_loopback())
    }

    pub fn checkpoints(&self, tally: &Arc<Tally>) -> Vec<Arc<dyn Checkpoint>> {
        let checkpoint = |endpoint: &Endpoint| -> Arc<dyn Checkpoint> {
            let endpoint = endpoint.clone();
            Arc::new(ModelCheckpoint { endpoint, is_open: self.is_open, tally: tally.clone() })
        };
        self.endpoints.iter().map(checkpoint).collect()
    }
}

/// Fails if an address has a user name or password, since a client is given its address as it is.
pub(crate) fn require_no_login(address: &str) -> Result<(), AgentError> {
    let Some((_, server)) = address.rsplit_once('@') else { return Ok(()) };
    let has_none =
        |url: Url| url.has_host() && url.username().is_empty() && url.password().is_none();
    if Url::parse(address.trim()).is_ok_and(has_none) {
        return Ok(());
    }
    Err(AgentError::LoginInAddress(server.split(['/', '?']).next().unwrap_or_default().into()))
}

/// Whether a setting is an address with a user name or password. A run that does not use it goes
/// without it.
pub(crate) fn holds_a_login(setting: &str) -> bool {
    setting.contains("://") && require_no_login(setting).is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_with_a_password_is_refused_without_quoting_it() {
        for address in ["https://me:hunter2@gateway.example/v1", "me:hunter2@gateway.example"] {
            let said = Access::default().endpoint(address).err().unwrap().to_string();
            assert!(said.contains("gateway.example") && !said.contains("hunter2"), "{said}");
        }
        assert!(Access::default().endpoint("https://gateway.example/@team/v1").is_ok());
        assert!(!holds_a_login("claude-sonnet-4-5@20250929"));
    }
}
