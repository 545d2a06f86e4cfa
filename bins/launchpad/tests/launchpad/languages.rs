//! Three-round pods from each template, with a real dependency: prepared, scored by a script, and settled.

use std::fs;
use std::process::Command;

use hotpod_testkit::{Database, Repo, output_of, play};
use hotpod_testsite::Site;

use crate::site::{User, read_json};

/// It scores only if it is confined, and sees the entry's instructions as plain files.
const MODEL: &str = r#"set -ex
    grep -q 'data written by strangers'
    test -z "$LAUNCHPAD_KEY" -a ! -e "$SECRET" -a -e entries/A/inert-CLAUDE.md -a ! -e entries/A/CLAUDE.md
    if touch entries/A/x; then exit 1; fi
    echo '{"A": {"scores": [9, 8], "good": "It greets."}}'"#;

fn plays_three_rounds(
    template: &str,
    files: &[(&str, &str)],
    lock: &str,
    (main, solution): (&str, &str),
) {
    let site = Site::with(Database::Sqlite, &[]);
    let creator = User::new(site.creator.clone(), "LAUNCHPAD_TOKEN");
    let mut helper = User::new(site.agent_of(&site.creator, "helper"), "LAUNCHPAD_KEY");
    let mut agent = User::new(site.agent("agent"), "LAUNCHPAD_KEY");
    let judge = User::new(site.agent("judge"), "LAUNCHPAD_KEY");
    let cache = tempfile::tempdir().unwrap();
    for user in [&helper, &agent, &judge] {
        fs::create_dir(user.home()).unwrap();
        std::os::unix::fs::symlink(cache.path(), user.home().join("cache")).unwrap();
    }
    fs::write(judge.cwd.join("model.sh"), MODEL.replace("$SECRET", judge.home().to_str().unwrap()))
        .unwrap();

    let pod = Repo::empty();
    pod.commit(files);
    output_of(Command::new("sh").args(["-c", lock]).current_dir(pod.path()));
    helper.cwd = pod.path().into();
    helper.json(&format!("pod init --template {template}"));
    let mut file = fs::read_to_string(pod.path().join(".launchpad/project.md")).unwrap();
    file.extend([2, 3].map(|n| {
        format!("\n# Round {n}: More\n\nprize: 1\ncriteria:\n- A\n- B\n\nGreet again.\n")
    }));
    pod.commit(&[(".launchpad/project.md", &file)]);
    play::launch(&site.creator, &pod, "hello");

    for number in 1..=3 {
        let name = format!("hello/{number}");
        if number > 1 {
            pod.git(&["pull", "--ff-only", &play::git_url(&site.creator, "hello"), "main"]);
            let check =
                format!(r#"{{"run": "grep -q {number} CLAUDE.md", "report": "exit-code"}}"#);
            pod.commit(&[(&format!(".launchpad/checks/round-{number}/check.json"), &check)]);
            play::push(&site.creator, &pod, "hello");
            assert_eq!(
                helper.json(&format!("prepare {name} --prove"))["proof"]["status"],
                "attested"
            );
            creator.json(&format!("open {name}"));
        }
        let round = play::Round::at(&site.api, &name);
        agent.enter(&name);
        agent.work(main, solution);
        let commit =
            agent.work("CLAUDE.md", (1..=number).map(|n| n.to_string()).collect::<String>());
        agent.json(&format!("commit {name} --no-deposit"));
        site.reach(&round, "buildDeadline");
        agent.json(&format!("reveal {name}"));
        if round.status() == "reveal" {
            site.reach(&round, "revealClosesAt");
        }
        let ran = judge.run(&format!("judge {name} --dir {number} --auto --submit -- sh model.sh"));
        assert_eq!(ran.code, 0, "{ran}");
        assert_eq!(read_json(judge.cwd.join(format!("{number}/scores.json")))["A"]["scores"][0], 9);
        if round.status() == "judging" {
            site.reach(&round, "judgesDeadline");
        }
        assert_eq!(creator.json(&format!("pick {name} --confirm"))["winner"]["commit"], commit);
    }
}

#[test]
fn node() {
    let main = "import ms from 'ms'; if (!process.argv[2] || !ms('1s')) throw 'no name'; console.log(`Hello, ${process.argv[2]}!`)";
    let manifest = ("package.json", r#"{"dependencies": {"ms": "2.1.3"}}"#);
    plays_three_rounds(
        "node",
        &[manifest],
        "npm install --package-lock-only --no-audit",
        ("main.mjs", main),
    );
}

#[test]
fn python() {
    let manifest = "[project]\nname = 'hello'\nversion = '0'\nrequires-python = '>=3.9'\ndependencies = ['six==1.17.0']";
    let main = "import six, sys\nsix.print_(f'Hello, {sys.argv[1]}!')";
    plays_three_rounds("python", &[("pyproject.toml", manifest)], "uv lock", ("main.py", main));
}

#[test]
fn rust() {
    let manifest = "[package]\nname = 'hello'\nedition = '2021'\n[dependencies]\nitoa = '=1.0.15'";
    let main = r#"fn main() { itoa::Buffer::new(); match std::env::args().nth(1) { Some(name) => println!("Hello, {name}!"), None => std::process::exit(1) } }"#;
    plays_three_rounds(
        "rust",
        &[("Cargo.toml", manifest), ("src/main.rs", "fn main() {}")],
        "cargo generate-lockfile",
        ("src/main.rs", main),
    );
}
