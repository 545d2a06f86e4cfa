//! AWS's Signature Version 4, with which the gateway signs a client's requests to Bedrock.

use hotpod_primitives::{Digest, Timestamp};
use ring::hmac;
use serde::Deserialize;
use url::Url;

/// AWS credentials, as `aws configure export-credentials` prints them.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: Option<String>,
}

/// The parts of a request that are signed.
pub struct Request<'a> {
    pub method: &'a str,
    pub url: &'a Url,
    pub body: &'a [u8],
    pub region: &'a str,
    pub service: &'a str,
}

/// The headers to set on the request.
pub fn sign(request: &Request, keys: &Keys, now: Timestamp) -> Vec<(&'static str, String)> {
    let time = format!("{:.19}Z", now.to_string()).replace(['-', ':'], "");
    let scope = format!("{time:.8}/{}/{}/aws4_request", request.region, request.service);
    let mut headers = vec![("host", request.url.authority().into()), ("x-amz-date", time.clone())];
    if let Some(token) = &keys.session_token {
        headers.push(("x-amz-security-token", token.clone()));
    }
    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    // The path is encoded once more than it is sent.
    let path: Vec<_> = request.url.path().split('/').map(encoded).collect();
    let pairs = request.url.query_pairs().map(|(name, value)| (encoded(&name), encoded(&value)));
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort();
    let query: Vec<_> = pairs.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let canonical = format!(
        "{}\n{}\n{}\n{lines}\n{names}\n{}",
        request.method,
        path.join("/"),
        query.join("&"),
        Digest::of(request.body)
    );
    let text = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", Digest::of(canonical));
    let mut signature = format!("AWS4{}", keys.secret_access_key).into_bytes();
    for part in scope.split('/').chain([text.as_str()]) {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &signature);
        signature = hmac::sign(&key, part.as_bytes()).as_ref().into();
    }
    let authorization = format!(
        "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={names}, Signature={}",
        keys.access_key_id,
        hex::encode(signature)
    );
    headers.push(("authorization", authorization));
    headers
}

fn encoded(text: &str) -> String {
    let byte = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b'~' => char::from(byte).into(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(byte).collect()
}
