//! The gateway as a client sees it: curl, on the gateway's loopback port. Every server is on
//! loopback too, and names resolve as each test says.

#![cfg(test)]

use std::net::IpAddr;
use std::process::Command;
use std::{fs, io};

use hotpod_gateway::{AllowedHost, Gateway, HostNetwork, Policy, Reach};
use hotpod_loopback::{Reply, Server};
use hotpod_sandbox::{Forward, Network};

fn server() -> Server {
    Server::start(|_, _| Reply::new(200, &[], "served")).unwrap()
}

/// `*.internal` is this machine, and no other name is found.
fn resolve(host: &str) -> io::Result<Vec<IpAddr>> {
    if host.ends_with(".internal") || host == "localhost" {
        return Ok(vec![[127, 0, 0, 1].into()]);
    }
    Err(io::ErrorKind::NotFound.into())
}

fn start(reach: Reach, allowed: &str, variables: &[(&str, &str)]) -> Gateway {
    let variable = |name: &str| {
        variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string())
    };
    let policy = Policy::new(reach, &AllowedHost::list(allowed).unwrap());
    Gateway::start_with(&policy, HostNetwork::described_by(resolve, &variable), vec![]).unwrap()
}

/// The body, then the status of the tunnel if there was one, and that of the answer.
fn curl(gateway: &Gateway, arguments: &str) -> String {
    let mut command = Command::new("curl");
    command.args(["-q", "-s", "--noproxy", "", "-w", " %{http_connect} %{http_code}"]);
    command.args(arguments.split(' ')).envs(gateway.open_to_this_machine().unwrap());
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

#[test]
fn a_private_host_is_reached_only_when_allowed() {
    let server = server();
    let port = server.address.port();
    for reach in [Reach::Nothing, Reach::Registries, Reach::Public] {
        let gateway = start(reach, &format!("LOCALHOST:{port}"), &[]);
        assert_eq!(curl(&gateway, &server.url()), "served 000 200");
        assert_eq!(curl(&gateway, &format!("-p {}", server.url())), "served 200 200");
        let forwards = vec![Forward { host: "localhost".into(), port }];
        assert_eq!(gateway.network(), Network::Proxy { socket: gateway.socket(), forwards });

        let other = format!("db.internal:{port}");
        assert!(curl(&gateway, &format!("http://{other}")).ends_with(" 000 403"));
        assert_eq!(curl(&gateway, &format!("-p http://{other}")), " 403 000");
        assert_eq!(gateway.refused(), [other]);
    }
    assert_eq!(server.seen().len(), 6);
}

#[test]
fn a_mirror_can_be_read_and_not_written_to() {
    let mirror = server();
    let host = format!("mirror.internal:{}", mirror.address.port());
    let home = tempfile::tempdir().unwrap();
    let npmrc = format!("\u{feff}registry = http://me:password@{host}/npm\r\n");
    fs::write(home.path().join(".npmrc"), npmrc).unwrap();
    let variables = [("HOME", home.path().to_str().unwrap())];

    let gateway = start(Reach::Registries, "", &variables);
    let fronted = format!("-p -H Host:elsewhere.example http://{host}/npm/left-pad");
    assert_eq!(curl(&gateway, &fronted), "served 200 200");
    assert!(curl(&gateway, &format!("-p -X PUT -d code http://{host}/npm/x")).ends_with(" 403"));
    assert_eq!(gateway.refused(), [host.as_str()]);

    let closed = start(Reach::Nothing, "", &variables);
    assert!(curl(&closed, &format!("http://{host}/npm/left-pad")).ends_with(" 403"));
    let [seen] = &mirror.seen()[..] else { panic!("{:?}", mirror.seen()) };
    assert_eq!((&*seen.line, seen.header("host")), ("GET /npm/left-pad", Some(&*host)));
}

#[test]
fn nothing_is_published_to_a_registry_inside_tls() {
    let gateway = start(Reach::Registries, "", &[]);
    let published = curl(&gateway, "-X PUT -d code https://registry.npmjs.org/x");
    assert_eq!(published, "This sandbox may not send that to registry.npmjs.org:443. 200 403");
    let read = curl(&gateway, "https://registry.npmjs.org/x");
    assert!(read.ends_with("its name was not found. 200 502"), "{read}");
}

#[test]
fn public_hosts_are_reached_through_the_person_s_proxy() {
    let proxy = Server::start(|seen, _| {
        Reply::new(if seen.line.starts_with("CONNECT") { 407 } else { 200 }, &[], "proxied")
    })
    .unwrap();
    let url = format!("http://me:pw@{}", proxy.address);
    let gateway = start(Reach::Public, "", &[("HTTP_PROXY", &url), ("https_proxy", &url)]);
    assert_eq!(curl(&gateway, "http://docs.example/a?b"), "proxied 000 200");
    assert_eq!(curl(&gateway, "https://docs.example/"), " 502 000");
    for private in ["http://wiki.internal", "http://intranet"] {
        assert!(curl(&gateway, private).ends_with(" 403"));
    }
    let seen = proxy.seen();
    let lines: Vec<_> = seen.iter().map(|seen| &seen.line).collect();
    assert_eq!(lines, ["GET http://docs.example/a?b", "CONNECT docs.example:443"]);
    assert!(seen.iter().all(|seen| seen.header("proxy-authorization") == Some("Basic bWU6cHc=")));
}

#[test]
fn allowed_hosts_read_as_people_type_them() {
    for (typed, read) in [
        (" GitHub.com ", "github.com"),
        ("db.example.:5432", "db.example:5432"),
        ("::1", "[::1]"),
        ("[::1]:80", "[::1]:80"),
    ] {
        assert_eq!(typed.parse::<AllowedHost>().unwrap().to_string(), read);
    }
    for bad in ["", "https://github.com", "a:0", "a:70000", "*.example.com", "a/b", "a b"] {
        assert!(bad.parse::<AllowedHost>().is_err(), "{bad}");
    }
}
