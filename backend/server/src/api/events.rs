//! Candidates' events as they happen, for pages and bots.

use std::time::Duration;

use actix_web::{HttpRequest, HttpResponse, get, http::header, web::Bytes};
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::Ctx;
use crate::{Result, store::Store};

const LOOK_AGAIN: Duration = Duration::from_millis(500);
/// Looks between comments that keep a proxy from closing a quiet stream.
const QUIET_LOOKS: u32 = 30;

/// Server-sent events, one for each step of any candidate. `Last-Event-ID` resumes after a break.
#[utoipa::path(responses((status = 200, body = String, content_type = "text/event-stream")), tag = "candidates")]
#[get("/api/v1/events")]
pub async fn events(ctx: Ctx, request: HttpRequest) -> Result<HttpResponse> {
    let after = match request.headers().get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()) {
        Some(seen) => seen,
        None => ctx.store.read().await?.last_event().await?,
    };
    let later = stream::try_unfold((ctx.store.clone(), after), async |(store, after)| {
        next_frames(&store, after).await.map(|(frames, last)| Some((Bytes::from(frames), (store, last))))
    });
    let opening = stream::once(async { Ok(Bytes::from_static(b": connected\n\n")) });
    let mut response = HttpResponse::Ok();
    // Compression would hold events back.
    response.content_type("text/event-stream").insert_header(header::ContentEncoding::Identity);
    Ok(response.insert_header((header::CACHE_CONTROL, "no-cache")).streaming(opening.chain(later)))
}

async fn next_frames(store: &Store, after: i64) -> Result<(String, i64)> {
    for _ in 0..QUIET_LOOKS {
        let new = store.read().await?.events_after(after).await?;
        if let Some((last, ..)) = new.last() {
            let frames = new.iter().map(|(id, candidate, entry)| {
                let data = json!({ "candidate": candidate, "at": entry.at, "state": entry.state, "message": entry.message, "event": entry.event });
                format!("id: {id}\ndata: {data}\n\n")
            });
            return Ok((frames.collect(), *last));
        }
        tokio::time::sleep(LOOK_AGAIN).await;
    }
    Ok((": quiet\n\n".to_owned(), after))
}
