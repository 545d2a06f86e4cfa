//! What anyone may ask for.

use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use actix_web::body::SizedStream;
use actix_web::http::{StatusCode, header};
use futures_util::{StreamExt, stream};
use hotpod_app::market::Chain;
use hotpod_app::{Failure, LedgerQuery, Viewer};
use hotpod_primitives::Slug;
use hotpod_wire::round::RoundStatus;
use serde::Deserialize;

use crate::answer::{Answer, JSON, bare, done, rendered, typed, with_header};
use crate::request::Request;

/// A list that is the same for everyone while `version` is.
async fn kept<T: serde::Serialize>(
    request: &Request<'_>,
    name: String,
    version: i64,
    data: impl Future<Output = hotpod_app::Result<T>>,
) -> Answer {
    let json = request.kept.get(name, version, async || {
        let json = serde_json::to_vec(&hotpod_wire::envelope::Done::new(data.await?))
            .map_err(Failure::bug)?;
        let bytes = json.len();
        Ok((bytes::Bytes::from(json), bytes))
    });
    Ok(typed(StatusCode::OK, JSON, bytes::Bytes::clone(&*json.await?)))
}

pub async fn health(request: Request<'_>) -> Answer {
    request.app.store.peek(|tx| tx.up_until()).await?;
    done("ready")
}

pub async fn openapi(request: Request<'_>) -> Answer {
    let make = async || {
        let json = bytes::Bytes::from(crate::openapi::document(&request.app.site.url).to_string());
        Ok((json.clone(), json.len()))
    };
    Ok(typed(
        StatusCode::OK,
        JSON,
        bytes::Bytes::clone(&*request.kept.get("openapi".into(), 0, make).await?),
    ))
}

pub async fn rules(request: Request<'_>) -> Answer {
    done(request.app.rules())
}

pub async fn projects(request: Request<'_>) -> Answer {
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
    kept(&request, name, version, request.app.projects(viewer, after, limit)).await
}

pub async fn project(request: Request<'_>) -> Answer {
    done(request.app.project(request.slug()?).await?)
}

pub async fn round(request: Request<'_>) -> Answer {
    #[derive(Deserialize)]
    struct Hold {
        until: Option<RoundStatus>,
        #[serde(default)]
        wait: u64,
    }
    let Hold { until, wait } = request.query()?;
    let until = until.unwrap_or(RoundStatus::Upcoming);
    rendered(
        request.app.public_round_at(&request.round()?, until, Duration::from_secs(wait)).await?,
    )
}

pub async fn evidence(request: Request<'_>) -> Answer {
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
pub async fn export(request: Request<'_>) -> Answer {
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

pub async fn awards(request: Request<'_>) -> Answer {
    let query: LedgerQuery = request.query()?;
    // A private round's awards are not the same for everyone.
    if query.round.is_some() {
        return done(request.app.awards(request.viewer().await?, query).await?);
    }
    let length = request.app.ledger_length().await?.cast_signed();
    let name = format!("awards {query:?}");
    kept(&request, name, length, request.app.awards(Viewer::Stranger, query)).await
}

pub async fn records(request: Request<'_>) -> Answer {
    done(request.app.ledger_records(request.viewer().await?, request.query()?).await?)
}

async fn anchors(request: &Request<'_>, chain: Chain) -> Answer {
    #[derive(Deserialize)]
    struct Page {
        before: Option<u64>,
    }
    done(request.app.anchored(chain, request.query::<Page>()?.before).await?)
}

pub async fn round_anchors(request: Request<'_>) -> Answer {
    anchors(&request, Chain::Round(request.round()?)).await
}

pub async fn ledger_anchors(request: Request<'_>) -> Answer {
    anchors(&request, Chain::Points).await
}

pub async fn tick(request: Request<'_>) -> Answer {
    match &request.app.settings.cron_secret {
        None => done(request.app.coalesced_pass().await?),
        Some(secret) => {
            request.require_secret(secret, "CRON_SECRET")?;
            done(request.app.pass().await?)
        }
    }
}

pub async fn beacon_chains(request: Request<'_>) -> Answer {
    bare(&[request.app.local_chain().chain_hash])
}

pub async fn beacon_info(request: Request<'_>) -> Answer {
    bare(&request.app.local_beacon_info(request.param("chain"))?)
}

pub async fn beacon(request: Request<'_>) -> Answer {
    bare(&request.app.local_beacon(request.param("chain"), request.param("round"))?)
}

pub async fn setups(request: Request<'_>) -> Answer {
    #[derive(Deserialize)]
    struct Page {
        #[serde(default)]
        skip: usize,
    }
    let Page { skip } = request.query()?;
    let version = request.app.board_version().await?;
    kept(&request, format!("setups {skip}"), version, request.app.setup_stats(skip)).await
}
