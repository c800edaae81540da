use std::collections::BTreeMap;

use actix_web::{HttpResponse, get};

use super::Ctx;
use crate::{Result, views};

/// Gauges in Prometheus's text format.
#[utoipa::path(responses((status = 200, body = String)), tag = "instance")]
#[get("/metrics")]
pub async fn metrics(ctx: Ctx) -> Result<HttpResponse> {
    let tx = ctx.store.read().await?;
    let (candidates, runners, jobs) = (tx.candidates().await?, views::runners(&tx).await?, tx.live_jobs().await?);
    let text = [
        by_state("candidates", candidates.iter().map(|candidate| candidate.machine.state.to_string())),
        by_state("runners", runners.iter().map(|runner| runner.state.to_string())),
        by_state("jobs", jobs.iter().map(|job| job.state.to_string())),
    ];
    Ok(HttpResponse::Ok().content_type("text/plain; version=0.0.4").body(text.concat()))
}

fn by_state(what: &str, states: impl Iterator<Item = String>) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    states.for_each(|state| *counts.entry(state).or_default() += 1);
    let lines: String =
        counts.iter().map(|(state, count)| format!("inferwatch_{what}{{state=\"{state}\"}} {count}\n")).collect();
    format!("# HELP inferwatch_{what} The {what} in each state.\n# TYPE inferwatch_{what} gauge\n{lines}")
}
