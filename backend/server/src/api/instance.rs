use actix_web::{HttpResponse, get, web::Json};
use inferwatch_domain::api::{ErrorBody, Instance};

use super::Ctx;

#[get("/healthz")]
pub async fn healthz() -> &'static str {
    "ok\n"
}

#[get("/readyz")]
pub async fn readyz(ctx: Ctx) -> HttpResponse {
    match async { ctx.store.read().await?.users().await }.await {
        Ok(_) => HttpResponse::Ok().body("ok\n"),
        Err(_) => HttpResponse::ServiceUnavailable().json(ErrorBody { error: "the database does not answer".into() }),
    }
}

#[get("/api/v1/instance")]
pub async fn instance(ctx: Ctx) -> Json<Instance> {
    Json(Instance { version: env!("CARGO_PKG_VERSION").to_owned(), demo: ctx.demo.clone() })
}
