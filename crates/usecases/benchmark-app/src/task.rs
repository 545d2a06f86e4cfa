//! A task as a folder that a person can read, edit, delete or write by hand.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use hotpod_agents::AllowedHost;
use hotpod_benchmark::Proof;
use hotpod_git::Git;
use hotpod_primitives::{AgentName, Digest, ObjectId, Span, canonical};
use hotpod_sandbox::Scratch;
use serde::{Deserialize, Serialize};
use toml_edit::{Array, DocumentMut, Value};
use walkdir::WalkDir;

use crate::error::{At, BenchmarkError, Result};
use crate::store::{read_json, write_json};

const TEXT: &str = "task.md";
const SETTINGS: &str = "task.toml";
const FIX: &str = "fix.patch";
const HIDDEN: &str = "hidden";
const PROOF: &str = "proof.json";

/// How a project's tests are run.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Recipe {
    pub check: String,
    pub setup: Option<String>,
    /// Where the commands run, from the repository's root.
    pub folder: PathBuf,
    /// Variables to pass on.
    pub env: Vec<String>,
    /// Ignored files to pass on.
    pub bring: Vec<PathBuf>,
    pub allow_host: Vec<AllowedHost>,
    pub check_timeout: Option<Span>,
}

impl Recipe {
    /// How long one run of the check may take.
    pub fn check_time(&self) -> Span {
        self.check_timeout.unwrap_or(Span::minutes(10))
    }
}

/// One task of a benchmark: its text, its hidden tests and its fix.
#[derive(Debug, Clone)]
pub struct Task {
    pub id: String,
    /// What an agent is asked.
    pub text: String,
    /// The commit that an agent starts from.
    pub base: ObjectId,
    /// The commit that it was mined from.
    pub commit: Option<ObjectId>,
    /// The commit on which dependencies are installed and caches warmed: `base`, or an ancestor.
    pub environment: ObjectId,
    pub recipe: Recipe,
    /// The model that wrote the text, if one did.
    pub writer: Option<AgentName>,
    /// The test files that only checks get. Of a Rust source file, it is the test modules alone.
    pub hidden: BTreeMap<PathBuf, Vec<u8>>,
    /// Test files that the task deletes.
    pub removed_tests: Vec<PathBuf>,
    /// The patch that solves it, without the tests.
    pub fix: Vec<u8>,
}

/// A task's settings file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    base: String,
    check: String,
    commit: Option<ObjectId>,
    environment: Option<String>,
    setup: Option<String>,
    check_timeout: Option<String>,
    writer: Option<AgentName>,
    #[serde(default)]
    folder: PathBuf,
    #[serde(default)]
    env: Vec<String>,
    #[serde(default)]
    bring: Vec<PathBuf>,
    #[serde(default)]
    allow_host: Vec<AllowedHost>,
    #[serde(default)]
    removed_tests: Vec<PathBuf>,
}

/// A proof, and the version of the task that it is about.
#[derive(Serialize, Deserialize)]
struct SavedProof {
    tests: Digest,
    #[serde(flatten)]
    proof: Proof,
}

impl Task {
    pub fn title(&self) -> &str {
        hotpod_benchmark::title(&self.text)
    }

    /// The name under which its attempts are kept. It changes whenever agents would be asked
    /// something else.
    pub fn folder_name(&self) -> String {
        format!("{}-{:.8}", self.id, canonical::digest(&(self.base, &self.text)))
    }

    /// A digest that changes whenever the same work might be graded differently.
    pub fn tests_digest(&self) -> Digest {
        let hidden: Vec<_> = self
            .hidden
            .iter()
            .map(|(path, content)| (path.to_string_lossy(), Digest::of(content)))
            .collect();
        let removed: Vec<_> =
            self.removed_tests.iter().map(|path| path.to_string_lossy()).collect();
        let commits = [self.base, self.environment];
        canonical::digest(&(commits, &self.recipe, hidden, &removed, Digest::of(&self.fix)))
    }

    pub fn read(folder: &Path, repo: &Git) -> Result<Self> {
        let faulty = |problem: String| BenchmarkError::BadTask { folder: folder.into(), problem };
        let bytes = |name: &str| {
            let path = folder.join(name);
            let found = hotpod_durable::if_present(fs::read(&path)).at(&path)?;
            found.ok_or_else(|| faulty(format!("it has no {name}")))
        };
        let text = |name: &str| {
            let text = String::from_utf8(bytes(name)?);
            let text = text.map_err(|_| faulty(format!("{name} is not saved as UTF-8")))?;
            Ok::<_, BenchmarkError>(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
        };
        let commit = |name: &str| match name.parse() {
            Ok(id) => Ok(id),
            Err(_) => {
                repo.commit(name.trim())?.ok_or_else(|| faulty(format!("{name} is no commit here")))
            }
        };
        let settings: Settings = toml::from_str(&text(SETTINGS)?)
            .map_err(|error| faulty(format!("{SETTINGS}: {}", error.message())))?;
        let outside = settings
            .bring
            .iter()
            .chain(&settings.removed_tests)
            .chain([&settings.folder])
            .find(|path| !is_inside(path));
        if let Some(path) = outside {
            return Err(faulty(format!("{} is not inside the repository", path.display())));
        }
        let base = commit(&settings.base)?;
        let check_timeout = settings.check_timeout.map(|time| time.parse()).transpose();
        let task = Self {
            id: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            text: text(TEXT)?.trim().to_owned(),
            base,
            commit: settings.commit,
            environment: settings.environment.as_deref().map_or(Ok(base), commit)?,
            recipe: Recipe {
                check: settings.check,
                setup: settings.setup,
                folder: settings.folder,
                env: settings.env,
                bring: settings.bring,
                allow_host: settings.allow_host,
                check_timeout: check_timeout
                    .map_err(|why| faulty(format!("check_timeout {why}")))?,
            },
            writer: settings.writer,
            hidden: read_files(&folder.join(HIDDEN))?,
            removed_tests: settings.removed_tests,
            fix: bytes(FIX)?,
        };
        if task.text.is_empty() {
            return Err(faulty(format!("{TEXT} is empty")));
        }
        Ok(task)
    }

    /// Makes the folder, whole or not at all.
    pub fn create(&self, folder: &Path, proof: &Proof) -> Result<()> {
        let parent = folder.parent().unwrap_or(folder);
        hotpod_durable::create_dir(parent).at(parent)?;
        let scratch = Scratch::within(parent.parent().unwrap_or(parent)).at(parent)?;
        let staged = scratch.path("task");
        let text = format!("{}\n", self.text);
        let hidden =
            self.hidden.iter().map(|(path, bytes)| (Path::new(HIDDEN).join(path), &**bytes));
        for (path, bytes) in
            hidden.chain([(TEXT.into(), text.as_bytes()), (FIX.into(), &*self.fix)])
        {
            hotpod_durable::write(&staged.join(path), bytes).at(folder)?;
        }
        self.save_settings(&staged)?;
        self.save_proof(&staged, proof)?;
        fs::rename(staged, folder).and_then(|()| hotpod_durable::sync_dir(parent)).at(folder)
    }

    pub fn save_settings(&self, folder: &Path) -> Result<()> {
        hotpod_durable::write(&folder.join(SETTINGS), self.settings().as_bytes()).at(folder)
    }

    fn settings(&self) -> String {
        let recipe = &self.recipe;
        let mut document = DocumentMut::new();
        let texts = [
            ("base", Some(self.base.to_string())),
            ("commit", self.commit.map(|commit| commit.to_string())),
            ("environment", Some(self.environment.to_string())),
            ("check", Some(recipe.check.clone())),
            ("setup", recipe.setup.clone()),
            ("folder", Some(recipe.folder.display().to_string())),
            ("check_timeout", recipe.check_timeout.map(|time| time.to_string())),
            ("writer", self.writer.as_ref().map(ToString::to_string)),
        ];
        for (key, text) in texts {
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                document.insert(key, Value::from(text).into());
            }
        }
        let shown =
            |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
        let lists: [(&str, Array); 4] = [
            ("env", recipe.env.iter().collect()),
            ("bring", shown(&recipe.bring)),
            ("allow_host", recipe.allow_host.iter().map(ToString::to_string).collect()),
            ("removed_tests", shown(&self.removed_tests)),
        ];
        for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            document.insert(key, Value::from(list).into());
        }
        document.to_string()
    }

    /// The saved proof, unless the task has been edited since.
    pub fn proof(&self, folder: &Path) -> Result<Option<Proof>> {
        let saved: Option<SavedProof> = read_json(&folder.join(PROOF))?;
        Ok(saved.filter(|saved| saved.tests == self.tests_digest()).map(|saved| saved.proof))
    }

    pub fn save_proof(&self, folder: &Path, proof: &Proof) -> Result<()> {
        write_json(
            &folder.join(PROOF),
            &SavedProof { tests: self.tests_digest(), proof: proof.clone() },
        )
    }
}

fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// The plain files below `root`, by their paths from it.
pub fn read_files(root: &Path) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let mut files = BTreeMap::new();
    if !root.exists() {
        return Ok(files);
    }
    for found in WalkDir::new(root) {
        let found = found.map_err(std::io::Error::from).at(root)?;
        let path = found.path();
        if found.file_type().is_file() {
            files.insert(path.strip_prefix(root).unwrap_or(path).into(), fs::read(path).at(path)?);
        }
    }
    Ok(files)
}
