//! Sending webhooks. Each account's go in order, on a task of their own, so a receiver that hangs
//! delays no other.

use std::collections::HashMap;

use hotpod_notifications::{Audience, Notice, webhook};
use hotpod_outbound::{Guard, Http, Method, OutboundError, Request};
use hotpod_primitives::Login;
use hotpod_store::{StoredDelivery, Tx, Which};
use hotpod_wire::events::EventType;
use hotpod_wire::notify::{DeliveryState, DeliveryStatus, Tested, Way};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinHandle;

use super::settings::no_webhook;
use crate::{App, Failure, Result};

pub(super) const REMOVED: &str = "the webhook was removed";
const SUSPENDED: &str = "the account was suspended";
const MOST_IN_FLIGHT: usize = 512;

pub struct Sender {
    pub guard: Guard,
    http: Http,
    in_flight: Semaphore,
    /// The accounts being served, and whether more has come for each meanwhile.
    serving: Mutex<HashMap<Login, bool>>,
}

impl Sender {
    pub fn new(guard: Guard) -> Self {
        Self {
            http: Http::guarded(guard.clone()),
            guard,
            in_flight: Semaphore::new(MOST_IN_FLIGHT),
            serving: Mutex::default(),
        }
    }
}

/// A try that has been counted, with the URL and secret in force when it was.
struct Claimed {
    delivery: StoredDelivery,
    url: String,
    secret: String,
}

fn tries(delivery: &StoredDelivery) -> u32 {
    if delivery.notice.kind == EventType::Test { 1 } else { webhook::TRIES }
}

impl App {
    /// Starts sending whatever is due.
    pub(crate) async fn start_deliveries(&self) -> Result<Vec<JoinHandle<()>>> {
        let now = self.now();
        let mut accounts = self.store.peek(move |tx| tx.accounts_with_deliveries_due(now)).await?;
        accounts
            .retain(|account| self.sender.serving.lock().insert(account.clone(), true).is_none());
        Ok(accounts.into_iter().map(|account| tokio::spawn(self.clone().serve(account))).collect())
    }

    async fn serve(self, account: Login) {
        loop {
            self.sender.serving.lock().insert(account.clone(), false);
            let sent = self
                .send_next(&account)
                .await
                .inspect_err(|failure| tracing::warn!(%failure, "a webhook was not sent"));
            let mut serving = self.sender.serving.lock();
            if sent.is_err() || (sent == Ok(false) && serving.get(&account) == Some(&false)) {
                serving.remove(&account);
                return;
            }
        }
    }

    /// False if nothing was due.
    async fn send_next(&self, account: &Login) -> Result<bool> {
        let _slot = self.sender.in_flight.acquire().await;
        let app = self.clone();
        let owner = account.clone();
        match self.store.write(move |tx| app.claim(tx, &owner)).await? {
            Some(claimed) => self.send(account, claimed).await.map(|_| true),
            None => Ok(false),
        }
    }

    fn claim(&self, tx: &mut Tx, account: &Login) -> Result<Option<Claimed>> {
        let is_suspended = tx.lock_account(account)?.is_some_and(|account| account.suspended);
        let hook = tx.listener(account)?.webhook;
        let now = self.now();
        while let Some(mut delivery) = tx.deliveries(account, Which::FirstDue(now))?.pop() {
            let state = match hook {
                _ if is_suspended => webhook::failed(delivery.state.clone(), SUSPENDED),
                Some(_) => webhook::claim(delivery.state.clone(), tries(&delivery), now),
                None => webhook::failed(delivery.state.clone(), REMOVED),
            };
            if tx.update_delivery(&mut delivery, state)?
                && delivery.state.status == DeliveryStatus::Pending
            {
                return Ok(hook.map(|(url, secret)| Claimed { delivery, url, secret }));
            }
        }
        Ok(None)
    }

    async fn send(
        &self,
        account: &Login,
        Claimed { mut delivery, url, secret }: Claimed,
    ) -> Result<DeliveryState> {
        let event = delivery.notice.clone().addressed(
            &self.site.url,
            delivery.event,
            account.clone(),
            delivery.judge.clone(),
        );
        let body = serde_json::to_string(&event).map_err(Failure::bug)?;
        let mut headers = webhook::headers(&secret, delivery.id, &event, &body, self.now());
        // A receiver may close a kept connection just as the next delivery is sent on it.
        headers.push(("connection", "close".into()));
        let http = self.sender.http.clone();
        let (reply, answer) = oneshot::channel();
        // A thread of its own: hanging receivers must not use up the threads that requests need.
        std::thread::Builder::new().name("webhook".into()).spawn(move || {
            let body = body.as_bytes();
            let timeout = webhook::TIMEOUT.to_duration();
            let request = Request {
                headers,
                body,
                timeout,
                limit_bytes: None,
                ..Request::new(Method::POST, &url)
            };
            drop(reply.send(http.send(&request).map(|response| response.status)));
        })?;
        let answer = answer.await.map_err(Failure::bug)?.map_err(|error| match error {
            OutboundError::TimedOut => format!("it did not answer within {}", webhook::TIMEOUT),
            error => error.to_string(),
        });
        let state =
            webhook::conclude(delivery.state.attempts, tries(&delivery), answer, self.now());
        let account = account.clone();
        let noted = self.store.write(move |tx| {
            tx.lock_account(&account)?;
            tx.update_delivery(&mut delivery, state)?;
            tx.trim_deliveries(&account)?;
            Ok(delivery.state)
        });
        noted.await
    }

    /// One event, through one way only. A webhook gets one try, which this waits for.
    pub async fn send_test(&self, account: Login, way: Option<Way>) -> Result<Tested> {
        let now = self.now();
        let made = self.change_listener(account.clone(), move |tx, account, listener| {
            let hook = match way {
                Some(Way::Webhook) => Some(listener.webhook.clone().ok_or_else(no_webhook)?),
                Some(Way::Feed) => None,
                None => listener.webhook.clone(),
            };
            webhook::count_test(&mut listener.recent_tests, now).map_err(|wait| {
                Failure::too_fast(
                    wait.to_duration(),
                    "an account sends at most five tests in ten minutes",
                )
            })?;
            let notice = Notice::test(now);
            let Some((url, secret)) = hook else {
                return Ok((
                    tx.publish(&notice, &[Audience::Account(account.clone())], false)?,
                    None,
                ));
            };
            let event = tx.add_event(&notice)?;
            let state = webhook::claim(webhook::fresh(now), 1, now);
            let id = tx.add_delivery(account, event, &state)?;
            Ok((
                event,
                Some(Claimed {
                    delivery: StoredDelivery { id, event, notice, judge: None, version: 0, state },
                    url,
                    secret,
                }),
            ))
        });
        Ok(match made.await? {
            (event, None) => Tested { way: Way::Feed, event, delivery: None },
            (event, Some(claimed)) => Tested {
                way: Way::Webhook,
                event,
                delivery: Some(self.send(&account, claimed).await?),
            },
        })
    }
}
