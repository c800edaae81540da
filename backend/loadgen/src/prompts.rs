//! Request bodies, all made before the clock starts.

use bytes::Bytes;
use fastrand::Rng;
use inferwatch_domain::measurement::FixedLoad;
use serde_json::json;

use crate::{LoadError, Target};

pub struct Prompt {
    pub body: Bytes,
    pub input_tokens: u32,
    pub output_tokens: u32,
}

/// Within every common vocabulary, and clear of the special and single-byte tokens at either end.
const TOKEN_IDS: std::ops::Range<u32> = 1_000..30_000;

/// Chat takes no token ids. After a space, each of these is one token in common vocabularies.
const WORDS: &str = "the of and to in is that for it as with was on be by at this have from or one had not but what all \
    were when we there can an your which their said if do will each about how up out them then she many some so these \
    would other into has more her two like him see time could no make than first been its who now people my made over";

const BYTES_PER_TOKEN: u64 = 6;
const MAX_GIB: u64 = 16;

/// The warm-up's prompts, and the measured ones. They are random, so no two share a prefix that a cache could serve.
pub fn make(target: &Target, load: &FixedLoad) -> Result<(Vec<Prompt>, Vec<Prompt>), LoadError> {
    let each = u64::from(load.isl) * BYTES_PER_TOKEN + 512;
    let gib = (u64::from(load.requests) + u64::from(load.warmup)).saturating_mul(each) >> 30;
    if gib >= MAX_GIB {
        return Err(LoadError::TooLarge(gib));
    }
    let words: Vec<&str> = WORDS.split_whitespace().collect();
    let mut rng = Rng::with_seed(target.seed);
    let mut some = |how_many: u32| (0..how_many).map(|_| prompt(&mut rng, &target.model, load, &words)).collect();
    // The measured prompts come first, so that they do not depend on the length of the warm-up.
    let measured = some(load.requests);
    Ok((some(load.warmup), measured))
}

fn prompt(rng: &mut Rng, model: &str, load: &FixedLoad, words: &[&str]) -> Prompt {
    let [input_tokens, output_tokens] = [load.isl, load.osl].map(|nominal| {
        let shortest = (f64::from(nominal) * load.range_ratio) as u32;
        rng.u32(shortest.min(nominal).max(1)..=nominal.max(1))
    });
    let mut body = json!({
        "model": model,
        "max_tokens": output_tokens,
        "ignore_eos": true,
        "temperature": 0,
        "stream": true,
        "stream_options": { "include_usage": true },
    });
    if load.style.chat {
        let text: Vec<&str> = (0..input_tokens).map(|_| words[rng.usize(..words.len())]).collect();
        body["messages"] = json!([{ "role": "user", "content": text.join(" ") }]);
    } else {
        body["prompt"] = (0..input_tokens).map(|_| rng.u32(TOKEN_IDS)).collect();
    }
    Prompt { body: body.to_string().into_bytes().into_boxed_slice().into(), input_tokens, output_tokens }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prompts(range_ratio: f64) -> (Vec<Prompt>, Vec<Prompt>) {
        let load = FixedLoad {
            isl: 100,
            osl: 10,
            concurrency: 1,
            requests: 300,
            warmup: 2,
            range_ratio,
            rate: None,
            style: Default::default(),
        };
        make(&Target::new("http://127.0.0.1".parse().unwrap(), "m".into()), &load).unwrap()
    }

    #[test]
    fn lengths_run_from_the_ratio_to_nominal() {
        let span = |ratio| {
            let lengths: Vec<u32> = prompts(ratio).1.iter().map(|prompt| prompt.input_tokens).collect();
            (*lengths.iter().min().unwrap(), *lengths.iter().max().unwrap())
        };
        assert_eq!((span(0.8), span(1.0)), ((80, 100), (100, 100)));
    }

    #[test]
    fn prompts_repeat_between_runs_and_never_within_one() {
        let ((warmup, measured), (_, again)) = (prompts(1.0), prompts(1.0));
        assert!(measured.iter().zip(&again).all(|(a, b)| a.body == b.body));
        let distinct: std::collections::HashSet<_> =
            warmup.iter().chain(&measured).map(|prompt| &prompt.body).collect();
        assert_eq!(distinct.len(), 302);
    }
}
