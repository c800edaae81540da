//! Public reads come from memory: serialised and compressed once for each change of the data.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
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

use super::{
    Context,
    coding::{Coding, is_known},
    csv,
    reader::Reader,
};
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

    /// While the database is away, what is in memory is the newest that anyone can know.
    async fn version(&self, store: &Store) -> Result<u64> {
        let last = || self.known().map(|(version, _)| version);
        if let Some(version) = last().filter(|_| store.is_away()) {
            return Ok(version);
        }
        match self.ask(store).await {
            Err(away @ Error::DatabaseAway(_)) => last().ok_or(away),
            read => read,
        }
    }

    /// The data's version, by the database. Another process may change it, so it is asked again after [`FRESHNESS`].
    pub(super) async fn ask(&self, store: &Store) -> Result<u64> {
        let (arrived, was_away) = (Instant::now(), store.is_away());
        let fresh = || self.known().filter(|(_, asked)| arrived < *asked + FRESHNESS).map(|(version, _)| version);
        if let Some(version) = fresh() {
            return Ok(version);
        }
        let _only = self.asking.lock().await;
        if let Some(version) = fresh() {
            return Ok(version);
        }
        // Or each who waited would spend a whole timeout of their own.
        if store.is_away() && !was_away {
            return Err(Error::DatabaseAway("it has just been tried".into()));
        }
        let asked = Instant::now();
        let version = store.public_version().await?;
        let last = self.known().replace((version, asked));
        if last.is_some_and(|(last, _)| last != version) {
            self.answers.invalidate_all();
        }
        Ok(version)
    }

    fn known(&self) -> MutexGuard<'_, Option<(u64, Instant)>> {
        self.version.lock().unwrap_or_else(PoisonError::into_inner)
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
    response.insert_header(coding.header());
    let content_type = HeaderValue::from_static(if is_csv { "text/csv; charset=utf-8" } else { "application/json" });
    Ok(response.insert_header((header::CONTENT_TYPE, content_type)).body(answer.body.clone()))
}

impl Answer {
    fn new(plain: Vec<u8>, coding: Coding) -> Result<Self> {
        let body = coding.pack(plain).map_err(Error::system("cannot compress an answer"))?;
        let etag = HeaderValue::try_from(format!("\"{}\"", &sha256(&body)[..32]))
            .map_err(Error::system("cannot tag an answer"))?;
        Ok(Self { body: body.into_boxed_slice().into(), etag })
    }
}
