//! What one streamed reply says about tokens and their timing.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    prompts::Prompt,
    sse::{Field, Lines},
};

/// A completed request. Times are seconds from when it was sent.
#[derive(Debug, PartialEq)]
pub struct Timing {
    pub ttft: f64,
    /// To the last token, not to the end of the stream.
    pub latency: f64,
    /// Between chunks with text, each of which may hold several tokens.
    pub gaps: Vec<f64>,
    pub input_tokens: u32,
    pub output_tokens: u32,
    /// Fewer tokens than were asked for.
    pub is_short: bool,
    /// Without usage, chunks stand in for tokens.
    pub has_usage: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Transport(String),
    #[error("HTTP {0}: {1}")]
    Status(u16, String),
    #[error("the engine sent an error: {0}")]
    Engine(String),
    #[error("the engine aborted the request")]
    Aborted,
    #[error("the stream ended before the reply did")]
    Truncated,
    #[error("the reply had no tokens")]
    Empty,
    #[error("the reply is not an OpenAI event stream: {0}")]
    Malformed(String),
    #[error("no data for {} s", .0.as_secs())]
    Stalled(Duration),
    #[error("not sent, because the engine had stopped answering")]
    NotSent,
}

#[derive(Default)]
pub struct Reply {
    lines: Lines,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    last_event: Option<f64>,
    texts: Vec<f64>,
    /// The first completion chunk, for a reply whose tokens all print as nothing.
    first_blank: Option<f64>,
    finished: Option<f64>,
    done: bool,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Usage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    text: Option<String>,
    delta: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<String>,
    reasoning: Option<String>,
    reasoning_content: Option<String>,
    tool_calls: Option<Vec<serde::de::IgnoredAny>>,
}

#[derive(Clone, Copy, Deserialize)]
struct Usage {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
}

const MAX_LINE: usize = 16 * 1024 * 1024;

impl Reply {
    /// Takes the bytes that arrived `at` seconds after the request was sent.
    pub fn feed(&mut self, bytes: &[u8], at: f64) -> Result<(), Failure> {
        self.lines.feed(bytes, |field| self.seen.take(field, at))?;
        if self.lines.pending() > MAX_LINE {
            return Err(Failure::Malformed(format!("a line is longer than {MAX_LINE} bytes")));
        }
        Ok(())
    }

    /// When the last event came, or 0 before the first.
    pub fn last_event(&self) -> f64 {
        self.seen.last_event.unwrap_or_default()
    }

    /// Whether `[DONE]` has come.
    pub fn is_done(&self) -> bool {
        self.seen.done
    }

    pub fn end(mut self, prompt: &Prompt, at: f64) -> Result<Timing, Failure> {
        // The last line need not end, but one that was cut off is no event.
        self.feed(b"\n", at)
            .map_err(|failure| if matches!(failure, Failure::Malformed(_)) { Failure::Truncated } else { failure })?;
        let Seen { last_event, texts, first_blank, finished, done, usage } = self.seen;
        if last_event.is_none() {
            return Err(Failure::Malformed("it has no event".into()));
        }
        if finished.is_none() && !done {
            return Err(Failure::Truncated);
        }
        let counted = usage.and_then(|usage| usage.completion_tokens);
        let output_tokens = counted.unwrap_or(texts.len() as u32);
        let ttft = texts.first().copied().or(first_blank).filter(|_| output_tokens > 0).ok_or(Failure::Empty)?;
        Ok(Timing {
            ttft,
            latency: texts.last().copied().into_iter().chain(finished).fold(ttft, f64::max),
            gaps: texts.windows(2).map(|pair| pair[1] - pair[0]).collect(),
            input_tokens: usage.and_then(|usage| usage.prompt_tokens).unwrap_or(prompt.input_tokens),
            output_tokens,
            is_short: counted.is_some_and(|tokens| tokens < prompt.output_tokens),
            has_usage: counted.is_some(),
        })
    }
}

impl Seen {
    fn take(&mut self, field: Field<'_>, at: f64) -> Result<(), Failure> {
        self.last_event = Some(at);
        let data = match field {
            Field::Error(text) => return Err(Failure::Engine(excerpt(text))),
            Field::Data(b"[DONE]") => {
                self.done = true;
                return Ok(());
            }
            Field::Data(data) => data,
        };
        let Chunk { choices, usage, error } =
            serde_json::from_slice(data).map_err(|_| Failure::Malformed(excerpt(data)))?;
        if error.is_some() {
            return Err(Failure::Engine(excerpt(data)));
        }
        self.usage = usage.or(self.usage);
        for choice in choices.into_iter().flatten() {
            // SGLang opens with an empty role chunk, which is not a token.
            if choice.has_text() {
                self.texts.push(at);
            } else if choice.text.is_some() {
                self.first_blank.get_or_insert(at);
            }
            match choice.finish_reason.as_deref() {
                Some("abort" | "error") => return Err(Failure::Aborted),
                Some("") | None => {}
                Some(_) => _ = self.finished.get_or_insert(at),
            }
        }
        Ok(())
    }
}

impl Choice {
    fn has_text(&self) -> bool {
        let is_text = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.is_empty());
        is_text(&self.text)
            || self.delta.as_ref().is_some_and(|Delta { content, reasoning, reasoning_content, tool_calls }| {
                [content, reasoning, reasoning_content].into_iter().any(is_text)
                    || tool_calls.iter().flatten().next().is_some()
            })
    }
}

/// An error body's message, or else its start.
pub fn excerpt(body: &[u8]) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let message = [&json["error"]["message"], &json["error"], &json["message"]].into_iter().find_map(Value::as_str);
    let text = message.map_or_else(|| String::from_utf8_lossy(body), Into::into);
    text.trim().chars().map(|c| if c.is_control() { ' ' } else { c }).take(200).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROLE: &str = r#"{"choices":[{"delta":{"role":"assistant","content":""}}]}"#;
    const TEXT: &str = r#"{"choices":[{"text":"a b"}],"usage":null}"#;
    const LAST: &str = r#"{"choices":[{"text":"c","finish_reason":"length"}]}"#;
    const USAGE: &str = r#"{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":5}}"#;

    /// Each event arrives a second after the one before.
    fn read(events: &[&str]) -> Result<Timing, Failure> {
        let mut reply = Reply::default();
        for (second, event) in (1..).zip(events) {
            reply.feed(format!("data: {event}\n\n").as_bytes(), f64::from(second))?;
        }
        reply.end(&Prompt { body: Default::default(), input_tokens: 6, output_tokens: 5 }, 99.0)
    }

    #[test]
    fn the_clock_runs_from_the_first_text_to_the_last_and_tokens_come_from_usage() {
        let expected = Timing {
            ttft: 2.0,
            latency: 4.0,
            gaps: vec![1.0, 1.0],
            input_tokens: 7,
            output_tokens: 5,
            is_short: false,
            has_usage: true,
        };
        assert_eq!(read(&[ROLE, TEXT, TEXT, LAST, USAGE, "[DONE]"]), Ok(expected));
    }

    #[test]
    fn reasoning_and_tool_calls_are_tokens() {
        for delta in [r#""reasoning":"x""#, r#""reasoning_content":"x""#, r#""tool_calls":[{}]"#] {
            let first = format!(r#"{{"choices":[{{"delta":{{{delta}}}}}]}}"#);
            assert_eq!(read(&[ROLE, &first, LAST, USAGE]).unwrap().ttft, 2.0);
        }
    }

    #[test]
    fn a_broken_reply_inside_a_200_is_a_failure() {
        assert_eq!(read(&[TEXT, r#"{"error":{"message":"OOM"}}"#, "[DONE]"]), Err(Failure::Engine("OOM".into())));
        assert_eq!(read(&[TEXT, r#"{"choices":[{"finish_reason":"abort"}]}"#, "[DONE]"]), Err(Failure::Aborted));
        assert_eq!(read(&[TEXT, TEXT]), Err(Failure::Truncated));
        assert_eq!(read(&[ROLE, "[DONE]"]), Err(Failure::Empty));
        assert_eq!(read(&["<html>"]), Err(Failure::Malformed("<html>".into())));
    }

    #[test]
    fn short_replies_and_missing_usage_are_flagged() {
        assert!(read(&[LAST, &USAGE.replace('5', "2")]).unwrap().is_short);
        let uncounted = read(&[TEXT, LAST, "[DONE]"]).unwrap();
        assert_eq!((uncounted.has_usage, uncounted.input_tokens, uncounted.output_tokens), (false, 6, 2));
    }
}
