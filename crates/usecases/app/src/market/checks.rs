//! Checking the files of units in custody, one unit at a time on each server.

use std::path::Path;
use std::time::Duration;

use hotpod_checker::{Checker, Folder, NotRun, Report};
use hotpod_inspection::likeness::{Fingerprint, Shortlist, similarity};
use hotpod_inspection::playback::Playback;
use hotpod_inspection::{Brief, Expected, Format, Level, Profile, Row, judge, not_run};
use hotpod_market::custody::Stored;
use hotpod_market::manifest::Manifest;
use hotpod_market::order::{Deal, Role};
use hotpod_market::scrutiny::UnitResult;
use hotpod_market::turn::Actor;
use hotpod_market::unit::Unit;
use hotpod_market::{HOUR, Id, OrderTurn, Refusal, Time};
use hotpod_store::{DueChecks, Tx, Window};

use super::Moment;
use super::custody::files_in_custody;
use super::save::{load, save, unit};
use crate::{App, Failure, Result};

/// Time to copy a unit's files, and for the checker's own limit.
const CLAIM: Time = HOUR;
const AFTER_A_FAULT: Time = 300;
const MOST_ATTEMPTS: i64 = 12;
const SKETCHES_AT_ONCE: usize = 10_000;

/// Held while this process checks.
pub type Checking = tokio::sync::Mutex<()>;

/// For a unit that was just delivered from custody. It may also be drawn for an audit.
pub(crate) fn queue_checks(
    tx: &mut Tx,
    turn: &mut OrderTurn,
    unit: Unit,
    profile: Option<&Profile>,
    audit_percent: u8,
) -> Result<Unit> {
    tx.add_checks(&turn.deal, unit.seq, profile, turn.now)?;
    if turn.deal.samples(audit_percent, &mut turn.randomness) {
        tx.queue_audit(&turn.deal, unit.seq, turn.now)?;
    }
    Ok(turn.start_checks(unit))
}

/// The results of those of `units` that are in custody. They must be in their order.
pub(crate) fn results(
    tx: &mut Tx,
    deal: &Deal,
    role: Role,
    units: &[Unit],
) -> Result<Vec<UnitResult>> {
    let in_custody = || units.iter().filter(|unit| unit.upload_id().is_some());
    let Some((first, last)) = in_custody().next().zip(in_custody().next_back()) else {
        return Ok(Vec::new());
    };
    let found = tx.results(deal.order.order_id, Window::between(first.seq, last.seq))?;
    let audience = deal.audience(role, &tx.ties(Some(&deal.provider.login))?);
    let result = |(seq, rows): (i64, Option<Vec<Row>>)| {
        let unit = units.get(units.binary_search_by_key(&seq, |unit| unit.seq).ok()?)?;
        Some(UnitResult::new(unit, rows.as_deref(), audience))
    };
    Ok(found.into_iter().filter_map(result).collect())
}

pub(crate) fn manifest_of(tx: &mut Tx, order: Id, seq: i64) -> Result<Manifest> {
    let (canonical, _) =
        tx.manifests(order, Window::only(seq))?.pop().ok_or(Refusal::UnitNotFound)?;
    Ok(Manifest::new(serde_json::from_str(&canonical).map_err(Failure::bug)?))
}

/// Removes the copies that a killed process left.
fn tidy(copies: &Path) {
    for copy in copies.read_dir().into_iter().flatten().flatten() {
        let age =
            copy.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
        if age > Some(Duration::from_secs(CLAIM.unsigned_abs())) {
            drop(std::fs::remove_dir_all(copy.path()));
        }
    }
}

impl App {
    pub(crate) fn checker(&self) -> Result<Checker, NotRun> {
        Checker::find(&self.world.inspector)
    }

    /// Checks every unit that is due, unless this process is doing so already.
    pub(crate) async fn check_units(&self) -> Result<()> {
        let Ok(_alone) = self.checking.try_lock() else { return Ok(()) };
        while let Some(due) = self.claim_checks().await? {
            let order = due.order;
            let seq = due.seq;
            let rows = if due.attempts < MOST_ATTEMPTS {
                self.check_unit(&due).await
            } else {
                Ok(not_run(Level::Error, "the unit's files could not be fetched"))
            };
            if let Err(failure) = &rows {
                tracing::warn!(%order, seq, %failure, "a unit was not checked, and will be tried again");
            }
            let finish = self.trade(move |tx, Moment { now, randomness }| {
                let Ok(rows) = rows else {
                    return Ok(tx.put_off_checks(&due, now + AFTER_A_FAULT)?);
                };
                let mut turn = OrderTurn::new(load(tx, order)?, Actor::System, now, randomness);
                let unit = unit(tx, &turn.deal, seq)?;
                if tx.set_results(order, seq, &rows)?
                    && turn.finish_checks(unit, &rows).auto_accept_paused
                {
                    tx.add_pause(order, seq, now)?;
                }
                save(tx, &mut turn, None)
            });
            finish.await?;
        }
        Ok(())
    }

    async fn claim_checks(&self) -> Result<Option<DueChecks>> {
        let now = self.market_now();
        if self.store.peek(move |tx| tx.checks_due(now)).await?.is_none() {
            return Ok(None);
        }
        self.trade(|tx, Moment { now, .. }| {
            let due = tx.checks_due(now)?;
            due.iter().try_for_each(|due| tx.put_off_checks(due, now + CLAIM))?;
            Ok(due)
        })
        .await
    }

    async fn check_unit(&self, due: &DueChecks) -> Result<Vec<Row>> {
        let order = due.order;
        let seq = due.seq;
        let read = self.store.read(move |tx| -> Result<_> {
            let deal = load(tx, order)?;
            let unit = unit(tx, &deal, seq)?;
            let files = files_in_custody(tx, &unit)?;
            Ok((unit.unit_id, files, manifest_of(tx, order, seq)?, deal.order.terms))
        });
        let (unit_id, files, manifest, terms) = read.await?;
        let format = manifest.at("/format").as_str().and_then(|format| format.parse().ok());
        let brief = Brief {
            format: format.unwrap_or(Format::Other),
            episode_index: manifest.at("/episode/episode_index").as_u64().unwrap_or(0),
            profile: due.profile.clone(),
        };
        let asked = brief.clone();
        let Report { seen, previews } =
            match self.blocking(move |app| app.inspect(&files, &asked)).await? {
                Ok(report) => report,
                Err(NotRun { detail, may_pass: true, .. }) if due.attempts + 1 < MOST_ATTEMPTS => {
                    return Err(Failure::unavailable(detail));
                }
                Err(NotRun { level, why, detail, .. }) => {
                    tracing::warn!(%order, seq, why, ?detail, "a unit's files were not inspected");
                    return Ok(not_run(level, &why));
                }
            };
        let nearest = self.nearest(unit_id, seen.fingerprints().cloned().collect()).await?;
        let expected = Expected {
            brief: &brief,
            nonce: manifest.at("/nonce").as_str().unwrap_or_default(),
            duration_s: manifest.at("/episode/duration_s").as_f64().unwrap_or(0.0),
            excluded_codecs: &terms.excluded_codecs,
        };
        self.keep_playback(order, seq, &Playback::of(&seen, expected.nonce), previews).await?;
        Ok(judge(expected, &seen, nearest))
    }

    fn inspect(&self, files: &[Stored], brief: &Brief) -> Result<Result<Report, NotRun>> {
        let checker = match self.checker() {
            Ok(checker) => checker,
            Err(offline) => return Ok(Err(offline)),
        };
        let copies = self.settings.data.join("checking");
        tidy(&copies);
        let bytes = files.iter().map(|stored| stored.file.bytes.unsigned_abs()).sum();
        let folder = Folder::within(&copies, bytes)?;
        for (number, file) in files.iter().enumerate() {
            self.copy_stored_file(file, &mut std::fs::File::create(folder.place(number))?)?;
        }
        Ok(checker.inspect(
            &folder,
            &Vec::from_iter(files.iter().map(|stored| stored.file.path.clone())),
            brief,
        ))
    }

    /// Keeps a unit's fingerprints, and gives their highest similarity to any other unit's.
    async fn nearest(&self, unit: Id, prints: Vec<Fingerprint>) -> Result<Option<f64>> {
        if prints.is_empty() {
            return Ok(None);
        }
        // Saved first, so that of two copies checked at once, at least one finds the other.
        let sketched = Vec::from_iter(prints.into_iter().map(|print| (print.sketch(), print)));
        let keep = move |tx: &mut Tx| -> Result<_> {
            for (number, (sketch, print)) in sketched.iter().enumerate() {
                tx.save_fingerprint(&format!("{unit}/{number}"), sketch, print)?;
            }
            Ok(sketched)
        };
        let sketched = self.store.write(keep).await?;
        let compare = move |tx: &mut Tx| {
            let mut lists =
                Vec::from_iter(sketched.into_iter().map(|(it, print)| (Shortlist::new(it), print)));
            let own = unit.to_string();
            let mut after = String::new();
            while let page @ [.., (last, _)] =
                tx.sketches_after(&after, SKETCHES_AT_ONCE)?.as_slice()
            {
                for (id, sketch) in page.iter().filter(|(id, _)| !id.starts_with(&own)) {
                    lists.iter_mut().for_each(|(list, _)| list.offer(id, sketch));
                }
                after.clone_from(last);
            }
            let mut nearest = None;
            for (list, print) in lists {
                for id in list.ids() {
                    nearest =
                        Some(similarity(&print, &tx.fingerprint(&id)?).max(nearest.unwrap_or(0.0)));
                }
            }
            Ok(nearest)
        };
        self.store.scan(compare).await
    }
}
