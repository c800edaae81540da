//! What an admin can do to a candidate.

use inferwatch_domain::{
    api::candidates::{Action, CandidateSummary, Decision, NewCandidate},
    candidate::State,
    format::count,
};
use leptos::prelude::*;
use leptos_router::hooks::use_navigate;

use crate::{
    components::{Task, sign_in_url},
    session::Session,
};

#[component]
pub fn DecisionPanel(
    candidate: CandidateSummary,
    evidence: String,
    removes: Vec<String>,
    task: Task,
    reason: RwSignal<String>,
    reload: Callback<()>,
) -> impl IntoView {
    let (session, sign_in, id, state) = (Session::get(), sign_in_url(), candidate.id, candidate.state);
    let (explanation, actions): (&str, &[Action]) = match state {
        _ if candidate.ending.is_some() => return None,
        State::Approved | State::Superseded => return None,
        State::Proposed => ("Starting it queues its smoke run.", &[Action::Start, Action::Abort]),
        State::Preflight | State::Smoke | State::Sweep | State::Confirming => {
            ("Aborting stops its jobs. The image is not tried again unless you ask.", &[Action::Abort])
        }
        State::Validated => (
            "Approving publishes these results and moves the family to this image.",
            &[Action::Approve, Action::Reject],
        ),
        State::Rejected | State::Failed | State::Blocked | State::Incompatible | State::Aborted
            if session.demo.with(Option::is_some) =>
        {
            return None;
        }
        State::Rejected | State::Failed | State::Blocked | State::Incompatible | State::Aborted => {
            ("This image is not tried again unless an admin asks.", &[])
        }
    };
    let needs_reason = candidate.verdict.is_some_and(|verdict| !verdict.is_clean());
    let evidence = StoredValue::new(evidence);
    let button = move |&action: &Action| {
        let decide = move |_| {
            let decision =
                Decision { reason: Some(reason.get()), evidence: Some(evidence.get_value()), edits: Vec::new() };
            task.run(async move {
                let answer = session.call(async |server| server.decide(id, action, &decision).await).await;
                reload.try_run(());
                answer.map(drop)
            });
        };
        let lacks_reason = move || action == Action::Approve && needs_reason && reason.read().trim().is_empty();
        let is_primary = matches!(action, Action::Approve | Action::Start);
        view! { <button class:primary=is_primary on:click=decide disabled=move || task.is_running() || lacks_reason()>{label(action)}</button> }
    };
    let again = NewCandidate { family: candidate.family, image: candidate.new_image, sweep: None };
    let controls = move || match (session.is_admin(), actions) {
        (false, _) => view! { <a class="button primary" href=sign_in>"Sign in to decide"</a> }.into_any(),
        (true, []) => view! { <TryAgain again=again.clone() task /> }.into_any(),
        (true, _) => view! {
            <label>
                {if needs_reason { "Reason (needed to approve this verdict)" } else { "Reason (optional)" }}
                <textarea name="reason" rows="2" bind:value=reason></textarea>
            </label>
            <div class="buttons">{actions.iter().map(button).collect_view()}</div>
        }
        .into_any(),
    };
    let removal = (!removes.is_empty()).then(|| {
        view! { <p class="notice warn">"It also takes " {count(removes.len(), "published point")} " off the curves: " {removes.join(", ")} "."</p> }
    });
    Some(view! { <div class="card decision"><p class="muted">{explanation}</p>{removal}{controls}</div> })
}

#[component]
fn TryAgain(again: NewCandidate, task: Task) -> impl IntoView {
    let (session, navigate) = (Session::get(), use_navigate());
    let open = move |_| {
        let (again, navigate) = (again.clone(), navigate.clone());
        task.run(async move {
            let opened = session.call(async |server| server.open_candidate(&again).await).await?;
            navigate(&format!("/candidates/{}", opened.summary.id), Default::default());
            Ok(())
        });
    };
    view! { <button on:click=open disabled=move || task.is_running()>"Try it again"</button> }
}

fn label(action: Action) -> &'static str {
    match action {
        Action::Start => "Start",
        Action::Approve => "Approve",
        Action::Reject => "Reject",
        Action::Abort => "Abort",
        Action::Retry => "Retry",
        Action::Repair => "Repair",
        Action::Bisect => "Bisect",
        Action::Rollback => "Roll back",
    }
}
