//! Finding pods by their words, and a finished round to show a newcomer.

use hotpod_primitives::{Login, RoundRef, Slug};
use hotpod_rounds::Round;
use hotpod_store::{Project, Tx, Viewer};
use hotpod_wire::project::Projects;

use crate::{App, Result};

const PODS_FOUND_A_PAGE: usize = 50;
const PODS_READ_AT_ONCE: usize = 200;
const MOST_WORDS: usize = 12;
/// How far back in the ledger to look for a round that can be shown.
const AWARDS_CONSIDERED: u8 = 30;

/// Which pods to list. The empty search finds them all.
#[derive(Debug, Clone)]
pub struct PodSearch {
    /// In lower case. The two databases fold different letters, so words are matched here.
    words: Vec<String>,
    creator: Option<Login>,
}

impl PodSearch {
    /// Pods with each word of `text` in their name, title, pitch, creator or current round's title.
    pub fn new(text: &str, creator: Option<Login>) -> Self {
        let words = text.split_whitespace().take(MOST_WORDS).map(str::to_lowercase).collect();
        Self { words, creator }
    }

    fn finds(&self, tx: &mut Tx, pod: &Project, round: &Round) -> Result<bool> {
        if self.creator.as_ref().is_some_and(|creator| *creator != pod.creator) {
            return Ok(false);
        }
        if self.words.is_empty() {
            return Ok(true);
        }
        let pitch = tx.pitch(&pod.slug)?;
        let parts =
            [pod.slug.as_str(), &pod.title, pod.creator.as_str(), &round.terms.title, &pitch];
        let text = parts.join("\n").to_lowercase();
        Ok(self.words.iter().all(|word| text.contains(word)))
    }
}

impl App {
    /// A page of the pods that `viewer` can see and `search` finds, in the order of their names.
    pub async fn search_pods(
        &self,
        viewer: Viewer,
        search: PodSearch,
        mut after: Option<Slug>,
    ) -> Result<Projects> {
        let found = self.store.scan(move |tx| -> Result<_> {
            let mut found = Vec::new();
            while found.len() <= PODS_FOUND_A_PAGE {
                let pods = tx.projects_after(&viewer, after.as_ref(), PODS_READ_AT_ONCE)?;
                let Some((last, _)) = pods.last() else { break };
                after = Some(last.slug.clone());
                for (pod, round) in pods {
                    if search.finds(tx, &pod, &round)? {
                        found.push((pod, round));
                    }
                }
            }
            Ok(found)
        });
        Ok(self.page_of(found.await?, PODS_FOUND_A_PAGE))
    }

    /// The round with a winner that most recently paid into the public ledger, of those that `viewer` can see.
    pub async fn latest_won_round(&self, viewer: Viewer) -> Result<Option<RoundRef>> {
        let found = self.store.read(move |tx| -> Result<_> {
            let start = tx.ledger_head()?.length.saturating_sub(AWARDS_CONSIDERED.into());
            for link in tx.ledger_after(start, None, None, AWARDS_CONSIDERED.into())?.iter().rev() {
                let reference = &link.body.cause.award().round;
                let is_won = tx.round(reference)?.is_some_and(|round| round.winner().is_some());
                if is_won && tx.can_see(&viewer, &reference.project)? {
                    return Ok(Some(reference.clone()));
                }
            }
            Ok(None)
        });
        found.await
    }
}
