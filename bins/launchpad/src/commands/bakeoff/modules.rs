//! Copies the files of submodules and nested repositories, of which a commit holds only the name.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_git::{Git, Kind};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Scratch;

use crate::failure::Outcome;

const LARGEST_BYTES: u64 = 2 << 30;

#[derive(Default)]
pub struct Modules {
    pub copies: PathBuf,
    /// The outermost ones that are checked out.
    pub filled: Vec<PathBuf>,
    /// Those that are not, at any depth.
    pub hollow: Vec<PathBuf>,
}

impl Modules {
    pub fn copy(repo: &Git, start: ObjectId, scratch: &Scratch) -> Outcome<Self> {
        let mut modules = Self { copies: scratch.path("modules"), ..Self::default() };
        fs::create_dir(&modules.copies)?;
        modules.filled = modules.fill(repo, start, Path::new(""))?;
        Ok(Self { copies: scratch.share("modules")?, ..modules })
    }

    /// Copies the ones in `tree` of the repository that lies `at` this path, and names them.
    fn fill(&mut self, repo: &Git, tree: ObjectId, at: &Path) -> Outcome<Vec<PathBuf>> {
        let mut filled = Vec::new();
        for entry in repo.entries(tree, "")?.into_iter().filter(|one| one.kind == Kind::Submodule) {
            let (module, path) = (Git::at(repo.dir().join(&entry.path)), at.join(&entry.path));
            if !module.dir().join(".git").exists() {
                self.hollow.push(path);
                continue;
            }
            let files = module.working_tree(&[])?;
            module.export(files, &self.copies.join(&path), LARGEST_BYTES)?;
            self.fill(&module, files, &path)?;
            filled.push(path);
        }
        Ok(filled)
    }
}
