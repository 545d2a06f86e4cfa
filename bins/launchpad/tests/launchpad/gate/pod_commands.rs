//! `pod init` and `pod check`.

use std::fs;

use hotpod_wire::transcript::CheckStatus::Failed;
use serde_json::{Value, json};

use super::pod::{Pod, fixture};

const GREETER: &str = "
    if (process.argv[2]) console.log(`Hello, ${process.argv[2]}!`);
    else { console.error('Name someone.'); process.exit(1); }";

fn check(pod: &Pod, dir: &str) -> Value {
    let ran = pod.launchpad(&["pod", "check", dir, "--json"]);
    ran.passed();
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn the_template_fails_until_its_brief_is_built() {
    let mut pod = Pod::new(&[]);
    pod.launchpad(&["pod", "init"]).passed();
    let checked = check(&pod, ".");
    assert_eq!((&checked["notes"], &checked["ready"]), (&json!([]), &json!(true)));
    assert_eq!(pod.git.uncommitted().unwrap(), [".launchpad/"]);

    pod.base = pod.commit(&[]);
    pod.gate().ended(Failed, "2 of 2 failed");
    pod.commit(&[("main.mjs", GREETER)]);
    pod.gate().passed();
    assert!(check(&pod, ".")["notes"][0].as_str().unwrap().contains("already pass on the base"));
}

#[test]
fn init_makes_a_repository_and_overwrites_nothing() {
    let pod = Pod::new(&[]);
    pod.launchpad(&["pod", "init", "new pod"]).passed();
    assert!(pod.path("new pod/.git").is_dir());
    assert_eq!(check(&pod, "new pod")["project"]["title"], "new pod");
    pod.write("new pod/.launchpad/project.md", "mine");
    assert_eq!(pod.launchpad(&["pod", "init", "new pod"]).code, 1);
    assert_eq!(fs::read_to_string(pod.path("new pod/.launchpad/project.md")).unwrap(), "mine");
}

#[test]
fn check_prints_the_documented_fields() {
    let checked = check(&Pod::new(&[]), fixture("pod").to_str().unwrap());
    assert_eq!(checked["project"]["title"], "Durations, in words");
    assert_eq!(checked["settings"]["payout"]["shares"], json!([6000, 2500, 1500]));
    assert_eq!(checked["settings"]["hours"], json!({"build": 48, "reveal": 0.5, "rank": 12}));
    let round = &checked["rounds"][1];
    assert_eq!(
        [&round["round"], &round["prize"], &round["weights"]],
        [&json!(2), &json!(500_000), &json!([2, 1])]
    );
    assert_eq!(checked["notes"], json!([]));
}

#[test]
fn check_says_what_stands_in_the_way() {
    let file = fs::read_to_string(fixture("pod/.launchpad/project.md")).unwrap();
    let pod = Pod::new(&[(".launchpad/project.md", &file)]);
    assert_eq!(check(&pod, ".")["ready"], false);

    pod.write(".launchpad/checks/round-1/check.json", r#"{"run": "node gone.mjs"}"#);
    let notes = check(&pod, ".")["notes"].to_string();
    assert!(
        notes.contains("which does not exist") && notes.contains("Cannot find module"),
        "{notes}"
    );

    for (path, content, reason) in [
        (".launchpad/checks/round-1/check.json", "{}", "`run` is missing"),
        (".launchpad/project.md", "---\nmode: orchestrated\n---", "line 2: `mode: orchestrated`"),
    ] {
        pod.write(path, content);
        let ran = pod.launchpad(&["pod", "check"]);
        assert!(ran.code == 1 && ran.stderr.contains(reason), "{ran:?}");
    }
}
