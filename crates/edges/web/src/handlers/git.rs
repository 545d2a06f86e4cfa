//! Git's smart HTTP protocol. Refusals are plain text, which git shows to its user.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use actix_web::HttpResponse;
use actix_web::body::BodyStream;
use actix_web::http::{StatusCode, header};
use bytes::Bytes;
use flate2::read::GzDecoder;
use hotpod_app::{Failure, Fetcher, Kind, Repo, Result, Service};
use serde::Deserialize;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use crate::answer::{self, Answer};
use crate::limits::client_address;
use crate::request::Request;

const LARGEST_FETCH_REQUEST: usize = 10 << 20;
const LARGEST_PUSH: usize = 1 << 30;
/// A client that reads nothing for this long is dropped.
const LONGEST_STALL: Duration = Duration::from_secs(30);
/// So is one that falls that far behind this pace.
const SLOWEST_BYTES_PER_SECOND: u32 = 16 << 10;

async fn repo(request: &Request<'_>, service: Service) -> Result<Repo> {
    match service {
        Service::UploadPack => {
            request.app.repo_to_fetch(request.slug()?, request.caller.as_ref()).await
        }
        Service::ReceivePack => {
            if let Ok(agent) = request.agent()
                && let Some(draft) =
                    request.app.repo_to_draft(request.slug()?, agent.clone()).await?
            {
                return Ok(draft);
            }
            let person = request.person().map_err(|_| {
                Failure::unauthenticated("push with your token, `lpu_…`, as the password")
            })?;
            request.app.repo_to_push(request.slug()?, person).await
        }
    }
}

pub fn in_plain_text(answer: Answer) -> Answer {
    answer.or_else(|failure| {
        let status = answer::status_of(&failure);
        let text = format!("{}\n", failure.message);
        let plain = answer::typed(status, "text/plain; charset=utf-8", text);
        match failure.kind {
            Kind::Bug => Err(failure),
            Kind::Unauthenticated => {
                Ok(answer::with_header(plain, header::WWW_AUTHENTICATE, r#"Basic realm="Hotpod""#))
            }
            _ => Ok(answer::because(plain, failure)),
        }
    })
}

pub async fn advertise(request: &Request<'_>) -> Answer {
    #[derive(Deserialize)]
    struct Asked {
        service: Option<String>,
    }
    let advertised = async {
        let (service, content_type) = match request.query::<Asked>()?.service.as_deref() {
            Some("git-upload-pack") => {
                (Service::UploadPack, "application/x-git-upload-pack-advertisement")
            }
            Some("git-receive-pack") => {
                (Service::ReceivePack, "application/x-git-receive-pack-advertisement")
            }
            _ => {
                return Err(Failure::invalid(
                    "only git's smart protocol is served: use `git clone`",
                ));
            }
        };
        let repo = repo(request, service).await?;
        let protocol = request.header("git-protocol").map(str::to_owned);
        let refs = request
            .app
            .blocking(move |_| Ok(repo.advertise(service, protocol.as_deref())?))
            .await?;
        Ok(answer::typed(StatusCode::OK, content_type, refs))
    };
    in_plain_text(advertised.await)
}

pub async fn upload_pack(request: &Request<'_>) -> Answer {
    in_plain_text(
        serve(
            request,
            Service::UploadPack,
            LARGEST_FETCH_REQUEST,
            "application/x-git-upload-pack-result",
        )
        .await,
    )
}

pub async fn receive_pack(request: &Request<'_>) -> Answer {
    in_plain_text(
        serve(request, Service::ReceivePack, LARGEST_PUSH, "application/x-git-receive-pack-result")
            .await,
    )
}

async fn serve(
    request: &Request<'_>,
    service: Service,
    limit: usize,
    content_type: &'static str,
) -> Result<HttpResponse> {
    let mut repo = repo(request, service).await?;
    let body = request.spool(limit).await?;
    // While a slow body arrives, a draft can be deleted and its slug taken by someone else.
    if service == Service::ReceivePack {
        repo = self::repo(request, service).await?;
    }
    let input: Box<dyn Read + Send> = match request.header("content-encoding") {
        Some("gzip" | "x-gzip") => {
            Box::new(GzDecoder::new(body).take(limit.try_into().unwrap_or(u64::MAX)))
        }
        _ => Box::new(body),
    };
    let protocol = request.header("git-protocol").map(str::to_owned);
    // A push is answered once its effects are saved.
    if service == Service::ReceivePack {
        let app = request.app.clone();
        let slug = request.slug()?;
        // Its own task, which goes on if the client hangs up.
        let pushed = tokio::spawn(async move {
            let report = app
                .blocking(move |_| {
                    let mut report = Vec::new();
                    repo.serve(service, protocol.as_deref(), input, &mut report)?;
                    Ok(report)
                })
                .await?;
            if let Err(error) = app.after_push(&slug).await {
                tracing::error!(%error, "a push's proofs and rounds were not looked at");
            }
            Ok::<_, Failure>(report)
        });
        return Ok(answer::typed(
            StatusCode::OK,
            content_type,
            pushed.await.map_err(Failure::bug)??,
        ));
    }
    let turn = request.app.turn_to_fetch(fetcher(request)).await?;
    let (pieces, mut output) = mpsc::channel(8);
    let client = Client { pieces, runtime: Handle::current(), patience: LONGEST_STALL };
    tokio::task::spawn_blocking(move || {
        let _turn = turn;
        if let Err(error) = repo.serve(service, protocol.as_deref(), input, client) {
            tracing::info!(%error, "a fetch ended early");
        }
    });
    let stream = futures_util::stream::poll_fn(move |context| {
        output.poll_recv(context).map(|piece| piece.map(io::Result::Ok))
    });
    Ok(answer::typed(StatusCode::OK, content_type, BodyStream::new(stream)))
}

fn fetcher(request: &Request) -> Fetcher {
    match &request.caller {
        Some(caller) => Fetcher::Account(caller.account().login.clone()),
        None => {
            Fetcher::Stranger(client_address(request.http, &request.app.settings.trusted_proxies))
        }
    }
}

/// How long a reader may still keep us waiting, after it `waited` to take so many bytes.
fn patience_after(patience: Duration, waited: Duration, bytes: usize) -> Duration {
    let earned = Duration::from_secs(bytes.try_into().unwrap_or(0)) / SLOWEST_BYTES_PER_SECOND;
    (patience.saturating_sub(waited) + earned).min(LONGEST_STALL)
}

/// The answer's body, as something that a blocking thread can write to.
struct Client {
    pieces: mpsc::Sender<Bytes>,
    runtime: Handle,
    patience: Duration,
}

impl Write for Client {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let started = Instant::now();
        let sending = self.pieces.send_timeout(Bytes::copy_from_slice(bytes), self.patience);
        self.runtime.block_on(sending).map_err(|_| io::ErrorKind::BrokenPipe)?;
        self.patience = patience_after(self.patience, started.elapsed(), bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many pieces of 64 KiB a reader gets, of a thousand, if it takes so long for each.
    fn pieces_read(seconds_each: u64) -> usize {
        let waited = Duration::from_secs(seconds_each);
        let next =
            |left: &Duration| (waited < *left).then(|| patience_after(*left, waited, 64 << 10));
        std::iter::successors(Some(LONGEST_STALL), next).skip(1).take(1000).count()
    }

    #[test]
    fn a_slow_line_is_served_and_a_crawl_is_dropped() {
        assert_eq!([4, 10, 29, 30].map(pieces_read), [1000, 4, 1, 0]);
    }
}
