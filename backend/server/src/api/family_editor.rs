//! What an editor of families needs.

use std::collections::BTreeMap;

use actix_web::{
    HttpResponse, get,
    http::header::ContentType,
    post,
    web::{Json, Path},
};
use inferwatch_domain::{
    api::admin::{FamilyPreview, FilePreview, ShapePreview},
    family::{Family, PlannedPoint, parse_families},
    point::PointKey,
};

use super::{
    Ctx,
    extract::{Admin, Body},
};
use crate::{Error, Result, families};

/// A family as it stands, as a family file.
#[utoipa::path(params(("key" = String, Path)), responses((status = 200, body = String)), tag = "families")]
#[get("/api/v1/families/{key}/source")]
pub async fn source(ctx: Ctx, admin: Option<Admin>, key: Path<String>) -> Result<HttpResponse> {
    let family = ctx.store.read().await?.family_named(&key).await?;
    let file = BTreeMap::from([families::shown_to(admin.is_some(), family)]);
    let yaml = serde_saphyr::to_string(&file).map_err(Error::system("cannot write a family"))?;
    Ok(HttpResponse::Ok().content_type(ContentType::plaintext()).body(yaml))
}

/// Checks a family file and expands its matrix. Nothing is stored, and a fault in the file is part of the answer.
#[utoipa::path(request_body(content = String, content_type = "text/plain"), responses((status = 200, body = FilePreview)), tag = "admin")]
#[post("/api/v1/admin/families/preview")]
pub async fn preview(ctx: Ctx, _: Admin, body: Body) -> Result<Json<FilePreview>> {
    let entries = match parse_families(&body.text().await?) {
        Ok(entries) => entries,
        Err(error) => {
            return Ok(Json(FilePreview { problem: Some(error.to_string()), line: error.line, families: Vec::new() }));
        }
    };
    let stored = ctx.store.read().await?.families().await?;
    let previewed = |(key, family): (String, Family)| {
        let before = stored.iter().find(|stored| stored.key == key);
        FamilyPreview {
            is_new: before.is_none(),
            is_changed: before.is_some_and(|before| before.spec != family),
            unmeasurable: family.jobs(&key, &family.image).err().map(|reason| reason.to_string()),
            shapes: shapes(&family),
            key,
        }
    };
    Ok(Json(FilePreview { families: entries.into_iter().map(previewed).collect(), ..FilePreview::default() }))
}

fn shapes(family: &Family) -> Vec<ShapePreview> {
    let shape_of = |point: &PlannedPoint| PointKey { conc: 0, ..point.key() };
    let shape = |points: &[PlannedPoint]| {
        let key = shape_of(&points[0]);
        ShapePreview {
            workload: key.workload.to_string(),
            topology: key.label().split_once(" c0 ").map(|(_, shape)| shape.to_owned()).unwrap_or_default(),
            gpus: points[0].config.gpus(),
            concurrencies: points.iter().map(|point| point.conc).collect(),
        }
    };
    family.points().chunk_by(|a, b| shape_of(a) == shape_of(b)).map(shape).collect()
}
