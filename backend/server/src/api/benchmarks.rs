//! The published curves, with the parameters and error messages of InferenceX's API.

use std::collections::HashMap;

use actix_web::{
    get,
    web::{Json, Query},
};
use chrono::NaiveDate;
use inferwatch_domain::{
    api::results::{AvailabilityRow, BenchmarkRow},
    ids::RunNumber,
};

use super::Ctx;
use crate::{
    Error, Result,
    store::{CurveFilter, Tx},
    views,
};

type Parameters = Query<HashMap<String, String>>;

/// JavaScript's largest safe integer.
const MAX_RUN_ID: i64 = (1 << 53) - 1;

#[get("/api/v1/benchmarks")]
pub async fn benchmarks(ctx: Ctx, parameters: Parameters) -> Result<Json<Vec<BenchmarkRow>>> {
    let tx = ctx.store.read().await?;
    let models = views::models(&tx).await?;
    let group = given(&parameters, "model").and_then(|name| models.find(name));
    let group = group.ok_or_else(|| Error::UnknownModel { allowed: models.names() })?;
    let Some(filter) = curve_filter(&tx, &parameters).await? else { return Ok(Json(Vec::new())) };
    Ok(Json(views::curve_rows(tx.heads_of_models(&group.keys, filter).await?)))
}

#[get("/api/v1/availability")]
pub async fn availability(ctx: Ctx) -> Result<Json<Vec<AvailabilityRow>>> {
    ctx.store.read().await?.availability().await.map(Json)
}

/// `None` where no curve can match.
async fn curve_filter(tx: &Tx, parameters: &Parameters) -> Result<Option<CurveFilter>> {
    let date = given(parameters, "date").map(day).transpose()?;
    let exact = switch(parameters, "exact")?;
    let number = given(parameters, "runId").map(run_number).transpose()?;
    let exact_run = switch(parameters, "exactRun")?;
    let run = match number {
        Some(number) => tx.run_numbered(number).await?.map(|run| run.id),
        None if exact_run => return Err(refusal("exactRun=true requires runId")),
        None => None,
    };
    let any = CurveFilter::default();
    Ok(match (run, date) {
        (run, _) if exact_run => run.map(|run| CurveFilter { run: Some(run), ..any }),
        (_, Some(date)) if exact => Some(CurveFilter { on: Some(date), ..any }),
        (Some(run), Some(_)) => {
            Some(CurveFilter { on_or_before: date, started_by: tx.first_curve_time(run).await?, ..any })
        }
        _ => Some(CurveFilter { on_or_before: date, ..any }),
    })
}

fn given<'a>(parameters: &'a Parameters, name: &str) -> Option<&'a str> {
    parameters.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

fn day(text: &str) -> Result<NaiveDate> {
    let day =
        NaiveDate::parse_from_str(text, "%Y-%m-%d").ok().filter(|day| text.len() == 10 && day.to_string() == text);
    day.ok_or_else(|| refusal("Invalid date format (YYYY-MM-DD required)"))
}

fn switch(parameters: &Parameters, name: &str) -> Result<bool> {
    given(parameters, name)
        .map_or(Ok(false), |text| text.parse().map_err(|_| refusal(&format!("{name} must be true or false"))))
}

fn run_number(text: &str) -> Result<RunNumber> {
    let number = text.parse().ok().filter(|number| (1..=MAX_RUN_ID).contains(number));
    number.map(RunNumber).ok_or_else(|| refusal("runId must be a positive integer GitHub Actions run ID"))
}

fn refusal(message: &str) -> Error {
    Error::BadRequest(message.to_owned())
}
