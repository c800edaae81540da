//! `/inference`: the published curves. The view lives in the address, under InferenceX's parameter names.

mod data;
mod table;

use std::collections::BTreeSet;

use inferwatch_domain::api::results::RunInfo;
use leptos::prelude::*;
use leptos_router::{
    NavigateOptions,
    hooks::{use_location, use_navigate},
    params::ParamsMap,
};

use self::{
    data::{Data, Row},
    table::PointTable,
};
use crate::{
    charts::CurveChart,
    components::{Remote, set_title},
};

const MODEL: &str = "g_model";
const WORKLOAD: &str = "i_seq";
const PRECISION: &str = "i_prec";
const RUNS: &str = "unofficialRun";

/// Sets parameters of the address; an empty value removes one.
type Go = Callback<Vec<(&'static str, String)>>;

#[component]
pub fn Inference() -> impl IntoView {
    set_title("Inference");
    let (location, navigate) = (use_location(), use_navigate());
    let query = location.query;
    let go: Go = Callback::new(move |changes: Vec<(&str, String)>| {
        let is_changed =
            |name: &str| changes.iter().any(|(changed, _)| *changed == name || (*changed == RUNS && names_runs(name)));
        let kept = query.get_untracked().into_iter().filter(|(name, _)| !is_changed(name));
        let added = changes
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| (name.to_string().into(), value.clone()));
        let parameters: ParamsMap = kept.chain(added).collect();
        let address = location.pathname.get_untracked() + &parameters.to_query_string();
        navigate(&address, NavigateOptions { scroll: false, ..Default::default() });
    });
    let source = Memo::new(move |_| query.with(|query| (query.get(MODEL), run_ids(query))));
    let data = Remote::new(move || {
        let (model, runs) = source.get();
        data::load(model, runs)
    });
    view! {
        <h1>"Inference"</h1>
        {data.view(move |data| curves(data, &query.get(), go))}
    }
}

fn names_runs(parameter: &str) -> bool {
    parameter.eq_ignore_ascii_case(RUNS) || parameter.eq_ignore_ascii_case("unofficialRuns")
}

/// The unofficial runs that an address asks for.
pub(super) fn run_ids(query: &ParamsMap) -> Vec<String> {
    let lists: Vec<String> =
        query.clone().into_iter().filter(|(name, _)| names_runs(name)).map(|(_, list)| list).collect();
    let mut seen = BTreeSet::new();
    lists
        .iter()
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .filter(|id| !id.is_empty() && seen.insert(*id))
        .map(Into::into)
        .collect()
}

fn curves(data: Data, query: &ParamsMap, go: Go) -> impl IntoView + use<> {
    let problems = data
        .problems
        .iter()
        .map(|problem| view! { <p class="notice bad" role="alert">{problem.clone()} "."</p> })
        .collect_view();
    let Some(workload) = data.workload(query.get_str(WORKLOAD)) else {
        return view! {
            {problems}
            <div class="card empty">
                <h2>"Nothing is published yet"</h2>
                <p>"A family's first baseline appears here once a runner has measured it. "
                    <a href="/candidates">"See how the families are doing."</a></p>
            </div>
        }
        .into_any();
    };
    let of_workload = || data.rows.iter().filter(move |row| row.point.workload == workload);
    let precisions: BTreeSet<String> = of_workload().map(|row| row.point.config.precision.clone()).collect();
    let precision = query.get(PRECISION).filter(|asked| precisions.contains(asked));
    let rows: Vec<Row> = of_workload()
        .filter(|row| precision.as_ref().is_none_or(|p| *p == row.point.config.precision))
        .cloned()
        .collect();

    let same = |name: &String| (name.clone(), name.clone());
    let models = data.models.iter().map(same).collect();
    let workloads = data.workloads().into_iter().map(|workload| (workload.sequence(), workload.to_string())).collect();
    let precisions = [(String::new(), "All".to_owned())].into_iter().chain(precisions.iter().map(same)).collect();
    let overlaid: Vec<String> = data.overlays.iter().map(|run| run.id.to_string()).collect();
    let with_run = |id: String| overlaid.iter().cloned().chain([id]).collect::<Vec<_>>().join(",");
    let offered = data.offered.iter().map(|run| (with_run(run.id.to_string()), format!("{} ({})", run.name, run.id)));
    let offered: Vec<_> = [(String::new(), "Choose a run…".to_owned())].into_iter().chain(offered).collect();
    let set = move |name: &'static str| move |value: String| go.run(vec![(name, value)]);
    // Without a model in the address, the view follows the run that was added.
    let overlay = move |runs: String| go.run(vec![(RUNS, runs), (MODEL, String::new()), (WORKLOAD, String::new())]);
    view! {
        <div class="filters">
            {choice("Model", models, data.model.clone().unwrap_or_default(), set(MODEL))}
            {choice("Workload", workloads, workload.sequence(), set(WORKLOAD))}
            {choice("Precision", precisions, precision.unwrap_or_default(), set(PRECISION))}
            {(offered.len() > 1).then(|| choice("Overlay an unofficial run", offered, String::new(), overlay))}
        </div>
        {problems}
        {data.overlays.iter().map(|run| banner(run, &overlaid, go)).collect_view()}
        <div class="card tall"><CurveChart series=data::series(&rows) /></div>
        <PointTable rows />
    }
    .into_any()
}

/// `options` are values with their labels.
fn choice(
    label: &'static str,
    options: Vec<(String, String)>,
    chosen: String,
    on_change: impl Fn(String) + 'static,
) -> AnyView {
    let option = |(value, text): (String, String)| {
        let is_chosen = value == chosen;
        view! { <option value=value prop:selected=is_chosen>{text}</option> }
    };
    view! {
        <label>
            {label}
            <select on:change=move |event| on_change(event_target_value(&event))>{options.into_iter().map(option).collect_view()}</select>
        </label>
    }
    .into_any()
}

fn banner(run: &RunInfo, overlaid: &[String], go: Go) -> impl IntoView + use<> {
    let others = overlaid.iter().filter(|id| **id != run.id.to_string()).cloned().collect::<Vec<_>>().join(",");
    view! {
        <div class="notice warn">
            <span><strong>"Unofficial run " {run.id.0} "."</strong> " " {run.name.clone()} ", drawn dashed."</span>
            <button on:click=move |_| go.run(vec![(RUNS, others.clone())])>"Remove"</button>
        </div>
    }
}
