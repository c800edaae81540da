use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use inferwatch_domain::{
    format::number,
    measurement::{FixedLoad, Measurement, RequestStyle},
    point::keys,
};
use inferwatch_http::{Url, parse_base_url};
use inferwatch_loadgen::{Progress, Target, measure};

use crate::{
    FAILED,
    output::{Output, table},
};

#[derive(clap::Args)]
pub struct Args {
    /// The server's address, without /v1
    #[arg(long, value_parser = engine_url, env = "INFERWATCH_URL")]
    url: Url,
    /// The name that the server knows the model by
    #[arg(long, env = "INFERWATCH_MODEL")]
    model: String,
    /// Nominal input length in tokens
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(FixedLoad::MAX_LENGTH)))]
    isl: u32,
    /// Nominal output length in tokens
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(FixedLoad::MAX_LENGTH)))]
    osl: u32,
    /// Requests in flight at once
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(FixedLoad::MAX_CONCURRENCY)))]
    concurrency: u32,
    /// Requests to measure [default: 10 × concurrency]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    requests: Option<u32>,
    /// Requests to send first and leave out [default: 2 × concurrency]
    #[arg(long, value_name = "N")]
    warmup: Option<u32>,
    /// Lengths run from R × nominal to nominal
    #[arg(long, value_name = "R", value_parser = ratio, default_value_t = FixedLoad::RANGE_RATIO)]
    range_ratio: f64,
    /// Send random words to chat completions, rather than random token ids to completions
    #[arg(long)]
    chat: bool,
    /// How many GPUs serve the model, for throughput per GPU
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), default_value_t = 1)]
    gpus: u32,
    /// The same seed sends the same prompts, which a server's prefix cache may remember
    #[arg(long, value_name = "N", default_value_t = Target::SEED)]
    seed: u64,
    /// Fail a request after this many seconds without data
    #[arg(long, value_name = "S", value_parser = value_parser!(u64).range(1..=86_400), default_value_t = Target::STALL_SECONDS)]
    stall_timeout: u64,
    /// Sent as a bearer token
    #[arg(long, value_name = "KEY", env = "INFERWATCH_API_KEY", hide_env_values = true)]
    api_key: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Args {
        url,
        model,
        isl,
        osl,
        concurrency,
        requests,
        warmup,
        range_ratio,
        chat,
        gpus,
        seed,
        stall_timeout,
        api_key,
        output,
    } = args;
    let requests = requests.unwrap_or(concurrency * FixedLoad::REQUESTS_PER_STREAM);
    let warmup = warmup.unwrap_or(concurrency * FixedLoad::WARMUPS_PER_STREAM);
    let load = FixedLoad {
        isl,
        osl,
        concurrency,
        requests,
        warmup,
        range_ratio,
        rate: None,
        style: RequestStyle { chat, ..Default::default() },
    };
    let target = Target { url, model, api_key, stall_timeout: Duration::from_secs(stall_timeout), seed };

    let progress = Progress::default();
    let bar = ProgressBar::new(u64::from(requests) + u64::from(warmup))
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} requests, {elapsed}")?);
    let measured = tokio::select! {
        measured = measure(&target, &load, &progress) => measured,
        never = show(&bar, &progress) => match never {},
    };
    bar.finish_and_clear();
    let measured = measured?;
    let measurement = Measurement { metrics: measured.metrics_on(gpus), ..measured };

    output.print(&measurement, || summary(&measurement))?;
    measurement.errors.iter().chain(&measurement.warnings).for_each(|line| eprintln!("warning: {line}"));
    Ok(match measurement.failure() {
        Some(why) => {
            eprintln!("error: {why}");
            ExitCode::from(FAILED)
        }
        None => ExitCode::SUCCESS,
    })
}

async fn show(bar: &ProgressBar, progress: &Progress) -> std::convert::Infallible {
    loop {
        bar.set_position(progress.ended().into());
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

fn summary(Measurement { completed, failed, metrics, .. }: &Measurement) -> String {
    const STATISTICS: [&str; 4] = ["mean", "median", "p90", "p99"];
    let cell = |key: &str, scale: f64| metrics.number(key).map_or("-".to_owned(), |value| number(value * scale));
    let row = |name: &str, cells: &[String]| [&[name.to_owned()], cells].concat();

    let mut latencies = vec![row("", &STATISTICS.map(str::to_owned))];
    for (name, key, scale) in [
        ("TTFT (ms)", "ttft", 1e3),
        ("TPOT (ms)", "tpot", 1e3),
        ("ITL (ms)", "itl", 1e3),
        ("End to end (ms)", "e2el", 1e3),
        ("Interactivity (tok/s/user)", "intvty", 1.0),
    ] {
        latencies.push(row(name, &STATISTICS.map(|statistic| cell(&format!("{statistic}_{key}"), scale))));
    }
    let throughputs = [
        row("", &["output", "input", "total"].map(str::to_owned)),
        row("Throughput (tok/s)", &[keys::OUTPUT_TPS, keys::INPUT_TPS, keys::TOTAL_TPS].map(|key| cell(key, 1.0))),
        row(
            "Per GPU (tok/s)",
            &[keys::OUTPUT_PER_GPU, keys::INPUT_PER_GPU, keys::TOTAL_PER_GPU].map(|key| cell(key, 1.0)),
        ),
    ];
    let seconds = cell("duration_seconds", 1.0);
    format!(
        "{completed} completed and {failed} failed in {seconds} s\n\n{}\n{}",
        table(&latencies, 1),
        table(&throughputs, 1)
    )
}

/// Forgives the `/v1` that other tools want.
fn engine_url(text: &str) -> Result<Url, String> {
    parse_base_url(text.trim_end_matches('/').trim_end_matches("/v1"))
}

fn ratio(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio)).ok_or("expected a number from 0 to 1")
}
