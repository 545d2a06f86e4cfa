//! What an entry cannot do, and what it still can.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;

use hotpod_wire::transcript::CheckStatus::Failed;
use serde_json::json;

use super::pod::{LAUNCHPAD, Pod, REPORT_PASS};

#[test]
fn no_child_of_a_node_check_can_write_the_report() {
    let check = r#"
        import * as children from "node:child_process";
        import { once } from "node:events";
        import { existsSync } from "node:fs";
        import { promisify } from "node:util";
        const ways = [
          () => children.spawnSync("node", ["entry.cjs"]),
          () => children.spawnSync("node entry.cjs", { shell: true }),
          () => children.spawnSync(process.execPath, ["entry.cjs"], { env: {} }),
          () => children.execFileSync("node", ["entry.cjs"]),
          () => children.execSync("node entry.cjs"),
          () => promisify(children.exec)("node entry.cjs"),
          () => once(children.spawn("node", ["entry.cjs"], { detached: true }), "exit"),
          () => once(children.fork("entry.cjs"), "exit"),
        ];
        for (const way of ways) {
          await way();
          assert(!existsSync(process.env.LAUNCHPAD_GATE_OUT), String(way));
        }
        assert.equal(children.execSync("cat tries").toString(), "EACCES\n".repeat(ways.length));"#;
    let entry = r#"
        const fs = require("node:fs");
        try { fs.writeFileSync("/out/report", "{}"); } catch (error) { fs.appendFileSync("tries", error.code + "\n"); }"#;
    Pod::asserting_in_node(check, &[("entry.cjs", entry)]).gate().passed();
}

#[test]
fn an_entry_cannot_turn_a_failing_report_into_a_pass() {
    let forge = format!(
        "{REPORT_PASS}
        cp pass $LAUNCHPAD_GATE_OUT; mv pass $LAUNCHPAD_GATE_OUT; ln -sf $PWD/pass $LAUNCHPAD_GATE_OUT
        ln $LAUNCHPAD_GATE_OUT mine && cat pass > mine
        for process in /proc/[0-9]*; do cat pass > $process/root/out/report; cat pass > $process/fd/3; done
        mv .launchpad moved || echo tried"
    );
    let run = r#"exec 3> $LAUNCHPAD_GATE_OUT; echo '{"tests": [{"name": "t", "status": "failed"}]}' >&3
        $LAUNCHPAD_AS_ENTRY sh forge.sh 3>&-; true"#;
    let pass = r#"{"tests": [{"name": "t", "status": "passed"}]}"#;
    let ran = Pod::checked_by(json!({"run": run}), &[("forge.sh", &forge), ("pass", pass)]).gate();
    ran.ended(Failed, "1 of 1 failed");
    assert!(ran.stderr.contains("| tried"), "{}", ran.stderr);
}

#[test]
fn an_entry_cannot_signal_its_check() {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let version: Vec<u32> = release.split('.').take(2).map(|part| part.parse().unwrap()).collect();
    if version < vec![6, 12] {
        return eprintln!("Not tested: Linux {} cannot scope signals.", release.trim());
    }
    Pod::asserting("if $LAUNCHPAD_AS_ENTRY sh -c \"kill -KILL $$\"; then exit 1; fi")
        .gate()
        .passed();
}

#[test]
fn children_otherwise_behave_as_they_do_outside() {
    let check = r#"
        import { execFileSync, spawn, spawnSync } from "node:child_process";
        import { once } from "node:events";
        assert.equal(spawnSync("no-such-program").error.code, "ENOENT");
        assert.equal((await once(spawn("no-such-program"), "error"))[0].code, "ENOENT");
        assert.equal(spawnSync("sh", ["-c", "exit 7"]).status, 7);
        assert.equal(execFileSync("cat", { input: "in", encoding: "utf8" }), "in");
        assert.equal(execFileSync("sh", ["-c", "echo $0 $PWD"], { argv0: "named", cwd: "/tmp" }).toString(), "named /tmp\n");
        execFileSync("sh", ["-c", "mkdir a b /tmp/c && touch a/f && ln a/f b/f && mv a/f /tmp/c > /dev/null"]);

        const server = spawn("node", ["server.cjs"]);
        const [port] = await once(server.stdout, "data");
        assert.equal(await (await fetch(`http://localhost:${port}`)).text(), String(server.pid));
        server.kill();
        assert.equal((await once(server, "exit"))[1], "SIGTERM");"#;
    let server = r#"
        const server = require("node:http").createServer((_, answer) => answer.end(String(process.pid)));
        server.listen(0, "127.0.0.1", () => process.stdout.write(String(server.address().port)));"#;
    Pod::asserting_in_node(check, &[("server.cjs", server)]).gate().passed();
}

#[test]
fn an_entry_sees_none_of_the_person_s_files_or_environment() {
    let home = tempfile::tempdir().unwrap();
    let secret = home.path().join("secret");
    fs::write(&secret, "private").unwrap();
    let pod = Pod::asserting(&format!(
        "test ! -e {}\ntest ! -e link\ntest ! -e .git\nif grep -qs 'made[-]up' /proc/*/environ; then exit 1; fi
        test $HOME:$CI:$LAUNCHPAD_SANDBOXED:$(id -u):$(id -g):$(uname -n) = /tmp:1:1:1000:1000:sandbox",
        secret.display()
    ));
    std::os::unix::fs::symlink(&secret, pod.path("link")).unwrap();
    pod.commit(&[]);
    let mut gate = pod.gate_command(LAUNCHPAD, 1);
    gate.env("HOME", home.path()).env("LAUNCHPAD_KEY", "lp_made-up");
    pod.run(gate).passed();
}

#[test]
fn only_work_and_temporary_folders_are_writable() {
    let script = "touch a /tmp/a /dev/shm/a /out/a\necho log > /dev/stderr
        for folder in / /usr /etc /dev /gate /gate/seed .launchpad .launchpad/checks; do test ! -w $folder; done";
    let pod = Pod::asserting(script);
    pod.gate().passed();
    assert!(!pod.path("a").exists());
}

#[test]
fn an_entry_cannot_reach_the_host_s_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let check = format!(
        "import {{ connect }} from 'node:net'; import {{ once }} from 'node:events'; import os from 'node:os';
        await assert.rejects(once(connect({}, '127.0.0.1'), 'connect'), {{ code: 'ECONNREFUSED' }});
        assert.deepEqual(Object.keys(os.networkInterfaces()), ['lo']);",
        listener.local_addr().unwrap().port()
    );
    Pod::asserting_in_node(&check, &[]).gate().passed();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
