use actix_web::{
    get, post,
    web::{Json, Path},
};
use inferwatch_domain::{
    api::families::{BaselineInfo, ChangelogEntry, FamiliesLoaded, FamilyInfo},
    family::parse_families,
};

use super::{
    Ctx,
    extract::{Admin, Body},
};
use crate::{Result, families, store::RevisionSource, views, watch::Scan};

#[get("/api/v1/families")]
pub async fn list(ctx: Ctx) -> Result<Json<Vec<FamilyInfo>>> {
    let tx = ctx.store.read().await?;
    let mut all = Vec::new();
    for family in tx.families().await? {
        all.push(views::family_info(&tx, family).await?);
    }
    Ok(Json(all))
}

#[get("/api/v1/baselines")]
pub async fn baselines(ctx: Ctx) -> Result<Json<Vec<BaselineInfo>>> {
    views::baselines(&ctx.store.read().await?).await.map(Json)
}

#[get("/api/v1/changelog")]
pub async fn changelog(ctx: Ctx) -> Result<Json<Vec<ChangelogEntry>>> {
    ctx.store.read().await?.changelog().await.map(Json)
}

/// The body is a family file.
#[post("/api/v1/admin/families")]
pub async fn load(ctx: Ctx, _: Admin, body: Body) -> Result<Json<FamiliesLoaded>> {
    let entries = parse_families(&body.text().await?)?;
    let tx = ctx.store.write().await?;
    let loaded = families::load(&tx, &entries, RevisionSource::Admin).await?;
    tx.commit().await?;
    tokio::spawn(ctx.watcher.clone().scan_and_log(Scan::BaselinesOnly));
    Ok(Json(loaded))
}

#[post("/api/v1/admin/families/{key}/baseline")]
pub async fn retry_baseline(ctx: Ctx, _: Admin, key: Path<String>) -> Result<Json<FamilyInfo>> {
    ctx.watcher.retry_baseline(&key).await?;
    let tx = ctx.store.read().await?;
    views::family_info(&tx, tx.family_named(&key).await?).await.map(Json)
}
