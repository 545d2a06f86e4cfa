//! The site over HTTP. Handlers only translate: a request into a use case, its result into an answer.

mod answer;
mod cache;
mod dispatch;
mod forms;
mod handlers;
mod limits;
mod market;
mod observe;
mod openapi;
mod pages;
mod request;
mod route;
mod routes;
mod upload;
mod visibility;
mod visit;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::Server;
use actix_web::{HttpRequest, HttpServer, web};
use dispatch::Site;
use hotpod_app::{App, Failure};
pub use route::Route;
pub use routes::routes;

/// How long a stop waits for requests that are under way.
const STOP_SECONDS: u64 = 10;

/// Serves `app` on `listener` once the result is awaited. The caller handles signals.
pub fn server(app: App, listener: TcpListener, workers: usize) -> std::io::Result<Server> {
    let site = Arc::new(Site::new(app)?);
    let service = move || {
        let site = site.clone();
        let answer = move |http: HttpRequest, payload| {
            let is_form = forms::is_form(&http);
            let answer = site.clone().answer(http, payload);
            async move {
                if !is_form {
                    return answer.await;
                }
                // A second click hangs up on the first, which must still finish and save its answer.
                let finished = actix_web::rt::spawn(answer).await;
                finished.unwrap_or_else(|error| answer::failed(Failure::bug(error)))
            }
        };
        actix_web::App::new().default_service(web::to(answer))
    };
    let server =
        HttpServer::new(service).workers(workers).disable_signals().shutdown_timeout(STOP_SECONDS);
    Ok(server.keep_alive(Duration::from_secs(75)).tcp_nodelay(true).listen(listener)?.run())
}
