use actix_web::{
    HttpResponse, get,
    http::header::ContentType,
    web::{Json, Path, Query},
};
use inferwatch_domain::{
    api::{
        results::UnofficialRuns,
        runs::{RunDetail, RunSummary},
    },
    ids::{JobId, RunNumber},
};
use serde::Deserialize;

use super::Ctx;
use crate::{Error, Result, views};

#[derive(Deserialize)]
struct Page {
    limit: Option<u64>,
}

#[derive(Deserialize)]
struct RunIds {
    #[serde(rename = "runId", default)]
    ids: String,
}

const MAX_RUNS: u64 = 10_000;
const MAX_OVERLAID: usize = 50;

#[get("/api/v1/runs")]
pub async fn list(ctx: Ctx, page: Query<Page>) -> Result<Json<Vec<RunSummary>>> {
    let tx = ctx.store.read().await?;
    views::run_summaries(&tx, tx.newest_runs(page.limit.unwrap_or(500).min(MAX_RUNS)).await?).await.map(Json)
}

#[get("/api/v1/runs/{id}")]
pub async fn one(ctx: Ctx, id: Path<RunNumber>) -> Result<Json<RunDetail>> {
    views::run_detail(&ctx.store.read().await?, *id).await.map(Json)
}

#[get("/api/unofficial-run")]
pub async fn unofficial(ctx: Ctx, query: Query<RunIds>) -> Result<Json<UnofficialRuns>> {
    if query.ids.trim().is_empty() {
        return Err(Error::BadRequest("runId must be provided".into()));
    }
    let mut numbers = Vec::new();
    for id in query.ids.split(',').map(str::trim).filter(|id| !id.is_empty()) {
        let number = id.parse().ok().filter(|_| id.bytes().all(|byte| byte.is_ascii_digit())).map(RunNumber);
        let number =
            number.ok_or(Error::BadRequest("runId must be a comma-separated list of numeric values".into()))?;
        if !numbers.contains(&number) {
            numbers.push(number);
        }
        if numbers.len() > MAX_OVERLAID {
            return Err(Error::BadRequest(format!("runId takes at most {MAX_OVERLAID} runs")));
        }
    }
    views::unofficial_runs(&ctx.store.read().await?, &numbers).await.map(Json)
}

#[get("/api/v1/jobs/{id}/log")]
pub async fn log(ctx: Ctx, id: Path<JobId>) -> Result<HttpResponse> {
    let tx = ctx.store.read().await?;
    let text = tx.log_of(tx.job(*id).await?.id).await?;
    Ok(HttpResponse::Ok().content_type(ContentType::plaintext()).body(text))
}
