//! The two files that a round's opening fixes: `judge.json` and `files.json`.

use hotpod_pods::HarnessFile;
use hotpod_primitives::{Digest, ObjectId, canonical};
use hotpod_rounds::{Frozen, Terms};
use hotpod_wire::judge::TOP_SCORE;
use hotpod_wire::plan::Brief;
use hotpod_wire::transcript::Runner;
use serde::{Deserialize, Serialize};

use crate::{File, Heading};

#[derive(Serialize, Deserialize)]
pub struct JudgeFile {
    #[serde(flatten)]
    heading: Heading,
    pub brief: Brief,
    scale: Scale,
    runner: Runner,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scale {
    min: u32,
    max: u32,
    out_of: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FilesFile {
    #[serde(flatten)]
    heading: Heading,
    base: ObjectId,
    harness_digest: Digest,
    pub files: Vec<HarnessFile>,
}

pub fn judge_json(terms: &Terms, brief: Brief) -> Vec<u8> {
    let scale = Scale { min: 0, max: TOP_SCORE, out_of: hotpod_judging::out_of(&terms.weights) };
    let heading = File::Judge.heading(&terms.round);
    canonical::text(&JudgeFile { heading, brief, scale, runner: terms.runner.clone() }).into()
}

pub fn files_json(
    terms: &Terms,
    &Frozen { base, harness_digest, .. }: &Frozen,
    files: Vec<HarnessFile>,
) -> Vec<u8> {
    canonical::text(&FilesFile {
        heading: File::Files.heading(&terms.round),
        base,
        harness_digest,
        files,
    })
    .into()
}
