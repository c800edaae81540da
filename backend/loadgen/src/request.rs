//! Sending one request and reading its stream.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use inferwatch_http::{Url, client_for, root_cause, under};
use reqwest::{Client, Response, header};

use crate::{
    LoadError, Target,
    prompts::Prompt,
    reply::{Failure, Reply, Timing, excerpt},
};

pub struct Sender {
    client: Client,
    url: Url,
    api_key: Option<String>,
    stall_timeout: Duration,
    /// Until a request has been answered, no connection is a kept-alive one.
    has_kept_alive: AtomicBool,
}

const MAX_RESENDS: u32 = 3;
/// How long a stream may stay open after `[DONE]`. Reading to its end is what lets the connection be used again.
const LINGER: Duration = Duration::from_millis(250);

impl Sender {
    pub fn new(target: &Target, chat: bool) -> Result<Self, LoadError> {
        // Compression would hold chunks back.
        let client = client_for(&target.url).no_gzip().tcp_nodelay(true).read_timeout(target.stall_timeout).build();
        Ok(Self {
            client: client.map_err(|error| LoadError::Client(root_cause(&error)))?,
            url: under(&target.url, if chat { "v1/chat/completions" } else { "v1/completions" }),
            api_key: target.api_key.clone(),
            stall_timeout: target.stall_timeout,
            has_kept_alive: AtomicBool::new(false),
        })
    }

    pub async fn send(&self, prompt: &Prompt) -> Result<Timing, Failure> {
        let sent = Instant::now();
        let mut response = self.post(prompt).await?;
        if !response.status().is_success() {
            let status = response.status().as_u16();
            return Err(Failure::Status(status, excerpt(&response.bytes().await.unwrap_or_default())));
        }
        let mut reply = Reply::default();
        while let Some(bytes) = response.chunk().await.map_err(|error| self.failure(&error))? {
            // Pings keep a connection from timing out, but are no progress.
            if sent.elapsed().as_secs_f64() - reply.last_event() > self.stall_timeout.as_secs_f64() {
                return Err(Failure::Stalled(self.stall_timeout));
            }
            reply.feed(&bytes, sent.elapsed().as_secs_f64())?;
            if reply.is_done() {
                let _ = tokio::time::timeout(LINGER, response.bytes()).await;
                break;
            }
        }
        reply.end(prompt, sent.elapsed().as_secs_f64())
    }

    async fn post(&self, prompt: &Prompt) -> Result<Response, Failure> {
        let mut resends = 0;
        loop {
            let request = self.client.post(self.url.clone()).header(header::CONTENT_TYPE, "application/json");
            let request = self.api_key.iter().fold(request, |request, key| request.bearer_auth(key));
            match request.body(prompt.body.clone()).send().await {
                Ok(response) => {
                    self.has_kept_alive.store(true, Relaxed);
                    return Ok(response);
                }
                // A server may close a kept-alive connection just as we use it, as llama.cpp does. The clock runs on.
                Err(error)
                    if resends < MAX_RESENDS
                        && self.has_kept_alive.load(Relaxed)
                        && !error.is_connect()
                        && !error.is_timeout() =>
                {
                    resends += 1;
                }
                Err(error) => return Err(self.failure(&error)),
            }
        }
    }

    fn failure(&self, error: &reqwest::Error) -> Failure {
        match error.is_timeout() && !error.is_connect() {
            true => Failure::Stalled(self.stall_timeout),
            false => Failure::Transport(root_cause(error)),
        }
    }
}
