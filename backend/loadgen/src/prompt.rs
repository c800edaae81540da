//! A request's body, made before its clock starts.

use serde_json::Value;

use crate::Words;

#[derive(Default)]
pub struct Prompt {
    pub body: Vec<u8>,
    pub input_tokens: u32,
    pub output_tokens: u32,
    /// Whether the answer is wanted, and not only its timing.
    pub keeps_text: bool,
}

/// Turns numbers into prompts, a token for each.
#[derive(Clone)]
pub struct Prompts {
    pub words: Words,
    /// As JSON.
    model: String,
    chat: bool,
}

impl Prompts {
    pub fn new(words: &Words, model: &str, chat: bool) -> Self {
        Self { words: words.clone(), model: Value::from(model).to_string(), chat }
    }

    /// Takes from `picks` as many as make `input_tokens`. Equal picks give equal tokens.
    pub fn make(&self, picks: impl Iterator<Item = u32>, input_tokens: u32, output_tokens: u32) -> Prompt {
        let (open, between, close, added) = match (self.chat, self.words.are_ids()) {
            (true, _) => (r#""messages":[{"role":"user","content":""#, b' ', r#""}]}"#, 0),
            (false, false) => (r#""prompt":""#, b' ', r#""}"#, self.words.added_tokens()),
            (false, true) => (r#""prompt":["#, b',', "]}", 0),
        };
        let mut body = format!(
            r#"{{"model":{},"max_tokens":{output_tokens},"ignore_eos":true,"temperature":0,"stream":true,"stream_options":{{"include_usage":true}},{open}"#,
            self.model
        )
        .into_bytes();
        for pick in picks.take(input_tokens.saturating_sub(added).max(1) as usize) {
            body.extend_from_slice(self.words.get(pick).as_bytes());
            body.push(between);
        }
        body.pop();
        body.extend_from_slice(close.as_bytes());
        // A copy of the exact size, since thousands are held at once.
        Prompt { body: body.as_slice().into(), input_tokens, output_tokens, keeps_text: false }
    }
}
