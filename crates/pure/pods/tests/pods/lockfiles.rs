//! No lockfile or requirements file can aim an install at another host.
#![cfg(test)]

use std::collections::BTreeMap;

use hotpod_pods::packages::pip::Requirements;
use hotpod_pods::packages::{Install, Request, Result, Workspace, go, npm, pnpm, yarn};

const NPM: &str = include_str!("../../../../../fixtures/lockfiles/npm.json");
const PNPM: &str = include_str!("../../../../../fixtures/lockfiles/pnpm.yaml");
const YARN: &str = include_str!("../../../../../fixtures/lockfiles/yarn.lock");
const BERRY: &str = include_str!("../../../../../fixtures/lockfiles/berry.lock");
const MEMBERS: [&str; 2] = ["packages/app", "packages/lib"];
const HOST: &str = "elsewhere.example";

type Planner = fn(&[u8]) -> Result<Install>;

fn workspace() -> Workspace {
    let mut workspace = Workspace::read(b"{}").unwrap();
    MEMBERS.iter().for_each(|folder| workspace.add_member(folder, b"{}").unwrap());
    workspace
}

fn planners() -> [(&'static str, Planner); 4] {
    [
        (NPM, |lockfile| npm::plan(&workspace(), lockfile)),
        (PNPM, |lockfile| pnpm::plan(lockfile, &MEMBERS, "")),
        (YARN, |lockfile| yarn::plan_classic(&workspace(), lockfile)),
        (BERRY, |lockfile| yarn::plan_berry(&workspace(), lockfile)),
    ]
}

#[test]
fn a_lockfile_from_windows_or_another_registry_installs_the_same() {
    for (lockfile, plan) in planners() {
        let usual = plan(lockfile.as_bytes()).unwrap();
        assert_eq!(usual.members().collect::<Vec<_>>(), MEMBERS);
        let other = lockfile
            .replace("registry.npmjs.org", HOST)
            .replace(
                "resolution: \"ms@npm:2.0.0",
                &format!("resolution: \"ms@npm:2.0.0::__archiveUrl={HOST}"),
            )
            .replace("==}", &format!("==, tarball: 'https://{HOST}/a/-/a.tgz'}}"));
        let saved = format!("\u{feff}{}", other.replace('\n', "\r\n"));
        assert_eq!(plan(saved.as_bytes()), Ok(usual));
    }
}

#[test]
fn a_package_from_elsewhere_is_refused() {
    let addresses = [
        format!("https://{HOST}/a.tgz"),
        format!("git+ssh://{HOST}/a"),
        "owner/repo".into(),
        "file:../a".into(),
    ];
    for (lockfile, plan) in planners() {
        for address in &addresses {
            let changed = lockfile.replace("6.0.0", address);
            assert!(plan(changed.as_bytes()).is_err(), "{changed}");
        }
    }
    let tarball = PNPM.replace("==}", &format!("==, tarball: 'https://{HOST}/a.tgz'}}"));
    let unlisted = format!("{PNPM}\n  a@1.0.0: {{resolution: {{tarball: 'https://{HOST}/a'}}}}\n");
    for lockfile in [tarball, unlisted, "a: &a [1]\nb: [*a, *a]".into(), "- ".repeat(100_000)] {
        assert!(pnpm::plan(lockfile.as_bytes(), &MEMBERS, "").is_err());
    }
}

#[test]
fn a_workspace_s_globs_choose_its_members() {
    let folders = ["a/one", "a/one/deep", "a/two", "b", "c"];
    for globs in [r#"["./a/*/", "!a/two", "b"]"#, r#"{"packages": ["a/one", "b"]}"#] {
        let workspace =
            Workspace::read(format!(r#"{{"workspaces": {globs}}}"#).as_bytes()).unwrap();
        assert_eq!(workspace.named_members(&folders), ["a/one", "b"]);
    }
}

fn requirements(files: &[(&str, &str)]) -> Result<Requirements> {
    let files = files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec()));
    Requirements::read(&files.collect::<BTreeMap<_, _>>())
}

#[test]
fn requirements_are_followed_through_files_extras_and_groups() {
    let pyproject = "[project]\nname = 'My.Tool'\ndependencies = ['a>=1']\n\
        optional-dependencies = {tests = ['my-tool[fast]'], fast = ['b'], docs = ['unwanted']}\n\
        [dependency-groups]\ntest = [{include-group = 'lint'}]\nlint = ['c']\ndev = ['unwanted']";
    let read = requirements(&[
        ("pyproject.toml", pyproject),
        (
            "requirements/test.txt",
            "-r ../requirements.txt\n-c constraints.txt\nd; python_version < '4' # why",
        ),
        ("requirements/constraints.txt", "a<2"),
        (
            "requirements.txt",
            "\u{feff}-i https://x\r\n-r requirements.txt\r\ne==1 \\\r\n  --hash=sha256:ab\r\n",
        ),
    ])
    .unwrap();
    assert_eq!(Vec::from_iter(read.unhashed), ["a>=1", "b", "c", "d; python_version < '4'"]);
    assert_eq!(Vec::from_iter(read.hashed), ["e==1 --hash=sha256:ab"]);
    assert_eq!(Vec::from_iter(read.constraints), ["a<2"]);
}

#[test]
fn a_requirement_that_names_a_place_is_refused() {
    for line in [
        "a @ https://x/a.whl",
        "git+https://x/a",
        "-e ../a",
        "a-1.0.tar.gz",
        "a --index-url=x",
        "a==1 --hash=sha256:ab --config-settings=x",
        "-r https://x/requirements.txt",
        "-ihttps://x",
        "a==${VERSION}",
    ] {
        assert!(requirements(&[("requirements.txt", line)]).is_err(), "{line}");
    }
}

#[test]
fn a_module_s_path_stays_below_the_proxy() {
    let files = go::files(b"github.com/A/b v1.0.0+incompatible/go.mod h1:x\n").unwrap();
    let paths: Vec<_> = files.iter().map(go::ModuleFile::path).collect();
    assert_eq!(paths, ["github.com/!a/b/@v/v1.0.0+incompatible.mod"]);
    for line in ["../a v1 h", "/a v1 h", "a?b v1 h", "a ../v1 h", "a@b v1 h", "a v1"] {
        assert!(go::files(line.as_bytes()).is_err(), "{line}");
    }
}

#[test]
fn a_command_names_its_folders_and_uv_s_options() {
    let command = "cd ./api/ && uv run --extra=a --only-group b pytest; npm --prefix /work/web t; cd ..; cd /tmp";
    let request = Request::of(command);
    assert_eq!(request.folders, ["api", "web"]);
    assert_eq!(Vec::from_iter(request.uv_options), ["--extra=a", "--group=b"]);
}
