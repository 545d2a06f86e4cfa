//! The workbench over HTTP. A route only translates: a request into a use case, its result into JSON.

mod answer;
mod console;
mod dispatch;
mod guards;
mod lines;
mod markdown;
mod mcp;
mod openapi;
mod route;
mod routes;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use actix_web::{HttpServer, web};
use hotpod_serving::routes::Router;
use hotpod_workbench_app::{Failure, Home, Result, Workbench};
pub use route::{Permission, Route};
pub use routes::routes;
use tokio::signal::unix::{SignalKind, signal};

/// `address` is `PORT` or `HOST:PORT`.
fn bind(home: &Home, address: &str) -> Result<TcpListener> {
    let whole = if address.contains(':') { address.into() } else { format!("127.0.0.1:{address}") };
    let found: Vec<SocketAddr> = whole
        .to_socket_addrs()
        .map_err(|error| Failure::Invalid(format!("{address} is not PORT or HOST:PORT: {error}")))?
        .collect();
    if !found.iter().all(|one| one.ip().is_loopback()) && !home.config()?.serve.allow_remote {
        let remote = format!(
            "{address} is beyond this machine: put TLS or a tunnel in front, and set [serve] allow_remote = true in host.toml"
        );
        return Err(Failure::Invalid(remote));
    }
    TcpListener::bind(found.as_slice()).map_err(|error| match home.url() {
        Ok(Some(url)) => Failure::Refused(format!("a workbench is already serving at {url}")),
        _ => Failure::Unavailable(format!(
            "cannot listen on {whole}: {error}. Give another port, as in --serve 7711"
        )),
    })
}

/// Serves until a signal or `restart-daemon`, and gives back the stopped workbench. `client` fills
/// the seats that are left unset. `started` is called once requests can be sent.
pub fn serve(
    home: Home,
    address: &str,
    client: Vec<String>,
    started: impl FnOnce(&Arc<Workbench>),
) -> Result<Arc<Workbench>> {
    let listener = bind(&home, address)?;
    let routes = Router::new(routes()).map_err(|error| Failure::Broken(error.to_string()))?;
    actix_web::rt::System::new().block_on(async {
        let [mut terminate, mut interrupt] =
            [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let workbench = Workbench::start(home, listener.local_addr()?, client)?;
        let daemon = Arc::new(dispatch::Daemon { workbench: workbench.clone(), routes });
        let service = move || {
            let daemon = daemon.clone();
            actix_web::App::new()
                .default_service(web::to(move |http, payload| daemon.clone().answer(http, payload)))
        };
        let server = HttpServer::new(service).workers(2).disable_signals().shutdown_timeout(1);
        let server =
            server.keep_alive(Duration::from_secs(75)).tcp_nodelay(true).listen(listener)?.run();
        let handle = server.handle();
        let serving = actix_web::rt::spawn(server);
        started(&workbench);
        while !workbench.is_restarting() {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                () = tokio::time::sleep(Duration::from_millis(200)) => {}
            }
        }
        let stopping = workbench.clone();
        drop(web::block(move || stopping.stop()).await);
        handle.stop(true).await;
        drop(serving.await);
        Ok(workbench)
    })
}
