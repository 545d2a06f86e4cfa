//! What an operator sees of requests: a log line, and Prometheus metrics.
//!
//! Both name the route's pattern. A path or a query can hold a secret, so neither is ever recorded.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{HeaderName, HeaderValue};
use hotpod_app::{App, Failure};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::answer::{self, Answer};
use crate::request::Request;
use crate::route::Route;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const SLOW: Duration = Duration::from_secs(2);
const SECONDS: [f64; 7] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.0, 10.0];
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Observer {
    registry: Registry,
    durations: Family<[(&'static str, String); 1], Histogram>,
    answers: Family<[(&'static str, u16); 1], Counter>,
    late: Gauge,
    failing: Gauge,
    next_id: AtomicU64,
    logs_all: bool,
}

/// One route's name and its durations.
pub struct Meter(String, Histogram);

impl Observer {
    pub fn new(app: &App) -> Self {
        let mut this = Self {
            registry: Registry::with_prefix("hotpod"),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            answers: Family::default(),
            late: Gauge::default(),
            failing: Gauge::default(),
            // Far from any other server's, and from this one's before it restarted.
            next_id: (std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()) >> 12)
                .into(),
            logs_all: app.settings.log_requests,
        };
        let registry = &mut this.registry;
        registry.register(
            "request_seconds",
            "Time to an answer's first byte",
            this.durations.clone(),
        );
        registry.register("answers", "Answers, by status", this.answers.clone());
        registry.register(
            "overdue_seconds",
            "The longest wait of a due deadline or job",
            this.late.clone(),
        );
        registry.register("failing_jobs", "Jobs whose last run failed", this.failing.clone());
        this
    }

    pub fn meter(&self, route: &Route) -> Meter {
        let name = format!("{} {}", route.method, route.path);
        let durations = self.durations.get_or_create_owned(&[("route", name.clone())]);
        Meter(name, durations)
    }

    pub fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// The answer as it is sent, with its id. A long poll is not slow for having `waited`.
    pub fn finish(
        &self,
        id: u64,
        mut response: HttpResponse,
        meter: Option<&Meter>,
        took: Duration,
        waited: bool,
    ) -> HttpResponse {
        response.headers_mut().insert(REQUEST_ID, HeaderValue::from(id));
        let status = response.status().as_u16();
        self.answers.get_or_create(&[("status", status)]).inc();
        meter.inspect(|Meter(_, durations)| durations.observe(took.as_secs_f64()));
        let route = meter.map_or("none", |Meter(name, _)| name);
        let ms = u64::try_from(took.as_millis()).ok();
        if status >= 500 {
            let why = response.extensions_mut().remove().map(|answer::Cause(why)| why);
            tracing::error!(id, route, status, ms, why, "request");
        } else if self.logs_all || (took > SLOW && !waited) {
            tracing::info!(id, route, status, ms, "request");
        }
        response
    }
}

pub async fn metrics(request: &Request<'_>) -> Answer {
    match &request.app.settings.metrics_token {
        None => {
            return Err(Failure::not_found(
                "metrics are off: the setting `metrics_token` opens them",
            ));
        }
        Some(token) => request.require_secret(token, "metrics_token")?,
    }
    let observer = request.observer;
    let backlog = request.app.backlog().await?;
    let mut text = String::new();
    observer.late.set(backlog.late.to_duration().as_secs().try_into().unwrap_or(i64::MAX));
    observer.failing.set(backlog.failing.len().try_into().unwrap_or(i64::MAX));
    prometheus_client::encoding::text::encode(&mut text, &observer.registry)
        .map_err(Failure::bug)?;
    Ok(answer::typed(StatusCode::OK, OPEN_METRICS, text))
}
