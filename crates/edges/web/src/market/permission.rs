//! Who is calling the market, how often, and whom each route admits.

use std::net::IpAddr;

use hotpod_app::Result;
use hotpod_app::market::{Proof, Who};
use hotpod_app::settings::Settings;
use hotpod_market::Refusal;
use hotpod_market::key::{PREFIX, Scope};
use hotpod_primitives::Login;
use hotpod_wire::rules::Access;

use crate::limits::{Limiter, client_address};
use crate::request::{Request, credential, is_secret};
use crate::visit;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    /// Anyone who may read the site.
    Public,
    /// A key with this scope or, outside `/api/v1`, a session.
    Scoped(Scope),
    /// The same, or under `/api/v1` a robot's credential.
    Working(Scope),
    /// Only a robot's credential.
    Robot,
    Session,
    /// The admin token or an operator's session, and never a key.
    Admin,
    /// Its handler checks a secret of its own.
    Secret,
    /// The signed link is the credential, and no rate applies.
    Link,
}

pub struct Rates {
    /// Writes, then reads.
    by_address: [Option<Limiter<IpAddr>>; 2],
    by_account: [Option<Limiter<Login>>; 2],
}

impl Rates {
    pub fn new(settings: &Settings) -> Self {
        let market = &settings.market;
        let limits = [market.writes_per_minute, market.reads_per_minute];
        let limits = if settings.rate_limits { limits } else { [0; 2] };
        Self { by_address: limits.map(Limiter::new), by_account: limits.map(Limiter::new) }
    }
}

fn either<T>([writing, reading]: &[Option<T>; 2], reads: bool) -> Option<&T> {
    if reads { reading } else { writing }.as_ref()
}

pub fn csrf_token(request: &Request) -> String {
    visit::seal("form", visit::cookie(request.http, visit::SESSION).unwrap_or_default())
}

/// The request as a robot's proof covers it. The path is the route's, from `/api` on.
pub(super) async fn proof(request: &Request<'_>) -> Result<Proof> {
    let http = request.http;
    let target = http.uri().path_and_query().map_or("", |target| target.as_str());
    let body = request.bytes(request.app.settings.market.json_bytes).await;
    Ok(Proof {
        header: request.header(hotpod_cells::proof::HEADER).map(String::from),
        method: http.method().to_string(),
        path: target.strip_prefix(request.root).unwrap_or(target).into(),
        body: body.map_err(super::cut_off)?,
    })
}

/// Who calls, and a robot's body, which had to be read for its proof. `gate` is none where there is
/// no such route.
pub(super) async fn identify(
    request: &Request<'_>,
    rates: &Rates,
    reads: bool,
    permission: Option<Permission>,
    keys_only: bool,
) -> Result<(Option<Who>, Option<Vec<u8>>)> {
    let app = request.app;
    if permission == Some(Permission::Link) {
        return Ok((None, None));
    }
    if let Some(limiter) = either(&rates.by_address, reads) {
        limiter.check(&client_address(request.http, &app.settings.trusted_proxies), "address")?;
    }
    let bearer = credential(request.http);
    // A proxy in front may use `Authorization` for itself.
    let sent = [bearer.as_deref(), request.header("x-api-key").map(str::trim)];
    let key = sent.into_iter().flatten().min_by_key(|key| !key.starts_with(PREFIX));
    let is_admin = app
        .settings
        .market
        .admin_token
        .as_ref()
        .is_some_and(|token| is_secret(request.header("x-admin-token"), token));
    let who = match (key, visit::cookie(request.http, visit::SESSION)) {
        _ if is_admin && !keys_only && (permission == Some(Permission::Admin) || key.is_none()) => {
            Ok(Some(Who::AdminToken))
        }
        (Some(key), _) => app.identify_trader(key).await.map(Some),
        (None, Some(secret)) if !keys_only => {
            Ok(app.session(secret).await?.as_ref().map(Who::from))
        }
        _ => Ok(None),
    };
    let is_open = match permission {
        Some(Permission::Public) => app.settings.access == Access::Public,
        Some(permission) => matches!(permission, Permission::Secret | Permission::Admin),
        None => !keys_only && key.is_none(),
    };
    let who = match who {
        Ok(Some(who)) => who,
        Ok(None) if !is_open => return Err(Refusal::ApiKeyRequired.into()),
        Err(failure) if !is_open => return Err(failure),
        _ => return Ok((None, None)),
    };
    let mut body = None;
    if let Some((key, robot)) = who.key().zip(who.robot()) {
        let proof = proof(request).await?;
        app.check_proof(&proof, &robot.public_key, &key.key_id.to_string()).await?;
        body = Some(proof.body);
    }
    if let Some((limiter, account)) =
        either(&rates.by_account, reads).and_then(|limiter| Some((limiter, who.account().ok()?)))
    {
        limiter.check(account, "account")?;
    }
    Ok((Some(who), body))
}

impl Permission {
    pub(super) fn admit(
        self,
        request: &Request,
        who: Option<&Who>,
        reads: bool,
        in_v1: bool,
    ) -> Result<()> {
        if who.and_then(Who::robot).is_some() {
            let is_for_robots = in_v1 && matches!(self, Self::Working(_) | Self::Robot);
            return if is_for_robots { Ok(()) } else { Err(Refusal::CellKeyForbidden.into()) };
        }
        let permission = if let Self::Working(scope) = self { Self::Scoped(scope) } else { self };
        match (permission, who) {
            (Self::Public | Self::Secret | Self::Link, _) => return Ok(()),
            (Self::Robot, _) => return Err(Refusal::CellKeyRequired.into()),
            (Self::Admin, Some(who)) if who.is_admin() => {}
            (Self::Admin, _) => return Err(Refusal::AdminRequired.into()),
            (Self::Scoped(scope), Some(Who::Key(_, key))) => key.require(scope)?,
            (Self::Session, Some(Who::Key(..))) => return Err(Refusal::SessionRequired.into()),
            (Self::Scoped(Scope::Read), Some(Who::AdminToken)) | (_, Some(Who::Session { .. })) => {
            }
            _ => return Err(Refusal::ApiKeyRequired.into()),
        }
        let may_be_forged = !reads && matches!(who, Some(Who::Session { .. }));
        if may_be_forged && !is_secret(request.header("x-csrf-token"), &csrf_token(request)) {
            return Err(Refusal::CsrfTokenInvalid.into());
        }
        Ok(())
    }
}
