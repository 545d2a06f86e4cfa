//! Finds the machine's programs, and shows a sandbox those that live outside the system's folders.
//!
//! Only a toolchain's program folders are mounted. Its settings and credentials lie elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hotpod_process::Process;

use crate::{Installed, Mount, SandboxedCommand, inside};

/// The system's folders, which every sandbox sees read-only.
pub(crate) const SYSTEM: [&str; 8] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
const SYSTEM_PATH: [&str; 6] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/// The files that mark a folder as a toolchain: Node, conda, Rust, Go, a JDK, Ruby, Python.
const MARKS: [&str; 8] = [
    "include/node",
    "conda-meta",
    "lib/rustlib",
    "pkg/tool",
    "lib/jrt-fs.jar",
    "lib/ruby",
    "bin/python3-config",
    "pyvenv.cfg",
];
pub(crate) const PARTS: &str =
    "bin conf go.env include lib lib64 libexec pkg pyvenv.cfg share src VERSION";
/// Version managers, whose stand-in programs need the person's home to find the real ones.
pub(crate) const MANAGERS: [&str; 7] =
    ["rustup", "pyenv", "rbenv", "nodenv", "asdf", "mise", "volta"];
/// The paths at which the sandbox has folders of its own.
pub(crate) const TAKEN: [&str; 11] = [
    inside::WORK,
    inside::TEMP,
    inside::OUT,
    inside::OWN,
    "/tools",
    "/dev",
    "/proc",
    "/agent",
    "/trusted",
    "/crates",
    "/.cargo",
];

/// The programs that a job may use, beyond the system's.
#[derive(Debug, Clone, Default)]
pub struct Toolchains {
    /// Whether each added program lies in the system's folders.
    is_system: BTreeMap<String, bool>,
    mounted: BTreeSet<PathBuf>,
    /// Toolchains' own `bin` folders.
    folders: Vec<PathBuf>,
    links: BTreeMap<String, PathBuf>,
    /// Each program as `PATH` has it. The person's own jobs also get all that these need.
    programs: Vec<PathBuf>,
}

impl Toolchains {
    /// Makes the program that the person's `PATH` finds available. False if there is none.
    pub fn add(&mut self, name: &str) -> bool {
        if self.is_system.contains_key(name) {
            return true;
        }
        let Some(found) = locate(name) else { return false };
        let Ok(real) = found.canonicalize() else { return false };
        self.is_system.insert(name.to_owned(), is_system(&real));
        if !is_system(&real) && !self.add_toolchain(&real) {
            self.mounted.insert(package_of(&real).unwrap_or(&real).to_owned());
        }
        // A virtual environment's program must be started by its own path, and needs its Python.
        let linked = if self.add_toolchain(&found) { &found } else { &real };
        if let Ok(python) = found.with_file_name("python").canonicalize()
            && prefix_of(&found).is_some_and(|prefix| prefix.join("pyvenv.cfg").exists())
        {
            self.add_toolchain(&python);
        }
        if !self.folders.iter().any(|folder| *linked == folder.join(name)) {
            let target = if is_system(&found) && is_system(&real) { &found } else { linked };
            self.links.insert(name.to_owned(), target.clone());
        }
        self.programs.push(found);
        true
    }

    /// Whether the program was added from outside the system's folders.
    pub fn is_mounted(&self, name: &str) -> bool {
        self.is_system.get(name) == Some(&false)
    }

    /// A fingerprint of these programs. It differs wherever what they build may differ.
    pub fn identity(&self) -> String {
        let real = self.links.values().filter_map(|link| link.canonicalize().ok());
        let paths = self.folders.iter().cloned().chain(real);
        paths.map(|path| format!("{}\n", path.display())).collect()
    }

    fn add_toolchain(&mut self, program: &Path) -> bool {
        let Some(prefix) = prefix_of(program) else { return false };
        let parts = PARTS.split(' ').map(|part| prefix.join(part));
        self.mounted.extend(parts.filter(|part| part.exists()));
        let folder = prefix.join("bin");
        if !self.folders.contains(&folder) {
            self.folders.push(folder);
        }
        true
    }
}

/// The person's programs, with all that they need, that a job is shown.
pub(crate) fn installed(job: &SandboxedCommand) -> Installed {
    let mut installed = job.view.as_ref().map(|view| view.installed.clone()).unwrap_or_default();
    if job.persons_own {
        job.toolchains.programs.iter().for_each(|program| installed.add_program(program));
    }
    installed
}

pub(crate) fn mounts(job: &SandboxedCommand) -> Vec<Mount> {
    let installed = installed(job);
    let all: BTreeSet<&Path> =
        job.toolchains.mounted.iter().map(PathBuf::as_path).chain(installed.paths()).collect();
    let is_shown_anyway = |path: &Path| {
        // A view's home is layered too, but holds none of the person's files.
        let is_layered = |folder: &crate::Layered| {
            folder.inside != job.home() && seen_at(path, job).starts_with(&folder.inside)
        };
        path.ancestors().skip(1).any(|up| all.contains(up)) || job.layered_folders().any(is_layered)
    };
    let outermost = all.iter().filter(|path| !is_shown_anyway(path));
    outermost.map(|path| Mount::read_only(path, seen_at(path, job))).collect()
}

/// The programs that are in no toolchain's `bin`, by name.
pub(crate) fn links<'a>(job: &'a SandboxedCommand) -> impl Iterator<Item = (&'a String, PathBuf)> {
    job.toolchains.links.iter().map(|(name, target)| (name, seen_at(target, job)))
}

pub(crate) fn search_path(job: &SandboxedCommand) -> String {
    let own = job.toolchains.folders.iter().map(|folder| seen_at(folder, job));
    let own: Vec<_> = own.filter_map(|folder| folder.into_os_string().into_string().ok()).collect();
    let own = own.iter().map(String::as_str);
    [inside::LINKS].into_iter().chain(own).chain(SYSTEM_PATH).collect::<Vec<_>>().join(":")
}

/// The program on `PATH`, past any version manager's stand-in, in its real folder.
fn locate(name: &str) -> Option<PathBuf> {
    // A relative folder on `PATH` would find the entry's own files.
    let absolute = |path: &PathBuf| path.is_absolute();
    let found =
        which::which_all(name).ok()?.filter(absolute).find_map(|found| {
            match manager_of(&found) {
                Some(manager) => ask_or_recall(manager, name),
                None => Some(found),
            }
        })?;
    Some(found.parent()?.canonicalize().ok()?.join(found.file_name()?))
}

fn manager_of(program: &Path) -> Option<PathBuf> {
    let folder = program.parent()?;
    let proxied = ["cargo", "rust"].iter().any(|start| {
        program.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
    });
    let rustup = folder.join("rustup");
    if proxied
        && rustup
            .metadata()
            .is_ok_and(|it| program.metadata().is_ok_and(|own| own.len() == it.len()))
    {
        return Some(rustup);
    }
    let root = folder.parent()?;
    let name = root.file_name()?.to_str()?.trim_start_matches('.');
    let stands_in = MANAGERS.contains(&name) && (folder.ends_with("shims") || name == "volta");
    let beside = Some(root.join("bin").join(name)).filter(|manager| manager.exists());
    stands_in.then(|| beside.or_else(|| which::which(name).ok()))?
}

/// Asks a version manager where a program is, and caches the answer for a minute: a manager takes a
/// tenth of a second, and a program may start many sandboxes.
fn ask_or_recall(manager: PathBuf, name: &str) -> Option<PathBuf> {
    type Answers = BTreeMap<(PathBuf, String), (Instant, Option<PathBuf>)>;
    static ANSWERS: Mutex<Answers> = Mutex::new(BTreeMap::new());
    let mut answers = ANSWERS.lock().ok()?;
    let key = (manager.clone(), name.to_owned());
    answers.retain(|_, (asked, _)| asked.elapsed() < Duration::from_secs(60));
    answers.entry(key).or_insert_with(|| (Instant::now(), ask(&manager, name))).1.clone()
}

/// Asks a version manager where a program is. It runs in `/`, so that no project's version file has
/// a say.
fn ask(manager: &Path, name: &str) -> Option<PathBuf> {
    let mut command = Command::new(manager);
    command.args(["which", name]).current_dir("/");
    let finished = Process::new(command, Duration::from_secs(60)).run().ok()?;
    finished.succeeded().then(|| finished.stdout.text().trim().into())
}

/// The toolchain that holds `program`. A home and its `.local` hold much more, and are never one.
pub(crate) fn prefix_of(program: &Path) -> Option<&Path> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    let beside_bin =
        program.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent);
    let above_lib =
        program.ancestors().filter(|folder| folder.ends_with("lib")).filter_map(Path::parent);
    beside_bin.into_iter().chain(above_lib).find(|prefix| {
        let shared = home.starts_with(prefix) || prefix.ends_with(".local") || is_system(prefix);
        !shared && MARKS.iter().any(|mark| prefix.join(mark).exists())
    })
}

/// The globally installed npm package that holds `program`.
fn package_of(program: &Path) -> Option<&Path> {
    program
        .ancestors()
        .filter(|up| up.parent().is_some_and(|up| up.ends_with("node_modules")))
        .last()
}

pub(crate) fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

/// Where a toolchain appears in the sandbox. It keeps its path, which its scripts may name, unless
/// the sandbox needs that path.
pub(crate) fn seen_at(host: &Path, job: &SandboxedCommand) -> PathBuf {
    let is_needed = |taken: &&str| match *taken {
        inside::TEMP => !job.persons_own,
        inside::OUT | inside::OWN | "/proc" | "/agent" => true,
        _ => job.view.is_none(),
    };
    match host.strip_prefix("/") {
        Ok(relative) if TAKEN.into_iter().filter(is_needed).any(|at| host.starts_with(at)) => {
            Path::new("/host").join(relative)
        }
        _ => host.to_owned(),
    }
}
