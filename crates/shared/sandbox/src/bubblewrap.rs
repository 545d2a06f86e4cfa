//! Turns a job into bubblewrap's command line.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::helper::DROP_ROOT;
use crate::own_files::OwnFiles;
use crate::toolchains::{SYSTEM, TAKEN};
use crate::{Job, Mount, Network, inside};

/// The parts of `/etc` that programs need to run. The rest may hold the machine's secrets.
const SYSTEM_SETTINGS: &str = "alternatives ca-certificates chromium chromium.d crypto-policies \
    fonts ld.so.cache mime.types os-release pki/ca-trust pki/tls/certs protocols services \
    ssl/cert.pem ssl/certs ssl/openssl.cnf";
const NETWORK_SETTINGS: [&str; 3] = ["hosts", "nsswitch.conf", "resolv.conf"];

/// An image's own would act on the helper, or stand in the way of ours.
const NOT_FROM_AN_IMAGE: [&str; 6] =
    ["ld.so.preload", "passwd", "group", "hosts", "nsswitch.conf", "resolv.conf"];

const ISOLATION: &str = "--unshare-all --unshare-user --uid 1000 --gid 1000 \
    --hostname sandbox --die-with-parent --new-session --as-pid-1 --proc /proc --dev /dev";

/// The sandbox's namespaces and file system.
#[derive(Default)]
pub(crate) struct Layout {
    arguments: Vec<OsString>,
    /// Every host path that is mounted.
    sources: BTreeSet<PathBuf>,
}

impl Layout {
    /// `root` is an image's, to stand in for the machine's system folders.
    pub fn prepare(job: &Job, root: Option<&Path>, own: OwnFiles) -> io::Result<Self> {
        let mut layout = Self::default();
        layout.push(ISOLATION.split_whitespace());
        layout.push((!job.persons_own).then_some("--disable-userns"));
        let limits = job.limits;
        layout.room(inside::WORK, limits.work_bytes());
        layout.room(inside::TEMP, limits.temp_bytes());
        layout.room(inside::SHARED_MEMORY, limits.temp_bytes());
        layout.room(inside::OUT, limits.report_room_bytes());
        match root {
            Some(root) => layout.image(root, Path::new("/"))?,
            None => layout.system()?,
        }
        if job.network == Network::Shared {
            layout.push(["--share-net"]);
            NETWORK_SETTINGS.iter().try_for_each(|name| layout.setting(name))?;
        }
        own.mounts.iter().try_for_each(|mount| layout.mount(mount))?;
        layout.push(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", inside::WORK, "--"]);
        layout.push(own.supervisor);
        Ok(layout)
    }

    /// Linux lets root start any number of processes, so root's sandbox is started by `nobody`.
    ///
    /// An outer bubblewrap first gives `nobody` a way to the mounted paths: it replaces each closed
    /// folder above them, such as `/root`, with one that holds only those paths.
    pub fn command(mut self, job: &Job, bubblewrap: &Path, helper: &Path) -> io::Result<Command> {
        let mut command = Command::new(bubblewrap);
        command.env_clear().current_dir("/");
        if is_root() && !job.persons_own {
            // A bubblewrap from conda-forge finds its libraries beside it.
            let libraries = bubblewrap.ancestors().nth(2).map(|prefix| prefix.join("lib"));
            self.sources.extend(libraries.filter(|path| path.exists()));
            self.sources.insert(bubblewrap.into());
            command.args(["--die-with-parent", "--cap-add", "ALL", "--dev-bind", "/", "/"]);
            command
                .args(ways_to(&self.sources)?)
                .arg("--")
                .arg(helper)
                .arg(DROP_ROOT)
                .arg(bubblewrap);
        }
        command.args(self.arguments);
        Ok(command)
    }

    fn push(&mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.arguments.extend(arguments.into_iter().map(|word| word.as_ref().to_owned()));
    }

    fn room(&mut self, at: &str, bytes: u64) {
        self.push(["--size", &bytes.to_string(), "--tmpfs", at]);
    }

    fn mount(&mut self, mount: &Mount) -> io::Result<()> {
        let host = mount.host.canonicalize()?;
        self.push([if mount.writable { "--bind" } else { "--ro-bind" }]);
        self.push([&host, &mount.inside]);
        self.sources.insert(host);
        Ok(())
    }

    fn system(&mut self) -> io::Result<()> {
        for folder in SYSTEM.map(Path::new) {
            match folder.read_link() {
                Ok(target) => self.push([Path::new("--symlink"), &target, folder]),
                Err(_) if folder.exists() => self.mount(&Mount::read_only(folder, folder))?,
                Err(_) => {}
            }
        }
        let names =
            fs::read_dir("/etc")?.filter_map(|found| found.ok()?.file_name().into_string().ok());
        let versioned: Vec<_> = names.filter(|name| name.starts_with("java")).collect();
        let mut names =
            SYSTEM_SETTINGS.split_whitespace().chain(versioned.iter().map(String::as_str));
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
            let (kind, inside) = (found.file_type()?, at.join(found.file_name()));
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

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Arguments that let every user reach each of `sources`, and nothing else that was closed.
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
