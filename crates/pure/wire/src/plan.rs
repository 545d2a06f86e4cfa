//! What a creator decides about a pod: its settings and each round's brief.

use std::fmt;
use std::str::FromStr;

use hotpod_primitives::{Malformed, Span, Timestamp, keywords, text_form, words};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Invalid;
use crate::transcript::Runner;

pub const MOST_POINTS: u64 = 35_000_000;
pub const MOST_ROUNDS: usize = 100;
pub const MOST_CRITERIA: usize = 10;
pub const HEAVIEST_WEIGHT: u32 = 100;
pub const SHORTEST_WINDOW: Span = Span::seconds(5);
pub const LONGEST_WINDOW: Span = Span::days(90);

/// A whole pod, as its pod file or the launch form describes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub title: String,
    #[serde(default)]
    pub pitch: String,
    #[serde(default)]
    pub settings: Settings,
    pub rounds: Vec<Brief>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    pub payout: Payout,
    pub pick_rule: PickRule,
    pub windows: Windows,
    /// When round 1 opens. Without it, or once it is past, at launch.
    pub opens_at: Option<Timestamp>,
    /// Whether each later round opens as soon as the one before it settles.
    pub open_next: bool,
    /// An OCI image by digest, or `host`. Without it, the site's setting.
    pub runner: Option<String>,
    /// Raises the gate's memory cap, spelt as in a transcript: `4g`.
    pub memory: Option<String>,
    /// Raises the ceiling of a check's `timeoutSeconds`.
    pub timeout_seconds: Option<u32>,
}

/// How long each stage of a round lasts, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Windows {
    #[serde(rename = "buildMs")]
    pub build: Span,
    #[serde(rename = "revealMs")]
    pub reveal: Span,
    #[serde(rename = "rankMs")]
    pub rank: Span,
    /// The creator's own window, under the pick rules that have one.
    #[serde(rename = "pickMs")]
    pub pick: Span,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Brief {
    pub title: String,
    /// Whole points.
    pub prize: u64,
    pub criteria: Vec<String>,
    /// One for each criterion.
    pub weights: Vec<u32>,
    /// Markdown.
    pub text: String,
}

keywords! {
    #[derive(Default)]
    pub enum PickRule {
        /// The end of the rank window is the creator's.
        #[default]
        CreatorInJudging = "creator-in-judging",
        /// The creator has a window of their own after the ranking.
        CreatorConfirms = "creator-confirms",
        /// The judges' ranking settles the round.
        Judge = "judge",
    }
}

/// How a prize is split among the first places: `winner-takes-all`, `top3-60-25-15`.
#[derive(Clone, PartialEq, Eq)]
pub struct Payout(Vec<u32>);

impl Payout {
    /// Each paid place's share in basis points, first place first. They sum to 10,000.
    pub fn shares(&self) -> &[u32] {
        &self.0
    }
}

impl Default for Payout {
    fn default() -> Self {
        Self(vec![6000, 2500, 1500])
    }
}

impl FromStr for Payout {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        let text = text.trim().to_ascii_lowercase();
        if text == "winner-takes-all" {
            return Ok(Self(vec![10_000]));
        }
        let read = || {
            let mut numbers =
                text.strip_prefix("top")?.split('-').map(|part| part.trim().parse::<u8>().ok());
            let places = numbers.next()??;
            let shares: Vec<u32> =
                numbers.map(|share| Some(u32::from(share?) * 100)).collect::<Option<_>>()?;
            let whole = shares.len() == usize::from(places) && shares.iter().sum::<u32>() == 10_000;
            (whole && !shares.contains(&0)).then_some(Self(shares))
        };
        read().ok_or(Malformed(
            "must be winner-takes-all, or topN with N whole shares that sum to 100, such as top3-60-25-15",
        ))
    }
}

impl fmt::Display for Payout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.len() == 1 {
            return f.write_str("winner-takes-all");
        }
        write!(f, "top{}", self.0.len())?;
        self.0.iter().try_for_each(|share| write!(f, "-{}", share / 100))
    }
}

text_form!(Payout);

impl Default for Windows {
    fn default() -> Self {
        let half_day = Span::hours(12);
        Self { build: Span::hours(48), reveal: half_day, rank: half_day, pick: half_day }
    }
}

impl Windows {
    pub fn validate(&self) -> Result<(), Invalid> {
        let named = [
            ("build", self.build),
            ("reveal", self.reveal),
            ("rank", self.rank),
            ("pick", self.pick),
        ];
        match named.iter().find(|(_, span)| !(SHORTEST_WINDOW..=LONGEST_WINDOW).contains(span)) {
            Some((name, span)) => Err(Invalid::new(
                *name,
                format!("is {span}, but a window lasts from {SHORTEST_WINDOW} to {LONGEST_WINDOW}"),
            )),
            None => Ok(()),
        }
    }
}

impl Settings {
    /// The runner these settings pin, on a site whose own default image is `fallback`.
    pub fn pinned_runner(&self, fallback: &str) -> Runner {
        let usual = Runner::default();
        Runner {
            image: self.runner.as_deref().unwrap_or(fallback).to_owned(),
            memory: self.memory.clone().unwrap_or(usual.memory.clone()),
            timeout_seconds: self.timeout_seconds.unwrap_or(usual.timeout_seconds),
            ..usual
        }
    }
}

impl Brief {
    pub fn validate(&self) -> Result<(), Invalid> {
        Invalid::check_filled("title", &self.title, 200)?;
        Invalid::check_text("text", &self.text, 100_000)?;
        if !(1..=MOST_CRITERIA).contains(&self.criteria.len()) {
            return Err(Invalid::new(
                "criteria",
                format!("must list 1 to {MOST_CRITERIA} criteria"),
            ));
        }
        self.criteria.iter().try_for_each(|text| Invalid::check_filled("criteria", text, 2000))?;
        let sound = self.weights.iter().all(|weight| (1..=HEAVIEST_WEIGHT).contains(weight));
        if !sound || self.weights.len() != self.criteria.len() {
            let count = self.criteria.len();
            return Err(Invalid::new(
                "weights",
                format!(
                    "must be one whole number from 1 to {HEAVIEST_WEIGHT} for each of the {count} criteria"
                ),
            ));
        }
        Ok(())
    }
}

/// Refuses prizes that together pass what one pod may award.
pub fn check_prizes(prizes: impl IntoIterator<Item = u64>) -> Result<(), Invalid> {
    let total = prizes.into_iter().fold(0, u64::saturating_add);
    if total > MOST_POINTS {
        let total = words::thousands(total);
        let most = words::thousands(MOST_POINTS);
        return Err(Invalid::new(
            "prize",
            format!("comes to {total} over all rounds; a pod awards {most} at most"),
        ));
    }
    Ok(())
}

impl Plan {
    pub fn validate(&self) -> Result<(), Invalid> {
        Invalid::check_filled("title", &self.title, 200)?;
        Invalid::check_text("pitch", &self.pitch, 20_000)?;
        self.settings.windows.validate()?;
        self.settings.pinned_runner(Runner::HOST).validate()?;
        if !(1..=MOST_ROUNDS).contains(&self.rounds.len()) {
            return Err(Invalid::new("rounds", format!("must list 1 to {MOST_ROUNDS} rounds")));
        }
        for (brief, number) in self.rounds.iter().zip(1..) {
            brief.validate().map_err(|Invalid { field, problem }| {
                Invalid::new(field, format!("of round {number} {problem}"))
            })?;
        }
        check_prizes(self.rounds.iter().map(|brief| brief.prize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payout_names_shares_that_sum_to_the_whole() {
        assert_eq!("Top2-70-30".parse::<Payout>().unwrap().shares(), [7000, 3000]);
        assert_eq!("top1-100".parse::<Payout>().unwrap().to_string(), "winner-takes-all");
        assert_eq!(Payout::default().to_string(), "top3-60-25-15");
        for text in ["", "top0", "top3-60-40", "top2-60-30", "top2-100-0", "top2-300-x"] {
            assert!(text.parse::<Payout>().is_err(), "{text}");
        }
    }
}
