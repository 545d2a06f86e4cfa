//! Every route against every caller, and pages on other origins.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use hotpod_loopback::{Reply, Server};
use hotpod_testkit::workbench::Workbench;
use hotpod_testkit::{Api, output_of};
use serde_json::json;

use crate::has;

fn table() -> Vec<[String; 3]> {
    let rows = include_str!("access.txt").lines().filter(|line| !line.starts_with('#'));
    let row = |line: &str| {
        line.replace(" P/", " /projects/{project}/")
            .split(' ')
            .map(String::from)
            .collect::<Vec<_>>()
            .try_into()
            .unwrap()
    };
    rows.map(row).collect()
}

fn console(bench: &Workbench) -> Api {
    let code = bench.root.post("/login/code", json!({})).document()["code"].take();
    let anyone = Api::new(&bench.root.url);
    let token = anyone.post("/login", json!({ "code": code })).document()["token"].take();
    assert_eq!(anyone.post("/login", json!({ "code": code })).status, 401);
    anyone.with_key(token.as_str().unwrap())
}

#[test]
fn every_route_has_a_row_and_keeps_to_it() {
    let served: BTreeSet<_> = hotpod_workbench_web::routes()
        .iter()
        .map(|route| format!("{} {}", route.method, route.path))
        .collect();
    let listed = table().iter().map(|[method, path, _]| format!("{method} {path}")).collect();
    assert_eq!(
        served.symmetric_difference(&listed).collect::<Vec<_>>(),
        [""; 0],
        "access.txt and routes.rs disagree"
    );

    let mut bench = Workbench::start("true", "true", "[serve]\nconfig_edit = true");
    for is_on in [true, false] {
        if !is_on {
            bench.configure("true", "true", "");
            bench.variables.push(("WORKBENCH_SERVE__ACTIONS".into(), "false".into()));
            bench.restart();
        }
        let anyone = Api::new(&bench.root.url);
        let machine = &bench.root;
        let console = console(&bench);
        let strangers = [
            anyone.clone(),
            anyone.with_key(&machine.key()[1..]),
            anyone.with_header("authorization", &format!("Basic {}", machine.key())),
        ];
        for [method, path, gate] in table() {
            let path = path.replace("{project}", "demo").replace(['{', '}'], "");
            // A body that no route takes, so that a caller who gets through changes nothing.
            let call = |caller: &Api| {
                caller.with_header("if-match", "1").send(
                    &method,
                    &path,
                    if method == "GET" { b"" } else { b"[]" },
                )
            };
            let callers = strangers
                .iter()
                .map(|api| (api, gate == "anyone"))
                .chain([(&console, gate != "machine"), (machine, true)]);
            for (caller, is_let_in) in callers {
                let reply = call(caller);
                let is_off = reply.status == 404
                    && reply.json["error"].as_str().is_some_and(|error| error.contains(" off: "));
                assert_eq!(
                    (reply.status == 401 && reply.json == json!({})),
                    !is_let_in,
                    "{method} {path}: {}",
                    reply.json
                );
                assert_eq!(
                    is_off,
                    is_let_in && !is_on && ["actions", "config_edit"].contains(&gate.as_str()),
                    "{method} {path}"
                );
                assert_eq!(
                    ["cache-control", "access-control-allow-origin"]
                        .map(|name| reply.response.header(name)),
                    [Some("no-store"), None]
                );
            }
            call(&machine.with_header("origin", "https://elsewhere.example"))
                .refused(403, "Origin");
            call(&machine.with_header("host", "elsewhere.example")).refused(403, "Host");
        }
    }
}

#[test]
fn signing_out_or_in_again_revokes_that_token_for_good() {
    let mut bench = Workbench::unstarted();
    bench.variables.push(("WORKBENCH_SERVE__ACTIONS".into(), "false".into()));
    bench.restart();
    let [left, renewed, other] = [(); 3].map(|()| console(&bench));
    has(&left.post("/logout", json!({})).document(), json!({ "revoked": true }));
    has(&bench.root.post("/logout", json!({})).document(), json!({ "revoked": false }));
    assert_eq!(other.post("/login", json!({ "code": "stale" })).status, 401);
    let code = bench.root.post("/login/code", json!({})).document()["code"].take();
    renewed.post("/login", json!({ "code": code })).document();
    for _ in 0..2 {
        let status =
            |api: &Api| Api::new(&bench.root.url).with_key(api.key()).get("/status").status;
        assert_eq!([&left, &renewed, &other, &bench.root].map(status), [401, 401, 200, 200]);
        bench.restart();
    }
}

#[test]
fn the_token_names_the_actor_and_requests_are_bounded() {
    let mut bench = Workbench::start("true", "true", "");
    let console = console(&bench);
    bench.restart();
    let console = Api::new(&bench.root.url).with_key(console.key());
    let anyone = Api::new(&bench.root.url);
    console
        .post("/projects/demo/actions/hold", json!({ "note": "mine", "author": "operator" }))
        .document();
    bench.act("release-hold", json!({ "note": "mine", "author": "maintainer" }));
    has(&bench.get("/holds")["rows"], json!([{ "actor": "operator" }, { "actor": "maintainer" }]));

    bench
        .api
        .post("/actions/hold", json!({ "note": "x".repeat(1 << 20) }))
        .refused(413, "1024 KiB");
    bench
        .api
        .with_header("content-type", "text/plain")
        .post("/actions/hold", json!({ "note": "x" }))
        .refused(415, "application/json");
    bench
        .api
        .post("/actions/steer", json!({ "ticket": "WB-1", "note": "x", "now": "yes" }))
        .refused(400, "now");
    bench.api.post("/actions/merge", json!({ "run": 0 })).refused(400, "positive");
    bench.api.post("/actions/restart-daemon", json!({})).refused(404, "not found");
    bench.root.get("/runs").refused(404, "/projects/NAME");
    bench.root.get("/projects/..%2Fprojects%2Fdemo/status").refused(404, "host.toml");
    assert_eq!(anyone.get("/projects/unknown/status").status, 401);
    assert_eq!(
        bench.api.send("DELETE", "/status", b"").refused(405, "GET").response.header("allow"),
        Some("GET")
    );
    assert_eq!(anyone.get("/next.html?a=1").response.header("location"), Some("/?a=1"));
    let remote =
        bench.launchpad(&["autopilot", "--serve", "0.0.0.0:0", "--", "false"]).output().unwrap();
    assert!(
        remote.status.code() == Some(2)
            && String::from_utf8_lossy(&remote.stderr).contains("allow_remote")
    );
}

#[test]
fn a_page_on_another_origin_gets_nothing_even_with_the_token() {
    let bench = Workbench::start("true", "true", "");
    let script = format!(
        "const [url, token] = {};
         const headers = {{ authorization: `Bearer ${{token}}`, 'content-type': 'application/json' }};
         const body = JSON.stringify({{ note: location.port }});
         const read = (...request) => fetch(...request).then((answer) => answer.status, () => 'blocked');
         const tries = [read(url + '/status'), read(url + '/status', {{ headers }}), read(url + '/actions/hold', {{ method: 'POST', headers, body }})];
         Promise.all(tries).then((seen) => (document.body.textContent = 'Saw ' + seen.join(' ')));",
        json!([bench.api.url, bench.api.key()])
    );
    let page = || {
        let page = format!("<body><script>{script}</script>");
        Server::start(move |_, _| Reply::new(200, &[("content-type", "text/html")], &page)).unwrap()
    };
    let stranger = page();
    let listed = page();
    let registry = fs::read_to_string(bench.path("home/host.toml")).unwrap();
    fs::write(
        bench.path("home/host.toml"),
        registry.replace("[serve]", &format!("[serve]\norigins = ['{}']", listed.url())),
    )
    .unwrap();
    let visit = |page: &Server| {
        let mut chromium = Command::new("chromium");
        chromium.args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-first-run",
        ]);
        chromium.args([
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-proxy-server",
            "--virtual-time-budget=20000",
            "--dump-dom",
        ]);
        String::from_utf8(output_of(
            chromium
                .arg(format!("--user-data-dir={}", bench.path("browser").display()))
                .arg(page.url()),
        ))
        .unwrap()
    };
    assert!(visit(&stranger).contains("Saw blocked blocked blocked"));
    has(&bench.get("/holds")["rows"], json!([]));
    assert!(visit(&listed).contains("Saw 401 200 200"));
    let preflight = Api::new(&bench.root.url)
        .with_header("origin", &stranger.url())
        .send("OPTIONS", "/status", b"");
    assert_eq!(
        (preflight.status, preflight.response.header("access-control-allow-origin")),
        (403, None)
    );
}
