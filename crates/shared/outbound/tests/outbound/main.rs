//! The client against loopback servers, and the guard with an injected resolver.
//!
//! `Guard::check` never connects, so only it is given addresses that are not a test's own server.
#![cfg(test)]

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hotpod_loopback::{Reply, Server};
use hotpod_outbound::{Forbidden, Guard, Http, Method, OutboundError, Request};

const NO_EXCEPTIONS: [&str; 0] = [];

fn resolving_to(addresses: &str, allow: &[&str]) -> Guard {
    let found: Vec<IpAddr> = addresses.split_whitespace().map(|ip| ip.parse().unwrap()).collect();
    Guard::new(move |_: &str| Ok(found.clone()), allow).unwrap()
}

#[test]
fn only_public_addresses_can_be_saved() {
    let private = "0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.2 169.254.0.1 172.31.0.1 192.0.0.8 192.0.2.1 \
        192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 \
        64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1 2002:a00:1::1 fc00::1 fe80::1 fec0::1 ff02::1";
    let refusal = Err(Forbidden::NotPublic("hook.test".into()));
    for address in private.split_whitespace() {
        let guard = resolving_to(&format!("100.128.0.1 {address}"), &[]);
        assert_eq!(guard.check("https://hook.test/"), refusal, "{address}");
    }
    for address in ["100.128.0.1", "172.32.0.1", "2a00::1", "::ffff:172.32.0.1", "64:ff9b::ac20:1"]
    {
        assert!(resolving_to(address, &[]).check(" HTTPS://Hook.test/a ").is_ok(), "{address}");
    }
    let guard = resolving_to("100.128.0.1", &[]);
    for host in ["127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "[::ffff:7f00:1]", "[::1]"] {
        let checked = guard.check(&format!("https://{host}/"));
        assert!(matches!(checked, Err(Forbidden::NotPublic(_))), "{host}");
    }
    assert_eq!(guard.check("http://hook.test/"), Err(Forbidden::NotHttps));
    assert_eq!(guard.check("https://a:b@hook.test/"), Err(Forbidden::Credentials));
    assert_eq!(guard.check("hook.test"), Err(Forbidden::Malformed));
    let unknown = resolving_to("", &[]).check("https://hook.test/");
    assert_eq!(unknown, Err(Forbidden::NotFound("hook.test".into())));
}

#[test]
fn a_name_that_turns_private_after_it_was_saved_is_never_connected_to() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let saved = AtomicBool::new(false);
    let resolver = move |_: &str| -> io::Result<Vec<IpAddr>> {
        let moved = saved.swap(true, Ordering::SeqCst);
        Ok(vec![if moved { Ipv4Addr::LOCALHOST } else { Ipv4Addr::new(100, 128, 0, 1) }.into()])
    };
    let guard = Guard::new(resolver, NO_EXCEPTIONS).unwrap();
    guard.check(&format!("https://hook.test:{port}/")).unwrap();
    for host in ["hook.test", "127.0.0.1", "[::ffff:127.0.0.1]"] {
        let url = format!("https://{host}:{port}/");
        let sent = Http::guarded(guard.clone()).send(&Request::new(Method::POST, &url));
        assert!(matches!(sent, Err(OutboundError::Forbidden(Forbidden::NotPublic(_)))), "{sent:?}");
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn an_exception_covers_one_host_and_port_and_no_redirect() {
    let elsewhere = Server::start(|_, _| Reply::new(200, &[], "")).unwrap();
    let target = elsewhere.url();
    let server = Server::start(move |_, _| Reply::new(307, &[("Location", &target)], "")).unwrap();
    let allowed = format!("Hook.test:{}", server.address.port());
    let http = Http::guarded(resolving_to("127.0.0.1", &[&allowed]));
    let url = format!("http://{allowed}/in");
    let sent = http.send(&Request { body: b"event", ..Request::new(Method::POST, &url) });
    assert_eq!(sent.unwrap().status, 307);
    assert_eq!(server.seen()[0].body, b"event");
    for url in [server.url(), format!("http://hook.test:{}", elsewhere.address.port())] {
        let sent = http.send(&Request::new(Method::GET, &url));
        assert!(matches!(sent, Err(OutboundError::Forbidden(_))), "{url}");
    }
    assert!(elsewhere.seen().is_empty());
    assert!(Guard::new(|_: &str| Ok(Vec::new()), ["hook.test"]).is_err());
}

#[test]
fn an_answer_is_bounded_in_size_and_time() {
    let server = Server::start(|request, _| match request.line.as_str() {
        "GET /" => Reply::new(200, &[], "12345"),
        _ => Reply::Stall,
    });
    let server = server.unwrap();
    let http = Http::trusting();
    let url = server.url();
    let get = |limit_bytes| http.send(&Request { limit_bytes, ..Request::new(Method::GET, &url) });
    assert_eq!(get(Some(5)).unwrap().body, b"12345");
    assert!(matches!(get(Some(4)), Err(OutboundError::TooLarge(4))));
    assert_eq!(get(None).unwrap().status, 200);
    let stalled = Request { timeout: Duration::from_millis(50), ..Request::new(Method::PUT, &url) };
    assert!(matches!(http.send(&stalled), Err(OutboundError::TimedOut)));
}
