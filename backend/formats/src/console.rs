//! Reads the summary that vLLM's `bench serve` and SGLang's `bench_serving` print.
//!
//! Each summary is turned into the JSON that the tool would have saved, and read as that.

use std::{
    io::{BufRead, Read},
    rc::Rc,
};

use serde_json::{Map, Value};

use crate::{
    columns::words,
    draft::Origin,
    error::{ReadResult, invalid},
    importer::Importer,
    metric_names::statistic,
    readers::serving,
    source::Source,
};

const BANNER: &str = "= Serving Benchmark Result =";
/// A longer line, such as a progress bar's, is read in pieces of this size.
const MAX_LINE_BYTES: u64 = 64 * 1024;

/// The words that end a line's label, and the key that the tool saves its figure under. The first match counts.
const LABELS: &[(&str, &str)] = &[
    ("successful requests", "completed"),
    ("failed requests", "failed"),
    ("request concurrency", "max_concurrency"),
    ("traffic request rate", "request_rate"),
    ("request rate configured rps", "request_rate"),
    ("benchmark duration s", "duration"),
    ("total input tokens", "total_input_tokens"),
    ("total generated tokens", "total_output_tokens"),
    ("total generated tokens retokenized", "total_output_tokens_retokenized"),
    ("request throughput req per s", "request_throughput"),
    ("input token throughput tok per s", "input_throughput"),
    ("peak output token throughput tok per s", "max_output_tokens_per_s"),
    ("output token throughput tok per s", "output_throughput"),
    ("total token throughput tok per s", "total_token_throughput"),
    ("concurrency", "concurrency"),
];
/// The arguments that matter in the `Namespace(…)` line that both tools print first.
const ARGUMENTS: [&str; 7] = [
    "model",
    "dataset_name",
    "random_input_len",
    "random_output_len",
    "max_concurrency",
    "request_rate",
    "num_prompts",
];

/// Whether the text has a summary's first line. In a spreadsheet that has one pasted in, other cells follow it.
pub fn has_summary(text: &[u8]) -> bool {
    text.split(|byte| matches!(byte, b'\n' | b'\r')).any(|line| line.contains(&b'=') && is_banner(&printed(line)))
}

fn is_banner(line: &str) -> bool {
    line.contains(BANNER) && line.ends_with('=')
}

/// A summary that is being read.
struct Summary {
    /// The number of its first line.
    row: u64,
    figures: Map<String, Value>,
}

pub fn read<'a>(text: &mut dyn BufRead, source: &Rc<Source<'a>>, importer: &mut Importer<'a>) -> ReadResult {
    let mut arguments = Map::new();
    let mut open: Option<Summary> = None;
    let mut row = 1;
    let mut bytes = Vec::new();
    while text.take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        for piece in bytes.split_inclusive(|byte| *byte == b'\r') {
            let line = printed(piece);
            let is_whole = piece.ends_with(b"\n") || piece.ends_with(b"\r");
            if is_banner(&line) || line.ends_with("==========") {
                finish(open.take(), source, importer)?;
                open = is_banner(&line).then(|| Summary { row, figures: std::mem::take(&mut arguments) });
            } else if let Some((_, list)) = line.split_once("Namespace(") {
                arguments = read_arguments(list);
            } else if let Some(summary) = &mut open {
                let result = read_line(&line, is_whole, &mut summary.figures);
                importer.finish_row(result, source, row)?;
            }
        }
        row += u64::from(bytes.ends_with(b"\n"));
        bytes.clear();
    }
    finish(open, source, importer)
}

/// If no other file holds a point, the logs may: each is searched for a summary.
pub fn search_logs(importer: &mut Importer) -> ReadResult {
    if importer.has_points() {
        return Ok(());
    }
    importer.each_log(|text, source, importer| {
        let is_readable = source.logged_job().is_none() && has_summary(text.as_bytes());
        if is_readable { read(&mut text.as_bytes(), source, importer) } else { Ok(()) }
    })
}

/// The line as a terminal shows it, without its colours. NULs are dropped too, because PostgreSQL cannot store them.
fn printed(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line).replace('\0', "");
    let mut pieces = text.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, after)| after));
    let whole: String = [first].into_iter().chain(rest).collect();
    whole.trim().to_owned()
}

fn read_arguments(list: &str) -> Map<String, Value> {
    let pairs = list.trim_end_matches(')').split(", ").filter_map(|pair| pair.split_once('='));
    let wanted = pairs.filter(|(name, value)| ARGUMENTS.contains(name) && *value != "None");
    wanted.map(|(name, value)| (name.to_owned(), value.trim_matches('\'').into())).collect()
}

/// Reads `LABEL: FIGURE`. A logger may have put a time or a pod's name before the label.
fn read_line(line: &str, is_whole: bool, figures: &mut Map<String, Value>) -> ReadResult {
    let Some((label, value)) = line.rsplit_once([':', '：']) else { return Ok(()) };
    let value = value.trim();
    let words = words(label);
    if words.last().is_some_and(|word| word == "backend") {
        figures.insert("backend".to_owned(), value.into());
    }
    let Some(key) = key_of(&words) else { return Ok(()) };
    match value.parse::<f64>() {
        _ if ["inf", "nan", "not set", "none"].contains(&value.to_lowercase().as_str()) => {
            figures.insert(key, Value::Null);
        }
        // The tools pad each figure with spaces, and print two decimals of all but counts.
        Ok(_) if !is_whole && value.rsplit_once('.').is_none_or(|(_, decimals)| decimals.len() < 2) => {
            return invalid(format!("the text ends within \"{line}\", so its figure may be cut short"));
        }
        Ok(figure) => {
            figures.insert(key, figure.into());
        }
        Err(_) => return invalid(format!("in \"{}\", \"{value}\" is not a number", label.trim())),
    }
    Ok(())
}

fn key_of(words: &[String]) -> Option<String> {
    let label = format!(" {}", words.join(" "));
    if let Some((_, key)) = LABELS.iter().find(|(end, _)| label.ends_with(&format!(" {end}"))) {
        return Some((*key).to_owned());
    }
    let label = label.replace(" e2e latency", " e2e_latency");
    let mut backwards = label.strip_suffix(" ms")?.rsplit(' ');
    let (latency, name) = (backwards.next()?, backwards.next()?);
    statistic(name).map(|_| format!("{name}_{latency}_ms"))
}

fn finish<'a>(summary: Option<Summary>, source: &Rc<Source<'a>>, importer: &mut Importer<'a>) -> ReadResult {
    let Some(Summary { row, figures }) = summary else { return Ok(()) };
    let result = serving::draft(&figures.into()).and_then(|mut draft| {
        draft.origin = Origin::ToolTable;
        importer.submit(draft, source, row)
    });
    importer.finish_row(result, source, row)
}
