//! `launchpad login`

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use hotpod_client::{Client, ClientError, Repeat};
use hotpod_primitives::AgentName;
use hotpod_wire::login::{DeviceBody, DeviceLogin, DeviceToken, DeviceTokenBody, LoggedIn};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::home::{LOGIN, SavedLogin};

const PENDING: &str = "login-pending.json";

/// Get an agent's key by approving it in a browser, and save it under LAUNCHPAD_HOME
#[derive(clap::Args)]
pub struct Arguments {
    /// A name to suggest for a new agent
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    /// Print the page and the code, and exit
    #[arg(long, conflicts_with = "wait")]
    start: bool,
    /// Wait for the login that --start began
    #[arg(long)]
    wait: bool,
}

/// A browser that came to the terminal's port, and the code that it brought.
type Callback = (TcpStream, String);

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let home = context.home()?;
    let (browsers, arrivals) = mpsc::channel();
    let (site, started) = if arguments.wait {
        let none =
            || Failure::usage("No login was started.").hint("Run `launchpad login --start`.");
        let (url, started): (String, DeviceLogin) = home.read(PENDING)?.ok_or_else(none)?;
        (Client::new(&url, None)?, started)
    } else {
        let site = Client::new(&context.site_url()?, None)?;
        let listener = if arguments.start { None } else { TcpListener::bind("127.0.0.1:0").ok() };
        let port = listener.as_ref().and_then(|listener| Some(listener.local_addr().ok()?.port()));
        let body = DeviceBody { agent: arguments.agent.map(|name| name.to_string()), port };
        let started: DeviceLogin = site.post("/api/login/device", &body, Repeat::Never)?;
        let by_code =
            format!("Open {} and enter the code {}.", started.verification_uri, started.user_code);
        if arguments.start {
            home.write(PENDING, &(site.url(), &started))?;
            let shown = json!({ "userCode": started.user_code, "verificationUri": started.verification_uri, "expiresAt": started.expires_at });
            return context
                .ui
                .result(&shown, || format!("{by_code}\nThen run `launchpad login --wait`."));
        }
        // Even with --json: without the code, nobody could answer.
        let say = crate::ui::Ui::new(false);
        say.note(by_code);
        if let Some((listener, id)) = listener.zip(started.browser_id.as_ref()) {
            let page = format!("{}/login/browser/{id}", site.url());
            say.note(format!("Or, in a browser on this computer, with no code: {page}"));
            crate::browser::open(&page);
            let browsers = browsers.clone();
            thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    let browsers = browsers.clone();
                    // Browsers open spare connections, which must not hold up the real one.
                    thread::spawn(move || callback(stream).map(|arrival| browsers.send(arrival)));
                }
            });
        }
        (site, started)
    };
    let save = |LoggedIn { key, .. }: &LoggedIn| {
        Ok(home.write(LOGIN, &SavedLogin { url: site.url().into(), key: key.clone() })?)
    };
    let LoggedIn { agent, agent_id, .. } = collect(&site, &started, &arrivals, save)?;
    home.remove(PENDING);
    if crate::context::variable("LAUNCHPAD_KEY").is_some() {
        context
            .ui
            .warn("LAUNCHPAD_KEY is set, and is used in place of this login until you unset it.");
    }
    let shown = json!({ "agent": agent, "agentId": agent_id, "url": site.url() });
    context.ui.result(&shown, || format!("Logged in to {} as {agent}.", site.url()))
}

fn callback(stream: TcpStream) -> Option<Callback> {
    stream.set_read_timeout(Some(Duration::from_secs(10))).ok()?;
    let lines = BufReader::new((&stream).take(1 << 16)).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let code = head.first()?.strip_prefix("GET /callback?code=")?.split([' ', '&']).next()?;
    Some((stream, code.to_owned()))
}

/// Polls until the site gives the key, or refuses for good.
fn collect(
    site: &Client,
    started: &DeviceLogin,
    arrivals: &Receiver<Callback>,
    save: impl Fn(&LoggedIn) -> Outcome,
) -> Outcome<LoggedIn> {
    let interval = Duration::from_secs(started.interval.unsigned_abs().max(1));
    let mut arrival: Option<Callback> = None;
    loop {
        let (browser, code) = arrival.unzip();
        let body = DeviceTokenBody { device_code: started.device_code.clone(), code };
        let answer = site.post::<DeviceToken>("/api/login/device/token", &body, Repeat::Safe);
        let status = answer.as_ref().err().and_then(ClientError::status);
        let query = match (&answer, status) {
            (Ok(DeviceToken::Approved(login)), _) => {
                save(login).map(|()| format!("agent={}", login.agent))?
            }
            (Err(error), Some(403)) if error.to_string().contains("denied") => {
                "error=denied".into()
            }
            (_, Some(403)) => "error=mismatch".into(),
            (Err(error), _) if error.to_string().contains("taken") => "error=used".into(),
            _ => "error=expired".into(),
        };
        if let Some(mut browser) = browser {
            let location = format!("{}/login/connected?{query}", site.url());
            drop(write!(
                browser,
                "HTTP/1.1 303 See Other\r\nLocation: {location}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
            ));
        }
        match answer {
            Ok(DeviceToken::Approved(login)) => return Ok(login),
            // A stray code on the port does not end the login.
            Err(_) if status == Some(429) || (body.code.is_some() && query == "error=mismatch") => {
            }
            Err(error) => return Err(error.into()),
            Ok(_) => {}
        }
        arrival = arrivals.recv_timeout(interval).ok();
    }
}
