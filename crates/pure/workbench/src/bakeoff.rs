//! A ticket's bake-off: its entries, the labels that judges see, and the tally. The rules are a round's.

use std::collections::BTreeMap;

use hotpod_judging::{Verdict, labels, points, tally_sheets};
use hotpod_primitives::{AgentId, ObjectId, Salt};
use hotpod_wire::judge::Score;

use crate::review::Reply;
use crate::scout::asked::IMPLEMENTER;
use crate::spec::Spec;
use crate::{Run, Size, count, cut, shapes};

const MOST_ENTRIES: usize = 8;

shapes! {
    pub struct ContestEntry {
        /// Its place on the ticket's `Bake-off:` line, from 1.
        n: u32,
        profile: String,
        branch: String,
        #[schemars(with = "String")]
        commit: ObjectId,
        size: Size,
        reply: Reply,
        /// Why it did not go before the judges.
        failure: Option<String>,
        /// `ranked` or `disqualified`, once it has been judged.
        verdict: Option<String>,
        rank: Option<u32>,
        /// The judges' median.
        points: Option<f64>,
    }

    /// One judge's words on one entry.
    pub struct Scored {
        entry: u32,
        label: String,
        scores: Vec<u32>,
        points: u32,
        good: String,
        fix: String,
        reason: String,
        flag: Option<String>,
    }

    pub struct Sheet {
        judge: String,
        scores: Vec<Scored>,
        /// Why it has no scores.
        error: Option<String>,
    }

    #[derive(Default)]
    pub struct Bakeoff {
        entries: Vec<ContestEntry>,
        sheets: Vec<Sheet>,
        /// The most points that a judge can give.
        out_of: u32,
        winner: Option<u32>,
    }
}

/// The profiles on a `Bake-off:` line. One that is named twice enters twice.
pub(crate) fn entrants(
    line: Option<&str>,
    profiles: &[String],
    problems: &mut Vec<String>,
) -> Vec<String> {
    let Some(line) = line else { return vec![] };
    let names = line
        .split([',', ' ', '\t'])
        .map(|name| name.trim_matches('`'))
        .filter(|name| !["", "and", "vs"].contains(name));
    let names: Vec<String> = names.take(MOST_ENTRIES + 1).map(String::from).collect();
    if !(2..=MOST_ENTRIES).contains(&names.len()) {
        problems
            .push(format!("`Bake-off:` takes 2 to {MOST_ENTRIES} profiles, with commas between"));
    }
    let unknown = names.iter().filter(|name| *name != IMPLEMENTER && !profiles.contains(name));
    problems.extend(unknown.map(|name| {
        format!(
            "the bake-off's `{}` is neither `{IMPLEMENTER}` nor in [agents.implementer_profiles]",
            cut(name, 100)
        )
    }));
    names
}

/// What judges score: the ticket's criteria, and last the quality of the change.
pub fn criteria(spec: &Spec) -> Vec<String> {
    let quality = "The change is correct, plain, well tested, and no larger than it must be";
    spec.criteria.iter().map(|one| one.text.clone()).chain([quality.into()]).collect()
}

/// One for each of [`criteria`].
pub fn weights(spec: &Spec) -> Vec<u32> {
    vec![1; spec.criteria.len() + 1]
}

fn agent(n: u32) -> AgentId {
    AgentId::from_random([u8::try_from(n).unwrap_or(u8::MAX); 16])
}

impl Run {
    /// The profile that implements it: the bake-off's winner, once there is one.
    pub fn profile(&self) -> Option<&str> {
        let winner = self.work.bakeoff.as_ref().and_then(Bakeoff::winning);
        winner.map(|entry| entry.profile.as_str()).or(self.spec.implementer.as_deref())
    }
}

impl Sheet {
    fn score_of(&self, entry: u32) -> Option<Score> {
        let Scored { scores, good, fix, reason, flag, .. } =
            self.scores.iter().find(|scored| scored.entry == entry)?.clone();
        Some(Score { scores, good, fix, reason, flag })
    }

    /// A judge's scores by label, as scores of the entries that it was `dealt`.
    pub fn scores(
        mut read: BTreeMap<String, Score>,
        dealt: &[(String, &ContestEntry)],
        weights: &[u32],
    ) -> Vec<Scored> {
        let scored = dealt.iter().filter_map(|(label, entry)| {
            let score = read.remove(label)?;
            let points = points(weights, &score).ok()?;
            let good = score.good;
            let fix = score.fix;
            let reason = score.reason;
            let flag = score.flag;
            Some(Scored {
                entry: entry.n,
                label: label.clone(),
                scores: score.scores,
                points,
                good,
                fix,
                reason,
                flag,
            })
        });
        scored.collect()
    }
}

impl Bakeoff {
    pub fn passing(&self) -> impl Iterator<Item = &ContestEntry> {
        self.entries.iter().filter(|entry| entry.failure.is_none())
    }

    pub fn winning(&self) -> Option<&ContestEntry> {
        self.entries.iter().find(|entry| Some(entry.n) == self.winner)
    }

    /// The passing entries under their labels, in an order of this judge's own.
    pub fn dealt(&self, seed: &Salt, judge: usize) -> Vec<(String, &ContestEntry)> {
        let login = format!("judge-{judge}").parse();
        login
            .map(|login| {
                labels::shuffle(seed, &login, self.passing().collect(), |entry| agent(entry.n))
            })
            .unwrap_or_default()
    }

    /// As `launchpad bakeoff` tallies: by median points, then mean points, then the smaller change.
    pub fn tally(&mut self, sheets: Vec<Sheet>, weights: &[u32]) {
        let mut order: Vec<_> = self.passing().collect();
        order.sort_by_key(|entry| {
            (entry.size.additions.saturating_add(entry.size.deletions), entry.n)
        });
        let order: Vec<_> = order.iter().map(|entry| entry.n).collect();
        let whole = |sheet: &Sheet| order.iter().map(|n| sheet.score_of(*n)).collect();
        let complete: Vec<Vec<Score>> = sheets.iter().filter_map(whole).collect();
        let complete: Vec<Vec<_>> = complete.iter().map(|sheet| sheet.iter().collect()).collect();
        for scored in tally_sheets(&complete, weights).unwrap_or_default() {
            let n = order.get(scored.entry);
            if let Some(entry) = self.entries.iter_mut().find(|entry| Some(&entry.n) == n) {
                let verdict =
                    if scored.rank.is_some() { Verdict::Ranked } else { Verdict::Disqualified };
                entry.verdict = Some(verdict.to_string());
                entry.rank = scored.rank;
                entry.points = scored.points.map(|median| f64::from(median.doubled) / 2.0);
            }
        }
        self.winner = self.entries.iter().find(|entry| entry.rank == Some(1)).map(|entry| entry.n);
        self.sheets = sheets;
        self.out_of = hotpod_judging::out_of(weights);
    }

    pub(crate) fn summary(&self) -> String {
        let line = |entry: &ContestEntry| {
            let fate = match (&entry.failure, entry.points, &entry.verdict) {
                (Some(failure), ..) => failure.lines().next().unwrap_or_default().into(),
                (_, Some(points), _) => format!("{points} of {} points", self.out_of),
                (_, _, verdict) => verdict.clone().unwrap_or("passed".into()),
            };
            format!("\nEntry {} ({}): {fate}", entry.n, entry.profile)
        };
        let passed =
            format!("{} of {} entries passed.", count(self.passing().count()), self.entries.len());
        self.entries.iter().map(line).fold(passed, |all, line| all + &line)
    }
}
