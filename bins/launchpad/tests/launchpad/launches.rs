//! What `pod launch` publishes, and what it will not.

use std::fs;
use std::io::Read;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use hotpod_loopback::Reply;
use hotpod_testkit::{Repo, eventually, output_of};

use crate::site::{LONG, Site, lose_answer, noise, tiny_pod};

fn launch(pod: &Repo, rest: &str) -> String {
    format!("pod launch {}{rest}", pod.path().display())
}

#[test]
fn nothing_is_pushed_until_the_pod_is_sound_and_the_person_agrees() {
    let site = Site::start(&[]);
    let pod = tiny_pod();
    let proxy = site.proxy(|_, _| None);
    let options = format!(" --slug tiny --url {}", proxy.url());
    site.creator.fails(&launch(&pod, &options), 2, "usage");
    site.creator.fails(&launch(&pod, &format!("{options} --yes --build 1s")), 2, "usage");
    site.creator.fails(
        &launch(&pod, &format!("/.launchpad{options} --yes")),
        1,
        "not_a_repository",
    );
    let agreed = launch(&pod, &format!("{options} --yes"));
    fs::remove_file(pod.path().join(".launchpad/checks/round-1/check.json")).unwrap();
    site.creator.fails(&agreed, 1, "uncommitted");
    pod.commit(&[]);
    site.creator.fails(&agreed, 1, "invalid_checks");
    pod.commit(&[(
        ".launchpad/checks/round-1/check.json",
        r#"{"run": "true", "protected": ["tests"]}"#,
    )]);
    site.creator.fails(&agreed, 1, "invalid_pod");
    pod.commit(&[(".launchpad/project.md", "No front matter")]);
    site.creator.fails(&agreed, 1, "invalid_pod");
    assert!(proxy.seen().iter().all(|seen| !seen.line.contains("/git/")));
}

#[test]
fn a_slug_in_use_is_refused_before_its_branch_can_move() {
    let site = Site::start(&[]);
    let pod = tiny_pod();
    let launched = pod.git(&["rev-parse", "HEAD"]);
    site.launch(&pod, "tiny", LONG);
    pod.commit(&[("private", "not for this pod")]);
    site.creator.fails(&launch(&pod, " --slug Tiny --yes"), 1, "slug_taken");
    let clone = Repo::clone_of(&format!("{}/git/tiny.git", site.server.url()));
    assert_eq!(clone.git(&["rev-parse", "HEAD"]), launched);
}

#[test]
fn a_launch_whose_answer_is_lost_still_succeeds() {
    let site = Site::start(&[]);
    let deaf = site.proxy(|seen, site| {
        (seen.line == "POST /api/person/projects").then(|| lose_answer(seen, site))
    });
    let launched = site
        .creator
        .json(&launch(&tiny_pod(), &format!(" --slug tiny --yes --url {}", deaf.url())));
    assert_eq!(launched["currentRound"]["status"], "open");
}

#[test]
fn waiting_outlasts_a_restart_of_the_site() {
    let mut site = Site::start(&[]);
    site.launch(&tiny_pod(), "tiny", LONG);
    let mut command = site.visitor().command("wait tiny/1 --until closed");
    let piped = std::process::Stdio::piped;
    let mut child = command.current_dir("/").stdout(piped()).stderr(piped()).spawn().unwrap();
    child.stderr.as_mut().unwrap().read_exact(&mut [0; "Waiting".len()]).unwrap();
    site.server.restart();
    site.creator.json("cancel tiny/1 --reason Mistaken");
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && String::from_utf8(output.stdout).unwrap().contains("Mistaken")
    );
}

#[test]
fn a_broken_clone_is_worth_retrying_and_leaves_no_folder() {
    let (site, agent) = Site::with_entrant(&[]);
    let cut = site.proxy(|seen, _| seen.line.contains("/git/").then_some(Reply::HangUp));
    agent.fails(&format!("enter tiny/1 again --url {}", cut.url()), 3, "git");
    assert!(!agent.cwd.join("again").exists());
}

#[test]
fn a_signal_to_its_group_ends_the_push_too() {
    let site = Site::start(&[]);
    let pod = tiny_pod();
    let git = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = site.creator.command(&launch(&pod, " --slug tiny --yes --json"));
    // Git alone is sent to a server that never answers.
    let elsewhere = format!("url.http://{}.insteadOf", git.local_addr().unwrap());
    pod.git(&["config", &elsewhere, site.server.url()]);
    let mut child = command.process_group(0).spawn().unwrap();
    git.set_nonblocking(true).unwrap();
    let (mut pushing, _) = eventually("the push", || git.accept().ok());
    pushing.set_nonblocking(false).unwrap();
    // Not INT, which a job in the background inherits as ignored.
    output_of(Command::new("sh").args(["-c", &format!("kill -s TERM -- -{}", child.id())]));
    assert_eq!(child.wait().unwrap().code(), None);
    pushing.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    pushing.read_to_end(&mut Vec::new()).expect("git has hung up");
}

#[test]
fn a_large_pod_reaches_a_site_on_this_machine_whatever_proxy_is_set() {
    let site = Site::start(&[]);
    let pod = tiny_pod();
    // Over git's buffer, so that the push is sent in chunks.
    fs::write(pod.path().join("noise"), noise(2_000_000)).unwrap();
    pod.commit(&[]);
    let proxy = hotpod_loopback::Server::start(|_, _| Reply::HangUp).unwrap();
    output_of(
        site.creator.command(&launch(&pod, " --slug tiny -y")).env("http_proxy", proxy.url()),
    );
    assert!(proxy.seen().is_empty());
    let mut agent = site.agent("agent");
    agent.enter("tiny/1");
    assert!(fs::read(agent.cwd.join("noise")).unwrap() == noise(2_000_000));
    assert!(!fs::read_to_string(agent.cwd.join(".git/config")).unwrap().contains(agent.api.key()));
}
