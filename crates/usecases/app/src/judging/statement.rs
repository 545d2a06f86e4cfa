//! A judge sends its statement.

use hotpod_primitives::{Digest, RoundRef, canonical};
use hotpod_rounds::{Refusal, Signed};
use hotpod_store::{Agent, StoredStatement, Tx};
use hotpod_wire::judge::{Accepted, Statement, StatementBody};

use super::Bench;
use crate::{App, Body, Result, play};

/// The hash of the answer that already counts for this key, and whether it was signed.
pub(super) fn earlier(
    tx: &mut Tx,
    round: &RoundRef,
    judge: &Agent,
) -> Result<Option<(Digest, bool)>> {
    Ok(match judge.kind.authority() {
        Some(authority) => tx.verification_of(round, authority)?,
        None => tx.statement_of(round, &judge.named.owner)?,
    })
}

impl App {
    pub async fn submit_statement(
        &self,
        judge: &Agent,
        round: RoundRef,
        body: Body<StatementBody>,
    ) -> Result<Accepted> {
        super::require_judge(judge)?;
        self.take_statement(judge, round, body).await
    }

    /// A judge's statement, or a verifier's re-runs.
    pub(super) async fn take_statement(
        &self,
        judge: &Agent,
        round: RoundRef,
        body: Body<StatementBody>,
    ) -> Result<Accepted> {
        let sender = judge.clone();
        let reader = judge.clone();
        let judge = judge.clone();
        let reference = round.clone();
        let found = self.store.scan(move |tx| -> Result<_> {
            Ok((Bench::load(tx, &reference)?, earlier(tx, &reference, &reader)?))
        });
        let (bench, earlier) = found.await?;
        let fields = body.object()?;
        // Reading hundreds of transcripts is too slow for the transaction, and the field is fixed by now.
        let read = self.heavy(move |app| {
            let sent = fields.map(|fields| {
                let (findings, signature) = fields.into_parts();
                let statement =
                    Statement::new(bench.round.reference(), judge.named.agent_id, findings);
                let text = canonical::text(&statement);
                (Digest::of(&text), text, statement.findings, signature)
            });
            // A repeat is answered whatever the stage: the first may have ended the judging.
            if let Some(earlier) =
                earlier.filter(|(hash, _)| sent.as_ref().is_ok_and(|sent| sent.0 == *hash))
            {
                return Ok(Err(earlier));
            }
            let (frozen, candidates) = bench.seat(&judge, app.now())?;
            if earlier.is_some() {
                return Err(Refusal::AlreadyStated.into());
            }
            let (hash, text, findings, signature) = sent?;
            let mut assessor = bench.round.terms.assessor(frozen, candidates);
            assessor.weights = assessor.weights.filter(|_| judge.kind.authority().is_none());
            let marks = assessor.assess(&judge.named.owner, &findings)?;
            let signed = Signed::check(&hash, signature, judge.public_key)?;
            let marks = marks
                .into_iter()
                .map(|mark| (mark.remarks(&findings), mark))
                .map(|(words, mark)| (mark, words));
            let judge = judge.named;
            let marks = marks.collect();
            Ok(Ok((StoredStatement { judge, hash, signed: signed.is_some(), text, marks }, signed)))
        });
        let (statement_hash, signed) = match read.await? {
            Ok((statement, signed)) => {
                self.save_statement(&round, sender, statement, signed).await?
            }
            Err(repeated) => repeated,
        };
        Ok(Accepted { round, statement_hash, signed })
    }

    async fn save_statement(
        &self,
        round: &RoundRef,
        judge: Agent,
        statement: StoredStatement,
        signed: Option<Signed>,
    ) -> Result<(Digest, bool)> {
        let reference = round.clone();
        self.play(round, move |tx, turn| {
            match (earlier(tx, &reference, &judge)?, judge.kind.authority()) {
                (Some(earlier), _) if earlier.0 == statement.hash => return Ok(earlier),
                (Some(_), _) => return Err(Refusal::AlreadyStated.into()),
                (None, Some(authority)) => {
                    turn.verify(judge.named, authority, statement.hash, signed)?;
                    tx.add_verification(&reference, authority, &statement)?;
                }
                (None, None) => {
                    turn.add_statement(judge.named, statement.hash, signed)?;
                    tx.add_statement(&reference, &statement)?;
                    tx.watch(&reference.project, &statement.judge.owner, None)?;
                }
            }
            // Advancing loads every mark, so is left until it can end the judging.
            if turn.round().panel.is_some() || !tx.has_open_seat(turn.round())? {
                play::advance(tx, turn)?;
            }
            Ok((statement.hash, statement.signed))
        })
        .await
    }
}
