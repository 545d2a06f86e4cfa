//! A unit's files, as the sandbox shows them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hotpod_checker::UNIT;

use crate::Fault;
use crate::ffmpeg::Source;
use crate::probe::Probe;

pub struct Files(Vec<File>);

pub struct File {
    pub number: usize,
    /// The manifest's. It is only ever a name.
    pub path: String,
    probe: OnceLock<Result<Probe, Fault>>,
}

impl Files {
    /// `paths` are in the order of their files' numbers.
    pub fn new(paths: Vec<String>) -> Self {
        let file = |(number, path)| File { number, path, probe: OnceLock::new() };
        Self(paths.into_iter().enumerate().map(file).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = &File> {
        self.0.iter()
    }

    /// Those whose path has one of these endings, in any letter case.
    pub fn ending(&self, endings: &'static [&str]) -> impl Iterator<Item = &File> {
        self.all().filter(|file| file.has_ending(endings))
    }

    pub fn bytes(&self) -> u64 {
        self.all().filter_map(|file| file.place().metadata().ok()).map(|found| found.len()).sum()
    }
}

impl File {
    pub fn place(&self) -> PathBuf {
        Path::new(UNIT).join(self.number.to_string())
    }

    pub fn has_ending(&self, endings: &[&str]) -> bool {
        let path = self.path.to_lowercase();
        endings.iter().any(|ending| path.ends_with(ending))
    }

    /// What ffprobe says of it. It is asked once.
    pub fn probe(&self) -> Result<&Probe, Fault> {
        self.probe.get_or_init(|| Probe::of(&Source::File(self, 0))).as_ref().map_err(Fault::clone)
    }
}
