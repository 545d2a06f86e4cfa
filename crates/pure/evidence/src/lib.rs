//! A round's evidence files. The site makes them from the round's record, and a verifier makes them
//! again from the same record and compares.

mod brief;
mod flaw;
mod results;
mod settlement;
pub mod verdicts;
mod verify;

use std::collections::BTreeMap;

pub use brief::{files_json, judge_json};
pub use flaw::Flaw;
use hotpod_primitives::{Digest, RoundRef, Slug, keywords};
use serde::{Deserialize, Serialize};
pub use settlement::{Sources, settle};
pub use verify::{Finding, Verified, Verifier};

keywords! {
    pub enum File {
        Judge = "judge.json",
        Files = "files.json",
        Verdicts = "verdicts.json",
        Benchmark = "benchmark.json",
        Claims = "claims.json",
        Settlement = "settlement.json",
    }
}

/// Each file's exact bytes.
pub type Evidence = BTreeMap<File, Vec<u8>>;

/// What every file starts by saying.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Heading {
    protocol: String,
    project: Slug,
    round: u32,
}

impl File {
    fn heading(self, round: &RoundRef) -> Heading {
        let protocol = format!("hotpod-{}/1", self.as_str().trim_end_matches(".json"));
        Heading { protocol, project: round.project.clone(), round: round.number }
    }
}

fn hashes(evidence: &Evidence) -> BTreeMap<File, Digest> {
    let others = evidence.iter().filter(|(file, _)| **file != File::Settlement);
    others.map(|(file, bytes)| (*file, Digest::of(bytes))).collect()
}
