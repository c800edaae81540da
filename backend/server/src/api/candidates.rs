use actix_web::{
    get, post,
    web::{Json, Path},
};
use inferwatch_domain::{
    api::{
        ErrorBody,
        candidates::{Action, CandidateDetail, CandidateSummary, Decision, NewCandidate, ScanReport},
    },
    ids::CandidateId,
};

use super::{
    Ctx,
    extract::{Admin, Body},
};
use crate::{Result, conductor, views, watch::Scan};

/// Every candidate, newest first.
#[utoipa::path(responses((status = 200, body = [CandidateSummary])), tag = "candidates")]
#[get("/api/v1/candidates")]
pub async fn list(ctx: Ctx) -> Result<Json<Vec<CandidateSummary>>> {
    Ok(Json(ctx.store.read().await?.candidates().await?.iter().map(views::candidate_summary).collect()))
}

/// A candidate with its comparison, jobs and timeline.
#[utoipa::path(params(("id" = i64, Path)), responses((status = 200, body = CandidateDetail)), tag = "candidates")]
#[get("/api/v1/candidates/{id}")]
pub async fn one(ctx: Ctx, id: Path<CandidateId>) -> Result<Json<CandidateDetail>> {
    detail(&ctx, *id).await
}

/// Opens a candidate for any image.
#[utoipa::path(request_body = NewCandidate, responses((status = 200, body = CandidateDetail), (status = 502, body = ErrorBody)), tag = "admin")]
#[post("/api/v1/admin/candidates")]
pub async fn open(ctx: Ctx, Admin(admin): Admin, body: Body) -> Result<Json<CandidateDetail>> {
    let NewCandidate { family, image } = body.json().await?;
    detail(&ctx, ctx.watcher.request(&family, &image, admin).await?).await
}

/// Starts, approves, rejects or aborts a candidate.
#[utoipa::path(params(("id" = i64, Path), ("action" = inline(Action), Path)), request_body = Option<Decision>, responses((status = 200, body = CandidateDetail)), tag = "admin")]
#[post("/api/v1/admin/candidates/{id}/{action}")]
pub async fn decide(
    ctx: Ctx,
    Admin(admin): Admin,
    path: Path<(CandidateId, Action)>,
    body: Body,
) -> Result<Json<CandidateDetail>> {
    let ((id, action), decision) = (*path, body.json().await?);
    let tx = ctx.store.write().await?;
    conductor::decide(&tx, id, admin, action, decision).await?;
    tx.commit().await?;
    detail(&ctx, id).await
}

/// Polls the registries now.
#[utoipa::path(responses((status = 200, body = ScanReport)), tag = "admin")]
#[post("/api/v1/admin/scan")]
pub async fn scan(ctx: Ctx, _: Admin) -> Result<Json<ScanReport>> {
    ctx.watcher.scan(Scan::Requested).await.map(Json)
}

async fn detail(ctx: &Ctx, id: CandidateId) -> Result<Json<CandidateDetail>> {
    views::candidate_detail(&ctx.store.read().await?, id).await.map(Json)
}
