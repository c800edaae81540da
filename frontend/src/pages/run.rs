//! `/runs/{id}`: where a run came from, whether it is published, and its jobs.

use inferwatch_domain::api::runs::RunDetail;
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

use crate::{
    api,
    components::{Jobs, Remote, RunLink, Time, set_title},
};

#[component]
pub fn Run() -> impl IntoView {
    set_title("Run");
    let params = use_params_map();
    let id = Memo::new(move |_| params.read().get("id").unwrap_or_default());
    let fetch = move || {
        let id = id.get();
        async move { api::run(&id).await }
    };
    let run = Remote::new(fetch).poll_while(|run| run.summary.conclusion.is_none());
    view! { <h1>"Run " {id}</h1> {run.view(details)} }
}

fn details(RunDetail { summary, jobs }: RunDetail) -> impl IntoView {
    let id = summary.id;
    let source = summary.url.map(|url| view! { <dt>"Source"</dt><dd><RunLink run=Some(id) url=Some(url) /></dd> });
    let publication = match summary.published_at {
        Some(at) => view! { <Time at /> }.into_any(),
        None => view! { <span class="badge unofficial">"unofficial"</span> }.into_any(),
    };
    view! {
        <div class="card verdict">
            <p class="headline">{summary.name}</p>
            <dl>
                <dt>"Outcome"</dt><dd>{summary.conclusion.unwrap_or_else(|| "being measured".to_owned())}</dd>
                <dt>"Created"</dt><dd><Time at=summary.created_at /></dd>
                <dt>"Published"</dt><dd>{publication}</dd>
                {source}
            </dl>
            <a href=format!("/inference?unofficialRun={id}")>"Its points"</a> " · "
            <a href=format!("/evaluation?unofficialRun={id}")>"Its evals"</a>
        </div>
        <Jobs jobs />
    }
}
