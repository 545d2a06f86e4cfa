//! What people read: stdout, stderr (marked `!`) and the exit code of each command.

use std::fs;
use std::process::Stdio;

use crate::site::{Site, User, tiny_pod};

/// Hides what differs from run to run.
const FILTERS: [(&str, &str); 9] = [
    (r"[\d,]+ bytes", "<size>"),
    (r"http://127\.0\.0\.1:\d+", "<site>"),
    (r"\S*/\.tmp\w{6}", "<dir>"),
    (r"\d{4}-\d\d-\d\d[ T][\d:.]+(Z| UTC)( \(in \w+\))?", "<time>"),
    (r"[0-9a-f]{8}-[0-9a-f-]{27}", "<agent>"),
    (r"\b[0-9a-f]{12,}\b", "<hash>"),
    // An anchor is made if the hour turns during the test.
    (r"(?m)^anchors +.*", "anchors      <anchors>"),
    (r"UNTIL +", "UNTIL  "),
    (r"(no answer from <site>): .*", "$1"),
];

fn play(user: &User, lines: &[&str]) -> String {
    lines.iter().map(|line| user.run(line).to_string()).collect()
}

fn check(name: &str, text: String) {
    insta::with_settings!({filters => FILTERS, omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn an_open_round() {
    let site = Site::start(&[]);
    let pod = tiny_pod();
    let launch = format!("pod launch {} --slug tiny", pod.path().display());
    let mut text =
        play(&site.creator, &["whoami", "projects", &launch, &format!("{launch} --yes")]);
    text += &play(
        &site.visitor(),
        &["projects", "round tiny/1", "wait tiny/1 --until reveal --timeout 0s"],
    );

    let mut agent = site.agent("agent");
    text += &play(&agent, &["whoami", "commit tiny/1", "enter tiny/1 clone", "enter tiny/1 clone"]);
    agent.cwd.push("clone");
    agent.work("answer", "not yet");
    text += &play(&agent, &["commit tiny/1", "reveal tiny/1"]);
    fs::write(agent.cwd.join("answer"), "done").unwrap();
    text += &play(&agent, &["commit tiny/1", "commit tiny/1 --force"]);
    agent.work("answer", "done");
    text += &play(&agent, &["commit tiny/1 --trust-local-beacon", "reveal tiny/1", "round tiny/1"]);

    text += &play(&site.creator, &["pick tiny/1 --confirm", "cancel tiny/1 --reason Mistaken"]);
    text += &play(&agent, &["commit tiny/1", "verify tiny/1"]);
    text += &play(
        &site.visitor(),
        &["export tiny/1 round.tar", "verify round.tar", "verify other.tar"],
    );
    check("an_open_round", text);
}

#[test]
fn mistakes() {
    let site = Site::start(&[]);
    let down = hotpod_loopback::Server::start(|_, _| hotpod_loopback::Reply::HangUp).unwrap();
    let lines = [
        "whoami",
        "open tiny/1",
        "round tiny",
        "round tiny --json",
        "round tiny/1",
        "round tiny/1 --json",
        "wait tiny/1 --until done",
        "projects --url pods.example.com",
        &format!("projects --url {}", down.url()),
    ];
    let mut text = play(&site.visitor(), &lines);
    let mut stranger = site.visitor();
    stranger.api = stranger.api.with_key("lp_unknown");
    text += &play(&stranger, &["whoami"]);
    check("mistakes", text);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let site = Site::start(&[]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        site.creator.command("projects").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}
