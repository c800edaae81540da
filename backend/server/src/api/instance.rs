use std::time::Duration;

use actix_web::{HttpResponse, get, web::Json};
use inferwatch_domain::api::{ErrorBody, Instance};

use super::Ctx;

/// Within what a load balancer or Prometheus waits for an answer.
pub(super) const PROBING: Duration = Duration::from_secs(4);

/// Whether the process is up.
#[utoipa::path(responses((status = 200, body = String)), tag = "instance")]
#[get("/healthz")]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether the database answers.
#[utoipa::path(responses((status = 200, body = String), (status = 503, body = ErrorBody)), tag = "instance")]
#[get("/readyz")]
pub async fn readyz(ctx: Ctx) -> HttpResponse {
    match tokio::time::timeout(PROBING, ctx.store.public_version()).await {
        Ok(Ok(_)) => HttpResponse::Ok().content_type("text/plain; charset=utf-8").body("ok\n"),
        _ => HttpResponse::ServiceUnavailable().json(ErrorBody { error: "the database does not answer".into() }),
    }
}

/// The version, and whether this is a demo.
#[utoipa::path(responses((status = 200, body = Instance)), tag = "instance")]
#[get("/api/v1/instance")]
pub async fn instance(ctx: Ctx) -> Json<Instance> {
    Json(Instance { version: env!("CARGO_PKG_VERSION").to_owned(), demo: ctx.demo.clone() })
}
