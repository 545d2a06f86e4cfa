//! Downloads packages from the registry that this machine uses.

use std::thread;
use std::time::Duration;

use hotpod_outbound::{Http, Method, Request, Response, Url};

use crate::error::{GateError, NotRun};

/// The largest size of all of one install's packages together, unpacked.
pub(super) const MOST_BYTES: u64 = 4 << 30;
const AT_ONCE: usize = 8;
const MOST_REDIRECTS: usize = 5;

pub(super) fn get(http: &Http, address: &str, limit_bytes: u64) -> Result<Response, GateError> {
    let mut address = address.to_owned();
    for _ in 0..MOST_REDIRECTS {
        let request = Request {
            timeout: Duration::from_secs(600),
            limit_bytes: Some(limit_bytes),
            ..Request::new(Method::GET, &address)
        };
        let answer =
            http.send(&request).map_err(|why| GateError::Registry(format!("{address}: {why}")))?;
        let next = answer.header("location");
        match next.and_then(|next| Url::parse(&address).ok()?.join(next).ok()) {
            Some(next) => address = next.into(),
            None => return Ok(answer),
        }
    }
    Err(GateError::Registry(format!("{address} redirects without end")))
}

/// Fetches every package, several at once.
pub(super) fn each<T: Sync>(
    packages: &[T],
    fetch: impl Fn(&T) -> Result<(), NotRun> + Sync,
) -> Result<(), NotRun> {
    thread::scope(|scope| {
        let shares = packages.chunks(packages.len().div_ceil(AT_ONCE).max(1));
        let workers: Vec<_> =
            shares.map(|share| scope.spawn(|| share.iter().try_for_each(&fetch))).collect();
        workers.into_iter().try_for_each(|worker| {
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}
