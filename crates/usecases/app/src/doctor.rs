//! What an operator checks: `admin doctor`'s findings, and the figures that show work piling up.

use std::fmt::Display;

use futures_util::future::try_join_all;
use hotpod_beacon::Relays;
use hotpod_deposits::chain::{self, ChainName};
use hotpod_primitives::{Digest, Slug, Span};
use serde::Serialize;

use crate::settings::Scheduler;
use crate::{App, Result, random};

const LEAST_FREE_BYTES: u64 = 1 << 30;
const LATE: Span = Span::minutes(5);

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub ok: bool,
    /// What was found and, unless it is well, how to fix it.
    pub says: String,
}

pub struct Backlog {
    /// How long the most overdue deadline or job has waited.
    pub late: Span,
    /// What the jobs that keep failing last said.
    pub failing: Vec<String>,
}

/// What a check found to be in order, or what it found wrong.
type Checked = Result<String, Fault>;

#[derive(Debug, thiserror::Error)]
#[error("{found}: {fix}")]
struct Fault {
    found: String,
    fix: String,
}

fn fault(found: impl Display, fix: impl Display) -> Fault {
    Fault { found: found.to_string(), fix: fix.to_string() }
}

fn mend<E: Display>(fix: &str) -> impl Fn(E) -> Fault {
    move |error| fault(error, fix)
}

impl App {
    pub async fn backlog(&self) -> Result<Backlog> {
        let found = self.store.peek(|tx| -> Result<_> {
            Ok(([tx.next_wake()?, tx.next_job()?], tx.failing_jobs()?))
        });
        let (next, failing) = found.await?;
        let waits = next.into_iter().flatten().map(|at| self.now() - at);
        let failing = failing.into_iter().map(|job| {
            format!("{} {}: {}", job.kind, job.subject, job.last_error.unwrap_or_default())
        });
        Ok(Backlog { late: waits.fold(Span::seconds(0), Span::max), failing: failing.collect() })
    }

    pub async fn doctor(&self) -> Result<Vec<Finding>> {
        let backlog = self.backlog().await?;
        let forge = self.check_forge().await?;
        self.blocking(move |app| {
            let checks = [
                ("settings", app.check_settings()),
                ("database", Ok(format!("format {}", hotpod_store::current_format()?))),
                ("disk", app.check_disk()),
                ("blobs", app.check_blobs()),
                ("forge", forge),
                ("github", app.check_github()),
                ("sign-in", app.check_oidc()),
                ("beacon", app.check_beacon()),
                ("checker", Ok(app.check_checker())),
                ("timestamps", app.check_timestamps()),
                ("scheduler", app.check_scheduler(&backlog)),
            ];
            Ok(checks
                .map(|(check, found)| Finding {
                    check,
                    ok: found.is_ok(),
                    says: found.unwrap_or_else(|fault| fault.to_string()),
                })
                .into())
        })
        .await
    }

    fn check_settings(&self) -> Checked {
        let settings = &self.settings;
        let url = &self.site.url;
        let local = ["http://127.", "http://localhost", "http://[::1]"]
            .iter()
            .any(|own| url.starts_with(own));
        if url.starts_with("http:") && !local {
            return Err(fault(
                format!("keys travel to {url} in the clear"),
                "put a proxy with TLS in front, and set `public_url`",
            ));
        }
        if !local && settings.rate_limits && settings.trusted_proxies.is_empty() {
            return Err(fault(
                "all visitors share the proxy's rate limit",
                "add its address to `trusted_proxies`",
            ));
        }
        Ok(url.clone())
    }

    fn check_disk(&self) -> Checked {
        let free = hotpod_durable::free_bytes(&self.settings.data).map_err(mend("check --data"))?;
        let says = format!("{} MiB free in {}", free >> 20, self.settings.data.display());
        if free < LEAST_FREE_BYTES {
            Err(fault(format!("only {says}"), "make room for 1 GiB at least"))
        } else {
            Ok(says)
        }
    }

    fn check_blobs(&self) -> Checked {
        let part = self.blobs.within("doctor");
        let bytes = random::bytes::<32>().map_err(mend("try again"))?;
        let tried =
            part.put(&bytes).and_then(|hash| part.require(&hash)).and_then(|_| part.clear());
        tried.map_err(mend(
            "check the `s3` settings and the key's rights, or the data folder's owner",
        ))?;
        Ok("written, read, listed and removed".into())
    }

    /// Each repository takes a few runs of git, so the cores share them.
    async fn check_forge(&self) -> Result<Checked> {
        let pods = self.store.scan(|tx| tx.pods_with_git()).await?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let shares = pods.chunks(pods.len().div_ceil(cores).max(1)).map(<[Slug]>::to_vec);
        let checks = shares.map(|pods| self.blocking(move |app| Ok(app.check_repos(&pods))));
        let found: Result<(), Fault> = try_join_all(checks).await?.into_iter().collect();
        Ok(found.map(|()| format!("{} repositories", pods.len())))
    }

    fn check_repos(&self, pods: &[Slug]) -> Result<(), Fault> {
        for pod in pods {
            let repo = self.forge.repo(pod);
            let read = repo.head().and_then(|head| {
                head.map(|head| repo.contains(head.commit, head.commit)).transpose()
            });
            if !matches!(read, Ok(Some(true) | None)) {
                let why =
                    read.err().map_or("its head is missing".into(), |error| error.to_string());
                return Err(fault(
                    format!("{pod}: {why}"),
                    format!(
                        "delete git/{pod} in the data folder, and it is made again; if a blob is gone, restore a backup"
                    ),
                ));
            }
        }
        Ok(())
    }

    fn check_github(&self) -> Checked {
        let Some(github) = &self.github else { return Ok("no App is set up".into()) };
        github
            .check_app()
            .map_err(mend("check `github.app_id`, `github.app_key` and `github.api_url`"))?;
        Ok("it accepts the App's key".into())
    }

    fn check_oidc(&self) -> Checked {
        let Some(oidc) = &self.oidc else {
            return Ok("no OpenID Connect provider is set up".into());
        };
        oidc.check().map_err(mend("check `oidc.issuer`, and that this machine reaches it"))?;
        Ok(format!("{} answers, and must allow the callback {}", oidc.issuer(), oidc.callback()))
    }

    fn check_beacon(&self) -> Checked {
        if self.settings.beacon == ChainName::Local {
            return Ok("local: entrants must trust this site not to open deposits early".into());
        }
        let chain = chain::quicknet();
        let recent = chain::round_for(&chain, self.now() - Span::seconds(30));
        let fix = "check this machine's clock, and that it reaches `beacon_relays`; or set `beacon = \"local\"`";
        Relays::new(chain, &self.beacons.relays).fetch(recent).map_err(mend(fix))?;
        Ok(format!("quicknet's round {recent} verifies"))
    }

    /// A site may well do without one, so this is no fault.
    fn check_checker(&self) -> String {
        match self.checker() {
            Ok(_) => "ffmpeg and the sandbox are here".into(),
            Err(offline) => format!("off, so units in custody stay unchecked: {}", offline.detail),
        }
    }

    fn check_timestamps(&self) -> Checked {
        let authorities = &self.settings.market.timestamp_authorities;
        for authority in authorities {
            authority
                .stamp(Digest::of("doctor"))
                .map_err(mend("check `market.timestamp_authorities`"))?;
        }
        Ok(match authorities.len() {
            0 => "no authority is set, so anchors have no tokens".into(),
            _ => "each authority answers".into(),
        })
    }

    fn check_scheduler(&self, backlog: &Backlog) -> Checked {
        match (backlog.failing.first(), self.settings.scheduler) {
            (Some(job), _) => Err(fault(
                format!("{} jobs keep failing; {job}", backlog.failing.len()),
                "mend the cause, and they are tried again",
            )),
            _ if backlog.late < LATE => Ok("nothing is overdue".into()),
            (_, Scheduler::Internal) => Err(fault("deadlines are overdue", "start hotpod-server")),
            (_, Scheduler::External) => {
                Err(fault("deadlines are overdue", "run hotpod-cron every minute"))
            }
        }
    }
}
