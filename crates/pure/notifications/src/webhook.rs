//! Webhooks: how a delivery is signed, and what becomes of it after each try.

use base64::prelude::{BASE64_STANDARD, Engine};
use hotpod_primitives::{Span, Timestamp};
use hotpod_wire::events::Event;
use hotpod_wire::notify::{DeliveryState, DeliveryStatus};
use ring::hmac::{self, HMAC_SHA256, Key};

pub const TRIES: u32 = 3;
pub const TIMEOUT: Span = Span::seconds(4);
/// How long a delivery attempt may take before its sender counts as dead.
const CLAIM: Span = Span::seconds(15);
const PREFIX: &str = "whsec_";
const TESTS_ALLOWED: usize = 5;
const TESTS_COUNTED_FOR: Span = Span::minutes(10);

pub fn secret(random: [u8; 24]) -> String {
    format!("{PREFIX}{}", BASE64_STANDARD.encode(random))
}

/// The headers of a delivery, with its two signatures. Our own is keyed with the secret as it is
/// shown. The Standard Webhooks one is keyed with its decoded bytes, and signs the time too.
pub fn headers(
    secret: &str,
    delivery: u64,
    event: &Event,
    body: &str,
    now: Timestamp,
) -> Vec<(&'static str, String)> {
    let sign = |key: &[u8], text: &str| hmac::sign(&Key::new(HMAC_SHA256, key), text.as_bytes());
    let decoded = BASE64_STANDARD.decode(secret.trim_start_matches(PREFIX)).unwrap_or_default();
    let seconds = now.millis() / 1000;
    let standard = sign(&decoded, &format!("{}.{seconds}.{body}", event.id));
    vec![
        ("content-type", "application/json".into()),
        ("x-launchpad-event", event.kind.to_string()),
        ("x-launchpad-delivery", delivery.to_string()),
        ("x-launchpad-signature", format!("sha256={}", hex::encode(sign(secret.as_bytes(), body)))),
        ("webhook-id", event.id.to_string()),
        ("webhook-timestamp", seconds.to_string()),
        ("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(standard))),
    ]
}

/// A delivery that has all its tries ahead of it.
pub fn fresh(now: Timestamp) -> DeliveryState {
    DeliveryState {
        status: DeliveryStatus::Pending,
        attempts: 0,
        http_status: None,
        error: None,
        next_attempt_at: Some(now),
    }
}

pub fn failed(state: DeliveryState, why: &str) -> DeliveryState {
    DeliveryState {
        status: DeliveryStatus::Failed,
        error: Some(why.into()),
        next_attempt_at: None,
        ..state
    }
}

/// The wait after a try: one minute, then two. None after the last.
fn pause(attempts: u32, tries: u32) -> Option<Span> {
    (attempts < tries).then(|| Span::minutes(attempts.into()))
}

/// Counts a try before it is made, so that a sender's death cannot give a delivery a fourth. If the
/// last was claimed and never ended, the delivery fails instead.
pub fn claim(state: DeliveryState, tries: u32, now: Timestamp) -> DeliveryState {
    if state.attempts >= tries {
        let why =
            "outcome unknown: the site stopped during the last try, so the receiver may have it";
        return failed(DeliveryState { http_status: None, ..state }, why);
    }
    let attempts = state.attempts + 1;
    DeliveryState {
        attempts,
        next_attempt_at: Some(now + CLAIM + pause(attempts, tries).unwrap_or_default()),
        ..state
    }
}

/// The state of a delivery after a try. `answer` is the receiver's HTTP status, or why there was
/// none.
pub fn conclude(
    attempts: u32,
    tries: u32,
    answer: Result<u16, impl std::fmt::Display>,
    now: Timestamp,
) -> DeliveryState {
    let error = match &answer {
        Ok(200..300) => None,
        Ok(status @ 300..400) => {
            Some(format!("it answered {status}, and redirects are not followed"))
        }
        Ok(status) => Some(format!("it answered {status}")),
        Err(why) => Some(why.to_string()),
    };
    let next_attempt_at = error.as_ref().and(pause(attempts, tries)).map(|pause| now + pause);
    let status = match (&error, next_attempt_at) {
        (None, _) => DeliveryStatus::Delivered,
        (Some(_), Some(_)) => DeliveryStatus::Pending,
        (Some(_), None) => DeliveryStatus::Failed,
    };
    DeliveryState { status, attempts, http_status: answer.ok(), error, next_attempt_at }
}

/// Counts a test among an account's recent ones, or says how long it must wait.
pub fn count_test(recent: &mut Vec<Timestamp>, now: Timestamp) -> Result<(), Span> {
    recent.retain(|at| now - *at < TESTS_COUNTED_FOR);
    match recent.first().filter(|_| recent.len() >= TESTS_ALLOWED) {
        Some(oldest) => Err(*oldest + TESTS_COUNTED_FOR - now),
        None => {
            recent.push(now);
            Ok(())
        }
    }
}
