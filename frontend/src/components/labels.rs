//! Small things that several pages show the same way.

use chrono::{DateTime, Utc};
use inferwatch_domain::{
    candidate::State,
    compare::Verdict,
    ids::{JobId, RunNumber},
    image::ImageRef,
};
use leptos::prelude::*;

#[component]
pub fn VerdictBadge(verdict: Verdict) -> impl IntoView {
    view! { <span class=format!("badge {verdict}")>{verdict.to_string()}</span> }
}

#[component]
pub fn StateBadge(state: State) -> impl IntoView {
    view! { <span class=format!("state {state}")>{state.to_string()}</span> }
}

/// The tag alone, or with `full` the repository and the start of the digest too.
#[component]
pub fn Image(image: ImageRef, #[prop(optional)] full: bool) -> impl IntoView {
    let repository = full.then(|| format!("{}:", image.repository()));
    let digest = image.digest().filter(|_| full && image.tag().is_some()).map(|digest| format!(" @{}", digest.short()));
    view! {
        <code class="image" title=image.to_string()>
            <span class="muted">{repository}</span>
            {image.short().to_owned()}
            <span class="muted">{digest}</span>
        </code>
    }
}

#[component]
pub fn Time(at: DateTime<Utc>) -> impl IntoView {
    let exact = at.to_rfc3339();
    let shown = format!("{} UTC", exact.get(..16).unwrap_or_default().replace('T', " "));
    view! { <time datetime=exact>{shown}</time> }
}

/// To where the run was made, if that is a web address, and else to our own page of it.
#[component]
pub fn RunLink(run: Option<RunNumber>, url: Option<String>) -> impl IntoView {
    let elsewhere = url.filter(|url| url.starts_with("https://") || url.starts_with("http://"));
    run.map(|run| view! { <a href=elsewhere.unwrap_or_else(|| format!("/runs/{run}")) rel="noreferrer">{run.0}</a> })
}

pub fn log_url(job: JobId) -> String {
    format!("/api/v1/jobs/{job}/log")
}
