//! The runner's side of the protocol.

use std::time::Duration;

use inferwatch_domain::{
    api::{
        ErrorBody,
        runners::{Heartbeat, HeartbeatReply, ImagesInUse, JobResult, LONG_POLL, Lease, LeaseRequest},
    },
    ids::JobId,
};
use inferwatch_http::{Url, client_for, root_cause, under};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};

use crate::RunnerError;

pub struct Server {
    http: Client,
    url: Url,
    token: String,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// Worth trying again.
    #[error("{0}")]
    Unavailable(String),
    /// The lease has ended, or the runner's name is taken.
    #[error("{0}")]
    Conflict(String),
    /// Asking again would get the same answer.
    #[error("{0}")]
    Refused(String),
}

/// Between tries to reach the server.
pub const RETRY_PAUSE: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);

impl Server {
    pub fn new(url: Url, token: String) -> Result<Self, RunnerError> {
        let http = client_for(&url).connect_timeout(Duration::from_secs(3)).timeout(TIMEOUT).build();
        Ok(Self { http: http.map_err(|error| RunnerError::Client(root_cause(&error)))?, url, token })
    }

    /// Waits a while for a job.
    pub async fn lease(&self, hello: &LeaseRequest) -> Result<Option<Lease>, CallError> {
        let response = send(self.request(Method::POST, "lease").json(hello).timeout(LONG_POLL + TIMEOUT)).await?;
        if response.status() == StatusCode::NO_CONTENT { Ok(None) } else { Ok(Some(response.json().await?)) }
    }

    pub async fn heartbeat(&self, job: JobId, beat: &Heartbeat) -> Result<HeartbeatReply, CallError> {
        Ok(send(self.request(Method::POST, &format!("jobs/{job}/heartbeat")).json(beat)).await?.json().await?)
    }

    pub async fn report(&self, job: JobId, result: &JobResult) -> Result<(), CallError> {
        send(self.request(Method::POST, &format!("jobs/{job}/result")).json(result)).await.map(drop)
    }

    pub async fn images_in_use(&self) -> Result<ImagesInUse, CallError> {
        Ok(send(self.request(Method::GET, "images")).await?.json().await?)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, under(&self.url, &format!("api/v1/runner/{path}"))).bearer_auth(&self.token)
    }
}

async fn send(request: RequestBuilder) -> Result<Response, CallError> {
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let is_passing =
        status.is_server_error() || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status);
    Err(match response.json::<ErrorBody>().await {
        Ok(body) if is_passing => CallError::Unavailable(body.error),
        Ok(body) if status == StatusCode::CONFLICT => CallError::Conflict(body.error),
        Ok(body) => CallError::Refused(body.error),
        // Not our server's words: a proxy's, while the server is away.
        Err(_) => CallError::Unavailable(format!("HTTP {status}")),
    })
}

impl From<reqwest::Error> for CallError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_builder() { Self::Refused(root_cause(&error)) } else { Self::Unavailable(root_cause(&error)) }
    }
}
