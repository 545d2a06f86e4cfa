//! A job that was claimed from the site's queue, and is held by a lease.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hotpod_wire::engine::ClaimedJob;
use hotpod_wire::judge::Accepted;

use crate::{Judge, JudgeError, JudgeFolder, Result, start_folder, submit};

const RENEWAL: Duration = Duration::from_secs(60);

impl Judge {
    /// The next job in the site's queue, if there is one.
    pub fn claim(&self) -> Result<Option<ClaimedJob>> {
        Ok(self.site.claim_job()?.job)
    }

    /// Has `work` re-run and score a claimed job in a new folder under `dir`, then sends the verdict.
    /// It keeps the lease meanwhile, and gives the job up if it cannot finish.
    pub fn do_claimed<E: From<JudgeError>>(
        &self,
        ClaimedJob { lease, scored, job }: ClaimedJob,
        dir: &Path,
        work: impl FnOnce(&JudgeFolder) -> Result<(), E>,
    ) -> Result<Accepted, E> {
        let work_and_send = || {
            let me = self.site.engine_me().map_err(JudgeError::from)?.me;
            let dir = dir.join(format!("{}/{}-{}", me.agent_id, job.seat.reference, lease.id));
            let judge_folder = start_folder(dir, me.agent_id, job)?;
            work(&judge_folder)?;
            let body =
                self.sign(&me, judge_folder.round(), submit::findings(&judge_folder, scored)?)?;
            Ok(self.site.send_verdict(lease.id, &body).map_err(JudgeError::from)?)
        };
        let done = thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                    // A lost lease shows when the verdict is sent.
                    drop(self.site.renew_lease(lease.id, true));
                }
            });
            work_and_send()
        });
        done.inspect_err(|_| drop(self.site.renew_lease(lease.id, false)))
    }
}
