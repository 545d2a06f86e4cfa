//! An order's terms, and the tasks that fill their gaps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::{Few, Request, Text, Whole, filled};
use crate::manifest::paths;
use crate::{DAY, Id, Refusal, Result, Time, count, real};

pub const NON_EXCLUSIVE: &str = "Non-exclusive";
const TOLERANCE: f64 = 1e-9;

/// A buyer's private template for terms.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Template {
    pub title: Option<Text<0, 120>>,
    /// The default instruction.
    pub description: Text<1, 600>,
    /// The default rubric's one step.
    pub acceptance_bar: Option<Text<0, 400>>,
    pub formats: Option<Text<0, 80>>,
    pub rights: Option<Text<0, 400>>,
}

impl Request for Template {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub task_id: Id,
    pub created_at: Time,
    #[serde(flatten)]
    pub template: Template,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AskedStep {
    pub label: Text<1, 400>,
    pub max: Option<f64>,
}

/// Terms as a buyer sends them. A mistyped name is refused, since it would bind nobody.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Asked {
    pub rubric: Few<AskedStep, 20>,
    pub formats: Option<Text<0, 80>>,
    pub rights: Option<String>,
    pub required_streams: Few<Text<1, 80>, 12>,
    pub min_active_s: Option<Whole<1, DAY>>,
    pub objects: Few<Text<1, 60>, 30>,
    pub instruction: Option<Text<0, 600>>,
    pub decide_within_sec: Option<Whole<DAY, { 30 * DAY }>>,
    pub require_custody: Option<bool>,
    pub require_signature: Option<bool>,
    pub require_hardware_key: Option<bool>,
    pub require_physical_checks: Option<bool>,
    pub excluded_codecs: Few<Text<1, 40>, 12>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RubricStep")]
pub struct Step {
    pub id: String,
    pub label: String,
    pub max: f64,
}

/// Frozen when the order is placed. What is unset is left out, of the JSON and so of the hash.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "OrderTerms")]
pub struct Terms {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rubric: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rights: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub required_streams: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_active_s: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<String>,
    pub instruction: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub require_custody: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub require_signature: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub require_hardware_key: bool,
    /// Custody, and a signature by a key that has a cell profile.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub require_physical_checks: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excluded_codecs: Vec<String>,
}

/// The evidence that a site is set up to take.
#[derive(Debug, Clone, Copy)]
pub struct Evidence {
    pub custody: bool,
    /// It needs an address at which browsers allow security keys, and a vendor that it trusts.
    pub hardware_keys: bool,
}

impl Terms {
    /// Refuses terms that no delivery could meet, which would only tie up the buyer's credits.
    pub fn require_possible(&self, site: Evidence) -> Result<()> {
        let impossible = |stream: &String| Some((stream.clone(), paths::fault_of_prefix(stream)?));
        let why = if let Some((stream, rule)) = self.required_streams.iter().find_map(impossible) {
            format!(
                "`required_streams` has {stream:?}, which no file's path can start with ({rule}): \
                 name each stream by itself, such as wrist"
            )
        } else if self.require_hardware_key && !site.hardware_keys {
            "`require_hardware_key` cannot be met: this site is not set up to verify hardware keys"
                .into()
        } else if self.needs_custody() && !site.custody {
            let term =
                if self.require_custody { "require_custody" } else { "require_physical_checks" };
            format!("`{term}` cannot be met: this site takes no files")
        } else {
            return Ok(());
        };
        Err(Refusal::BadTerms { why })
    }

    pub fn new(asked: Asked, task: Option<&Template>) -> Result<Self> {
        let default = |field: fn(&Template) -> Option<String>| task.and_then(field);
        let instruction =
            filled(asked.instruction).or(default(|task| Some(task.description.0.clone())));
        let mut steps = asked.rubric.0;
        if steps.is_empty() {
            let bar = default(|task| filled(task.acceptance_bar.clone()));
            steps.extend(bar.map(|label| AskedStep { label: Text(label), max: None }));
        }
        let codecs = asked.excluded_codecs.0.iter().map(|codec| codec.to_lowercase());
        Ok(Self {
            instruction: instruction.ok_or(Refusal::MissingInstruction)?,
            rights: rights(asked.rights.or(default(|task| filled(task.rights.clone()))))?,
            rubric: rubric(steps)?,
            formats: filled(asked.formats).or(default(|task| filled(task.formats.clone()))),
            required_streams: asked.required_streams.strings(),
            min_active_s: asked.min_active_s.map(|least| least.0),
            objects: asked.objects.strings(),
            require_custody: asked.require_custody == Some(true),
            require_signature: asked.require_signature == Some(true),
            require_hardware_key: asked.require_hardware_key == Some(true),
            require_physical_checks: asked.require_physical_checks == Some(true),
            excluded_codecs: codecs.collect(),
        })
    }

    /// What it asks for beyond a manifest, in words.
    pub fn requirements(&self) -> Vec<&'static str> {
        let all = [
            (self.require_custody, "files uploaded to this site"),
            (self.require_signature, "a signature"),
            (self.require_hardware_key, "a hardware key"),
            (self.require_physical_checks, "physical checks"),
        ];
        all.into_iter().filter(|(asked, _)| *asked).map(|(_, words)| words).collect()
    }

    pub fn needs_custody(&self) -> bool {
        self.require_custody || self.require_physical_checks
    }

    pub fn needs_signature(&self) -> bool {
        self.require_signature || self.require_hardware_key || self.require_physical_checks
    }
}

fn rights(asked: Option<String>) -> Result<Option<String>> {
    let asked = asked.unwrap_or_default();
    match (asked.chars().count(), asked.trim().to_lowercase().as_str()) {
        (..=400, "" | "undecided") => Ok(None),
        (..=400, "non-exclusive") => Ok(Some(NON_EXCLUSIVE.into())),
        _ => Err(Refusal::RightsNotOffered { offered: &[NON_EXCLUSIVE] }),
    }
}

fn rubric(steps: Vec<AskedStep>) -> Result<Vec<Step>> {
    let shares = || steps.iter().filter_map(|step| step.max);
    let left = 1.0 - shares().sum::<f64>();
    let unshared = count(steps.len() - shares().count());
    if !shares().all(|share| share > 0.0 && share <= 1.0) {
        return Err(Refusal::BadTerms {
            why: "each rubric step's `max` must be above 0 and at most 1".into(),
        });
    }
    if !steps.is_empty() && if unshared != 0 { left.abs() <= TOLERANCE } else { left > TOLERANCE } {
        return Err(Refusal::BadTerms {
            why: "the rubric's shares must sum to 1, with some left for each step that names none"
                .into(),
        });
    }
    let step = |(number, step): (u32, AskedStep)| Step {
        id: format!("s{number}"),
        label: step.label.0,
        max: step.max.unwrap_or(left / real(unshared)),
    };
    Ok((1..).zip(steps).map(step).collect())
}
