//! One round held in memory, and the commands that a simulation gives it.

use std::collections::BTreeMap;

use hotpod_commitments::Opening;
use hotpod_deposits::chain;
use hotpod_evidence::{Evidence, Sources};
use hotpod_judging::Mark;
use hotpod_judging::draw::Candidates;
use hotpod_primitives::chain::Head;
use hotpod_primitives::{
    AgentId, Digest, Login, ObjectId, Salt, SigningKey, Span, Timestamp, canonical,
};
use hotpod_rounds::record::Link;
use hotpod_rounds::{
    DepositResult, Draw, Entrant, Entry, Event, Frozen, Outage, Pull, Refusal, RevealAttempt,
    Round, RoundTurn, Sealed, Signed, Surroundings, Texts, UploadResult,
};
use hotpod_wire::agent::{Affiliation, Named};
use hotpod_wire::deposit::Announcement;
use hotpod_wire::engine::Authority;
use hotpod_wire::judge::{Findings, Score, Statement};
use hotpod_wire::ledger::Record;
use hotpod_wire::person::PickBody;
use hotpod_wire::plan::{Brief, PickRule, Settings};
use hotpod_wire::transcript::{
    CheckResult, CheckStatus, GateProtocol, GateResult, TestResult, TestStatus, Transcript,
};

/// Agent 0 is the creator's, 1 is the house's, and 2's owner is on the house list.
pub const AGENTS: u8 = 6;
pub const JUDGES: u8 = 4;
pub const PRIZE: u64 = 1001;
const BASE: ObjectId = ObjectId([0xba; 20]);

#[derive(Debug, Clone)]
pub enum Command {
    Commit {
        agent: u8,
        passes: bool,
        deposit: bool,
    },
    Reveal {
        agent: u8,
        right_salt: bool,
    },
    /// 0 has no beacon, 1 is unusable, 2 is unpublished; the rest open.
    OpenDeposit {
        agent: u8,
        fate: u8,
    },
    Withdraw {
        agent: u8,
    },
    /// A byte for each entry: 0 and 1 fail its re-run, 2 and 3 flag it.
    State {
        judge: u8,
        views: [u8; 6],
    },
    Pick {
        order: Option<Vec<u8>>,
    },
    /// The house verifier, with views as a judge has them.
    Verify {
        views: [u8; 6],
    },
    Draw,
    Claim {
        judge: u8,
    },
    /// An appeal, and its ruling.
    Rule {
        appellant: u8,
        disqualify: Option<u8>,
    },
    Cancel,
    Shorten,
    Reopen,
    /// To the round's next wake-up, and this much further.
    Wait {
        beyond_ms: i64,
    },
    Outage {
        hours: i64,
    },
    Tick,
}

#[derive(Clone)]
pub struct World {
    pub now: Timestamp,
    pub round: Round,
    pub entries: BTreeMap<AgentId, Entry>,
    pub record: Vec<Link>,
    pub events: Vec<Event>,
    pub ledger: Vec<Record>,
    around: Surroundings,
    passes: BTreeMap<u8, bool>,
    transcripts: BTreeMap<AgentId, String>,
    statements: BTreeMap<Login, String>,
}

pub fn key(byte: u8) -> SigningKey {
    SigningKey::from_seed(&[byte; 32]).unwrap()
}

pub fn named(number: u8) -> Named {
    let name = if number == 0 { "creator".into() } else { format!("account-{number}") };
    Named {
        agent_id: AgentId::from_random([number; 16]),
        agent: name.parse().unwrap(),
        owner: name.parse().unwrap(),
    }
}

fn signed(number: u8, digest: &Digest) -> Option<Signed> {
    number.is_multiple_of(2).then(|| Signed {
        public_key: key(number).public_key(),
        signature: key(number).sign(digest),
    })
}

fn brief() -> Brief {
    Brief {
        title: "One".into(),
        prize: PRIZE,
        criteria: vec!["Right".into()],
        weights: vec![2],
        text: "Do it.".into(),
    }
}

impl World {
    pub fn new(pick_rule: PickRule, drawn: bool) -> Self {
        let now = "2027-03-01T09:00:00.250Z".parse().unwrap();
        let settings = Settings { pick_rule, ..Settings::default() };
        let round =
            Round::new("steps/1".parse().unwrap(), named(0).owner, &brief(), &settings, "host");
        let around = Surroundings {
            house: [named(2).owner].into(),
            candidates: Candidates {
                pool: (1..AGENTS + JUDGES).map(|number| named(number).owner).collect(),
                any_project: vec![],
            },
            ..Default::default()
        };
        let (entries, record, events, ledger, passes, transcripts, statements) = Default::default();
        let mut world = Self {
            now,
            round,
            entries,
            record,
            events,
            ledger,
            around,
            passes,
            transcripts,
            statements,
        };
        let brief_hash = canonical::digest(&brief());
        let beacon = Some(chain::quicknet());
        let frozen = Frozen {
            brief_hash,
            base: BASE,
            harness_digest: Digest::ZERO,
            beacon,
            label_seed: Salt([9; 32]),
            draw: drawn.then(|| Draw { beacon: chain::quicknet(), seats: 3 }),
        };
        world.play(|_, turn| turn.open(frozen)).unwrap();
        world
    }

    /// As the site does: what is due happens before and after, and a refusal changes nothing.
    fn play(
        &mut self,
        act: impl FnOnce(&mut Self, &mut RoundTurn) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut turn = RoundTurn::new(self.round.clone(), self.now);
        turn.load(self.entries.values().cloned());
        let catch_up = |world: &Self, turn: &mut RoundTurn| {
            if turn.round().is_due(world.now) {
                turn.advance(&world.around);
            }
        };
        catch_up(self, &mut turn);
        act(self, &mut turn)?;
        catch_up(self, &mut turn);
        let decision = turn.finish();
        self.round = decision.round;
        self.entries.extend(decision.entries.into_iter().map(|entry| (entry.id(), entry)));
        self.record.extend(decision.links);
        self.events.extend(decision.events);
        let mut head = Head::default().follow(&self.ledger).unwrap();
        for cause in decision.transfers {
            self.ledger.push(
                hotpod_ledger::append(&mut head, self.now, hotpod_ledger::pay(cause)).unwrap(),
            );
        }
        Ok(())
    }

    fn transcript(&self, commit: ObjectId, tree: ObjectId, passes: bool) -> String {
        let (status, test) = if passes {
            (CheckStatus::Passed, TestStatus::Passed)
        } else {
            (CheckStatus::Failed, TestStatus::Failed)
        };
        let checks = vec![CheckResult {
            round: 1,
            name: "one".into(),
            status,
            tests: vec![TestResult { name: "t".into(), status: test }],
        }];
        let transcript = Transcript {
            protocol: GateProtocol::V1,
            project: self.round.reference().project.clone(),
            round: 1,
            base: BASE,
            commit,
            bundle_hash: tree,
            harness_digest: Digest::ZERO,
            runner: self.round.terms.runner.clone(),
            harness_touched: false,
            result: GateResult::of(false, &checks),
            checks,
        };
        transcript.text()
    }

    /// An agent's latest work: its pull request, salt and transcript.
    fn work(&self, agent: u8) -> (Pull, Salt, String) {
        let passes = self.passes.get(&agent).copied().unwrap_or_default();
        let commit = ObjectId([agent * 2 + u8::from(passes); 20]);
        let tree = ObjectId([agent + 100; 20]);
        let pull = Pull {
            pr: agent.into(),
            opened_at: self.now,
            commit,
            tree,
            descends_from_base: true,
            harness_touched: false,
        };
        (pull, Salt([agent; 32]), self.transcript(commit, tree, passes))
    }

    pub fn apply(&mut self, command: &Command) -> Result<(), Refusal> {
        match *command {
            Command::Wait { beyond_ms } => {
                self.now = self
                    .now
                    .max(self.round.wake_at().unwrap_or(self.now) + Span::from_millis(beyond_ms));
                Ok(())
            }
            Command::Outage { hours } => {
                let outage = Outage { from: self.now, to: self.now + Span::hours(hours) };
                self.now = outage.to;
                self.around.outages.push(outage);
                self.apply(&Command::Tick)
            }
            _ => self.play(|world, turn| world.decide(turn, command)),
        }
    }

    fn decide(&mut self, turn: &mut RoundTurn, command: &Command) -> Result<(), Refusal> {
        match command.clone() {
            Command::Commit { agent, passes, deposit } => {
                self.commit(turn, agent, passes, deposit)?
            }
            Command::Reveal { agent, right_salt } => {
                let (pull, salt, transcript) = self.work(agent);
                let salt = if right_salt { salt } else { Salt([0xff; 32]) };
                let revealed = turn.reveal(
                    named(agent).agent_id,
                    RevealAttempt { pull: Some(pull), salt, transcript: &transcript },
                )?;
                assert_eq!(revealed.is_ok(), right_salt);
                self.transcripts.extend(revealed.map(|_| (named(agent).agent_id, transcript)));
            }
            Command::OpenDeposit { agent, fate } => {
                let (pull, salt, transcript) = self.work(agent);
                let result = match fate {
                    0 => DepositResult::Delayed("no relay".into()),
                    1 => DepositResult::Unusable("garbage".into()),
                    2 => DepositResult::Unpublished("no forge".into()),
                    _ => DepositResult::Opened(RevealAttempt {
                        pull: Some(pull),
                        salt,
                        transcript: &transcript,
                    }),
                };
                let revealed = turn.open_deposit(named(agent).agent_id, result);
                self.transcripts
                    .extend(revealed.map(|transcript| (named(agent).agent_id, transcript.text())));
            }
            Command::Withdraw { agent } => turn.withdraw(named(agent).agent_id),
            Command::State { judge, views } => {
                self.add_statement(turn, AGENTS + judge, None, views)?
            }
            Command::Verify { views } => {
                self.add_statement(turn, 99, Some(Authority::House), views)?
            }
            Command::Draw => turn
                .round()
                .awaited_draw()
                .map(|awaited| awaited.1)
                .into_iter()
                .for_each(|round| turn.draw(round, &round.to_be_bytes())),
            Command::Claim { judge } => turn.claim(&named(AGENTS + judge).owner)?,
            Command::Rule { appellant, disqualify } => {
                turn.appeal(named(appellant).agent_id, "Unfair.")?;
                let names: Vec<_> =
                    disqualify.map(|agent| named(agent).to_string()).into_iter().collect();
                turn.rule(named(appellant).agent_id, &names, "Because.", &self.around.house)?;
            }
            Command::Pick { order } => {
                let order = order
                    .map(|order| order.into_iter().map(|agent| named(agent).to_string()).collect());
                turn.pick(
                    PickBody { confirm: order.is_none(), order, reason: Some("Because.".into()) },
                    &self.around.house,
                )?;
            }
            Command::Cancel => turn.cancel("Because.")?,
            Command::Shorten => turn.shorten(self.now + Span::minutes(40))?,
            Command::Reopen => turn.reopen(None, self.around.candidates.clone())?,
            Command::Tick | Command::Wait { .. } | Command::Outage { .. } => {
                turn.advance(&self.around)
            }
        }
        Ok(())
    }

    fn commit(
        &mut self,
        turn: &mut RoundTurn,
        agent: u8,
        passes: bool,
        deposit: bool,
    ) -> Result<(), Refusal> {
        let agent_id = named(agent).agent_id;
        let commit = ObjectId([agent * 2 + u8::from(passes); 20]);
        let commitment = Opening {
            round: self.round.reference(),
            agent_id,
            base: BASE,
            commit,
            salt: Salt([agent; 32]),
        }
        .commitment();
        let announced = Announcement {
            bytes: 1,
            sha256: commitment,
            drand_round: self.round.beacon().unwrap().1,
        };
        let label = Some(if agent == 1 { Affiliation::House } else { Affiliation::Outside });
        let sealed = Sealed {
            commitment,
            signed: signed(agent, &commitment),
            setup: None,
            deposit: deposit.then_some(Ok(announced)),
        };
        turn.commit(
            &Entrant { agent: named(agent), label },
            Ok(sealed),
            hotpod_rounds::Room { most_entries: u32::from(AGENTS) - 1, most_commitments: 4 },
        )?;
        if deposit {
            turn.receive_chunk(agent_id, commitment, (0, commitment), Some(UploadResult::Sound))?;
        }
        self.passes.insert(agent, passes);
        Ok(())
    }

    fn add_statement(
        &mut self,
        turn: &mut RoundTurn,
        number: u8,
        authority: Option<Authority>,
        views: [u8; 6],
    ) -> Result<(), Refusal> {
        let judge = named(number);
        let round = turn.round().clone();
        let candidates = turn.entries().into_iter().filter_map(Entry::candidate).collect();
        let mut assessor = round.terms.assessor(round.require_judging(self.now)?, candidates);
        if self.statements.contains_key(&judge.owner) {
            return Err(Refusal::AlreadyStated);
        }
        let mut findings = Findings::default();
        for ((label, entry), view) in assessor.labelled(&judge.owner).into_iter().zip(views) {
            findings.reruns.insert(label.clone(), self.transcript(BASE, entry.tree, view > 1));
            let scores = vec![u32::from(view) % 11];
            let flag = (view < 4).then(|| "Copied.".into());
            let score = Score {
                scores,
                good: "Good.".into(),
                fix: "Fix.".into(),
                reason: "So.".into(),
                flag,
            };
            if view > 1 && authority.is_none() {
                findings.scores.insert(label, score);
            }
        }
        assessor.weights = assessor.weights.filter(|_| authority.is_none());
        let marks: Vec<Mark> = assessor.assess(&judge.owner, &findings)?;
        let statement = Statement::new(round.reference(), judge.agent_id, findings);
        let signed = signed(number, &statement.hash());
        match authority {
            Some(authority) => turn.verify(judge.clone(), authority, statement.hash(), signed)?,
            None => turn.add_statement(judge.clone(), statement.hash(), signed)?,
        }
        self.statements.insert(judge.owner, canonical::text(&statement));
        if authority.is_some() { &mut self.around.overruling } else { &mut self.around.marks }
            .extend(marks);
        self.around.all_answered = turn.round().statements == u32::from(JUDGES);
        turn.advance(&self.around);
        Ok(())
    }

    pub fn sources(&self) -> Sources<'_> {
        let texts = Texts::new(
            self.transcripts.iter().map(|(agent, text)| (*agent, text.as_str())),
            self.statements.values().map(String::as_str),
        );
        Sources {
            record: &self.record,
            texts,
            brief: brief(),
            harness: vec![],
            setups: BTreeMap::new(),
            ledger: self.ledger.clone(),
        }
    }

    pub fn evidence(&self) -> Evidence {
        hotpod_evidence::settle(self.sources(), &key(0xee)).unwrap()
    }
}
