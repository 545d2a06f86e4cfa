//! The site over HTTP. Handlers only translate: a request into a use case, its result into an answer.

mod answer;
mod dispatch;
mod handlers;
mod kept;
mod limits;
mod market;
mod observe;
mod openapi;
mod pages;
mod request;
mod routes;
mod visit;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::Server;
use actix_web::{HttpServer, web};
use dispatch::Site;
use hotpod_app::App;
pub use routes::{Route, routes};

/// How long a stop waits for requests that are under way.
const STOP_SECONDS: u64 = 10;

/// Serves `app` on `listener` once the result is awaited. The caller handles signals.
pub fn server(app: App, listener: TcpListener, workers: usize) -> std::io::Result<Server> {
    let site = Arc::new(Site::new(app)?);
    let service = move || {
        let site = site.clone();
        actix_web::App::new()
            .default_service(web::to(move |http, payload| site.clone().answer(http, payload)))
    };
    let server =
        HttpServer::new(service).workers(workers).disable_signals().shutdown_timeout(STOP_SECONDS);
    Ok(server.keep_alive(Duration::from_secs(75)).tcp_nodelay(true).listen(listener)?.run())
}
