//! `launchpad update`

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};
use std::process::Command;

use hotpod_client::Client;
use hotpod_primitives::Digest;
use hotpod_wire::skill::{Manifest, Served};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};

/// Replace this program and the agent skill with the site's. Trust that site as you trust your shell
#[derive(clap::Args)]
pub struct Arguments {}

pub fn manifest(site: &Client) -> Outcome<Manifest> {
    let unreadable = |error| {
        Failure::refused(
            "unreadable_answer",
            format!("The site's manifest cannot be read: {error}."),
        )
    };
    serde_json::from_slice(&site.document("/skill/manifest.json")?).map_err(unreadable)
}

/// The site's program, if it has one for this machine that is not this one.
pub fn other_program(manifest: &Manifest) -> Outcome<Option<&Served>> {
    let fits = manifest.platform == format!("Linux {}", std::env::consts::ARCH);
    let own = Digest::of(fs::read(std::env::current_exe()?)?);
    Ok(manifest.cli.as_ref().filter(|cli| fits && cli.sha256 != own))
}

fn fetch(site: &Client, below: &str, file: &Served) -> Outcome<Vec<u8>> {
    let refused = |why| {
        Failure::refused("bad_download", format!("{} {why}, so nothing was changed.", file.path))
    };
    if !Path::new(&file.path).components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(refused("leads out of its folder"));
    }
    let bytes = site.document(&format!("{below}/{}", file.path))?;
    (Digest::of(&bytes) == file.sha256)
        .then_some(bytes)
        .ok_or_else(|| refused("does not have the manifest's hash"))
}

pub fn run(context: &Context, _: Arguments) -> Outcome {
    let site = context.anyone()?;
    let manifest = manifest(&site)?;
    let skill = manifest
        .files
        .iter()
        .map(|file| Ok((&file.path, fetch(&site, "/skill", file)?)))
        .collect::<Outcome<Vec<_>>>()?;
    let own = std::env::current_exe()?;
    let program = other_program(&manifest)?;
    if let Some(program) = program {
        let staged = own.with_file_name(format!(".launchpad-{}", std::process::id()));
        hotpod_durable::write(&staged, &fetch(&site, "", program)?)
            .map_err(|error| Failure::file(&own, error))?;
        fs::set_permissions(&staged, fs::Permissions::from_mode(0o755))?;
        if !Command::new(&staged).arg("--version").output().is_ok_and(|said| said.status.success())
        {
            fs::remove_file(&staged)?;
            return Err(Failure::refused(
                "bad_download",
                "The site's launchpad does not run here, so nothing was changed.",
            ));
        }
        fs::rename(&staged, &own)?;
    }
    let folder = context.home()?.folder("skill")?;
    skill.iter().try_for_each(|(path, bytes)| hotpod_durable::write(&folder.join(path), bytes))?;
    context.ui.result(&json!({ "replaced": program.is_some(), "skill": manifest.version }), || {
        let done = if program.is_some() {
            "was replaced"
        } else {
            "stays: the site has no other for this machine"
        };
        format!("{} {done}. The skill in {} is the site's.", own.display(), folder.display())
    })
}
