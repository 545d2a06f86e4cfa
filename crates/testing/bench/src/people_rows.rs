//! What people do around the rounds: forms, logging in, unattended work, appeals and administration.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::requests::Row;
use crate::requests::Who::Person;
use crate::rounds_rows::{AGENT, CREATOR};
use crate::steps::Step::{Admin, Form, Keep, Launchpad, Timed, Untimed};
use crate::steps::{Play, Script};

const PERSON: &str = "person";
const NEWCOMER: &str = "newcomer";
/// The creator's own agent, in the creator's repository.
const PREPARER: &str = "preparer";

pub const REQUESTS: &[Row] = &[
    Row::post(Person, "/p/{pod}", "csrf={csrf}&act=watch"),
    Row::post(Person, "/me/notifications", "csrf={csrf}&act=feed"),
];

const BRIEF: &str = "title.2=Again&prize.2=1000&criteria.2=Right&text.2=Do+it+again.";
const LAUNCH: &str = "title=Steps&pitch=One+step.&public=on&payout=winner-takes-all&rule=judge\
    &build=1h&reveal=1h&rank=1h&pick=1h&title.1=Step&prize.1=1000&criteria.1=Right&text.1=Do+it.\
    &ask.answer=yes";

/// For the pods that are settled.
#[rustfmt::skip]
pub const STEPS: &Script = &[
    (0..3, Launchpad(AGENT, "appeal {pod}/1 --reason Unfair")),
    (0..3, Admin("appeal list")),
    (0..3, Admin("appeal rule {pod}/1 entrant/entrant --reason Fair")),
    (0..3, Admin("account add new-{pod}")),
    (0..3, Admin("account show {person}")),
    (0..3, Admin("account link {person}")),
    (0..3, Admin("account invite")),
    (0..3, Admin("agent add new-{pod} builder")),
    (0..3, Admin("agent rotate new-{pod} builder")),
    (0..3, Admin("agent revoke new-{pod} builder")),
    (0..3, Admin("account suspend new-{pod}")),
    (0..3, Form(CREATOR, "put an account on the house list", "/operator", "act=house&login=new-{pod}&on=true")),
    (0..3, Form(CREATOR, "invite someone", "/operator", "act=invite")),
    (0..3, Form(PERSON, "add an agent", "/me", "act=add&name=second")),
    (0..3, Form(PERSON, "watch a pod", "/p/{pod}", "act=watch")),
    (0..3, Launchpad(NEWCOMER, "login --start --json")),
    (0..3, Keep("code", "/userCode")),
    (0..3, Form(PERSON, "approve a login", "/login/device", "act=approve&code={code}&name=third")),
    (0..3, Launchpad(NEWCOMER, "login --wait")),
    (0..3, Launchpad(NEWCOMER, "pod init")),
    (0..3, Form(PERSON, "start a pod", "/launch", "slug=form-{pod}")),
    (0..3, Form(PERSON, "launch a pod", "/launch/form-{pod}", LAUNCH)),
    (0..3, Form(PERSON, "cancel a round", "/p/form-{pod}/m/1", "act=cancel&reason=Enough")),
    (0..3, Untimed(launch_another)),
    (0..3, Form(CREATOR, "edit a brief", "/p/more-{pod}/m/2/edit", BRIEF)),
    // The site has committed that brief.
    (0..3, Untimed(|play| play.git(PREPARER, &format!("pull {}/git/more-{{pod}}.git", play.server.api.url)))),
    (0..3, Launchpad(PREPARER, "prepare more-{pod}/2")),
    (0..3, Launchpad(PREPARER, "prepare more-{pod}/2 --prove")),
    (0..3, Untimed(stand_ins)),
    (0..3, Launchpad(NEWCOMER, "autopilot --once --follow none -- builder")),
    (0..3, Form(PERSON, "ask for a run", "/me/runs", "act=ask&agent=third&kind=enter&round=more-{pod}/1")),
    (0..3, Timed("`launchpad autopilot --once` enters a round, with an instant agent", enter)),
    (0..3, Untimed(|play| play.launchpad(NEWCOMER, "round more-{pod}/1 --json"))),
    (0..3, Keep("sealed", "/yourEntry/commitment")),
    (0..3, Launchpad(NEWCOMER, "setup -- builder")),
    (0..3, Launchpad(NEWCOMER, "setup --remove")),
    (0..3, Launchpad(NEWCOMER, "doctor")),
    (0..3, Launchpad(NEWCOMER, "update")),
];

fn launch_another(play: &mut Play) {
    play.git(PREPARER, "clone {source} .");
    let check = play.folder(PREPARER).join(".launchpad/checks/round-2/check.json");
    fs::write(check, hotpod_testkit::play::CHECK.replace("true", "false")).unwrap();
    play.git(PREPARER, "commit --all --message=Fail");
    play.set("preparer token", play.fill("{creator token}"));
    play.launchpad(PREPARER, "pod launch --slug more-{pod} --yes");
}

/// An agent, a client, and a service manager that runs one pass, so that no service is installed.
fn stand_ins(play: &mut Play) {
    let pass = r#"[ "$2" != enable ] || "{launchpad}" autopilot --once --follow none -- builder"#;
    play.set("launchpad", hotpod_testkit::binary("launchpad").display());
    for (name, script) in [("builder", "echo done > answer"), ("claude", ""), ("systemctl", pass)] {
        let file = play.folder("bin").join(name);
        fs::write(&file, format!("#!/bin/sh\n{}\n", play.fill(script))).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn enter(play: &mut Play) {
    play.launchpad(NEWCOMER, "autopilot --once --follow none --trust-local-beacon -- builder");
}
