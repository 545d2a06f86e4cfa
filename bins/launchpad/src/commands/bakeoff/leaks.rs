//! Finds the secrets in brought files, and the credentials in an entry.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_agents::Secrets;
use hotpod_git::Git;
use hotpod_primitives::ObjectId;

use crate::failure::Outcome;
use crate::home::children;

const FILE_BYTES: u64 = 64 << 10;
/// In a brought folder, the files whose names hold one of these are read.
const SIGNS: [&str; 7] = [".env", "secret", "credential", "token", "key", ".pem", "rc."];
/// Folders of other people's code.
pub const PACKAGES: [&str; 5] = ["node_modules", ".venv", "venv", "vendor", "target"];

/// What the brought files under `root` hold and the base does not.
pub fn brought(root: &Path, paths: &[PathBuf], git: &Git, base: ObjectId) -> Outcome<Secrets> {
    let (mut secrets, mut open) = (Secrets::default(), paths.to_vec());
    while let Some(path) = open.pop() {
        let whole = root.join(&path);
        let (found, name) = (whole.symlink_metadata()?, path.to_string_lossy());
        let is_telling = SIGNS.iter().any(|sign| format!("{name}.").to_lowercase().contains(sign));
        if found.is_dir() && !PACKAGES.iter().any(|folder| path.ends_with(folder)) {
            open.extend(
                children(&whole).iter().filter_map(|child| Some(path.join(child.file_name()?))),
            );
        } else if found.is_file()
            && found.len() <= FILE_BYTES
            && (is_telling || paths.contains(&path))
        {
            let text = String::from_utf8(fs::read(&whole)?).unwrap_or_default();
            secrets.add_file(&name, &text);
        }
    }
    let values: String = secrets.values().map(|value| format!("{value}\n")).collect();
    if !values.is_empty() {
        let search = git.call(["grep", "-ahoF", "-f", "-", &base.to_string()]);
        let public = search.stdin(values.as_bytes()).answer()?.unwrap_or_default();
        secrets.forget(&String::from_utf8_lossy(&public));
    }
    Ok(secrets)
}

/// The name of a secret that `entry` adds to the base, in a path or in a file of any kind.
pub fn in_entry(
    secrets: &Secrets,
    git: &Git,
    base: ObjectId,
    entry: ObjectId,
) -> Outcome<Option<String>> {
    let patch = git.call(["diff-tree", "--patch", "--text", &base.to_string(), &entry.to_string()]);
    let patch = patch.limit(1 << 30).output()?;
    let lines = patch.split(|byte| *byte == b'\n');
    let marked = |mark: &[u8]| -> String {
        let rests = lines.clone().filter_map(|line| line.strip_prefix(mark));
        rests.map(|rest| String::from_utf8_lossy(rest) + "\n").collect()
    };
    let mut secrets = secrets.clone();
    secrets.forget(&marked(b"-"));
    Ok(secrets.found_in(&(marked(b"+") + &marked(b"diff "))).map(String::from))
}
