//! A person's notification settings: what they hear about, and their webhook.

use hotpod_notifications::webhook;
use hotpod_primitives::{Login, Slug};
use hotpod_store::{Listener, StoredDelivery, Tx, Viewer, Which};
use hotpod_wire::events::EventType;
use hotpod_wire::notify::{Delivery, DeliveryStatus, Notifications, Webhook};

use crate::{App, Failure, Result, accounts, pods, random};

pub(super) fn no_webhook() -> Failure {
    Failure::conflict("you have no webhook: give its URL first")
}

fn logged(StoredDelivery { id, event, notice, state, .. }: StoredDelivery) -> Delivery {
    Delivery {
        id,
        event,
        kind: notice.kind,
        round: notice.round.map(|round| round.reference),
        created_at: notice.at,
        state,
    }
}

impl App {
    pub async fn notifications(&self, account: Login) -> Result<Notifications> {
        let settings = self.store.read(move |tx| {
            let listener = tx.listener(&account)?;
            let feeds = tx.feeds_of(&account)?;
            Ok(Notifications {
                webhook: listener.webhook.map(|(url, _)| url),
                feed: feeds.contains(&None),
                agent_feeds: feeds.into_iter().flatten().collect(),
                every_pod: listener.every_pod,
                watching: tx.watched_by(&account)?,
                deliveries: tx
                    .deliveries(&account, Which::Logged)?
                    .into_iter()
                    .map(logged)
                    .collect(),
            })
        });
        settings.await
    }

    pub async fn watch(&self, account: Login, slug: Slug, on: bool) -> Result<()> {
        self.store
            .write(move |tx| {
                pods::require_visible(tx, &Viewer::Account(account.clone()), &slug)?;
                pods::launched(tx, &slug)?;
                Ok(tx.watch(&slug, &account, Some(on))?)
            })
            .await
    }

    pub(super) async fn change_listener<T: Send + 'static>(
        &self,
        account: Login,
        change: impl FnOnce(&mut Tx, &Login, &mut Listener) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let changed = self.store.write(move |tx| {
            accounts::lock(tx, &account)?;
            let mut listener = tx.listener(&account)?;
            let answer = change(tx, &account, &mut listener)?;
            tx.save_listener(&account, &listener)?;
            Ok(answer)
        });
        changed.await
    }

    pub async fn hear_every_pod(&self, account: Login, on: bool) -> Result<()> {
        self.change_listener(account, move |_, _, listener| {
            listener.every_pod = on;
            Ok(())
        })
        .await
    }

    /// A new URL keeps the secret, and pending deliveries keep their count of tries.
    pub async fn set_webhook(&self, account: Login, url: String) -> Result<Webhook> {
        let check = move |app: &App| {
            app.sender
                .guard
                .check(url.trim())
                .map_err(|why| Failure::invalid(format!("`url`: {why}")).on_pages(why).at("url"))
        };
        let url = String::from(self.blocking(check).await?);
        let fresh = webhook::secret(random::bytes()?);
        self.change_listener(account, move |_, _, listener| {
            let kept = listener.webhook.take().map(|(_, secret)| secret);
            let shown = kept.is_none().then(|| fresh.clone());
            listener.webhook = Some((url.clone(), kept.unwrap_or(fresh)));
            Ok(Webhook { url, secret: shown })
        })
        .await
    }

    pub async fn renew_webhook_secret(&self, account: Login) -> Result<Webhook> {
        let fresh = webhook::secret(random::bytes()?);
        self.change_listener(account, move |_, _, listener| {
            let (url, secret) = listener.webhook.as_mut().ok_or_else(no_webhook)?;
            secret.clone_from(&fresh);
            Ok(Webhook { url: url.clone(), secret: Some(fresh) })
        })
        .await
    }

    pub async fn remove_webhook(&self, account: Login) -> Result<()> {
        self.change_listener(account, |tx, account, listener| {
            listener.webhook = None;
            for mut delivery in tx.deliveries(account, Which::Pending)? {
                let state = webhook::failed(delivery.state.clone(), super::deliver::REMOVED);
                tx.update_delivery(&mut delivery, state)?;
            }
            Ok(())
        })
        .await
    }

    /// Gives a failed delivery its tries again.
    pub async fn resend(&self, account: Login, id: u64) -> Result<Delivery> {
        let now = self.now();
        self.change_listener(account, move |tx, account, listener| {
            let found = tx.deliveries(account, Which::Numbered(id))?.pop();
            let mut delivery = found
                .ok_or_else(|| Failure::not_found(format!("your log has no delivery {id}")))?;
            listener.webhook.as_ref().ok_or_else(no_webhook)?;
            let is_test = delivery.notice.kind == EventType::Test;
            if delivery.state.status != DeliveryStatus::Failed || is_test {
                return Err(Failure::conflict(
                    "only a failed delivery can be sent again, and never a test",
                ));
            }
            tx.update_delivery(&mut delivery, webhook::fresh(now))?;
            tx.signal();
            Ok(logged(delivery))
        })
        .await
    }
}
