//! Turns a job into bubblewrap's command line.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::helper::{DROP_ROOT, NOBODY, SUPERVISE};
use crate::protocol::Orders;
use crate::toolchains::SYSTEM;
use crate::{Job, Mount, Scratch, inside};

/// The parts of `/etc` that programs need to run. The rest may hold the machine's secrets.
const SYSTEM_SETTINGS: &str = "alternatives ca-certificates chromium chromium.d crypto-policies \
    fonts ld.so.cache mime.types os-release pki/ca-trust pki/tls/certs protocols services \
    ssl/cert.pem ssl/certs ssl/openssl.cnf";
const NETWORK_SETTINGS: [&str; 3] = ["hosts", "nsswitch.conf", "resolv.conf"];

/// The same user and host on every machine, so that nothing of this one reaches a transcript.
const OWN_FILES: [(&str, &str); 6] = [
    ("etc/passwd", "runner:x:1000:1000::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"),
    ("etc/group", "runner:x:1000:\nnogroup:x:65534:\n"),
    ("etc/hosts", "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n"),
    ("gate/node/preload.cjs", include_str!("node/preload.cjs")),
    ("gate/node/imports.cjs", include_str!("node/imports.cjs")),
    ("gate/helper", ""),
];

const ISOLATION: &str = "--unshare-all --unshare-user --disable-userns --uid 1000 --gid 1000 \
    --hostname sandbox --die-with-parent --new-session --as-pid-1 --proc /proc --dev /dev";

/// The sandbox's namespaces and file system.
#[derive(Default)]
pub(crate) struct Layout {
    arguments: Vec<OsString>,
    /// Every host path that is mounted.
    sources: BTreeSet<PathBuf>,
}

impl Layout {
    pub fn prepare(job: &Job, orders: &Orders, helper: &Path, files: &Scratch) -> io::Result<Self> {
        let mut layout = Self::default();
        layout.push(ISOLATION.split_whitespace());
        let limits = job.limits;
        layout.room(inside::WORK, limits.work_bytes());
        layout.room(inside::TEMP, limits.temp_bytes());
        layout.room(inside::SHARED_MEMORY, limits.temp_bytes());
        layout.room(inside::OUT, limits.report_bytes.saturating_mul(2).max(1));
        layout.system()?;
        layout.own_files(job, orders, files)?;
        layout.mount(&Mount::read_only(helper, inside::HELPER))?;
        if job.network {
            layout.push(["--share-net"]);
            NETWORK_SETTINGS.iter().try_for_each(|name| layout.setting(name))?;
        }
        let seed = job.work.as_ref().map(|work| Mount::read_only(work, inside::SEED));
        for mount in seed.into_iter().chain(job.toolchains.mounts()).chain(job.mounts.clone()) {
            layout.mount(&mount)?;
        }
        layout.push(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", inside::WORK]);
        layout.push(["--", inside::HELPER, SUPERVISE]);
        Ok(layout)
    }

    /// Linux lets root start any number of processes, so root's sandbox is started by `nobody`.
    ///
    /// An outer bubblewrap first gives `nobody` a way to the mounted paths: it replaces each closed
    /// folder above them, such as `/root`, with one that holds only those paths.
    pub fn command(mut self, bubblewrap: &Path, helper: &Path) -> io::Result<Command> {
        let mut command = Command::new(bubblewrap);
        command.env_clear().current_dir("/");
        if is_root() {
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
        if mount.writable && is_root() {
            chown(&host, Some(NOBODY), Some(NOBODY))?;
        }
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

    fn own_files(&mut self, job: &Job, orders: &Orders, files: &Scratch) -> io::Result<()> {
        let on_host = |inside: &str| files.path(inside.trim_start_matches('/'));
        for (name, content) in OWN_FILES {
            files.write(name, content)?;
        }
        fs::write(on_host(inside::ORDERS), serde_json::to_vec(orders)?)?;
        fs::create_dir(on_host(inside::SEED))?;
        fs::create_dir(on_host(inside::LINKS))?;
        symlink(inside::HELPER, on_host(inside::AS_ENTRY))?;
        for (name, target) in job.toolchains.links() {
            symlink(target, on_host(inside::LINKS).join(name))?;
        }
        self.mount(&Mount::read_only(files.share("gate")?, inside::OWN))?;
        let settings = files.share("etc")?;
        let mut names = ["passwd", "group"].into_iter().chain((!job.network).then_some("hosts"));
        names.try_for_each(|name| {
            self.mount(&Mount::read_only(settings.join(name), format!("/etc/{name}")))
        })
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
