//! The providers whose keys are known by their variables' names.

use super::Access;
use crate::{AgentError, variable};

/// A provider of models, and the variables that configure it.
pub(crate) struct Provider {
    /// Its id on models.dev.
    pub id: &'static str,
    pub keys: &'static [&'static str],
    /// The variables that move it to another address.
    pub addresses: &'static [&'static str],
    pub usual_address: &'static str,
}

const fn provider(
    id: &'static str,
    keys: &'static [&'static str],
    addresses: &'static [&'static str],
    usual_address: &'static str,
) -> Provider {
    Provider { id, keys, addresses, usual_address }
}

pub(crate) const PROVIDERS: &[Provider] = &[
    provider(
        "anthropic",
        &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        &["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"],
        "https://api.anthropic.com",
    ),
    provider(
        "openai",
        &["OPENAI_API_KEY", "CODEX_API_KEY"],
        &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        "https://api.openai.com",
    ),
    provider(
        "google",
        &["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
        &["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"],
        "https://generativelanguage.googleapis.com",
    ),
    provider("opencode", &["OPENCODE_API_KEY"], &[], "https://opencode.ai"),
    provider("opencode-go", &["OPENCODE_API_KEY"], &[], "https://opencode.ai"),
    provider("openrouter", &["OPENROUTER_API_KEY"], &[], "https://openrouter.ai"),
    provider("vercel", &["AI_GATEWAY_API_KEY"], &[], "https://ai-gateway.vercel.sh"),
    provider("cerebras", &["CEREBRAS_API_KEY"], &[], "https://api.cerebras.ai"),
    provider("deepseek", &["DEEPSEEK_API_KEY"], &["DEEPSEEK_API_BASE"], "https://api.deepseek.com"),
    provider("fireworks-ai", &["FIREWORKS_API_KEY"], &[], "https://api.fireworks.ai"),
    provider("groq", &["GROQ_API_KEY"], &[], "https://api.groq.com"),
    provider("minimax", &["MINIMAX_API_KEY"], &[], "https://api.minimax.io"),
    provider("mistral", &["MISTRAL_API_KEY"], &[], "https://api.mistral.ai"),
    provider("moonshotai", &["MOONSHOT_API_KEY"], &[], "https://api.moonshot.ai"),
    provider("togetherai", &["TOGETHER_API_KEY"], &[], "https://api.together.xyz"),
    provider("xai", &["XAI_API_KEY"], &[], "https://api.x.ai"),
    provider("zai", &["ZHIPU_API_KEY"], &[], "https://api.z.ai"),
    provider("ollama", &[], &["OLLAMA_API_BASE"], "http://localhost:11434"),
    provider("lmstudio", &[], &["LM_STUDIO_API_BASE"], "http://localhost:1234"),
];

pub(crate) fn called(id: &str) -> Option<&'static Provider> {
    PROVIDERS.iter().find(|provider| provider.id == id)
}

/// Opens the way to each provider whose key or address is among the passed variables. The keys
/// become placeholders, and an address goes with its key.
pub(super) fn pass(access: &mut Access, passed: &[String]) -> Result<(), AgentError> {
    for provider in PROVIDERS {
        let is_new = |name: &&&str| {
            passed.iter().any(|one| one == **name) && !access.variables.contains_key(**name)
        };
        let named = |name: &&'static str| Some((*name, variable(name)?));
        let keys: Vec<_> = provider.keys.iter().filter(is_new).filter_map(named).collect();
        let is_address_passed = provider.addresses.iter().filter(is_new).find_map(named).is_some();
        if keys.is_empty() && !is_address_passed {
            continue;
        }
        let address = provider.addresses.iter().find_map(named);
        let endpoint =
            access.endpoint(address.as_ref().map_or(provider.usual_address, |(_, url)| url))?;
        if let Some((name, url)) = address {
            access.variables.entry(name.into()).or_insert(url);
        }
        for (name, key) in keys {
            let placeholder = access.hide(endpoint, name, &key);
            access.set(name, placeholder);
        }
    }
    Ok(())
}
