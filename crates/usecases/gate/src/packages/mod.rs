//! Installs a tree's dependencies, with the network but none of its code, and keeps them by hash.

mod cargo;
mod download;
mod go;
mod javascript;
mod python;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use hotpod_git::{Kind, TreeEntry};
use hotpod_pods::packages::{self as files, Request};
use hotpod_pods::{Harness, Recipe};
use hotpod_sandbox::Mount;

use crate::error::{EntryFault, NotRun};
use crate::installer::Installer;

pub(crate) const NODE_MODULES: &str = "node_modules";
pub(crate) const VENV: &str = ".venv";

/// What one check asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Wanted {
    pub request: Request,
    /// Whether the check has a `setup`. If so it installs what it needs by itself, except for
    /// npm's, Cargo's and uv's packages at the root.
    has_setup: bool,
    cargo: bool,
    go: bool,
    python: bool,
}

/// A tree's installed packages.
#[derive(Default)]
pub(crate) struct Packages {
    /// Each `node_modules` and virtual environment.
    pub folders: Vec<Installed>,
    /// What lies outside the tree, such as crates.
    pub mounts: Vec<Mount>,
    /// The `node_modules` that hold pnpm or Yarn.
    pub managers: Vec<Mount>,
    pub variables: Vec<(&'static str, &'static str)>,
    /// Why some were left out, which a check may do without.
    pub left_out: Vec<String>,
}

/// One installed `node_modules` or virtual environment.
pub(crate) struct Installed {
    pub host: PathBuf,
    /// Its path from the tree's root.
    pub path: PathBuf,
    /// Whether it is a virtual environment that pip filled.
    pub is_pips: bool,
}

/// The manifests and lockfiles of a tree.
#[derive(Clone, PartialEq, Eq)]
struct Inputs(Vec<TreeEntry>);

/// What was installed for earlier checks of this run, and what could not be.
#[derive(Default)]
pub(crate) struct Installs(Vec<(Key, Result<Rc<Packages>, EntryFault>)>);

type Key = (Language, Wanted, Inputs);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Language {
    JavaScript,
    Rust,
    Python,
    Go,
}

impl Wanted {
    pub fn of(harness: &Harness, recipe: Option<&Recipe>) -> Self {
        let mentions = |signs: &[&str]| signs.iter().any(|sign| harness.mentions(sign));
        let has_setup = recipe.is_some_and(|recipe| recipe.setup.is_some());
        let mut request = recipe.map(|recipe| Request::of(&recipe.run)).unwrap_or_default();
        if has_setup {
            request.folders.clear();
        }
        Self {
            request,
            has_setup,
            cargo: mentions(&["cargo"]),
            go: !has_setup && mentions(&["go ", "\"go\"", "'go'", "gotestsum"]),
            python: mentions(&["python", "pytest", "uv ", "\"uv\""]),
        }
    }

    fn languages(&self) -> Vec<Language> {
        let asked = [
            (Language::JavaScript, true),
            (Language::Rust, self.cargo),
            (Language::Python, self.python),
            (Language::Go, self.go),
        ];
        asked.into_iter().filter(|(_, is_asked)| *is_asked).map(|(language, _)| language).collect()
    }
}

impl Installs {
    /// The base's packages, then those of `files`.
    pub fn provide(
        &mut self,
        installer: &mut Installer,
        wanted: &Wanted,
        base: &[TreeEntry],
        whose: &str,
        files: &[TreeEntry],
    ) -> Result<[Vec<Rc<Packages>>; 2], NotRun> {
        let [base, files] = [base, files].map(Inputs::of);
        let [mut of_base, mut of_files] = [Vec::new(), Vec::new()];
        for language in wanted.languages() {
            match self.install(installer, language, wanted, "the base", &base) {
                // What the gate cannot install is left to `setup`.
                Err(NotRun::Entry(_)) if wanted.has_setup => continue,
                installed => of_base.push(installed?),
            }
            of_files.push(self.install(installer, language, wanted, whose, &files)?);
        }
        Ok([of_base, of_files])
    }

    fn install(
        &mut self,
        installer: &mut Installer,
        language: Language,
        wanted: &Wanted,
        whose: &str,
        inputs: &Inputs,
    ) -> Result<Rc<Packages>, NotRun> {
        let key = (language, wanted.clone(), inputs.clone());
        let installed = match self.0.iter().find(|(known, _)| *known == key) {
            Some((_, installed)) => installed.clone(),
            None => {
                let mut packages = Packages::default();
                let install = match language {
                    Language::JavaScript => javascript::install,
                    Language::Rust => cargo::install,
                    Language::Python => python::install,
                    Language::Go => go::install,
                };
                let installed = match install(installer, wanted, inputs, &mut packages) {
                    Ok(()) => Ok(Rc::new(packages)),
                    Err(NotRun::Entry(why)) => Err(EntryFault(why)),
                    Err(machine) => return Err(machine),
                };
                self.0.push((key, installed.clone()));
                installed
            }
        };
        installed.map_err(|EntryFault(why)| {
            NotRun::Entry(format!("{whose}'s dependencies were not installed: {why}"))
        })
    }
}

impl Packages {
    /// Lets the check run although an install was refused: it may not need those packages.
    fn do_without(&mut self, install: Result<(), NotRun>) -> Result<(), NotRun> {
        match install {
            Err(NotRun::Entry(why)) => self.left_out.push(why),
            other => other?,
        }
        Ok(())
    }
}

impl Inputs {
    fn of(tree: &[TreeEntry]) -> Self {
        let names = [
            &[files::MANIFEST, files::PYPROJECT, files::pnpm::LOCKFILE, files::yarn::LOCKFILE][..],
            &[files::cargo::LOCKFILE, files::uv::LOCKFILE, files::go::WORKSPACE],
            &files::npm::LOCKFILES,
            &files::pnpm::SETTINGS,
            &files::go::LOCKFILES,
        ]
        .concat();
        let is_input = |file: &&TreeEntry| {
            let path = file.path.to_str().unwrap_or_default();
            let name = path.rsplit('/').next().unwrap_or_default();
            file.kind != Kind::Submodule
                && (names.contains(&name) || files::pip::may_list_requirements(path))
        };
        Self(tree.iter().filter(is_input).cloned().collect())
    }

    fn find(&self, folder: &Path, name: &str) -> Option<&TreeEntry> {
        crate::tree::find(&self.0, folder.join(name))
    }

    /// The files at or below `folder`, each with its path from there.
    fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = (&'a str, &'a TreeEntry)> {
        self.0
            .iter()
            .filter_map(move |file| Some((file.path.strip_prefix(folder).ok()?.to_str()?, file)))
    }

    /// For each folder that the check works in, the nearest one that has any of these files,
    /// unless that is the root.
    fn projects<'a>(&self, wanted: &'a Wanted, names: &[&str]) -> Vec<&'a Path> {
        let has_one = |folder: &&Path| names.iter().any(|name| self.find(folder, name).is_some());
        let nearest = wanted
            .request
            .folders
            .iter()
            .filter_map(|folder| Path::new(folder).ancestors().find(has_one));
        let mut projects: Vec<_> = nearest.filter(|folder| *folder != root()).collect();
        projects.sort();
        projects.dedup();
        projects
    }
}

fn root() -> &'static Path {
    Path::new("")
}
