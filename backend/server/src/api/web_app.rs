//! The embedded web app, which answers every address that no route does.

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse,
    http::{
        Method,
        header::{self, AcceptEncoding, Encoding},
    },
};
use inferwatch_assets::{INDEX, find};

use crate::{Error, Result};

pub async fn serve(request: HttpRequest) -> Result<HttpResponse> {
    let (method, path) = (request.method(), request.path());
    let missing = || Error::NotFound(format!("{method} {path}"));
    if ![Method::GET, Method::HEAD].contains(method) || path.starts_with("/api/") {
        return Err(missing());
    }
    // The app routes by itself, so each of its pages is the same file.
    let asset = match path.strip_prefix("/assets/") {
        Some(name) => find(name),
        None => find(INDEX),
    };
    let asset = asset.ok_or_else(missing)?;

    let etag = format!("W/\"{}\"", asset.hash);
    let is_fresh = request.headers().get(header::IF_NONE_MATCH).is_some_and(|known| *known == etag);
    let mut response = if is_fresh { HttpResponse::NotModified() } else { HttpResponse::Ok() };
    response.content_type(asset.content_type).insert_header((header::ETAG, etag));
    response.insert_header((header::CACHE_CONTROL, "no-cache")).insert_header((header::VARY, "Accept-Encoding"));
    let offered = [Encoding::gzip(), Encoding::identity()];
    let takes_gzip = request.get_header::<AcceptEncoding>().and_then(|accepted| accepted.negotiate(offered.iter()))
        == Some(Encoding::gzip());
    Ok(match (is_fresh, takes_gzip) {
        (true, _) => response.finish(),
        (false, true) => response.insert_header(header::ContentEncoding::Gzip).body(asset.gzipped),
        (false, false) => response.body(asset.plain().map_err(Error::system("cannot unpack an asset"))?),
    })
}
