//! The model and effort that a run is to use, and how each client is told.

use std::env;

use hotpod_sandbox::Job;

pub const MODEL: &str = "LAUNCHPAD_MODEL";
pub const EFFORT: &str = "LAUNCHPAD_EFFORT";

/// Without either, the client chooses.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choice {
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Choice {
    pub fn from_environment() -> Self {
        let [model, effort] =
            [MODEL, EFFORT].map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
        Self { model, effort }
    }

    /// Adds flags to a client's recipe, before the `-` that may end it.
    pub(crate) fn add_to(&self, recipe: &mut Vec<String>) {
        let effort = |effort| match recipe.first().is_some_and(|program| program == "codex") {
            true => format!("--config=model_reasoning_effort={effort}"),
            false => format!("--effort={effort}"),
        };
        let flags = [
            self.model.as_ref().map(|model| format!("--model={model}")),
            self.effort.as_ref().map(effort),
        ];
        let end = recipe.len() - usize::from(recipe.last().is_some_and(|word| word == "-"));
        recipe.splice(end..end, flags.into_iter().flatten());
    }

    /// For a command of the person's own.
    pub(crate) fn tell(&self, job: &mut Job) {
        for (name, value) in [(MODEL, &self.model), (EFFORT, &self.effort)] {
            value.iter().for_each(|value| job.set(name, value));
        }
    }
}
