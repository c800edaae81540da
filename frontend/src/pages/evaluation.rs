//! `/evaluation`: accuracy scores, with those of any unofficial runs above the published ones of their models.

use inferwatch_domain::{api::results::EvaluationRow, format::number, ids::RunNumber, point::Topology};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;

use super::inference::run_ids;
use crate::{
    api::{self, Answer},
    components::{Remote, RunLink, set_title},
};

/// An eval, with the unofficial run that it is from.
type Row = (Option<RunNumber>, EvaluationRow);

const MOST_ROWS: usize = 300;

#[component]
pub fn Evaluation() -> impl IntoView {
    set_title("Evaluation");
    let query = use_query_map();
    let rows = Remote::new(move || load(query.with(run_ids)));
    view! { <h1>"Evaluation"</h1> {rows.view(table)} }
}

async fn load(run_ids: Vec<String>) -> Answer<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for id in run_ids {
        let run = api::unofficial_run(&id).await?;
        let number = run.run_infos.first().map(|info| info.id);
        rows.extend(run.evaluations.into_iter().map(|row| (number, row)));
    }
    let mut published = api::evaluations().await?;
    published
        .retain(|eval| rows.is_empty() || rows.iter().any(|(_, overlaid)| overlaid.config.model == eval.config.model));
    rows.extend(published.into_iter().map(|row| (None, row)));
    Ok(rows)
}

fn table(rows: Vec<Row>) -> impl IntoView {
    if rows.is_empty() {
        return view! {
            <div class="card empty">
                <h2>"No accuracy score yet"</h2>
                <p>"Add some with " <code>"inferwatch import"</code> ", which reads lm-eval's results."</p>
            </div>
        }
        .into_any();
    }
    let cut = (rows.len() > MOST_ROWS).then(|| {
        view! { <p class="muted">"The newest " {MOST_ROWS} " of " {rows.len()} ". " <a href="/api/v1/evaluations?format=csv" rel="external">"All as CSV"</a></p> }
    });
    view! {
        <div class="card scroll">
            <table id="scores">
                <thead>
                    <tr>
                        <th>"Model"</th><th>"Series"</th><th>"Shape"</th><th class="number">"Concurrency"</th><th>"Task"</th>
                        <th class="number">"Score"</th><th class="number">"Questions"</th><th>"Date"</th><th>"Run"</th>
                    </tr>
                </thead>
                <tbody>{rows.into_iter().take(MOST_ROWS).map(row).collect_view()}</tbody>
            </table>
        </div>
        {cut}
    }
    .into_any()
}

fn row((unofficial, eval): Row) -> impl IntoView {
    let score = eval.score().map(|(metric, score)| {
        let error = eval.metrics.number(&format!("{metric}_se")).map(|error| format!(" ±{}", number(error * 100.0)));
        view! { {format!("{:.2}%", score * 100.0)} <span class="muted">{error}</span> }
    });
    let run = unofficial.or(eval.run());
    view! {
        <tr>
            <td>{eval.config.model.clone()}</td>
            <td>{eval.config.system().label()} {unofficial.map(|_| view! { " " <span class="badge unofficial">"unofficial"</span> })}</td>
            <td>{Topology::of(&eval.config, &eval.metrics).to_string()}</td>
            <td class="number">{eval.conc}</td>
            <td>{eval.task}</td>
            <td class="number">{score}</td>
            <td class="number">{eval.metrics.number("n_eff").map(number)}</td>
            <td>{eval.date.to_string()}</td>
            <td><RunLink run url=eval.run_url /></td>
        </tr>
    }
}
