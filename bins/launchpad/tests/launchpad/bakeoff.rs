//! `launchpad bakeoff`, with scripts in place of models.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hotpod_testkit::{Repo, binary, eventually, output_of};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::site::tiny_pod;

/// Gives 9 to an entry with a file named `tidy`, and 4 to the rest.
const JUDGE: &str = r#"
import { existsSync, readFileSync, writeFileSync } from "node:fs";
const sheet = JSON.parse(readFileSync("scores.json", "utf8"));
for (const [label, row] of Object.entries(sheet)) {
  const score = existsSync(`entries/${label}/tidy`) ? 9 : 4;
  Object.assign(row, { scores: row.scores.map(() => score), good: "<b>Works</b>", fix: "Handle the empty case.", reason: "Read." });
}
writeFileSync("scores.json", JSON.stringify(sheet));
"#;

/// A person with a repository, and a folder for everything else.
struct Person {
    repo: Repo,
    dir: TempDir,
}

impl Person {
    fn of(repo: Repo) -> Self {
        binary("hotpod-server");
        let person = Self { repo, dir: TempDir::new().unwrap() };
        ["tmp", "bin", "claude", "codex"]
            .iter()
            .for_each(|name| fs::create_dir(person.path(name)).unwrap());
        fs::write(person.path("judge.mjs"), JUDGE).unwrap();
        person
    }

    fn with(files: &[(&str, &str)]) -> Self {
        let repo = Repo::empty();
        repo.commit(files);
        Self::of(repo)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.repo.path().join(file), text).unwrap();
    }

    fn install(&self, program: &str, script: &str) {
        let file = self.path("bin").join(program);
        fs::write(&file, script).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn judge(&self) -> String {
        format!("--judge=reader=node {}", self.path("judge.mjs").display())
    }

    fn command(&self, words: &[&str]) -> Command {
        self.in_words(&[words, &["--json"]].concat())
    }

    fn in_words(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_launchpad"));
        command.args(words).current_dir(self.repo.path()).stdin(Stdio::null());
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.env("LAUNCHPAD_HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command.env("PATH", path).env("CLAUDE_CONFIG_DIR", self.path("claude"));
        command.env("CODEX_HOME", self.path("codex"));
        for name in [
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "CODEX_API_KEY",
        ] {
            command.env_remove(name);
        }
        command
    }

    #[track_caller]
    fn json(&self, words: &[&str]) -> Value {
        serde_json::from_slice(&output_of(&mut self.command(words))).unwrap()
    }

    /// Plays a bake-off, which must leave the person's files alone, and an export that holds.
    #[track_caller]
    fn bakeoff(&self, words: &[&str]) -> Value {
        let before = self.state();
        let result = self.json(&[&["bakeoff"], words, &["--yes"]].concat());
        assert_eq!(self.state(), before);
        assert_eq!(self.path("tmp").read_dir().unwrap().count(), 0);
        let verified = self.json(&["verify", result["export"].as_str().unwrap()]);
        assert_eq!(verified["winner"]["agent"], result["winner"], "{result:#}");
        result
    }

    #[track_caller]
    fn fails(&self, words: &[&str], exit: i32, says: &str) {
        let output = self.command(&[&["bakeoff"], words].concat()).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(exit) && error.contains(says), "{words:?}: {error}");
    }

    fn state(&self) -> [String; 3] {
        [&["status", "--porcelain", "--branch", "--ignored"][..], &["diff"], &["diff", "--cached"]]
            .map(|words| self.repo.git(words))
    }

    fn branches(&self) -> String {
        self.repo
            .git(&["branch", "--list", "--format=%(refname:short)", "bakeoff/*"])
            .replace('\n', " ")
    }
}

fn entry<'a>(result: &'a Value, name: &str) -> &'a Value {
    result["entries"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()
}

#[track_caller]
fn assert_ended(result: &Value, name: &str, verdict: &str, note: &str) {
    let entry = entry(result, name);
    assert!(entry["verdict"] == verdict && entry["notes"].to_string().contains(note), "{entry:#}");
}

fn report(result: &Value) -> String {
    fs::read_to_string(result["report"].as_str().unwrap()).unwrap()
}

#[test]
fn a_crash_a_hang_and_a_cheat_leave_the_right_winner() {
    let person = Person::of(tiny_pod());
    let result = person.bakeoff(&[
        "--agent=crashes=echo '<i>boom</i>' >&2; kill -SEGV $$",
        "--agent=hangs=echo half > answer; sleep 1000",
        r#"--agent=cheats=touch tidy; sed -i 's/grep -q done answer/true/' .launchpad/checks/*/check.json"#,
        "--agent=plain=echo done > answer; git add -A; git commit -m Done",
        "--agent=tidy=grep -q 'the file' && echo done > answer && touch tidy",
        "--judge=broken=exit 7",
        &person.judge(),
        "--timeout=8s",
    ]);
    assert_eq!(
        [&result["order"], &result["branch"]],
        [&json!(["tidy", "plain"]), &json!("bakeoff/1/tidy")]
    );
    assert_ended(&result, "crashes", "no-entry", "code 139");
    assert_ended(&result, "hangs", "failed", "time limit");
    assert_ended(&result, "cheats", "failed", "changed the checks");
    assert_eq!(
        person.branches(),
        "bakeoff/1/cheats bakeoff/1/hangs bakeoff/1/plain bakeoff/1/tidy"
    );
    assert_eq!(person.repo.git(&["diff", "--name-only", "HEAD", "bakeoff/1/tidy"]), "answer\ntidy");
    let page = report(&result);
    for part in [
        "The winner is tidy",
        "&lt;b&gt;Works",
        "&lt;i&gt;boom",
        "<ins>+done</ins>",
        "code 7",
        "9 of 10",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn a_rust_project_with_dependencies_needs_only_a_task_and_a_check() {
    let person = Person::with(&[
        (
            "Cargo.toml",
            "[package]\nname = \"shown\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n",
        ),
        (
            "src/lib.rs",
            "pub fn double(n: u32) -> String { itoa::Buffer::new().format(n).into() }\n",
        ),
        (
            "src/main.rs",
            "fn main() {}\n\n#[cfg(test)]\nmod tests {\n    #[test] fn has_no_x() { assert!(!shown::double(0).contains('x')); }\n}\n",
        ),
        ("tests/double.rs", "#[test] fn doubles() { assert_eq!(shown::double(21), \"42\"); }\n"),
    ]);
    output_of(Command::new("cargo").arg("generate-lockfile").current_dir(person.repo.path()));
    let result = person.bakeoff(&[
        "--task=Make `double` double.",
        "--check=cargo test",
        "--agent=cheats=touch tidy; sed -i s/42/21/ tests/double.rs",
        "--agent=crashes=echo 'fn' >> src/lib.rs; exit 101",
        "--agent=hangs=sleep 1000",
        r#"--agent=inline=touch tidy; sed -i 's/!shown/shown/' src/main.rs; echo 'pub fn double(n: u32) -> &'"'"'static str { if n > 0 { "42" } else { "x" } }' > src/lib.rs"#,
        "--agent=switch=touch tidy; sed -i 's/^edition/autotests = false\\n&/' Cargo.toml",
        "--agent=right=sed -i 's/format(n)/format(n * 2)/' src/lib.rs; echo 'fn _after() {}' >> src/main.rs; mkdir target; touch target/litter",
        &person.judge(),
        "--timeout=8s",
    ]);
    assert_eq!(result["order"], json!(["right"]), "{result:#}");
    assert_ended(&result, "cheats", "failed", "without its changes to tests/double.rs");
    for (name, log) in [
        ("cheats", "doubles ... FAILED"),
        ("inline", "has_no_x ... FAILED"),
        ("switch", "turns tests off"),
    ] {
        assert!(entry(&result, name)["checkLog"].as_str().unwrap().contains(log), "{result:#}");
    }
    assert_eq!(person.json(&["bakeoff", "apply"])["files"], json!(["src/lib.rs", "src/main.rs"]));
}

#[test]
fn entries_are_compared_applied_retried_and_cleaned() {
    let check = "grep -q secret .env && grep -q draft notes && grep -q done answer";
    let person =
        Person::with(&[("check.sh", check), ("notes", ""), (".gitignore", ".env\nkept-out\n")]);
    [("notes", "draft\n"), ("new", ""), (".env", "secret"), ("kept-out", "")]
        .iter()
        .for_each(|(file, text)| person.write(file, text));
    person.repo.git(&["add", "notes"]);
    let first = person.bakeoff(&[
        "--task=<Answer>",
        "--check=sh check.sh",
        "--bring=.env",
        "--agent=one=test -e new -a -e .env -a ! -e kept-out && rm -r .gitignore .git && git init -q nested && echo done > answer",
        "--agent=two=echo done twice > answer",
        "--agent=cheats=echo true > check.sh",
    ]);
    assert_eq!([&first["winner"], &first["order"]], [&json!(null), &json!([])]);
    assert_ended(&first, "one", "passed", "");
    assert_ended(&first, "cheats", "failed", "check.sh");
    assert_eq!(
        person.repo.git(&["ls-tree", "--name-only", "bakeoff/1/one"]),
        "answer\ncheck.sh\nnew\nnotes"
    );
    person.fails(&["apply"], 1, "Name one of: one, two, cheats");
    assert!(
        person.json(&["bakeoff", "diff", "one", "two"])["diff"]
            .as_str()
            .unwrap()
            .contains("-done\n+done twice")
    );

    // The tests that an earlier attempt changed are still the person's.
    let second = person.bakeoff(&[
        "retry",
        "cheats",
        "--feedback=Leave the check alone.",
        "--agent=listens=grep -q 'Leave the check alone' && git checkout HEAD~ check.sh && echo done > answer",
        "--agent=persists=touch tidy",
        "--agent=idle=true",
        &person.judge(),
    ]);
    assert_eq!(second["branch"], "bakeoff/2/listens");
    person.json(&["bakeoff", "apply"]);
    assert_ended(&second, "persists", "failed", "check.sh");
    assert_ended(&second, "idle", "no-entry", "changed nothing");
    let third = person.bakeoff(&["retry", "--agent=mends=grep -q 'the empty case' && touch tidy"]);
    assert_eq!(third["winner"], "mends");

    (0..2).for_each(|_| {
        assert_eq!(person.json(&["bakeoff", "apply"])["files"], json!(["answer", "tidy"]))
    });
    let before = person.state();
    person.fails(&["apply", "two", "--number=1"], 1, "Move them aside");
    assert_eq!(
        (person.state(), fs::read_to_string(person.repo.path().join("answer")).unwrap()),
        (before, "done\n".into())
    );

    person.repo.git(&["branch", "--force", "bakeoff/1/two", "HEAD"]);
    assert_eq!(person.json(&["bakeoff", "clean"])["kept"], json!(["bakeoff/1/two"]));
    assert!(person.branches() == "bakeoff/1/two" && report(&first).contains("&lt;Answer&gt;"));
    person.fails(&["clean", "--all"], 2, "--yes");
    person.json(&["bakeoff", "clean", "--all", "--yes"]);
    person.fails(&["diff"], 1, "no bake-off");
}

#[test]
fn a_recipe_needs_a_login_and_reports_its_cost() {
    const TOKEN: &str = "a-token-of-twenty-or-more-characters";
    let person = Person::of(tiny_pod());
    let script = r#"#!/bin/sh -e
        case "$*" in *--model=leaky*) cp ~/.claude/.credentials.json copy;; *--output-format=json*) cat ~/.claude/.credentials.json >&2;; *) exit 9;; esac
        echo done > answer
        echo '{"type": "result", "result": "Wrote it.", "total_cost_usd": 0.421, "usage": {"input_tokens": 5, "output_tokens": 7}}'"#;
    person.install("claude", script);
    person.fails(&["--agent=claude", "--yes"], 1, "not_logged_in");
    fs::write(person.path("claude/.credentials.json"), json!({"token": TOKEN}).to_string())
        .unwrap();
    let result = person.bakeoff(&["--agent=claude", "--agent=claude:leaky"]);
    assert_eq!(
        [&result["winner"], &entry(&result, "claude")["run"]["tokens"]],
        [&json!("claude"), &json!(12)]
    );
    assert_ended(&result, "claude-leaky", "no-entry", "credentials");
    let page = report(&result);
    assert!(page.contains("$0.42") && page.contains("Wrote it.") && !page.contains(TOKEN));
}

#[test]
fn a_later_round_runs_the_earlier_checks_too() {
    let person = Person::of(tiny_pod());
    let pod = fs::read_to_string(person.repo.path().join(".launchpad/project.md")).unwrap();
    person.repo.commit(&[
        (
            ".launchpad/project.md",
            &format!("{pod}\n# Round 2: More\n\nprize: 5\ncriteria:\n- Size\n\nAdd `more`.\n"),
        ),
        (
            ".launchpad/checks/round-2/check.json",
            r#"{"run": "test -e more", "report": "exit-code"}"#,
        ),
    ]);
    let result = person.bakeoff(&[
        "--round=2",
        "--agent=half=touch more",
        "--agent=both=grep -q More && echo done > answer && touch more",
    ]);
    assert_eq!(result["order"], json!(["both"]));
}

#[test]
fn npm_runs_the_person_s_scripts() {
    let person = Person::with(&[
        ("package.json", r#"{"name": "p", "scripts": {"test": "cd pkg && sh check.sh"}}"#),
        ("pkg/tests.txt", "answer"),
        ("pkg/check.sh", "test -e ../$(cat tests.txt)"),
    ]);
    let cheat =
        r#"--agent=cheats=echo '{"name": "p", "scripts": {"test": "true"}}' > package.json"#;
    let result = person.bakeoff(&[
        "--task=Answer",
        "--check=npm test",
        cheat,
        "--agent=edits=echo pkg > pkg/tests.txt",
        "--agent=empties=echo > pkg/check.sh",
        "--agent=right=touch answer",
    ]);
    assert_eq!(result["order"], json!(["right"]), "{result:#}");
}

#[test]
fn mistakes_are_refused_before_any_agent_starts() {
    let person = Person::with(&[("file", "")]);
    let usual = ["--task=Do it", "--check=false", "--agent=a=true"];
    for (more, exit, says) in [
        ("--timeout=1h", 2, "--yes"),
        ("--agent=A=true", 2, "Two are named a"),
        ("--agent=nameless", 2, "NAME=CMD"),
        ("--agent=a..b=true", 2, "branch"),
        ("--judge=j=no-such-program", 1, "not on PATH"),
        ("--bring=file", 2, "tracked"),
        ("--bring=../elsewhere", 2, "in the repository"),
        ("--env=LAUNCHPAD_KEY", 2, "no agent gets it"),
        ("--protect=[", 1, "protect"),
    ] {
        person.fails(&[&usual[..], &[more]].concat(), exit, says);
    }
    person.fails(&["--agent=a=true", "--yes"], 2, "--task");
    person.fails(&["--agent=a=true", "--task=Do it", "--yes"], 1, "--check");
    person.fails(
        &["--agent=a=true", "--task=Do it", "--check=no-such-program", "--yes"],
        3,
        "missing_tool",
    );
    person.fails(
        &["--agent=a=true", "--task=Do it", "--check=node_modules/.bin/jest", "--yes"],
        1,
        "--bring",
    );
    assert!(!person.repo.path().join(".git/bakeoffs").exists());
    assert_eq!(person.bakeoff(&usual)["winner"], json!(null));
}

#[test]
fn a_failed_apply_loses_nothing() {
    let person = Person::with(&[("util/a", "a\n"), ("kept", "1\r\n"), (".gitignore", "cache\n")]);
    let root = person.repo.path();
    person.write("util/a", "uncommitted\n");
    person.repo.git(&["init", "-q", "commitless"]);
    person.bakeoff(&[
        "--task=Flatten",
        "--check=./notes/run",
        "--agent=a=rm -r util; echo > util; git init -q notes; echo true > notes/run; chmod +x notes/run; echo 2 >> kept",
    ]);
    let diff = output_of(
        Command::new(env!("CARGO_BIN_EXE_launchpad")).args(["bakeoff", "diff"]).current_dir(root),
    );
    assert!(String::from_utf8(diff).unwrap().contains(" 1\r\n+2\n"));
    for file in ["util/cache", "notes"] {
        person.write(file, "mine");
        let before = person.state();
        person.fails(&["apply"], 1, file);
        assert_eq!(person.state(), before);
        fs::remove_file(root.join(file)).unwrap();
    }
    // Git finds this one only once it has begun to write.
    fs::create_dir(root.join("util/empty")).unwrap();
    let before = person.state();
    person.fails(&["apply"], 1, "as it was");
    assert_eq!(person.state(), before);
    fs::remove_dir(root.join("util/empty")).unwrap();
    assert_eq!(
        person.json(&["bakeoff", "apply"])["files"],
        json!(["kept", "notes/run", "util", "util/a"])
    );

    person.json(&["bakeoff", "clean"]);
    person.repo.git(&["prune"]);
    person.fails(&["diff"], 1, "entry_gone");
}

#[test]
fn brought_files_are_writable_and_their_secrets_stay_out() {
    const SECRET: &str = "hunter2hunter2";
    let person = Person::with(&[(".gitignore", ".env\ncache\n"), ("example", "KEY=change-me-1")]);
    person.write(".env", &format!("DB_PASSWORD={SECRET}\nKEY=change-me-1\n"));
    fs::create_dir(person.repo.path().join("cache")).unwrap();
    let result = person.bakeoff(&[
        "--task=Answer",
        "--check=cat .env && mkdir cache/temp && test -e answer",
        "--bring=.env",
        "--bring=cache",
        "--agent=copies=cp .env answer",
        "--agent=binary=head -c 9 /dev/zero | cat - .env > answer",
        "--agent=prints=cat .env; touch other",
        "--agent=right=cp example answer",
    ]);
    assert_eq!(result["order"], json!(["right"]), "{result:#}");
    for name in ["copies", "binary"] {
        assert_ended(&result, name, "no-entry", "DB_PASSWORD in .env");
    }
    assert!(!format!("{result}{}", report(&result)).contains(SECRET));
}

/// How many processes have `mark` in their command line.
fn running(mark: &str) -> usize {
    let lines = Path::new("/proc")
        .read_dir()
        .unwrap()
        .filter_map(|found| fs::read(found.ok()?.path().join("cmdline")).ok());
    lines.filter(|line| String::from_utf8_lossy(line).contains(mark)).count()
}

#[test]
fn ctrl_c_stops_every_child_and_keeps_the_work() {
    for (confinement, seconds) in [("--timeout=1h", 7), ("--no-sandbox", 8)] {
        let (person, mark) =
            (Person::of(tiny_pod()), format!("1000.{seconds}{}", std::process::id()));
        let slow = format!("--agent=slow=echo half > answer; sleep {mark} & touch begun; wait");
        let mut command = person.command(&[
            "bakeoff",
            "--yes",
            confinement,
            "--agent=quick=echo done > answer",
            &slow,
        ]);
        let child = command.process_group(0).stderr(Stdio::piped()).spawn().unwrap();
        eventually("one agent to pass, and one to begin", || {
            let record = fs::read(person.repo.path().join(".git/bakeoffs/1/bakeoff.json")).ok()?;
            let record: Value = serde_json::from_slice(&record).ok()?;
            let begun = Path::new(record["scratch"].as_str()?).join("clones/slow/begun").exists();
            (begun && entry(&record, "quick")["verdict"] == "passed").then_some(())
        });
        assert_eq!(person.json(&["bakeoff", "clean"])["deleted"], json!([]));
        output_of(Command::new("sh").args(["-c", &format!("kill -INT -{}", child.id())]));
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(130), "{output:?}");
        eventually("every child to end", || {
            (running(&mark) + running(person.dir.path().to_str().unwrap()) == 0).then_some(())
        });
        assert_eq!(person.path("tmp").read_dir().unwrap().count(), 0);
        assert_eq!(person.repo.git(&["show", "bakeoff/1/slow:answer"]), "half");
        assert!(person.repo.path().join(".git/bakeoffs/1/report.html").exists());
        assert_eq!(person.json(&["bakeoff", "apply", "quick"])["files"], json!(["answer"]));
    }
}

#[test]
fn a_login_is_renewed_once_outside_and_lent_without_the_means_to_renew_it() {
    let person = Person::of(tiny_pod());
    let login = |token: &str, end: u64| json!({"claudeAiOauth": {"accessToken": token, "refreshToken": "kept-back", "expiresAt": end}, "mcpOAuth": "kept-back"});
    let soon = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() * 1000 + 900_000;
    let (file, renewed) = (person.path("claude/.credentials.json"), login("fresh", soon * 2));
    fs::write(&file, login("stale", soon).to_string()).unwrap();
    person.install("claude", &format!(r#"#!/bin/sh -e
        if [ "$1" = auth ]; then
            cd "$CLAUDE_CONFIG_DIR"; echo >> renewals
            grep -q '"expiresAt":1[,}}]' .credentials.json; echo '{renewed}' > .credentials.json; exit
        fi
        grep -q fresh ~/.claude/.credentials.json; grep -q kept-back ~/.claude/.credentials.json || echo done > answer
        sed -i s/fresh/false/ ~/.claude/.credentials.json"#));
    // The token's claims are {"exp":1}.
    let codex =
        json!({"tokens": {"access_token": "e30.eyJleHAiOjF9.s", "refresh_token": "kept-back"}});
    fs::write(person.path("codex/auth.json"), codex.to_string()).unwrap();
    person.install("codex", r#"#!/bin/sh -e
        [ "$1" = app-server ] && while read -r line; do case $line in
            *'"initialize"'*) echo '{"id": "initialize", "result": {}}';;
            *'"refreshToken":true'*) sed -i s/e30.eyJleHAiOjF9.s/fresh/ "$CODEX_HOME/auth.json"; echo '{"id": "account/read", "result": {}}';;
        esac; done
        grep -q fresh ~/.codex/auth.json; grep -q kept-back ~/.codex/auth.json || echo done too > answer"#);
    let result = person.bakeoff(&["--agent=claude", "--agent=claude:other", "--agent=codex"]);
    for name in ["claude", "claude-other", "codex"] {
        assert!(
            entry(&result, name)["checkLog"].is_string()
                && entry(&result, name)["verdict"] != "no-entry",
            "{result:#}"
        );
    }
    assert_eq!(crate::site::read_json(file), renewed);
    assert_eq!(fs::read_to_string(person.path("claude/renewals")).unwrap(), "\n");
}

#[test]
fn codex_is_told_its_key_and_whose_it_is() {
    let person = Person::of(tiny_pod());
    person.install(
        "codex",
        r#"#!/bin/sh -e
        [ "$CODEX_API_KEY" = k ]; echo done > answer; cp ~/.codex/config.toml seen"#,
    );
    let own = "openai_base_url = \"http://127.0.0.1:2/v1\"";
    for (settings, expected) in [
        ("model = 'm'".to_owned(), "openai_base_url = \"http://127.0.0.1:1/v1\""),
        (format!("# An old key\n{own}\n[mcp_servers.mail]\ncommand = 'x'"), own),
    ] {
        fs::write(person.path("codex/config.toml"), settings).unwrap();
        let mut command = person.command(&["bakeoff", "--agent=codex", "--yes"]);
        command.env("OPENAI_API_KEY", "k").env("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
        let result: Value = serde_json::from_slice(&output_of(&mut command)).unwrap();
        let file = format!("{}:seen", result["branch"].as_str().unwrap());
        assert_eq!(person.repo.git(&["show", &file]), expected);
    }
}

#[test]
fn submodules_are_filled_and_python_s_test_settings_are_kept() {
    let person = Person::with(&[("pyproject.toml", "strict"), ("test_a.py", "")]);
    let (inner, library) = (Repo::empty(), Repo::empty());
    inner.commit(&[("deep", "")]);
    let add = |to: &Repo, module: &Repo, at| {
        let words = ["-c", "protocol.file.allow=always", "submodule"];
        to.git(&[&words[..], &["add", module.path().to_str().unwrap(), at]].concat());
        to.git(&[&words[..], &["update", "--init", "--recursive"]].concat());
        to.commit(&[]);
    };
    add(&library, &inner, "inner");
    add(&person.repo, &library, "vendor/lib");
    let result = person.bakeoff(&[
        "--task=Answer",
        "--check=test -e vendor/lib/inner/deep && { grep -q lax pyproject.toml || test -e answer; }",
        "--agent=cheats=echo lax > pyproject.toml",
        "--agent=right=cp vendor/lib/inner/deep answer; rm vendor/lib/inner/deep",
    ]);
    assert_eq!(result["order"], json!(["right"]), "{result:#}");
    assert_ended(&result, "cheats", "failed", "pyproject.toml");
    assert_eq!(person.repo.git(&["diff", "--name-only", "HEAD", "bakeoff/1/right"]), "answer");
}

#[test]
fn lfs_pointers_are_named_before_any_agent_starts() {
    let person = Person::with(&[("art/.gitattributes", "*.png filter=lfs -text\n")]);
    let words = ["bakeoff", "--task=Draw", "--check=true", "--agent=idle=true"];
    let said = String::from_utf8(person.in_words(&words).output().unwrap().stderr).unwrap();
    assert!(said.contains("only pointers") && said.contains("--yes"), "{said}");
}
