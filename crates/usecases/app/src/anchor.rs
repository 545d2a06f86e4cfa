//! Anchoring, once in each hour in which a chain grew, and asking authorities to timestamp the roots.

use hotpod_anchors::timestamp::{REQUEST_TYPE, Request};
use hotpod_anchors::{Anchor, Token};
use hotpod_market::{HOUR, Time};
use hotpod_outbound::{Http, Method, Url};
use hotpod_primitives::{Digest, Timestamp};
use hotpod_store::Tx;

use crate::{App, Failure, Result, random};

const ASK_AGAIN: Time = 300;
/// One pass asks for no more anchors than this, so that authorities that hang cannot hold it long.
const STAMPS_AT_ONCE: usize = 12;
const ANSWER_BYTES: u64 = 64 << 10;

/// The last hour for which this process knows that anchoring is done.
#[derive(Default)]
pub struct Anchoring(tokio::sync::Mutex<Option<Time>>);

/// A timestamp authority's address.
#[derive(Debug, Clone)]
pub struct Authority(Url);

impl std::str::FromStr for Authority {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, &'static str> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("must be an http or https address")
    }
}

impl Authority {
    /// The rest of the address may be a secret.
    pub fn host(&self) -> String {
        let port = self.0.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}", self.0.host_str().unwrap_or_default())
    }

    pub(crate) fn stamp(&self, root: Digest) -> Result<(Vec<u8>, Timestamp)> {
        let failed = |why: &dyn std::fmt::Display| {
            Failure::unavailable(format!("{} gave no timestamp: {why}", self.host()))
        };
        let asked = Request::new(root, random::bytes()?);
        let request = hotpod_outbound::Request {
            headers: vec![("content-type", REQUEST_TYPE.into())],
            body: &asked.bytes(),
            limit_bytes: Some(ANSWER_BYTES),
            ..hotpod_outbound::Request::new(Method::POST, self.0.as_str())
        };
        let answer = Http::trusting().send(&request).map_err(|why| failed(&why))?;
        if answer.status != 200 {
            return Err(failed(&format!("it answered {}", answer.status)));
        }
        let (token, time) = asked.token(&answer.body).map_err(|why| failed(&why))?;
        Ok((token.into(), time))
    }
}

fn last_anchor(tx: &mut Tx) -> Result<Option<Anchor>> {
    Ok(tx.anchors_before(None, 1)?.pop().map(|(anchor, _)| anchor))
}

impl App {
    /// Does nothing while this process is at it already.
    pub(crate) async fn anchor(&self) -> Result<()> {
        let Ok(mut done) = self.anchoring.0.try_lock() else { return Ok(()) };
        let now = self.market_now();
        if *done != Some(now / HOUR) {
            self.make_anchor(now).await?;
            *done = Some(now / HOUR);
        }
        self.stamp_anchors().await
    }

    async fn make_anchor(&self, now: Time) -> Result<()> {
        let found = self.store.scan(move |tx| -> Result<_> {
            let last = last_anchor(tx)?;
            let is_due = last.as_ref().is_none_or(|last| last.created_at / HOUR < now / HOUR);
            Ok((last, if is_due { tx.unanchored_heads()? } else { Vec::new() }))
        });
        let (last, heads) = found.await?;
        let stamp_at = (!self.settings.market.timestamp_authorities.is_empty()).then_some(now);
        if heads.is_empty() {
            return Ok(());
        }
        let tree = hotpod_anchors::Tree::new(heads.iter().map(|(_, head)| head.hash).collect());
        let anchor_id = last.as_ref().map_or(1, |last| last.anchor_id + 1);
        let root = tree.root();
        let leaf_count = tree.heads.len().try_into().map_err(Failure::bug)?;
        let save = move |tx: &mut Tx| -> Result<_> {
            tx.lock_anchors()?;
            if last_anchor(tx)? != last {
                return Ok(());
            }
            tx.add_anchor(&Anchor { anchor_id, root, leaf_count, created_at: now }, stamp_at)?;
            for (chain, head) in heads {
                let leaf =
                    tree.leaf(head.hash).ok_or_else(|| Failure::bug("a head has no leaf"))?;
                tx.add_leaf(anchor_id, &chain, head.length, &leaf)?;
            }
            Ok(())
        };
        self.store.write(save).await
    }

    /// Asks each authority for the tokens that it still owes. One that fails is asked again later.
    async fn stamp_anchors(&self) -> Result<()> {
        let mut answering = self.settings.market.timestamp_authorities.clone();
        for _ in 0..STAMPS_AT_ONCE {
            let now = self.market_now();
            if self.store.peek(move |tx| tx.anchor_to_stamp(now)).await?.is_none() {
                break;
            }
            let claim = self.store.write(move |tx| -> Result<_> {
                tx.lock_anchors()?;
                let Some((anchor, tokens)) = tx.anchor_to_stamp(now)? else { return Ok(None) };
                tx.set_tokens(anchor.anchor_id, &tokens, Some(now + ASK_AGAIN))?;
                Ok(Some((anchor, tokens)))
            });
            let Some((anchor, tokens)) = claim.await? else { break };
            let mut given = Vec::new();
            for authority in answering.clone().into_iter().filter(|it| !has(&tokens, it)) {
                let asked = authority.clone();
                match self.blocking(move |_| asked.stamp(anchor.root)).await {
                    Ok(token) => given.push((authority, token)),
                    Err(failure) => {
                        tracing::warn!(anchor = anchor.anchor_id, %failure, "it will be asked again");
                        answering.retain(|other| other.0 != authority.0);
                    }
                }
            }
            let all = self.settings.market.timestamp_authorities.clone();
            let save = self.store.write(move |tx| {
                tx.lock_anchors()?;
                let mut tokens =
                    tx.anchor(anchor.anchor_id)?.map(|(_, kept)| kept).unwrap_or_default();
                for (authority, (der, time)) in given {
                    if !has(&tokens, &authority) {
                        let n = tokens.last().map_or(0, |last| last.n + 1);
                        tokens.push(Token::new(n, authority.host(), time, &der));
                    }
                }
                let owed = all.iter().any(|authority| !has(&tokens, authority));
                tx.set_tokens(anchor.anchor_id, &tokens, owed.then_some(now + ASK_AGAIN))
            });
            save.await?;
        }
        Ok(())
    }
}

fn has(tokens: &[Token], authority: &Authority) -> bool {
    tokens.iter().any(|token| token.authority == authority.host())
}
