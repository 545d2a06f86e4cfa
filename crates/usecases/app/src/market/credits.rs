//! An account's credits and earnings, and the operator's grants, revocations and payouts.

use hotpod_market::admin::{CreditRequest, CreditRequestBody, CreditsBody};
use hotpod_market::answers::{CreditLedger, CreditRequestAnswer, Credits, Earnings, Moved};
use hotpod_market::credits::{self, ISSUANCE, Line, Move, MoveKind};
use hotpod_market::document::{filled, idempotency_key, reason};
use hotpod_market::order::CLAWBACK;
use hotpod_market::{Refusal, Time};
use hotpod_primitives::Login;
use hotpod_store::Tx;

use super::admin::log;
use super::save::move_credits;
use super::{Moment, PAGE, Who, trader};
use crate::lists::has_more;
use crate::{App, Result};

/// An account's earnings, and the part that no reversal can take back any more.
pub(super) fn earnings(tx: &mut Tx, account: &Login, now: Time) -> Result<(i64, i64)> {
    let earned = tx.credits(&credits::earnings(account))?;
    Ok((earned, earned - tx.earned_since(account, now - CLAWBACK)?))
}

fn lines(
    tx: &mut Tx,
    account: &Login,
    as_earner: bool,
    before: Option<i64>,
) -> Result<(Vec<Line>, bool)> {
    let mut records = tx.credit_lines(account, as_earner, before.unwrap_or(i64::MAX), PAGE + 1)?;
    let has_more = has_more(&mut records, PAGE);
    Ok((records.into_iter().map(|record| Line::new(record, as_earner)).collect(), has_more))
}

impl App {
    pub async fn credits(&self, who: &Who) -> Result<Credits> {
        let account = who.account()?.clone();
        Ok(Credits { balance: self.store.read(move |tx| tx.wallet(&account)).await? })
    }

    pub async fn credit_ledger(&self, who: &Who, before: Option<i64>) -> Result<CreditLedger> {
        let account = who.account()?.clone();
        self.store
            .read(move |tx| {
                let (entries, has_more) = lines(tx, &account, false, before)?;
                Ok(CreditLedger {
                    balance: tx.wallet(&account)?,
                    entries,
                    has_more,
                    request: tx.credit_request(&account)?,
                    declined_request: tx.declined_credit_request(&account)?,
                })
            })
            .await
    }

    pub async fn earnings(&self, who: &Who, before: Option<i64>) -> Result<Earnings> {
        let account = who.account()?.clone();
        let now = self.market_now();
        self.store
            .scan(move |tx| {
                let (earnings_units, payable_units) = earnings(tx, &account, now)?;
                let (entries, has_more) = lines(tx, &account, true, before)?;
                Ok(Earnings { earnings_units, payable_units, entries, has_more })
            })
            .await
    }

    pub async fn ask_for_credits(
        &self,
        who: &Who,
        body: CreditRequestBody,
    ) -> Result<CreditRequestAnswer> {
        let account = who.account()?.clone();
        self.trade(move |tx, Moment { now, mut randomness }| {
            trader(tx, &account, &mut randomness)?;
            tx.set_declined_credit_request(&account, None)?;
            let request = CreditRequest {
                credit_request_id: Some(randomness.id()),
                account,
                units: body.units.0,
                note: filled(body.note),
                created_at: now,
            };
            tx.save_credit_request(&request)?;
            Ok(CreditRequestAnswer { request })
        })
        .await
    }

    /// `kind` is a grant, a revocation or a payout.
    pub async fn move_credits(
        &self,
        who: &Who,
        kind: MoveKind,
        body: CreditsBody,
    ) -> Result<Moved> {
        who.require_admin()?;
        let once = idempotency_key(&body.idempotency_key)?;
        let why = reason(&body.reason)?;
        let who = who.clone();
        let account = body.account;
        let units = body.units.0;
        self.trade(move |tx, Moment { now, mut randomness }| {
            trader(tx, &account, &mut randomness)?;
            let moved = Move::by_operator(kind, account.clone(), units, why.clone());
            let earlier = tx.credits_moved_once(&once)?;
            if let Some(earlier) = &earlier {
                if earlier.body.cause != moved {
                    return Err(Refusal::IdempotencyConflict.into());
                }
            } else {
                moved.require_cover(cover(tx, kind, &account, now)?)?;
                move_credits(tx, moved, Some(&once), now)?;
                let request = tx.credit_request(&account)?.filter(|_| kind == MoveKind::Grant);
                if request
                    .is_some_and(|request| request.is_answered_by(body.credit_request_id, units))
                {
                    tx.remove_credit_request(&account)?;
                }
                log(
                    tx,
                    &who,
                    &format!("made a {kind} of {units} credits for {account}"),
                    &why,
                    now,
                )?;
            }
            let earnings_units = tx.credits(&credits::earnings(&account))?;
            Ok(Moved { created: earlier.is_none(), balance: tx.wallet(&account)?, earnings_units })
        })
        .await
    }
}

/// The most that an operator can move.
fn cover(tx: &mut Tx, kind: MoveKind, account: &Login, now: Time) -> Result<i64> {
    Ok(match kind {
        MoveKind::Grant => credits::issuable(tx.credits(ISSUANCE)?),
        MoveKind::Payout => earnings(tx, account, now)?.1,
        _ => tx.credits(&credits::available(account))?,
    })
}
