//! GitHub on loopback: one real repository, `org/steps`, and the routes that the App calls. Its
//! answers are built from, and then checked against, GitHub's published OpenAPI description.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use hotpod_loopback::{Reply, Seen, Server};
use hotpod_primitives::{Span, Timestamp};
use hotpod_testkit::{Repo, npm, output_of};
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::{Value, json};

/// The one collaborator who can push. The list has them on its second page.
pub const WRITER: i64 = 7;
pub const READER: i64 = 8;
/// Can push through a team, and so is not in the list that an App gets.
pub const IN_TEAM: i64 = 9;

static CHECKER: LazyLock<PathBuf> = LazyLock::new(npm::openapi_check);
static DESCRIPTION: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_slice(
        &std::fs::read(CHECKER.join("node_modules/@octokit/openapi/generated/api.github.com.json"))
            .unwrap(),
    )
    .unwrap()
});
/// An App's private key in PEM, and its public key in DER.
static KEY: LazyLock<(String, Vec<u8>)> = LazyLock::new(|| {
    let script = "const {privateKey: a, publicKey: b} = crypto.generateKeyPairSync('rsa', {modulusLength: 2048});
        JSON.stringify([a.export({type: 'pkcs1', format: 'pem'}), [...b.export({type: 'pkcs1', format: 'der'})]])";
    serde_json::from_slice(&output_of(Command::new("node").args(["-p", script]))).unwrap()
});

/// The least value that a schema of the description allows.
fn least(schema: &Value) -> Value {
    let one_of = ["anyOf", "oneOf"].iter().find_map(|name| schema.get(name)?.get(0));
    match (schema["$ref"].as_str(), schema["type"].as_str()) {
        (Some(name), _) => least(DESCRIPTION.pointer(&name[1..]).unwrap()),
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        _ if schema["allOf"].is_array() => schema["allOf"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|part| least(part).as_object().unwrap().clone())
            .collect(),
        _ if one_of.is_some() => least(one_of.unwrap()),
        (_, Some(_)) if schema["nullable"] == true => Value::Null,
        (_, Some("object")) => {
            let required = schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|name| name.as_str().unwrap());
            required.map(|name| (name, least(&schema["properties"][name]))).collect()
        }
        (_, Some("array")) => json!([]),
        (_, Some("string")) => json!(""),
        (_, Some("boolean")) => json!(false),
        _ => json!(0),
    }
}

fn a(schema: &str, fields: &Value) -> Value {
    let mut value = least(&DESCRIPTION["components"]["schemas"][schema]);
    overlay(&mut value, fields);
    value
}

fn overlay(value: &mut Value, given: &Value) {
    match given.as_object().filter(|_| value.is_object()) {
        Some(fields) => fields.iter().for_each(|(name, field)| overlay(&mut value[name], field)),
        None => value.clone_from(given),
    }
}

#[derive(Default)]
pub struct State {
    pub now: Timestamp,
    pub private: bool,
    pub uninstalled: bool,
    pub read_only: bool,
    /// As an Enterprise Server that has no route for a user by id.
    pub hides_users: bool,
    /// Answers, with their headers, to give in place of the next calls.
    pub trouble: Vec<(u16, Vec<(&'static str, String)>)>,
    /// An answer to give in place of every one whose request's line holds these words.
    pub failing: Option<(&'static str, u16, &'static str)>,
    pub tokens: HashMap<String, Timestamp>,
    /// Each with its `branch`.
    pub pulls: Vec<Value>,
    pub calls: usize,
    exchanges: Vec<Value>,
}

pub struct GitHub {
    pub server: Server,
    /// A bare repository.
    pub repo: Arc<Repo>,
    state: Arc<Mutex<State>>,
}

impl GitHub {
    pub fn with(pod: &Repo, now: Timestamp) -> Self {
        let repo = Arc::new(Repo::empty());
        let state = Arc::new(Mutex::new(State { now, ..State::default() }));
        repo.git(&["config", "core.bare", "true"]);
        repo.git(&["config", "core.logAllRefUpdates", "true"]);
        repo.git(&["fetch", pod.path().to_str().unwrap(), "main:trunk"]);
        repo.git(&["symbolic-ref", "HEAD", "refs/heads/trunk"]);
        std::fs::write(repo.path().join("app.pem"), &KEY.0).unwrap();
        LazyLock::force(&DESCRIPTION);
        let held = repo.clone();
        let shared = state.clone();
        let server =
            Server::start(move |seen, _| shared.lock().unwrap().answer(&held, seen)).unwrap();
        Self { server, repo, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("HOTPOD_GITHUB__API_URL", format!("{}/api/v3", self.server.url())),
            ("HOTPOD_GITHUB__APP_ID", "41".into()),
            ("HOTPOD_GITHUB__APP_KEY", self.repo.path().join("app.pem").display().to_string()),
        ]
    }

    /// Someone opens a pull request from their fork, with this bundle's commit.
    pub fn open_from_fork(&self, bundle: &[u8], at: Timestamp) -> usize {
        std::fs::write(self.repo.path().join("fork"), bundle).unwrap();
        let number = self.state().pulls.len() + 1;
        self.repo.git(&["fetch", "fork", &format!("HEAD:refs/pull/{number}/head")]);
        let head =
            json!({ "sha": self.repo.git(&["rev-parse", &format!("refs/pull/{number}/head")]) });
        self.state()
            .pulls
            .push(json!({ "number": number, "created_at": at, "branch": "", "head": head }));
        number
    }

    /// The commits with strangers' files that GitHub would have started a workflow on. A branch's
    /// creation always starts one, and a push does unless its last commit says `[skip ci]`.
    pub fn workflow_runs(&self) -> Vec<String> {
        let mut runs = Vec::new();
        let branches = self.repo.git(&["for-each-ref", "--format=%(refname)", "refs/heads/hotpod"]);
        assert_ne!(branches, "");
        for branch in branches.lines() {
            let moves = self.repo.git(&["log", "--walk-reflogs", "--format=%H %s", branch]);
            for (place, line) in moves.lines().rev().enumerate() {
                let (commit, message) = line.split_once(' ').unwrap();
                let is_strangers =
                    !self.repo.git(&["diff", &format!("trunk...{commit}")]).is_empty();
                if is_strangers && (place == 0 || !message.contains("[skip ci]")) {
                    runs.push(commit.into());
                }
            }
        }
        runs
    }

    pub fn squash(&self, number: usize) {
        let commit = self.repo.git(&[
            "commit-tree",
            "-p",
            "trunk",
            "-m",
            "Squashed",
            &format!("refs/pull/{number}/head^{{tree}}"),
        ]);
        self.repo.git(&["update-ref", "refs/heads/trunk", &commit]);
        let mut state = self.state();
        state.pulls[number - 1]["merged_at"] = json!(state.now);
        state.pulls[number - 1]["merge_commit_sha"] = json!(commit);
    }

    pub fn check_against_the_description(&self) {
        let file = self.repo.path().join("exchanges.json");
        let exchanges = json!(self.state().exchanges);
        assert_ne!(exchanges, json!([]));
        std::fs::write(&file, exchanges.to_string()).unwrap();
        output_of(Command::new("node").arg(CHECKER.join("peer.js")).arg(file));
    }
}

impl State {
    fn is_app(&self, jwt: &str) -> bool {
        let Some((signed, signature)) = jwt.rsplit_once('.') else { return false };
        let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
        let claims: Value =
            serde_json::from_slice(&decode(signed.split_once('.').unwrap().1)).unwrap();
        let now = self.now.millis() / 1000;
        let [from, until] = ["iat", "exp"].map(|name| claims[name].as_i64().unwrap());
        let verified = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &KEY.1)
            .verify(signed.as_bytes(), &decode(signature));
        verified.is_ok()
            && claims["iss"] == "41"
            && from <= now
            && (now..=now + 600).contains(&until)
    }

    fn answer(&mut self, repo: &Repo, seen: &Seen) -> Reply {
        if let Some((_, status, body)) = self.failing.filter(|(to, ..)| seen.line.contains(to)) {
            return Reply::new(status, &[("Content-Type", "text/plain")], body);
        }
        let (method, target) = seen.line.split_once(' ').unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let token = match seen.header("authorization").and_then(|header| header.split_once(' ')) {
            Some(("Basic", pair)) => String::from_utf8(BASE64_STANDARD.decode(pair).unwrap())
                .unwrap()
                .replace("x-access-token:", ""),
            other => other.unwrap_or_default().1.to_owned(),
        };
        let installed = self.tokens.get(&token).is_some_and(|until| *until > self.now);
        let Some(path) = path.strip_prefix("/api/v3") else {
            let pushes = target.contains("receive-pack");
            let allowed =
                if pushes { installed && !self.read_only } else { installed || !self.private };
            return if allowed { git(repo, seen, pushes) } else { Reply::new(403, &[], "") };
        };
        self.calls += 1;
        if !self.trouble.is_empty() {
            let (status, headers) = self.trouble.remove(0);
            return Reply::new(
                status,
                &headers.iter().map(|(name, value)| (*name, value.as_str())).collect::<Vec<_>>(),
                "{}",
            );
        }
        if !if path.contains("installation") { self.is_app(&token) } else { installed } {
            return Reply::new(401, &[], r#"{"message":"Bad credentials"}"#);
        }
        let query: HashMap<String, String> = serde_urlencoded::from_str(query).unwrap();
        let origin = format!("http://{}", seen.header("host").unwrap());
        let sent = serde_json::from_slice(&seen.body).unwrap_or(Value::Null);
        let (route, status, answer) = self.route(repo, (method, path), &query, &sent, &origin);
        let next = format!(
            r#"<{origin}/api/v3{path}?page=2>; rel="next", <{origin}/api/v3{path}?page=2>; rel="last""#
        );
        let headers = [("Link", next.as_str())];
        let reply = Reply::new(
            status,
            &headers[..usize::from(path.ends_with("collaborators") && !query.contains_key("page"))],
            answer.to_string(),
        );
        let query: Vec<_> = query.keys().collect();
        self.exchanges.push(json!({ "method": method, "route": route, "query": query, "sent": sent, "status": status, "answer": answer }));
        reply
    }

    fn route(
        &mut self,
        repo: &Repo,
        asked: (&str, &str),
        query: &HashMap<String, String>,
        sent: &Value,
        origin: &str,
    ) -> (String, u16, Value) {
        let missing = (404, json!({ "message": "Not Found" }));
        let rest = asked.1.strip_prefix("/repos/org/steps").unwrap_or(asked.1);
        let (status, answer) = match (asked.0, rest) {
            ("GET", "/installation") if self.uninstalled => missing,
            ("GET", "/installation") => (200, a("installation", &json!({ "id": 5 }))),
            ("POST", "/app/installations/5/access_tokens") => {
                assert_eq!(sent["repositories"], json!(["steps"]));
                let token = format!("ghs_{}", self.calls);
                let until = self.now + Span::hours(1);
                let level = if self.read_only { "read" } else { "write" };
                self.tokens.insert(token.clone(), until);
                let granted = json!({ "token": token, "expires_at": until, "permissions": { "contents": level, "pull_requests": level } });
                return ("/app/installations/{installation_id}/access_tokens".into(), 201, granted);
            }
            ("GET", "") => {
                let fields = json!({ "private": self.private, "default_branch": "trunk", "clone_url": format!("{origin}/org/steps.git") });
                (200, a("full-repository", &fields))
            }
            ("GET", user) if user.starts_with("/user/") => {
                let id: i64 = user["/user/".len()..].parse().unwrap();
                let found =
                    (200, a("public-user", &json!({ "id": id, "login": format!("user-{id}") })));
                let (status, answer) = if self.hides_users { missing } else { found };
                return ("/user/{account_id}".into(), status, answer);
            }
            ("GET", asked) if asked.ends_with("/permission") => {
                let id: i64 = asked.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
                let level = if id == READER { "read" } else { "write" };
                let user = a("collaborator", &json!({ "id": id }));
                let granted = json!({ "permission": level, "role_name": level, "user": user });
                return (
                    "/repos/{owner}/{repo}/collaborators/{username}/permission".into(),
                    200,
                    granted,
                );
            }
            ("GET", "/collaborators") => {
                let id = if query.contains_key("page") { WRITER } else { READER };
                (
                    200,
                    json!([a(
                        "collaborator",
                        &json!({ "id": id, "permissions": { "pull": true, "push": id == WRITER, "admin": false } })
                    )]),
                )
            }
            ("GET", "/pulls") => {
                let from_branch = self.pulls.iter().filter(|pull| {
                    format!("org:{}", pull["branch"].as_str().unwrap()) == query["head"]
                });
                (200, from_branch.map(|pull| a("pull-request-simple", pull)).collect())
            }
            ("POST", "/pulls") => {
                assert_eq!(sent["base"], "trunk");
                let number = self.pulls.len() + 1;
                let head = repo.git(&["rev-parse", sent["head"].as_str().unwrap()]);
                repo.git(&["update-ref", &format!("refs/pull/{number}/head"), &head]);
                // Before the merge, GitHub names a trial commit here.
                let trial = repo.git(&["rev-parse", "trunk"]);
                self.pulls.push(json!({ "number": number, "created_at": self.now, "branch": sent["head"], "title": sent["title"], "body": sent["body"], "merge_commit_sha": trial, "head": { "sha": head } }));
                (201, a("pull-request", &self.pulls[number - 1]))
            }
            _ => {
                let found =
                    self.pulls.iter().find(|pull| rest == format!("/pulls/{}", pull["number"]));
                let (status, answer) = found.map_or(missing, |pull| (200, a("pull-request", pull)));
                return ("/repos/{owner}/{repo}/pulls/{pull_number}".into(), status, answer);
            }
        };
        (format!("/repos/{{owner}}/{{repo}}{rest}"), status, answer)
    }
}

/// Git's smart protocol, by git itself.
fn git(repo: &Repo, seen: &Seen, pushes: bool) -> Reply {
    let service = if pushes { "receive-pack" } else { "upload-pack" };
    let mut command = repo.command(&[service, "--stateless-rpc", "."]);
    if seen.line.starts_with("GET") {
        let greeting = format!("# service=git-{service}\n");
        let refs = [
            format!("{:04x}{greeting}0000", greeting.len() + 4).into_bytes(),
            output_of(command.arg("--advertise-refs")),
        ];
        return Reply::new(
            200,
            &[("Content-Type", &format!("application/x-git-{service}-advertisement"))],
            refs.concat(),
        );
    }
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&seen.body).unwrap();
    Reply::new(
        200,
        &[("Content-Type", &format!("application/x-git-{service}-result"))],
        child.wait_with_output().unwrap().stdout,
    )
}
