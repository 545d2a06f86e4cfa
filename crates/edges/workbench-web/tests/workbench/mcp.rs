//! MCP: every tool through the official client over both transports, and the protocol's edges.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use hotpod_testkit::workbench::{BUILDS, BUILT, SCOUTS, Workbench, ticket};
use hotpod_testkit::{Api, npm};
use serde_json::{Value, json};

use crate::scouts::{ends, once};
use crate::{each, has};

const READS: &str =
    "status attention report runs run board ticket board_diff sweep_preview scouts scout_show";
const WRITES: &str = "file_ticket send_back babysit requeue hold steer scout scout_file scout_stop scout_ask scout_steer";

/// A program that answers each line with a line.
struct Peer {
    child: Child,
    output: BufReader<ChildStdout>,
    called: BTreeSet<String>,
}

impl Peer {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self {
            output: BufReader::new(child.stdout.take().unwrap()),
            child,
            called: BTreeSet::new(),
        }
    }

    fn next(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn send(&mut self, line: impl std::fmt::Display) -> Value {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        self.next()
    }

    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.send(json!({ "name": name, "arguments": arguments }))
    }

    #[track_caller]
    fn read(&mut self, name: &str, arguments: Value) -> Value {
        let mut result = self.call(name, arguments);
        has(&result, json!({ "isError": false, "content": [{ "type": "text" }] }));
        let text: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(
            text.as_object().unwrap().len(),
            result["structuredContent"].as_object().unwrap().len()
        );
        self.called.insert(name.into());
        result["structuredContent"].take()
    }

    #[track_caller]
    fn write(&mut self, name: &str, note: &str, mut arguments: Value) -> Value {
        arguments["note"] = note.into();
        arguments["author"] = "assistant".into();
        self.read(name, arguments)
    }

    fn close(mut self) {
        drop(self.child.stdin.take());
        assert!(self.child.wait().unwrap().success());
    }
}

fn every_tool(connect: fn(&Workbench, &mut Command)) {
    let script = format!(
        "told Forever && await never\n{SCOUTS}told Idle && ! told Try && exit\ntold Try && await never\n{BUILDS}"
    );
    let bench = Workbench::start(&script, "pass", "");
    bench.file(&ticket("Works", BUILT, "none"));
    bench.file(&ticket("Idle", BUILT, "none"));
    let mut node = Command::new("node");
    connect(&bench, node.arg(npm::mcp_check().join("client.js")));
    let mut client = Peer::start(&mut node);
    let tools = client.next()["tools"].take();
    assert_eq!(each(&tools, "name"), format!("{READS} {WRITES}"));
    for tool in tools.as_array().unwrap() {
        let is_read = READS.split(' ').any(|name| tool["name"] == name);
        has(
            tool,
            json!({
                "description": "…", "annotations": { "readOnlyHint": is_read, "destructiveHint": false },
                "inputSchema": { "type": "object", "additionalProperties": false, "properties": { "project": { "type": "string", "minLength": 1, "description": "…" } } },
            }),
        );
    }
    has(
        &tools[4]["inputSchema"]["properties"],
        json!({ "run": { "type": "integer", "minimum": 1 }, "view": { "enum": ["detail", "files", "ledger", "turns"], "default": "detail" } }),
    );
    assert_eq!(
        [14, 19].map(|n| tools[n]["inputSchema"]["required"].clone()),
        [json!(["ticket", "note", "author"]), json!(["scout", "author", "project"])]
    );

    bench.reaches(2, "failed");
    let none = || json!({});
    let signed = "assistant via MCP";
    has(&client.read("status", none()), json!({ "admission": "enabled" }));
    assert_eq!(
        each(&client.read("attention", json!({ "project": bench.repo.path() }))["items"], "kind"),
        "pr_open failed"
    );
    has(
        &client.read("report", json!({ "since": "2h" })),
        json!({ "window": { "since": "2h" }, "shipped": { "failed": 1 } }),
    );
    has(
        &client.read("runs", json!({ "limit": 1, "project": "demo" })),
        json!({ "limit": 1, "rows": [{ "run": 2 }] }),
    );
    has(
        &client.read("run", json!({ "run": 1 })),
        json!({ "run": { "phase": "awaiting_merge_approval" } }),
    );
    for view in ["files", "ledger"] {
        assert_eq!(
            client.read("run", json!({ "run": 1, "view": view })),
            bench.get(&format!("/runs/1/{view}"))
        );
    }
    assert_eq!(
        each(&client.read("run", json!({ "run": 1, "view": "turns" }))["turns"], "role"),
        "implement review write"
    );
    assert_eq!(client.read("board", none())["columns"], bench.get("/board")["columns"]);
    has(&client.read("board_diff", none()), json!({ "differences": [] }));

    has(
        &client.write("file_ticket", "An idea", json!({ "body": ticket("Later", BUILT, "none") })),
        json!({ "ticket": "WB-3" }),
    );
    has(
        &client.read("ticket", json!({ "key": "WB-3" })),
        json!({ "column": "backlog", "current": { "author": signed }, "notes": [{ "note": "An idea", "author": signed }] }),
    );
    client.write("send_back", "Once more", json!({ "run": 1 }));
    bench.reaches(3, "awaiting_merge_approval");
    has(&client.write("babysit", "And again", json!({ "ticket": "WB-1" })), json!({ "run": 3 }));
    bench.reaches(4, "awaiting_merge_approval");
    assert_eq!(bench.get("/report")["notes"][0]["author"], signed);
    client.write("requeue", "Try harder", json!({ "ticket": "WB-2" }));
    bench.reaches(5, "working");
    has(
        &client.read("sweep_preview", none())["runs"],
        json!([{ "run": 5, "ticket": "WB-2", "action": "none", "strikes": 0, "reason": null }]),
    );
    client.write("steer", "Look here", json!({ "ticket": "WB-2", "hint": true, "now": false }));
    has(&bench.get("/tickets/WB-2")["steers"], json!([{ "kind": "hint", "author": signed }]));
    client.write("hold", "Enough", none());
    has(
        &bench.get("/holds")["rows"],
        json!([{ "actor": "operator", "note": "assistant via MCP: Enough" }]),
    );

    let first = || json!({ "project": "demo", "scout": 1 });
    client.write("scout", "Why?", json!({ "kind": "bug", "subject": "run:2", "swarm": 2, "minutes": 3, "lead": "implementer", "helper": "implementer" }));
    ends(&bench, 1, "done");
    has(
        &client.write("scout_file", "Do it", json!({ "scout": 1, "item": 1 })),
        json!({ "ticket": "WB-4" }),
    );
    has(
        &bench.get("/tickets/WB-4"),
        json!({ "column": "backlog", "notes": [{ "note": "Do it", "author": signed }] }),
    );
    client.write("scout_ask", "Sure?", first());
    ends(&bench, 1, "done");
    client.write("scout_steer", "Forever", json!({ "project": "demo", "scout": 1, "answers": 2 }));
    once(&bench, 1, |seen| seen["thread"][2]["consumed_by"].is_i64());
    client.write("scout_stop", "Too long", first());
    has(
        &client.read("scouts", json!({ "limit": 5 }))["scouts"],
        json!([{ "phase": "stopped", "reason": "stopped by assistant via MCP: Too long" }]),
    );
    assert_eq!(client.read("scout_show", first()), bench.get("/scouts/1"));
    assert_eq!(client.called.len(), tools.as_array().unwrap().len());

    has(
        &client.call("hold", json!({ "note": "x", "author": "a" })),
        json!({ "isError": true, "structuredContent": { "ok": false } }),
    );
    for (name, arguments, why) in [
        ("hold", json!({ "note": "x" }), "`author` must be given"),
        (
            "file_ticket",
            json!({ "body": "# x", "note": "x", "author": "a", "column": "ready" }),
            "takes no `column`",
        ),
        (
            "scout_stop",
            json!({ "project": "demo", "scout": 1, "author": "a" }),
            "`note` must be given",
        ),
        (
            "scout_ask",
            json!({ "scout": 1, "note": "x", "author": "a" }),
            "`project` must be given: the `status` tool lists the projects",
        ),
        ("run", json!({ "run": 0 }), "positive"),
        ("run", json!({ "run": 1, "view": "all" }), "one of detail"),
        ("run", json!({ "run": 99 }), "no such run"),
        ("ticket", json!({ "key": "WB-99" }), "no such ticket"),
        ("board", json!({ "project": "other" }), "no project is named other"),
    ] {
        has(
            &client.call(name, arguments),
            json!({ "isError": true, "content": [{ "text": format!("…{why}") }] }),
        );
    }
    has(
        &client.call("merge", json!({ "run": 4 })),
        json!({ "code": -32602, "message": "…status, attention" }),
    );
    client.close();
}

#[test]
fn the_official_client_calls_every_tool_over_http() {
    every_tool(|bench, node| _ = node.arg(format!("{}/mcp", bench.root.url)).arg(bench.root.key()));
}

#[test]
fn the_official_client_calls_every_tool_over_stdio() {
    every_tool(|bench, node| {
        node.arg("stdio").arg(bench.launchpad(&[]).get_program()).args(["workbench", "mcp"]);
        node.env("WORKBENCH_HOME", bench.path("home"))
            .env("LAUNCHPAD_HOME", bench.path("launchpad"));
    });
}

fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": "a", "method": method, "params": params })
}

#[test]
fn the_transport_refuses_in_order_and_keeps_no_session() {
    let mut bench = Workbench::unstarted();
    bench.variables.push(("WORKBENCH_SERVE__ACTIONS".into(), "false".into()));
    bench.restart();
    let root = &bench.root;
    let list = request("tools/list", json!({}));
    let anyone = Api::new(&root.url);
    let own_page = root.with_header("origin", &root.url);
    assert_eq!(
        (anyone.get("/mcp").status, anyone.post("/mcp", list.clone()).json),
        (401, json!({}))
    );
    own_page.post("/mcp", list.clone()).refused(403, "Origin");
    own_page.get("/mcp").refused(403, "Origin");
    for method in ["GET", "DELETE"] {
        assert_eq!(
            root.send(method, "/mcp", b"").refused(405, "POST").response.header("allow"),
            Some("POST")
        );
    }
    for (asked, given) in [("2025-03-26", "2025-03-26"), ("1999-01-01", "2025-11-25")] {
        let opened = root.post("/mcp", request("initialize", json!({ "protocolVersion": asked })));
        has(
            &opened.json,
            json!({ "jsonrpc": "2.0", "id": "a", "result": { "protocolVersion": given, "capabilities": { "tools": {} } } }),
        );
        assert_eq!(
            ["mcp-session-id", "content-type"].map(|name| opened.response.header(name)),
            [None, Some("application/json")]
        );
    }
    let notice = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    for unanswered in [notice.clone(), json!({ "jsonrpc": "2.0", "id": 1, "result": {} })] {
        let accepted = root.post("/mcp", unanswered);
        assert_eq!((accepted.status, accepted.response.body.len()), (202, 0));
    }
    let failed = |reply: hotpod_testkit::Reply| {
        (reply.status, reply.json["error"]["code"].as_i64().unwrap())
    };
    assert_eq!(
        failed(root.with_header("mcp-protocol-version", "1999-01-01").post("/mcp", list.clone())),
        (400, -32600)
    );
    assert_eq!(failed(root.send("POST", "/mcp", b"{")), (400, -32700));
    assert_eq!(
        failed(root.post("/mcp", json!({ "jsonrpc": "2.0", "id": null, "method": "ping" }))),
        (400, -32600)
    );
    assert_eq!(failed(root.post("/mcp", request("server/discover", json!({})))), (200, -32601));
    has(
        &root.post("/mcp", json!([notice, request("ping", json!({}))])).json,
        json!([{ "id": "a", "result": {} }]),
    );
    assert_eq!(each(&root.post("/mcp", list.clone()).json["result"]["tools"], "name"), READS);
    let hold = request(
        "tools/call",
        json!({ "name": "hold", "arguments": { "note": "x", "author": "a" } }),
    );
    assert_eq!(failed(root.post("/mcp", hold.clone())), (200, -32602));

    let mut stdio =
        Peer::start(bench.launchpad(&["workbench", "mcp"]).env_remove("WORKBENCH_SERVE__ACTIONS"));
    has(&stdio.send(&hold), json!({ "error": { "code": -32602 } }));
    has(
        &stdio.send(format!("{notice}\r\n\n{}", "x".repeat(3 << 20))),
        json!({ "id": null, "error": { "message": "…1024 KiB" } }),
    );
    let status = request("tools/call", json!({ "name": "status" }));
    bench.kill();
    has(&stdio.send(&status)["result"], json!({ "isError": true }));
    bench.restart();
    has(&stdio.send(&status)["result"], json!({ "isError": false }));
    stdio.close();
}

#[test]
fn a_sweep_is_previewed_and_several_projects_need_a_name() {
    let bench = Workbench::start(
        "await never",
        "pass",
        "[supervisor]\nheartbeat_stale_min = 0.0001\nstale_strikes = 1",
    );
    let call = |name: &str, arguments: Value| {
        bench
            .root
            .post("/mcp", request("tools/call", json!({ "name": name, "arguments": arguments })))
            .json["result"]
            .take()
    };
    bench.file(&ticket("Silent", BUILT, "none"));
    let swept = hotpod_testkit::eventually("a stale run", || {
        Some(call("sweep_preview", json!({}))["structuredContent"]["runs"][0].clone())
            .filter(|run| run["action"] == "fail")
    });
    has(&swept, json!({ "run": 1, "strikes": 1, "reason": "…no heartbeat" }));
    has(&bench.get("/status")["runs"], json!([{ "strikes": 0 }]));
    let other = hotpod_testkit::Repo::empty();
    other.commit(&[("README", "")]);
    crate::cli(&bench, &format!("project add {} --name=other", other.path().display()));
    assert_eq!(
        each(&call("status", json!({}))["structuredContent"]["projects"], "name"),
        "demo other"
    );
    has(
        &call("board", json!({})),
        json!({ "isError": true, "content": [{ "text": "…give `project`" }] }),
    );
    has(
        &call("status", json!({ "project": other.path() })),
        json!({ "structuredContent": { "runs": [] } }),
    );
}
