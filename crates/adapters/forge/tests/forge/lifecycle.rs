//! An entry's way from its bundle to the default branch.

use std::fs;

use hotpod_forge::{Admitted, Merge};

use crate::{CHECKS, Pod};

#[test]
fn an_entry_cannot_be_fetched_even_by_id_until_it_is_published() {
    let pod = Pod::new();
    let commit = pod.commit(pod.base, "a", "secret\n");
    let admitted = pod.admit(commit);
    let tree = pod.work.tree_of(commit).unwrap();
    let expected =
        Admitted { commit, tree, descends_from_base: true, harness_touched: false, empty: false };
    assert_eq!([admitted, pod.admit(commit)], [expected; 2]);
    let stand_in = pod.repo.stand_in(tree, pod.base).unwrap();

    let stranger = pod.stranger();
    for id in [commit, tree, pod.object("blob", b"secret\n"), stand_in.commit] {
        assert!(stranger.fetch(pod.remote(), &id.to_string()).is_err());
    }
    for _ in 0..2 {
        pod.repo.publish(&[(7, commit)]).unwrap();
    }
    stranger.fetch(pod.remote(), "refs/pull/7/head").unwrap();
    assert_eq!(stranger.file(commit, "a", 99).unwrap().unwrap(), b"secret\n");
}

#[test]
fn admission_reports_what_an_entry_did() {
    let pod = Pod::new();
    let touched = pod.commit(pod.base, &format!("{CHECKS}/check.json"), "[]");
    let restored = pod.commit(touched, &format!("{CHECKS}/check.json"), "{}");
    let facts = |found: Admitted| [found.descends_from_base, found.harness_touched, found.empty];
    assert_eq!(facts(pod.admit(touched)), [true, true, false]);
    assert_eq!(facts(pod.admit(restored)), [true, false, true]);
    assert_eq!(facts(pod.admit(pod.base)), [true, false, true]);

    let later = pod.commit(pod.base, "b", "1");
    let entry = pod.commit(pod.base, "a", "2");
    pod.work.push(pod.remote(), later, "trunk").unwrap();
    let file = pod.dir.path().join("entry.bundle");
    let call = pod.work.call(["bundle", "create"]).arg(&file);
    call.arg(format!("{}..HEAD", pod.base)).run().unwrap();
    let bundle = fs::read(file).unwrap();
    let admitted = pod.repo.admit(&bundle, later, CHECKS).unwrap();
    assert_eq!((admitted.commit, admitted.descends_from_base), (entry, false));
    assert_eq!(hotpod_forge::vet(&pod.work, &bundle, later, CHECKS).unwrap(), admitted);
    assert_eq!(
        pod.repo.files_under(entry, CHECKS).unwrap(),
        [(format!("{CHECKS}/check.json"), b"{}".into())]
    );
    assert!(
        pod.repo.contains(entry, pod.base).unwrap() && !pod.repo.contains(later, entry).unwrap()
    );
}

#[test]
fn a_stand_in_has_the_tree_and_nothing_of_the_author() {
    let pod = Pod::new();
    let draft = pod.commit(pod.base, "a", "draft\n");
    let admitted = pod.admit(pod.commit(draft, "a", "final\n"));
    let stand_in = pod.repo.stand_in(admitted.tree, pod.base).unwrap();
    assert_eq!(pod.repo.stand_in(admitted.tree, pod.base).unwrap(), stand_in);
    assert!(stand_in.diff.ends_with("-base\n+final\n"));
    let cut = pod.repo.diff(pod.base, admitted.commit, 25).unwrap();
    assert_eq!(cut, "diff --git a/a b/a\n[The diff is cut here, at 25 bytes.]\n");

    let judge = pod.stranger();
    let file = pod.dir.path().join("entry.bundle");
    fs::write(&file, &stand_in.bundle).unwrap();
    assert_eq!(judge.unbundle(&file, "refs/entry").unwrap(), stand_in.commit);
    let who = "Hotpod <hotpod@invalid> 946684800 +0000";
    assert_eq!(
        judge.call(["cat-file", "commit", "refs/entry"]).line().unwrap(),
        format!(
            "tree {}\nparent {}\nauthor {who}\ncommitter {who}\n\nEntry",
            admitted.tree, pod.base
        )
    );
    assert_eq!(judge.commit(&draft.to_string()).unwrap(), None);
}

#[test]
fn a_winner_is_merged_once_or_conflicts() {
    let pod = Pod::new();
    let [first, beside, against] = [("a", "1"), ("b", "2"), ("a", "3")]
        .map(|(path, text)| pod.admit(pod.commit(pod.base, path, text)).commit);
    assert_eq!(pod.repo.merge(first, "Merge").unwrap(), Merge::Done(first));
    let merges = std::thread::scope(|scope| {
        [(); 3]
            .map(|()| scope.spawn(|| pod.repo.merge(beside, "Merge").unwrap()))
            .map(|run| run.join().unwrap())
    });
    let head = pod.repo.head().unwrap().unwrap().commit;
    assert_eq!(merges, [Merge::Done(head); 3]);
    assert_eq!(pod.repo.merge(against, "Merge").unwrap(), Merge::Conflict);

    let clone = pod.stranger();
    assert_eq!(clone.call(["rev-parse", "HEAD^@"]).line().unwrap(), format!("{first}\n{beside}"));
    assert_eq!(clone.file(head, "b", 9).unwrap().unwrap(), b"2");
}
