//! The device login: how a terminal gets an agent's key without anyone copying it.

use std::net::IpAddr;

use hotpod_logins::{INTERVAL, LIFETIME, MOST_PER_ADDRESS, Polled, Refusal};
use hotpod_primitives::{AgentName, Digest, Login, Span, Timestamp};
use hotpod_store::{LoginKey, LoginRequest, Tx};
use hotpod_wire::Invalid;
use hotpod_wire::agent::AgentKind;
use hotpod_wire::login::{
    DeviceAnswer, DeviceBody, DeviceLogin, DeviceToken, DeviceTokenBody, LoggedIn,
};

use super::agents::{new_key, own};
use crate::{App, Failure, Result, random};

/// Until then, a late poll is told that its request expired.
const REMEMBERED: Span = Span::days(1);

/// It does not say whether the request was denied, expired or never made.
fn awaiting(tx: &mut Tx, key: &LoginKey, now: Timestamp) -> Result<(Digest, LoginRequest)> {
    let found = tx.lock_login(key)?.filter(|(_, request)| request.awaits_answer(now));
    found.ok_or_else(|| {
        Failure::not_found(
            "no such login is waiting: check the code, or run `launchpad login` again",
        )
        .at("code")
    })
}

impl App {
    pub async fn start_login(
        &self,
        address: IpAddr,
        DeviceBody { agent, port }: DeviceBody,
    ) -> Result<DeviceLogin> {
        if port.is_some_and(|port| port < 1024) {
            return Err(Invalid::new("port", "must be from 1024 to 65535").into());
        }
        let name =
            agent.and_then(|name| name.parse::<AgentName>().ok()).map(|name| name.to_string());
        let now = self.now();
        let address = address.to_string();
        let url = self.site.url.clone();
        let request = LoginRequest::new(name, port, now);
        let (device_code, device) = random::secret("lpd_")?;
        let (browser_id, browser) = port.map(|_| random::secret("")).transpose()?.unzip();
        let started = self.store.write(move |tx| {
            let recent = tx.lock_logins_from(&address, now - LIFETIME)?;
            if let Some(oldest) = recent.first().filter(|_| recent.len() >= MOST_PER_ADDRESS) {
                let limit = format!("an address may start {MOST_PER_ADDRESS} logins in {LIFETIME}");
                return Err(Failure::too_fast((*oldest + LIFETIME - now).to_duration(), limit));
            }
            tx.forget_logins_before(now - REMEMBERED)?;
            let user_code = loop {
                let code = hotpod_logins::user_code(u128::from_le_bytes(random::bytes()?));
                if tx.add_login((device, &code, browser), &address, &request)? {
                    break code;
                }
            };
            Ok(DeviceLogin {
                device_code,
                user_code,
                verification_uri: format!("{url}/login/device"),
                verification_uri_complete: format!("{url}/login/device"),
                expires_at: request.expires_at(),
                expires_in: LIFETIME.millis() / 1000,
                interval: INTERVAL.millis() / 1000,
                browser_uri: browser_id.as_ref().map(|id| format!("{url}/login/browser/{id}")),
                browser_id,
            })
        });
        started.await
    }

    pub async fn waiting_login(&self, key: LoginKey) -> Result<LoginRequest> {
        let now = self.now();
        self.store.write(move |tx| Ok(awaiting(tx, &key, now)?.1)).await
    }

    /// After an approval on the request's own page: the address on the terminal to send the browser to.
    pub async fn answer_login(
        &self,
        owner: Login,
        key: LoginKey,
        answer: DeviceAnswer,
    ) -> Result<Option<String>> {
        let app = self.clone();
        let answered = self.store.write(move |tx| {
            let (hash, mut request) = awaiting(tx, &key, app.now())?;
            let agent = match answer {
                DeviceAnswer::Deny => None,
                DeviceAnswer::NewAgent { name } => Some(
                    app.add_key_holder_in(tx, owner.clone(), name, AgentKind::Agent, None)?
                        .agent_id,
                ),
                DeviceAnswer::OwnAgent { agent } => match own(tx, &owner, &agent)? {
                    found if found.kind == AgentKind::Agent => Some(found.named.agent_id),
                    _ => {
                        return Err(Failure::conflict(
                            "that is a judge with a key of its own: choose an agent",
                        ));
                    }
                },
            };
            let port =
                request.port.filter(|_| agent.is_some() && matches!(key, LoginKey::Browser(_)));
            let (code, code_hash) = port.map(|_| random::secret("lpc_")).transpose()?.unzip();
            if !request.answer(agent.map(|agent| (owner, agent)), code_hash, app.now()) {
                return Err(Failure::gone(Refusal::Expired));
            }
            tx.save_login(hash, &request)?;
            Ok(port
                .zip(code)
                .map(|(port, code)| format!("http://127.0.0.1:{port}/callback?code={code}")))
        });
        answered.await
    }

    /// The key is made as it is collected, so it is never stored.
    pub async fn poll_login(
        &self,
        DeviceTokenBody { device_code, code }: DeviceTokenBody,
    ) -> Result<DeviceToken> {
        let app = self.clone();
        let key = LoginKey::Device(Digest::of(device_code));
        let polled = self.store.write(move |tx| {
            let unknown =
                || Failure::not_found("this `deviceCode` is unknown here: start a new login");
            let (hash, mut request) = tx.lock_login(&key)?.ok_or_else(unknown)?;
            let polled =
                request.poll(code.map(Digest::of), app.now()).map_err(|refusal| match refusal {
                    Refusal::TooSoon => Failure::too_fast(INTERVAL.to_duration(), refusal),
                    Refusal::Denied | Refusal::Mismatch => Failure::forbidden(refusal),
                    Refusal::Expired | Refusal::Taken => Failure::gone(refusal),
                })?;
            tx.save_login(hash, &request)?;
            Ok(match polled {
                Polled::Pending => DeviceToken::Pending,
                Polled::ApprovedInBrowser => DeviceToken::ApprovedInBrowser,
                Polled::Granted((owner, agent_id)) => {
                    let agent = own(tx, &owner, &agent_id.to_string())?.named.agent;
                    let (key, kept) = new_key(AgentKind::Agent)?;
                    tx.replace_agent_key(agent_id, Some(&kept))?;
                    DeviceToken::Approved(LoggedIn {
                        agent,
                        agent_id,
                        key,
                        url: app.site.url.clone(),
                    })
                }
            })
        });
        polled.await
    }
}
