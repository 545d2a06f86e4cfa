//! `gate`, `commit` and `judge` on a real, small file system that has less and less room.

use std::fs;
use std::process::Command;

use hotpod_testkit::{Database, play};
use hotpod_testsite::Site;
use serde_json::json;

use crate::site::{User, noise};

/// What is left free, in KiB. The last is enough.
const ROOMS: [u32; 7] = [0, 16, 64, 256, 1024, 2048, 24_000];
const DISK_KIB: u32 = 32_768;

/// Runs `line` with each of the [`ROOMS`], on a copy of the user's folder. Its home and its
/// temporary files are on the same disk.
fn is_the_machine_s_fault_until_there_is_room(user: &User, line: &str) {
    let disk = tempfile::tempdir().unwrap();
    let script = r#"cp -a . "$TMPDIR/here" && cd "$TMPDIR/here" || exit 9
        head -c "$ROOM"K /dev/zero > ../room; cat /dev/zero > ../filler 2>/dev/null; rm ../room
        exec "$@""#;
    let launchpad = user.command(line);
    let mut codes = Vec::new();
    for room in ROOMS {
        let mut command = Command::new("bwrap");
        command.args(["--dev-bind", "/", "/", "--size", &(DISK_KIB << 10).to_string(), "--tmpfs"]);
        command.arg(disk.path()).args(["sh", "-c", script, "sh"]);
        command.arg(launchpad.get_program()).args(launchpad.get_args()).current_dir(&user.cwd);
        command.envs(launchpad.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("TMPDIR", disk.path()).env("LAUNCHPAD_HOME", disk.path().join("home"));
        let output = command.env("ROOM", room.to_string()).output().unwrap();
        let said = [output.stderr, output.stdout].concat();
        let said = String::from_utf8_lossy(&said);
        let code = output.status.code().unwrap();
        let names_the_cause =
            ["No space left", "is full", "out of room"].iter().any(|cause| said.contains(cause));
        let has_passed = code == 0 && !said.contains("fail");
        assert!(has_passed || (code == 3 && names_the_cause), "{line}, {room} KiB: {code}\n{said}");
        codes.push(code);
    }
    assert_eq!((codes.first(), codes.last()), (Some(&3), Some(&0)), "{line}");
}

#[test]
fn a_full_disk_is_never_the_entry_s_failure() {
    let site = Site::new(Database::Sqlite);
    let pod = play::pod("");
    // Like a compiler, it removes what it could not finish.
    let run = "head -c 3000000 /dev/zero > built || { rm built; false; }";
    let check = json!({"run": run, "report": "exit-code"}).to_string();
    pod.commit(&[(".launchpad/checks/round-1/check.json", &check)]);
    let round = play::launch(&site.creator, &pod, "steps");

    let mut agent = User::new(site.agent("agent"), "LAUNCHPAD_KEY");
    agent.enter("steps/1");
    agent.work("answer", noise(200_000));
    is_the_machine_s_fault_until_there_is_room(&agent, "gate");
    is_the_machine_s_fault_until_there_is_room(&agent, "commit steps/1 --no-deposit");

    agent.json("commit steps/1 --no-deposit");
    site.reach(&round, "buildDeadline");
    agent.json("reveal steps/1");
    if round.status() == "reveal" {
        site.reach(&round, "revealClosesAt");
    }
    let mut judge = User::new(site.agent("judge"), "LAUNCHPAD_KEY");
    judge.cwd.push("empty");
    fs::create_dir(&judge.cwd).unwrap();
    is_the_machine_s_fault_until_there_is_room(&judge, "judge steps/1 --dir desk");
}
