//! Repairs for an engine that ran out of memory, by the name of the rule that found it.

use super::{Edit, Evidence, Repair, Source, settings};
use crate::family::Arg;

/// One engine's flags. Of several names for one setting, the last is used where nothing says which the image has.
struct Engine {
    frameworks: &'static [&'static str],
    /// The share of the GPU's memory that it takes, and what that is by default.
    share: (&'static [&'static str], f64),
    /// The largest batch that it captures a graph for.
    graphs: &'static [&'static str],
    /// The tokens that it prefills at once, and how many by default.
    chunk: (&'static [&'static str], f64),
    context: &'static [&'static str],
}

const ENGINES: [Engine; 4] = [
    Engine {
        frameworks: &["sglang"],
        share: (&["--mem-fraction-static"], 0.85),
        graphs: &["--cuda-graph-max-bs-decode", "--cuda-graph-max-bs"],
        chunk: (&["--chunked-prefill-size"], 8192.0),
        context: &[],
    },
    Engine {
        frameworks: &["vllm", "atom"],
        share: (&["--gpu-memory-utilization"], 0.9),
        graphs: &["--max-cudagraph-capture-size"],
        chunk: (&["--max-num-batched-tokens"], 8192.0),
        context: &["--max-model-len"],
    },
    Engine {
        frameworks: &["trt", "tensorrt"],
        share: (&["--free_gpu_memory_fraction", "--kv_cache_free_gpu_memory_fraction"], 0.9),
        graphs: &[],
        chunk: (&[], 0.0),
        context: &[],
    },
    Engine {
        frameworks: &["llama"],
        share: (&[], 0.0),
        graphs: &[],
        chunk: (&["-ub", "--ubatch-size"], 512.0),
        context: &[],
    },
];

const SHARE_STEP: f64 = 0.05;
const LOWEST_SHARE: f64 = 0.7;
const HIGHEST_SHARE: f64 = 0.95;
const SMALLEST_CHUNK: f64 = 128.0;

/// Best first.
pub(super) fn repairs(evidence: &Evidence) -> Vec<Repair> {
    let Some(engine) = engine_of(evidence) else { return Vec::new() };
    let hundredths = |share: f64| (share * 100.0).round() / 100.0;
    let lower_share = || {
        let lower = |share| Some(hundredths(share - SHARE_STEP)).filter(|share| *share >= LOWEST_SHARE);
        step(evidence, engine.share, lower, "The GPU ran out of memory, so the engine reserves less of it.")
    };
    let halve_chunk = || {
        let halve = |tokens: f64| Some((tokens / 2.0).floor()).filter(|tokens| *tokens >= SMALLEST_CHUNK);
        step(evidence, engine.chunk, halve, "The GPU ran out of memory, so the engine prefills fewer tokens at once.")
    };
    let raise_share = || {
        let raise = |share| (share < HIGHEST_SHARE).then(|| hundredths(share + SHARE_STEP).min(HIGHEST_SHARE));
        step(evidence, engine.share, raise, "The KV cache did not fit, so the engine reserves more of the GPU.")
    };
    let repairs = match evidence.triage.rule.as_deref() {
        Some("out-of-memory") => vec![lower_share(), halve_chunk()],
        Some("memory-share-too-high") => vec![lower_share()],
        Some("out-of-memory-in-graph-capture") => vec![size_graphs(evidence, engine), lower_share()],
        Some("kv-cache-too-small") => vec![fit_context(evidence, engine), raise_share()],
        _ => Vec::new(),
    };
    repairs.into_iter().flatten().collect()
}

/// By the flags that the recipe passes, else by its framework or its command.
fn engine_of(evidence: &Evidence) -> Option<&'static Engine> {
    let family = evidence.family;
    let passes = |engine: &&Engine| engine.share.0.iter().any(|flag| !settings::values_of(family, flag).is_empty());
    let named_in = |text: String| {
        ENGINES.iter().find(|engine| engine.frameworks.iter().any(|name| text.to_lowercase().contains(name)))
    };
    let by_command = || named_in(family.repairable()?.command.join(" "));
    ENGINES.iter().find(passes).or_else(|| named_in(family.framework.clone())).or_else(by_command)
}

/// The name that the recipe uses, else one that the image lists.
fn flag_among(evidence: &Evidence, names: &[&'static str]) -> Option<&'static str> {
    let passed = names.iter().find(|name| !settings::values_of(evidence.family, name).is_empty());
    let listed = || names.iter().rfind(|name| evidence.new_help.is_some_and(|help| help.working(name).is_some()));
    passed.or_else(listed).or(names.last()).copied()
}

/// Moves each value that the recipe gives a flag, or else the value that the engine chose.
fn step(
    evidence: &Evidence,
    (names, default): (&[&'static str], f64),
    next: impl Fn(f64) -> Option<f64>,
    reason: &str,
) -> Option<Repair> {
    let flag = flag_among(evidence, names)?;
    let values = settings::values_of(evidence.family, flag);
    if values.is_empty() {
        let listed = || evidence.new_help?.flag(flag)?.default.as_ref()?.parse().ok();
        let new = next(logged(evidence.log, flag).or_else(listed).unwrap_or(default))?;
        return Some(repair(vec![Edit::set(flag, &new.to_string())], reason));
    }
    let moved = |old: Arg| Some((number(&old)?, next(number(&old)?)?, old));
    let mut moves: Vec<(f64, f64, Arg)> = values.into_iter().filter_map(moved).collect();
    // In an order in which no value is moved twice.
    moves.sort_by(|one, other| if one.1 < one.0 { one.0.total_cmp(&other.0) } else { other.0.total_cmp(&one.0) });
    moves.dedup();
    let set = |(_, new, old): (f64, f64, Arg)| Edit::Set {
        flag: flag.to_owned(),
        value: Arg::Value(new.to_string()),
        from: Some(old),
    };
    Some(repair(moves.into_iter().map(set).collect(), reason))
}

/// SGLang and vLLM log their settings as `mem_fraction_static=0.83` when they start.
fn logged(log: &str, flag: &str) -> Option<f64> {
    let (_, after) = log.split_once(&format!(" {}=", flag.trim_start_matches('-').replace('-', "_")))?;
    after.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.parse().ok()
}

/// With data-parallel attention, each rank sees only its part of the concurrency.
fn size_graphs(evidence: &Evidence, engine: &Engine) -> Option<Repair> {
    let flag = flag_among(evidence, engine.graphs)?;
    let entries = || evidence.family.scenarios.entries().map(|(_, entry)| entry);
    let per_rank = entries().filter_map(|entry| {
        Some(entry.concurrencies().last()?.div_ceil(entry.tp.filter(|_| entry.dp_attn).unwrap_or(1).max(1)))
    });
    let largest = per_rank.max()?;
    let is_smaller =
        |old: &Arg| number(old).map_or(entries().all(|entry| entry.dp_attn), |old| old > f64::from(largest));
    let reason = "Graph capture ran out of memory, so graphs stop at the largest batch that one rank sees.";
    let edit = Edit::set(flag, &largest.to_string());
    settings::values_of(evidence.family, flag).iter().all(is_smaller).then(|| repair(vec![edit], reason))
}

fn fit_context(evidence: &Evidence, engine: &Engine) -> Option<Repair> {
    let edit = Edit::set(flag_among(evidence, engine.context)?, "{max-model-len}");
    Some(repair(
        vec![edit],
        "The KV cache could not hold the whole context, so that is cut to what the workload needs.",
    ))
}

fn number(value: &Arg) -> Option<f64> {
    let Arg::Value(text) = value else { return None };
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn repair(edits: Vec<Edit>, reason: &str) -> Repair {
    Repair { edits, source: Source::Rule, reason: reason.to_owned(), alternatives: Vec::new() }
}
