//! Real repositories, through the crate's interface.
#![cfg(test)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use hotpod_git::{Git, GitError, Remote};
use hotpod_primitives::ObjectId;
use tempfile::TempDir;

fn repository() -> (TempDir, Git) {
    let dir = TempDir::new().unwrap();
    let git = Git::init(&dir.path().join("repo")).unwrap().with_author("creator", "c@example.com");
    (dir, git)
}

fn commit(git: &Git, files: &[(&str, &str)]) -> ObjectId {
    for (path, content) in files {
        let path = git.dir().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    git.commit_all("change").unwrap()
}

#[test]
fn history_and_files_read_back() {
    let (dir, git) = repository();
    assert_eq!((git.head().unwrap(), git.branch().unwrap()), (None, None));
    let base = commit(&git, &[("checks/a é", "1"), ("checks-old", "2")]);
    let head = commit(&git, &[("checks/deep/b", ""), ("src", "3")]);
    assert_eq!(git.branch().unwrap().map(|b| (b.name, b.commit)), Some(("main".into(), head)));
    assert_eq!(git.commit(&ObjectId([1; 20]).to_string()).unwrap(), None);
    assert!(git.descends_from(head, base).unwrap() && !git.descends_from(base, head).unwrap());
    assert_eq!(git.changed_paths(base, head, "checks").unwrap(), ["checks/deep/b"]);
    let files = git.files_under(head, "checks", 1).unwrap();
    assert_eq!(files, [("checks/a é".into(), b"1".into()), ("checks/deep/b".into(), vec![])]);
    assert_eq!(git.file(head, "src", 1).unwrap().unwrap(), b"3");
    assert_eq!(git.file(head, "checks", 9).unwrap(), None);
    assert!(matches!(git.file(head, "src", 0), Err(GitError::TooLarge(_))));
    fs::write(git.dir().join("new"), "").unwrap();
    assert_eq!(git.uncommitted().unwrap(), ["new"]);
    assert!(Git::discover(&git.dir().join("checks")).unwrap().unwrap().dir().ends_with("repo"));
    assert!(Git::discover(dir.path()).unwrap().is_none());
}

#[test]
fn an_export_is_the_exact_tree_whatever_its_attributes_say() {
    let (dir, git) = repository();
    commit(&git, &[("hidden", "a\n"), ("bin/run", "$Id$ $Format:%H$\n")]);
    fs::set_permissions(git.dir().join("bin/run"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("bin/run", git.dir().join("link")).unwrap();
    let attributes = "hidden export-ignore\n* eol=crlf ident export-subst\n";
    let head = commit(&git, &[(".gitattributes", attributes)]);
    let out = dir.path().join("out");
    git.export(head, &out, 1000).unwrap();
    assert_eq!(fs::read(out.join("hidden")).unwrap(), b"a\n");
    assert_eq!(fs::read(out.join("link")).unwrap(), b"$Id$ $Format:%H$\n");
    assert_ne!(fs::metadata(out.join("bin/run")).unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn an_export_never_leaves_its_folder() {
    let (dir, git) = repository();
    let write = |kind: &str, bytes: &[u8]| {
        let call = git.call(["hash-object", "-w", "--literally", "--stdin", "-t", kind]);
        call.stdin(bytes).id().unwrap()
    };
    let entry = |name: &str, id: ObjectId| [name.as_bytes(), b"\0", &id.0].concat();
    let parent = write("blob", b"..");
    let inner = write("tree", &entry("100644 escaped", parent));
    let through_link = [entry("120000 a", parent), entry("40000 a", inner)].concat();
    let trees = [entry("40000 ..", inner), entry("40000 .GIT", inner), through_link];
    for (index, tree) in trees.iter().enumerate() {
        let result = git.export(write("tree", tree), &dir.path().join(index.to_string()), 1000);
        assert!(matches!(result, Err(GitError::UnsafePath(_))), "{result:?}");
    }
    assert!(!dir.path().join("escaped").exists());
}

#[test]
fn commits_travel_by_push_clone_and_bundle_and_no_hook_runs() {
    let (dir, git) = repository();
    let base = commit(&git, &[(".git/hooks/pre-push", "#!/bin/sh\nexit 1"), ("a", "1")]);
    let hook = git.dir().join(".git/hooks/pre-push");
    fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
    let site = Git::init_bare(&dir.path().join("site")).unwrap();
    let remote = Remote { url: site.dir().to_str().unwrap(), key: Some("lpu_secret") };
    git.push(remote, base, "main").unwrap();
    let clone = Git::clone_from(remote, &dir.path().join("clone")).unwrap();
    clone.start_branch("main", base).unwrap();
    assert!(clone.dir().join("a").exists());
    assert!(!fs::read_to_string(clone.dir().join(".git/config")).unwrap().contains("Basic"));

    let file = dir.path().join("entry.bundle");
    for head in [base, commit(&git, &[("a", "2")])] {
        fs::write(&file, git.bundle(head, base, 1 << 20).unwrap()).unwrap();
        assert_eq!(clone.unbundle(&file, "refs/entries/a").unwrap(), head);
    }
}

#[test]
fn no_git_takes_an_unsound_bundle() {
    let (dir, git) = repository();
    let base = commit(&git, &[("a", "1")]);
    let remote = Remote { url: git.dir().to_str().unwrap(), key: None };
    let clone = Git::clone_from(remote, &dir.path().join("clone")).unwrap();
    let text = format!("tree {}\nparent {base}\n\nNo author.\n", git.tree_of(base).unwrap());
    let write = git.call(["hash-object", "-w", "--literally", "-t", "commit", "--stdin"]);
    let unsound = write.stdin(text.as_bytes()).id().unwrap();
    let file = dir.path().join("bundle");
    fs::write(&file, git.bundle(unsound, base, 1 << 20).unwrap()).unwrap();
    let error = clone.unbundle(&file, "refs/entry").unwrap_err().to_string();
    assert!(error.contains("missingAuthor"), "{error}");
}

#[test]
fn the_defaults_of_git_3_change_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let git = Git::at(dir.path()).with_config(&[
        ("init.defaultObjectFormat", "sha256"),
        ("init.defaultRefFormat", "reftable"),
    ]);
    git.call(["init", "--bare", "."]).run().unwrap();
    assert_eq!(git.call(["rev-parse", "--show-object-format"]).line().unwrap(), "sha1");
    assert!(!dir.path().join("reftable").exists());
    assert_eq!(git.call(["config", "safe.bareRepository"]).line().unwrap(), "all");
}
