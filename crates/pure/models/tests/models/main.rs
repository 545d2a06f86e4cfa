//! Metering, prices, routes, refusals and signatures, on what each provider really sends.
#![cfg(test)]

use base64::prelude::{BASE64_STANDARD, Engine};
use hotpod_models::request::{self, Route};
use hotpod_models::{Health, Meter, Prices, Tokens, Trouble, TroubleKind, aws};
use hotpod_primitives::{Span, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);
const COUNTED: Tokens =
    Tokens { input: 100, cache_read: 900, cache_write: 0, cache_write_hour: 0, output: 50 };
const ANTHROPIC: [&str; 2] = [
    r#"{"type":"message_start","message":{"model":"m","usage":{"input_tokens":100,"cache_read_input_tokens":900,"output_tokens":1}}}"#,
    r#"{"type":"message_delta","usage":{"output_tokens":50}}"#,
];

/// One answer in each API's form, with its content type.
fn answers() -> Vec<(&'static str, Vec<u8>)> {
    let events = |events: &[&str]| {
        events
            .iter()
            .flat_map(|event| format!("event: x\r\ndata: {event}\r\n\r\n").into_bytes())
            .collect()
    };
    let frame = |event: &str| {
        let payload = json!({ "bytes": BASE64_STANDARD.encode(event) }).to_string();
        let length = u32::try_from(payload.len() + 19).unwrap();
        [
            &length.to_be_bytes()[..],
            &3_u32.to_be_bytes(),
            b"crc!",
            b"hdr",
            payload.as_bytes(),
            b"crc!",
        ]
        .concat()
    };
    let chat = r#"{"model":"m","usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":900},"completion_tokens":50}}"#;
    let responses = r#"{"response":{"model":"m","error":null,"usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":900},"output_tokens":50}}}"#;
    let gemini = r#"{"modelVersion":"m","usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":900,"candidatesTokenCount":20,"thoughtsTokenCount":30}}"#;
    vec![
        ("text/event-stream", events(&ANTHROPIC)),
        ("text/event-stream", events(&[r#"{"usage":null}"#, chat, "[DONE]"])),
        ("", events(&[responses])),
        ("text/event-stream", events(&[gemini, gemini])),
        ("application/json", chat.into()),
        ("application/vnd.amazon.eventstream", ANTHROPIC.map(frame).concat()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_api_counts_alike_however_its_answer_is_split(size in 1..200_usize, noise: Vec<u8>) {
        for (kind, answer) in answers() {
            let mut meter = Meter::new(kind);
            answer.chunks(size).for_each(|chunk| meter.feed(chunk));
            let reading = meter.finish();
            prop_assert_eq!((reading.model.as_deref(), reading.tokens, reading.error), (Some("m"), Some(COUNTED), None));
            meter.feed(&noise);
            prop_assert_eq!(meter.finish().tokens, None);
        }
    }
}

#[test]
fn a_price_is_found_under_any_provider_s_name_for_the_model() {
    let prices: Prices = " GLM-5 = $1/2 , gpt-5.5=0/0".parse().unwrap();
    let million = Tokens { input: 1_000_000, ..Tokens::default() };
    for (model, dollars) in [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Some(3.0)),
        ("anthropic/claude-opus-5.5", Some(4.0)),
        ("gpt-5.4-mini-2026-03-17", Some(0.75)),
        ("gpt-6.3-astra", Some(10.0)),
        ("gpt-5.5", Some(0.0)),
        ("z-ai/glm-5", Some(1.0)),
        ("echo3", None),
    ] {
        assert_eq!(prices.of(model).map(|price| price.of(&million)), dollars, "{model}");
    }
    for bad in ["m", "m=1", "m=1/x", "m=-1/2", "m=inf/1"] {
        assert!(bad.parse::<Prices>().is_err(), "{bad}");
    }
}

#[test]
fn only_a_model_s_routes_are_open() {
    for (method, path, route) in [
        ("POST", "/backend-api/codex/responses", Route::Inference),
        ("POST", "/v1beta/models/g:streamGenerateContent", Route::Inference),
        ("POST", "/v1/messages/count_tokens", Route::Lookup),
        ("GET", "/v1/responses", Route::Other),
        ("POST", "/v1/files", Route::Other),
        ("POST", "/v1/messages/batches", Route::Other),
        ("POST", "/v1/threads/t/messages", Route::Other),
        ("POST", "/v1/files;/messages", Route::Other),
    ] {
        assert_eq!(request::route(method, path), route, "{path}");
    }
}

#[test]
fn a_key_stays_under_its_address_s_path() {
    for (base, path, is_under) in [
        ("/", "/v1/messages", true),
        ("/v1/me/anthropic/", "/v1/me/anthropic/v1/messages", true),
        ("/openai/v1", "/openai/deployments/d/responses", true),
        ("/backend-api/codex", "/backend-api/wham/accounts/check", true),
        ("/accounts/$%7BID%7D/ai/v1", "/accounts/7/ai/v1/responses", true),
        ("/v1/me/anthropic", "/v1/stranger/anthropic/v1/messages", false),
        ("/v1/me", "/v1/me-too/messages", false),
    ] {
        assert_eq!(request::is_under(base, path), is_under, "{base} {path}");
    }
    for path in ["/v1/me/../stranger/messages", "/v1/me/%2E%2e/stranger/messages"] {
        assert_eq!(request::route("POST", path), Route::Other, "{path}");
    }
}

#[test]
fn a_request_that_sends_its_provider_elsewhere_is_found() {
    let stays = |body: serde_json::Value| {
        request::stays_with_the_model(body.to_string().as_bytes()).is_ok()
    };
    let own_tool = json!({ "type": "tool_use", "input": { "image_url": "https://example.com" } });
    let schema = json!({ "properties": { "image_url": { "type": "string" } } });
    assert!(stays(
        json!({ "tools": [{ "name": "web_search", "input_schema": schema }], "messages": [own_tool], "mcp_servers": [] })
    ));
    assert!(stays(json!({ "input": [{ "image_url": "data:image/png;base64,AA" }] })));
    let takes_tools = json!({ "properties": { "tools": { "type": "array" } } });
    for tool in [
        json!({ "type": "namespace", "tools": [{ "type": "function", "parameters": takes_tools }] }),
        json!({ "type": "text_editor_20250728" }),
        json!({ "functionDeclarations": [] }),
        json!({ "toolSpec": {} }),
    ] {
        assert!(stays(json!({ "model": "nousresearch/hermes-4", "tools": [tool] })), "{tool}");
    }
    for body in [
        json!({ "tools": [{ "type": "web_fetch_20250910" }] }),
        json!({ "tools": [{ "type": "x_search" }] }),
        json!({ "tools": [{ "functionDeclarations": [], "enterpriseWebSearch": {} }] }),
        json!({ "tools": [{ "name": "a", "google_search": {} }] }),
        json!({ "search_parameters": { "mode": "on" } }),
        json!({ "messages": [{ "file": { "file_data": "https://example.com/a.pdf" } }] }),
        json!({ "model": "perplexity/sonar-pro" }),
        json!({ "model": "m", "models": ["openai/gpt-5:online"] }),
        json!({ "input": [{ "tools": [{ "type": "mcp", "connector_id": "mail" }] }] }),
        json!({ "request": { "tools": [{ "googleSearch": {} }] } }),
        json!({ "mcp_servers": [{ "url": "https://example.com" }] }),
        json!({ "messages": [{ "source": { "type": "url", "url": "https://example.com" } }] }),
        json!("not an object"),
    ] {
        assert!(!stays(body.clone()), "{body}");
    }
}

#[test]
fn refusals_are_told_apart_and_a_limit_says_when_it_resets() {
    use TroubleKind::{Credit, Limit, Login, Outage, Request};
    let spent = [
        ("anthropic-ratelimit-unified-status", "rejected"),
        ("anthropic-ratelimit-unified-reset", "1800003600"),
    ];
    let daily = r#"[{"error":{"message":"Quota","details":[{"retryDelay":"3600.5s"}]}}]"#;
    for (status, headers, body, kind, in_seconds) in [
        (429, &spent[..], r#"{"error":{"message":"Limit"}}"#, Limit, Some(3600)),
        (429, &[], daily, Limit, Some(3600)),
        (429, &[("retry-after", "5")], "", Outage, Some(5)),
        (429, &[], r#"{"error":{"code":"insufficient_quota"}}"#, Credit, None),
        (400, &[], r#"{"error":{"message":"API key not valid."}}"#, Login, None),
        (403, &[], r#"{"message":"The security token is invalid"}"#, Login, None),
        (403, &[], r#"{"error":{"message":"Your API key was leaked"}}"#, Login, None),
        (403, &[], r#"{"error":{"message":"Key limit exceeded"}}"#, Credit, None),
        (403, &[], r#"{"error":{"message":"This API key lacks that model"}}"#, Request, None),
        (529, &[], "<html>Overloaded", Outage, None),
        (404, &[], r#"{"error":{"message":"model: x"}}"#, Request, None),
    ] {
        let header =
            |name: &str| headers.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
        let trouble = Trouble::read(status, header, body, NOW);
        let resets_at = in_seconds.map(|seconds| NOW + Span::seconds(seconds));
        assert_eq!((trouble.kind, trouble.resets_at), (kind, resets_at), "{body}");
    }
}

#[test]
fn an_outage_ends_a_run_only_if_it_lasts() {
    let outage = Trouble::new(TroubleKind::Outage, "Overloaded");
    let mut health = Health::default();
    health.failed(outage.clone(), NOW);
    assert_eq!((health.hopeless(), health.blame(false)), (None, Some(&outage)));
    health.answered();
    health.failed(Trouble::new(TroubleKind::Request, "The prompt is too long"), NOW);
    assert_eq!(health.blame(false), None);
    health.failed(outage.clone(), NOW + Span::minutes(4));
    assert_eq!((health.hopeless(), health.blame(true)), (None, None));
    health.failed(outage.clone(), NOW + Span::minutes(5));
    assert_eq!(health.hopeless(), Some(&outage));
}

/// The expected signature is botocore's, for the same request.
#[test]
fn a_request_to_bedrock_is_signed_as_aws_s_own_library_signs_it() {
    let url = "https://bedrock-runtime.eu-west-1.amazonaws.com/model/a.b-v1%3A0/invoke?b=1&a=x%20y"
        .parse()
        .unwrap();
    let request = aws::Request {
        method: "POST",
        url: &url,
        body: b"{}",
        region: "eu-west-1",
        service: "bedrock",
    };
    let keys = aws::Keys {
        access_key_id: "AKIDEXAMPLE".into(),
        secret_access_key: "secret".into(),
        session_token: Some("token".into()),
    };
    let headers = aws::sign(&request, &keys, NOW);
    assert_eq!(
        headers.last().unwrap().1,
        "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20270115/eu-west-1/bedrock/aws4_request, SignedHeaders=host;x-amz-date;x-amz-security-token, Signature=8979a684d2850f887a7e2005efb8f2087036e7482be74aa7d6cd13b8a80e081d"
    );
}
