//! The engine's pages other than completions. None of them has to exist.

use std::time::Duration;

use inferwatch_domain::point::Metrics;
use inferwatch_http::{client_for, root_cause, under};
use reqwest::Client;
use serde_json::Value;

use super::label;
use crate::{LoadError, Target};

pub struct Engine {
    client: Client,
    target: Target,
}

/// vLLM's, llama.cpp's, and SGLang's under its two names.
const VERSIONS: [(&str, &str); 4] =
    [("version", "version"), ("props", "build_info"), ("server_info", "version"), ("get_server_info", "version")];
const TIMEOUT: Duration = Duration::from_secs(5);

impl Engine {
    pub fn new(target: &Target) -> Result<Self, LoadError> {
        // An idle connection would hold one of llama.cpp's few threads.
        let client = client_for(&target.url).no_proxy().pool_max_idle_per_host(0).timeout(TIMEOUT).build();
        Ok(Self { client: client.map_err(|error| LoadError::Client(root_cause(&error)))?, target: target.clone() })
    }

    pub async fn page(&self, path: &str) -> Option<String> {
        let request = self.client.get(under(&self.target.url, path));
        let request = self.target.api_key.iter().fold(request, |request, key| request.bearer_auth(key.trim()));
        request.send().await.ok()?.error_for_status().ok()?.text().await.ok()
    }

    pub async fn record_version(&self, metrics: &mut Metrics) {
        let first = async {
            for (path, key) in VERSIONS {
                let page: Value = serde_json::from_str(&self.page(path).await.unwrap_or_default()).unwrap_or_default();
                if let Some(version) = page[key].as_str() {
                    return metrics.set_text("engine_version", label(version));
                }
            }
        };
        let _ = tokio::time::timeout(TIMEOUT, first).await;
    }
}
