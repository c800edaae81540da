//! What handlers take from a request. A handler that names [`Admin`] or [`RunnerToken`] is closed to everyone else.

use std::io::Write;

use actix_web::{FromRequest, HttpMessage, HttpRequest, dev::Payload, http::header, web};
use futures_util::{StreamExt, future::LocalBoxFuture};
use inferwatch_domain::api::auth::{Role, TokenInfo};
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempPath};

use super::Ctx;
use crate::{Error, Result, auth::Caller};

/// A signed-in admin's name.
pub struct Admin(pub String);

pub struct RunnerToken(pub TokenInfo);

/// A request's body. Handlers read it themselves, so that a caller's role is checked before their input.
pub struct Body {
    payload: web::Payload,
    announced: Option<u64>,
    most: usize,
    request: HttpRequest,
}

const MAX_BODY: usize = 4 * 1024 * 1024;

type Extracting<T> = LocalBoxFuture<'static, Result<T>>;

fn caller_as<T: 'static>(request: &HttpRequest, narrow: fn(Caller) -> Result<T>) -> Extracting<T> {
    let request = request.clone();
    Box::pin(async move {
        let header =
            request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let bearer = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let bearer = bearer.ok_or(Error::Unauthorized("this route needs an `Authorization: Bearer` token"))?;
        let ctx =
            request.app_data::<Ctx>().ok_or_else(|| Error::system("cannot check a token")("the app has no context"))?;
        let caller = Caller::from_bearer(bearer, &ctx.store, &ctx.sessions).await?;
        // For the audit log.
        request.extensions_mut().insert(caller.identity());
        narrow(caller)
    })
}

fn wrong_role(caller: &Caller, needed: Role) -> Error {
    Error::Forbidden(format!("this route needs the role {needed}, and the token's is {}", caller.identity().role))
}

impl FromRequest for Caller {
    type Error = Error;
    type Future = Extracting<Self>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        caller_as(request, Ok)
    }
}

impl FromRequest for Admin {
    type Error = Error;
    type Future = Extracting<Self>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        caller_as(request, |caller| match caller {
            Caller::Admin(name) => Ok(Self(name)),
            other => Err(wrong_role(&other, Role::Admin)),
        })
    }
}

impl FromRequest for RunnerToken {
    type Error = Error;
    type Future = Extracting<Self>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        caller_as(request, |caller| match caller {
            Caller::Machine(token) if token.role == Role::Runner => Ok(Self(token)),
            other => Err(wrong_role(&other, Role::Runner)),
        })
    }
}

impl FromRequest for Body {
    type Error = actix_web::Error;
    type Future = LocalBoxFuture<'static, Result<Self, Self::Error>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let payload = web::Payload::from_request(request, payload);
        let announced =
            request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        let request = request.clone();
        Box::pin(async move { payload.await.map(|payload| Self { payload, announced, most: MAX_BODY, request }) })
    }
}

pub fn query<T: DeserializeOwned>(request: &HttpRequest) -> Result<T> {
    web::Query::from_query(request.query_string())
        .map(web::Query::into_inner)
        .map_err(|error| Error::BadRequest(error.to_string()))
}

fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::BadRequest(format!("the body cannot be read: {error}"))
}

impl Body {
    /// Into a temporary file, for a body that may not fit in memory.
    pub async fn spool(mut self, most: u64) -> Result<TempPath> {
        let cannot_keep = || Error::system("cannot keep an upload in a temporary file");
        let (mut file, mut size) = (NamedTempFile::new().map_err(cannot_keep())?, 0);
        while self.announced.unwrap_or(0).max(size) <= most {
            let Some(chunk) = self.payload.next().await.transpose().map_err(unreadable)? else {
                return Ok(file.into_temp_path());
            };
            size += chunk.len() as u64;
            file.write_all(&chunk).map_err(cannot_keep())?;
        }
        Err(Error::TooLarge(most))
    }

    /// For a route whose bodies may be larger than most.
    pub fn up_to(self, most: usize) -> Self {
        Self { most, ..self }
    }

    pub async fn text(self) -> Result<String> {
        let bytes = self.payload.to_bytes_limited(self.most).await.map_err(|_| Error::TooLarge(self.most as u64))?;
        let bytes = bytes.map_err(unreadable)?;
        let text = String::from_utf8(bytes.into()).map_err(|_| Error::BadRequest("the body is not UTF-8".into()))?;
        super::audit::note_body(&self.request, &text);
        Ok(text)
    }

    /// Whatever its content type, since `curl -d` sends none for JSON. No body counts as `{}`.
    pub async fn json<T: DeserializeOwned>(self) -> Result<T> {
        let text = self.text().await?;
        let text = if text.trim().is_empty() { "{}" } else { &text };
        serde_json::from_str(text).map_err(|error| Error::BadRequest(format!("the JSON body is not valid: {error}")))
    }
}
