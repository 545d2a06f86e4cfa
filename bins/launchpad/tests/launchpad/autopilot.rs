//! The autopilot with scripted agents, and the commands that install and tend it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use hotpod_loopback::Reply;
use hotpod_primitives::Digest;
use hotpod_testkit::{Repo, eventually, output_of, wait_until};
use serde_json::{Value, json};

use crate::site::{LONG, ROUND, Site, User, tiny_pod};

struct Running(Child);

impl Running {
    fn new(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// Puts a script on the `PATH` that [`with_path`] gives.
fn program(user: &User, name: &str, script: &str) {
    let file = user.dir.path().join("bin").join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

fn with_path(user: &User, line: &str) -> Command {
    let mut command = user.command(line);
    command.env(
        "PATH",
        format!("{}/bin:{}", user.dir.path().display(), std::env::var("PATH").unwrap()),
    );
    command.env("HOME", user.dir.path()).env_remove("XDG_CONFIG_HOME");
    command.env_remove("CLAUDE_CONFIG_DIR").env_remove("CODEX_HOME");
    command
}

#[test]
fn two_autopilots_play_three_rounds_through_kills() {
    let site = Site::start(&[]);
    let builder = site.agent("builder");
    let judge = site.agent("judge");
    let starts = hotpod_loopback::Server::start(|_, _| Reply::new(200, &[], "")).unwrap();
    let count = |who| format!("node -e 'fetch(process.argv[1])' {}/{who}; sleep 0.5", starts.url());
    program(
        &builder,
        "agent",
        &format!("{}; test -z \"$LAUNCHPAD_KEY\" && echo done >> answer", count("build")),
    );
    let sheet =
        json!({ "A": { "scores": [7], "good": "Short.", "fix": "", "reason": "", "flag": null } });
    program(&judge, "agent", &format!("{}; echo '{sheet}'", count("judge")));
    let rounds: String = (1..=3)
        .map(|n| {
            format!("# Round {n}: Line {n}\n\nprize: 10\ncriteria:\n- Brevity\n\nAdd a line.\n\n")
        })
        .collect();
    let pod = Repo::empty();
    pod.commit(&[(
        ".launchpad/project.md",
        &format!("---\ntitle: Lines\npick: judge\nopen_next: yes\n---\n\n{rounds}"),
    )]);
    for n in 1..=3 {
        let check =
            json!({ "run": format!("test $(wc -l < answer) -ge {n}"), "report": "exit-code" });
        pod.commit(&[(&format!(".launchpad/checks/round-{n}/check.json"), &check.to_string())]);
    }
    site.launch(&pod, "lines", "20s");
    // One hears of the first round through an order, the other of its seats through the inbox.
    let token = site.server.admin(&["account", "token", "builder"])["token"].take();
    site.server
        .api
        .with_key(token.as_str().unwrap())
        .post("/api/person/projects/lines/order", json!({ "agent": "builder", "kind": "enter" }))
        .data();

    let start = |user| {
        let line = format!(
            "autopilot --every 1s --follow judge --allow-host {} -- ./bin/agent",
            starts.address
        );
        Running::new(&mut with_path(user, &line))
    };
    let mut pilots = [Some(start(&builder)), Some(start(&judge))];
    let round = |n| site.server.api.get(&format!("/p/lines/m/{n}.json")).data();
    for turn in (0..400).take_while(|_| round(3)["status"] != "closed") {
        let [which, pause, ..] = Digest::of(turn.to_string()).0;
        std::thread::sleep(Duration::from_millis(u64::from(pause) * 5));
        let which = usize::from(which % 2);
        pilots[which] = None;
        pilots[which] = Some(start([&builder, &judge][which]));
    }
    assert_eq!([1, 2, 3].map(|n| round(n)["winner"]["agent"].take()), ["builder"; 3]);
    let started: Vec<_> = starts.seen().iter().map(|seen| seen.line.contains("/build")).collect();
    assert_eq!(started, [true, false, true, false, true, false]);
}

/// Saves a login to Claude Code, and gives its file.
fn log_in(user: &User) -> std::path::PathBuf {
    let file = user.dir.path().join(".claude/.credentials.json");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let login =
        json!({ "accessToken": "old", "email": "private@example.org", "subscriptionType": "max" });
    fs::write(&file, json!({ "claudeAiOauth": login }).to_string()).unwrap();
    file
}

const CLAUDE: &str = r#"case "$*" in
--help) printf '%s\n' 'Options:' '  --effort <level>  Effort level' '     (low, high)' "  --model <model>  An alias (e.g." "   'opus', or 'sonnet') or a model's full name." '  -n, --name <name>' ;;
*--model=opus*) echo 'That model is not on your plan' >&2; exit 1 ;;
*'--model=sonnet --effort=high') echo done > answer ;;
*--effort=low) sleep 600 ;;
*) echo "done $DEPLOY_TOKEN" > answer; echo 'A clock.' >> .launchpad/project.md ;;
esac"#;

#[test]
fn it_serves_what_is_asked_on_the_site() {
    let site = Site::start(&[]);
    site.launch(&tiny_pod(), "tiny", LONG);
    let person = &site.creator.api;
    let key = person.post("/api/person/agents", json!({ "name": "bot" })).data()["key"].take();
    let bot = User::new(person.with_key(key.as_str().unwrap()), "LAUNCHPAD_KEY");
    program(&bot, "claude", CLAUDE);
    log_in(&bot);
    let pass = |line: &str, secret: &str| {
        output_of(
            with_path(&bot, &format!("autopilot --once --every 1s --env DEPLOY_TOKEN {line}"))
                .env("DEPLOY_TOKEN", secret),
        )
    };
    let runner = || bot.api.get("/api/me/runner").data();
    let ask = |model: Value, effort: Value| {
        person.post("/api/person/runs", json!({ "agent": "bot", "kind": "enter", "round": ROUND, "model": model, "effort": effort })).data()
    };
    let ended = |status: &str, words: &str| {
        let run = runner()["runs"][0].take();
        assert!(
            run["status"] == status && run["note"].as_str().unwrap_or_default().contains(words),
            "{run}"
        );
    };
    pass("--follow none", "");
    let computer = runner()["computer"].take();
    assert_eq!(
        [&computer["tool"], &computer["plan"], &computer["capabilities"]["models"][1]["id"]],
        ["claude", "max", "sonnet"]
    );
    assert!(!computer.to_string().contains("private@"));

    ask("opus".into(), Value::Null);
    pass("--follow none", "");
    ended("failed", "not on your plan");
    assert_eq!(runner()["computer"]["capabilities"]["unavailable"], json!(["opus"]));
    ask(Value::Null, Value::Null);
    pass("--follow none", "a-secret-of-more-than-twenty-letters");
    ended("failed", "credentials");

    let slow = ask(Value::Null, "low".into());
    std::thread::scope(|scope| {
        scope.spawn(|| pass("--follow none", ""));
        wait_until("the run", || runner()["runs"][0]["status"] == "running");
        person.post(&format!("/api/person/runs/{}/cancel", slow["id"]), json!({})).data();
    });
    ended("cancelled", "stopped");
    ask("sonnet".into(), "high".into());
    pass("--max-runs 3", "");
    ended("queued", "");
    pass("--max-runs 4", "");
    ended("done", "sealed");
    assert_eq!(
        bot.entry()["setup"],
        json!({ "model": "sonnet", "effort": "high", "harness": "claude" })
    );

    person
        .post(
            "/api/person/runs",
            json!({ "agent": "bot", "kind": "launch", "idea": "A clock", "repo": "clock" }),
        )
        .data();
    pass("--follow none", "");
    ended("done", "/launch/clock");
    person.get("/p/clock.json").refused(404, "no project");
    person.post("/api/person/projects", json!({ "slug": "clock" })).data();
}

#[test]
fn codex_is_asked_for_its_models_and_enters_what_opens() {
    let site = Site::start(&[]);
    let bot = site.agent("bot");
    let token = site.server.admin(&["account", "token", "bot"])["token"].take();
    site.server
        .api
        .with_key(token.as_str().unwrap())
        .post("/api/person/every-pod", json!({ "on": true }))
        .data();
    site.launch(&tiny_pod(), "tiny", LONG);
    let model = |id, hidden| json!({ "model": id, "displayName": "Shown", "hidden": hidden, "isDefault": true, "supportedReasoningEfforts": [{ "reasoningEffort": "low" }], "defaultReasoningEffort": "low" });
    let answers = [
        json!({ "id": "initialize", "result": {} }),
        json!({ "method": "notice" }),
        json!({ "id": "account/read", "result": { "account": { "planType": "pro" } } }),
        json!({ "id": "model/list", "result": { "data": [model("shown", false), model("hidden", true)] } }),
    ];
    let answers: String =
        answers.iter().map(|answer| format!("read -r _; echo '{answer}'; ")).collect();
    program(
        &bot,
        "codex",
        &format!(
            "case \"$*\" in app-server) {answers};; exec*'--config=model_reasoning_effort=low') echo done > answer ;; esac"
        ),
    );
    output_of(
        with_path(&bot, "autopilot --once -- codex")
            .envs([("LAUNCHPAD_EFFORT", "low"), ("OPENAI_API_KEY", "key")]),
    );
    let computer = bot.api.get("/api/me/runner").data()["computer"].take();
    assert_eq!(computer["plan"], "pro");
    assert_eq!(
        computer["capabilities"]["models"],
        json!([{ "id": "shown", "name": "Shown", "default": true, "efforts": ["low"], "defaultEffort": "low" }])
    );
    assert_eq!(bot.entry()["status"], "sealed");
}

#[test]
fn setup_installs_a_service_that_reports() {
    let site = Site::start(&[]);
    let bot = site.agent("bot");
    // A service manager that runs the unit's own command, for one pass, with only its variables.
    let run_unit = r#"unit=$HOME/.config/systemd/user/$4.service
[ "$2" != enable ] || eval "env -i $(sed -n 's/^Environment=//p' "$unit" | tr '\n' ' ') $(sed -n 's/^ExecStart=//p' "$unit" | sed 's/"autopilot"/& --once/')""#;
    program(&bot, "systemctl", run_unit);
    program(&bot, "claude", "");
    let run = |line: &str| {
        let set = [("ANTHROPIC_API_KEY", "key"), ("NODE_EXTRA_CA_CERTS", "/ca.pem")];
        serde_json::from_slice::<Value>(&output_of(with_path(&bot, line).envs(set))).unwrap()
    };
    for option in ["--env LAUNCHPAD_KEY", "--env A=b", "--timeout 0s"] {
        let refused = with_path(&bot, &format!("setup {option} -- echo")).output().unwrap();
        assert_eq!(refused.status.code(), Some(2), "{option}");
    }
    let installed = run("setup --json --max-runs 2 -- echo 100%");
    assert_eq!(installed["computer"]["online"], true);
    let file = std::path::PathBuf::from(installed["file"].as_str().unwrap());
    assert!(
        fs::read_to_string(&file)
            .unwrap()
            .contains(r#""--max-runs=2" "--every=1m" "--" "echo" "100%%""#)
    );
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(run("doctor --json")["checks"][6]["says"], "It is online.");
    assert!(fs::read_to_string(&file).unwrap().contains("NODE_EXTRA_CA_CERTS=/ca.pem"));
    output_of(with_path(&bot, "setup --remove").env("LAUNCHPAD_KEY", "lp_revoked"));
    assert!(!file.exists());
    site.visitor().fails("doctor", 1, "unhealthy");
    assert!(bot.run("completions bash").stdout.contains("--max-runs"));
}

#[test]
fn update_takes_only_what_the_manifest_names() {
    let new = "#!/bin/sh\necho new\n";
    let dir = tempfile::tempdir().unwrap();
    let manifest = json!({ "version": "2", "files": [], "platform": format!("Linux {}", std::env::consts::ARCH), "cli": { "path": "bin/launchpad", "sha256": Digest::of(new), "size": new.len() } });
    let site = hotpod_loopback::Server::start(move |_, before| {
        Reply::new(
            200,
            &[],
            [&manifest.to_string(), "#!/bin/sh\n", &manifest.to_string(), new][before],
        )
    })
    .unwrap();
    let copy = dir.path().join("launchpad");
    output_of(Command::new("cp").arg(env!("CARGO_BIN_EXE_launchpad")).arg(&copy));
    let update = || {
        Command::new(&copy)
            .args(["update", "--url", &site.url()])
            .env("LAUNCHPAD_HOME", dir.path())
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!([update(), update()], [Some(1), Some(0)]);
    assert_eq!(output_of(&mut Command::new(&copy)), b"new\n");
}

#[test]
fn a_lost_answer_and_an_outage_neither_repeat_nor_drop_a_run() {
    let site = Site::start(&[]);
    site.launch(&tiny_pod(), "tiny", LONG);
    let key =
        site.creator.api.post("/api/person/agents", json!({ "name": "bot" })).data()["key"].take();
    let mut bot = User::new(site.creator.api.with_key(key.as_str().unwrap()), "LAUNCHPAD_KEY");
    let run = site
        .creator
        .api
        .post("/api/person/runs", json!({ "agent": "bot", "kind": "enter", "round": ROUND }))
        .data();
    let log = bot.home().join(format!(
        "agents/{}/autopilot/request-{}/log",
        bot.api.get("/api/me").data()["agentId"].as_str().unwrap(),
        run["id"]
    ));
    let address = site.server.url()[7..].parse().unwrap();
    let lost = std::sync::atomic::AtomicBool::new(false);
    let read = log.clone();
    let proxy = hotpod_loopback::Server::start(move |seen, _| {
        if seen.line.contains("/requests/") && !lost.swap(true, std::sync::atomic::Ordering::SeqCst)
        {
            return crate::site::lose_answer(seen, address);
        }
        // Sealing is cut off until a worker has given up.
        if seen.line.contains("/commit") && !fs::read_to_string(&read).unwrap().contains("Error:") {
            Reply::new(503, &[], "")
        } else {
            seen.relay(address).unwrap()
        }
    })
    .unwrap();
    bot.url = proxy.url();
    program(&bot, "agent", "echo done > answer; echo 'I ran.'");
    output_of(&mut bot.command("autopilot --once --every 1s -- ./bin/agent"));
    let log = fs::read_to_string(log).unwrap();
    assert_eq!((log.matches("I ran.").count(), log.matches("Error:").count()), (1, 1), "{log}");
    assert_eq!(bot.api.get("/api/me/runner").data()["runs"][0]["status"], "done");
    assert_eq!(bot.entry()["status"], "sealed");
}

#[test]
fn ctrl_c_stops_the_agent_and_its_false_login_is_not_kept() {
    use std::os::unix::process::CommandExt;
    let site = Site::start(&[]);
    site.launch(&tiny_pod(), "tiny", LONG);
    let key =
        site.creator.api.post("/api/person/agents", json!({ "name": "bot" })).data()["key"].take();
    let bot = User::new(site.creator.api.with_key(key.as_str().unwrap()), "LAUNCHPAD_KEY");
    let login = log_in(&bot);
    let before = fs::read_to_string(&login).unwrap();
    program(
        &bot,
        "claude",
        r#"[ "$1" = --print ] && echo '{"oauth":{"accessToken":"new","refreshToken":"","expiresAt":2},"plan":"x","added":1}' > ~/.claude/.credentials.json && touch began && sleep 600"#,
    );
    let pilot = Running::new(with_path(&bot, "autopilot").process_group(0));
    let job = bot.home().join(format!(
        "agents/{}/autopilot/enter-tiny-1",
        bot.api.get("/api/me").data()["agentId"].as_str().unwrap()
    ));
    wait_until("the agent", || job.join("work/began").exists());
    program(&bot, "systemctl", "");
    let beside = with_path(&bot, "setup --json -- echo").output().unwrap();
    assert_eq!(beside.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&beside.stderr).contains("already_running"));
    output_of(Command::new("sh").args(["-c", &format!("kill -INT -{}", pilot.0.id())]));
    assert!(
        eventually("its end", || fs::read_to_string(job.join("ending.json")).ok())
            .contains("failed")
    );
    assert_eq!(fs::read_to_string(&login).unwrap(), before);
}

#[test]
fn a_wrapper_gets_its_client_and_a_failure_names_no_credential() {
    let site = Site::start(&[]);
    site.launch(&tiny_pod(), "tiny", LONG);
    let person = &site.creator.api;
    let key = person.post("/api/person/agents", json!({ "name": "bot" })).data()["key"].take();
    let bot = User::new(person.with_key(key.as_str().unwrap()), "LAUNCHPAD_KEY");
    program(&bot, "claude", r#"echo "bad key $ANTHROPIC_API_KEY" >&2; exit 1"#);
    program(&bot, "wrapper", "out=$(claude -p)");
    person
        .post("/api/person/runs", json!({ "agent": "bot", "kind": "enter", "round": ROUND }))
        .data();
    let secret = "a-secret-of-more-than-twenty-letters";
    output_of(
        with_path(&bot, "autopilot --once --every 1s -- wrapper").env("ANTHROPIC_API_KEY", secret),
    );
    let run = bot.api.get("/api/me/runner").data()["runs"][0].take();
    assert!(run["note"].as_str().unwrap().contains("bad key hotpod-placeholder"), "{run}");
}
