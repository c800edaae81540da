//! The one client of the server's API.

use gloo_net::http::{Request, RequestBuilder, Response};
use inferwatch_domain::{
    api::{
        ErrorBody, Instance,
        auth::{Identity, Login, Session},
        candidates::{Action, CandidateDetail, CandidateSummary, Decision, NewCandidate, ScanReport},
        families::{BaselineChoice, FamilyInfo},
        results::{AvailabilityRow, BenchmarkRow, EvaluationRow, UnofficialRuns},
        runs::{RunDetail, RunSummary},
    },
    ids::CandidateId,
    models::ModelGroup,
};
use serde::{Serialize, de::DeserializeOwned};
use web_sys::RequestCache;

#[derive(Clone, Debug, PartialEq)]
pub struct ApiError {
    /// `None` where the server gave no answer.
    pub status: Option<u16>,
    pub message: String,
}

pub type Answer<T> = Result<T, ApiError>;

pub async fn instance() -> Answer<Instance> {
    get("/api/v1/instance").await
}

pub async fn models() -> Answer<Vec<ModelGroup>> {
    get("/api/v1/models").await
}

pub async fn availability() -> Answer<Vec<AvailabilityRow>> {
    get("/api/v1/availability").await
}

pub async fn benchmarks(model: &str) -> Answer<Vec<BenchmarkRow>> {
    get(&format!("/api/v1/benchmarks?model={}", encode(model))).await
}

pub async fn runs() -> Answer<Vec<RunSummary>> {
    get("/api/v1/runs?limit=100").await
}

pub async fn run(id: &str) -> Answer<RunDetail> {
    get(&format!("/api/v1/runs/{}", encode(id))).await
}

pub async fn evaluations() -> Answer<Vec<EvaluationRow>> {
    get("/api/v1/evaluations").await
}

pub async fn unofficial_run(id: &str) -> Answer<UnofficialRuns> {
    get(&format!("/api/unofficial-run?runId={}", encode(id))).await
}

pub async fn families() -> Answer<Vec<FamilyInfo>> {
    get("/api/v1/families").await
}

pub async fn candidates() -> Answer<Vec<CandidateSummary>> {
    get("/api/v1/candidates").await
}

pub async fn candidate(id: &str) -> Answer<CandidateDetail> {
    get(&format!("/api/v1/candidates/{}", encode(id))).await
}

pub async fn sign_in(login: &Login) -> Answer<Session> {
    read(Request::post("/api/v1/auth/login").json(login)?.send().await?).await
}

/// The routes that need a token.
pub struct Authorised(pub String);

impl Authorised {
    pub async fn identity(&self) -> Answer<Identity> {
        read(self.sign(Request::get("/api/v1/auth/me")).send().await?).await
    }

    pub async fn decide(&self, id: CandidateId, action: Action, decision: &Decision) -> Answer<CandidateDetail> {
        self.post(&format!("candidates/{id}/{action}"), decision).await
    }

    pub async fn open_candidate(&self, new: &NewCandidate) -> Answer<CandidateDetail> {
        self.post("candidates", new).await
    }

    pub async fn scan(&self) -> Answer<ScanReport> {
        self.post("scan", &()).await
    }

    pub async fn retry_baseline(&self, family: &str) -> Answer<FamilyInfo> {
        self.post(&format!("families/{}/baseline", encode(family)), &BaselineChoice::default()).await
    }

    async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Answer<T> {
        read(self.sign(Request::post(&format!("/api/v1/admin/{path}"))).json(body)?.send().await?).await
    }

    fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        request.header("Authorization", &format!("Bearer {}", self.0))
    }
}

pub fn encode(text: &str) -> String {
    js_sys::encode_uri_component(text).into()
}

/// Always checks with the server, so that an approval shows at once.
async fn get<T: DeserializeOwned>(url: &str) -> Answer<T> {
    read(Request::get(url).cache(RequestCache::NoCache).send().await?).await
}

async fn read<T: DeserializeOwned>(response: Response) -> Answer<T> {
    if response.ok() {
        return Ok(response.json().await?);
    }
    let status = response.status();
    let message = response
        .json::<ErrorBody>()
        .await
        .map_or_else(|_| format!("the server answered HTTP {status}"), |body| body.error);
    Err(ApiError { status: Some(status), message })
}

impl From<gloo_net::Error> for ApiError {
    fn from(error: gloo_net::Error) -> Self {
        Self { status: None, message: format!("the server gave no usable answer ({error})") }
    }
}
