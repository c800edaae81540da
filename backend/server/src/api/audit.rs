//! The audit log: every request of a known caller to change something under `/api/v1/admin/`.

use actix_web::{
    HttpMessage, HttpRequest,
    body::MessageBody,
    dev::{ServiceRequest, ServiceResponse},
    get,
    middleware::Next,
    web::{Json, Query},
};
use inferwatch_domain::api::{
    admin::AuditEntry,
    auth::{Identity, Role},
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Ctx, extract::Admin};
use crate::Result;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Page {
    offset: Option<u32>,
}

struct Subject(String);

const PAGE: u64 = 100;
const LONGEST: usize = 500;
/// Only these fields of a body are kept, so a new secret cannot end up here.
const NAMING: [&str; 9] = ["name", "key", "username", "role", "pools", "family", "image", "run", "reason"];

/// A hundred entries of the audit log, newest first.
#[utoipa::path(params(Page), responses((status = 200, body = [AuditEntry])), tag = "admin")]
#[get("/api/v1/admin/audit")]
pub async fn list(ctx: Ctx, _: Admin, page: Query<Page>) -> Result<Json<Vec<AuditEntry>>> {
    ctx.store.read().await?.audit_entries(page.offset.unwrap_or(0).into(), PAGE).await.map(Json)
}

/// Wraps all routes, so that none can forget it.
pub async fn record(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> Result<ServiceResponse<impl MessageBody>, actix_web::Error> {
    let response = next.call(request).await?;
    if let Some((ctx, entry)) = entry(response.request(), response.status().as_u16()) {
        let storing = async {
            let tx = ctx.store.write().await?;
            tx.insert_audit_entry(entry).await?;
            tx.commit().await
        };
        // The change is made by now, so its caller must still hear of it.
        if let Err(error) = storing.await {
            tracing::error!("cannot add to the audit log: {error}");
        }
    }
    Ok(response)
}

/// Keeps what a body names: some fields of a JSON object, or the families of a family file.
pub(super) fn note_body(request: &HttpRequest, body: &str) {
    let names: Vec<String> = match (action(request), serde_json::from_str::<Map<String, Value>>(body)) {
        (None, _) => return,
        (Some("families"), Err(_)) => {
            let keys = body.lines().filter(|line| !line.starts_with([' ', '#']));
            keys.filter_map(|line| line.trim_end().strip_suffix(':')).map(str::to_owned).collect()
        }
        (_, Err(_)) => Vec::new(),
        (_, Ok(fields)) => {
            let given = NAMING.iter().filter_map(|key| Some((key, fields.get(*key).filter(|it| !it.is_null())?)));
            given.map(|(key, value)| format!("{key}={value}")).collect()
        }
    };
    request.extensions_mut().insert(Subject(names.join(" ")));
}

fn action(request: &HttpRequest) -> Option<&str> {
    // As it was routed, with escaped letters decoded.
    let action = request.match_info().as_str().strip_prefix("/api/v1/admin/")?;
    (!request.method().is_safe() && action != "families/preview").then_some(action)
}

fn entry(request: &HttpRequest, status: u16) -> Option<(Ctx, AuditEntry)> {
    let (action, ctx, known) = (action(request)?, request.app_data::<Ctx>()?, request.extensions());
    let Identity { name, role } = known.get()?;
    let storable = |text: &str| text.chars().filter(|letter| !letter.is_control()).take(LONGEST).collect();
    let entry = AuditEntry {
        at: ctx.store.now(),
        actor: if *role == Role::Admin { name.clone() } else { format!("token {name}") },
        action: storable(&format!("{} {action}", request.method())),
        subject: storable(known.get::<Subject>().map_or(request.query_string(), |subject| &subject.0)),
        status,
    };
    Some((ctx.clone(), entry))
}
