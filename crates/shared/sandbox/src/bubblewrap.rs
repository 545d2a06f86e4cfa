//! Turns a job into bubblewrap's command line.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::cgroup::Cgroup;
use crate::helper::{DROP_ROOT, MOUNT_LAYERS};
use crate::own_files::OwnFiles;
use crate::room::JobDisk;
use crate::toolchains::{self, SYSTEM, TAKEN};
use crate::{Mount, Network, SandboxedCommand};

/// The parts of `/etc` that programs need to run. The rest may hold the machine's secrets.
const SYSTEM_SETTINGS: &str = "alternatives ca-certificates chromium chromium.d crypto-policies \
    fonts ld.so.cache mime.types os-release pki/ca-trust pki/tls/certs protocols services \
    ssl/cert.pem ssl/certs ssl/openssl.cnf";
/// Name prefixes of further parts of `/etc`, which the person's own projects may need.
const PROJECT_SETTINGS: &str = "ImageMagick R debian_version emacs ghostscript gradle groff java \
    ld.so.conf libreoffice locale localtime lsb-release machine-id magic maven mono perl php \
    postgresql-common python ruby shells terminfo texmf timezone";
const NETWORK_SETTINGS: [&str; 3] = ["hosts", "nsswitch.conf", "resolv.conf"];

/// Variables that are never taken from an image: they would affect the helper, or override ours.
const NOT_FROM_AN_IMAGE: [&str; 6] =
    ["ld.so.preload", "passwd", "group", "hosts", "nsswitch.conf", "resolv.conf"];

const ISOLATION: &str = "--unshare-all --unshare-user --uid 1000 --gid 1000 \
    --cap-drop ALL --hostname sandbox --die-with-parent --new-session --as-pid-1 --proc /proc --dev /dev";

/// The sandbox's namespaces and file system.
#[derive(Default)]
pub(crate) struct Layout {
    arguments: Vec<OsString>,
    /// Every host path that is mounted.
    sources: BTreeSet<PathBuf>,
}

impl Layout {
    /// Lays out a job's sandbox. `root` is an image's root folder, which replaces the machine's
    /// system folders.
    pub fn prepare(
        job: &SandboxedCommand,
        root: Option<&Path>,
        own: OwnFiles,
        room: Option<&JobDisk>,
    ) -> io::Result<Self> {
        let mut layout = Self::default();
        layout.push(ISOLATION.split_whitespace());
        if !job.persons_own {
            layout.push(["--disable-userns"]);
        }
        for (at, bytes) in job.rooms_in_memory() {
            layout.push(["--size", &bytes.to_string(), "--tmpfs", at]);
        }
        match root {
            Some(root) => layout.image(root, Path::new("/"))?,
            None => layout.system(if job.view.is_some() { PROJECT_SETTINGS } else { "java" })?,
        }
        if job.network == Network::Shared {
            layout.push(["--share-net"]);
            NETWORK_SETTINGS.iter().try_for_each(|name| layout.setting(name))?;
        }
        let mut mounts: Vec<_> =
            room.iter().flat_map(|room| &room.mounts).chain(&own.mounts).collect();
        // A folder hides whatever was mounted below it before.
        mounts.sort_by_key(|mount| mount.inside.components().count());
        mounts.iter().try_for_each(|mount| layout.mount(mount))?;
        layout.links(job, &mounts);
        layout.push(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir"]);
        layout.push([job.folder(), Path::new("--")]);
        layout.push(own.supervisor);
        Ok(layout)
    }

    /// Builds the whole command line. Each wrapper before the sandbox itself replaces itself with
    /// the next.
    pub fn command(
        mut self,
        job: &SandboxedCommand,
        bubblewrap: &Path,
        helper: &Path,
        overlays: Option<&Path>,
        cgroup: Option<&Cgroup>,
    ) -> io::Result<Command> {
        const WHOLE_MACHINE: [&str; 6] =
            ["--die-with-parent", "--cap-add", "ALL", "--dev-bind", "/", "/"];
        let mut line = Self::default();
        line.push(cgroup.into_iter().flat_map(Cgroup::prefix));
        if let Some(overlays) = overlays {
            // Only bubblewrap 0.11 mounts overlays itself, and it waits for the disk afterwards.
            line.push([bubblewrap]);
            if !is_root() {
                line.push(["--unshare-user", "--uid", "0", "--gid", "0"]);
            }
            line.push(WHOLE_MACHINE);
            line.push([Path::new("--"), helper, Path::new(MOUNT_LAYERS), overlays]);
        }
        // Linux lets root start any number of processes, so root's sandbox is started by `nobody`,
        // who first needs a way to the mounted paths.
        if is_root() && !job.persons_own {
            // A bubblewrap from conda-forge finds its libraries beside it.
            let libraries = bubblewrap.ancestors().nth(2).map(|prefix| prefix.join("lib"));
            self.sources.extend(libraries.filter(|path| path.exists()));
            self.sources.insert(bubblewrap.into());
            line.push([bubblewrap]);
            line.push(WHOLE_MACHINE);
            line.push(ways_to(&self.sources)?);
            line.push([Path::new("--"), helper, Path::new(DROP_ROOT)]);
        }
        line.push([bubblewrap]);
        let mut words = line.arguments.into_iter().chain(self.arguments);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).env_clear().current_dir("/");
        Ok(command)
    }

    /// Recreates the links on the way to the person's programs, unless a mounted folder has them
    /// already.
    fn links(&mut self, job: &SandboxedCommand, mounts: &[&Mount]) {
        let is_empty_at_first =
            |mount: &Mount| mount.inside == job.home() || mount.inside == Path::new("/tmp");
        for (link, target) in toolchains::installed(job).links() {
            let link = toolchains::seen_at(link, job);
            let holder = mounts.iter().rfind(|mount| link.starts_with(&mount.inside));
            let is_taken = mounts.iter().any(|mount| mount.inside.starts_with(&link));
            if !is_taken && holder.is_none_or(|mount| is_empty_at_first(mount)) {
                self.push([Path::new("--symlink"), &toolchains::seen_at(target, job), &link]);
            }
        }
    }

    fn push(&mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.arguments.extend(arguments.into_iter().map(|word| word.as_ref().to_owned()));
    }

    fn mount(&mut self, mount: &Mount) -> io::Result<()> {
        let host = mount.host.canonicalize()?;
        self.push([if mount.writable { "--bind" } else { "--ro-bind" }]);
        self.push([&host, &mount.inside]);
        self.sources.insert(host);
        Ok(())
    }

    /// Mounts the machine's system folders. `settings` lists name prefixes of further parts of
    /// `/etc`.
    fn system(&mut self, settings: &str) -> io::Result<()> {
        for folder in SYSTEM.map(Path::new) {
            match folder.read_link() {
                Ok(target) => self.push([Path::new("--symlink"), &target, folder]),
                Err(_) if folder.exists() => self.mount(&Mount::read_only(folder, folder))?,
                Err(_) => {}
            }
        }
        let names =
            fs::read_dir("/etc")?.filter_map(|found| found.ok()?.file_name().into_string().ok());
        let is_wanted =
            |name: &String| settings.split_whitespace().any(|start| name.starts_with(start));
        let further: Vec<_> = names.filter(is_wanted).collect();
        let mut names =
            SYSTEM_SETTINGS.split_whitespace().chain(further.iter().map(String::as_str));
        names.try_for_each(|name| self.setting(name))
    }

    fn setting(&mut self, name: &str) -> io::Result<()> {
        let path = Path::new("/etc").join(name);
        if path.exists() { self.mount(&Mount::read_only(&path, &path)) } else { Ok(()) }
    }

    /// Shows what an image's `folder` holds at `at`. Its links are never followed on the machine.
    fn image(&mut self, folder: &Path, at: &Path) -> io::Result<()> {
        for found in folder.read_dir()? {
            let found = found?;
            let kind = found.file_type()?;
            let inside = at.join(found.file_name());
            let is_ours = TAKEN.iter().any(|taken| inside == Path::new(taken))
                || NOT_FROM_AN_IMAGE.iter().any(|name| inside == Path::new("/etc").join(name));
            if inside == Path::new("/etc") {
                if kind.is_dir() {
                    self.image(&found.path(), &inside)?;
                }
            } else if kind.is_symlink() && !is_ours {
                self.push([Path::new("--symlink"), &found.path().read_link()?, &inside]);
            } else if !is_ours {
                self.mount(&Mount::read_only(found.path(), inside))?;
            }
        }
        Ok(())
    }
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Arguments that let every user reach each of `sources`, and nothing else that was closed.
///
/// Each closed folder above them, such as `/root`, gives way to one that holds only those paths.
fn ways_to(sources: &BTreeSet<PathBuf>) -> io::Result<Vec<OsString>> {
    let mut outer = Layout::default();
    let mut replaced = BTreeSet::new();
    for source in sources {
        let mut closed = None;
        for folder in source.ancestors().skip(1) {
            if folder.metadata()?.mode() & 0o001 == 0 {
                closed = Some(folder);
            }
        }
        let Some(closed) = closed else { continue };
        if replaced.insert(closed) {
            outer.push([Path::new("--tmpfs"), closed]);
        }
        // `--dir` makes the folders between them open; a mount would make them private.
        outer.push([Path::new("--dir"), source.parent().unwrap_or(closed)]);
        outer.push([Path::new("--bind"), source, source]);
    }
    Ok(outer.arguments)
}
