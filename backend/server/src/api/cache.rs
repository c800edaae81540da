//! Public reads come from memory: serialised and compressed once for each change of the data.

use std::{
    io::Write,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use actix_web::{
    HttpRequest, HttpResponse,
    http::header::{self, HeaderValue},
    web::Bytes,
};
use futures_util::future::LocalBoxFuture;
use inferwatch_domain::hash::sha256;
use serde::Serialize;

use super::{Context, csv, reader::Reader};
use crate::{
    Error, Result,
    store::{FRESHNESS, Store, Tx},
};

pub struct Cache {
    answers: moka::future::Cache<Key, Arc<Answer>>,
    /// The data's version, and when the read of it began.
    version: Mutex<Option<(u64, Instant)>>,
    /// Held while the version is read, so that a crowd makes one query.
    asking: tokio::sync::Mutex<()>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    version: u64,
    address: String,
    is_csv: bool,
    coding: Coding,
}

struct Answer {
    body: Bytes,
    etag: HeaderValue,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Coding {
    Br,
    Gzip,
    Identity,
}

const MAX_BYTES: u64 = 64 * 1024 * 1024;
const CACHE_CONTROL: &str = "public, max-age=60, s-maxage=86400, stale-while-revalidate=86400";

impl Default for Cache {
    fn default() -> Self {
        let weight = |key: &Key, answer: &Arc<Answer>| {
            (key.address.len() + answer.body.len() + 512).try_into().unwrap_or(u32::MAX)
        };
        Self {
            answers: moka::future::Cache::builder()
                .max_capacity(MAX_BYTES)
                .weigher(weight)
                .eviction_policy(moka::policy::EvictionPolicy::lru())
                .build(),
            version: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
        }
    }
}

impl Cache {
    pub fn bytes(&self) -> u64 {
        self.answers.weighted_size()
    }

    async fn get_or_make(&self, key: Key, make: LocalBoxFuture<'_, Result<Arc<Answer>>>) -> Result<Arc<Answer>> {
        let mut make = Some(make);
        loop {
            let own = async { make.take().ok_or_else(|| Error::system("cannot answer")("tried twice"))?.await };
            match self.answers.try_get_with_by_ref(&key, own).await {
                // That it waited on a caller who was over their rate is no reason to refuse this one.
                Err(error) if make.is_some() && matches!(*error, Error::OverLimit(_)) => {}
                made => return made.map_err(Error::Shared),
            }
        }
    }

    /// Another process may have changed the data, so the database is asked again after [`FRESHNESS`].
    async fn version(&self, store: &Store) -> Result<u64> {
        let (arrived, known) = (Instant::now(), || self.version.lock().unwrap_or_else(PoisonError::into_inner));
        let fresh = || known().filter(|(_, asked)| arrived < *asked + FRESHNESS).map(|(version, _)| version);
        // While the database is away, what is in memory is the newest that anyone can know.
        if let Some(version) = fresh().or_else(|| known().filter(|_| store.is_away()).map(|(version, _)| version)) {
            return Ok(version);
        }
        let _only = self.asking.lock().await;
        if let Some(version) = fresh() {
            return Ok(version);
        }
        let (asked, last) = (Instant::now(), known().map(|(version, _)| version));
        let version = match (store.public_version().await, last) {
            (Err(Error::DatabaseAway(_)), Some(last)) => return Ok(last),
            (read, _) => read?,
        };
        *known() = Some((version, asked));
        if last.is_some_and(|last| last != version) {
            self.answers.invalidate_all();
        }
        Ok(version)
    }
}

/// Answers with what `compute` gives for this address, as JSON or CSV. Callers that miss together wait for one result,
/// and only the one that makes it is counted against a rate.
pub async fn cached<T: Serialize>(
    ctx: &Context,
    request: &HttpRequest,
    compute: impl AsyncFnOnce(&Tx) -> Result<T>,
) -> Result<HttpResponse> {
    let (is_csv, coding) = (csv::is_wanted(request), Coding::accepted(request, &[Coding::Br, Coding::Gzip]));
    let address = request.uri().path_and_query().map_or_else(String::new, ToString::to_string);
    let key = Key { version: ctx.cache.version(&ctx.store).await?, address, is_csv, coding };
    let answer = match ctx.cache.answers.get(&key).await {
        Some(answer) => answer,
        None => {
            let make = async {
                ctx.telemetry.count_cache_miss();
                let reader = Reader::begin(ctx, request).await?;
                let value = compute(&reader).await?;
                let plain = if is_csv {
                    csv::of(&value)?
                } else {
                    serde_json::to_vec(&value).map_err(Error::system("cannot encode an answer"))?
                };
                drop(value);
                let packing = tokio::task::spawn_blocking(move || Answer::new(plain, coding));
                packing.await.map_err(Error::system("cannot compress an answer"))?.map(Arc::new)
            };
            ctx.cache.get_or_make(key, Box::pin(make)).await?
        }
    };

    let is_fresh = is_known(request, &answer.etag);
    let mut response = if is_fresh { HttpResponse::NotModified() } else { HttpResponse::Ok() };
    response
        .insert_header((header::ETAG, answer.etag.clone()))
        .insert_header((header::CACHE_CONTROL, HeaderValue::from_static(CACHE_CONTROL)))
        .insert_header((header::VARY, HeaderValue::from_static("Accept-Encoding, Accept")));
    if is_fresh {
        return Ok(response.finish());
    }
    if coding != Coding::Identity {
        response.insert_header((header::CONTENT_ENCODING, HeaderValue::from_static(coding.into())));
    }
    let content_type = HeaderValue::from_static(if is_csv { "text/csv; charset=utf-8" } else { "application/json" });
    Ok(response.insert_header((header::CONTENT_TYPE, content_type)).body(answer.body.clone()))
}

/// Whether the client already has the answer with this tag.
pub fn is_known(request: &HttpRequest, etag: &HeaderValue) -> bool {
    let known = request.headers().get(header::IF_NONE_MATCH).and_then(|value| value.to_str().ok()).unwrap_or_default();
    known.split(',').map(|tag| tag.trim().trim_start_matches("W/")).any(|tag| tag == "*" || tag == etag)
}

impl Coding {
    /// The first of `offered` that the client accepts.
    pub fn accepted(request: &HttpRequest, offered: &[Self]) -> Self {
        let header =
            request.headers().get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let takes = |coding: &Self| {
            header.split(',').map(|item| item.split_once(';').unwrap_or((item, ""))).any(|(name, quality)| {
                name.trim().eq_ignore_ascii_case(coding.into())
                    && quality.trim().trim_start_matches("q=").parse() != Ok(0.0)
            })
        };
        offered.iter().copied().find(takes).unwrap_or(Self::Identity)
    }

    fn pack(self, plain: Vec<u8>) -> std::io::Result<Vec<u8>> {
        match self {
            Self::Identity => Ok(plain),
            Self::Gzip => {
                // A low level, since the first reader after each change waits for it.
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
                gzip.write_all(&plain)?;
                gzip.finish()
            }
            Self::Br => {
                let mut brotli = brotli::CompressorWriter::new(Vec::new(), 64 * 1024, 4, 22);
                brotli.write_all(&plain)?;
                Ok(brotli.into_inner())
            }
        }
    }
}

impl Answer {
    fn new(plain: Vec<u8>, coding: Coding) -> Result<Self> {
        let body = coding.pack(plain).map_err(Error::system("cannot compress an answer"))?;
        let etag = HeaderValue::try_from(format!("\"{}\"", &sha256(&body)[..32]))
            .map_err(Error::system("cannot tag an answer"))?;
        Ok(Self { body: body.into_boxed_slice().into(), etag })
    }
}
