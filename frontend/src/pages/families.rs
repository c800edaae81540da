//! The families under the candidates: each one's image, baseline and last scan.

use inferwatch_domain::{
    api::families::{FamilyInfo, FamilyStatus},
    models::model_key,
};
use leptos::prelude::*;

use crate::{
    api::{self, encode},
    components::{Image, Remote, Task, Time, log_url},
    session::Session,
};

#[component]
pub fn Families() -> impl IntoView {
    let (families, task) = (Remote::new(api::families).poll_while(|_| true), Task::default());
    let table = move |all: Vec<FamilyInfo>| {
        if all.is_empty() {
            return view! {
                <div class="card empty">
                    <p>"No family is loaded. Start the server with " <code>"--families FILE"</code> "; the project's "
                        <code>"examples/"</code> " folder has files to begin from."</p>
                </div>
            }
            .into_any();
        }
        view! {
            <div class="card scroll">
                <table id="families">
                    <thead>
                        <tr><th>"Family"</th><th>"Image"</th><th>"Pool"</th><th class="number">"Points"</th><th>"Baseline"</th><th>"Last scan"</th></tr>
                    </thead>
                    <tbody>{all.into_iter().map(|family| row(family, task)).collect_view()}</tbody>
                </table>
            </div>
        }
        .into_any()
    };
    view! { <section><h2>"Families"</h2>{task.error_view()}{families.view(table)}</section> }
}

fn row(family: FamilyInfo, task: Task) -> impl IntoView {
    let scan = match (family.scan_error.clone(), family.scanned_at) {
        (Some(error), _) => view! { <span class="bad">{error}</span> }.into_any(),
        _ if family.spec.watch.is_off() => "not watched".into_any(),
        (None, Some(at)) => view! { <Time at /> }.into_any(),
        (None, None) => "not yet".into_any(),
    };
    let baseline = baseline(&family, task);
    view! {
        <tr>
            <td>{family.key}</td>
            <td class="wrap"><Image image=family.image full=true /></td>
            <td>{family.spec.runner}</td>
            <td class="number">{family.points}</td>
            <td class="wrap">{baseline}</td>
            <td class="wrap muted">{scan}</td>
        </tr>
    }
}

fn baseline(family: &FamilyInfo, task: Task) -> AnyView {
    match family.status.clone() {
        FamilyStatus::Published { run_id } => {
            let chart = format!("/inference?g_model={}", encode(&model_key(&family.spec.model_prefix)));
            view! { <a href=chart>"Run " {run_id.0}</a> }.into_any()
        }
        FamilyStatus::Pending => "About to be measured".into_any(),
        FamilyStatus::Measuring { passed, jobs, waiting, .. } => {
            view! { "Measured " {passed} " of " {jobs} ". " <span class="muted">{waiting}</span> }.into_any()
        }
        FamilyStatus::Unmeasurable { reason } => view! { <span class="muted">"None: " {reason}</span> }.into_any(),
        FamilyStatus::Failed { job, error, .. } => {
            let (session, key) = (Session::get(), StoredValue::new(family.key.clone()));
            let retry = move |_| {
                let key = key.get_value();
                task.run(async move { session.call(async |server| server.retry_baseline(&key).await).await.map(drop) });
            };
            view! {
                <span class="bad">"Failed: " {error}</span> " " <a href=log_url(job) rel="external">"Log"</a> " "
                <Show when=move || session.is_admin()>
                    <button on:click=retry disabled=move || task.is_running()>"Measure again"</button>
                </Show>
            }
            .into_any()
        }
    }
}
