//! A delivery's signatures and tries. The signatures here come from Python's `hmac`.

use hotpod_notifications::webhook::{self, TRIES};
use hotpod_primitives::Span;
use hotpod_wire::notify::DeliveryStatus;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::inputs::{start, test_event};

#[test]
fn a_delivery_is_signed_with_the_secret_as_shown_and_as_standard_webhooks_asks() {
    let secret = webhook::secret(std::array::from_fn(|index| u8::try_from(index).unwrap()));
    assert_eq!(secret, "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX");
    let now = start() + Span::from_millis(999);
    let headers =
        webhook::headers(&secret, 7, &test_event(42), r#"{"summary":"Marée haute"}"#, now);
    let lines: Vec<_> = headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    assert_eq!(
        lines,
        [
            "content-type: application/json",
            "x-launchpad-event: test",
            "x-launchpad-delivery: 7",
            "x-launchpad-signature: sha256=f42750eeea5ffc56cf745ab396ff7d8c8d8cca3c738b7ddcd79c6d3710dd08ab",
            "webhook-id: evt_42",
            "webhook-timestamp: 1803891600",
            "webhook-signature: v1,JTaN4KLP2j/eE1vGO/x5rBKs9rQJTO5u+S628zfVDBw=",
        ]
    );
}

#[test]
fn only_a_2xx_answer_delivers_and_any_other_says_why_not() {
    let cases = [
        (Ok(200), None),
        (Ok(299), None),
        (Ok(199), Some("it answered 199")),
        (Ok(300), Some("it answered 300, and redirects are not followed")),
        (Ok(410), Some("it answered 410")),
        (Err("it refused the connection".to_owned()), Some("it refused the connection")),
    ];
    for (answer, error) in cases {
        let state = webhook::conclude(1, TRIES, answer.clone(), start());
        assert_eq!(state.status == DeliveryStatus::Delivered, error.is_none());
        assert_eq!((state.error.as_deref(), state.http_status), (error, answer.ok()));
    }
}

#[test]
fn a_failing_delivery_is_tried_again_after_one_minute_and_after_two() {
    let after = |attempts, tries| {
        let state = webhook::conclude(attempts, tries, Ok::<_, &str>(500), start());
        (state.status, state.next_attempt_at.map(|at| at - start()))
    };
    assert_eq!(after(1, TRIES), (DeliveryStatus::Pending, Some(Span::minutes(1))));
    assert_eq!(after(2, TRIES), (DeliveryStatus::Pending, Some(Span::minutes(2))));
    assert_eq!(after(3, TRIES), (DeliveryStatus::Failed, None));
    assert_eq!(after(1, 1), (DeliveryStatus::Failed, None));
}

#[test]
fn however_senders_die_a_delivery_ends_within_three_tries_that_keep_their_distance() {
    // With no answer, the sender died before it could record one.
    let answers = vec(select(&[None, None, Some(500), Some(500), Some(204)]), 3);
    proptest!(crate::seeded(150), |(answers in answers)| {
        let mut state = webhook::fresh(start());
        let mut tried_at = Vec::new();
        while let Some(now) = state.next_attempt_at {
            state = webhook::claim(state, TRIES, now);
            if state.status == DeliveryStatus::Pending {
                if let Some(status) = answers[tried_at.len()] {
                    state = webhook::conclude(state.attempts, TRIES, Ok::<_, &str>(status), now);
                }
                tried_at.push(now);
            }
        }
        let delivered_by = answers.iter().position(|answer| *answer == Some(204));
        prop_assert_eq!(tried_at.len(), delivered_by.map_or(3, |index| index + 1));
        for (pair, minutes) in tried_at.windows(2).zip(1..) {
            prop_assert!(pair[1] - pair[0] >= Span::minutes(minutes));
        }
        if delivered_by.is_some() {
            prop_assert_eq!(state.status, DeliveryStatus::Delivered);
        } else {
            prop_assert_eq!(state.status, DeliveryStatus::Failed);
            prop_assert_eq!(state.http_status, answers[2]);
            prop_assert_eq!(state.error.unwrap().starts_with("outcome unknown"), answers[2].is_none());
        }
    });
}

#[test]
fn a_sixth_test_within_ten_minutes_waits_for_the_first_to_age() {
    let mut recent = Vec::new();
    let mut test_at = |minutes| webhook::count_test(&mut recent, start() + Span::minutes(minutes));
    for minutes in [0, 2, 2, 3, 4] {
        assert_eq!(test_at(minutes), Ok(()));
    }
    assert_eq!(test_at(4), Err(Span::minutes(6)));
    assert_eq!(test_at(9), Err(Span::minutes(1)));
    assert_eq!(test_at(10), Ok(()));
    assert_eq!(test_at(10), Err(Span::minutes(2)));
}
