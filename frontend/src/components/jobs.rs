use inferwatch_domain::api::runs::JobInfo;
use leptos::prelude::*;

use super::log_url;

#[component]
pub fn Jobs(jobs: Vec<JobInfo>) -> impl IntoView {
    let row = |job: JobInfo| {
        let seconds = job.started_at.zip(job.ended_at).map(|(start, end)| (end - start).num_seconds());
        view! {
            <tr>
                <td>{job.label}</td>
                <td>{job.stage.to_string()}</td>
                <td><span class=format!("state {}", job.state)>{job.state.to_string()}</span></td>
                <td>{job.runner}</td>
                <td class="number">{seconds.map(|seconds| format!("{}:{:02}", seconds / 60, seconds % 60))}</td>
                <td>{(job.attempts > 0).then(|| view! { <a href=log_url(job.id) rel="external">"Log"</a> })}</td>
                <td class="wrap"><span class="bad">{job.error}</span><span class="muted">{job.progress}</span></td>
            </tr>
        }
    };
    (!jobs.is_empty()).then(|| {
        view! {
            <section>
                <h2>"Jobs"</h2>
                <div class="card scroll">
                    <table id="jobs">
                        <thead>
                            <tr><th>"Point"</th><th>"Stage"</th><th>"State"</th><th>"Runner"</th><th class="number">"Minutes"</th><th>"Log"</th><th>"Note"</th></tr>
                        </thead>
                        <tbody>{jobs.into_iter().map(row).collect_view()}</tbody>
                    </table>
                </div>
            </section>
        }
    })
}
