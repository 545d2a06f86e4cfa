//! `cargo xtask dist`: an archive and a Debian package of the three programs, in `target/dist`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::tools::{DPKG, MAKE, PERL, Tools};
use crate::workspace::{self, PROGRAMS, output, root};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/launchpad"),
    ("fish", "fish/vendor_completions.d/launchpad.fish"),
    ("zsh", "zsh/vendor-completions/_launchpad"),
];

pub fn run() -> Result<()> {
    // OpenSSL, for TLS to PostgreSQL, needs make and Perl.
    let tools = Tools::provide(&[DPKG, MAKE, PERL])?;
    let mut build = workspace::release_build();
    workspace::run(build.args(["--features", "hotpod-store/tls"]).env("PATH", tools.path()))?;
    let dist = workspace::target("dist")?;
    let staging = tempfile::tempdir()?;
    fs::create_dir_all(&dist)?;

    let name = format!("hotpod-{VERSION}-linux-{}", std::env::consts::ARCH);
    let folder = staging.path().join(&name);
    let archive = dist.join(format!("{name}.tar.gz"));
    stage(&folder, &folder)?;
    let mut tar = Command::new("tar");
    tar.args(["--owner=0", "--group=0", "--sort=name", "--mode=go=rX", "-czf"]).arg(&archive);
    workspace::run(tar.arg(&name).current_dir(&staging))?;

    let tree = staging.path().join("package");
    let architecture = output(tools.command("dpkg").arg("--print-architecture"))?;
    let package = dist.join(format!("hotpod_{VERSION}_{}.deb", architecture.trim()));
    stage_package(&tree, architecture.trim())?;
    workspace::run(Command::new("chmod").args(["-R", "go=rX"]).arg(&tree))?;
    output(
        tools
            .command("dpkg-deb")
            .args(["--root-owner-group", "-Zgzip", "--build"])
            .args([&tree, &package]),
    )?;
    println!("{}\n{}", archive.display(), package.display());
    Ok(())
}

fn put(path: &Path, bytes: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    fs::create_dir_all(path.parent().context("a staged file has no folder")?)?;
    fs::write(path, bytes)?;
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(mode))?)
}

fn own(file: &str) -> Result<Vec<u8>> {
    fs::read(root().join(file)).context(file.to_owned())
}

fn stage(programs: &Path, manual: &Path) -> Result<()> {
    for program in PROGRAMS {
        put(
            &programs.join(program),
            fs::read(workspace::target("release")?.join(program))?,
            0o755,
        )?;
        workspace::run(Command::new("strip").arg(programs.join(program)))?;
    }
    let pages =
        workspace::files(&[".md", ".png"])?.into_iter().filter(|file| file.starts_with("docs/"));
    for page in pages.chain(["README.md", "CHANGELOG.md"].map(String::from)) {
        put(&manual.join(&page), own(&page)?, 0o644)?;
    }
    put(&manual.join("hotpod.service"), own("xtask/debian/hotpod.service")?, 0o644)
}

fn stage_package(tree: &Path, architecture: &str) -> Result<()> {
    let manual = tree.join("usr/share/doc/hotpod");
    stage(&tree.join("usr/bin"), &manual)?;
    fs::create_dir_all(tree.join("usr/lib/systemd/system"))?;
    fs::rename(manual.join("hotpod.service"), tree.join("usr/lib/systemd/system/hotpod.service"))?;
    for (shell, file) in COMPLETIONS {
        let script =
            output(Command::new(tree.join("usr/bin/launchpad")).args(["completions", shell]))?;
        put(&tree.join("usr/share").join(file), script, 0o644)?;
    }
    for script in ["postinst", "prerm"] {
        put(&tree.join("DEBIAN").join(script), own(&format!("xtask/debian/{script}.sh"))?, 0o755)?;
    }
    // The programs run on the C library that they were built with, or a later one.
    let libc = output(Command::new("getconf").arg("GNU_LIBC_VERSION"))?;
    let libc = libc.trim().trim_start_matches("glibc ");
    let control = format!(
        "Package: hotpod
Version: {VERSION}
Architecture: {architecture}
Maintainer: The Hotpod project
Section: devel
Priority: optional
Depends: libc6 (>= {libc}), libgcc-s1, bubblewrap (>= 0.8), ca-certificates, git (>= 1:2.38), passwd
Suggests: ffmpeg, nodejs
Description: Sealed rounds in which coding agents compete on a git project
 The site, with its market, and the launchpad command line with its workbench.
"
    );
    put(&tree.join("DEBIAN/control"), control, 0o644)
}
