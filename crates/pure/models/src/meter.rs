//! Reads an answer's token counts as it streams past, without keeping the answer.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::Tokens;

/// The longest event, or answer that is not a stream, that is read for its counts.
const LONGEST_MESSAGE_BYTES: usize = 16 << 20;
/// Where the APIs put a message's counts, and its model.
const USAGE: [&str; 5] =
    ["/usage", "/message/usage", "/response/usage", "/usageMetadata", "/response/usageMetadata"];
const MODEL: [&str; 5] =
    ["/model", "/message/model", "/response/model", "/modelVersion", "/response/modelVersion"];

/// What a meter found in one answer.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    /// What the provider itself says that the answer cost, as OpenRouter does.
    pub cost_usd: Option<f64>,
    /// The JSON of an error that came in the middle of a stream.
    pub error: Option<String>,
}

/// How an answer is split into messages.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Framing {
    ServerSentEvents,
    AwsEventStream,
    Whole,
}

/// Reads the token counts of one answer.
pub struct Meter {
    framing: Framing,
    /// The start of a message whose end has not come yet.
    waiting: Vec<u8>,
    reading: Reading,
}

impl Meter {
    pub fn new(content_type: &str) -> Self {
        let framing = if content_type.contains("amazon.eventstream") {
            Framing::AwsEventStream
        } else if content_type.contains("json") {
            Framing::Whole
        } else {
            // ChatGPT's streams come with no type at all.
            Framing::ServerSentEvents
        };
        Self { framing, waiting: Vec::new(), reading: Reading::default() }
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        match self.framing {
            Framing::Whole => self.waiting.extend(chunk),
            Framing::AwsEventStream => self.feed_frames(chunk),
            Framing::ServerSentEvents => {
                for part in chunk.split_inclusive(|byte| *byte == b'\n') {
                    self.waiting.extend(part);
                    if part.ends_with(b"\n") {
                        self.read_waiting();
                    }
                }
            }
        }
        if self.waiting.len() > LONGEST_MESSAGE_BYTES {
            self.waiting = Vec::new();
        }
    }

    /// All that was read, also of an answer that was cut off.
    pub fn finish(&mut self) -> Reading {
        self.read_waiting();
        std::mem::take(&mut self.reading)
    }

    fn read_waiting(&mut self) {
        let message = self.waiting.strip_prefix(b"data:").unwrap_or(&self.waiting);
        self.reading.read(message);
        self.waiting.clear();
    }

    /// Reads an AWS event stream. A frame is its length, its headers' length, a checksum, headers,
    /// a payload and a checksum.
    fn feed_frames(&mut self, chunk: &[u8]) {
        self.waiting.extend(chunk);
        let number = |bytes: &[u8], at: usize| {
            usize::try_from(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?)).ok()
        };
        let mut rest = self.waiting.as_slice();
        while let Some((length, headers)) = number(rest, 0).zip(number(rest, 4))
            && let Some((frame, later)) = rest.split_at_checked(length.max(16))
        {
            let payload = frame.get(12 + headers..frame.len() - 4).unwrap_or_default();
            let wrapper = serde_json::from_slice::<Value>(payload).unwrap_or_default();
            let inner = wrapper.get("bytes").and_then(Value::as_str);
            let inner = inner.and_then(|text| BASE64_STANDARD.decode(text).ok());
            self.reading.read(inner.as_deref().unwrap_or(payload));
            rest = later;
        }
        self.waiting = rest.to_vec();
    }
}

impl Reading {
    fn read(&mut self, message: &[u8]) {
        // Most messages are a few words of the answer, and not worth parsing.
        let Ok(text) = str::from_utf8(message) else { return };
        if !text.contains("\"usage") && !text.contains("\"error\"") {
            return;
        }
        match serde_json::from_str(text) {
            Ok(Value::Array(messages)) => messages.iter().for_each(|one| self.read_value(one)),
            Ok(message) => self.read_value(&message),
            Err(_) => {}
        }
    }

    fn read_value(&mut self, message: &Value) {
        let object = |pointer: &&str| message.pointer(pointer).filter(|found| found.is_object());
        if let Some(model) = MODEL.iter().find_map(|pointer| message.pointer(pointer)?.as_str()) {
            self.model = Some(model.into());
        }
        if let Some(error) = ["/error", "/response/error"].iter().find_map(object) {
            self.error = Some(error.to_string());
        }
        if let Some(usage) = USAGE.iter().find_map(object) {
            count(self.tokens.get_or_insert_default(), usage);
            self.cost_usd = usage.get("cost").and_then(Value::as_f64).or(self.cost_usd);
        }
    }
}

/// Updates `tokens` from a message's counts. Every API counts from the start of the answer, so a
/// later count replaces an earlier one.
fn count(tokens: &mut Tokens, usage: &Value) {
    let first = |pointers: &[&str]| pointers.iter().find_map(|at| usage.pointer(at)?.as_u64());
    let set = |field: &mut u64, count: Option<u64>| {
        *field = count.filter(|count| *count > 0).unwrap_or(*field);
    };
    // OpenAI and Google count cached tokens among the input. Anthropic and Bedrock count them apart.
    let read_within = first(&[
        "/input_tokens_details/cached_tokens",
        "/prompt_tokens_details/cached_tokens",
        "/cachedContentTokenCount",
    ]);
    let written_within = first(&[
        "/input_tokens_details/cache_write_tokens",
        "/prompt_tokens_details/cache_write_tokens",
    ]);
    let within = read_within.unwrap_or(0).saturating_add(written_within.unwrap_or(0));
    if let Some(input) =
        first(&["/input_tokens", "/prompt_tokens", "/promptTokenCount", "/inputTokens"])
        && input > 0
    {
        tokens.input = input.saturating_sub(within);
    }
    let read = first(&["/cache_read_input_tokens", "/cacheReadInputTokens"]);
    set(&mut tokens.cache_read, read_within.or(read));
    let written = first(&["/cache_creation_input_tokens", "/cacheWriteInputTokens"]);
    set(&mut tokens.cache_write, written_within.or(written));
    set(&mut tokens.cache_write_hour, first(&["/cache_creation/ephemeral_1h_input_tokens"]));
    let output =
        first(&["/output_tokens", "/completion_tokens", "/candidatesTokenCount", "/outputTokens"]);
    let thoughts = first(&["/thoughtsTokenCount"]).unwrap_or(0);
    set(&mut tokens.output, Some(output.unwrap_or(0).saturating_add(thoughts)));
}
