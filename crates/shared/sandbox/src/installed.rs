//! Finds what one of the person's programs needs in order to run: its links, its interpreter, a
//! shim's target, its package or toolchain. Settings and credentials lie elsewhere, and are left
//! out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use crate::toolchains::{MANAGERS, PARTS, is_system, prefix_of};

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;
/// The longest script that counts as a shim. A longer one is a program in its own right.
const LONGEST_SHIM_BYTES: u64 = 16 << 10;
/// The folders to include from around a `bin` folder that belongs to no known toolchain.
const BESIDE_BIN: [&str; 4] = ["bin", "lib", "lib64", "libexec"];

/// Files and folders outside the system's, each to be shown at its own path.
#[derive(Debug, Clone, Default)]
pub struct Installed {
    paths: BTreeSet<PathBuf>,
    links: BTreeMap<PathBuf, PathBuf>,
    followed: BTreeSet<PathBuf>,
}

impl Installed {
    /// Adds a folder of `PATH`, and what each program in it needs.
    pub fn add_programs_in(&mut self, folder: &Path) {
        let Some(real) = self.resolve(folder).filter(|real| real.is_dir()) else { return };
        if !self.followed.insert(real.clone()) {
            return;
        }
        // A home on `PATH` is mostly not programs.
        let is_shared = is_shared(&real);
        if !is_shared {
            self.keep(&real);
            self.add_installation(&real.join("any"));
        }
        for child in real.read_dir().into_iter().flatten().flatten() {
            let is_link = child.file_type().is_ok_and(|kind| kind.is_symlink());
            if is_link || (!is_system(&real) && is_program(&child.path())) {
                self.add_program(&child.path());
            }
        }
    }

    pub fn add_program(&mut self, program: &Path) {
        let Some(real) = self.resolve(program).filter(|real| !is_system(real)) else { return };
        if !real.is_file() || !self.followed.insert(real.clone()) {
            return;
        }
        self.keep(&real);
        self.add_installation(&real);
        for named in named_by_script(&real) {
            self.add_program(&named);
            // A virtual environment's Python is a link out of it.
            self.add_installation(&named);
        }
    }

    /// Adds a file or folder as it is, and returns its path with links resolved.
    pub fn add_path(&mut self, path: &Path) -> Option<PathBuf> {
        let real = self.resolve(path)?;
        self.keep(&real);
        Some(real)
    }

    /// Keeps only those files, folders and links whose paths are wanted.
    pub fn retain(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        self.paths.retain(|path| is_wanted(path));
        self.links.retain(|link, _| is_wanted(link));
    }

    /// The outermost of the files and folders.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(PathBuf::as_path).filter(|path| !self.covers(path))
    }

    /// The links on the way to them that lie in none of them, each with its target.
    pub fn links(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let links = self.links.iter().filter(|(link, _)| !self.covers(link));
        links.map(|(link, target)| (link.as_path(), target.as_path()))
    }

    fn covers(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|folder| self.paths.contains(folder))
    }

    fn keep(&mut self, real: &Path) {
        if !is_system(real) && !is_shared(real) {
            self.paths.insert(real.into());
        }
    }

    /// Adds what was installed together with `program`.
    fn add_installation(&mut self, program: &Path) {
        let Some(folder) = program.parent().filter(|folder| !is_system(folder)) else { return };
        let is_packages = |up: &&Path| up.ends_with("node_modules") || up.ends_with(".pnpm");
        if let Some(packages) = program.ancestors().filter(is_packages).last() {
            self.add_path(packages);
        }
        if let Some(root) = manager_root(folder) {
            self.add_path(root);
        } else if let Some(prefix) = prefix_of(program) {
            self.add_parts(prefix, PARTS.split(' '));
            if prefix.join("pyvenv.cfg").exists() {
                self.add_program(&prefix.join("bin/python"));
            }
        } else if let Some(vendor) = folder.ancestors().find(|up| is_in_opt(up)) {
            self.add_path(vendor);
        } else {
            self.add_helpers(program, folder);
        }
    }

    /// Adds the programs and libraries beside `program`, and folders that are named after it.
    fn add_helpers(&mut self, program: &Path, folder: &Path) {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let prefix = folder.parent().filter(|_| folder.ends_with("bin"));
        if let Some(prefix) = prefix {
            self.add_parts(prefix, BESIDE_BIN.into_iter());
        }
        let place = prefix.unwrap_or(folder);
        if is_shared(place) || self.paths.contains(place) {
            return;
        }
        for child in place.read_dir().into_iter().flatten().flatten() {
            let path = child.path();
            let is_named_after =
                child.file_name().to_string_lossy().starts_with(&format!("{name}-"));
            if is_named_after || (path.is_file() && is_binary(&path)) {
                self.add_path(&path);
            }
        }
    }

    fn add_parts<'a>(&mut self, prefix: &Path, parts: impl Iterator<Item = &'a str>) {
        if self.followed.insert(prefix.join("*")) {
            parts.for_each(|part| drop(self.add_path(&prefix.join(part))));
        }
    }

    /// Resolves a path's links, if it exists, and records each link on the way.
    pub fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        let mut real = PathBuf::from("/");
        let mut rest = std::path::absolute(path).ok()?;
        let mut met = Vec::new();
        'restart: while met.len() < MOST_LINKS {
            let mut parts = rest.components();
            while let Some(part) = parts.next() {
                match part {
                    Component::ParentDir => drop(real.pop()),
                    part => real.push(part),
                }
                if real.symlink_metadata().ok()?.is_symlink() {
                    let target = real.read_link().ok()?;
                    rest = target.join(parts.as_path());
                    met.push((real.clone(), target));
                    real.pop();
                    continue 'restart;
                }
            }
            let is_ours = |link: &Path| !is_system(link) && !link.starts_with("/etc");
            self.links.extend(met.into_iter().filter(|(link, _)| is_ours(link)));
            return Some(real.components().collect());
        }
        None
    }
}

/// Whether a folder holds much more than one installation.
fn is_shared(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    let own = [".local", ".local/share", ".cache", ".config", "Downloads", "Desktop", "Documents"];
    home.starts_with(folder)
        || folder.components().count() < 3
        || own.iter().any(|name| folder == home.join(name))
}

fn is_in_opt(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent == Path::new("/opt"))
}

/// The folder of the version manager whose stand-in programs lie in `folder`.
fn manager_root(folder: &Path) -> Option<&Path> {
    let root = folder.parent()?;
    let name = root.file_name()?.to_str()?.trim_start_matches('.');
    (folder.ends_with("shims") || MANAGERS.contains(&name)).then_some(root)
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

fn is_binary(path: &Path) -> bool {
    start_of(path).is_some_and(|start| start.starts_with(b"\x7fELF"))
}

fn start_of(path: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path).ok()?.take(256).read_to_end(&mut start).ok()?;
    Some(start)
}

/// A script's interpreter and, if it is a short shell script, the programs that it names by path.
fn named_by_script(script: &Path) -> Vec<PathBuf> {
    let start = start_of(script).filter(|start| start.starts_with(b"#!")).unwrap_or_default();
    let start = String::from_utf8_lossy(&start);
    let first_line = start.lines().next().unwrap_or_default();
    let is_short = script.metadata().is_ok_and(|found| found.len() <= LONGEST_SHIM_BYTES);
    let text = if first_line.trim_end().ends_with("sh") && is_short {
        fs::read_to_string(script).unwrap_or_default()
    } else {
        first_line.into()
    };
    let folder = script.parent().unwrap_or(script).to_string_lossy();
    let home = std::env::home_dir().unwrap_or_default();
    let text = text.replace("$basedir", &folder).replace("$HOME", &home.to_string_lossy());
    let words = text.split(|c: char| c.is_whitespace() || "!\"'=;:".contains(c));
    let paths = words.filter(|word| word.starts_with('/')).map(PathBuf::from);
    let is_packaged = |path: &Path| path.iter().any(|part| part == "node_modules");
    paths.filter(|path| is_program(path) || (is_packaged(path) && path.is_file())).collect()
}
