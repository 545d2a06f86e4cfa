//! Our files in every sandbox: the helper, its instructions, and the job's starting files.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use hotpod_process::Process;

use crate::helper::{AS_ENTRY, SUPERVISE};
use crate::protocol::Instructions;
use crate::{Forward, Mount, Network, SandboxedCommand, Scratch, inside, toolchains};

/// The sandbox's `/etc/hosts`. User and host are the same on every machine, so that nothing of this
/// one reaches a transcript.
const HOSTS: &str = "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n";
const NOBODY: &str = "nobody:x:65534:65534::/:/bin/false\n";
const FILES: [(&str, &str); 5] = [
    ("etc/group", "runner:x:1000:\nnogroup:x:65534:\n"),
    ("gate/node/preload.cjs", include_str!("node/preload.cjs")),
    ("gate/node/imports.cjs", include_str!("node/imports.cjs")),
    ("gate/helper", ""),
    ("gate/proxy", ""),
];

/// The mounts and the first command of a sandbox.
pub(crate) struct OwnFiles {
    /// Our mounts and the job's.
    pub mounts: Vec<Mount>,
    /// The sandbox's first command.
    pub supervisor: Vec<String>,
}

impl OwnFiles {
    pub fn write(
        job: &SandboxedCommand,
        instructions: &Instructions,
        helper: &Path,
        on_host: bool,
        files: &Scratch,
    ) -> io::Result<Self> {
        let outside = |inside: &str| files.path(inside.trim_start_matches('/'));
        for (name, content) in FILES {
            files.write(name, content)?;
        }
        // Some coding agents run their commands in their user's shell.
        let has_bash = job.persons_own && Path::new("/bin/bash").exists();
        let shell = if has_bash { "/bin/bash" } else { "/bin/sh" };
        let home = job.home().display();
        files.write("etc/passwd", format!("runner:x:1000:1000::{home}:{shell}\n{NOBODY}"))?;
        files.write("etc/hosts", HOSTS.to_owned() + &Forward::hosts(job.network.forwards()))?;
        fs::write(outside(inside::ORDERS), serde_json::to_vec(instructions)?)?;
        for folder in [inside::SEED, inside::WARM, inside::LINKS, inside::LIBRARIES] {
            fs::create_dir(outside(folder))?;
        }
        // Our folder is read-only inside, where nothing could make a place to mount on.
        for mount in job.mounts.iter().filter(|mount| mount.inside.starts_with(inside::OWN)) {
            fs::create_dir_all(outside(&mount.inside.to_string_lossy()))?;
        }
        for (name, target) in toolchains::links(job) {
            symlink(target, outside(inside::LINKS).join(name))?;
        }
        let mut mounts = vec![
            Mount::read_only(outside(inside::OWN), inside::OWN),
            Mount::read_only(helper, inside::HELPER),
        ];
        let mut start = Vec::new();
        // An image may have another C library, or none, so the helper brings the machine's.
        if let Some(loader) = if on_host { None } else { loader()? } {
            for (name, file) in
                libraries(&loader, helper)?.into_iter().chain([("ld.so".into(), loader)])
            {
                let at = format!("{}/{name}", inside::LIBRARIES);
                fs::write(outside(&at), "")?;
                mounts.push(Mount::read_only(file, at));
            }
            start = vec![
                format!("{}/ld.so", inside::LIBRARIES),
                "--library-path".into(),
                inside::LIBRARIES.into(),
            ];
        }
        start.push(inside::HELPER.into());
        if start.len() == 1 {
            symlink(inside::HELPER, outside(inside::AS_ENTRY))?;
        } else {
            fs::write(
                outside(inside::AS_ENTRY),
                format!("#!/bin/sh\nexec {} {AS_ENTRY} \"$@\"\n", start.join(" ")),
            )?;
            fs::set_permissions(outside(inside::AS_ENTRY), fs::Permissions::from_mode(0o755))?;
        }
        start.push(SUPERVISE.into());

        files.share("gate")?;
        let settings = files.share("etc")?;
        let names = ["passwd", "group"]
            .into_iter()
            .chain((job.network != Network::Shared).then_some("hosts"));
        mounts.extend(
            names.map(|name| Mount::read_only(settings.join(name), format!("/etc/{name}"))),
        );
        if let Network::Proxy { socket, .. } = &job.network {
            mounts.push(Mount::read_only(socket, inside::PROXY_SOCKET));
        }
        mounts.extend(job.work.iter().map(|work| Mount::read_only(work, inside::SEED)));
        mounts.extend(job.warm.iter().map(|warm| Mount::read_only(warm, inside::WARM)));
        mounts.extend(toolchains::mounts(job).into_iter().chain(job.mounts.clone()));
        Ok(Self { mounts, supervisor: start })
    }
}

/// The dynamic loader that started this program, unless it is static.
fn loader() -> io::Result<Option<PathBuf>> {
    let maps = fs::read("/proc/self/maps")?;
    let maps = String::from_utf8_lossy(&maps);
    let mut files = maps.lines().filter_map(|line| line.get(line.find('/')?..));
    let is_loader =
        |file: &&str| file.rsplit('/').next().is_some_and(|name| name.starts_with("ld-"));
    Ok(files.find(is_loader).map(PathBuf::from))
}

/// Each library that `program` asks for, and its file.
fn libraries(loader: &Path, program: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut list = Command::new(loader);
    list.arg("--list").arg(program);
    let listed = Process::new(list, Duration::from_secs(60)).run()?.stdout.text();
    let found =
        listed.lines().filter_map(|line| line.trim().rsplit_once(" (")?.0.split_once(" => "));
    Ok(found
        .filter(|(name, _)| !name.contains('/'))
        .map(|(name, file)| (name.into(), file.into()))
        .collect())
}
