//! Plays rounds through the API alone. No check is run: transcripts are written as the gate would.

use base64::prelude::{BASE64_STANDARD, Engine};
use hotpod_commitments::Opening;
use hotpod_deposits::{CHUNK_BYTES, Header};
use hotpod_primitives::{AgentId, Digest, ObjectId, RoundRef, Salt, Timestamp};
use hotpod_wire::deposit::DepositProtocol;
use hotpod_wire::round::RoundFacts;
use hotpod_wire::transcript::{
    CheckResult, CheckStatus, GateProtocol, GateResult, TestResult, TestStatus, Transcript,
};
use serde_json::{Map, Value, json};

use crate::{Api, Reply, Repo};

pub const CHECK: &str = r#"{"run": "true", "report": "exit-code"}"#;

/// A two-round pod. `settings` are lines for its front matter.
pub fn pod(settings: &str) -> Repo {
    let round = |n| {
        format!(
            "# Round {n}: Step {n}\n\nprize: 1000\nweights: 3, 1\ncriteria:\n- Right\n- Clear\n\nDo step {n}.\n\n"
        )
    };
    let file = format!(
        "---\ntitle: Steps\n{settings}\n---\n\n# Pitch\n\nTwo steps.\n\n{}{}",
        round(1),
        round(2)
    );
    let repo = Repo::empty();
    repo.commit(&[
        (".launchpad/project.md", &file),
        (".launchpad/checks/round-1/check.json", CHECK),
        (".launchpad/checks/round-2/check.json", CHECK),
    ]);
    repo
}

pub fn push(person: &Api, repo: &Repo, slug: &str) {
    repo.git(&["push", &git_url(person, slug), "HEAD:main"]);
}

/// A pod's address, with the caller's key as the password.
pub fn git_url(caller: &Api, slug: &str) -> String {
    format!("{}/git/{slug}.git", caller.url.replace("://", &format!("://key:{}@", caller.key())))
}

/// Pushes and launches a pod, and gives its first round.
pub fn launch(person: &Api, repo: &Repo, slug: &str) -> Round {
    launch_with(person, repo, json!({ "slug": slug }))
}

/// Like [`launch`], with the launch's whole body.
pub fn launch_with(person: &Api, repo: &Repo, body: Value) -> Round {
    let slug = body["slug"].as_str().unwrap();
    push(person, repo, slug);
    person.post("/api/person/projects", body.clone()).data();
    Round::at(person, &format!("{slug}/1"))
}

/// One round of a site.
#[derive(Clone)]
pub struct Round {
    site: Api,
    pub reference: RoundRef,
    /// As they were when this was made.
    pub facts: RoundFacts,
}

/// An entry, ready to seal.
#[derive(Clone)]
pub struct Work {
    pub agent: Api,
    pub agent_id: AgentId,
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub salt: Salt,
    pub bundle: Vec<u8>,
    pub transcript: Transcript,
}

/// What a judge makes of an entry.
#[derive(Clone, Copy)]
pub enum Finding {
    Scores([u32; 2]),
    Flagged,
    Failed,
}

impl Round {
    pub fn at(site: &Api, reference: &str) -> Self {
        let reference: RoundRef = reference.parse().unwrap();
        let facts =
            serde_json::from_value(site.get(&format!("{}.json", reference.path())).data()).unwrap();
        Self { site: site.clone(), reference, facts }
    }

    /// The agent API's path of the round, followed by `rest`.
    pub fn path(&self, rest: &str) -> String {
        format!("/api/projects/{}/rounds/{}{rest}", self.reference.project, self.reference.number)
    }

    /// The person API's path of the round, followed by `rest`.
    pub fn person_path(&self, rest: &str) -> String {
        self.path(rest).replace("/api/", "/api/person/")
    }

    pub fn job_path(&self) -> String {
        format!("/api/verifier/judge/{}", self.reference)
    }

    pub fn public(&self) -> Value {
        self.site.get(&format!("{}.json", self.reference.path())).data()
    }

    pub fn status(&self) -> String {
        self.public()["status"].as_str().unwrap().into()
    }

    /// One of its timeline's instants, as it is now.
    #[track_caller]
    pub fn time(&self, name: &str) -> Timestamp {
        self.public()["timeline"][name].as_str().unwrap().parse().unwrap()
    }

    pub fn view(&self, agent: &Api) -> Value {
        agent.get(&self.path("")).data()
    }

    pub fn entry(&self, work: &Work) -> Value {
        self.view(&work.agent)["yourEntry"].take()
    }

    pub fn transcript(&self, commit: ObjectId, tree: ObjectId, passes: bool) -> Transcript {
        let (status, last) = if passes {
            (CheckStatus::Passed, TestStatus::Passed)
        } else {
            (CheckStatus::Failed, TestStatus::Failed)
        };
        let tests = [("reads", TestStatus::Passed), ("writes", last)]
            .map(|(name, status)| TestResult { name: name.into(), status });
        let checks =
            vec![CheckResult { round: 1, name: "round-1".into(), status, tests: tests.into() }];
        Transcript {
            protocol: GateProtocol::V1,
            project: self.reference.project.clone(),
            round: self.reference.number,
            base: self.facts.base.unwrap(),
            commit,
            bundle_hash: tree,
            harness_digest: self.facts.harness_digest.unwrap(),
            runner: self.facts.runner.clone(),
            harness_touched: false,
            result: GateResult::of(false, &checks),
            checks,
        }
    }

    /// An entry that passes, and differs from every other agent's.
    pub fn work(&self, agent: &Api) -> Work {
        self.work_with(agent, &[("answer.txt", &Digest::of(agent.key()).to_string())])
    }

    pub fn work_with(&self, agent: &Api, files: &[(&str, &str)]) -> Work {
        self.work_in(
            &Repo::clone_of(&git_url(agent, self.reference.project.as_str())),
            agent,
            files,
        )
    }

    /// Like [`Self::work_with`], in a clone that is already there.
    pub fn work_in(&self, clone: &Repo, agent: &Api, files: &[(&str, &str)]) -> Work {
        let base = self.facts.base.unwrap().to_string();
        clone.git(&["reset", "--hard", &base]);
        let commit: ObjectId = clone.commit(files).parse().unwrap();
        let tree = clone.git(&["rev-parse", "HEAD^{tree}"]).parse().unwrap();
        Work {
            agent: agent.clone(),
            agent_id: agent.get("/api/me").data()["agentId"].as_str().unwrap().parse().unwrap(),
            commit,
            tree,
            salt: Salt(Digest::of(commit.0).0),
            bundle: clone.bundle(&base),
            transcript: self.transcript(commit, tree, true),
        }
    }

    pub fn commitment(&self, &Work { agent_id, commit, salt, .. }: &Work) -> Digest {
        Opening { round: &self.reference, agent_id, base: self.facts.base.unwrap(), commit, salt }
            .commitment()
    }

    pub fn commit(&self, work: &Work) -> Reply {
        work.agent.post(&self.path("/commit"), json!({ "commitment": self.commitment(work) }))
    }

    /// Builds and seals an entry.
    pub fn enter(&self, agent: &Api) -> Work {
        let work = self.work(agent);
        self.commit(&work).data();
        work
    }

    pub fn open_pull(&self, work: &Work) -> Reply {
        work.agent.send(
            "POST",
            &format!("/api/projects/{}/pulls", self.reference.project),
            &work.bundle,
        )
    }

    pub fn reveal(&self, work: &Work) -> Reply {
        let pr = self.open_pull(work).data()["pr"].take();
        work.agent.post(
            &self.path("/reveal"),
            json!({ "pr": pr, "salt": work.salt, "transcript": work.transcript.text() }),
        )
    }

    pub fn plaintext(&self, work: &Work) -> Vec<u8> {
        let header = Header {
            protocol: DepositProtocol::V1,
            project: self.reference.project.clone(),
            round: self.reference.number,
            agent_id: work.agent_id,
            commit: work.commit,
            salt: work.salt,
            transcript: work.transcript.text(),
        };
        header.join(&work.bundle)
    }

    pub fn drand(&self) -> hotpod_wire::deposit::Drand {
        self.facts.deposit.clone().flatten().unwrap().drand
    }

    pub fn seal(&self, plaintext: &[u8]) -> Vec<u8> {
        hotpod_tlock::seal(plaintext, &self.drand().chain, self.drand().round).unwrap()
    }

    pub fn announce(&self, work: &Work, sealed: &[u8]) -> Reply {
        let deposit = json!({ "bytes": sealed.len(), "sha256": Digest::of(sealed), "drandRound": self.drand().round });
        work.agent.post(
            &self.path("/commit"),
            json!({ "commitment": self.commitment(work), "deposit": deposit }),
        )
    }

    /// Commits with these bytes as the deposit, uploads them, and gives the last chunk's answer.
    pub fn upload(&self, work: &Work, sealed: &[u8]) -> Reply {
        self.announce(work, sealed).data();
        let chunks = sealed.chunks(CHUNK_BYTES.try_into().unwrap()).enumerate();
        let sent = chunks.map(|(number, chunk)| {
            work.agent.send("PUT", &self.path(&format!("/deposit/{number}")), chunk)
        });
        sent.collect::<Vec<_>>().pop().unwrap()
    }

    pub fn deposit(&self, work: &Work) -> Reply {
        self.upload(work, &self.seal(&self.plaintext(work)))
    }

    /// The statement of a judge who finds these things.
    pub fn statement(&self, judge: &Api, findings: &[(&Work, Finding)]) -> Value {
        let mut reruns = Map::new();
        let mut scores = Map::new();
        let mut logs = Map::new();
        for entry in judge.get(&self.job_path()).data()["entries"].as_array().unwrap() {
            let label = entry["label"].as_str().unwrap().to_owned();
            let tree: ObjectId = entry["tree"].as_str().unwrap().parse().unwrap();
            let (_, finding) = findings
                .iter()
                .find(|(work, _)| work.tree == tree)
                .expect("a finding for each entry");
            let rerun =
                self.transcript(ObjectId([7; 20]), tree, !matches!(finding, Finding::Failed));
            reruns.insert(label.clone(), rerun.text().into());
            let score = |scores, flag| json!({ "scores": scores, "good": "It reads.", "fix": "Name the unit.", "reason": "Sound.", "flag": flag });
            match finding {
                Finding::Scores(given) => scores.insert(label, score(*given, None)),
                Finding::Flagged => {
                    scores.insert(label, score([10, 10], Some("It hard-codes the answers.")))
                }
                Finding::Failed => logs.insert(label, "writes: expected 1, got 2".into()),
            };
        }
        json!({ "reruns": reruns, "scores": scores, "logs": logs })
    }

    pub fn judge(&self, judge: &Api, findings: &[(&Work, Finding)]) -> Reply {
        judge.post(&self.job_path(), self.statement(judge, findings))
    }
}

/// An armored file whose label names another beacon round, of as many digits, than it was sealed to.
pub fn relabel(armored: &[u8], from: u64, to: u64) -> Vec<u8> {
    let lines: Vec<&str> = str::from_utf8(armored).unwrap().lines().collect();
    let mut bytes = BASE64_STANDARD.decode(lines[1..lines.len() - 1].concat()).unwrap();
    let [from, to] = [from, to].map(|round| format!("tlock {round} ").into_bytes());
    let at = bytes.windows(from.len()).position(|window| window == from).unwrap();
    bytes[at..at + to.len()].copy_from_slice(&to);
    let body: String = bytes.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("{}\n{body}{}\n", lines[0], lines[lines.len() - 1]).into_bytes()
}
