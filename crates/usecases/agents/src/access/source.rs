//! Where the gateway gets a real credential. It does so outside the sandbox, when a request needs
//! one.

use std::process::Command;
use std::time::{Duration, Instant};

use hotpod_process::Process;
use parking_lot::Mutex;

const PATIENCE: Duration = Duration::from_secs(60);
/// How long a command's output is reused as a credential: as long as Claude Code keeps what its key
/// helper prints.
const PRINTED_LASTS: Duration = Duration::from_secs(300);

/// Why there is no credential, in words for the person.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unfetched(pub String);

pub(crate) type Fetch = Box<dyn Fn() -> Result<String, Unfetched> + Send + Sync>;

/// Where a real credential comes from.
pub(crate) enum Source {
    Fixed(String),
    /// It is fetched for each request, so that a login can be renewed in the middle of a run.
    Fetched(Fetch),
    /// The request is signed. `keys` gives the JSON of [`hotpod_models::aws::Keys`].
    Aws {
        region: String,
        keys: Fetch,
    },
}

impl Source {
    /// What a command of the person's prints. `what` names it in an error.
    pub fn printed_by(what: &'static str, words: Vec<String>) -> Fetch {
        let kept = Mutex::new(None::<(Instant, String)>);
        Box::new(move || {
            let mut kept = kept.lock();
            if let Some((_, text)) = kept.as_ref().filter(|(at, _)| at.elapsed() < PRINTED_LASTS) {
                return Ok(text.clone());
            }
            let text = print(what, &words)?;
            *kept = Some((Instant::now(), text.clone()));
            Ok(text)
        })
    }

    /// Like [`Self::printed_by`], for a fixed command with no quotes in it.
    pub fn printed_by_tool(command: &'static str) -> Fetch {
        Self::printed_by(command, command.split(' ').map(String::from).collect())
    }
}

fn print(what: &str, words: &[String]) -> Result<String, Unfetched> {
    let failed = |why: String| Unfetched(format!("`{what}` {why}"));
    let (program, arguments) = words.split_first().ok_or_else(|| failed("is empty".into()))?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(std::env::home_dir().unwrap_or("/".into()));
    let finished = Process::new(command, PATIENCE).run();
    let finished = finished.map_err(|error| failed(format!("could not start: {error}")))?;
    let text = finished.stdout.text().trim().to_owned();
    if !finished.succeeded() || text.is_empty() {
        return Err(failed(format!(
            "{} and gave no key. {}",
            finished.end,
            finished.stderr.text()
        )));
    }
    Ok(text)
}
