use inferwatch_domain::{
    format::number,
    image::ImageRef,
    point::{Metrics, Offload, Statistic, keys},
};
use leptos::prelude::*;

use super::data::Row;
use crate::components::{Image, RunLink};

#[component]
pub fn PointTable(rows: Vec<Row>) -> impl IntoView {
    view! {
        <div class="card scroll">
            <table id="points">
                <thead>
                    <tr>
                        <th>"Series"</th>
                        <th>"Shape"</th>
                        <th class="number">"Concurrency"</th>
                        <th class="number">"Output tok/s/GPU"</th>
                        <th class="number">"tok/s/user"</th>
                        <th class="number">"TTFT ms"</th>
                        <th>"Latencies"</th>
                        <th>"Image"</th>
                        <th>"Date"</th>
                        <th>"Run"</th>
                    </tr>
                </thead>
                <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
            </table>
        </div>
    }
}

fn row(Row { point, date, run, run_url, is_unofficial }: Row) -> impl IntoView {
    let (key, metrics) = (point.key(), &point.metrics);
    let statistic = Statistic::ALL.into_iter().find(|statistic| metrics.interactivity(*statistic).is_some());
    let latency = |read: fn(&Metrics, Statistic) -> Option<f64>| {
        statistic.and_then(|statistic| read(metrics, statistic)).map(number)
    };
    let image = point.provenance.image.clone().map(|text| match text.parse::<ImageRef>() {
        Ok(image) => view! { <Image image /> }.into_any(),
        Err(_) => text.into_any(),
    });
    view! {
        <tr>
            <td>{key.system.label()} {is_unofficial.then(|| view! { " " <span class="badge unofficial">"unofficial"</span> })}</td>
            <td>{key.topology.to_string()} {(key.offload == Offload::On).then_some(" offload")}</td>
            <td class="number">{key.conc}</td>
            <td class="number">{metrics.number(keys::OUTPUT_PER_GPU).map(number)}</td>
            <td class="number">{latency(Metrics::interactivity)}</td>
            <td class="number">{latency(|metrics, statistic| Some(metrics.number(&statistic.key("ttft"))? * 1e3))}</td>
            <td class="muted">{statistic.map(|statistic| statistic.to_string())}</td>
            <td>{image}</td>
            <td>{date.to_string()}</td>
            <td><RunLink run url=run_url /></td>
        </tr>
    }
}
