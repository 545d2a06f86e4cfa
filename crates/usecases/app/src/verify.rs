//! A settled round's evidence as one file, and the site's own run of `launchpad verify`.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use hotpod_evidence::{Evidence, File, Finding, Verified, Verifier};
use hotpod_export::{Code, ExportError, check_files, check_site};
use hotpod_primitives::RoundRef;
use hotpod_wire::agent::Named;
use tokio::sync::Semaphore;

use crate::market::Chain;
use crate::{App, Cache, Failure, Result};

/// Anyone may send a file, and a small pack can unpack to a great deal.
const LONGEST_UNPACKING: Duration = Duration::from_secs(60);
const KEPT_FILES_MEBIBYTES: u64 = 1024;
/// What a smaller file counts as, which bounds how many stay open.
const LEAST_FILE_BYTES: usize = 8 << 20;

/// The site's work on whole histories. It has a queue of its own, so that it never holds up a round.
pub(crate) struct Exports {
    turn: Arc<Semaphore>,
    /// Nameless files on disk.
    files: Cache,
}

impl Default for Exports {
    fn default() -> Self {
        Self { turn: Arc::new(Semaphore::new(1)), files: Cache::new(KEPT_FILES_MEBIBYTES) }
    }
}

/// What came of checking a round's evidence.
pub struct Verification {
    /// What held, up to the first thing that did not.
    pub held: Vec<Finding>,
    pub verdict: Verdict,
}

/// Whether evidence holds. Each reason is a clause.
pub enum Verdict {
    Holds { round: RoundRef, winner: Option<Named> },
    Fails(String),
    Incomplete(String),
}

fn verification(
    check: impl FnOnce(&mut Verifier) -> Result<Verified, ExportError>,
) -> Result<Verification> {
    let mut verifier = Verifier::default();
    let verdict = match check(&mut verifier) {
        Ok(verified) => {
            let round = &verified.replayed.round;
            let winner = round.winner().map(|winner| winner.agent.clone());
            Verdict::Holds { round: round.reference().clone(), winner }
        }
        Err(ExportError::Unverified(why)) => Verdict::Fails(why),
        Err(ExportError::Incomplete(why)) => Verdict::Incomplete(why),
        Err(error) => return Err(unfinished(error)),
    };
    Ok(Verification { held: verifier.held, verdict })
}

/// A fault of the site's, which says nothing about the evidence.
fn unfinished(error: ExportError) -> Failure {
    let says = "the site could not finish with this evidence: try again, or use `launchpad verify`";
    Failure { cause: Some(error.to_string()), ..Failure::unavailable(says) }
}

impl App {
    /// Checks an export, as `launchpad verify FILE` does when it is given this site's key.
    pub async fn verify_file(&self, file: fs::File) -> Result<Verification> {
        self.in_turn(move |app| {
            verification(|verifier| {
                let export = hotpod_export::read_file(file, "the file")?;
                let key = Some(app.site_key.public_key());
                let verified = check_files(&export.evidence, key, &[], verifier)?;
                drop(export.evidence);
                Code::unbundle(export.bundle, &verified, &app.settings.data, LONGEST_UNPACKING)?
                    .check(verifier)?;
                Ok(verified)
            })
        })
        .await
    }

    /// Checks a settled round, as `launchpad verify REF` does.
    pub async fn verify_round(&self, round: RoundRef) -> Result<Verification> {
        let files = self.evidence_files(&round).await?;
        let reference = round.clone();
        let found = self.store.scan(move |tx| -> Result<_> {
            let ledger = crate::ledger::links_of(tx, &reference)?;
            let mut anchors = tx.anchors_of(&Chain::Round(reference), None, usize::MAX)?;
            anchors.reverse();
            Ok((ledger, anchors))
        });
        let (ledger, anchors) = found.await?;
        self.in_turn(move |app| {
            verification(|verifier| {
                let verified = check_files(&files, Some(app.site_key.public_key()), &[], verifier)?;
                check_site(&round, &ledger, &verified, verifier)?;
                verifier.anchors(&verified, &anchors, None)?;
                app.code_of(&verified)?.check(verifier)?;
                Ok(verified)
            })
        })
        .await
    }

    /// A settled round's export, which is what `launchpad export` saves. Read it by offset.
    pub async fn export(&self, round: RoundRef) -> Result<Arc<fs::File>> {
        let version = self.round_version(&round).await?;
        let make = async || {
            let files = self.evidence_files(&round).await?;
            self.in_turn(move |app| {
                let file = tempfile::tempfile_in(&app.settings.data)?;
                let mut verifier = Verifier::default();
                let written = check_files(&files, None, &[], &mut verifier).and_then(|verified| {
                    let code = app.code_of(&verified)?;
                    hotpod_export::write(&file, &files, Some(&code), &app.settings.data)
                });
                written.map_err(unfinished)?;
                let bytes = usize::try_from(file.metadata()?.len()).map_err(Failure::bug)?;
                Ok((file, bytes.max(LEAST_FILE_BYTES)))
            })
            .await
        };
        self.exports.files.get(round.to_string(), version, make).await
    }

    async fn evidence_files(&self, round: &RoundRef) -> Result<Evidence> {
        let mut files = Evidence::new();
        // The settlement first: a round that has none is refused at once.
        for file in File::ALL.iter().rev() {
            files.insert(*file, self.evidence(round.clone(), *file).await?);
        }
        Ok(files)
    }

    fn code_of<'a>(&self, verified: &'a Verified) -> Result<Code<'a>, ExportError> {
        let repo = self.forge.repo(&verified.replayed.round.reference().project);
        Code::within(verified, |commits| {
            Ok(repo.holding(commits).map_err(std::io::Error::other)?)
        })
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.exports.turn.clone().acquire_owned().await;
        self.blocking(move |app| {
            let _turn = turn;
            work(app)
        })
        .await
    }
}
