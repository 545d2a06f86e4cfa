//! What the gateway learns of one run's model: its usage, its cost, and its provider's health.

use std::collections::BTreeMap;
use std::sync::Arc;

use hotpod_gateway::http::{HeaderMap, StatusCode};
use hotpod_gateway::{Bytes, Watcher};
use hotpod_models::{Health, Meter, Price, Prices, Reading, Tokens, Trouble, TroubleKind, Usage};
use parking_lot::{Mutex, MutexGuard};

use super::Unfetched;
use crate::{AgentError, Budget, Secrets, now, variable};

const PRICES: &str = "LAUNCHPAD_PRICES";
const LONGEST_REFUSAL_BYTES: usize = 64 << 10;
const BYTES_PER_TOKEN: usize = 4;

/// Counts one run's use of its model, and enforces its budget.
pub(crate) struct Tally {
    budget: Option<Budget>,
    prices: Prices,
    counts: Mutex<Counts>,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub usage: Usage,
    pub health: Health,
    pub is_over_budget: bool,
    /// The keys that were sent, with those that a renewal brought.
    pub secrets: Secrets,
    /// What the budget has been charged.
    pub charged_usd: f64,
    dearest_usd: f64,
    tokens_by_model: BTreeMap<String, u64>,
}

impl Counts {
    /// The model that read and wrote the most.
    pub fn model(&self) -> Option<String> {
        let most = self.tokens_by_model.iter().max_by_key(|(_, tokens)| **tokens);
        most.map(|(model, _)| model.clone())
    }
}

impl Tally {
    pub fn new(budget: Option<&Budget>) -> Result<Arc<Self>, AgentError> {
        let prices = variable(PRICES).unwrap_or_default().parse()?;
        Ok(Arc::new(Self { budget: budget.cloned(), prices, counts: Mutex::default() }))
    }

    pub fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock()
    }

    pub(super) fn has_no_credential(&self, why: &Unfetched) {
        self.counts().health.failed(Trouble::new(TroubleKind::Login, &why.0), now());
    }

    /// A watcher for one answer, or `None` if the budget has no room for it. `asked` is the model
    /// and the size of a request for inference. `keys` are the secrets that go with the request.
    pub(super) fn watch(
        self: &Arc<Self>,
        asked: Option<(Option<String>, usize)>,
        keys: Vec<String>,
        is_local: bool,
    ) -> Option<Box<dyn Watcher>> {
        let mut counts = self.counts();
        for key in &keys {
            counts.secrets.add_credential("its login", key);
        }
        let mut inference = None;
        if let Some((model, request_bytes)) = asked {
            let reserved_usd = counts.dearest_usd;
            if self.budget.as_ref().is_some_and(|budget| !budget.reserve(reserved_usd)) {
                counts.is_over_budget = true;
                return None;
            }
            inference = Some(Inference { model, request_bytes, reserved_usd, is_local });
        }
        Some(Box::new(Answer { tally: self.clone(), inference, keys, state: State::Waiting }))
    }

    fn count(&self, inference: &Inference, reading: Reading) -> f64 {
        let price = |model: &Option<String>| self.prices.of(model.as_ref()?);
        let price = price(&reading.model).or_else(|| price(&inference.model));
        let guess = u64::try_from(inference.request_bytes / BYTES_PER_TOKEN).unwrap_or(u64::MAX);
        let tokens = reading.tokens.unwrap_or(Tokens { input: guess, ..Tokens::default() });
        let cost_usd = reading.cost_usd.or(price.map(|price| price.of(&tokens)));
        // A model on this machine that no list knows is free.
        let unknown_usd = if inference.is_local { 0.0 } else { Price::CAUTIOUS.of(&tokens) };
        let charged_usd = cost_usd.unwrap_or(unknown_usd);

        let mut counts = self.counts();
        if reading.tokens.is_some() {
            counts.usage = counts.usage.plus(Usage::of(&tokens, cost_usd));
        }
        if let Some(model) = reading.model.or(inference.model.clone()) {
            let so_far = counts.tokens_by_model.entry(format!("{model:.100}")).or_default();
            *so_far = so_far.saturating_add(tokens.total());
        }
        counts.charged_usd += charged_usd;
        counts.dearest_usd = counts.dearest_usd.max(charged_usd);
        charged_usd
    }
}

/// A request for inference that is under way.
struct Inference {
    model: Option<String>,
    request_bytes: usize,
    reserved_usd: f64,
    is_local: bool,
}

/// One answer from the provider. It is counted when it is dropped.
struct Answer {
    tally: Arc<Tally>,
    /// What was asked. It is `None` for a lookup, which costs nothing, and whose failure a client
    /// gets over.
    inference: Option<Inference>,
    keys: Vec<String>,
    state: State,
}

/// How far an answer has come.
enum State {
    Waiting,
    Unreachable(String),
    /// The answer is streaming. The text says why it broke off, if it did.
    Streaming(Box<Meter>, Option<String>),
    Refused(StatusCode, HeaderMap, Vec<u8>),
}

impl Watcher for Answer {
    fn head(&mut self, status: StatusCode, headers: &HeaderMap) {
        let kind = headers.get("content-type").and_then(|kind| kind.to_str().ok());
        self.state = if status.is_success() {
            State::Streaming(Box::new(Meter::new(kind.unwrap_or_default())), None)
        } else {
            State::Refused(status, headers.clone(), Vec::new())
        };
    }

    fn body(&mut self, mut chunk: Bytes) -> Bytes {
        match &mut self.state {
            State::Streaming(meter, _) => meter.feed(&chunk),
            State::Refused(_, _, body) => {
                chunk = masked(chunk, &self.keys);
                if body.len() < LONGEST_REFUSAL_BYTES {
                    body.extend(&chunk);
                }
            }
            State::Waiting | State::Unreachable(_) => {}
        }
        chunk
    }

    fn failed(&mut self, why: &str) {
        match &mut self.state {
            State::Waiting => self.state = State::Unreachable(why.into()),
            State::Streaming(_, broke) => *broke = Some(format!("Its answer broke off: {why}.")),
            State::Refused(..) | State::Unreachable(_) => {}
        }
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        let mut cost_usd = 0.0;
        let outage = |why: &str| Trouble::new(TroubleKind::Outage, why);
        let trouble = match (&mut self.state, &self.inference) {
            (State::Refused(status, headers, body), _) => {
                let header = |name: &str| headers.get(name)?.to_str().ok();
                Some(Trouble::read(status.as_u16(), header, &String::from_utf8_lossy(body), now()))
            }
            (State::Unreachable(why), _) => Some(outage(why)),
            (State::Streaming(meter, broke), Some(inference)) => {
                let reading = meter.finish();
                let error =
                    reading.error.as_ref().map(|error| Trouble::read_in_stream(error, now()));
                if error.is_none() || reading.tokens.is_some() {
                    cost_usd = self.tally.count(inference, reading);
                }
                let trouble = error.or(broke.as_deref().map(outage));
                if trouble.is_none() {
                    self.tally.counts().health.answered();
                }
                trouble
            }
            (State::Streaming(..), None) | (State::Waiting, _) => None,
        };
        if let (Some(budget), Some(inference)) = (&self.tally.budget, &self.inference) {
            budget.settle(inference.reserved_usd, cost_usd);
        }
        match trouble {
            Some(trouble) if self.inference.is_some() => {
                self.tally.counts().health.failed(trouble, now())
            }
            Some(trouble) => self.tally.counts().health.lookup_failed(trouble, now()),
            None => {}
        }
    }
}

/// Masks keys in an answer, since a provider may quote the key that it refuses. The length stays,
/// as a header has announced it.
fn masked(chunk: Bytes, keys: &[String]) -> Bytes {
    let Ok(text) = str::from_utf8(&chunk) else { return chunk };
    let keys =
        keys.iter().map(|key| key.trim_start_matches("Bearer ")).filter(|key| key.len() >= 8);
    keys.fold(text.to_owned(), |text, key| text.replace(key, &"*".repeat(key.len()))).into()
}
