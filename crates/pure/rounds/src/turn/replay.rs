//! Plays a record again through the rules that made it, and says where it departs from them.

use std::collections::{BTreeMap, BTreeSet};

use hotpod_judging::Mark;
use hotpod_judging::draw::{Candidates, Panel};
use hotpod_primitives::{AgentId, Digest, Login};
use hotpod_wire::agent::Named;
use hotpod_wire::dispute::Appeal;
use hotpod_wire::engine::Authority;
use hotpod_wire::judge::Statement;
use hotpod_wire::ledger::{self, Award};
use hotpod_wire::person::PickBody;
use hotpod_wire::round::{PickedBy, RoundStatus, Timeline};

use super::{Entrant, Pull, RevealAttempt, Room, RoundTurn, Sealed, Surroundings};
use crate::record::{Cause, Link, Transition};
use crate::{Entry, Reveal, Round, Signed};

/// What a record names only by its hash.
#[derive(Debug, Clone, Default)]
pub struct Texts<'a> {
    /// Each revealed entry's attested transcript.
    pub transcripts: BTreeMap<AgentId, &'a str>,
    /// Each statement's canonical text, by its hash. A verifier's re-runs are a statement too.
    statements: BTreeMap<Digest, &'a str>,
}

impl<'a> Texts<'a> {
    pub fn new(
        transcripts: impl IntoIterator<Item = (AgentId, &'a str)>,
        statements: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let statements = statements.into_iter().map(|text| (Digest::of(text), text)).collect();
        Self { transcripts: transcripts.into_iter().collect(), statements }
    }

    pub fn statement(&self, hash: &Digest) -> Option<&'a str> {
        self.statements.get(hash).copied()
    }
}

/// A round as its record leaves it.
#[derive(Debug, Clone)]
pub struct Replayed {
    pub round: Round,
    /// Earliest commitment first.
    pub entries: Vec<Entry>,
    pub statements: Vec<Stated>,
    /// After any rulings.
    pub order: Vec<AgentId>,
    pub awards: Vec<Award>,
    /// What the ledger must hold for this round, in order.
    pub transfers: Vec<ledger::Cause>,
}

#[derive(Debug, Clone)]
pub struct Stated {
    pub judge: Named,
    /// None for a judge.
    pub authority: Option<Authority>,
    pub hash: Digest,
    pub signed: Option<Signed>,
    pub marks: Vec<Mark>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("link {seq} of the record breaks the rules: {why}")]
pub struct Unlawful {
    pub seq: u64,
    pub why: String,
}

type Step = Result<(), Box<dyn std::error::Error>>;

fn require(holds: bool, otherwise: &str) -> Step {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

struct Replay<'a> {
    turn: RoundTurn,
    texts: &'a Texts<'a>,
    statements: Vec<Stated>,
    seen: hotpod_judging::Seen,
    /// The record from the link in hand on.
    ahead: &'a [Link],
}

/// Every link must be one that the rules give, at its time, from the links before it.
pub fn replay(record: &[Link], texts: &Texts) -> Result<Replayed, Unlawful> {
    let Some(Link { at, body: Transition::Opened { terms, frozen, timeline }, .. }) =
        record.first()
    else {
        return Err(Unlawful { seq: 1, why: "a record starts with its round's opening".into() });
    };
    let mut round = Round::with_terms(terms.as_ref().clone());
    round.timeline.opens_at = timeline.opens_at;
    let mut turn = RoundTurn::new(round, *at);
    turn.open(frozen.as_ref().clone()).map_err(|why| Unlawful { seq: 1, why: why.to_string() })?;
    let mut replay =
        Replay { turn, texts, statements: vec![], seen: Default::default(), ahead: record };
    for (index, link) in record.iter().enumerate() {
        let unlawful = |why: String| Unlawful { seq: link.seq, why };
        // One rule can give several links.
        if replay.turn.links.len() <= index {
            replay.turn.now = link.at;
            replay.ahead = record.get(index..).unwrap_or_default();
            replay.apply(&link.body).map_err(|why| unlawful(why.to_string()))?;
        }
        if replay.turn.links.get(index) != Some(link) {
            return Err(unlawful(departure(&link.body).into()));
        }
    }
    if let Some(owed) = replay.turn.links.get(record.len()) {
        return Err(Unlawful { seq: owed.seq, why: "it is missing".into() });
    }
    let entries = replay.turn.entries().into_iter().cloned().collect();
    let order = replay.turn.final_order();
    let awards = replay.turn.standing_awards();
    Ok(Replayed {
        round: replay.turn.round,
        entries,
        statements: replay.statements,
        order,
        awards,
        transfers: replay.turn.transfers,
    })
}

fn departure(transition: &Transition) -> &'static str {
    match transition {
        Transition::Opened { .. } => "the deadlines do not follow from the round's windows",
        Transition::Revealed { .. } => "the reveal does not agree with its transcript",
        Transition::Judged { .. } => "the order is not the one that the statements tally to",
        Transition::Settled { .. } | Transition::Ruled { .. } => {
            "the final order or the awards are not those that the rules give"
        }
        _ => "the rules give another link at this point",
    }
}

impl Replay<'_> {
    /// Who was on the house list only the site can know, so the next settlement or ruling says.
    fn house(&self) -> BTreeSet<Login> {
        let listed = self.ahead.iter().find_map(|link| match &link.body {
            Transition::Settled { listed, .. } | Transition::Ruled { listed, .. } => Some(listed),
            _ => None,
        });
        listed
            .into_iter()
            .flatten()
            .filter_map(|id| Some(self.turn.entry(*id)?.agent.owner.clone()))
            .collect()
    }

    /// And so for who could be drawn.
    fn candidates(&self) -> Candidates {
        let pooled = self.ahead.iter().find_map(|link| match &link.body {
            Transition::Pooled { candidates, .. } => Some(candidates.clone()),
            _ => None,
        });
        pooled.unwrap_or_default()
    }

    fn marks(&self, authority: Option<Authority>) -> Vec<Mark> {
        self.statements
            .iter()
            .filter(|one| one.authority == authority)
            .flat_map(|one| one.marks.clone())
            .collect()
    }

    fn apply(&mut self, transition: &Transition) -> Step {
        let status = self.turn.round.status;
        let over = self.turn.round.is_past_deadline(self.turn.now);
        require(
            status != RoundStatus::Closed || matches!(transition, Transition::Ruled { .. }),
            "the round was already settled",
        )?;
        match transition.clone() {
            Transition::Opened { .. } => return Err("the round was already open".into()),
            Transition::Committed { agent, label, commitment, deposit, signed } => {
                require(is_sound(signed, &commitment), "the agent's signature does not verify")?;
                let sealed = Sealed { commitment, signed, setup: None, deposit: deposit.map(Ok) };
                self.turn.commit(
                    &Entrant { agent, label: Some(label) },
                    Ok(sealed),
                    Room::UNLIMITED,
                )?;
            }
            Transition::BuildClosed => {
                require(
                    status == RoundStatus::Open && over,
                    "the build closed before its deadline",
                )?;
                self.turn.close_build();
            }
            Transition::Revealed { agent_id, reveal } => self.reveal(agent_id, &reveal)?,
            Transition::Withdrawn { agent_id } => self.turn.withdraw(agent_id),
            Transition::RevealClosed => {
                let done = over || self.turn.round.unrevealed == 0;
                require(
                    status == RoundStatus::Reveal && done,
                    "the reveal closed early, with entries still sealed",
                )?;
                self.turn.close_reveal(&Surroundings {
                    candidates: self.candidates(),
                    ..Default::default()
                });
            }
            Transition::Pooled { .. } => {
                return Err("candidates are fixed only as the judging opens".into());
            }
            Transition::Drawn { beacon_round, signature } => {
                self.turn.draw(beacon_round, &hex::decode(signature)?)
            }
            Transition::Claimed { account } => self.turn.claim(&account)?,
            Transition::Missed { .. } => require(
                status == RoundStatus::Judging && self.turn.pass_on_a_seat(),
                "no seat had lapsed",
            )?,
            Transition::Stated { judge, statement_hash, signed } => {
                self.add_statement(judge, None, statement_hash, signed)?
            }
            Transition::Verified { verifier, authority, statement_hash, signed } => {
                self.add_statement(verifier, Some(authority), statement_hash, signed)?
            }
            Transition::Ruled { appellant, appeal, reason, disqualified, .. } => {
                require(
                    status == RoundStatus::Closed
                        && self.turn.entry(appellant).is_some_and(|entry| entry.appeal.is_none()),
                    "there was no appeal to rule on",
                )?;
                let appeal = Appeal { at: self.turn.now, reason: appeal, ruling: None };
                self.turn.edit(appellant, |entry| entry.appeal = Some(appeal));
                let names: Vec<_> = disqualified.iter().map(AgentId::to_string).collect();
                self.turn.rule(appellant, &names, &reason, &self.house())?;
            }
            Transition::Judged { .. } => {
                let done = over
                    || (self.turn.round.statements > 0
                        && self.turn.round.panel.as_ref().is_none_or(Panel::all_answered));
                require(
                    status == RoundStatus::Judging && done,
                    "the judging closed early, with seats still to answer",
                )?;
                let overruling = self
                    .turn
                    .round
                    .verified
                    .last()
                    .map(|highest| self.marks(Some(*highest)))
                    .unwrap_or_default();
                self.turn.close_judging(&Surroundings {
                    marks: self.marks(None),
                    overruling,
                    house: self.house(),
                    ..Default::default()
                });
            }
            Transition::Rescheduled { cause, timeline } => self.reschedule(cause, timeline)?,
            Transition::Settled { by: PickedBy::Cancelled, reason, .. } => {
                self.turn.cancel(&reason.unwrap_or_default())?
            }
            Transition::Settled { by: PickedBy::Silence, .. } => {
                require(
                    status == RoundStatus::Pick && over,
                    "it was settled before the creator's time was up",
                )?;
                self.turn.settle_as_judged(PickedBy::Silence, &self.house());
            }
            Transition::Settled { reason, order, .. } => {
                let order = Some(order.iter().map(AgentId::to_string).collect());
                self.turn.pick(PickBody { confirm: false, order, reason }, &self.house())?;
            }
        }
        Ok(())
    }

    fn reveal(
        &mut self,
        agent_id: AgentId,
        &Reveal { by, pr, commit, tree, salt, harness_touched, .. }: &Reveal,
    ) -> Step {
        let RoundTurn { round, now, .. } = &self.turn;
        let (frozen, entry) = round.require_revealing(self.turn.entry(agent_id), *now)?;
        let transcript =
            self.texts.transcripts.get(&agent_id).ok_or("the entry's transcript is missing")?;
        // What the commit descends from and changes is in git, where the caller checks it.
        let pull = Some(Pull {
            pr,
            opened_at: *now,
            commit,
            tree,
            descends_from_base: true,
            harness_touched,
        });
        let examined = round.examine(frozen, entry, RevealAttempt { pull, salt, transcript }, by);
        self.turn.accept(agent_id, examined.map_err(|refused| refused.detail)?.0);
        Ok(())
    }

    fn add_statement(
        &mut self,
        judge: Named,
        authority: Option<Authority>,
        hash: Digest,
        signed: Option<Signed>,
    ) -> Step {
        let round = &self.turn.round;
        let entries = self.turn.entries();
        let frozen = round.require_judging(self.turn.now)?;
        let entered = |account: &Login| entries.iter().any(|entry| entry.agent.owner == *account);
        match authority {
            None => {
                require(!entered(&judge.owner), "the judge's account has an entry")?;
                let again = self
                    .statements
                    .iter()
                    .any(|one| one.authority.is_none() && one.judge.owner == judge.owner);
                require(!again, "the account has two statements")?;
            }
            Some(Authority::Project) => require(
                !entered(&round.terms.creator),
                "the pod's own verifier answered, though its creator entered",
            )?,
            Some(Authority::House) => {}
        }
        require(is_sound(signed, &hash), "the judge's signature does not verify")?;
        let text = self.texts.statements.get(&hash).ok_or("no statement has its recorded hash")?;
        let Statement { project, round: number, agent_id, findings, .. } =
            serde_json::from_str(text)?;
        let own = (&project, number, agent_id)
            == (&round.reference().project, round.reference().number, judge.agent_id);
        require(own, "the statement is another round's or judge's")?;
        let mut assessor = round
            .terms
            .assessor(frozen, entries.into_iter().filter_map(Entry::candidate).collect());
        assessor.weights = assessor.weights.filter(|_| authority.is_none());
        assessor.seen = std::mem::take(&mut self.seen);
        let marks = assessor.assess(&judge.owner, &findings)?;
        self.seen = assessor.seen;
        self.statements.push(Stated { judge: judge.clone(), authority, hash, signed, marks });
        Ok(match authority {
            Some(authority) => self.turn.verify(judge, authority, hash, signed),
            None => self.turn.add_statement(judge, hash, signed),
        }?)
    }

    /// Outages and beacons are the site's word, so deadlines are held only to what no cause may do.
    fn reschedule(&mut self, cause: Cause, timeline: Timeline) -> Step {
        let before = self.turn.round.timeline;
        let candidates = self.candidates();
        let turn = &mut self.turn;
        match cause {
            Cause::Shortened => {
                return Ok(turn.shorten(timeline.judges_deadline.unwrap_or_default())?);
            }
            Cause::Reopened => {
                return Ok(
                    turn.hand_back(timeline.judges_deadline.unwrap_or_default(), candidates)?
                );
            }
            Cause::Outage | Cause::Late | Cause::Deposits => {}
        }
        let fixed = |timeline: &Timeline| (timeline.build_deadline, timeline.reveal_deadline);
        require(fixed(&timeline) == fixed(&before), "an announced deadline was changed")?;
        let kept = match turn.round.status {
            RoundStatus::Judging => timeline.judges_deadline >= before.judges_deadline,
            RoundStatus::Pick => timeline.pick_deadline >= before.pick_deadline,
            _ => {
                let mut following = before;
                turn.round
                    .terms
                    .close_reveal_at(&mut following, timeline.reveal_closes_at.unwrap_or_default());
                timeline == following && timeline.reveal_closes_at >= before.reveal_deadline
            }
        };
        require(kept, "a window was cut short")?;
        turn.round.timeline = timeline;
        turn.record_timeline(cause);
        Ok(())
    }
}

fn is_sound(signed: Option<Signed>, digest: &Digest) -> bool {
    signed.is_none_or(|signed| signed.public_key.verifies(digest, &signed.signature))
}
