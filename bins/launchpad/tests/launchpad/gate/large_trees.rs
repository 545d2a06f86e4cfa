//! Trees that are too large to copy for each check.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::pod::{LAUNCHPAD, Pod};

/// Lists each path with its kind, mode and link's target, and each file with its hash.
const LIST: &str = "(find . \\( -name .launchpad -o -name .git \\) -prune -o -printf '%p %y %l\\n' -type f \
    \\( -perm -100 -printf '%p runs\\n' -o -true \\) -exec md5sum {} +) | LC_ALL=C sort | md5sum";

fn large(run: &str) -> Pod {
    let mut pod = Pod::checked_by(json!({"run": run, "report": "exit-code"}), &[]);
    for number in 0..600 {
        pod.write(&format!("d{}/e{}/{number}", number % 6, number % 5), number.to_string());
    }
    pod.base = pod.commit(&[("file", "base"), ("becomes-folder", "")]);
    pod
}

fn kept_bases(pod: &Pod) -> usize {
    fs::read_dir(pod.outside.path().join("launchpad/cache/bases")).unwrap().count()
}

#[test]
fn a_check_sees_exactly_the_entry_s_tree_and_changes_no_other_s() {
    let pod = large(&format!("echo \"saw $( {LIST} )\"; rm -r d5; echo spoilt > d4/e4/4; false"));
    for gone in ["d0", "d1", "d2", "d3/e3"] {
        fs::remove_dir_all(pod.path(gone)).unwrap();
    }
    for gone in ["becomes-folder", "d3/e4/9"] {
        fs::remove_file(pod.path(gone)).unwrap();
    }
    symlink("d4", pod.path("d2")).unwrap();
    pod.run(pod.command("chmod", &["+x", "d4/e0/10"])).passed();
    pod.commit(&[("d1", "a file now"), ("becomes-folder/new", ""), ("file", "entry")]);
    let expected = format!("saw {}", pod.run(pod.command("sh", &["-c", LIST])).stdout);
    for layers in ["overlay", "overlay", "copy"] {
        let mut gate = pod.gate_command(LAUNCHPAD, 1);
        gate.env("LAUNCHPAD_LAYERS", layers);
        let ran = pod.run(gate);
        assert!(ran.stderr.contains(&expected), "{layers}: {}", ran.stderr);
    }
    assert_eq!(kept_bases(&pod), 1);
}

#[test]
fn a_check_can_rename_a_committed_folder() {
    large("node -e 'fs.renameSync(\"d0\", \"moved\")'").gate().passed();
}

#[test]
fn only_the_last_few_bases_are_kept() {
    let mut pod = large("true");
    for version in ["1", "2", "3", "4", "5"] {
        pod.base = pod.commit(&[("file", version)]);
        pod.gate().passed();
    }
    assert_eq!(kept_bases(&pod), 4);
}
