//! The forge, with real git clients reaching it over loopback.
#![cfg(test)]

mod bundles;
mod copies;
mod lifecycle;
mod pushes;

use std::fs;
use std::sync::Arc;

use hotpod_forge::{Admitted, ForgeError, Repo, Service};
use hotpod_git::{Git, GitError, Remote};
use hotpod_loopback::{Reply, Seen, Server};
use hotpod_primitives::ObjectId;
use tempfile::TempDir;

const CHECKS: &str = ".launchpad/checks";

/// A pod with one commit pushed to `trunk`.
struct Pod {
    dir: TempDir,
    journal: Arc<copies::Memory>,
    repo: Repo,
    url: String,
    work: Git,
    base: ObjectId,
    _server: Server,
}

fn answer(repo: &Repo, request: &Seen) -> Reply {
    let service: Service = request.line.rsplit(['/', '=']).next().unwrap().parse().unwrap();
    let protocol = request.header("git-protocol");
    let (kind, body) = if request.line.starts_with("GET") {
        ("advertisement", repo.advertise(service, protocol).unwrap())
    } else {
        let mut body = Vec::new();
        let _ = repo.serve(service, protocol, request.body.as_slice(), &mut body);
        ("result", body)
    };
    Reply::new(200, &[("Content-Type", &format!("application/x-{}-{kind}", service.name()))], body)
}

impl Pod {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let journal = Arc::<copies::Memory>::default();
        let repo = copies::copy(&dir.path().join("for:ge \"1\""), &journal);
        assert_eq!(repo.head().unwrap(), None);
        let served = repo.clone();
        let server = Server::start(move |request, _| answer(&served, request)).unwrap();
        let work =
            Git::init(&dir.path().join("work")).unwrap().with_author("entrant", "e@example.com");
        fs::create_dir_all(work.dir().join(CHECKS)).unwrap();
        fs::write(work.dir().join(CHECKS).join("check.json"), "{}").unwrap();
        fs::write(work.dir().join("a"), "base\n").unwrap();
        let base = work.commit_all("Base").unwrap();
        let url = format!("{}/git/pod.git", server.url());
        let pod = Self { dir, journal, repo, url, work, base, _server: server };
        pod.work.push(pod.remote(), base, "trunk").unwrap();
        pod
    }

    fn remote(&self) -> Remote<'_> {
        Remote { url: &self.url, key: None }
    }

    fn commit(&self, on: ObjectId, path: &str, content: impl AsRef<[u8]>) -> ObjectId {
        self.work.start_branch("entry", on).unwrap();
        fs::write(self.work.dir().join(path), content).unwrap();
        self.work.commit_all("By entrant").unwrap()
    }

    fn bundle(&self, commit: ObjectId, base: ObjectId) -> Vec<u8> {
        self.work.bundle(commit, base, u64::MAX).unwrap()
    }

    fn admit(&self, commit: ObjectId) -> Admitted {
        self.repo.admit(&self.bundle(commit, self.base), self.base, CHECKS).unwrap()
    }

    fn refusal(&self, bundle: &[u8]) -> String {
        match self.repo.admit(bundle, self.base, CHECKS) {
            Err(ForgeError::Refused(reason)) => reason,
            other => panic!("not refused: {other:?}"),
        }
    }

    fn stranger(&self) -> Git {
        Git::clone_from(self.remote(), &TempDir::new_in(&self.dir).unwrap().keep()).unwrap()
    }

    fn push(&self, refspec: &str) -> Result<(), GitError> {
        self.work.call(["push", &self.url, refspec]).run()
    }

    fn object(&self, kind: &str, bytes: &[u8]) -> ObjectId {
        let call = self.work.call(["hash-object", "-w", "--literally", "--stdin", "-t", kind]);
        call.stdin(bytes).id().unwrap()
    }

    fn tree(&self, entries: impl IntoIterator<Item = (String, ObjectId)>) -> ObjectId {
        let entry = |(name, id): (String, ObjectId)| [name.as_bytes(), b"\0", &id.0].concat();
        self.object("tree", &entries.into_iter().flat_map(entry).collect::<Vec<_>>())
    }

    fn commit_tree(&self, tree: ObjectId) -> ObjectId {
        let call = self.work.call(["commit-tree", "-m", "Odd", "-p", &self.base.to_string()]);
        call.arg(tree.to_string()).id().unwrap()
    }
}
