use actix_web::{
    get, post,
    web::{Json, Path},
};
use inferwatch_domain::{
    api::candidates::{Action, CandidateDetail, CandidateSummary, NewCandidate, ScanReport},
    ids::CandidateId,
};

use super::{
    Ctx,
    extract::{Admin, Body},
};
use crate::{Result, conductor, views, watch::Scan};

#[get("/api/v1/candidates")]
pub async fn list(ctx: Ctx) -> Result<Json<Vec<CandidateSummary>>> {
    Ok(Json(ctx.store.read().await?.candidates().await?.iter().map(views::candidate_summary).collect()))
}

#[get("/api/v1/candidates/{id}")]
pub async fn one(ctx: Ctx, id: Path<CandidateId>) -> Result<Json<CandidateDetail>> {
    detail(&ctx, *id).await
}

#[post("/api/v1/admin/candidates")]
pub async fn open(ctx: Ctx, Admin(admin): Admin, body: Body) -> Result<Json<CandidateDetail>> {
    let NewCandidate { family, image } = body.json().await?;
    detail(&ctx, ctx.watcher.request(&family, &image, admin).await?).await
}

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

#[post("/api/v1/admin/scan")]
pub async fn scan(ctx: Ctx, _: Admin) -> Result<Json<ScanReport>> {
    ctx.watcher.scan(Scan::Requested).await.map(Json)
}

async fn detail(ctx: &Ctx, id: CandidateId) -> Result<Json<CandidateDetail>> {
    views::candidate_detail(&ctx.store.read().await?, id).await.map(Json)
}
