//! The machine's programs: found under home, or missed without blaming the entry.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::pod::{LAUNCHPAD, Pod, Ran};

const ORDINARY_USER: u32 = 60_123;

fn install(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}

fn succeed(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

/// Runs the gate from a private home that holds a toolchain, a version manager and a lone program.
fn gate_from_home(user: Option<u32>) -> Ran {
    let run = "set -ex; test \"$(greet) $(wave) $(nod)\" = 'hello wave nod'
        test -z \"$(find / -name credentials -not -path '/proc/*' -not -path '/usr/*' -not -path '/nix/*')\"";
    let pod = Pod::checked_by(
        json!({"run": run, "report": "exit-code", "tools": ["greet", "wave", "nod"]}),
        &[],
    );
    let home = pod.outside.path().join("home");
    let node = home.join(".nvm/versions/node/v1");
    let python = home.join(".pyenv/versions/3");
    install(&node.join("bin/greet"), "exec \"$(dirname \"$0\")/../lib/greeting\"");
    install(&node.join("lib/greeting"), "echo hello");
    install(&python.join("bin/wave"), "echo wave");
    install(&home.join(".pyenv/shims/wave"), "exit 127");
    install(&home.join(".pyenv/bin/pyenv"), &format!("echo {}/bin/$2", python.display()));
    install(&home.join(".local/bin/nod"), "echo nod");
    let others = [
        node.join("include/node"),
        python.join("bin/python3-config"),
        home.join(".local/include/node"),
    ];
    let secrets = [&home, &node.join("etc"), &home.join(".local/share"), &home.join(".local/bin")]
        .map(|dir| dir.join("credentials"));
    others.iter().chain(&secrets).for_each(|path| install(path, ""));

    // The programs that start the sandbox may lie where this user cannot reach.
    let launchpad = home.join(".local/bin/launchpad");
    succeed(Command::new("cp").arg(LAUNCHPAD).arg(&launchpad));
    let bubblewrap = which::which("bwrap").unwrap().canonicalize().unwrap();
    if user.is_some() && !bubblewrap.starts_with("/usr") {
        succeed(Command::new("cp").arg(&bubblewrap).arg(home.join(".local/bin")));
        let libraries =
            r#"mkdir "$1/.local/lib" && cp -P "$(dirname "$0")"/../lib/libcap.so* "$1/.local/lib""#;
        succeed(Command::new("sh").args(["-c", libraries]).arg(&bubblewrap).arg(&home));
    }
    fs::set_permissions(&home, Permissions::from_mode(0o700)).unwrap();
    let mut gate = pod.gate_command(launchpad, 1);
    let own = [node.join("bin"), home.join(".pyenv/shims"), home.join(".local/bin")];
    let path = std::env::var_os("PATH").unwrap();
    gate.env(
        "PATH",
        std::env::join_paths(own.into_iter().chain(std::env::split_paths(&path))).unwrap(),
    );
    gate.env("HOME", &home).env_remove("XDG_CONFIG_HOME");
    if let Some(user) = user {
        succeed(
            Command::new("chown").args(["-R", &format!("{user}:{user}")]).arg(pod.outside.path()),
        );
        gate.uid(user).gid(user);
    }
    pod.run(gate)
}

#[test]
fn tools_under_home_work_without_the_credentials_beside_them() {
    gate_from_home(None).passed();
    // Only root can test both kinds of user.
    if fs::metadata("/proc/self").unwrap().uid() == 0 {
        gate_from_home(Some(ORDINARY_USER)).passed();
    }
}

#[test]
fn a_missing_tool_is_the_machine_s_fault() {
    let cases = [
        (json!({"run": "no-such-runner --all"}), "need no-such-runner, and this machine has none"),
        (
            json!({"run": "true", "tools": ["node>=999"]}),
            "need node 999 or later, and this machine has `v",
        ),
        (json!({"run": "true", "setup": "exit 7"}), "`setup` failed on the base"),
    ];
    for (check, reason) in cases {
        Pod::checked_by(check, &[]).gate().blamed_the_machine(reason);
    }
    Pod::checked_by(json!({"run": "true", "report": "exit-code", "tools": {"node": ">=18"}}), &[])
        .gate()
        .passed();
}

#[test]
fn a_sandbox_that_cannot_start_gives_no_transcript_and_removes_the_last() {
    let pod = Pod::asserting("true");
    pod.gate().passed();
    let programs = pod.outside.path().join("programs");
    fs::create_dir(&programs).unwrap();
    std::os::unix::fs::symlink(which::which("git").unwrap(), programs.join("git")).unwrap();
    let gate = || {
        let mut gate = pod.gate_command(LAUNCHPAD, 1);
        gate.env("PATH", &programs);
        pod.run(gate)
    };
    gate().blamed_the_machine("Install the `bubblewrap` package");
    std::os::unix::fs::symlink("/bin/false", programs.join("bwrap")).unwrap();
    gate().blamed_the_machine("could not start");
}
