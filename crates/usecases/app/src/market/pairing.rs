//! Pairing a robot: it asks, its provider answers, and it collects its credential with a fresh proof.

use std::net::IpAddr;

use hotpod_logins::{INTERVAL, LIFETIME, MOST_PER_ADDRESS, Polled, typed_code, user_code};
use hotpod_market::cell_key::CellKey;
use hotpod_market::document::{Request, filled};
use hotpod_market::key::{self, Key};
use hotpod_market::robot::{
    ApproveBody, Bound, CONNECT_TOKEN_LIFETIME, CellStatus, ConnectToken, PairBody, PairStarted,
    Paired, Pairing, PollBody, Robot, Waiting, WaitingAnswer,
};
use hotpod_market::{DAY, Id, Refusal, Time, count, timestamp};
use hotpod_primitives::{Digest, Login};
use hotpod_store::Tx;

use super::cell_keys::require_new;
use super::keys::signed_in;
use super::robots::Proof;
use super::{Moment, Sent, Who};
use crate::{App, Result, random};

const LIFETIME_SEC: Time = LIFETIME.millis() / 1000;

/// By its code as a person typed it, or by its id if this account invited it.
fn awaiting(tx: &mut Tx, account: &Login, name: &str, now: Time) -> Result<Pairing> {
    let id = name.parse::<Id>().ok();
    let found = tx.pairing(&id.map_or_else(|| typed_code(name), |id| id.to_string()))?;
    let is_theirs = |pairing: &Pairing| {
        pairing.invited_by.as_ref().map_or(id.is_none(), |inviter| inviter == account)
            && pairing.request.awaits_answer(timestamp(now))
    };
    Ok(found.filter(is_theirs).ok_or(Refusal::PairingNotFound)?)
}

/// An order's list names a robot by its `robot_id`, so no two active robots share one.
fn require_room(tx: &mut Tx, account: &Login, robot: &Waiting) -> Result<()> {
    let is_same = |Robot { cell, .. }: &Robot| {
        cell.status == CellStatus::Active && cell.robot_id == robot.robot_id
    };
    if tx.robots_of(account)?.iter().any(is_same) {
        return Err(Refusal::RobotIdTaken.into());
    }
    require_new(tx, account, robot.fingerprint)
}

impl App {
    pub async fn connect_token(&self, who: &Who) -> Result<ConnectToken> {
        let account = signed_in(who)?;
        let (connect_token, _) = random::secret("ct_")?;
        let line =
            format!("launchpad market robot --url {} --token {connect_token}", self.site.url);
        self.trade(move |tx, Moment { now, .. }| {
            super::providers::own(tx, &account)?;
            let expires_at = now + CONNECT_TOKEN_LIFETIME;
            tx.remember(&format!("connect {connect_token}"), account.as_str(), now, expires_at)?;
            Ok(ConnectToken { connect_token, line, expires_at })
        })
        .await
    }

    pub async fn start_pairing(&self, address: IpAddr, proof: Proof) -> Result<PairStarted> {
        let PairBody { robot, connect_token } = PairBody::parse(&proof.body)?;
        self.check_proof(&proof, &robot.public_key, "").await?;
        let (device_code, device) = random::secret("cd_")?;
        let address = address.to_string();
        let verification_uri = format!("{}/pair", self.site.url);
        self.trade(move |tx, Moment { now, mut randomness }| {
            let invited_by = match filled(connect_token) {
                Some(token) => {
                    let inviter = tx.spend(&format!("connect {token}"), now)?;
                    Some(inviter.ok_or(Refusal::ConnectTokenInvalid)?)
                }
                None => {
                    let recent = tx.pairings_from(&address, now - LIFETIME_SEC)?;
                    if recent >= count(MOST_PER_ADDRESS) {
                        return Err(Refusal::PairingLimit.into());
                    }
                    None
                }
            };
            tx.forget_pairings_before(now - DAY)?;
            let mut pairing = Pairing {
                robot: Waiting::new(randomness.id(), String::new(), robot, address),
                invited_by,
                request: hotpod_logins::Request::new(None, None, timestamp(now)),
            };
            loop {
                pairing.robot.user_code = user_code(u128::from_le_bytes(randomness.throw()));
                if tx.add_pairing(device, &pairing)? {
                    break;
                }
            }
            Ok(PairStarted {
                device_code,
                user_code: pairing.robot.user_code,
                verification_uri,
                fingerprint: pairing.robot.fingerprint,
                expires_in: LIFETIME_SEC,
                interval: INTERVAL.millis() / 1000,
            })
        })
        .await
    }

    pub async fn waiting_robot(&self, who: &Who, name: &str) -> Result<WaitingAnswer> {
        let account = signed_in(who)?;
        let name = name.to_owned();
        let now = self.market_now();
        let pairing = self.store.peek(move |tx| awaiting(tx, &account, &name, now)).await?;
        Ok(WaitingAnswer { robot: pairing.robot })
    }

    /// Without a body, it denies.
    pub async fn answer_robot(
        &self,
        who: &Who,
        name: &str,
        approval: Option<Sent<ApproveBody>>,
    ) -> Result<WaitingAnswer> {
        let account = signed_in(who)?;
        let name = name.to_owned();
        self.trade(move |tx, Moment { now, .. }| {
            let mut pairing = awaiting(tx, &account, &name, now)?;
            let mut grant = None;
            if let Some(ApproveBody { robot_id, station_id, profile }) = approval.transpose()? {
                super::providers::own(tx, &account)?;
                let robot = &mut pairing.robot;
                robot.robot_id = filled(robot_id).unwrap_or(robot.robot_id.clone());
                robot.station_id = filled(station_id).unwrap_or(robot.station_id.clone());
                require_room(tx, &account, robot)?;
                grant = Some((account, profile.unwrap_or_default().profile()?));
            }
            pairing.request.answer(grant, None, timestamp(now));
            tx.save_pairing(&pairing)?;
            Ok(WaitingAnswer { robot: pairing.robot })
        })
        .await
    }

    /// The credential is made as it is collected, so it is never stored.
    pub async fn poll_pairing(&self, proof: Proof) -> Result<Paired> {
        let device = Digest::of(&*PollBody::parse(&proof.body)?.device_code);
        let find = move |tx: &mut Tx| -> Result<_> {
            Ok(tx.pairing_of_device(device)?.ok_or(Refusal::ExpiredToken)?)
        };
        let public_key = self.store.peek(find).await?.robot.public_key;
        self.check_proof(&proof, &public_key, "").await?;
        let (secret, hash) = random::secret(key::PREFIX)?;
        let app = self.clone();
        let polled = self.trade(move |tx, Moment { now, mut randomness }| {
            let mut pairing = find(tx)?;
            let polled = pairing.request.poll(None, app.now()).map_err(Refusal::from)?;
            tx.save_pairing(&pairing)?;
            let (Polled::Granted((account, profile)), robot) = (polled, pairing.robot) else {
                return Ok(None);
            };
            require_room(tx, &account, &robot)?;
            let cell_id = robot.cell_id;
            let robot_id = robot.robot_id.clone();
            let key = CellKey::new(&randomness.nonce(), &public_key, robot_id.clone(), now);
            let mut key = CellKey { cell_id: Some(cell_id), profile, ..key };
            key.activate(now)?;
            let bound = Bound { cell_id, robot_id, public_key };
            let credential = Key::of_robot(randomness.id(), &secret, bound, now);
            let robot = Robot::new(robot, key.key_id.clone(), credential.key_id, now);
            tx.save_cell_key(&account, &key)?;
            tx.add_market_key(&account, hash, &credential)?;
            tx.save_robot(&account, &robot)?;
            Ok(Some(Paired { key: secret, cell: robot.cell }))
        });
        Ok(polled.await?.ok_or(Refusal::AuthorizationPending)?)
    }
}
