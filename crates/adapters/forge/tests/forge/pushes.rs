//! What a creator may push.

use hotpod_forge::{ForgeError, Service};

use crate::Pod;

#[test]
fn branches_only_move_forwards_and_the_first_stays_the_default() {
    let pod = Pod::new();
    let next = pod.commit(pod.base, "a", "1");
    let other = pod.commit(pod.base, "a", "2");
    for name in ["heads/trunk", "heads/main", "tags/v1"] {
        pod.push(&format!("{next}:refs/{name}")).unwrap();
    }
    for name in ["heads/trunk", "pull/1/head", "replace/a", "headsx/a"] {
        assert!(pod.push(&format!("+{other}:refs/{name}")).is_err(), "{name}");
    }
    assert!(pod.push(":refs/heads/main").is_err());

    let head = pod.repo.head().unwrap().unwrap();
    assert_eq!((head.name.as_str(), head.commit), ("trunk", next));
    assert_eq!(pod.stranger().branch().unwrap(), Some(head));
}

#[test]
fn a_push_may_hold_an_old_slip_but_no_dangerous_tree() {
    let pod = Pod::new();
    let inner = pod.tree([("100644 config".into(), pod.object("blob", b"x"))]);
    let with_folder = |name: &str| pod.commit_tree(pod.tree([(name.into(), inner)]));
    assert!(pod.push(&format!("{}:refs/heads/bad", with_folder("40000 .git"))).is_err());
    pod.push(&format!("{}:refs/heads/old", with_folder("040000 padded"))).unwrap();
}

#[test]
fn a_garbled_request_is_the_callers_fault() {
    let pod = Pod::new();
    for service in [Service::UploadPack, Service::ReceivePack] {
        let served =
            pod.repo.serve(service, Some("version=2:\0"), b"garbage".as_slice(), Vec::new());
        assert!(matches!(served, Err(ForgeError::Refused(_))), "{served:?}");
    }
}
