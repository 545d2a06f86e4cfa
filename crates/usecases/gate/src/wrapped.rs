//! Runs a check whose `report` is `"tests"`: the project's own tests, protected, against the base's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use hotpod_git::{Git, Kind, TreeEntry};
use hotpod_pods::{Check, Recipe};
use hotpod_primitives::Digest;
use hotpod_sandbox::{End, Mount, Outcome, SandboxedCommand, Scratch, inside};
use hotpod_verdicts::{Decision, Protection, Results, recording};
use hotpod_wire::transcript::CheckResult;

use crate::error::{NotRun, Result};
use crate::stage::Stage;
use crate::{Progress, tree};

const REPORTS: &str = "/tmp/.launchpad-reports";
/// Room for a check's whole output and its runners' reports.
const MOST_REPORT_BYTES: u64 = 96 << 20;

/// What a transcript says of a check, and why it failed if it did.
pub(crate) type Compared = (CheckResult, Option<String>);

/// Runs the check on the entry. A run that a cap stopped is not compared.
pub(crate) fn run(
    stage: &mut Stage,
    check: &Check,
    recipe: &Recipe,
    tell: &mut dyn FnMut(Progress),
) -> Result<(Outcome, Option<Compared>), NotRun> {
    let files = protected(stage.git, recipe, &stage.base.files, stage.entry()?)?;
    let is_base = files == stage.base.files;
    let (outcome, results) = recorded(stage, check, recipe, files, tell)?;
    if results.code.is_none() {
        return Ok((outcome, None));
    }
    let base = if is_base { results.clone() } else { on_base(stage, check, recipe, tell)? };
    Ok((outcome, Some(check.compared(&base, results))))
}

/// The base's results, which are kept for all its entries.
fn on_base(
    stage: &mut Stage,
    check: &Check,
    recipe: &Recipe,
    tell: &mut dyn FnMut(Progress),
) -> Result<Results, NotRun> {
    let key = serde_json::json!([stage.target.base, check.round, stage.target.runner]);
    let folder = stage.gate.cache.join("results");
    let file = folder.join(format!("{}.json", Digest::of_parts([key.to_string()])));
    if let Ok(kept) = serde_json::from_slice(&fs::read(&file).unwrap_or_default()) {
        return Ok(kept);
    }
    let (_, results) = recorded(stage, check, recipe, stage.base.files.clone(), tell)?;
    if results.code.is_some() {
        fs::create_dir_all(folder)?;
        hotpod_durable::write(&file, serde_json::json!(results).to_string().as_bytes())?;
    }
    Ok(results)
}

fn recorded(
    stage: &mut Stage,
    check: &Check,
    recipe: &Recipe,
    files: Vec<TreeEntry>,
    tell: &mut dyn FnMut(Progress),
) -> Result<(Outcome, Results), NotRun> {
    let scratch = Scratch::new()?;
    for (name, content) in recording::FILES {
        let file = scratch.write(&format!("support/{name}"), content)?;
        fs::set_permissions(file, fs::Permissions::from_mode(0o755))?;
    }
    let support = scratch.share("support")?;
    // One file leaves the sandbox, so the reports go in it: a name, a NUL, the content, a NUL.
    let script = format!(
        r#"({}); code=$?
        for file in {REPORTS}/*; do printf '%s\0' "$file"; tr -d '\0' <"$file"; printf '\0'; done >{}
        exit $code"#,
        recording::script(&recipe.run, recording::SUPPORT, REPORTS),
        inside::REPORT,
    );
    let record = |job: &mut SandboxedCommand| {
        job.command = vec!["/bin/sh".into(), "-c".into(), script.clone()];
        job.mounts.push(Mount::read_only(&support, recording::SUPPORT));
        job.limits.report_bytes = MOST_REPORT_BYTES;
    };
    let outcome = stage.run_on(check, files, &record, tell)?;
    let parts: Vec<_> = outcome.report.split(|byte| *byte == 0).collect();
    let named =
        |[name, content]: &[&[u8]; 2]| (String::from_utf8_lossy(name).into(), content.to_vec());
    let reports: Vec<_> = parts.as_chunks().0.iter().map(named).collect();
    let code = if let End::Exited(code) = outcome.end { Some(code) } else { None };
    let results = recording::results(&recipe.run, code, &reports);
    Ok((outcome, results))
}

/// The entry's files as the check may see them.
fn protected(
    git: &Git,
    recipe: &Recipe,
    base: &[TreeEntry],
    entry: &[TreeEntry],
) -> Result<Vec<TreeEntry>> {
    let before: BTreeMap<_, _> = base.iter().map(|file| (file.path.as_path(), file)).collect();
    let after: BTreeMap<_, _> = entry.iter().map(|file| (file.path.as_path(), file)).collect();
    let mut changed: BTreeSet<_> = before.keys().chain(after.keys()).copied().collect();
    changed.retain(|path| before.get(path) != after.get(path));

    let paths: Vec<_> = before.keys().copied().collect();
    let read =
        |path: &Path| git.read_files(&[TreeEntry::clone(before.get(path)?)]).ok()?.remove(path);
    let protection = Protection::usual(&recipe.run, Path::new(""), &paths, &read);
    let contents = |files: &BTreeMap<&Path, &TreeEntry>| {
        let wanted: Vec<_> =
            changed.iter().filter_map(|path| files.get(path).copied()).cloned().collect();
        git.read_files(&wanted)
    };
    let originals = contents(&before)?;
    let versions = contents(&after)?;

    let mut files = entry.to_vec();
    let mut restored = BTreeSet::new();
    let mut replaced = BTreeMap::new();
    for path in changed {
        let [original, version] =
            [&originals, &versions].map(|all| all.get(path).map(Vec::as_slice));
        match protection.decide(path, original, version) {
            Decision::Keep => {}
            Decision::Restore => _ = restored.insert(path),
            Decision::Replace(bytes) => _ = replaced.insert(path, bytes),
        }
    }
    for file in &mut files {
        if let Some(bytes) = replaced.get(file.path.as_path()) {
            file.id = git.call(["hash-object", "-w", "--stdin"]).stdin(bytes.as_slice()).id()?;
            file.size = bytes.len().try_into().unwrap_or(u64::MAX);
            file.kind = Kind::File;
        }
    }
    if restored.is_empty() {
        return Ok(files);
    }
    Ok(tree::restored(&files, base, |path| restored.contains(path)))
}
