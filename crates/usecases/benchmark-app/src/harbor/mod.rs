//! Writes tasks in the format of Harbor, which runs agents in a fleet of containers.

use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hotpod_benchmark::may_hold_inline_tests;
use hotpod_git::{Git, TreeEntry};
use hotpod_sandbox::Scratch;
use hotpod_verdicts::{inline_tests, is_test_file};
use serde::Serialize;
use toml_edit::{Array, DocumentMut, Table, value};

use crate::error::{At, BenchmarkError, Result};
use crate::store::Store;
use crate::task::Task;

const FILES_LIMIT_BYTES: u64 = 4 << 30;
const TIMEOUT_SECONDS: f64 = 1800.0;
/// The only hosts that an agent may reach: on a forge or a registry it would find the fix.
const MODEL_HOSTS: [&str; 3] =
    ["api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com"];
/// A file that marks a kind of project, the image for it, and the command that installs it.
const KINDS: [(&str, &str, &str); 9] = [
    ("uv.lock", "python:3.13", "pip install uv && uv sync --all-extras"),
    ("Cargo.toml", "rust:1", "cargo fetch"),
    ("go.mod", "golang:1", "go mod download"),
    ("pnpm-lock.yaml", "node:22", "corepack enable && pnpm install"),
    ("yarn.lock", "node:22", "corepack enable && yarn install"),
    ("pyproject.toml", "python:3.13", "pip install pytest -e '.[test,tests]'"),
    ("setup.py", "python:3.13", "pip install pytest -e '.[test,tests]'"),
    ("package.json", "node:22", "npm install"),
    ("requirements.txt", "python:3.13", "pip install pytest -r requirements.txt"),
];
/// The image for a project of no known kind. It has git, Python and a C compiler.
const PLAIN_IMAGE: &str = "python:3.13";

#[derive(Debug, Default, Serialize)]
pub struct Exported {
    pub tasks: Vec<String>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub id: String,
    pub reason: &'static str,
}

/// Gives each task a folder in `target`, which must be empty or absent.
pub fn export(store: &Store, target: &Path, image: Option<&str>) -> Result<Exported> {
    let tasks = store.tasks()?;
    if tasks.is_empty() {
        return Err(BenchmarkError::NoTasks);
    }
    if target.read_dir().is_ok_and(|mut inside| inside.next().is_some()) {
        return Err(BenchmarkError::NotEmpty(target.into()));
    }
    let mut exported = Exported::default();
    for task in tasks {
        let reason = match task.proof(&store.task_folder(&task.id))? {
            None => {
                "it was edited since it was proven; `benchmark run --agent reference` proves it"
            }
            Some(proof) if !proof.exit_code_decides() => {
                "Harbor grades by the check's exit code, and an unrelated test fails or is flaky"
            }
            Some(_) => {
                write_task(&store.repo, &task, &target.join(&task.id), image)?;
                exported.tasks.push(task.id);
                continue;
            }
        };
        exported.skipped.push(Skipped { id: task.id, reason });
    }
    Ok(exported)
}

fn write_task(repo: &Git, task: &Task, folder: &Path, image: Option<&str>) -> Result<()> {
    let files = repo.entries(task.base, "")?;
    let check = format!("cd {} || exit\n{}\n", quoted(&work_folder(task)), task.recipe.check);
    let texts = [
        ("instruction.md", format!("{}\n", task.text)),
        ("task.toml", settings(task)),
        ("environment/Dockerfile", dockerfile(task, &files, image)),
        ("solution/solve.sh", include_str!("solve.sh").into()),
        ("tests/test.sh", include_str!("test.sh").into()),
        ("tests/check.sh", check),
    ];
    for (name, text) in texts {
        write(&folder.join(name), text.as_bytes())?;
    }
    write(&folder.join("tests/removed"), &listed(&task.removed_tests))?;

    let staged = Scratch::within(folder).at(folder)?;
    repo.write_entries(&files, &staged.path("base"), FILES_LIMIT_BYTES)?;
    pack(&staged.path("base"), &folder.join("environment/repository.tar"))?;

    let (inline, whole): (Vec<_>, Vec<_>) =
        task.hidden.iter().partition(|(path, _)| may_hold_inline_tests(path));
    let is_replaced =
        |path: &PathBuf| task.removed_tests.contains(path) || task.hidden.contains_key(path);
    let mut tests = files;
    tests.retain(|file| is_test_file(&file.path) && !is_replaced(&file.path));
    repo.write_entries(&tests, &staged.path("tests"), FILES_LIMIT_BYTES)?;
    for (path, content) in whole {
        write(&staged.path("tests").join(path), content)?;
    }
    pack(&staged.path("tests"), &folder.join("tests/files.tar"))?;

    let mut fix = task.fix.clone();
    for (path, content) in &inline {
        let tests = renamed(&String::from_utf8_lossy(content));
        write(&folder.join("tests/inline").join(path), tests.as_bytes())?;
    }
    if let Some(commit) = task.commit.filter(|_| !inline.is_empty()) {
        // Here a file's old tests stay beside the hidden ones, so the solution must update them too.
        fix = repo.patch(task.base, commit, true)?;
    }
    write(&folder.join("solution/fix.patch"), &fix)?;
    write(&folder.join("tests/inline-files"), &listed(inline.iter().map(|(path, _)| *path)))
}

/// A file's tests, under names that the agent's own will not have.
fn renamed(source: &str) -> String {
    let items = inline_tests::split(source).map(|split| split.tests).unwrap_or_default();
    let rename = |item: &String| {
        let keyword = if item.contains("cfg(") && item.contains("mod ") { "mod " } else { "fn " };
        format!("\n{}\n", item.replacen(keyword, &format!("{keyword}hidden_"), 1))
    };
    items.iter().map(rename).collect()
}

fn work_folder(task: &Task) -> String {
    Path::new("/app").join(&task.recipe.folder).to_string_lossy().trim_end_matches('/').to_owned()
}

fn settings(task: &Task) -> String {
    let table = |entries: &[(&str, toml_edit::Item)]| entries.iter().cloned().collect::<Table>();
    let mut document = DocumentMut::new();
    document.insert("schema_version", value("1.4"));
    let tables = [
        (
            "metadata",
            table(&[
                ("title", value(task.title())),
                ("model_written", value(task.writer.is_some())),
            ]),
        ),
        (
            "agent",
            table(&[
                ("timeout_sec", value(TIMEOUT_SECONDS)),
                ("network_mode", value("allowlist")),
                ("allowed_hosts", value(Array::from_iter(MODEL_HOSTS))),
            ]),
        ),
        ("verifier", table(&[("timeout_sec", value(TIMEOUT_SECONDS))])),
        ("environment", table(&[("build_timeout_sec", value(TIMEOUT_SECONDS))])),
    ];
    for (name, table) in tables {
        document.insert(name, table.into());
    }
    document.to_string()
}

fn dockerfile(task: &Task, files: &[TreeEntry], image: Option<&str>) -> String {
    let has = |name: &str| {
        let mut places = task.recipe.folder.ancestors().map(|folder| folder.join(name));
        places.any(|place| files.iter().any(|file| file.path == place))
    };
    let kind = KINDS.iter().find(|(marker, ..)| has(marker));
    let image = image.or(kind.map(|(_, image, _)| *image)).unwrap_or(PLAIN_IMAGE);
    let mut lines = vec![
        format!("FROM {image}"),
        "ADD repository.tar /app/".into(),
        "RUN cd /app && git init -q && git add -Af && git -c user.name=task -c user.email=task@localhost commit -qm Start".into(),
        format!("WORKDIR {}", work_folder(task)),
    ];
    if let Some(setup) = task.recipe.setup.as_deref().or(kind.map(|(.., install)| *install)) {
        lines.push(format!("RUN {}", serde_json::json!(["sh", "-c", setup])));
    }
    lines.join("\n") + "\n"
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Paths as a shell reads them safely: each ends in a NUL.
fn listed<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path)).at(path)?;
    fs::write(path, bytes).at(path)?;
    if bytes.starts_with(b"#!") {
        fs::set_permissions(path, Permissions::from_mode(0o755)).at(path)?;
    }
    Ok(())
}

fn pack(folder: &Path, archive: &Path) -> Result<()> {
    let mut tar = tar::Builder::new(File::create(archive).at(archive)?);
    tar.follow_symlinks(false);
    tar.mode(tar::HeaderMode::Deterministic);
    tar.append_dir_all("", folder).and_then(|()| tar.finish()).at(archive)
}
