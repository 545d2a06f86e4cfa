//! The lists of runs: `/runs`, `/shipped` and `/history`.

use super::run::RunFacts;
use super::{Counts, Spent, Viewpoint};
use crate::asked::{Order, Sort};
use crate::{Outcome, Run, Standing, answers, count, minutes};

answers! {
    pub struct Runs { rows: Vec<RunsRow>, limit: Option<u32>, }
    pub struct RunsRow { #[serde(flatten)] figures: RunFigures, ticket_url: Option<String>, }

    pub struct RunFigures {
        run: i64,
        ticket: String,
        actual_min: Option<f64>,
        agent_min: Option<f64>,
        verify_min: Option<f64>,
        wall_min: f64,
        estimate_min: Option<f64>,
        ratio: Option<f64>,
        rounds: u32,
        outcome: Option<Outcome>,
        result: &'static str,
        host: String,
        ended_ms: Option<i64>,
        merge_sha: Option<String>,
    }

    pub struct Shipped { rows: Vec<ShippedRow>, next_before: Option<i64>, limit: u32, }

    pub struct ShippedRow {
        id: i64,
        ticket: String,
        ticket_url: Option<String>,
        title: String,
        rounds: u32,
        findings: u32,
        started_ms: i64,
        ended_ms: i64,
        actual_min: Option<f64>,
        #[serde(flatten)]
        spent: Spent,
        wall_min: f64,
        run_count: u32,
        turn_count: u32,
        estimate_min: Option<f64>,
        merge_sha: Option<String>,
        commit_url: Option<String>,
        pr_url: Option<String>,
        host: String,
        outcome: Option<Outcome>,
        outcome_reason: Option<String>,
    }

    pub struct History {
        rows: Vec<HistoryRow>,
        since: i64,
        until: Option<i64>,
        limit: u32,
        offset: i64,
        sort: Sort,
        order: Order,
        truncated: bool,
        total: u32,
        counts: HistoryCounts,
        /// How many runs `state=continued` finds. They are in none of the groups of `counts.state`.
        continued: u32,
        implementers: Vec<String>,
        now: i64,
    }

    pub struct HistoryCounts { state: Counts, failure: Counts, implementer: Counts, }

    pub struct HistoryRow {
        #[serde(flatten)]
        facts: RunFacts,
        estimate_ms: Option<i64>,
        rounds: u32,
        findings: u32,
        additions: Option<u32>,
        deletions: Option<u32>,
        resumed_as: Option<i64>,
        implementer: Option<String>,
        so_far: SoFar,
    }

    /// A ticket's runs, up to and including one.
    pub struct SoFar {
        /// One, and one more for each run that failed or was aborted before it.
        tries: u32,
        rounds: u32,
        elapsed_ms: i64,
    }
}

impl RunFigures {
    pub fn of(run: &Run, viewpoint: Viewpoint) -> Self {
        let spent = Spent::over([run], viewpoint.now);
        let estimate_min = run.spec.estimate_min.map(f64::from);
        let actual_min = spent.working_ms.map(minutes);
        Self {
            run: run.id,
            ticket: run.key.clone(),
            actual_min,
            agent_min: spent.agent_ms.map(minutes),
            verify_min: spent.verify_ms.map(minutes),
            wall_min: minutes(run.elapsed_ms(viewpoint.now)),
            estimate_min,
            ratio: actual_min.zip(estimate_min).map(|(actual, estimate)| actual / estimate),
            rounds: run.round_count(),
            outcome: run.outcome,
            result: run.result(),
            host: viewpoint.host.into(),
            ended_ms: run.ended_ms,
            merge_sha: run.merge_text(),
        }
    }
}

impl ShippedRow {
    /// `chain` ends with the run that closed it.
    pub fn of(
        chain: &[Run],
        title: String,
        commit_url: Option<String>,
        viewpoint: Viewpoint,
    ) -> Option<Self> {
        let run = chain.last()?;
        let started_ms = chain.first()?.started_ms;
        let spent = Spent::over(chain, viewpoint.now);
        Some(Self {
            id: run.id,
            ticket: run.key.clone(),
            ticket_url: None,
            title,
            rounds: chain.iter().map(Run::round_count).sum(),
            findings: chain.iter().map(Run::finding_count).sum(),
            started_ms,
            ended_ms: run.ended_ms?,
            actual_min: spent.working_ms.map(minutes),
            spent,
            wall_min: minutes(run.ended_ms? - started_ms),
            run_count: count(chain.len()),
            turn_count: chain.iter().map(|run| run.turn_count).sum(),
            estimate_min: run.spec.estimate_min.map(f64::from),
            merge_sha: run.merge_text(),
            commit_url,
            pr_url: viewpoint.pr_url(run),
            host: viewpoint.host.into(),
            outcome: run.outcome,
            outcome_reason: run.short_reason(),
        })
    }
}

impl HistoryRow {
    /// `earlier` are the ticket's runs before it.
    pub fn of(
        run: &Run,
        earlier: &[Run],
        title: &str,
        commit_url: Option<String>,
        viewpoint: Viewpoint,
    ) -> Self {
        let setbacks = earlier.iter().filter(|run| run.standing() != Standing::Continued);
        let so_far = SoFar {
            tries: count(setbacks.count() + 1),
            rounds: earlier.iter().chain([run]).map(Run::round_count).sum(),
            elapsed_ms: run.ended_ms.unwrap_or(viewpoint.now)
                - earlier.first().unwrap_or(run).started_ms,
        };
        let size = run.work.pull.as_ref().map(|pull| pull.size);
        Self {
            facts: RunFacts::of(run, title, commit_url, viewpoint),
            estimate_ms: run.estimate_ms(),
            rounds: run.round_count(),
            findings: run.finding_count(),
            additions: size.map(|size| size.additions),
            deletions: size.map(|size| size.deletions),
            resumed_as: run.continued_by.filter(|_| run.outcome == Some(Outcome::Paused)),
            implementer: run.implementer.clone(),
            so_far,
        }
    }
}

/// Where an origin shows a commit, up to its id. A remote of any other shape has no such page.
pub fn commit_pages(origin: &str) -> Option<String> {
    let (host, path) = match origin.strip_prefix("https://") {
        Some(rest) => rest.split_once('/')?,
        None => origin.strip_prefix("git@")?.split_once(':')?,
    };
    let path = path.trim_end_matches('/');
    let (owner, repository) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
    let is_plain = |part: &&str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    [host, owner, repository]
        .iter()
        .all(is_plain)
        .then(|| format!("https://{host}/{owner}/{repository}/commit/"))
}
