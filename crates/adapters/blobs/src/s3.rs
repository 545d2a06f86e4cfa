//! Blobs as the objects of an S3 bucket.

use std::io;
use std::time::Duration;

use hotpod_outbound::{Http, Method, Request, Response, Url};
use rusty_s3::actions::ListObjectsV2;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use serde::Deserialize;

use crate::Shelf;

const SIGNED_FOR: Duration = Duration::from_secs(900);
const TIMEOUT: Duration = Duration::from_secs(120);
const LARGEST_BLOB: u64 = 1 << 30;
/// The last outlasts the second for which some stores lock a key after a write.
const PAUSES_MS: [u64; 3] = [50, 250, 1000];

#[derive(Debug, Clone, Default, Deserialize)]
pub struct S3Settings {
    pub endpoint: String,
    /// Hotpod's alone.
    pub bucket: String,
    pub region: Option<String>,
    pub access_key: String,
    pub secret_key: String,
    /// For temporary credentials.
    pub session_token: Option<String>,
    /// Whether the bucket's name goes before the endpoint's host, and not in the path.
    #[serde(default)]
    pub virtual_host: bool,
}

pub struct S3 {
    bucket: Bucket,
    credentials: Credentials,
    http: Http,
}

/// The rest of an error can repeat the request's signature.
fn code(answer: &Response) -> Option<&str> {
    str::from_utf8(&answer.body).ok()?.split("<Code>").nth(1)?.split('<').next()
}

/// Whether the store asks for another try. S3 calls an idle connection a bad request.
fn is_passing(answer: &Response) -> bool {
    match answer.status {
        400 | 409 => matches!(code(answer), Some("RequestTimeout" | "OperationAborted")),
        status => matches!(status, 408 | 429 | 500..),
    }
}

impl S3 {
    pub fn new(settings: &S3Settings) -> io::Result<Self> {
        let region = settings.region.clone().unwrap_or("us-east-1".into());
        let style = if settings.virtual_host { UrlStyle::VirtualHost } else { UrlStyle::Path };
        let key = &settings.access_key;
        let secret = &settings.secret_key;
        let bucket = Url::parse(&settings.endpoint).ok().and_then(|endpoint| {
            Bucket::new(endpoint, style, settings.bucket.clone(), region).ok()
        });
        Ok(Self {
            bucket: bucket.ok_or_else(|| {
                io::Error::other(
                    "`s3.endpoint` must be an address such as https://s3.example.org, and `s3.virtual_host` needs a host name and a bucket in lower case",
                )
            })?,
            credentials: match settings.session_token.as_deref().filter(|token| !token.is_empty()) {
                Some(token) => Credentials::new_with_token(key, secret, token),
                None => Credentials::new(key, secret),
            },
            http: Http::trusting(),
        })
    }

    /// The answer's body, or `None` when there is no such key. A missing bucket is an error.
    fn send(&self, method: Method, url: Url, body: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let limit_bytes = Some(LARGEST_BLOB);
        let request =
            Request { body, timeout: TIMEOUT, limit_bytes, ..Request::new(method, url.as_str()) };
        let mut pauses = PAUSES_MS.into_iter();
        let answer = loop {
            let answer = self.http.send(&request);
            match pauses.next().filter(|_| !answer.as_ref().is_ok_and(|sent| !is_passing(sent))) {
                Some(pause) => std::thread::sleep(Duration::from_millis(pause)),
                None => break answer,
            }
        };
        let failed = |why| io::Error::other(format!("the bucket {}: {why}", self.bucket.name()));
        let answer = answer.map_err(|error| failed(error.to_string()))?;
        if (200..300).contains(&answer.status) {
            return Ok(Some(answer.body));
        }
        match code(&answer) {
            Some("NoSuchKey") => Ok(None),
            code => Err(failed(format!("it answered {} {}", answer.status, code.unwrap_or("")))),
        }
    }
}

impl Shelf for S3 {
    fn write(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        let url = self.bucket.put_object(Some(&self.credentials), key).sign(SIGNED_FOR);
        self.send(Method::PUT, url, bytes)?.map(drop).ok_or(io::ErrorKind::NotFound.into())
    }

    fn read(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let url = self.bucket.get_object(Some(&self.credentials), key).sign(SIGNED_FOR);
        self.send(Method::GET, url, &[])
    }

    fn delete(&self, key: &str) -> io::Result<()> {
        let url = self.bucket.delete_object(Some(&self.credentials), key).sign(SIGNED_FOR);
        self.send(Method::DELETE, url, &[]).map(drop)
    }

    fn keys(&self, prefix: &str) -> io::Result<Vec<String>> {
        let mut keys = Vec::new();
        let mut list = self.bucket.list_objects_v2(Some(&self.credentials));
        list.with_prefix(prefix);
        // Our keys need no escaping.
        list.query_mut().remove("encoding-type");
        loop {
            let xml = self.send(Method::GET, list.sign(SIGNED_FOR), &[])?.unwrap_or_default();
            let page = ListObjectsV2::parse_response(&String::from_utf8_lossy(&xml))
                .map_err(io::Error::other)?;
            keys.extend(page.contents.into_iter().map(|object| object.key));
            match page.next_continuation_token.filter(|token| !token.is_empty()) {
                Some(token) => list.with_continuation_token(token),
                None => return Ok(keys),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use hotpod_loopback::{Reply, Server};

    use super::*;

    #[test]
    fn a_request_carries_the_session_token_to_the_buckets_own_host() {
        let settings = S3Settings {
            endpoint: "https://s3.example.org".into(),
            bucket: "pods".into(),
            session_token: Some("a/token".into()),
            virtual_host: true,
            ..Default::default()
        };
        let s3 = S3::new(&settings).unwrap();
        let url = s3.bucket.get_object(Some(&s3.credentials), "a/key").sign(SIGNED_FOR);
        assert_eq!((url.host_str(), url.path()), (Some("pods.s3.example.org"), "/a/key"));
        assert!(url.query().unwrap().contains("X-Amz-Security-Token=a%2Ftoken"), "{url}");
        assert!(
            S3::new(&S3Settings { endpoint: "http://127.0.0.1:1".into(), ..settings }).is_err()
        );
    }

    #[test]
    fn only_a_passing_refusal_is_tried_again() {
        for (status, code, passes) in [
            (400, "RequestTimeout", true),
            (409, "OperationAborted", true),
            (429, "TooManyRequests", true),
            (503, "SlowDown", true),
            (400, "InvalidRequest", false),
            (403, "AccessDenied", false),
        ] {
            let store = Server::start(move |_, before| match before {
                0 => Reply::new(status, &[], format!("<Error><Code>{code}</Code></Error>")),
                _ => Reply::new(200, &[], ""),
            });
            let store = store.unwrap();
            let [bucket, access_key, secret_key] = ["b"; 3].map(String::from);
            let settings = S3Settings {
                endpoint: store.url(),
                bucket,
                access_key,
                secret_key,
                ..Default::default()
            };
            assert_eq!(
                S3::new(&settings).unwrap().write("key", b"bytes").is_ok(),
                passes,
                "{code}"
            );
        }
    }
}
