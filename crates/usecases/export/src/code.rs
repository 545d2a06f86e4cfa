//! The round's base and revealed commits, and the checks that need git. The number of git processes
//! does not grow with the entries.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use hotpod_client::Client;
use hotpod_evidence::{Verified, Verifier};
use hotpod_git::{Git, GitError, Remote};
use hotpod_pods::{CHECKS_DIR, Harness};
use hotpod_primitives::words::counted;
use hotpod_primitives::{ObjectId, Slug};
use hotpod_rounds::{Entry, Frozen, Reveal};
use hotpod_sandbox::Scratch;

use crate::archive::BUNDLE;
use crate::{ExportError, Result, unverified};

/// A site publishes the entries just after it settles.
const PUBLICATION_WAITS_MS: [u64; 6] = [50, 150, 400, 1000, 2000, 4000];

/// Fetches commits of a round that has settled, and waits a little for them to be published.
pub fn fetch_settled(
    git: &Git,
    site: &Client,
    pod: &Slug,
    commits: &[ObjectId],
) -> std::result::Result<(), GitError> {
    let remote = Remote { url: &site.repo_url(pod), key: site.key() };
    let mut waits = PUBLICATION_WAITS_MS.into_iter().map(Duration::from_millis);
    loop {
        match (git.fetch_commits(remote, commits), waits.next()) {
            (Err(GitError::Rejected { .. }), Some(wait)) => std::thread::sleep(wait),
            (fetched, _) => return fetched,
        }
    }
}

/// A repository that holds a round's commits.
pub struct Code<'a> {
    pub git: Git,
    pub frozen: &'a Frozen,
    /// By pull request number.
    pub revealed: Vec<(&'a Entry, &'a Reveal)>,
    verified: &'a Verified,
    /// The folder of a repository that lasts only as long as this value.
    _scratch: Option<Scratch>,
}

impl<'a> Code<'a> {
    /// The commits in a repository that has them already. `open` is told which are needed.
    pub fn within(
        verified: &'a Verified,
        open: impl FnOnce(&[ObjectId]) -> Result<Git>,
    ) -> Result<Self> {
        let replayed = &verified.replayed;
        let frozen =
            replayed.round.frozen.as_ref().ok_or_else(|| unverified("the round never opened"))?;
        let mut revealed: Vec<_> = replayed
            .entries
            .iter()
            .filter_map(|entry| Some((entry, entry.reveal.as_ref()?)))
            .collect();
        revealed.sort_by_key(|(_, reveal)| reveal.pr);
        let git = open(&commits(frozen, &revealed))?;
        Ok(Self { git, frozen, revealed, verified, _scratch: None })
    }

    fn empty(verified: &'a Verified, scratch: Scratch) -> Result<Self> {
        let git = Git::init_bare(&scratch.path("git"))?.with_config(&[("core.fsync", "none")]);
        Ok(Self { _scratch: Some(scratch), ..Self::within(verified, |_| Ok(git))? })
    }

    /// Fetches the commits from the site.
    pub fn fetch(site: &Client, verified: &'a Verified) -> Result<Self> {
        let code = Self::empty(verified, Scratch::new()?)?;
        let pod = &verified.replayed.round.reference().project;
        fetch_settled(&code.git, site, pod, &code.commits()).map_err(ExportError::Fetch)?;
        Ok(code)
    }

    /// Takes the commits from an export's bundle, into a new folder in `folder`.
    pub fn unbundle(
        bundle: Option<impl Read>,
        verified: &'a Verified,
        folder: &Path,
        timeout: Duration,
    ) -> Result<Self> {
        let missing = || ExportError::Incomplete(format!("{BUNDLE} is missing"));
        let mut bundle = bundle.ok_or_else(missing)?;
        let code = Self::empty(verified, Scratch::within(folder)?)?;
        let expected = code.bundle_header();
        let mut header = vec![0; expected.len()];
        if bundle.read_exact(&mut header).is_err() || header != expected.as_bytes() {
            return Err(unverified(format!(
                "{BUNDLE} does not name the base and the revealed commits"
            )));
        }
        match code.git.take_pack(bundle, timeout) {
            Err(GitError::Rejected { message, .. }) => {
                Err(unverified(format!("{BUNDLE} is damaged ({message:.200})")))
            }
            taken => Ok(taken.map(|()| code)?),
        }
    }

    pub(crate) fn write_bundle(&self, file: &mut fs::File) -> Result<()> {
        file.write_all(self.bundle_header().as_bytes())?;
        Ok(self.git.write_pack(&self.commits(), file)?)
    }

    /// Checks that the commits are what the record says.
    pub fn check(&self, verifier: &mut Verifier) -> Result<()> {
        let base = self.frozen.base;
        let commits = self.commits();
        let names = |commit| {
            [
                format!("{commit}^{{commit}}"),
                format!("{commit}^{{tree}}"),
                format!("{commit}:{CHECKS_DIR}"),
            ]
        };
        let found = self.git.resolve(&commits.iter().flat_map(names).collect::<Vec<_>>())?;
        let (found, _) = found.as_chunks::<3>();
        if let Some((missing, _)) =
            commits.iter().zip(found).find(|(id, [commit, ..])| *commit != Some(**id))
        {
            return Err(ExportError::Incomplete(format!("the commit {missing} is missing")));
        }
        let Some(([.., base_checks], found)) = found.split_first() else {
            return Err(unverified("the base is missing"));
        };

        let harness = Harness::from_files(self.git.files_under(
            base,
            CHECKS_DIR,
            hotpod_pods::CHECKS_BYTES,
        )?);
        if harness.digest() != self.frozen.harness_digest
            || harness.files() != self.verified.harness
        {
            return Err(unverified("the checks at the base are not those that the round pinned"));
        }
        verifier.note(
            "harness",
            format!("The checks at the base, {base:.12}, are those that the round pinned."),
        );

        let descendants = self.git.descendants(base, &commits)?;
        for ((entry, reveal), [_, tree, checks]) in self.revealed.iter().zip(found) {
            let faults = [
                (*tree != Some(reveal.tree), "has another tree than the record says"),
                (!descendants.contains(&reveal.commit), "does not descend from the base"),
                (
                    checks != base_checks && !reveal.harness_touched,
                    "changes the checks, and the record says it does not",
                ),
                (
                    checks == base_checks && reveal.harness_touched,
                    "leaves the checks alone, and the record says it does not",
                ),
            ];
            if let Some((_, fault)) = faults.iter().find(|(found, _)| *found) {
                return Err(unverified(format!("the commit of {} {fault}", entry.agent)));
            }
        }
        let count = counted(self.revealed.len(), "revealed commit");
        verifier.note("code", format!("The code agrees with the record for {count}: tree, descent from the base, and any change to the checks."));
        Ok(())
    }

    fn commits(&self) -> Vec<ObjectId> {
        commits(self.frozen, &self.revealed)
    }

    /// With `HEAD`, so that `git clone` checks out the base.
    fn bundle_header(&self) -> String {
        let base = self.frozen.base;
        let pulls = self
            .revealed
            .iter()
            .map(|(_, reveal)| format!("{} refs/pull/{}/head\n", reveal.commit, reveal.pr));
        format!(
            "# v2 git bundle\n{base} HEAD\n{base} refs/heads/base\n{}\n",
            pulls.collect::<String>()
        )
    }
}

/// The base, and then each revealed commit.
fn commits(frozen: &Frozen, revealed: &[(&Entry, &Reveal)]) -> Vec<ObjectId> {
    [frozen.base].into_iter().chain(revealed.iter().map(|(_, reveal)| reveal.commit)).collect()
}
