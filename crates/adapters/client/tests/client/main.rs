//! The client against scripted sites.
#![cfg(test)]

use hotpod_client::{Client, ClientError, Repeat};
use hotpod_loopback::{Reply, Server};

fn done() -> Reply {
    Reply::new(200, &[], r#"{"ok":true,"data":7}"#)
}

fn refused(status: u16, retry_after: &str) -> Reply {
    let body = format!(r#"{{"ok":false,"error":"not now","status":{status}}}"#);
    Reply::new(status, &[("Retry-After", retry_after)], body)
}

fn post(script: fn(usize) -> Reply, repeat: Repeat) -> (Result<u32, ClientError>, usize) {
    let site = Server::start(move |_, before| script(before)).unwrap();
    let client = Client::new(&format!("{}/under/", site.url()), Some("lp_key\r\n")).unwrap();
    let answer = client.post("/api/act", &(), repeat);
    for request in site.seen() {
        assert_eq!(request.line, "POST /under/api/act");
        assert_eq!(request.header("authorization"), Some("Bearer lp_key"));
    }
    (answer, site.seen().len())
}

#[test]
fn only_a_safe_request_is_repeated_after_a_lost_answer() {
    let flaky = |before| match before {
        0 => Reply::HangUp,
        1 => Reply::new(502, &[], "<h1>Bad gateway</h1>"),
        _ => done(),
    };
    assert!(matches!(post(flaky, Repeat::Safe), (Ok(7), 3)));
    assert!(matches!(post(flaky, Repeat::Never), (Err(ClientError::NoAnswer { .. }), 1)));
}

#[test]
fn a_rate_limit_is_waited_out_unless_it_is_long() {
    let brief = |before| if before == 0 { refused(429, "0") } else { done() };
    assert!(matches!(post(brief, Repeat::Never), (Ok(7), 2)));
    assert!(
        matches!(post(|_| refused(429, "3600"), Repeat::Safe), (Err(error), 1) if error.is_temporary())
    );
}

#[test]
fn refusals_redirects_and_strangers_are_final() {
    let (refusal, sent) = post(|_| refused(409, "0"), Repeat::Safe);
    assert_eq!((refusal.unwrap_err().to_string().as_str(), sent), ("not now", 1));
    let moved = |_| Reply::new(308, &[("Location", "/elsewhere")], "");
    assert!(matches!(post(moved, Repeat::Safe), (Err(ClientError::Moved { .. }), 1)));
    let page = |_| Reply::new(200, &[], "<html>");
    assert!(matches!(post(page, Repeat::Safe), (Err(ClientError::Unreadable { .. }), 1)));
    for url in ["pods.test", "pods.test:8080", "ftp://pods.test", "https://a:b@pods.test"] {
        assert!(matches!(Client::new(url, None), Err(ClientError::BadUrl(_))), "{url}");
    }
}
