//! What a new computer fetches: the agent skill, the command line beside this server, and their installer.

use std::path::PathBuf;

use actix_web::body::SizedStream;
use actix_web::http::StatusCode;
use bytes::Bytes;
use hotpod_app::{Failure, Result};
use hotpod_primitives::{Digest, Timestamp};
use hotpod_wire::skill::{Manifest, Served};

use crate::answer::{Answer, MARKDOWN, typed};
use crate::request::Request;

const SKILL: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/skill.rs"));
const INSTALLER: &str = include_str!("../install.sh");
const PIECE_BYTES: u64 = 256 << 10;

fn as_served(request: &Request, text: &str) -> String {
    text.replace("{{site}}", &request.app.site.url)
}

fn served(path: &str, bytes: &[u8]) -> Served {
    Served { path: path.into(), sha256: Digest::of(bytes), size: bytes.len() }
}

fn cli_path() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.with_file_name("launchpad")).filter(|path| path.is_file())
}

async fn listed(request: &Request<'_>) -> Result<Manifest> {
    let files: Vec<_> = SKILL
        .iter()
        .map(|(path, text)| served(path, as_served(request, text).as_bytes()))
        .collect();
    let mut cli = None;
    if let Some(path) = cli_path() {
        let changed = Timestamp::from(path.metadata()?.modified()?).millis();
        let hash = async || {
            request
                .app
                .blocking(move |_| Ok((served("bin/launchpad", &std::fs::read(path)?), 0)))
                .await
        };
        cli = Some(Served::clone(&*request.cache.get("cli".into(), changed, hash).await?));
    }
    let version =
        Digest::of_parts(files.iter().map(|file| format!("{} {}", file.path, file.sha256)));
    let version = format!("{}+{version:.12}", env!("CARGO_PKG_VERSION"));
    Ok(Manifest { version, files, cli, platform: format!("Linux {}", std::env::consts::ARCH) })
}

pub async fn manifest(request: &Request<'_>) -> Result<Manifest> {
    listed(request).await
}

pub async fn file(request: &Request<'_>) -> Answer {
    let found = SKILL.iter().find(|(path, _)| *path == request.param("file"));
    let (_, text) = found.ok_or_else(|| {
        Failure::not_found("the skill has no such file: /skill/manifest.json lists them")
    })?;
    Ok(typed(StatusCode::OK, MARKDOWN, as_served(request, text)))
}

pub async fn cli(_: &Request<'_>) -> Answer {
    let path = cli_path().ok_or_else(|| {
        Failure::not_found("no `launchpad` lies beside this server: ask its operator")
    })?;
    let file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    let pieces = futures_util::stream::try_unfold(file, async |file| {
        let read = tokio::task::spawn_blocking(move || {
            let mut piece = vec![];
            std::io::copy(&mut std::io::Read::take(&file, PIECE_BYTES), &mut piece)?;
            Ok::<_, std::io::Error>((!piece.is_empty()).then(|| (Bytes::from(piece), file)))
        });
        read.await?
    });
    Ok(typed(StatusCode::OK, "application/octet-stream", SizedStream::new(size, pieces)))
}

pub async fn installer(request: &Request<'_>) -> Answer {
    let Manifest { files, cli, platform, .. } = listed(request).await?;
    let lines: Vec<_> = files.iter().map(|file| format!("{} {}", file.sha256, file.path)).collect();
    let script = INSTALLER
        .replace("{{site}}", &request.app.site.url.replace('\'', "%27"))
        .replace("{{platform}}", &platform)
        .replace("{{cli}}", &cli.map(|cli| cli.sha256.to_string()).unwrap_or_default())
        .replace("{{skill}}", &lines.join("\n"));
    Ok(typed(StatusCode::OK, "text/plain; charset=utf-8", script))
}
