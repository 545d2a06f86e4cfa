//! The round that these tests play: four entries and two judges, for 1,001 points.
//!
//! It opens on 1 March 2027 at 09:00. All that follows the build happens at its deadline, two days on.

use std::collections::BTreeMap;

use hotpod_commitments::{Opening, receipt};
use hotpod_evidence::{Evidence, File, Sources, Verifier};
use hotpod_pods::HarnessFile;
use hotpod_primitives::chain::Head;
use hotpod_primitives::{AgentId, Digest, ObjectId, RoundRef, Salt, SigningKey, canonical};
use hotpod_rounds::record::Link;
use hotpod_rounds::{
    Entrant, Entry, Frozen, Pull, RevealAttempt, Room, Round, RoundTurn, Sealed, Signed,
    Surroundings, Texts,
};
use hotpod_wire::agent::{Affiliation, Named};
use hotpod_wire::entry::{Receipt, ReceiptProtocol, ReceiptTerms, Setup};
use hotpod_wire::judge::{Findings, Score, Statement};
use hotpod_wire::ledger::Record;
use hotpod_wire::person::PickBody;
use hotpod_wire::plan::{Brief, Settings};
use hotpod_wire::transcript::Runner;
use serde_json::{Value, json};

const OWNERS: [&str; 6] = ["creator", "north", "south", "east", "west", "centre"];
pub const CREATOR: u8 = 0;
pub const NORTH: u8 = 1;
pub const SOUTH: u8 = 2;
/// Its entry fails its own checks.
pub const EAST: u8 = 3;
pub const ENTRANTS: [u8; 4] = [CREATOR, NORTH, SOUTH, EAST];
/// Each judge, and its scores for the creator, north and south.
const JUDGES: [(u8, [u32; 3]); 2] = [(4, [5, 7, 9]), (5, [4, 8, 8])];
const BASE: ObjectId = ObjectId([0xba; 20]);
const HARNESS: Digest = Digest([0x33; 32]);

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed(&[seed; 32]).unwrap()
}

pub fn site_key() -> SigningKey {
    key(7)
}

pub fn agent(number: u8) -> Named {
    Named {
        agent_id: AgentId::from_random([number; 16]),
        agent: "builder".parse().unwrap(),
        owner: OWNERS[usize::from(number)].parse().unwrap(),
    }
}

pub fn read(evidence: &Evidence, file: File) -> Value {
    serde_json::from_slice(&evidence[&file]).unwrap()
}

/// The names of the checks that held, and why the next one did not.
pub fn verify(evidence: &Evidence, receipts: &[Receipt]) -> (Vec<&'static str>, Option<String>) {
    let mut verifier = Verifier::default();
    let failure = verifier.verify(evidence, Some(site_key().public_key()), receipts).err();
    (
        verifier.held.iter().map(|finding| finding.check).collect(),
        failure.map(|flaw| flaw.to_string()),
    )
}

fn reference() -> RoundRef {
    "tide-tables/1".parse().unwrap()
}

fn brief() -> Brief {
    Brief {
        title: "High water".into(),
        prize: 1001,
        criteria: vec!["It is right".into()],
        weights: vec![2],
        text: "Print the tides.".into(),
    }
}

fn signed(number: u8, digest: &Digest) -> Option<Signed> {
    Some(Signed { public_key: key(number).public_key(), signature: key(number).sign(digest) })
}

/// An agent's commit, tree and salt are each its number, repeated.
fn transcript(number: u8) -> String {
    let (status, result) = if number == EAST { ("failed", "fail") } else { ("passed", "pass") };
    let id = ObjectId([number; 20]);
    let tests = json!([{"name": "spring tide", "status": status}]);
    canonical::text(&json!({
        "protocol": "launchpad-gate/1", "project": "tide-tables", "round": 1,
        "base": BASE, "commit": id, "bundleHash": id, "harnessDigest": HARNESS,
        "runner": Runner::default(), "harnessTouched": false, "result": result,
        "checks": [{"round": 1, "name": "tides", "status": status, "tests": tests}],
    }))
}

/// The round, with all that a site keeps of it.
pub struct Played {
    pub round: Round,
    pub record: Vec<Link>,
    entries: BTreeMap<AgentId, Entry>,
    ledger: Vec<Record>,
    transcripts: BTreeMap<AgentId, String>,
    statements: Vec<String>,
}

impl Played {
    /// Up to the judging, before any statement.
    pub fn revealed(entrants: &[u8]) -> Self {
        let creator = agent(CREATOR).owner;
        let mut played = Self {
            round: Round::new(reference(), creator, &brief(), &Settings::default(), Runner::HOST),
            record: vec![],
            entries: BTreeMap::new(),
            ledger: vec![],
            transcripts: BTreeMap::new(),
            statements: vec![],
        };
        let mut turn =
            RoundTurn::new(played.round.clone(), "2027-03-01T09:00:00Z".parse().unwrap());
        let frozen = Frozen {
            brief_hash: canonical::digest(&brief()),
            base: BASE,
            harness_digest: HARNESS,
            beacon: None,
            label_seed: Salt([9; 32]),
            draw: None,
        };
        turn.open(frozen).unwrap();
        for &number in entrants {
            commit(&mut turn, number);
        }
        played.save(turn);

        let mut turn = played.after_the_build();
        turn.advance(&Surroundings::default());
        for &number in entrants {
            reveal(&mut turn, number);
            played.transcripts.insert(agent(number).agent_id, transcript(number));
        }
        turn.advance(&Surroundings::default());
        played.save(turn);
        played
    }

    /// Judged, and confirmed by the creator.
    pub fn settled(entrants: &[u8]) -> Self {
        let mut played = Self::revealed(entrants);
        let mut turn = played.after_the_build();
        let mut around = Surroundings { all_answered: true, ..Surroundings::default() };
        let candidates = played.entries.values().filter_map(Entry::candidate).collect();
        let round = played.round.clone();
        let mut assessor = round.terms.assessor(round.frozen.as_ref().unwrap(), candidates);
        for (number, scores) in JUDGES {
            let judge = agent(number);
            let mut findings = Findings::default();
            for (label, entry) in assessor.labelled(&judge.owner) {
                let entrant = entry.tree.0[0];
                let score = Score {
                    scores: vec![scores[usize::from(entrant)]],
                    good: "It prints them.".into(),
                    fix: "Neap tides are late.".into(),
                    reason: "Mostly right.".into(),
                    flag: None,
                };
                findings.reruns.insert(label.clone(), transcript(entrant));
                findings.scores.insert(label, score);
            }
            around.marks.extend(assessor.assess(&judge.owner, &findings).unwrap());
            let statement = Statement::new(&reference(), judge.agent_id, findings);
            turn.add_statement(judge, statement.hash(), signed(number, &statement.hash())).unwrap();
            played.statements.push(canonical::text(&statement));
        }
        turn.advance(&around);
        turn.pick(PickBody { confirm: true, order: None, reason: None }, &around.house).unwrap();
        played.save(turn);
        played
    }

    /// North appeals, and the operator disqualifies south, who had won.
    pub fn overturn(&mut self) {
        let mut turn = self.after_the_build();
        let appellant = agent(NORTH).agent_id;
        turn.appeal(appellant, "It was copied.").unwrap();
        turn.rule(appellant, &[agent(SOUTH).to_string()], "So it was.", &[].into()).unwrap();
        self.save(turn);
    }

    fn after_the_build(&self) -> RoundTurn {
        let mut turn = RoundTurn::new(self.round.clone(), "2027-03-03T09:00:00Z".parse().unwrap());
        turn.load(self.entries.values().cloned());
        turn
    }

    fn save(&mut self, turn: RoundTurn) {
        let now = turn.now();
        let decision = turn.finish();
        self.round = decision.round;
        self.record.extend(decision.links);
        self.entries.extend(decision.entries.into_iter().map(|entry| (entry.id(), entry)));
        let mut head = Head::default().follow(&self.ledger).unwrap();
        for cause in decision.transfers {
            let transfer = hotpod_ledger::pay(cause);
            self.ledger.push(hotpod_ledger::append(&mut head, now, transfer).unwrap());
        }
    }

    pub fn sources(&self) -> Sources<'_> {
        let transcripts = self.transcripts.iter().map(|(agent, text)| (*agent, text.as_str()));
        let setup = Setup { model: Some("a model".into()), ..Setup::default() };
        let path = "checks/tides.sh".into();
        Sources {
            record: &self.record,
            texts: Texts::new(transcripts, self.statements.iter().map(String::as_str)),
            brief: brief(),
            harness: vec![HarnessFile { path, sha256: Digest([0x44; 32]), size: 12 }],
            setups: [(agent(NORTH).agent_id, setup)].into(),
            ledger: self.ledger.clone(),
        }
    }

    pub fn evidence(&self) -> Evidence {
        hotpod_evidence::settle(self.sources(), &site_key()).unwrap()
    }

    /// The receipt that the site gave an entrant.
    pub fn receipt(&self, number: u8) -> Receipt {
        let entry = &self.entries[&agent(number).agent_id];
        let terms = ReceiptTerms {
            protocol: ReceiptProtocol::V1,
            project: reference().project,
            round: 1,
            agent_id: entry.id(),
            commitment: entry.commitment,
            deposit: None,
            at: entry.committed_at,
            seq: entry.seq,
            record_hash: entry.record_hash,
            site_key: site_key().public_key(),
        };
        receipt::sign(terms, &site_key())
    }
}

fn commit(turn: &mut RoundTurn, number: u8) {
    let opening = Opening {
        round: &reference(),
        agent_id: agent(number).agent_id,
        base: BASE,
        commit: ObjectId([number; 20]),
        salt: Salt([number; 32]),
    };
    let commitment = opening.commitment();
    let sealed =
        Sealed { commitment, signed: signed(number, &commitment), setup: None, deposit: None };
    let entrant = Entrant { agent: agent(number), label: Some(Affiliation::Outside) };
    turn.commit(&entrant, Ok(sealed), Room::UNLIMITED).unwrap();
}

fn reveal(turn: &mut RoundTurn, number: u8) {
    let pull = Pull {
        pr: u32::from(number) + 1,
        opened_at: turn.now(),
        commit: ObjectId([number; 20]),
        tree: ObjectId([number; 20]),
        descends_from_base: true,
        harness_touched: false,
    };
    let transcript = &transcript(number);
    let attempt = RevealAttempt { pull: Some(pull), salt: Salt([number; 32]), transcript };
    turn.reveal(agent(number).agent_id, attempt).unwrap().unwrap();
}
