//! `/candidates/{id}`: the verdict, the decision, and the evidence for it.

mod decision;
mod deltas;
mod timeline;

use inferwatch_domain::{api::candidates::CandidateDetail, candidate::State, job::JobState};
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

use self::{decision::DecisionPanel, deltas::Deltas, timeline::Timeline};
use crate::{
    api::{self, encode},
    components::{Image, Jobs, Remote, StateBadge, Task, VerdictBadge, set_title},
};

#[component]
pub fn Candidate() -> impl IntoView {
    let params = use_params_map();
    let id = Memo::new(move |_| params.read().get("id").unwrap_or_default());
    // Made anew for each id, so that nothing typed for one candidate is sent for another.
    move || {
        let id = id.get();
        untrack(|| page(id))
    }
}

fn page(id: String) -> AnyView {
    let title = format!("Candidate {id}");
    set_title(&title);
    let fetch = move || {
        let id = id.clone();
        async move { api::candidate(&id).await }
    };
    // Once validated it holds still, so that what an admin approves is what they read.
    let remote = Remote::new(fetch).poll_while(|candidate| candidate.summary.state.is_working());
    let (task, reason) = (Task::default(), RwSignal::new(String::new()));
    // Each part redraws only when its own data change: progress ticks must not reset the chart.
    let comparison =
        Memo::new(move |_| remote.get().and_then(|detail| Some((detail.comparison?, detail.summary.state))));
    let decidable = Memo::new(move |_| remote.get().map(|detail| (detail.summary, detail.evidence, detail.removes)));
    let family = move || remote.get().map(|detail| format!(" {}", detail.summary.family));
    let panel = move || {
        let (candidate, evidence, removes) = decidable.get()?;
        Some(
            view! { <DecisionPanel candidate evidence removes task reason reload=Callback::new(move |()| remote.reload()) /> },
        )
    };
    view! {
        <h1>{title} <span class="muted">{family}</span></h1>
        <div class="summary">{remote.view(summary)} {panel}</div>
        {task.error_view()}
        {move || comparison.get().map(|(comparison, state)| view! { <Deltas comparison is_partial=state.is_working() /> })}
        {move || remote.get().map(|detail| view! { <Jobs jobs=detail.jobs /> <Timeline events=detail.events /> })}
    }
    .into_any()
}

fn summary(detail: CandidateDetail) -> impl IntoView {
    let CandidateDetail { summary, model, run_id, baseline_run_id, waiting, jobs, comparison, .. } = detail;
    let passed = jobs.iter().filter(|job| job.state == JobState::Passed).count();
    let progress = || format!("{passed} of {} jobs so far have passed.", jobs.len());
    let headline = summary.why.or(waiting).or_else(|| summary.state.is_working().then(progress));
    let chart = format!("/inference?g_model={}", encode(&model));
    let link = match (summary.state, run_id.filter(|_| comparison.is_some())) {
        (State::Approved, _) => Some((chart, "See it on the published curves")),
        (_, Some(run)) => Some((format!("{chart}&unofficialRun={run}"), "Lay it over the published curves")),
        (_, None) => None,
    };
    let report = format!("/api/v1/candidates/{}/report", summary.id);
    let run = |id: Option<_>| id.map(|id| format!(" · run {id}"));
    view! {
        <div class="card verdict">
            <p class="headline">{summary.verdict.map(|verdict| view! { <VerdictBadge verdict /> " " })} {headline}</p>
            <dl>
                <dt>"State"</dt>
                <dd><StateBadge state=summary.state /> {summary.ending.map(|end| format!(" (will end as {end})"))}</dd>
                <dt>"Baseline"</dt>
                <dd><Image image=summary.old_image full=true /><span class="muted">{run(baseline_run_id)}</span></dd>
                <dt>"Candidate"</dt>
                <dd><Image image=summary.new_image full=true /><span class="muted">{run(run_id)}</span></dd>
            </dl>
            {link.map(|(href, text)| view! { <a href=href>{text}</a> " · " })}
            <a href=report.clone() rel="external">"Report"</a> " (" <a href=report + "?lang=zh" rel="external" lang="zh">"中文"</a> ")"
        </div>
    }
}
