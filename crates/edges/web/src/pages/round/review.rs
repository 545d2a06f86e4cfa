//! An entry's evidence: why it is out, who flagged it, each test's result, and what each judge said.

use std::sync::Arc;

use hotpod_app::require_reader;
use hotpod_wire::judge::TOP_SCORE;
use hotpod_wire::review::{EntryReview, JudgeReview, TestReview};
use hotpod_wire::transcript::{GateResult, TestStatus, TestSummary};

use super::Shown;
use crate::pages::prelude::*;

/// How many tests a page lists, over all its entries, before it points to each entry's own page.
const TESTS_A_PAGE: usize = 2000;
const LONGEST_CRITERION_NAME: usize = 48;

/// What the judges score.
#[derive(Clone, Copy)]
pub struct Rubric<'a> {
    pub criteria: &'a [String],
    pub weights: &'a [u32],
}

impl Rubric<'_> {
    pub fn out_of(self) -> u32 {
        hotpod_judging::out_of(self.weights)
    }
}

/// How much of a review a page shows.
#[derive(Clone, Copy)]
pub struct Detail {
    tests: usize,
    unfolded: bool,
}

impl Detail {
    /// For an entry's own page.
    pub const WHOLE: Self = Self { tests: usize::MAX, unfolded: true };

    /// For the entry at `index` among `count`.
    pub fn among(index: usize, count: usize) -> Self {
        Self { tests: TESTS_A_PAGE / count.max(1), unfolded: index < 3 }
    }
}

/// Every entry's review, if the reader may see them.
pub async fn all(visit: &Visit<'_>, shown: &Shown) -> Result<Arc<Vec<EntryReview>>> {
    let reader = visit.account().ok();
    require_reader(&shown.round, reader)?;
    let round = shown.round.reference();
    let make = async || {
        let reviews = visit.app.reviews(reader, round.clone()).await?;
        let bytes = serde_json::to_vec(&reviews).map_err(Failure::bug)?.len();
        Ok((reviews, bytes))
    };
    visit.cache.get(format!("reviews {round}"), shown.version, make).await
}

pub fn show(review: &EntryReview, rubric: Rubric, detail: Detail) -> Markup {
    html! {
        @if let Some(why) = &review.out { p.notice.plain { strong { "Out of the running: " } (why) "." } }
        @for judge in &review.judges { @if let Some(why) = &judge.flag {
            p.notice.bad { strong { (judge.judge) " flagged it: " } span.said { (why) } }
        } }
        @if let Some(run) = &review.verifier_run { p { "A verifier's re-run, which overrules the judges', " (run.in_words()) "." } }
        @if let Some(own_run) = &review.own_run { (tests(review, own_run, detail)) }
        @if !review.judges.is_empty() { details open[detail.unfolded] {
            summary { "What the judges said" }
            div.pair { @for one in &review.judges { (judge(one, rubric)) } }
        } }
    }
}

fn tests(review: &EntryReview, own_run: &TestSummary, detail: Detail) -> Markup {
    let failed = review.tests.iter().filter(|test| test.has_failed()).count();
    let has_trouble = failed > 0 || own_run.result == GateResult::Fail;
    let unlisted = review.tests.len().saturating_sub(detail.tests);
    html! { details open[has_trouble && failed <= 20 && review.tests.len() <= 50] {
        summary {
            (counted(review.tests.len(), "test"))
            @if failed > 0 { " " (badge("bad", format!("{failed} failed"))) }
        }
        p.soft { "The entrant's own run " (own_run.in_words()) "." }
        @if !review.tests.is_empty() { ul.tests { @for one in review.tests.iter().take(detail.tests) { (test(one)) } } }
        @if unlisted > 0 { p.soft { "The entry's own page lists " (unlisted) " more." } }
    } }
}

fn test(test: &TestReview) -> Markup {
    let judges = |count: u32| counted(count.try_into().unwrap_or(0), "judge");
    html! { li {
        span { (hotpod_diff_view::spelled_out(&test.name)) }
        span {
            (match test.own_run {
                Some(TestStatus::Passed) => badge("good", "Entrant: passed"),
                Some(TestStatus::Failed) => badge("bad", "Entrant: failed"),
                Some(TestStatus::Skipped) => badge("plain", "Entrant: skipped"),
                None => badge("plain", "Entrant: not run"),
            })
            @if test.judges_passed > 0 { " " (badge("good", format!("{}: passed", judges(test.judges_passed)))) }
            @if test.judges_failed > 0 { " " (badge("bad", format!("{}: failed", judges(test.judges_failed)))) }
        }
    } }
}

/// The words before a criterion's colon, or else its start.
fn name_of(criterion: &str) -> String {
    let name = criterion.split(": ").next().unwrap_or(criterion);
    if name.chars().count() > LONGEST_CRITERION_NAME {
        format!("{name:.LONGEST_CRITERION_NAME$}…")
    } else {
        name.to_owned()
    }
}

fn judge(said: &JudgeReview, rubric: Rubric) -> Markup {
    let scored = rubric.criteria.iter().zip(rubric.weights).zip(&said.scores);
    html! { div.item {
        h3 { (said.judge) " " (badge("plain", format!("{} / {}", said.points, rubric.out_of()))) }
        @if said.rerun.result == GateResult::Fail {
            p { "This judge's re-run " (said.rerun.in_words()) ", which counts as a score of 0." }
            @if let Some(log) = &said.log { pre { (log) } }
        } @else {
            ul.scores { @for ((criterion, weight), score) in scored { li title=(criterion) {
                (name_of(criterion)) " " b { (score) } "/" (TOP_SCORE)
                @if *weight != 1 { " " small { "×" (weight) } }
            } } }
            dl { @for (name, text) in [("Works", &said.good), ("To fix", &said.fix), ("Why", &said.reason)] {
                @if !text.is_empty() { dt { (name) } dd.said { (text) } }
            } }
        }
    } }
}
