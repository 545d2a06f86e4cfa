//! The person's programs, toolchains and caches outside the repository, and their shell's variables.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use hotpod_environments::caches::{self, CacheKind};
use hotpod_environments::shell;
use hotpod_sandbox::Installed;

/// Stands in for the home of a user who has none.
const NO_HOME: &str = "/home/runner";

/// The person's programs and variables that runs get.
pub(crate) struct Programs {
    pub home: PathBuf,
    pub variables: BTreeMap<String, String>,
    pub installed: Installed,
    /// The folders among `installed`, which runs may write to as if they were their own.
    pub folders: BTreeMap<PathBuf, CacheKind>,
}

impl Programs {
    /// Finds the programs that this process's variables name. `linked` are further things that the
    /// project leads to. Nothing in the work tree at `root` is taken, and no folder that holds it
    /// or one of `secret`.
    pub fn find(root: &Path, linked: &[PathBuf], secret: &[PathBuf]) -> Self {
        let all = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut variables: BTreeMap<_, _> =
            all.filter(|(name, value)| shell::is_passed_on(name, value)).collect();
        variables.entry("LANG".into()).or_insert("C.UTF-8".into());
        let home =
            std::env::home_dir().filter(|home| home.is_absolute() && home.parent().is_some());
        let home = home.unwrap_or(NO_HOME.into());

        let mut installed = Installed::default();
        let search_path = variables.get("PATH").cloned().unwrap_or_default();
        for folder in search_path.split(':').filter(|folder| folder.starts_with('/')) {
            installed.add_programs_in(Path::new(folder));
        }
        for path in linked {
            installed.add_path(path);
            installed.add_program(&path.join("bin/python"));
        }
        let mut holds = BTreeMap::new();
        for (place, what) in caches::places(&variables, &home) {
            holds.extend(installed.add_path(&place).map(|real| (real, what)));
        }
        // The job's home is a folder, even where the person's is a link to one.
        let home = installed.resolve(&home).unwrap_or(home);
        installed.retain(|path| {
            !path.starts_with(root)
                && !root.starts_with(path)
                && !secret.iter().any(|secret| secret.starts_with(path))
        });
        let folders = installed.paths().filter(|path| path.is_dir());
        let folders =
            folders.map(|path| (path.into(), *holds.get(path).unwrap_or(&CacheKind::Tools)));
        Self { folders: folders.collect(), home, variables, installed }
    }

    /// Writes the tools' settings, without logins, into a layer of the home folder.
    pub fn write_settings(&self, layer: &Path) -> io::Result<()> {
        fs::create_dir_all(layer)?;
        // Tests that make commits need a name, and may count on the first branch's.
        let own = fs::read_to_string(self.home.join(".gitconfig")).unwrap_or_default();
        let branch =
            own.lines().find(|line| line.trim().to_lowercase().starts_with("defaultbranch"));
        let identity = "[user]\nname = Hotpod\nemail = hotpod@hotpod.invalid";
        fs::write(
            layer.join(".gitconfig"),
            format!("{identity}\n[init]\n{}\n", branch.unwrap_or_default()),
        )?;
        for name in shell::SETTINGS {
            if let Ok(text) = fs::read_to_string(self.home.join(name)) {
                let copy = layer.join(name);
                copy.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(copy, shell::without_credentials(&text))?;
            }
        }
        Ok(())
    }
}
