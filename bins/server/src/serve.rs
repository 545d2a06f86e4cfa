//! Serving until told to stop.

use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};

use hotpod_app::settings::{Scheduler, Settings};
use hotpod_app::{App, Failure, Result, World};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

pub async fn run(settings: Settings, listen: &str, json: bool) -> Result<()> {
    let cannot_listen = |error| {
        Failure::unavailable(format!(
            "cannot listen on {listen} ({error}): choose another --listen"
        ))
    };
    let listener = TcpListener::bind(listen).map_err(cannot_listen)?;
    let mut address = listener.local_addr().map_err(cannot_listen)?;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let app = App::open(settings, World::real(), Some(address.to_string())).await?;
    let _serving = hotpod_app::serving_lock(&app.settings.data, false)?;
    // Before any request or pass, rounds get back the time that the site was down.
    app.beat().await?;
    tokio::spawn(app.clone().keep_beating());
    if app.settings.scheduler == Scheduler::Internal {
        tokio::spawn(app.clone().schedule());
    }
    let founding = app.founding_link().await?;
    let workers = std::thread::available_parallelism().map_or(2, usize::from);
    let server = hotpod_web::server(app.clone(), listener, workers).map_err(cannot_listen)?;

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let handle = server.handle();
    let url = app.site.url.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        app.stop();
        handle.stop(true).await;
    });
    let serving = format!("Hotpod is serving {url} on {address}");
    let ready = match founding {
        link if json => json!({"url": url, "address": address, "operatorLink": link}).to_string(),
        Some(link) => format!("{serving}\nOpen this link to become its operator: {link}"),
        None => serving,
    };
    drop(writeln!(std::io::stdout(), "{ready}"));
    server.await.map_err(cannot_listen)
}
