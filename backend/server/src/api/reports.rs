use actix_web::{
    HttpRequest, HttpResponse, get,
    web::{Path, Query},
};
use inferwatch_domain::{
    ids::{CandidateId, RunNumber},
    report::{Lang, Report},
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{
    Ctx,
    parameters::{given, refusal},
};
use crate::{Result, views};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TwoRuns {
    #[param(value_type = i64)]
    old: RunNumber,
    #[param(value_type = i64)]
    new: RunNumber,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Rendering {
    #[param(inline)]
    format: Option<Format>,
    /// `en` or `zh`.
    lang: Option<String>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Markdown,
}

/// The verdict on any two runs; JSON by default.
#[utoipa::path(params(TwoRuns, Rendering), responses((status = 200, content((Object = "application/json"), (String = "text/markdown")))), tag = "verdicts")]
#[get("/api/v1/compare")]
pub async fn compare(ctx: Ctx, runs: Query<TwoRuns>, rendering: Query<Rendering>) -> Result<HttpResponse> {
    let tx = ctx.store.read().await?;
    let (old, new) = (views::run_side(&tx, runs.old).await?, views::run_side(&tx, runs.new).await?);
    rendering.answer(&Report::comparing(old, new, &tx.hardware().await?), Format::Json)
}

/// A candidate's report; Markdown by default.
#[utoipa::path(params(("id" = i64, Path), Rendering), responses((status = 200, content((String = "text/markdown"), (Object = "application/json")))), tag = "verdicts")]
#[get("/api/v1/candidates/{id}/report")]
pub async fn candidate_report(
    ctx: Ctx,
    request: HttpRequest,
    id: Path<CandidateId>,
    rendering: Query<Rendering>,
) -> Result<HttpResponse> {
    // A report is pasted elsewhere, so its links need the address that it was asked at.
    let asked_at = format!("{}://{}", request.connection_info().scheme(), request.connection_info().host());
    let base_url =
        inferwatch_http::parse_base_url(&asked_at).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    rendering.answer(&views::candidate_report(&ctx.store.read().await?, *id, base_url).await?, Format::Markdown)
}

impl Rendering {
    fn answer(&self, report: &Report, or_else: Format) -> Result<HttpResponse> {
        let lang = given(&self.lang).map_or(Ok(Lang::En), str::parse);
        let lang = lang.map_err(|error| refusal(error.to_string()))?;
        Ok(match self.format.unwrap_or(or_else) {
            Format::Json => HttpResponse::Ok().json(report),
            Format::Markdown => {
                HttpResponse::Ok().content_type("text/markdown; charset=utf-8").body(report.markdown(lang))
            }
        })
    }
}
