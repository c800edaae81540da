//! `/candidates`: what needs a decision, what is under way, and what has ended.

use inferwatch_domain::{api::candidates::CandidateSummary, candidate::State, format::count};
use leptos::prelude::*;

use super::families::Families;
use crate::{
    api,
    components::{Image, Remote, StateBadge, Task, Time, VerdictBadge, set_title},
    session::Session,
};

const ENDED_SHOWN: usize = 50;

#[component]
pub fn Candidates() -> impl IntoView {
    set_title("Candidates");
    let (session, task, scanned) = (Session::get(), Task::default(), RwSignal::new(None::<String>));
    let candidates = Remote::new(api::candidates).poll_while(|_| true);
    let scan = move |_| {
        task.run(async move {
            let report = session.call(async |server| server.scan().await).await?;
            let failures = (!report.errors.is_empty())
                .then(|| format!(" It failed for {} of the families below.", report.errors.len()));
            scanned.try_set(Some(format!(
                "The scan opened {}.{}",
                count(report.opened.len(), "candidate"),
                failures.unwrap_or_default()
            )));
            Ok(())
        });
    };
    view! {
        <div class="heading">
            <h1>"Candidates"</h1>
            <Show when=move || session.is_admin() && session.demo.with(Option::is_none)>
                <button on:click=scan disabled=move || task.is_running()>"Scan registries now"</button>
            </Show>
        </div>
        {task.error_view()}
        {move || scanned.get().map(|message| view! { <p class="notice" role="status">{message}</p> })}
        {candidates.view(groups)}
        <Families />
    }
}

fn groups(all: Vec<CandidateSummary>) -> impl IntoView {
    let group = |title: &'static str, belongs: fn(State) -> bool, most: usize| {
        let members: Vec<_> = all.iter().filter(|candidate| belongs(candidate.state)).take(most).cloned().collect();
        (!members.is_empty()).then(|| view! { <section><h2>{title}</h2>{table(members)}</section> })
    };
    let empty = all.is_empty().then(|| {
        view! {
            <div class="card empty">
                <h2>"No candidate yet"</h2>
                <p>"One opens when a family's registry has an image newer than the family's."</p>
            </div>
        }
    });
    view! {
        {empty}
        {group("Needs a decision", |state| state == State::Validated, usize::MAX)}
        {group("Under way", State::is_working, usize::MAX)}
        {group("Recently ended", |state| !state.is_open(), ENDED_SHOWN)}
    }
}

fn table(candidates: Vec<CandidateSummary>) -> impl IntoView {
    let row = |candidate: CandidateSummary| {
        view! {
            <tr>
                <td><a href=format!("/candidates/{}", candidate.id)>"#" {candidate.id.0} " " {candidate.family}</a></td>
                <td class="wrap"><Image image=candidate.old_image /> " → " <Image image=candidate.new_image /></td>
                <td><StateBadge state=candidate.state /></td>
                <td class="wrap">
                    {candidate.verdict.map(|verdict| view! { <VerdictBadge verdict /> " " })}
                    <span class="muted">{candidate.why}</span>
                </td>
                <td class="muted"><Time at=candidate.updated_at /></td>
            </tr>
        }
    };
    view! {
        <div class="card scroll">
            <table class="candidates">
                <thead><tr><th>"Candidate"</th><th>"Image"</th><th>"State"</th><th>"Verdict"</th><th>"Updated"</th></tr></thead>
                <tbody>{candidates.into_iter().map(row).collect_view()}</tbody>
            </table>
        </div>
    }
}
