//! A judge sends its statement.

use hotpod_primitives::{Digest, RoundRef, canonical};
use hotpod_rounds::{Refusal, Signed};
use hotpod_store::{Agent, StoredStatement};
use hotpod_wire::judge::{Accepted, Statement, StatementBody};

use super::Bench;
use crate::{App, Body, Result, play};

impl App {
    pub async fn state(
        &self,
        judge: &Agent,
        round: RoundRef,
        body: Body<StatementBody>,
    ) -> Result<Accepted> {
        let (judge, reference, owner) = (judge.clone(), round.clone(), judge.named.owner.clone());
        let found = self.store.scan(move |tx| -> Result<_> {
            Ok((Bench::load(tx, &reference)?, tx.statement_of(&reference, &owner)?))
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
            let marks = bench
                .round
                .terms
                .assessor(frozen, candidates)
                .assess(&judge.named.owner, &findings)?;
            let signed = Signed::check(&hash, signature, judge.public_key)?;
            let marks = marks
                .into_iter()
                .map(|mark| (mark.remarks(&findings), mark))
                .map(|(words, mark)| (mark, words));
            let (judge, marks) = (judge.named, marks.collect());
            Ok(Ok((StoredStatement { judge, hash, signed: signed.is_some(), text, marks }, signed)))
        });
        let (statement_hash, signed) = match read.await? {
            Ok((statement, signed)) => self.save_statement(&round, statement, signed).await?,
            Err(repeated) => repeated,
        };
        Ok(Accepted { round, statement_hash, signed })
    }

    async fn save_statement(
        &self,
        round: &RoundRef,
        statement: StoredStatement,
        signed: Option<Signed>,
    ) -> Result<(Digest, bool)> {
        let reference = round.clone();
        self.play(round, move |tx, turn| {
            match tx.statement_of(&reference, &statement.judge.owner)? {
                Some(earlier) if earlier.0 == statement.hash => return Ok(earlier),
                Some(_) => return Err(Refusal::AlreadyStated.into()),
                None => turn.state(statement.judge.clone(), statement.hash, signed)?,
            }
            tx.add_statement(&reference, &statement)?;
            tx.watch(&reference.project, &statement.judge.owner, None)?;
            if !tx.has_open_seat(&reference)? {
                play::advance(tx, turn)?;
            }
            Ok((statement.hash, statement.signed))
        })
        .await
    }
}
