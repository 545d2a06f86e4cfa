//! What anyone may ask for.

use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use actix_web::body::SizedStream;
use actix_web::http::{StatusCode, header};
use futures_util::{StreamExt, stream};
use hotpod_app::market::Chain;
use hotpod_app::{Failure, Json, LedgerQuery, Pass, Result, Viewer};
use hotpod_market::receipt::Anchored;
use hotpod_primitives::Slug;
use hotpod_wire::ledger::{Awards, Records};
use hotpod_wire::project::{ProjectView, Projects};
use hotpod_wire::round::{PublicRound, RoundStatus};
use hotpod_wire::rules::Rules;
use hotpod_wire::stats::SetupStats;
use serde::Deserialize;

use crate::answer::{Answer, JSON, bare, typed, with_header};
use crate::request::Request;

/// A list that is the same for everyone while `version` is.
async fn cached<T: serde::Serialize + 'static>(
    request: &Request<'_>,
    name: String,
    version: i64,
    data: impl Future<Output = Result<T>>,
) -> Result<Json<T>> {
    let json = request.cache.get(name, version, async || {
        let json = Json::of(&data.await?)?;
        let bytes = json.bytes();
        Ok((json, bytes))
    });
    Ok(Json::clone(&*json.await?))
}

pub async fn health(request: &Request<'_>) -> Result<&'static str> {
    request.app.store.peek(|tx| tx.up_until()).await?;
    Ok("ready")
}

pub async fn openapi(request: &Request<'_>) -> Answer {
    let make = async || {
        let json = bytes::Bytes::from(crate::openapi::document(&request.app.site.url).to_string());
        Ok((json.clone(), json.len()))
    };
    Ok(typed(
        StatusCode::OK,
        JSON,
        bytes::Bytes::clone(&*request.cache.get("openapi".into(), 0, make).await?),
    ))
}

pub async fn rules(request: &Request<'_>) -> Result<Rules> {
    Ok(request.app.rules())
}

pub async fn projects(request: &Request<'_>) -> Result<Json<Projects>> {
    #[derive(Deserialize)]
    struct Page {
        after: Option<Slug>,
        limit: Option<std::num::NonZeroUsize>,
    }
    let Page { after, limit } = request.query()?;
    let limit = limit.map(usize::from);
    let viewer = request.viewer().await?;
    let version = request.app.projects_version(viewer.clone(), after.clone(), limit).await?;
    let name = format!("projects {viewer} {after:?} {limit:?}");
    cached(request, name, version, request.app.projects(viewer, after, limit)).await
}

pub async fn project(request: &Request<'_>) -> Result<ProjectView> {
    request.app.project(request.slug()?).await
}

pub async fn round(request: &Request<'_>) -> Result<Json<PublicRound>> {
    #[derive(Deserialize)]
    struct Hold {
        until: Option<RoundStatus>,
        #[serde(default)]
        wait: u64,
    }
    let Hold { until, wait } = request.query()?;
    let until = until.unwrap_or(RoundStatus::Upcoming);
    request.app.public_round_at(&request.round()?, until, Duration::from_secs(wait)).await
}

pub async fn evidence(request: &Request<'_>) -> Answer {
    let file = request
        .http
        .path()
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .parse()
        .map_err(Failure::not_found)?;
    Ok(typed(StatusCode::OK, JSON, request.app.evidence(request.round()?, file).await?))
}

/// A settled round's evidence and code, as one file.
pub async fn export(request: &Request<'_>) -> Answer {
    const PIECE_BYTES: u32 = 256 << 10;
    let round = request.round()?;
    let file = request.app.export(round.clone()).await?;
    let length = file.metadata()?.len();
    let offsets = (0..length).step_by(PIECE_BYTES.try_into().map_err(Failure::bug)?);
    let pieces = stream::iter(offsets).then(move |offset| {
        let file = file.clone();
        let read = move || {
            let size = (length - offset).min(PIECE_BYTES.into());
            let mut piece = vec![0; size.try_into().map_err(io::Error::other)?];
            file.read_exact_at(&mut piece, offset).map(|()| bytes::Bytes::from(piece))
        };
        async { tokio::task::spawn_blocking(read).await? }
    });
    let response = typed(StatusCode::OK, "application/x-tar", SizedStream::new(length, pieces));
    let name = format!("{}-{}-evidence.tar", round.project, round.number);
    Ok(with_header(
        response,
        header::CONTENT_DISPOSITION,
        format!("attachment; filename=\"{name}\""),
    ))
}

pub async fn awards(request: &Request<'_>) -> Result<Json<Awards>> {
    let query: LedgerQuery = request.query()?;
    // A private round's awards are not the same for everyone.
    if query.round.is_some() {
        return Json::of(&request.app.awards(request.viewer().await?, query).await?);
    }
    let length = request.app.ledger_length().await?.cast_signed();
    let name = format!("awards {query:?}");
    cached(request, name, length, request.app.awards(Viewer::Stranger, query)).await
}

pub async fn records(request: &Request<'_>) -> Result<Records> {
    request.app.ledger_records(request.viewer().await?, request.query()?).await
}

async fn anchors(request: &Request<'_>, chain: Chain) -> Result<Anchored> {
    #[derive(Deserialize)]
    struct Page {
        before: Option<u64>,
    }
    request.app.anchored(chain, request.query::<Page>()?.before).await
}

pub async fn round_anchors(request: &Request<'_>) -> Result<Anchored> {
    anchors(request, Chain::Round(request.round()?)).await
}

pub async fn ledger_anchors(request: &Request<'_>) -> Result<Anchored> {
    anchors(request, Chain::Points).await
}

pub async fn tick(request: &Request<'_>) -> Result<Pass> {
    match &request.app.settings.cron_secret {
        None => request.app.coalesced_pass().await,
        Some(secret) => {
            request.require_secret(secret, "CRON_SECRET")?;
            request.app.pass().await
        }
    }
}

pub async fn beacon_chains(request: &Request<'_>) -> Answer {
    bare(&[request.app.local_chain().chain_hash])
}

pub async fn beacon_info(request: &Request<'_>) -> Answer {
    bare(&request.app.local_beacon_info(request.param("chain"))?)
}

pub async fn beacon(request: &Request<'_>) -> Answer {
    bare(&request.app.local_beacon(request.param("chain"), request.param("round"))?)
}

pub async fn setups(request: &Request<'_>) -> Result<Json<SetupStats>> {
    #[derive(Deserialize)]
    struct Page {
        #[serde(default)]
        skip: usize,
    }
    let Page { skip } = request.query()?;
    let version = request.app.board_version().await?;
    cached(request, format!("setups {skip}"), version, request.app.setup_stats(skip)).await
}
