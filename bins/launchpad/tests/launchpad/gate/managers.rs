//! Each package manager, on the real tool: workspaces, folders below the root, extras and groups.

use std::fs;
use std::process::Command;

use hotpod_loopback::{Reply, Server};
use hotpod_testkit::output_of;
use hotpod_wire::transcript::CheckStatus::Failed;
use serde_json::json;

use super::pod::{LAUNCHPAD, Pod, fixture};

/// It finds each kind of dependency, and a member's own version of a package.
const APP: &str = "const assert = require('assert');
    assert.equal(require('lib'), 'built');
    assert(require('odd')(3));
    assert.equal(require('ms/package.json').version, '2.0.0');
    assert(!require('fs').existsSync('../../script-ran'));";

fn checked_by(run: &str, files: &[(&str, &str)]) -> Pod {
    Pod::checked_by(json!({"run": run, "report": "exit-code"}), files)
}

/// Runs a shell line in the pod, and makes what it leaves the base.
fn prepare(pod: &mut Pod, line: &str) {
    output_of(&mut pod.command("sh", &["-c", line]));
    pod.base = pod.commit(&[]);
}

/// The workspace of `fixtures/lockfiles` in `folder`, whose member `app` needs its member `lib` fixed.
fn tests_a_workspace(folder: &str, (name, locked): (&str, &str), member: &str, run: &str) {
    let mut root = json!({
        "name": "root",
        "private": true,
        "workspaces": ["packages/*"],
        "scripts": {"postinstall": "touch script-ran"},
        "devDependencies": {"ms": "2.1.3", "@types/ms": "^2.1.0"},
    });
    let app = json!({
        "name": "app",
        "version": "1.0.0",
        "scripts": {"test": "semver 1.2.3 && node test.js", "nested": "pnpm test"},
        "dependencies": {"lib": member, "ms": "2.0.0", "odd": "npm:is-odd@^3.0.1", "semver": "7.6.3"},
    });
    if name.starts_with("pnpm") {
        root["packageManager"] = json!("pnpm@10.28.0");
    }
    let mut pod = checked_by(&format!("cd {folder}packages/app && {run}"), &[]);
    for (path, content) in [
        ("package.json", root.to_string()),
        (name, fs::read_to_string(fixture("../lockfiles").join(locked)).unwrap()),
        ("pnpm-workspace.yaml", "packages: ['packages/*']".into()),
        ("packages/app/package.json", app.to_string()),
        ("packages/app/test.js", APP.into()),
        ("packages/lib/package.json", json!({"name": "lib", "version": "1.0.0"}).to_string()),
        ("packages/lib/index.js", "module.exports = 'unbuilt';".into()),
    ] {
        pod.write(&format!("{folder}{path}"), content);
    }
    pod.base = pod.commit(&[]);
    pod.gate().ended(Failed, "unbuilt");
    pod.commit(&[(&format!("{folder}packages/lib/index.js"), "module.exports = 'built';")]);
    let ran = pod.gate();
    ran.passed();
    assert!(!ran.stderr.contains("Installing"), "{}", ran.stderr);
}

#[test]
fn npm_installs_a_workspace_below_the_root() {
    tests_a_workspace("web/", ("package-lock.json", "npm.json"), "*", "npm test");
}

#[test]
fn pnpm_installs_a_workspace() {
    tests_a_workspace("", ("pnpm-lock.yaml", "pnpm.yaml"), "workspace:*", "pnpm run nested");
}

#[test]
fn yarn_classic_installs_a_workspace() {
    tests_a_workspace("", ("yarn.lock", "yarn.lock"), "*", "yarn test");
}

#[test]
fn yarn_berry_installs_a_workspace() {
    tests_a_workspace("", ("yarn.lock", "berry.lock"), "workspace:*", "yarn test");
}

#[test]
fn pip_installs_requirements_and_a_project_s_test_extra() {
    let run = "cd api && pyflakes src && .venv/bin/python -c 'import six, tiny._version, importlib.metadata as m; \
        assert (six.__version__, m.version(\"tiny\")) == (\"1.16.0\", \"3.1\")'";
    let manifest = "[project]\nname = 'tiny'\nversion = '3.1'\noptional-dependencies.tests = ['pyflakes']\n\
        [tool.setuptools_scm]\nversion_file = 'src/tiny/_version.py'";
    let pod = checked_by(
        run,
        &[
            ("api/pyproject.toml", manifest),
            ("api/requirements.txt", "-i https://index.invalid\n-e .\nsix==1.16.0  # old\n"),
            ("api/src/tiny/__init__.py", ""),
        ],
    );
    pod.gate().passed();
}

#[test]
fn a_check_runs_without_requirements_that_cannot_be_installed() {
    let pod = checked_by("python3 main.py", &[("requirements.txt", "git+https://host.invalid/a")]);
    pod.gate().ended(Failed, "not a registry package");
    pod.commit(&[("main.py", "")]);
    pod.gate().passed();
}

#[test]
fn uv_installs_the_extras_groups_and_members_that_the_check_names() {
    let root = "[project]\nname = 'tiny'\nversion = '0'\nrequires-python = '>=3.9'\n\
        optional-dependencies.fast = ['six']\noptional-dependencies.unused = ['mccabe']\n\
        [dependency-groups]\ntests = ['iniconfig']\n[tool.uv.workspace]\nmembers = ['member']";
    let member = "[project]\nname = 'member'\nversion = '0'\nrequires-python = '>=3.9'\ndependencies = ['mdurl']";
    let run = "uv run --extra fast --group=tests python -c 'import six, iniconfig' \
        && ! uv run python -c 'import mccabe' && cd member && uv run python -c 'import mdurl, own'";
    let files =
        [("pyproject.toml", root), ("member/pyproject.toml", member), ("member/src/own.py", "")];
    let mut pod = checked_by(run, &files);
    prepare(&mut pod, "uv lock --quiet");
    pod.gate().passed();
}

/// Has `example.com/Answer`, whose capital letter a proxy spells otherwise.
fn go_proxy() -> Server {
    const MANIFEST: &str = "module example.com/Answer\n";
    const ZIP: &str = "import sys, zipfile
with zipfile.ZipFile(sys.stdout.buffer, 'w') as module:
    module.writestr('example.com/Answer@v1.0.0/answer.go', 'package answer; const Value = 42')";
    let zip = output_of(Command::new("python3").args(["-c", ZIP]));
    Server::start(move |seen, _| {
        match seen.line.replace("%21", "!").strip_prefix("GET /example.com/!answer/@v/v1.0.0.") {
            Some("info") => Reply::new(200, &[], r#"{"Version": "v1.0.0"}"#),
            Some("mod") => Reply::new(200, &[], MANIFEST),
            Some("zip") => Reply::new(200, &[], &zip),
            _ => Reply::new(404, &[], ""),
        }
    })
    .unwrap()
}

#[test]
fn go_modules_come_from_the_machine_s_proxy() {
    let code =
        "package tiny\nimport answer \"example.com/Answer\"\nvar _ [42]int = [answer.Value]int{}";
    let manifest = "module tiny\ngo 1.18\nrequire example.com/Answer v1.0.0\n";
    let mut pod =
        checked_by("cd svc && go build ./...", &[("svc/go.mod", manifest), ("svc/tiny.go", code)]);
    let proxy = go_proxy();
    let settings =
        format!("GOPROXY={} GOSUMDB=off GOFLAGS=-modcacherw GOPATH=$TMPDIR/go", proxy.url());
    prepare(&mut pod, &format!("cd svc && {settings} go mod tidy"));
    let gate = |proxy: &Server| {
        let mut gate = pod.gate_command(LAUNCHPAD, 1);
        gate.env("GOPROXY", format!("{},direct", proxy.url()));
        pod.run(gate)
    };
    gate(&Server::start(|_, _| Reply::new(403, &[], "")).unwrap()).blamed_the_machine("403");
    gate(&proxy).passed();

    let requests = proxy.seen().len();
    pod.commit(&[("svc/tiny.go", &code.replace("[42]", "[41]"))]);
    gate(&proxy).ended(Failed, "[41]int");
    assert_eq!(proxy.seen().len(), requests);
}
