//! Lists a commit's files quickly, by reusing the listing of a similar commit.

use std::collections::HashMap;
use std::io;

use hotpod_primitives::ObjectId;

use crate::history::records;
use crate::{Git, Kind, Result, TreeEntry, id_lines};

impl Git {
    /// Lists a whole commit, as [`Self::entries`] does. Most of that call's time goes to finding
    /// sizes, which this takes from `known` where it can.
    pub fn entries_given(&self, commit: ObjectId, known: &[TreeEntry]) -> Result<Vec<TreeEntry>> {
        let call = self.call(["ls-tree", "-r", "-t", "-z", "--full-tree", &commit.to_string()]);
        let output = call.output()?;
        let lacking = || io::Error::other("the repository lacks a file");
        let entries: Option<Vec<_>> = records(&output).map(TreeEntry::parse).collect();
        let mut entries = entries.ok_or_else(lacking)?;
        entries.retain(|entry| entry.kind != Kind::Folder);

        let mut sizes: HashMap<_, _> = known.iter().map(|entry| (entry.id, entry.size)).collect();
        let files = entries.iter().filter(|entry| entry.kind != Kind::Submodule);
        let unknown: Vec<_> =
            files.map(|entry| entry.id).filter(|id| !sizes.contains_key(id)).collect();
        if !unknown.is_empty() {
            let ids = id_lines(&unknown);
            let call = self.call(["cat-file", "--batch-check=%(objectsize)", "--buffer"]);
            for (id, size) in unknown.iter().zip(call.stdin(ids.as_bytes()).line()?.lines()) {
                sizes.insert(*id, size.parse().map_err(|_| lacking())?);
            }
        }
        for entry in &mut entries {
            entry.size = sizes.get(&entry.id).copied().unwrap_or_default();
        }
        Ok(entries)
    }
}
